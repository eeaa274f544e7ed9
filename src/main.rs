fn main() -> std::process::ExitCode {
    omp2gpu::run()
}
