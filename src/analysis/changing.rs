//! Guesses which floating-point scalars differ from one step of a time loop to the next, such as a
//! time step or the `alpha` of conjugate gradients.
//!
//! A kernel can take those after it has been launched, for two registers each. A wrong guess costs
//! only time, so this ignores the order of statements and most pointers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::CallGraph;
use crate::ir::{
    Clause, Expr, ExprKind, FunctionId, Init, Node, Program, RecordId, StmtKind, Type, VarId,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    /// A variable, or what it points to.
    Var(VarId),
    Field(RecordId, usize),
    Result(FunctionId),
    /// Stands for all that is taken to change: counters, reductions and loads of elements.
    Source,
}

pub struct Changing {
    holders: FxHashSet<Holder>,
    numbers: FxHashSet<VarId>,
    /// Each step gives them a constant.
    restarted: FxHashSet<VarId>,
}

struct Flows<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    function: FunctionId,
    edges: FxHashMap<Holder, Vec<Holder>>,
    restarted: FxHashSet<VarId>,
}

impl Changing {
    pub fn new(program: &Program, calls: &CallGraph) -> Self {
        let (edges, restarted) = Default::default();
        let mut flows = Flows { program, calls, function: FunctionId(0), edges, restarted };
        for (id, function) in program.all_functions() {
            flows.function = id;
            if let Some(definition) = &function.definition {
                flows.visit(Node::Stmt(&definition.body), !calls.callers(id).is_empty(), false);
            }
        }
        let (mut holders, mut pending) = (FxHashSet::default(), vec![Holder::Source]);
        while let Some(holder) = pending.pop() {
            holders.insert(holder);
            pending.extend(flows.edges.remove(&holder).unwrap_or_default());
        }
        let number = |holder: &Holder| {
            let &Holder::Var(var) = holder else { return None };
            is_real(&program[var].ty).then_some(var)
        };
        let numbers = holders.iter().filter_map(number).collect();
        Changing { holders, numbers, restarted: flows.restarted }
    }

    pub fn has(&self, var: VarId) -> bool {
        self.numbers.contains(&var)
    }

    pub fn is_loaded_by(&self, load: &Expr) -> bool {
        is_real(&load.ty) && holder_of(load).is_some_and(|it| self.holders.contains(&it))
    }

    /// Whether a reduction goes on from the value that its last run has left.
    pub fn accumulates(&self, var: VarId) -> bool {
        !self.restarted.contains(&var)
    }
}

fn is_real(ty: &Type) -> bool {
    matches!(ty, Type::Float(_))
}

fn holder_of(place: &Expr) -> Option<Holder> {
    let place = place.without_casts();
    if let ExprKind::Member { record, field, .. } = place.kind {
        Some(Holder::Field(record, field))
    } else if let ExprKind::Deref(inner) | ExprKind::AddressOf(inner) = &place.kind {
        holder_of(inner)
    } else {
        place.as_var().map(Holder::Var)
    }
}

impl Flows<'_> {
    fn visit(&mut self, node: Node, is_called: bool, is_in_loop: bool) {
        match node {
            Node::Expr(expr) => self.expression(expr, is_called || is_in_loop, is_in_loop),
            Node::Stmt(stmt) => self.statement(&stmt.kind, is_called || is_in_loop),
        }
        let is_in_loop = is_in_loop || matches!(node, Node::Stmt(stmt) if stmt.is_loop());
        node.each_child(&mut |child| self.visit(child, is_called, is_in_loop));
    }

    fn statement(&mut self, kind: &StmtKind, may_repeat: bool) {
        if let StmtKind::Decl(vars) = kind {
            for declared in vars {
                if let Some(Init::Value(value)) = &declared.init {
                    self.assign(value, Holder::Var(declared.var), may_repeat);
                }
            }
        } else if let StmtKind::Return(Some(value)) = kind {
            self.assign(value, Holder::Result(self.function), false);
        } else if let StmtKind::Omp(construct) = kind {
            let reduced = construct.clauses().filter(|it| matches!(it, Clause::Reduction { .. }));
            for var in reduced.flat_map(Clause::privatised) {
                self.add(Holder::Source, Holder::Var(var));
            }
        }
    }

    fn expression(&mut self, expr: &Expr, may_repeat: bool, is_in_loop: bool) {
        let target = expr.written_place().filter(|it| !it.ty.is_pointer()).and_then(holder_of);
        if let (ExprKind::Assign(_, value), Some(target)) = (&expr.kind, target) {
            return self.assign(value, target, may_repeat);
        }
        if let Some(target) = target {
            self.assign(expr, target, false);
            if is_in_loop || may_repeat && !matches!(target, Holder::Var(_)) {
                self.add(Holder::Source, target);
            }
        }
        let (program, calls) = (self.program, self.calls);
        let callees = calls.targets(expr).iter().filter_map(|&id| program[id].definition.as_ref());
        for (&param, value) in callees.flat_map(|it| it.params.iter().zip(expr.arguments())) {
            self.assign(value, Holder::Var(param), false);
            if let Some(object) = holder_of(value).filter(|_| value.ty.is_pointer()) {
                self.add(Holder::Var(param), object);
            }
        }
    }

    fn assign(&mut self, value: &Expr, target: Holder, may_repeat: bool) {
        if let ExprKind::Assign(_, inner) = &value.without_casts().kind {
            return self.assign(inner, target, may_repeat);
        }
        let (mut sources, calls) = (Vec::new(), self.calls);
        Node::Expr(value).walk(&mut |node| {
            let Node::Expr(expr) = node else { return false };
            if matches!(expr.kind, ExprKind::Index(..)) && is_real(&expr.ty) {
                sources.push(Holder::Source);
            } else if matches!(expr.kind, ExprKind::Var(_) | ExprKind::Member { .. }) {
                sources.extend(holder_of(expr));
            }
            sources.extend(calls.targets(expr).iter().map(|&id| Holder::Result(id)));
            !matches!(expr.kind, ExprKind::Member { .. })
        });
        if let (Holder::Var(var), true) = (target, may_repeat && sources.is_empty()) {
            self.restarted.insert(var);
        }
        sources.into_iter().for_each(|source| self.add(source, target));
    }

    fn add(&mut self, from: Holder, to: Holder) {
        self.edges.entry(from).or_default().push(to);
    }
}
