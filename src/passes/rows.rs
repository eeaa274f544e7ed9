//! Has the kernel test that each iteration keeps to its own row of a flat array.
//!
//! Nothing bounds `k` in `list[i * width + k++]`, so the iterations cannot be proven independent. With
//! a test of `0 <= k < width` they can. If it fails, the kernel gives up and the CPU runs the loop.

use itertools::{Either, Itertools};

use super::scratch::writes_of;
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::device::{BELOW, GIVE_UP};
use crate::analysis::effects::{assigned_in, declared_in, is_pure};
use crate::analysis::idioms::same;
use crate::ir::*;

pub const TESTED: Pass = Pass { name: "tested rows", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let counter = Canonical::of(&form.code).ok_or(Unproven("it does not count"))?.var;
    let rows = Rows { cx, code: &form.code, counter };
    let mut written = Vec::new();
    Node::Stmt(&form.code).each_expr(|expr| {
        let mut place = expr.written_place();
        while let Some(Expr { kind: ExprKind::Member { base, .. }, .. }) = place {
            place = Some(base);
        }
        written.extend(place.filter(|it| it.is_element()).map(Expr::subscripted));
    });
    let (mut rewritten, mut has_changed) = (form.clone(), false);
    rewritten.code.edit_exprs(|expr| {
        let is_written = written.iter().any(|it| same(it, expr.subscripted()));
        if let ExprKind::Index(pointer, index) = &mut expr.kind
            && let Some(tested) = is_written.then(|| rows.tested_index(pointer, index)).flatten()
        {
            (**index, has_changed) = (tested, true);
        }
    });
    require(has_changed, "it writes no row of a flat array")?;
    Ok(rewritten)
}

struct Rows<'a, 'p> {
    cx: &'a Context<'a, 'p>,
    code: &'a Stmt,
    counter: VarId,
}

impl<'a> Rows<'a, '_> {
    fn tested_index(&self, pointer: &Expr, index: &Expr) -> Option<Expr> {
        let build = self.cx.build.at(index.span());
        if let Some(width) = pointer.as_var().and_then(|it| self.width_behind(it)) {
            return self.tested(build, vec![index], width);
        }
        let (rows, rest): (Vec<_>, Vec<_>) = terms(index).into_iter().partition_map(|term| {
            self.width_in(term).map_or(Either::Right(term), |width| Either::Left((term, width)))
        });
        let (row, width) = rows.into_iter().exactly_one().ok()?;
        let column = build.cast(self.tested(build, rest, width)?, &index.ty);
        Some(build.binary(BinaryOp::Add, row.clone(), column))
    }

    /// The `width` of a pointer that the iteration sets once, to `&array[i * width]`.
    fn width_behind(&self, pointer: VarId) -> Option<&'a Expr> {
        let [(_, Some(value))] = writes_of(self.code, pointer)[..] else { return None };
        let value = value.without_implicit_casts();
        let start = if let ExprKind::AddressOf(place) = &value.kind { place } else { value };
        let (ExprKind::Index(_, row) | ExprKind::Binary(BinaryOp::Add, _, row)) = &start.kind
        else {
            return None;
        };
        self.width_in(row)
    }

    /// The `width` of `i * width`.
    fn width_in<'e>(&self, row: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Binary(BinaryOp::Mul, a, b) = &row.without_casts().kind else { return None };
        let counts = |it: &Expr| it.without_casts().as_var() == Some(self.counter);
        let width = if counts(a) { b } else { counts(b).then_some(a)? };
        let own = &assigned_in(Node::Stmt(self.code)) | &declared_in(Node::Stmt(self.code));
        let varies = |it: &Expr| it.as_var().is_some_and(|var| own.contains(&var));
        (is_pure(self.cx.program, width) && !Node::Expr(width).any_expr(varies)).then_some(width)
    }

    /// The sum of `terms`, which a kernel uses only if it lies in `0..width`.
    fn tested(&self, build: Builder, terms: Vec<&Expr>, width: &Expr) -> Option<Expr> {
        let long = |it: &Expr| build.cast(it.clone(), &Type::LONG);
        let is_fixed = terms.iter().all(|it| self.cx.program.constant_int(it).is_some());
        let sum = terms.into_iter().map(long).reduce(|a, b| build.binary(BinaryOp::Add, a, b));
        let column = build.temporary("column", Type::LONG);
        let (value, width) = (|| build.var(column), || long(&build.copy(width)));
        let is_outside = build.binary(
            BinaryOp::Or,
            build.binary(BinaryOp::Lt, value(), build.int(0)),
            build.binary(BinaryOp::Ge, value(), width()),
        );
        let steps = vec![
            build.declare(column, Some(sum.filter(|_| !is_fixed)?)),
            build.when(is_outside, build.evaluate(build.system_call(GIVE_UP, vec![], Type::Void))),
            build.evaluate(build.system_call(BELOW, vec![value(), width()], Type::LONG)),
        ];
        Some(build.expr(ExprKind::Block(Box::new(build.block(steps))), Type::LONG))
    }
}

fn terms(sum: &Expr) -> Vec<&Expr> {
    if let ExprKind::Binary(BinaryOp::Add, a, b) = &sum.kind {
        [terms(a), terms(b)].concat()
    } else {
        vec![sum]
    }
}
