//! The function that serves REST, and does the scheduled chores.

fn main() -> std::process::ExitCode {
    aura_functions::run(aura_functions::Routes::Api)
}
