//! Finds the root, the profiles and the current profile as Hermes does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{AGENT, DATABASE, Hermes};
use crate::disk;
use crate::session::{Environment, Error, Home, Order, Result, text};
use crate::store::identity::id_of;
use crate::store::{Access, Store, Stores, identify, reach};

pub const DEFAULT_PROFILE: &str = "default";

pub fn root(environment: &Environment) -> PathBuf {
    let suffix = environment.var("HERMES_DATA_DIR_SUFFIX").unwrap_or_default();
    let usual = environment.home.join(format!(".hermes{suffix}"));
    match named_home(environment) {
        Some(home) if !home.starts_with(&usual) => {
            profile_at(&home).map_or(&*home, |(root, _)| root).into()
        }
        _ => usual,
    }
}

fn named_home(environment: &Environment) -> Option<PathBuf> {
    let value = |part: &'_ str| {
        let name = part.strip_prefix('$')?.trim_start_matches('{').trim_end_matches('}');
        environment.var(name).map(str::to_owned)
    };
    let parts = environment
        .var("HERMES_HOME")?
        .split('/')
        .map(|part| value(part).unwrap_or_else(|| part.into()));
    Some(environment.expand(parts.collect::<Vec<_>>().join("/")))
}

/// The root and the name, if `home` is a profile's folder.
fn profile_at(home: &Path) -> Option<(&Path, &str)> {
    let profiles = home.parent().filter(|parent| parent.ends_with("profiles"))?;
    Some((profiles.parent()?, home.file_name()?.to_str()?))
}

fn is_profile_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "_-".contains(c))
}

fn profiles(root: &Path) -> Vec<String> {
    let entries = root.join("profiles").read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter(|entry| reach::may_be_folder(&entry.path()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_profile_name(name) && name != DEFAULT_PROFILE)
        .collect();
    names.order();
    names.insert(0, DEFAULT_PROFILE.into());
    names
}

pub fn added(environment: &Environment, added: &Home) -> Result<Arc<dyn Store>> {
    let (id, access) = identify(environment, AGENT.name, &added.path, Some(added));
    let (home, database) = (added.path.clone(), added.path.join(DATABASE));
    Ok(Arc::new(Hermes { id, home, database, access, environment: environment.clone() }))
}

/// The store of this profile, whether or not it is there.
pub fn own(environment: &Environment, profile: Option<&str>) -> Option<Arc<dyn Store>> {
    let name = Some(profile.unwrap_or(DEFAULT_PROFILE)).filter(|name| is_profile_name(name))?;
    let found =
        find(environment, None).ok()?.into_iter().find(|it| it.id().profile() == Some(name));
    found.or_else(|| {
        let root = root(environment);
        let home = if name == DEFAULT_PROFILE { root } else { root.join("profiles").join(name) };
        let id = id_of(environment, AGENT.name, &home, Some(name), None);
        let (database, access) = (home.join(DATABASE), Access::Current);
        Some(Arc::new(Hermes { id, home, database, access, environment: environment.clone() }))
    })
}

pub fn find(environment: &Environment, asked: Option<&str>) -> Result<Stores> {
    let root = root(environment);
    let named = named_home(environment);
    let mut names = profiles(&root);
    let asked = asked.map(|name| name.trim().to_lowercase());
    if let Some(name) = asked.as_ref().filter(|name| !names.contains(name)) {
        let message =
            format!("there is no Hermes profile {} in {}", text::quoted(name), root.display());
        return Err(
            Error::not_found(message).hint(format!("the profiles are: {}", names.join(", ")))
        );
    }
    let active =
        || disk::read_text(&root.join("active_profile")).map(|name| name.trim().to_lowercase());
    let chosen = asked
        .or_else(|| Some(profile_at(named.as_deref()?)?.1.to_owned()))
        .or_else(|| active().filter(|name| is_profile_name(name) && name != DEFAULT_PROFILE));
    let current = chosen.as_deref().unwrap_or(DEFAULT_PROFILE);
    if !names.iter().any(|name| name == current) {
        names.push(current.into());
    }

    let store = |name: &String| {
        let home = match &named {
            _ if name != DEFAULT_PROFILE => root.join("profiles").join(name),
            Some(home) if chosen.is_none() => home.clone(),
            _ => root.clone(),
        };
        let database = home.join(DATABASE);
        let access = if name == current { Access::Current } else { Access::OtherProfile };
        // A missing store is reported if the user pointed at it, or another profile could be
        // mistaken for it. Any other is just unused.
        let expected =
            access == Access::Current && (chosen.is_some() || named.is_some() || names.len() > 1);
        (expected || reach::may_exist(&database)).then(|| {
            let id = id_of(environment, AGENT.name, &home, Some(name), None);
            Arc::new(Hermes { id, home, database, access, environment: environment.clone() })
                as Arc<dyn Store>
        })
    };
    Ok(names.iter().filter_map(store).collect())
}
