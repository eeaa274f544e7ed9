//! Keeps single loops under OpenMP's own directives, in a program whose data needs the runtime.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::in_place::Rewritten;
use super::loops::{Context, Decision, Loops, Verdict};
use crate::analysis::sites::Arrival;
use crate::back::insert::Inserter;
use crate::back::offload::directives::Writer;
use crate::back::{Purpose, call};
use crate::ir::{FunctionId, Node, NodeId, Program, StmtKind};
use crate::kernel::in_place::InPlace;
use crate::source::Language;
use crate::transfer::HostPlan;
use crate::transfer::offload::{self, Globals, Loop};

impl Context<'_, '_> {
    /// Drops the kernels of each loop that can do without, unless it is among the `excluded`.
    pub fn choose_directives(&self, loops: &mut Loops, excluded: &FxHashSet<NodeId>) {
        let inside = loops.decisions.iter().filter_map(|decision| match &decision.verdict {
            Verdict::Inside(launcher) => Some(launcher.clone()),
            Verdict::Planned(..) | Verdict::Refused(_) => None,
        });
        let holders: FxHashSet<String> = inside.collect();
        for decision in &mut loops.decisions {
            let is_free = !excluded.contains(&decision.site.stmt.id)
                && !holders.contains(&decision.call_name);
            if is_free
                && self.has_room_for_directive(decision)
                && let Verdict::Planned(plan, _) = &mut decision.verdict
            {
                plan.use_directive();
            }
        }
    }

    fn has_room_for_directive(&self, decision: &Decision) -> bool {
        let (program, site) = (self.planner.facts.program, &decision.site);
        let Verdict::Planned(plan, _) = &decision.verdict else { return false };
        let (Some(guarded), unit) = (&plan.guarded, &program[decision.unit]) else { return false };
        let is_beside = |function: &FunctionId| {
            let definition = program[*function].definition.as_ref().map(|it| it.extent);
            !program[*function].is_templated
                && definition.is_some_and(|it| it.span.file == unit.file && it.opens && it.closes)
        };
        // C++ forbids a jump past the declaration that the launcher's call needs.
        let suits_language = unit.language == Language::C
            || guarded.form.callees.is_empty() && !has_labels(program, site.function);
        (site.arrival() == Arrival::Alone
            && site.enclosing.is_empty()
            && decision.captures.is_empty())
            && offload::is_rewritable(site.stmt, self.units.sources)
            && guarded.form.callees.iter().chain([&site.function]).all(is_beside)
            && !self.options.included.contains(&unit.file)
            && suits_language
    }
}

fn has_labels(program: &Program, function: FunctionId) -> bool {
    let mut found = false;
    if let Some(definition) = &program[function].definition {
        Node::Stmt(&definition.body)
            .each_stmt(|stmt| found |= matches!(stmt.kind, StmtKind::Labelled(..)));
    }
    found
}

impl<'p> Loops<'p> {
    pub fn under_directives(&self) -> impl Iterator<Item = (&Decision<'p>, &InPlace)> {
        self.planned().filter_map(|(decision, plan)| Some((decision, &plan.directive()?.form)))
    }

    /// The loops with a callee that the host calls too, and that has been given calls of the
    /// runtime for that. The device has no runtime.
    pub fn calling_the_runtime(&self, host: &HostPlan) -> Vec<NodeId> {
        let mut edited: FxHashSet<_> = host.sites.iter().map(|site| site.function).collect();
        edited.extend(self.launched().map(|(decision, _)| decision.site.function));
        let stuck = self
            .under_directives()
            .filter(|(_, form)| form.callees.iter().any(|it| edited.contains(it)));
        stuck.map(|(decision, _)| decision.site.stmt.id).collect()
    }
}

/// The variable that holds the launcher's answer.
fn place(decision: &Decision) -> String {
    format!("{}_place", decision.call_name)
}

/// These must come before the host's own calls after a loop.
pub fn insert_ends(loops: &Loops, inserter: &mut Inserter) {
    for (decision @ Decision { site, .. }, _) in loops.under_directives() {
        let end = format!("omp2gpu_end_target({});", place(decision));
        inserter.after(site.stmt, site.function, end, Purpose::Launch(site.pragma()));
    }
}

pub fn insert_directives(loops: &Loops, program: &Program, inserter: &mut Inserter) -> Rewritten {
    let writer = Writer { program, sources: inserter.sources() };
    let functions = loops.under_directives().flat_map(|(_, form)| form.callees.clone()).collect();
    writer.declare(&Globals { functions, ..Globals::default() }, inserter);
    let each = loops.planned().filter_map(|(decision @ Decision { site, call_name, .. }, plan)| {
        let (form, place) = (&plan.directive()?.form, place(decision));
        let arguments = call::arguments(plan, call_name, program, writer.sources);
        let begin = format!("const int {place} = {call_name}({arguments});");
        inserter.before(site.stmt, site.function, begin, Purpose::Launch(site.pragma()));
        let counters = form.collapsed.iter().map(|var| &program[*var].name).join(", ");
        Some((site.pragma(), writer.guarded(&Loop { site, form }, &place, inserter), counters))
    });
    Rewritten(each.collect())
}
