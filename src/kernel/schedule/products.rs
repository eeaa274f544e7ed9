//! Tiles a sum over what rows and columns read alike, as in a matrix product.
//!
//! The recipe: promote the sums, split both loops, unroll and jam a thread's cells, split the summing
//! loop, and stage a slice of each operand in shared memory. Every sum keeps its order.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cost::Faster;
use super::tiles::{Tile, names_any};
use super::{GROUP_BYTES, Mapper, Mapping, Recipe};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::only_reads;
use crate::analysis::idioms::{reduction_of, same};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{BinaryOp, Expr, ExprKind, Node, NodeId, Stmt, StmtKind, VarId};
use crate::kernel::ir::Axis;
use crate::passes::device::Kernel;
use crate::passes::device::jam::{Jam, jam};
use crate::passes::device::predicate::predicate;
use crate::passes::device::promote::{Place, promote};
use crate::passes::device::split::{Shape, Tail, interchange, split};
use crate::passes::device::stage::{self, Operand};

/// The threads along each side of a block.
const SIDE: i128 = 16;
const SMALL: Size = Size { cells: 4, depth: 16, least_points: 160_000 };
const LARGE: Size = Size { cells: 8, depth: 8, least_points: 1_000_000 };
const MOST_OPERANDS: usize = 6;
/// More values for each cell would not stay in registers.
const MOST_EXPANDED: usize = 4;
/// A step with more expressions leaves no registers for the large tile.
const LIGHT_STEP: usize = 64;

#[derive(Clone, Copy, PartialEq)]
struct Size {
    /// Along each side, for one thread.
    cells: i128,
    /// The steps in a slice.
    depth: i128,
    /// From so many cells on, it pays.
    least_points: i128,
}

/// What each cell of the nest does.
struct Product<'p> {
    summing: &'p Stmt,
    step: &'p Stmt,
    /// The statements beside the summing loop, in its own block.
    before: &'p [Stmt],
    after: &'p [Stmt],
    mask: Option<Mask<'p>>,
    /// Those before it, here or further out, that only name values.
    leads: Vec<NodeId>,
    /// The scalars of which each cell needs its own.
    expanded: Vec<VarId>,
    /// The elements that the steps update, each with the statement from which on it is a register.
    places: Vec<(Place<'p>, NodeId)>,
    operands: Vec<Operand<'p>>,
    reads_ahead: Vec<(usize, Poly, Poly)>,
}

/// The branch in which the summing loop stands.
struct Mask<'p> {
    branch: &'p Stmt,
    before: &'p [Stmt],
    /// What runs where the branch is not taken.
    otherwise: Vec<&'p Stmt>,
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn as_products(&self, tile: &Tile<'p>, plain: &Mapping<'p>) -> Vec<Mapping<'p>> {
        let Some(product) = self.product(tile) else { return Vec::new() };
        let sizes = if self.is_light(&product) { &[SMALL, LARGE][..] } else { &[SMALL] };
        sizes.iter().filter_map(|size| self.sized(plain, tile, &product, *size)).collect()
    }

    fn sized(
        &self,
        plain: &Mapping<'p>,
        tile: &Tile<'p>,
        product: &Product<'p>,
        mut size: Size,
    ) -> Option<Mapping<'p>> {
        let fills_a_unit = size == LARGE;
        let bytes =
            |size: Size| product.operands.len() as i128 * size.depth * (size.cells * SIDE + 2) * 8;
        while bytes(size) > GROUP_BYTES - self.group_bytes_taken {
            size.depth /= 2;
        }
        (size.cells * size.depth >= SIDE).then_some(())?;
        let threads = if self.has_groups { SIDE } else { 1 };
        let needs = self.trips_between(product.summing, 1)?.to_vec();
        let mut mapping =
            self.tiled(plain, tile, [size.cells; 2], threads, size.least_points, needs)?;
        self.schedule_product(&mut mapping.kernel, tile, product, size, threads);
        let (group, reads_ahead) =
            (self.has_groups.then_some([SIDE; 2]), product.reads_ahead.clone());
        let faster = if fills_a_unit { Faster::Likely } else { Faster::Surely };
        Some(Mapping {
            recipe: Recipe::Product,
            faster,
            group,
            fills_a_unit,
            reads_ahead,
            ..mapping
        })
    }

    fn schedule_product(
        &self,
        kernel: &mut Kernel<'p>,
        tile: &Tile,
        product: &Product,
        size: Size,
        threads: i128,
    ) {
        let (summing, mut expanded) = (product.summing.id, product.expanded.clone());
        expanded.extend(
            product.places.iter().map(|(place, from)| promote(kernel, place, [*from, summing])),
        );
        if let Some(mask) = &product.mask {
            let kept = self.needed_where_masked(product, mask);
            expanded.extend(predicate(kernel, mask.branch.id, summing, &product.leads, &kept));
        }
        let sides = [(0, Axis::Y, "row"), (1, Axis::X, "column")].map(|(at, axis, name)| {
            let shape =
                Shape { axis: Some(axis), threads, cells: (size.cells, name), tail: Tail::Guarded };
            split(kernel, tile.loops[at].id, shape)
        });
        let first = usize::from(tile.loops[0].id != tile.outer.id);
        interchange(kernel, sides[1 - first].tiles, sides[first].tiles);
        let cells = Jam { inner: summing, leads: &product.leads, expanded: &expanded };
        let leads = jam(kernel, [&sides[first], &sides[1 - first]], &cells);
        if !product.operands.is_empty() {
            let depth = split(
                kernel,
                summing,
                Shape { axis: None, threads: 1, cells: (size.depth, "level"), tail: Tail::Apart },
            );
            stage::slices(kernel, sides.each_ref(), &depth, &leads, &product.operands);
        }
    }

    fn product(&self, tile: &Tile<'p>) -> Option<Product<'p>> {
        let (stmts, mask) = unmasked(Canonical::of(tile.inner)?.body.unwrapped().as_list())?;
        let at = stmts.iter().position(Stmt::is_loop)?;
        let (summing, step) = (&stmts[at], Canonical::of(&stmts[at])?.body);
        let (before, after) = (&stmts[..at], &stmts[at + 1..]);
        let (leads, expanded, places, operands, reads_ahead) = Default::default();
        let mut product = Product {
            summing,
            step,
            before,
            after,
            mask,
            leads,
            expanded,
            places,
            operands,
            reads_ahead,
        };
        (self.is_fixed_loop(summing, tile.outer)
            && self.shares_reads(tile, summing)
            && !jumps(tile.outer))
        .then_some(())?;
        let leads = self.leads_of(tile, &product);
        product.leads = leads.iter().map(|it| it.id).collect();
        product.places = self.promoted(&product)?;
        product.expanded = self.expanded(tile, &product, &leads)?;
        product.operands =
            if self.has_groups { self.operands(tile, &product, &leads) } else { Vec::new() };
        product.reads_ahead = self.speculated(&product)?;
        let count = product.places.len() + product.expanded.len();
        (1..=MOST_EXPANDED).contains(&count).then_some(product)
    }

    /// Whether each row reads something that all its cells do, and so does each column.
    fn shares_reads(&self, tile: &Tile, summing: &Stmt) -> bool {
        let (depth, sides) = (self.ids(&[summing]), self.ids(&tile.loops));
        let is_shared = |by: usize| {
            let alike = |read: &Access| moves(read, sides[by]) && !moves(read, sides[1 - by]);
            self.memory
                .trace
                .accesses_of(summing)
                .iter()
                .any(|read| moves(read, depth[0]) && alike(read))
        };
        is_shared(0) && is_shared(1)
    }

    /// Those under the mask will run for all cells, so they may not read memory.
    fn leads_of(&self, tile: &Tile<'p>, product: &Product<'p>) -> Vec<&'p Stmt> {
        let is_free =
            |it: &&Stmt| product.mask.is_none() || self.memory.trace.accesses_of(it).is_empty();
        let outside = product.mask.iter().flat_map(|mask| mask.before);
        outside.chain(product.before.iter().filter(is_free)).fold(
            tile.leads.clone(),
            |leads, stmt| {
                let more = [&leads[..], &[stmt]].concat();
                if self.are_leads(&more, tile.outer, &tile.loops) { more } else { leads }
            },
        )
    }

    /// `None` if the steps write anything that is not one element for each cell.
    fn promoted(&self, product: &Product<'p>) -> Option<Vec<(Place<'p>, NodeId)>> {
        let (trace, changing) = (self.memory.trace, self.set_in([product.summing]));
        let buffer = |access: &Access| self.memory.buffer_of(&access.address.root);
        let (accesses, depth) =
            (trace.accesses_of(product.summing), trace.loop_of(product.summing)?);
        let place = |write: &Access<'p>| {
            let is_alike =
                |it: &&Access| it.address == write.address && it.exact && same(it.expr, write.expr);
            let in_steps = accesses.iter().filter(|it| buffer(it) == buffer(write));
            let (own, others): (Vec<_>, Vec<_>) =
                in_steps.partition(|it| is_alike(it) && names(product.step, it.expr));
            let is_steady = !write.address.mentions(&|it| {
                matches!(it, Atom::Unknown(_)) || matches!(it, Atom::Counter(id) if *id >= depth)
            }) && write.address.root.is_definite()
                && write.expr.ty.is_arithmetic()
                && only_reads(self.nest.program, write.expr)
                && !names_any(Node::Expr(write.expr), &changing);
            let is_apart = |it: &&Access| self.never_meet(write, it);
            (is_steady && buffer(write).is_some() && others.iter().all(is_apart)).then_some(())?;
            // It can be a register from its first use, if all before the loop name it alike.
            let uses = |stmt: &Stmt| {
                trace
                    .accesses_of(stmt)
                    .iter()
                    .filter(|it| buffer(it) == buffer(write))
                    .collect_vec()
            };
            let first = product
                .before
                .iter()
                .position(|it| !uses(it).is_empty())
                .unwrap_or(product.before.len());
            let early = &product.before[first..];
            let is_named = |stmt: &Stmt| {
                uses(stmt)
                    .iter()
                    .all(|it| is_alike(it) && names(stmt, it.expr) && it.context.sure_in_branch)
            };
            let is_ready = !names_any(Node::Expr(write.expr), &self.set_in(early))
                && early.iter().all(is_named);
            let early = if is_ready && early.iter().all(|it| !it.is_loop()) { early } else { &[] };
            let nodes =
                own.into_iter().chain(early.iter().flat_map(uses)).map(|it| it.expr.id).collect();
            Some((
                Place { expr: write.expr, nodes, is_sure: write.context.sure },
                early.first().unwrap_or(product.summing).id,
            ))
        };
        accesses.iter().filter(|it| it.writes).unique_by(|it| &it.address).map(place).collect()
    }

    fn never_meet(&self, a: &Access, b: &Access) -> bool {
        a.exact
            && b.exact
            && a.address.root == b.address.root
            && crate::analysis::dependence::are_other_fields(self.memory.trace, a, b)
    }

    /// The scalars that pass from one part of a cell's work to another, or from step to step.
    fn expanded(&self, tile: &Tile, product: &Product<'p>, leads: &[&Stmt]) -> Option<Vec<VarId>> {
        let (program, outside) =
            (self.nest.program, product.mask.iter().flat_map(|mask| mask.before));
        let own = outside.chain(product.before).chain([product.summing]).collect_vec();
        let later = product
            .after
            .iter()
            .chain(product.mask.iter().flat_map(|it| it.otherwise.iter().copied()))
            .collect_vec();
        let counter = Canonical::of(product.summing)?.var;
        let is_in_step =
            |var: VarId| var != counter && Liveness::of(var).is_exposed_in(product.step);
        let is_passed = |var: &VarId| {
            is_in_step(*var) || later.iter().any(|it| Liveness::of(*var).is_exposed_in(it))
        };
        let named: FxHashSet<_> = self.set_in(leads.iter().copied());
        let set = self.set_in(own.iter().copied());
        let is_register = |var: &VarId| {
            program[*var].ty.is_scalar()
                && !self.roles.is_folded(*var)
                && !self.nest.facts.pointers.is_address_taken(*var)
        };
        let is_private =
            |it: &Access| it.writes && self.memory.buffer_of(&it.address.root).is_none();
        let declared =
            own.iter().flat_map(|it| crate::analysis::effects::declared_in(Node::Stmt(it)));
        (set.iter().copied().chain(declared).all(|it| is_register(&it))
            && !self.memory.trace.accesses_of(tile.inner).iter().any(is_private))
        .then_some(())?;
        let expanded = set.difference(&named).copied().filter(is_passed).sorted().collect_vec();
        // A cell that does not exist has zeros in them, which must lead nowhere.
        let is_sum = |var: VarId| reduction_of(program, product.summing, var).is_some();
        let steers = |var: &VarId| is_in_step(*var) && !is_sum(*var);
        let is_harmless = |var: &VarId| {
            matches!(program[*var].ty, crate::ir::Type::Float(_)) && self.is_straight(product)
        };
        let is_plain = |var: &VarId| {
            *var != counter
                && program[*var].ty.is_arithmetic()
                && (!steers(var) || is_harmless(var))
        };
        let are_sums =
            product.places.iter().all(|(place, _)| accumulates(program, product.step, place));
        (expanded.iter().all(is_plain) && (are_sums || self.is_straight(product)))
            .then_some(expanded)
    }

    /// Whether a step ends and uses the same addresses, whatever values it computes.
    fn is_straight(&self, product: &Product) -> bool {
        let (program, trace) = (self.nest.program, self.memory.trace);
        let may_trap = |expr: &Expr| {
            let (ExprKind::Binary(op, _, by) | ExprKind::Update { op, value: by, .. }) = &expr.kind
            else {
                return expr
                    .as_call()
                    .is_some_and(|(callee, _)| program[callee].definition.is_some());
            };
            matches!(op, BinaryOp::Div | BinaryOp::Rem)
                && by.ty.is_integer()
                && program.constant_int(by).is_none()
        };
        let is_computed =
            |it: &Access| it.address.mentions(&|atom| matches!(atom, Atom::Unknown(_)));
        !Node::Stmt(product.step).any_expr(may_trap)
            && !trace.loops.iter().any(|it| it.outer == trace.loop_of(product.summing))
            && !trace.accesses_of(product.summing).iter().any(is_computed)
    }

    fn needed_where_masked(&self, product: &Product, mask: &Mask) -> Vec<VarId> {
        let is_needed =
            |var: &VarId| mask.otherwise.iter().any(|it| Liveness::of(*var).is_exposed_in(it));
        self.set_in([product.step]).into_iter().filter(is_needed).sorted().collect()
    }

    fn operands(
        &self,
        tile: &Tile<'p>,
        product: &Product<'p>,
        leads: &[&Stmt],
    ) -> Vec<Operand<'p>> {
        let (depth, sides) = (self.ids(&[product.summing]), self.ids(&tile.loops));
        let counters =
            tile.loops.iter().chain([&product.summing]).filter_map(|it| Canonical::of(it));
        let mut changing = &self.set_in([tile.outer]) - &self.set_in(leads.iter().copied());
        counters.for_each(|form| _ = changing.remove(&form.var));
        let can_be_read_ahead = |access: &&Access<'p>| {
            self.reads_input(access)
                && access.exact
                && (access.context.sure || self.extent_of(access).is_some())
                && access.context.loops.last() == depth.first()
                && access.expr.ty.is_arithmetic()
                && !access.address.mentions(&|atom| matches!(atom, Atom::Unknown(_)))
                && moves(access, depth[0])
                && moves(access, sides[0]) != moves(access, sides[1])
                && names(product.step, access.expr)
                && only_reads(self.nest.program, access.expr)
                && !names_any(Node::Expr(access.expr), &changing)
        };
        let reads = self
            .memory
            .trace
            .accesses_of(product.summing)
            .iter()
            .filter(can_be_read_ahead)
            .collect_vec();
        let operand = |read: &&Access<'p>| {
            let alike =
                reads.iter().filter(|it| it.address == read.address && it.expr.ty == read.expr.ty);
            Operand {
                name: read
                    .address
                    .root
                    .origin()
                    .map_or("operand", |var| self.nest.name(var))
                    .into(),
                expr: read.expr,
                nodes: alike.map(|other| other.expr.id).collect(),
                side: usize::from(moves(read, sides[1])),
                lies_along_depth: super::step_of(read, &depth).is_some_and(|step| step.abs() <= 16),
            }
        };
        reads
            .iter()
            .unique_by(|read| (&read.address, &read.bytes))
            .map(operand)
            .take(MOST_OPERANDS)
            .collect()
    }

    /// The bytes that the kernel uses although the loop might not. They must exist.
    fn speculated(&self, product: &Product<'p>) -> Option<Vec<(usize, Poly, Poly)>> {
        (product.mask.is_none() || self.is_straight(product)).then_some(())?;
        let staged = product.operands.iter().map(|it| it.expr);
        let moved = staged.chain(product.places.iter().map(|(place, _)| place.expr)).collect_vec();
        let is_moved = |it: &&Access| {
            product.mask.is_some()
                || moved
                    .iter()
                    .any(|whole| Node::Expr(whole).any_expr(|part| part.id == it.expr.id))
        };
        let accesses = self.memory.trace.accesses_of(product.summing).iter();
        let unsure = accesses
            .filter(|it| !it.context.sure && !self.memory.hoists.moves(it))
            .filter(is_moved);
        let extents = unsure.map(|it| self.extent_of(it)).collect::<Option<Vec<_>>>()?;
        Some(extents.into_iter().unique().collect())
    }

    /// The buffer of an access, and the offset and size of all that it may use there.
    fn extent_of(&self, access: &Access) -> Option<(usize, Poly, Poly)> {
        let (offset, root) = (&access.address.offset, &access.address.root);
        let buffer = self
            .memory
            .buffer_of(root)
            .filter(|at| self.is_plain_buffer(&self.memory.buffers[*at]))?;
        let is_affine =
            offset.atoms().all(|it| matches!(it, Atom::Counter(_)) || !it.mentions(&Atom::varies));
        let ends = |it: &crate::analysis::bounds::Bounds| {
            Some((it.lowest(offset)?, it.highest(&(offset + &access.bytes))?))
        };
        let (low, high) = self.memory.with_bounds(ends).filter(|_| is_affine && access.exact)?;
        Some((buffer, low.clone(), &high - &low))
    }

    fn is_light(&self, product: &Product) -> bool {
        let (mut count, mut is_plain) = (0, true);
        Node::Stmt(product.step).each_stmt(|inner| is_plain &= !inner.is_loop());
        Node::Stmt(product.step).each_expr(|expr| {
            count += 1;
            is_plain &= expr.as_call().is_none();
        });
        let sides = product.operands.iter().map(|operand| operand.side).sorted().collect_vec();
        is_plain
            && count <= LIGHT_STEP
            && product.places.len() + product.expanded.len() == 1
            && sides == [0, 1]
    }
}

/// The statements among which a cell's first loop stands, and the branch around those if there is one.
fn unmasked(cell: &[Stmt]) -> Option<(&[Stmt], Option<Mask<'_>>)> {
    let has_loop = |stmt: &Stmt| {
        let mut found = false;
        Node::Stmt(stmt).each_stmt(|it| found |= it.is_loop());
        found
    };
    let at = cell.iter().position(has_loop)?;
    let StmtKind::If { then, otherwise, .. } = &cell[at].kind else {
        return cell[at].is_loop().then_some((cell, None));
    };
    let otherwise = otherwise.as_deref().into_iter().chain(&cell[at + 1..]).collect();
    Some((
        then.unwrapped().as_list(),
        Some(Mask { branch: &cell[at], before: &cell[..at], otherwise }),
    ))
}

fn accumulates(program: &crate::ir::Program, step: &Stmt, place: &Place) -> bool {
    let updates = crate::analysis::idioms::accumulations(program, step);
    let is_updated = |id: &NodeId| {
        updates
            .iter()
            .any(|(node, it)| same(it.target, place.expr) && node.any_expr(|part| part.id == *id))
    };
    place.nodes.iter().filter(|id| Node::Stmt(step).any_expr(|it| it.id == **id)).all(is_updated)
}

fn jumps(code: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(code)
        .each_stmt(|stmt| found |= matches!(stmt.kind, StmtKind::Continue | StmtKind::Break));
    found
}

fn moves(access: &Access, with: LoopId) -> bool {
    access.address.mentions(&|atom| *atom == Atom::Counter(with))
}

fn names(code: &Stmt, expr: &Expr) -> bool {
    Node::Stmt(code).any_expr(|part| part.id == expr.id)
}
