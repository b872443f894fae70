//! The command line: parse, call the library, print.

mod args;
mod assist;
mod attach;
mod browse;
mod changes;
mod commit;
mod compact;
mod console;
mod doctor;
mod environment;
mod handoff;
mod help;
mod hook;
mod interrupt;
mod list;
mod log;
mod meaning;
mod moving;
mod plan;
mod reopen;
mod resume;
mod secrets;
mod setup;
mod show;
mod stage;
mod table;
mod tidy;
mod trash;
mod vault;

use std::process::ExitCode;

use self::args::{Arguments, Command};
use self::console::Console;
use crate::library::{Library, Options, Refresh};
use crate::session::{Action, Environment, ErrorKind, Result};

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Incomplete = 1,
    Usage = 2,
    Unreadable = 3,
}

/// What every command works with.
struct Context {
    library: Library,
    console: Console,
}

/// Runs `librarian` with the process's arguments and environment.
pub fn run() -> ExitCode {
    // An agent waits for its hook, and would show any complaint about the arguments.
    let mut words = std::env::args_os().skip(1);
    if words.next().is_some_and(|word| word == "hook") {
        hook::run(&words.next().unwrap_or_default());
        return ExitCode::SUCCESS;
    }
    crate::panics::exit_on_panic();
    let arguments = help::parse(args::guard_negations(std::env::args_os()));
    let exit = environment::of_process().and_then(|environment| start(arguments, environment));
    ExitCode::from(exit.unwrap_or_else(|error| {
        console::complain(&error);
        match error.kind {
            ErrorKind::Usage => Exit::Usage,
            ErrorKind::Unreadable => Exit::Unreadable,
            _ => Exit::Incomplete,
        }
    }) as u8)
}

fn start(arguments: Arguments, environment: Environment) -> Result<Exit> {
    let Arguments { global, command } = arguments;
    let console = Console::new(global.json, &environment);
    if global.demo_reset {
        Library::reset_demo(&environment)?;
        if command.is_none() && !console::is_interactive() {
            console.note("the demo has been reset");
            return Ok(Exit::Done);
        }
    }
    let options = Options {
        profile: global.profile,
        plan: global.plan,
        demo: global.demo || global.demo_reset,
    };
    let context = Context { library: Library::open(environment, options)?, console };
    args::refuse_ambiguous(std::env::args_os(), &context.library.profiles())?;
    let command = command.unwrap_or(Command::Browse { query: Vec::new(), search: false });
    // The screen says these things itself.
    if !matches!(command, Command::Browse { .. }) {
        if context.library.is_demo() {
            context.console.note("this is the demo library; none of it is real");
        }
        // A journal that cannot be used is reported by the commands that need it.
        context
            .library
            .recover()
            .unwrap_or_default()
            .iter()
            .for_each(|note| context.console.note(note));
    }
    let exit = dispatch(&context, command);
    let written = context.console.finish();
    // Freeing a large listing row by row would only delay the exit.
    std::mem::forget(context);
    written.and(exit)
}

fn dispatch(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Browse { query, search } => browse::run(context, &query, search),
        Command::List(arguments) => list::run(context, &arguments),
        Command::Show { reference, extras } => show::run(context, &reference, extras.into()),
        Command::Rename(arguments) => stage::rename(context, arguments),
        Command::Archive(targets) => stage::run(context, &targets, &Action::Archive),
        Command::Unarchive(targets) => stage::run(context, &targets, &Action::Unarchive),
        Command::Delete(arguments) => stage::remove(context, arguments, &Action::Delete),
        Command::Offload(arguments) => stage::remove(context, arguments, &Action::Offload),
        Command::Restore(arguments) => vault::restore(context, arguments),
        Command::Vault(arguments) => vault::run(context, arguments),
        Command::Pin(targets) => stage::run(context, &targets, &Action::Pin),
        Command::Unpin(targets) => stage::run(context, &targets, &Action::Unpin),
        Command::Tag { name, targets } => stage::run(context, &targets, &Action::Tag { name }),
        Command::Untag { name, targets } => stage::run(context, &targets, &Action::Untag { name }),
        Command::Move(arguments) => moving::run(context, arguments),
        Command::Secrets { query } => secrets::list(context, &query),
        Command::Redact(arguments) => secrets::redact(context, arguments),
        Command::Plan(arguments) => plan::run(context, arguments),
        Command::Commit(arguments) => commit::run(context, &arguments),
        Command::Undo(arguments) => commit::undo(context, &arguments),
        Command::Log(arguments) => log::run(context, &arguments),
        Command::Resuming(command) => resume::run(context, command),
        Command::Reopen(arguments) => reopen::run(context, &arguments),
        Command::Hook { agent } => {
            hook::run(&agent);
            Ok(Exit::Done)
        }
        Command::Tidying(command) => tidy::run(context, command),
        Command::Exporting(command) => handoff::run(context, command),
        Command::Assisting(command) => assist::run(context, command),
        Command::Doctor(command) => doctor::run(context, command),
        Command::Setup(command) => setup::run(context, command),
        Command::Attach(arguments) => attach::run(context, &arguments),
        Command::Meaning(arguments) => meaning::run(context, arguments),
        Command::Compact(asking) => compact::run(context, &asking),
        Command::Trash(arguments) => trash::run(context, arguments),
    }
}

impl Context {
    /// Brings the listing up to date, and passes on its warnings.
    fn refresh(&self) -> Result<Refresh> {
        self.library.refresh().inspect(|refresh| self.pass_on(refresh))
    }

    fn pass_on(&self, refresh: &Refresh) {
        refresh.warnings.iter().for_each(|warning| self.console.warn(warning));
    }
}
