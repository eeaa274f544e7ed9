//! What the random testers share: seeds, a folder for each, and the run of a converted program.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use super::{command, make, omp2gpu, prebuilt_runtime, succeed};

/// Checks the seeds that `variable` gives as `FIRST..END`, or else the usual ones, on all cores.
/// The folder of a seed that fails is kept.
pub fn check_seeds<T: Send>(
    variable: &str,
    usual: Range<u64>,
    check: impl Fn(u64, &Path) -> Result<T, String> + Sync,
) -> Vec<T> {
    let seeds = std::env::var(variable).map_or(usual, |text| {
        let (first, end) = text.split_once("..").expect("seeds should be FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let in_folder = |seed| {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        check(seed, folder.path()).map_err(|error| {
            eprintln!("seed {seed}, in {}: {error}\n", folder.keep().display());
        })
    };
    let outcomes: Vec<_> = seeds.into_par_iter().map(in_folder).collect();
    let failures = outcomes.iter().filter(|it| it.is_err()).count();
    assert!(failures == 0, "{failures} of {} seeds failed", outcomes.len());
    outcomes.into_iter().flatten().collect()
}

/// Writes `source` to `random.c`, and builds it with `flags` as `original`.
pub fn build_original(folder: &Path, source: &str, flags: &[&str]) -> Result<(), String> {
    std::fs::write(folder.join("random.c"), source).unwrap();
    succeed(command("cc", folder).args(flags).args(["-w", "random.c", "-o", "original", "-lm"]))?;
    Ok(())
}

/// Converts `random.c` with `options`, and builds it as `out/random`.
pub fn build_converted(folder: &Path, options: &[&str]) -> Result<(), String> {
    let convert = ["convert", "random.c", "--to", "opencl", "-o", "out"];
    succeed(omp2gpu(folder).args(convert).args(options))?;
    succeed(make(&folder.join("out")).arg(prebuilt_runtime(false)?).arg("CFLAGS=-O0"))?;
    Ok(())
}

pub struct Counts {
    pub launches: usize,
    pub fallbacks: usize,
}

/// Runs the original and the converted program with so many threads, and compares their lines.
pub fn compare(folder: &Path, mut converted: Command, threads: &str) -> Result<Counts, String> {
    let team = [("OMP_NUM_THREADS", threads), ("OMP_WAIT_POLICY", "passive")];
    let expected = succeed(command("./original", folder).envs(team))?;
    converted.env("OMP2GPU_OFFLOAD", "always").env("OMP2GPU_STATS", "stats.json");
    let printed = succeed(converted.envs(team))?;
    if printed != expected {
        let differing = expected.lines().zip(printed.lines()).filter(|(old, new)| old != new);
        let names: Vec<_> = differing.filter_map(|(old, _)| old.split(':').next()).collect();
        return Err(format!("with {threads} threads, these differ: {}", names.join(", ")));
    }
    let stats: serde_json::Value = serde_json::from_str(&read(folder, "stats.json")?).unwrap();
    let count = |key: &str| stats[key].as_u64().unwrap() as usize;
    Ok(Counts { launches: count("launches"), fallbacks: count("host_fallbacks") })
}

pub fn read(folder: &Path, name: &str) -> Result<String, String> {
    std::fs::read_to_string(folder.join(name)).map_err(|error| format!("{name}: {error}"))
}
