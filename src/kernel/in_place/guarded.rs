//! A loop under a directive whose data the runtime keeps on the device. Its launcher runs no
//! kernel: it describes the memory, makes the tests that a directive cannot, and says where to run.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{
    Data, InPlace, always_holds, collapsed, is_portable, may_be_alone, names_only_live_variables,
};
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::pointers::ObjectSet;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::{LeafKind, Node, VarId};
use crate::kernel::memory::{Memory, Requirements};
use crate::kernel::plan::{Array, Check, HoistedLoad, Input, Link, Plan, Source};
use crate::kernel::roles::Role;

#[derive(Clone, Debug)]
pub struct Guarded {
    /// Its `data` are the constant tables, which the directive maps itself.
    pub form: InPlace,
    /// Unless this holds, the collapsed loops must run in order.
    pub collapses_if: Check,
    /// The plan's own, with what the loop loads on the device where a kernel would be given it.
    arrays: Vec<Array>,
    links: Vec<Link>,
}

pub fn find(plan: &Plan, memory: &Memory) -> Option<Guarded> {
    let (nest, team) = (memory.nest, &plan.team);
    let is_plain = plan.log.is_none()
        && !may_be_alone(plan, nest)
        && (team.shares.is_none() && team.chunk.is_none() && team.only_if.is_none())
        && plan.inputs.iter().all(|input| !matches!(input.source, Source::Once(_)))
        && !memory.sharing.keeps_order()
        && !memory.keeps_partials()
        && always_holds(memory, &memory.required)
        && memory.scratch.is_empty()
        && memory.trace.compared.is_empty()
        && memory.buffers.iter().all(|buffer| buffer.copy.is_none());
    (is_plain && is_portable(nest, true) && has_only_written_atomics(memory)).then_some(())?;
    let (collapsed, proofs) = collapsed(memory, &|proof| check(plan, proof).is_some())?;
    let mut guarded = Guarded {
        form: InPlace { collapsed, callees: nest.callees.clone(), ..InPlace::default() },
        collapses_if: check(plan, &proofs)?,
        arrays: plan.arrays.clone(),
        links: plan.links.clone(),
    };
    plan.hoisted_loads.iter().try_for_each(|load| guarded.load_on_device(plan, memory, load))?;
    guarded.add_variables(plan, memory)?;
    guarded.can_test_on_host().then_some(())?;
    (guarded.form.globals.is_empty() && names_only_live_variables(memory)).then_some(guarded)
}

impl Plan {
    /// Gives up the kernels for the directive.
    pub fn use_directive(&mut self) {
        let Some(guarded) = &self.guarded else { return };
        (self.arrays, self.links) = (guarded.arrays.clone(), guarded.links.clone());
        (self.runs, self.scratch, self.derived) = Default::default();
        (self.tuned, self.unaliased) = Default::default();
        self.memory.reads =
            ObjectSet::union([&self.memory.reads, &self.memory.hoisted_loads].into_iter());
        let (atoms, arrays, hoisted_loads) = (&self.atoms, &self.arrays, &self.hoisted_loads);
        let names =
            atoms.values().map(|(name, _)| name).chain(arrays.iter().flat_map(|it| &it.pointer));
        let names: FxHashSet<_> =
            names.chain(hoisted_loads.iter().map(|load| &load.base)).collect();
        self.inputs.retain(|it| {
            names.contains(&it.name) || matches!(it.source, Source::Text(_) | Source::Expanded(_))
        });
    }

    pub fn directive(&self) -> Option<&Guarded> {
        self.guarded.as_ref().filter(|_| self.runs.is_empty())
    }
}

impl Guarded {
    /// Where a loop runs on the host, only addresses and sizes are known of its arrays. If those did
    /// not tell, it would lose its threads there.
    fn can_test_on_host(&self) -> bool {
        let Check { no_alias, no_alias_or_same, .. } = &self.collapses_if;
        let tested: FxHashSet<_> =
            no_alias.iter().chain(no_alias_or_same).flat_map(|(a, b)| [a, b]).collect();
        let mut arrays = self.arrays.iter().filter(|array| tested.contains(&array.handle));
        arrays.all(|array| array.pointer.is_some() && !array.shifted && !array.may_be_end)
    }

    /// Describes the place of a hoisted load as read, and the pointer there as one to follow.
    fn load_on_device(&mut self, plan: &Plan, memory: &Memory, load: &HoistedLoad) -> Option<()> {
        let holder = self.array_at(plan, memory, &load.base)?;
        let bytes = match &load.ty {
            None => 8,
            Some(ty) => ty.number_bytes()?,
        };
        let range = Range::span(load.offset.clone(), Poly::constant(bytes.into()), load.sure);
        self.arrays[holder].usages.push(Usage { mode: Mode::Read, range: Some(range.clone()) });
        let target = self.arrays.iter().position(|it| it.pointer.as_ref() == Some(&load.name));
        let is_holder = plan.hoisted_loads.iter().any(|other| other.base == load.name);
        match target.or_else(|| is_holder.then(|| self.add_array(memory, &load.name, None))) {
            Some(target) => {
                let (from, to) = (self.arrays[holder].handle.clone(), &mut self.arrays[target]);
                (!to.may_be_end).then_some(())?;
                (to.pointer, to.extent) = (None, None);
                self.links.push(Link { from, to: to.handle.clone(), slots: range, endless: None });
            }
            None if self.is_followed(holder, &load.offset) => {}
            // The loop would see the host's address.
            None => load.ty.as_ref().map(drop)?,
        }
        Some(())
    }

    /// Whether the plan itself has the pointer at this offset of an array lead to the device's memory.
    fn is_followed(&self, holder: usize, offset: &Poly) -> bool {
        self.links
            .iter()
            .any(|link| link.from == self.arrays[holder].handle && link.slots.offset == *offset)
    }

    /// The array that describes the memory behind an input or a hoisted pointer.
    fn array_at(&mut self, plan: &Plan, memory: &Memory, pointer: &str) -> Option<usize> {
        let own = plan.arrays.iter().position(|it| it.pointer.as_deref() == Some(pointer));
        let added = || self.arrays.iter().position(|it| it.handle == handle(pointer));
        if let Some(at) = own.or_else(added) {
            return Some(at);
        }
        let program = memory.nest.program;
        let size = match plan.inputs.iter().find(|input| input.name == pointer)?.source {
            Source::Address(var) if program.has_tunable_length(&program[var].ty) => return None,
            Source::Address(var) => Some(program.size_of(&program[var].ty)?),
            Source::Value(var) if !memory.nest.facts.pointers.var_may_be_shifted(var) => None,
            Source::Value(_)
            | Source::ExportedValue(_)
            | Source::ExportedAddress(_)
            | Source::ExportedConstant(_)
            | Source::Text(_)
            | Source::Expanded(_)
            | Source::Once(_) => return None,
        };
        Some(self.add_array(memory, pointer, size))
    }

    fn add_array(&mut self, memory: &Memory, pointer: &str, size: Option<u64>) -> usize {
        self.arrays.push(Array {
            handle: handle(pointer),
            label: pointer.into(),
            pointer: Some(pointer.into()),
            buffer: None,
            shifted: false,
            far_below: false,
            may_be_end: false,
            is_raw: false,
            has_escaped: false,
            is_per_thread: false,
            extent: size.map(|size| (Poly::default(), Poly::constant(size.into()))),
            usages: Vec::new(),
            numbers: None,
            span: memory.nest.site.pragma(),
        });
        self.arrays.len() - 1
    }

    /// Each variable must get a clause, or lead to memory that the launcher describes.
    fn add_variables(&mut self, plan: &Plan, memory: &Memory) -> Option<()> {
        let (nest, program) = (memory.nest, memory.nest.program);
        for (&var, variable) in &memory.roles.vars {
            let declared = &program[var];
            let is_plain_name =
                !(declared.is_reference || declared.is_iterator || declared.is_register);
            (is_plain_name && !declared.is_thread_local && !declared.is_volatile).then_some(())?;
            let is_unchanged = !nest.effects.assigned.contains(&var);
            let is_named = variable.is_named && !variable.in_callees && declared.hidden.is_none();
            match (&variable.role, self.described(plan, var)) {
                (Role::Value, Some(_)) if is_named && is_unchanged => {}
                (Role::Memory, Some(array))
                    if is_named && !variable.is_copied && array.extent.is_some() =>
                {
                    self.form.shared.extend(declared.ty.is_scalar().then_some(var));
                }
                (Role::Table, None) if is_named && !is_reached_by_pointer(memory, var) => {
                    let objects = nest.facts.pointers.of_var(var);
                    self.form.data.push(Data { var, objects, usages: Vec::new() });
                }
                (Role::Memory | Role::Table, _) => return None,
                _ => self.form.add(nest, var, variable)?,
            }
        }
        Some(())
    }

    fn described(&self, plan: &Plan, var: VarId) -> Option<&Array> {
        let is_its =
            |it: &&Input| it.source == Source::Value(var) || it.source == Source::Address(var);
        let input = plan.inputs.iter().find(is_its)?;
        self.arrays.iter().find(|array| array.pointer.as_ref() == Some(&input.name))
    }
}

/// OpenMP cannot map a table of which the launcher has made a part present.
fn is_reached_by_pointer(memory: &Memory, table: VarId) -> bool {
    let object = memory.nest.facts.pointers.of_var(table);
    let described = memory.buffers.iter().filter(|buffer| buffer.is_shared());
    described
        .map(|buffer| memory.objects(buffer))
        .chain([memory.memory_use().hoisted_loads])
        .any(|it| it.may_overlap(&object))
}

/// The prefix keeps it apart from the user's names, and from the plan's own handles.
fn handle(pointer: &str) -> String {
    format!("omp2gpu_d_{pointer}")
}

/// `None` if the launcher has no name for some part of it.
fn check(plan: &Plan, proof: &Requirements) -> Option<Check> {
    fn is_named(plan: &Plan, poly: &Poly) -> bool {
        poly.atoms().all(|atom| {
            if let Atom::Op(_, a, b) = atom {
                is_named(plan, a) && is_named(plan, b)
            } else {
                plan.atoms.contains_key(atom)
            }
        })
    }
    let handle =
        |buffer| Some(plan.arrays.iter().find(|it| it.buffer == Some(buffer))?.handle.clone());
    let handles = |pairs: &[(usize, usize)]| -> Option<Vec<_>> {
        pairs.iter().unique().map(|&(a, b)| Some((handle(a)?, handle(b)?))).collect()
    };
    proof.conditions.iter().all(|it| is_named(plan, it)).then_some(())?;
    Some(Check {
        conditions: proof.conditions.clone(),
        no_alias: handles(&proof.no_alias)?,
        no_alias_or_same: handles(&proof.no_alias_or_same)?,
        no_alias_or_rows: proof.no_alias_or_rows.is_empty().then(Vec::new)?,
    })
}

/// A kernel also makes other updates atomic, which the user's text would not.
fn has_only_written_atomics(memory: &Memory) -> bool {
    let mut written = FxHashSet::default();
    for code in memory.nest.all_code() {
        Node::Stmt(code).each_stmt(|stmt| {
            if stmt.as_construct().is_some_and(|it| it.has(LeafKind::Atomic)) {
                Node::Stmt(stmt).each_stmt(|inner| _ = written.insert(inner.id));
            }
        });
    }
    memory.atomics.keys().all(|id| written.contains(id))
}
