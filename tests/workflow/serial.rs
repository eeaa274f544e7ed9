//! How loops without a pragma are reported, and the ways to keep them on the CPU.

use crate::scratch::{Scratch, assert_has};

/// The copy on line 12 can move.
const STEPS: &str = r#"#include <stdio.h>
static double old[5000], next[5000];
int main(void)
{
    for (int i = 0; i < 5000; i++)
        old[i] = i;
    for (int step = 0; step < 10; step++) {
#pragma omp parallel for
        for (int i = 0; i < 5000; i++)
            next[i] = 0.5 * old[4999 - i] + 1.0;
        /* the copy */
        for (int i = 0; i < 5000; i++)
            old[i] = next[i];
    }
    printf("%.6f\n", old[7]);
    return 0;
}
"#;

fn moved(scratch: &Scratch, options: &str) -> Vec<u64> {
    let report = scratch.json(&format!("check a.c --strict --format json {options}"));
    assert!(report["loops"].as_array().unwrap().len() == 1, "{report}");
    let only_copies =
        report["diagnostics"].as_array().unwrap().iter().all(|it| it["code"] == "OG503");
    assert!(report["totals"]["device"] == 1 && only_copies, "{report}");
    let loops = report["serial_loops"].as_array().unwrap().iter();
    loops.map(|each| each["line"].as_u64().unwrap()).collect()
}

#[test]
fn every_report_shows_a_serial_loop() {
    let scratch = Scratch::with(&[("a.c", STEPS)]);
    assert_eq!(moved(&scratch, ""), [12]);
    assert_has(&scratch.ok("check a.c"), "a.c:12 in main: has no pragma");
    assert_has(&scratch.ok("diff a.c --to cuda"), "The loop at line 12: i on x.");
    scratch.ok("diff a.c --to cuda --html page.html");
    assert_has(&scratch.read("page.html"), "no pragma");
}

#[test]
fn a_serial_loop_can_be_kept_on_the_cpu() {
    let scratch = Scratch::with(&[("a.c", STEPS)]);
    assert!(moved(&scratch, "--keep-serial-loops").is_empty());
    for mark in ["/* omp2gpu: skip */", "#pragma omp2gpu skip"] {
        scratch.write("a.c", STEPS.replace("/* the copy */", mark));
        assert!(moved(&scratch, "").is_empty(), "{mark}");
    }
    scratch.write("a.c", STEPS);
    scratch.write("omp2gpu.toml", "version = 1\nkeep-serial-loops = true\n");
    assert!(moved(&scratch, "").is_empty());
}

#[test]
fn review_asks_about_a_serial_loop() {
    let scratch = Scratch::with(&[("a.c", STEPS)]);
    let review = "printf 'a\\ns\\n' | \"$0\" review a.c --to opencl";
    let asked = scratch.run("", &["sh", "-c", review, env!("CARGO_BIN_EXE_omp2gpu")]);
    assert_has(&asked, "Loop 2 of 2");
    scratch.write("a.c", format!("\n\n{STEPS}"));
    assert!(moved(&scratch, "").is_empty());
}

#[test]
fn plain_offload_directives_stay_plain() {
    let scratch = Scratch::with(&[("a.c", STEPS)]);
    assert!(moved(&scratch, "--to omp-offload").is_empty());
    scratch.ok("convert a.c --to omp-offload -o out");
    assert!(!scratch.path("out/omp2gpu/omp2gpu.h").exists());
}

#[test]
fn verify_compares_a_serial_loop() {
    let scratch = Scratch::with(&[("a.c", STEPS)]);
    assert_has(&scratch.ok("verify a.c --to opencl"), "2 loops, in 20 of 20 runs");
}
