//! Runs a program on a SYCL device. Compiling for it is slow, so by default only a sample does.

use std::fs;
use std::path::Path;

use libtest_mimic::Failed;

use crate::case::{Case, Expect};
use crate::support::{self, make, succeed};
use crate::{TEAM, build_original, check_counts, compare, convert};

/// Reductions, local memory, sub-groups, atomics, libm, pointer tables, strided copies and C++.
pub const SAMPLE: [&str; 7] = [
    "bench/blackscholes",
    "bench/gemm",
    "bench/histogram",
    "bench/jacobi2d",
    "bench/matvec",
    "cpp/vec3_operators",
    "tuning/rows_of_tables",
];

pub fn runs(case: &Case, work: &Path) -> Result<(), Failed> {
    let (original, _) = build_original(case, work)?;
    let wanted = succeed(&mut case.run(&original, work, TEAM))?;
    let folder = convert(case, "sycl", work)?;
    succeed(make(&folder).arg(support::prebuilt_sycl_runtime(case.ranks().is_some())?))?;
    let mut run = case.run(&folder.join(case.main.file_stem().unwrap_or_default()), work, TEAM);
    run.env("OMP2GPU_OFFLOAD", "always").env("OMP2GPU_STATS", work.join("stats.json"));
    if let Some(difference) = compare::difference(&wanted, &succeed(&mut run)?, case.tolerance()) {
        return Err(difference.into());
    }
    if case.expect()? != Expect::Device {
        return Ok(());
    }
    check_counts(case, &serde_json::from_slice(&fs::read(work.join("stats.json"))?)?)
}
