fn main() -> std::process::ExitCode {
    brine::helper_main()
}
