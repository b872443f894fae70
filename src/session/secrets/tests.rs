use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use proptest::prelude::*;

use super::*;

#[test]
fn credentials_are_masked_and_their_surroundings_kept() {
    let filler = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6";
    for (around, secret) in [
        ("use {} for now", format!("sk-proj-{filler}")),
        ("用{}登录", format!("ghp_{filler}")),
        ("id {}.", format!("AKIA{}", "IOSFODNN7EXAMPLE")),
        ("postgres://app:{}@db.internal/app", "p@ss-word".into()),
        ("curl -H 'Authorization: Bearer {}'", "abc.def".into()),
        ("curl -u admin:{} host", "letmein".into()),
        ("export AWS_SECRET_ACCESS_KEY={}", format!("{filler}/x+y")),
        (r#"{"password": "{}", "user": "a"}"#, "two words".into()),
        ("The password for the staging db is {}.", "hunter22".into()),
        ("the secret token: {}", filler.into()),
        ("my API key is `{}`", filler.into()),
        ("数据库密码是{}，别提交", "Zx9!plum".into()),
        ("Mein Passwort ist {} und es geht nicht", "Winter31!".into()),
        ("ssh root@host pw: {} fails", "Plum4tree".into()),
        ("Login with admin / {}.", "Pe4r!tree".into()),
        ("login --password {} now", "s3cretpw".into()),
        ("https://host/x?sig={}&page=2", filler.into()),
        ("key:\n{}", format!("-----BEGIN RSA {}-----\n{filler}", "PRIVATE KEY")),
    ] {
        assert_eq!(mask(&around.replace("{}", &secret)).0, around.replace("{}", MASK));
    }
}

#[test]
fn talk_of_credentials_is_left_alone() {
    for text in [
        "The password is stored in the vault, and the token is refreshed hourly.",
        "max_tokens=4096 and API_KEY=$OPENAI_API_KEY",
        "the cache key is user:1234:profile:v2",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 in task-runner-configuration",
        "password reset is at https://example.com:8443/a@b",
        "密码不要写进日志",
    ] {
        assert_eq!(mask(text), (text.into(), 0));
    }
}

#[test]
fn json_hides_no_credential() {
    let inner = serde_json::json!({"output": "DB=x\npassword=\"plum-tree-9\""}).to_string();
    let mut json = serde_json::json!({
        "password": "two words",
        "headers": {"Authorization": "Basic dXNlcjpwdw"},
        "command": ["curl", "-u", "admin:letmein", "host"],
        "reply": inner,
        "coloured": "\u{1b}[1mpassword\u{1b}[0m: \u{1b}[32mplum-99",
        "max_tokens": 4096,
    });
    assert_eq!(mask_json(&mut json), 5);
    let left = json.to_string();
    assert!(["two", "dXNl", "letmein", "plum"].iter().all(|it| !left.contains(it)), "{left}");
    assert!(["admin", "host", "DB=x", "4096"].iter().all(|it| left.contains(it)), "{left}");
}

proptest! {
    #[test]
    fn any_text_is_cut_between_characters(text in "(password|密码|://a:|token|[=:\"'`是 @é]|\\PC){0,24}") {
        let (masked, count) = mask(&text);
        prop_assert_eq!(masked.matches(MASK).count(), count);
    }
}

/// The text as it is, and escaped once and twice as agents store it.
fn stored_forms(text: &str) -> [String; 3] {
    let once = serde_json::json!({ "text": text, "next": "member" }).to_string();
    let twice = serde_json::json!({ "output": once }).to_string();
    [text.into(), once, twice]
}

fn reported(stored: &str) -> Vec<(&'static str, String)> {
    let found = credentials(stored.as_bytes());
    found.iter().map(|it| (it.rule, it.value(stored.as_bytes()))).collect()
}

fn noise(length: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

#[test]
fn a_credential_has_one_value_however_it_is_escaped() {
    for (around, rule, secret) in [
        ("first\n{}\nthird", "anthropic-key", format!("sk-ant-{}-{}", "api03", noise(90, 1))),
        ("\u{1b}[32m{}\u{1b}[0m", "github-token", format!("ghp_{}", noise(36, 2))),
        ("TOKEN=\"{}\"", "npm-token", format!("npm_{}", noise(36, 3))),
        ("\u{1b}[1mpassword\u{1b}[0m: {}", "password", "plum-99!".into()),
        (r#"{"db_password": "{}"}"#, "password", r"pl\um9x".into()),
        ("<password>{}</password>", "password", "Plum4tree".into()),
        ("Server=db;Password={};Timeout=3", "password", "Plum4tree".into()),
        ("SECRET_KEY_BASE={}", "named-secret", noise(40, 4)),
        ("https://host/a?access_token={}&page=2", "named-secret", noise(30, 5)),
        ("mysql -u app -p{} shop", "password", "Plum4tree".into()),
        ("redis://:{}@cache:6379", "url-password", "Plum4tree".into()),
        ("-H \"Authorization: Bearer {}\"", "authorization-header", noise(30, 6)),
        ("https://host/a?appid={}&q=x", "url-token", noise(32, 7)),
        ("AWS Secret Access Key [None]: {}", "named-secret", noise(40, 8)),
        (r#"{"auth": "{}"}"#, "registry-login", BASE64_STANDARD.encode("ana:Plum4tree")),
        ("CREATE USER ana WITH PASSWORD '{}';", "password", "walnutgrove".into()),
        ("run(\n{})", "discord-token", {
            let number = BASE64_URL_SAFE_NO_PAD.encode("912345678901234567");
            format!("{number}.G{}.{}", noise(5, 9), noise(38, 10))
        }),
    ] {
        for stored in stored_forms(&around.replace("{}", &secret)) {
            assert_eq!(reported(&stored), [(rule, secret.clone())], "{stored}");
        }
    }
}

#[test]
fn a_value_ends_where_the_next_parameter_or_command_starts() {
    let (key, password) = (noise(32, 1), "Plum4tree!x".to_owned());
    let rests = [
        "&q=london",
        "&amp;p2=x",
        ";npm start",
        ";./run.sh",
        "&&make",
        "||exit",
        "|tee log",
        ",user=bob",
        ",x:1}",
        "\"class=a",
    ];
    for rest in rests {
        for (name, secret) in [("?apikey=", &key), ("{api_key:", &key), ("DB_PASSWORD=", &password)]
        {
            for stored in stored_forms(&format!("{name}{secret}{rest}")) {
                let values = Vec::from_iter(reported(&stored).into_iter().map(|(_, value)| value));
                assert_eq!(values, [secret.as_str()], "{stored}");
            }
        }
    }
    for whole in ["Ab3;xK9,qq7Z", "Tr0ub4dor&3xq", r#"p@ss/W0rd"x\9"#, "Plum4tree;Xy'7"] {
        for stored in stored_forms(&format!("password: {whole} next")) {
            assert_eq!(reported(&stored), [("password", whole.into())], "{stored}");
        }
    }
}

#[test]
fn a_password_from_a_url_is_found_decoded_too() {
    let redactor = Redactor::new(["Pl4m%40t%2Free"]).unwrap();
    assert_eq!(redactor.hide("use Pl4m@t/ree now"), format!("use {MASK} now"));
}

#[test]
fn a_private_key_is_its_lines_whatever_a_tool_puts_between_them() {
    let lines = [noise(64, 1), noise(64, 2), noise(10, 3) + "=="];
    let [begin, end] =
        ["BEGIN", "END"].map(|word| format!("-----{word} EC {} KEY-----", "PRIVATE"));
    for joint in ["\n", "\r\n", "\n    12\t", "\n+", " "] {
        for stored in stored_forms(&[&*begin, &lines.join(joint), &end].join(joint)) {
            assert_eq!(reported(&stored), [("private-key", lines.join("\n"))], "{stored}");
        }
    }
    assert_eq!(reported(&format!("{begin}\n{}\n…", lines[0])), [("private-key", lines[0].clone())]);
    let cut = format!("{begin}\n{}\nREDACTED\n{end}", lines[0]);
    assert_eq!(reported(&cut), [("private-key", lines[0].clone())]);
    assert_eq!(reported(&format!("if key.starts_with({begin:?}) {{")), []);
}

#[test]
fn code_examples_and_encoded_data_are_not_reported() {
    for text in [
        "connect(user=user, password=self.password)".into(),
        "password: Option<String>,".into(),
        "Enter your password: ".into(),
        "OPENAI_API_KEY=sk-your-key-goes-here-please".into(),
        "postgres://postgres:postgres@localhost/app".into(),
        "the password is user1's birthday".into(),
        r#"{"auth": "OAuth2Bearer"}"#.into(),
        "PWD=/Users/Someone/work2".into(),
        "DB_PASSWORD=[REDACTED]****".into(),
        format!("next_page_token: {}", noise(30, 1)),
        format!("{}-sk-{}", noise(200, 2), noise(200, 3)),
    ] {
        stored_forms(&text).iter().for_each(|stored| assert_eq!(reported(stored), [], "{stored}"));
    }
}

proptest! {
    #[test]
    fn no_bytes_make_the_rules_panic(
        text in r#"(password|curl |-u |sk-|://|-----BEGIN PRIVATE |KEY|eyJ|a1B2c3D4e5|\\u001b\[|[\\"'=:@.nm ]|\PC){0,40}"#,
        cut in 0..4usize,
    ) {
        let bytes = &text.as_bytes()[..text.len().saturating_sub(cut)];
        for found in credentials(bytes) {
            found.masked(&found.value(bytes));
        }
    }
}

#[test]
fn a_known_secret_is_found_in_every_spelling_and_within_no_other_word() {
    let (key, password) = (noise(40, 1), "pl\"üm/&9");
    let redactor = Redactor::new([&*key, password, "walnut"]).unwrap();
    let text = format!("{key} {password} -pwalnut\nwalnut walnuts {}… {}0", &key[..24], &key[..24]);
    let hidden = format!("{MASK} {MASK} -pwalnut\n{MASK} walnuts {MASK}… {}0", &key[..24]);
    let hidden = hidden.replace("-pwalnut", &format!("-p{MASK}"));
    for (stored, expected) in stored_forms(&text).iter().zip(stored_forms(&hidden)) {
        assert_eq!(redactor.hide(stored), expected);
    }
    for spelling in [r#"pl\"\u00fcm/&9"#, "pl%22%C3%BCm%2F%269", "pl&quot;üm/&amp;9"] {
        assert_eq!(redactor.hide(spelling), MASK);
    }
    assert!(is_redaction_of(&hidden, &text) && !is_redaction_of(&hidden, &text[..text.len() - 1]));
}
