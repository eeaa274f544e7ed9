//! Counts the iterations of a loop, as far as its counter neither wraps nor changes its meaning in
//! the comparison.

use std::cell::LazyCell;

use super::ranges::Interval;
use super::{Evaluator, Value};
use crate::analysis::canonical::Canonical;
use crate::analysis::library::{self, Role};
use crate::analysis::poly::{Op, Poly};
use crate::ir::{BinaryOp, Expr, ExprKind, IntType, Node, Program, Stmt, StmtKind, Type};

/// Callees further down than this count as ones that may not return.
const CALL_DEPTH: u32 = 3;
/// With a longer step, a loop could get through half of all 64-bit values.
const LONGEST_STEP: i128 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// The formula for its trips holds.
    Exact,
    /// So it does, but a limit may lie across the wrap, as in `j != (size_t)-1`.
    Circular,
    /// Its start may be negative and yet be compared as unsigned, so that it ends at once.
    AtMost,
    /// Its counter may wrap, or run away from its bound.
    Unknown,
    /// It has no counter that can be followed.
    Uncounted,
}

/// A loop's limits as `long`s, turned so that `low` is the lesser if it has iterations.
struct Limits {
    low: Poly,
    high: Poly,
    stride: Poly,
}

impl<'p> Evaluator<'_, 'p> {
    /// The trips of a loop from `first` to `bound`, which are `long`s or pointers.
    pub(super) fn trips(
        &mut self,
        (stmt, form): (&Stmt, &Canonical<'p>),
        [first, bound]: [&Value; 2],
        step: &Poly,
    ) -> (Option<Poly>, Counting) {
        let (first, bound) = if let (Value::Int(first), Value::Int(bound)) = (first, bound) {
            (first.clone(), bound.clone())
        } else {
            let distance = self.pointer_difference(bound, first, &self.program[form.var].ty);
            (Poly::default(), distance.unwrap_or_else(|| self.trace.unknown(None)))
        };
        let limits = match form.ascends() {
            true => Limits { low: first, high: bound, stride: step.clone() },
            false => Limits { low: bound, high: first, stride: -step },
        };
        let counting = self.counting(stmt, form, &limits);
        let Limits { low, high, stride } = limits;
        let reach = &(&(&high - &low) + &stride) + (i128::from(form.includes_bound()) - 1);
        let trips = Poly::op(Op::C(BinaryOp::Div), reach, stride);
        (Some(trips).filter(|_| counting != Counting::Unknown), counting)
    }

    /// A loop that nothing else leaves must end by its test, which rules out most ways to wrap.
    fn counting(&mut self, stmt: &Stmt, form: &Canonical<'p>, limits: &Limits) -> Counting {
        let (program, Limits { low, high, stride }) = (self.program, limits);
        let is_promised = self.setting.promised.contains(&stmt.id);
        let must_end = LazyCell::new(|| is_promised || !may_leave(program, form.body));
        let advances = match stride.as_constant() {
            Some(stride) => stride > 0,
            None => is_promised || self.establishes(&(stride + -1)),
        };
        if !advances {
            return Counting::Unknown;
        }
        let int_of = |ty: &Type| if let Type::Int(int) = ty { Some(*int) } else { None };
        let (counter, compared) = (int_of(&program[form.var].ty), int_of(&form.bound.ty));
        if program[form.var].ty == Type::Bool {
            return Counting::Unknown;
        }
        let is_unsigned = compared.is_some_and(|int| !int.signed);
        let changes_sign = is_unsigned && counter.is_some_and(|int| int.signed);
        let sign_matters = changes_sign || compared == Some(IntType::SIZE);
        let is_short = stride.as_constant().is_some_and(|stride| stride <= LONGEST_STEP);
        let wrapping = counter.filter(|int| int.bytes < 8 && self.counter_wraps(form, *int));
        let is_open = form.relation == BinaryOp::Ne;
        if is_open && form.bound.ty == Type::SIZE && counter == compared && *must_end {
            return if self.proves(low) { Counting::Exact } else { Counting::Circular };
        }
        let starts_right = !sign_matters || self.establishes(low);
        // On its way down, a signed counter may meet an unsigned bound below zero.
        let may_pass_zero = changes_sign && !form.ascends();
        let is_too_far = !may_pass_zero && is_short && *must_end;
        let ends_right = !sign_matters || self.proves(high) || is_too_far || self.establishes(high);
        let stays_inside = wrapping.is_none_or(|int| {
            // With such a step it would come back to the same values for ever.
            let cycles = stride.as_constant().is_some_and(|it| it.count_ones() == 1);
            let room = room(form, limits, int);
            self.proves(&room) || (cycles && !changes_sign && *must_end) || self.establishes(&room)
        });
        let meets_bound = !is_open
            || (starts_right
                && ((wrapping.is_none() && !may_pass_zero && *must_end)
                    || self.establishes(&(high - low))));
        // A loop that a jump may end need not stop where its unsigned test would wrap.
        let stops_at_zero = !is_unsigned
            || form.ascends()
            || *must_end
            || self.establishes(&room(form, limits, IntType::SIZE));
        let is_bounded =
            !(self.is_wide(high) || self.is_wide(low)) || *must_end || self.is_near(low, high);
        match (
            ends_right && stays_inside && meets_bound && stops_at_zero && is_bounded,
            starts_right,
        ) {
            (false, _) => Counting::Unknown,
            (true, false) => Counting::AtMost,
            (true, true) => Counting::Exact,
        }
    }

    /// A sum in a wider or an unsigned type is cut back to the counter's.
    pub(super) fn counter_wraps(&self, form: &Canonical, counter: IntType) -> bool {
        self.wraps(counter) || form.step.is_some_and(|step| step.ty != Type::Int(counter))
    }
}

/// How far the counter stays from the end of its type when it has passed its bound.
fn room(form: &Canonical, Limits { low, high, stride }: &Limits, counter: IntType) -> Poly {
    let overshoot = stride + (i128::from(form.includes_bound()) - 1);
    let ends = Interval::of_type(counter);
    let to_end = if form.ascends() { &-high + ends.high } else { low + -ends.low };
    &to_end - &overshoot
}

/// Whether anything but its test may end the loop with this body.
fn may_leave(program: &Program, body: &Stmt) -> bool {
    let (breaks, mut jumps) = (body.breaks_out(), false);
    Node::Stmt(body)
        .each_stmt(|stmt| jumps |= matches!(stmt.kind, StmtKind::Return(_) | StmtKind::Goto(_)));
    breaks || jumps || may_not_return(program, body, CALL_DEPTH)
}

fn may_not_return(program: &Program, code: &Stmt, depth: u32) -> bool {
    let mut is_opaque = false;
    Node::Stmt(code).each_stmt(|stmt| is_opaque |= matches!(stmt.kind, StmtKind::Opaque(_)));
    let may_stop = |expr: &Expr| {
        let Some((callee, _)) = expr.as_call() else {
            return matches!(expr.kind, ExprKind::Call(..) | ExprKind::Opaque(..));
        };
        match &program[callee].definition {
            Some(definition) => depth == 0 || may_not_return(program, &definition.body, depth - 1),
            None => {
                let role = library::role_of(&program[callee]);
                !matches!(role, Some(Role::Pure | Role::Ordinary | Role::ReadsClock))
            }
        }
    };
    is_opaque || Node::Stmt(code).any_expr(may_stop)
}
