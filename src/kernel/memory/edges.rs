//! Pointers whose values matter, and not only what they lead to.

use itertools::Itertools;

use super::Memory;
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::Root;
use crate::diagnostic::codes::loops as codes;
use crate::kernel::Refusal;
use crate::kernel::checks::refuse;
use crate::kernel::roles::Role;

impl Memory<'_, '_> {
    /// Pointers that are compared must be moved to the device alike, also those that are never
    /// followed. Those keep their distance to the one that is, or else are looked up themselves.
    pub(super) fn relate_compared(&mut self) -> Result<(), Refusal> {
        for group in self.compared_groups()? {
            let (followed, idle): (Vec<usize>, Vec<usize>) =
                group.iter().partition(|&&index| self.regions[index].is_shared());
            let is_loaded = group.iter().any(|&index| self.regions[index].is_set);
            for index in idle {
                match followed[..] {
                    [] if !is_loaded => {}
                    [anchor] if !is_loaded => self.regions[index].relative_to = Some(anchor),
                    _ => self.regions[index].usages.push(either_side()),
                }
            }
        }
        Ok(())
    }

    /// The regions whose pointers are compared with one another, directly or through others.
    fn compared_groups(&mut self) -> Result<Vec<Vec<usize>>, Refusal> {
        let (span, mut groups) = (self.nest.site.pragma(), Vec::<Vec<usize>>::new());
        for (a, b) in &self.trace.compared {
            let pair = match (self.region(a, span)?, self.region(b, span)?) {
                (Some(a), Some(b)) => [a, b],
                (None, None) => continue,
                // Only a constant of the program's can be what the other pointer leads to.
                (None, Some(_)) if !self.has_twin_on_host(a) => continue,
                (Some(_), None) if !self.has_twin_on_host(b) => continue,
                (None, Some(_)) | (Some(_), None) => {
                    let message = "the loop compares a pointer with the address of a constant";
                    return Err(refuse(&codes::POINTERS, span, message));
                }
            };
            let meets = |group: &mut Vec<usize>| pair.iter().any(|index| group.contains(index));
            let joined = groups.extract_if(.., meets).flatten().chain(pair).unique().collect();
            groups.push(joined);
        }
        Ok(groups)
    }

    fn has_twin_on_host(&self, root: &Root) -> bool {
        let is_table = |var| matches!(self.roles.role(var), Some(Role::Table));
        root.origin().is_some_and(is_table)
    }
}

/// The bytes around a pointer, by which the runtime finds its allocation.
fn either_side() -> Usage {
    let range = Range::span(Poly::constant(-1), Poly::constant(2), false);
    Usage { mode: Mode::Read, range: Some(range) }
}
