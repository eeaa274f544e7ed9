//! The kernels that can run one loop. They take the same arguments, and the launcher picks the
//! fastest whose conditions hold: a tuned one, one with `restrict`, or the plain one.

use super::{Assembled, Assembler, Parts};
use crate::analysis::poly::Poly;
use crate::kernel::ir::{Decl, Expr, Function, Param, Space, Stmt, Ty};
use crate::kernel::mapping::{Mapping, RowLength};
use crate::kernel::plan::{Arg, LaneWish, Length, Shape, Threads, Tuned};

impl<'a, 'p> Assembler<'a, 'p> {
    /// The mapping to try first, if `restrict` can be had for it.
    pub(super) fn tuned_mapping(&self) -> Option<&'a Mapping<'p>> {
        self.plain.tuned.as_deref().filter(|_| !self.compares_pointers())
    }

    fn compares_pointers(&self) -> bool {
        !self.lowerer.memory.trace.compared.is_empty()
    }

    pub(super) fn lower_with(&mut self, mapping: &'a Mapping<'p>) -> Assembled<Vec<Stmt>> {
        self.lowerer.mapping = mapping;
        self.lowerer.stmt(self.lowerer.nest.outer())
    }

    /// Only a condition makes another kernel necessary.
    pub(super) fn needs_fallback(&self, tuned: &Mapping) -> bool {
        tuned.tile.as_ref().is_some_and(|tile| !tile.needs.is_empty())
            || !tuned.requirements.is_empty()
            || !self.lowerer.memory.possible_overlaps().is_empty()
    }

    pub(super) fn add_variants(
        &mut self,
        parts: Parts,
        tuned: Option<(&Mapping, Vec<Stmt>)>,
    ) -> Assembled<()> {
        let shape = Shape { few_groups: parts.has_overhead, ..Shape::default() };
        let Some((mapping, body)) = tuned else {
            self.add_plain(parts, shape, true);
            return Ok(());
        };
        let mut own = Parts { body, ..parts.clone() };
        // Tiles reorder loads and stores, so they allow no two arrays to be the same.
        let same =
            if mapping.tile.is_some() { &[] } else { &mapping.requirements.apart_or_same[..] };
        own.restrict(&self.handles_in(same));
        let threads = mapping
            .threads
            .iter()
            .map(|threads| Threads { is_conditional: false, ..threads.clone() })
            .collect();
        let lanes = self.lane_wish(mapping)?;
        if !self.needs_fallback(mapping) {
            self.add_kernel("kernel", self.comment(mapping), own, threads, shape);
            self.runs[0].lanes = lanes;
            return Ok(());
        }
        let (code, params) =
            (self.code_of(&mut own), own.params.into_iter().map(|(param, _)| param).collect());
        let kernel = self.lowerer.builder.function(Function::kernel(
            &format!("{}_tuned", self.name),
            self.comment(mapping),
            params,
            code,
        ));

        self.add_plain(parts, shape, mapping.tile.is_some());
        self.unaliased = self.lowerer.memory.possible_overlaps();
        self.unaliased.retain(|pair| !same.contains(pair));
        let needs = mapping.tile.iter().flat_map(|tile| tile.needs.clone()).collect();
        self.runs[0].tuned = Some(Tuned { kernel, threads, lanes, needs });
        Ok(())
    }

    fn handles_in(&self, pairs: &[(usize, usize)]) -> Vec<&String> {
        pairs.iter().flat_map(|(a, b)| [a, b]).filter_map(|at| self.handles.get(at)).collect()
    }

    fn comment(&self, mapping: &Mapping) -> String {
        let nest = self.lowerer.nest;
        format!(
            "The loop at line {}: {}.",
            nest.sources.line(nest.site.pragma()),
            mapping.description
        )
    }

    fn lane_wish(&mut self, mapping: &Mapping) -> Assembled<Option<LaneWish>> {
        let Some(lanes) = &mapping.lanes else { return Ok(None) };
        let length = match &lanes.length {
            RowLength::Known(trips) => Length::Known(trips.clone()),
            RowLength::Packed(region, bytes) => Length::Packed(self.handle(*region)?, *bytes),
        };
        let rows = mapping
            .threads
            .iter()
            .fold(Poly::constant(1), |product, threads| &product * &threads.count);
        Ok(Some(LaneWish { rows, length, walks_rows: lanes.walks_rows }))
    }

    /// Its pointers are `restrict` if they cannot overlap. If they only rarely do, and the kernel is
    /// one that gains, there is a second for when they do.
    fn add_plain(&mut self, mut parts: Parts, shape: Shape, may_be_hot: bool) {
        let (memory, mut comment) = (self.lowerer.memory, self.comment(self.plain));
        let mut overlaps = memory.possible_overlaps();
        // `restrict` says nothing of the pointers that a kernel loads.
        overlaps.retain(|(a, b)| !(memory.regions[*a].is_set && memory.regions[*b].is_set));
        let stores = memory
            .regions
            .iter()
            .flat_map(|region| &region.accesses)
            .filter(|access| access.writes)
            .count();
        let has_serial_loop =
            memory.trace.loops.iter().any(|each| !self.plain.axes.contains_key(&each.stmt.id));
        let gains = may_be_hot && (stores > 1 || has_serial_loop || shape.few_groups);
        let mut overlapping = None;
        if !self.compares_pointers() && (overlaps.is_empty() || gains) {
            if !overlaps.is_empty() {
                self.unaliased = overlaps;
                overlapping = Some(self.add_overlapping(&comment, &mut parts));
                comment = "The same, for arrays that lie apart.".into();
            }
            parts.restrict(&[]);
        }
        self.add_kernel("kernel", comment, parts, self.plain.threads.clone(), shape);
        self.runs[0].overlapping = overlapping;
    }

    /// Moves the code into a function, so that two kernels can call it.
    fn add_overlapping(&mut self, comment: &str, parts: &mut Parts) -> String {
        let is_groups =
            |stmt: &Stmt| matches!(stmt, Stmt::Decl(decl) if decl.space == Space::Group);
        let (groups, own): (Vec<_>, Vec<_>) =
            std::mem::take(&mut parts.declarations).into_iter().partition(is_groups);
        let received: Vec<Param> = parts.params.iter().map(|(param, _)| param.clone()).collect();
        let shared = groups.iter().filter_map(|stmt| match stmt {
            Stmt::Decl(Decl { name, ty: Ty::Array(element, _), .. }) => {
                Some(Param::new(name, element.clone().pointer_in(Space::Group)))
            }
            _ => None,
        });
        let params: Vec<Param> = received.iter().cloned().chain(shared).collect();
        let args = params.iter().map(|param| Expr::name(&param.name)).collect();
        parts.declarations = own;
        let mut helper =
            Function::helper(&format!("{}_body", self.name), Ty::Void, params, self.code_of(parts));
        helper.comment = Some(comment.into());
        parts.body = vec![Stmt::Expr(Expr::Call(self.lowerer.builder.function(helper), args))];
        parts.declarations = groups;
        let (name, code) =
            (format!("{}_overlapping", self.name), [&parts.declarations[..], &parts.body].concat());
        self.lowerer.builder.function(Function::kernel(
            &name,
            "The same, for arrays that overlap.".into(),
            received,
            code,
        ))
    }
}

impl Parts {
    fn restrict(&mut self, except: &[&String]) {
        self.params.iter_mut().for_each(|(param, arg)| {
            param.restrict = matches!(arg, Arg::Array(handle) if !except.contains(&&*handle))
        });
    }
}
