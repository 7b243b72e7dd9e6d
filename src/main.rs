fn main() -> std::process::ExitCode {
    brine::controller_main()
}
