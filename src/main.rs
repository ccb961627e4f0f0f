fn main() -> std::process::ExitCode {
    archipel::main(archipel::Registry::builtin())
}
