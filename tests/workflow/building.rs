//! The makefile and the CMake file.

mod cmake;
mod edits;
mod positions;
mod sycl;
mod wrappers;

use std::fs;

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support::nvcc;

#[test]
fn file_names_stay_text() {
    let stems = [
        "a b",
        "$(x) `id`",
        "#1",
        "it's \"q\"",
        "a:b;c=d",
        "-dash",
        "50%*[x]?",
        "all",
        "d ir$#/é",
        "load_50%",
        "copy (1)",
        "a|b",
    ];
    let scratch = Scratch::with(&[]);
    stems.iter().for_each(|stem| scratch.write(&format!("src/{stem}.c"), SQUARES));
    scratch.ok("convert src --to opencl -o out");
    scratch.make("out", &[]);
    for stem in stems {
        assert_eq!(scratch.run("out", &[&format!("./{stem}")]), SQUARES_OUTPUT);
    }
    assert!(!scratch.make("out", &[]).contains(" -o "), "nothing should be rebuilt");
}

#[test]
fn recorded_macros_reach_the_compiler_and_can_be_overridden() {
    let scratch = Scratch::with(&[(
        "a.c",
        &SQUARES.replace("    return 0", "    puts(TEXT);\n    return 0"),
    )]);
    scratch.ok(r##"convert a.c --to opencl -o out -DN=10 '-DTEXT="#a, $(b) \\# )"'"##);
    scratch.make("out", &["CFLAGS=-Werror -std=c99"]);
    assert_eq!(scratch.run("out", &["./a"]), "1140.0 14.0\n#a, $(b) \\# )\n");
    scratch.make("out", &["CPPFLAGS=-DN=100 -D 'launch=a b'", "CFLAGS=-Werror"]);
    assert_has(&scratch.run("out", &["./a"]), SQUARES_OUTPUT);
}

#[test]
fn headers_from_outside_come_along() {
    let includes = "#include \"../common/size.h\"\n#include <lib/twice.h>\n";
    let scratch = Scratch::with(&[
        ("tree/app/a.c", &format!("{includes}{}", SQUARES.replace("2.0", "TWICE"))),
        ("tree/app/base.h", "#define BASE 50\n"),
        ("tree/common/size.h", "#include \"../app/base.h\"\n#define N (2 * BASE)\n"),
        ("tree/include/lib/twice.h", "#define TWICE 2.0\n"),
        ("common/size.h", "#error the folder above the output is no part of it\n"),
    ]);
    scratch.ok("convert tree/app/a.c -I tree/include --to opencl -o out");
    fs::remove_dir_all(scratch.path("tree")).unwrap();
    scratch.make("out", &[]);
    assert_eq!(scratch.run("out", &["./a"]), SQUARES_OUTPUT);
    assert_has(&scratch.read("out/a.c"), "#include <lib/twice.h>");
    scratch.write("out/base.h", scratch.read("out/base.h"));
    assert_has(&scratch.make("out", &[]), "-c a.c");
}

#[test]
fn old_c_with_huge_arrays_and_a_cxx_unit_builds() {
    let main = "int shared; static char a[1L << 30], b[1L << 30], c[1L << 30];\n\
                main(n) { a[n] = b[n] = c[n] = 1; printf(\"%d\\n\", last(a + n, b + n, c + n)); return 0; }\n";
    let last =
        "int shared; last(a, b, c) char *a, *b, *c; { return *a + *b + *c + length() + shared; }\n";
    let length =
        "#include <string>\nextern \"C\" int length() { return std::string(40, 'x').size(); }\n";
    let scratch = Scratch::with(&[("s/main.c", main), ("s/last.c", last), ("s/length.C", length)]);
    scratch.ok("convert s --to opencl -o out");
    scratch.make("out", &[]);
    assert_eq!(scratch.run("out", &["./main"]), "43\n");
}

#[test]
fn sources_without_main_become_a_library_that_links_as_told() {
    let scratch = Scratch::with(&[
        ("sums.c", &SQUARES.replace("main", "sums")),
        ("user.c", "int sums(void);\nint main(void) { return sums(); }\n"),
    ]);
    assert_has(&scratch.ok("convert sums.c --to opencl -o out"), "out/libsums.a");
    let log = scratch.make("out", &[]);
    let flags = log.lines().find_map(|line| line.strip_prefix("Link your program with: ")).unwrap();
    scratch.run("", &["sh", "-c", &format!("cc user.c -o user {flags}")]);
    assert_eq!(scratch.run("", &["./user"]), SQUARES_OUTPUT);
}

#[test]
fn cuda_builds_and_runs_with_or_without_a_gpu() {
    let scratch = Scratch::with(&[("a b.c", SQUARES)]);
    scratch.ok("convert 'a b.c' --to cuda --fp strict -o out");
    let log =
        scratch.run("out", &["make", "-f", "omp2gpu.mk", &format!("NVCC={}", nvcc().display())]);
    assert_has(&log, "--fmad=false");
    assert_has(&log, "-ffp-contract=off");
    assert_eq!(scratch.run("out", &["./a b"]), SQUARES_OUTPUT);
}

#[test]
fn hip_builds_and_runs_with_or_without_a_gpu() {
    let scratch = Scratch::with(&[("a b.c", SQUARES)]);
    scratch.ok("convert 'a b.c' --to hip -o out");
    assert_has(&scratch.run("out", &["make", "-f", "omp2gpu.mk"]), "--offload-arch=gfx");
    assert_eq!(scratch.run("out", &["./a b"]), SQUARES_OUTPUT);
}

#[test]
fn structs_for_another_mpi_stop_the_build() {
    let program = format!(
        "#include <mpi.h>\ntypedef MPI_Comm team;\nstruct s {{ team all[2]; }};\n{SQUARES}"
    );
    let scratch = Scratch::with(&[("a.c", &program)]);
    for (flag, status) in [("-UMPICH", 0), ("-DMPICH", 1)] {
        scratch.ok(&format!("convert a.c {flag} --to opencl -o out"));
        let mut compile = crate::support::command("mpicc", &scratch.path("out"));
        let done = crate::support::finish(compile.args(["-Iomp2gpu", flag, "-c", "a.c"]));
        assert_eq!(done.status, Some(status), "{}", done.stderr);
        assert_eq!(done.stderr.contains("another MPI"), status == 1);
    }
}

#[test]
fn the_recorded_command_builds_each_unit() {
    let scratch = Scratch::with(&[
        (
            "src/a.c",
            &SQUARES.replace("2.0", "TWICE").replace(
                "    return 0",
                "    static_assert(__cplusplus > 201703L && __clang__);\n    return helper()",
            ),
        ),
        (
            "src/forced.h",
            "#include <stdio.h>\n#include <vendor.h>\n#define malloc(n) (double *)malloc(n)\n",
        ),
        (
            "vendor/vendor.h",
            "#include <stdlib.h>\n#define TWICE 2.0\nextern \"C\" int helper(void);\n",
        ),
        ("helper.c", "int helper(void) { return 0; }\n"),
    ]);
    scratch.run("", &["sh", "-c", "cc -c helper.c && ar rcs vendor/libhelper.a helper.o"]);
    let command =
        "clang++-19 -x c++ -std=c++20 -isystem vendor -include src/forced.h -fopenmp -c src/a.c";
    let database =
        serde_json::json!([{"directory": scratch.path(""), "file": "src/a.c", "command": command}]);
    scratch.write("compile_commands.json", database.to_string());
    scratch.ok("convert -p . -L vendor -l helper --to opencl -o out --strict");
    scratch.run("out", &["make", "-f", "omp2gpu.mk", "CPPFLAGS=-include stdint.h -pedantic"]);
    assert_eq!(scratch.run("out", &["./a"]), SQUARES_OUTPUT);
}
