//! `std::tie`, and the braces that `std::min` and `std::max` take, without the objects that hold
//! addresses: kernels cannot store those of a thread's own variables.

use itertools::Itertools;

use super::library::is_standard;
use super::special::Special;
use crate::front::sema::expr::binary_op;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    /// `std::tie(a, b) = tuple`, whose result is not used.
    pub(super) fn assignment_to_tie(&mut self, written: Cursor<'t>) -> Option<Expr> {
        let [target, source] = standard_call(written, "operator=")?[..] else { return None };
        let (targets, ty, span) =
            (standard_call(target, "tie")?, source.ty(), self.span_of(written));
        let types = ty.type_arguments();
        let is_plain =
            |(target, from): (&Cursor<'t>, &crate::front::syntax::clang::CxxType<'t>)| {
                let is_alike = target.ty().is_like(from.referred())
                    || target.ty().class().or(from.referred().class()).is_none();
                is_ignored(*target)
                    || is_alike
                        && self.is_trivial(target.ty(), Special::Assign)
                        && self.is_trivial(target.ty(), Special::MoveAssign)
            };
        (ty.class().is_some_and(is_standard)
            && types.len() == targets.len()
            && targets.iter().zip(&types).all(is_plain))
        .then_some(())?;
        let (mut temporaries, whole) = (Vec::new(), self.lowered(source));
        // A target may be what chooses the source.
        let whole = match super::build::is_lvalue(&whole) {
            true => self.pinned(whole, &mut temporaries),
            false => self.held(whole, &mut temporaries),
        };
        let mut pairs = Vec::new();
        for (at, &target) in targets.iter().enumerate().filter(|it| !is_ignored(*it.1)) {
            let (object, place) = (self.again(&whole), self.lowered(target));
            let place = self.as_place(place);
            pairs.push((
                self.pinned(place, &mut temporaries),
                self.numbered_part(object, ty, at, types.len())?,
            ));
        }
        let stores = pairs.into_iter().map(|(place, value)| self.store(place, value)).collect();
        let all = self.steps(stores, span);
        Some(Expr { extent: self.extent_of(written), ..self.with_temporaries(temporaries, all) })
    }

    /// `std::tie(a, b) < std::tie(c, d)` and its kin, for numbers.
    pub(super) fn comparison_of_ties(&mut self, written: Cursor<'t>) -> Option<Expr> {
        let (name, implied) = (written.name(), unwritten(self.nearest_span()));
        let symbol =
            name.strip_prefix("operator").filter(|it| matches!(*it, "<" | ">" | "==" | "!="))?;
        let [left, right] = standard_call(written, &name)?[..] else { return None };
        let sides = [standard_call(left, "tie")?, standard_call(right, "tie")?];
        sides.iter().flatten().all(|it| self.type_for(it.ty()).is_arithmetic()).then_some(())?;
        let [left, right] =
            sides.map(|side| side.into_iter().map(|it| self.lowered(it)).collect_vec());
        let mut result = None;
        for (a, b) in left.iter().zip(&right).rev() {
            let [a, b, c, d] =
                [self.duplicate(a)?, self.duplicate(b)?, self.again(a), self.again(b)];
            let decides = self.binary(binary_op(symbol), a, b, implied);
            result = Some(match (result, symbol) {
                (None, _) => decides,
                (Some(rest), "==") => self.binary(BinaryOp::And, decides, rest, implied),
                (Some(rest), "!=") => self.binary(BinaryOp::Or, decides, rest, implied),
                (Some(rest), _) => {
                    let opposite = self.binary(binary_op(symbol), d, c, implied);
                    let is_tied = self.unary("!", opposite, implied);
                    let later = self.binary(BinaryOp::And, is_tied, rest, implied);
                    self.binary(BinaryOp::Or, decides, later, implied)
                }
            });
        }
        result
    }

    /// `std::min({a, b, c})` and `std::max`, for numbers.
    pub(super) fn extremum_of_list(&mut self, written: Cursor<'t>) -> Option<Expr> {
        let name = Some(written.name()).filter(|it| it == "min" || it == "max")?;
        let [list] = standard_call(written, &name)?[..] else { return None };
        let (list, ty) = (braces(list)?, self.type_for(written.ty()));
        ty.is_arithmetic().then_some(())?;
        let (mut temporaries, mut values) = (Vec::new(), Vec::new());
        for element in list.operands() {
            let value = self.lowered(element);
            let value = self.convert(value, &ty);
            values.push(self.held(value, &mut temporaries));
        }
        let best =
            values.into_iter().reduce(|best, next| self.extremum(best, next, name == "min"))?;
        Some(self.with_temporaries(temporaries, best))
    }
}

/// The array in braces behind a `std::initializer_list`.
pub fn braces(written: Cursor<'_>) -> Option<Cursor<'_>> {
    Some(written.bare()).filter(|it| it.kind() == Kind::List && it.ty().length().is_some())
}

/// The arguments of a call of the standard library's function of this name.
fn standard_call<'t>(written: Cursor<'t>, name: &str) -> Option<Vec<Cursor<'t>>> {
    let call = Some(written.bare()).filter(|it| it.kind() == Kind::Call)?;
    call.referenced().filter(|it| it.name() == name && is_standard(*it))?;
    Some(call.arguments())
}

fn is_ignored(target: Cursor) -> bool {
    target.bare().referenced().is_some_and(|it| it.name() == "ignore" && is_standard(it))
}
