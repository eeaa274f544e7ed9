//! The owner of an output goes on working: edits, kernels of their own, and templates.

use regex::Regex;

use crate::running::quickly;
use crate::scratch::{SQUARES, Scratch, assert_has};

const SCALING: &str = r#"#include <stdio.h>
#include <stdlib.h>
static void scale(int n, double *a) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = 2.0 * i;
}
int main(void) {
    double *a = malloc(500 * sizeof *a);
    scale(500, a);
    if (a)
        printf("%g\n", a[7]);
    return 0;
}
"#;

#[test]
fn a_loop_that_is_edited_in_place_converts_again() {
    for target in ["opencl", "omp-offload"] {
        let edit =
            |text: &str| text.replace("2.0 * i", "3.0 * i + n").replace("scale(500", "scale(400");
        let scratch = Scratch::with(&[("src/a.c", SCALING), ("fresh/a.c", &edit(SCALING))]);
        let convert = |folder| format!("convert {folder} --to {target} --in-place");
        scratch.ok(&convert("src"));
        scratch.write("src/a.c", edit(&scratch.read("src/a.c")));
        scratch.ok(&convert("src"));
        scratch.ok(&convert("fresh"));
        assert!(scratch.tree("src") == scratch.tree("fresh"), "{}", scratch.read("src/a.c"));
        scratch.ok("undo src");
        assert_eq!(scratch.read("src/a.c"), edit(SCALING));
    }
}

#[test]
fn converting_again_changes_nothing_where_it_would_lose_an_edit() {
    let scratch = Scratch::with(&[("src/a.c", SCALING)]);
    let convert = "convert src --to opencl --in-place";
    scratch.ok(convert);
    for (file, from, to, complaint) in [
        ("src/a.c", "(a, n))", "(a, n / 2))", "a.c:5"),
        ("src/a_launch.c", ".line = 4", ".line = 6", "a_launch.c"),
    ] {
        let written = scratch.read(file);
        assert_has(&written, from);
        scratch.write(file, written.replace(from, to));
        let edited = scratch.tree("src");
        assert_has(&scratch.expect(2, convert).stderr, complaint);
        assert!(scratch.tree("src") == edited);
        scratch.write(file, written);
    }
}

#[test]
fn a_kernel_that_is_taken_over_is_kept_verified_and_tied_to_its_loop() {
    let scratch = Scratch::with(&[("a.c", SCALING)]);
    let (convert, own) = ("convert a.c --to opencl -o out", "omp2gpu-kernels/scale_kernel.cl");
    scratch.ok(convert);
    let generated = scratch.read("out/a_kernels.cl");
    let kernel = &generated[generated.find("/* The loop at").unwrap()..];
    scratch.write(own, kernel.replace("2.0 * i", "i + (double)i"));
    scratch.write("a.c", format!("/* A new first line. */\n{SCALING}"));
    scratch.ok(convert);
    assert_has(&scratch.read("out/a_kernels.cl"), "i + (double)i");

    scratch.write(own, kernel.replace("2.0 * i", "i == 400 ? 0 : 2.0 * i"));
    let verdict = scratch.expect(1, &format!("verify a.c --to opencl {}", quickly())).stdout;
    assert_has(&verdict, "`a`, index 400");

    scratch.write("a.c", SCALING.replace("2.0", "4.0"));
    let complaint = scratch.expect(2, convert).stderr;
    assert_has(&complaint, "may be out of date");
    let fingerprint = Regex::new("Fingerprint [0-9a-f]{8}").unwrap();
    scratch
        .write(own, &*fingerprint.replace(kernel, fingerprint.find(&complaint).unwrap().as_str()));
    scratch.ok(convert);
}

#[test]
fn a_template_from_a_folder_takes_the_place_of_the_built_in_one() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    let convert = "convert a.c --to cuda -o out --templates mine";
    scratch.ok("templates mine");
    let name = "mine/launch/launcher.tera";
    scratch
        .write(name, format!("/* Ours: line {{{{ launcher.line }}}}. */\n{}", scratch.read(name)));
    scratch.ok(convert);
    assert_has(&scratch.read("out/a_launch.c"), "/* Ours: line ");

    scratch.write(name, "{{ launcher.no_such_field }}");
    assert_has(&scratch.expect(2, convert).stderr, "launch/launcher.tera");
}

#[test]
fn cuda_keeps_the_users_classes_and_lines_unless_a_name_is_unaccounted_for() {
    let source = include_str!("../../corpus/cpp/classes_kept_as_written.cpp");
    let scratch = Scratch::with(&[("a.cpp", source)]);
    scratch.ok("convert a.cpp --to cuda -o out");
    let kernels = scratch.read("out/a_kernels.cu");
    for kept in [
        "{ w = w * w + c; k++; }",
        "template <class T> __device__ T Cx<T>::norm() const",
        "q[k] = q.m * k + i;",
    ] {
        assert_has(&kernels, kept);
    }
    assert!(!kernels.contains("ostream") && !kernels.contains("TWICE"), "{kernels}");
}
