//! Works out the memory that a loop uses: which loads move to the launcher, which pointers lead
//! where, how much of each allocation is needed, and of what every thread needs a copy.

mod carried;
mod copies;
mod distribution;
mod edges;
mod hoist;
mod interleaving;
mod links;
mod obligations;
mod overwrites;
mod per_thread;
mod pool;
mod probes;
mod races;
mod reductions;
mod running;
mod sharing;
mod subscripts;
mod temporaries;
mod work;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use copies::{Copy, Owner, PRIVATE_BYTES, Size, Start};
pub use hoist::{HoistedLoad, Hoists};
pub use interleaving::{INTERLEAVED_THREADS, Interleaved};
pub use probes::Probes;
pub use races::Requirements;
pub use sharing::{Independence, Sharing};

use super::Refusal;
use super::checks::refuse;
use super::flows::Taint;
use super::merges::Atomic;
use super::nest::Nest;
use super::plan::MemoryUse;
use super::roles::{Role, Roles};
use super::thread_number;
use crate::analysis::bounds::Bounds;
use crate::analysis::footprint::{self, Mode, Usage};
use crate::analysis::pointers::ObjectSet;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::schedule::Schedule;
use crate::analysis::sites::Method;
use crate::analysis::symbolic::{Access, LoopId, Root, Trace};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{NodeId, VarId};
use crate::source::Span;

pub struct Memory<'a, 'p> {
    pub nest: &'a Nest<'a, 'p>,
    pub roles: &'a Roles<'p>,
    /// The values that are expected to differ from thread to thread.
    pub by_number: Taint,
    pub trace: &'a Trace<'p>,
    pub probes: &'a Probes,
    pub hoists: Hoists<'p>,
    pub buffers: Vec<Buffer<'a, 'p>>,
    buffer_of: BTreeMap<Root, usize>,
    /// The statements that must be atomic.
    pub atomics: FxHashMap<NodeId, Atomic<'p>>,
    /// The bytes of each variable or allocation of the loop's own that is too large for a thread.
    pub scratch: Vec<(Own, Poly)>,
    /// What must hold for the loop to run in parallel at all.
    pub required: Requirements,
    pub sharing: Sharing<'p>,
    pub running: running::Running,
    /// A value that differs from thread to thread does more there than choose memory.
    uses_number: Option<Span>,
    /// What the loop leaves there shows which thread has run an iteration.
    shows_thread: Option<Span>,
    /// An iteration may see there what an earlier one of its thread has left.
    may_carry: Option<Span>,
    /// A proof may rest on a launch test that two ranges do not meet, and may let equal stores meet.
    is_last_resort: bool,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Own {
    Var(VarId),
    Allocation(NodeId),
}

/// The memory behind one pointer, or behind the pointers in one kind of slot.
pub struct Buffer<'a, 'p> {
    pub roots: Vec<Root>,
    /// Kernels load its pointers; they do not receive one.
    pub is_set: bool,
    pub accesses: Vec<&'a Access<'p>>,
    pub usages: Vec<Usage>,
    /// The buffers that hold its pointers, and where.
    pub links: Vec<links::Slots>,
    pub extent: Option<(Poly, Poly)>,
    pub copy: Option<Copy>,
    /// Each host thread may have its own, with other contents.
    pub is_per_thread: bool,
    /// It has a copy only because `private` is missing.
    is_shared_temporary: bool,
    is_dead_after: bool,
    /// It is only compared with this other buffer's pointer.
    pub relative_to: Option<usize>,
    pub span: Span,
}

impl Buffer<'_, '_> {
    pub fn is_written(&self) -> bool {
        self.accesses.iter().any(|access| access.writes)
    }

    /// Whether the launcher describes it to the runtime.
    pub fn is_shared(&self) -> bool {
        !self.usages.is_empty()
    }
}

impl<'a, 'p> Memory<'a, 'p> {
    pub fn plan(
        nest: &'a Nest<'a, 'p>,
        roles: &'a Roles<'p>,
        trace: &'a Trace<'p>,
        probes: &'a Probes,
    ) -> Result<Self, Refusal> {
        let parallel =
            nest.loops.iter().filter_map(|(stmt, _)| trace.loop_of(stmt)).collect::<Vec<_>>();
        let mut memory = Memory {
            nest,
            roles,
            by_number: thread_number::varying(nest, roles),
            trace,
            probes,
            hoists: Hoists::find(nest, roles, trace, &parallel),
            buffers: Vec::new(),
            buffer_of: BTreeMap::new(),
            atomics: roles.merges.atomics.clone(),
            scratch: Vec::new(),
            required: Requirements::default(),
            sharing: Sharing::unplanned(Schedule::of(nest.site)),
            running: Default::default(),
            uses_number: None,
            shows_thread: None,
            may_carry: nest.site.form.and_then(|it| it.get().may_carry),
            is_last_resort: false,
            warnings: roles.warnings.clone(),
        };
        for access in
            trace.accesses.iter().filter(|access| !memory.hoists.moves(access)).collect::<Vec<_>>()
        {
            if let Some(buffer) = memory.buffer(&access.address.root, access.expr.span())? {
                memory.buffers[buffer].accesses.push(access);
            }
        }
        for buffer in 0..memory.buffers.len() {
            memory.buffers[buffer].usages = memory.usages(buffer);
        }
        memory.require_vtables();
        super::tracing::check_flags(&memory)?;
        memory.relate_compared()?;
        memory.check_exclusion()?;
        if memory.is_wavefront() {
            memory.plan_scratch(&parallel)?;
            memory.discharge_rewrites()?;
            return Ok(memory);
        }
        memory.find_running_scalars();
        memory.plan_copies(&parallel)?;
        memory.plan_running()?;
        if nest.site.runs_by(Method::Atomic) {
            memory.make_collisions_atomic(true);
        }
        if !nest.site.runs_by(Method::Distributed) {
            memory.check_races(&parallel)?;
        }
        memory.check_publication()?;
        memory.check_reduced_variables()?;
        memory.check_private_variables()?;
        if nest.site.serial.is_none() {
            memory.plan_sharing()?;
        }
        memory.discharge_rewrites()?;
        Ok(memory)
    }

    /// Classes can be told apart only if the runtime has found their tables.
    fn require_vtables(&mut self) {
        let spellings = &self.nest.program.spellings;
        let is_vtable =
            |var: &&VarId| matches!(spellings.get(var), Some(crate::ir::Spelling::Vtable { .. }));
        let found = self.roles.vars.keys().filter(is_vtable).map(|var| Poly::atom(Atom::Var(*var)));
        self.required.conditions.extend(found);
    }

    /// Whether the loop leaves something in memory or variables of which each thread has its own.
    pub fn keeps_partials(&self) -> bool {
        let (nest, roles) = (self.nest, self.roles);
        let is_own =
            |var: &VarId| roles.is_kept(*var) && nest.site.is_thread_owned(nest.program, *var);
        let is_partial = |it: &Buffer| it.is_per_thread && it.is_written() && it.copy.is_none();
        roles.vars.keys().any(is_own) || self.buffers.iter().any(is_partial)
    }

    pub fn buffer_of(&self, root: &Root) -> Option<usize> {
        self.buffer_of.get(root).copied()
    }

    /// Whether the launcher cannot compute an atom.
    pub fn varies_in_launch(&self, atom: &Atom) -> bool {
        self.hoists.varies_in_launch(atom)
    }

    pub fn with_bounds<T>(&self, run: impl FnOnce(&Bounds) -> T) -> T {
        run(&Bounds { trace: self.trace, is_free: &|atom| self.varies_in_launch(atom) })
    }

    pub fn parallel_loops(&self) -> Vec<LoopId> {
        self.nest.loops.iter().filter_map(|(stmt, _)| self.trace.loop_of(stmt)).collect()
    }

    /// The buffer of a root, or `None` for memory that is the device's own.
    fn buffer(&mut self, root: &Root, span: Span) -> Result<Option<usize>, Refusal> {
        match root {
            _ if self.buffer_of.contains_key(root) => Ok(self.buffer_of(root)),
            Root::Object(var) if !matches!(self.roles.role(*var), Some(Role::Memory)) => Ok(None),
            Root::Literal | Root::Allocated(_) => Ok(None),
            Root::Unknown | Root::Carried(_) => {
                Err(refuse(&codes::POINTERS, span, "it is not known where this pointer leads"))
            }
            Root::Loaded { .. } if self.is_text(root) => self.text_buffer(root, span).map(Some),
            Root::Loaded { from, .. } if !self.hoists.passes(from) => {
                self.loaded_buffer(root, from, span).map(Some)
            }
            Root::Object(_) | Root::Pointer(_) | Root::Loaded { .. } => {
                Ok(Some(self.add_buffer(root, false, span)))
            }
        }
    }

    fn add_buffer(&mut self, root: &Root, is_set: bool, span: Span) -> usize {
        let extent = self.probes.extent(self.trace, root).filter(|(offset, bytes)| {
            !(offset + bytes).mentions(&|atom| self.varies_in_launch(atom))
        });
        let (roots, accesses, usages, links) =
            (vec![root.clone()], Vec::new(), Vec::new(), Vec::new());
        self.buffers.push(Buffer {
            roots,
            is_set,
            accesses,
            usages,
            links,
            extent,
            copy: None,
            is_per_thread: false,
            is_shared_temporary: false,
            is_dead_after: false,
            relative_to: None,
            span,
        });
        self.buffer_of.insert(root.clone(), self.buffers.len() - 1);
        self.buffers.len() - 1
    }

    fn usages(&self, index: usize) -> Vec<Usage> {
        let buffer = &self.buffers[index];
        // A range stands for every row, but `a[i][i]` uses another part of each.
        let differs_by_row = |access: &&Access| {
            let chooses_row = |atom: &Atom| access.address.root.mentions(&|other| other == atom);
            access.address.offset.mentions(&|atom| atom.varies() && chooses_row(atom))
        };
        let is_exact = !buffer.is_set
            || (buffer.roots.len() == 1
                && buffer.links.iter().all(|slots| slots.range.sure)
                && !buffer.accesses.iter().any(differs_by_row));
        let mut usages = Vec::new();
        for root in &buffer.roots {
            let accesses: Vec<_> = buffer
                .accesses
                .iter()
                .copied()
                .filter(|access| access.address.root == *root)
                .collect();
            let found = self.with_bounds(|bounds| {
                let overwrites = self
                    .overwrites(&accesses, bounds)
                    .or_else(|| self.overwrites_in_both_arms(&accesses, bounds));
                overwrites.unwrap_or_else(|| footprint::usages(&accesses, bounds))
            });
            for mut usage in found {
                if !is_exact {
                    usage.mode = usage.mode.min(Mode::Write);
                    usage.range.iter_mut().for_each(|range| range.sure = false);
                }
                if !usages.contains(&usage) {
                    usages.push(usage);
                }
            }
        }
        usages
    }

    pub fn objects(&self, buffer: &Buffer) -> ObjectSet {
        let pointers = &self.nest.facts.pointers;
        let mut objects = ObjectSet::default();
        for root in &buffer.roots {
            objects.extend(&match root {
                Root::Object(var) => pointers.of_var(*var),
                Root::Pointer(var) => pointers.var_targets(*var),
                Root::Loaded { .. }
                | Root::Literal
                | Root::Allocated(_)
                | Root::Carried(_)
                | Root::Unknown => match self.load_of(root) {
                    Some(load) => pointers.targets(load),
                    None => self.accessed_objects(buffer),
                },
            });
        }
        objects
    }

    fn accessed_objects(&self, buffer: &Buffer) -> ObjectSet {
        let (pointers, mut objects) = (&self.nest.facts.pointers, ObjectSet::default());
        for access in &buffer.accesses {
            objects.extend(&pointers.objects_of(access.expr));
            objects.extend(&pointers.targets(access.expr));
        }
        objects
    }

    /// An expression that loads this pointer.
    pub fn load_of(&self, root: &Root) -> Option<&'p crate::ir::Expr> {
        let Root::Loaded { from, .. } = root else { return None };
        let sources = self.trace.resolve(from);
        let loads = |access: &&Access| {
            !access.writes && access.expr.ty.is_pointer() && sources.contains(&access.address)
        };
        self.trace.accesses.iter().find(loads).map(|access| access.expr)
    }

    /// Whether the loop writes to memory that unseen code may reach.
    pub fn has_escaped(&self, buffer: &Buffer) -> bool {
        let (program, pointers) = (self.nest.program, &self.nest.facts.pointers);
        let definition = program[self.nest.site.function].definition.as_ref();
        buffer.is_written()
            && definition.is_some_and(|it| pointers.is_open(it.unit))
            && self.objects(buffer).may_overlap(pointers.escaped())
    }

    pub fn may_be_shifted(&self, buffer: &Buffer) -> bool {
        let pointers = &self.nest.facts.pointers;
        !buffer.accesses.iter().all(|access| starts_at_pointer(access, buffer))
            && buffer.roots.iter().any(|root| match root {
                Root::Object(_) | Root::Literal | Root::Allocated(_) => false,
                Root::Pointer(var) => pointers.var_may_be_shifted(*var),
                Root::Loaded { .. } | Root::Carried(_) | Root::Unknown => {
                    self.load_of(root).is_none_or(|load| pointers.may_be_shifted(load))
                }
            })
    }

    pub fn memory_use(&self) -> MemoryUse {
        let mut used = MemoryUse::default();
        let is_named_scalar = |buffer: &Buffer| matches!(buffer.roots[0], Root::Object(var) if self.nest.program[var].ty.is_scalar());
        for buffer in
            self.buffers.iter().filter(|buffer| buffer.is_shared() && !is_named_scalar(buffer))
        {
            let objects = self.objects(buffer);
            used.reads.extend(&objects);
            if buffer.usages.iter().any(|usage| usage.mode != Mode::Read) {
                used.writes.extend(&objects);
            }
        }
        // The runtime can measure only what it tracks.
        let is_measured = |buffer: &&Buffer| {
            matches!(buffer.copy, Some(Copy { size: Size::RestOfAllocation, .. }))
        };
        self.buffers
            .iter()
            .filter(is_measured)
            .for_each(|buffer| used.hoisted_loads.extend(&self.objects(buffer)));
        for load in self.hoists.loads.iter().filter(|load| !load.sure) {
            used.hoisted_loads.extend(&self.nest.facts.pointers.objects_of(load.expr));
        }
        used
    }
}

/// Whether an access is only made after one to the element that its pointer points to, as in a loop
/// over a row. That pointer then lies inside its allocation, or is not used.
fn starts_at_pointer(access: &Access, buffer: &Buffer) -> bool {
    let is_counter = |atom: &Atom| matches!(atom, Atom::Counter(_));
    let is_first = |first: &&Access| {
        let (own, other) = (&first.context, &access.context);
        first.exact
            && first.address.root == access.address.root
            && first.address.offset.terms().all(|(atoms, _)| atoms.iter().any(is_counter))
            && own.loops == other.loops
            && own.sure_in_branch
            && own.branches.is_empty()
    };
    buffer.accesses.iter().any(is_first)
}
