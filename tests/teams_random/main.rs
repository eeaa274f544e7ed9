//! Converts generated programs in which the team shows: thread numbers that travel through memory,
//! slots, schedules and teams of one. One source file holds many programs.
//! `TEAM_SEEDS=FIRST..END` runs other seeds than the usual one.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::seeded::{build_converted, build_original, check_seeds, compare};
use support::{command, omp2gpu, succeed};

#[test]
fn what_a_program_sees_of_its_team_stays_the_same() {
    let counts = check_seeds("TEAM_SEEDS", 0..1, check);
    let (programs, converted) = (counts.len() * generate::PROGRAMS, counts.iter().sum::<usize>());
    println!("{converted} loops of {programs} programs were converted");
    assert!(converted * 3 >= programs, "too many programs stayed on the CPU");
}

/// Gives the number of converted loops.
fn check(seed: u64, folder: &Path) -> Result<usize, String> {
    build_original(folder, &generate::source(seed), &["-fopenmp"])?;
    build_converted(folder, &["--keep-serial-loops"])?;
    compare(folder, command("out/random", folder), "1")?;
    if compare(folder, command("out/random", folder), "3")?.launches == 0 {
        return Err("no kernel ran".into());
    }
    let report = succeed(omp2gpu(folder).args(["check", "random.c", "--format", "json"]))?;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let loops = report["loops"].as_array().into_iter().flatten();
    Ok(loops.filter(|it| it["status"] == "device").count())
}
