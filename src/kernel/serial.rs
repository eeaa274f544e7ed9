//! What a loop without a pragma must show in addition: nothing promises that its iterations are
//! independent, and it must leave exactly what it would have left on the CPU. Short code that
//! is not parallel can run on one thread instead, as the body of a loop with one iteration. A nest
//! that is parallel only further in is distributed, from the same form. A search loses its early exit.
//! Sums in memory become atomic if nothing else will do.

use super::caches::Caches;
use super::checks::refuse;
use super::lower::Lowerer;
use super::memory::{Buffer, Independence, Memory, Requirements};
use super::merges::Atomic;
use super::module::ModuleBuilder;
use super::nest::Nest;
use super::plan::Plan;
use super::roles::{Role, Roles};
use super::schedule::{self, Mapping, Tuning};
use super::team::Team;
use super::{Planner, Refusal, assemble, deferred, target};
use crate::analysis::device::GIVE_UP;
use crate::analysis::idioms::Update;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::serial::is_bulk_call;
use crate::analysis::sites::{Method, Serial, Site};
use crate::analysis::symbolic::{Access, Call, Loop, Root, Trace};
use crate::analysis::{library, workload};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    BinaryOp, Builder, Expr, ExprKind, Form, Node, Program, ReductionOp, Stmt, StmtKind, Type,
    Valid,
};
use crate::passes;

/// So few iterations are not worth a launch, nor a thread each.
const FEW_TRIPS: i128 = 16;
/// A thread may copy this much in one call.
const ELEMENT_BYTES: i128 = 128;
/// One thread takes about a millisecond for these.
const MOST_SEQUENTIAL_TRIPS: i128 = 2048;

pub fn plan(
    mut memory: Memory,
    serial: Serial,
    planner: &Planner,
    name: &str,
    builder: &mut ModuleBuilder,
) -> Result<Plan, Refusal> {
    let Serial { team_waits, method } = serial;
    let (has_one_thread, is_distributed) =
        (method == Method::OneThread, method == Method::Distributed);
    prove(&mut memory, planner.tuning, method)?;
    let has_groups =
        planner.has_groups && (method == Method::Atomic || memory.running.adding.is_some());
    let (log, caches) =
        (deferred::measure(memory.nest, &memory), Caches::plan(&memory, has_groups));
    let mappings = if is_distributed {
        distribute(&mut memory, &caches)?
    } else {
        vec![map_whole(&memory, &caches, has_one_thread)?]
    };
    let lowerer = Lowerer::new(&memory, &mappings[0], &log, &caches, &[], builder)?;
    let plan = match is_distributed {
        true => assemble::plan_in_turn(lowerer, &mappings, name)?,
        false => assemble::plan(lowerer, name)?,
    };
    // No team would have run the loop, and its temporaries were never meant to be `private`.
    let team = Team {
        is_serial: true,
        has_one_thread,
        looks_ahead: method == Method::Search,
        is_lone_worker: team_waits,
        ..Team::default()
    };
    Ok(Plan { team, warnings: Vec::new(), ..plan })
}

fn map_whole<'p>(
    memory: &Memory<'_, 'p>,
    caches: &Caches,
    has_one_thread: bool,
) -> Result<Mapping<'p>, Refusal> {
    let in_order = has_one_thread
        || memory.roles.folds_in_order
        || memory.running.adding.is_some()
        || !memory.roles.with_role(|it| matches!(it, Role::Selected)).is_empty();
    let mapping = schedule::choose(memory, in_order, Tuning::Nothing, caches);
    if has_one_thread {
        check_short(memory)?;
        return Ok(Mapping { description: "one thread".into(), ..mapping });
    }
    check_element_wise(memory, &mapping).map(|()| mapping)
}

/// The launcher must be able to tell how long its threads will take.
fn distribute<'p>(
    memory: &mut Memory<'_, 'p>,
    caches: &Caches,
) -> Result<Vec<Mapping<'p>>, Refusal> {
    let is_bounded =
        |each: &Loop| memory.with_bounds(|it| it.highest(each.trips.as_ref()?)).is_some();
    let is_fit = memory.trace.loops.iter().all(is_bounded)
        && !memory.roles.vars.keys().any(|var| memory.roles.is_folded(*var))
        && memory.scratch.is_empty();
    let found = is_fit.then(|| schedule::distribution::distribute(memory, caches)).flatten();
    let message = "it has no pragma, and none of its loops could be proven parallel";
    let found =
        found.ok_or_else(|| refuse(&codes::DEPENDENCE, memory.nest.site.pragma(), message))?;
    memory.required.extend(found.requirements);
    Ok(found.mappings)
}

impl<'p> Planner<'_, 'p> {
    /// What to try, in this order, with serial code that is no parallel loop as it is written.
    pub fn serial_forms(&self, site: &Site<'p>) -> Vec<Site<'p>> {
        let (program, is_nest) = (self.facts.program, workload::depth(site.stmt) > 1);
        let rewritten = |passes| site.stmt.is_loop().then(|| self.rewriter(site).run(passes))?;
        let once = run_once(program, site);
        let forms = [
            (rewritten(passes::PREFIXES), Method::Parallel),
            (rewritten(passes::SERIAL), Method::Parallel),
            (once, Method::OneThread),
            (rewritten(passes::SEARCHES), Method::Search),
            (once.filter(|_| is_nest), Method::Distributed),
        ];
        let by = |method, site: Site<'p>| {
            Some(Site { serial: Some(Serial { method, ..site.serial? }), ..site })
        };
        let with = |(form, method): (Option<Valid<'p>>, Method)| by(method, site.with_form(form?));
        let atomic = by(Method::Atomic, site.clone()).filter(|_| site.stmt.is_loop());
        forms.into_iter().filter_map(with).chain(atomic).collect()
    }
}

/// A loop of one iteration round the site, unless control may leave that other than at the end.
fn run_once<'p>(program: &'p Program, site: &Site<'p>) -> Option<Valid<'p>> {
    let build = Builder::new(program, site.function, site.pragma());
    let (once, bounds) = (build.temporary("once", Type::INT), [build.int(0), build.int(1)]);
    let is_closed = site.stmt.is_loop() || matches!(site.stmt.kind, StmtKind::Expr(_));
    let code = build.count(once, bounds, build.copy_stmt(site.stmt));
    program.validate(Form::of(code), site.stmt).ok().filter(|_| is_closed)
}

/// Adds to `memory` what the launcher must check.
fn prove(memory: &mut Memory, tuning: Tuning, method: Method) -> Result<(), Refusal> {
    let runs_once = matches!(method, Method::OneThread | Method::Distributed);
    memory.sharing.independence = Independence::Proven;
    let Memory { nest, roles, trace, .. } = *memory;
    let may_be_atomic = |it: &Atomic| method == Method::Atomic && commutes(it, nest, tuning);
    let is_plain = is_plain_code(nest, trace) && has_plain_variables(nest, roles, tuning);
    let is_plain =
        is_plain && has_result(memory) && (method != Method::Search || may_look_ahead(memory));
    let proof =
        (is_plain && memory.atomics.values().all(may_be_atomic) && has_plain_memory(memory))
            .then(|| if runs_once { Some(Requirements::default()) } else { independence(memory) })
            .flatten();
    let message = "it has no pragma, and could not be proven parallel";
    memory
        .required
        .extend(proof.ok_or_else(|| refuse(&codes::DEPENDENCE, nest.site.pragma(), message))?);
    Ok(())
}

/// A long inner loop in each thread might be slower than the copies that the move saves.
fn check_element_wise(memory: &Memory, mapping: &Mapping) -> Result<(), Refusal> {
    let trips = |each: &Loop| each.trips.as_ref().and_then(Poly::as_constant);
    let is_short = |each: &Loop| trips(each).is_some_and(|trips| trips <= FEW_TRIPS);
    let is_spread = |each: &Loop| mapping.axes.contains_key(&each.stmt.id);
    let loops = &memory.trace.loops;
    let total = loops.iter().try_fold(1, |all: i128, each| all.checked_mul(trips(each)?));
    let is_sequential = |each: &Loop| !is_spread(each) && !is_short(each);
    let is_nested =
        |each: &Loop| each.outer.is_some_and(|outer| is_sequential(&memory.trace[outer]));
    // Two levels of threads are enough for a loop over each row, as in a normalisation.
    let fills_grid = match mapping.threads.len() {
        3 => true,
        2 => !loops.iter().any(|it| is_sequential(it) && (is_nested(it) || it.trips.is_none())),
        _ => !loops.iter().any(is_sequential),
    };
    if fills_grid && total.is_none_or(|total| total > FEW_TRIPS) {
        return Ok(());
    }
    Err(refuse(&codes::UNSUPPORTED, memory.nest.site.pragma(), "it is tiny, or not element-wise"))
}

/// One thread beats a copy only if it does little, or picks a few elements from a large array.
fn check_short(memory: &Memory) -> Result<(), Refusal> {
    let trips = |each: &Loop| each.trips.as_ref().and_then(Poly::as_constant);
    let loops = &memory.trace.loops;
    let total = loops.iter().try_fold(1, |all: i128, each| all.checked_mul(trips(each)?));
    let long = loops.iter().filter(|it| trips(it).is_none_or(|trips| trips > FEW_TRIPS));
    let pays = match total {
        Some(..=FEW_TRIPS) if !keeps(memory, |ty| !ty.is_array()) => true,
        // It may step its own subscripts, which the host's announcements follow more closely.
        _ if keeps(memory, Type::is_integer) => false,
        Some(MOST_SEQUENTIAL_TRIPS..) => false,
        _ => long.count() <= 2 && loops.iter().all(|it| it.trips.is_some()) && gathers(memory),
    };
    let refusal =
        || refuse(&codes::UNSUPPORTED, memory.nest.site.pragma(), "it is too long for one thread");
    pays.then_some(()).ok_or_else(refusal)
}

/// Whether it writes a variable of such a type. For a scalar the host would wait anyway.
fn keeps(memory: &Memory, is_such: impl Fn(&Type) -> bool) -> bool {
    let is_kept =
        |root: &Root| matches!(root, Root::Object(var) if is_such(&memory.nest.program[*var].ty));
    memory.buffers.iter().any(|it| it.is_written() && it.roots.iter().any(is_kept))
}

/// Whether data chooses single elements of some array, and no rows.
fn gathers(memory: &Memory) -> bool {
    let walks_row = |access: &&Access| {
        let inner = access.context.loops.last().map(|&id| (id, &memory.trace[id]));
        let is_short = |it: &Loop| {
            it.trips.as_ref().and_then(Poly::as_constant).is_some_and(|it| it <= FEW_TRIPS)
        };
        inner.filter(|(_, it)| !is_short(it)).is_some_and(|(id, _)| {
            let step = access.address.offset.linear_in(&Atom::Counter(id));
            step.is_some_and(|(step, _)| step == access.bytes)
        })
    };
    let mut unbounded =
        memory.buffers.iter().filter(|it| it.usages.iter().any(|it| it.range.is_none())).peekable();
    unbounded.peek().is_some() && !unbounded.any(|it| it.accesses.iter().any(walks_row))
}

fn is_plain_code(nest: &Nest, trace: &Trace) -> bool {
    let mut has_directive = false;
    for code in nest.all_code() {
        Node::Stmt(code).each_stmt(|stmt| has_directive |= stmt.as_construct().is_some());
    }
    !has_directive
        && !nest.outer().holds_label()
        && !nest.all_code().any(Stmt::holds_named_label)
        && trace.calls.iter().all(|call| is_plain_call(nest, call))
}

/// Arithmetic, or the copy of an element.
fn is_plain_call(nest: &Nest, call: &Call) -> bool {
    let program = nest.program;
    let is_short = |bytes| program.constant_int(bytes).is_some_and(|it| it <= ELEMENT_BYTES);
    gives_up(nest, call)
        || library::is_pure(&program[call.function].name)
        || call.is_modelled
            && is_bulk_call(program, call.expr)
            && is_short(&call.expr.arguments()[2])
}

fn gives_up(nest: &Nest, call: &Call) -> bool {
    *nest.program[call.function].name == *GIVE_UP
}

/// Whether no iteration can fail, once the runtime has found that all the ranges exist.
fn may_look_ahead(memory: &Memory) -> bool {
    let program = memory.nest.program;
    let may_trap = |expr: &Expr| {
        matches!(&expr.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by)
            if by.ty.is_integer() && program.constant_int(by) < Some(1))
    };
    let is_bounded =
        |it: &Buffer| !it.is_set && it.usages.iter().all(|usage| usage.range.is_some());
    let is_own = |it: &Access| {
        memory.buffer_of(&it.address.root).is_none() && it.address.offset.as_constant().is_none()
    };
    memory.buffers.iter().all(|it| is_bounded(it) && !it.is_written())
        && !memory.trace.accesses.iter().any(is_own)
        && !memory.nest.all_code().any(|code| Node::Stmt(code).any_expr(may_trap))
}

fn has_result(memory: &Memory) -> bool {
    memory.trace.calls.iter().any(|call| gives_up(memory.nest, call))
        || memory.buffers.iter().any(|buffer| buffer.is_written())
        || memory.roles.vars.keys().any(|&var| memory.roles.is_folded(var))
}

/// Another order changes a `double` sum as it does in an inner loop. A long `float` sum owes its
/// leading digits to its order.
fn may_reorder(op: &ReductionOp, ty: &Type, nest: &Nest, tuning: Tuning) -> bool {
    if op.is_extreme() {
        // The order decides between 0.0 and -0.0.
        return ty.is_integer() || tuning == Tuning::TilesAndLanes;
    }
    let rounds = matches!(op, ReductionOp::Add | ReductionOp::Mul) && matches!(ty, Type::Float(_));
    let is_double_sum = matches!(op, ReductionOp::Add) && nest.program.size_of(ty) == Some(8);
    !rounds || is_double_sum && tuning == Tuning::TilesAndLanes
}

/// Whether such updates may come in any order. That of floating-point extremes may show.
fn commutes(atomic: &Atomic, nest: &Nest, tuning: Tuning) -> bool {
    let (op, ty) = (atomic.update.as_ref().and_then(Update::reduction), &atomic.target.ty);
    op.is_some_and(|op| may_reorder(&op, ty, nest, tuning) && (ty.is_integer() || !op.is_extreme()))
}

/// Apart from sums and extremes, no scalar that it sets is read afterwards.
fn has_plain_variables(nest: &Nest, roles: &Roles, tuning: Tuning) -> bool {
    let is_in_team = nest.site.serial.is_some_and(|serial| serial.team_waits);
    roles.vars.iter().all(|(&var, variable)| {
        let declared = &nest.program[var];
        let is_plain = match &variable.role {
            Role::Reduced(op) => {
                may_reorder(op, &declared.ty, nest, tuning)
                    && !nest.has_alias_of(var)
                    && !nest.drops_nans(var)
            }
            Role::Value | Role::Table | Role::Private => !variable.is_last,
            Role::Memory => {
                !declared.ty.is_scalar()
                    || !nest.effects.assigned.contains(&var)
                    || (target::has_one_thread(nest.site) && declared.ty.is_arithmetic())
            }
            Role::Selected => {
                !target::has_one_thread(nest.site)
                    && !nest.has_alias_of(var)
                    && !nest.drops_nans(var)
            }
            Role::Running(_) => !is_in_team || !variable.is_named,
            Role::Linear(_) | Role::Scanned(_) => false,
        };
        // A team's `private` clause would make two variables of that global.
        let may_be_two = is_in_team && variable.is_named && variable.in_callees;
        is_plain && !may_be_two && !declared.is_volatile && !declared.is_thread_local
    })
}

/// All of it is used in place. Without a range, the launch could only guess which allocation a
/// shifted pointer leads to, while the host announces each element.
fn has_plain_memory(memory: &Memory) -> bool {
    let is_guessed = |buffer: &Buffer| {
        memory.may_be_shifted(buffer) && buffer.usages.iter().all(|usage| usage.range.is_none())
    };
    !memory.keeps_partials()
        && memory.buffers.iter().all(|buffer| buffer.copy.is_none() && !is_guessed(buffer))
}

fn independence(memory: &Memory) -> Option<Requirements> {
    let id = memory.trace.loop_of(memory.nest.outer())?;
    // The original tests its bound in each iteration, and may leave early.
    let trips = memory.trace[id].trips.as_ref().filter(|_| memory.trace[id].completes)?;
    (!trips.mentions(&|atom| memory.varies_in_launch(atom))).then_some(())?;
    let arenas = memory.in_one_arena();
    memory.prove_independent().filter(|proof| !proof.no_alias.iter().any(|it| arenas.contains(it)))
}
