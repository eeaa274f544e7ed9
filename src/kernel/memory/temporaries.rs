//! Finds shared memory that every iteration uses as its own: an array missing from `private`.

use super::{Memory, Region};
use crate::analysis::conflict::is_common;
use crate::analysis::leftovers::Leftovers;
use crate::analysis::liveness::Liveness;
use crate::analysis::symbolic::{Access, LoopId, Root};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::sema::ir::Stmt;

impl Memory<'_, '_> {
    /// Whether iterations collide in it, though each writes what it reads and none is read later.
    pub(super) fn is_temporary(&self, region: &Region, parallel: &[LoopId]) -> bool {
        let accesses = &region.accesses;
        let is_own = |(at, access): (usize, &&Access)| match access.writes {
            _ if access.exclusive => false,
            true => is_common(self.trace, access, parallel),
            false => accesses[..at].iter().any(|earlier| fills(earlier, access)),
        };
        !region.is_set
            && accesses.iter().enumerate().all(is_own)
            && self.find_reuse(accesses, parallel).is_some()
            && !self.nest.all_code().any(Stmt::holds_named_label)
            && self.is_left_unread(region)
    }

    /// A write that all iterations make to the same place, and a read that then uses it.
    pub(super) fn find_reuse<'a, 'p>(
        &self,
        accesses: &[&'a Access<'p>],
        parallel: &[LoopId],
    ) -> Option<(&'a Access<'p>, &'a Access<'p>)> {
        let is_shared = |write: &Access| {
            write.exact
                && !write.exclusive
                && write.address.root.is_definite()
                && is_common(self.trace, write, parallel)
        };
        let mut writes =
            accesses.iter().enumerate().filter(|(_, access)| access.writes && is_shared(access));
        writes.find_map(|(at, write)| {
            let uses = |read: &&&Access| {
                !read.writes && read.address.root == write.address.root && fills(write, read)
            };
            Some((*write, *accesses[at..].iter().find(uses)?))
        })
    }

    pub(super) fn temporary_warning(&self, region: &Region) -> Diagnostic {
        let label = self.nest.sources.text(region.span);
        let message = format!("`{label}` is shared, but each iteration uses it as its own");
        Diagnostic::warning(&codes::PRIVATISED, region.span, message)
    }

    fn is_left_unread(&self, region: &Region) -> bool {
        let (site, program) = (self.nest.site, self.nest.program);
        let outside = Leftovers::of(self.nest.facts, &self.objects(region), site);
        let is_dead = |var| {
            let scope = program[site.function].definition.as_ref();
            scope.is_some_and(|scope| {
                !Liveness::of_scratch(var).is_live_after(site.stmt, &scope.body)
            })
        };
        !outside.is_read
            || matches!(region.roots[0], Root::Object(var) if program[var].storage.is_automatic() && !outside.is_read_indirectly && is_dead(var))
    }
}

/// Whether `write` comes first on every path to `read`, and is to that place or sweeps the array.
fn fills(write: &Access, read: &Access) -> bool {
    let sweeps = write.context.loops.iter().any(|id| !read.context.loops.contains(id));
    let start = (&read.address.offset - &write.address.offset).as_constant();
    let covers = match (start, write.bytes.as_constant()) {
        (Some(start), Some(bytes)) => (0..bytes).contains(&start),
        (_, bytes) => {
            sweeps
                || bytes > read.bytes.as_constant()
                || bytes.is_none()
                || write.address.offset.as_constant().is_some()
        }
    };
    write.writes && read.context.branches.starts_with(&write.context.branches) && covers
}
