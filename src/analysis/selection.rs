//! Recognises code that keeps the values of one iteration: the best, or the last to set them.

use itertools::Itertools;

use super::effects::only_reads;
use super::facts::Facts;
use super::idioms::{Update, conjuncts, holds, operands, same};
use crate::ir::{
    BinaryOp, DeclaredReduction, Expr, ExprKind, Node, Program, Stmt, StmtKind, Type, VarId,
};

/// `if (test) { best = value; where = i; ... }`: keeps the best candidate, with what belongs to it.
#[derive(Clone, Debug)]
pub struct Selection<'p> {
    pub stmt: &'p Stmt,
    /// What a candidate must pass to replace an earlier one. Without any, the latest is kept.
    pub tests: Vec<&'p Expr>,
    /// Each kept variable, and a place in it.
    pub kept: Vec<(VarId, &'p Expr)>,
    /// Each variable or member that is assigned, and the candidate's value for it.
    pub parts: Vec<(&'p Expr, &'p Expr)>,
}

/// Says whether a variable or a load is the same in all iterations.
pub type IsSteady<'a> = &'a dyn Fn(&Expr) -> bool;

impl<'p> Selection<'p> {
    pub fn of(program: &Program, stmt: &'p Stmt, is_steady: IsSteady) -> Option<Selection<'p>> {
        let StmtKind::If { test, then, otherwise: None } = &stmt.kind else { return None };
        let assignment = |each: &'p Stmt| {
            let StmtKind::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = &each.kind
            else {
                return None;
            };
            Some((&**target, &**value))
        };
        let parts = then.as_list().iter().map(assignment).collect::<Option<Vec<_>>>()?;
        let kept = parts
            .iter()
            .map(|(place, _)| Some((holder_of(place)?, *place)))
            .collect::<Option<Vec<_>>>()?;
        let is_cut = |place: &Expr| matches!(place.kind, ExprKind::Member { record, field, .. } if program[record].fields[field].is_bit_field);
        (!parts.iter().any(|(place, _)| is_cut(place))).then_some(())?;
        let kept = kept.into_iter().unique_by(|(var, _)| *var).collect();
        let mut selection = Selection { stmt, tests: Vec::new(), kept, parts };
        selection.tests =
            conjuncts(test).into_iter().filter(|part| selection.is_used_in(part)).collect();
        let is_candidate = |(_, value): &(&Expr, &Expr)| {
            only_reads(program, value) && !selection.is_used_in(value)
        };
        let is_valid = selection.parts.iter().all(is_candidate)
            && selection.kept.iter().all(|(var, _)| !program.holds_pointer(&program[*var].ty))
            && !selection.tests.is_empty()
            && selection.is_ranked_by(program, test, is_steady);
        is_valid.then_some(selection)
    }

    /// The variable of which `place` is the whole keeps what the last iteration to set it gave.
    pub fn latest(the_loop: &'p Stmt, var: VarId, place: &'p Expr) -> Selection<'p> {
        Selection { stmt: the_loop, tests: Vec::new(), kept: vec![(var, place)], parts: Vec::new() }
    }

    pub fn keeps(&self, var: VarId) -> bool {
        self.kept.iter().any(|(kept, _)| *kept == var)
    }

    /// The place whose candidate value `expr` is.
    pub fn candidate(&self, expr: &Expr) -> Option<&'p Expr> {
        self.parts.iter().find(|(_, value)| same(value, expr)).map(|(place, _)| *place)
    }

    /// Whether `test` uses the kept variables only to rank a candidate, in a total order.
    pub fn is_ranked_by(&self, program: &Program, test: &Expr, is_steady: IsSteady) -> bool {
        let ranking =
            conjuncts(test).into_iter().filter(|part| self.is_used_in(part)).collect_vec();
        only_reads(program, test)
            && ranking.len() <= 1
            && ranking.iter().all(|part| self.ranks(part, is_steady))
    }

    fn is_used_in(&self, expr: &Expr) -> bool {
        Node::Expr(expr).any_expr(|part| part.as_var().is_some_and(|var| self.keeps(var)))
    }

    /// One comparison, or a strict one whose ties are broken by another ranking.
    fn ranks(&self, test: &Expr, is_steady: IsSteady) -> bool {
        let ExprKind::Binary(BinaryOp::Or, a, b) = &test.without_implicit_casts().kind else {
            return self.comparison(test, is_steady).is_some_and(|(_, op)| op != BinaryOp::Eq);
        };
        let breaks_ties = |first: &Expr, ties: &Expr| {
            let Some((key, BinaryOp::Lt | BinaryOp::Gt)) = self.comparison(first, is_steady) else {
                return false;
            };
            let is_tie = |it| matches!(self.comparison(it, is_steady), Some((other, BinaryOp::Eq)) if same(key, other));
            matches!(conjuncts(ties)[..], [x, y]
                if (is_tie(x) && self.ranks(y, is_steady)) || (is_tie(y) && self.ranks(x, is_steady)))
        };
        breaks_ties(a, b) || breaks_ties(b, a)
    }

    /// The candidate's side of a comparison with the kept values, and its relation to them.
    fn comparison<'e>(&self, test: &'e Expr, is_steady: IsSteady) -> Option<(&'e Expr, BinaryOp)> {
        let ExprKind::Binary(op, a, b) = &test.without_implicit_casts().kind else { return None };
        let pairs = |new, old| self.is_used_in(old) && self.mirrors(new, old, false, is_steady);
        (op.is_comparison() && *op != BinaryOp::Ne).then_some(())?;
        pairs(a, b).then_some((&**a, *op)).or_else(|| pairs(b, a).then(|| (&**b, op.mirrored())))
    }

    /// Whether `old` is to the kept values what `new` is to the candidate, as `a[best]` to `a[i]`.
    fn mirrors(&self, new: &Expr, old: &Expr, is_subscript: bool, is_steady: IsSteady) -> bool {
        let compared = &old.ty;
        let (new, old) = (new.without_implicit_casts(), old.without_implicit_casts());
        if let Some(place) = self.candidate(new) {
            // A kept value that was rounded or cut does not compare as its candidate did.
            let comes_back = *compared == new.ty
                && matches!((&place.ty, compared), (Type::Int(a), Type::Int(b)) if a.bytes == b.bytes);
            let is_exact = place.ty == new.ty || holds(&place.ty, &new.ty) || comes_back;
            return same(place, old) && (is_exact || is_subscript);
        }
        let is_alike = match (&new.kind, &old.kind) {
            (ExprKind::Index(..), ExprKind::Index(..))
            | (ExprKind::Call(..), ExprKind::Call(..))
            | (ExprKind::Decay(_), ExprKind::Decay(_)) => true,
            (ExprKind::Binary(a, ..), ExprKind::Binary(b, ..)) => a == b,
            (ExprKind::Member { field: a, .. }, ExprKind::Member { field: b, .. }) => a == b,
            _ => same(new, old),
        };
        let is_subscript = is_subscript || matches!(new.kind, ExprKind::Index(..));
        let (left, right) = (operands(new), operands(old));
        is_alike
            && is_steady(new)
            && left.len() == right.len()
            && left
                .iter()
                .zip(right)
                .all(|(new, old)| self.mirrors(new, old, is_subscript, is_steady))
    }
}

/// Whether a combiner chooses by tests, other than for the minimum or maximum of single numbers.
pub fn may_break_ties(facts: &Facts, combiner: &Expr) -> bool {
    let (program, mut chooses) = (facts.program, false);
    let (mut pending, mut seen) = (vec![Node::Expr(combiner)], Vec::new());
    while let Some(code) = pending.pop() {
        code.walk(&mut |node| {
            let update = match node {
                Node::Stmt(stmt) => Update::of_stmt(program, stmt),
                Node::Expr(expr) => Update::of_expr(program, expr),
            };
            if let Some(update) = update.filter(|it| it.reduction().is_some()) {
                pending.extend(update.operand.map(Node::Expr));
                return false;
            }
            let Node::Expr(expr) = node else { return true };
            chooses |= matches!(expr.kind, ExprKind::Binary(op, ..) if op.is_comparison())
                || matches!(expr.kind, ExprKind::Conditional(..));
            for &callee in facts.calls.targets(expr) {
                if !seen.contains(&callee) {
                    seen.push(callee);
                    pending
                        .extend(program[callee].definition.iter().map(|it| Node::Stmt(&it.body)));
                }
            }
            true
        });
        if let Node::Stmt(body) = code {
            let branches = |it: &Stmt| {
                matches!(it.kind, StmtKind::If { .. } | StmtKind::Switch { .. })
                    && Update::of_stmt(program, it).is_none()
            };
            Node::Stmt(body).each_stmt(|it| chooses |= branches(it));
        }
    }
    chooses
}

/// Whether a combiner passes `omp_in` to a function in the place where `code` passes it `var`. The
/// earlier part must then be `omp_in`, for ties to go as they do in that code.
pub fn takes_earlier_as_input(declared: &DeclaredReduction, code: &Stmt, var: VarId) -> bool {
    let calls_with = |code: Node, var: VarId| {
        let mut found = Vec::new();
        code.each_expr(|call| {
            let Some((callee, args)) = call.as_call() else { return };
            let has_var = |arg: &Expr| Node::Expr(arg).any_expr(|it| it.as_var() == Some(var));
            found.extend(args.iter().positions(has_var).map(|at| (callee, at)));
        });
        found
    };
    let in_loop = calls_with(Node::Stmt(code), var);
    calls_with(Node::Expr(&declared.combiner), declared.omp_in)
        .iter()
        .any(|it| in_loop.contains(it))
}

/// The variable that `place` is, or is a member of.
fn holder_of(place: &Expr) -> Option<VarId> {
    if let ExprKind::Member { base, .. } = &place.kind { holder_of(base) } else { place.as_var() }
}
