//! Finds and runs the user's editor, as git does.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::session::{Environment, Error, Result, text};

/// What a shell exits with when it cannot find or run a program.
const NOT_RUN: [i32; 2] = [126, 127];
const CHOOSE: &str = "set VISUAL or EDITOR to your editor, such as `nano` or `code --wait`";

/// Opens the file in `$VISUAL`, else `$EDITOR`, else vi, and waits. The terminal is the
/// editor's meanwhile.
pub fn run(environment: &Environment, file: &Path) -> Result<()> {
    let has_terminal = io::stdin().is_terminal();
    let editor = match ["VISUAL", "EDITOR"].iter().find_map(|name| environment.var(name)) {
        Some(editor) => editor,
        None if has_terminal => "vi",
        None => return Err(Error::refused("there is no terminal to run vi on").hint(CHOOSE)),
    };
    // Standard output may be a pipe that waits for JSON.
    let terminal = has_terminal.then(|| File::options().write(true).open("/dev/tty").ok());
    let output = match terminal.flatten() {
        _ if io::stdout().is_terminal() => Stdio::inherit(),
        Some(terminal) => terminal.into(),
        None => io::stderr().into(),
    };
    let name = text::quoted(editor);
    // The shell reads the editor's own arguments. The file's name is never part of the script.
    // With the trap, a Ctrl-C that the editor survives does not end the shell around it.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("trap : INT QUIT; {editor} \"$@\""), "sh"])
        .arg(file)
        .stdout(output)
        .status()
        .map_err(|cause| Error::failed(format!("cannot run the editor {name}: {cause}")))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(code) if NOT_RUN.contains(&code) => {
            Err(Error::failed(format!("cannot run the editor {name}")).hint(CHOOSE))
        }
        _ => Err(Error::refused(format!("the editor {name} ended with {status}"))),
    }
}
