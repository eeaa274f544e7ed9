//! Follows a value through the variables of a loop and its callees, without regard to order.

use rustc_hash::FxHashSet;

use super::nest::Nest;
use crate::analysis::effects::declared_in;
use crate::analysis::threads::is_thread_number;
use crate::ir::{Expr, ExprKind, FunctionId, Node, Program, Stmt, StmtKind, VarId};

/// The variables and the functions' results that are computed from some variables.
pub struct Taint {
    vars: FxHashSet<VarId>,
    follows_thread: bool,
}

impl Taint {
    /// From `seeds` and the thread's number.
    pub fn of_thread(nest: &Nest, seeds: FxHashSet<VarId>) -> Taint {
        Taint { vars: seeds, follows_thread: true }.spread(nest)
    }

    /// From the directive's counters, and from all that is set in ways that are not followed.
    pub fn of_iteration(nest: &Nest) -> Taint {
        let mut vars: FxHashSet<_> = nest.loops.iter().map(|(_, form)| form.var).collect();
        for code in nest.all_code() {
            let own =
                declared_in(Node::Stmt(code)).into_iter().chain(nest.effects.assigned.clone());
            vars.extend(own.filter(|var| {
                nest.program[*var].ty.is_scalar() && nest.facts.pointers.is_address_taken(*var)
            }));
        }
        vars.extend(
            nest.site
                .clauses()
                .filter(|it| matches!(it, crate::ir::Clause::Linear { .. }))
                .flat_map(|it| it.privatised()),
        );
        Taint { vars, follows_thread: false }.spread(nest)
    }

    fn spread(mut self, nest: &Nest) -> Taint {
        let mut flows = flows(nest);
        loop {
            let reached = flows.extract_if(.., |(_, value)| self.taints(nest, value));
            let reached: Vec<VarId> = reached.map(|(var, _)| var).collect();
            if reached.is_empty() {
                return self;
            }
            self.vars.extend(reached);
        }
    }

    pub fn holds(&self, var: VarId) -> bool {
        self.vars.contains(&var)
    }

    /// Whether it takes part in choosing a place.
    pub fn chooses(&self, nest: &Nest, place: &Expr) -> bool {
        if let ExprKind::Index(pointer, index) = &place.kind {
            self.chooses(nest, pointer) || self.taints(nest, index)
        } else if let ExprKind::Deref(inner)
        | ExprKind::Decay(inner)
        | ExprKind::Member { base: inner, .. } = &place.kind
        {
            self.chooses(nest, inner)
        } else {
            (place.as_var().is_none() || place.ty.is_pointer()) && self.taints(nest, place)
        }
    }

    pub fn is_source(&self, nest: &Nest, expr: &Expr) -> bool {
        let is_number = |(callee, _)| gives_number(nest.program, callee);
        expr.as_var().is_some_and(|var| self.holds(var))
            || (expr.as_call().is_some_and(is_number) && super::target::query(nest, expr).is_none())
    }

    /// A number read from a thread's slot is that slot's concern, and taints nothing.
    fn taints(&self, nest: &Nest, value: &Expr) -> bool {
        let mut found = false;
        Node::Expr(value).walk(&mut |node| {
            let Node::Expr(part) = node else { return true };
            let is_load = matches!(
                part.kind,
                ExprKind::Index(..) | ExprKind::Deref(_) | ExprKind::Member { .. }
            );
            let is_call = matches!(part.kind, ExprKind::Call(..));
            if self.follows_thread {
                found |= self.is_source(nest, part);
                return !((is_load || is_call)
                    && part.ty.is_arithmetic()
                    && !value.ty.is_pointer());
            }
            found |= is_call
                || part.as_var().is_some_and(|var| self.holds(var))
                || (is_load && !part.ty.is_array() && nest.effects.may_write(nest.facts, part));
            true
        });
        found
    }
}

/// Whether a function is `omp_get_thread_num`, or only returns what that does.
fn gives_number(program: &Program, function: FunctionId) -> bool {
    let body = program[function].definition.as_ref().map(|definition| &definition.body);
    is_thread_number(&program[function]) || body.is_some_and(|body| returns_number(program, body))
}

pub fn returns_number(program: &Program, body: &Stmt) -> bool {
    let StmtKind::Return(Some(value)) = &body.unwrapped().kind else { return false };
    value.without_casts().as_call().is_some_and(|(callee, _)| is_thread_number(&program[callee]))
}

/// Each value that is given to a variable or a parameter.
pub fn flows<'p>(nest: &Nest<'_, 'p>) -> Vec<(VarId, &'p Expr)> {
    let mut flows = Vec::new();
    for code in nest.all_code() {
        nest.walk_live(Node::Stmt(code), &mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) => {
                for (var, init) in vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?))) {
                    init.each_value(&mut |value| flows.push((var, value)));
                }
            }
            Node::Stmt(_) => {}
            Node::Expr(Expr {
                kind: ExprKind::Assign(target, value) | ExprKind::Update { target, value, .. },
                ..
            }) => flows.extend(target.as_var().map(|var| (var, &**value))),
            Node::Expr(expr) => {
                let Some((callee, args)) = expr.as_call() else { return };
                let params = nest.program[callee].definition.iter().flat_map(|it| &it.params);
                flows.extend(params.copied().zip(args));
            }
        });
    }
    flows.retain(|(_, value)| !nest.is_given(value.id));
    flows
}
