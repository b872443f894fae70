//! Asks the provider in Hermes's configuration which models it offers.
//!
//! A key goes only to the address that it is configured for, and neither appears in an error.

use std::time::Duration;

use serde_json::Value;

use super::Hermes;
use crate::disk;
use crate::session::{Error, HOUR, Result, Time, text};

const PATIENCE: Duration = Duration::from_secs(10);

/// Providers that Hermes knows by name: the stem of their variables, and their address.
const KNOWN: [(&str, &str, &str); 5] = [
    ("anthropic", "ANTHROPIC", "https://api.anthropic.com"),
    ("deepseek", "DEEPSEEK", "https://api.deepseek.com/v1"),
    ("openai-api", "OPENAI", "https://api.openai.com/v1"),
    ("openrouter", "OPENROUTER", "https://openrouter.ai/api/v1"),
    ("xai", "XAI", "https://api.x.ai/v1"),
];

pub struct Providers<'a> {
    store: &'a Hermes,
    configuration: Value,
    dot_env: String,
}

struct Endpoint {
    base_url: String,
    key: Option<String>,
}

impl<'a> Providers<'a> {
    pub fn of(store: &'a Hermes) -> Self {
        let dot_env = disk::read_text(&store.home.join(".env")).unwrap_or_default();
        Self { store, configuration: store.configuration("model"), dot_env }
    }

    pub fn default_model(&self) -> Option<String> {
        let model = &self.configuration["model"];
        self.text(model).or_else(|| self.first(model, &["default", "model"]))
    }

    pub fn models(&self, asked: Option<&str>) -> Result<Vec<String>> {
        let configured = self.text(&self.configuration["model"]["provider"]);
        let configured = configured.map(|name| plain(&name)).filter(|name| name != "auto");
        let configured = configured.as_deref().unwrap_or("custom");
        let name = asked.map_or_else(|| configured.to_owned(), plain);
        let asked = self.endpoint(&name, name == configured).map_or_else(
            || Err("has no address and key in Hermes's configuration".into()),
            |endpoint| endpoint.models(name == "anthropic"),
        );
        asked.or_else(|why| {
            self.cached(&name).ok_or_else(|| {
                let name = text::quoted(&name);
                Error::refused(format!(
                    "the provider {name} {why}, and Hermes has no fresh list of its models"
                ))
            })
        })
    }

    fn endpoint(&self, name: &str, is_configured: bool) -> Option<Endpoint> {
        let main = if is_configured { &self.configuration["model"] } else { &Value::Null };
        let is_named = |entry: &Value| entry["name"].as_str().is_some_and(|own| plain(own) == name);
        let keyed = self.configuration["providers"].as_object().into_iter().flatten();
        let listed = self.configuration["custom_providers"].as_array().into_iter().flatten();
        let entry = keyed
            .filter_map(|(key, entry)| (plain(key) == name || is_named(entry)).then_some(entry))
            .chain(listed.filter(|entry| is_named(entry)))
            .next()
            .unwrap_or(main);
        let base_url = self.first(entry, &["base_url", "api", "url"]);
        let key = self.first(entry, &["key_env"]).and_then(|name| self.variable(&name));
        let key = key.or_else(|| self.first(entry, &["api_key"]));
        let Some((_, stem, usual)) = KNOWN.iter().find(|(known, ..)| *known == name) else {
            return Some(Endpoint { base_url: base_url?, key });
        };
        let key = key.or_else(|| self.variable(&format!("{stem}_API_KEY")))?;
        let base_url = self.variable(&format!("{stem}_BASE_URL")).or(base_url);
        Some(Endpoint { base_url: base_url.unwrap_or_else(|| (*usual).into()), key: Some(key) })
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

/// A provider's name, however it was written.
fn plain(name: &str) -> String {
    name.trim().to_lowercase().trim_start_matches("custom:").replace(' ', "-")
}

impl Endpoint {
    /// The error goes on from the provider's name.
    fn models(&self, is_anthropic: bool) -> Result<Vec<String>, String> {
        let base = self.base_url.trim_end_matches('/');
        let url = match is_anthropic {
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
            request = match is_anthropic {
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
