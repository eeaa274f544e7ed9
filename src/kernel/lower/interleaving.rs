//! Lowers the accesses to arrays whose elements are interleaved with those of other threads.

use super::{Lowered, Lowerer, Symbol};
use crate::analysis::symbolic::Root;
use crate::ir::{self as sema, BinaryOp};
use crate::kernel::ir::{Expr, Space, Ty};
use crate::kernel::memory::INTERLEAVED_THREADS;

impl Lowerer<'_, '_> {
    /// The size of an element, if the threads' copies of `root` are interleaved.
    pub fn interleaving_of(&self, root: &Root) -> Option<u64> {
        let found = self.interleaved.iter().find(|each| each.root == *root)?;
        self.program.size_of(&found.element)
    }

    /// Where the element that `place` names really is.
    pub(super) fn spaced_out(&mut self, expr: &sema::Expr, place: Expr) -> Lowered<Expr> {
        let Some(array) = self.interleaved.iter().find(|each| each.places.contains(&expr.id))
        else {
            return Ok(place);
        };
        let own = self.memory.scratch.iter().find(|(own, _)| own.root() == array.root);
        let symbol = own.map(|(own, _)| Symbol::Scratch(*own)).or(self.symbol_of(&array.root));
        let Some(symbol) = symbol else { return Ok(place) };
        let pointer = self.ty(&expr.ty, Space::Global, expr.span())?.pointer_in(Space::Global);
        let start = self.use_symbol(symbol);
        let start = if self.type_of(symbol)? == pointer { start } else { start.cast(pointer) };
        let index = if let Expr::Index(base, index) = &place
            && **base == start
        {
            (**index).clone().cast(Ty::LONG)
        } else {
            place.address().op(BinaryOp::Sub, start.clone())
        };
        Ok(start.at(index.times(Expr::int(INTERLEAVED_THREADS))))
    }
}
