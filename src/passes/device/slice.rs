//! Cuts a nest down to some of its stores, and to what computes their addresses and values.

use super::Kernel;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::only_reads;
use crate::analysis::idioms::mentions;
use crate::analysis::liveness::Liveness;
use crate::ir::*;

/// `nest` without the `dropped` statements. A variable `is_temporary` if only its name reaches it, and
/// nothing reads it after the nest.
pub fn slice(
    nest: &Stmt,
    dropped: &[NodeId],
    program: &Program,
    is_temporary: &dyn Fn(VarId) -> bool,
) -> Stmt {
    let (mut code, mut dropped) = (nest.clone(), dropped.to_vec());
    while !dropped.is_empty() {
        remove(&mut code, &dropped, program);
        dropped = Slicer { code: &code, program, is_temporary }.useless();
    }
    code
}

/// Takes whole nests out of a kernel, which others run.
pub fn leave_out(kernel: &mut Kernel, nests: &[NodeId]) {
    remove(&mut kernel.code, nests, kernel.build.program);
    kernel.record("fission");
}

fn remove(code: &mut Stmt, dropped: &[NodeId], program: &Program) {
    code.edit_stmts(|stmt| {
        if dropped.contains(&stmt.id) {
            (stmt.id, stmt.kind) = (program.new_node(), StmtKind::Empty);
        } else if let StmtKind::Block(stmts) = &mut stmt.kind {
            stmts.retain(|it| !matches!(it.kind, StmtKind::Empty));
        }
    });
}

struct Slicer<'a> {
    code: &'a Stmt,
    program: &'a Program,
    is_temporary: &'a dyn Fn(VarId) -> bool,
}

impl Slicer<'_> {
    fn useless(&self) -> Vec<NodeId> {
        let (mut definitions, mut useless) = (Vec::new(), Vec::new());
        Node::Stmt(self.code).each_stmt(|stmt| {
            definitions.extend(self.defined_by(stmt).map(|var| (var, stmt)));
            useless
                .extend((stmt.id != self.code.id && self.steers_nothing(stmt)).then_some(stmt.id));
        });
        let is_unused = |var: VarId| {
            let own = definitions.iter().filter(|(other, _)| *other == var);
            own.map(|(_, stmt)| mentions(stmt, var)).sum::<usize>() == mentions(self.code, var)
        };
        useless.extend(definitions.iter().filter(|(var, _)| is_unused(*var)).map(|(_, it)| it.id));
        useless
    }

    /// The temporary that a statement declares or sets, if that is all it does.
    fn defined_by(&self, stmt: &Stmt) -> Option<VarId> {
        let (var, value) = if let StmtKind::Decl(vars) = &stmt.kind
            && let [Declared { var, init: None }] = vars[..]
        {
            (var, None)
        } else if let StmtKind::Expr(Expr {
            kind: ExprKind::Update { target, value, .. }, ..
        }) = &stmt.kind
        {
            (target.as_var()?, Some(&**value))
        } else {
            stmt.as_assignment().map(|(var, value)| (var, Some(value)))?
        };
        ((self.is_temporary)(var) && value.is_none_or(|it| only_reads(self.program, it)))
            .then_some(var)
    }

    /// Whether it is a branch or a counting loop around no code.
    fn steers_nothing(&self, stmt: &Stmt) -> bool {
        let is_empty =
            |code: &Stmt| code.as_list().iter().all(|it| matches!(it.kind, StmtKind::Empty));
        if let StmtKind::If { test, then, otherwise } = &stmt.kind {
            return is_empty(then)
                && otherwise.as_deref().is_none_or(is_empty)
                && only_reads(self.program, test);
        }
        Canonical::of(stmt).is_some_and(|form| {
            is_empty(form.body)
                && form.header_exprs().all(|it| only_reads(self.program, it))
                && (self.is_temporary)(form.var)
                && !Liveness::of(form.var).is_live_after(stmt, self.code)
        })
    }
}
