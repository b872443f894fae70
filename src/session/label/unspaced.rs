//! Titles in Chinese and Japanese, which have no spaces to cut at.

use super::COLUMNS;
use super::sentence::{Fit, Headline, LEEWAY};
use crate::session::prose::{self, vocabulary};
use crate::session::{text, words};

const LEAD_INS: &str = "你好,您好,请问,請問,请你,麻烦你,麻烦,能不能,你能,请帮我,請幫我,帮我,幫我,\
    我想知道,我想问,我想要,我需要,我希望,现在,こんにちは,すみません";
const ENDINGS: &str = "吗,嗎,呢,吧,を教えてください,について教えて,を教えて,してください,\
    をお願いします,ですか";

pub fn is_unspaced(sentence: &str) -> bool {
    !sentence.is_ascii()
        && sentence.chars().filter(|&c| words::is_unspaced(c)).count() >= 4
        && !sentence.contains(|c| ('가'..='힣').contains(&c))
}

pub fn headline(sentence: &str) -> Option<Headline> {
    let is_pause = |c: char| "，。、？！；：,.?!;: …#".contains(c);
    let line = text::one_line(&prose::plain(sentence)).replace(['`', '#'], "");
    let mut rest = line.trim_matches(is_pause);
    while let Some(shorter) = (LEAD_INS.split(','))
        .find_map(|lead| rest.strip_prefix(lead))
        .or_else(|| ENDINGS.split(',').find_map(|end| rest.strip_suffix(end)))
    {
        rest = shorter.trim_matches(is_pause);
    }
    let pauses = rest.match_indices(['，', '、', '；', '：', ',']).map(|(at, _)| &rest[..at]);
    let clause = pauses.take_while(|part| text::width(part) <= COLUMNS).last();
    let (fit, text) = match clause.filter(|part| text::width(part) >= 16) {
        _ if text::width(rest) <= COLUMNS + LEEWAY => (Fit::Whole, rest.into()),
        Some(clause) => (Fit::Clause, clause.into()),
        None => (Fit::Word, text::clip(rest, COLUMNS).into_owned()),
    };
    let substance = vocabulary::substance(&text);
    (!text.is_empty()).then_some(Headline { text, substance, fit, points: false, is_task: true })
}
