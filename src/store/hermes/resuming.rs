//! Starting Hermes.

mod providers;

use serde_json::{Value, json};

use self::providers::Providers;
use super::creation::PARKED_ON;
use super::{AGENT, Hermes, cells, configuration, home, transcript};
use crate::disk;
use crate::session::{Action, Depth, Error, Result, Session, SessionId, Time};
use crate::store::resuming::{Offer, argument, write_breadcrumb};
use crate::store::rows::Value as Cell;
use crate::store::{Launch, Resuming, newer, sqlite};

const BREADCRUMBS: &str = "terminal-sessions";
/// A toolset with no tools in it. An empty name would count as not given.
pub(super) const NO_TOOLS: &str = "context_engine";
/// A session with more rows than this holds more than an acknowledgement.
const MOST_PARKED_ROWS: u8 = 4;

impl Hermes {
    /// Hermes in this store's profile, with these arguments.
    pub(super) fn command(&self, arguments: &[&str]) -> Launch {
        // Without `-p`, Hermes follows `active_profile`, whatever home it is given.
        let profile = self.id.profile().unwrap_or(home::DEFAULT_PROFILE);
        let mut argv = self.environment.command(AGENT.name);
        argv.extend(["-p", profile].iter().chain(arguments).map(ToString::to_string));
        let root = match self.id.alias() {
            Some(_) => Some(self.home.clone()),
            None => self.environment.var("HERMES_HOME").map(|_| home::root(&self.environment)),
        };
        let env = root.map(|root| ("HERMES_HOME".into(), root.display().to_string()));
        Launch { argv, env: env.into_iter().collect(), ..Launch::default() }
    }

    /// Hermes 0.19 resumes every session on the configured model, so one that was parked on a
    /// model has to be told. So does 0.22 while the session is empty.
    fn model_arguments(&self, session: &Session) -> Result<Vec<String>> {
        let Some(model) = session.model.as_deref() else { return Ok(Vec::new()) };
        let database = self.open(sqlite::open_to_read)?;
        // The unified runtime takes the model from the row, and refuses to be told another.
        if database.schema.has_runtime() {
            return Ok(Vec::new());
        }
        let stored = cells::read(&database, &session.id, "model_config")?;
        let config: Value = stored
            .and_then(|(_, config)| serde_json::from_str(config.as_str()?).ok())
            .unwrap_or_default();
        let is_parked = || -> Result<bool> {
            let sql = "SELECT 1 FROM messages WHERE session_id = ? LIMIT 1 OFFSET ?";
            let is_long = database
                .connection
                .prepare(sql)?
                .exists((session.id.as_str(), MOST_PARKED_ROWS))?;
            if is_long || session.title.is_none() || !session.earlier.is_empty() {
                return Ok(false);
            }
            let said = transcript::read(&database, session, Depth::Said)?;
            Ok(said.messages.is_empty() || said.is_acknowledgement())
        };
        if config[PARKED_ON] != model && !is_parked()? {
            return Ok(Vec::new());
        }
        let provider = config["provider"].as_str().map(argument).transpose()?;
        let provider = provider.map(|provider| ["--provider", provider]);
        Ok(["-m", argument(model)?]
            .into_iter()
            .chain(provider.into_iter().flatten())
            .map(Into::into)
            .collect())
    }

    /// Hermes goes on with a conversation at its end, whichever part it is asked for.
    fn newer_part(&self, session: &Session) -> Result<Option<SessionId>> {
        // Every earlier part is hidden.
        if !session.hidden {
            return Ok(None);
        }
        let database = self.open(sqlite::open_to_read)?;
        let last = database.receipts()?.last_row(&session.id);
        Ok((*last != session.id).then(|| last.clone()))
    }

    fn keeps_breadcrumbs(&self) -> bool {
        configuration::read(&self.home, "terminal_continue")["session"]["terminal_continue"]
            != false
    }
}

impl Resuming for Hermes {
    fn launch(&self, session: &Session) -> Result<Launch> {
        let mut launch = self.command(&["chat", "--resume", argument(session.id.as_str())?]);
        match self.model_arguments(session) {
            Ok(arguments) => launch.argv.extend(arguments),
            Err(error) => launch.notes.push(format!("its model could not be looked up: {error}")),
        }
        match self.newer_part(session) {
            Ok(last) => launch.notes.extend(last.map(|last| {
                format!("it is an earlier part of a conversation; Hermes opens the newest part, {last}, instead")
            })),
            Err(error) => launch.notes.push(format!("a newer part could not be looked for: {error}")),
        }
        Ok(Launch { cwd: session.cwd.clone(), ..launch })
    }

    fn new_id(&self, _action: &Action) -> Result<SessionId> {
        let time = self.environment.now().local().format("%Y%m%d_%H%M%S");
        Ok(format!("{time}_{}", &uuid::Uuid::new_v4().to_string()[..6]).into())
    }

    fn is_scheduled(&self, session: &Session) -> bool {
        session.job.is_some() || session.source == "cron"
    }

    fn needs_unique_titles(&self) -> bool {
        true
    }

    fn configured_model(&self) -> Option<String> {
        Providers::of(self).default_model()
    }

    fn models(&self, provider: Option<&str>) -> Result<Offer> {
        Providers::of(self).models(provider)
    }

    fn turn_without_tools(&self, session: &Session, prompt: &str) -> Result<Launch> {
        if self.open(sqlite::open_to_read)?.schema.has_runtime() {
            return Err(Error::refused(
                "this Hermes would keep the session without tools for good",
            ));
        }
        let mut launch = self.launch(session)?;
        launch.argv.extend(["-t", NO_TOOLS, "-Q", "-q", prompt].map(String::from));
        Ok(launch)
    }

    /// Hermes keeps the first turn's system prompt and list of tools for all later turns. Where
    /// a row has neither, it makes them anew.
    fn after_turn_without_tools(&self, session: &Session) -> Result<()> {
        let database = self.open(sqlite::open_for_writer)?;
        newer::refuse(database.schema.newer(&database.connection)?)?;
        drop(database);
        let database = self.open(sqlite::open_to_write)?;
        let kept = ["system_prompt", "system_prompt_hash", "tool_names"].into_iter();
        let mut kept = kept.filter(|column| database.schema.sessions.has(column));
        let mut pacer = sqlite::Pacer::new(&database.connection);
        pacer.piece(|| {
            kept.try_for_each(|it| cells::write(&database, &session.id, it, &Cell::Null))
        })??;
        pacer.finish()
    }

    fn breadcrumb(&self, terminal: &str) -> Option<(SessionId, Time)> {
        let path = self.home.join(BREADCRUMBS).join(terminal);
        let record: Value = serde_json::from_str(&disk::read_text(&path)?).ok()?;
        let time = match record["ts"].as_f64() {
            Some(seconds) => Time::from_seconds(seconds)?,
            None => path.metadata().ok()?.modified().ok()?.into(),
        };
        let id = record["session_id"].as_str().filter(|_| self.keeps_breadcrumbs())?;
        Some((id.trim().into(), time))
    }

    fn leave_breadcrumb(&self, terminal: &str, session: &Session) -> Result<()> {
        if !self.keeps_breadcrumbs() {
            return Ok(());
        }
        let now = self.environment.now();
        let cwd = session.cwd.as_ref().unwrap_or(&self.environment.cwd).to_string_lossy();
        let record = json!({ "session_id": session.id, "cwd": cwd, "ts": now.seconds() });
        write_breadcrumb(&self.home.join(BREADCRUMBS), terminal, &record.to_string(), now)
    }
}
