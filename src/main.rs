fn main() -> std::process::ExitCode {
    looplens::cli::main()
}
