//! The table of changes: a line for each, in groups by status, action and reason.

use std::collections::HashMap;
use std::sync::LazyLock;

use crossterm::style::{ContentStyle, Stylize};
use regex::Regex;

use super::Context;
use super::console::Console;
use super::table::{Fit, Table};
use crate::library::tidying::{Job, group_runs};
use crate::library::{ChangeCells, ChangeGroup, Row, Status, Why, short_ids};
use crate::session::secrets::hidden;
use crate::session::{Author, Key, Kind, SessionId, format};

const FEWEST_GROUPED: usize = 3;
/// What needs attention comes last, next to the prompt.
const STATUSES: [Status; 5] =
    [Status::Ready, Status::Applied, Status::Pending, Status::Blocked, Status::Failed];
/// A count, as it stands at the start of a delete's detail: "12 messages, 3 kB", "2 sub-agents".
static AMOUNT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[0-9]+ [a-z -]{1,20}(, [0-9.]+ [kMG]?B)?$").ok());
static DATE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r" from [0-9]{4}-[0-9]{2}-[0-9]{2}").ok());

/// How the runs of one scheduled job are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    /// Ready rows that do one thing, for one reason, to the runs of one job share a line.
    Grouped,
    Each,
}

struct Line<'a> {
    row: &'a Row,
    cells: ChangeCells,
    id: String,
    /// How much a delete takes.
    amount: String,
    /// The rest of the row's detail: a warning, or why it is blocked. It is never cut.
    note: String,
}

pub fn print(context: &Context, rows: &[Row], runs: Runs) {
    let jobs = match runs {
        Runs::Grouped if rows.len() >= FEWEST_GROUPED => {
            context.library.jobs_of(rows.iter().map(|row| &row.change))
        }
        Runs::Grouped | Runs::Each => vec![None; rows.len()],
    };
    print_with_jobs(&context.console, rows, &jobs);
}

pub fn print_each(console: &Console, rows: &[Row]) {
    print_with_jobs(console, rows, &vec![None; rows.len()]);
}

/// Short on a terminal, and whole in a pipe.
pub fn ids(console: &Console, sessions: &[(&Key, &SessionId)]) -> Vec<String> {
    match console.columns {
        Some(_) => short_ids(sessions),
        None => sessions.iter().map(|(_, id)| id.to_string()).collect(),
    }
}

fn print_with_jobs(console: &Console, rows: &[Row], jobs: &[Option<Job>]) {
    let named: Vec<_> = rows.iter().map(|row| (&row.change.key, &row.change.id)).collect();
    let ids = ids(console, &named);
    let mut has_folded = false;
    for status in STATUSES {
        let places: Vec<usize> = (0..rows.len()).filter(|&at| rows[at].status == status).collect();
        for group in ChangeGroup::all(places.iter().map(|&at| &rows[at].change)) {
            let members = || group.members.iter().map(|&member| places[member]);
            let lines = members().map(|at| {
                let job = jobs[at].as_ref().filter(|_| status == Status::Ready);
                (Line::new(&rows[at], &group, ids[at].clone()), job)
            });
            let lines = fold_runs(lines.collect());
            has_folded |= lines.len() < group.members.len();
            print_group(console, &group, lines);
            console.line("");
        }
    }
    if has_folded {
        console.line("`librarian plan --all` lists each run of a job.");
    }
}

impl<'a> Line<'a> {
    fn new(row: &'a Row, group: &ChangeGroup, id: String) -> Self {
        let is_amount = |part: &&str| AMOUNT.as_ref().is_some_and(|it| it.is_match(part));
        let detail = hidden(&row.detail);
        let parts: Vec<&str> = detail.split("; ").collect();
        let (amount, note) = parts.split_at(parts.iter().copied().take_while(is_amount).count());
        let cells = group.cells(&row.change);
        Self { row, cells, id, amount: amount.join("; "), note: note.join("; ") }
    }

    /// Its note without the day on which the agent may delete the session, and that day.
    fn undated_note(&self) -> (String, &str) {
        let date = DATE.as_ref().and_then(|it| it.find(&self.note)).map_or("", |it| it.as_str());
        (self.note.replacen(date, "", 1), date)
    }
}

/// Runs with different notes stay apart, so that no warning is hidden.
fn fold_runs<'a>(lines: Vec<(Line<'a>, Option<&Job>)>) -> Vec<Line<'a>> {
    let same = group_runs(lines.iter().map(|(Line { row, cells, note, .. }, job)| {
        let change = &row.change;
        let why = change.kind.ok_or(&change.reason);
        Some(((*job)?, &cells.argument, why, &change.author, note))
    }));
    let mut lines: Vec<_> = lines.into_iter().map(Some).collect();
    let mut folded = Vec::new();
    for runs in same {
        let mut taken = runs.iter().filter_map(|&at| lines[at].take());
        match taken.next() {
            Some((mut line, Some(job))) if runs.len() >= FEWEST_GROUPED => {
                line.cells.label = format!("{} runs like {}", runs.len(), line.cells.label);
                line.id = format!("job:{}", job.id);
                let own =
                    if line.amount.is_empty() { &mut line.cells.reason } else { &mut line.amount };
                *own += if own.is_empty() { "" } else { ", and so on" };
                folded.push(line);
            }
            first => folded.extend(first.into_iter().chain(taken).map(|(line, _)| line)),
        }
    }
    folded
}

fn print_group(console: &Console, group: &ChangeGroup, mut lines: Vec<Line<'_>>) {
    let Some(Row { change, status, .. }) = lines.first().map(|line| line.row) else { return };
    let (plain, count) = (ContentStyle::new(), group.members.len());
    let is_stopped = !matches!(status, Status::Ready | Status::Applied);
    let verb = if *status == Status::Applied { change.action.past() } else { &group.action };
    let mut heading = group.why.after(&match status {
        Status::Ready => format::count(count, verb),
        Status::Applied => format!("{count} {verb}"),
        Status::Blocked | Status::Failed | Status::Pending => {
            format!("{} {}", format::count(count, verb), status.name().to_uppercase())
        }
    });
    let by = |author: &Author| (*author != Author::User).then(|| format!("by {author}"));
    let has_one_author = lines.iter().all(|line| line.row.change.author == change.author);
    heading.extend(by(&change.author).filter(|_| has_one_author).map(|by| format!(" · {by}")));

    let is_piped = console.columns.is_none();
    let footnotes = if is_piped { Vec::new() } else { take_shared_notes(&mut lines) };
    // A new title is what the session will be called, so it comes before the old one.
    let is_retitled = lines.iter().any(|line| line.row.change.action.new_title().is_some());
    let reason = if group.why == Why::Kind(Kind::Title) { Fit::Optional(0) } else { Fit::Elastic };
    let mut table = Table::new([
        ("", if is_retitled { Fit::Elastic } else { Fit::Label }),
        ("", Fit::Optional(3)),
        ("", Fit::Whole),
        ("", Fit::Spill),
        ("", reason),
        ("", Fit::Spill),
        ("", Fit::Whole),
        ("", Fit::Optional(2)),
        ("", Fit::Optional(1)),
        ("", Fit::Elastic),
    ]);
    let loud = if is_stopped { plain.red() } else { plain.yellow() };
    table.style_notes(loud);
    table.section(heading, if is_stopped { loud.bold() } else { plain.bold() });
    let mut marks = vec![String::new(); lines.len()];
    let is_for_all = footnotes.first().is_some_and(|(_, places)| places.len() == lines.len());
    for (number, (_, places)) in (1..).zip(&footnotes).filter(|_| !is_for_all) {
        places.iter().for_each(|&at| marks[at] = format!("[{number}]"));
    }
    for (Line { row, cells, id, amount, note }, mark) in lines.into_iter().zip(marks) {
        let status = if is_stopped { status.name() } else { "" };
        let author = by(&row.change.author).filter(|_| !has_one_author).unwrap_or_default();
        let (beside, below) = if is_piped { (note, None) } else { (String::new(), Some(note)) };
        let ChangeCells { label, argument, reason, .. } = cells;
        let cells = [label, verb.into(), status.into(), argument, reason, amount, mark, author, id];
        table.add(cells.into_iter().chain([beside]), below);
    }
    table.print(console);
    for (number, (note, _)) in (1..).zip(&footnotes) {
        let mark = if is_for_all { "Each:".into() } else { format!("[{number}]") };
        console.folded(&format!("  {mark} "), note, loud);
    }
}

/// Takes out the notes that several lines have, to say each once, with the places of those lines.
/// Notes that differ only in their day are one, with the earliest.
fn take_shared_notes(lines: &mut [Line<'_>]) -> Vec<(String, Vec<usize>)> {
    let notes: Vec<_> = lines.iter().map(Line::undated_note).collect();
    let keys = notes.iter().map(|(note, _)| Some(note).filter(|note| !note.is_empty()));
    let say = |places: Vec<usize>| {
        let days: HashMap<&str, usize> = places.iter().map(|&at| (notes[at].1, at)).collect();
        let (day, &at) = days.iter().min()?;
        let note = match days.len() {
            1 => lines[at].note.clone(),
            _ => lines[at].note.replacen(day, &format!("{day} or a later day"), 1),
        };
        Some((note, places))
    };
    let shared: Vec<_> =
        group_runs(keys).into_iter().filter(|places| places.len() > 1).filter_map(say).collect();
    shared.iter().flat_map(|(_, places)| places).for_each(|&at| lines[at].note.clear());
    shared
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Action, Change, Session};

    #[test]
    fn a_shared_warning_is_said_once_with_its_earliest_day() {
        let rows = [
            "3 messages, 1.2 MB; 2 sub-agents; it may go from 2027-03-01; pin it",
            "2 branches will stay, without a parent: x, y",
            "it may go from 2027-01-09; pin it",
        ]
        .map(|detail| Row {
            change: Change::new(&Session::default(), Action::Delete),
            status: Status::Ready,
            detail: detail.into(),
        });
        let groups = ChangeGroup::all(rows.iter().map(|row| &row.change));
        let mut lines = rows.each_ref().map(|row| Line::new(row, &groups[0], String::new()));
        let shared = take_shared_notes(&mut lines);
        assert_eq!(
            shared,
            [("it may go from 2027-01-09 or a later day; pin it".into(), vec![0, 2])]
        );
        assert_eq!(lines[0].amount, "3 messages, 1.2 MB; 2 sub-agents");
        assert_eq!(lines.map(|line| line.note), ["", &rows[1].detail, ""]);
    }
}
