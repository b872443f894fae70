//! Precision and recall on generated pairs. The labels are synthetic: each follows from how its
//! pair was made.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use super::tidy;
use crate::support::{Home, NONE, strings};

const PAIRS: usize = 60;
const PROSE: [&str; 2] = [
    include_str!("../../../assets/demo/work.toml"),
    include_str!("../../../assets/demo/personal.toml"),
];

/// The last is one that the product's list of opposites lacks.
const OPPOSITES: [[&str; 2]; 8] = [
    ["Raise the limit.", "Lower the limit."],
    ["The build passed.", "The build failed."],
    ["That token is valid.", "That token is invalid."],
    ["Deploy before lunch.", "Deploy after lunch."],
    ["Costs increased.", "Costs decreased."],
    ["Wait two days.", "Wait two weeks."],
    ["Turn the cache on.", "Turn the cache off."],
    ["Tighten the bolt.", "Loosen the bolt."],
];

type Chat = Vec<String>;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Exact,
    Near,
    Distinct,
}

/// Writes text with the words, and the frequencies of words, of the demo.
struct Writer {
    random: Rng,
    words: Vec<&'static str>,
    template: String,
}

impl Writer {
    fn new(seed: u64) -> Self {
        let words = PROSE.iter().flat_map(|text| text.split_whitespace());
        let words = words.filter(|word| word.chars().all(|c| c.is_ascii_lowercase())).collect();
        let mut writer = Self { random: Rng::with_seed(seed), words, template: String::new() };
        writer.template = writer.text(300..301);
        writer
    }

    fn word(&mut self) -> &'static str {
        self.words[self.random.usize(..self.words.len())]
    }

    fn text(&mut self, length: std::ops::Range<usize>) -> String {
        (0..self.random.usize(length)).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }

    fn chinese(&mut self, length: usize) -> String {
        (0..length).map(|_| self.random.char('\u{4e00}'..'\u{5200}')).collect()
    }

    fn chat(&mut self, exchanges: std::ops::Range<usize>) -> Chat {
        let exchanges = 0..self.random.usize(exchanges);
        exchanges.flat_map(|_| [self.text(8..40), self.text(30..150)]).collect()
    }

    /// Replaces, drops, adds or misspells 1 to 6 words in 100, and at least one.
    fn reworded(&mut self, chat: &[String]) -> Chat {
        let rate = self.random.usize(1..=6);
        let reword = |(at, text): (usize, &String)| {
            let mut words: Vec<String> = text.split(' ').map(Into::into).collect();
            for _ in 0..(words.len() * rate / 100).max(usize::from(at == 1)) {
                let at = self.random.usize(..words.len());
                match self.random.u8(..4) {
                    0 => words[at] = self.word().into(),
                    1 => drop(words.remove(at)),
                    2 => words.insert(at, self.word().into()),
                    _ => words[at].push('s'),
                }
            }
            words.join(" ")
        };
        chat.iter().enumerate().map(reword).collect()
    }

    fn pair(&mut self, kind: &str) -> [Chat; 2] {
        let (chat, template) = (self.chat(1..4), self.template.clone());
        let opposites = OPPOSITES[self.random.usize(..OPPOSITES.len())];
        let ending = |ends: [&str; 2]| {
            ends.map(|end| [&chat[..1], &[format!("{end} {}", chat[1])], &chat[2..]].concat())
        };
        match kind {
            "copy" => [chat.clone(), chat],
            "reworded" => [self.reworded(&chat), chat],
            "continued" => [[chat.clone(), self.chat(1..25)].concat(), chat],
            "reworded and continued" => [[self.reworded(&chat), self.chat(1..25)].concat(), chat],
            "in the middle" => [[self.chat(1..4), chat.clone(), self.chat(1..4)].concat(), chat],
            "reworded, from a template" => {
                let chat = vec![format!("{template} {}", chat[0]), chat[1].clone()];
                [vec![chat[0].clone(), self.reworded(&chat).remove(1)], chat]
            }
            "reworded Chinese" => {
                let [ask, start, end] = [20, 60, 60].map(|length| self.chinese(length));
                [(); 2].map(|()| vec![ask.clone(), format!("{start}{}。{end}", self.chinese(2))])
            }
            "template, other answer" => [(); 2]
                .map(|()| vec![format!("{template} {}", self.text(5..15)), self.text(10..60)]),
            "template, same label" => {
                [(); 2].map(|()| vec![format!("{template} {}", self.text(3..12)), "billing".into()])
            }
            "same opening" => [(); 2].map(|()| [chat.clone(), self.chat(1..2)].concat()),
            "same question" => [(); 2].map(|()| vec![chat[0].clone(), self.text(30..150)]),
            "other number" => ending(["The disk is at 63%.", "The disk is at 87%."]),
            "other name" => ending(["Dear Alice,", "Dear Robert,"]),
            "other file" => ending(["I changed src/parser.rs.", "I changed src/lexer.rs."]),
            "negated" => ending(["It is safe to run.", "It is not safe to run."]),
            "opposite word" => ending(opposites),
            _ => ["redis", "nginx"].map(|subject| {
                vec![format!("{} {subject}", chat[0]), format!("{subject} {}", chat[1])]
            }),
        }
    }
}

const KINDS: [(&str, Label); 17] = [
    ("copy", Label::Exact),
    ("reworded", Label::Near),
    ("continued", Label::Near),
    ("reworded and continued", Label::Near),
    ("in the middle", Label::Near),
    ("reworded, from a template", Label::Near),
    ("reworded Chinese", Label::Near),
    ("template, other answer", Label::Distinct),
    ("template, same label", Label::Distinct),
    ("same opening", Label::Distinct),
    ("same question", Label::Distinct),
    ("other number", Label::Distinct),
    ("other name", Label::Distinct),
    ("other file", Label::Distinct),
    ("negated", Label::Distinct),
    ("opposite word", Label::Distinct),
    ("other subject", Label::Distinct),
];

#[test]
fn near_duplicates_are_found_and_no_delete_loses_text() {
    let (home, hermes) = Home::with_hermes();
    let (mut writer, mut chats, db) = (Writer::new(1), HashMap::new(), hermes.connect());
    db.execute_batch("BEGIN").unwrap();
    for (kind, (name, _)) in KINDS.iter().enumerate() {
        for pair in 0..PAIRS {
            for (side, chat) in writer.pair(name).into_iter().enumerate() {
                let id = format!("{kind}-{pair}-{side}");
                let time = hermes.now - 1e5 - chats.len() as f64;
                let sql = "INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', ?)";
                db.execute(sql, (&id, time)).unwrap();
                for (role, text) in ["user", "assistant"].iter().cycle().zip(&chat) {
                    let sql = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)";
                    db.prepare_cached(sql).unwrap().execute((&id, role, text, time)).unwrap();
                }
                chats.insert(id, chat);
            }
        }
    }
    db.execute_batch("COMMIT").unwrap();

    let changes = &home.json(&["tidy", "--only", "duplicates"])["changes"];
    let [actions, ids, keepers] = ["action", "id", "keeper"].map(|field| strings(changes, field));
    let mut found: BTreeMap<&str, usize> = KINDS.iter().map(|(name, _)| (*name, 0)).collect();
    let (mut right, mut wrong) = (0.0, 0.0);
    for ((action, id), keeper) in actions.iter().zip(&ids).zip(&keepers) {
        let (name, label) = KINDS[id.split('-').next().unwrap().parse::<usize>().unwrap()];
        *found.entry(name).or_default() += 1;
        assert!(!ids.contains(keeper), "the keeper {keeper} is put aside");
        assert!(action != "delete" || chats[id] == chats[keeper], "deleting {id} loses text");
        match (label, id[..id.len() - 1] == keeper[..keeper.len() - 1]) {
            (Label::Exact, true) => assert_eq!(action, "delete"),
            (Label::Near, true) => right += 1.0,
            _ => wrong += 1.0,
        }
    }
    let near = KINDS.iter().filter(|(_, label)| *label == Label::Near).count() * PAIRS;
    let (precision, recall) = (right / (right + wrong), right / near as f64);
    assert_eq!(found["copy"], PAIRS);
    assert!(precision >= 0.95 && recall >= 0.9, "flagged of {PAIRS} pairs: {found:#?}");
    assert_eq!(tidy(&home, &["--only", "duplicates"]), NONE);
}
