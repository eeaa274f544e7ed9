//! Decides whether a loop can run on the device as it is written, and under which clauses.

pub mod guarded;
pub mod verbatim;

use itertools::Itertools;

pub use guarded::Guarded;

use super::math;
use super::memory::{Buffer, Memory, Requirements};
use super::nest::Nest;
use super::plan::{Plan, Source};
use super::roles::{Role, Variable};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::idioms;
use crate::analysis::liveness::Liveness;
use crate::analysis::pointers::ObjectSet;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Access, Counting, LoopId, Root};
use crate::ir::{Expr, ExprKind, FunctionId, LeafKind, Node, ReductionOp, Stmt, VarId};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct InPlace {
    /// The counters of the loops that are spread, outermost first.
    pub collapsed: Vec<VarId>,
    pub private: Vec<VarId>,
    pub firstprivate: Vec<VarId>,
    pub lastprivate: Vec<VarId>,
    pub reductions: Vec<(&'static str, VarId)>,
    /// Scalars that all threads share, and that the host must get back.
    pub shared: Vec<VarId>,
    pub data: Vec<Data>,
    pub callees: Vec<FunctionId>,
    /// The scalars and constant tables that callees name.
    pub globals: Vec<VarId>,
    /// Expressions in clauses that are dropped, but have side effects.
    pub effects: Vec<Span>,
}

/// An array or a struct that the loop names, or the memory behind a pointer that it names.
#[derive(Clone, Debug)]
pub struct Data {
    pub var: VarId,
    pub objects: ObjectSet,
    pub usages: Vec<Usage>,
}

/// `named` is `memory` once more, with the names of constants in place of their values.
pub fn find(plan: &Plan, memory: &Memory, named: &Memory) -> Option<InPlace> {
    let nest = memory.nest;
    let is_plain = plan.log.is_none()
        && !may_be_alone(plan, nest)
        && !memory.sharing.keeps_order()
        && !memory.keeps_partials()
        && always_holds(memory, &memory.required)
        && memory.scratch.is_empty()
        && memory.atomics.is_empty()
        && memory.trace.compared.is_empty();
    (is_plain && is_portable(nest, false)).then_some(())?;
    let once = plan.inputs.iter().filter_map(|input| match input.source {
        Source::Once(span) => Some(span),
        Source::Value(_)
        | Source::Address(_)
        | Source::ExportedValue(_)
        | Source::ExportedAddress(_)
        | Source::ExportedConstant(_)
        | Source::Text(_)
        | Source::Expanded(_) => None,
    });
    // A directive cannot test what the plan assumes.
    let proving = if memory.trace.assumptions.is_empty() { memory } else { named };
    let mut found = InPlace {
        collapsed: collapsed(proving, &|_| false)?.0,
        callees: nest.callees.clone(),
        effects: once.collect(),
        ..InPlace::default()
    };
    named.buffers.iter().try_for_each(|buffer| found.add_buffer(named, buffer))?;
    found.add_hoisted_loads(named)?;
    memory.roles.vars.iter().try_for_each(|(var, variable)| found.add(nest, *var, variable))?;
    names_only_live_variables(memory).then_some(found)
}

impl InPlace {
    fn add_buffer(&mut self, memory: &Memory, buffer: &Buffer) -> Option<()> {
        (buffer.copy.is_none() && buffer.links.is_empty()).then_some(())?;
        let [root] = &buffer.roots[..] else { return None };
        self.add_data(memory, root, &buffer.usages)
    }

    fn add_hoisted_loads(&mut self, memory: &Memory) -> Option<()> {
        memory.hoists.loads.iter().try_for_each(|load| {
            let bytes = Poly::constant(memory.nest.program.size_of(&load.expr.ty)?.into());
            let range = Some(Range::span(load.address.offset.clone(), bytes, load.sure));
            self.add_data(memory, &load.address.root, &[Usage { mode: Mode::Read, range }])
        })
    }

    fn add_data(&mut self, memory: &Memory, root: &Root, usages: &[Usage]) -> Option<()> {
        let (program, pointers) = (memory.nest.program, &memory.nest.facts.pointers);
        let (var, objects) = match *root {
            Root::Object(var) if program[var].ty.is_scalar() => return Some(()),
            Root::Object(var) => (var, pointers.of_var(var)),
            Root::Pointer(var) => (var, pointers.var_targets(var)),
            Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => return None,
        };
        match self.data.iter_mut().find(|data| data.var == var) {
            Some(data) => data.usages.extend_from_slice(usages),
            None => self.data.push(Data { var, objects, usages: usages.to_vec() }),
        }
        Some(())
    }

    fn add(&mut self, nest: &Nest, var: VarId, variable: &Variable) -> Option<()> {
        let (program, declared) = (nest.program, &nest.program[var]);
        let is_assigned = nest.effects.assigned.contains(&var);
        let is_counter = self.collapsed.contains(&var);
        (!declared.is_thread_local && !declared.is_volatile).then_some(())?;
        if declared.hidden.is_some() {
            return Some(());
        }
        if variable.in_callees || !variable.is_named {
            return self.add_global(nest, var, variable);
        }
        match &variable.role {
            Role::Private if variable.is_last => self.lastprivate.push(var),
            Role::Private if is_counter => {}
            Role::Private => self.private.push(var),
            Role::Value if declared.ty.is_pointer() => {
                (!is_assigned && self.data.iter().any(|data| data.var == var)).then_some(())?;
            }
            Role::Value if is_assigned => self.firstprivate.push(var),
            Role::Value => {}
            Role::Reduced(_) if variable.merged_by.is_some() => return None,
            Role::Reduced(op) => self.reductions.push((spelling(op)?, var)),
            _ if program.holds_pointer(&declared.ty) => return None,
            Role::Memory if variable.is_copied && (is_assigned || declared.ty.is_scalar()) => {
                return None;
            }
            Role::Memory if declared.ty.is_scalar() => self.shared.push(var),
            Role::Memory | Role::Table => {
                if self.data.iter().all(|data| data.var != var) {
                    let usages = vec![Usage { mode: Mode::Read, range: None }];
                    self.data.push(Data { var, objects: nest.facts.pointers.of_var(var), usages });
                }
            }
            Role::Linear(_) | Role::Scanned(_) | Role::Running(_) | Role::Selected => return None,
        }
        Some(())
    }

    /// A callee reaches the device's own copy, so only what no loop changes will do.
    fn add_global(&mut self, nest: &Nest, var: VarId, variable: &Variable) -> Option<()> {
        let declared = &nest.program[var];
        let is_inside_function = matches!(declared.storage, crate::ir::Storage::LocalStatic(_));
        match variable.role {
            Role::Table if is_inside_function => variable.in_callees.then_some(()),
            Role::Table | Role::Value if !is_inside_function && !declared.ty.is_pointer() => {
                self.globals.push(var);
                Some(())
            }
            Role::Value
            | Role::Memory
            | Role::Table
            | Role::Private
            | Role::Linear(_)
            | Role::Reduced(_)
            | Role::Scanned(_)
            | Role::Running(_)
            | Role::Selected => None,
        }
    }
}

/// Whether the program may count on one thread, or on its schedule, where the pragma is trusted.
fn may_be_alone(plan: &Plan, nest: &Nest) -> bool {
    plan.team.promise.as_ref().is_some_and(|promise| {
        promise.is_by_clause
            || promise.is_size_known.is_some()
            || nest.threads.size.is_observed(nest.facts, nest.site)
    })
}

/// A directive cannot test anything before it runs.
fn always_holds(memory: &Memory, requirements: &Requirements) -> bool {
    let objects = |buffer: &usize| memory.objects(&memory.buffers[*buffer]);
    requirements.conditions.is_empty()
        && requirements.no_alias_or_same.is_empty()
        && requirements.no_alias.iter().all(|(a, b)| !objects(a).may_overlap(&objects(b)))
}

fn spelling(op: &ReductionOp) -> Option<&'static str> {
    Some(match op {
        ReductionOp::Add => "+",
        ReductionOp::Mul => "*",
        ReductionOp::Min => "min",
        ReductionOp::Max => "max",
        ReductionOp::BitAnd => "&",
        ReductionOp::BitOr => "|",
        ReductionOp::BitXor => "^",
        ReductionOp::And => "&&",
        ReductionOp::Or => "||",
        ReductionOp::Fmin | ReductionOp::Fmax | ReductionOp::Declared(_) => return None,
    })
}

/// Whether every compiler has a device form of all its text, dead branches included.
fn is_portable(nest: &Nest, allows_atomics: bool) -> bool {
    let is_foreign = |expr: &Expr| match (&expr.kind, expr.as_call()) {
        (_, Some((callee, _))) => {
            let name = &*nest.program[callee].name;
            let is_library = math::is_spelled(name) || ["abs", "labs", "llabs"].contains(&name);
            !(nest.callees.contains(&callee) || nest.program[callee].is_system && is_library)
        }
        (ExprKind::Var(var), None) => {
            nest.program.spellings.contains_key(var)
                || matches!(expr.ty.element(), Some(crate::ir::Type::Function(_)))
        }
        (kind, None) => matches!(kind, ExprKind::Call(..) | ExprKind::Opaque(..)),
    };
    let mut is_portable = nest.site.construct.is_some_and(|it| it.has(LeafKind::For));
    for code in nest.all_code() {
        is_portable &= !Node::Stmt(code).any_expr(is_foreign);
        Node::Stmt(code).each_stmt(|stmt| {
            is_portable &= stmt.as_construct().is_none_or(|it| {
                it.leaves[0].kind == LeafKind::Simd || allows_atomics && it.has(LeafKind::Atomic)
            });
        });
    }
    is_portable
}

/// The compiler would also map what only a dead branch names.
fn names_only_live_variables(memory: &Memory) -> bool {
    let nest = memory.nest;
    nest.all_code().all(|code| {
        let declared = declared_in(Node::Stmt(code));
        let is_loop = code.id == nest.outer().id;
        let is_harmless = |var: VarId| {
            let is_copied = is_loop && nest.program[var].ty.is_arithmetic();
            let is_own = !is_loop && nest.program[var].storage.is_automatic();
            memory.roles.vars.contains_key(&var) || declared.contains(&var) || is_copied || is_own
        };
        !Node::Stmt(code).any_expr(|expr| expr.as_var().is_some_and(|var| !is_harmless(var)))
    })
}

/// The counters of the longest box of perfectly nested loops that are declared or proven parallel,
/// and what is left of the proofs to test. `can_test` says whether a launcher can test that.
fn collapsed(
    memory: &Memory,
    can_test: &dyn Fn(&Requirements) -> bool,
) -> Option<(Vec<VarId>, Requirements)> {
    let (nest, mut tests) = (memory.nest, Requirements::default());
    let mut loops = vec![nest.loops[0]];
    while let Some(inner) = loops.last().map(|(_, form)| form.body.unwrapped())
        && let Some(form) = Canonical::of(inner)
        && is_rectangular(nest, &form)
    {
        if loops.len() >= nest.loops.len() {
            match independence(memory, &loops, inner, &form) {
                Some(proof) if always_holds(memory, &proof) => {}
                Some(proof) if can_test(&proof) => tests.extend(proof),
                _ => break,
            }
        }
        loops.push((inner, form));
    }
    let keeps_last = memory.roles.vars.values().any(|variable| variable.is_last);
    let counts = loops.iter().all(|(_, form)| nest.program[form.var].ty.is_integer());
    let is_right = counts && (!keeps_last || loops.len() == nest.loops.len());
    is_right.then(|| (loops.iter().map(|(_, form)| form.var).collect(), tests))
}

fn is_rectangular(nest: &Nest, form: &Canonical) -> bool {
    let declared = declared_in(Node::Stmt(nest.outer()));
    let is_set = |var: VarId| {
        declared.contains(&var)
            || nest.effects.assigned.contains(&var)
            || nest.effects.may_write_through_pointer(nest.facts, var)
    };
    // An inner bound is not evaluated if the outer loop is empty, so it must not trap.
    let may_vary = |expr: &Expr| {
        use ExprKind::{Binary, Block, Call, Deref, Index, Opaque};
        expr.as_var().is_some_and(is_set)
            || matches!(expr.kind, Deref(_) | Index(..) | Call(..) | Block(_) | Opaque(..))
            || matches!(&expr.kind, Binary(op, _, by)
                if ["/", "%"].contains(&op.spelling()) && nest.program.constant_value(by).is_none())
    };
    nest.program[form.var].ty.is_integer()
        && !form.header_exprs().any(|expr| Node::Expr(expr).any_expr(may_vary))
}

fn independence(
    memory: &Memory,
    outer: &[(&Stmt, Canonical)],
    inner: &Stmt,
    form: &Canonical,
) -> Option<Requirements> {
    let (nest, trace) = (memory.nest, memory.trace);
    let counts = |id: &LoopId| trace[*id].completes && trace[*id].counting == Counting::Exact;
    let id = trace.loop_of(inner).filter(counts)?;
    let is_own = |(var, variable): (&VarId, &Variable)| match variable.role {
        _ if variable.is_last => false,
        Role::Reduced(_) => idioms::reduction_of(nest.program, nest.outer(), *var).is_some(),
        Role::Private if nest.program[*var].ty.is_scalar() => {
            *var == form.var
                || outer.iter().any(|(_, form)| form.var == *var)
                || !Liveness::of(*var).is_exposed_in(form.body)
        }
        Role::Private => false,
        Role::Value => !nest.effects.assigned.contains(var),
        Role::Memory
        | Role::Table
        | Role::Linear(_)
        | Role::Scanned(_)
        | Role::Running(_)
        | Role::Selected => true,
    };
    let fixed = outer.iter().filter_map(|(stmt, _)| trace.loop_of(stmt)).collect_vec();
    let is_inside = |access: &Access| !access.context.loops.is_empty();
    let is_candidate = memory.roles.vars.iter().all(is_own)
        && !assigned_in(Node::Stmt(form.body)).contains(&form.var)
        && !form.body.holds_named_label();
    is_candidate.then(|| memory.prove(&[id], &fixed, &|_| true, &is_inside, &|_| false))?
}
