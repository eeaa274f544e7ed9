//! Converts a program to OpenMP's own directives, if every converted loop allows that.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::loops::{Loops, Verdict};
use super::{Outcome, Translation};
use crate::analysis::facts::Facts;
use crate::back::insert::Inserter;
use crate::back::offload::directives::Writer;
use crate::back::units::Units;
use crate::source::Span;
use crate::transfer::offload::{self, Loop};

/// Each loop's new directive, and the names of the counters that it spreads.
#[derive(Default)]
pub struct Rewritten(pub Vec<(Span, String, String)>);

/// Leaves `inserter` as it was if the program needs the runtime.
pub fn rewrite<'p>(
    facts: &Facts<'p>,
    units: &Units<'p>,
    loops: &Loops,
    inserter: &mut Inserter<'p>,
) -> Option<Rewritten> {
    let (program, sources) = (facts.program, units.sources);
    if loops.decisions.iter().any(|decision| matches!(decision.verdict, Verdict::Inside(_)))
        || loops.planned().any(|(decision, _)| !decision.captures.is_empty())
    {
        return None;
    }
    let forms = loops
        .planned()
        .map(|(decision, plan)| Some(Loop { site: &decision.site, form: plan.in_place.as_ref()? }));
    let forms: Vec<Loop> = forms.collect::<Option<_>>()?;
    let placement = offload::place(facts, sources, &forms, &|file| units.is_editable(file))?;
    let by_pragma = forms.iter().into_group_map_by(|each| each.site.pragma());
    let counters = |pragma: Span| {
        let own = by_pragma.get(&pragma).into_iter().flatten();
        own.flat_map(|each| &each.form.collapsed).map(|var| &program[*var].name).join(", ")
    };
    let mut draft = Inserter::new(program, sources);
    let written = Writer { program, sources }.insert(&placement, &mut draft);
    if draft.edits_instances() {
        return None;
    }
    *inserter = draft;
    Some(Rewritten(written.into_iter().map(|(at, text)| (at, text, counters(at))).collect()))
}

impl Rewritten {
    /// Puts the directives in the place of the kernels that were planned.
    pub fn report(self, translation: &mut Translation) {
        let needs_runtime = translation.needs_runtime;
        let reports = translation.loops.iter_mut().rev().map(|report| (report.pragma, report));
        let mut reports: FxHashMap<_, _> = reports.collect();
        for (pragma, directive, counters) in self.0 {
            let report = reports.get_mut(&pragma);
            if let Some(Outcome::Device(device)) = report.map(|report| &mut report.outcome) {
                device.launcher.retain(|_| needs_runtime);
                device.mapping = format!("{counters} over teams and threads, in place");
                (device.kernel_text, device.tuned_text) = (directive, String::new());
            }
        }
    }
}
