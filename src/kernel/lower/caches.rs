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

    /// What clears a cache, and what adds it to its array.
    pub fn clear_and_merge(&mut self, at: usize) -> Lowered<(Stmt, Stmt)> {
        let cache = &self.caches.sums[at];
        let [slot, replica, total] =
            ["slot", "replica", "cached"].map(|wish| self.builder.temporary(wish));
        let (own, neutral) =
            (self.use_symbol(Symbol::Cache(at)), identity(&cache.op, &cache.element));
        let by_group = |count, body| {
            Stmt::count(
                &slot,
                Expr::name(prelude::ID_IN_GROUP),
                Expr::int(count),
                Expr::name(prelude::GROUP_SIZE),
                body,
            )
        };
        let clear = by_group(
            cache.count * cache.replicas,
            vec![own.clone().at(Expr::name(&slot)).set(neutral.clone())],
        );
        // Each thread starts at another replica, and so in another bank.
        let rotated = Expr::name(&replica)
            .plus(Expr::name(&slot))
            .op(BinaryOp::BitAnd, Expr::int(cache.replicas - 1));
        let part = own.at(Expr::name(&slot).times(Expr::int(cache.replicas)).plus(rotated));
        let element = self.elements_of(cache.buffer, &cache.element)?.plus(Expr::name(&slot));
        let merge =
            self.merge_atomically(&cache.op, &cache.element, element, Expr::name(&total))?;
        let bits = |value: Expr| match self.program.size_of(&cache.element) {
            _ if cache.element.is_integer() || !matches!(cache.op, ReductionOp::Add) => value,
            bytes => {
                Expr::Call(prelude::TO_BITS[usize::from(bytes == Some(8))].into(), vec![value])
            }
        };
        let is_changed = bits(Expr::name(&total)).op(BinaryOp::Ne, bits(neutral.clone()));
        let each = vec![
            Stmt::declare(
                &total,
                self.ty(&cache.element, Space::Global, self.nest.site.pragma())?,
                Some(neutral.clone()),
            ),
            Stmt::count(
                &replica,
                Expr::int(0),
                Expr::int(cache.replicas),
                Expr::int(1),
                vec![combine(&cache.op, &cache.element, Expr::name(&total), part)],
            ),
            Stmt::when(is_changed, vec![merge]),
        ];
        Ok((clear, by_group(cache.count, each)))
    }
}
