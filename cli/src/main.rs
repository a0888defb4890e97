fn main() -> std::process::ExitCode {
    aura::main()
}
