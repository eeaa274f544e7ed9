//! Where the team's size enters a program: through the library, through what the program sets it to,
//! and through what each thread does once.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::flows::{Target, is_allocation};
use super::requested_size;
use super::taint::{Level, Taint};
use crate::analysis::effects::{Effects, assigned_in, declared_in, values_of};
use crate::analysis::facts::Facts;
use crate::analysis::idioms::{Update, mentions, reduction_of};
use crate::analysis::library::{self, Role, Source};
use crate::analysis::liveness::Liveness;
use crate::analysis::selection::Selection;
use crate::analysis::sites::{owns, shares_a_loop};
use crate::analysis::swaps::only_permutes;
use crate::analysis::threads::is_thread_number;
use crate::ir::{
    Clause, Construct, Expr, ExprKind, Function, FunctionId, LeafKind, Node, Program, ReductionOp,
    Stmt, StmtKind, VarId,
};

/// Those of OpenMP's routines that say nothing of the team, beside its clock and locks.
const SILENT: [&str; 5] = ["omp_get_wtick", "omp_set_", "omp_target_", "omp_alloc", "omp_free"];
/// The default size of a team is the number of processors.
const COUNT_PROCESSORS: [&str; 4] =
    ["get_nprocs", "get_nprocs_conf", "hardware_concurrency", "__sched_cpucount"];
/// `_SC_NPROCESSORS_CONF` and `_SC_NPROCESSORS_ONLN`
const PROCESSOR_SETTINGS: [i128; 2] = [83, 84];

/// A thread's number is followed apart: a loop that uses it is never taken at its word.
fn tells_size(function: &Function) -> bool {
    let name = &*function.name;
    let is_openmp = name.starts_with("omp_")
        && !SILENT.iter().any(|it| name.starts_with(it))
        && !matches!(library::role_of(function), Some(Role::ReadsClock | Role::Synchronises))
        && !is_thread_number(function);
    function.definition.is_none() && (is_openmp || COUNT_PROCESSORS.contains(&name))
}

pub fn asks_size(facts: &Facts, call: &Expr) -> bool {
    let is_name = |it: &Expr| matches!(&it.kind, ExprKind::String(it) if it.starts_with(b"OMP_"));
    let reads_setting =
        call.ty.is_pointer() && call.arguments().iter().any(|it| Node::Expr(it).any_expr(is_name));
    let counts_processors = call.as_call().is_some_and(|(callee, args)| {
        let may_be =
            |it| facts.program.constant_int(it).is_none_or(|it| PROCESSOR_SETTINGS.contains(&it));
        &*facts.program[callee].name == "sysconf" && args.iter().any(may_be)
    });
    reads_setting
        || counts_processors
        || facts.calls.targets(call).iter().any(|it| tells_size(&facts.program[*it]))
}

/// Whether a call may bring in what the program's text does not fix.
pub fn reads_input(facts: &Facts, call: &Expr) -> bool {
    let only_passes_on = |it: &library::Summary| {
        it.role == Role::Pure
            || it.allocates()
            || (matches!(it.result, Source::Argument(_)) && it.stream.is_none())
    };
    let callees = facts.calls.targets(call).iter().map(|it| &facts.program[*it]);
    let mut outside = callees.filter(|it| it.definition.is_none());
    asks_size(facts, call) || outside.any(|it| !library::summary_of(it).is_some_and(only_passes_on))
}

impl Taint {
    pub(super) fn add_sources(&mut self, facts: &Facts) {
        for (function, declared) in facts.program.all_functions() {
            let Some(definition) = &declared.definition else { continue };
            let numbers = thread_numbers(facts, &definition.body);
            Node::Stmt(&definition.body).walk(&mut |node| {
                self.note_setting(facts, function, node);
                match node {
                    Node::Stmt(stmt) => self.note_region(facts, function, stmt),
                    Node::Expr(expr) => self.note_stored_number(facts, expr, &numbers),
                }
                true
            });
        }
    }

    fn note_setting(&mut self, facts: &Facts, function: FunctionId, node: Node) {
        let (size, fixes_all) = match node {
            Node::Stmt(stmt) => match stmt.as_construct() {
                Some(it) if shares_a_loop(it) => (requested_size(it), None),
                other => (other.and_then(requested_size), Some(false)),
            },
            Node::Expr(expr) => {
                self.observers.extend(asks_size(facts, expr).then_some(function));
                let Some((callee, args)) = expr.as_call() else { return };
                let is_setter = &*facts.program[callee].name == "omp_set_num_threads";
                (args.first().filter(|_| is_setter), Some(true))
            }
        };
        let Some(size) = size else { return };
        if let Some(fixes_all) = fixes_all.filter(|_| self.is_fixed(facts, size)) {
            if fixes_all { &mut self.fix_all } else { &mut self.fix_region }.push(function);
        }
        self.observers.push(function);
        let is_plain = |part: &Expr| part.id == size.without_casts().id;
        Node::Expr(size).each_expr(|part| {
            if part.ty.is_arithmetic() && (part.as_var().is_some() || part.is_in_memory()) {
                let level = if is_plain(part) { Level::Size } else { Level::Derived };
                self.mark(facts, Target::Place(part), level);
            }
        });
    }

    /// Threads that enter their numbers into an array mark where their shares end. A slot that the
    /// number chooses does so only if it holds that number itself.
    fn note_stored_number(&mut self, facts: &Facts, store: &Expr, numbers: &FxHashSet<VarId>) {
        let (ExprKind::Assign(place, value) | ExprKind::Update { target: place, value, .. }) =
            &store.kind
        else {
            return;
        };
        let is_slot = Node::Expr(place).any_expr(|it| is_number(facts, it, numbers));
        let is_mark = is_number(facts, value.without_casts(), numbers)
            || !is_slot && is_made_of_number(facts, value, numbers);
        if place.is_element() && is_mark {
            self.mark(facts, Target::Place(place), Level::Derived);
        }
    }

    fn note_region(&mut self, facts: &Facts, function: FunctionId, stmt: &Stmt) {
        let Some(region) = stmt.as_construct().filter(|it| it.has(LeafKind::Parallel)) else {
            return;
        };
        let Some(body) = &region.body else { return };
        let (effects, seen, found) =
            (Effects::of(facts, &[Node::Stmt(body)]), FxHashSet::default(), Vec::new());
        let mut scan = Replicated { facts, region, effects, seen, found };
        if shares_a_loop(region) {
            scan.shared_loop(region, &FxHashSet::default());
        } else {
            scan.code(body);
        }
        self.observers.extend((!scan.found.is_empty()).then_some(function));
        scan.found.into_iter().for_each(|it| _ = self.mark(facts, it, Level::Derived));
    }
}

/// Finds what shows that every thread of a region runs the same code.
struct Replicated<'a, 'p> {
    facts: &'a Facts<'p>,
    region: &'a Construct,
    effects: Effects,
    seen: FxHashSet<FunctionId>,
    found: Vec<Target<'a>>,
}

impl<'a> Replicated<'a, '_> {
    fn code(&mut self, code: &'a Stmt) {
        let (own, numbers) = (declared_in(Node::Stmt(code)), thread_numbers(self.facts, code));
        let partials = assigned_in_loops(code);
        Node::Stmt(code).walk(&mut |node| match node {
            Node::Stmt(stmt) => match stmt.as_construct() {
                Some(it) if shares_a_loop(it) => {
                    self.shared_loop(it, &own);
                    false
                }
                Some(it) => it.has(LeafKind::Critical) || it.has(LeafKind::Atomic),
                None => true,
            },
            Node::Expr(expr) => {
                self.callees(expr);
                let place = expr.written_place().filter(|it| self.is_shared(it, &own));
                let counts =
                    |_: &&Expr| self.counts_threads(code, expr, [&own, &numbers, &partials]);
                self.found.extend(place.filter(counts).map(Target::Place));
                true
            }
        });
    }

    fn callees(&mut self, call: &Expr) {
        let Facts { program, calls, .. } = self.facts;
        for &callee in calls.targets(call) {
            if let Some(definition) = &program[callee].definition
                && self.seen.insert(callee)
            {
                self.code(&definition.body);
            }
        }
    }

    fn is_shared(&self, place: &Expr, own: &FxHashSet<VarId>) -> bool {
        let program = self.facts.program;
        place.enclosing_var().is_none_or(|var| {
            let is_own = own.contains(&var) && program[var].storage.is_automatic()
                || matches!(program[var].storage, crate::ir::Storage::Param(of) if self.seen.contains(&of));
            !is_own && (!owns(program, self.region, var) || self.is_reduced(var))
        })
    }

    fn is_reduced(&self, var: VarId) -> bool {
        let mut clauses = self.region.clauses();
        clauses.any(|it| matches!(it, Clause::Reduction { .. }) && it.privatised().contains(&var))
    }

    /// What a thread has gathered from its iterations adds up to the same in any team, and an
    /// element that a loop chooses is one of many.
    fn counts_threads(
        &self,
        code: &Stmt,
        write: &Expr,
        [own, numbers, partials]: [&FxHashSet<VarId>; 3],
    ) -> bool {
        let (facts, program) = (self.facts, self.facts.program);
        let has_number =
            |code: &Expr| Node::Expr(code).any_expr(|it| is_number(facts, it, numbers));
        let is_partial = |it: &Expr| it.as_var().is_some_and(|var| partials.contains(&var));
        let is_mark = |it: &Expr| program.constant_int(it).is_some_and(|it| it != 0);
        let is_gathered = |operand: &Expr| {
            Node::Expr(operand).any_expr(|it| {
                is_partial(it) || it.is_in_memory() && self.effects.may_write(facts, it)
            })
        };
        let adds_constant = |update: &Update| {
            let given = update.operand.and_then(|it| it.without_casts().as_var());
            matches!(update.reduction(), Some(ReductionOp::Add))
                && given.is_some_and(|var| values_of(code, var).into_iter().any(is_mark))
        };
        let is_chosen = |place: &Expr| {
            let is_variable = |it: &&Expr| program.constant_int(it).is_none();
            place.is_element()
                && (place.subscripts().iter().any(is_variable)
                    || Node::Expr(place).any_expr(is_partial)
                    || has_number(place))
        };
        let is_lone = write.written_place().is_some_and(|it| !it.is_element());
        match (Update::of_expr(program, write), &write.kind) {
            (Some(update), _) => {
                !is_chosen(update.target)
                    && (!update.operand.is_some_and(is_gathered) || adds_constant(&update))
            }
            (None, ExprKind::Assign(place, value)) => {
                let is_zero = program.constant_value(value).is_some_and(|it| !it.is_true());
                let is_own = |it: &Expr| it.as_var().is_some() && !self.is_shared(it, own);
                let differs = match is_lone {
                    true => {
                        place.enclosing_var().is_some_and(|var| self.is_reduced(var))
                            || Node::Expr(value).any_expr(is_own)
                    }
                    false => has_number(place) && !is_allocation(value),
                };
                (is_lone && has_number(value)) || (differs && !is_zero && !is_gathered(value))
            }
            (None, _) => is_lone,
        }
    }

    /// A thread's variable that outlives an iteration shows which is the thread's first.
    fn shared_loop(&mut self, construct: &'a Construct, own: &FxHashSet<VarId>) {
        let (program, Some(code)) = (self.facts.program, &construct.body) else { return };
        let is_carried = |var: &VarId| {
            let is_listed =
                |it: &Clause| matches!(it, Clause::Firstprivate(vars) if vars.contains(var));
            let is_thread_s = own.contains(var)
                || program[*var].is_thread_local
                || construct.clauses().any(is_listed)
                || (!shares_a_loop(self.region) && owns(program, self.region, *var));
            is_thread_s
                && (program[*var].ty.is_scalar() || construct.clauses().any(is_listed))
                && Liveness::of(*var).is_exposed_in(code)
                && reduction_of(program, code, *var).is_none()
                && !only_keeps_best(program, code, *var)
        };
        let carried = assigned_in(Node::Stmt(code)).into_iter().filter(is_carried).sorted();
        let carried = carried.collect_vec();
        let numbers = thread_numbers(self.facts, self.region.body.as_ref().unwrap_or(code));
        let results = construct
            .clauses()
            .filter(|it| matches!(it, Clause::Reduction { .. } | Clause::Lastprivate { .. }));
        let is_numbered = |var: &VarId| {
            values_of(code, *var).iter().any(|it| is_made_of_number(self.facts, it, &numbers))
        };
        self.found
            .extend(results.flat_map(Clause::privatised).filter(is_numbered).map(Target::Var));
        if !self.only_swaps_buffers(code, &carried) {
            self.found.extend(carried.into_iter().map(Target::Var));
        }
    }

    /// New buffers that change places look alike, as long as no addresses are compared.
    fn only_swaps_buffers(&self, code: &Stmt, rows: &[VarId]) -> bool {
        let (program, Some(region)) = (self.facts.program, &self.region.body) else { return false };
        let starts_new = |row: &VarId| {
            let given = values_of(region, *row);
            given.iter().filter(|it| library::is_blank_memory(program, it)).count() == 1
                && given.len() == values_of(code, *row).len() + 1
        };
        let compares = |it: &Expr| {
            matches!(&it.kind, ExprKind::Binary(_, a, b) if a.ty.is_pointer() && b.ty.is_pointer())
                || matches!(&it.kind, ExprKind::Cast { value, .. } if value.ty.is_pointer() && !it.ty.is_pointer())
        };
        rows.iter().all(starts_new)
            && only_permutes(code, rows)
            && !Node::Stmt(code).any_expr(compares)
    }
}

/// Such a variable, like a sum, tells no iteration whether it is its thread's first.
fn only_keeps_best(program: &Program, code: &Stmt, var: VarId) -> bool {
    let mut in_selections = 0;
    Node::Stmt(code).each_stmt(|stmt| {
        let keeps = Selection::of(program, stmt, &|_| false).is_some_and(|it| it.keeps(var));
        in_selections += if keeps { mentions(stmt, var) } else { 0 };
    });
    in_selections == mentions(code, var)
}

fn assigned_in_loops(code: &Stmt) -> FxHashSet<VarId> {
    let mut found = FxHashSet::default();
    Node::Stmt(code).walk(&mut |node| {
        let is_loop = matches!(node, Node::Stmt(it) if it.is_loop());
        found.extend(is_loop.then(|| assigned_in(node)).into_iter().flatten());
        !is_loop
    });
    found
}

/// Whether a thread's number goes into `value`, other than by choosing the memory that it reads.
fn is_made_of_number(facts: &Facts, value: &Expr, numbers: &FxHashSet<VarId>) -> bool {
    let mut found = false;
    Node::Expr(value).walk(&mut |node| {
        let Node::Expr(part) = node else { return false };
        found |= is_number(facts, part, numbers);
        !part.is_in_memory() && !part.ty.is_pointer()
    });
    found
}

fn is_number(facts: &Facts, expr: &Expr, numbers: &FxHashSet<VarId>) -> bool {
    let asks = |it: &Expr| {
        it.as_call().is_some_and(|(callee, _)| is_thread_number(&facts.program[callee]))
    };
    let returns_it = |(callee, _): (FunctionId, _)| {
        let bodies = facts.program[callee].definition.iter().flat_map(|it| it.body.as_list());
        bodies
            .into_iter()
            .any(|it| matches!(it.kind, StmtKind::Return(_)) && Node::Stmt(it).any_expr(asks))
    };
    asks(expr)
        || expr.as_call().is_some_and(returns_it)
        || expr.as_var().is_some_and(|var| numbers.contains(&var))
}

/// The variables to which `code` gives a thread's number, or that plus a constant.
fn thread_numbers(facts: &Facts, code: &Stmt) -> FxHashSet<VarId> {
    let mut numbers = FxHashSet::default();
    let mut note = |var: VarId, value: &Expr| {
        let is_other =
            |it: &Expr| it.is_in_memory() || it.as_var().is_some_and(|var| !numbers.contains(&var));
        let (code, is_integer) = (Node::Expr(value), facts.program[var].ty.is_integer());
        if is_integer
            && code.any_expr(|it| is_number(facts, it, &numbers))
            && !code.any_expr(is_other)
        {
            numbers.insert(var);
        }
    };
    Node::Stmt(code).walk(&mut |node| {
        if let Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) = node {
            for (var, init) in vars.iter().filter_map(|it| Some((it.var, it.init.as_ref()?))) {
                init.each_value(&mut |value| note(var, value));
            }
        } else if let Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) = node {
            place.as_var().into_iter().for_each(|var| note(var, value));
        }
        true
    });
    numbers
}
