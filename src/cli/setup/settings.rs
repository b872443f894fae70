//! `config`: the settings in force, in a form that can be pasted into the file.

use serde_json::{Map, Value, json};

use crate::cli::Context;
use crate::library::Library;
use crate::session::{Error, Result};
use crate::tui::Preferences;

pub fn print(context: &Context) -> Result<()> {
    let Context { library, console } = context;
    let environment = library.environment();
    let (file, settings) = (environment.config_file(), &environment.settings);
    let home = |home: &crate::session::Home| json!({ "agent": home.agent, "name": home.name, "path": home.path.to_string_lossy(), "read_only": home.read_only });
    let commands: Map<_, _> = Library::agents()
        .map(|agent| (agent.to_owned(), environment.command(agent).into()))
        .collect();
    let Preferences { keymap, theme, sort, start } = Preferences::of(environment)?;
    let keys: Map<_, _> = keymap
        .bindings
        .iter()
        .map(|binding| (binding.name.to_owned(), json!(binding.labels())))
        .collect();
    let mut in_force = json!({
        "query": settings.query,
        "sort": sort.name(),
        "start": start,
        "theme": theme,
        "stale_days": settings.stale_days,
        "archive_root": settings.archive_root.as_ref().map(|root| root.to_string_lossy()),
        "vault_exclude_folders": settings.vault_exclude_folders.iter().map(|it| it.to_string_lossy()).collect::<Value>(),
        "vault_exclude": settings.vault_exclude.iter().map(|it| it.value.as_str()).collect::<Value>(),
        "homes": settings.homes.iter().map(|added| home(&added.value)).collect::<Value>(),
        "commands": commands,
        "keys": keys,
    });
    if console.json {
        console.document(&json!({
            "path": file.to_string_lossy(),
            "exists": file.exists(),
            "data": environment.data.to_string_lossy(),
            "cache": environment.cache.to_string_lossy(),
            "settings": in_force,
        }));
        return Ok(());
    }
    console.line(format!(
        "# {}{}",
        file.display(),
        if file.exists() { "" } else { " (not there, so these are the defaults)" }
    ));
    console.line(format!("# The journal, trash and plan are in {}", environment.data.display()));
    console.line(format!("# The catalog is in {}\n", environment.cache.display()));
    // TOML has no way to say that something is not set.
    if let Some(settings) = in_force.as_object_mut() {
        settings.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    console.line(
        toml::to_string(&in_force).map_err(|cause| Error::failed(cause.to_string()))?.trim_end(),
    );
    Ok(())
}
