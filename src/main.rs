use std::process::ExitCode;

fn main() -> color_eyre::Result<ExitCode> {
    color_eyre::config::HookBuilder::default()
        .panic_section("This is a bug. An interrupted commit is settled at the next start.")
        .install()?;
    Ok(librarian::run())
}
