//! Search by meaning, as far as it can be tested without the model.

mod model;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use crate::support::{CACHE, Hermes, Home};

const VOCABULARY_BYTES: usize = 711_661;

fn library() -> (Home, Hermes) {
    let (home, hermes) = Home::with_hermes();
    hermes.session("keys").title("Passkeys or magic links").days_old(30).chat(&[
        "Should people sign in with passkeys or with magic links?",
        "Passkeys. They resist phishing, and nobody has to remember a secret.",
    ]);
    hermes.session("loaf").title("Sourdough").days_old(2).chat(&[
        "My loaf comes out dense and flat.",
        "Let the dough rise for longer, and feed the starter the night before.",
    ]);
    (home, hermes)
}

fn model_folder(home: &Home) -> PathBuf {
    home.json(&["meaning"])["folder"].as_str().unwrap().into()
}

fn vectors_file(home: &Home) -> PathBuf {
    home.join(CACHE).join("librarian/vectors.db")
}

/// A server that gives every request this answer, and tells the first line of each.
fn server(head: &str, body_bytes: usize) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let answer = format!("HTTP/1.1 {head}\r\n\r\n{}", "x".repeat(body_bytes));
    let (tell, asked) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = tell.send(request[0].clone());
            let _ = stream.write_all(answer.as_bytes());
        }
    });
    (address, asked)
}

#[test]
fn with_no_model_nothing_is_fetched_or_made() {
    let ((mut home, _hermes), (address, asked)) = (library(), server("404 Not Found", 0));
    home.set("HF_ENDPOINT", address);
    home.run(&["list", "how do people sign in with passkeys"]).exits(0).prints("magic links");
    home.run(&["meaning"]).exits(0).prints("is off").prints("meaning on");
    home.run(&["meaning", "fill"]).exits(1).warns("meaning on");
    home.run(&["doctor"]).prints("meaning on");
    assert!(asked.try_recv().is_err());
    assert!(!model_folder(&home).exists() && !vectors_file(&home).exists());
}

#[test]
fn a_bad_download_installs_nothing_and_says_what_to_do() {
    let (mut home, _hermes) = library();
    let whole = format!("200 OK\r\nContent-Length: {VOCABULARY_BYTES}");
    for (head, bytes, fault) in [
        ("404 Not Found\r\nContent-Length: 0", 0, "404"),
        (&whole, 1000, "cannot fetch"),
        ("200 OK\r\nConnection: close", 1000, "has only 1000 of"),
        (&whole, VOCABULARY_BYTES, "wrong hash"),
        ("200 OK\r\nConnection: close", 3 * VOCABULARY_BYTES, "wrong hash"),
    ] {
        let (address, _asked) = server(head, bytes);
        home.set("HF_ENDPOINT", &address);
        let run = home.run(&["meaning", "on"]).exits(1).warns("23.7 MB").warns(&address);
        run.warns(fault).warns("--from DIR");
        assert!(!model_folder(&home).exists());
        assert_eq!(home.list("passkeys"), ["keys"]);
    }
}

#[test]
fn a_download_goes_through_the_proxy() {
    let (mut home, _hermes) = library();
    let [(hub, direct), (proxy, asked)] = [(); 2].map(|()| server("403 Forbidden", 0));
    home.set("HF_ENDPOINT", hub.replace("http:", "https:"));
    home.set("HTTPS_PROXY", proxy);
    home.run(&["meaning", "on"]).exits(1).warns("proxy");
    assert!(asked.try_recv().unwrap().starts_with(&hub.replace("http://", "CONNECT ")));
    assert!(direct.try_recv().is_err());
}

#[test]
fn a_folder_without_the_right_files_is_refused() {
    let (home, _hermes) = library();
    let take = || home.run(&["meaning", "on", "--from", "~"]).exits(1).warns("all-MiniLM-L6-v2");
    take().warns("tokenizer.json");
    fs::write(home.join("tokenizer.json"), vec![b' '; VOCABULARY_BYTES]).unwrap();
    take().warns("wrong hash");
    assert_eq!(home.json(&["meaning"])["on"], false);
}

#[test]
fn a_damaged_model_leaves_search_by_words_working() {
    let (home, _hermes) = library();
    let folder = model_folder(&home);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("model_quantized.onnx"), "half a model").unwrap();
    for command in [&["meaning"][..], &["meaning", "fill"], &["doctor"]] {
        home.run(command).exits(1).mentions("the model is damaged").mentions("meaning on");
    }
    let found = home.run(&["list", "how do people sign in with passkeys"]).exits(0);
    found.prints("Passkeys").warns("by words alone").warns("meaning on");
    home.run(&["meaning", "off"]).exits(0).prints("is off");
    assert!(!folder.exists() && !vectors_file(&home).exists());
}
