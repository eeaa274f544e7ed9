//! A project's own build, with `omp2gpu/cc` and `omp2gpu/c++` as its compilers.

use std::fs;

use crate::scratch::{Scratch, assert_has};
use crate::support::{Finished, command, finish, nvcc};

const MAIN: &str = r#"#include <stdio.h>
#include "field.h"
#include "stamp.h"
int main(void)
{
    double *a = make_field(CELLS), *b = make_field(CELLS);
    int step;
    a[CELLS / 2] = 1024;
    for (step = 0; step < 5; step++) {
        relax(b, a, CELLS);
        relax(a, b, CELLS);
    }
    printf("%s:%d %.1f\n", __FILE__, __LINE__, middle(a, CELLS));
    fputs(BUILT_BY, stderr);
    return 0;
}
"#;
const HEADER: &str = r#"double *make_field(int n);
void relax(double *to, const double *from, int n);
static __inline__ double middle(const double *a, int n) { return a[n / 2]; }
"#;
const FIELD: &str = r#"#include "field.h"
void relax(double *to, const double *from, int n)
{
    int i;
#pragma omp parallel for
    for (i = 1; i < n - 1; i++)
        to[i] = 0.5 * (from[i - 1] + from[i + 1]);
}
"#;
const STORE: &str = "#include <stdlib.h>\ndouble *make_field(int n) { return (double *)calloc(n, sizeof(double)); }\n";
const MAKEFILE: &str = r#"CFLAGS = -std=c89 -pedantic -O1 -Wall -Wextra -Werror -fopenmp @flags
LIBRARY := $(patsubst %.c,%.o,$(wildcard lib/*.c))
static: app/main.o libfield.a
	$(CC) -fopenmp -o $@ app/main.o -L. -lfield
libfield.a: $(LIBRARY)
	$(AR) rcs $@ $^
%.o: %.c
	$(CC) $(CFLAGS) -MMD -MP -c $< -o $@
at_once:
	$(CC) $(CFLAGS) app/main.c lib/*.c -o $@
together:
	$(CC) $(CFLAGS) -c app/main.c lib/field.c lib/store.c && $(CXX) -fopenmp main.o field.o store.o -o $@
shared: app/main.o
	$(CC) $(CFLAGS) -fPIC -shared lib/field.c -o librelax.so
	$(CC) $(CFLAGS) -fPIC -shared lib/store.c -o libstore.so
	$(CC) $< -L. -lrelax -lstore -Wl,-rpath,. -o $@
-include app/*.d
"#;
const OUTPUT: &str = "app/main.c:13 252.0\n";
const TREE: &str = "my tree";

fn project() -> Scratch {
    let scratch = Scratch::with(&[]);
    let files = [
        ("app/main.c", MAIN),
        ("lib/field.h", HEADER),
        ("lib/field.c", FIELD),
        ("lib/store.c", STORE),
        ("app/stamp.h", "#define BUILT_BY \"cc\"\n"),
        ("Makefile", MAKEFILE),
        ("flags", "-I lib '-DCELLS=5000'\n"),
    ];
    files.iter().for_each(|(name, text)| scratch.write(&format!("{TREE}/{name}"), text));
    scratch
}

fn convert(scratch: &Scratch, options: &str) {
    scratch.ok(&format!("convert '{TREE}' -I '{TREE}/lib' -DCELLS=5000 --strict {options}"));
}

fn make(scratch: &Scratch, output: &str, words: &[&str]) -> Finished {
    let wrapper = |name: &str| format!("'{}/omp2gpu/{name}'", scratch.path(output).display());
    let mut make = command("make", &scratch.path(TREE));
    make.args([format!("CC={}", wrapper("cc")), format!("CXX={}", wrapper("c++"))]);
    finish(make.env("NVCC", nvcc()).args(words))
}

#[track_caller]
fn build(scratch: &Scratch, output: &str, words: &[&str]) {
    let done = make(scratch, output, words);
    assert_eq!((done.status, done.stderr.as_str()), (Some(0), ""), "{}", done.stdout);
}

/// The program's count of launches and of fallbacks.
#[track_caller]
fn run(scratch: &Scratch, program: &str) -> [u64; 2] {
    assert_eq!(scratch.run(TREE, &["env", "OMP2GPU_STATS=stats", &format!("./{program}")]), OUTPUT);
    let stats = scratch.read(&format!("{TREE}/stats"));
    let stats: serde_json::Value = serde_json::from_str(&stats).unwrap();
    ["launches", "host_fallbacks"].map(|key| stats[key].as_u64().unwrap())
}

#[test]
fn a_makefile_builds_the_converted_program_by_its_own_rules() {
    let scratch = project();
    let output = "o$t #1%";
    convert(&scratch, &format!("--to opencl -o '{output}'"));
    let escaped = output.replace('$', "$$");
    build(&scratch, &escaped, &["-j3", "static", "at_once", "together"]);
    build(&scratch, &escaped, &["shared"]);
    for program in ["static", "at_once", "together", "shared"] {
        assert_eq!(run(&scratch, program), [10, 0], "{program}");
    }

    scratch.write(&format!("{TREE}/app/stamp.h"), "#define BUILT_BY \"the wrapper\"\n");
    build(&scratch, &escaped, &["static"]);
    assert_has(&finish(&mut command("./static", &scratch.path(TREE))).stderr, "the wrapper");

    // Only the dependency file tells make of this header.
    scratch.write(&format!("{TREE}/lib/field.h"), HEADER.replace("n / 2", "n / 3"));
    assert_has(
        &make(&scratch, &escaped, &[]).stderr,
        "field.h: error: this file has changed since",
    );
    scratch.write(&format!("{TREE}/lib/field.h"), HEADER);

    scratch.run(TREE, &["make", "-B", "CC=cc", "libfield.a"]);
    assert_has(&make(&scratch, &escaped, &[]).stderr, "libfield.a:field.o");
}

#[test]
fn wrap_serves_a_build_that_names_its_compilers() {
    let scratch = project();
    let script = "set -e
        gcc -O1 -fopenmp @flags -c app/main.c lib/store.c && ar rcs libmain.a main.o store.o
        ${LIBRARY_CC:-cc} -fopenmp -fPIC -shared lib/field.c -o librelax.so
        g++ -fopenmp -Wl,--whole-archive,libmain.a,--no-whole-archive ./librelax.so -o named";
    convert(&scratch, "--to opencl -o out");
    let wrap = |words: &[&str]| {
        finish(command(scratch.path("out/omp2gpu/wrap"), &scratch.path(TREE)).args(words))
    };
    let done = wrap(&["sh", "-c", script]);
    assert_eq!((done.status, done.stderr.as_str()), (Some(0), ""));
    assert_eq!(run(&scratch, "named"), [10, 0]);

    // Another program would read the library's results without fetching them.
    let other = MAIN.replace("#include \"stamp.h\"", "#define BUILT_BY \"\"");
    scratch.write(&format!("{TREE}/other.c"), other.replace("__FILE__", "\"app/main.c\""));
    let link = "gcc @flags other.c lib/store.c ./librelax.so -o other";
    assert_eq!(wrap(&["sh", "-c", link]).status, Some(0));
    assert_eq!(run(&scratch, "other"), [0, 10]);

    scratch.write(&format!("{TREE}/substitute.c"), STORE.replace("(n,", "(n + 1,"));
    let done = wrap(&["sh", "-c", "gcc @flags main.o lib/field.c substitute.c"]);
    assert_has(&done.stderr, "converted with lib/store.c, which this link lacks");

    let chain = |store: &str| {
        let script = format!(
            "gcc @flags -fPIC -shared -s {store} -o libinner.so
            gcc @flags -fPIC -shared -s lib/field.c ./libinner.so -o libouter.so
            gcc main.o ./libouter.so -Wl,--allow-shlib-undefined,--copy-dt-needed-entries -o chained"
        );
        wrap(&["sh", "-ec", &script])
    };
    assert_has(&chain("substitute.c").stderr, "converted with lib/store.c, which this link lacks");
    let done = chain("lib/store.c");
    assert!(!done.stderr.contains("which this link lacks"), "{}", done.stderr);

    let done = wrap(&["env", "LIBRARY_CC=/usr/bin/gcc", "sh", "-c", script]);
    assert_has(&done.stderr, "build again: ./librelax.so");
    let done = wrap(&["sh", "-c", "/usr/bin/gcc -c lib/field.c; exit 3"]);
    assert_eq!(done.status, Some(3));
    assert_has(&done.stderr, "no converted source was compiled");
}

#[test]
fn a_conversion_in_place_builds_so_too() {
    let scratch = project();
    convert(&scratch, "--to opencl --in-place");
    build(&scratch, TREE, &["-j2", "static", "at_once"]);
    assert_eq!([run(&scratch, "static"), run(&scratch, "at_once")], [[10, 0]; 2]);
    let path = format!("{TREE}/lib/field.c");
    scratch.write(&path, scratch.read(&path).replace("0.5", "0.25"));
    assert_has(&make(&scratch, TREE, &[]).stderr, "this loop was edited");
}

#[test]
fn verify_builds_both_programs_by_the_projects_own_command() {
    let scratch = project();
    scratch.run(TREE, &["make"]);
    let before = scratch.tree(TREE);
    let words = [
        "verify",
        ".",
        "-Ilib",
        "-DCELLS=5000",
        "--to=opencl",
        "--build=make -j2",
        "--program=static",
    ];
    let report = scratch.run(TREE, &[&[env!("CARGO_BIN_EXE_omp2gpu")], &words[..]].concat());
    assert_has(&report, "agree");
    assert!(scratch.tree(TREE) == before);
}

#[test]
fn every_target_links() {
    let offload = [
        "OMP2GPU_CC=clang-19",
        "OFFLOAD_FLAGS=-fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib",
    ];
    for (target, variables) in
        [("cuda", &["CUDA_ARCH=-arch=sm_80"][..]), ("hip", &[]), ("omp-offload", &offload)]
    {
        let scratch = project();
        convert(&scratch, &format!("--to {target} -o out"));
        for program in ["static", "shared"] {
            let done = make(&scratch, "out", &[variables, &[program]].concat());
            assert_eq!(done.status, Some(0), "{target}: {}", done.stderr);
            let [launches, fallbacks] = run(&scratch, program);
            assert_eq!(launches + fallbacks, 10, "{target}");
            assert!(launches == 10 || target != "omp-offload");
        }
    }
}

#[test]
fn autotools_and_libtool_build_out_of_tree_with_mpicc() {
    let scratch = project();
    fs::remove_file(scratch.path(&format!("{TREE}/Makefile"))).unwrap();
    fs::rename(scratch.path(TREE), scratch.path("tree")).unwrap();
    scratch.write(
        "tree/configure.ac",
        "AC_INIT([smooth], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\n\
         LT_INIT([disable-static])\nAC_SEARCH_LIBS([MPI_Init], [], [], [AC_MSG_ERROR([no MPI])])\n\
         AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    );
    scratch.write(
        "tree/Makefile.am",
        "AM_CFLAGS = -fopenmp -I$(srcdir)/lib -DCELLS=5000\nlib_LTLIBRARIES = libfield.la\n\
         libfield_la_SOURCES = lib/field.c lib/store.c\nbin_PROGRAMS = smooth\n\
         smooth_SOURCES = app/main.c\nsmooth_LDADD = libfield.la\n",
    );
    scratch.run("tree", &["autoreconf", "--install"]);
    scratch.ok("convert tree -I tree/lib -DCELLS=5000 --cc mpicc --to opencl -o out");
    scratch.write("build/log", "");
    let compiler = format!("CC={}", scratch.path("out/omp2gpu/cc").display());
    scratch.run("build", &["../tree/configure", &compiler]);
    assert!(!scratch.path("out/omp2gpu/build").exists(), "probes need no runtime");
    scratch.run("build", &["make"]);
    let printed = scratch.run("build", &["env", "OMP2GPU_STATS=stats", "./smooth"]);
    assert_eq!(printed, format!("../tree/{OUTPUT}"));
    assert_has(&scratch.read("build/stats"), "\"launches\": 10");
}
