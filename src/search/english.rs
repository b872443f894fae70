//! What the search knows of English. All words are folded.

use std::sync::LazyLock;

/// One to a line, from four letters up.
static DICTIONARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let words = zstd::decode_all(&include_bytes!("../../assets/words/english.txt.zst")[..]);
    [b"\n", &words.unwrap_or_default()[..]].concat()
});

const QUESTION_WORDS: [&str; 9] =
    ["how", "what", "when", "where", "which", "who", "whom", "whose", "why"];

/// With what folding leaves of contractions.
const STOP_WORDS: &str = " a about after again all also am an and any are aren as at be because been \
    before being between both but by can could couldn d did didn do does doesn doing don during for \
    from had has have he her here hers him his i if in into is isn it its just ll m me my no not of \
    on or our re s she should so some such t than that the their them then there these they this \
    those to us ve very was wasn we were while will with would you your ";

pub fn is_question_word(word: &str) -> bool {
    QUESTION_WORDS.contains(&word)
}

/// Whether it says nothing of what a text is about.
pub fn is_stop_word(word: &str) -> bool {
    is_question_word(word) || STOP_WORDS.contains(&format!(" {word} "))
}

pub fn is_in_dictionary(word: &str) -> bool {
    memchr::memmem::find(&DICTIONARY, format!("\n{word}\n").as_bytes()).is_some()
}
