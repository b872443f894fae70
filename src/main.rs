fn main() -> std::process::ExitCode {
    librarian::run()
}
