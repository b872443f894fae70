//! No text, size or run of keys may panic, or put a control code on the screen.

use proptest::prelude::*;
use proptest::sample::select;

use super::{NARROW, Scene, WIDE};

const PIECES: [&str; 30] = [
    "\x1b[2J",
    "\0",
    "\r",
    "\n",
    "\n\n",
    "\t",
    " ",
    "\u{202e}",
    "\u{200d}",
    "\u{301}",
    "\u{2028}",
    "\u{9b}",
    "桂林",
    "👨‍👩‍👧",
    "🇩🇪",
    "ｶﾞ",
    "İß",
    "word",
    "```",
    "> > ",
    "- ",
    "999999999. ",
    "|a|b|\n|-|-|\n|",
    "**",
    "[x](y)",
    "<b>",
    "&#27;",
    "# ",
    "---",
    "\"",
];

const KEYS: &str = "/ enter esc j k shift-g pagedown pageup tab backtab space * r a d p t x c y u v n \
    shift-n m ? ! left : e . s f shift-a shift-l shift-d ctrl-r shift-c shift-s shift-x w \
    b shift-f shift-k right z & ] } shift-j shift-y shift-w backspace |";

fn odd_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![4 => select(&PIECES[..]).prop_map(str::to_owned), 1 => ".{0,30}"];
    prop::collection::vec(piece, 0..20).prop_map(|pieces| pieces.concat())
}

fn size() -> impl Strategy<Value = (u16, u16)> {
    prop_oneof![(0..14u16, 0..9u16), (0..210u16, 0..65u16)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, max_shrink_iters: 50, ..ProptestConfig::default() })]

    #[test]
    fn every_screen_draws_any_text_at_any_size(
        texts in prop::array::uniform4(odd_text()),
        sizes in prop::collection::vec(size(), 4),
        keys in prop::collection::vec(select(KEYS.split(' ').collect::<Vec<_>>()), 0..30),
    ) {
        let (scene, [title, ask, answer, typed]) = (Scene::empty(), &texts);
        scene.hermes.session("a").chat(&[answer, ask]).source(typed).cwd(title);
        scene.hermes.session("b").title(title).chat(&[ask, answer, "word"]);
        let mut driver = scene.open(WIDE);
        let tour = ["/", "ctrl-u w o r d", "enter v", "/", "esc esc r", "enter j d", "c", "y", "u", "?", "esc esc esc"];
        for (step, keys) in tour.iter().chain(&keys).enumerate() {
            driver.press(keys);
            if driver.app.prompt.is_some() && step != 1 {
                driver.paste(typed);
            }
            for &size in &sizes {
                let cells = &driver.resize(size).buffer().content;
                prop_assert!(cells.iter().all(|cell| !cell.symbol().contains(char::is_control)));
            }
        }
    }
}

#[test]
fn columns_line_up_beside_wide_titles() {
    let scene = Scene::usual();
    scene.hermes.session("long").title(&"한글👍".repeat(20)).user("hi").days_old(1);
    let screen = scene.open(NARROW).screen();
    let ends = |age| screen.lines().any(|line| line.ends_with(&format!(" {age} │")));
    assert!(screen.contains("한글👍") && ["1d", "3d", "3mo"].into_iter().all(ends), "{screen}");
}

#[test]
fn the_footer_always_keeps_the_help_key() {
    let scene = Scene::usual();
    let mut driver = scene.open(WIDE);
    for keys in ["", "j d", "space", "c", "y", "u", "esc v"] {
        driver.press(keys);
        for width in [10, 30, 60, 200] {
            let screen = driver.resize((width, 15)).screen();
            assert!(screen.lines().last().unwrap().contains("? help"), "{screen}");
        }
    }
}
