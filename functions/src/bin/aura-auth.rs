//! The function that signs people in.

fn main() -> std::process::ExitCode {
    aura_functions::run(aura_functions::Routes::Auth)
}
