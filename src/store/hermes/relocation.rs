//! Where a session's rows name its folder.

use std::path::Path;

use serde_json::Value as Json;

use super::{Database, receipts};
use crate::session::{Relocation, Result, Session, SessionId};
use crate::store::rewriting::{Rewrite, RowName};
use crate::store::rows::Value;

/// Hermes sends a resumed session the system prompt that it stored, with this line.
const FOLDER_LINE: &str = "\nCurrent working directory: ";

pub fn describe(
    database: &Database<'_>,
    session: &Session,
    relocation: Relocation<'_>,
) -> Result<Rewrite> {
    let mut rewrite = Rewrite::default();
    if session.cwd.is_some() && relocation.of(session).is_none() {
        return Ok(rewrite);
    }
    for id in session.ids().chain(&session.sub_agents) {
        let row = RowName::new(&database.store.database, "sessions", "id", id.as_str());
        let cell = |column| -> Result<Value> {
            Ok(row.get(&database.connection, column)?.unwrap_or(Value::Null))
        };
        let cwd = rewrite.set_path(&row, "cwd", cell("cwd")?, relocation);
        // An editor's session has its folder only here.
        let config = cell("model_config")?;
        let new_config = edited(&config, |config| set_path(config, "cwd", relocation));
        if cwd.is_none() && new_config.is_none() {
            continue;
        }
        new_config
            .into_iter()
            .for_each(|new| rewrite.set_cell(&row, "model_config", config.clone(), new));

        let root = cell("git_repo_root")?;
        let is_left = |root: &str| cwd.as_ref().is_some_and(|cwd| !cwd.starts_with(root));
        if rewrite.set_path(&row, "git_repo_root", root.clone(), relocation).is_none()
            && root.as_str().is_some_and(is_left)
        {
            // The folder has left its repository. Hermes looks for the new one itself.
            rewrite.set_cell(&row, "git_repo_root", root, Value::Null);
        }
        if let Some(prompt) = cell("system_prompt")?.as_str()
            && let Some(start) = prompt.rfind(FOLDER_LINE).map(|at| at + FOLDER_LINE.len())
            && let Some(old) = prompt[start..].lines().next()
            && let Some(new) = relocation.place(old)
        {
            let patch = (start..start + old.len(), new.as_os_str().as_encoded_bytes());
            rewrite.patch_cell(&row, "system_prompt", prompt.as_bytes(), &[patch])?;
        }
        move_policy(&mut rewrite, database, id, relocation)?;
    }
    Ok(rewrite)
}

/// The unified runtime starts a session's tools where its receipt says.
fn move_policy(
    rewrite: &mut Rewrite,
    database: &Database<'_>,
    id: &SessionId,
    relocation: Relocation<'_>,
) -> Result<()> {
    let key = format!("{}{id}", receipts::KEY);
    let row = RowName::new(&database.store.database, "state_meta", "key", &key);
    let Some(receipt) = row.get(&database.connection, "value")? else { return Ok(()) };
    let mut is_sealed = false;
    let new = edited(&receipt, |receipt| {
        let policy = receipt.get_mut("policy")?;
        // The reference to its credentials holds a hash of the policy, and fails if that changes.
        is_sealed = !policy["config_secret_ref"].is_null();
        for (field, name) in [("terminal_json", "TERMINAL_CWD"), ("request_json", "cwd")] {
            let inner = policy[field].as_str().map(Value::text);
            let new = inner.and_then(|it| edited(&it, |inner| set_path(inner, name, relocation)));
            new.as_ref().and_then(Value::as_str).inspect(|&new| policy[field] = new.into());
        }
        set_path(policy, "cwd", relocation)
    });
    match new {
        Some(_) if is_sealed => rewrite.note(
            "Hermes has sealed its settings with its credentials, so its tools still look for the old folder",
        ),
        Some(new) => rewrite.set_cell(&row, "value", receipt, new),
        None => {}
    }
    Ok(())
}

/// A cell of JSON as `edit` leaves it, if that changes it.
fn edited(cell: &Value, edit: impl FnOnce(&mut Json) -> Option<()>) -> Option<Value> {
    let mut json = serde_json::from_str(cell.as_str()?).ok()?;
    edit(&mut json).map(|()| Value::text(&json.to_string()))
}

fn set_path(object: &mut Json, field: &str, relocation: Relocation<'_>) -> Option<()> {
    let value = object.get_mut(field)?;
    *value = relocation.place(Path::new(value.as_str()?))?.to_string_lossy().into();
    Some(())
}
