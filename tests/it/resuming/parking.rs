//! Reserving a session, and the model that it is reserved on.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::json;

use super::{install, library, made, titles};
use crate::support::{Hermes, Home, files_under};

const KEY: &str = "key-that-stays-private";

/// Configures a provider that answers with this status, and returns the requests that it gets.
fn provider(hermes: &Hermes, status: u16) -> Receiver<String> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let model =
        format!("{{default: mock-1, provider: custom, base_url: '{url}', api_key: '${{KEY}}'}}");
    let named = format!("[{{name: My Box, base_url: '{url}/box'}}]");
    hermes.file("config.yaml", &format!("model: {model}\ncustom_providers: {named}\n"));
    hermes.file(".env", &format!("export KEY=\"{KEY}\"\n"));
    let (log, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = log.send(lines.take_while(|line| !line.is_empty()).collect());
            let body =
                json!({"data": [{"id": "mock-1"}, {"id": "mock-2"}], "echo": KEY}).to_string();
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    requests
}

/// The address that `provider` configured.
fn address(home: &Home) -> String {
    let configuration = std::fs::read_to_string(home.join(".hermes/config.yaml")).unwrap();
    configuration.split('\'').nth(1).unwrap().into()
}

#[test]
fn a_park_prints_one_line_is_reused_and_can_be_undone() {
    let (home, hermes) = library();
    let (before, requests) = (hermes.dump(), provider(&hermes, 200));
    let first = home.run(&["park", "Night Train", "--model", "mock-2"]).exits(0);
    let id = home.list("is:parked").concat();
    assert_eq!(first.stdout, format!("SESSION_ID={id} MODEL=mock-2 STATUS=parked\n"));
    assert_eq!(first.stderr, "");
    assert_eq!(home.ok(&["park", "Night Train"]), first.stdout);
    let requests: Vec<_> = requests.try_iter().collect();
    assert!(
        matches!(&requests[..], [one] if one.starts_with("GET /v1/models ") && one.contains(KEY))
    );
    let holds_key =
        |file: &_| memchr::memmem::find(&std::fs::read(file).unwrap(), KEY.as_bytes()).is_some();
    assert!(files_under(home.path()).iter().all(|file| file.ends_with(".env") || !holds_key(file)));
    home.run(&["log"]).prints("park");
    home.undo();
    hermes.assert_unchanged(&before);
}

#[test]
fn it_resumes_on_its_model_even_once_it_has_history() {
    let (home, hermes) = library();
    let requests = provider(&hermes, 200);
    let id = made(&home, &["park", "Slot", "--model", "mock-2", "--provider", "custom:my-box"]);
    let request = requests.recv().unwrap();
    assert!(request.starts_with("GET /v1/box/models ") && !request.contains(KEY), "{request}");
    hermes.edit(&id).chat(&["one", "two"]);
    home.run(&["resume", "Slot"]).prints("-m mock-2 --provider custom:my-box in");
    home.try_undo(&[]).exits(1).prints("used since");
    hermes.session("theirs").title("Theirs").chat(&["Reply with exactly PARKED", "PARKED"]);
    home.run(&["resume", "Theirs"]).prints("-m test-model in");
}

#[test]
fn a_providers_key_does_not_go_to_a_left_over_address() {
    let (home, hermes) = library();
    let requests = provider(&hermes, 200);
    let url = address(&home);
    let entry = format!("{{base_url: '{url}/left-over'}}");
    let variables = format!("ANTHROPIC_API_KEY={KEY}\nANTHROPIC_BASE_URL={url}/anthropic");
    hermes.file(".env", &variables);
    // Each address is the mock's, so a wrong choice reaches nothing else.
    let model = format!("{{default: mock-1, provider: anthropic, base_url: '{url}/left-over'}}");
    hermes.file("config.yaml", &format!("model: {model}\nproviders: {{anthropic: {entry}}}"));

    home.ok(&["park", "A"]);
    let request = requests.recv().unwrap();
    assert!(request.starts_with("GET /v1/anthropic/") && request.contains(KEY), "{request}");
    home.ok(&["park", "B", "--provider", "custom:anthropic", "--model", "mock-1"]);
    let request = requests.recv().unwrap();
    assert!(request.starts_with("GET /v1/left-over/") && !request.contains(KEY), "{request}");
}

#[test]
fn an_unlisted_model_gives_way_to_its_nearest_or_to_nothing() {
    let (home, hermes) = library();
    provider(&hermes, 200);
    home.run(&["park", "A", "--model", "mock-3"]).exits(0).prints("MODEL=mock-2").warns("nearest");
    home.run(&["park", "B", "--model", "other-1"]).exits(1).warns("mock-1");
    home.run(&["park", "C"]).exits(0).prints("MODEL=mock-1");
    assert_eq!(titles(&home, "is:parked"), ["A", "C"]);
}

#[test]
fn without_a_list_it_takes_a_fresh_cache_or_the_users_word() {
    let (home, hermes) = library();
    provider(&hermes, 401);
    let cache = |age: f64| {
        let entry = json!({"custom": {"models": ["mock-1"], "at": hermes.now - age}});
        hermes.file("provider_models_cache.json", &entry.to_string());
    };
    cache(4000.0);
    let refused = home.run(&["park", "A"]).exits(1).warns("401").warns("--no-verify");
    assert!(!refused.stderr.contains(KEY));
    home.run(&["park", "B", "--no-verify", "--model", "any"]).exits(0).prints("MODEL=any");
    cache(60.0);
    home.ok(&["park", "C"]);
    assert_eq!(titles(&home, "is:parked"), ["B", "C"]);
}

#[test]
fn only_the_exact_title_is_reused_and_it_is_never_left_out_of_sight() {
    let (home, hermes) = library();
    home.run(&["park", "Night  Train "]).exits(1).warns("\"Night Train\"");
    home.run(&["park", "A", "--agent", "nobody"]).exits(2);
    assert_ne!(made(&home, &["park", "q3 pricing"]), "id-q3");
    hermes.edit("id-q3").archived();
    let reused = home.run(&["park", "Q3 pricing", "--ack"]).exits(0);
    reused.prints("SESSION_ID=id-q3 ").warns("nothing was added");
    assert!(home.list("").contains(&"id-q3".into()));
}

#[test]
fn a_failed_acknowledgement_is_reported_and_leaves_no_process() {
    let (home, _hermes) = library();
    // The pipe stays open, and `cat` waits, for as long as the agent's child lives.
    install(&home, "hermes", r#"exec 3> "$HOME/pipe"; sleep 600 & echo PARKED"#);
    assert!(home.program("mkfifo").arg("pipe").status().unwrap().success());
    let mut reader = home.program("cat").arg("pipe").spawn().unwrap();
    let run = home.run(&["park", "Slot", "--ack"]).exits(1).warns("there was no reply");
    assert_eq!(run.stdout, "");
    assert!(reader.wait().unwrap().success());
}

#[test]
fn an_unchecked_model_cannot_break_the_line() {
    let (home, _hermes) = library();
    home.run(&["park", "Slot", "--model", "gpt 5", "--no-verify"]).exits(2).warns("has a space");
    assert!(home.list("is:parked").is_empty());
}

#[test]
fn the_model_and_its_provider_are_found_under_each_name_that_hermes_accepts() {
    let (home, hermes) = library();
    let _requests = provider(&hermes, 200);
    let url = address(&home);
    for (title, yaml) in [
        ("Aliases", format!("model: {{name: mock-2, api_base: '{url}'}}")),
        ("Outside", format!("model: mock-2\nbase_url: '{url}'")),
        ("Inside", format!("model: {{model: mock-2, base_url: '{url}'}}\nbase_url: unused")),
    ] {
        hermes.file("config.yaml", &yaml);
        let run = home.run(&["park", title]).exits(0).prints("MODEL=mock-2");
        assert_eq!(run.stderr, "", "{yaml}");
    }
    hermes.file("config.yaml", &format!("base_url: '{url}'"));
    home.ok(&["park", "Named", "--model", "mock-2"]);
    hermes.file("config.yaml", "model: own-1\nprovider: nous");
    home.run(&["park", "Unasked"]).exits(0).warns("nous");
}

#[test]
fn the_default_model_of_a_provider_that_cannot_be_asked_is_taken_with_a_note() {
    let (home, hermes) = library();
    for name in ["nous", "openai-codex", "gemini"] {
        hermes.file("config.yaml", &format!("model: {{default: own-1, provider: {name}}}"));
        home.run(&["park", name]).exits(0).prints("MODEL=own-1").warns("was not checked");
        home.run(&["park", "Named", "--model", "own-1"]).exits(1).warns("--no-verify");
        home.run(&["park", "Other", "--provider", "zai"]).exits(1).warns("--no-verify");
    }
    let named = serde_json::json!({"title": "Named", "model": "own-1"});
    crate::assisting::Client::of(&home).refuses("park", named, "set `no_verify`");
    assert_eq!(titles(&home, "is:parked"), ["gemini", "nous", "openai-codex"]);
}
