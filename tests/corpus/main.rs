//! Converts every program in `corpus/`, runs it beside its original, and checks what its first
//! comment expects. `corpus/README.md` lists the expectations.

mod case;
mod compare;
mod offload;
#[path = "../support/mod.rs"]
mod support;
mod sycl;
mod warnings;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use tempfile::TempDir;

use case::{Case, Expect};
use support::{command, files_ending_in, make, omp2gpu, succeed};
use warnings::Warnings;

/// More threads than cores, and a count that divides few trip counts.
const TEAM: &str = "5";

/// HIP shares CUDA's printer, so by default it compiles only the tuned kernels and a sample of the rest.
const HIP_SAMPLE: [&str; 3] = ["cpp/vec3", "target/", "tuning/"];
/// These are about analyses and the host's code, which OpenCL shares, so by default CUDA leaves them out.
const SHARED_FOLDERS: [&str; 6] =
    ["files/", "hazards/", "mpi/", "refusals/", "resident/", "transfers/"];

type Check = fn(&Case, &Path) -> Result<(), Failed>;

fn main() -> ExitCode {
    let checks: [(&str, Check); 3] =
        [("opencl", runs_on_opencl), ("cuda", compiles_as_cuda), ("hip", compiles_as_hip)];
    let (mut trials, has_sycl) = (Vec::new(), support::has_sycl());
    for case in Case::all_in(&support::repository().join("corpus")) {
        let is_in = |folders: &[&str]| folders.iter().any(|it| case.name.starts_with(it));
        let skipped = [("hip", !is_in(&HIP_SAMPLE)), ("cuda", is_in(&SHARED_FOLDERS))];
        for (target, check) in checks {
            let case = case.clone();
            let name = format!("{target}::{}", case.name);
            let trial = Trial::test(name, move || in_scratch_folder(&case, check));
            trials.push(trial.with_ignored_flag(skipped.contains(&(target, true))));
        }
        let (name, own) = (format!("sycl::{}", case.name), case.clone());
        let is_sampled = has_sycl && sycl::SAMPLE.contains(&&*case.name);
        let on_sycl = Trial::test(name, move || in_scratch_folder(&own, sycl::runs));
        trials.push(on_sycl.with_ignored_flag(!is_sampled));
        if case.words("offload").next().is_some() {
            let name = format!("omp-offload::{}", case.name);
            trials.push(Trial::test(name, move || in_scratch_folder(&case, offload::runs)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn in_scratch_folder(case: &Case, check: Check) -> Result<(), Failed> {
    let work = TempDir::new()?;
    check(case, work.path()).map_err(|failure| {
        let message = failure.message().unwrap_or_default();
        format!("{message}\nthe files are kept in {}", work.keep().display()).into()
    })
}

fn runs_on_opencl(case: &Case, work: &Path) -> Result<(), Failed> {
    check_verdicts(case, work)?;
    let (original, warnings) = build_original(case, work)?;
    let wanted = succeed(&mut case.run(&original, work, TEAM))?;
    let program = build_converted(case, work, &warnings)?;
    let agrees = |how: &str, run: &mut Command| -> Result<(), Failed> {
        let difference = compare::difference(&wanted, &succeed(run)?, case.tolerance());
        difference.map_or(Ok(()), |difference| Err(format!("{how}: {difference}").into()))
    };
    let run = |threads, offload| {
        let mut run = case.run(&program, work, threads);
        run.env("OMP2GPU_OFFLOAD", offload).env("OMP2GPU_STATS", work.join("stats.json"));
        run
    };
    agrees("on the CPU", &mut run(TEAM, "never"))?;
    agrees("with one thread", &mut run("1", "always"))?;
    if case.words("races").next().is_some() {
        let mut simulated = command("oclgrind", work);
        simulated.args(["--data-races", "--log", "faults.txt"]).arg(&program);
        agrees("under Oclgrind", simulated.env("OMP2GPU_OFFLOAD", "always"))?;
        let faults = fs::read_to_string(work.join("faults.txt"))?;
        if !faults.is_empty() {
            return Err(faults.into());
        }
    }
    agrees("on the device", &mut run(TEAM, "always"))?;
    if case.expect()? == Expect::Device {
        let others = (1..case.number("ranks")?.unwrap_or(1)).map(|rank| format!(".{rank}"));
        for suffix in others.chain([String::new()]) {
            let stats = fs::read(work.join(format!("stats.json{suffix}")))?;
            check_counts(case, &serde_json::from_slice(&stats)?)?;
        }
    }
    Ok(())
}

fn compiles_as_cuda(case: &Case, work: &Path) -> Result<(), Failed> {
    let folder = convert(case, "cuda", work)?;
    let kernels = files_ending_in("cu", &folder);
    if kernels.is_empty() && case.expect()? == Expect::Device {
        return Err("no kernel was generated".into());
    }
    for file in kernels {
        let flags = ["-cubin", "-arch=sm_80", "-Iomp2gpu", "-o", "kernels.cubin"];
        // The other programs have odd code of their own, which nvcc may remark on.
        let strictness = case.name.starts_with("bench/").then_some("-Werror=all-warnings");
        succeed(command(support::nvcc(), &folder).args(flags).args(strictness).arg(file))?;
    }
    Ok(())
}

fn compiles_as_hip(case: &Case, work: &Path) -> Result<(), Failed> {
    let folder = convert(case, "hip", work)?;
    for file in files_ending_in("hip", &folder) {
        let flags = [
            "-std=c++17",
            "--offload-arch=gfx90a",
            "--cuda-device-only",
            "-c",
            "-Iomp2gpu",
            "-o",
            "out",
        ];
        succeed(command("hipcc", &folder).env("HIP_PLATFORM", "amd").args(flags).arg(file))?;
    }
    Ok(())
}

fn check_verdicts(case: &Case, work: &Path) -> Result<(), Failed> {
    let mut check = omp2gpu(work);
    check.arg("check").arg(&case.path).args(case.words("options")).args(["--format", "json"]);
    let report: Value = serde_json::from_str(&succeed(&mut check)?)?;
    if report.to_string().contains("__omp2gpu") {
        return Err(format!("an internal name is shown in {report:#}").into());
    }
    let list = |key: &str| report[key].as_array().into_iter().flatten();
    let unwanted = match case.expect()? {
        Expect::Device => list("loops").find(|each| each["status"] != "device"),
        Expect::Host => list("loops").find(|each| each["status"] != "host"),
        Expect::Either => None,
    };
    if let Some(verdict) = unwanted {
        return Err(format!("unexpected verdict: {verdict:#}").into());
    }
    let is_chosen = |mapping: &&str| {
        let wanted = case.phrases("mapping").filter(|other| other == mapping).count();
        list("loops").filter(|each| each["mapping"] == *mapping).count() >= wanted
    };
    if let Some(mapping) = case.phrases("mapping").find(|mapping| !is_chosen(mapping)) {
        return Err(format!("too few loops have `{mapping}` in {report:#}").into());
    }
    let serial = list("serial_loops").count() as u64;
    if case.number("serial")?.is_some_and(|wanted| wanted != serial) {
        return Err(format!("these serial loops move: {:#}", report["serial_loops"]).into());
    }
    let is_reported =
        |code: &&str| list("loops").chain(list("diagnostics")).any(|each| each["code"] == *code);
    let missing = case.words("diagnostic").find(|code| !is_reported(code));
    missing.map_or(Ok(()), |code| Err(format!("{code} is not reported in {report:#}").into()))
}

fn check_counts(case: &Case, stats: &Value) -> Result<(), Failed> {
    let count = |key: &str| stats[key].as_u64().ok_or(format!("no {key} in {stats}"));
    let launches = case.number("launches")?.unwrap_or(1);
    if count("launches")? < launches || count("host_fallbacks")? > 0 {
        return Err(format!("wanted {launches} launches and no fallback: {stats}").into());
    }
    for (key, field) in [("to-device", "to_device_bytes"), ("to-host", "to_host_bytes")] {
        let Some(least) = case.number(key)? else { continue };
        // Scalars and results of reductions travel too.
        if count(field)? > least + least / 20 + 4096 + 256 * launches {
            return Err(format!("{least} bytes suffice {key}: {stats}").into());
        }
    }
    Ok(())
}

fn build_original(case: &Case, work: &Path) -> Result<(PathBuf, Warnings), Failed> {
    let [c, cxx] = if case.ranks().is_some() { ["mpicc", "mpicxx"] } else { ["gcc", "g++"] };
    let compiler: &[_] =
        if case.is_cxx() { &[cxx, "-std=c++17"] } else { &[c, "-std=gnu17", "-fpermissive"] };
    let is_flag = |option: &&str| option.starts_with("-D") || option.starts_with("-f");
    let flags = case.words("options").filter(is_flag);
    let mut build = command(compiler[0], work);
    build
        .args(&compiler[1..])
        .args(["-O2", "-fopenmp"])
        .args(warnings::FLAGS)
        .args(flags)
        .args(case.sources());
    Ok((work.join("original"), Warnings::of(build.args(["-o", "original", "-lm"]))?))
}

fn build_converted(case: &Case, work: &Path, original: &Warnings) -> Result<PathBuf, Failed> {
    let folder = convert(case, "opencl", work)?;
    let runtime = support::prebuilt_runtime(case.ranks().is_some())?;
    // The first is for the user's files, and the second for the launchers.
    let flags =
        ["CPPFLAGS", "DEVICE_FLAGS"].map(|it| format!("{it}={}", warnings::FLAGS.join(" ")));
    Warnings::of(make(&folder).arg(runtime).args(flags))?.are_among(original)?;
    Ok(folder.join(case.main.file_stem().unwrap_or_default()))
}

fn convert(case: &Case, target: &str, work: &Path) -> Result<PathBuf, Failed> {
    let mut convert = omp2gpu(work);
    convert.arg("convert").arg(&case.path).args(case.words("options"));
    succeed(convert.args(["--to", target, "-o", "converted"]))?;
    Ok(work.join("converted"))
}
