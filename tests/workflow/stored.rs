//! What earlier releases wrote or read still opens, and their JSON keeps its keys.
//!
//! `stored/v1` was made with version 0.1.0, and must never be regenerated. Of `output` and
//! `in_place` it keeps the manifests, and only a few of the files that those list.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use walkdir::WalkDir;

use crate::scratch::{Scratch, assert_has};
use crate::support;

/// Copies a stored folder over one in the scratch folder.
fn unpack(scratch: &Scratch, stored: &str, folder: &str) {
    let from = support::repository().join("tests/workflow/stored/v1").join(stored);
    let entries = WalkDir::new(from).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = format!("{folder}/{}", file.relative_path().display());
        scratch.write(&name, fs::read(file.path()).unwrap());
    }
}

fn project() -> Scratch {
    let scratch = Scratch::with(&[]);
    unpack(&scratch, "project", "project");
    scratch
}

/// Each key with the way to it, and the type of each value that is not null.
fn shapes(value: &Value, path: &str) -> BTreeSet<String> {
    let below: BTreeSet<String> = match value {
        Value::Object(_) if path.ends_with("by_code") => BTreeSet::new(),
        Value::Object(members) => {
            members.iter().flat_map(|(key, it)| shapes(it, &format!("{path}.{key}"))).collect()
        }
        Value::Array(items) => {
            items.iter().flat_map(|it| shapes(it, &format!("{path}[]"))).collect()
        }
        Value::String(_) => [format!("{path}: string")].into(),
        Value::Number(_) => [format!("{path}: number")].into(),
        Value::Bool(_) => [format!("{path}: boolean")].into(),
        Value::Null => BTreeSet::new(),
    };
    below.into_iter().chain([path.to_owned()]).collect()
}

#[track_caller]
fn assert_keeps_keys(stored: &str, todays: &str) {
    let [stored, todays] =
        [stored, todays].map(|it| shapes(&serde_json::from_str(it).unwrap(), ""));
    assert_eq!(stored.difference(&todays).collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
fn settings_and_choices_are_followed() {
    let report = project().json("check project --format json");
    let loops = report["loops"].as_array().unwrap();
    assert_eq!(
        loops.iter().map(|it| &it["code"]).collect::<Vec<_>>(),
        [&Value::Null, &"OG301".into()]
    );
    assert_eq!(report["diagnostics"], Value::Array(Vec::new()));
}

#[test]
fn an_output_is_updated_and_its_statistics_keep_their_keys() {
    let scratch = project();
    unpack(&scratch, "output", "old");
    assert_has(&scratch.ok("convert project -o old"), "Updated");
    scratch.ok("convert project -o new");
    assert!(scratch.tree("old") == scratch.tree("new"));
    scratch.make("old", &[]);
    assert_eq!(scratch.run("old", &["env", "OMP2GPU_STATS=stats", "./a"]), "9900.0 14.0\n");
    assert_keeps_keys(include_str!("stored/v1/stats.json"), &scratch.read("old/stats"));
}

#[test]
fn edits_to_an_output_are_spared() {
    let scratch = project();
    unpack(&scratch, "output", "old");
    scratch.write("old/a_launch.c", "edited");
    assert_has(&scratch.expect(2, "convert project -o old").stderr, "old/a_launch.c");
}

#[test]
fn a_conversion_in_place_is_undone() {
    let scratch = project();
    let before = scratch.tree("project");
    unpack(&scratch, "in_place", "project");
    assert_has(&scratch.expect(2, "check project").stderr, "already");
    assert_has(&scratch.ok("undo project"), "Restored 1 file");
    assert!(scratch.tree("project") == before);
}

#[test]
fn the_json_of_check_keeps_its_keys() {
    let scratch = Scratch::with(&[("p2/other.c", "#pragma omp nonsense\n"), ("p2/binary.c", "\0")]);
    unpack(&scratch, "project", "p2");
    fs::remove_file(scratch.path("p2/omp2gpu-review.toml")).unwrap();
    scratch.write("p2/omp2gpu.toml", scratch.read("p2/omp2gpu.toml").replace("compile-", "# "));
    let todays = scratch.expect(2, "check p2 --format json").stdout;
    assert_keeps_keys(include_str!("stored/v1/check.json"), &todays);
}
