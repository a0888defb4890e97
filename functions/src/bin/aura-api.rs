//! The function that serves REST and the console, and runs the scheduled jobs.

fn main() -> std::process::ExitCode {
    aura_functions::run(aura_functions::Routes::Api)
}
