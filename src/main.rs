use std::process::ExitCode;

/// Loading a listing is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> color_eyre::Result<ExitCode> {
    color_eyre::config::HookBuilder::default()
        .panic_section("This is a bug. An interrupted commit is settled at the next start.")
        .install()?;
    Ok(librarian::run())
}
