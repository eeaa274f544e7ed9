//! Passes the lines that threads sweep through shared memory, a tile of steps at a time. A warp copies
//! each tile with adjacent threads on adjacent memory, and loads the next while it sweeps this one.

use rustc_hash::FxHashSet;

use super::super::shape::any_stmt;
use super::{Axis, Builtin, Kernel, Term, array_of};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// The threads of a block.
pub const WIDTH: i128 = 32;

/// A loop over lines, and the loops in it that count by one, at least as far as any halo is long.
pub struct Lines {
    pub id: NodeId,
    pub sweeps: Vec<Sweep>,
    /// The values that a thread without a line computes too, since the loops' headers may need them.
    pub repeated: FxHashSet<NodeId>,
}

pub struct Sweep {
    pub id: NodeId,
    pub streams: Vec<Stream>,
}

/// The accesses to one sequence of elements, each of which moves on by one in every step. A tile has
/// slots for its steps, and before them for the `halo`.
pub struct Stream {
    pub name: String,
    pub layout: Layout,
    pub halo: i128,
    /// Each access, and its slot in a tile's first step.
    pub places: Vec<(NodeId, i128)>,
    /// The hindmost element that every step uses, and its slot. Like the next two, it names nothing that
    /// changes but the counters.
    pub first: (Expr, i128),
    /// The foremost, unless the sweep has written each element before it reads it.
    pub loaded: Option<Expr>,
    pub written: Option<(Expr, i128)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A line's steps are adjacent in memory.
    Along,
    Across,
    /// Only the line's own thread can reach it.
    Private,
}

/// The lines of a block, and the steps of a tile.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub lines: i128,
    pub steps: i128,
}

/// The iterations of a loop, numbered from zero.
struct Numbered<'p> {
    counter: VarId,
    first: Term<'p>,
    ascends: bool,
    trips: Term<'p>,
    /// The number of a tile's first.
    corner: Term<'p>,
}

struct Sweeper<'a, 'p> {
    all: &'a Lines,
    tiles: Tiles,
    lines: Numbered<'p>,
    own: Term<'p>,
    has_line: Term<'p>,
}

/// The loop over lines counts up by one, and no jump leaves its body or that of a loop round a sweep.
pub fn sweep_in_tiles(kernel: &mut Kernel, all: &Lines, tiles: Tiles) {
    let stmt = kernel.find(all.id);
    let form = Canonical::of(&stmt).expect("lines are counted");
    let (lines, corner) = Numbered::of(kernel, &form);
    let [own, thread, threads] =
        [Builtin::ThreadInBlock, Builtin::Thread(Axis::X), Builtin::Threads(Axis::X)]
            .map(|it| kernel.number(it));
    let exists = (&lines.corner + &own).below(&lines.trips);
    let test =
        if tiles.lines < WIDTH { own.below(tiles.lines).op(BinaryOp::And, exists) } else { exists };
    let (has_line, declaration) = kernel.define("has_line", test);
    let enter = lines.value(lines.nearest(&own)).as_counter_of(&form);
    let range = [thread / WIDTH * tiles.lines, lines.trips.clone(), threads / WIDTH * tiles.lines];
    let body = Sweeper { all, tiles, lines, own, has_line }.body(kernel, form.body);
    let blocks = kernel.stride(corner, range, vec![declaration, enter, body]);
    kernel.bindings.remove(&all.id);
    kernel.replace(all.id, |_| blocks.clone());
    kernel.record("sweep in tiles");
}

impl<'p> Numbered<'p> {
    fn of(kernel: &mut Kernel<'p>, form: &Canonical) -> (Self, VarId) {
        let name = &kernel.build.program[form.var].name;
        let corner = kernel.temporary(&format!("{name}_corner"), Type::INT);
        let trips = match form.ascends() {
            true => kernel.trips(form),
            false => kernel.trips(&Canonical { first: form.bound, bound: form.first, ..*form }),
        };
        let (counter, first, ascends) = (form.var, kernel.term(form.first), form.ascends());
        (Numbered { counter, first, ascends, trips, corner: kernel.var(corner) }, corner)
    }

    /// The number of the iteration at this place in the tile, or else of the last.
    fn nearest(&self, place: &Term<'p>) -> Term<'p> {
        (&self.corner + place).clamped(&self.trips)
    }

    fn value(&self, number: Term<'p>) -> Term<'p> {
        if self.ascends { &self.first + number } else { &self.first - number }
    }

    /// `place` as it is in another iteration. It is not redirected.
    fn at(&self, place: &Expr, number: &Term<'p>) -> Term<'p> {
        let (build, value) = (self.first.build, self.value(number.clone()));
        let mut place = Expr { id: build.program.new_node(), ..place.clone() };
        NodeMut::Expr(&mut place).edit_exprs(|it| {
            if it.as_var() == Some(self.counter) {
                *it = value.cast(&it.ty).expr;
            }
        });
        value.with(place)
    }
}

/// The code that a sweep gains, by where it stands.
#[derive(Default)]
struct Copies {
    before: Vec<Stmt>,
    fills: Vec<Stmt>,
    own_fills: Vec<Stmt>,
    next_loads: Vec<Stmt>,
    keeps: Vec<Stmt>,
    stores: Vec<Stmt>,
}

impl<'p> Sweeper<'_, 'p> {
    /// Leaves to the threads that have a line all but the way to the sweeps.
    fn body(&self, kernel: &mut Kernel<'p>, code: &Stmt) -> Stmt {
        let sweep_of = |stmt: &Stmt| self.all.sweeps.iter().find(|it| it.id == stmt.id);
        let mut stmts: Vec<(Stmt, bool)> = Vec::new();
        for stmt in code.as_list() {
            if let Some(sweep) = sweep_of(stmt) {
                stmts.push((self.sweep(kernel, stmt, sweep), false));
            } else if any_stmt(stmt, |it| sweep_of(it).is_some()) {
                let mut around = stmt.clone();
                match around.loop_body_mut() {
                    Some(inner) => *inner = self.body(kernel, inner),
                    None => around = self.body(kernel, stmt),
                }
                stmts.push((around, false));
            } else if let StmtKind::Decl(vars) = &stmt.kind {
                stmts.extend(vars.iter().flat_map(|it| self.declaration(kernel, it)));
            } else {
                let value = stmt.as_assignment().map(|it| it.1.id);
                stmts
                    .push((stmt.clone(), !value.is_some_and(|it| self.all.repeated.contains(&it))));
            }
        }
        let runs = stmts.chunk_by(|a, b| a.1 && b.1).map(|run| match run {
            [(only, false)] => only.clone(),
            _ => self.has_line.guard(run.iter().map(|it| it.0.clone()).collect()),
        });
        kernel.build.block(runs.collect())
    }

    /// Each statement, and whether it needs a line.
    fn declaration(&self, kernel: &Kernel<'p>, declared: &Declared) -> Vec<(Stmt, bool)> {
        let (build, var) = (kernel.build, declared.var);
        match &declared.init {
            Some(Init::Value(value)) if !self.all.repeated.contains(&value.id) => {
                vec![
                    (build.declare(var, None), false),
                    (kernel.var(var).set(kernel.term(value)), true),
                ]
            }
            Some(_) | None => vec![(build.stmt(StmtKind::Decl(vec![declared.clone()])), false)],
        }
    }

    fn sweep(&self, kernel: &mut Kernel<'p>, stmt: &Stmt, sweep: &Sweep) -> Stmt {
        let form = Canonical::of(stmt).expect("sweeps are counted");
        let ((steps, corner), span) = (Numbered::of(kernel, &form), self.tiles.steps);
        let (step, mut copies, mut taken) =
            (kernel.temporary("step", Type::INT), Copies::default(), Vec::new());
        for stream in &sweep.streams {
            let tile = self.tile_for(kernel, stream, &mut taken);
            self.copy(kernel, stream, (&tile, &steps), &mut copies);
            self.redirect(kernel, (stream, form.body), (&tile, &steps), &kernel.var(step));
        }
        let (wait, left) = (kernel.barrier(true), &steps.trips - &steps.corner);
        let enter = steps.value(&steps.corner + kernel.var(step)).as_counter_of(&form);
        let range = [kernel.int(0), left.below(span).choose(&left, span), kernel.int(1)];
        let run =
            kernel.stride(step, range, vec![enter, kernel.build.block(vec![form.body.clone()])]);
        let when = |test: &Term, stmts: Vec<Stmt>| (!stmts.is_empty()).then(|| test.guard(stmts));
        let mut tile = copies.fills;
        tile.extend(when(&self.has_line, copies.own_fills));
        tile.push(wait.clone());
        tile.extend(when(&left.op(BinaryOp::Gt, span), copies.next_loads));
        tile.extend([self.has_line.guard([vec![run], copies.keeps].concat()), wait.clone()]);
        if !copies.stores.is_empty() {
            tile.extend(copies.stores.into_iter().chain([wait.clone()]));
        }
        let tiles = kernel.stride(corner, [kernel.int(0), steps.trips, kernel.int(span)], tile);
        kernel.build.block([vec![wait], copies.before, vec![tiles]].concat())
    }

    /// The sweeps use the same arrays in turn. An odd pitch puts the lines in different banks.
    fn tile_for(
        &self,
        kernel: &mut Kernel<'p>,
        stream: &Stream,
        taken: &mut Vec<VarId>,
    ) -> Term<'p> {
        let halos = self.all.sweeps.iter().flat_map(|it| &it.streams).map(|it| it.halo);
        let pitch = (self.tiles.steps + halos.max().unwrap_or(0)) | 1;
        let ty = array_of(array_of(stream.first.0.ty.clone(), pitch), self.tiles.lines);
        let is_free = |it: &&VarId| kernel.build.program[**it].ty == ty && !taken.contains(it);
        let known = kernel.shared.iter().find(is_free).map(|it| kernel.var(*it));
        let tile = known.unwrap_or_else(|| kernel.shared_array("tile", ty));
        taken.extend(tile.expr.as_var());
        tile
    }

    /// A read under a condition may lie before the line's start, so there it stays as it is.
    fn redirect(
        &self,
        kernel: &mut Kernel<'p>,
        (stream, body): (&Stream, &Stmt),
        (tile, steps): (&Term<'p>, &Numbered<'p>),
        step: &Term<'p>,
    ) {
        Node::Stmt(body).each_expr(|it| {
            let Some((_, slot)) = stream.places.iter().find(|place| place.0 == it.id) else {
                return;
            };
            let mut place = tile.at(&self.own).at(step + *slot);
            if *slot < stream.first.1 {
                let original =
                    kernel.term(&Expr { id: kernel.build.program.new_node(), ..it.clone() });
                let is_early = (&steps.corner + step).below(stream.first.1 - slot);
                place = is_early.choose(original, place).cast(&it.ty);
            }
            kernel.redirects.insert(it.id, place.expr);
        });
    }

    fn copy(
        &self,
        kernel: &mut Kernel<'p>,
        stream: &Stream,
        (tile, steps): (&Term<'p>, &Numbered<'p>),
        copies: &mut Copies,
    ) {
        let (Stream { name, layout, halo, .. }, ty) = (stream, &stream.first.0.ty);
        let home = |place: &Expr, line: &Term<'p>, number: Term<'p>| {
            let own = steps.at(place, &number);
            match layout {
                Layout::Private => own,
                Layout::Along | Layout::Across => {
                    self.lines.at(&own.expr, &self.lines.nearest(line))
                }
            }
        };
        let mut registers = |kernel: &mut Kernel<'p>, role: &str, count| {
            let var = kernel.temporary(&format!("{name}_{role}"), array_of(ty.clone(), count));
            let init = Some(Init::List(Vec::new()));
            copies.before.push(kernel.build.stmt(StmtKind::Decl(vec![Declared { var, init }])));
            kernel.var(var)
        };
        let parts = self.tiles.lines * self.tiles.steps / WIDTH;
        let is_shared = *layout != Layout::Private;
        let kept = (*halo > 0).then(|| registers(kernel, "halo", *halo));
        let ahead =
            stream.loaded.as_ref().filter(|_| is_shared).map(|_| registers(kernel, "ahead", parts));
        if let Some(kept) = kept {
            let (own, (first, start)) = (tile.at(&self.own), &stream.first);
            let loads =
                (*start..*halo).map(|at| kept.at(at).set(steps.at(first, &kernel.int(at - start))));
            copies.before.push(self.has_line.guard(loads.collect()));
            copies.own_fills.extend((0..*halo).map(|at| own.at(at).set(kept.at(at))));
            copies
                .keeps
                .extend((0..*halo).map(|at| kept.at(at).set(own.at(self.tiles.steps + at))));
        }
        if let Some((place, ahead)) = stream.loaded.as_ref().zip(ahead) {
            let [first, next] = [kernel.int(0), &steps.corner + self.tiles.steps].map(|corner| {
                self.each_slot(kernel, *layout, |line, step, part| {
                    ahead.at(part).set(home(place, line, (&corner + step).clamped(&steps.trips)))
                })
            });
            copies.before.push(first);
            copies.next_loads.push(next);
            copies.fills.push(self.each_slot(kernel, *layout, |line, step, part| {
                tile.at(line).at(step + *halo).set(ahead.at(part))
            }));
        } else if let Some(place) = &stream.loaded {
            copies.own_fills.push(self.each_slot(kernel, *layout, |line, step, _| {
                tile.at(line).at(step + *halo).set(home(place, line, steps.nearest(step)))
            }));
        }
        copies.stores.extend(stream.written.iter().map(|(place, slot)| {
            self.each_slot(kernel, *layout, |line, step, _| {
                let (number, own) = (&steps.corner + step, &self.lines.corner + line);
                let has_line =
                    if is_shared { own.below(&self.lines.trips) } else { self.has_line.clone() };
                let exists = has_line.op(BinaryOp::And, number.below(&steps.trips));
                let store = home(place, line, number).set(tile.at(line).at(step + *slot));
                exists.guard(vec![store])
            })
        }));
    }

    /// `copy` gets a line of the block, a step of the tile, and the number of the thread's turn.
    fn each_slot(
        &self,
        kernel: &mut Kernel<'p>,
        layout: Layout,
        copy: impl FnOnce(&Term<'p>, &Term<'p>, &Term<'p>) -> Stmt,
    ) -> Stmt {
        let (counter, Tiles { lines, steps }) = (kernel.temporary("part", Type::INT), self.tiles);
        let part = kernel.var(counter);
        if layout == Layout::Private {
            let body = vec![copy(&self.own, &part, &part)];
            return kernel.unrolled(counter, steps, body);
        }
        // With the thread's share apart from the turn's, a compiler sees which addresses differ by constants.
        let (own, adjacent) =
            (&self.own & (WIDTH - 1), if layout == Layout::Along { steps } else { lines });
        let (near, far) = match adjacent / WIDTH {
            0 => (&own % adjacent, &part * (WIDTH / adjacent) + &own / adjacent),
            1 => (own, part.clone()),
            turns => (&part % turns * WIDTH + own, &part / turns),
        };
        let (line, step) = if layout == Layout::Along { (far, near) } else { (near, far) };
        let (line, of_line) = kernel.define("line_in_tile", line);
        let (step, of_step) = kernel.define("step_in_tile", step);
        let body = vec![of_line, of_step, copy(&line, &step, &part)];
        kernel.unrolled(counter, lines * steps / WIDTH, body)
    }
}
