use crate::support::{BINARY, Home, Run};

fn home_with_titles() -> Home {
    let (home, hermes) = Home::with_hermes();
    hermes.session("a").title("Q3 pricing $(touch run)");
    hermes.session("b").title("redis debug");
    std::fs::create_dir(home.join("bin")).unwrap();
    std::os::unix::fs::symlink(BINARY, home.join("bin/librarian")).unwrap();
    home
}

#[test]
fn bash_completes_commands_and_quoted_titles() {
    let home = home_with_titles();
    let complete = |words: &str| {
        let script = format!(
            "eval \"$(librarian completions bash)\"; COMP_WORDS=(librarian {words})
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _librarian_with_titles librarian \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD-1]}}\"
             printf '%s\\n' \"${{COMPREPLY[@]}}\""
        );
        Run::of(home.program("bash").args(["-c", &script])).exits(0).stdout
    };
    assert_eq!(complete("unarc"), "unarchive\n");
    assert_eq!(complete("show Q"), "Q3\\ pricing\\ \\$\\(touch\\ run\\)\n");
    assert!(!home.join("run").exists());
}

#[test]
#[ignore = "needs fish and zsh"]
fn real_fish_and_zsh_complete_titles() {
    let home = home_with_titles();
    let fish = "librarian completions fish | source; complete -C 'librarian show red'";
    Run::of(home.program("fish").args(["-c", fish])).exits(0).prints("redis debug");

    let start =
        "autoload -U compinit; compinit -u; source <(librarian completions zsh); PS1='ready> '";
    std::fs::write(home.join(".zshrc"), start).unwrap();
    let mut zsh = crate::support::pty::Pty::run(&home.program("zsh"), 80, 10);
    zsh.wait_for("ready>").send("librarian show red\t").wait_for("redis\\ debug");
}

#[test]
fn the_man_page_covers_each_command_and_its_flags() {
    let page = Home::new().ok(&["man"]);
    for part in [".TH librarian", ".SS librarian trash restore", "older\\-than", "EXIT STATUS"] {
        assert!(page.contains(part), "{part}");
    }
}
