//! Converts generated loop nests, whose inner loops may or may not be independent, and runs them
//! on the device and under Oclgrind's race detector.
//! `NEST_SEEDS=FIRST..END` runs other seeds than the usual few.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::command;
use support::seeded::{build_converted, build_original, check_seeds, compare, read};

#[test]
fn inner_loops_are_spread_only_where_they_are_independent() {
    check_seeds("NEST_SEEDS", 5..7, |seed, folder| check(&generate::program(seed, false), folder));
}

#[test]
fn so_are_those_over_tables() {
    check_seeds("NEST_SEEDS", 10..11, |seed, folder| check(&generate::program(seed, true), folder));
}

fn check(source: &str, folder: &Path) -> Result<(), String> {
    build_original(folder, source, &[])?;
    build_converted(folder, &["--strict"])?;
    if !read(folder, "out/random_kernels.cl")?.contains("OMP2GPU_FOR_Y") {
        return Err("no inner loop was spread".into());
    }
    if compare(folder, command("out/random", folder), "2")?.fallbacks > 0 {
        return Err("a loop fell back".into());
    }
    let mut simulated = command("oclgrind", folder);
    simulated.args(["--data-races", "--log", "faults.txt", "out/random"]);
    compare(folder, simulated, "2")?;
    match read(folder, "faults.txt")?.trim() {
        "" => Ok(()),
        faults => Err(faults.lines().take(12).collect::<Vec<_>>().join("\n")),
    }
}
