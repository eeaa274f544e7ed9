//! Gives a kernel each symbol that its code uses: as a parameter, or made in its prologue.

use super::{Assembled, Assembler, Parts};
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::Root;
use crate::ir::{BinaryOp, ReductionOp, Seed, VarId};
use crate::kernel::caches::Table;
use crate::kernel::ir::{Expr, Passing, Record, Space, Stmt, Ty, prelude};
use crate::kernel::lower::{Symbol, initial};
use crate::kernel::memory::{Copy, INTERLEAVED_THREADS, Owner, Size, Start};
use crate::kernel::plan::{Arg, Derived, Input, Scratch, ScratchSize, Source};
use crate::kernel::roles::Role;

/// Device memory of which each thread has a share.
#[derive(Clone)]
pub(super) struct Pool {
    handle: String,
    pub pitch: String,
}

impl Pool {
    pub fn share(&self, number: &str) -> Expr {
        Expr::name(&self.handle).plus(Expr::name(number).times(Expr::name(&self.pitch)))
    }

    /// The thread's first element, in the stretch that it shares with its neighbours.
    fn interleaved_share(&self, element_bytes: u64) -> Expr {
        let me = || Expr::name(prelude::THREAD_ID);
        let place = me().op(BinaryOp::Rem, Expr::int(INTERLEAVED_THREADS));
        let stretch = me().op(BinaryOp::Sub, place.clone()).times(Expr::name(&self.pitch));
        Expr::name(&self.handle).plus(stretch).plus(place.times(Expr::int(element_bytes.into())))
    }
}

impl Assembler<'_, '_> {
    pub(super) fn provide_used(&mut self, parts: &mut Parts) -> Assembled<()> {
        loop {
            let mut used = self.lowerer.take_used();
            used.retain(|symbol| !parts.provided.contains(symbol));
            if used.is_empty() {
                return Ok(());
            }
            for symbol in used {
                parts.provided.push(symbol);
                self.provide(symbol, parts)?;
            }
        }
    }

    fn provide(&mut self, symbol: Symbol, parts: &mut Parts) -> Assembled<()> {
        let (name, ty) = (self.lowerer.name_of(symbol), self.lowerer.type_of(symbol)?);
        match symbol {
            Symbol::Var(var) => self.provide_variable(var, &name, ty, parts)?,
            Symbol::HoistedLoad(at) if matches!(ty, Ty::Pointer(..)) => {
                self.provide_pointer(
                    &self.lowerer.memory.hoists.loads[at].root(),
                    &name,
                    ty,
                    parts,
                )?;
            }
            Symbol::StreamKey => {
                self.derive_stream_key(&name);
                parts.param(&name, ty, Arg::Value(name.clone()))
            }
            Symbol::HoistedLoad(at) => {
                parts.param(&name, ty, Arg::Value(name.clone()));
                let load = self.lowerer.memory.hoists.loads[at].expr;
                if self.lowerer.nest.facts.changing.is_loaded_by(load) {
                    parts.pass(&name, Passing::Late);
                }
            }
            Symbol::Thread | Symbol::Chunk | Symbol::Wave | Symbol::LogRoom | Symbol::TeamSize => {
                parts.param(&name, ty, Arg::Value(name.clone()))
            }
            Symbol::Share(member) => {
                parts.param(&name, ty, Arg::Value(format!("thread_share.{member}")))
            }
            Symbol::Constant(_) | Symbol::Given(_) | Symbol::Query(_) => {
                parts.param(&name, ty, Arg::Value(self.input(symbol)?))
            }
            Symbol::Scratch(own) => {
                let bytes = self
                    .lowerer
                    .memory
                    .scratch
                    .iter()
                    .find(|(other, _)| *other == own)
                    .map(|(_, bytes)| bytes.clone());
                // Without any, only a block has it, in shared memory.
                let Some(bytes) = bytes else { return Ok(()) };
                let size = self.derive(&format!("{name}_bytes"), Derived::Value(bytes));
                let share = self.share_of_pool(&name, &own.root(), &size, parts);
                parts.declarations.push(Stmt::declare(&name, ty.clone(), Some(share.cast(ty))));
            }
            Symbol::Cache(at) => self.provide_cache(at, parts)?,
            Symbol::Captured(_) => {}
            Symbol::Log | Symbol::LogCount => {
                parts.has_overhead = true;
                parts.param(&name, ty, Arg::Array(name.clone()));
            }
            Symbol::Iteration | Symbol::IsLast => {
                parts.declarations.push(Stmt::declare(&name, ty, Some(Expr::int(0))))
            }
            Symbol::Stopped => {
                let flag = self.lowerer.builder.temporary("has_stopped");
                parts.declarations.push(Stmt::declare(&flag, Ty::INT, Some(Expr::int(0))));
                parts.declarations.push(Stmt::declare(&name, ty, Some(Expr::Name(flag).address())));
            }
        }
        Ok(())
    }

    fn derive_stream_key(&mut self, name: &str) {
        let seed = self.lowerer.nest.site.form.and_then(|it| it.get().seed);
        if self.derived.iter().any(|(other, _)| other == name) {
            return;
        }
        let mut state = None;
        if let Some(Seed::Held(span, bytes)) = seed {
            let name = self.lowerer.fresh("random_state");
            self.inputs.push(Input { name: name.clone(), ty: None, source: Source::Text(span) });
            state = Some((name, bytes));
        }
        let is_known = !matches!(seed, Some(Seed::Unknown));
        self.derived.push((name.into(), Derived::StreamKey { state, is_known }));
    }

    fn provide_variable(
        &mut self,
        var: VarId,
        name: &str,
        ty: Ty,
        parts: &mut Parts,
    ) -> Assembled<()> {
        let name = match self.lowerer.roles.role(var) {
            Some(Role::Memory) => return self.provide_pointer(&Root::Object(var), name, ty, parts),
            Some(Role::Value) if self.lowerer.nest.site.scalars().pending.contains(&var) => {
                self.provide_pending(var, name, ty, parts);
                return Ok(());
            }
            Some(Role::Value) => name.into(),
            role => {
                parts.declarations.push(Stmt::declare(name, ty.clone(), None));
                if !role.is_some_and(Role::starts_from_value) {
                    return Ok(());
                }
                self.lowerer.start_name(var)
            }
        };
        if matches!(ty, Ty::Pointer(..)) {
            return self.provide_pointer(&Root::Pointer(var), &name, ty, parts);
        }
        parts.param(&name, ty, Arg::Value(self.input(Symbol::Var(var))?));
        if self.lowerer.nest.facts.changing.has(var) {
            parts.pass(&name, Passing::Late);
        }
        Ok(())
    }

    fn provide_pointer(
        &mut self,
        root: &Root,
        name: &str,
        ty: Ty,
        parts: &mut Parts,
    ) -> Assembled<()> {
        let memory = self.lowerer.memory;
        let buffer = memory.buffer_of(root).map(|index| (index, &memory.buffers[index]));
        let value = match buffer
            .map(|(index, buffer)| (index, &buffer.copy, buffer.relative_to, buffer.is_shared()))
        {
            Some((index, Some(copy), ..)) => self.provide_copy(index, copy, name, parts)?,
            Some((index, None, _, true)) => match self.lowerer.caches.table_of(index) {
                Some(table) if table.is_argument => self.pass_table(table, name, parts)?,
                Some(table) => self.provide_table(table, name, parts)?,
                None => {
                    parts.param(name, ty, Arg::Array(self.handle(index)?));
                    return Ok(());
                }
            },
            Some((_, None, Some(other), false)) => {
                let anchor = &memory.buffers[other].roots[0];
                let base = |root: &Root| Poly::atom(Atom::Base(root.clone()));
                let gap = self.derived_param(
                    &format!("{name}_gap"),
                    Derived::Value(&base(root) - &base(anchor)),
                    parts,
                );
                let anchor = self
                    .lowerer
                    .symbol_of(anchor)
                    .map_or(Expr::int(0), |symbol| self.lowerer.use_symbol(symbol));
                let on_host = self.derived_param(
                    &format!("{name}_on_host"),
                    Derived::Value(base(root)),
                    parts,
                );
                let bytes = Ty::CHAR.pointer_in(Space::Global);
                on_host.choose(anchor.cast(bytes).plus(gap), Expr::int(0))
            }
            // Nothing is reached through it, so its value on the host will do.
            _ => {
                let address = self.lowerer.builder.temporary(&format!("{name}_on_host"));
                parts.param(&address, Ty::ULONG, Arg::Value(self.pointer_input(root)?));
                Expr::Name(address)
            }
        };
        parts.declarations.push(Stmt::declare(name, ty.clone(), Some(value.cast(ty))));
        Ok(())
    }

    /// Passes a table by value, in a struct. Returns its elements.
    fn pass_table(&mut self, table: &Table, name: &str, parts: &mut Parts) -> Assembled<Expr> {
        let lowerer = &mut self.lowerer;
        let element = lowerer.ty(&table.element, Space::Global, lowerer.nest.site.pragma())?;
        let bytes = lowerer.program.size_of(&table.element).unwrap_or(1) * table.count as u64;
        let tag =
            lowerer.builder.temporary(&format!("table_of_{}_{}s", table.count, element.word()));
        let (ty, records) =
            (Ty::Record { name: tag, is_union: false }, &mut lowerer.builder.module.records);
        if records.iter().all(|it| it.ty != ty) {
            let fields = vec![("elements".into(), element.array_of(Expr::int(table.count)))];
            records.push(Record { ty: ty.clone(), fields, size: Some(bytes) });
        }
        let handle = self.handle(table.buffer)?;
        let values = self.derive(&format!("{name}_values"), Derived::Table(handle, bytes));
        parts.param(&values, ty, Arg::Value(values.clone()));
        Ok(Expr::Member(Box::new(Expr::Name(values)), "elements".into()))
    }

    /// Copies a table into shared memory. Returns the copy.
    fn provide_table(&mut self, table: &Table, name: &str, parts: &mut Parts) -> Assembled<Expr> {
        let lowerer = &mut self.lowerer;
        let element = lowerer.ty(&table.element, Space::Global, lowerer.nest.site.pragma())?;
        let [own, original, at] =
            [&format!("{name}_table"), &format!("{name}_original"), "element"]
                .map(|wish| lowerer.builder.temporary(wish));
        let (count, handle) = (Expr::int(table.count), self.handle(table.buffer)?);
        parts.param(&original, element.clone().pointer_in(Space::Global), Arg::Array(handle));
        parts.declarations.push(Stmt::in_group(&own, element.array_of(count.clone())));
        let copy =
            Expr::name(&own).at(Expr::name(&at)).set(Expr::Name(original).at(Expr::name(&at)));
        let [first, stride] = [prelude::ID_IN_GROUP, prelude::GROUP_SIZE].map(Expr::name);
        parts
            .prologue
            .extend([Stmt::count(&at, first, count, stride, vec![copy]), prelude::barrier()]);
        Ok(Expr::Name(own))
    }

    /// Makes, fills and merges a copy of a buffer. Returns what stands in for the buffer's pointer.
    fn provide_copy(
        &mut self,
        index: usize,
        copy: &Copy,
        name: &str,
        parts: &mut Parts,
    ) -> Assembled<Expr> {
        let lowerer = &mut self.lowerer;
        let element =
            lowerer.ty(&copy.element, Space::Global, lowerer.memory.buffers[index].span)?;
        let each = i128::from(lowerer.program.size_of(&copy.element).unwrap_or(1));
        let own = lowerer.builder.temporary(&format!("{name}_copy"));
        let fixed = if let Size::Bytes(bytes) = &copy.size { bytes.as_constant() } else { None };
        let (space, count) = match (copy.owner, fixed) {
            (Owner::Thread, Some(bytes)) => {
                let count = Expr::int((bytes + each - 1) / each);
                parts.declarations.push(Stmt::declare(
                    &own,
                    element.clone().array_of(count.clone()),
                    None,
                ));
                (Space::Private, count)
            }
            _ => {
                let size = match &copy.size {
                    Size::Bytes(bytes) => Derived::Value(bytes.clone()),
                    Size::RestOfAllocation => Derived::BytesFrom(
                        self.pointer_input(&self.lowerer.memory.buffers[index].roots[0])?,
                    ),
                };
                let bytes = self.derived_param(&format!("{name}_bytes"), size, parts);
                let pointer = element.clone().pointer_in(Space::Global);
                let share = self.share_of_pool(
                    name,
                    &self.lowerer.memory.buffers[index].roots[0],
                    &self.derived[self.derived.len() - 1].0.clone(),
                    parts,
                );
                parts.declarations.push(Stmt::declare(
                    &own,
                    pointer.clone(),
                    Some(share.cast(pointer)),
                ));
                (Space::Global, bytes.op(BinaryOp::Div, Expr::int(each)))
            }
        };
        let offset = match copy.offset.as_constant() {
            Some(offset) => Expr::int(offset),
            None => self.derived_param(
                &format!("{name}_offset_of_copy"),
                Derived::Value(copy.offset.clone()),
                parts,
            ),
        };
        if !matches!(copy.start, Start::Undefined) {
            let original = self.lowerer.builder.temporary(&format!("{name}_original"));
            parts.param(
                &original,
                element.pointer_in(Space::Global),
                Arg::Array(self.handle(index)?),
            );
            let first = if offset == Expr::int(0) {
                offset.clone()
            } else {
                offset.clone().op(BinaryOp::Div, Expr::int(each))
            };
            let root = &self.lowerer.memory.buffers[index].roots[0];
            let spacing = self.lowerer.interleaving_of(root).map_or(1, |_| INTERLEAVED_THREADS);
            self.fill_and_merge(
                copy,
                (Expr::name(&own), spacing),
                Expr::Name(original).plus(first),
                count,
                parts,
            )?;
        }
        let own = Expr::Name(own);
        Ok(if offset == Expr::int(0) {
            own
        } else {
            own.cast(Ty::CHAR.pointer_in(space)).op(BinaryOp::Sub, offset)
        })
    }

    fn fill_and_merge(
        &mut self,
        copy: &Copy,
        (own, spacing): (Expr, i128),
        original: Expr,
        count: Expr,
        parts: &mut Parts,
    ) -> Assembled<()> {
        let at = self.lowerer.builder.temporary("element");
        let for_each =
            |body| Stmt::count(&at, Expr::int(0), count.clone(), Expr::int(1), vec![body]);
        let (mine, theirs) =
            (own.at(Expr::name(&at).times(Expr::int(spacing))), original.at(Expr::name(&at)));
        parts.has_overhead = true;
        let Start::Identity(op) = &copy.start else {
            parts.fills.push((mine.set(theirs), count));
            return Ok(());
        };
        let neutral = initial(op, &copy.element);
        parts.prologue.push(for_each(mine.clone().set(neutral.clone())));
        let merge =
            self.lowerer.merge_atomically(op, &copy.element, theirs.address(), mine.clone())?;
        // Even the identity of a logical operator changes an element, to 0 or 1.
        let is_logical = matches!(op, ReductionOp::And | ReductionOp::Or);
        let if_changed = Stmt::when(mine.op(BinaryOp::Ne, neutral), vec![merge.clone()]);
        parts.epilogue.push(for_each(if is_logical { merge } else { if_changed }));
        Ok(())
    }

    /// The loops that fill private copies, in steps of `stride` from `first`.
    pub(super) fn fills(&mut self, parts: &mut Parts, first: Expr, stride: Expr) -> Vec<Stmt> {
        let as_loop = |(fill, count)| {
            let at = self.lowerer.builder.temporary("element");
            Stmt::count(&at, first.clone(), count, stride.clone(), vec![fill])
        };
        parts.fills.drain(..).map(as_loop).collect()
    }

    /// The start of this thread's `bytes` in a pool of its own.
    fn share_of_pool(&mut self, name: &str, root: &Root, bytes: &str, parts: &mut Parts) -> Expr {
        let pitch = self.derive(&format!("{name}_pitch"), Derived::Aligned(bytes.into()));
        let pool = self.lowerer.fresh(&format!("{name}_pool"));
        let element = self.lowerer.interleaving_of(root);
        let together = element.map_or(1, |_| INTERLEAVED_THREADS);
        let size = ScratchSize::PerThread { bytes: pitch.clone(), together };
        self.scratch.push(Scratch { handle: pool.clone(), size });
        parts.param(&pool, Ty::CHAR.pointer_in(Space::Global), Arg::Array(pool.clone()));
        parts.param(&pitch, Ty::LONG, Arg::Value(pitch.clone()));
        parts.has_overhead = true;
        let pool = Pool { handle: pool, pitch };
        parts.pools.push(pool.clone());
        parts.declarations.extend(element.map(|_| Stmt::Comment {
            text: format!(
                "/* {INTERLEAVED_THREADS} threads interleave their {name}: each has [0] of every element. */"
            ),
            trails: false,
        }));
        element
            .map_or_else(|| pool.share(prelude::THREAD_ID), |bytes| pool.interleaved_share(bytes))
    }

    pub(super) fn derive(&mut self, wish: &str, value: Derived) -> String {
        let name = self.lowerer.fresh(wish);
        self.derived.push((name.clone(), value));
        name
    }

    pub(super) fn derived_param(&mut self, wish: &str, value: Derived, parts: &mut Parts) -> Expr {
        let name = self.derive(wish, value);
        parts.param(&name, Ty::LONG, Arg::Value(name.clone()));
        Expr::Name(name)
    }
}
