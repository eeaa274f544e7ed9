//! Lowers the updates that go through a group's cache, and the code that empties it.

use super::helpers::{combine, identity};
use super::{Lowered, Lowerer, Symbol};
use crate::ir::{BinaryOp, ReductionOp, Type};
use crate::kernel::ir::{Expr, Space, Stmt, Ty, prelude};

impl Lowerer<'_, '_> {
    /// `update` makes the atomic call, given an address and its space.
    pub(super) fn through_cache(
        &mut self,
        at: usize,
        address: Expr,
        update: &mut dyn FnMut(&mut Self, Expr, Space) -> Stmt,
    ) -> Lowered<Vec<Stmt>> {
        let cache = &self.caches.sums[at];
        let (name, start) =
            (self.builder.temporary("slot"), self.elements_of(cache.buffer, &cache.element)?);
        let slot = || Expr::name(&name);
        let replica =
            Expr::name(prelude::ID_IN_GROUP).op(BinaryOp::BitAnd, Expr::int(cache.replicas - 1));
        let index = if cache.replicas == 1 {
            slot()
        } else {
            slot().times(Expr::int(cache.replicas)).plus(replica)
        };
        let own = self.use_symbol(Symbol::Cache(at)).plus(index);
        let mut cached = update(self, own, Space::Group);
        if !cache.is_whole {
            let is_inside = slot().cast(Ty::ULONG).op(BinaryOp::Lt, Expr::int(cache.count));
            cached = Stmt::If(
                is_inside,
                vec![cached],
                vec![update(self, start.clone().plus(slot()), Space::Global)],
            );
        }
        Ok(vec![Stmt::Block(vec![
            Stmt::declare(&name, Ty::LONG, Some(address.op(BinaryOp::Sub, start))),
            cached,
        ])])
    }

    /// A buffer's pointer, as one to elements of this type.
    pub(super) fn elements_of(&mut self, buffer: usize, element: &Type) -> Lowered<Expr> {
        let buffer = &self.memory.buffers[buffer];
        let pointer = self.ty(element, Space::Global, buffer.span)?.pointer_in(Space::Global);
        let Some(symbol) = self.symbol_of(&buffer.roots[0]) else { return Ok(Expr::int(0)) };
        let start = self.use_symbol(symbol);
        Ok(if self.type_of(symbol)? == pointer { start } else { start.cast(pointer) })
    }

    pub fn clear_cache(&mut self, at: usize) -> Stmt {
        let (cache, slot) = (&self.caches.sums[at], self.builder.temporary("slot"));
        let cell = self.use_symbol(Symbol::Cache(at)).at(Expr::name(&slot));
        by_group(
            &slot,
            cache.count * cache.replicas,
            vec![cell.set(identity(&cache.op, &cache.element))],
        )
    }

    /// Adds a cache to its array. With `set`, its totals may be left for the last group of a set instead.
    pub fn merge_cache(&mut self, at: usize, set: Option<&Set>) -> Lowered<Stmt> {
        let cache = &self.caches.sums[at];
        let [slot, replica, total] =
            ["slot", "replica", "cached"].map(|wish| self.builder.temporary(wish));
        let replicas = || Expr::int(cache.replicas);
        // Each thread starts at another replica, and so in another bank.
        let rotated = Expr::name(&replica)
            .plus(Expr::name(&slot))
            .op(BinaryOp::BitAnd, Expr::int(cache.replicas - 1));
        let own = self.use_symbol(Symbol::Cache(at));
        let part = own.at(Expr::name(&slot).times(replicas()).plus(rotated));
        let add = combine(&cache.op, &cache.element, Expr::name(&total), part);
        let fold = Stmt::count(&replica, Expr::int(0), replicas(), Expr::int(1), vec![add]);
        let (start, mut merge) = self.total_of_slot(at)?;
        if let Some(Set { counters, totals }) = set {
            let is_left = Expr::Call("OMP2GPU_MERGES_IN_SETS".into(), vec![Expr::name(counters)]);
            let cell = total_of_group(totals, Expr::name(prelude::GROUP_ID), cache.count, &slot);
            merge = Stmt::If(is_left, vec![cell.set(Expr::Name(total))], vec![merge]);
        }
        Ok(by_group(&slot, cache.count, vec![start, fold, merge]))
    }

    /// Adds to the array what so many `groups` of a set have left.
    pub fn merge_set(&mut self, at: usize, set: &Set, groups: Expr) -> Lowered<Stmt> {
        let cache = &self.caches.sums[at];
        let [slot, other, total] =
            ["slot", "in_set", "cached"].map(|wish| self.builder.temporary(wish));
        let group = Expr::name("OMP2GPU_FIRST_OF_SET").plus(Expr::name(&other));
        let part = total_of_group(&set.totals, group, cache.count, &slot);
        let add = combine(&cache.op, &cache.element, Expr::Name(total), part);
        let add = Stmt::when(Expr::name(&other).op(BinaryOp::Lt, groups), vec![add]);
        let most = Expr::name("OMP2GPU_SET_BLOCKS");
        let fold = Stmt::count(&other, Expr::int(0), most, Expr::int(1), vec![add]);
        let (start, merge) = self.total_of_slot(at)?;
        Ok(by_group(&slot, cache.count, vec![start, Stmt::Unroll, fold, merge]))
    }

    /// What declares the total of a slot, and what adds that to the array unless it is still neutral.
    fn total_of_slot(&mut self, at: usize) -> Lowered<(Stmt, Stmt)> {
        let cache = &self.caches.sums[at];
        let [slot, total] = ["slot", "cached"].map(|wish| self.builder.temporary(wish));
        let neutral = identity(&cache.op, &cache.element);
        let element = self.elements_of(cache.buffer, &cache.element)?.plus(Expr::Name(slot));
        let merge =
            self.merge_atomically(&cache.op, &cache.element, element, Expr::name(&total))?;
        let bits = |value: Expr| match self.program.size_of(&cache.element) {
            _ if cache.element.is_integer() || !matches!(cache.op, ReductionOp::Add) => value,
            bytes => {
                Expr::Call(prelude::TO_BITS[usize::from(bytes == Some(8))].into(), vec![value])
            }
        };
        let is_changed = bits(Expr::name(&total)).op(BinaryOp::Ne, bits(neutral.clone()));
        let ty = self.ty(&cache.element, Space::Global, self.nest.site.pragma())?;
        Ok((Stmt::declare(&total, ty, Some(neutral)), Stmt::when(is_changed, vec![merge])))
    }
}

/// The parameters through which a set of groups merges a cache.
pub struct Set {
    pub counters: String,
    pub totals: String,
}

fn total_of_group(totals: &str, group: Expr, count: i128, slot: &str) -> Expr {
    Expr::name(totals).at(group.times(Expr::int(count)).plus(Expr::name(slot)))
}

fn by_group(slot: &str, count: i128, body: Vec<Stmt>) -> Stmt {
    let [first, stride] = [prelude::ID_IN_GROUP, prelude::GROUP_SIZE].map(Expr::name);
    Stmt::count(slot, first, Expr::int(count), stride, body)
}
