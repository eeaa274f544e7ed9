//! How the rest of the program uses memory that one loop treats as a thread's own.

use rustc_hash::FxHashSet;

use super::facts::Facts;
use super::library::{self, Mode};
use super::pointers::{Object, ObjectSet};
use super::sites::{Site, shares_a_loop};
use crate::sema::ir::{Expr, ExprKind, FunctionId, Node, NodeId, StmtKind};

#[derive(Debug, Default)]
pub struct Leftovers {
    /// Other code may read what the loop leaves there.
    pub is_read: bool,
    /// It may do so outside all worksharing loops.
    pub is_read_outside_loops: bool,
    /// It may do so without naming the variable.
    pub is_read_indirectly: bool,
    /// Code outside all worksharing loops may have put values there.
    pub is_written: bool,
    pub other_loops_write: bool,
}

impl Leftovers {
    pub fn of(facts: &Facts, objects: &ObjectSet, site: &Site) -> Leftovers {
        let is_unseen =
            objects.contains(Object::Unknown) || objects.may_overlap(facts.pointers.escaped());
        let found = Leftovers {
            is_read: is_unseen,
            is_read_outside_loops: is_unseen,
            is_read_indirectly: is_unseen,
            is_written: is_unseen,
            other_loops_write: false,
        };
        let relatives = facts.families.relatives(site.function);
        let mut meeting = relatives.to_vec();
        meeting.retain(|&function| facts.contacts.may_meet(facts, function, objects));
        let mut scan = Scan {
            concerned: facts.calls.with_all_callers(&meeting).into_iter().collect(),
            facts,
            objects,
            site: site.stmt.id,
            entered: FxHashSet::default(),
            in_loop: None,
            found,
        };
        for &function in relatives {
            if facts.calls.callers(function).is_empty()
                || facts.calls.is_exposed(function)
                || facts.calls.is_deferred(function)
            {
                scan.enter(function);
            }
        }
        scan.found
    }
}

struct Scan<'a, 'p> {
    facts: &'a Facts<'p>,
    objects: &'a ObjectSet,
    site: NodeId,
    /// The functions that may meet the objects, or call one that may.
    concerned: FxHashSet<FunctionId>,
    entered: FxHashSet<FunctionId>,
    /// Inside another worksharing loop: whether it has written the memory yet.
    in_loop: Option<bool>,
    found: Leftovers,
}

impl<'p> Scan<'_, 'p> {
    fn enter(&mut self, function: FunctionId) {
        if self.concerned.contains(&function)
            && self.entered.insert(function)
            && let Some(definition) = &self.facts.program[function].definition
        {
            self.visit(Node::Stmt(&definition.body));
        }
    }

    fn visit(&mut self, node: Node<'p>) {
        let stmt = match node {
            Node::Expr(expr) => return self.value(expr),
            Node::Stmt(stmt) if stmt.id == self.site => return,
            Node::Stmt(stmt) => stmt,
        };
        if let StmtKind::Decl(vars) = &stmt.kind {
            self.found.is_written |= vars
                .iter()
                .any(|each| each.init.is_some() && self.objects.contains(Object::Var(each.var)));
        }
        if self.in_loop.is_none() && stmt.as_construct().is_some_and(shares_a_loop) {
            let entered = std::mem::take(&mut self.entered);
            self.in_loop = Some(false);
            node.each_child(&mut |child| self.visit(child));
            (self.in_loop, self.entered) = (None, entered);
        } else {
            node.each_child(&mut |child| self.visit(child));
        }
    }

    fn value(&mut self, expr: &'p Expr) {
        match &expr.kind {
            ExprKind::Var(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. } => self.place(expr, Some(Mode::Read)),
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => self.place(place, None),
            ExprKind::Assign(target, value) => {
                self.value(value);
                self.place(target, Some(Mode::Overwrite));
            }
            _ => {
                Node::Expr(expr).each_child(&mut |child| self.visit(child));
                expr.written_place()
                    .into_iter()
                    .for_each(|target| self.place(target, Some(Mode::Write)));
                if let ExprKind::Call(_, args) = &expr.kind {
                    self.call(expr, args);
                }
            }
        }
    }

    fn place(&mut self, place: &'p Expr, mode: Option<Mode>) {
        match &place.kind {
            ExprKind::Member { base, .. } => self.place(base, None),
            ExprKind::Var(_) => {}
            _ => Node::Expr(place).each_child(&mut |child| self.visit(child)),
        }
        if let Some(mode) =
            mode.filter(|_| self.facts.pointers.objects_of(place).may_overlap(self.objects))
        {
            self.note(mode, place.enclosing_var().is_none());
        }
    }

    fn call(&mut self, call: &'p Expr, args: &'p [Expr]) {
        let facts = self.facts;
        let reaches = |objects: &ObjectSet, arg: &Expr| {
            arg.ty.is_pointer() && facts.pointers.targets(arg).may_overlap(objects)
        };
        self.found.is_written |= self.objects.contains(Object::Heap(call.id))
            && call.as_call().is_none_or(|(callee, _)| {
                !matches!(&*facts.program[callee].name, "malloc" | "__omp2gpu_new")
            });
        for &callee in facts.calls.targets(call).iter().chain(facts.calls.callbacks(call)) {
            self.enter(callee);
            let modes: Vec<Mode> = match library::summary_of(&facts.program[callee]) {
                Some(summary) => summary
                    .uses_through(args)
                    .iter()
                    .filter(|used| reaches(self.objects, &args[used.argument]))
                    .map(|used| used.mode)
                    .collect(),
                None if facts.program[callee].definition.is_none()
                    && args.iter().any(|arg| reaches(self.objects, arg)) =>
                {
                    vec![Mode::Write]
                }
                None => Vec::new(),
            };
            modes.into_iter().for_each(|mode| self.note(mode, true));
        }
    }

    fn note(&mut self, mode: Mode, is_indirect: bool) {
        if mode != Mode::Overwrite && self.in_loop != Some(true) {
            self.found.is_read = true;
            self.found.is_read_outside_loops |= self.in_loop.is_none();
            self.found.is_read_indirectly |= is_indirect;
        }
        match (&mut self.in_loop, mode) {
            (_, Mode::Read) => {}
            (Some(has_written), _) => (*has_written, self.found.other_loops_write) = (true, true),
            (None, _) => self.found.is_written = true,
        }
    }
}
