//! Reads this process's folders and variables, which are then handed to everything below.

use crate::session::{Environment, Error, Result, Settings, Time, text};

pub fn of_process() -> Result<Environment> {
    let (base, ours) = directories::BaseDirs::new()
        .zip(directories::ProjectDirs::from("", "", "librarian"))
        .ok_or_else(|| Error::failed("cannot find your home folder").hint("set HOME"))?;
    let vars = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut environment = Environment {
        home: base.home_dir().into(),
        cwd: std::env::current_dir().unwrap_or_else(|_| base.home_dir().into()),
        cache: ours.cache_dir().into(),
        data: ours.data_dir().into(),
        config: ours.config_dir().into(),
        settings: Settings::default(),
        known_stores: Vec::new(),
        vars: vars.collect(),
        frozen: None,
        is_demo: false,
    };
    environment.frozen = environment.var("LIBRARIAN_NOW").map(fixed_time).transpose()?;
    Ok(environment)
}

fn fixed_time(text: &str) -> Result<Time> {
    Time::parse_rfc3339(text).ok_or_else(|| {
        Error::usage(format!("LIBRARIAN_NOW is {}, which is not a time", text::quoted(text)))
            .hint("unset it, or write it like 2026-06-01T12:00:00Z")
    })
}
