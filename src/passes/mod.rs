//! Rewrites of a loop nest, one to a file. Each takes a [`Form`] and gives another that computes the
//! same, or says what it could not prove. They know no target, and nothing of kernels.
//!
//! A rewrite that moves iterations past one another sets [`Order::ToProve`], and the planner then
//! drops its result unless the dependence test proves the parallel loops independent. A condition
//! that only the launch can know goes into the form's guards.

mod atomics;
mod callees;
mod flags;
mod inline;
mod library;
mod recursion;
mod replay;
mod scratch;
mod shape;
mod streams;
mod struct_sums;
mod tasks;
#[cfg(test)]
mod testing;

use crate::analysis::facts::Facts;
use crate::analysis::sites::Site;
use crate::analysis::threads::Threads;
use crate::ir::{Builder, Form, Order, Program, Valid};

/// Gives a device form to loops that have none as they are written. All that apply are run in turn.
pub const ENABLING: &[Pass] = &[
    recursion::AS_JUMPS,
    tasks::UNDEFERRED,
    streams::PER_ITERATION,
    struct_sums::BY_MEMBER,
    library::STAND_INS,
    atomics::BUILT_INS,
    atomics::LOCKS,
    flags::UNSET,
    replay::ON_HOST,
    scratch::CARVED,
    scratch::PAIRED_COUNTERS,
];

/// These may leave a run to the CPU that would have done without them, so they are tried last.
pub const SPECULATIVE: &[Pass] = &[scratch::BOUNDED];

/// Brings out parallelism and reuse. Each list makes one candidate, which is taken if it maps better.
pub const NORMALISING: &[&[Pass]] = &[&[inline::LOOPS]];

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
    pub threads: &'a Threads,
    pub site: &'a Site<'p>,
    pub build: Builder<'p>,
    /// The user allows other random numbers than the program's.
    pub has_random_streams: bool,
}

impl<'a, 'p> Context<'a, 'p> {
    pub fn new(facts: &'a Facts<'p>, threads: &'a Threads, site: &'a Site<'p>) -> Self {
        let build = Builder::new(facts.program, site.function, site.pragma());
        Context { program: facts.program, facts, threads, site, build, has_random_streams: false }
    }

    /// The site's code after those of the passes that apply. `None` if none does.
    pub fn run(&self, passes: &[Pass]) -> Option<Valid<'p>> {
        let start = self.start()?;
        let mut latest: Option<Valid> = None;
        for pass in passes {
            let result = self.apply(pass, latest.map_or(&start, Valid::get));
            latest = result.ok().or(latest);
        }
        latest
    }

    fn start(&self) -> Option<Form> {
        if let Some(form) = self.site.form {
            return Some(form.get().clone());
        }
        Some(Form {
            code: self.site.code()?.unwrapped().clone(),
            depth: self.site.depth(),
            order: Order::Promised,
            guards: Vec::new(),
            needs_no_alias: false,
            seed: None,
            history: Vec::new(),
        })
    }

    fn apply(&self, pass: &Pass, form: &Form) -> Result<Valid<'p>, Unproven> {
        let mut form = (pass.run)(self, form)?;
        form.history.push((pass.name, self.program.text_of(&form.code)));
        self.program.validate(form, self.site.stmt).map_err(Unproven)
    }
}

/// Ends a rewrite with `reason` unless a condition holds.
fn require(holds: bool, reason: &'static str) -> Result<(), Unproven> {
    if holds { Ok(()) } else { Err(Unproven(reason)) }
}
