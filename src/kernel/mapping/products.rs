//! Tiles for a sum over what rows and columns read alike, as in a matrix product. A group copies
//! slices of those operands into its own memory, and each thread keeps a block of sums in registers.
//! The summing loop may stand inside the loop over columns, or around it.

use itertools::Itertools;

use super::sums::{Store, Sum};
use super::tiles::{Tile, Work, names_any};
use super::{GROUP_BYTES, Mapper, Mapping};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::only_reads;
use crate::analysis::idioms::same;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{Access, LoopId};
use crate::ir::{Expr, Node, NodeId, Stmt, StmtKind, VarId};

/// The threads along each side of a group.
const SIDE: i128 = 16;
/// A thread's block, the depth of a slice, and the iterations from which it pays.
const SMALL: (i128, i128, i128) = (4, 16, 160_000);
const LARGE: (i128, i128, i128) = (8, 8, 1_000_000);
const MOST_OPERANDS: usize = 4;
/// A step with more expressions leaves no registers for the large block.
const LIGHT_STEP: usize = 64;

#[derive(Clone, Debug)]
pub struct Product<'p> {
    /// What each cell does before the summing loop, in one of its iterations, and after it.
    pub before: Vec<&'p Stmt>,
    pub step: Vec<&'p Stmt>,
    pub after: Vec<&'p Stmt>,
    pub summing: &'p Stmt,
    pub sums: Vec<Sum<'p>>,
    pub operands: Vec<Operand<'p>>,
    /// The iterations in a slice.
    pub depth: i128,
}

/// A value that all cells of one row, or of one column, read in the same step.
#[derive(Clone, Debug)]
pub struct Operand<'p> {
    pub expr: &'p Expr,
    pub nodes: Vec<NodeId>,
    /// Which of the tile's loops it depends on.
    pub side: usize,
    /// Successive steps read adjacent memory.
    pub lies_along_depth: bool,
}

impl<'p> Mapper<'_, 'p> {
    /// `rest` is the outer loop's code after its leads, and holds the `inner` loops.
    pub(super) fn as_products(
        &self,
        tile: &Tile<'p>,
        rest: &'p [Stmt],
        inner: &[&'p Stmt],
        plain: &Mapping<'p>,
    ) -> Vec<Mapping<'p>> {
        let mut tile = tile.clone();
        let found = match (rest, inner) {
            ([only], [inner]) if only.id == inner.id => self.sum_inside(&mut tile, inner),
            _ => self.sum_around(&mut tile, rest, inner),
        };
        let Some(mut product) = found.filter(|product| self.can_tile(&tile, product)) else {
            return Vec::new();
        };
        self.start_in_registers(&mut product);
        if self.has_groups {
            product.operands = self.operands(&tile, &product);
        }
        let sizes = if self.is_light(&product) { &[SMALL, LARGE][..] } else { &[SMALL] };
        sizes.iter().filter_map(|size| self.sized(plain, &tile, &product, *size)).collect()
    }

    fn sized(
        &self,
        plain: &Mapping<'p>,
        tile: &Tile<'p>,
        product: &Product<'p>,
        shape @ (size, mut depth, least_points): (i128, i128, i128),
    ) -> Option<Mapping<'p>> {
        let slices = |depth| product.operands.len() as i128 * depth * (size * SIDE + 2) * 8;
        while slices(depth) > GROUP_BYTES - self.group_bytes_taken {
            depth /= 2;
        }
        (size * depth >= SIDE).then_some(())?;
        let work = Work::Product(Product { depth, ..product.clone() });
        let tile = Tile { size: [size; 2], work, ..tile.clone() };
        let needs = self.trips_between(product.summing, 1)?.to_vec();
        let side = if self.has_groups { SIDE } else { 1 };
        let mapping = self.tiled(plain, tile, side, least_points, needs)?;
        let group = self.has_groups.then_some([SIDE; 2]);
        Some(Mapping { group, fills_a_unit: shape == LARGE, ..mapping })
    }

    /// `for j { before; for k step; after }`
    fn sum_inside(&self, tile: &mut Tile<'p>, inner: &'p Stmt) -> Option<Product<'p>> {
        let stmts = Canonical::of(inner)?.body.unwrapped().as_list();
        let at = stmts.iter().position(Stmt::is_loop)?;
        let (summing, mut before) = (&stmts[at], Vec::new());
        let sums = self.sums_of(summing);
        for stmt in &stmts[..at] {
            let leads = [&tile.leads[..], &[stmt]].concat();
            match self.are_leads(&leads, tile.outer, &tile.loops) {
                true => tile.leads = leads,
                false => before.push(stmt),
            }
        }
        let (step, after) = (vec![Canonical::of(summing)?.body], stmts[at + 1..].iter().collect());
        Some(Product { before, step, after, summing, sums, operands: Vec::new(), depth: 0 })
    }

    /// `for j before; for k { leads; for j step } for j after`, where all count alike.
    fn sum_around(
        &self,
        tile: &mut Tile<'p>,
        rest: &'p [Stmt],
        inner: &[&'p Stmt],
    ) -> Option<Product<'p>> {
        let is_inner = |stmt: &Stmt| inner.iter().any(|each| each.id == stmt.id);
        let (at, summing) =
            rest.iter().enumerate().filter(|(_, it)| !is_inner(it)).exactly_one().ok()?;
        let (across, leads) = Canonical::of(summing)?.body.unwrapped().as_list().split_last()?;
        let is_plain = |lead: &Stmt| matches!(lead.kind, StmtKind::Decl(_) | StmtKind::Expr(_));
        let are_alike = inner.iter().all(|each| self.count_alike(each, across));
        (is_inner(across) && are_alike && leads.iter().all(is_plain)).then_some(())?;
        let counter = [Canonical::of(across)?.var].into_iter().collect();
        (!leads.iter().any(|lead| names_any(Node::Stmt(lead), &counter))).then_some(())?;
        *tile.loops.iter_mut().find(|each| is_inner(each))? = across;
        let body = |stmt: &'p Stmt| Canonical::of(stmt).map(|form| form.body);
        Some(Product {
            before: rest[..at].iter().filter_map(body).collect(),
            step: leads.iter().chain(body(across)).collect(),
            after: rest[at + 1..].iter().filter_map(body).collect(),
            summing,
            sums: self.sums_across(summing, across),
            operands: Vec::new(),
            depth: 0,
        })
    }

    fn count_alike(&self, one: &Stmt, other: &Stmt) -> bool {
        let (Some(a), Some(b)) = (Canonical::of(one), Canonical::of(other)) else { return false };
        let (of_a, of_b) = (&self.nest.program[a.var], &self.nest.program[b.var]);
        let are_namesakes =
            a.declares_var && b.declares_var && of_a.name == of_b.name && of_a.ty == of_b.ty;
        (a.var == b.var || are_namesakes)
            && (a.relation, a.step.is_none(), a.subtracts)
                == (b.relation, b.step.is_none(), b.subtracts)
            && same(a.first, b.first)
            && same(a.bound, b.bound)
            && self.trips_of(one) == self.trips_of(other)
    }

    fn can_tile(&self, tile: &Tile<'p>, product: &Product<'p>) -> bool {
        let (sums, accesses) = (&product.sums, self.memory.trace.accesses_of(product.summing));
        let (depth, sides) = (self.ids(&[product.summing]), self.ids(&tile.loops));
        let is_reused = |by: usize| {
            let alike = |read: &Access| moves(read, sides[by]) && !moves(read, sides[1 - by]);
            accesses.iter().any(|read| moves(read, depth[0]) && alike(read))
        };
        let is_summed = |access: &Access| sums.iter().any(|sum| sum.takes_over(access));
        let mut jumps = false;
        Node::Stmt(tile.outer)
            .each_stmt(|stmt| jumps |= matches!(stmt.kind, StmtKind::Continue | StmtKind::Break));
        let counters =
            tile.loops.iter().chain([&product.summing]).filter_map(|it| Canonical::of(it));
        !jumps
            && tile
                .loops
                .iter()
                .chain([&product.summing])
                .all(|it| self.is_fixed_loop(it, tile.outer))
            && counters.map(|form| self.nest.name(form.var)).all_unique()
            && (1..=2).contains(&sums.len())
            && sums.iter().all(|sum| !matches!(sum.store, Store::Array(..)))
            && accesses.iter().all(|access| !access.writes || is_summed(access))
            && is_reused(0)
            && is_reused(1)
            && self.passes_only_sums(tile, product)
    }

    /// Whether nothing but the sums passes from one part of a cell's work to another.
    fn passes_only_sums(&self, tile: &Tile, product: &Product) -> bool {
        let Some(summing) = Canonical::of(product.summing) else { return false };
        let is_counter =
            |var| tile.loops.iter().any(|it| Canonical::of(it).is_some_and(|it| it.var == var));
        let is_confined = |var: &VarId| {
            let is_read_by = |stmt: &&Stmt| Liveness::of(*var).is_exposed_in(stmt);
            let is_carried = *var != summing.var && is_read_by(&summing.body);
            self.nest.program[*var].ty.is_scalar()
                && !self.roles.is_folded(*var)
                && (is_counter(*var)
                    || product.sums.iter().any(|sum| sum.is_in(*var))
                    || !(is_carried || product.after.iter().any(is_read_by)))
        };
        let own = product.before.iter().chain([&product.summing]);
        let has_private_memory = own
            .clone()
            .flat_map(|stmt| self.memory.trace.accesses_of(stmt))
            .any(|access| access.writes && self.memory.region_of(&access.address.root).is_none());
        !has_private_memory && self.set_in(own.copied()).iter().all(is_confined)
    }

    /// A sum in memory that is named alike before the loop is kept in its register there too.
    fn start_in_registers(&self, product: &mut Product<'p>) {
        let trace = self.memory.trace;
        let region = |access: &Access| self.memory.region_of(&access.address.root);
        for sum in &mut product.sums {
            let summed = trace.accesses_of(product.summing).iter().find(|it| sum.takes_over(it));
            let (Some(summed), Store::Place(target, nodes)) = (summed, &mut sum.store) else {
                continue;
            };
            let all = product.before.iter().flat_map(|stmt| trace.accesses_of(stmt));
            let early = all.filter(|access| region(access) == region(summed)).collect_vec();
            let is_named = |access: &&Access| {
                same(access.expr, target) && product.before.iter().any(|it| names(it, access.expr))
            };
            if early.iter().all(is_named) {
                nodes.extend(early.iter().map(|access| access.expr.id));
            }
        }
    }

    fn operands(&self, tile: &Tile<'p>, product: &Product<'p>) -> Vec<Operand<'p>> {
        let (depth, sides) = (self.ids(&[product.summing]), self.ids(&tile.loops));
        let changing = self.set_in(product.step.iter().copied());
        let can_be_read_ahead = |access: &&Access<'p>| {
            let is_unknown = |atom: &Atom| matches!(atom, Atom::Unknown(_));
            self.reads_input(access)
                && access.exact
                && access.context.sure
                && access
                    .context
                    .loops
                    .last()
                    .is_some_and(|id| depth.contains(id) || sides.contains(id))
                && access.expr.ty.is_arithmetic()
                && !access.address.mentions(&is_unknown)
                && moves(access, depth[0])
                && moves(access, sides[0]) != moves(access, sides[1])
                && product.step.iter().any(|stmt| names(stmt, access.expr))
                && only_reads(self.nest.program, access.expr)
                && !names_any(Node::Expr(access.expr), &changing)
        };
        let reads = self.memory.trace.accesses_of(product.summing).iter().filter(can_be_read_ahead);
        let reads = reads.collect_vec();
        let distinct = reads.iter().unique_by(|read| (&read.address, &read.bytes));
        let operand = |read: &&Access<'p>| {
            let alike =
                reads.iter().filter(|it| it.address == read.address && it.expr.ty == read.expr.ty);
            Operand {
                expr: read.expr,
                nodes: alike.map(|other| other.expr.id).collect(),
                side: usize::from(moves(read, sides[1])),
                lies_along_depth: super::step_of(read, &depth).is_some_and(|step| step.abs() <= 16),
            }
        };
        distinct.map(operand).take(MOST_OPERANDS).collect()
    }

    fn is_light(&self, product: &Product) -> bool {
        let (mut count, mut is_plain) = (0, true);
        for stmt in &product.step {
            Node::Stmt(stmt).each_stmt(|inner| is_plain &= !inner.is_loop());
            Node::Stmt(stmt).each_expr(|expr| {
                count += 1;
                is_plain &= expr.as_call().is_none();
            });
        }
        let sides = product.operands.iter().map(|operand| operand.side).sorted().collect_vec();
        is_plain && count <= LIGHT_STEP && product.sums.len() == 1 && sides == [0, 1]
    }
}

fn moves(access: &Access, with: LoopId) -> bool {
    access.address.mentions(&|atom| *atom == Atom::Counter(with))
}

fn names(code: &Stmt, expr: &Expr) -> bool {
    Node::Stmt(code).any_expr(|part| part.id == expr.id)
}
