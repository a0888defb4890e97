//! The function that lists and calls tools.

fn main() -> std::process::ExitCode {
    aura_functions::run(aura_functions::Routes::Mcp)
}
