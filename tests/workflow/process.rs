//! How converted programs end, and what they do at the device's limits.

use itertools::Itertools;

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support::{self, Finished};

fn convert_and_run(source: &str, variables: &[&str]) -> (Finished, serde_json::Value) {
    let scratch = Scratch::with(&[("a.c", source)]);
    scratch.ok("convert a.c --to opencl -o out");
    scratch.make("out", variables);
    let mut program = support::command("out/a", &scratch.path(""));
    let done =
        support::finish(program.envs([("OMP2GPU_OFFLOAD", "always"), ("OMP2GPU_STATS", "stats")]));
    (done, serde_json::from_str(&scratch.read("stats")).unwrap())
}

#[test]
fn a_process_outlives_main_until_its_last_thread_ends() {
    let start = r#"#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static void *late(void *unused) { usleep(300000); puts("late"); return unused; }
static void farewell(void) { puts("farewell"); }
"#;
    let end = "pthread_t thread;\npthread_create(&thread, 0, late, 0);\natexit(farewell);\npthread_exit(0)";
    let (done, stats) =
        convert_and_run(&format!("{start}{}", SQUARES.replace("return 0", end)), &[]);
    assert_eq!((done.status, done.stdout), (Some(0), format!("{SQUARES_OUTPUT}late\nfarewell\n")));
    assert_eq!(stats["launches"], 2);
}

#[test]
fn statistics_survive_a_change_of_folder_and_an_immediate_exit() {
    let source = SQUARES.replace("return 0", "_exit(chdir(\"out\") + 3)");
    let (done, stats) = convert_and_run(&format!("#include <unistd.h>\n{source}"), &[]);
    assert_eq!((done.status, &stats["launches"]), (Some(3), &2.into()));
}

#[test]
fn fast_math_keeps_no_loop_on_the_cpu() {
    let (done, stats) = convert_and_run(SQUARES, &["CFLAGS=-Ofast"]);
    assert_eq!((done.stdout.as_str(), &stats["launches"]), (SQUARES_OUTPUT, &2.into()));
}

/// PoCL allows 1,024 bytes of arguments, and each array takes 16.
#[test]
fn a_loop_over_too_many_arrays_falls_back() {
    let each = |text: &str| (0..80).map(|at| text.replace('@', &at.to_string())).join("");
    let source = format!(
        r#"#include <stdio.h>
static double {}sum[100];
int main(void) {{
    for (int step = 0; step < 3; step++) {{
#pragma omp parallel for
        for (int i = 0; i < 100; i++) sum[i] += i;
#pragma omp parallel for
        for (int i = 0; i < 100; i++) {{ {} }}
    }}
    printf("%.0f %.0f\n", sum[9], a79[9]);
}}
"#,
        each("a@[100], "),
        each("a@[i] = sum[i] + @; ")
    );
    let (done, stats) = convert_and_run(&source, &[]);
    assert_eq!((done.stdout.as_str(), done.stderr.lines().count()), ("27 106\n", 1));
    assert_has(&done.stderr, "bytes of arguments, and the device allows 1024");
    assert_eq!((&stats["launches"], &stats["host_fallbacks"]), (&3.into(), &3.into()));
}

#[test]
fn the_runtime_is_told_the_size_of_constant_tables() {
    let table = "static const double weights[50] = {1, 2, 3};\n";
    let source = table.to_owned() + &SQUARES.replace("i * 2.0", "weights[i % 50]");
    let scratch = Scratch::with(&[("a.c", &source)]);
    scratch.ok("convert a.c --to opencl -o out");
    assert_has(&scratch.read("out/a_launch.c"), ".constant_bytes = 400");
}
