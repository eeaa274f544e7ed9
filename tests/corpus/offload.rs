//! Runs a case as OpenMP offload. clang's x86-64 device has memory of its own, so a missing map
//! shows there; gcc without a device runs everything on the host.

use std::path::Path;

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::case::Case;
use crate::support::{CLANG, files_ending_in, finish, make, succeed};
use crate::{TEAM, build_original, check_counts, compare, convert};

pub fn runs(case: &Case, work: &Path) -> Result<(), Failed> {
    let wanted = succeed(&mut case.run(&build_original(case, work)?.0, work, TEAM))?;
    let folder = convert(case, "omp-offload", work)?;
    let has_kernels =
        files_ending_in("c", &folder).iter().any(|it| it.to_string_lossy().ends_with("_kernels.c"));
    let form = match (folder.join("omp2gpu/omp2gpu.h").exists(), has_kernels) {
        (false, _) => "directives",
        (true, false) => "runtime",
        (true, true) => "kernels",
    };
    if case.words("offload").next() != Some(form) {
        return Err(format!("the output has the other form: {form}").into());
    }
    let run = |variables: &[&str]| -> Result<String, Failed> {
        succeed(make(&folder).args(variables))?;
        let program = folder.join(case.main.file_stem().unwrap_or_default());
        let mut run = case.run(&program, work, TEAM);
        let got = finish(run.env("OMP2GPU_OFFLOAD", "always").env("LIBOMPTARGET_INFO", "48"));
        match compare::difference(&wanted, &got.stdout, case.tolerance()) {
            None if got.status == Some(0) => Ok(got.stderr),
            difference => Err(format!("{variables:?}: {difference:?}\n{}", got.stderr).into()),
        }
    };
    run(&["CC=gcc", "CXX=g++"])?;
    check_counts(case, &counts(&run(&CLANG)?))
}

/// The statistics that libomptarget's log implies.
fn counts(log: &str) -> Value {
    let copied = |direction: &str| -> u64 {
        let lines = log.lines().filter(|line| line.contains(direction));
        let sizes = lines.filter_map(|line| line.split("Size=").nth(1)?.split(',').next());
        sizes.map(|size| size.trim().parse::<u64>().expect("a size should be a number")).sum()
    };
    json!({
        "launches": log.matches("Launching kernel").count(),
        "to_device_bytes": copied("Copying data from host to device"),
        "to_host_bytes": copied("Copying data from device to host"),
        "host_fallbacks": log.matches("runs on the CPU").count(),
    })
}
