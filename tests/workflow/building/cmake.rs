//! A CMake project that includes `omp2gpu.cmake`.

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support::{command, finish, nvcc};

const LISTS: &str = r#"cmake_minimum_required(VERSION 3.19)
project(app C)
add_compile_options(-Wall -Wextra -Werror)
add_library(grid INTERFACE)
target_precompile_headers(grid INTERFACE src/grid.h)
add_executable(app src/main.c $<$<BOOL:ON>:src/fill.c>)
target_link_libraries(app grid)
include(out/omp2gpu.cmake)
omp2gpu_convert(app)
set_source_files_properties(src/main.c PROPERTIES COMPILE_DEFINITIONS UNIT="m" COMPILE_OPTIONS -DDIGITS=1)
"#;
const GRID: &str = r#"#ifndef GRID_H
#define GRID_H
void fill(double *a, int n);
static inline double last(const double *a, int n) { return a[n - 1]; }
#endif
"#;
const FILL: &str = r#"#include "grid.h"
void fill(double *a, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        if (i % 2) a[i] = i; else a[i] = 0;
}
"#;
const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include "grid.h"
int main(void)
{
    double *a = malloc(1000 * sizeof *a);
    fill(a, 1000);
    printf("%.*f %s %s\n", DIGITS, last(a, 1000), UNIT, __FILE__);
    return 0;
}
"#;

#[test]
fn an_existing_cmake_project_takes_two_more_lines() {
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(app C)\n\
                 add_definitions(-DN=100 -Dlaunch=1)\n\
                 add_executable(app \"src/a b$.c\" other.c)\ntarget_link_libraries(app m)\n\
                 include(out/omp2gpu.cmake)\nomp2gpu_convert(app)\n";
    for target in ["opencl", "cuda", "hip"] {
        let scratch = Scratch::with(&[
            ("src/a b$.c", SQUARES),
            ("other.c", "int x;"),
            ("CMakeLists.txt", lists),
        ]);
        scratch.ok(&format!("convert src --to {target} -o out"));
        let compiler = format!("-DCMAKE_CUDA_COMPILER={}", nvcc().display());
        scratch.run("", &["cmake", "-B", "build", &compiler]);
        scratch.run("", &["cmake", "--build", "build"]);
        assert_eq!(scratch.run("", &["env", "OMP2GPU_STATS=stats", "build/app"]), SQUARES_OUTPUT);
        let stats: serde_json::Value = serde_json::from_str(&scratch.read("stats")).unwrap();
        assert!(stats["launches"].as_u64() > Some(0) || stats["host_fallbacks"] == 2, "{stats}");
    }
}

#[test]
fn a_target_that_was_left_out_stops_the_configuration() {
    let lists = "cmake_minimum_required(VERSION 3.19)\nproject(app C)\ninclude(out/omp2gpu.cmake)\n\
                 set(SOURCES taken)\n\
                 add_subdirectory(src)\nadd_executable(plain src/main.c src/fill.c)\n\
                 add_executable(app src/main.c)\n\
                 target_link_libraries(app $<$<BOOL:ON>:my::fill>)\n";
    let library =
        "add_library(fill fill.c)\nadd_library(my::fill ALIAS fill)\nomp2gpu_convert(fill)\n";
    let scratch = Scratch::with(&[
        ("CMakeLists.txt", lists),
        ("src/CMakeLists.txt", library),
        ("src/grid.h", GRID),
        ("src/fill.c", FILL),
        ("src/main.c", MAIN),
    ]);
    scratch.ok("convert src -DDIGITS=1 -DUNIT=0 --to opencl -o out");
    let done = finish(command("cmake", &scratch.path("")).args(["-B", "build"]));
    assert_has(&done.stderr, "omp2gpu_convert(app)");
    scratch.write("CMakeLists.txt", format!("{lists}omp2gpu_convert(app)\n"));
    scratch.run("", &["cmake", "-B", "build"]);

    scratch.write("src/other.c", FILL);
    scratch
        .write("src/CMakeLists.txt", "add_library(fill other.c)\nadd_library(my::fill ALIAS fill)");
    let done = finish(command("cmake", &scratch.path("")).args(["-B", "build"]));
    assert_has(&done.stderr, "main.c was converted with fill.c");
}

#[test]
fn properties_and_precompiled_headers_hold_and_an_edited_original_stops_the_build() {
    let scratch = Scratch::with(&[
        ("CMakeLists.txt", LISTS),
        ("src/grid.h", GRID),
        ("src/fill.c", FILL),
        ("src/main.c", MAIN),
    ]);
    scratch.ok("convert src -DDIGITS=1 '-DUNIT=\"m\"' --to opencl -o out --strict");
    scratch.run("", &["cmake", "-B", "build"]);
    scratch.run("", &["cmake", "--build", "build"]);
    let name = scratch.path("src/main.c");
    assert_eq!(scratch.run("", &["build/app"]), format!("999.0 m {}\n", name.display()));
    for (path, text, message) in [
        ("src/grid.h", GRID, "grid.h: error: this file has changed"),
        ("out/fill.c", &scratch.read("out/fill.c"), "this loop was edited"),
    ] {
        scratch.write(path, text.replace("n - 1", "0").replace("% 2", "% 3"));
        let done = finish(command("cmake", &scratch.path("")).args(["--build", "build"]));
        assert_has(&done.stderr, message);
        assert_ne!(done.status, Some(0));
        scratch.write(path, text);
    }
}
