//! Which address and key Hermes would use for a provider, after its `runtime_provider.py`.
//!
//! A configuration keeps the settings of providers that are no longer in use. Hermes ignores those,
//! and so must we, or one provider's key would be sent to another.

use serde_json::Value;
use ureq::http::Uri;

use super::{Endpoint, Providers, plain};

/// The providers that we can ask by name: the stem of their variables, and their address.
const KNOWN: [(&str, &str, &str); 5] = [
    ("anthropic", "ANTHROPIC", "https://api.anthropic.com"),
    ("deepseek", "DEEPSEEK", "https://api.deepseek.com/v1"),
    ("openai-api", "OPENAI", "https://api.openai.com/v1"),
    ("openrouter", "OPENROUTER", "https://openrouter.ai/api/v1"),
    ("xai", "XAI", "https://api.x.ai/v1"),
];

/// Hermes's other providers. It ignores an entry of the user's that has one of these names.
const BUILT_IN: &str = "alibaba alibaba-coding-plan arcee azure-foundry bedrock copilot copilot-acp \
    deepinfra fireworks gemini gmi huggingface kilocode kimi-coding kimi-coding-cn lmstudio minimax \
    minimax-cn minimax-oauth moa nous novita nvidia ollama-cloud openai-codex opencode-go \
    opencode-zen qwen-oauth stepfun tencent-tokenhub upstage vertex xai-oauth xiaomi zai";

/// The names under which the `model` section's own address and key are used.
const CUSTOM: [&str; 7] =
    ["custom", "local", "ollama", "vllm", "llamacpp", "llama.cpp", "llama-cpp"];

impl Providers<'_> {
    /// `name` is in lower case, and begins with `custom:` if it was written so.
    pub(super) fn endpoint(&self, name: &str, is_configured: bool) -> Option<Endpoint> {
        if !is_enabled(&self.configuration["providers"][name]) {
            return None;
        }
        let section = if is_configured { &self.configuration["model"] } else { &Value::Null };
        let configured = self.text(&section["base_url"]);
        if let Some(&(_, stem, usual)) = KNOWN.iter().find(|(known, ..)| *known == name) {
            let from_variable = self.variable(&format!("{stem}_BASE_URL"));
            let base_url = match name {
                "anthropic" => configured.filter(|url| speaks_anthropic(url)).or(from_variable),
                "deepseek" | "openai-api" => {
                    from_variable.filter(|url| url.trim_end_matches('/') != usual).or(configured)
                }
                _ => from_variable,
            };
            return Some(Endpoint {
                base_url: base_url.unwrap_or_else(|| usual.into()),
                key: Some(self.variable(&format!("{stem}_API_KEY"))?),
                is_anthropic: name == "anthropic",
            });
        }
        if let Some(named) = self.named(&plain(name)).filter(|_| !is_built_in(name)) {
            return Some(named);
        }
        if !CUSTOM.contains(&name) {
            return Some(Endpoint::new(configured?, None));
        }
        let key = configured.as_ref().and_then(|_| self.first(section, &["api_key", "api"]));
        let base_url = self.variable("CUSTOM_BASE_URL").or(configured)?;
        let is_openrouter = is_within(&base_url, "openrouter.ai");
        Some(Endpoint::new(base_url, key.filter(|_| !is_openrouter)))
    }

    /// An entry of the user's own. It gets no key but the one that it names.
    fn named(&self, name: &str) -> Option<Endpoint> {
        let is_named = |entry: &Value| entry["name"].as_str().is_some_and(|own| plain(own) == name);
        let written = |entry: &Value| self.text(&entry["api_key"]);
        let from_variable = |entry: &Value| self.variable(&self.text(&entry["key_env"])?);
        let keyed = self.configuration["providers"].as_object().into_iter().flatten();
        let keyed = keyed
            .filter(|(key, entry)| is_enabled(entry) && (plain(key) == name || is_named(entry)))
            .filter_map(|(_, entry)| {
                let key = from_variable(entry).or_else(|| written(entry));
                Some(Endpoint::new(self.first(entry, &["api", "url", "base_url"])?, key))
            });
        let listed = self.configuration["custom_providers"].as_array().into_iter().flatten();
        let listed = listed.filter(|entry| is_named(entry)).filter_map(|entry| {
            let key = written(entry).or_else(|| from_variable(entry));
            Some(Endpoint::new(self.first(entry, &["base_url", "url", "api"])?, key))
        });
        keyed.chain(listed).next()
    }
}

impl Endpoint {
    fn new(base_url: String, key: Option<String>) -> Self {
        Self { base_url, key, is_anthropic: false }
    }
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.split_whitespace().any(|known| known == name)
}

fn is_enabled(entry: &Value) -> bool {
    match entry.get("enabled") {
        Some(Value::String(word)) => {
            !["false", "0", "no", "off"].contains(&word.trim().to_lowercase().as_str())
        }
        Some(flag) => !(flag.is_null() || flag == false || flag == 0),
        None => true,
    }
}

/// Whether the address's host is this domain or one below it.
fn is_within(url: &str, domain: &str) -> bool {
    let host = url.parse::<Uri>().ok().and_then(|url| Some(url.host()?.to_lowercase()));
    host.is_some_and(|host| host == domain || host.ends_with(&format!(".{domain}")))
}

/// Whether Hermes takes this address for one that serves Anthropic's protocol.
fn speaks_anthropic(url: &str) -> bool {
    let path = url.parse::<Uri>().map(|url| url.path().to_lowercase()).unwrap_or_default();
    ["anthropic.com", "claude.com", "azure.com"].iter().any(|domain| is_within(url, domain))
        || ["/anthropic", "/anthropic/v1"]
            .iter()
            .any(|end| path.trim_end_matches('/').ends_with(end))
        || (is_within(url, "api.kimi.com") && path.contains("/coding"))
}

#[cfg(test)]
mod tests {
    use super::super::Hermes;
    use super::*;
    use crate::session::{Environment, StoreId, Time};
    use crate::store::Access;

    /// The address and key for the configured provider. Nothing is sent.
    fn route(yaml: &str, variables: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().to_owned();
        let keys =
            "ANTHROPIC_API_KEY=ant\nOPENROUTER_API_KEY=or\nXAI_API_KEY=x\nDEEPSEEK_API_KEY=ds";
        std::fs::write(home.join(".env"), format!("{keys}\n{variables}")).unwrap();
        std::fs::write(home.join("config.yaml"), yaml).unwrap();
        let store = Hermes {
            id: StoreId::default(),
            database: home.join("state.db"),
            access: Access::Current,
            environment: Environment::scratch(&home, Time(0)),
            home,
        };
        let providers = Providers::of(&store);
        let endpoint = providers.endpoint(&providers.configured(), true);
        endpoint
            .map_or("none".into(), |it| format!("{} {}", it.base_url, it.key.unwrap_or_default()))
    }

    #[test]
    fn left_over_settings_count_only_where_hermes_heeds_them() {
        let old = "http://localhost:1/v1";
        for (provider, url, variables, expected) in [
            ("anthropic", old, "", "https://api.anthropic.com ant"),
            ("anthropic", "http://anthropic.com.test", "", "https://api.anthropic.com ant"),
            ("anthropic", old, "ANTHROPIC_BASE_URL=http://b", "http://b ant"),
            (
                "anthropic",
                "http://a/anthropic",
                "ANTHROPIC_BASE_URL=http://b",
                "http://a/anthropic ant",
            ),
            ("openrouter", old, "", "https://openrouter.ai/api/v1 or"),
            ("xai", old, "", "https://api.x.ai/v1 x"),
            ("deepseek", old, "", "http://localhost:1/v1 ds"),
            ("deepseek", old, "DEEPSEEK_BASE_URL=http://b", "http://b ds"),
            ("openai-api", old, "", "none"),
            ("nous", old, "", "http://localhost:1/v1 "),
            ("ollama", old, "", "http://localhost:1/v1 old"),
            ("auto", old, "CUSTOM_BASE_URL=http://b", "http://b old"),
        ] {
            let yaml = format!("model: {{provider: {provider}, base_url: '{url}', api_key: old}}");
            assert_eq!(route(&yaml, variables), expected, "{yaml} {variables}");
        }
    }

    #[test]
    fn an_entry_of_the_users_never_stands_in_for_a_provider_of_that_name() {
        for (provider, entry, expected) in [
            ("anthropic", "anthropic: {base_url: 'http://a'}", "https://api.anthropic.com ant"),
            ("custom:anthropic", "anthropic: {base_url: 'http://a'}", "http://a "),
            ("gemini", "gemini: {base_url: 'http://a', api_key: own}", "none"),
            ("box", "box: {base_url: 'http://a', api: 'http://b', api_key: own}", "http://b own"),
            ("box", "box: {base_url: 'http://a', api_key: own, enabled: false}", "none"),
        ] {
            let yaml = format!("model: {{provider: '{provider}'}}\nproviders: {{{entry}}}");
            assert_eq!(route(&yaml, ""), expected, "{yaml}");
        }
    }
}
