//! `verify` fails what is wrong or unproven, and passes what is right.

use regex::Regex;

use crate::running::quickly;
use crate::scratch::{SQUARES, Scratch, assert_has};
use crate::support;

fn converted(source: &str) -> (Scratch, String) {
    let scratch = Scratch::with(&[("a.c", source)]);
    scratch.ok("convert a.c --to opencl -o out");
    (scratch, format!("verify a.c --to opencl -o out --as-is {}", quickly()))
}

/// Without its copy, each read finds a value that is tiny, or that leads to the same output.
const QUIET_READS: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(void) {
    double *charge = calloc(500, 8), *same = calloc(500, 8), *low = calloc(500, 8);
    int *marks = calloc(500, 4);
#pragma omp parallel for
    for (int i = 0; i < 500; i++) {
        charge[i] = i * 1.602e-19;
        same[i] = 0;
        low[i] -= 1.0 / (i + 1);
        marks[i] += i;
    }
    printf("%g\n", charge[5]);
    puts(same[7] != 0 ? "changed" : "same");
    puts(low[3] > 0 ? "high" : "low");
    puts(marks[9] < 0 ? "negative" : "natural");
    return 0;
}
"#;

#[test]
fn each_removed_fetch_is_found_and_its_array_named() {
    let (scratch, verify) = converted(QUIET_READS);
    assert_has(&scratch.ok(&verify), "No output depends on stale data");
    let text = scratch.read("out/a.c");
    let call = Regex::new(r"omp2gpu_host_reads\w*\(&?(\w+)[^;]*;").unwrap();
    assert_eq!(call.find_iter(&text).count(), 4, "{text}");
    for found in call.captures_iter(&text) {
        scratch.write("out/a.c", text.replace(&found[0], ""));
        let report = scratch.expect(1, &verify).stdout;
        assert_has(&report, &format!("stale data of `{}`, which a.c:6 writes.", &found[1]));
    }
}

#[test]
fn a_wrong_count_beside_huge_numbers_is_no_cancellation() {
    let (scratch, verify) = converted(
        r#"static double big[1000], counts[1000], in[1000];
int main(void) {
    for (int i = 0; i < 1000; i++) in[i] = 1e18 / (i + 3);
#pragma omp parallel for
    for (int i = 0; i < 1000; i++) {
        big[i] = in[i] * 1.1;
        counts[i] += 9.0;
    }
    return 0;
}
"#,
    );
    let kernels = scratch.read("out/a_kernels.cl");
    scratch.write("out/a_kernels.cl", kernels.replace("9.0", "4.0"));
    assert_has(&scratch.expect(1, &verify).stdout, "CPU:    9\n    device: 4\n");
}

/// Timings, a rate, a seed from the clock, and the last bits of math functions laid bare.
const NOISY: &str = r#"#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double x[5000], reference[5000], error[5000];
int main(void) {
    srand(clock());
    for (int i = 0; i < 5000; i++) {
        x[i] = rand() / (double)RAND_MAX;
        reference[i] = exp(sin(x[i])) + pow(x[i], 1.3);
    }
    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    double start = omp_get_wtime(), worst = 0;
#pragma omp parallel for
    for (int i = 0; i < 5000; i++)
        error[i] = exp(sin(x[i])) + pow(x[i], 1.3) - reference[i];
    double seconds = omp_get_wtime() - start;
    clock_gettime(CLOCK_MONOTONIC, &after);
    printf("%ld ns\n", after.tv_nsec - before.tv_nsec);
    for (int i = 0; i < 5000; i++) worst = fmax(worst, fabs(error[i]));
    printf("%.1f s %9.6f s %12.1f per s\nerror %e of %f\n", seconds, seconds, 5000 / seconds, worst, x[9]);
    return 0;
}
"#;

#[test]
fn timings_and_rounding_errors_pass_and_a_small_fault_does_not() {
    let (scratch, verify) = converted(NOISY);
    let report = scratch.ok(&verify);
    assert_has(&report, "own rounding error, in 1 line:\n    error 0.0");
    assert_has(&report, "rounding moves them as far");
    assert!(!report.contains("not compared"), "{report}");
    let kernels = scratch.read("out/a_kernels.cl");
    scratch.write("out/a_kernels.cl", kernels.replace("1.3", "1.300000000001"));
    assert_has(&scratch.expect(1, &verify).stdout, "differs from its loop");
    assert_has(
        &scratch.expect(1, &format!("{verify} --kernels none")).stdout,
        "The results differ",
    );
}

#[test]
fn nothing_is_verified_unless_the_original_succeeds_and_a_kernel_runs() {
    let early =
        "main(int count, char **words)\n{\n    if (count < 3) return puts(words[0]), 2 - count;";
    let (scratch, verify) = converted(&SQUARES.replace("main(void)\n{", early));
    assert_has(&scratch.expect(1, &verify).stdout, "the original ends with exit status: 1");
    assert_has(&scratch.expect(1, &format!("{verify} -- one")).stdout, "no kernel ran");
    scratch.ok(&format!("{verify} -- one two"));
}

#[test]
fn kernels_of_plain_directives_are_counted() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    let verify = "verify a.c --to omp-offload";
    let on_device = support::CLANG.map(|it| format!("--make '{it}'")).join(" ");
    assert_has(&scratch.ok(&format!("{verify} {on_device}")), "Ran 2 kernels");
    let on_host = "--make CC=gcc --make OFFLOAD_FLAGS=-foffload=disable";
    assert_has(&scratch.expect(1, &format!("{verify} {on_host}")).stdout, "no kernel ran");
}
