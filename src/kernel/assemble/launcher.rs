//! Completes the launcher's plan, and works out what it needs from the user's code.

use itertools::Itertools;

use super::{Assembled, Assembler};
use crate::analysis::footprint::Range;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::sites::Arrival;
use crate::analysis::symbolic::Root;
use crate::ir::VarId;
use crate::kernel::ir::{Feature, Space, Ty};
use crate::kernel::lower::Symbol;
use crate::kernel::memory::Requirements;
use crate::kernel::names::LAUNCHER_SUFFIX;
use crate::kernel::numbers::Numbers;
use crate::kernel::plan::{
    Array, Check, Derived, HoistedLoad, Input, Length, Link, Log, Plan, ScratchSize, Source, Work,
};
use crate::kernel::roles::Role;

impl Assembler<'_, '_> {
    pub(super) fn launcher(mut self, work: Work) -> Assembled<Plan> {
        let (nest, memory) = (self.lowerer.nest, self.lowerer.memory);
        let preferred = self.tuned_mappings().iter().rfind(|it| it.is_usual());
        let best = preferred.unwrap_or(self.plain);
        let mut tuned = best.requirements.clone();
        let (unaliased, no_alias) =
            self.unaliased.iter().partition(|pair| tuned.no_alias_or_same.contains(pair));
        tuned.extend(Requirements::of_no_alias(no_alias));
        let mut plan = Plan {
            name: format!("{}{LAUNCHER_SUFFIX}", self.name),
            arrival: nest.site.arrival(),
            team: self.team()?,
            work,
            trips: self
                .known_trips()
                .into_iter()
                .filter(|trips| trips.as_constant().is_none_or(|trips| trips < 1))
                .unique()
                .collect(),
            early_hoisted_loads: 0,
            hoisted_loads: self.hoisted_loads()?,
            assumptions: crate::kernel::tracing::assumptions(memory),
            arrays: self.arrays()?,
            links: self.links()?,
            copies: self.copies()?,
            required: self.check(&memory.required)?,
            fused_points: None,
            goes_on: nest.site.scalars().goes_on,
            tuned: self.check(&tuned)?,
            unaliased: self.check(&Requirements::of_no_alias(unaliased))?,
            log: self.log(),
            derived: std::mem::take(&mut self.derived),
            scratch: std::mem::take(&mut self.scratch),
            runs: std::mem::take(&mut self.runs),
            memory: memory.memory_use(),
            warnings: memory.warnings.clone(),
            mapping: format!("{}{}", best.description, memory.sharing.description()),
            in_place: None,
            guarded: None,
            verbatim: None,
            inputs: Vec::new(),
            pointees: Default::default(),
            atoms: Default::default(),
            relies_on: Vec::new(),
        };
        for poly in polys(&plan) {
            self.name_atoms(poly)?;
        }
        let is_needed_early = |at: &usize| {
            plan.trips.iter().any(|trips| {
                trips.mentions(&|atom| {
                    self.atoms
                        .get(atom)
                        .is_some_and(|(name, _)| name.contains(&plan.hoisted_loads[*at].name))
                })
            })
        };
        plan.early_hoisted_loads =
            (0..plan.hoisted_loads.len()).rfind(is_needed_early).map_or(0, |last| last + 1);
        let early = plan.assumptions.iter().filter(|it| it.is_early);
        plan.early_hoisted_loads =
            early.map(|it| it.hoisted_loads).fold(plan.early_hoisted_loads, usize::max);
        let order = |input: &Input| {
            self.lowerer
                .symbols
                .iter()
                .position(|(_, name)| *name == input.name)
                .unwrap_or(usize::MAX)
        };
        self.inputs.sort_by_key(order);
        plan.team.own_inputs = self.own_inputs(&plan.team);
        plan.pointees = self.pointees(&plan);
        Ok(Plan {
            inputs: self.inputs,
            atoms: self.atoms,
            relies_on: self.lowerer.relies_on,
            ..plan
        })
    }

    /// The launcher's parameter or local for a symbol.
    pub(super) fn input(&mut self, symbol: Symbol) -> Assembled<String> {
        let (nest, roles) = (self.lowerer.nest, self.lowerer.roles);
        let span_of = |node| {
            nest.given
                .iter()
                .map(|expr| (expr.id, expr.span()))
                .chain(self.lowerer.queries.iter().copied())
                .find(|(id, _)| *id == node)
        };
        let source = match symbol {
            Symbol::Var(var) if matches!(roles.role(var), Some(Role::Memory)) => {
                return Ok(self.address_input(var));
            }
            Symbol::Var(var)
                if roles
                    .vars
                    .get(&var)
                    .map_or(nest.program[var].is_plain_global(), |each| !each.is_named) =>
            {
                Source::ExportedValue(var)
            }
            Symbol::Var(var) => Source::Value(var),
            Symbol::Constant(id) => Source::ExportedConstant(id),
            Symbol::Given(node) | Symbol::Query(node) => {
                Source::Text(span_of(node).map_or(nest.site.pragma(), |(_, span)| span))
            }
            _ => return Ok(self.lowerer.name_of(symbol)),
        };
        let (name, ty) = (self.lowerer.name_of(symbol), self.lowerer.type_of(symbol)?);
        Ok(self.add_input(Input {
            name,
            ty: Some(ty).filter(|ty| !matches!(ty, Ty::Pointer(..))),
            source,
        }))
    }

    pub(super) fn address_input(&mut self, var: VarId) -> String {
        let variable = &self.lowerer.roles.vars[&var];
        let mut name = self.lowerer.name_of(Symbol::Var(var));
        if variable.role.starts_from_value() {
            name = self.lowerer.builder.temporary(&format!("{name}_address"));
        }
        let source =
            if variable.is_named { Source::Address(var) } else { Source::ExportedAddress(var) };
        self.add_input(Input { name, ty: None, source })
    }

    pub(super) fn add_input(&mut self, input: Input) -> String {
        // A scalar that may be on the device has no value here, so a plan that lists one is refused.
        let pending = &self.lowerer.nest.site.scalars().pending;
        let is_pending = matches!(&input.source, Source::Value(var) if pending.contains(var));
        if is_pending || self.inputs.iter().all(|other| other.name != input.name) {
            self.inputs.push(input.clone());
        }
        input.name
    }

    pub(super) fn pointer_input(&mut self, root: &Root) -> Assembled<String> {
        self.lowerer.symbol_of(root).map_or(Ok("0".into()), |symbol| self.input(symbol))
    }

    pub(super) fn handle(&mut self, index: usize) -> Assembled<String> {
        if !self.handles.contains_key(&index) {
            let buffer = &self.lowerer.memory.buffers[index];
            let wish = match (buffer.is_set, self.lowerer.memory.load_of(&buffer.roots[0])) {
                (true, Some(load)) => format!("d_{}", self.lowerer.path_name(load)),
                (true, None) => "loaded".into(),
                (false, _) => format!("d_{}", self.pointer_input(&buffer.roots[0])?),
            };
            let handle = self.lowerer.fresh(&wish);
            self.handles.insert(index, handle);
        }
        Ok(self.handles[&index].clone())
    }

    fn hoisted_loads(&mut self) -> Assembled<Vec<HoistedLoad>> {
        let mut hoisted_loads = Vec::new();
        for (at, load) in self.lowerer.memory.hoists.loads.iter().enumerate() {
            let ty = self.lowerer.ty(&load.expr.ty, Space::Global, load.expr.span())?;
            let (name, base) = (
                self.lowerer.name_of(Symbol::HoistedLoad(at)),
                self.pointer_input(&load.address.root)?,
            );
            hoisted_loads.push(HoistedLoad {
                name,
                ty: Some(ty).filter(|_| !load.expr.ty.is_pointer()),
                base,
                offset: load.address.offset.clone(),
                sure: load.sure,
            });
        }
        Ok(hoisted_loads)
    }

    fn arrays(&mut self) -> Assembled<Vec<Array>> {
        let (nest, memory) = (self.lowerer.nest, self.lowerer.memory);
        let is_holder = |index: usize| {
            memory.buffers.iter().flat_map(|buffer| &buffer.links).any(|link| link.holder == index)
        };
        let mut arrays = Vec::new();
        for (index, buffer) in memory
            .buffers
            .iter()
            .enumerate()
            .filter(|(index, buffer)| buffer.is_shared() || is_holder(*index))
        {
            let root = &buffer.roots[0];
            // What a callee or a cast calls the array tells the loop's reader nothing.
            let is_own = |span: &crate::source::Span| nest.site.stmt.span().contains(*span);
            let load = memory.load_of(root).map(|load| load.span()).filter(is_own);
            let text = load.map(|span| nest.sources.text(span).split_whitespace().join(" "));
            let label = text
                .filter(|text| {
                    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
                })
                .or_else(|| crate::kernel::wording::array(nest.program, root))
                .unwrap_or_else(|| root.origin().map_or("data", |var| nest.name(var)).into());
            arrays.push(Array {
                handle: self.handle(index)?,
                numbers: Numbers::of_buffer(memory, buffer, &label),
                label,
                pointer: (!buffer.is_set).then(|| self.pointer_input(root)).transpose()?,
                buffer: Some(index),
                shifted: memory.may_be_shifted(buffer),
                far_below: memory.may_be_far_below(buffer),
                may_be_end: memory.may_be_end(buffer),
                has_escaped: memory.has_escaped(buffer),
                is_raw: memory.is_raw(buffer),
                is_per_thread: buffer.is_per_thread && nest.site.arrival() != Arrival::Alone,
                extent: buffer.extent.clone().filter(|_| !buffer.is_set),
                usages: buffer.usages.clone(),
                span: buffer.span,
            });
        }
        Ok(arrays)
    }

    fn links(&mut self) -> Assembled<Vec<Link>> {
        let buffers = &self.lowerer.memory.buffers;
        let mut links = Vec::new();
        let described: Vec<usize> =
            (0..buffers.len()).filter(|index| self.handles.contains_key(index)).collect();
        for (index, slots) in described
            .into_iter()
            .flat_map(|index| buffers[index].links.iter().map(move |slots| (index, slots)))
        {
            self.lowerer.builder.module.features.insert(Feature::LoadedPointers);
            links.push(Link {
                from: self.handle(slots.holder)?,
                to: self.handle(index)?,
                slots: slots.range.clone(),
                endless: slots.endless,
            });
        }
        Ok(links)
    }

    pub(super) fn check(&mut self, requirements: &Requirements) -> Assembled<Check> {
        let rows = requirements.no_alias_or_rows.iter();
        let rows =
            rows.map(|(a, b, pitch)| Ok((self.handle(*a)?, self.handle(*b)?, pitch.clone())));
        let no_alias_or_rows = rows.collect::<Assembled<_>>()?;
        let mut handles = |pairs: &[(usize, usize)]| {
            let named = pairs.iter().map(|(a, b)| Ok((self.handle(*a)?, self.handle(*b)?)));
            named.collect::<Assembled<_>>()
        };
        Ok(Check {
            conditions: requirements.conditions.clone(),
            no_alias: handles(&requirements.no_alias)?,
            no_alias_or_same: handles(&requirements.no_alias_or_same)?,
            no_alias_or_rows,
        })
    }

    fn log(&mut self) -> Option<Log> {
        let size = self.lowerer.log_size;
        (!self.lowerer.deferred.is_empty()).then(|| Log {
            records: self.lowerer.name_of(Symbol::Log),
            count: self.lowerer.name_of(Symbol::LogCount),
            room: self.lowerer.name_of(Symbol::LogRoom),
            ongoing: (!size.is_open).then(|| size.ongoing.clone()),

            per_thread: size.per_thread,
            width: size.width,
            calls: self.lowerer.deferred.clone(),
        })
    }

    fn name_atoms(&mut self, poly: &Poly) -> Assembled<()> {
        for atom in poly.atoms() {
            if let Atom::Op(_, a, b) = atom {
                self.name_atoms(a)?;
                self.name_atoms(b)?;
                continue;
            }
            let named = match self.lowerer.symbol_for(atom) {
                Some(symbol) => (
                    self.input(symbol)?,
                    !matches!(self.lowerer.type_of(symbol)?, Ty::Int(int) if int.signed || int.bytes < 4),
                ),
                // To the program, its first thread runs the loop.
                None => ("0".into(), false),
            };
            self.atoms.insert(atom.clone(), named);
        }
        Ok(())
    }
}

fn polys(plan: &Plan) -> Vec<&Poly> {
    fn of_range(range: &Range) -> impl Iterator<Item = &Poly> {
        [&range.offset, &range.bytes]
            .into_iter()
            .chain(range.dims.iter().flat_map(|dim| [&dim.count, &dim.pitch]))
            .chain(&range.requires)
    }
    let mut all = vec![&plan.work.operations];
    all.extend(&plan.work.of_thread);
    all.extend(plan.copies.equal.iter().flatten());
    all.extend(plan.required.no_alias_or_rows.iter().map(|(.., pitch)| pitch));
    all.extend(plan.assumptions.iter().map(|it| &it.need));
    all.extend(plan.team.promise.iter().flat_map(|it| &it.unless).flat_map(|it| &it.conditions));
    all.extend(plan.team.shares.iter().flat_map(|it| &it.share).map(|share| &share.trips));
    all.extend(plan.trips.iter().chain(&plan.required.conditions).chain(&plan.tuned.conditions));
    all.extend(
        plan.hoisted_loads
            .iter()
            .map(|load| &load.offset)
            .chain(plan.log.iter().flat_map(|log| &log.ongoing)),
    );
    all.extend(
        plan.arrays
            .iter()
            .flat_map(|array| &array.extent)
            .flat_map(|(offset, bytes)| [offset, bytes]),
    );
    all.extend(
        plan.arrays
            .iter()
            .flat_map(|array| &array.usages)
            .flat_map(|usage| &usage.range)
            .chain(plan.links.iter().map(|link| &link.slots))
            .flat_map(of_range),
    );
    all.extend(
        plan.derived.iter().filter_map(|(_, value)| {
            if let Derived::Value(poly) = value { Some(poly) } else { None }
        }),
    );
    all.extend(plan.scratch.iter().filter_map(|buffer| {
        if let ScratchSize::Bytes(poly) = &buffer.size { Some(poly) } else { None }
    }));
    all.extend(plan.runs.iter().flat_map(|run| &run.threads).map(|threads| &threads.count));
    all.extend(plan.runs.iter().flat_map(|run| &run.waves).map(|(_, count)| count));
    for blocks in plan.runs.iter().flat_map(|run| &run.blocks) {
        all.extend(blocks.threads.iter().map(|threads| &threads.count));
        all.extend(
            blocks.check.conditions.iter().chain([&blocks.gains.threads, &blocks.gains.length]),
        );
    }
    let tuned = || plan.runs.iter().flat_map(|run| &run.tuned);
    all.extend(
        tuned().flat_map(|tuned| {
            tuned.threads.iter().map(|threads| &threads.count).chain(&tuned.needs)
        }),
    );
    let ahead = tuned().flat_map(|tuned| &tuned.reads_ahead);
    all.extend(ahead.flat_map(|(_, offset, bytes)| [offset, bytes]));
    all.extend(tuned().flat_map(|tuned| &tuned.lanes).filter_map(|lanes| {
        if let Length::Known(length) = &lanes.length { Some(length) } else { None }
    }));
    all
}
