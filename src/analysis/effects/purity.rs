//! Whether code can be repeated or left out unnoticed.

use crate::analysis::library::{self, Role};
use crate::ir::*;

const DEEPEST_CALL: u32 = 3;

/// In ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    None,
    /// It calls functions of the program, which change only their own variables.
    InCallees,
    Any,
}

/// Whether evaluating `expr` twice, or not at all, is as good as once.
pub fn is_pure(program: &Program, expr: &Expr) -> bool {
    effect_of(program, Node::Expr(expr), 0) == Effect::None
}

/// The same, also for calls of the program's functions that change nothing but their own variables.
pub fn only_reads(program: &Program, expr: &Expr) -> bool {
    effect_of(program, Node::Expr(expr), 0) <= Effect::InCallees
}

/// The lengths in a cast or a `sizeof`, which are evaluated but are not among its operands.
pub fn hidden_lengths(expr: &Expr) -> impl Iterator<Item = &Expr> {
    let cast = matches!(expr.kind, ExprKind::Cast { written: true, .. }).then_some(&expr.ty);
    let named = if let ExprKind::SizeOf(ty) = &expr.kind { Some(ty) } else { cast };
    std::iter::successors(named, |ty| ty.element()).filter_map(|ty| {
        if let Type::Array(_, Length::Variable(length)) = ty { Some(&**length) } else { None }
    })
}

/// `depth` calls lead to `code`.
fn effect_of(program: &Program, code: Node, depth: u32) -> Effect {
    let mut worst = Effect::None;
    code.walk(&mut |node| {
        worst = worst.max(match node {
            Node::Expr(expr) => own_effect(program, expr, depth),
            Node::Stmt(stmt) => statement_effect(stmt),
        });
        worst < Effect::Any
    });
    worst
}

fn own_effect(program: &Program, expr: &Expr, depth: u32) -> Effect {
    let is_own = |var: VarId| depth > 0 && program[var].storage.is_automatic();
    let unless = |is_harmless| if is_harmless { Effect::None } else { Effect::Any };
    match &expr.kind {
        ExprKind::Assign(target, _)
        | ExprKind::Update { target, .. }
        | ExprKind::Step { target, .. } => unless(target.enclosing_var().is_some_and(is_own)),
        ExprKind::Call(..) => expr
            .as_call()
            .map_or(Effect::Any, |(callee, _)| call_effect(program, &program[callee], depth)),
        ExprKind::Block(_) | ExprKind::Opaque(..) => Effect::Any,
        ExprKind::SizeOf(_) | ExprKind::Cast { .. } => {
            let effects = hidden_lengths(expr).map(|it| effect_of(program, Node::Expr(it), depth));
            effects.max().unwrap_or(Effect::None)
        }
        ExprKind::Int(_)
        | ExprKind::Float { .. }
        | ExprKind::String(_)
        | ExprKind::Named(..)
        | ExprKind::Var(_)
        | ExprKind::Function(_)
        | ExprKind::Deref(_)
        | ExprKind::Index(..)
        | ExprKind::Member { .. }
        | ExprKind::Compound(_)
        | ExprKind::AddressOf(_)
        | ExprKind::Decay(_)
        | ExprKind::Unary(..)
        | ExprKind::Binary(..)
        | ExprKind::Conditional(..)
        | ExprKind::Comma(..) => Effect::None,
    }
}

fn call_effect(program: &Program, callee: &Function, depth: u32) -> Effect {
    match &callee.definition {
        Some(definition) if depth < DEEPEST_CALL => {
            effect_of(program, Node::Stmt(&definition.body), depth + 1).max(Effect::InCallees)
        }
        None if library::role_of(callee) == Some(Role::Pure) => Effect::None,
        Some(_) | None => Effect::Any,
    }
}

fn statement_effect(stmt: &Stmt) -> Effect {
    match &stmt.kind {
        StmtKind::Omp(construct) if construct.leaves.iter().all(|it| it.kind == LeafKind::Simd) => {
            Effect::None
        }
        StmtKind::Omp(_) | StmtKind::Opaque(_) => Effect::Any,
        StmtKind::Empty
        | StmtKind::Expr(_)
        | StmtKind::Decl(_)
        | StmtKind::Block(_)
        | StmtKind::If { .. }
        | StmtKind::For(_)
        | StmtKind::While { .. }
        | StmtKind::DoWhile { .. }
        | StmtKind::Switch { .. }
        | StmtKind::Labelled(..)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(_)
        | StmtKind::Extents(..) => Effect::None,
    }
}
