//! Asks the provider in Hermes's configuration which models it offers.
//!
//! A key goes only where Hermes would send it, and neither it nor the address appears in an error.

mod routing;

use std::time::Duration;

use serde_json::{Value, json};

use super::{Hermes, configuration};
use crate::disk;
use crate::session::{Error, HOUR, Result, Time, text};
use crate::store::resuming::Offer;

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Providers<'a> {
    store: &'a Hermes,
    configuration: Value,
    dot_env: String,
}

struct Endpoint {
    base_url: String,
    key: Option<String>,
    is_anthropic: bool,
}

impl<'a> Providers<'a> {
    pub fn of(store: &'a Hermes) -> Self {
        let dot_env = disk::read_text(&store.home.join(".env")).unwrap_or_default();
        let mut configuration = configuration::read(&store.home, "");
        gather_model_settings(&mut configuration);
        Self { store, configuration, dot_env }
    }

    pub fn default_model(&self) -> Option<String> {
        self.first(&self.configuration["model"], &["default", "model", "name"])
    }

    pub fn models(&self, asked: Option<&str>) -> Result<Offer> {
        let configured = self.configured();
        let written = asked.map_or_else(|| configured.clone(), |name| name.trim().to_lowercase());
        let (name, is_configured) = (plain(&written), written == configured);
        let endpoint = self.endpoint(&written, is_configured);
        // We hold no key for those that Hermes logs in to, so a refusal says nothing of the model.
        let is_unasked = is_configured && (endpoint.is_none() || routing::is_built_in(&written));
        let asked = endpoint.map_or_else(
            || Err("has no address and key in Hermes's configuration".into()),
            |endpoint| endpoint.models(),
        );
        match asked.or_else(|why| self.cached(&name).ok_or(why)) {
            Ok(models) => Ok(Offer::Listed(models)),
            Err(_) if is_unasked => Ok(Offer::Unasked(name)),
            Err(why) => Err(Error::refused(format!(
                "the provider {} {why}, and Hermes has no fresh list of its models",
                text::quoted(&name)
            ))),
        }
    }

    /// The provider that Hermes uses unless it is told another.
    fn configured(&self) -> String {
        let name = self.text(&self.configuration["model"]["provider"]);
        let name = name.or_else(|| self.variable("HERMES_INFERENCE_PROVIDER"));
        name.map(|name| name.to_lowercase())
            .filter(|name| name != "auto")
            .unwrap_or("custom".into())
    }

    fn cached(&self, name: &str) -> Option<Vec<String>> {
        let cache = disk::read_text(&self.store.home.join("provider_models_cache.json"))?;
        let cache: Value = serde_json::from_str(&cache).ok()?;
        let entry = cache.get(name).or_else(|| cache.get(format!("custom:{name}")))?;
        let age = self.store.environment.now().since(Time::from_seconds(entry["at"].as_f64()?)?);
        let models = text::strings_in(&entry["models"]);
        (age < HOUR && !models.is_empty()).then(|| models.into_iter().map(Into::into).collect())
    }

    fn first(&self, entry: &Value, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.text(&entry[name]))
    }

    /// A setting, with each `${NAME}` filled in.
    fn text(&self, value: &Value) -> Option<String> {
        let (mut rest, mut filled) = (value.as_str()?.trim(), String::new());
        while let Some((before, inside)) = rest.split_once("${")
            && let Some((name, after)) = inside.split_once('}')
        {
            filled = filled + before + &self.variable(name)?;
            rest = after;
        }
        Some(filled + rest).filter(|text| !text.is_empty())
    }

    /// As in Hermes, its `.env` file wins over the environment.
    fn variable(&self, name: &str) -> Option<String> {
        let in_file = self.dot_env.lines().rev().find_map(|line| {
            let (left, right) = line.trim().trim_start_matches("export ").split_once('=')?;
            let value = right.split(" #").next()?.trim().trim_matches(['"', '\'']);
            (left.trim() == name && !value.is_empty()).then_some(value)
        });
        in_file.or_else(|| self.store.environment.var(name)).map(Into::into)
    }
}

/// Makes `model` a table, and fills its gaps from the other places where Hermes accepts them.
fn gather_model_settings(configuration: &mut Value) {
    if !configuration.is_object() {
        return;
    }
    let model = &configuration["model"];
    let mut model = if model.is_object() { model.clone() } else { json!({ "default": model }) };
    for (key, elsewhere) in [
        ("provider", "/provider"),
        ("base_url", "/base_url"),
        ("base_url", "/api_base"),
        ("base_url", "/model/api_base"),
    ] {
        if model[key].as_str().is_none_or(str::is_empty) {
            model[key] = configuration.pointer(elsewhere).cloned().unwrap_or_default();
        }
    }
    configuration["model"] = model;
}

/// A provider's name, however it was written.
fn plain(name: &str) -> String {
    name.trim().to_lowercase().trim_start_matches("custom:").replace(' ', "-")
}

impl Endpoint {
    /// The error goes on from the provider's name.
    fn models(&self) -> Result<Vec<String>, String> {
        let base = self.base_url.trim_end_matches('/');
        let url = match self.is_anthropic {
            true => format!("{}/v1/models?limit=1000", base.trim_end_matches("/v1")),
            false => format!("{base}/models"),
        };
        let url: ureq::http::Uri = url.parse().map_err(|_| "has an address that is not one")?;
        // It fails only if it has been installed already.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut settings = ureq::config::Config::builder().timeout_global(Some(PATIENCE));
        if matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            settings = settings.proxy(None);
        }
        let mut request = settings.max_redirects(0).build().new_agent().get(url);
        if let Some(key) = &self.key {
            request = match self.is_anthropic {
                true => request.header("x-api-key", key).header("anthropic-version", "2023-06-01"),
                false => request.header("Authorization", format!("Bearer {key}")),
            };
        }
        let answer = request.call().and_then(|mut answer| answer.body_mut().read_to_vec());
        let answer = answer.map_err(|cause| match cause {
            ureq::Error::StatusCode(status) => format!("answered with status {status}"),
            ureq::Error::Timeout(_) => "did not answer in time".into(),
            _ => "could not be reached".into(),
        })?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let listed = answer["data"].as_array().or(answer.as_array()).into_iter().flatten();
        let models: Vec<String> =
            listed.filter_map(|model| model["id"].as_str()).map(Into::into).collect();
        if models.is_empty() { Err("listed no models".into()) } else { Ok(models) }
    }
}
