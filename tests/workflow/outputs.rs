//! What is written, and what is never overwritten.

use std::path::Path;

use crate::scratch::{PRINTING, SQUARES, SQUARES_OUTPUT, Scratch, assert_has};

#[test]
fn the_output_mirrors_the_inputs_and_is_the_same_every_time() {
    let scratch =
        Scratch::with(&[("src/app/a.c", SQUARES), ("src/b.c", PRINTING), ("src/in.dat", "1")]);
    let before = scratch.tree("src");
    scratch.ok("convert src --to cuda -o one -j1");
    scratch.ok(&format!("convert '{}' --to cuda -o deep/two -j4", scratch.path("src").display()));
    assert!(scratch.tree("src") == before);
    assert!(scratch.tree("one") == scratch.tree("deep/two"));
    assert_eq!(scratch.read("one/in.dat"), "1");
    assert_ne!(scratch.read("one/app/a.c"), SQUARES);
}

#[test]
fn only_kernels_that_batch_their_loads_ask_for_more_registers() {
    let stencil = include_str!("../../corpus/tuning/stencil_rows_and_row_sums.c");
    let scratch = Scratch::with(&[("stencil.c", stencil), ("plain.c", SQUARES)]);
    scratch.ok("convert stencil.c plain.c --to cuda -o out");
    let bounds = "__launch_bounds__(MAX_BLOCK, 4)";
    assert_has(&scratch.read("out/stencil_tuned.cuh"), &format!("{bounds}\nvoid smooth_"));
    assert!(!scratch.read("out/plain_kernels.cu").contains(bounds));
}

#[test]
fn all_lanes_start_a_minimum_or_maximum_from_its_own_value() {
    let extremes = include_str!("../../corpus/tuning/extremes_that_start_at_nan.c");
    let scratch = Scratch::with(&[("extremes.c", extremes)]);
    scratch.ok("convert extremes.c --to cuda -o out");
    let kernels = scratch.read("out/extremes_tuned.cuh");
    assert_has(&kernels, "if (other > most)");
    assert!(!kernels.contains("most = -(double)INFINITY"));
    assert!(!kernels.contains("least = (double)INFINITY"));
}

#[test]
fn a_rerun_follows_the_inputs_but_spares_the_users_edits() {
    let scratch = Scratch::with(&[("src/a.c", SQUARES), ("src/b.c", PRINTING)]);
    let convert = "convert src --to opencl -o out";
    scratch.ok(convert);
    assert_has(&scratch.ok(convert), "up to date");
    scratch.write("out/mine.txt", "mine");
    scratch.write("src/a.c", SQUARES.replace("100", "200"));
    std::fs::remove_file(scratch.path("src/b.c")).unwrap();
    scratch.ok(convert);
    assert_has(&scratch.read("out/a.c"), "N 200");
    assert!(!scratch.path("out/b.c").exists());

    scratch.write("out/a.c", "edited");
    let edited = scratch.tree("out");
    assert_has(&scratch.expect(2, convert).stderr, "out/a.c");
    assert!(scratch.tree("out") == edited);
    scratch.ok(&format!("{convert} --force"));
    assert_has(&scratch.read("out/a.c"), "N 200");
    assert_eq!(scratch.read("out/mine.txt"), "mine");
}

#[test]
fn inputs_and_foreign_files_are_not_overwritten() {
    let scratch = Scratch::with(&[("a.c", SQUARES), ("other/a.c", "theirs")]);
    scratch.expect(2, "convert a.c --to opencl -o other");
    assert_has(&scratch.expect(2, "convert a.c --to opencl -o . --force").stderr, "--in-place");
    assert_eq!((scratch.read("a.c"), scratch.read("other/a.c")), (SQUARES.into(), "theirs".into()));
}

#[test]
fn converted_code_is_not_converted_again() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    scratch.ok("convert . --to opencl -o out");
    assert_has(&scratch.ok("convert . --to opencl -o out"), "up to date");
    scratch.write("copy/a.c", scratch.read("out/a.c"));
    for input in ["out", "out/a.c", "copy/a.c"] {
        assert_has(&scratch.expect(2, &format!("convert {input} --to cuda")).stderr, "already");
    }
}

#[test]
fn a_conversion_in_place_can_be_undone() {
    let scratch = Scratch::with(&[("src/a.c", SQUARES), ("src/notes", "n")]);
    let before = scratch.tree("src");
    scratch.ok("convert src --to opencl --in-place");
    assert_has(&scratch.expect(2, "convert src --to opencl -o out").stderr, "undo");
    scratch.write("src/a.c", scratch.read("src/a.c") + "/* edited */\n");
    scratch.make("src", &[]);
    assert_eq!(scratch.run("src", &["./a"]), SQUARES_OUTPUT);
    scratch.make("src", &["clean"]);
    assert_has(&scratch.expect(2, "undo src").stderr, "src/a.c");
    scratch.ok("undo src --force");
    assert!(scratch.tree("src") == before);
    assert!(!scratch.path("src/omp2gpu").exists());
    scratch.expect(2, "undo src");
}

#[test]
fn the_patch_gives_what_convert_writes() {
    let scratch = Scratch::with(&[("repo/outside.h", "#define N 5"), ("repo/src/b.c", PRINTING)]);
    let text = format!("#include \"../outside.h\"\n{SQUARES}").replace('\n', "\r\n");
    scratch
        .write("repo/src/a \"1\".c", [b"/* caf\xe9 */\r\n", text.trim_end().as_bytes()].concat());
    scratch.ok("convert repo/src --to opencl -o out");
    let patch = scratch.ok("diff repo/src --to opencl --patch");
    scratch.write("patch", patch.chars().map(|latin1| latin1 as u8).collect::<Vec<_>>());
    scratch.run("repo", &["git", "init", "--quiet"]);
    scratch.run("repo/src", &["git", "apply", "../../patch"]);
    assert!(scratch.tree("out").contains_key(Path::new("omp2gpu/outside/outside.h")));
    assert!(scratch.tree("repo/src") == scratch.tree("out"));
}
