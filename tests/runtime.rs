//! The C runtime: its core on a mock device under the sanitizers, and its real device layers.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use support::{Finished, command, files_ending_in, finish, nvcc, repository, succeed};
use tempfile::tempdir;

const MOCK_SOURCES: &[&str] = &[
    "check.c",
    "mock.c",
    "memory.c",
    "tables.c",
    "model.c",
    "steps.c",
    "control.c",
    "timing.c",
    "tuning.c",
    "beside.c",
];
const DEVICE_SOURCES: &[&str] = &["check.c", "device.c"];

static MOCK: LazyLock<PathBuf> = LazyLock::new(|| {
    let flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
    build("mock", &["core"], MOCK_SOURCES, &flags)
});
static OPENCL: LazyLock<PathBuf> = LazyLock::new(|| {
    let folders = ["core", "devices/driver", "devices/channel", "devices/opencl"];
    build("opencl", &folders, DEVICE_SOURCES, &["-lOpenCL"])
});

/// Lowest first.
const LAYERS: [&str; 8] =
    ["base", "memory", "coherence", "tables", "launch", "policy", "verify", "api"];

/// The public headers declare functions of every layer, so includes alone would not show this.
#[test]
fn each_layer_uses_only_those_below_it() {
    let core = repository().join("runtime/core");
    assert_eq!(fs::read_dir(&core).unwrap().count(), LAYERS.len());
    let texts = |layer: &str| {
        let files = ["c", "h"].map(|extension| files_ending_in(extension, &core.join(layer)));
        let read = |path: PathBuf| (fs::read_to_string(&path).unwrap(), path);
        files.concat().into_iter().map(read).collect::<Vec<_>>()
    };
    for (height, upper) in LAYERS.iter().enumerate() {
        let mut names = vec![format!("../{upper}/")];
        let sources = texts(upper).into_iter().filter(|it| it.1.extension().unwrap() == "c");
        sources.for_each(|(text, _)| names.extend(text.lines().filter_map(call_of_definition)));
        for (text, path) in LAYERS[..height].iter().flat_map(|lower| texts(lower)) {
            let used = names.iter().find(|name| text.contains(*name));
            assert_eq!(used, None, "{} uses the layer `{upper}`", path.display());
        }
    }
}

/// `name(`, if the line begins the definition of a function with external linkage.
fn call_of_definition(line: &str) -> Option<String> {
    let is_external = line.starts_with(char::is_alphabetic) && !line.starts_with("static");
    let name = line.split_once('(')?.0.rsplit([' ', '*']).next()?;
    (is_external && name.starts_with("omp2gpu_")).then(|| format!("{name}("))
}

#[test]
fn core_cases_pass_under_asan_and_ubsan() {
    let cases = succeed(&mut command(&*MOCK, repository())).unwrap();
    assert!(cases.lines().count() > 20);
    for name in cases.lines().filter(|name| !name.contains("fails_")) {
        let mode = if name.starts_with("auto_") { "auto" } else { "always" };
        assert_eq!(succeed(case(&MOCK, name).env("OMP2GPU_OFFLOAD", mode)).unwrap(), "");
    }
}

/// OpenMP's barriers are invisible to the sanitizer, so teams are left out.
#[test]
fn threads_pass_under_tsan() {
    let program = build("threads", &["core"], MOCK_SOURCES, &["-fsanitize=thread"]);
    for name in [
        "pthreads_launch_at_once",
        "pthreads_announce_each_element",
        "large_arrays_pass_through_the_ring",
        "exit_handlers_launch",
    ] {
        succeed(case(&program, name).env("TSAN_OPTIONS", "atexit_sleep_ms=0")).unwrap();
    }
}

#[test]
fn lost_data_is_fatal_and_names_the_line() {
    let Finished { status, stderr, .. } = finish(&mut case(&MOCK, "fails_to_download"));
    assert_eq!(status, Some(1));
    assert!(stderr.starts_with("omp2gpu: error: reader.c:12: "), "{stderr}");
}

#[test]
fn a_fallback_warns_once_and_shows_the_annotation() {
    let (stats, stderr) = measure(&mut case(&MOCK, "unknown_extent"));
    assert_eq!(stats["host_fallbacks"], 2);
    assert_eq!(stderr.matches("#pragma omp2gpu extent(values[0:length])").count(), 1);
}

#[test]
fn auto_names_the_line_for_which_it_left_the_device() {
    let (_, stderr) = measure(case(&MOCK, "auto_fails_to_gain").env("OMP2GPU_OFFLOAD", "auto"));
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
    assert!(stderr.contains("loop.c:7: most loops ran on the CPU"), "{stderr}");
}

#[test]
fn a_refused_kernel_warns_once() {
    let (stats, stderr) = measure(&mut case(&MOCK, "refused_launch_loses_nothing"));
    assert_eq!((&stats["host_fallbacks"], stderr.lines().count()), (&2.into(), 1), "{stderr}");
    let Finished { status, stderr, .. } = finish(&mut case(&MOCK, "fails_halfway_through_a_loop"));
    assert!(status == Some(1) && stderr.contains("loop.c:7: kernel any did not"), "{stderr}");
}

#[test]
fn local_ranks_take_different_devices_under_any_launcher() {
    let device = |variable: &str| {
        let mut rank = case(&OPENCL, "exit_while_busy");
        rank.env("POCL_DEVICES", "basic pthread").env("OMP2GPU_DEVICE", "cpu");
        measure(rank.env("SLURM_LOCALID", "0").env(variable, "1")).0["device"].clone()
    };
    let first = device("UNRELATED");
    for variable in ["PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "PMI_LOCAL_RANK"] {
        assert_ne!(device(variable), first, "{variable}");
    }
}

#[test]
fn variables_choose_the_side() {
    for (name, value, launches, fallbacks, warning) in [
        ("OMP2GPU_OFFLOAD", "always", 2, 0, ""),
        ("OMP2GPU_OFFLOAD", "never", 0, 0, ""),
        ("OMP2GPU_PROFILE", "perhaps", 2, 0, "OMP2GPU_PROFILE=perhaps is ignored"),
        ("MOCK_ABSENT", "1", 0, 2, "loop.c:7: the loop runs on the CPU: the mock is absent"),
    ] {
        let (stats, stderr) = measure(case(&MOCK, "any_side").env(name, value));
        assert_eq!(stats["launches"], launches, "{name}={value}");
        assert_eq!(stats["host_fallbacks"], fallbacks, "{name}={value}");
        assert!(stderr.contains(warning) && stderr.is_empty() == warning.is_empty(), "{stderr}");
    }
}

#[test]
fn the_profile_says_which_line_moved_which_array() {
    let (_, profile) = measure(case(&MOCK, "any_side").env("OMP2GPU_PROFILE", "1"));
    let words = profile.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in ["on mock", "2 0 loop.c:7", "160000 0 values loop.c:7", "0 8 values reader.c:12"] {
        assert!(words.contains(row), "{profile}");
    }
}

#[test]
fn each_rank_has_its_own_statistics() {
    let folder = tempdir().unwrap();
    let mut rank = case(&MOCK, "any_side");
    succeed(rank.env("OMP2GPU_STATS", folder.path().join("stats")).env("PMI_RANK", "3")).unwrap();
    assert!(folder.path().join("stats.3").exists() && !folder.path().join("stats").exists());
}

#[test]
fn operator_new_is_tracked_and_chrono_waits() {
    let sources = ["mock.c", "operators.cpp"];
    succeed(&mut case(&build("operators", &["core"], &sources, &["-lstdc++"]), "")).unwrap();
}

#[test]
fn opencl_survives_a_shared_and_then_damaged_cache() {
    let cache = tempdir().unwrap();
    let compute = || {
        let (stats, stderr) = measure(case(&OPENCL, "compute").env("OMP2GPU_CACHE", cache.path()));
        assert_eq!((stats["launches"].as_i64(), stderr.as_str()), (Some(5), ""));
    };
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(compute))));
    let entries = files_ending_in("bin", cache.path());
    assert_eq!((entries.len(), fs::read_dir(cache.path()).unwrap().count()), (2, 2));

    let modified = || fs::metadata(&entries[0]).unwrap().modified().unwrap();
    let before = modified();
    compute();
    assert_eq!(modified(), before, "a hit writes nothing");

    let damages: [fn(&mut Vec<u8>); 2] =
        [|bytes| bytes.truncate(bytes.len() / 2), |bytes| *bytes.last_mut().unwrap() ^= 1];
    let damage = |(path, change): (&PathBuf, fn(&mut Vec<u8>))| {
        let mut bytes = fs::read(path).unwrap();
        change(&mut bytes);
        fs::write(path, &bytes).unwrap();
        bytes
    };
    let damaged: Vec<_> = entries.iter().zip(damages).map(damage).collect();
    compute();
    assert!(entries.iter().zip(damaged).all(|(path, bytes)| fs::read(path).unwrap() != bytes));
}

#[test]
fn opencl_shows_the_build_log_and_falls_back() {
    let (stats, stderr) = measure(&mut case(&OPENCL, "broken_source"));
    assert_eq!(stats["host_fallbacks"], 1);
    assert_eq!(stderr.matches("omp2gpu: warning").count(), 1, "{stderr}");
    assert!(stderr.contains("mistake") && stderr.contains("broken.c do not build"), "{stderr}");
}

#[test]
fn opencl_asks_for_the_size_of_constant_memory() {
    let (_, stderr) = measure(&mut case(&OPENCL, "too_many_constants"));
    assert!(stderr.contains("bytes of constant memory, and the device allows"), "{stderr}");
}

#[test]
fn opencl_finds_only_the_named_device() {
    for (device, launches) in [("CPU", 5), ("0", 5), ("999", 0), ("no such card", 0)] {
        let (stats, stderr) = measure(case(&OPENCL, "compute").env("OMP2GPU_DEVICE", device));
        assert_eq!(stats["launches"], launches, "{stderr}");
        assert_eq!(stderr.contains("no OpenCL device matches"), launches == 0, "{stderr}");
    }
}

#[test]
fn a_program_may_end_while_the_device_starts_or_works() {
    succeed(&mut case(&OPENCL, "exit_while_busy")).unwrap();
    succeed(&mut case(&OPENCL, "exit_at_once")).unwrap();
}

const CUDA_FOLDERS: &[&str] = &["core", "devices/driver", "devices/channel", "devices/cuda"];

fn cuda_root() -> String {
    let dry_run = finish(command(nvcc(), repository()).args(["--dryrun", "-E", "-x", "cu", "-"]));
    let root = dry_run.stderr.lines().find_map(|line| line.strip_prefix("#$ TOP="));
    root.expect("`tools/test` installs nvcc").to_owned()
}

#[test]
fn cuda_batches_and_launches_ahead_without_changing_results() {
    let headers = format!("-isystem{}/include", cuda_root());
    let flags = [&headers, "-Wl,--wrap=omp2gpu_seconds", "-ldl"];
    let program =
        build("pipeline", CUDA_FOLDERS, &["check.c", "simulated_cuda.c", "pipeline.c"], &flags);
    for name in succeed(&mut command(&program, repository())).unwrap().lines() {
        succeed(&mut case(&program, name)).unwrap();
    }
    succeed(case(&program, "random_time_loops").env("OMP2GPU_PIPELINE", "0")).unwrap();
}

#[test]
fn cuda_builds_and_falls_back_without_a_gpu() {
    let root = cuda_root();
    let kernels = output_path("kernels.o");
    let mut compile = command(nvcc(), repository());
    succeed(compile.args(["-Iruntime", "-c", "tests/runtime/kernels.cu", "-o"]).arg(&kernels))
        .unwrap();
    let folders =
        [format!("-isystem{root}/include"), format!("-L{root}/lib"), format!("-L{root}/lib64")];
    let mut flags = vec![kernels.to_str().unwrap(), "-lcudart_static", "-ldl", "-lrt", "-lstdc++"];
    flags.extend(folders.iter().map(String::as_str));
    let program = build("cuda", CUDA_FOLDERS, DEVICE_SOURCES, &flags);
    let (stats, stderr) = measure(case(&program, "compute").env("CUDA_VISIBLE_DEVICES", ""));
    assert_eq!(stats["host_fallbacks"], 5);
    assert_eq!(stderr.matches("no CUDA device").count(), 1, "{stderr}");
}

fn output_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("runtime-{name}"))
}

/// Links folders of the runtime with files of `tests/runtime`.
fn build(name: &str, folders: &[&str], sources: &[&str], flags: &[&str]) -> PathBuf {
    let runtime = repository().join("runtime");
    let program = output_path(name);
    let mut compile = command("cc", &repository().join("tests/runtime"));
    compile.args(["-g", "-O1", "-fopenmp", "-pthread", "-Wall", "-Wextra", "-Werror"]);
    compile.args(["-I../../runtime", "-o"]).arg(&program);
    let lists = folders.iter().chain(&["."]).map(|it| runtime.join(it).join("wrapped.txt"));
    compile.args(lists.filter(|list| list.exists()).map(|list| format!("-Wl,@{}", list.display())));
    compile.args(folders.iter().flat_map(|folder| files_ending_in("c", &runtime.join(folder))));
    if sources.contains(&"mock.c") {
        compile.args(["-Wl,--wrap=omp2gpu_seconds", "-DOMP2GPU_LEAST_TO_EXCHANGE=1"]);
    }
    succeed(compile.args(sources).args(flags)).unwrap();
    program
}

/// The cases leave their arrays allocated.
fn case(program: &Path, name: &str) -> Command {
    let mut case = command(program, repository());
    case.arg(name).env("ASAN_OPTIONS", "detect_leaks=0").env("OMP_WAIT_POLICY", "passive");
    case.env("OMP2GPU_OFFLOAD", "always").env("OMP2GPU_CACHE", "off").env_remove("OMP2GPU_DEVICE");
    case
}

/// The statistics and the standard error of a case that must succeed.
fn measure(case: &mut Command) -> (Value, String) {
    let folder = tempdir().unwrap();
    let stats = folder.path().join("stats.json");
    let Finished { status, stdout, stderr } = finish(case.env("OMP2GPU_STATS", &stats));
    assert_eq!((status, stdout.as_str()), (Some(0), ""), "{stderr}");
    (serde_json::from_slice(&fs::read(stats).unwrap()).unwrap(), stderr)
}
