//! Syntax colours. A grammar may take longer to load than a key may, so layout only asks for the
//! colours of what is in view, a worker finds them, and the code is plain until then.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::Rich;
use crate::tui::theme::{Theme, Token};

/// A longer line is data, and some grammars are very slow on it.
const LONGEST_LINE: usize = 1_000;
const KEPT_PIECES: usize = 512;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// TextMate's names for what is coloured. The first that fits counts.
const SCOPES: [(&str, Option<Token>); 11] = [
    ("comment", Some(Token::Comment)),
    ("string", Some(Token::Text)),
    ("constant", Some(Token::Constant)),
    ("keyword.operator", None),
    ("keyword", Some(Token::Keyword)),
    ("storage", Some(Token::Keyword)),
    ("entity", Some(Token::Name)),
    ("support", Some(Token::Name)),
    ("variable.function", Some(Token::Name)),
    ("markup.inserted", Some(Token::Text)),
    ("markup.deleted", Some(Token::Removed)),
];

/// A language, by its name or its files' extension, and some code in it.
type Piece = (String, String);
/// The stretches of one line, in order.
type LineTokens = Vec<(Range<usize>, Option<Token>)>;
type Tokens = Vec<LineTokens>;

/// By default it colours nothing.
#[derive(Clone, Default)]
pub struct Highlighter(Option<Arc<Mutex<Pieces>>>);

#[derive(Default)]
struct Pieces {
    /// Without tokens while they are being found, and for a language that is not known.
    seen: HashMap<Piece, Option<Tokens>>,
    wanted: Vec<Piece>,
}

impl Highlighter {
    pub(super) fn for_theme(theme: &Theme) -> Self {
        Self(theme.token(Token::Keyword).fg.map(|_| Arc::default()))
    }

    /// Each line in its colours, if those have been found.
    pub(super) fn lines(&self, language: &str, code: &str, theme: &Theme) -> Option<Vec<Rich>> {
        let mut pieces = self.0.as_ref().filter(|_| !language.is_empty())?.lock();
        let piece = (language.to_owned(), code.to_owned());
        let Some(tokens) = pieces.seen.get(&piece) else {
            if pieces.seen.len() >= KEPT_PIECES {
                pieces.seen.clear();
            }
            pieces.seen.insert(piece.clone(), None);
            pieces.wanted.push(piece);
            return None;
        };
        let line = |(line, tokens): (&str, &LineTokens)| {
            tokens.iter().fold(Rich::default(), |rich, (range, token)| {
                rich.and(&line[range.clone()], token.map_or(theme.plain, |it| theme.token(it)))
            })
        };
        Some(code.lines().zip(tokens.as_ref()?).map(line).collect())
    }

    pub(super) fn code(&self, language: &str, code: &str, theme: &Theme) -> Rich {
        let Some(lines) = self.lines(language, code, theme) else {
            return Rich::new(code, theme.code);
        };
        lines.iter().fold(Rich::default(), |mut all, line| {
            all.append(line);
            all.and("\n", theme.plain)
        })
    }

    pub fn has_work(&self) -> bool {
        self.0.as_ref().is_some_and(|pieces| !pieces.lock().wanted.is_empty())
    }

    /// Finds the colours that layout has asked for.
    pub fn work(&self) {
        let Some(pieces) = &self.0 else { return };
        let wanted = std::mem::take(&mut pieces.lock().wanted);
        for piece in wanted {
            let tokens = tokens(&piece);
            pieces.lock().seen.insert(piece, tokens);
        }
    }
}

fn tokens((language, code): &Piece) -> Option<Tokens> {
    let mut parser = ParseState::new(GRAMMARS.find_syntax_by_token(language)?);
    let known = SCOPES.iter().filter_map(|&(name, token)| Some((Scope::new(name).ok()?, token)));
    let (known, mut open): (Vec<_>, _) = (known.collect(), ScopeStack::new());
    let of_line = |line: &str| {
        if line.len() > LONGEST_LINE {
            return Some(vec![(0..line.len(), None)]);
        }
        let changes = parser.parse_line(line, &GRAMMARS).ok()?;
        let stretch = |(range, change)| {
            open.apply(change).ok()?;
            let mut innermost_first = open.as_slice().iter().rev();
            let found = innermost_first
                .find_map(|&scope| known.iter().find(|(name, _)| name.is_prefix_of(scope)));
            Some((range, found.and_then(|&(_, token)| token)))
        };
        ScopeRangeIterator::new(&changes, line).map(stretch).collect()
    };
    code.lines().map(of_line).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn coloured(language: &str, code: &str) -> Option<Vec<Rich>> {
        let highlighter = Highlighter(Some(Arc::default()));
        assert!(highlighter.lines(language, code, &Theme::PLAIN).is_none());
        highlighter.work();
        let lines = highlighter.lines(language, code, &Theme::PLAIN);
        assert!(!highlighter.has_work());
        lines
    }

    #[test]
    fn code_is_divided_by_its_grammar() {
        let line = "return 'a' # done";
        let found = tokens(&("python".into(), line.into())).unwrap().remove(0);
        let of = |token| -> String {
            found.iter().filter(|it| it.1 == Some(token)).map(|it| &line[it.0.clone()]).collect()
        };
        let tokens = [Token::Keyword, Token::Text, Token::Comment];
        assert_eq!(tokens.map(of), ["return", "'a'", "# done"]);
        assert!(coloured("no-such-language", line).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        #[test]
        fn colours_change_no_text(code in "(let |\"|/\\*|\\*/|桂|x| |\n|1){0,30}") {
            let lines = coloured("rs", &code).unwrap();
            let lines: Vec<_> = lines.iter().map(Rich::text).collect();
            prop_assert_eq!(lines, code.lines().collect::<Vec<_>>());
        }
    }
}
