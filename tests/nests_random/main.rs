//! Converts generated loop nests, whose inner loops may or may not be independent, and runs them
//! on the device and under Oclgrind's race detector.
//! `NEST_SEEDS=FIRST..END` runs other seeds than the usual few.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::Path;

use support::{command, make, omp2gpu, prebuilt_runtime, succeed};

#[test]
fn inner_loops_are_spread_only_where_they_are_independent() {
    check_seeds(seeds(5..7), false);
}

#[test]
fn so_are_those_over_tables() {
    check_seeds(seeds(10..11), true);
}

fn check_seeds(seeds: Range<u64>, has_tables: bool) {
    let failures: Vec<String> = seeds.filter_map(|seed| check(seed, has_tables).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("NEST_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("NEST_SEEDS should be FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The folder of a program that fails is kept.
fn check(seed: u64, has_tables: bool) -> Result<(), String> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(folder.path().join("nests.c"), generate::program(seed, has_tables)).unwrap();
    let outcome = compare(folder.path());
    outcome.map_err(|error| format!("seed {seed}, in {}: {error}", folder.keep().display()))
}

fn compare(folder: &Path) -> Result<(), String> {
    succeed(command("cc", folder).args(["nests.c", "-o", "serial"]))?;
    let expected = succeed(&mut command("./serial", folder))?;
    succeed(
        omp2gpu(folder).args(["convert", "nests.c", "--to", "opencl", "-o", "out", "--strict"]),
    )?;
    succeed(make(&folder.join("out")).arg(prebuilt_runtime(false)?).arg("CFLAGS=-O0"))?;
    let mut run = command("oclgrind", folder);
    run.args(["--data-races", "--log", "faults.txt", "out/nests"]);
    for mut run in [command("out/nests", folder), run] {
        let printed =
            succeed(run.env("OMP2GPU_OFFLOAD", "always").env("OMP2GPU_STATS", "stats.json"))?;
        if let Some(lines) = printed.lines().zip(expected.lines()).find(|(new, old)| new != old) {
            return Err(format!("converted and original differ: {lines:?}"));
        }
    }
    let read = |name: &str| {
        std::fs::read_to_string(folder.join(name)).map_err(|error| format!("{name}: {error}"))
    };
    let stats: serde_json::Value = serde_json::from_str(&read("stats.json")?).unwrap();
    match read("faults.txt")?.trim() {
        "" if stats["host_fallbacks"] != 0 => Err(format!("a loop fell back: {stats}")),
        "" if !read("out/nests_kernels.cl")?.contains("THREAD_Y") => {
            Err("no inner loop was spread".into())
        }
        "" => Ok(()),
        faults => Err(faults.lines().take(12).collect::<Vec<_>>().join("\n")),
    }
}
