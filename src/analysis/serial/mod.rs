//! Finds the loops without a pragma that make data travel between two kernels.
//!
//! `kernels` sums up the memory that the kernels of each statement use, and `between` finds the
//! loops that share it with kernels on both sides, by what they have `touched`. `company` drops
//! those that other threads may run beside, with the help of `barriers`. Whether a loop's
//! iterations are independent is left to its plan.

mod barriers;
mod between;
mod company;
mod kernels;
mod touched;

pub use kernels::Launch;

use super::facts::Facts;
use super::sites::Site;
use crate::sema::ir::NodeId;

pub struct Candidate<'p> {
    pub site: Site<'p>,
    /// The loops that would bring its results straight back, unless they move too.
    pub followers: Vec<NodeId>,
}

pub fn find<'p>(facts: &Facts<'p>, launches: &[Launch]) -> Vec<Candidate<'p>> {
    let kernels = kernels::Kernels::new(facts, launches);
    let found = between::find(facts, &kernels);
    let company = company::Company::new(facts, &kernels, found.iter().map(|it| it.function));
    let candidate = |between::Loop { function, stmt, followers }| {
        let serial = Some(company.of(stmt)?);
        let site = Site { function, stmt, construct: None, enclosing: Vec::new(), serial };
        Some(Candidate { site, followers })
    };
    found.into_iter().filter_map(candidate).collect()
}
