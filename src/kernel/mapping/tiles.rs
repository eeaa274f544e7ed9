//! Gives each thread a small block of two spread loops, so that what neighbouring iterations both
//! read is loaded once. Every iteration still does its own arithmetic in its own order.

use rustc_hash::FxHashSet;

use super::sums::Sum;
use super::{Level, Mapper, Mapping};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, LoopId};
use crate::kernel::ir::Axis;
use crate::kernel::mapping::sums::Store;
use crate::sema::ir::{BinaryOp, IntType, Node, Stmt, StmtKind, Type, VarId};

/// Rows and columns of a thread's block, and the iterations from which blocks still fill a device.
const PRODUCT: ([i128; 2], i128) = ([8, 4], 400_000);
const STENCIL: ([i128; 2], i128) = ([4, 1], 1 << 20);
/// A stencil with more accesses than this has enough loads in flight already.
const MOST_STENCIL_ACCESSES: usize = 32;

#[derive(Clone, Debug)]
pub struct Tile<'p> {
    /// The outer of the two loops.
    pub outer: &'p Stmt,
    /// The loops on y and on x.
    pub loops: [Canonical<'p>; 2],
    pub size: [i128; 2],
    pub body: &'p Stmt,
    /// The position in the body of a loop that the whole block runs together, and its sums.
    pub product: Option<(usize, Vec<Sum<'p>>)>,
    /// None of these may be negative.
    pub needs: Vec<Poly>,
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_tiles(
        &self,
        levels: &[Level<'p>],
        plain: &Mapping<'p>,
    ) -> Option<Mapping<'p>> {
        let [.., outer, inner] = levels else { return None };
        let (&[outer], &[inner]) = (&outer.loops[..], &inner.loops[..]) else { return None };
        let (first, second) = (Canonical::of(outer)?, Canonical::of(inner)?);
        let is_plain = plain.singles.is_empty()
            && self.memory.scratch.is_empty()
            && self.memory.atomics.is_empty();
        let is_box = first.body.unwrapped().id == inner.id
            && !self.header_uses(&second, &[first.var].into_iter().collect());
        (is_plain && is_box && self.counts_plainly(&first) && self.counts_plainly(&second))
            .then_some(())?;
        let (loops, stmts) = match (plain.axes[&outer.id], plain.axes[&inner.id]) {
            (Axis::Y, Axis::X) => ([first, second], [outer, inner]),
            (Axis::X, Axis::Y) => ([second, first], [inner, outer]),
            _ => return None,
        };
        let mut tile = Tile {
            outer,
            loops,
            size: STENCIL.0,
            body: second.body,
            product: None,
            needs: Vec::new(),
        };
        let least = self
            .as_product(&mut tile, &self.ids(&stmts))
            .map(|()| PRODUCT.1)
            .or(self.is_stencil(second.body).then_some(STENCIL.1))?;
        let points = plain
            .threads
            .iter()
            .fold(Poly::constant(1), |product, threads| &product * &threads.count);
        tile.needs.push(&points + -least);
        tile.needs.retain(|need| need.as_constant().is_none_or(|need| need < 0));
        tile.needs.iter().all(|need| need.as_constant().is_none()).then(|| tiled(plain, tile))
    }

    fn counts_plainly(&self, form: &Canonical) -> bool {
        let is_narrow =
            matches!(self.nest.program[form.var].ty, Type::Int(int) if int != IntType::SIZE);
        is_narrow && form.step.is_none() && form.ascends() && form.relation != BinaryOp::Ne
    }

    fn header_uses(&self, form: &Canonical, vars: &FxHashSet<VarId>) -> bool {
        form.header_exprs().any(|expr| {
            Node::Expr(expr).any_expr(|part| part.as_var().is_some_and(|var| vars.contains(&var)))
        })
    }

    fn is_stencil(&self, body: &Stmt) -> bool {
        let accesses = self.memory.trace.accesses_of(body);
        let neighbours = |access: &Access| {
            accesses
                .iter()
                .filter(|other| {
                    !other.writes
                        && other.address.root == access.address.root
                        && other.address != access.address
                })
                .count()
        };
        let is_shared_read = |access: &&Access| {
            !access.writes && self.memory.region_of(&access.address.root).is_some()
        };
        let mut has_loop = false;
        Node::Stmt(body).each_stmt(|stmt| has_loop |= stmt.is_loop());
        !has_loop
            && accesses.len() <= MOST_STENCIL_ACCESSES
            && accesses.iter().filter(is_shared_read).any(|access| neighbours(access) >= 2)
    }

    /// Makes it the tile of a loop that only sums what rows and columns of the block read alike.
    fn as_product(&self, tile: &mut Tile<'p>, ids: &[LoopId]) -> Option<()> {
        let (trace, stmts) = (self.memory.trace, tile.body.as_list());
        let at = stmts.iter().position(Stmt::is_loop)?;
        let (form, id) = (Canonical::of(&stmts[at])?, trace.loop_of(&stmts[at])?);
        let (sums, accesses) = (self.sums_of(&stmts[at]), trace.accesses_of(&stmts[at]));
        let has = |access: &Access, id: LoopId| {
            access.address.mentions(&|atom| *atom == Atom::Counter(id))
        };
        let is_reused = |by: LoopId, across: LoopId| {
            accesses.iter().any(|read| has(read, id) && has(read, by) && !has(read, across))
        };
        let only_sums = accesses
            .iter()
            .all(|access| !access.writes || sums.iter().any(|sum| sum.takes_over(access)))
            && (1..=2).contains(&sums.len())
            && sums.iter().all(|sum| !matches!(sum.store, Store::Array(..)));
        let trips = trace[id].trips.as_ref().filter(|trips| {
            trace[id].completes && !trips.mentions(&|atom| self.memory.is_late(atom))
        })?;
        (only_sums
            && is_reused(ids[0], ids[1])
            && is_reused(ids[1], ids[0])
            && self.splits_at(tile, at, &form, &sums))
        .then_some(())?;
        (tile.size, tile.product) = (PRODUCT.0, Some((at, sums)));
        tile.needs.push(trips + -1);
        Some(())
    }

    /// Whether nothing but the sums passes into the loop or out of it.
    fn splits_at(&self, tile: &Tile<'p>, at: usize, form: &Canonical, sums: &[Sum]) -> bool {
        let (program, stmts) = (self.nest.program, tile.body.as_list());
        let set_in =
            |stmt| assigned_in(Node::Stmt(stmt)).into_iter().chain(declared_in(Node::Stmt(stmt)));
        let mut own: FxHashSet<VarId> = stmts[..=at].iter().flat_map(set_in).collect();
        own.retain(|var| {
            !matches!(self.roles.role(*var), Some(crate::kernel::roles::Role::Memory))
        });
        let is_confined = |var: &VarId| {
            let crosses = |stmt: &Stmt| Liveness::of(*var).is_live_after(stmt, tile.body);
            let is_carried = *var != form.var
                && !declared_in(Node::Stmt(form.body)).contains(var)
                && Liveness::of(*var).is_exposed_in(form.body)
                && assigned_in(Node::Stmt(form.body)).contains(var);
            program[*var].ty.is_scalar()
                && !self.roles.is_folded(*var)
                && (sums.iter().any(|sum| sum.is_in(*var))
                    || !(is_carried || stmts[at.saturating_sub(1)..=at].iter().any(crosses)))
        };
        let mut jumps = false;
        Node::Stmt(tile.body)
            .each_stmt(|stmt| jumps |= matches!(stmt.kind, StmtKind::Continue | StmtKind::Break));
        let varying = own.iter().copied().chain(tile.loops.map(|each| each.var)).collect();
        !jumps && own.iter().all(is_confined) && !self.header_uses(form, &varying)
    }
}

fn tiled<'p>(plain: &Mapping<'p>, tile: Tile<'p>) -> Mapping<'p> {
    let mut mapping = plain.clone();
    for (axis, size) in [Axis::Y, Axis::X].into_iter().zip(tile.size) {
        for threads in mapping.threads.iter_mut().filter(|threads| threads.axis == axis) {
            threads.count =
                Poly::op(Op::C(BinaryOp::Div), &threads.count + (size - 1), Poly::constant(size));
        }
    }
    mapping.description += &format!(", {} by {} for each thread", tile.size[0], tile.size[1]);
    Mapping { needs: tile.needs.clone(), tile: Some(tile), ..mapping }
}
