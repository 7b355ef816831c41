fn main() -> std::process::ExitCode {
    xtask::recipes::run()
}
