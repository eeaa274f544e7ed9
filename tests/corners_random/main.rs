//! Converts generated programs about C's corners: signs, wrapping, narrowing, the forms of loops,
//! pointers at an edge, the order of evaluation and rounding. One source file holds many programs.
//! `CORNER_SEEDS=FIRST..END` runs other seeds than the usual one, on all cores.

mod integers;
mod patterns;
mod subscripts;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use support::{Random, command, make, omp2gpu, prebuilt_runtime, succeed};

const PROGRAMS: usize = 50;
/// Each program calls `stir` and `sum_up` beside its own kernel.
const SHARED_LAUNCHES: usize = 2 * PROGRAMS;

#[test]
fn corners_of_c_keep_their_meaning() {
    let outcomes: Vec<_> = seeds().into_par_iter().map(check).collect();
    let failures: Vec<&str> =
        outcomes.iter().filter_map(|it| Some(&**it.as_ref().err()?)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    let (programs, launched) =
        (outcomes.len() * PROGRAMS, outcomes.iter().flatten().sum::<usize>());
    println!("{launched} of {programs} programs ran their kernel on the device");
    assert!(launched * 3 >= programs * 2, "too many programs stayed on the CPU");
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("CORNER_SEEDS") else { return 0..1 };
    let (first, end) = text.split_once("..").expect("CORNER_SEEDS should be FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Gives the number of programs that launched their kernel. The folder of a failure is kept.
fn check(seed: u64) -> Result<usize, String> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(folder.path().join("corners.c"), source(seed)).unwrap();
    let outcome = compare(folder.path());
    outcome.map_err(|error| format!("seed {seed}, in {}: {error}", folder.keep().display()))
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

fn compare(folder: &Path) -> Result<usize, String> {
    // The sanitiser would show a fault of the generator's.
    let flags = ["-w", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"];
    succeed(command("cc", folder).args(flags).args(["corners.c", "-o", "serial", "-lm"]))?;
    let expected = succeed(&mut command("./serial", folder))?;
    let convert = ["convert", "corners.c", "--to", "opencl", "-o", "out", "--keep-serial-loops"];
    succeed(omp2gpu(folder).args(convert))?;
    let read = |name: &str| {
        std::fs::read_to_string(folder.join(name)).map_err(|error| format!("{name}: {error}"))
    };
    if read("out/corners_launch.c")?.contains("OMP2GPU_TOO_LARGE") {
        return Err("a launcher has a value that it cannot compute".into());
    }
    succeed(make(&folder.join("out")).arg(prebuilt_runtime(false)?).arg("CFLAGS=-O0"))?;
    let mut run = command("out/corners", folder);
    run.env("OMP2GPU_OFFLOAD", "always").env("OMP2GPU_STATS", "stats.json");
    let printed = succeed(run.env("OMP_NUM_THREADS", "3"))?;
    let differences = expected.lines().zip(printed.lines()).filter(|(old, new)| old != new);
    let names: Vec<_> = differences.filter_map(|(old, _)| old.split(':').next()).collect();
    if printed != expected {
        return Err(format!("converted and original differ in {}", names.join(", ")));
    }
    let stats: serde_json::Value = serde_json::from_str(&read("stats.json")?).unwrap();
    Ok((stats["launches"].as_u64().unwrap() as usize).saturating_sub(SHARED_LAUNCHES))
}
