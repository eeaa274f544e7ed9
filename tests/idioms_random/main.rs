//! Converts generated programs whose loops mix library calls, atomics, locks, recursion, flags and
//! statements for the host. One source file holds many programs.
//! `IDIOM_SEEDS=FIRST..END` runs other seeds than the usual two.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::command;
use support::seeded::{build_converted, build_original, check_seeds, compare};

#[test]
fn idioms_give_the_same_results_in_any_mixture() {
    let launches = check_seeds("IDIOM_SEEDS", 0..2, check);
    let runs = launches.len() * generate::PROGRAMS * generate::ROUNDS;
    // Each run starts with a launch that fills its array.
    let moved = launches.iter().sum::<usize>().saturating_sub(runs);
    println!("{moved} of {runs} runs were on the device");
    assert!(moved * 4 >= runs, "too many programs stayed on the CPU");
}

/// Gives the number of launches.
fn check(seed: u64, folder: &Path) -> Result<usize, String> {
    build_original(folder, &generate::source(seed), &["-fopenmp"])?;
    build_converted(folder, &["--keep-serial-loops"])?;
    compare(folder, command("out/random", folder), "3")?;
    Ok(compare(folder, command("out/random", folder), "1")?.launches)
}
