//! Converts generated nests that invite rewrites, about half of which would be wrong, and compares
//! the results. Odd seeds apply the rewrites in a random order, and keep whatever is proven.
//! `REWRITE_SEEDS=FIRST..END` runs other seeds than the usual two.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::seeded::{build_original, check_seeds, compare};
use support::{command, make, omp2gpu, succeed};

#[test]
fn rewritten_nests_compute_the_same() {
    let counts = check_seeds("REWRITE_SEEDS", 0..2, check);
    let rewritten: usize = counts.iter().sum();
    println!("{rewritten} nests were rewritten");
    assert!(rewritten >= counts.len(), "too few nests were rewritten");
}

fn check(seed: u64, folder: &Path) -> Result<usize, String> {
    build_original(folder, &generate::program(seed), &["-fopenmp"])?;
    let shuffle = (seed % 2 == 1).then(|| format!("--shuffle-rewrites={seed}"));
    let convert = ["convert", "random.c", "--to", "opencl", "-o", "out"];
    succeed(omp2gpu(folder).args(convert).args(&shuffle))?;
    // The prebuilt runtime would run kernels with barriers on a CPU, and PoCL 3.1 aborts on some.
    succeed(make(&folder.join("out")).arg("CFLAGS=-O0"))?;
    compare(folder, command("out/random", folder), "3")?;
    let log =
        succeed(omp2gpu(folder).args(["check", "random.c", "--dump", "passes"]).args(&shuffle))?;
    Ok(log.lines().filter(|line| line.contains("runs after")).count())
}
