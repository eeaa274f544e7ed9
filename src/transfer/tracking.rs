//! Tells the runtime of the declared objects that kernels may use.
//!
//! An object that cannot be declared to it is copied around each launch, and so is never stale.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Action, Anchor, Call, Globals, HostPlan, Input, Site, Tracked, scope};
use crate::analysis::library::{self, Role};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::ir::*;

/// The host uses a struct up to this size too often for it to stay on the device.
const SMALL_STRUCT_BYTES: u64 = 4096;

/// Adds the declarations to `plan`, and returns the variables whose data may stay on the device.
pub(super) fn declare<'p>(
    input: &Input<'_, 'p>,
    on_host: &FxHashSet<VarId>,
    plan: &mut HostPlan<'p>,
) -> FxHashSet<VarId> {
    let program = input.facts.program;
    let wanted = wanted(input, on_host);
    let cleans_up = !uses_longjmp(input);
    for (id, function) in program.all_functions() {
        let Some(definition) = &function.definition else { continue };
        let mut track = |anchor, vars: &mut dyn Iterator<Item = VarId>, is_always_reached: bool| {
            let is_safe = |var: &VarId| {
                !program[*var].storage.is_automatic() || (cleans_up && is_always_reached)
            };
            let objects = vars.filter(is_safe).filter_map(|var| wanted.get(&var));
            let calls: Vec<Call> =
                objects.map(|it| Call::plain(Action::Track(*it), program[it.var].span)).collect();
            plan.sites.extend((!calls.is_empty()).then(|| Site::new(id, anchor, calls)));
        };
        if let Some(first) = input.first_statement(&definition.body) {
            track(Anchor::Before(first), &mut definition.params.iter().copied(), true);
        }
        input.each_host_node(Node::Stmt(&definition.body), |node| {
            let Node::Stmt(Stmt { kind: StmtKind::Block(stmts), .. }) = node else { return };
            for (at, stmt) in stmts.iter().enumerate() {
                let StmtKind::Decl(vars) = &stmt.kind else { continue };
                if stmt.extent.closes
                    && (input.editable)(stmt.span().file)
                    && vars.iter().any(|declared| wanted.contains_key(&declared.var))
                {
                    let is_bypassed = scope::is_jumped_into(&stmts[at + 1..], &definition.body);
                    let mut own =
                        vars.iter().map(|it| it.var).filter(|&it| !is_global(&program[it]));
                    track(Anchor::After(stmt), &mut own, !is_bypassed);
                }
            }
        });
    }
    plan.globals = globals(input, &wanted);
    let tracked = |call: &Call| if let Action::Track(it) = call.action { Some(it) } else { None };
    let locals = plan.sites.iter().flat_map(|site| &site.calls).filter_map(tracked);
    let all = locals.chain(plan.globals.iter().flat_map(|globals| globals.objects.clone()));
    all.filter(|tracked| tracked.is_resident).map(|tracked| tracked.var).collect()
}

pub(super) fn is_small(program: &Program, var: VarId) -> bool {
    let ty = &program[var].ty;
    program.size_of(ty).is_some_and(|it| it <= SMALL_STRUCT_BYTES)
        && !program.has_tunable_length(ty)
}

fn wanted(input: &Input, on_host: &FxHashSet<VarId>) -> BTreeMap<VarId, Tracked> {
    let (program, pointers) = (input.facts.program, &input.facts.pointers);
    let used = ObjectSet::union(input.launches.iter().flat_map(|it| [&it.reads, &it.writes]));
    let peeked = ObjectSet::union(input.launches.iter().map(|it| &it.hoisted_loads));
    let mut wanted = BTreeMap::new();
    for (mut objects, is_used) in [(peeked, false), (used, true)] {
        if objects.contains(Object::Unknown) {
            objects.extend(pointers.escaped());
        }
        for object in objects.iter() {
            let Object::Var(var) = object else { continue };
            let Var { ty, is_register, is_thread_local, is_volatile, hidden, .. } = &program[var];
            let is_large = (ty.is_array() && !on_host.contains(&var))
                || program.size_of(ty) > Some(SMALL_STRUCT_BYTES);
            let is_resident = is_used && is_large && !is_thread_local && !is_volatile;
            let is_sized = !matches!(ty, Type::Array(_, Length::Incomplete));
            if is_sized
                && !is_register
                && hidden.is_none()
                && !pointers.var_may_be_reference(program, var)
            {
                wanted.insert(var, Tracked { var, is_resident });
            }
        }
    }
    agree_between_instances(program, &mut wanted);
    wanted
}

/// The instances of a template share the text that declares a variable to the runtime.
fn agree_between_instances(program: &Program, wanted: &mut BTreeMap<VarId, Tracked>) {
    let key = |var: VarId| {
        let Var { storage, span, name, .. } = &program[var];
        let (Storage::Local(owner) | Storage::Param(owner) | Storage::LocalStatic(owner)) =
            *storage
        else {
            return None;
        };
        program[owner].instance.as_ref().map(|_| (*span, name))
    };
    let small: FxHashSet<_> =
        wanted.values().filter(|it| !it.is_resident).filter_map(|it| key(it.var)).collect();
    for tracked in wanted.values_mut() {
        tracked.is_resident &= key(tracked.var).is_none_or(|key| !small.contains(&key));
    }
}

fn globals(input: &Input, wanted: &BTreeMap<VarId, Tracked>) -> Vec<Globals> {
    let program = input.facts.program;
    let mut by_unit: BTreeMap<UnitId, Vec<Tracked>> = BTreeMap::new();
    for tracked in wanted.values().filter(|tracked| is_global(&program[tracked.var])) {
        if let Some(unit) = program[tracked.var].unit {
            by_unit.entry(unit).or_default().push(*tracked);
        }
    }
    let by_file = by_unit.into_iter().map(|(unit, objects)| (program[unit].file, objects));
    let globals = by_file.filter(|(file, _)| (input.editable)(*file)).map(|(file, objects)| {
        // One source file may include another, so the name tells them apart.
        let path = &input.sources.file(file).path;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        Globals { file, function: format!("omp2gpu_globals_of_{stem}"), objects }
    });
    globals.collect()
}

fn is_global(var: &Var) -> bool {
    matches!(var.storage, Storage::Extern | Storage::FileStatic)
}

/// `longjmp` leaves scopes without running their clean-ups.
pub(super) fn uses_longjmp(input: &Input) -> bool {
    input.facts.program.all_functions().any(|(id, function)| {
        !input.facts.calls.callers(id).is_empty() && library::role_of(function) == Some(Role::Jumps)
    })
}
