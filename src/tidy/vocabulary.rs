//! Words that say little, and words that say much. All are folded.
//!
//! A language that is missing here loses only some polish: its small talk is not called trivial,
//! and its titles keep their opening words.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::session::words;

/// Phrases with a comma between each two.
pub struct Phrases(LazyLock<HashSet<String>>);

macro_rules! phrases {
    ($text:literal) => {
        Phrases(LazyLock::new(|| $text.split(',').map(words::fold).collect()))
    };
}

const LONGEST_PHRASE: usize = 10;

impl Phrases {
    pub fn has(&self, folded: &str) -> bool {
        self.0.contains(folded)
    }

    /// How many of these words the longest phrase at their start takes.
    pub fn at_start<'a>(&self, folded: impl Iterator<Item = &'a str>) -> Option<usize> {
        let (mut phrase, mut longest) = (String::new(), None);
        for (at, word) in folded.take(LONGEST_PHRASE).enumerate() {
            phrase.extend([if at == 0 { "" } else { " " }, word]);
            longest = self.has(&phrase).then_some(at + 1).or(longest);
        }
        longest
    }

    fn make_up(&self, folded: &str) -> bool {
        let mut rest: &[&str] = &folded.split_whitespace().collect::<Vec<_>>();
        while let Some(taken) = self.at_start(rest.iter().copied()) {
            rest = &rest[taken..];
        }
        rest.is_empty()
    }
}

static SMALL_TALK: Phrases = phrases!(
    "hi, hii, hello, hey, heya, hiya, yo, sup, there, again, world, good morning, good evening,
    good afternoon, morning, how are you, what's up, are you there, are you alive, are you working,
    you there, anyone there, can you hear me, is this working, is this thing on, does this work,
    test, testing, just testing, just a test, this is a test, test message, 123, 1 2 3, ping, asdf,
    ok, okay, thanks, thank you, thx, bye, exit, quit, never mind, nevermind, nvm, say hi, say hello,
    hallo, moin, servus, guten morgen, guten tag, danke, bonjour, salut, merci, hola, buenas,
    buenos días, gracias, prueba, olá, oi, teste, obrigado, ciao, grazie, hej, hoi, cześć, merhaba,
    привет, здравствуйте, тест, спасибо, مرحبا, שלום, नमस्ते, สวัสดี, 你好, 您好, 嗨, 在吗, 测试, 測試,
    测试一下, 谢谢, こんにちは, こんばんは, おはよう, もしもし, テスト, ありがとう, 안녕, 안녕하세요, 테스트"
);

static PLACEHOLDERS: Phrases = phrases!(
    "untitled, unnamed, no title, new chat, new session, new conversation, new thread, new task,
    chat, session, conversation, branch, help, question, quick question, hi, hello, test,
    neuer chat, neue unterhaltung, unbenannt, sans titre, nouvelle conversation, sin título,
    nuevo chat, nueva conversación, новый чат, без названия, 新对话, 新會話, 新会话, 新聊天, 未命名, 无标题,
    新しいチャット, 無題, 새 채팅, 제목 없음"
);

/// What a model calls a session that it could make nothing of.
static VAGUE: Phrases = phrases!(
    "a, an, and, with, for, the, general, friendly, simple, casual, initial, quick, user, assistant,
    ai, greeting, greetings, introduction, inquiry, request, assistance, help, question, questions,
    chat, conversation, discussion, exchange, session, message, start, coding, task"
);

static MINOR: Phrases = phrases!(
    "a, an, the, this, that, these, those, my, our, your, its, their, some, any, i, me, we, us, you,
    it, they, them, is, are, was, were, be, been, am, do, does, did, has, have, had, can, could,
    will, would, should, may, of, to, in, on, at, for, from, by, with, about, as, into, and, or, but,
    so, if, than, then, there, here, please, pls, just, really, very, also, quick, quickly, thanks,
    now, again, s, it's, i'm, what, how, why, which, who, when, where, look, help, fix, something,
    der, die, das, ein, eine, einen, und, für, mit, von, zu, im, bitte, mein, meine, le, la, les, un,
    une, de, du, des, et, pour, el, los, las, una, y, para, por, con, en, 的, 了, 吗, 呢, 吧, 请"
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

/// What comes before the subject of a request.
pub static LEAD_INS: Phrases = phrases!(
    "hi, hello, hey, hi there, hey there, good morning, ok, okay, so, well, also, now, please, pls,
    thanks, sorry, unrelated, btw, question, quick question, quick one, can you, could you,
    would you, will you, can we, can i, could i, should i, should we, do you know, i need, i want,
    i need to, i want to, i need you to, i want you to, i would like to, i would like you to,
    i'd like to, i'd like you to, i'd like, we need to, we need, we want to, i'm trying to,
    i am trying to, i have, i've got, we have, i was, i am, i'm, i keep getting, i get, i'm getting,
    let's, help me, help me with, help with, i need help with, tell me, tell me about, show me,
    remind me, explain, describe, check, look at, take a look at, have a look at, look into,
    figure out, work out, find out, understand, how do i, how do you, how do we, how can i,
    how can we, how should i, how should we, how would i, how to, is there a way to, is it possible to,
    what is the best way to, what's the best way to, what is the, what's the, what are the, what is a,
    what is an, what's a, is there, is it, why is, why are, a, an, the, my, our, this, some,
    hallo, bitte, kannst du, könntest du, wie kann ich, wie sagt man, schreib, schreibe, mir, ein,
    eine, einen, der, die, das, bonjour, salut, peux-tu, pouvez-vous, s'il te plaît, hola, puedes,
    por favor, ayúdame a, ayudarme a, m'expliquer, m'expliquer la, m'expliquer le, m'aider à,
    привет, пожалуйста, помоги, подскажи, 안녕하세요, مرحبا"
);

/// What starts a sentence that limits a request, and so is seldom its subject.
pub static CONSTRAINTS: Phrases =
    phrases!("do not, don't, please do not, please don't, i don't want, i do not want, never");
/// Labels whose value is a secret.
pub static CREDENTIALS: Phrases =
    phrases!("password, passwd, passphrase, passwort, secret, token, apikey");

/// The same, in scripts that are written without spaces. These are not folded.
pub const UNSPACED_LEAD_INS: [&str; 17] = [
    "你好",
    "您好",
    "请问",
    "請問",
    "请你",
    "麻烦你",
    "麻烦",
    "能不能",
    "你能",
    "请帮我",
    "請幫我",
    "帮我",
    "幫我",
    "我想知道",
    "我想问",
    "こんにちは",
    "すみません",
];
pub const UNSPACED_ENDINGS: [&str; 10] = [
    "吗",
    "嗎",
    "呢",
    "吧",
    "を教えてください",
    "について教えて",
    "を教えて",
    "してください",
    "をお願いします",
    "ですか",
];

/// Verbs that ask for a piece of writing.
pub static MAKING: Phrases = phrases!(
    "write, write me, write up, draft, draft me, compose, generate, create, prepare, give me, suggest"
);
/// What joins a piece of writing to its subject.
pub static CONCERNING: Phrases =
    phrases!("about, for, on, announcing, explaining, regarding, describing, covering");
pub static PADDING: Phrases = phrases!(
    "a, an, the, my, our, short, brief, quick, simple, small, one-line, little, good, please, thanks,
    just, really, that are, that is"
);
/// Where a sentence can be cut and leave a whole thought, and where it can be at a pinch.
pub static CLAUSES: Phrases = phrases!(
    "and, but, because, so, who, which, that, when, while, since, if, after, before, without, und,
    aber, weil, et, mais, qui, y, pero, que"
);
pub static PREPOSITIONS: Phrases = phrases!(
    "for, in, on, at, to, with, from, by, of, about, into, every, as, using, under, or, für, mit,
    von, pour, avec, dans, para, con, en, для, на, в"
);
/// Verbs that "why does" leaves without their ending.
pub static VERBS: Phrases = phrases!(
    "show, fail, return, crash, take, keep, throw, hang, break, run, say, give, get, drop, overlap,
    stop, freeze, leak, print, look, need, ignore, render, lose, restart, exit, make, send, use"
);

pub fn is_small_talk(text: &str) -> bool {
    text.len() <= 80 && SMALL_TALK.make_up(&words::fold(text))
}

/// "New chat", "Untitled session", "branch #2".
pub fn is_placeholder(title: &str) -> bool {
    let folded = words::fold(title);
    let stem = folded.trim_end_matches(|c: char| c.is_ascii_digit() || " #".contains(c));
    let unnamed = stem.strip_prefix("untitled ").unwrap_or(stem);
    // "Session 12" may be a number that means something to its user.
    let is_counted = stem != folded && !stem.contains(' ') && !folded.contains('#');
    PLACEHOLDERS.has(unnamed) && (!is_counted || stem == "untitled")
}

pub fn is_vague(title: &str) -> bool {
    VAGUE.make_up(&words::fold(title))
}

pub fn is_minor(word: &str) -> bool {
    MINOR.has(word)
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
