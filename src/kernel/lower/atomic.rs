//! Lowers atomic operations to helpers that compare and swap until they succeed.

use super::helpers::{beats, step_of};
use super::{Lowered, Lowerer};
use crate::analysis::idioms::{Combine, same};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, IntType, ReductionOp, Type, UnaryOp};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Function, FunctionKind, Param, Radix, Space, Stmt, Ty, prelude};
use crate::kernel::merges::Atomic;

const WORD: IntType = IntType { bytes: 4, signed: false };

/// What distinguishes one atomic helper from another.
#[derive(Clone)]
struct Operation {
    combine: Combine,
    target: Ty,
    is_bool: bool,
    operand: Ty,
    space: Space,
    /// As in [`Update`](crate::analysis::idioms::Update).
    takes_nan: bool,
    takes_equal: bool,
}

impl Lowerer<'_, '_> {
    pub(super) fn is_shared_place(&self, place: &sema::Expr) -> bool {
        let is_own = place.enclosing_var().is_some_and(|var| self.is_scratch(var));
        self.place_space(place) == Space::Global && !is_own
    }

    pub(super) fn atomic(&mut self, atomic: &Atomic) -> Lowered<Vec<Stmt>> {
        let (place, span) = (atomic.target, atomic.target.span());
        if !place.ty.is_arithmetic() {
            return Err(refuse(
                &codes::UNSUPPORTED,
                span,
                "only numbers can be changed atomically",
            ));
        }
        let (target, space) = (self.ty(&place.ty, Space::Global, span)?, self.place_space(place));
        let address = self.address(place, false)?;
        if let Some(body) = atomic.replayed {
            let operation = Operation { space, ..Operation::new(Combine::ReplaceExpected, target) };
            let stmts = self.replay(&operation, address, place, body)?;
            return Ok(self.fenced(atomic, stmts));
        }
        let mut stmts = Vec::new();
        let value = match &atomic.update {
            None => address.cast(Ty::Volatile(Box::new(target)).pointer_in(space)).deref(),
            Some(update) => {
                let operand = self.ty(&update.in_type, Space::Global, span)?;
                let mut given =
                    update.operand.map_or(Ok(Expr::int(1)), |operand| self.expr(operand))?;
                let operation = Operation {
                    combine: update.combine,
                    target,
                    is_bool: place.ty == Type::Bool,
                    operand,
                    space,
                    takes_nan: update.takes_nan,
                    takes_equal: update.takes_equal,
                };
                if atomic.may_tie {
                    given = self.without_ties(given, &operation, &mut stmts)?;
                }
                if let Some(at) =
                    self.caches.sums.iter().position(|cache| cache.targets.contains(&place.id))
                {
                    stmts.extend(self.through_cache(
                        at,
                        address,
                        &mut |this, address, space| {
                            Stmt::Expr(this.call_atomic(
                                &Operation { space, ..operation.clone() },
                                address,
                                given.clone(),
                            ))
                        },
                    )?);
                    return Ok(as_one(stmts));
                }
                match atomic.capture {
                    Some((_, true)) => self.value_after(&operation, address, given, &mut stmts),
                    _ => self.call_atomic(&operation, address, given),
                }
            }
        };
        stmts.push(match atomic.capture {
            Some((into, _)) if into.ty == Type::Bool => {
                self.expr(into)?.set(value.op(BinaryOp::Ne, Expr::int(0)))
            }
            Some((into, _)) => self.expr(into)?.set(value),
            None => Stmt::Expr(value),
        });
        Ok(as_one(self.fenced(atomic, stmts)))
    }

    /// Leaves the run to the CPU if an operand would be stored as -0.0, or as a NaN.
    fn without_ties(
        &mut self,
        given: Expr,
        operation: &Operation,
        stmts: &mut Vec<Stmt>,
    ) -> Lowered<Expr> {
        let name = self.builder.temporary("candidate");
        let stored = Expr::name(&name).cast(operation.target.clone()).cast(Ty::Double);
        let bits = Expr::Call(prelude::TO_BITS[1].into(), vec![stored]);
        let sign = Expr::int(1).cast(Ty::ULONG).op(BinaryOp::Shl, Expr::int(63));
        let mut shows_order = bits.op(BinaryOp::Eq, sign);
        if operation.takes_nan {
            let is_nan = Expr::name(&name).op(BinaryOp::Ne, Expr::name(&name));
            shows_order = shows_order.op(BinaryOp::Or, is_nan);
        }
        stmts.push(Stmt::declare(&name, operation.operand.clone(), Some(given)));
        stmts.push(Stmt::comment("With such a value, the order of the iterations would show."));
        stmts.push(Stmt::when(shows_order, self.give_up()?));
        Ok(Expr::Name(name))
    }

    fn fenced(&mut self, atomic: &Atomic, stmts: Vec<Stmt>) -> Vec<Stmt> {
        if !atomic.is_ordered {
            return stmts;
        }
        [vec![prelude::fence()], stmts, vec![prelude::fence()]].concat()
    }

    /// Runs `body` on a copy of the place, until the result can be stored over the value it began with.
    fn replay(
        &mut self,
        operation: &Operation,
        address: Expr,
        place: &sema::Expr,
        body: &sema::Stmt,
    ) -> Lowered<Vec<Stmt>> {
        let [seen, value, found] =
            ["seen", "value", "found"].map(|wish| self.builder.temporary(wish));
        sema::Node::Stmt(body).each_expr(|part| {
            if part.id == part.without_implicit_casts().id && same(part, place) {
                self.substitutes.insert(part.id, Expr::name(&value));
            }
        });
        let lowered = self.plain(body);
        self.substitutes.clear();
        let declare =
            |name: &str, value| Stmt::declare(name, operation.target.clone(), Some(value));
        let first = address
            .clone()
            .cast(Ty::Volatile(Box::new(operation.target.clone())).pointer_in(operation.space))
            .deref();
        let swap = Expr::Call(
            self.atomic_helper(operation),
            vec![address, Expr::name(&value), Expr::name(&seen)],
        );
        let outcome = vec![
            declare(&found, swap),
            Stmt::when(operation.is_same(Expr::name(&found), Expr::name(&seen)), vec![Stmt::Break]),
            Expr::name(&seen).set(Expr::name(&found)),
        ];
        let body = [vec![declare(&value, Expr::name(&seen))], lowered?, outcome].concat();
        Ok(vec![Stmt::For {
            init: Some(Box::new(declare(&seen, first))),
            test: None,
            next: None,
            body,
        }])
    }

    /// The value that an update leaves, from the one that it finds.
    fn value_after(
        &mut self,
        operation: &Operation,
        address: Expr,
        given: Expr,
        stmts: &mut Vec<Stmt>,
    ) -> Expr {
        let (operand, before) =
            (self.builder.temporary("operand"), self.builder.temporary("before"));
        let old = self.call_atomic(operation, address, Expr::name(&operand));
        stmts.push(Stmt::declare(&operand, operation.operand.clone(), Some(given)));
        stmts.push(Stmt::declare(&before, operation.target.clone(), Some(old)));
        operation.apply(Expr::Name(before), Expr::Name(operand))
    }

    /// Atomically merges one element of a reduction's copy into the original.
    pub fn merge_atomically(
        &mut self,
        op: &ReductionOp,
        ty: &Type,
        address: Expr,
        value: Expr,
    ) -> Lowered<Stmt> {
        let target = self.ty(ty, Space::Global, self.nest.site.pragma())?;
        let operation =
            Operation { is_bool: *ty == Type::Bool, ..Operation::new(step_of(op), target) };
        Ok(Stmt::Expr(self.call_atomic(&operation, address, value)))
    }

    pub fn fetch_and_add(&mut self, ty: Ty, address: Expr, value: Expr) -> Expr {
        self.call_atomic(&Operation::new(Combine::Op(BinaryOp::Add), ty), address, value)
    }

    fn call_atomic(&mut self, operation: &Operation, address: Expr, operand: Expr) -> Expr {
        Expr::Call(self.atomic_helper(operation), vec![address, operand])
    }

    fn atomic_helper(&mut self, operation: &Operation) -> String {
        let Operation { combine, target, space, .. } = operation;
        let verb = match combine {
            Combine::Op(op) => format!("{op:?}"),
            Combine::Reversed(op) => format!("reverse_{op:?}"),
            Combine::ReplaceExpected => "replace_expected".into(),
            Combine::Min | Combine::Max | Combine::Fmin | Combine::Fmax | Combine::Replace => {
                format!("{combine:?}")
            }
        };
        let place = if *space == Space::Group { "shared_" } else { "" };
        let ties = if operation.takes_equal { "_or_equal" } else { "" };
        let nans = if operation.takes_nan { "_or_nan" } else { "" };
        let name =
            format!("{place}atomic_{}{ties}{nans}_{}", verb.to_ascii_lowercase(), target.word());
        let mut params = vec![
            Param::new("target", target.clone().pointer_in(*space)),
            Param::new("operand", operation.operand.clone()),
        ];
        params.extend(
            (*combine == Combine::ReplaceExpected).then(|| Param::new("expected", target.clone())),
        );
        let mut helper = Function::helper(&name, target.clone(), params, operation.body());
        helper.comment = Some("Returns the old value.".into());
        let wraps_alike = matches!((target, &operation.operand), (Ty::Int(_), Ty::Int(_)));
        if let (Combine::Op(op), true) =
            (combine, !operation.is_bool && (wraps_alike || *target == operation.operand))
        {
            helper.kind = FunctionKind::Atomic(*op);
        }
        self.builder.function(helper)
    }
}

impl Operation {
    /// On global memory, with an operand of the target's type.
    fn new(combine: Combine, target: Ty) -> Operation {
        let (operand, space) = (target.clone(), Space::Global);
        Operation {
            combine,
            target,
            is_bool: false,
            operand,
            space,
            takes_nan: false,
            takes_equal: false,
        }
    }

    /// The minimum or maximum by the program's own test, which gives `second` where that is false.
    fn extreme(&self, old: Expr, operand: Expr) -> Expr {
        let (first, second) = if self.takes_nan { (old, operand) } else { (operand, old) };
        let test = if self.takes_equal == self.takes_nan {
            beats(self.combine, &first, &second)
        } else {
            let relation = if self.combine == Combine::Min { BinaryOp::Le } else { BinaryOp::Ge };
            first.clone().op(relation, second.clone())
        };
        test.choose(first, second)
    }

    /// Floating-point values are compared by their bits, so that a NaN equals itself.
    fn is_same(&self, a: Expr, b: Expr) -> Expr {
        let bits = |value| match self.target {
            Ty::Int(_) => value,
            Ty::Void
            | Ty::Float
            | Ty::Double
            | Ty::Pointer(..)
            | Ty::Array(..)
            | Ty::Volatile(_)
            | Ty::Const(_)
            | Ty::Record { .. } => Expr::Call(
                prelude::TO_BITS[usize::from(self.target == Ty::Double)].into(),
                vec![value],
            ),
        };
        bits(a).op(BinaryOp::Eq, bits(b))
    }

    fn apply(&self, old: Expr, operand: Expr) -> Expr {
        let new = match self.combine {
            Combine::Op(op) => old.op(op, operand),
            Combine::Reversed(op) => operand.op(op, old),
            Combine::Min | Combine::Max | Combine::Fmin | Combine::Fmax => {
                self.extreme(old, operand)
            }
            Combine::Replace => operand,
            Combine::ReplaceExpected => {
                self.is_same(old.clone(), Expr::name("expected")).choose(operand, old)
            }
        };
        if self.is_bool {
            new.op(BinaryOp::Ne, Expr::int(0))
        } else {
            new.cast(self.target.clone())
        }
    }

    /// A value narrower than 32 bits is changed inside the word that holds it.
    fn body(&self) -> Vec<Stmt> {
        let name = Expr::name;
        let is_wide = matches!(self.target, Ty::Double | Ty::Int(IntType { bytes: 8, .. }));
        let word = if is_wide { Ty::ULONG } else { Ty::Int(WORD) };
        let pointer = Ty::Volatile(Box::new(word.clone())).pointer_in(self.space);
        let call =
            |functions: [&str; 2], args| Expr::Call(functions[usize::from(is_wide)].into(), args);
        let new = self.apply(name("old"), name("operand"));
        let mut body = Vec::new();
        let (start, old, wanted) = match &self.target {
            Ty::Int(int) if int.bytes < 4 => {
                let skew = name("target").cast(Ty::ULONG).op(BinaryOp::BitAnd, Expr::int(3));
                body.push(Stmt::declare("shift", Ty::INT, Some(Expr::int(8).times(skew.clone()))));
                let mask = Expr::Int((1 << (8 * int.bytes)) - 1, WORD, Radix::Hex);
                let placed = |bits: Expr| bits.op(BinaryOp::Shl, name("shift"));
                let others = name("seen").op(
                    BinaryOp::BitAnd,
                    Expr::Unary(UnaryOp::Complement, Box::new(placed(mask.clone()))),
                );
                let start =
                    name("target").cast(Ty::CHAR.pointer_in(self.space)).op(BinaryOp::Sub, skew);
                (
                    start,
                    name("seen").op(BinaryOp::Shr, name("shift")),
                    others.op(BinaryOp::BitOr, placed(new.op(BinaryOp::BitAnd, mask))),
                )
            }
            Ty::Int(_) => (name("target"), name("seen"), new),
            Ty::Void
            | Ty::Float
            | Ty::Double
            | Ty::Pointer(..)
            | Ty::Array(..)
            | Ty::Volatile(_)
            | Ty::Const(_)
            | Ty::Record { .. } => (
                name("target"),
                call(prelude::FROM_BITS, vec![name("seen")]),
                call(prelude::TO_BITS, vec![new]),
            ),
        };
        let swap = call(prelude::SWAP_IF, vec![name("word"), name("seen"), name("wanted")]);
        let attempt = vec![
            Stmt::declare("old", self.target.clone(), Some(old)),
            Stmt::declare("wanted", word.clone(), Some(wanted)),
            Stmt::declare(
                "found",
                word.clone(),
                Some(name("wanted").op(BinaryOp::Eq, name("seen")).choose(name("seen"), swap)),
            ),
            Stmt::when(
                name("found").op(BinaryOp::Eq, name("seen")),
                vec![Stmt::Return(Some(name("old")))],
            ),
            name("seen").set(name("found")),
        ];
        body.push(Stmt::declare("word", pointer.clone(), Some(start.cast(pointer))));
        body.push(Stmt::declare("seen", word, Some(name("word").deref())));
        body.push(Stmt::For { init: None, test: None, next: None, body: attempt });
        body
    }
}

fn as_one(stmts: Vec<Stmt>) -> Vec<Stmt> {
    if stmts.len() > 1 { vec![Stmt::Block(stmts)] } else { stmts }
}
