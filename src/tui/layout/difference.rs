//! A duplicate against its keeper. What is the same is shortened, so that what differs is seen.

use super::{Rich, Sheet};
use crate::library::tidying::{Comparison, Side};
use crate::session::{Role, Session, format, text};
use crate::tui::theme::Theme;

/// Bytes kept on each side of a stretch that is the same in both, and of one that is not.
const CONTEXT: usize = 60;
const DIFFERENCE: usize = 4_000;

type Pieces = [(Side, String)];

pub fn sheet(comparison: &Comparison, keeper: &Session, theme: Theme) -> Sheet {
    let mut sheet = Sheet::new(theme);
    let is_same = |pieces: &Pieces| pieces.iter().all(|(side, _)| *side == Side::Both);
    let differing = comparison.messages.iter().filter(|(_, pieces)| !is_same(pieces)).count();
    let is_identical = differing == 0;
    let mut verdict = Rich::new("Every message is the same.", theme.strong);
    if !is_identical {
        let count = format::count(differing, "message");
        verdict = Rich::new(&format!("They differ in {count}: "), theme.strong);
        push(&mut verdict, Side::Session, "this one", &theme);
        push(&mut verdict, Side::Keeper, "the keeper", &theme);
    }
    let tools = if comparison.tools_differ { " Their tool calls or results differ." } else { "" };
    sheet.paragraph(verdict.and(tools, theme.strong));
    let about = Rich::new(&text::excerpt(keeper.label(), 60), theme.plain)
        .and(&format!(" {}", text::excerpt(keeper.id.as_str(), 40)), theme.dim);
    sheet.entry(Rich::new("Keeper ", theme.dim), about);

    // It opens at the first difference.
    let first = comparison.messages.iter().position(|(_, pieces)| !is_same(pieces));
    for run in comparison.messages[first.unwrap_or_default()..]
        .chunk_by(|(_, a), (_, b)| is_same(a) && is_same(b))
    {
        if is_same(&run[0].1) && !is_identical {
            let same = format!("      … {} the same", format::count(run.len(), "message"));
            sheet.paragraph(Rich::new(&same, theme.dim));
            continue;
        }
        for (role, pieces) in run {
            let name = if *role == Role::User { "you   " } else { "agent " };
            let mut body = Rich::default();
            pieces.iter().for_each(|(side, piece)| push(&mut body, *side, piece, &theme));
            sheet.entry(Rich::new(name, theme.role(*role)), body);
        }
    }
    sheet
}

/// The brackets say whose a piece is where there is no colour.
fn push(body: &mut Rich, side: Side, piece: &str, theme: &Theme) {
    let (open, close, kept, style) = match side {
        Side::Both => ("", "", CONTEXT, theme.plain),
        Side::Session => ("[-", "-]", DIFFERENCE, theme.danger.patch(theme.strong)),
        Side::Keeper => ("{+", "+}", DIFFERENCE, theme.good.patch(theme.strong)),
    };
    if piece.len() <= kept * 3 {
        return body.push(&format!("{open}{piece}{close}"), style);
    }
    body.push(&format!("{open}{}", &piece[..piece.floor_char_boundary(kept)]), style);
    body.push(" […] ", theme.dim);
    body.push(&format!("{}{close}", &piece[piece.ceil_char_boundary(piece.len() - kept)..]), style);
}
