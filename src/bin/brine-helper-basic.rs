fn main() -> std::process::ExitCode {
    brine::basic_helper_main()
}
