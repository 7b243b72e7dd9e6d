/// musl's own makes the threads that compile hosts wait for one another.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Each host's thread would otherwise hold on to what it has freed for a second.
    #[cfg(target_env = "musl")]
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    brine::controller_main()
}
