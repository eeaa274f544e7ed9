//! The kernels that can run one loop. They take the same arguments, and the launcher picks the
//! fastest whose conditions hold: a tuned one, one with `restrict`, or else the plain one.

use super::{Assembled, Assembler, Parts};
use crate::analysis::poly::Poly;
use crate::kernel::Faster;
use crate::kernel::ir::{Expr, Function, Param, Space, Stmt, Ty, prelude};
use crate::kernel::plan::{Arg, LaneChoice, Length, Shape, Slicer, Threads, Tuned};
use crate::kernel::schedule::{Mapping, Recipe, RowLength, aligned_buffers};

/// A batch of more may need so many registers that a bound on them would spill some.
const MOST_LIGHT_ACCESSES: usize = 16;

impl<'a, 'p> Assembler<'a, 'p> {
    /// The mappings to try first, if `restrict` can be had for them.
    pub(super) fn tuned_mappings(&self) -> &'a [Mapping<'p>] {
        if self.compares_pointers() { &[] } else { &self.plain.tuned }
    }

    fn compares_pointers(&self) -> bool {
        // One that is never followed, such as a vector's end, is computed from the other.
        let memory = self.lowerer.memory;
        let buffer = |root| memory.buffer_of(root).map(|at| &memory.buffers[at]);
        memory.trace.compared.iter().any(|(a, b)| match buffer(a).zip(buffer(b)) {
            Some((a, b)) => a.is_shared() && b.is_shared() && !(a.is_set && b.is_set),
            None => true,
        })
    }

    pub(super) fn add_variants(
        &mut self,
        parts: Parts,
        mut tuned: Vec<(&'a Mapping<'p>, Vec<Stmt>)>,
    ) -> Assembled<()> {
        let shape = Shape { few_groups: parts.has_overhead, ..Shape::default() };
        let Some(&(first, _)) = tuned.first() else {
            self.add_plain(parts, shape, true);
            return Ok(());
        };
        if let Some(per_block) = &first.per_block {
            let own = Parts { body: tuned.swap_remove(0).1, ..parts.clone() };
            self.add_plain(parts, shape, true);
            self.runs[0].blocks = Some(self.block_kernel(first, per_block, own)?);
            return Ok(());
        }
        let has_only_lanes = tuned.iter().all(|it| it.0.lanes.is_some());
        let (mut kernels, mut slicer) = (Vec::new(), None);
        for (mapping, body) in tuned {
            let own = self.add_tuned(mapping, Parts { body, ..parts.clone() })?;
            match (mapping.recipe, &mapping.slice_sums) {
                (Recipe::Slices, Some((ty, count))) => {
                    let each = self.lowerer.program.size_of(ty).map_or(0, i128::from);
                    slicer = Some(Slicer { kernel: own.kernel, bytes: each * count });
                }
                _ => kernels.push(Tuned { slicer: slicer.take(), ..own }),
            }
        }
        self.add_plain(parts, shape, !first.allows_aliases() && first.recipe != Recipe::SinglePass);
        self.unaliased = self.lowerer.memory.possible_overlaps();
        self.unaliased.retain(|pair| !has_only_lanes || !first.allowed_aliases().contains(pair));
        self.runs[0].tuned.extend(kernels);
        Ok(())
    }

    fn add_tuned(&mut self, mapping: &Mapping, mut parts: Parts) -> Assembled<Tuned> {
        parts.restrict(&self.handles_in(mapping.allowed_aliases()));
        let is_modest =
            matches!(mapping.recipe, Recipe::SinglePass | Recipe::Refill | Recipe::TinyLevels);
        let aligned = if is_modest { self.assume_aligned(mapping, &mut parts) } else { Vec::new() };
        let code = self.code_of(&mut parts);
        let params = parts.params.into_iter().map(|(param, _)| param);
        let params = params.chain(self.slice_params(mapping)?).collect();
        let name = format!(
            "{}_{}",
            self.name,
            if mapping.recipe == Recipe::Slices { "slices" } else { "tuned" }
        );
        let kernel = Function::kernel(&name, self.comment(mapping), params, code);
        let kernel = Function { batches_loads: self.is_light_batch(mapping), ..kernel };
        let named = |(buffer, offset, bytes): &(usize, Poly, Poly)| {
            Ok((self.handle(*buffer)?, offset.clone(), bytes.clone()))
        };
        Ok(Tuned {
            reads_ahead: mapping.reads_ahead.iter().map(named).collect::<Assembled<_>>()?,
            kernel: self.lowerer.builder.function(kernel),
            threads: unconditional(mapping),
            lanes: self.lane_choice(mapping)?,
            group: mapping.group,
            fills_a_unit: mapping.fills_a_unit,
            bins_rows: mapping.bins_rows,
            is_persistent: mapping.recipe == Recipe::Refill,
            covers: mapping.recipe == Recipe::SinglePass,
            slicer: None,
            faster: mapping.faster,
            allows_aliases: mapping.allows_aliases(),
            needs: mapping.needs.clone(),
            aligned,
        })
    }

    fn slice_params(&mut self, mapping: &Mapping) -> Assembled<Vec<Param>> {
        let Some((sum, _)) = &mapping.slice_sums else { return Ok(Vec::new()) };
        let sum = self.lowerer.ty(sum, Space::Global, self.lowerer.nest.site.pragma())?;
        let params =
            [(prelude::SLICE_SUMS, sum.pointer_in(Space::Global)), (prelude::SLICES, Ty::INT)];
        Ok(params.map(|(wish, ty)| Param::new(&self.lowerer.builder.temporary(wish), ty)).into())
    }

    fn is_light_batch(&self, mapping: &Mapping) -> bool {
        let accesses = self.lowerer.memory.buffers.iter().map(|buffer| buffer.accesses.len());
        mapping.batches_loads && accesses.sum::<usize>() <= MOST_LIGHT_ACCESSES
    }

    fn handles_in(&self, pairs: &[(usize, usize)]) -> Vec<&String> {
        pairs.iter().flat_map(|(a, b)| [a, b]).filter_map(|at| self.handles.get(at)).collect()
    }

    pub(super) fn comment(&self, mapping: &Mapping) -> String {
        let nest = self.lowerer.nest;
        format!(
            "The loop at line {}: {}.",
            nest.sources.line(nest.site.pragma()),
            mapping.description
        )
    }

    fn lane_choice(&mut self, mapping: &Mapping) -> Assembled<Option<LaneChoice>> {
        let Some(lanes) = &mapping.lanes else { return Ok(None) };
        let length = match &lanes.length {
            RowLength::Known(trips) => Length::Known(trips.clone()),
            RowLength::Packed(buffer, bytes) => Length::Packed(self.handle(*buffer)?, *bytes),
        };
        let rows = mapping
            .threads
            .iter()
            .fold(Poly::constant(1), |product, threads| &product * &threads.count);
        Ok(Some(LaneChoice { rows, length, walks_rows: lanes.walks_rows }))
    }

    /// Its pointers are `restrict` if they cannot overlap. If they only rarely do, and the kernel is
    /// one that gains, there is a second for when they do not.
    fn add_plain(&mut self, mut parts: Parts, shape: Shape, may_be_hot: bool) {
        let (memory, comment) = (self.lowerer.memory, self.comment(self.plain));
        let mut overlaps = memory.possible_overlaps();
        // `restrict` says nothing of the pointers that a kernel loads.
        overlaps.retain(|(a, b)| !(memory.buffers[*a].is_set && memory.buffers[*b].is_set));
        let stores = memory
            .buffers
            .iter()
            .flat_map(|buffer| &buffer.accesses)
            .filter(|access| access.writes)
            .count();
        let has_serial_loop =
            memory.trace.loops.iter().any(|each| !self.plain.axes.contains_key(&each.stmt.id));
        let gains = may_be_hot && (stores > 1 || has_serial_loop || shape.few_groups);
        let may_restrict = !self.compares_pointers();
        if may_restrict && overlaps.is_empty() {
            parts.restrict(&[]);
        }
        let has_vectors =
            may_be_hot && !self.assume_aligned(self.plain, &mut parts.clone()).is_empty();
        let second =
            (may_restrict && (has_vectors || gains && !overlaps.is_empty())).then(|| parts.clone());
        self.add_kernel("kernel", comment, parts, self.plain.threads.clone(), shape);
        if let Some(parts) = second {
            self.unaliased = overlaps;
            self.add_restricted(parts);
        }
    }

    /// One of the kernels of a nest that has been distributed.
    pub(super) fn add_part(
        &mut self,
        role: &str,
        mapping: &'a Mapping<'p>,
        overlaps: &[(usize, usize)],
    ) -> Assembled<()> {
        let mut parts = Parts { body: self.lowerer.mapped_loop(mapping)?, ..Parts::default() };
        self.provide_used(&mut parts)?;
        if !self.compares_pointers() {
            parts.restrict(&self.handles_in(overlaps));
        }
        self.add_kernel(
            role,
            self.comment(mapping),
            parts,
            mapping.threads.clone(),
            Shape::default(),
        );
        Ok(())
    }

    /// Returns the arrays for which the launcher must test that.
    fn assume_aligned(&self, mapping: &Mapping, parts: &mut Parts) -> Vec<String> {
        let buffers =
            self.plain.loads_vectors.then(|| aligned_buffers(self.lowerer.memory, mapping));
        let buffers = buffers.into_iter().flatten();
        let buffers = buffers.filter(|at| self.lowerer.caches.table_of(*at).is_none());
        let mut handles = Vec::new();
        for handle in buffers.filter_map(|at| self.handles.get(&at)) {
            for (param, _) in parts.params.iter().filter(|it| it.1 == Arg::Array(handle.clone())) {
                let assumption =
                    Expr::Call(prelude::ASSUME_ALIGNED.into(), vec![Expr::name(&param.name)]);
                parts.prologue.push(Stmt::Expr(assumption));
                handles.push(handle.clone());
            }
        }
        handles
    }

    fn add_restricted(&mut self, mut parts: Parts) {
        parts.restrict(&[]);
        let aligned = self.assume_aligned(self.plain, &mut parts);
        let (role, arrays) = match (self.unaliased.is_empty(), aligned.is_empty()) {
            (true, _) => ("aligned", "are aligned"),
            (false, true) => ("no_alias", "do not alias"),
            (false, false) => ("no_alias", "are aligned and do not alias"),
        };
        let code = self.code_of(&mut parts);
        let params = parts.params.into_iter().map(|(param, _)| param).collect();
        let comment = format!("{}, for arrays that {arrays}.", self.runs[0].kernel);
        let kernel = Function::kernel(&format!("{}_{role}", self.name), comment, params, code);
        self.runs[0].tuned.push(Tuned {
            kernel: self.lowerer.builder.function(kernel),
            threads: self.plain.threads.clone(),
            lanes: None,
            group: None,
            reads_ahead: Vec::new(),
            fills_a_unit: false,
            bins_rows: false,
            is_persistent: false,
            covers: false,
            slicer: None,
            faster: Faster::Surely,
            allows_aliases: false,
            needs: Vec::new(),
            aligned,
        });
    }
}

fn unconditional(mapping: &Mapping) -> Vec<Threads> {
    let each = |threads: &Threads| Threads { is_conditional: false, ..threads.clone() };
    mapping.threads.iter().map(each).collect()
}

impl Parts {
    fn restrict(&mut self, except: &[&String]) {
        self.params.iter_mut().for_each(|(param, arg)| {
            param.restrict = matches!(arg, Arg::Array(handle) if !except.contains(&&*handle))
        });
    }
}
