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

    let text = scratch.expect(1, "check src --strict").stdout;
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
    scratch.ok("diff src --to opencl --html page.html");
    let page = scratch.read("page.html");
    assert!(!page.contains("<i>") && !page.contains(" src=") && !page.contains("<link"));
    let driver = r#"<script>
        const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.offsetParent);
        const set = (id, value) => {
            Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("input"));
            return shown("article:not([data-status=support])").length + "/" + shown("nav a").length;
        };
        const arrows = shown(".on-host .arrow").map((arrow) => arrow.textContent);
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
    assert_has(&scratch.run("", &chromium), "<title>seen a 3/2 1/1 2/1 1/1 0/0 1</title>");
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
