//! Tells an exchange that only takes leave, whatever reason it gives for leaving.

use super::vocabulary::{ASSENT, CLOSINGS, CONTRASTS, is_bare};
use crate::session::words;

/// In bytes, for each side.
const SHORT: usize = 120;

/// Whether a prompt opens with thanks or a goodbye and the reply answers in kind, both short and
/// with no question, name or objection. The caller knows whether a tool was used.
pub fn is_farewell(prompt: &str, reply: &str) -> bool {
    if [prompt, reply].iter().any(|it| it.len() > SHORT || it.contains(['?', '？'])) {
        return false;
    }
    let said = words::fold(prompt);
    let start = said[ASSENT.opens(&said).unwrap_or(0)..].trim_start();
    let Some(rest) = [&said[..], start].iter().find_map(|it| Some(&it[CLOSINGS.opens(it)?..]))
    else {
        return false;
    };
    // "Thanks, now explain the cache" gets an answer.
    let is_in_kind = is_bare(reply)
        || super::after(reply, "have a").is_some()
        || reply.trim_end().ends_with(['!', '！'])
        || CLOSINGS.occurs_in(&words::fold(reply))
        || CLOSINGS.occurs_in(rest);
    is_in_kind && !CONTRASTS.occurs_in(rest) && !has_name(prompt) && !has_name(reply)
}

/// A capital within a sentence, a figure, a path or code.
fn has_name(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_name = |pair: &[&str]| {
        !pair[0].ends_with(['.', '!'])
            && pair[1].starts_with(char::is_uppercase)
            && pair[1].chars().nth(1).is_some_and(char::is_alphabetic)
            && !is_bare(pair[1])
    };
    text.contains(|c: char| c.is_ascii_digit() || "`/_".contains(c))
        || words.windows(2).any(is_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thanks_with_a_reason_for_leaving_is_a_farewell_and_with_a_request_is_not() {
        for (prompt, reply) in [
            ("Great, thanks, I'm late for the market", "Good luck with the stall."),
            ("Merci, je file chercher le pain", "Bonne soirée !"),
            ("好的谢谢，我去吃饭了", "好的，明天见！"),
        ] {
            assert!(is_farewell(prompt, reply), "{prompt}");
        }
        for (prompt, reply) in [
            ("thanks, now explain the glaze", "It is ash and clay."),
            ("thanks, but make it wood", "No problem, it is wood!"),
            ("Thanks. Order from Valentine", "Will do!"),
            ("thanks, is it safe?", "Yes!"),
            ("I'm late for the market", "Good luck!"),
        ] {
            assert!(!is_farewell(prompt, reply), "{prompt}");
        }
    }
}
