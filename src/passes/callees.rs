//! Carries a rewrite into the functions that a loop calls. Those that change are copied, and so are
//! their callers.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Context, Rewritten, Unproven, require};
use crate::ir::*;

/// Changes the loop, or the body of the builder's function.
pub type Edit<'e, 'p> = &'e mut dyn FnMut(Builder<'p>, &mut Stmt) -> Result<(), Unproven>;

/// The defined functions that `code` reaches by direct calls.
pub fn reached(program: &Program, code: Node) -> IndexSet<FunctionId, FxBuildHasher> {
    let mut found = IndexSet::from_iter(called(program, code));
    let mut next = 0;
    while let Some(&function) = found.get_index(next) {
        found.extend(called(program, Node::Stmt(body_of(program, function))));
        next += 1;
    }
    found
}

/// Whether `test` holds for a node of `code`, or of a function that it reaches.
pub fn any_reached(program: &Program, code: Node, test: &dyn Fn(Node) -> bool) -> bool {
    let mut bodies = reached(program, code).into_iter().map(|it| body_of(program, it));
    any_node(code, test) || bodies.any(|body| any_node(Node::Stmt(body), test))
}

pub fn any_node(code: Node, test: &dyn Fn(Node) -> bool) -> bool {
    let mut found = false;
    code.walk(&mut |node| {
        found = found || test(node);
        !found
    });
    found
}

/// The name and the arguments of a call of the system's library.
pub fn system_call<'e>(program: &'e Program, node: Node<'e>) -> Option<(&'e str, &'e [Expr])> {
    let Node::Expr(expr) = node else { return None };
    let (callee, args) = expr.as_call()?;
    let function = &program[callee];
    (function.is_system && function.definition.is_none()).then_some((&*function.name, args))
}

pub fn redirect(call: &mut Expr, function: FunctionId) {
    if let ExprKind::Call(callee, _) = &mut call.kind {
        callee.kind = ExprKind::Function(function);
    }
}

pub fn body_of(program: &Program, function: FunctionId) -> &Stmt {
    &program[function].definition.as_ref().expect("only defined functions are followed").body
}

fn called(program: &Program, code: Node) -> Vec<FunctionId> {
    let mut found = Vec::new();
    code.each_expr(|expr| found.extend(expr.as_call().map(|(callee, _)| callee)));
    found.retain(|callee| program[*callee].definition.is_some());
    found
}

impl<'p> Context<'_, 'p> {
    /// Runs `edit` on the loop and on each function that has a node for which `applies` holds.
    pub(super) fn rewrite_reached(
        &self,
        form: &Form,
        applies: &dyn Fn(Node) -> bool,
        edit: Edit<'_, 'p>,
    ) -> Rewritten {
        self.rewrite_passing(form, None, applies, edit)
    }

    /// The same, and each function that changes takes `extra` from its caller.
    pub(super) fn rewrite_passing(
        &self,
        form: &Form,
        extra: Option<VarId>,
        applies: &dyn Fn(Node) -> bool,
        edit: Edit<'_, 'p>,
    ) -> Rewritten {
        require(any_reached(self.program, Node::Stmt(&form.code), applies), "it has no such code")?;
        let mut form = form.clone();
        let mut rewriter =
            Rewriter { program: self.program, extra, applies, edit, done: Default::default() };
        rewriter.code(self.build, &mut form.code)?;
        Ok(form)
    }
}

struct Rewriter<'a, 'p> {
    program: &'p Program,
    extra: Option<VarId>,
    applies: &'a dyn Fn(Node) -> bool,
    edit: Edit<'a, 'p>,
    /// What each function has become. One that is still being rewritten stands for itself.
    done: FxHashMap<FunctionId, FunctionId>,
}

impl<'p> Rewriter<'_, 'p> {
    fn code(&mut self, build: Builder<'p>, code: &mut Stmt) -> Result<(), Unproven> {
        if any_node(Node::Stmt(code), self.applies) {
            (self.edit)(build, code)?;
        }
        for callee in called(self.program, Node::Stmt(code)) {
            self.function(callee)?;
        }
        code.edit_exprs(|expr| {
            let changed = |(old, _)| self.done.get(&old).filter(|new| **new != old);
            let Some(&new) = expr.as_call().and_then(changed) else { return };
            redirect(expr, new);
            if let ExprKind::Call(_, args) = &mut expr.kind {
                args.extend(self.extra.map(|it| build.var(it)));
            }
        });
        Ok(())
    }

    fn function(&mut self, function: FunctionId) -> Result<(), Unproven> {
        let program = self.program;
        let Some(definition) = &program[function].definition else { return Ok(()) };
        if self.done.contains_key(&function) {
            return Ok(());
        }
        self.done.insert(function, function);
        if any_reached(program, Node::Stmt(&definition.body), self.applies) {
            let mut copy = definition.clone();
            copy.params.extend(self.extra);
            self.code(Builder::new(program, function, copy.body.span()), &mut copy.body)?;
            self.done.insert(function, program.add_variant(function, copy));
        }
        Ok(())
    }
}
