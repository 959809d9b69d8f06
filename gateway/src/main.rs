fn main() -> std::process::ExitCode {
    chaperone_gateway::cli::main()
}
