//! What `check`, `diff`, `explain` and the help print.

use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use crate::scratch::{PRINTING, SQUARES, Scratch, assert_has};
use crate::support;

fn two_files() -> Scratch {
    Scratch::with(&[("src/a.c", SQUARES), ("src/b <i>.c", PRINTING)])
}

#[test]
fn check_gives_a_verdict_for_each_loop() {
    let scratch = two_files();
    let report = scratch.json("check src --format json");
    let (first, last) = (&report["loops"][0], &report["loops"][2]);
    assert!(first["file"] == "src/a.c" && first["line"] == 9 && first["code"].is_null(), "{first}");
    assert!(last["status"] == "host" && last["line"] == 4 && last["reason"].is_string(), "{last}");
    let code = last["code"].as_str().unwrap();
    assert_eq!(report["totals"]["by_code"][code], 1);

    let text = scratch.expect(1, "check src --strict --verbose").stdout;
    for part in [
        "src/a.c:12 in main: runs on the device",
        "src/a.c:15 reads a",
        code,
        "2 on the device, 1 on the CPU",
    ] {
        assert_has(&text, part);
    }
    assert!(!text.contains('\x1b'));
    assert_has(&scratch.ok(&format!("explain {code}")), "Remedy");

    let sarif = scratch.json("check src --format sarif");
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert!(result["ruleId"] == code && run["tool"]["driver"]["rules"][0]["id"] == code, "{sarif}");
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "src/b%20%3Ci%3E.c"
    );
}

const STEPPING: &str = r#"#include <stdio.h>
#include <stdlib.h>
static double u[400][400], noise[10], kept[4000];
static void smooth(void)
{
    for (int i = 1; i < 4000; i++) kept[i] = kept[i - 1] + u[i / 10][i % 10];
}
int main(int argc, char **argv)
{
#pragma omp parallel for
    for (int i = 0; i < 10; i++) noise[i] = rand();
    for (int step = 0; step < 100 * argc; step++) {
#pragma omp parallel for
        for (int i = 0; i < 400; i++)
            for (int j = 0; j < 400; j++) u[i][j] += noise[j % 10];
        WORK;
    }
    printf("%g %g\n", u[1][1], kept[9]);
}
"#;

#[test]
fn check_opens_with_the_costliest_obstacle() {
    let scratch = Scratch::with(&[("a.c", STEPPING)]);
    let summary =
        |work| scratch.json(&format!("check a.c '-DWORK={work}' --format json"))["summary"].take();
    let copying = summary("smooth()");
    let obstacles = copying["obstacles"].as_array().unwrap();
    let found: Vec<_> =
        obstacles.iter().map(|it| (it["code"].as_str(), it["line"].as_u64())).collect();
    assert_eq!(found, [(Some("OG503"), Some(6)), (Some("OG306"), Some(11))]);
    assert!(
        copying["time_loops"][0]["line"] == 12 && copying["time_loops"][0]["is_resident"] == false
    );
    assert!(copying["device_share"].as_f64() > Some(0.99), "{copying}");
    for harmless in ["kept[1]++", "if (step % 50 == 0) smooth()", "kept[0] += u[1][1]"] {
        assert_eq!(summary(harmless)["time_loops"][0]["is_resident"], true, "{harmless}");
    }
    assert_has(
        &scratch.ok("check a.c -DWORK=smooth()"),
        "1. host code in `smooth` has `u` copied in every step",
    );
}

#[test]
fn many_loops_with_one_cause_are_one_obstacle() {
    let each = "#pragma omp parallel for\nfor (int i = 0; i < 9; i++) a[i] = rand();\n";
    let text =
        format!("#include <stdlib.h>\nint a[9];\nint main(void) {{\n{}}}\n", each.repeat(40));
    let said = Scratch::with(&[("a.c", &text)]).ok("check a.c");
    assert_has(&said, "This keeps 40 loops on the CPU (a.c:4, a.c:6, a.c:8 and 37 more)");
    assert!(said.lines().count() < 20, "{said}");
}

#[test]
fn work_outside_loops_is_listed_and_is_not_strict() {
    let text = r#"#include <omp.h>
double a[9000], b[9000];
int threads;
static void fill(double *v, int part) { while (part < 9000) v[part] = part, part += threads; }
int main(void)
{
#pragma omp parallel
    threads = omp_get_num_threads();
#pragma omp parallel sections
    {
        fill(a, 0);
#pragma omp section
        fill(b, 0);
    }
#pragma omp parallel
    fill(a, omp_get_thread_num());
#pragma omp parallel
#pragma omp single
#pragma omp task
    fill(b, 1);
}
"#;
    let scratch = Scratch::with(&[("a.c", text)]);
    let said = scratch.expect(1, "check a.c --strict --format json").stdout;
    let report: serde_json::Value = serde_json::from_str(&said).unwrap();
    let listed = report["loops"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["line"], it["code"]));
    assert_eq!(listed.collect::<Vec<_>>(), [r#"9 "OG501""#, r#"15 "OG502""#, r#"19 "OG309""#]);
}

#[test]
fn a_parallel_loop_on_the_cpu_is_blamed_for_the_copies_of_its_callees() {
    let text = STEPPING.replace(
        "        WORK;",
        "#pragma omp parallel for\nfor (int k = 0; k < 9; k++) if (rand()) smooth();",
    );
    let report = Scratch::with(&[("a.c", &text)]).json("check a.c --format json");
    let obstacles = report["summary"]["obstacles"].as_array().unwrap();
    assert!(obstacles.len() == 1 && obstacles[0]["code"] == "OG306", "{obstacles:?}");
    assert_has(obstacles[0]["effect"].as_str().unwrap(), "Arrays are copied");
}

#[test]
fn a_missing_header_is_blamed_only_if_there_is_one() {
    let body = "void f(cell *c) {\n#pragma omp parallel for\nfor (int i = 0; i < 9; i++) ACT;\n}\n";
    let lacking = format!("#include \"cell.h\"\n{}", body.replace("ACT", "c[i].x = 1"));
    let whole = format!("typedef int cell;\n{}", body.replace("ACT", "__asm__(\"nop\")"));
    let scratch = Scratch::with(&[("a.c", &lacking), ("b.c", &whole)]);
    let remedy = |file| {
        scratch.json(&format!("check {file} --format json"))["loops"][0]["remedy"].to_string()
    };
    assert_has(&remedy("a.c"), "the header `cell.h` was not found");
    assert_has(&remedy("b.c"), "Move that code");
}

#[test]
fn every_stage_can_be_dumped() {
    let scratch = two_files();
    for (stage, pointer) in
        [("preprocess", "/0/pragmas/1"), ("sema", "/executables/0"), ("translate", "/loops/2")]
    {
        assert!(
            scratch.json(&format!("check src --dump {stage}"))["result"].pointer(pointer).is_some(),
            "{stage}"
        );
    }
}

#[test]
fn diff_shows_the_original_the_result_and_the_kernel() {
    let text = two_files().ok("diff src --to cuda");
    assert!(text.lines().any(|line| line.matches("a[i] = i * 2.0;").count() == 2), "{text}");
    for part in ["threads:", "writes a", " + ", "kernel:", "omp2gpu_host_reads"] {
        assert_has(&text, part);
    }
}

#[test]
fn the_page_filters_in_a_browser() {
    let scratch = two_files();
    let absolute = scratch.path("src").display().to_string();
    scratch.ok(&format!("diff {absolute} --to opencl --html page.html"));
    let page = scratch.read("page.html");
    assert!(!page.contains(&absolute) && page.contains("Obstacles"), "{page}");
    assert!(!page.contains("<i>") && !page.contains(" src=") && !page.contains("<link"));
    let driver = r#"<script>
        const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.offsetParent);
        const set = (id, value) => {
            Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("input"));
            return shown("article:not([data-status=support])").length + "/" + shown("nav .file").length;
        };
        const arrows = [...document.querySelectorAll(".direction")].map((it) => it.textContent);
        document.title = ["seen", arrows, set("kind", ""), set("kind", "host"), set("kind", "device"),
            set("search", "REDUCTION(+:sum"), set("search", "absent"), shown("[id=nothing]").length].join(" ");
    </script>"#;
    scratch.write("driven.html", page + driver);
    let profile = format!("--user-data-dir={}", scratch.path("profile").display());
    let mut chromium = vec!["chromium", "--headless", "--disable-gpu", "--no-first-run", &profile];
    chromium.extend([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    let is_root = scratch.path("").metadata().unwrap().uid() == 0;
    chromium.extend(is_root.then_some("--no-sandbox"));
    chromium.extend(["--dump-dom", "driven.html"]);
    assert_has(
        &scratch.run("", &chromium),
        "<title>seen to the host 3/2 1/1 2/1 1/1 0/0 1</title>",
    );
}

#[test]
fn explain_splits_a_directive() {
    let scratch = Scratch::with(&[]);
    let leaves = scratch.json("explain '#pragma omp parallel for private(x)' --format json");
    assert!(leaves[0]["leaf"] == "parallel" && leaves[1]["clauses"][0] == "private(x)", "{leaves}");
    assert_has(&scratch.expect(2, "explain 'paralel for'").stderr, "parallel");
    assert_has(&scratch.expect(2, "explain OG999").stderr, "no code");
}

#[test]
fn the_diagnostics_page_is_current() {
    let page = std::fs::read(support::repository().join("docs/diagnostics.md")).unwrap();
    let printed =
        support::omp2gpu(support::repository()).args(["explain", "--all"]).output().unwrap();
    assert!(printed.stdout == page, "run: cargo run -- explain --all > docs/diagnostics.md");
}

#[test]
fn the_manuals_name_every_option() {
    let scratch = Scratch::with(&[]);
    let manual = std::fs::read_to_string(support::repository().join("docs/commands.md")).unwrap();
    let (man_page, completions) =
        (scratch.ok("man").replace("\\-", "-"), scratch.ok("completions bash"));
    let options = regex::Regex::new(r"(?m)^ +(?:-\w, )?(--[a-z-]+)").unwrap();
    assert!(options.captures_iter(&man_page).count() > 20, "{man_page}");
    for option in options.captures_iter(&man_page) {
        assert_has(&manual, &option[1]);
        assert_has(&completions, &option[1]);
    }
}

#[test]
fn colour_follows_the_environment() {
    let scratch = two_files();
    let is_coloured = |variables: &[&str]| {
        let words = [
            &["env", "CLICOLOR_FORCE=1"],
            variables,
            &[env!("CARGO_BIN_EXE_omp2gpu"), "check", "src"],
        ];
        scratch.run("", &words.concat()).contains('\x1b')
    };
    assert!(is_coloured(&["NO_COLOR="]) && !is_coloured(&["NO_COLOR=1"]));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut explain = support::omp2gpu(support::repository());
    let done = support::finish(explain.args(["explain", "--all"]).stdout(Stdio::from(writer)));
    assert_eq!((done.status, done.stderr.as_str()), (Some(0), ""));
}
