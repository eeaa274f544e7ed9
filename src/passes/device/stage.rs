//! Copies what a tile uses into shared memory, with adjacent threads on adjacent elements, and lets
//! its accesses go there.

use super::scope::{BITS, bit};
use super::split::Split;
use super::{Builtin, Kernel, Term, array_of};
use crate::ir::*;

/// A value that all cells of one row of a tile, or of one column, read in the same step.
#[derive(Clone, Debug)]
pub struct Operand<'p> {
    pub name: String,
    pub expr: &'p Expr,
    pub nodes: Vec<NodeId>,
    /// Which of the tile's loops it depends on.
    pub side: usize,
    /// Successive steps read adjacent memory.
    pub lies_along_depth: bool,
}

/// What each iteration of a loop uses of a buffer. All lengths and places are in elements.
pub struct Records<'p> {
    pub name: String,
    /// The pointer, and the place of the first iteration's record.
    pub buffer: Term<'p>,
    pub start: Term<'p>,
    pub pitch: i128,
    /// The elements of a record that are staged.
    pub slots: Vec<i128>,
    pub is_read: bool,
    /// Each iteration writes all of its record.
    pub is_overwritten: bool,
    /// Each access, its slot, and whether it writes there.
    pub places: Vec<(NodeId, Term<'p>, bool)>,
}

impl<'p> Records<'p> {
    fn element(&self) -> Type {
        self.buffer.expr.ty.element().cloned().unwrap_or(Type::Void)
    }

    fn length(&self) -> i128 {
        self.slots.len() as i128
    }

    /// The place of the tile's first record.
    fn first_of(&self, tile: &Split<'p>) -> Term<'p> {
        &self.start + tile.corner.cast(&Type::LONG) * self.pitch
    }
}

/// Stages a slice of each operand for each tile of `depth`. While the block works on one slice, its
/// threads load the next into registers, so the loop gets a first round that only loads.
pub fn slices<'p>(
    kernel: &mut Kernel<'p>,
    sides: [&Split<'p>; 2],
    depth: &Split<'p>,
    leads: &[Stmt],
    operands: &[Operand],
) {
    let (build, span, levels) = (kernel.build, sides[0].span(), depth.span());
    let threads = sides[0].shape.threads * sides[1].shape.threads;
    let (part, parts) = (kernel.temporary("part", Type::INT), span * levels / threads);
    let thread = &sides[0].own * sides[1].shape.threads + &sides[1].own;
    let (slot, declaration) = kernel.define("slot", kernel.var(part) * threads + thread);
    let (mut stores, mut loads) = (vec![declaration.clone()], vec![declaration]);
    for Operand { name, expr, nodes, side, lies_along_depth } in operands {
        // The padding puts the values of one row in different banks.
        let row = array_of(expr.ty.clone(), span + if *lies_along_depth { 2 } else { 0 });
        let slice = kernel.shared_array(&format!("{name}_slice"), array_of(row, levels));
        let ahead = kernel.temporary(&format!("{name}_ahead"), array_of(expr.ty.clone(), parts));
        kernel.declarations.push(build.stmt(StmtKind::Decl(vec![Declared {
            var: ahead,
            init: Some(Init::List(Vec::new())),
        }])));
        let ahead = kernel.var(ahead).at(kernel.var(part));
        let (level, across) = if *lies_along_depth {
            (&slot % levels, &slot / levels)
        } else {
            (&slot / span, &slot % span)
        };
        stores.push(slice.at(&level).at(&across).set(&ahead));
        let (own, other) = (sides[*side], sides[1 - side]);
        loads.push(own.enter_nearest(&own.corner + across));
        loads.extend([
            other.enter(other.corner.clone()),
            depth.enter_nearest(&depth.corner + levels + level),
        ]);
        loads.extend_from_slice(leads);
        loads.push(
            ahead.set(kernel.term(&Expr { id: build.program.new_node(), ..(*expr).clone() })),
        );
        let read = slice.at(&depth.offset).at(&own.offset);
        kernel.redirects.extend(nodes.iter().map(|node| (*node, read.expr.clone())));
    }
    let copies = [stores, loads]
        .map(|each| [kernel.barrier(false), kernel.unrolled(part, parts, each)])
        .concat();
    let has_slice = depth.corner.op(BinaryOp::Ge, 0);
    kernel.edit_body(depth.tiles, |body| {
        build.block([&copies[..], &[has_slice.guard(vec![body])]].concat())
    });
    kernel.edit(|stmt| {
        if let (StmtKind::For(header), Some(corner)) =
            (&mut stmt.kind, depth.corner.expr.as_var().filter(|_| stmt.id == depth.tiles))
        {
            header.init = build.declare(corner, Some(build.int(-levels)));
        }
    });
    kernel.record("stage");
}

/// Stages records that every row of the block reads. `piece` is split for lanes, which run its
/// iterations only where `works` holds.
pub fn common_records<'p>(
    kernel: &mut Kernel<'p>,
    piece: &Split<'p>,
    all: &[Records<'p>],
    works: &Term<'p>,
) {
    let (build, record, mut loads) = (kernel.build, kernel.var(piece.cell), Vec::new());
    for records in all {
        let staged = kernel.shared_array(
            &format!("{}_shared", records.name),
            array_of(records.element(), piece.span() * records.length()),
        );
        let (own, home) = (
            &record * records.length(),
            &records.start + piece.number().cast(&Type::LONG) * records.pitch,
        );
        loads.extend((0..).zip(&records.slots).map(|(slot, at): (i128, _)| {
            staged.at(&own + slot).set(records.buffer.at(&home + *at))
        }));
        kernel.redirects.extend(
            records.places.iter().map(|(node, slot, _)| (*node, staged.at(&own + slot).expr)),
        );
    }
    let [thread, threads] =
        [Builtin::ThreadInBlock, Builtin::BlockThreads].map(|it| kernel.number(it));
    let copy = [
        kernel.barrier(false),
        kernel.stride(piece.cell, [thread, piece.count(), threads], loads),
        kernel.barrier(false),
    ];
    kernel.edit_body(piece.tiles, |body| {
        build.block([&copy[..], &[works.guard(vec![body])]].concat())
    });
    kernel.record("stage");
}

/// Stages records of which each thread of the block has its own. Only the elements that were written
/// are copied out, so a store under a condition stays one. With `loads_ahead`, a block's next tile
/// is on its way into registers while it works on this one.
pub fn own_records<'p>(
    kernel: &mut Kernel<'p>,
    tile: &Split<'p>,
    all: &[Records<'p>],
    loads_ahead: bool,
) {
    let mut first_loads = Vec::new();
    let (count, declaration) = kernel.define("records", tile.count());
    let (mut before, mut published, mut after) = (vec![declaration], Vec::new(), Vec::new());
    for records in all {
        // An odd distance puts the records of a warp in different banks.
        let padded = records.length() | 1;
        let staged = kernel.shared_array(
            &format!("{}_shared", records.name),
            array_of(records.element(), tile.span() * padded),
        );
        let name = kernel.temporary(&format!("{}_home", records.name), Type::LONG);
        before.push(kernel.build.declare(name, Some(records.first_of(tile).expr)));
        let copies =
            Copies { records, staged: staged.clone(), first: kernel.var(name), count: &count };
        if records.is_read && loads_ahead {
            let [first, own, next] = copies.load_ahead(kernel, tile);
            first_loads.push(first);
            before.extend([own, next]);
        } else if records.is_read {
            before.push(copies.load(kernel, tile));
        }
        let is_written = records.places.iter().any(|it| it.2);
        let marks =
            (is_written && !records.is_overwritten).then(|| Marks::new(kernel, tile, records));
        for (node, slot, writes) in &records.places {
            let slot = marks
                .iter()
                .filter(|_| *writes)
                .fold(slot.clone(), |slot, it| it.set(&slot).and_then(slot));
            kernel.redirects.insert(*node, staged.at(&tile.own * padded + slot).expr);
        }
        if let Some(marks) = &marks {
            before.push(marks.declaration.clone());
            published.extend(
                (0..marks.words)
                    .map(|word| marks.all.at(&tile.own).at(word).set(marks.own.at(word))),
            );
        }
        after.extend(is_written.then(|| copies.store(kernel, tile, marks.as_ref())));
    }
    // In the last tile, one thread may load what another stores.
    let is_updated = all.iter().any(|it| it.is_read && it.places.iter().any(|it| it.2));
    let (build, wait) = (kernel.build, [kernel.barrier(is_updated)]);
    kernel.edit_body(tile.tiles, |body| {
        build.block([&before[..], &wait, &[body], &published, &wait, &after].concat())
    });
    if !first_loads.is_empty() {
        kernel.replace(tile.tiles, |tiles| build.block([&first_loads[..], &[tiles]].concat()));
    }
    kernel.record("stage");
}

/// Moves a tile's records between memory and shared memory, with adjacent threads on adjacent elements.
struct Copies<'a, 'p> {
    records: &'a Records<'p>,
    staged: Term<'p>,
    /// The place of the first record, and how many there are.
    first: Term<'p>,
    count: &'a Term<'p>,
}

impl<'p> Copies<'_, 'p> {
    /// A test in the place of the clamp would make each load wait for the one before.
    fn load(&self, kernel: &mut Kernel<'p>, tile: &Split<'p>) -> Stmt {
        if self.is_contiguous() {
            let all = self.count * self.records.length();
            let home = |slot: &Term<'p>| self.records.buffer.at(&self.first + slot.clamped(&all));
            return self
                .each_slot(kernel, tile, |_, slot, _| vec![self.staged.at(slot).set(home(slot))]);
        }
        self.each_element(kernel, tile, |record, element, _| {
            self.copy(record, element).set(self.home(&record.clamped(self.count), element))
        })
    }

    /// What loads the block's first tile into registers, what empties those, and what loads the next tile.
    fn load_ahead(&self, kernel: &mut Kernel<'p>, tile: &Split<'p>) -> [Stmt; 3] {
        let (records, [start, stride]) = (self.records, &tile.corners);
        let ty = array_of(records.element(), records.length());
        let var = kernel.temporary(&format!("{}_ahead", records.name), ty);
        kernel.declare_first(var);
        let ahead = kernel.var(var);
        let [first, next] = [start.clone(), &tile.corner + stride].map(|corner| {
            let loads = self.each_element(kernel, tile, |record, element, part| {
                let number = (&corner + record).clamped(&tile.trips).cast(&Type::LONG);
                ahead
                    .at(part)
                    .set(records.buffer.at(&records.start + number * records.pitch + element))
            });
            corner.below(&tile.trips).guard(vec![loads])
        });
        let own = self.each_element(kernel, tile, |record, element, part| {
            self.copy(record, element).set(ahead.at(part))
        });
        [first, own, next]
    }

    fn store(&self, kernel: &mut Kernel<'p>, tile: &Split<'p>, marks: Option<&Marks<'p>>) -> Stmt {
        if self.is_contiguous() && marks.is_none() {
            return self.each_slot(kernel, tile, |_, slot, _| {
                let store = self.records.buffer.at(&self.first + slot).set(self.staged.at(slot));
                vec![slot.below(self.count * self.records.length()).guard(vec![store])]
            });
        }
        self.each_element(kernel, tile, |record, element, _| {
            let is_due = marks.map_or(record.below(self.count), |it| it.is_set(record, element));
            is_due.guard(vec![self.home(record, element).set(self.copy(record, element))])
        })
    }

    /// Whether the records have no gaps, in either place.
    fn is_contiguous(&self) -> bool {
        self.records.pitch == self.records.length() && self.records.pitch % 2 == 1
    }

    fn home(&self, record: &Term<'p>, element: &Term<'p>) -> Term<'p> {
        self.records.buffer.at(&self.first + (record * self.records.pitch + element))
    }

    fn copy(&self, record: &Term<'p>, element: &Term<'p>) -> Term<'p> {
        self.staged.at(record * (self.records.length() | 1) + element)
    }

    /// `copy` gets a record, one of its elements, and the number of the thread's turn.
    fn each_element(
        &self,
        kernel: &mut Kernel<'p>,
        tile: &Split<'p>,
        copy: impl FnOnce(&Term<'p>, &Term<'p>, &Term<'p>) -> Stmt,
    ) -> Stmt {
        self.each_slot(kernel, tile, |kernel, slot, part| {
            let (slot, length) = (slot.cast(&BITS), self.records.length());
            let (record, of_record) = kernel.define("record", &slot / length);
            let (element, of_element) = kernel.define("element", &slot % length);
            vec![of_record, of_element, copy(&record, &element, part)]
        })
    }

    /// Compilers recompute what follows from the thread's number in its block. What follows from
    /// another value they hoist out of the loops around, until the registers spill.
    fn each_slot(
        &self,
        kernel: &mut Kernel<'p>,
        tile: &Split<'p>,
        copy: impl FnOnce(&mut Kernel<'p>, &Term<'p>, &Term<'p>) -> Vec<Stmt>,
    ) -> Stmt {
        let (part, own) =
            (kernel.temporary("part", Type::INT), kernel.number(Builtin::ThreadInBlock));
        let (slot, number) = kernel.define("slot", kernel.var(part) * tile.span() + own);
        let turn = kernel.var(part);
        let stmts = [vec![number], copy(kernel, &slot, &turn)].concat();
        kernel.unrolled(part, self.records.length(), stmts)
    }
}

/// A bit for each element that a thread has written: in its registers, and then for all to see.
struct Marks<'p> {
    own: Term<'p>,
    all: Term<'p>,
    words: i128,
    declaration: Stmt,
}

impl<'p> Marks<'p> {
    fn new(kernel: &mut Kernel<'p>, tile: &Split, records: &Records) -> Self {
        let (name, words) = (&records.name, (records.length() + 31) / 32);
        let var = kernel.temporary(&format!("{name}_written"), array_of(BITS, words));
        let all = kernel.shared_array(
            &format!("{name}_written_by"),
            array_of(array_of(BITS, words), tile.span()),
        );
        let declaration = kernel
            .build
            .stmt(StmtKind::Decl(vec![Declared { var, init: Some(Init::List(Vec::new())) }]));
        Marks { own: kernel.var(var), all, words, declaration }
    }

    fn set(&self, element: &Term<'p>) -> Term<'p> {
        self.own.at(element / 32).update(BinaryOp::BitOr, bit(&(element % 32)))
    }

    fn is_set(&self, record: &Term<'p>, element: &Term<'p>) -> Term<'p> {
        self.all.at(record).at(element / 32) & bit(&(element % 32))
    }
}
