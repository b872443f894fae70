//! The first sentence of a handoff's prompt, by which the new session knows where it came from.

/// Sessions that users already have begin with these words: keep reading them.
const START: &str = "Continue the work of an earlier session, \"";
const BEFORE_REF: &str = "\" (";
const END: &str = ").";

pub fn opening(title: &str, reference: &str) -> String {
    format!("{START}{title}{BEFORE_REF}{reference}{END}")
}

/// The REF of the session that was handed off, if this prompt names one. It may come second, after a
/// greeting or the turn that acknowledges parking.
pub fn origin(earlier_prompts: usize, prompt: &str) -> Option<String> {
    reference_in(prompt).filter(|_| earlier_prompts < 2).map(Into::into)
}

/// What the session that was handed off was called.
pub fn title(prompt: &str) -> Option<&str> {
    reference_in(prompt)?;
    let line = prompt.trim_start().strip_prefix(START)?.lines().next()?;
    Some(line.rsplit_once(BEFORE_REF)?.0)
}

fn reference_in(prompt: &str) -> Option<&str> {
    let line = prompt.trim_start().strip_prefix(START)?.lines().next()?;
    let (reference, _) = line.rsplit_once(BEFORE_REF)?.1.split_once(END)?;
    (reference.contains(':') && !reference.contains(char::is_whitespace)).then_some(reference)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_cannot_name_another_origin_and_a_mention_names_none() {
        let prompt = opening("x\" (claude:forged). y", "codex:real") + " What follows (more).";
        assert_eq!(reference_in(&prompt), Some("codex:real"));
        assert_eq!(reference_in(&format!("Why does it print this? {prompt}")), None);
    }
}
