//! Which files are read, with which flags, and what bad ones lead to.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::scratch::{PRINTING, SQUARES, SQUARES_OUTPUT, Scratch, assert_has};

const SWITCHED: &str = "void f(double *a) {\n#if WANTED == 2\n#pragma omp parallel for\n#endif\n\
                        for (int i = 0; i < 9; i++) a[i] = i;\n}\n";

#[test]
fn a_bad_file_gets_its_cause_and_nothing_is_written() {
    let wide: Vec<u8> = SQUARES.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let table: [(&str, &[u8], &str); 8] = [
        ("binary.c", b"\x7fELF\x02\x01\0\0", "binary"),
        ("wide.c", &wide, "UTF-16"),
        ("marked.c", &[b"\xff\xfe", &wide[..]].concat(), "UTF-16"),
        ("old.f90", b"end\n", "Fortran"),
        ("notes.txt", b"hello\n", "ends in .c"),
        ("only.h", b"int f(void);\n", "no C or C++ source"),
        ("open.c", b"int x; /* caf\xe9\n", "never ends"),
        ("cut.c", b"int main(void) {\n    if (1) {\n", "cut.c"),
    ];
    for (name, bytes, cause) in table {
        let scratch = Scratch::with(&[]);
        scratch.write(name, bytes);
        assert_has(&scratch.expect(2, &format!("convert {name} --to opencl -o out")).stderr, cause);
        assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1, "{name}");
    }
    assert_has(&Scratch::with(&[]).expect(2, "check absent.c").stderr, "absent.c: No such file");
}

#[test]
fn one_bad_file_in_a_folder_does_not_stop_the_rest() {
    let scratch = Scratch::with(&[
        ("src/good.c", SQUARES),
        ("src/bad.c", "\0"),
        ("src/cut.c", "int main(void) { return 0; }\nvoid f() {"),
        ("src/open.c", "#if 1\n"),
    ]);
    let done = scratch.expect(2, "convert src --to opencl");
    assert_has(&done.stderr, "src/bad.c");
    assert_has(&done.stderr, "src/open.c");
    assert_has(&done.stdout, "2 on the device");
    assert_eq!(scratch.read("src-opencl/open.c"), "#if 1\n");
    assert_has(&scratch.make("src-opencl", &[]), "-o good");
}

#[test]
fn exclusions_links_and_included_sources_add_no_units() {
    let scratch = Scratch::with(&[
        ("src/main.c", &format!("#include \"part.c\"\n{SQUARES}")),
        ("src/part.c", PRINTING),
        ("src/tests/t.c", PRINTING),
        ("src/deep/x_old.c", PRINTING),
        ("src/.git/y.c", PRINTING),
    ]);
    symlink("..", scratch.path("src/deep/up")).unwrap();
    assert_eq!(scratch.statuses("src --exclude tests --exclude '*_old.c'").len(), 3);
    assert_eq!(scratch.statuses("src --exclude src/tests/").len(), 4);
}

#[test]
fn a_listed_source_is_a_unit_also_if_another_includes_it() {
    let entry = |name| json!({"directory": ".", "file": name, "arguments": ["cc", name]});
    let scratch = Scratch::with(&[
        ("own.c", &format!("#ifdef TESTING\n#define main tested\n#endif\n{SQUARES}")),
        ("test.c", "#define TESTING\n#include \"own.c\"\n#undef main\nint main() { tested(); }\n"),
        ("compile_commands.json", &json!([entry("own.c"), entry("test.c")]).to_string()),
    ]);
    scratch.ok("convert -p . --to opencl --strict -o out");
    scratch.make("out", &[]);
    for program in ["./own", "./test"] {
        assert_eq!(scratch.run("out", &["env", "OMP2GPU_STATS=stats", program]), SQUARES_OUTPUT);
        assert_has(&scratch.read("out/stats"), "\"launches\": 2");
    }
}

#[test]
fn an_obstacle_concerns_only_its_own_program() {
    let variant = "int fast(void);\n#pragma omp declare variant(fast) match(construct={parallel})\n\
                   int slow(void);\n";
    let scratch = Scratch::with(&[("a.c", SQUARES), ("b.c", &format!("{variant}{SQUARES}"))]);
    assert_eq!(scratch.statuses("."), ["device", "device", "host", "host"]);
}

#[test]
fn the_last_flag_for_a_macro_wins() {
    let scratch = Scratch::with(&[("a.c", SWITCHED)]);
    assert_eq!(scratch.statuses("a.c -UWANTED -D WANTED=2").len(), 1);
    assert_eq!(scratch.statuses("a.c -DWANTED=2 -UWANTED").len(), 0);
}

#[test]
fn a_compile_database_gives_each_file_its_flags() {
    let scratch = Scratch::with(&[
        ("src/a.c", SWITCHED),
        ("src/b.c", &format!("#include <wanted.h>\n{}", SWITCHED.replace("void f", "void g"))),
        ("src/unbuilt.c", PRINTING),
        ("my include/wanted.h", "#define WANTED 2\n"),
    ]);
    let database = json!([
        {"directory": scratch.path("build"), "file": "../src/a.c", "arguments": ["cc", "-D", "WANTED=2"]},
        {"directory": scratch.path("build"), "file": "../src/a.c", "arguments": ["cc", "-DWANTED=3"]},
        {"directory": scratch.path(""), "file": "src/b.c", "command": "cc -I'my include' -c src/b.c"},
    ]);
    scratch.write("build/compile_commands.json", database.to_string());
    assert_eq!(scratch.statuses("src -p build/compile_commands.json").len(), 2);
    assert_has(&scratch.ok("check -p build"), "OG001");
    scratch.write("build/compile_commands.json", "[{");
    assert_has(&scratch.expect(2, "check -p build").stderr, "compile_commands.json");
}

#[test]
fn settings_come_from_a_versioned_file() {
    let settings = "version = 1\nto = \"cuda\"\ndefine = [\"WANTED=2\"]\nexclude = [\"b.c\"]\n";
    let scratch =
        Scratch::with(&[("omp2gpu.toml", settings), ("src/a.c", SWITCHED), ("src/b.c", PRINTING)]);
    assert_has(&scratch.ok("convert src"), "src-cuda");
    assert_eq!(scratch.statuses("src").len(), 1);
    assert_eq!(scratch.statuses("src -UWANTED").len(), 0);
    scratch.write("omp2gpu.toml", "version = 2\nnovel = 1\n");
    assert_has(&scratch.expect(2, "check src").stderr, "version 2");
    scratch.write("omp2gpu.toml", "version = 1\ndefines = []\n");
    assert_has(&scratch.expect(2, "check src").stderr, "unknown field `defines`");
}

#[test]
fn a_comment_keeps_a_loop_on_the_cpu() {
    let skipping = SQUARES.replacen("#pragma", "/* omp2gpu: skip (too short) */\n#pragma", 1);
    let scratch = Scratch::with(&[("a.c", &skipping), ("b.c", "// omp2gpu: skip\nint x;\n")]);
    assert_eq!(scratch.statuses("a.c"), ["host", "device"]);
    scratch.expect(1, "check a.c --strict");
    assert_has(&scratch.ok("check b.c"), "OG002");
}

#[test]
fn invisible_characters_are_named_with_their_line() {
    let table = [
        ("parallel for\n", "parallel\u{a0}for\n", 2, "no-break space"),
        ("omp parallel for\n", "omp\u{a0}parallel for\n", 0, "no-break space"),
        ("#pragma omp", "#pragma\u{a0}omp", 0, "no-break space"),
        ("parallel for\n", "parallel for\0\n", 2, "NUL"),
    ];
    for (old, new, status, name) in table {
        let scratch = Scratch::with(&[("a.c", &SQUARES.replacen(old, new, 1).replace('\n', "\r"))]);
        let done = scratch.expect(status, "check a.c");
        let said = done.stdout + &done.stderr;
        assert_has(&said, name);
        assert_has(&said, "a.c:9");
    }
}
