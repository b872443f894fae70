//! What Hermes is using: the firm signs, and the windows that could have a session open.

use std::collections::HashMap;

use serde_json::Value;

use super::receipts::{self, Receipt};
use super::{Database, Hermes, gateway, home, ledger};
use crate::session::{Result, SessionId, Time};
use crate::store::process::{self, Process, Program};
use crate::store::sqlite::{number, text};
use crate::store::window::Window;
use crate::store::{Access, files, rows};

pub const PROGRAM: Program = Program {
    names: &["hermes", "hermes-acp", "hermes_cli.main", "tui_gateway.entry", "acp_adapter.entry"],
    paths: &["/hermes_cli/main.py"],
    // The gateway's chats are among the firm signs.
    other_commands: "auth backup config cron doctor gateway insights kanban login logs lsp mcp \
        model plugins profile proxy send sessions setup skills status tools update version \
        webhook whatsapp",
};
const REGISTRY: &str = "runtime/active_sessions.json";
const ROUTES: &str = "sessions/sessions.json";

type Signs = HashMap<SessionId, String>;

pub fn signs(database: &Database<'_>) -> Result<Signs> {
    let mut signs = Signs::new();
    unfinished_work(database, &mut signs)?;
    // A pid file that cannot be read gives no firm sign. `windows` reports it.
    if !database.schema.has_runtime() && matches!(gateway::process(database.store), Ok(Some(_))) {
        routes(database, &mut signs)?;
    }
    for Registered { pid, id, .. } in registry(database.store) {
        signs.insert(id, format!("open in Hermes (process {pid})"));
    }
    leases(database, "compression_locks", "session_id", "being compressed", &mut signs)?;
    leases(database, "session_turn_leases", "conversation_id", "a turn is running", &mut signs)?;
    // The runtime files a turn under its conversation's first row, and runs it in the last.
    for (id, sign) in signs.clone() {
        if let Some(Receipt::Lineage(mut ids)) = receipts::of(database, &id)? {
            signs.extend(ids.pop().map(|last| (last, sign)));
        }
    }
    Ok(signs)
}

/// The registry is off by default up to 0.19, and later keeps the id with which a window was
/// started. So a window could have any session open that has no end time, which resuming clears.
pub fn windows(database: &Database<'_>) -> Result<Vec<Window>> {
    let store = database.store;
    let routes = gateway::process(store)?.map(|_| ROUTES);
    for name in [REGISTRY].into_iter().chain(routes) {
        files::read_sign(&store.home.join(name))?;
    }
    let mut windows = Vec::new();
    let processes = PROGRAM.running(&store.environment)?.into_iter();
    for process in processes.filter_map(|process| on_store(process, store)) {
        // While this window sat idle, a second window on the session may have closed, or another
        // Hermes may have taken the session for abandoned. The reasons listed are neither.
        let sql = format!(
            "SELECT id FROM sessions WHERE {ended} IS NULL OR ({ended} >= {} AND coalesce({}, '')
                 NOT IN ('new_session', 'resumed_other', 'branched', 'compression',
                         'session_reset', 'cron_complete'))",
            process.started.seconds(),
            database.schema.sessions.or_null("end_reason"),
            ended = database.schema.sessions.or_null("ended_at"),
        );
        let ids = texts(database, &sql)?.into_iter().map(Into::into).collect();
        windows.push(Window { ids, ..process.window() });
    }
    Ok(windows)
}

/// The process less its choice of profile, if it is a window on this store.
pub fn on_store(mut process: Process, store: &Hermes) -> Option<Process> {
    let profile = take_profile(&mut process.arguments);
    let uses_it = process.uses(&store.database, |theirs| {
        // What names no profile was the value of some other flag.
        let stores = home::find(theirs, profile.as_deref()).or_else(|_| home::find(theirs, None));
        let stores = stores.ok()?;
        Some(stores.iter().find(|it| it.access() == Access::Current)?.path().into())
    });
    (uses_it && !PROGRAM.is_other_command(&process.arguments)).then_some(process)
}

/// Takes `-p NAME` out of a command line, wherever it stands, as Hermes does.
fn take_profile(arguments: &mut Vec<String>) -> Option<String> {
    let joined = |word: &str| word.strip_prefix("--profile=").map(str::to_owned);
    let is_flag = |word: &String| word == "-p" || word == "--profile" || joined(word).is_some();
    let at = arguments.iter().position(is_flag)?;
    joined(&arguments.remove(at)).or_else(|| (at < arguments.len()).then(|| arguments.remove(at)))
}

/// A file that cannot be read gives no firm sign. [`windows`] reports it.
fn read_json(store: &Hermes, name: &str) -> Value {
    files::read_sign(&store.home.join(name)).unwrap_or_default()
}

/// An entry of the registry whose process still runs.
pub struct Registered {
    pub pid: i64,
    /// The session with which the window was started.
    pub id: SessionId,
    pub time: Option<Time>,
}

pub fn registry(store: &Hermes) -> Vec<Registered> {
    let registry = read_json(store, REGISTRY);
    let running = |entry: &Value| {
        let (id, pid) = entry["session_id"].as_str().zip(entry["pid"].as_i64())?;
        let time = entry["started_at"].as_f64().and_then(Time::from_seconds);
        process::exists_since(pid, entry["process_start_time"].as_f64()).then(|| Registered {
            pid,
            id: id.into(),
            time,
        })
    };
    let entries = registry.as_array().or(registry["entries"].as_array());
    entries.into_iter().flatten().filter_map(running).collect()
}

fn leases(
    database: &Database<'_>,
    table: &str,
    key: &str,
    sign: &str,
    signs: &mut Signs,
) -> Result<()> {
    if !database.schema.has(table) {
        return Ok(());
    }
    let now = database.store.environment.now().seconds();
    let mut statement = database
        .connection
        .prepare_cached(&format!("SELECT {key}, holder, expires_at FROM {table}"))?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let holder = text(row, 1).unwrap_or_default();
        let pid = holder.split(':').find_map(|part| part.strip_prefix("pid=")?.parse().ok());
        if number(row, 2).is_some_and(|expiry| expiry > now) && pid.is_none_or(process::exists) {
            signs.insert(text(row, 0).unwrap_or_default().into(), sign.into());
        }
    }
    Ok(())
}

/// A turn that was lost in a crash is not running, and nor is what waits behind it. Without a
/// gateway, no turn is.
fn unfinished_work(database: &Database<'_>, signs: &mut Signs) -> Result<()> {
    for (table, key) in ledger::TURNS.into_iter().filter(|(table, _)| database.schema.has(table)) {
        // The scan warns of a half-migrated table, and it blocks the deletes that need it.
        let columns = rows::columns(&database.connection, table)?;
        if ![key, "status"].iter().all(|wanted| columns.iter().any(|name| name == wanted)) {
            continue;
        }
        let sql = format!(
            "SELECT {key} FROM {table} WHERE status IS NOT 'terminal' GROUP BY {key}
             HAVING max(status IS NOT 'unknown' AND status IS NOT 'queued')
                 OR NOT max(status IS 'unknown')"
        );
        let ids = texts(database, &sql)?;
        if ids.is_empty() || gateway::is_surely_stopped(database.store) {
            continue;
        }
        for id in ids {
            signs.insert(id.into(), "Hermes has work queued or running in it".into());
        }
    }
    Ok(())
}

fn routes(database: &Database<'_>, signs: &mut Signs) -> Result<()> {
    let mut entries: Vec<Value> = match read_json(database.store, ROUTES) {
        Value::Object(routes) => routes.into_values().collect(),
        _ => Vec::new(),
    };
    if database.schema.has("gateway_routing") {
        let stored = texts(database, "SELECT entry_json FROM gateway_routing")?;
        entries.extend(stored.iter().filter_map(|entry| serde_json::from_str(entry).ok()));
    }
    for id in entries.iter().filter_map(|entry| entry["session_id"].as_str()) {
        signs.insert(id.into(), "the running gateway sends a chat to it".into());
    }
    Ok(())
}

fn texts(database: &Database<'_>, sql: &str) -> Result<Vec<String>> {
    let mut statement = database.connection.prepare_cached(sql)?;
    let found = statement.query_map([], |row| Ok(text(row, 0).unwrap_or_default().into_owned()))?;
    Ok(found.collect::<Result<_, _>>()?)
}
