//! `list`, also called `search`.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::table::{Fit, Table};
use super::{Context, Exit};
use crate::library::columns::Figure;
use crate::library::tidying::{Job, group_runs};
use crate::library::{Described, Hit, Match, OutOfView, Query, Results, Sort, json};
use crate::session::{Environment, Error, Result, Session, Time, format, text};

#[derive(Args)]
pub struct Arguments {
    /// A question; or words, "phrases", OR, -word, and filters such as project:. older:60d is:archived in:all
    query: Vec<String>,
    /// Show at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20, conflicts_with = "all")]
    limit: usize,
    /// Show every match, and each run of a scheduled job
    #[arg(long)]
    all: bool,
    /// Only what `--where` would select: every word, whole and as typed
    #[arg(long)]
    strict: bool,
    /// The order of the list
    #[arg(long, default_value = "relevance", value_parser = PossibleValuesParser::new(Sort::ALL.map(Sort::name))
        .map(|name| Sort::ALL.into_iter().find(|sort| sort.name() == name).unwrap_or_default()))]
    sort: Sort,
    /// One line each: link — goal — outcome
    #[arg(long)]
    summary: bool,
    /// The same as source:SOURCE
    #[arg(long)]
    source: Option<String>,
    /// Last active before this age or date
    #[arg(long, value_name = "AGE")]
    older_than: Option<String>,
    /// Last active since this age or date
    #[arg(long, value_name = "AGE")]
    newer_than: Option<String>,
    /// List archived sessions too
    #[arg(long)]
    include_archived: bool,
}

impl Arguments {
    /// The hits that each row stands for. In a table the runs of one job share a row, unless they
    /// are all there is.
    fn rows(&self, results: &Results, json: bool) -> Vec<Vec<usize>> {
        let limit = if self.all { usize::MAX } else { self.limit };
        let is_table = !(json || self.summary || self.all);
        let groups = is_table && results.hits.iter().any(|hit| hit.session.job.is_some());
        let jobs = results.hits.iter().map(|hit| Job::of(&hit.session));
        match groups.then(|| group_runs(jobs)).filter(|groups| groups.len() > 1) {
            Some(groups) => groups.into_iter().take(limit).collect(),
            None => (0..results.hits.len().min(limit)).map(|at| vec![at]).collect(),
        }
    }

    fn query(&self, environment: &Environment) -> Result<Query> {
        let mut query = Query::parse(&self.query.join(" "), environment)?;
        if self.strict && !self.query.concat().trim().is_empty() {
            query = query.strict()?;
        }
        let ages = [
            ("--older-than", "older", "before", &self.older_than),
            ("--newer-than", "newer", "after", &self.newer_than),
        ];
        for (flag, by_age, by_date, value) in ages {
            let Some(value) = value else { continue };
            // These flags are Hermes's, where `m` is minutes.
            let is_minutes = value
                .strip_suffix(['m', 'M'])
                .is_some_and(|number| number.trim().parse::<f64>().is_ok());
            let value = if is_minutes { format!("{value}in") } else { value.clone() };
            let filtered =
                query.and(if value.contains('-') { by_date } else { by_age }, &value, environment);
            query = filtered.map_err(|error| Error {
                message: format!("bad {flag} `{value}`: {}", error.message),
                ..error
            })?;
        }
        if let Some(source) = &self.source {
            query = query.and("source", source, environment)?;
        }
        Ok(if self.include_archived { query.including_archived() } else { query })
    }
}

/// The rows to print, and what is said of the rest.
struct Page {
    shown: Vec<Described>,
    /// In step with the rows, unless only the top was read.
    hits: Vec<Hit>,
    /// How many sessions each row stands for.
    runs: Vec<usize>,
    total: usize,
    /// Without its hits, if only the top was read.
    results: Results,
}

fn page(context: &Context, arguments: &Arguments, query: &Query) -> Result<Page> {
    let Context { library, console } = context;
    // Grouping a job's runs takes all of them.
    let top =
        (!arguments.all).then(|| library.top(query, arguments.sort, arguments.limit)).flatten();
    if let Some(top) =
        top.filter(|top| console.json || top.rows.iter().all(|row| row.session.job.is_none()))
    {
        let (hits, runs) = (Vec::new(), vec![1; top.rows.len()]);
        let results =
            Results { out_of_view: top.out_of_view, query: query.clone(), ..Results::default() };
        return Ok(Page { shown: top.rows, hits, runs, total: top.total, results });
    }
    let results = library.find(query, arguments.sort, &console.progress())?;
    let rows = arguments.rows(&results, console.json);
    let hits = || rows.iter().map(|row| &results.hits[row[0]]);
    let sessions: Vec<_> = hits().map(|hit| hit.session.clone()).collect();
    Ok(Page {
        shown: library.describe(&sessions, &console.progress())?,
        hits: hits().cloned().collect(),
        runs: rows.iter().map(Vec::len).collect(),
        total: results.hits.len(),
        results,
    })
}

pub fn run(context: &Context, arguments: &Arguments) -> Result<Exit> {
    let Context { library, console } = context;
    let query = arguments.query(library.environment())?;
    library.prepare_for(&query);
    let is_plain = query.is_plain() && !arguments.all;
    let refresh = if is_plain { library.refresh_top() } else { library.refresh() }?;
    context.pass_on(&refresh);
    let Page { shown, hits, runs, total, results } = page(context, arguments, &query)?;
    let matches: Vec<_> = (0..shown.len()).map(|at| hits.get(at)?.matched).collect();
    let query = &results.query;
    let mut snippets = vec![None; shown.len()];
    if query.has_words() && (console.json || !arguments.summary || query.asks_for_a_decision()) {
        let is_wanted = |matched: Match| {
            matched.needs_snippet()
                || (matched == Match::Title && (console.json || arguments.summary))
        };
        let wanted: Vec<usize> =
            (0..shown.len()).filter(|&at| matches[at].is_some_and(is_wanted)).collect();
        let found =
            library.snippets(&wanted.iter().map(|&at| &hits[at]).collect::<Vec<_>>(), query);
        wanted.into_iter().zip(found).for_each(|(at, snippet)| snippets[at] = snippet);
    }
    results.notes.iter().for_each(|note| console.warn(note));

    if console.json {
        let session = |((Described { session, summary }, matched), snippet): (
            (&Described, &Option<Match>),
            Option<String>,
        )| {
            let mut value = json::session(session, summary, library.now());
            json::add_match(&mut value, *matched);
            if matched.is_some() {
                value["snippet"] = snippet.or_else(|| session.title.clone()).into();
            }
            value
        };
        let sessions: Vec<_> = shown.iter().zip(&matches).zip(snippets).map(session).collect();
        let warnings = [&refresh.warnings[..], &results.notes].concat();
        console.document(&json!({ "total": total, "sessions": sessions, "warnings": warnings, "corrected": results.corrected }));
    } else if arguments.summary {
        for ((Described { session, summary }, matched), passage) in
            shown.iter().zip(&matches).zip(snippets)
        {
            let goal = summary.goal.as_deref().unwrap_or("(nothing asked)");
            let passage = passage.filter(|passage| !goal.contains(passage.trim_matches('…')));
            let outcome = passage.as_deref().or(summary.outcome.as_deref()).unwrap_or("(no reply)");
            let mark = matched.and_then(Match::how).map(|how| format!(" [{}]", how.badge()));
            console.line(format!(
                "{} — {goal} — {outcome}{}",
                session.key,
                mark.unwrap_or_default()
            ));
        }
    } else {
        print_table(context, arguments.sort, &shown, &matches, snippets, &runs);
    }
    if !console.json {
        // Under a table the count is part of the result; beside summaries it would be a stray line.
        let count = count_line(runs.iter().sum(), total, results.out_of_view);
        if arguments.summary { console.note(count) } else { console.line(count) }
    }
    if (total == 0 || results.is_fallback) && query.has_words() && !query.is_deep() {
        console.note("add in:all to look in tool output and sub-agents' transcripts too");
    }
    let incomplete =
        refresh.unreadable || (refresh.unreadable_elsewhere && query.names_a_profile());
    Ok(if incomplete { Exit::Unreadable } else { Exit::Done })
}

fn print_table(
    context: &Context,
    sort: Sort,
    shown: &[Described],
    matches: &[Option<Match>],
    snippets: Vec<Option<String>>,
    runs: &[usize],
) {
    let now = context.library.now();
    let several = shown.iter().any(|row| row.session.key.store != shown[0].session.key.store)
        || context.library.has_several_agents();
    let [amount, time] = Figure::shown(sort);
    let mut table = Table::new([
        ("Title", Fit::Elastic),
        ("State", Fit::Elastic),
        ("Agent", Fit::Whole),
        ("Where", Fit::Elastic),
        (amount.heading(), Fit::Number),
        (time.heading(), Fit::Number),
        ("ID", Fit::Whole),
    ]);
    let rows = shown.iter().zip(matches).zip(snippets).zip(runs);
    for (((Described { session, .. }, matched), snippet), &runs) in rows {
        let mut states = states(session, now);
        states.extend(matched.and_then(Match::how).map(|how| how.badge().into()));
        let agent = if several { session.key.store.to_string() } else { String::new() };
        let figure = |figure: Figure| figure.of(session, now).unwrap_or("?".into());
        let cells = [
            title(session),
            states.join(" "),
            agent,
            session.whereabouts().into(),
            figure(amount),
            figure(time),
            if session.shares_id { session.key.to_string() } else { session.id.to_string() },
        ];
        let others = session
            .job
            .as_ref()
            .filter(|_| runs > 1)
            .map(|job| format!("and {} of job:{job}", format::count(runs - 1, "more run")));
        let notes: Vec<String> = others.into_iter().chain(snippet).collect();
        table.add(cells, (!notes.is_empty()).then(|| notes.join(" · ")));
    }
    table.print(&context.console);
}

/// Its label, unless that is the id, which has a column of its own.
pub fn title(session: &Session) -> String {
    session.made_label().or(session.title.as_deref()).unwrap_or("(untitled)").into()
}

pub fn states(session: &Session, now: Time) -> Vec<String> {
    let open_in = session.open_in.as_deref();
    let pane = open_in.and_then(|it| it.pane.as_ref()).map(|pane| text::excerpt(&pane.name, 30));
    let activity = open_in.and_then(|it| it.activity).map(|it| it.name().to_owned());
    let live = if session.live_sign.is_some() { "live" } else { "live?" };
    let live =
        [live.to_owned()].into_iter().chain(pane).chain(activity).collect::<Vec<_>>().join(" ");
    let vaulted =
        session.vaulted.as_ref().map(|it| format!("vaulted:{}", text::excerpt(&it.machine, 40)));
    let states = [
        (vaulted.is_some(), vaulted.as_deref().unwrap_or_default()),
        (session.is_live(now), live.as_str()),
        (session.pinned, "pinned"),
        (session.archived, "archived"),
        (session.hidden, "hidden"),
        (session.is_parked(), "parked"),
        (session.is_expiring(now), "expiring"),
    ];
    let states = states.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name.to_owned());
    states.chain(session.tags.iter().map(|tag| format!("#{tag}"))).collect()
}

fn count_line(shown: usize, matched: usize, out: OutOfView) -> String {
    let total = format::count(matched, "session");
    let mut parts = vec![if shown < matched {
        format!("{shown} of {total} (--all shows the rest)")
    } else {
        total
    }];
    let elsewhere = [
        (out.archived, "archived (is:archived)"),
        (out.hidden, "hidden (is:hidden)"),
        (out.other_profiles, "in other profiles (profile:*)"),
        (out.trash, "in the trash"),
    ];
    parts.extend(
        elsewhere
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, place)| format!("{count} more {place}")),
    );
    parts.join(" · ")
}
