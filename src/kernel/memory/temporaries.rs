//! Finds shared memory that every iteration uses as its own: an array missing from `private`.

use rustc_hash::FxHashSet;

use super::Memory;
use super::carried::Afresh;
use crate::analysis::conflict::is_common;
use crate::analysis::outside::Outside;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, LoopId};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::kernel::Refusal;
use crate::kernel::flows::Taint;
use crate::kernel::roles::privates_further_in;

impl<'a, 'p> Memory<'a, 'p> {
    /// Privatises memory in which iterations collide, if each writes what it reads and none is read later.
    pub(super) fn plan_temporary(
        &mut self,
        index: usize,
        parallel: &[LoopId],
    ) -> Result<(), Refusal> {
        let (nest, buffer) = (self.nest, &self.buffers[index]);
        let is_plain = !buffer.is_set && buffer.accesses.iter().all(|access| !access.exclusive);
        if !is_plain || self.find_reuse(&buffer.accesses, parallel).is_none() {
            return Ok(());
        }
        let outside =
            Outside::of(nest.facts, &self.objects(buffer), nest.site, &FxHashSet::default());
        let (Some(covered), Some(dead_after)) = (
            self.covered(&buffer.accesses, &|_| false)
                .filter(|it| self.holds_in_every_run(it, buffer)),
            self.testable(outside.dead_after),
        ) else {
            return Ok(());
        };
        let is_it = |var| nest.facts.pointers.of_var(var).may_overlap(&self.objects(buffer));
        if !privates_further_in(nest.outer()).into_iter().any(is_it) {
            let label = nest.sources.text(buffer.span);
            let message = format!("`{label}` is shared, but each iteration uses it as its own");
            self.warnings.push(Diagnostic::warning(&codes::PRIVATISED, buffer.span, message));
        }
        self.buffers[index].is_shared_temporary = true;
        self.privatise(index, Afresh::Covered(covered), dead_after)
    }

    /// A write that all iterations make to the same places, and a read that may then use it.
    pub(super) fn find_reuse(
        &self,
        accesses: &[&'a Access<'p>],
        parallel: &[LoopId],
    ) -> Option<(&'a Access<'p>, &'a Access<'p>)> {
        let moving = std::cell::LazyCell::new(|| Taint::of_iteration(self.nest));
        let is_shared = |write: &Access| {
            let is_common_to_all =
                is_common(self.trace, write, parallel, &|| !moving.chooses(self.nest, write.expr));
            write.writes && !write.exclusive && write.address.root.is_definite() && is_common_to_all
        };
        let mut writes = accesses.iter().enumerate().filter(|(_, access)| is_shared(access));
        writes.find_map(|(at, write)| {
            let uses = |read: &&&Access| !read.writes && may_use(write, read);
            Some((*write, *accesses[at..].iter().find(uses)?))
        })
    }
}

/// Whether `read` follows `write` in its branch, and is not to another fixed place.
fn may_use(write: &Access, read: &Access) -> bool {
    let start = (&read.address.offset - &write.address.offset).as_constant();
    let is_fixed = !write.address.offset.mentions(&|atom| matches!(atom, Atom::Unknown(_)));
    let is_apart = is_fixed
        && start
            .zip(write.bytes.as_constant())
            .is_some_and(|(at, bytes)| !(0..bytes).contains(&at));
    read.address.root == write.address.root
        && read.context.branches.starts_with(&write.context.branches)
        && !is_apart
}
