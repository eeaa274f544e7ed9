//! Cuts a loop's body down to the statements on which the updates of some variables depend.

use rustc_hash::FxHashSet;

use super::effects::only_reads;
use super::together::parts_ways;
use crate::ir::{
    BinaryOp, Declared, Expr, ExprKind, For, Init, Node, Program, Stmt, StmtKind, VarId,
};

pub struct Slice {
    /// Its nodes keep their ids.
    pub code: Stmt,
    /// The variables that it reads. It holds every assignment of the body to these.
    pub needed: FxHashSet<VarId>,
}

/// `None` if an update stands where it cannot be taken out, or depends on one of the `goals`.
pub fn of(program: &Program, body: &Stmt, goals: &[VarId]) -> Option<Slice> {
    let mut slicer = Slicer { program, goals, needed: FxHashSet::default() };
    loop {
        let known = slicer.needed.len();
        let code = slicer.stmt(body)?;
        if slicer.needed.len() == known {
            let is_free = goals.iter().all(|goal| !slicer.needed.contains(goal));
            return is_free.then_some(Slice { code, needed: slicer.needed });
        }
    }
}

struct Slicer<'a> {
    program: &'a Program,
    goals: &'a [VarId],
    needed: FxHashSet<VarId>,
}

impl Slicer<'_> {
    fn stmt(&mut self, stmt: &Stmt) -> Option<Stmt> {
        let kind = match &stmt.kind {
            _ if !self.matters(Node::Stmt(stmt)) && !parts_ways(stmt) => StmtKind::Empty,
            StmtKind::Expr(expr) => self.updates_in(expr)?.map_or(StmtKind::Empty, StmtKind::Expr),
            StmtKind::Decl(vars) => self.declarations(vars)?,
            StmtKind::Block(stmts) => {
                StmtKind::Block(stmts.iter().map(|it| self.stmt(it)).collect::<Option<_>>()?)
            }
            StmtKind::If { test, then, otherwise } => StmtKind::If {
                test: self.value(test)?,
                then: self.stmt(then)?.into(),
                otherwise: each(otherwise, |arm| self.stmt(arm).map(Box::new))?,
            },
            StmtKind::For(header) => StmtKind::For(Box::new(For {
                init: self.stmt(&header.init)?,
                test: each(&header.test, |test| self.value(test))?,
                next: each(&header.next, |next| self.updates_in(next))?.flatten(),
                body: self.stmt(&header.body)?,
            })),
            StmtKind::While { test, body } => {
                StmtKind::While { test: self.value(test)?, body: self.stmt(body)?.into() }
            }
            StmtKind::Empty | StmtKind::Break | StmtKind::Continue => stmt.kind.clone(),
            StmtKind::DoWhile { .. }
            | StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Goto(_)
            | StmtKind::Return(_)
            | StmtKind::Omp(_)
            | StmtKind::Extents(..)
            | StmtKind::Opaque(_) => return None,
        };
        Some(Stmt { kind, ..*stmt })
    }

    fn matters(&self, code: Node) -> bool {
        let mut declares = false;
        code.each_stmt(|stmt| {
            declares |= matches!(&stmt.kind, StmtKind::Decl(vars) if vars.iter().any(|it| self.needed.contains(&it.var)))
        });
        declares || code.any_expr(|it| self.is_kept(it))
    }

    fn is_kept(&self, expr: &Expr) -> bool {
        let var = expr.written_place().and_then(Expr::enclosing_var);
        var.is_some_and(|var| self.goals.contains(&var) || self.needed.contains(&var))
    }

    fn declarations(&mut self, vars: &[Declared]) -> Option<StmtKind> {
        if let [Declared { var, init: Some(Init::Value(value)) }] = vars
            && !self.needed.contains(var)
        {
            return Some(self.updates_in(value)?.map_or(StmtKind::Empty, StmtKind::Expr));
        }
        let mut kept = Vec::new();
        for declared in vars {
            let mut values = Vec::new();
            declared.init.iter().for_each(|init| init.each_value(&mut |it| values.push(it)));
            if self.needed.contains(&declared.var) {
                values.into_iter().try_for_each(|it| self.value(it).map(drop))?;
                kept.push(declared.clone());
            } else if values.into_iter().any(|it| self.matters(Node::Expr(it))) {
                return None;
            }
        }
        Some(StmtKind::Decl(kept))
    }

    /// The updates to keep of an expression whose value is not needed, joined by commas.
    fn updates_in(&mut self, expr: &Expr) -> Option<Option<Expr>> {
        use ExprKind::{Binary, Block, Conditional};
        if self.is_kept(expr) {
            return self.update(expr).map(|()| Some(expr.clone()));
        } else if !self.matters(Node::Expr(expr)) {
            return Some(None);
        } else if matches!(
            expr.kind,
            Conditional(..) | Block(_) | Binary(BinaryOp::And | BinaryOp::Or, ..)
        ) {
            return None;
        }
        let operands = super::idioms::operands(expr).into_iter().map(|it| self.updates_in(it));
        let parts = operands.collect::<Option<Vec<_>>>()?.into_iter().flatten();
        Some(parts.reduce(|first, second| Expr {
            id: self.program.new_node(),
            ty: second.ty.clone(),
            extent: expr.extent,
            kind: ExprKind::Comma(first.into(), second.into()),
        }))
    }

    /// Of a goal, the amount and the subscript are needed, but not the value that it has.
    fn update(&mut self, expr: &Expr) -> Option<()> {
        let target = expr.written_place()?;
        if !self.goals.contains(&target.enclosing_var()?) {
            return super::idioms::operands(expr)
                .into_iter()
                .try_for_each(|it| self.value(it).map(drop));
        }
        let amount = super::idioms::Update::of_expr(self.program, expr)?.operand;
        let subscript = if let ExprKind::Index(_, at) = &target.kind { Some(&**at) } else { None };
        amount.into_iter().chain(subscript).try_for_each(|it| self.value(it).map(drop))
    }

    fn value(&mut self, expr: &Expr) -> Option<Expr> {
        Node::Expr(expr).each_expr(|part| self.needed.extend(part.as_var()));
        only_reads(self.program, expr).then(|| expr.clone())
    }
}

/// Maps an optional part by a step that may fail.
fn each<T, U>(part: &Option<T>, step: impl FnOnce(&T) -> Option<U>) -> Option<Option<U>> {
    part.as_ref().map_or(Some(None), |it| step(it).map(Some))
}
