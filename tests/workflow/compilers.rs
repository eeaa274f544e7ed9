//! The user's compiler, flags and libraries decide what a program means.

use serde_json::json;

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support::{self, finish};

/// A program whose one loop adds up `term` over 256 values of `i`.
fn summing(head: &str, setup: &str, term: &str) -> String {
    format!(
        "#include <stdio.h>\n{head}\nint main(void)\n{{\n    double sum = 0;\n    {setup}\n\
         #pragma omp parallel for reduction(+:sum)\n    for (int i = 0; i < 256; i++)\n        \
         sum += {term};\n    printf(\"%.3f\\n\", sum);\n    return 0;\n}}\n"
    )
}

impl Scratch {
    /// Converts `src/a.c` by a database with this command, and compares it with the original.
    #[track_caller]
    fn follows(&self, command: &str) {
        let original = shlex::split(&format!("{command} -fopenmp src/a.c -o original -lm"));
        let original = original.unwrap();
        self.run("", &original.iter().map(String::as_str).collect::<Vec<_>>());
        let command = format!("{command} -fopenmp -c src/a.c");
        let entry = json!([{"directory": self.path(""), "file": "src/a.c", "command": command}]);
        self.write("compile_commands.json", entry.to_string());
        self.ok("convert -p compile_commands.json --to opencl -o out --force --strict");
        self.make("out", &[]);
        assert_eq!(self.run("out", &["./a"]), self.run("", &["./original"]), "{command}");
    }

    /// What a compiler says about the converted `a.c` in `out`; `None` if it accepts the file.
    fn complaint(&self, compiler: &str, source: &str) -> Option<String> {
        let words = shlex::split(compiler).unwrap();
        let mut command = support::command(&words[0], &self.path("out"));
        command.args(["-O2", "-fopenmp", "-fsyntax-only", "-Iomp2gpu"]).args(&words[1..]);
        let done = finish(command.arg(source));
        (done.status != Some(0)).then_some(done.stderr)
    }
}

/// Each flag, with a program whose result it changes.
fn programs_that_flags_change() -> [(&'static str, String); 4] {
    let fill = |value| format!("for (int i = 0; i < 256; i++) {value};");
    [
        ("-funsigned-char", summing("char a[256];", &fill("a[i] = i"), "a[i] + '\\xff'")),
        ("-fshort-enums", summing("enum { A, B } a[1024];", &fill("a[i] = i % 2"), "a[i]")),
        (
            "-fsingle-precision-constant",
            summing("float a[256];", &fill("a[i] = i % 10 / 10.f"), "a[i] > 0.1"),
        ),
        ("-fpack-struct=2", summing("", "struct { char c; double d; } a; a.d = 0;", "sizeof a")),
    ]
}

#[test]
fn flags_that_change_types_are_followed() {
    for (flag, program) in programs_that_flags_change() {
        Scratch::with(&[("src/a.c", &program)]).follows(&format!("gcc {flag}"));
    }
}

#[test]
fn flags_that_change_types_stop_a_build_that_adds_them() {
    for (flag, program) in programs_that_flags_change() {
        let scratch = Scratch::with(&[("a.c", &program)]);
        scratch.ok("convert a.c --to opencl -o out --strict");
        assert_eq!(scratch.complaint("clang-19 -Wall -Wextra -Werror", "a.c"), None);
        let complaint = scratch.complaint(&format!("gcc {flag}"), "a.c");
        assert_has(&complaint.expect(flag), "run omp2gpu convert again");
    }
}

#[test]
fn macros_and_headers_come_by_every_way() {
    let head = "#include \"k.h\"\n#include <vendor.h>\n#include <late.h>\n\
                #ifndef STEP\n#define STEP 1\n#endif\n#if STEP > 1\n#define MORE + i\n#else\n#define MORE\n#endif";
    let scratch = Scratch::with(&[
        ("src/a.c", &summing(head, "", "twice((real)i / K) * STEP + LATE MORE")),
        ("plain/k.h", "#define K 2\n"),
        ("quoted/k.h", "#define K 3\n"),
        (
            "vendor/vendor.h",
            "typedef float real;\nstatic inline real twice(real x) { return 2 * x; }\n",
        ),
        ("after/late.h", "#define LATE 5\n"),
        ("after/vendor.h", "#error the -isystem folder comes first\n"),
        ("config.h", "#ifndef STEP\n#define STEP 7\n#endif\n"),
        ("flags.rsp", "-DSTEP=7\r\n"),
    ]);
    for macros in ["-include config.h", "-imacros config.h", "@flags.rsp -Wp,-DSTEP=7"] {
        scratch.follows(&format!(
            "gcc -idirafter after -Iplain -iquote quoted -isystem vendor {macros}"
        ));
    }
    assert!(scratch.tree("out").keys().all(|path| !path.ends_with("vendor.h")));
}

#[test]
fn the_language_and_its_standard_are_the_commands() {
    let head = "#include <math.h>\n#include <stdlib.h>\n#ifndef M_PI\n#define M_PI 3.0\n#endif";
    let scratch = Scratch::with(&[("src/a.c", &summing(head, "", "abs(i * -0.001) + M_PI"))]);
    for command in ["g++", "gcc -std=c99", "clang-19 -O1"] {
        scratch.follows(command);
    }
}

#[test]
fn a_build_stops_only_if_it_takes_another_branch() {
    let head = "#if defined(__GNUC__) && __has_builtin(__builtin_expect)\nint everywhere;\n#endif\n\
                #ifdef __clang__\n#define UNROLL _Pragma(\"unroll\")\n#else\n#define UNROLL\n#endif\n\
                #ifdef __x86_64__\n#include <emmintrin.h>\n#endif\n\
                #if __has_include(<sys/time.h>) && defined(__OPTIMIZE__)\nint fast;\n#endif";
    let setup = "UNROLL for (int i = 0; i < 4; i++) sum++;";
    let scratch = Scratch::with(&[("a.c", &summing(head, setup, "i"))]);
    let said = scratch.expect(0, "convert a.c --to opencl -o out --strict");
    assert!(!said.stderr.contains("OG1"), "{}", said.stderr);
    for compiler in ["gcc -O3", "clang-19", "aarch64-linux-gnu-gcc"] {
        assert_eq!(scratch.complaint(compiler, "a.c"), None);
    }
    assert_has(&scratch.complaint("gcc -O0", "a.c").unwrap(), "another branch at a.c:13");
    assert_has(&scratch.complaint("gcc -Dlong=int", "a.c").unwrap(), "without a macro");
}

#[test]
fn a_cross_compiler_gives_its_own_types() {
    let program = summing("char a[256];\n#ifndef __aarch64__\n#error\n#endif", "", "a[i]");
    let scratch = Scratch::with(&[("a.c", &program)]);
    scratch.ok("convert a.c --to opencl -o out --strict --cc aarch64-linux-gnu-gcc");
    assert_has(&scratch.read("out/a_kernels.cl"), "unsigned char");
    assert_eq!(scratch.complaint("aarch64-linux-gnu-gcc", "a.c"), None);
}

#[test]
fn a_class_whose_members_changed_stops_the_build() {
    let members = "int count = 2; float weight = 3;";
    let head = format!(
        "class Cell {{ {members}\npublic:\n    double get() const {{ return count * weight; }}\n}};"
    );
    let scratch = Scratch::with(&[("a.cpp", &summing(&head, "Cell cell;", "cell.get()"))]);
    scratch.ok("convert a.cpp --to opencl -o out --strict");
    let converted = scratch.read("out/a.cpp");
    for compiler in ["g++ -Wall -Wextra -Werror", "clang++-19 -Wall -Wextra -Werror"] {
        scratch.write("out/a.cpp", &converted);
        assert_eq!(scratch.complaint(compiler, "a.cpp"), None);
        for changed in ["float weight = 3; int count = 2;", "float count = 2; float weight = 3;"] {
            scratch.write("out/a.cpp", converted.replace(members, changed));
            assert_has(&scratch.complaint(compiler, "a.cpp").unwrap(), "another layout");
        }
    }
}

#[test]
fn an_installed_library_needs_no_flag_and_is_not_copied() {
    let setup = "fftw_complex *wave = fftw_alloc_complex(256);\n\
        fftw_plan plan = fftw_plan_dft_1d(256, wave, wave, FFTW_FORWARD, FFTW_ESTIMATE);\n\
        #pragma omp parallel for\n\
        for (int k = 0; k < 256; k++) wave[k][0] = k == 0, wave[k][1] = 0;\n\
        fftw_execute(plan);";
    let scratch = Scratch::with(&[("a.c", &summing("#include <fftw3.h>", setup, "wave[i][0]"))]);
    scratch.ok("convert a.c --to opencl -o out --strict -I/usr/include -L. -lfftw3");
    scratch.make("out", &[]);
    assert_eq!(scratch.run("out", &["./a"]), "256.000\n");
    assert!(scratch.tree("out").keys().all(|path| !path.ends_with("fftw3.h")));
    assert!(scratch.read("out/a.c").contains("omp2gpu_host_writes_held();"));
}

#[test]
fn code_in_a_librarys_header_sees_current_data() {
    let library = "static inline void bump(double *a) { a[1] += 1; }\n\
                   void finish(void) { HOOK(); }\n";
    let head = "static double a[256];\nstatic void hook(void) { a[2] += a[1]; }\n\
                #define HOOK hook\n#include <single.h>";
    let fill = "\n#pragma omp parallel for\nfor (int k = 0; k < 256; k++) a[k] += k;\n";
    let setup = format!("{fill}bump(a);{fill}finish();");
    let program = summing(head, &setup, "a[i]");
    Scratch::with(&[("src/a.c", &program), ("lib/single.h", library)]).follows("gcc -isystem lib");
}

#[test]
fn the_includes_of_a_cxx_library_count() {
    let scratch = Scratch::with(&[
        ("src/a.c", &summing("#include <cmath>\n#include <big/all.hpp>", "", "abs(i * -0.001)")),
        ("lib/big/all.hpp", "#include <stdlib.h>\ntemplate <class T> struct Big {};\n"),
    ]);
    scratch.follows("g++ -isystem lib");
}

#[test]
fn a_flag_that_is_not_followed_keeps_loops_on_the_cpu() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    for (flags, reason) in
        [("-ftrapv", "with `-ftrapv`"), ("--cflags -mms-bitfields", "-mms-bitfields")]
    {
        let report = scratch.json(&format!("check a.c {flags} --format json"));
        assert_eq!(report["loops"][0]["code"], "OG111");
        assert_has(report["loops"][0]["reason"].as_str().unwrap(), reason);
    }
    assert_eq!(scratch.statuses("a.c -ftrapv -fno-trapv"), ["device", "device"]);
}

#[test]
fn the_settings_name_a_compiler_and_flags() {
    let settings = "version = 1\ncc = \"clang-19\"\ncflags = \"-std=c11 -isystem lib\"\n";
    let test = "#include <lib.h>\n#if !__clang__ || __STDC_VERSION__ != 201112\n#error\n#endif\n";
    let program = format!("{test}{SQUARES}");
    let scratch =
        Scratch::with(&[("src/a.c", &program), ("lib/lib.h", ""), ("omp2gpu.toml", settings)]);
    scratch.ok("convert src --to opencl -o out --strict");
    scratch.make("out", &[]);
    assert_eq!(scratch.run("out", &["./a"]), SQUARES_OUTPUT);
    assert_has(&scratch.expect(2, "check src -std=c99").stdout, "OG102");
}

#[test]
fn a_bad_compiler_or_flag_is_named() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    assert_has(&scratch.expect(2, "check a.c --cc no-such-cc").stderr, "`no-such-cc`");
    assert_has(&scratch.expect(2, "check a.c -fno-such-flag").stderr, "-fno-such-flag");
    assert_has(&scratch.expect(2, "check a.c --flags @none.rsp").stderr, "none.rsp");
}

#[test]
fn without_a_compiler_check_says_what_it_assumes() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    let mut command = support::command("env", &scratch.path(""));
    command.args(["-u", "CC", "PATH=/nowhere", env!("CARGO_BIN_EXE_omp2gpu")]);
    let done = finish(command.args(["check", "a.c", "--strict"]));
    assert_eq!(done.status, Some(0));
    assert_has(&(done.stdout + &done.stderr), "no compiler was found; gcc 12");
}

#[test]
fn a_large_cxx_library_is_used_but_not_edited_wherever_it_lies() {
    let templates = (0..2100).map(|number| format!("template <class T> struct S{number} {{}};\n"));
    let program = summing("#include \"own.h\"", "", "twice(i) * BIG_VERSION");
    let scratch = Scratch::with(&[
        ("a.cpp", &program),
        ("own.h", "#include <big/all>\ntemplate <class T> T twice(T x) { return 2 * x; }\n"),
        ("vendor/big/all", "#define BIG_VERSION 3\n#include \"detail/core.h\"\n"),
        ("vendor/big/detail/core.h", &templates.collect::<String>()),
    ]);
    assert_has(&scratch.ok("check a.cpp -I vendor --strict"), "`big/all` is of a C++ library");
}

#[test]
fn cxx_that_does_not_compile_gets_the_error_of_clang() {
    let scratch = Scratch::with(&[(
        "a.cpp",
        &summing("#include <vector>", "std::vector<int> v;", "v.length()"),
    )]);
    let done = finish(support::omp2gpu(&scratch.path("")).args(["check", "a.cpp"]));
    assert_eq!(done.status, Some(2));
    assert_has(&(done.stdout + &done.stderr), "no member named 'length'");
}

#[test]
fn only_cxx_needs_libclang() {
    let scratch = Scratch::with(&[("a.c", SQUARES), ("b.cpp", &summing("", "", "i"))]);
    let run = |args: &[&str]| {
        finish(support::omp2gpu(&scratch.path("")).env("LIBCLANG_PATH", "absent").args(args))
    };
    assert_eq!(run(&["check", "a.c"]).status, Some(0));
    let done = run(&["check", "b.cpp"]);
    assert_eq!(done.status, Some(2));
    assert_has(&(done.stdout + &done.stderr), "apt install libclang");
}

#[test]
fn a_database_from_another_machine_is_read_with_a_compiler_of_this_one() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    let command = "/opt/absent/icc -xHost -fp-model precise -std=c11 -c a.c";
    let entry = json!([{"directory": scratch.path(""), "file": "a.c", "command": command}]);
    scratch.write("compile_commands.json", entry.to_string());
    let done = scratch.expect(0, "check -p compile_commands.json --strict");
    assert_has(&(done.stdout + &done.stderr), "is asked instead");
}

#[test]
fn offload_is_read_as_by_a_compiler_that_can_offload() {
    let head = "#if _OPENMP >= 201811\nint recent;\n#endif";
    let scratch = Scratch::with(&[("a.c", &summing(head, "", "i"))]);
    scratch.ok("convert a.c --to omp-offload -o out --strict");
    assert_eq!(scratch.complaint("clang-19", "a.c"), None);
    scratch.ok("convert a.c --to omp-offload -o out --strict --cc gcc");
    assert_eq!(scratch.complaint("gcc", "a.c"), None);
}

#[test]
fn host_code_takes_the_compilers_constants_from_the_build() {
    let program = SQUARES.replace("a[7]", "a[__GNUC__]");
    let scratch = Scratch::with(&[("a.c", &program)]);
    scratch.ok("convert a.c --to opencl -o out --strict --cc gcc");
    scratch.make("out", &["CC=clang-19"]);
    assert_eq!(scratch.run("out", &["./a"]), "1313400.0 8.0\n");
}

#[test]
fn the_inputs_stay_the_users_whatever_cpath_holds() {
    let scratch = Scratch::with(&[
        ("a.cpp", &summing("#include <own.hpp>", "", "twice(i)")),
        ("own.hpp", "template <class T> T twice(T x) { return 2 * x; }\n"),
    ]);
    let mut command = support::omp2gpu(&scratch.path(""));
    let done = finish(command.args(["check", ".", "-I.", "--strict"]).env("CPATH", "/nowhere:"));
    assert_eq!(done.status, Some(0), "{}", done.stdout);
}
