//! Sets up the real agents in a scratch home, to talk to a mock provider.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::Home;
use super::tmux::Tmux;

/// Unless a script says otherwise, it answers "Noted: " and what it was told.
pub struct Mock {
    process: Child,
    pub url: String,
}

impl Mock {
    /// Also puts the real agents on the home's `PATH`.
    pub fn start(home: &mut Home, arguments: &[&str]) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
        home.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", variable("LIBRARIAN_AGENTS")));
        let mut mock = home.program(format!("{}/mock-providers", variable("LIBRARIAN_TOOLS")));
        mock.args(["--port", "0"]).args(arguments);
        let mut process = mock.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url: format!("http://127.0.0.1:{}", line.rsplit(' ').next().unwrap()) }
    }

    pub fn configure(&self, home: &mut Home, agent: &str) {
        match agent {
            "claude" => self.configure_claude(home),
            "gemini" => self.configure_gemini(home),
            "pi" => configure_pi(home, &self.url),
            "copilot" => configure_copilot(home, &self.url),
            "hermes" => write(home, ".hermes/config.yaml", self.hermes_settings()),
            "qwen" => self.configure_qwen(home),
            _ => panic!("no settings for {agent}"),
        }
    }

    pub fn hermes_settings(&self) -> Value {
        json!({
            "model": {"default": "mock-1", "provider": "custom", "base_url": format!("{}/v1", self.url),
                "api_key": "made-up", "context_length": 128_000},
            "model_catalog": {"enabled": false},
            "curator": {"enabled": false},
            "security": {"tirith_enabled": false, "allow_lazy_installs": false},
        })
    }

    fn configure_claude(&self, home: &mut Home) {
        home.set("ANTHROPIC_BASE_URL", &self.url);
        home.set("ANTHROPIC_API_KEY", "made-up-key");
        home.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        let settings = json!({"hasCompletedOnboarding": true, "theme": "dark",
            "customApiKeyResponses": {"approved": ["made-up-key"], "rejected": []},
            "projects": {home.path().to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
        write(home, ".claude.json", settings);
        write(home, ".claude/settings.json", json!({"permissions": {"allow": ["mcp__librarian"]}}));
    }

    fn configure_qwen(&self, home: &mut Home) {
        home.set("OPENAI_BASE_URL", format!("{}/v1", self.url));
        home.set("OPENAI_API_KEY", "made-up-key");
        home.set("OPENAI_MODEL", "mock-model");
        let settings = json!({"general": {"enableAutoUpdate": false},
            "privacy": {"usageStatisticsEnabled": false},
            // Else it follows a turn with requests of its own.
            "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
            "permissions": {"allow": ["mcp__librarian"]},
            "security": {"auth": {"selectedType": "openai"}}});
        write(home, ".qwen/settings.json", format!("// made-up\n{settings:#}"));
    }

    fn configure_gemini(&self, home: &mut Home) {
        home.set("GOOGLE_GEMINI_BASE_URL", &self.url);
        home.set("GEMINI_API_KEY", "made-up-key");
        home.set("GEMINI_MODEL", "gemini-2.5-flash");
        let settings = json!({"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "tools": {"allowed": ["mcp_librarian_search", "mcp_librarian_stage"]},
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}});
        write(home, ".gemini/settings.json", format!("// made-up\n{settings:#}"));
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn configure_copilot(home: &mut Home, url: &str) {
    home.set("COPILOT_OFFLINE", "true");
    home.set("COPILOT_AUTO_UPDATE", "false");
    home.set("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"));
    home.set("COPILOT_PROVIDER_API_KEY", "made-up-key");
    home.set("COPILOT_MODEL", "mock-model");
    write(home, ".copilot/config.json", json!({"trustedFolders": [home.path()]}));
}

pub fn configure_pi(home: &mut Home, url: &str) {
    home.set("PI_OFFLINE", "1");
    home.set("PI_TELEMETRY", "0");
    write(
        home,
        ".pi/agent/settings.json",
        json!({"defaultProvider": "mock", "defaultModel": "mock-pi"}),
    );
    let mock = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions",
        "apiKey": "made-up-key", "models": [{"id": "mock-pi"}]});
    write(home, ".pi/agent/models.json", json!({"providers": {"mock": mock}}));
}

pub fn write(home: &Home, name: &str, content: impl ToString) {
    std::fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
    std::fs::write(home.join(name), content.to_string()).unwrap();
}

impl Tmux<'_> {
    /// Starts an agent as a user would, by typing its name in a new window. Returns the pane.
    pub fn start_agent(&self, agent: &str) -> String {
        let pane = self.window(agent);
        self.wait_for_prompt(&pane, agent);
        pane
    }

    pub fn wait_for_prompt(&self, pane: &str, agent: &str) {
        let sign = match agent {
            "gemini" | "qwen" => "Type your message",
            "pi" => "mock-pi",
            "copilot" => "/ commands",
            _ => "❯",
        };
        self.wait_for(pane, sign);
    }

    /// One turn with a real agent.
    pub fn converse(&self, pane: &str, line: &str) {
        self.say(pane, line);
        self.wait_for(pane, &format!("Noted: {line}"));
    }
}
