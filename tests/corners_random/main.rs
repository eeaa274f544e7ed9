//! Converts generated programs about C's corners: signs, wrapping, narrowing, the forms of loops,
//! pointers at an edge, the order of evaluation and rounding. One source file holds many programs.
//! `CORNER_SEEDS=FIRST..END` runs other seeds than the usual one, on all cores.

mod integers;
mod patterns;
mod subscripts;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::seeded::{build_converted, build_original, check_seeds, compare};
use support::{Random, command};

const PROGRAMS: usize = 50;
/// Each program calls `stir` and `sum_up` beside its own kernel.
const SHARED_LAUNCHES: usize = 2 * PROGRAMS;

#[test]
fn corners_of_c_keep_their_meaning() {
    let counts = check_seeds("CORNER_SEEDS", 0..1, check);
    let (programs, launched) = (counts.len() * PROGRAMS, counts.iter().sum::<usize>());
    println!("{launched} of {programs} programs ran their kernel on the device");
    assert!(launched * 3 >= programs * 2, "too many programs stayed on the CPU");
}

/// Gives the number of programs that launched their kernel.
fn check(seed: u64, folder: &Path) -> Result<usize, String> {
    // The sanitiser would show a fault of the generator's.
    let flags = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"];
    build_original(folder, &source(seed), &flags)?;
    build_converted(folder, &["--keep-serial-loops"])?;
    let counts = compare(folder, command("out/random", folder), "3")?;
    Ok(counts.launches.saturating_sub(SHARED_LAUNCHES))
}

fn source(seed: u64) -> String {
    let (mut random, mut calls) = (Random::new(seed), String::new());
    let mut text = include_str!("prelude.c").to_owned();
    for number in 0..PROGRAMS {
        let write = if number % 5 == 4 { patterns::program } else { subscripts::program };
        let program = write(&mut random, number);
        text += &program.definitions;
        calls += &format!("{}\nprintf(\"program {number}: %u\\n\", digest);\n", program.calls);
    }
    text + &format!(
        "int main(int count, char **words)\n{{\nint zero = count - 1;\nprepare();\n{calls}}}\n"
    )
}
