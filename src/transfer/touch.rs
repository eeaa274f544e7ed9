//! The ways in which host code uses memory, each listed under the node at which it happens.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Usage;
use super::resident::Resident;
use super::{Input, held, id_of, scope};
use crate::analysis::calls::reduction_code;
use crate::analysis::effects::hidden_lengths;
use crate::analysis::facts::Facts;
use crate::analysis::library::{self, Mode, Rest, Role, Size, Summary, Use};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::analysis::symbolic::Root;
use crate::ir::*;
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
    /// Through pointers that the library was given to hold.
    Held,
    /// `flow` fills in the objects of this and of a stream, once it knows what such code can call.
    Unseen,
    /// By unseen code in another thread, which this may tell to go on.
    Notice,
    /// By what runs as the program exits, with no call of its own.
    Exit,
    /// Through this `FILE`, if unseen code has opened it on memory.
    Stream(&'p Expr),
    Clock,
}

pub(super) type Touches<'p> = FxHashMap<NodeId, Vec<Touch<'p>>>;

/// The touches of all host code that concern any of the kernels, whose use of memory is `all`.
pub(super) fn collect<'p>(input: &Input<'_, 'p>, resident: &Resident, all: &Usage) -> Touches<'p> {
    let facts = input.facts;
    let calls_back = facts.program.all_functions().any(|(id, _)| facts.calls.is_exposed(id));
    let (signal_flags, knows_held) = (signal_flags(facts), held::arguments(input).is_some());
    let of_function = |&(function, definition): &(FunctionId, &'p Definition)| {
        let mut collector = Collector {
            input,
            resident,
            all,
            not_read: FxHashSet::default(),
            node: NodeId(0),
            function,
            has_unseen_code: calls_back || facts.pointers.is_open(definition.unit),
            knows_held,
            signal_flags: &signal_flags,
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

/// The variables that signal handlers use. Those handlers find their data on the host at any time.
fn signal_flags(facts: &Facts) -> FxHashSet<VarId> {
    let handlers = facts.program.all_functions().filter(|(id, _)| facts.calls.may_interrupt(*id));
    let bodies = handlers.flat_map(|(_, function)| &function.definition);
    bodies.flat_map(|definition| scope::vars_in(Node::Stmt(&definition.body))).collect()
}

struct Collector<'a, 'p> {
    input: &'a Input<'a, 'p>,
    resident: &'a Resident,
    all: &'a Usage,
    /// Places that are only named by the expression above them.
    not_read: FxHashSet<NodeId>,
    node: NodeId,
    function: FunctionId,
    has_unseen_code: bool,
    knows_held: bool,
    signal_flags: &'a FxHashSet<VarId>,
    found: Touches<'p>,
}

impl<'p> Collector<'_, 'p> {
    fn statement(&mut self, stmt: &'p Stmt) {
        if let StmtKind::Opaque(opaque) = &stmt.kind {
            self.opaque(opaque, &[], stmt.span());
        } else if let Some(construct) = stmt.as_construct() {
            self.construct(construct);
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
            ExprKind::Call(..) if self.input.bulk_calls.contains(&expr.id) => {}
            ExprKind::Call(_, args) => self.call(expr, args),
            ExprKind::Opaque(opaque, operands) => self.opaque(opaque, operands, expr.span()),
            ExprKind::SizeOf(_) | ExprKind::Cast { .. } => self.lengths_in(expr),
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::Named(..)
            | ExprKind::Function(_)
            | ExprKind::Compound(_)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Block(_) => {}
        }
    }

    fn read(&mut self, place: &'p Expr) {
        if !self.not_read.contains(&place.id) && !matches!(place.ty, Type::Function(_)) {
            self.write(place, Mode::Read);
        }
    }

    fn write(&mut self, place: &'p Expr, mode: Mode) {
        let pointers = &self.input.facts.pointers;
        self.not_read.insert(place.id);
        if self.is_flag(place) {
            self.notice(place.span());
        }
        if pointers.may_be_reference(place) {
            self.add(Kind::Indirect, Mode::Write, pointers.objects_of(place), place.span());
        } else if place.as_var().is_none_or(|var| self.resident.vars.contains(&var)) {
            let kind = if has_storage(place) { Kind::Place(place) } else { Kind::Indirect };
            self.add(kind, mode, pointers.objects_of(place), place.span());
        }
    }

    /// Whether `place` may be a volatile or atomic object that another thread watches.
    fn is_flag(&self, place: &Expr) -> bool {
        let facts = self.input.facts;
        let is_volatile = |part: &Expr| {
            part.as_var()
                .is_some_and(|it| facts.program[it].is_volatile && !self.signal_flags.contains(&it))
        };
        let is_private = place.enclosing_var().is_some_and(|var| facts.is_unaliased_local(var));
        self.has_unseen_code && !is_private && Node::Expr(place).any_expr(is_volatile)
    }

    fn lengths_in(&mut self, expr: &Expr) {
        let loads = |part: &Expr| {
            matches!(
                part.kind,
                ExprKind::Deref(_)
                    | ExprKind::Index(..)
                    | ExprKind::Call(..)
                    | ExprKind::Opaque(..)
            )
        };
        if hidden_lengths(expr).any(|length| Node::Expr(length).any_expr(loads)) {
            self.add(Kind::Indirect, Mode::Read, self.all.used.clone(), expr.span());
        }
    }

    fn call(&mut self, call: &'p Expr, args: &'p [Expr]) {
        let facts = self.input.facts;
        if facts.calls.reaches_unseen(call) {
            self.leave(call.span());
        }
        for &target in facts.calls.targets(call) {
            if let Some(summary) = library::summary_of(&facts.program[target]) {
                self.arguments(call, args, summary);
                self.role(summary.role, call.span());
            }
        }
    }

    fn arguments(&mut self, call: &'p Expr, args: &'p [Expr], summary: &Summary) {
        let (program, pointers) = (self.input.facts.program, &self.input.facts.pointers);
        for used in summary.uses_through(args) {
            let pointer = &args[used.argument];
            let (kind, span) = if used.size == Size::Message {
                (Kind::Message, pointer.span())
            } else if summary.remembers == Some(used.argument) {
                (Kind::Indirect, call.span())
            } else {
                (Kind::Argument { call, args, used }, call.span())
            };
            self.add(kind, used.mode, pointers.targets(pointer), span);
        }
        for table in summary.follows.iter().filter_map(|&at| args.get(at)) {
            let holders = pointers.targets(table);
            let is_held =
                summary.follows_held && self.knows_held && !holders.contains(Object::Unknown);
            let objects = pointers.contents(&holders);
            self.add(
                if is_held { Kind::Held } else { Kind::Indirect },
                Mode::Write,
                objects,
                call.span(),
            );
        }
        if let Rest::Listed(mode) = summary.rest {
            self.add(Kind::Indirect, mode, pointers.variadic_targets(), call.span());
        }
        if let Some(stream) = summary.stream.and_then(|at| args.get(at))
            && !stream.as_var().is_some_and(|var| program[var].is_system)
            && pointers.targets(stream).contains(Object::Unknown)
        {
            self.push(Kind::Stream(stream), Mode::Write, ObjectSet::default(), call.span());
        }
    }

    fn role(&mut self, role: Role, span: Span) {
        match role {
            Role::Restarts => self.add(Kind::Message, Mode::Write, self.all.used.clone(), span),
            Role::ReadsClock => self.push(Kind::Clock, Mode::Read, ObjectSet::default(), span),
            Role::Exits => self.push(Kind::Exit, Mode::Write, ObjectSet::default(), span),
            Role::Synchronises | Role::Notifies => self.notice(span),
            Role::Pure
            | Role::Ordinary
            | Role::Aborts
            | Role::MayAbort
            | Role::Jumps
            | Role::Destroys
            | Role::Starts
            | Role::Completes
            | Role::CompletesAll
            | Role::MayComplete => {}
        }
    }

    fn notice(&mut self, span: Span) {
        if self.has_unseen_code {
            self.push(Kind::Notice, Mode::Write, ObjectSet::default(), span);
        }
    }

    fn opaque(&mut self, opaque: &Opaque, operands: &[Expr], span: Span) {
        let program = self.input.facts.program;
        let is_harmless =
            |id: &FunctionId| program[*id].is_system && library::is_pure(&program[*id].name);
        let pointers = &self.input.facts.pointers;
        if opaque.is_assembly {
            // It may well read the cycle counter.
            self.push(Kind::Clock, Mode::Read, ObjectSet::default(), span);
        }
        if opaque.calls_unknown || !opaque.functions.iter().all(is_harmless) {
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
                Clause::Default(how) => copies_implicitly |= *how == DefaultSharing::Firstprivate,
                Clause::Atomic(AtomicClause::Read | AtomicClause::Write) => self.notice(span),
                // Arrays that threads have copies of are never left on the device.
                Clause::Copyin(_)
                | Clause::Shared(_)
                | Clause::Private(_)
                | Clause::Linear { .. }
                | Clause::Collapse(_)
                | Clause::If(_)
                | Clause::NumThreads(_)
                | Clause::Schedule { .. }
                | Clause::Nowait
                | Clause::Ordered
                | Clause::LockFree
                | Clause::Inclusive(_)
                | Clause::Exclusive(_)
                | Clause::Atomic(_)
                | Clause::Name(_)
                | Clause::Map { .. }
                | Clause::MapsScalars
                | Clause::OneThread
                | Clause::BindsToThread
                | Clause::Other { .. } => {}
            }
        }
        if construct.has(LeafKind::Flush) {
            self.notice(span);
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
        self.push(Kind::Unseen, Mode::Write, ObjectSet::default(), span);
    }

    fn add(&mut self, kind: Kind<'p>, mode: Mode, objects: ObjectSet, span: Span) {
        let objects = self.resident.among(objects);
        if self.all.concerns(mode, &objects) {
            self.push(kind, mode, objects, span);
        }
    }

    fn push(&mut self, kind: Kind<'p>, mode: Mode, objects: ObjectSet, span: Span) {
        let touch = Touch { kind, mode, objects, span, function: self.function };
        self.found.entry(self.node).or_default().push(touch);
    }
}

/// Whether `place` is a part of a variable or of what a pointer leads to, rather than of a value.
fn has_storage(place: &Expr) -> bool {
    if let ExprKind::Member { base, .. } = &place.kind {
        return has_storage(base);
    }
    matches!(
        place.kind,
        ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Index(..) | ExprKind::Compound(_)
    )
}
