//! `verify`: compares the two programs' output and each kernel with its loop, and looks for host
//! code that reads stale data.

mod trials;

use super::arguments::{Kernels, Verify};
use super::execute::{self, Conversion};
use super::workshop::Workshop;
use super::{Result, Status, console};
use crate::project::Output;
use crate::report::Report;
use crate::report::compare::{self, Comparison, Difference, Evidence, Rules};
use crate::report::verdict::{self, StaleRead, Statistics, Trial};
use trials::{Probe, Trials};

/// Where the original is run with another rounding. The first disturbs less.
const SCOPES: [&str; 2] = ["in parallel regions", "everywhere"];

pub fn verify(arguments: &Verify) -> Result<Status> {
    let Conversion { project, translation, output, status } = execute::convert(&arguments.inputs)?;
    let workshop = Workshop::new(&arguments.execution)?;
    let trials = Trials {
        arguments,
        workshop: &workshop,
        original: workshop.build_original(&Output::original(&project)?)?,
        converted: workshop.build_converted(&output, &["VERIFY_KERNELS=1"])?,
        has_runtime: translation.needs_runtime,
    };
    let wanted = trials.original()?;
    let mut inquiry =
        Inquiry { trials, wanted, evidence: Evidence::default(), is_disturbed: false };
    let is_right = inquiry.judge(&Report::new(&project, &translation))?;
    if inquiry.is_disturbed {
        console::tell(
            "The last run was a perturbed one, so the program's files are written again\n",
        );
        inquiry.trials.converted()?;
    }
    Ok(if is_right { status } else { Status::FellShort })
}

struct Inquiry<'a> {
    trials: Trials<'a>,
    wanted: Trial,
    evidence: Evidence,
    /// The files that the latest run has left are not to be used.
    is_disturbed: bool,
}

impl Inquiry<'_> {
    fn judge(&mut self, report: &Report) -> Result<bool> {
        let (got, statistics) = self.trials.converted()?;
        let has_run = statistics.as_ref().is_some_and(Statistics::has_launches);
        let has_kernels = self.trials.has_runtime && self.trials.arguments.kernels != Kernels::None;
        let looks_inside = has_run && has_kernels && self.wanted.status.success();
        let kernels = looks_inside.then(|| {
            console::tell("Running each loop on both sides\n");
            self.trials.on_both_sides()
        });
        let kernels = kernels.transpose()?;
        let kernels_differ = kernels.as_ref().is_some_and(|(_, findings)| findings.differ());
        let comparison = self.compare(None, &got, !kernels_differ)?;
        console::print(&verdict::text(&self.wanted, &got, &comparison, statistics.as_ref()))?;
        let outputs_agree = verdict::agree(&self.wanted, &got, &comparison);
        let Some((run, findings)) = kernels else { return Ok(outputs_agree && has_run) };
        console::print(&verdict::of_kernels(&findings, report, &run))?;
        if kernels_differ || !run.status.success() {
            return Ok(false);
        }
        let stale = self.find_stale_read(&got)?;
        console::print(&verdict::of_stale_read(stale.as_ref(), outputs_agree))?;
        Ok(outputs_agree && stale.is_none())
    }

    /// Compares a run with `base`, or else with the original. Evidence is gathered as it is needed.
    fn compare(
        &mut self,
        base: Option<&Trial>,
        got: &Trial,
        may_probe: bool,
    ) -> Result<Comparison> {
        loop {
            let base = base.unwrap_or(&self.wanted);
            let (tolerance, original) = (self.trials.arguments.tolerance, &self.wanted.streams);
            let rules = Rules { tolerance, original, evidence: &self.evidence };
            let comparison = compare::compare(&base.streams, &got.streams, &rules);
            let is_open = may_probe && base.status.success() && got.status.success();
            match &comparison.difference {
                Some(difference) if is_open && self.gather(difference)? => self.is_disturbed = true,
                _ => return Ok(comparison),
            }
        }
    }

    /// Makes the next runs of the original that may explain a difference, if any are left.
    fn gather(&mut self, difference: &Difference) -> Result<bool> {
        let Inquiry { trials, wanted, evidence, .. } = self;
        let run = |probe| trials.probe(probe, wanted);
        let plain = Probe { is_serial: true, ..Probe::default() };
        let scope = SCOPES.get(evidence.rounded.len()).filter(|_| difference.gap.is_some());
        if evidence.serial.is_none() {
            console::tell("Running the original twice with one thread\n");
            evidence.serial = Some([run(plain)?, run(Probe { is_skewed: true, ..plain })?]);
        } else if let Some(scope) = scope {
            console::tell(&format!("Running it with results rounded up, and down: {scope}\n"));
            let rounded = |direction| run(Probe { rounding: Some((direction, scope)), ..plain });
            evidence.rounded.push([rounded("up")?, rounded("down")?]);
        } else if evidence.again.is_none() {
            console::tell("Running the original once more\n");
            evidence.again = Some(run(Probe::default())?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn find_stale_read(&mut self, got: &Trial) -> Result<Option<StaleRead>> {
        console::tell("Running with the host's stale data poisoned\n");
        for sign in ['+', '-'] {
            if let Some(found) = self.poison(sign, &[], got)? {
                return self.narrow_down(sign, found, got).map(Some);
            }
        }
        Ok(None)
    }

    /// Halves the arrays for as long as one half alone has an effect.
    fn narrow_down(&mut self, sign: char, found: StaleRead, got: &Trial) -> Result<StaleRead> {
        let names: Vec<&str> = found.arrays.iter().map(|(name, _)| name.as_str()).collect();
        let (first, second) = names.split_at(names.len() / 2);
        for half in [first, second].into_iter().filter(|_| names.len() > 1) {
            if let Some(narrower) = self.poison(sign, half, got)? {
                return self.narrow_down(sign, narrower, got);
            }
        }
        Ok(found)
    }

    fn poison(&mut self, sign: char, arrays: &[&str], got: &Trial) -> Result<Option<StaleRead>> {
        let (run, findings) = self.trials.poisoned(sign, arrays, got)?;
        self.is_disturbed = false;
        let arrays = findings.poisoned();
        if arrays.is_empty() {
            return Ok(None);
        }
        let difference = self.compare(Some(got), &run, true)?.difference;
        let has_effect = difference.is_some() || run.status != got.status;
        self.is_disturbed |= has_effect;
        Ok(has_effect.then_some(StaleRead { arrays, difference, status: run.status }))
    }
}
