//! Lowers the arrays whose elements are interleaved with those of other threads.
//!
//! An element of type `T` becomes a row of `T`, of which the thread uses the first. Pointers then
//! move as they are written, and the device's compiler can still tell the elements apart.

use super::{Lowered, Lowerer};
use crate::analysis::symbolic::Root;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, ExprKind, Type};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Space, Ty};
use crate::kernel::memory::INTERLEAVED_THREADS;

impl Lowerer<'_, '_> {
    /// The size of an element, if the threads' copies of `root` are interleaved.
    pub fn interleaving_of(&self, root: &Root) -> Option<u64> {
        let found = self.interleaved.iter().find(|each| each.root == *root)?;
        self.program.size_of(&found.element)
    }

    /// Where a thread's share of the pool for `root` lies.
    pub(super) fn pool_space(&self, root: &Root) -> Space {
        self.interleaving_of(root).map_or(Space::Global, |_| Space::Interleaved)
    }

    /// Whether the place, lowered as it is written, is a whole row.
    pub(super) fn is_interleaved_element(&self, place: &sema::Expr) -> bool {
        matches!(place.kind, ExprKind::Index(..) | ExprKind::Deref(_))
            && !self.interleaved.is_empty()
            && !place.ty.is_array()
            && self.place_space(place) == Space::Interleaved
    }

    /// A pointer to a member does not move by rows, so it must not become one to the struct again.
    pub(super) fn check_interleaved_cast(&self, cast: &sema::Expr) -> Lowered<()> {
        let target = cast.ty.innermost();
        let is_element = matches!(target, Type::Record(_))
            && self.interleaved.iter().any(|each| each.element == *target);
        match is_element && self.known_space(cast) == Some(Space::Global) {
            true => Err(refuse(&codes::POINTERS, cast.span(), "it may lead to a thread's array")),
            false => Ok(()),
        }
    }
}

/// `ty` with rows in the place of its elements.
pub(super) fn with_rows(ty: Ty) -> Ty {
    match ty {
        Ty::Void => ty,
        Ty::Array(element, length) => Ty::Array(Box::new(with_rows(*element)), length),
        element => element.array_of(Expr::int(INTERLEAVED_THREADS)),
    }
}
