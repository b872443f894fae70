//! A transcript as Markdown.

use crate::session::{Role, Session, Transcript, text};

pub fn render(session: &Session, transcript: &Transcript) -> String {
    let mut page = format!(
        "# {}\n\n> Session: {}\n> Time: {} to {}\n> Messages: {}\n",
        text::one_line(session.label()),
        text::one_line(&session.key.to_string()),
        session.started_at.rfc3339(),
        session.last_active.rfc3339(),
        transcript.messages.len(),
    );
    for (number, message) in (1..).zip(&transcript.messages) {
        let role = if message.role == Role::User { "User" } else { "Assistant" };
        page += &format!("\n## {role} {number}\n\n");
        for line in text::inert(&message.text).lines() {
            // No message may pass for one of our headings.
            let is_rule = !line.trim().is_empty() && line.trim().chars().all(|c| "=-".contains(c));
            let escape = if line.trim_start().starts_with('#') || is_rule { "\\" } else { "" };
            page += &format!("{escape}{line}\n");
        }
    }
    page
}
