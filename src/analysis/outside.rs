//! What the rest of the program does with memory that one loop uses as a thread's own.
//!
//! The program is cut into stretches of code that cannot reach the loop. Nothing that the loop leaves
//! is read if each stretch writes what it reads.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::coverage::Coverage;
use super::facts::Facts;
use super::library::{self, Mode};
use super::pointers::{Object, ObjectSet};
use super::poly::{Atom, Poly};
use super::sites::Site;
use super::steady::stays;
use super::stretches::{self, Stretch, calls_any, leads_into, lies_in};
use super::symbolic::{self, Access, Call, Root, Setting, Trace};
use crate::ir::{
    Clause, Expr, ExprKind, FunctionId, Init, LeafKind, Node, NodeId, Stmt, StmtKind, Storage,
    VarId,
};

/// The proof that no code reads what the loop leaves in some memory.
#[derive(Clone)]
pub struct DeadAfter {
    conditions: Vec<Poly>,
}

impl DeadAfter {
    /// None of these may be negative at the launch. They do not change after it.
    pub fn conditions(&self) -> &[Poly] {
        &self.conditions
    }
}

/// What other code may have put there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    Undefined,
    Zeros,
    Anything,
}

pub struct Outside {
    pub dead_after: Option<DeadAfter>,
    pub contents: Contents,
}

impl Outside {
    const UNKNOWN: Outside = Outside { dead_after: None, contents: Contents::Anything };

    /// For the copy that a clause makes, which ends with its construct.
    pub fn of_copy() -> Outside {
        Outside { dead_after: Some(DeadAfter { conditions: Vec::new() }), ..Outside::UNKNOWN }
    }

    /// The places in `ignored` do not count as reads.
    pub fn of<'p>(
        facts: &Facts<'p>,
        objects: &ObjectSet,
        site: &Site<'p>,
        ignored: &FxHashSet<NodeId>,
    ) -> Outside {
        let Some(stretches) = in_sight(facts, site, objects) else { return Outside::UNKNOWN };
        let mut meeting = facts.families.relatives(site.function).to_vec();
        meeting.retain(|&function| facts.contacts.may_meet(facts, function, objects));
        let mut scan = Scan {
            facts,
            objects,
            site,
            ignored,
            vars: objects.iter().filter_map(as_var).collect(),
            concerned: facts.calls.with_all_callers(&meeting).into_iter().collect(),
            zeroing: FxHashSet::default(),
            found: Outside { contents: Contents::Undefined, ..Outside::of_copy() },
        };
        scan.note_static_starts();
        let definitions = meeting.iter().filter_map(|it| facts.program[*it].definition.as_ref());
        definitions.for_each(|definition| scan.survey(&definition.body));
        stretches.iter().for_each(|stretch| scan.stretch(stretch));
        let is_steady = |proof: &DeadAfter| {
            proof.conditions.iter().flat_map(Poly::atoms).unique().all(|it| stays(facts, site, it))
        };
        Outside { dead_after: scan.found.dead_after.filter(is_steady), ..scan.found }
    }

    /// Whether it is dead whatever the sizes.
    pub fn is_surely_dead(&self) -> bool {
        self.dead_after.as_ref().is_some_and(|proof| proof.conditions.is_empty())
    }
}

pub(super) fn in_sight<'p>(
    facts: &Facts<'p>,
    site: &Site<'p>,
    objects: &ObjectSet,
) -> Option<Vec<Stretch<'p>>> {
    let has_escaped =
        objects.contains(Object::Unknown) || objects.may_overlap(facts.pointers.escaped());
    (!has_escaped).then(|| stretches::around(facts, site, objects))?
}

struct Scan<'a, 'p> {
    facts: &'a Facts<'p>,
    objects: &'a ObjectSet,
    site: &'a Site<'p>,
    ignored: &'a FxHashSet<NodeId>,
    vars: FxHashSet<VarId>,
    /// The functions that may meet the objects, or call one that may.
    concerned: FxHashSet<FunctionId>,
    /// The places that are set to zero.
    zeroing: FxHashSet<NodeId>,
    found: Outside,
}

impl<'p> Scan<'_, 'p> {
    fn note_static_starts(&mut self) {
        for declared in self.vars.iter().map(|var| &self.facts.program[*var]).collect_vec() {
            match declared.storage {
                Storage::Local(_) => {}
                Storage::Param(_) | Storage::Placeholder => self.store(Contents::Anything),
                Storage::Extern | Storage::FileStatic | Storage::LocalStatic(_) => self
                    .store(declared.init.as_ref().map_or(Contents::Zeros, |it| self.value_of(it))),
            }
        }
    }

    /// Finds what a trace does not show: initialisers, allocators, clauses and stored values.
    fn survey(&mut self, body: &'p Stmt) {
        Node::Stmt(body).walk(&mut |node| {
            match node {
                Node::Stmt(stmt) => self.survey_stmt(stmt),
                Node::Expr(expr) => self.survey_expr(expr),
            }
            true
        });
    }

    fn survey_stmt(&mut self, stmt: &Stmt) {
        if let StmtKind::Decl(vars) = &stmt.kind {
            let own = vars.iter().filter(|it| self.vars.contains(&it.var));
            let values = own.filter_map(|it| it.init.as_ref()).map(|init| self.value_of(init));
            self.store(values.max().unwrap_or(Contents::Undefined));
        }
        // A copy has the variable's name, so its reads are seen. But it moves values between threads,
        // which an ignored read may show. The loop's own region takes its copies before the loop.
        let is_around = stmt.id == self.site.stmt.id
            || stmt.as_construct().zip(self.site.region()).is_some_and(|(a, b)| std::ptr::eq(a, b));
        for clause in stmt.as_construct().into_iter().flat_map(|it| it.clauses()) {
            let is_named = |vars: Vec<VarId>| vars.iter().any(|var| self.vars.contains(var));
            if is_named(clause.copied()) && !is_around && !self.ignored.is_empty() {
                self.found = Outside::UNKNOWN;
            } else if is_named(clause.copied())
                || is_named(clause.privatised()) && !matches!(clause, Clause::Private(_))
            {
                self.store(Contents::Anything);
            }
        }
    }

    fn survey_expr(&mut self, expr: &Expr) {
        let program = self.facts.program;
        let is_zero = |value: &Expr| program.constant_value(value).is_some_and(|it| !it.is_true());
        let callee = expr.as_call().map(|(callee, args)| (&program[callee], args));
        let name = callee.filter(|(it, _)| it.is_system).map(|(it, args)| (&*it.name, args));
        if let ExprKind::Assign(target, value) = &expr.kind {
            self.zeroing.extend(is_zero(value).then_some(target.id));
        } else if let Some(("memset", [to, value, _])) = name {
            self.zeroing.extend(is_zero(value).then_some(to.id));
        } else if self.objects.contains(Object::Heap(expr.id)) {
            let source = callee.and_then(|(it, _)| library::summary_of(it)).map(|it| it.result);
            self.store(match name {
                _ if source == Some(library::Source::Uninitialised) => Contents::Undefined,
                Some(("calloc", _)) => Contents::Zeros,
                Some(_) | None => Contents::Anything,
            });
        }
    }

    fn value_of(&self, init: &Init) -> Contents {
        let mut is_zero = true;
        init.each_value(&mut |value| {
            is_zero &= self.facts.program.constant_value(value).is_some_and(|it| !it.is_true())
        });
        if is_zero { Contents::Zeros } else { Contents::Anything }
    }

    fn store(&mut self, contents: Contents) {
        self.found.contents = self.found.contents.max(contents);
    }

    fn stretch(&mut self, Stretch { code, follows }: &Stretch<'p>) {
        // The worst is known already, and large programs take long to evaluate.
        if self.found.contents == Contents::Anything
            && (!follows || self.found.dead_after.is_none())
        {
            return;
        }
        let meeting = code.iter().positions(|node| self.meets(*node)).collect_vec();
        let (Some(&first), Some(&last)) = (meeting.first(), meeting.last()) else { return };
        // Most statements are judged alone, which keeps those between them out of it.
        let alone = meeting.iter().map(|at| self.evaluate(&code[*at..=*at])).collect_vec();
        if !follows || self.found.dead_after.is_none() {
            return;
        }
        let alone = alone.into_iter().collect::<Option<Vec<_>>>().map(|each| each.concat());
        match alone.or_else(|| (first < last).then(|| self.evaluate(&code[first..=last]))?) {
            Some(conditions) => self
                .found
                .dead_after
                .iter_mut()
                .for_each(|it| it.conditions.extend(conditions.clone())),
            None => self.found.dead_after = None,
        }
    }

    /// Notes what `code` stores, and returns on what conditions it writes all that it reads.
    fn evaluate(&mut self, code: &[Node<'p>]) -> Option<Vec<Poly>> {
        self.evaluate_as(code, false)
            .or_else(|| self.is_shared_throughout().then(|| self.evaluate_as(code, true))?)
    }

    /// Whether all threads mean the same memory by the objects' names, wherever they stand.
    fn is_shared_throughout(&self) -> bool {
        let program = self.facts.program;
        let is_common =
            |var: VarId| !program[var].storage.is_automatic() && !program[var].is_thread_local;
        let mut is_copied = false;
        for definition in self.concerned.iter().flat_map(|it| &program[*it].definition) {
            Node::Stmt(&definition.body).each_stmt(|stmt| {
                let clauses = stmt.as_construct().into_iter().flat_map(|it| it.clauses());
                is_copied |= clauses.flat_map(Clause::privatised).any(|it| self.vars.contains(&it));
            });
        }
        !is_copied && self.objects.iter().all(|it| as_var(it).is_some_and(is_common))
    }

    fn evaluate_as(&mut self, code: &[Node<'p>], follows_team: bool) -> Option<Vec<Poly>> {
        let in_memory = self.vars.clone();
        let setting =
            Setting { folds_constants: true, in_memory, follows_team, ..Setting::default() };
        let trace = symbolic::evaluate_in_turn(self.facts, code, &setting);
        let private = self.private_accesses(code, &trace);
        let is_concerned = |access: &&Access| {
            !private.contains(&std::ptr::from_ref(*access).addr())
                && (self.lies_in(access.expr) || self.is_argument(&trace, access))
        };
        let accesses = trace.accesses.iter().filter(is_concerned).collect_vec();
        let modes = trace.calls.iter().flat_map(|call| self.library_modes(call)).collect_vec();
        let is_stored = |access: &&Access| access.writes && !self.zeroing.contains(&access.expr.id);
        if !trace.gaps.is_empty()
            || accesses.iter().any(is_stored)
            || modes.iter().any(|mode| *mode != Mode::Read)
        {
            self.store(Contents::Anything);
        } else if accesses.iter().any(|access| access.writes) {
            self.store(Contents::Zeros);
        }
        // Any other value may differ between threads, which would each fill only part of a slice.
        let is_own = |atom: &Atom| !matches!(atom, Atom::Counter(_) | Atom::Constant(..));
        if follows_team && accesses.iter().any(|it| it.address.offset.mentions(&is_own)) {
            return None;
        }
        let coverage = Coverage::new(self.facts, code, &trace, &Atom::varies, 0);
        // An accumulation that is ignored passes on what it finds, so it covers nothing either.
        let counted = accesses.into_iter().filter(|it| !self.ignored.contains(&it.expr.id));
        let counted = self.without_master_s_writes(code, &trace, counted.collect_vec());
        let covered = coverage.of(&counted, &|_| false);
        let is_whole = trace.gaps.is_empty() && modes.iter().all(|mode| *mode == Mode::Overwrite);
        covered.filter(|_| is_whole).map(|covered| covered.conditions().to_vec())
    }

    /// Serial code writes only its own copy of `threadprivate` memory, and so covers no read by a team.
    fn without_master_s_writes<'t>(
        &self,
        code: &[Node<'p>],
        trace: &Trace<'p>,
        mut accesses: Vec<&'t Access<'p>>,
    ) -> Vec<&'t Access<'p>> {
        let Facts { program, pointers, .. } = self.facts;
        let callees = self.concerned.iter().flat_map(|it| &program[*it].definition);
        let mut in_teams = FxHashSet::default();
        for node in code.iter().copied().chain(callees.map(|it| Node::Stmt(&it.body))) {
            node.each_stmt(|stmt| {
                if stmt.as_construct().is_some_and(|it| it.has(LeafKind::Parallel)) {
                    let made =
                        trace.runs_of(stmt).iter().flat_map(|it| &trace.accesses[it.clone()]);
                    in_teams.extend(made.map(|it| std::ptr::from_ref(it).addr()));
                }
            });
        }
        let is_in_team = |access: &Access| in_teams.contains(&std::ptr::from_ref(access).addr());
        let is_per_thread = || {
            let mut locals = program.all_vars().filter(|(_, it)| it.is_thread_local);
            locals
                .any(|(var, _)| pointers.reachable(&pointers.of_var(var)).may_overlap(self.objects))
        };
        if accesses.iter().any(|it| !it.writes && is_in_team(it)) && is_per_thread() {
            accesses.retain(|it| !it.writes || is_in_team(it));
        }
        accesses
    }

    /// The addresses of the accesses that go to a construct's own copy of the variable.
    fn private_accesses(&self, code: &[Node<'p>], trace: &Trace) -> FxHashSet<usize> {
        let mut found = FxHashSet::default();
        let is_private = |clause: &Clause| matches!(clause, Clause::Private(vars) if self.objects.iter().all(|it| as_var(it).is_some_and(|var| vars.contains(&var))));
        let is_global =
            self.vars.iter().any(|var| !self.facts.program[*var].storage.is_automatic());
        for node in code.iter().filter(|_| !is_global) {
            node.each_stmt(|stmt| {
                if stmt.as_construct().is_some_and(|it| it.clauses().any(is_private)) {
                    let own = trace.accesses_of(stmt).iter();
                    let named = own.filter(|it| matches!(it.address.root, Root::Object(_)));
                    found.extend(named.map(|it| std::ptr::from_ref(it).addr()));
                }
            });
        }
        found
    }

    /// Whether it is an access of `memcpy` or its kin, through a pointer into the objects.
    fn is_argument(&self, trace: &Trace, access: &Access) -> bool {
        let is_passed =
            |call: &Call| call.expr.arguments().iter().any(|it| it.id == access.expr.id);
        self.reaches(access.expr) && trace.calls.iter().any(is_passed)
    }

    /// How a call uses the objects, beyond what the trace has as accesses.
    fn library_modes(&self, call: &Call) -> Vec<Mode> {
        let (function, args) = (&self.facts.program[call.function], call.expr.arguments());
        let is_traced =
            function.is_system && matches!(&*function.name, "memcpy" | "memmove" | "memset");
        let calls_back = self.facts.calls.callbacks(call.expr).iter();
        if calls_back.into_iter().any(|callee| self.concerned.contains(callee)) {
            return vec![Mode::Write];
        }
        match library::summary_of(function) {
            Some(_) if is_traced => Vec::new(),
            Some(summary) if !summary.follows.is_empty() || summary.remembers.is_some() => {
                vec![Mode::Write]
            }
            Some(summary) => (summary.uses_through(args).iter())
                .filter(|used| self.reaches(&args[used.argument]))
                .map(|used| used.mode)
                .collect(),
            None => args.iter().filter(|arg| self.reaches(arg)).map(|_| Mode::Write).collect(),
        }
    }

    fn lies_in(&self, place: &Expr) -> bool {
        lies_in(self.facts, place, self.objects)
    }

    fn reaches(&self, pointer: &Expr) -> bool {
        leads_into(self.facts, pointer, self.objects)
    }

    fn meets(&self, code: Node) -> bool {
        let mut is_named = false;
        code.each_stmt(|stmt| {
            is_named |= matches!(&stmt.kind, StmtKind::Opaque(it) if it.vars.iter().any(|var| self.vars.contains(var)))
        });
        is_named
            || calls_any(self.facts, code, &self.concerned)
            || code.any_expr(|expr| {
                matches!(&expr.kind, ExprKind::Opaque(it, _) if it.vars.iter().any(|var| self.vars.contains(var)))
                    || self.lies_in(expr)
                    || expr.arguments().iter().any(|arg| self.reaches(arg))
            })
    }
}

fn as_var(object: Object) -> Option<VarId> {
    if let Object::Var(var) = object { Some(var) } else { None }
}
