fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    archipel_sys::use_builtin_host_lookup();
    archipel::main(archipel::Registry::builtin())
}
