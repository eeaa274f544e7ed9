//! Converts generated programs that mix kernels with every kind of host access, and compares what
//! they print with the originals. `TRANSFER_SEEDS=FIRST..END` runs other seeds than the usual few.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use support::command;
use support::seeded::{build_converted, build_original, check_seeds, compare};

#[test]
fn converted_programs_print_what_their_originals_do() {
    check_seeds("TRANSFER_SEEDS", 0..3, |seed, folder| {
        build_original(folder, &generate::program(seed), &["-fopenmp"])?;
        build_converted(folder, &[])?;
        let counts = compare(folder, command("out/random", folder), "2")?;
        if counts.launches == 0 { Err("no kernel ran".to_owned()) } else { Ok(()) }
    });
}
