//! Guesses what a conversion gains, and where it loses time: to copies in every step of a time
//! loop, and to launches that are too small.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::{Loops, Verdict};
use super::{Forecast, Loss, Movement, Outcome, Stepping, Translation, constructs};
use crate::analysis::canonical::Canonical;
use crate::analysis::facts::Facts;
use crate::analysis::idioms::mentions;
use crate::analysis::pointers::ObjectSet;
use crate::analysis::time_loops::{Context, TimeLoops, Usage};
use crate::analysis::workload::{Workload, depth};
use crate::back::{HostAccess, Part};
use crate::diagnostic::{Diagnostic, Severity, codes::forecast as codes, codes::transfer};
use crate::ir::{Node, Stmt};
use crate::source::Span;

/// A copy that fewer of the steps reach is only noted.
const USUAL_CHANCE: f64 = 0.2;

pub fn time_loops<'p>(facts: &Facts<'p>, loops: &Loops, needs_runtime: bool) -> TimeLoops<'p> {
    let launched = loops.launched().filter(|(it, _)| needs_runtime || it.site.serial.is_none());
    let launches = launched.map(|(decision, plan)| {
        let used = ObjectSet::union([&plan.memory.reads, &plan.memory.writes].into_iter());
        (decision.site.stmt.id, Usage { used, written: plan.memory.writes.clone() })
    });
    TimeLoops::find(facts, &launches.collect())
}

/// Fills in the constructs and the forecast of a translation that is otherwise complete.
pub fn complete<'p>(
    translation: &mut Translation,
    facts: &Facts<'p>,
    loops: &Loops<'p>,
    times: &TimeLoops<'p>,
) {
    let decided = || loops.decisions.iter().filter(|it| !matches!(it.verdict, Verdict::Inside(_)));
    let apart: FxHashSet<_> = decided().map(|decision| decision.site.stmt.id).collect();
    let workload = Workload::new(facts, &apart);
    let others = constructs::Finder { facts, workload: &workload, loops: &apart }.find();
    let written = decided().map(|it| (it.site.pragma(), it.site.stmt));
    let written = written.chain(others.iter().map(|(stmt, report)| (report.pragma, *stmt)));
    let work = written.map(|(pragma, stmt)| {
        (pragma, times.context_of(stmt.span()).runs * workload.of(Node::Stmt(stmt)))
    });
    let work = work.into_grouping_map().reduce(|a, _, b| a.max(b)).into_iter().collect();
    translation.constructs = others.into_iter().map(|(_, report)| report).collect();

    let mut forecaster =
        Forecaster { facts, times, translation, work: &work, kernels: FxHashMap::default() };
    let kernels = loops.planned().map(|(it, _)| (it.site.pragma(), it.site.stmt));
    let kernels = kernels.unique_by(|(pragma, _)| *pragma).collect_vec();
    kernels.iter().for_each(|(pragma, stmt)| forecaster.count_kernel(*pragma, stmt));
    let slices = kernels.iter().filter_map(|(pragma, stmt)| forecaster.slice(*pragma, stmt));
    let losses = forecaster.copies().into_iter().chain(slices).collect_vec();
    let time_loops = forecaster.time_loops();
    translation.forecast = Forecast { work, time_loops, losses };
}

struct Forecaster<'a, 'p> {
    facts: &'a Facts<'p>,
    times: &'a TimeLoops<'p>,
    translation: &'a Translation,
    work: &'a FxHashMap<Span, f64>,
    /// For each time loop, the number of kernels in it and their work.
    kernels: FxHashMap<usize, (usize, f64)>,
}

/// A host access that takes data from the kernels of a time loop in each step.
struct RoundTrip<'t> {
    movement: &'t Movement,
    access: &'t HostAccess,
    context: Context,
    time_loop: usize,
}

impl<'a> Forecaster<'a, '_> {
    fn count_kernel(&mut self, pragma: Span, stmt: &Stmt) {
        for index in self.times.around(self.times.context_of(stmt.span())) {
            let (count, work) = self.kernels.entry(index).or_default();
            (*count, *work) = (*count + 1, *work + self.work[&pragma]);
        }
    }

    /// The outermost ones, those with the most kernels first. One with far fewer only sets up.
    fn time_loops(&self) -> Vec<Stepping> {
        let outermost = self.times.all.iter().enumerate().filter(|(_, it)| it.parent.is_none());
        let counted = outermost.filter_map(|(index, it)| Some((it, *self.kernels.get(&index)?)));
        let most = counted.clone().map(|(_, (count, _))| count).max().unwrap_or_default();
        let counted = counted.filter(|(_, (count, _))| count * 10 >= most);
        let ranked = counted.sorted_by(|(_, a), (_, b)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        let steppings = ranked.map(|(it, (kernels, _))| Stepping {
            span: it.stmt.span(),
            function: self.facts.program[it.function].shown().to_owned(),
            kernels,
        });
        steppings.unique_by(|it| it.span).collect()
    }

    fn outermost(&self, context: Context) -> Option<Span> {
        self.times.around(context).last().map(|index| self.times.all[index].stmt.span())
    }

    /// One loss for each statement before which data moves in every step.
    fn copies(&self) -> Vec<Loss> {
        let trips = self.translation.host_accesses.iter().filter_map(|it| self.round_trip(it));
        let trips =
            trips.sorted_by_key(|trip| (trip.access.anchor, std::cmp::Reverse(trip.part())));
        let by_statement = trips.chunk_by(|trip| trip.access.anchor);
        by_statement.into_iter().map(|(_, trips)| self.copy(&trips.collect_vec())).collect()
    }

    fn round_trip(&self, movement: &'a Movement) -> Option<RoundTrip<'a>> {
        let access = movement.host.as_ref()?;
        let context = self.times.context_of(access.anchor);
        let takes_data = |index: &usize| {
            let Usage { used, written } = &self.times.all[*index].kernels;
            access.part >= Part::Everything
                || access.objects.may_overlap(if movement.writes { used } else { written })
        };
        let time_loop =
            self.times.around(context).find(takes_data).filter(|_| context.runs > 0.0)?;
        Some(RoundTrip { movement, access, context, time_loop })
    }

    /// `trips` are those of one statement, the largest first.
    fn copy(&self, trips: &[RoundTrip]) -> Loss {
        let (first, anchor) = (&trips[0], trips[0].access.anchor);
        let is_refused = |it: &&super::LoopReport| matches!(it.outcome, Outcome::Host(_));
        let mut refused =
            self.translation.loops.iter().chain(&self.translation.constructs).filter(is_refused);
        let places = [anchor, first.movement.span].into_iter().chain(first.context.parallel_loop);
        let culprit = refused.find(|it| places.clone().any(|place| it.span.contains(place)));
        let is_cause = |it: &&Diagnostic| {
            it.code == &transfer::NO_ROOM_FOR_A_CALL
                && it.related.iter().any(|(span, _)| *span == first.movement.span)
        };
        let known = self
            .translation
            .diagnostics
            .iter()
            .find(is_cause)
            .filter(|_| first.part() >= Part::Everything);
        let function = first.context.function.map_or("", |id| self.facts.program[id].shown());
        let mut diagnostic = known.cloned().unwrap_or_else(|| describe(trips, function));
        let subject = match first.part() {
            _ if known.is_some() => String::new(),
            Part::Unseen => "unseen code".into(),
            Part::Everything => "unknown memory".into(),
            Part::Elements | Part::Range | Part::Allocation => format!("in {function}"),
        };
        let is_usual = first.context.chance >= USUAL_CHANCE;
        if !is_usual || first.part() == Part::Elements {
            diagnostic.severity = Severity::Note;
        }
        Loss {
            diagnostic,
            subject,
            weight: trips.iter().map(|trip| self.weight(trip)).sum(),
            time_loop: self.outermost(first.context),
            copied: Some(first.part()),
            is_conditional: first.context.chance < 1.0,
            culprit: culprit.map(|report| report.pragma),
        }
    }

    /// Copying an array takes several times as long as a typical kernel that uses it.
    fn weight(&self, trip: &RoundTrip) -> f64 {
        let (count, work) = self.kernels.get(&trip.time_loop).copied().unwrap_or((1, 0.0));
        let share = (trip.context.runs / self.times.all[trip.time_loop].steps).min(1.0);
        let factor = match trip.part() {
            Part::Elements => 0.01,
            Part::Range => 1.0,
            Part::Allocation => 2.0,
            Part::Everything | Part::Unseen => 2.0 * count as f64,
        };
        share * factor * work / count as f64
    }

    /// A kernel that is launched for each row or plane of the arrays that it writes.
    fn slice(&self, pragma: Span, stmt: &Stmt) -> Option<Loss> {
        let context = self.times.context_of(stmt.span());
        let around =
            self.times.around(context).map(|index| self.times.all[index].stmt).collect_vec();
        let lexical = around.iter().take_while(|outer| outer.span().contains(stmt.span()));
        let counters = lexical.map_while(|outer| Some((Canonical::of(outer)?.var, outer.span())));
        let counters = counters.take_while(|(var, _)| mentions(stmt, *var) > 0).collect_vec();
        let names =
            counters.iter().rev().map(|(var, _)| format!("`{}`", self.facts.program[*var].name));
        let (_, outer) = counters.last().filter(|_| around.len() > counters.len().max(1))?;
        (counters.len() >= depth(stmt)).then(|| {
            let message = format!("a small kernel is launched for each {}", names.format(" and "));
            let diagnostic = Diagnostic::warning(&codes::SMALL_LAUNCHES, pragma, message);
            Loss {
                diagnostic: diagnostic.with_related(*outer, "this loop runs on the host"),
                subject: String::new(),
                weight: self.work[&pragma],
                time_loop: self.outermost(context),
                copied: None,
                is_conditional: context.chance < 1.0,
                culprit: None,
            }
        })
    }
}

impl RoundTrip<'_> {
    /// Without the subscripts of a single element.
    fn array(&self) -> String {
        let name = &self.movement.array;
        let whole =
            name.split_once('[').filter(|_| name.ends_with(']') && !name.starts_with(['(', '*']));
        whole.map_or(&name[..], |(array, _)| array).split_whitespace().join(" ")
    }

    /// Single elements add up in a loop.
    fn part(&self) -> Part {
        match self.access.part {
            Part::Elements if self.context.is_in_serial_loop => Part::Range,
            part => part,
        }
    }
}

fn describe(trips: &[RoundTrip], function: &str) -> Diagnostic {
    let first = &trips[0];
    let alike = trips
        .iter()
        .filter(|trip| (trip.part() == Part::Elements) == (first.part() == Part::Elements));
    let arrays = alike.map(|trip| trip.array()).unique();
    let arrays = arrays.map(|array| format!("`{array}`")).collect_vec();
    let more =
        if arrays.len() > 3 { format!(" and {} more", arrays.len() - 3) } else { String::new() };
    let arrays = format!("{}{more}", arrays.iter().take(3).format(", "));
    let when =
        if first.context.chance < 1.0 { "in each step that reaches it" } else { "in every step" };
    let (message, help) = match first.part() {
        Part::Unseen => (
            format!("all data returns to the host {when}, for code that is not in the input"),
            Some(
                "Add the source of what this calls to the input, or describe it in a `--model` file.",
            ),
        ),
        Part::Everything => (
            format!(
                "all data returns to the host {when}, since it is not known what memory this uses"
            ),
            Some(
                "Take this out of the time loop, or let it use a local variable or pointer that is set before the loop.",
            ),
        ),
        Part::Elements => (format!("host code waits for a few elements of {arrays} {when}"), None),
        Part::Range | Part::Allocation => {
            let is_loop = first.context.is_in_serial_loop || first.access.is_before_loop;
            (
                format!("host code in `{function}` has {arrays} copied {when}"),
                (!is_loop).then_some(ONLY_SOME_STEPS),
            )
        }
    };
    let diagnostic = Diagnostic::warning(&codes::COPY_IN_EVERY_STEP, first.movement.span, message);
    let help = help.or((first.part() == Part::Elements).then_some(ONLY_SOME_STEPS));
    Diagnostic { help: help.map(Into::into), ..diagnostic }
}

const ONLY_SOME_STEPS: &str = "Do this only every so many steps, or after the time loop.";
