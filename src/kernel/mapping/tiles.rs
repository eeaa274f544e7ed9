//! Gives each thread a small block of two spread loops, so that what neighbouring iterations both
//! read is loaded once. Every iteration still does its own arithmetic in its own order.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::products::Product;
use super::{Level, Mapper, Mapping};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::{Access, Address, Root};
use crate::ir::{BinaryOp, Node, Stmt, StmtKind, VarId};
use crate::kernel::ir::Axis;
use crate::kernel::roles::Role;

const STENCIL: [i128; 2] = [4, 1];
/// The iterations from which a stencil's blocks still fill a device.
const LEAST_STENCIL_POINTS: i128 = 1 << 20;
/// A stencil with more accesses than this has enough loads in flight already.
const MOST_STENCIL_ACCESSES: usize = 32;
/// Tiled loops count their iterations in an `int`, and stride past the end.
const MOST_TRIPS: i128 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Tile<'p> {
    /// The outer of the two loops.
    pub outer: &'p Stmt,
    /// The loops on y and on x.
    pub loops: [&'p Stmt; 2],
    /// The rows and columns of a thread's block.
    pub size: [i128; 2],
    /// Statements that only name values, and so can be repeated wherever a cell needs them.
    pub leads: Vec<&'p Stmt>,
    pub work: Work<'p>,
}

#[derive(Clone, Debug)]
pub enum Work<'p> {
    Stencil(&'p Stmt),
    Product(Product<'p>),
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_tiles(&self, levels: &[Level<'p>], plain: &Mapping<'p>) -> Vec<Mapping<'p>> {
        let Some((tile, rest)) = self.tile_of(levels, plain) else { return Vec::new() };
        let mut mappings = self.as_products(&tile, rest, &levels[levels.len() - 1].loops, plain);
        if mappings.is_empty() && rest.len() == 1 && plain.axes.contains_key(&rest[0].id) {
            mappings.extend(self.as_stencil(tile, plain));
        }
        mappings
    }

    /// The last two levels as a stencil, and the outer loop's statements after its leads.
    fn tile_of(&self, levels: &[Level<'p>], plain: &Mapping) -> Option<(Tile<'p>, &'p [Stmt])> {
        let [.., outer, inner] = levels else { return None };
        let (&[outer], &[inner, ..]) = (&outer.loops[..], &inner.loops[..]) else { return None };
        let stmts = Canonical::of(outer)?.body.unwrapped().as_list();
        let (leads, rest) = stmts.split_at(stmts.iter().position(Stmt::is_loop)?);
        let loops = match (plain.axes[&outer.id], plain.axes[&inner.id]) {
            (Axis::Y, Axis::X) => [outer, inner],
            (Axis::X, Axis::Y) => [inner, outer],
            _ => return None,
        };
        let is_plain = plain.singles.is_empty()
            && self.memory.scratch.is_empty()
            && self.memory.atomics.is_empty()
            && self.has_distinct_names(outer);
        let (leads, work) = (leads.iter().collect_vec(), Work::Stencil(Canonical::of(inner)?.body));
        let is_box = self.is_fixed_loop(outer, outer) && self.is_fixed_loop(inner, outer);
        (is_plain && is_box && self.are_leads(&leads, outer, &[outer]))
            .then_some((Tile { outer, loops, size: STENCIL, leads, work }, rest))
    }

    /// Whether it counts up by one, and the same way throughout `scope`.
    pub(super) fn is_fixed_loop(&self, stmt: &Stmt, scope: &Stmt) -> bool {
        let varying = self.set_in([scope]);
        Canonical::of(stmt).is_some_and(|form| {
            let is_plain = form.step.is_none() && form.ascends() && !form.subtracts;
            is_plain
                && self.nest.program[form.var].ty.is_integer()
                && self.trips_of(stmt).is_some()
                && !form.header_exprs().any(|expr| names_any(Node::Expr(expr), &varying))
        })
    }

    pub(super) fn trips_of(&self, stmt: &Stmt) -> Option<&Poly> {
        let run = &self.memory.trace[self.memory.trace.loop_of(stmt)?];
        let is_late = |atom: &Atom| self.memory.is_late(atom);
        run.trips.as_ref().filter(|trips| run.completes && !trips.mentions(&is_late))
    }

    /// The thread's own variables that the statements give a value.
    pub(super) fn set_in<'s>(&self, stmts: impl IntoIterator<Item = &'s Stmt>) -> FxHashSet<VarId> {
        let mut vars = FxHashSet::default();
        for stmt in stmts {
            vars.extend(assigned_in(Node::Stmt(stmt)));
            Node::Stmt(stmt).each_stmt(|inner| {
                if let StmtKind::Decl(all) = &inner.kind {
                    vars.extend(all.iter().filter(|each| each.init.is_some()).map(|each| each.var));
                }
            });
        }
        vars.retain(|var| !matches!(self.roles.role(*var), Some(Role::Memory)));
        vars
    }

    /// Whether each statement sets scalars that nothing else in `scope` does, from values that
    /// depend on nothing in it but the counters of `around` and the statements before it.
    pub(super) fn are_leads(&self, stmts: &[&Stmt], scope: &Stmt, around: &[&Stmt]) -> bool {
        let Some(body) = Canonical::of(scope).map(|form| form.body) else { return false };
        let mut unknown = self.set_in([body]);
        around.iter().filter_map(|each| Canonical::of(each)).for_each(|form| {
            unknown.remove(&form.var);
        });
        stmts.iter().all(|stmt| {
            let own = self.set_in([*stmt]);
            unknown.retain(|var| !own.contains(var));
            let is_named_once = |var: &VarId| {
                self.nest.program[*var].ty.is_scalar()
                    && !self.nest.facts.pointers.is_address_taken(*var)
                    && !Liveness::of(*var).is_exposed_in(body)
                    && times_set(body, *var) == times_set(stmt, *var)
            };
            self.only_names_values(stmt)
                && own.iter().all(is_named_once)
                && !names_any(Node::Stmt(stmt), &unknown)
        })
    }

    fn only_names_values(&self, stmt: &Stmt) -> bool {
        let acts = |expr: &crate::ir::Expr| {
            expr.as_call().is_some() || expr.as_var().is_some_and(|var| self.roles.is_folded(var))
        };
        matches!(stmt.kind, StmtKind::Decl(_) | StmtKind::Expr(_) | StmtKind::Empty)
            && !Node::Stmt(stmt).any_expr(acts)
            && self.memory.trace.accesses_of(stmt).iter().all(|access| self.reads_input(access))
    }

    /// Whether it reads memory that the loop never writes.
    pub(super) fn reads_input(&self, access: &Access) -> bool {
        let region = self.memory.region_of(&access.address.root);
        !access.writes && region.map_or(access.stable, |at| !self.memory.regions[at].is_written())
    }

    /// A tile gathers declarations in one scope, where none may hide another variable. Only the
    /// counters of loops keep to themselves.
    fn has_distinct_names(&self, code: &Stmt) -> bool {
        let (mut vars, mut counters) = (declared_in(Node::Stmt(code)), FxHashSet::default());
        Node::Stmt(code).each_expr(|expr| vars.extend(expr.as_var()));
        Node::Stmt(code).each_stmt(|stmt| {
            counters.extend(Canonical::of(stmt).filter(|it| it.declares_var).map(|it| it.var));
        });
        let program = self.nest.program;
        let named = vars.into_iter().filter(|var| program[*var].hidden.is_none());
        let by_name = named.into_group_map_by(|var| self.nest.name(*var));
        by_name
            .values()
            .all(|alike| alike.len() == 1 || alike.iter().all(|var| counters.contains(var)))
    }

    fn as_stencil(&self, tile: Tile<'p>, plain: &Mapping<'p>) -> Option<Mapping<'p>> {
        let Work::Stencil(body) = tile.work else { return None };
        let accesses = self.memory.trace.accesses_of(body);
        let row = Atom::Counter(self.memory.trace.loop_of(tile.loops[0])?);
        let reads = || accesses.iter().filter(|it| !it.writes && !it.expr.ty.is_pointer());
        let is_read_again = |read: &Access| {
            reads().any(|other| is_in_next_row(&read.address, &other.address, &row))
        };
        let values = || accesses.iter().filter(|access| !access.expr.ty.is_pointer());
        let mut has_loop = false;
        Node::Stmt(body).each_stmt(|stmt| has_loop |= stmt.is_loop());
        let counters = tile.loops.map(|stmt| Canonical::of(stmt).map(|it| self.nest.name(it.var)));
        (!has_loop
            && counters[0] != counters[1]
            && values().count() <= MOST_STENCIL_ACCESSES
            && reads().any(is_read_again))
        .then(|| self.tiled(plain, tile, 1, LEAST_STENCIL_POINTS, Vec::new()))?
    }

    /// `side` threads along each axis work together. `None` if what it needs cannot hold.
    pub(super) fn tiled(
        &self,
        plain: &Mapping<'p>,
        tile: Tile<'p>,
        side: i128,
        least_points: i128,
        mut needs: Vec<Poly>,
    ) -> Option<Mapping<'p>> {
        let mut mapping = plain.clone();
        let points = plain.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        needs.insert(0, &points + -least_points);
        for (at, axis) in [Axis::Y, Axis::X].into_iter().enumerate() {
            let (trips, span) = (self.trips_of(tile.loops[at])?, tile.size[at] * side);
            needs.extend(self.trips_between(tile.loops[at], (span / 2).max(1))?);
            let groups = Poly::op(Op::C(BinaryOp::Div), trips + (span - 1), Poly::constant(span));
            mapping.threads.iter_mut().find(|each| each.axis == axis)?.count = &groups * side;
        }
        mapping.description += &format!(", {} by {} for each thread", tile.size[0], tile.size[1]);
        Mapping { tile: Some(tile), ..mapping }.needing(needs)
    }

    /// That a loop has at least `least` iterations, and no more than an `int` can stride over.
    pub(super) fn trips_between(&self, stmt: &Stmt, least: i128) -> Option<[Poly; 2]> {
        self.trips_of(stmt).map(|trips| [trips + -least, &-trips + MOST_TRIPS])
    }
}

/// Whether `next` may be what `address` will be a row or two on. Rows that wrap around are unknown.
fn is_in_next_row(address: &Address, next: &Address, row: &Atom) -> bool {
    match (&address.root, &next.root, address.offset.linear_in(row)) {
        (root, same, Some((step, _))) if root == same => {
            let distance = &next.offset - &address.offset;
            let is_computed = |atom: &Atom| matches!(atom, Atom::Unknown(_) | Atom::Op(..));
            !distance.is_zero()
                && (distance == step || distance == &step * 2 || distance.atoms().any(is_computed))
        }
        (Root::Loaded { from, .. }, Root::Loaded { from: next, .. }, _) => {
            is_in_next_row(from, next, row)
        }
        _ => false,
    }
}

pub(super) fn names_any(code: Node, vars: &FxHashSet<VarId>) -> bool {
    code.any_expr(|part| part.as_var().is_some_and(|var| vars.contains(&var)))
}

fn times_set(code: &Stmt, var: VarId) -> usize {
    let mut count = 0;
    Node::Stmt(code).each_expr(|expr| {
        count += usize::from(expr.written_place().and_then(|it| it.enclosing_var()) == Some(var));
    });
    Node::Stmt(code).each_stmt(|stmt| {
        if let StmtKind::Decl(vars) = &stmt.kind {
            count += vars.iter().filter(|each| each.var == var && each.init.is_some()).count();
        }
    });
    count
}
