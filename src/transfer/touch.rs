//! The ways in which host code uses memory, each listed under the node at which it happens.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Usage;
use super::{Input, id_of};
use crate::analysis::calls::reduction_code;
use crate::analysis::library::{self, Mode, Rest, Role, Size, Use};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::analysis::symbolic::Root;
use crate::sema::ir::*;
use crate::source::Span;

#[derive(Debug)]
pub(super) struct Touch<'p> {
    pub kind: Kind<'p>,
    pub mode: Mode,
    /// Only those whose data may stay on the device.
    pub objects: ObjectSet,
    pub span: Span,
    pub function: FunctionId,
}

#[derive(Debug)]
pub(super) enum Kind<'p> {
    Place(&'p Expr),
    /// By a system function, through one of its arguments.
    Argument {
        call: &'p Expr,
        args: &'p [Expr],
        used: Use,
    },
    /// By a call that announces it itself. It needs no text, but no call may be moved above it
    /// that discards its data.
    Message,
    /// By an OpenMP clause, anywhere in this allocation.
    Clause(Root),
    /// Through pointers that the code does not show.
    Indirect,
    Unseen,
    Clock,
}

pub(super) type Touches<'p> = FxHashMap<NodeId, Vec<Touch<'p>>>;

/// The touches of all host code that concern any of the kernels, whose use of memory is `all`.
pub(super) fn collect<'p>(
    input: &Input<'_, 'p>,
    resident: &FxHashSet<VarId>,
    all: &Usage,
) -> Touches<'p> {
    let facts = input.facts;
    // Unseen code reaches whatever the functions that it can call reach.
    let calls_back = facts.program.all_functions().any(|(id, _)| facts.calls.is_exposed(id));
    let unseen = if calls_back { &all.used } else { facts.pointers.escaped() };
    let of_function = |&(function, definition): &(FunctionId, &'p Definition)| {
        let mut collector = Collector {
            input,
            resident,
            all,
            unseen,
            not_read: FxHashSet::default(),
            node: NodeId(0),
            function,
            is_open: facts.pointers.is_open(definition.unit),
            found: Touches::default(),
        };
        input.each_host_node(Node::Stmt(&definition.body), |node| {
            collector.node = id_of(node);
            match node {
                Node::Stmt(stmt) => collector.statement(stmt),
                Node::Expr(expr) => collector.expression(expr),
            }
        });
        collector.found
    };
    let functions = facts.program.all_functions();
    let defined: Vec<_> =
        functions.filter_map(|(id, it)| Some((id, it.definition.as_ref()?))).collect();
    defined.par_iter().flat_map_iter(of_function).collect()
}

struct Collector<'a, 'p> {
    input: &'a Input<'a, 'p>,
    resident: &'a FxHashSet<VarId>,
    all: &'a Usage,
    unseen: &'a ObjectSet,
    /// Places that are only named by the expression above them.
    not_read: FxHashSet<NodeId>,
    node: NodeId,
    function: FunctionId,
    /// The current function may be linked with unseen code.
    is_open: bool,
    found: Touches<'p>,
}

impl<'p> Collector<'_, 'p> {
    fn statement(&mut self, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Opaque(opaque) => self.opaque(opaque, &[], stmt.span()),
            StmtKind::Omp(construct) => self.construct(construct),
            _ => {}
        }
    }

    fn expression(&mut self, expr: &'p Expr) {
        match &expr.kind {
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => {
                _ = self.not_read.insert(place.id)
            }
            ExprKind::Member { base, .. } => {
                self.not_read.insert(base.id);
                self.read(expr);
            }
            ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Index(..) => self.read(expr),
            ExprKind::Assign(target, _) => self.write(target, Mode::Overwrite),
            ExprKind::Update { target, .. } | ExprKind::Step { target, .. } => {
                self.write(target, Mode::Write);
            }
            ExprKind::Call(_, args) => self.call(expr, args),
            ExprKind::Opaque(opaque, operands) => self.opaque(opaque, operands, expr.span()),
            ExprKind::SizeOf(ty) => self.lengths_in(ty, expr.span()),
            ExprKind::Cast { written: true, .. } => self.lengths_in(&expr.ty, expr.span()),
            _ => {}
        }
    }

    fn read(&mut self, place: &'p Expr) {
        if !self.not_read.contains(&place.id) && !matches!(place.ty, Type::Function(_)) {
            self.write(place, Mode::Read);
        }
    }

    fn write(&mut self, place: &'p Expr, mode: Mode) {
        self.not_read.insert(place.id);
        if place.as_var().is_none_or(|var| self.resident.contains(&var)) {
            let objects = self.input.facts.pointers.objects_of(place);
            self.add(Kind::Place(place), mode, objects, place.span());
        }
    }

    /// The lengths in a cast or a `sizeof` are evaluated, but are not among the operands.
    fn lengths_in(&mut self, ty: &Type, span: Span) {
        if let Type::Array(_, Length::Variable(length)) = ty {
            let loads = |expr: &Expr| matches!(expr.kind, ExprKind::Deref(_) | ExprKind::Index(..));
            if Node::Expr(length).any_expr(loads) {
                self.add(Kind::Indirect, Mode::Read, self.all.used.clone(), span);
            }
        }
        ty.element().into_iter().for_each(|element| self.lengths_in(element, span));
    }

    fn call(&mut self, call: &'p Expr, args: &'p [Expr]) {
        let facts = self.input.facts;
        if facts.calls.reaches_unseen(call) {
            self.leave(call.span());
        }
        for &target in facts.calls.targets(call) {
            let function = &facts.program[target];
            match library::summary_of(function) {
                Some(summary) => self.known_call(call, args, &summary),
                // Windows use buffers that earlier calls were given.
                None if library::is_mpi(function) => self.leave(call.span()),
                None if function.is_system => self.unknown_call(call, args),
                None => {}
            }
            // Unseen code may have left handlers for `exit` to run.
            if function.is_system && &*function.name == "exit" && self.is_open {
                self.leave(call.span());
            }
        }
    }

    fn known_call(&mut self, call: &'p Expr, args: &'p [Expr], summary: &library::Summary) {
        let pointers = &self.input.facts.pointers;
        for used in summary.uses_through(args) {
            let pointer = &args[used.argument];
            let (kind, span) = match used.size {
                Size::Message => (Kind::Message, pointer.span()),
                _ => (Kind::Argument { call, args, used }, call.span()),
            };
            self.add(kind, used.mode, pointers.targets(pointer), span);
        }
        if summary.role == Role::Restarts {
            self.add(Kind::Message, Mode::Write, pointers.escaped().clone(), call.span());
        }
        if let Rest::Listed(mode) = summary.rest {
            self.add(Kind::Indirect, mode, pointers.variadic_targets(), call.span());
        }
        if summary.role == Role::ReadsClock {
            self.push(Kind::Clock, Mode::Read, ObjectSet::default(), call.span());
        }
    }

    fn unknown_call(&mut self, call: &'p Expr, args: &'p [Expr]) {
        let facts = self.input.facts;
        for (argument, arg) in args.iter().enumerate() {
            if !facts.program.holds_pointer(&arg.ty) {
                continue;
            }
            let objects = facts.pointers.targets(arg);
            if arg.ty.element().is_some_and(|element| element.innermost().is_arithmetic()) {
                let used = Use { argument, mode: Mode::Write, size: Size::Unknown };
                self.add(Kind::Argument { call, args, used }, used.mode, objects, call.span());
            } else if objects.iter().any(|object| object != Object::Literal) {
                self.leave(call.span());
            }
        }
    }

    fn opaque(&mut self, opaque: &Opaque, operands: &[Expr], span: Span) {
        let program = self.input.facts.program;
        let is_harmless =
            |id: &FunctionId| program[*id].is_system && library::is_pure(&program[*id].name);
        let pointers = &self.input.facts.pointers;
        if opaque.is_assembly() {
            // It may well read the cycle counter.
            self.push(Kind::Clock, Mode::Read, ObjectSet::default(), span);
        }
        if (opaque.calls_unknown && !opaque.is_assembly())
            || !opaque.functions.iter().all(is_harmless)
        {
            self.leave(span);
        } else if opaque.vars.iter().any(|&var| !program[var].ty.is_arithmetic())
            || operands.iter().any(|it| !it.ty.is_arithmetic() && !pointers.targets(it).is_empty())
        {
            let escaped = pointers.escaped().clone();
            self.add(Kind::Indirect, Mode::Write, escaped, span);
        }
    }

    fn construct(&mut self, construct: &'p Construct) {
        let span = construct.pragma;
        let mut copies_implicitly =
            construct.has(LeafKind::Task) || construct.has(LeafKind::Taskloop);
        for clause in construct.clauses() {
            match clause {
                Clause::Firstprivate(vars) => self.whole_vars(vars, Mode::Read, span),
                Clause::Lastprivate { vars, .. } | Clause::Copyprivate(vars) => {
                    self.whole_vars(vars, Mode::Write, span);
                }
                Clause::Reduction { items, .. } => {
                    items.iter().for_each(|item| self.item(item, span));
                }
                Clause::Default(DefaultSharing::Firstprivate) => copies_implicitly = true,
                _ => {}
            }
        }
        if let Some(body) = construct.body.as_ref().filter(|_| copies_implicitly) {
            let program = self.input.facts.program;
            let mut vars = Vec::new();
            Node::Stmt(body).each_expr(|expr| vars.extend(expr.as_var()));
            let has_default = construct.clauses().any(|it| matches!(it, Clause::Default(_)));
            vars.retain(|&var| has_default || program[var].storage.is_automatic());
            vars.retain(|&var| !body.span().contains(program[var].span));
            self.whole_vars(&vars, Mode::Read, span);
        }
        let pointers = &self.input.facts.pointers;
        for code in reduction_code(construct) {
            Node::Expr(code).each_expr(|expr| {
                let objects = pointers.reachable(&pointers.objects_of(expr));
                self.add(Kind::Indirect, Mode::Write, objects, span);
            });
        }
        if construct.problem.is_some() {
            self.add(Kind::Indirect, Mode::Write, self.all.used.clone(), span);
        }
    }

    fn whole_vars(&mut self, vars: &[VarId], mode: Mode, span: Span) {
        for &var in vars {
            let objects = self.input.facts.pointers.of_var(var);
            self.add(Kind::Clause(Root::Object(var)), mode, objects, span);
        }
    }

    fn item(&mut self, item: &'p Item, span: Span) {
        let pointers = &self.input.facts.pointers;
        let (objects, root) = if item.base.ty.is_pointer() && !item.sections.is_empty() {
            (pointers.targets(&item.base), item.base.as_var().map(Root::Pointer))
        } else {
            (pointers.objects_of(&item.base), item.base.enclosing_var().map(Root::Object))
        };
        self.add(root.map_or(Kind::Indirect, Kind::Clause), Mode::Write, objects, span);
    }

    fn leave(&mut self, span: Span) {
        let objects = self.kept_on_device(self.unseen.clone());
        self.push(Kind::Unseen, Mode::Write, objects, span);
    }

    fn add(&mut self, kind: Kind<'p>, mode: Mode, objects: ObjectSet, span: Span) {
        let objects = self.kept_on_device(objects);
        if self.all.concerns(mode, &objects) {
            self.push(kind, mode, objects, span);
        }
    }

    fn push(&mut self, kind: Kind<'p>, mode: Mode, objects: ObjectSet, span: Span) {
        let touch = Touch { kind, mode, objects, span, function: self.function };
        self.found.entry(self.node).or_default().push(touch);
    }

    fn kept_on_device(&self, mut objects: ObjectSet) -> ObjectSet {
        objects.retain(|object| may_be_resident(object, self.resident));
        objects
    }
}

pub(super) fn may_be_resident(object: Object, resident: &FxHashSet<VarId>) -> bool {
    match object {
        Object::Var(var) => resident.contains(&var),
        Object::Heap(_) | Object::Unknown => true,
        Object::Literal | Object::Function(_) => false,
    }
}
