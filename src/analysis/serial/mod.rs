//! Finds the loops without a pragma that make data travel between two kernels.
//!
//! `kernels` sums up the memory that the kernels of each statement use, and `between` finds the
//! loops that share it with kernels on both sides, by what they have `touched`. `company` drops
//! those that other threads may run beside, with the help of `barriers`. Whether a loop's
//! iterations are independent is left to its plan. `bulk` does the same for `memset` and its kin.

mod barriers;
mod between;
mod bulk;
mod company;
mod kernels;
mod touched;

pub use bulk::{Bulk, is_bulk_call};
pub use kernels::Launch;

use super::facts::Facts;
use super::sites::Site;
use crate::ir::NodeId;

pub struct Candidate<'p> {
    pub site: Site<'p>,
    /// The loops that would bring its results straight back, unless they move too.
    pub followers: Vec<NodeId>,
    /// It runs in every step, so that even a kernel of one thread is worth its code.
    pub is_repeated: bool,
    /// A later kernel may use what it stores.
    pub feeds_kernel: bool,
}

pub fn find<'p>(facts: &Facts<'p>, launches: &[Launch]) -> (Vec<Candidate<'p>>, Vec<Bulk<'p>>) {
    let kernels = kernels::Kernels::new(facts, launches);
    let (found, mut bulks) = between::find(facts, &kernels);
    let functions = found.iter().map(|it| it.function).chain(bulks.iter().map(|it| it.function));
    let company = company::Company::new(facts, &kernels, functions);
    bulks.retain(|it| company.of(it.stmt).is_some_and(|serial| !serial.team_waits));
    let candidate = |between::Loop { function, stmt, followers, is_repeated, feeds_kernel }| {
        let serial = Some(company.of(stmt)?);
        let site =
            Site { form: None, function, stmt, construct: None, enclosing: Vec::new(), serial };
        Some(Candidate { site, followers, is_repeated, feeds_kernel })
    };
    (found.into_iter().filter_map(candidate).collect(), bulks)
}
