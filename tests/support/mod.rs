//! What the test programs share: running omp2gpu, make and built programs.

// Each test program uses only a part of this module.
#![allow(dead_code)]

pub mod seeded;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use walkdir::WalkDir;

/// Only a hang takes this long.
const SECONDS_ALLOWED: &str = "300";

/// The variables that make an `omp-offload` output use clang's x86-64 device.
pub const CLANG: [&str; 3] = [
    "CC=clang-19",
    "CXX=clang++-19",
    "OFFLOAD_FLAGS=-fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib",
];

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A command that runs in `folder` and is stopped if it hangs.
pub fn command(program: impl AsRef<std::ffi::OsStr>, folder: &Path) -> Command {
    let mut command = Command::new("timeout");
    command.arg(SECONDS_ALLOWED).arg(program).current_dir(folder);
    command
}

pub fn omp2gpu(folder: &Path) -> Command {
    command(env!("CARGO_BIN_EXE_omp2gpu"), folder)
}

pub fn make(folder: &Path) -> Command {
    let mut make = command("make", folder);
    make.args(["-f", "omp2gpu.mk"]);
    make
}

/// `NVCC`, or else whatever `PATH` gives; `tools/test` sets the former.
pub fn nvcc() -> PathBuf {
    std::env::var_os("NVCC").map_or("nvcc".into(), PathBuf::from)
}

/// Whether `compile.sh` finds a SYCL compiler. `tools/test` says so if it does not.
pub fn has_sycl() -> bool {
    let mut script = command("sh", &repository().join("runtime/devices/sycl"));
    finish(script.args(["compile.sh", "--libraries"])).status == Some(0)
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().expect("coreutils' timeout should be installed");
    let text = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect();
    Finished {
        status: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// The standard output, as Latin-1, of a command that must succeed.
pub fn succeed(command: &mut Command) -> Result<String, String> {
    let Finished { status, stdout, stderr } = finish(command);
    match status {
        Some(0) => Ok(stdout),
        Some(127) => Err(format!("{command:?}\n{stderr}\n`tools/test` installs what is missing")),
        _ => Err(format!("{command:?} ended with {status:?}\n{stdout}\n{stderr}")),
    }
}

/// The variable that makes an OpenCL output's makefile use runtime objects that were built once.
pub fn prebuilt_runtime(with_mpi: bool) -> Result<String, String> {
    static OBJECTS: LazyLock<Objects> = LazyLock::new(|| build_runtime("opencl"));
    runtime_variable(&OBJECTS, with_mpi)
}

pub fn prebuilt_sycl_runtime(with_mpi: bool) -> Result<String, String> {
    static OBJECTS: LazyLock<Objects> = LazyLock::new(|| build_runtime("sycl"));
    runtime_variable(&OBJECTS, with_mpi)
}

type Objects = Result<Vec<String>, String>;

fn runtime_variable(objects: &Objects, with_mpi: bool) -> Result<String, String> {
    let mut objects = objects.clone()?;
    objects.retain(|path| with_mpi || !Path::new(path).parent().unwrap().ends_with("mpi"));
    Ok(format!("RUNTIME_OBJECTS={}", objects.join(" ")))
}

fn build_runtime(target: &str) -> Objects {
    let work = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("runtime-objects-{target}"));
    std::fs::create_dir_all(&work).unwrap();
    std::fs::write(work.join("empty.c"), "#include <mpi.h>\nint main(void) { return 0; }\n")
        .unwrap();
    succeed(omp2gpu(&work).args(["convert", "empty.c", "--to", target, "-o", "out", "--force"]))?;
    let flags = ["DEVICE_FLAGS", "SYCLFLAGS"].map(|it| format!("{it}=-DOMP2GPU_GROUPS_ON_CPU=1"));
    succeed(make(&work.join("out")).arg("-j4").args(flags))?;
    let sources = work.join("out/omp2gpu");
    let object = |source: &PathBuf| {
        let name = source.strip_prefix(&sources).unwrap().with_extension("o");
        sources.join("build/runtime").join(name).display().to_string()
    };
    Ok(["c", "cpp"].map(|end| files_ending_in(end, &sources)).concat().iter().map(object).collect())
}

pub fn files_ending_in(extension: &str, folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let paths = entries.map(|entry| entry.into_path());
    paths.filter(|path| path.extension().is_some_and(|end| end == extension)).collect()
}

/// SplitMix64, so that a seed means the same program for ever.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(seed)
    }

    pub fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }
}
