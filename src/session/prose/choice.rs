//! Which of the options in a reply an answer such as "the second one" picks.

use super::lines::{Line, LineKind, lines, plain, sentences};
use super::vocabulary::{self, CHOOSING, ORDINALS, PICKING, WHICH, is_assent, is_closing};
use super::{after, head};
use crate::session::words;

/// In bytes: the longest answer to an offer, and the longest that only names what it takes.
const ANSWER: usize = 160;
const NAME: usize = 40;

/// The line of the option that `answer` picks. There is none unless the answer says nothing else,
/// the offer has just one list of options, and no question about something else follows that.
pub fn chosen(offer: &str, answer: &str) -> Option<String> {
    let place = place_named(answer)?;
    let offered: Vec<Line<'_>> = lines(head(offer, 8 * 1024)).collect();
    let listed = |place_of: fn(&Line<'_>) -> Option<usize>| -> Vec<(usize, &str)> {
        offered.iter().filter_map(|line| Some((place_of(line)?, line.text))).collect()
    };
    let bullets = offered.iter().filter(|it| it.kind == LineKind::Item(None));
    let bullets = (1..).zip(bullets.map(|it| it.text)).collect();
    let lists = [listed(named_place), listed(numbered_place), bullets];
    let options = lists.into_iter().find(|list| list.len() > 1)?;
    let is_one_list = options.iter().zip(1..).all(|((place, _), expected)| *place == expected);
    let last = options.last()?.1;
    let end = offered.iter().position(|line| std::ptr::eq(line.text, last))?;
    let (list, rest) = offered.split_at(end + 1);
    let question = rest.iter().flat_map(|line| sentences(line.text)).filter(is_question).last();
    let is_asked = question.is_none_or(|question| is_about(list, question, answer));
    options.get(place - 1).filter(|_| is_one_list && is_asked).map(|(_, text)| plain(text))
}

/// Whether a short answer says yes to a reply, or names something that it asked about.
pub fn takes_up(offer: &str, answer: &str) -> bool {
    if answer.len() > ANSWER || answer.contains(['?', '？']) {
        return false;
    }
    let opening = answer.split([',', '.', '!', '，', '。']).next().unwrap_or(answer);
    if offer.lines().rev().take(6).any(|line| is_question(&line.trim_end())) {
        is_assent(opening)
            || (answer.len() <= NAME && vocabulary::shared(answer, head(offer, 2 * 1024)) > 0)
    } else {
        // "Great, now the logo" only moves on.
        opening.len() <= NAME && is_assent(opening) && is_assent(answer) && !is_closing(answer)
    }
}

fn is_question(sentence: &&str) -> bool {
    sentence.trim_end_matches('*').ends_with(['?', '？'])
}

/// Whether a question asks for one of the list: it speaks of choosing, or has no subject of its own.
fn is_about(list: &[Line<'_>], question: &str, answer: &str) -> bool {
    let question = words::fold(question);
    let listed = Vec::from_iter(list.iter().map(|line| line.text)).join(" ");
    let mut subjects =
        question.split(' ').filter(|it| vocabulary::is_telling(it) && !WHICH.has(it));
    // "2" may answer "Which version?", and "the second" may not.
    let is_figure = !answer.contains(char::is_alphabetic);
    CHOOSING.occurs_in(&question)
        || (!is_figure && WHICH.occurs_in(&question))
        || subjects.all(|word| vocabulary::shared(word, &listed) > 0)
}

fn place_named(answer: &str) -> Option<usize> {
    if answer.len() > 60 || answer.contains(['?', '？']) {
        return None;
    }
    let folded = words::fold(answer);
    let rest = folded.split(' ').filter(|word| !PICKING.has(word));
    let place_of =
        |word: &str| ORDINALS.iter().position(|names| names.split(' ').any(|name| name == word));
    let place = rest.clone().find_map(place_of)?;
    let others: Vec<&str> = rest.filter(|word| place_of(word) != Some(place)).collect();
    (others.is_empty() || is_assent(&others.join(" "))).then_some(place + 1)
}

/// "Option B: …", "B) …" or a heading "2. …".
fn named_place(line: &Line<'_>) -> Option<usize> {
    let text = line.text.trim_start_matches(['*', '(']);
    let named = ["option ", "approach ", "方案"].iter().find_map(|name| after(text, name));
    let mut letters = named.unwrap_or(text).trim_start().chars();
    let (mark, next) = (letters.next()?, letters.next().unwrap_or(' '));
    let is_marked = ".):：".contains(next) || (named.is_some() && !next.is_alphanumeric());
    let places = ["1Aa一", "2Bb二", "3Cc三", "4Dd四", "5Ee五"];
    places.iter().position(|marks| is_marked && marks.contains(mark)).map(|at| at + 1)
}

fn numbered_place(line: &Line<'_>) -> Option<usize> {
    match line.kind {
        LineKind::Item(number) => number,
        LineKind::Plain | LineKind::Heading | LineKind::Quote | LineKind::Row => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_pick_from_one_list_is_a_choice() {
        let offer = "Two ways:\n1. Gas kiln\n   - hot\n2. **Electric** kiln\n   - even\nWhich?";
        for answer in ["the second one", "2", "ok, let's go with option B", "第二个"] {
            assert_eq!(chosen(offer, answer).as_deref(), Some("Electric kiln"), "{answer}");
        }
        for answer in ["not the second one", "the second one?", "1 and 2", "3", "wait a second"] {
            assert_eq!(chosen(offer, answer), None, "{answer}");
        }
        assert_eq!(chosen("1. Gas\n2. Wood\nThen:\n1. Load\n2. Fire", "2"), None);
        let named = "## Option A: gas\n1. Buy\n2. Fit\n## Option B: wood";
        assert_eq!(chosen(named, "b").as_deref(), Some("Option B: wood"));
    }

    #[test]
    fn a_figure_that_answers_another_question_picks_nothing() {
        let pick =
            |question, answer| chosen(&format!("Kilns:\n1. Gas\n2. Wood\n{question}"), answer);
        for question in ["How many gas kilns have you?", "Which cone is it?", "Wie viele Öfen?"] {
            assert_eq!(pick(question, "2"), None, "{question}");
        }
        for question in ["Which kiln?", "Gas or wood?", "Which do you prefer for raku?", "Welche?"]
        {
            assert_eq!(pick(question, "2").as_deref(), Some("Wood"), "{question}");
        }
        assert_eq!(pick("Which suits the studio?", "the second").as_deref(), Some("Wood"));
    }
}
