//! Rewrites of a loop nest, one to a file. Each takes a [`Form`] and gives another that computes the
//! same, or says what it could not prove. They know no target, and nothing of kernels.
//!
//! A rewrite that moves iterations past one another sets [`Order::ToProve`], and the planner then
//! drops its result unless the dependence test proves the parallel loops independent. A condition
//! that only the launch can know goes into the form's guards.

mod algebra;
mod atomics;
mod callees;
mod cancellation;
mod carried;
mod characters;
mod collapse;
mod contract;
mod counted;
mod delinearise;
pub mod device;
mod drain;
mod elements;
mod erase_inner;
mod erase_team;
mod flags;
mod formats;
mod fuse;
mod handoff;
mod heap;
mod increments;
mod induction;
mod inline;
mod interchange;
mod last_value;
mod library;
mod locks;
mod log;
mod mask;
mod numbers;
mod own_part;
mod ownership;
mod parity;
mod pivot;
mod prefix;
mod privatise;
mod recompute;
mod recursion;
mod replay;
mod retest;
mod returns;
mod reverse;
mod rows;
mod scratch;
mod search;
mod shape;
mod sink;
mod split_team;
mod streams;
mod strings;
mod struct_sums;
mod swapped_rows;
mod tasks;
mod temporaries;
#[cfg(test)]
mod testing;
mod throws;
mod unordered;
mod unpeel;
mod unroll;
mod untile;
mod work_vectors;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

pub use callees::any_reached;
pub use fuse::{Ending, Fusion};
pub use log::Log;

use crate::analysis::facts::Facts;
use crate::analysis::sites::Site;
use crate::ir::{Builder, Form, Program, Valid, VarId};

/// Gives a device form to loops that have none as they are written. All that apply are run in turn.
pub const ENABLING: &[Pass] = &[
    throws::AS_ABORT,
    recursion::AS_JUMPS,
    cancellation::DISABLED,
    tasks::UNDEFERRED,
    streams::PER_ITERATION,
    struct_sums::BY_MEMBER,
    own_part::OF_REDUCTION,
    unordered::WITHOUT_BLOCK,
    formats::INTO_BUFFER,
    library::STAND_INS,
    atomics::BUILT_INS,
    locks::AS_CRITICAL,
    retest::UNDER_LOCK,
    flags::UNSET,
    replay::ON_HOST,
    characters::OF_STRINGS,
    strings::BY_CHARACTER,
    swapped_rows::PER_ITERATION,
    scratch::CARVED,
    scratch::PAIRED_COUNTERS,
];

/// These may leave a run to the CPU that would have done without them, so they are tried last.
pub const SPECULATIVE: &[Pass] = &[scratch::BOUNDED, work_vectors::PER_ITERATION, heap::VECTORS];

/// The same for a loop whose iterations must be proven independent, and could not be.
pub const TESTING: &[Pass] = &[rows::TESTED];

/// For a serial loop that adds to the element before its own.
pub const PREFIXES: &[Pass] = &[prefix::PASS];

/// For a serial loop that leaves early.
pub const SEARCHES: &[Pass] = &[search::FIRST_MATCH, search::FATAL_MATCH];

/// For a serial loop that is not parallel as it is written.
pub const SERIAL: &[Pass] = &[numbers::PASS, elements::PASS];

/// Undoes what was done by hand for a CPU's sake, and hides what an inner loop does.
const RAISING: &[Pass] = &[erase_inner::PASS, counted::PASS, induction::PASS];
/// Makes the parallel loops those over the points.
const RECOUNTING: &[Pass] = &[delinearise::PASS, untile::PASS];
/// Makes inner loops that are independent, of those that nearly are.
const FREEING: &[Pass] = &[
    inline::UPDATES,
    struct_sums::INNER,
    elements::PASS,
    parity::PASS,
    pivot::PASS,
    unroll::PASS,
    sink::PASS,
    carried::PASS,
];

/// Brings out parallelism and reuse. Each pipeline makes one candidate, which is taken if it maps better.
pub const NORMALISING: &[Pipeline] = &[
    &[RAISING, &[reverse::PASS], RECOUNTING, &[inline::LOOPS], RAISING, FREEING],
    // Inlining needs no proof of independence, so it is also tried without `reverse`, which does.
    &[RAISING, RECOUNTING, &[inline::LOOPS], RAISING, FREEING],
    &[RAISING, &[reverse::PASS], RECOUNTING],
    &[&[reverse::PASS, interchange::SLICES, contract::PASS]],
    &[&[reverse::PASS, interchange::LINES]],
    &[&[reverse::PASS, collapse::LINES]],
];

/// The same for a candidate that pays only if it becomes a tiled product.
pub const TOWARDS_PRODUCT: Pipeline = &[
    RAISING,
    &[reverse::PASS],
    RECOUNTING,
    &[inline::LOOPS],
    RAISING,
    &[elements::PASS, mask::PASS, interchange::SUMS],
];

/// Candidates for a region whose team is erased, which pay only if they become tiled products.
pub const REGION_PRODUCTS: &[Pipeline] =
    &[TOWARDS_PRODUCT, &[RAISING, &[interchange::STEPS, mask::PASS, interchange::SUMS]]];
/// One more for such a region.
pub const REGION_BODY: Pipeline = &[RAISING, FREEING];

/// Each makes one more candidate of the best of those.
pub const LAST: &[&[Pass]] =
    &[&[recompute::PASS, unpeel::PASS], &[recompute::PASS], &[drain::PASS]];

/// For fused loops, once they are proven independent.
pub const AFTER_FUSION: &[Pass] = &[temporaries::PASS];

/// Their names in a form's history.
pub const ERASE_TEAM: &str = erase_team::PASS.name;
pub const UNTILE: &str = untile::PASS.name;
pub const CANCELLATION: &str = cancellation::DISABLED.name;
pub const DRAIN: &str = drain::PASS.name;

/// Those of these that apply come before a region's own passes.
const GATHERING: &[Pass] = &[erase_team::GATHER, flags::UNSET, split_team::PASS];

/// Ways to make one kernel of a serial loop around worksharing loops, the best first. All passes of
/// one must apply.
const REGIONS: &[&[Pass]] = &[
    &[erase_team::PASS, collapse::PASS],
    &[erase_team::PASS],
    &[erase_team::PASS, interchange::SWEEP],
    &[handoff::PASS, erase_team::PASS, fuse::PASS, last_value::PASS],
    &[handoff::PASS, erase_team::PASS, fuse::PASS],
];

/// Lists of passes, which run one after another.
pub type Pipeline = &'static [&'static [Pass]];

pub struct Pass {
    pub name: &'static str,
    pub run: fn(&Context, &Form) -> Rewritten,
}

pub type Rewritten = Result<Form, Unproven>;

/// Completes "the rewrite does not apply, since ...".
#[derive(Debug, PartialEq, Eq)]
pub struct Unproven(pub &'static str);

pub struct Context<'a, 'p> {
    pub program: &'p Program,
    pub facts: &'a Facts<'p>,
    pub site: &'a Site<'p>,
    pub build: Builder<'p>,
    /// The user allows other random numbers than the program's.
    pub has_random_streams: bool,
    pub may_reorder_sums: bool,
    /// Outer arrays in which the loop as it is written is known to leave nothing that is read.
    pub scratch: Vec<VarId>,
    pub log: &'a Log,
}

impl<'a, 'p> Context<'a, 'p> {
    pub fn new(facts: &'a Facts<'p>, site: &'a Site<'p>, log: &'a Log) -> Self {
        let build = Builder::new(facts.program, site.function, site.pragma());
        Context {
            program: facts.program,
            facts,
            site,
            build,
            may_reorder_sums: false,
            scratch: Vec::new(),
            has_random_streams: false,
            log,
        }
    }

    /// The site's code after those of the passes that apply. `None` if none does.
    pub fn run<'s>(&self, passes: impl IntoIterator<Item = &'s Pass>) -> Option<Valid<'p>> {
        let start = self.start();
        passes.into_iter().fold(None, |latest: Option<Valid>, pass| {
            self.apply(pass, latest.map_or(&start, Valid::get)).ok().or(latest)
        })
    }

    pub fn run_pipeline(&self, pipeline: Pipeline) -> Option<Valid<'p>> {
        self.run(pipeline.iter().copied().flatten())
    }

    /// The site's code after some passes in an order that `seed` decides, for tests of their proofs.
    pub fn shuffled(&self, seed: u64) -> Option<Valid<'p>> {
        const DRAWS: u64 = 12;
        let lists = NORMALISING.iter().chain([&LAST, &TOWARDS_PRODUCT]).flat_map(|it| it.iter());
        let all: Vec<_> = lists.flat_map(|it| it.iter()).collect();
        let draw = |at| FxBuildHasher.hash_one((seed, self.site.pragma().start, at)) as usize;
        self.run((0..DRAWS).map(|at| all[draw(at) % all.len()]))
    }

    /// The forms of a site that is a serial loop around worksharing loops.
    pub fn region_forms(&self) -> impl Iterator<Item = Valid<'p>> {
        let mut gathered = self.run(GATHERING).map_or_else(|| self.start(), |it| it.get().clone());
        let tests = flags::take_tests(self, &mut gathered);
        let erased = self.apply(&erase_team::PASS, &gathered).ok();
        REGIONS.iter().filter_map(move |passes| {
            let (first, rest) = passes.split_first()?;
            let is_known = first.name == erase_team::PASS.name;
            let first = if is_known { erased? } else { self.apply(first, &gathered).ok()? };
            let last =
                rest.iter().try_fold(first, |form, pass| self.apply(pass, form.get()).ok())?;
            if tests.is_empty() {
                return Some(last);
            }
            let mut form = last.get().clone();
            flags::put_tests(self, &mut form, &tests);
            self.program.validate(form, self.site.stmt).ok()
        })
    }

    fn start(&self) -> Form {
        if let Some(form) = self.site.form {
            return form.get().clone();
        }
        let code = self.site.code().unwrap_or(self.site.stmt).unwrapped().clone();
        Form { depth: self.site.depth(), ..Form::of(code) }
    }

    fn apply(&self, pass: &Pass, form: &Form) -> Result<Valid<'p>, Unproven> {
        let result = (pass.run)(self, form).and_then(|mut form| {
            form.history.push(pass.name);
            self.program.validate(form, self.site.stmt).map_err(Unproven)
        });
        self.log.note(self.site.pragma(), || match &result {
            Ok(form) => format!("after {}:\n{}", pass.name, self.program.text_of(&form.get().code)),
            Err(Unproven(reason)) => format!("no {}, since {reason}", pass.name),
        });
        result
    }
}

/// Ends a rewrite with `reason` unless a condition holds.
fn require(holds: bool, reason: &'static str) -> Result<(), Unproven> {
    if holds { Ok(()) } else { Err(Unproven(reason)) }
}
