//! The function that queries and seals the trail, and stores reported calls.

fn main() -> std::process::ExitCode {
    aura_functions::run(aura_functions::Routes::Audit)
}
