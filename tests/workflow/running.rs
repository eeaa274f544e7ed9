//! `run`, `verify`, `review` and `doctor`.

use crate::scratch::{SQUARES, SQUARES_OUTPUT, Scratch, assert_has};
use crate::support;

/// The option that spares a test the build of the runtime.
pub fn quickly() -> String {
    format!("--make '{}'", support::prebuilt_runtime(false).unwrap())
}

#[test]
fn run_passes_arguments_and_status_through() {
    let echoing = SQUARES.replace("main(void)", "main(int n, char **words)");
    let echoing = echoing.replace("return 0", "puts(words[n - 1]);\n    return 7");
    let scratch = Scratch::with(&[("src/one.c", &echoing), ("src/two.c", SQUARES)]);
    assert_has(&scratch.expect(2, "run src --to opencl").stderr, "--program: one, two");
    let done =
        scratch.expect(7, "run src --to opencl --program one --launcher 'nice -n1' -- -x 'a b'");
    assert_eq!(done.stdout, format!("{SQUARES_OUTPUT}a b\n"));
}

#[test]
fn verify_excuses_only_what_the_original_varies() {
    let varying = SQUARES.replace("return 0", "printf(\"process %d\\n\", getpid());\n    return 0");
    let scratch = Scratch::with(&[("a.c", &format!("#include <unistd.h>\n{varying}"))]);
    let report = scratch.ok(&format!("verify a.c --to opencl {}", quickly()));
    for part in
        ["The results agree", "not compared, in 1 line:\n    process", "speed-up", "kernels on"]
    {
        assert_has(&report, part);
    }
    assert!(!report.contains("warning"), "{report}");
}

#[test]
fn verify_catches_a_broken_kernel_and_a_removed_copy() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    scratch.ok("convert a.c --to opencl -o out");
    let verify = format!("verify a.c --to opencl -o out --as-is {}", quickly());
    let kernels = support::files_ending_in("cl", &scratch.path("out"))[0].display().to_string();
    for (file, sound, broken) in
        [(&*kernels, "2.0", "2.5"), ("out/a.c", "omp2gpu_host_reads", "(void)sizeof")]
    {
        let text = scratch.read(file);
        assert_has(&text, sound);
        scratch.write(file, text.replace(sound, broken));
        assert_has(&scratch.expect(1, &verify).stdout, "original:  1313400.0 14.0");
        scratch.write(file, text);
    }
    scratch.ok(&verify);
}

/// The host changes one element between two loops, and the output shows nothing of the arrays.
const SILENT: &str = "#include <stdlib.h>
struct cell { int tag; double heat; };
int main(void) {
    double *a = malloc(300 * sizeof *a);
    struct cell *cells = malloc(300 * sizeof *cells);
#pragma omp parallel for
    for (int i = 0; i < 300; i++) a[i] = i < 40 ? 1.0 : 3.5;
    a[77] = 9;
#pragma omp parallel for
    for (int i = 0; i < 300; i++) cells[i].heat = a[i];
    return 0;
}
";

#[test]
fn verify_names_the_loop_the_array_and_the_index() {
    let scratch = Scratch::with(&[("a.c", SILENT)]);
    scratch.ok("convert a.c --to opencl -o out");
    let verify = format!("verify a.c --to opencl -o out --as-is {}", quickly());
    assert_has(&scratch.ok(&verify), "The kernels agree with their loops: 2 loops");
    let kernels = support::files_ending_in("cl", &scratch.path("out"))[0].display().to_string();
    let faults: [(&str, _, _, &[_]); 2] = [
        (&kernels, "3.5", "3.6", &["a.c:6 differs", "`a`, index 40\n"]),
        (
            "out/a.c",
            "omp2gpu_host_overwrites",
            "(void)sizeof",
            &["a.c:9 differs", "`cells`, index 77, member .heat", "A copy is missing"],
        ),
    ];
    for (file, sound, broken, findings) in faults {
        let text = scratch.read(file);
        assert_has(&text, sound);
        scratch.write(file, text.replace(sound, broken));
        let report = scratch.expect(1, &verify).stdout;
        findings.iter().for_each(|finding| assert_has(&report, finding));
        scratch.write(file, text);
    }
}

#[test]
fn verify_compares_each_instance_of_a_template() {
    let case = support::repository().join("corpus/cpp/templates_at_two_types");
    let verify = format!("verify '{}' --to opencl {}", case.display(), quickly());
    assert_has(&Scratch::with(&[]).ok(&verify), "agree with their loops: 3 loops, in 6 of 6 runs");
}

#[test]
fn verify_takes_no_comfort_from_two_silent_failures() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    let verify = format!("verify a.c --to opencl --launcher false {}", quickly());
    assert_has(&scratch.expect(1, &verify).stdout, "Nothing was verified: the original ends");
}

#[test]
fn verify_compares_files_and_feeds_input() {
    let writing = "fprintf(fopen(\"result\", \"w\"), \"%d %f\\n\", getchar(), a[3]);\n    return 0";
    let scratch =
        Scratch::with(&[("a.c", &SQUARES.replace("return 0", writing)), ("in", "A"), ("old", "")]);
    let verify = format!("verify a.c --to opencl --stdin in {}", quickly());
    assert_has(&scratch.ok(&format!("{verify} --compare result")), "2 lines");
    assert_eq!(scratch.read("result"), "65 6.000000\n");
    assert_has(&scratch.expect(2, &format!("{verify} --compare old")).stderr, "did not write");
}

#[test]
fn review_in_a_terminal_saves_choices_that_outlast_other_edits() {
    let scratch = Scratch::with(&[("a.c", SQUARES)]);
    let review = |options: &[&str], dialogue: &[(&str, &str)]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_omp2gpu"));
        command
            .current_dir(scratch.path(""))
            .args(["review", "a.c", "--to", "opencl"])
            .args(options);
        let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
        for (prompt, answer) in dialogue {
            terminal.exp_string(prompt).unwrap();
            terminal.send_line(answer).unwrap();
        }
        terminal.exp_eof().unwrap()
    };
    let ending =
        review(&[], &[("Loop 1 of 2", "what"), ("Loop 1 of 2", "a"), ("Loop 2 of 2", "s")]);
    assert_has(&ending, "data also moves for");
    assert_has(&review(&[], &[]), "1 on the device, 1 on the CPU");

    scratch.write("a.c", format!("/* a new first line */\n{SQUARES}"));
    assert_eq!(scratch.statuses("a.c"), ["device", "host"]);
    scratch.write("a.c", SQUARES.replace("a[i] * a[i]", "a[i]"));
    assert_has(&scratch.expect(0, "check a.c").stderr, "no longer skipped");
    review(&["--again"], &[("Loop 1 of 2", "s"), ("Loop 2 of 2", "q")]);
    assert_eq!(scratch.statuses("a.c"), ["host", "device"]);
}

#[test]
fn doctor_names_what_is_there_and_what_to_install() {
    let scratch = Scratch::with(&[]);
    let doctor =
        |setting| scratch.run("", &["env", setting, env!("CARGO_BIN_EXE_omp2gpu"), "doctor"]);
    assert_has(&doctor("CC=cc"), "found   devices");
    assert_has(&doctor("CC=false"), "missing C with OpenMP");
}

const REPORTING: &str = r#"#include <stdio.h>
#include "grid/show.h"
static double v[20000];
int main(void)
{
    for (int step = 0; step < 3; step++) {
#pragma omp parallel for
        for (int i = 0; i < 20000; i++) v[i] += i;
        printf("%d\n", __LINE__);
        show(v);
#pragma omp parallel for
        for (int i = 0; i < 20000; i++) v[i] *= 2;
        printf("%g\n", v[7]);
    }
}
"#;
const SHOW: &str = "static void show(const double *v)\n{\n    fwrite(v, 8, 20000, tmpfile());\n}\n";

#[test]
fn the_profile_and_the_trace_name_the_lines_of_the_original() {
    let scratch = Scratch::with(&[("src/a.c", REPORTING), ("src/grid/show.h", SHOW)]);
    scratch.ok("convert src --to opencl -o out");
    scratch.make("out", &[]);
    let mut run = crate::support::command(scratch.path("out/a"), &scratch.path(""));
    run.envs([("OMP2GPU_OFFLOAD", "always"), ("OMP2GPU_PROFILE", "1"), ("OMP2GPU_TRACE", "trace")]);
    let profile = crate::support::finish(&mut run).stderr;
    let words = profile.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in ["1 160000 0 v a.c:7", "3 0 480000 v grid/show.h:3", "v a.c:13", "3 0 a.c:11"] {
        assert_has(&words, row);
    }
    let trace: serde_json::Value = serde_json::from_str(&scratch.read("trace")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count =
        |name: &str| events.iter().filter(|it| it["name"] == name && it["ph"] == "X").count();
    assert_eq!((count("a.c:7"), count("v for grid/show.h:3")), (3, 3), "{trace}");
}
