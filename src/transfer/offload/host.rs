//! What the host's own part of some code, callees included, does to memory.

use rustc_hash::FxHashSet;

use super::{Input, Loop};
use crate::analysis::effects::hidden_lengths;
use crate::analysis::library::{self, Mode, Rest, Role};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::ir::*;

#[derive(Default)]
pub(super) struct HostUse<'a, 'p> {
    pub reads: ObjectSet,
    /// Those that it reads in a loop, or hands to a library.
    pub reads_much: ObjectSet,
    pub writes: ObjectSet,
    /// Those that it may free.
    pub frees: ObjectSet,
    /// It may use any memory.
    pub is_wild: bool,
    /// The converted loops that it reaches.
    pub loops: Vec<&'a Loop<'a, 'p>>,
    entered: FxHashSet<(FunctionId, bool)>,
    met: Met,
}

/// The parts of each set. They are united at the end, which is faster than one by one.
#[derive(Default)]
struct Met {
    reads: Vec<ObjectSet>,
    reads_much: Vec<ObjectSet>,
    writes: Vec<ObjectSet>,
    frees: Vec<ObjectSet>,
}

impl<'a, 'p> HostUse<'a, 'p> {
    pub fn of(input: &Input<'a, 'p>, code: impl IntoIterator<Item = &'p Stmt>) -> Self {
        let mut found = HostUse::default();
        code.into_iter().for_each(|stmt| found.visit(input, Node::Stmt(stmt), false));
        let Met { reads, reads_much, writes, frees } = std::mem::take(&mut found.met);
        let [reads, reads_much, writes, frees] =
            [reads, reads_much, writes, frees].map(|sets| ObjectSet::union(sets.iter()));
        HostUse { reads, reads_much, writes, frees, ..found }
    }

    /// Whether the host's copy of what its loops use may be left stale throughout.
    pub fn leaves_data_alone(&self) -> bool {
        let mut data = self.loops.iter().flat_map(|each| &each.form.data);
        !self.is_wild
            && data.all(|data| {
                !self.writes.may_overlap(&data.objects) && !self.reads.may_overlap(&data.objects)
            })
    }

    fn visit(&mut self, input: &Input<'a, 'p>, node: Node<'p>, in_loop: bool) {
        let mut in_loop = in_loop;
        match node {
            Node::Stmt(stmt) => {
                if let Some(each) = input.loops.get(&stmt.id) {
                    self.loops.push(each);
                    let clauses = each.site.clauses().flat_map(Clause::exprs);
                    return clauses.for_each(|it| self.visit(input, Node::Expr(it), in_loop));
                }
                in_loop |= stmt.is_loop();
                self.is_wild |= matches!(stmt.kind, StmtKind::Opaque(_) | StmtKind::Omp(_))
                    && !input.regions.contains(&stmt.id);
            }
            Node::Expr(Expr {
                kind: ExprKind::AddressOf(place) | ExprKind::Decay(place), ..
            }) => {
                return self.locate(input, place, in_loop);
            }
            Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) => {
                self.met.writes.push(input.facts.pointers.objects_of(place));
                self.locate(input, place, in_loop);
                return self.visit(input, Node::Expr(value), in_loop);
            }
            Node::Expr(expr) => self.expression(input, expr, in_loop),
        }
        node.each_child(&mut |child| self.visit(input, child, in_loop));
    }

    /// Visits what is evaluated to find a place.
    fn locate(&mut self, input: &Input<'a, 'p>, place: &'p Expr, in_loop: bool) {
        if let ExprKind::Member { base, .. } = &place.kind {
            self.locate(input, base, in_loop);
        } else if matches!(place.kind, ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Index(..))
        {
            Node::Expr(place).each_child(&mut |child| self.visit(input, child, in_loop));
        } else {
            self.visit(input, Node::Expr(place), in_loop);
        }
    }

    fn expression(&mut self, input: &Input<'a, 'p>, expr: &'p Expr, in_loop: bool) {
        let pointers = &input.facts.pointers;
        if let Some(place) = expr.written_place() {
            self.met.writes.push(pointers.objects_of(place));
        }
        match &expr.kind {
            ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Index(..) => {
                self.read(&pointers.objects_of(expr), in_loop);
            }
            ExprKind::Call(_, args) => self.call(input, expr, args, in_loop),
            ExprKind::Opaque(..) => self.is_wild = true,
            ExprKind::SizeOf(_) | ExprKind::Cast { .. } => {
                hidden_lengths(expr).for_each(|it| self.visit(input, Node::Expr(it), in_loop));
            }
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::String(_)
            | ExprKind::Named(..)
            | ExprKind::Function(_)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Step { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Block(_) => {}
        }
    }

    fn read(&mut self, objects: &ObjectSet, is_much: bool) {
        self.met.reads.push(objects.clone());
        if is_much {
            self.met.reads_much.push(objects.clone());
        }
    }

    fn call(&mut self, input: &Input<'a, 'p>, call: &'p Expr, args: &'p [Expr], in_loop: bool) {
        let calls = &input.facts.calls;
        self.is_wild |= calls.reaches_unseen(call);
        for &target in calls.targets(call).iter().chain(calls.callbacks(call)) {
            let function = &input.program[target];
            match (&function.definition, library::summary_of(function)) {
                (Some(definition), _) => {
                    if self.entered.insert((target, in_loop)) {
                        self.visit(input, Node::Stmt(&definition.body), in_loop);
                    }
                }
                (None, Some(summary)) => self.library_call(input, summary, args),
                (None, None) => self.is_wild = true,
            }
        }
    }

    fn library_call(&mut self, input: &Input, summary: &library::Summary, args: &[Expr]) {
        let pointers = &input.facts.pointers;
        let is_plain = matches!(summary.role, Role::Pure | Role::Ordinary | Role::ReadsClock);
        let wakes_others =
            matches!(summary.role, Role::Exits | Role::Aborts | Role::MayAbort | Role::Notifies);
        let stream = summary.stream.and_then(|at| args.get(at));
        self.is_wild |= matches!(summary.rest, Rest::Listed(_))
            || !(is_plain || wakes_others && !input.facts.has_exit_handlers)
            || stream.is_some_and(|it| pointers.targets(it).contains(Object::Unknown));
        for table in summary.follows.iter().filter_map(|&at| args.get(at)) {
            self.met.writes.push(pointers.contents(&pointers.targets(table)));
        }
        let uses = summary.uses_through(args);
        for (at, arg) in args.iter().enumerate().filter(|(_, arg)| arg.ty.is_pointer()) {
            let objects = pointers.targets(arg);
            let modes = || uses.iter().filter(|it| it.argument == at).map(|it| it.mode);
            if modes().any(|mode| mode != Mode::Overwrite) || summary.copies.is_some() {
                self.read(&objects, true);
            }
            // One that is not listed may be freed, or moved.
            if modes().next().is_none() || modes().any(|mode| mode != Mode::Read) {
                self.met.writes.push(objects.clone());
            }
            if modes().next().is_none() || matches!(summary.result, library::Source::Resized(_)) {
                self.met.frees.push(objects.clone());
            }
            if matches!(summary.result, library::Source::Resized(_)) {
                self.read(&objects, true);
            }
        }
    }
}
