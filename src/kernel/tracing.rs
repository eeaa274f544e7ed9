//! Evaluates a loop on symbols, assuming of its integers only what its launcher can test.

use itertools::Itertools;

use super::Refusal;
use super::checks::{DEFERRED, refuse};
use super::math;
use super::memory::{HoistedLoad, Hoists, Memory};
use super::nest::Nest;
use super::plan::Assumption;
use super::roles::Roles;
use crate::analysis::canonical::Canonical;
use crate::analysis::device::REPLAY;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::sites::Method;
use crate::analysis::symbolic::{self, Call, Counting, Root, Setting, Trace, Value};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, Expr, Node, Order, Stmt, Type};

pub fn evaluate<'p>(
    nest: &Nest<'_, 'p>,
    roles: &Roles,
    mut setting: Setting,
) -> Result<Trace<'p>, Refusal> {
    let declared = || nest.loops.iter().map(|(stmt, _)| *stmt);
    setting.finds_order = true;
    let is_promised = nest.site.serial.is_none()
        && nest.site.form.is_none_or(|form| form.get().order == Order::Promised);
    setting.promised = declared().filter(|_| is_promised).map(|it| it.id).collect();
    let untestable = |trace: &Trace<'p>| -> Vec<Poly> {
        let parallel: Vec<_> = declared().filter_map(|stmt| trace.loop_of(stmt)).collect();
        let hoists = Hoists::find(nest, roles, trace, &parallel);
        let needs = trace.assumptions.iter().map(|it| it.need.clone());
        needs.filter(|need| need.mentions(&|atom| hoists.varies_in_launch(atom))).collect()
    };
    let code = [Node::Stmt(nest.outer())];
    let mut trace = symbolic::evaluate_with_tests(nest.facts, &code, setting, &untestable);
    assume_natural_pitches(nest, &mut trace, &untestable);
    check_counting(nest, &trace)?;
    check_calls(nest, &trace)?;
    check_macros(nest, &trace)?;
    check_status(nest, &trace)?;
    super::ordering::check(nest, &trace)?;
    super::elision::check(nest)?;
    Ok(trace)
}

/// In tiles whose size only the launch knows, and in a nest that is to be distributed, each pitch of
/// unknown sign would double the cases of a bound. So the launch tests that none is negative.
fn assume_natural_pitches<'p>(
    nest: &Nest,
    trace: &mut Trace<'p>,
    untestable: &dyn Fn(&Trace<'p>) -> Vec<Poly>,
) {
    let counts_tiles = |atom: &Atom| matches!(atom, Atom::Op(Op::C(BinaryOp::Div), _, size) if matches!(size.as_atom(), Some(Atom::Var(_))));
    let has_tiles =
        trace.loops.iter().flat_map(|it| &it.trips).any(|it| it.atoms().any(counts_tiles));
    // A trace without assumptions may be one that allows none.
    if !nest.site.runs_by(Method::Distributed) && (!has_tiles || trace.assumptions.is_empty()) {
        return;
    }
    let terms = trace.accesses.iter().flat_map(|it| it.address.offset.terms());
    let steps = terms.filter(|(atoms, _)| atoms.iter().any(|it| matches!(it, Atom::Counter(_))));
    let pitches = steps
        .flat_map(|(atoms, _)| atoms)
        .filter(|it| matches!(it, Atom::Var(_) | Atom::Constant(..)));
    let needs = pitches.unique().map(|it| Poly::atom(it.clone())).collect_vec();
    let depth = nest.loops.len();
    trace.assumptions.extend(needs.into_iter().map(|need| symbolic::Assumption { need, depth }));
    let late = untestable(trace);
    trace.assumptions.retain(|it| !late.contains(&it.need));
}

/// Compilers differ in how they count a directive's loop if its counter wraps.
fn check_counting(nest: &Nest, trace: &Trace) -> Result<(), Refusal> {
    let may_wrap = |(stmt, form): &&(&Stmt, Canonical)| {
        trace.loops_of(stmt).any(|id| match trace[id].counting {
            Counting::Exact | Counting::Circular => false,
            Counting::AtMost | Counting::Unknown => true,
            Counting::Uncounted => !form.is_plain(nest.program),
        })
    };
    nest.loops.iter().find(may_wrap).map_or(Ok(()), |(stmt, _)| {
        let message = "the loop's counter may wrap around, or be compared with another sign";
        Err(refuse(&codes::NOT_CANONICAL, stmt.span(), message))
    })
}

/// A statement that the host runs after the loop needs the macros that it had inside.
fn check_macros(nest: &Nest, trace: &Trace) -> Result<(), Refusal> {
    let changes_macros = |line: &str| {
        let directive = line.trim_start().strip_prefix('#').unwrap_or("").trim_start();
        ["define", "undef", "include"].iter().any(|it| directive.starts_with(it))
    };
    // Its lines are indented anew, which would change a string that has several.
    let has_long_string = |call: &&Call| {
        let text = nest.sources.text(call.expr.span());
        text.lines().any(|it| it.ends_with('\\')) || text.contains("R\"") && text.contains('\n')
    };
    let mut moved = trace.calls.iter().filter(|call| *nest.program[call.function].name == *REPLAY);
    if let Some(call) = moved.clone().find(has_long_string) {
        let message = "this needs the host, and cannot leave the loop with its lines as they are";
        return Err(refuse(&codes::HOST_LIBRARY, call.expr.span(), message));
    }
    let moved =
        moved.next().filter(|_| nest.sources.text(nest.outer().span()).lines().any(changes_macros));
    moved.map_or(Ok(()), |call| {
        let message = "this needs the host, and cannot leave a loop that defines macros";
        Err(refuse(&codes::HOST_LIBRARY, call.expr.span(), message))
    })
}

fn check_calls(nest: &Nest, trace: &Trace) -> Result<(), Refusal> {
    let name = |call: &Call| &*nest.program[call.function].name;
    let reaches_memory = |value: &Value| match value {
        Value::Pointer(addresses) => addresses.iter().any(|it| it.root != Root::Literal),
        Value::Copy(_) => true,
        Value::Int(_) | Value::Other => false,
    };
    let is_unknown = |call: &&Call| {
        !call.is_modelled && !DEFERRED.contains(&name(call)) && call.args.iter().any(reaches_memory)
    };
    trace.calls.iter().find(is_unknown).map_or(Ok(()), |call| {
        let message =
            format!("it is not known what memory {} uses", super::wording::call(name(call)));
        Err(refuse(&codes::HOST_LIBRARY, call.expr.span(), message))
    })
}

fn check_status(nest: &Nest, trace: &Trace) -> Result<(), Refusal> {
    let status = &nest.facts.status;
    let is_math = |call: &&Call| math::find(&nest.program[call.function].name).is_some();
    if let Some(call) = trace.calls.iter().find(is_math)
        && status.reads_errno_after(nest.site.stmt, nest.site.function)
    {
        let message = "the program reads `errno` afterwards, which this call may set";
        return Err(refuse(&codes::HOST_LIBRARY, call.expr.span(), message));
    }
    let sets_sign = |call: &&Call| nest.program[call.function].name.starts_with("lgamma");
    if let Some(call) = trace.calls.iter().find(sets_sign).filter(|_| status.reads_signgam) {
        let message = "the program reads `signgam`, which this call sets";
        return Err(refuse(&codes::HOST_LIBRARY, call.expr.span(), message));
    }
    let is_real = |expr: &Expr| matches!(expr.ty, Type::Float(_));
    if status.reads_flags && nest.all_code().any(|code| Node::Stmt(code).any_expr(is_real)) {
        let message =
            "the program tests the floating-point exceptions, which a device does not raise";
        return Err(refuse(&codes::HOST_LIBRARY, nest.site.pragma(), message));
    }
    Ok(())
}

/// A branch may be left out only if the launcher can test its flag.
pub fn check_flags(memory: &Memory) -> Result<(), Refusal> {
    let is_testable = |need: &Poly| {
        !need.mentions(&|atom| memory.varies_in_launch(atom) || *atom == Atom::Thread)
            && need.as_constant().is_none_or(|it| it >= 0)
    };
    let mut flags = memory.trace.requirements.iter();
    flags.find(|(_, needs)| !needs.as_ref().is_some_and(|it| it.iter().all(is_testable))).map_or(
        Ok(()),
        |(span, _)| {
            let message = "this branch needs the host, and the launcher cannot rule it out";
            Err(refuse(&codes::HOST_LIBRARY, *span, message))
        },
    )
}

/// The trace's assumptions, each with its place among the launcher's hoisted loads.
pub fn assumptions(memory: &Memory) -> Vec<Assumption> {
    let all = &memory.trace.assumptions;
    let is_early = |it: &symbolic::Assumption| it.depth < memory.nest.loops.len();
    let is_implied = |it: &symbolic::Assumption| {
        let is_stronger = |other| (&it.need - other).as_constant() > Some(0);
        all.iter().any(|other| is_stronger(&other.need) && (is_early(other) || !is_early(it)))
    };
    let place = |it: &symbolic::Assumption| {
        let reads = |load: &HoistedLoad| {
            it.need.mentions(&|atom| {
                matches!(atom, Atom::Load(from, _) | Atom::Base(Root::Loaded { from, .. })
                    if **from == load.address)
            })
        };
        let hoisted_loads = memory.hoists.loads.iter().rposition(reads).map_or(0, |last| last + 1);
        Assumption {
            need: it.need.clone(),
            hoisted_loads,
            is_early: is_early(it),
            is_of_flag: false,
        }
    };
    let flags = memory.trace.requirements.iter().flat_map(|(_, needs)| needs.iter().flatten());
    let flags = flags.filter(|need| need.as_constant().is_none()).unique().map(|need| {
        let assumed = symbolic::Assumption { need: need.clone(), depth: memory.nest.loops.len() };
        Assumption { is_of_flag: true, ..place(&assumed) }
    });
    all.iter().filter(|it| !is_implied(it)).map(place).chain(flags).collect()
}
