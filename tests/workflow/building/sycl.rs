//! SYCL output in a project's own build, which keeps its own compiler and linker.

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support::{command, finish, has_sycl};

const LISTS: &str = "cmake_minimum_required(VERSION 3.18)\nproject(app C)\nadd_executable(app src/a.c)\n\
                     include(out/omp2gpu.cmake)\nomp2gpu_convert(app)\n";

fn counts(scratch: &Scratch, program: &str, device: &str) -> (String, [Option<u64>; 2]) {
    let mut run = command(scratch.path(program), &scratch.path(""));
    run.envs([
        ("OMP2GPU_OFFLOAD", "always"),
        ("OMP2GPU_STATS", "stats"),
        ("OMP2GPU_DEVICE", device),
    ]);
    let done = finish(&mut run);
    assert_eq!(done.stdout, SQUARES_OUTPUT, "{}", done.stderr);
    let stats: serde_json::Value = serde_json::from_str(&scratch.read("stats")).unwrap();
    (done.stderr, ["launches", "host_fallbacks"].map(|key| stats[key].as_u64()))
}

#[test]
fn cmake_builds_it_and_a_missing_device_leaves_the_loops_to_the_cpu() {
    if !has_sycl() {
        return;
    }
    let scratch = Scratch::with(&[("src/a.c", SQUARES), ("CMakeLists.txt", LISTS)]);
    scratch.ok("convert src --to sycl -o out");
    scratch.run("", &["cmake", "-B", "build"]);
    scratch.run("", &["cmake", "--build", "build"]);
    assert_eq!(counts(&scratch, "build/app", "").1, [Some(2), Some(0)]);
    let (warning, without_device) = counts(&scratch, "build/app", "no such card");
    assert_eq!(without_device, [Some(0), Some(2)]);
    assert_has(&warning, "no SYCL device matches");
}

#[test]
fn the_wrappers_build_it() {
    if !has_sycl() {
        return;
    }
    let scratch = Scratch::with(&[("src/a.c", SQUARES)]);
    scratch.ok("convert src --to sycl -o out");
    scratch.run("src", &["../out/omp2gpu/cc", "-fopenmp", "a.c", "-o", "../a"]);
    assert_eq!(counts(&scratch, "a", "").1, [Some(2), Some(0)]);
}
