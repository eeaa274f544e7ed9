//! Converts generated programs that mix kernels with every kind of host access, and compares what
//! they print with the originals. `TRANSFER_SEEDS=FIRST..END` runs other seeds than the usual few.

mod generate;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::Path;

use support::{command, make, omp2gpu, prebuilt_runtime, succeed};

#[test]
fn converted_programs_print_what_their_originals_do() {
    let failures: Vec<String> = seeds().filter_map(|seed| check(seed).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("TRANSFER_SEEDS") else { return 0..3 };
    let (first, end) = text.split_once("..").expect("TRANSFER_SEEDS should be FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The folder of a program that fails is kept.
fn check(seed: u64) -> Result<(), String> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(folder.path().join("random.c"), generate::program(seed)).unwrap();
    let outcome = compare(folder.path());
    outcome.map_err(|error| format!("seed {seed}, in {}: {error}", folder.keep().display()))
}

fn compare(folder: &Path) -> Result<(), String> {
    succeed(command("cc", folder).args(["-fopenmp", "random.c", "-o", "original"]))?;
    let expected = succeed(command("./original", folder).env("OMP_NUM_THREADS", "2"))?;
    let convert = ["convert", "random.c", "--to", "opencl", "-o", "out"];
    succeed(omp2gpu(folder).args(convert))?;
    succeed(make(&folder.join("out")).arg(prebuilt_runtime(false)?).arg("CFLAGS=-O0"))?;
    let settings =
        [("OMP2GPU_OFFLOAD", "always"), ("OMP2GPU_STATS", "stats.json"), ("OMP_NUM_THREADS", "2")];
    let printed = succeed(command("out/random", folder).envs(settings))?;
    if printed != expected {
        let differing = printed.lines().zip(expected.lines()).find(|(new, old)| new != old);
        return Err(format!("converted and original differ: {differing:?}"));
    }
    let stats = std::fs::read(folder.join("stats.json")).map_err(|error| error.to_string())?;
    let stats: serde_json::Value = serde_json::from_slice(&stats).unwrap();
    if stats["launches"] == 0 { Err("no kernel ran".to_owned()) } else { Ok(()) }
}
