//! Titles that say nothing, and words that change what a sentence claims.

use crate::session::prose::vocabulary::{Phrases, made_of, phrases};
use crate::session::{label, words};

/// Beside the agents' own placeholders.
static GENERIC: Phrases = phrases!(
    "unnamed, no title, chat, session, conversation, branch, help, question, quick question, hi,
    hello, test, neue unterhaltung, unbenannt, sans titre, sin título, nueva conversación,
    без названия, 新會話, 新聊天, 未命名, 无标题, 無題, 제목 없음"
);

/// What a model calls a session that it could make nothing of.
static VAGUE: Phrases = phrases!(
    "a, an, and, with, for, the, general, friendly, simple, casual, initial, quick, user, assistant,
    ai, greeting, greetings, introduction, inquiry, request, assistance, help, question, questions,
    chat, conversation, discussion, exchange, session, message, start, coding, task"
);

static DECISIVE: Phrases = phrases!(
    "no, not, never, none, cannot, t, nicht, kein, keine, pas, jamais, nunca, não, non, не, нет, 不,
    没, 无, 别, 未, 非, 안, 못"
);

/// Words of which one in place of another makes another claim. Longer ones count with any ending.
const RIVALS: &str = "yes no, true false, on off, with without, before after, up down, in out,
    left right, right wrong, more less fewer, most least, min max, minimum maximum, first last,
    all some, always sometimes, old new, good bad, best worst, better worse, high low, higher lower,
    raise lower, increase decrease reduce, rise fall, rose fell, above below, over under, add remove,
    create delete, keep drop delete, start stop, open close, enable disable, allow deny block,
    accept approve reject, pass succeed fail, success failure, import export, include exclude,
    upload download, upgrade downgrade, encode decode, encrypt decrypt, read write, push pull,
    buy sell, win lose, fast slow, large small, long short, early late, earlier later, cheap expensive,
    public private, internal external, positive negative, ascending descending, staging production,
    client server, today tomorrow yesterday, hour minute second day days week month year,
    one two three four five six seven eight nine ten, 一 二 两 三 四 五 六 七 八 九 十 百 千 万, 增 减, 高 低,
    升 降, 涨 跌, 开 关, 多 少, 大 小, 前 后, 上 下, 买 卖, 是 否";

/// "New chat", "Untitled session", "branch #2".
pub fn is_placeholder(title: &str) -> bool {
    let folded = words::fold(title);
    let stem = folded.trim_end_matches(|c: char| c.is_ascii_digit() || " #".contains(c));
    // "Session 12" may be a number that means something to its user.
    let is_counted = stem != folded && !stem.contains(' ') && !folded.contains('#');
    label::is_placeholder(stem)
        || label::is_placeholder(title)
        || (GENERIC.has(stem) && !is_counted)
}

pub fn is_vague(title: &str) -> bool {
    made_of(title, [&VAGUE]).is_some()
}

/// A word whose coming or going changes what a sentence claims.
pub fn is_decisive(word: &str) -> bool {
    DECISIVE.has(word)
}

pub fn are_rivals(old: &str, new: &str) -> bool {
    let is = |word: &str, listed: &str| {
        word == listed || (listed.len() > 3 && word.starts_with(listed.trim_end_matches('e')))
    };
    let negates = |word: &str, plain: &str| {
        word.strip_suffix(plain)
            .is_some_and(|start| ["un", "in", "im", "dis", "non"].contains(&start))
    };
    let among = |rivals: &str| {
        let place = |word| rivals.split_whitespace().position(|listed| is(word, listed));
        place(old).is_some_and(|old| place(new).is_some_and(|new| new != old))
    };
    negates(old, new) || negates(new, old) || RIVALS.split(',').any(among)
}
