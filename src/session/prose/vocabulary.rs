//! The words that prose is read by. Each list is folded when it is first used.
//!
//! A language that is missing here loses only some polish: its greetings count as content.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::session::words;

/// A set of phrases. Each start of one is there too, as `false`, so that a miss costs one look-up.
pub struct Phrases(pub LazyLock<HashMap<String, bool>>);

/// Takes the phrases with a comma between each two.
macro_rules! phrases {
    ($text:literal) => {
        Phrases(std::sync::LazyLock::new(|| Phrases::table($text)))
    };
}
pub(crate) use phrases;

impl Phrases {
    pub fn table(text: &str) -> HashMap<String, bool> {
        let mut table = HashMap::default();
        for phrase in text.split(',').map(words::fold) {
            for (end, _) in phrase.match_indices(' ') {
                table.entry(phrase[..end].to_owned()).or_insert(false);
            }
            table.insert(phrase, true);
        }
        table
    }

    pub fn has(&self, folded: &str) -> bool {
        self.0.get(folded) == Some(&true)
    }

    /// Whether a phrase starts at any word of the folded text.
    pub fn occurs_in(&self, folded: &str) -> bool {
        let mut starts = folded.match_indices(' ').map(|(at, _)| at + 1).chain([0]);
        starts.any(|start| self.opens(&folded[start..]).is_some())
    }

    /// The length of the longest phrase that the folded text starts with.
    pub fn opens(&self, folded: &str) -> Option<usize> {
        let ends = folded.match_indices(' ').map(|(end, _)| end).chain([folded.len()]);
        let found = ends.map_while(|end| Some((end, *self.0.get(&folded[..end])?)));
        found.filter(|(_, is_whole)| *is_whole).last().map(|(end, _)| end)
    }
}

/// If the text is nothing but phrases of these lists, which of them it draws on.
pub fn made_of<const N: usize>(text: &str, lists: [&Phrases; N]) -> Option<[bool; N]> {
    if text.len() > 120 {
        return None;
    }
    let folded = words::fold(text);
    let (mut rest, mut used) = (folded.as_str(), [false; N]);
    while !rest.is_empty() {
        let found = lists.iter().enumerate().filter_map(|(at, it)| Some((it.opens(rest)?, at)));
        let length = match found.max() {
            Some((length, at)) => {
                used[at] = true;
                length
            }
            // An emoji.
            None => rest.split(' ').next().filter(|it| !it.contains(char::is_alphanumeric))?.len(),
        };
        rest = rest[length..].trim_start();
    }
    Some(used)
}

pub static GREETINGS: Phrases = phrases!(
    "hi, hii, hello, hey, heya, hiya, yo, sup, there, again, world, good morning, good evening,
    good afternoon, morning, how are you, what's up, are you there, are you alive, are you working,
    you there, anyone there, can you hear me, is this working, is this thing on, does this work,
    test, testing, just testing, just a test, this is a test, test message, 123, 1 2 3, ping, asdf,
    exit, quit, never mind, nevermind, nvm, say hi, say hello, how can i help, how can i help you,
    hallo, moin, servus, guten morgen, guten tag, bonjour, salut, hola, buenas, buenos días, prueba,
    olá, oi, teste, ciao, hej, hoi, cześć, merhaba, привет, здравствуйте, тест, مرحبا, שלום, नमस्ते,
    สวัสดี, 你好, 您好, 嗨, 在吗, 测试, 測試, 测试一下, こんにちは, こんばんは, おはよう, もしもし, テスト, 안녕,
    안녕하세요, 테스트"
);

pub(super) static ASSENT: Phrases = phrases!(
    "yes, y, yeah, yep, yup, ok, okay, k, sure, fine, right, alright, all right, agreed, correct,
    exactly, good, great, perfect, excellent, nice, cool, awesome, done, got it, understood, noted,
    sounds good, looks good, lgtm, makes sense, that makes sense, that works, go, go ahead, go on,
    go for it, do it, do that, do so, let's do it, let's do that, proceed, continue, carry on,
    keep going, of course, absolutely, certainly, will do, good catch, good question, good point,
    great question, you're right, you're absolutely right, ja, genau, gut, passt, weiter, mach das,
    oui, d'accord, parfait, sí, vale, claro, perfecto, sim, да, хорошо, давай, продолжай, 好, 好的,
    可以, 行, 是的, 对, 嗯, 继续, 没问题, はい, 了解, お願いします, 続けて, 네, 좋아"
);

pub(super) static CLOSINGS: Phrases = phrases!(
    "thanks, thank you, many thanks, thx, ty, cheers, appreciate it, much appreciated, bye, goodbye,
    good night, night, see you, see ya, talk, talk to you, gotta run, gotta go, got to go, have to go,
    have to run, need to go, need to run, heading out, signing off, that's all, that's it, that is all,
    that helps, take care, good luck, have a good, have a great, have a nice, enjoy, you too,
    you're welcome, you are welcome, no problem, no worries, my pleasure, any time, anytime,
    happy to help, glad to help, glad it helped, glad i could help, danke, vielen dank, tschüss,
    bis morgen, gern geschehen, merci, au revoir, à demain, de rien, gracias, adiós, hasta mañana,
    hasta luego, de nada, obrigado, obrigada, grazie, спасибо, пока, до завтра, 谢谢, 多谢, 再见, 明天见,
    辛苦了, 不客气, ありがとう, ありがとうございます, また明日, どういたしまして, 감사합니다, 고마워"
);

/// What goes with any of those three.
static FILLERS: Phrases = phrases!(
    "i, and, so, oh, ah, well, then, now, please, just, very, much, a lot, all, for, the help,
    your help, today, tomorrow, tonight, later, soon, next week, day, evening, weekend, one, claude,
    codex, gemini, hermes, bitte, beaucoup, muchas, 吧, 了, 啊"
);

/// A message with no content of its own: a greeting, bare assent, thanks or a farewell.
pub fn is_bare(text: &str) -> bool {
    made_of(text, [&GREETINGS, &ASSENT, &CLOSINGS, &FILLERS]).is_some()
}

/// A bare yes to what came before, with or without thanks.
pub fn is_assent(text: &str) -> bool {
    !text.contains(['?', '？'])
        && made_of(text, [&ASSENT, &CLOSINGS, &FILLERS]).is_some_and(|it| it[0])
}

/// Bare thanks, or a farewell.
pub fn is_closing(text: &str) -> bool {
    made_of(text, [&CLOSINGS, &ASSENT, &GREETINGS, &FILLERS]).is_some_and(|used| used[0])
}

/// Words with which someone objects, or goes back on something.
pub(super) static CONTRASTS: Phrases = phrases!(
    "but, not, don't, actually, instead, rather, though, however, wait, after all, aber, nicht, doch,
    mais, pas, plutôt, pero, mejor, но, 但, 不要, 还是, でも"
);
static NOTHING: Phrases = phrases!(
    "none, nothing, n/a, no, nichts, keine, rien, aucun, aucune, nada, ninguno, нет, 无, 没有, なし"
);
static REMAINING: Phrases = phrases!(
    "left, else, more, further, to do, needed, required, remaining, known, yet, so far, for now,
    at this time, open, next, steps, action, issues, work"
);

/// What stands under a heading that has nothing to list: "None.", or "Nothing left, all done."
pub fn says_none(point: &str) -> bool {
    let (clause, rest) = point.split_once([',', '.', ';', '—', '，', '。']).unwrap_or((point, ""));
    let rest = words::fold(rest);
    made_of(clause, [&NOTHING, &REMAINING]).is_some_and(|used| used[0] || clause.is_empty())
        && substance(&rest) < 3
        && !CONTRASTS.occurs_in(&rest)
}

/// What someone types to see whether the agent is there.
pub fn is_small_talk(text: &str) -> bool {
    made_of(text, [&GREETINGS, &CLOSINGS]).is_some()
        || ["ok", "okay", "ok thanks"].contains(&words::fold(super::head(text, 20)).as_str())
}

static ANNOUNCING: Phrases = phrases!(
    "let me, now let me, first let me, let's, now let's, now i'll, now i will, now i need, now i'm,
    next i'll, next i'm, first i'll, i'll now, i'll start, i'll check, 让我, 现在我, 接下来我"
);
static PRESENTING: Phrases = phrases!(
    "here is, here are, here's, below is, summary, what i did, changes made, hier ist, hier sind,
    voici, aquí está, вот, 以下是, 下面是, 总结"
);
static OFFERING: Phrases = phrases!(
    "let me know, would you like, do you want me, want me to, is there anything, anything else,
    feel free, hope this helps, what would you like"
);

pub fn opens_with(phrases: &Phrases, sentence: &str) -> bool {
    phrases.opens(&words::fold(super::head(sentence, 32))).is_some()
}

/// Whether an agent's sentence says what it is about to do.
pub fn announces(sentence: &str) -> bool {
    opens_with(&ANNOUNCING, sentence) && !opens_with(&OFFERING, sentence)
}

/// Whether an agent's sentence only presents what follows, or offers more help.
pub fn presents(sentence: &str) -> bool {
    let is_lead = sentence.trim_end_matches('*').ends_with([':', '：']) || sentence.len() < 32;
    (is_lead && !sentence.contains(": ") && opens_with(&PRESENTING, sentence))
        || opens_with(&OFFERING, sentence)
}

pub(super) fn is_role(sentence: &str) -> bool {
    opens_with(&ROLES, sentence)
}

pub(super) fn is_rule(sentence: &str) -> bool {
    opens_with(&RULES, sentence)
}

static MINOR: Phrases = phrases!(
    "a, an, the, this, that, these, those, my, our, your, its, their, some, any, i, me, we, us, you,
    it, they, them, is, are, was, were, be, been, am, do, does, did, has, have, had, can, could,
    will, would, should, may, of, to, in, on, at, for, from, by, with, about, as, into, and, or, but,
    so, if, than, then, there, here, please, pls, just, really, very, also, quick, quickly, thanks,
    now, again, s, ve, ll, re, d, it's, i'm, anything, everything, while, what, how, why, which, who, when, where, look, help, fix, something,
    der, die, das, ein, eine, einen, und, für, mit, von, zu, im, bitte, mein, meine, le, la, les, un,
    une, de, du, des, et, pour, el, los, las, una, y, para, por, con, en, 的, 了, 吗, 呢, 吧, 请"
);

pub fn is_minor(folded: &str) -> bool {
    MINOR.has(folded)
}

/// Words that could be said of any task.
static GENERAL: Phrases = phrases!(
    "commit, push, pr, branch, create, make, new, changes, change, current, code, file, files, repo,
    project, error, errors, issue, issues, bug, problem, following, plan, implement, continue, work,
    wrong, happen, happening, mean, get, getting, see, check, review, run, all, up, out, let, t, m,
    take, image, ok, yes, hi, hello, hey, need, want, question, go, ahead, task, next, add, few, use, thing, things, stuff, one, like"
);

/// Whether a folded word tells one task from another.
pub fn is_telling(word: &str) -> bool {
    word.contains(char::is_alphabetic) && !MINOR.has(word) && !GENERAL.has(word)
}

/// How many telling words it has. Two Chinese characters count as one.
pub fn substance(text: &str) -> usize {
    let halves = |word: &str| if word.starts_with(words::is_unspaced) { 1 } else { 2 };
    words::fold(text).split(' ').filter(|word| is_telling(word)).map(halves).sum::<usize>() / 2
}

/// How many telling words of the short text the long one has. Their starts stand in for stems.
pub fn shared(short: &str, long: &str) -> usize {
    let long = words::fold_all([long]);
    let is_shared =
        |word: &&str| long.contains(&format!(" {}", &word[..word.floor_char_boundary(5)]));
    words::fold(short).split(' ').filter(|word| is_telling(word)).filter(is_shared).count()
}

/// Where a template puts what the user typed.
pub(super) static INPUT_HEADINGS: Phrases = phrases!(
    "user input, user request, user's request, user query, user prompt, user message, arguments,
    my request, my request for codex, 用户输入, 用户需求, ユーザー入力"
);
pub(super) static TASK_HEADINGS: Phrases = phrases!(
    "task, your task, the task, current task, task description, your goal, your job,
    instructions, request, goal, objective, mission, assignment, question, aufgabe,
    tâche, objectif, tarea, objetivo, задача, 任务, 目标, 需求, タスク, 目的"
);
/// Headings that any document might have.
pub(super) static SECTIONS: Phrases = phrases!(
    "role, your role, persona, system, instructions, context, background, overview, summary, plan,
    implementation plan, problem, description, outline, rules, constraints, guidelines, rolle, kontext, contexte, contexto, 角色, 背景, 概要, 役割"
);
/// How a sentence starts that says who the agent is.
pub static ROLES: Phrases = phrases!(
    "you are a, you are an, you are the, you are my, you are our, you're a, you're an, you're the,
    you are acting, you are working, you are running, your role,
    your expertise, act as, imagine you, role, du bist ein, du bist eine, tu es un, tu es une,
    eres un, eres una, você é um, 你是, あなたは"
);

/// How a sentence starts that says how the agent must behave.
static RULES: Phrases = phrases!(
    "do not, don't, never, always, only, avoid, be, keep it, keep your, keep answers, keep responses,
    answer in, answer only, respond in, respond only, reply in, reply only, 不要"
);
/// Headings under which a long answer comes to its point.
pub static CONCLUSIONS: Phrases = phrases!(
    "conclusion, conclusions, answer, short answer, the answer, bottom line, tl dr, tldr, verdict,
    fazit, conclusión, вывод, 结论, 結論"
);

/// The names of the first five options, folded.
pub(super) const ORDINALS: [&str; 5] = [
    "1 a first 1st former erste premier premiere primera primero первыи 一",
    "2 b second 2nd zweite deuxieme segunda segundo второи 二",
    "3 c third 3rd dritte troisieme tercera tercero третии 三",
    "4 d fourth 4th 四",
    "5 e fifth 5th 五",
];
/// How a question asks for one of several.
pub(super) static WHICH: Phrases = phrases!(
    "which, welche, welcher, welchen, welches, quel, quelle, lequel, laquelle, cuál, qual, какой, 哪, どれ"
);
/// What a question has that is about the list before it.
pub(super) static CHOOSING: Phrases = phrases!(
    "option, options, approach, approaches, which one, which way, of these, of those, of them, prefer,
    preference, pick, choose, go with, proceed, think, thoughts, sounds, variante, opción, вариант,
    方案, 哪个, 哪种"
);
/// What stands around such a name when it is picked.
pub(super) static PICKING: Phrases = phrases!(
    "the, one, option, approach, number, let, s, i, we, ll, go, with, do, take, use, pick, prefer,
    please, die, der, das, le, la, el, opción, вариант, 第, 个, 种, 方, 案, 选, 用, 就, 吧"
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_message_has_no_word_of_its_own() {
        for text in ["Hey Claude!", "ok do that", "gotta run, thanks", "Sure, see you tomorrow! 👋"]
        {
            assert!(is_bare(text), "{text}");
        }
        for text in ["ok, but keep the API", "thanks, now commit", "run the test", "no"] {
            assert!(!is_bare(text), "{text}");
        }
        assert!(is_assent("好的，继续") && !is_assent("thanks") && !is_assent("ok?"));
        assert!(is_closing("great, thanks a lot") && !is_closing("great"));
    }
}
