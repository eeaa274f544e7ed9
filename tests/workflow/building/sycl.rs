//! SYCL output in a project's own build, which keeps its own compiler and linker.

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support::{Finished, command, finish, has_sycl};

const LISTS: &str = "cmake_minimum_required(VERSION 3.18)\nproject(app C)\nadd_executable(app src/a.c)\n\
                     include(out/omp2gpu.cmake)\nomp2gpu_convert(app)\n";

const FAULTY_DEVICE: &str = include_str!("faulty_device.c");

/// The second loop needs doubles, and more memory than the faulty device has.
const TWO_PRECISIONS: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(void)
{
    int n = 1000000;
    float *small = malloc(1000 * sizeof *small);
    double *large = malloc(n * sizeof *large);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        small[i] = i / 4.0f;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        large[i] = small[i % 1000] / 3.0;
    printf("%.2f %.9f\n", small[7], large[n - 2]);
    return 0;
}
"#;
const TWO_PRECISIONS_OUTPUT: &str = "1.75 83.166666667\n";

fn start(scratch: &Scratch, program: &str, variables: &[(&str, &str)]) -> Finished {
    let mut run = command(scratch.path(program), &scratch.path(""));
    run.envs([("OMP2GPU_OFFLOAD", "always"), ("OMP2GPU_STATS", "stats")]);
    finish(run.envs(variables.iter().copied()))
}

/// The warnings, launches and fallbacks of a run that must print `output`.
fn counts(
    scratch: &Scratch,
    program: &str,
    variables: &[(&str, &str)],
    output: &str,
) -> (String, [Option<u64>; 2]) {
    let done = start(scratch, program, variables);
    assert_eq!(done.stdout, output, "{}", done.stderr);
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
    assert_eq!(counts(&scratch, "build/app", &[], SQUARES_OUTPUT).1, [Some(2), Some(0)]);
    let absent = [("OMP2GPU_DEVICE", "no such card")];
    let (warning, without_device) = counts(&scratch, "build/app", &absent, SQUARES_OUTPUT);
    assert_eq!(without_device, [Some(0), Some(2)]);
    assert_has(&warning, "no SYCL device matches");
}

#[test]
fn the_wrappers_build_it_and_a_faulty_device_gives_no_wrong_result() {
    if !has_sycl() {
        return;
    }
    let scratch = Scratch::with(&[("src/a.c", TWO_PRECISIONS), ("layer.c", FAULTY_DEVICE)]);
    scratch.ok("convert src --to sycl -o out");
    scratch.run("src", &["../out/omp2gpu/cc", "-fopenmp", "a.c", "-o", "../a"]);
    assert_eq!(counts(&scratch, "a", &[], TWO_PRECISIONS_OUTPUT).1, [Some(2), Some(0)]);
    if !scratch.run("", &["ldd", "a"]).contains("libsycl.so") {
        return eprintln!(
            "Faults are put into the OpenCL device of oneAPI, so they are not tried."
        );
    }
    scratch.run("", &["cc", "-shared", "-fPIC", "layer.c", "-o", "layer.so"]);
    let with = |fault| {
        let device = ("ONEAPI_DEVICE_SELECTOR", "opencl:cpu");
        [device, ("OPENCL_LAYERS", "./layer.so"), ("FAULT", fault)]
    };
    for (fault, launches, message) in [
        ("doubles", 1, "has no double precision"),
        ("memory", 1, "a.c:11: the loop runs on the CPU: out of device memory"),
        ("kernels", 0, "a SYCL device is passed over"),
    ] {
        let (warnings, counted) = counts(&scratch, "a", &with(fault), TWO_PRECISIONS_OUTPUT);
        assert_eq!(counted, [Some(launches), Some(2 - launches)], "{fault}");
        assert_has(&warnings, message);
    }
    let lost = start(&scratch, "a", &with("waiting"));
    assert_eq!((lost.status, &*lost.stdout), (Some(1), ""));
    assert_has(&lost.stderr, "could not be fetched from the device");
}
