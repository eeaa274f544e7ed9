//! `doctor`: tries each tool that a converted program needs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use tempfile::TempDir;

use super::{Result, Status, console};
use crate::front::syntax::clang;
use crate::front::toolchain::Defaults;
use crate::project::at;
use crate::report::style::{BAD, BOLD, GOOD, PLAIN, paint};
use crate::source::Language;

const OPENMP_PROBE: &str =
    "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n";
const OFFLOAD_PROBE: &str = include_str!("../../templates/build/try_offload.c");
const OPENCL_PROBE: &str = include_str!("../../templates/build/list_devices.c");

struct Finding {
    subject: &'static str,
    found: Option<String>,
    remedy: &'static str,
}

pub fn doctor() -> Result<Status> {
    let scratch = TempDir::new().map_err(at(&std::env::temp_dir()))?;
    let groups = [
        ("Every target", host(scratch.path())),
        ("--to opencl", opencl(scratch.path())),
        ("--to cuda", cuda()),
        ("--to hip", hip()),
        ("--to sycl", sycl()),
        ("--to omp-offload", offload(scratch.path())),
    ];
    let describe = |(title, findings): &(&str, Vec<Finding>)| {
        format!("{}\n{}", paint(BOLD, title), findings.iter().map(Finding::line).join(""))
    };
    console::print(&groups.iter().map(describe).join("\n")).map(|()| Status::Done)
}

fn host(scratch: &Path) -> Vec<Finding> {
    let version =
        |mut tool: Command| Some(output(tool.arg("--version"))?.lines().next()?.to_owned());
    let with_openmp = |variable, default, language| {
        let flags = ["-fopenmp", "-x", language];
        build(tool(variable, default), &flags, OPENMP_PROBE, scratch)
            .and_then(|_| version(tool(variable, default)))
    };
    vec![
        Finding {
            subject: "make",
            found: version(Command::new("make")),
            remedy: "install GNU make",
        },
        Finding {
            subject: "C with OpenMP",
            found: with_openmp("CC", "cc", "c"),
            remedy: "install gcc (Debian: build-essential), or set CC",
        },
        Finding {
            subject: "C++ with OpenMP",
            found: with_openmp("CXX", "g++", "c++"),
            remedy: "for C++ programs, install g++ or set CXX",
        },
        Finding {
            subject: "libclang",
            found: clang::library().map(|path| path.display().to_string()),
            remedy: clang::HOW_TO_INSTALL,
        },
        Finding {
            subject: "MPI",
            found: version(Command::new("mpicc")).and(version(Command::new("mpirun"))),
            remedy: "for MPI programs, put mpicc and mpirun on PATH (Debian: libopenmpi-dev)",
        },
    ]
}

fn opencl(scratch: &Path) -> Vec<Finding> {
    let probe = build(tool("CC", "cc"), &["-lOpenCL", "-x", "c"], OPENCL_PROBE, scratch);
    vec![
        Finding {
            subject: "headers, loader",
            found: probe.as_ref().map(|_| "a test program links".into()),
            remedy: "install them (Debian: ocl-icd-opencl-dev), or point CPPFLAGS and LDFLAGS at them",
        },
        Finding {
            subject: "devices",
            found: probe.and_then(|probe| output(&mut Command::new(probe))),
            remedy: "install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian: pocl-opencl-icd)",
        },
    ]
}

fn cuda() -> Vec<Finding> {
    vec![
        Finding {
            subject: "nvcc",
            found: kit_version(["NVCC", "nvcc"], ["CUDA_HOME", "/usr/local/cuda"], "release"),
            remedy: "install the CUDA toolkit, and put nvcc on PATH or set NVCC",
        },
        Finding {
            subject: "devices",
            found: output(Command::new("nvidia-smi").arg("-L")),
            remedy: "running needs an NVIDIA GPU and its driver; building does not",
        },
    ]
}

fn hip() -> Vec<Finding> {
    let agents = output(&mut Command::new("rocm_agent_enumerator")).unwrap_or_default();
    let gpus = agents.lines().filter(|&name| name != "gfx000").join("\n");
    vec![
        Finding {
            subject: "hipcc",
            found: kit_version(["HIPCC", "hipcc"], ["ROCM_PATH", "/opt/rocm"], "HIP version"),
            remedy: "install ROCm (Debian: hipcc), and put hipcc on PATH or set HIPCC",
        },
        Finding {
            subject: "devices",
            found: Some(gpus).filter(|names| !names.is_empty()),
            remedy: "running needs an AMD GPU and its driver; building does not",
        },
    ]
}

fn sycl() -> Vec<Finding> {
    let version =
        |name| Some(output(tool("SYCLCXX", name).arg("--version"))?.lines().next()?.to_owned());
    let chosen = words_of("SYCLCXX").into_iter().next().unwrap_or_default();
    let lister = |name| Command::new(Path::new(&chosen).with_file_name(name));
    vec![
        Finding {
            subject: "compiler",
            found: version("icpx").or_else(|| version("acpp")),
            remedy: "install oneAPI's icpx or AdaptiveCpp's acpp, and put it on PATH or set SYCLCXX",
        },
        Finding {
            subject: "devices",
            found: output(&mut lister("sycl-ls")).or_else(|| output(lister("acpp-info").arg("-l"))),
            remedy: "running needs your GPU's driver, or a CPU device; building does not",
        },
    ]
}

fn offload(scratch: &Path) -> Vec<Finding> {
    let usual = Defaults::usual(Language::C, true);
    let mut compiler = tool("CC", &usual[0].to_string_lossy());
    compiler.args(words_of("OFFLOAD_FLAGS"));
    let probe = build(compiler, &["-fopenmp", "-x", "c"], OFFLOAD_PROBE, scratch);
    vec![Finding {
        subject: "offloading",
        found: probe.and_then(|probe| output(&mut Command::new(probe))),
        remedy: "set CC and OFFLOAD_FLAGS to a compiler and flags that offload to your GPU",
    }]
}

/// The line with `word` in the version of a vendor's compiler, sought as the makefile seeks it.
fn kit_version(
    [variable, name]: [&str; 2],
    [home, usual]: [&str; 2],
    word: &str,
) -> Option<String> {
    let homes = std::env::var_os(home).into_iter().chain([usual.into()]);
    let installed = homes.map(|home| Command::new(Path::new(&home).join("bin").join(name)));
    let mut compilers = std::iter::once(tool(variable, name)).chain(installed);
    // hipcc would hand over to an nvcc that it finds.
    let ask = |mut compiler: Command| output(compiler.env("HIP_PLATFORM", "amd").arg("--version"));
    let version = compilers.find_map(ask)?;
    Some(version.lines().find(|line| line.contains(word))?.into())
}

/// The command that a variable such as `CC` names.
fn tool(variable: &str, default: &str) -> Command {
    let words = words_of(variable);
    let mut command = Command::new(words.first().map_or(default, String::as_str));
    command.args(words.iter().skip(1));
    command
}

fn words_of(variable: &str) -> Vec<String> {
    std::env::var(variable).ok().and_then(|value| shlex::split(&value)).unwrap_or_default()
}

fn build(mut compiler: Command, flags: &[&str], source: &str, scratch: &Path) -> Option<PathBuf> {
    let (libraries, options): (Vec<&str>, _) =
        flags.iter().partition(|flag| flag.starts_with("-l"));
    let (file, program) = (scratch.join("probe.c"), scratch.join("probe"));
    std::fs::write(&file, source).ok()?;
    compiler.args(words_of("CPPFLAGS")).args(words_of("LDFLAGS")).args(options).arg(file);
    compiler
        .args(libraries)
        .arg("-o")
        .arg(&program)
        .output()
        .ok()?
        .status
        .success()
        .then_some(program)
}

/// What a command prints, if it succeeds and prints anything.
fn output(command: &mut Command) -> Option<String> {
    let done = command.stdin(Stdio::null()).output().ok().filter(|done| done.status.success())?;
    Some(String::from_utf8_lossy(&done.stdout).trim().to_owned()).filter(|text| !text.is_empty())
}

impl Finding {
    fn line(&self) -> String {
        let (mark, text) = match &self.found {
            Some(found) => (paint(GOOD, "found  "), found.lines().join("; ")),
            None => (paint(BAD, "missing"), self.remedy.to_owned()),
        };
        format!("  {mark} {:16} {}\n", self.subject, paint(PLAIN, text))
    }
}
