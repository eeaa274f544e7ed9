mod configurations;
mod faults;
mod oracle;
mod sites;
mod system_values;

use super::Unit;
use super::testing::{preprocess_files, spelled};

fn preprocess_c(text: &str, flags: &str) -> Unit {
    preprocess_files(&[("main.c", text)], flags).0
}

fn codes(unit: &Unit) -> Vec<&'static str> {
    unit.diagnostics.iter().map(|diagnostic| diagnostic.code.id).collect()
}

/// The same cases on every run.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
