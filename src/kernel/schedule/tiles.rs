//! What the recipes that tile two spread loops have in common.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cost::Faster;
use super::windows::{MOST_ACCESSES, Window};
use super::{Level, Mapper, Mapping};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::assigned_in;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Op, Poly};
use crate::analysis::symbolic::Access;
use crate::ir::{BinaryOp, Node, Stmt, StmtKind, VarId};
use crate::kernel::ir::Axis;
use crate::kernel::roles::Role;

/// Split loops count their iterations in an `int`, and stride past the end.
pub(super) const MOST_TRIPS: i128 = 1 << 30;

/// Two loops over a box, with nothing between them but leads.
pub(super) struct Tile<'p> {
    pub outer: &'p Stmt,
    pub inner: &'p Stmt,
    /// The same two: those on y and on x.
    pub loops: [&'p Stmt; 2],
    /// Statements that only name values, and so can be repeated wherever a cell needs them.
    pub leads: Vec<&'p Stmt>,
}

impl<'p> Mapper<'_, 'p> {
    pub(super) fn with_tiles(&self, levels: &[Level<'p>], plain: &Mapping<'p>) -> Vec<Mapping<'p>> {
        let tile = self.tile_of(levels, plain);
        let products = tile.iter().flat_map(|it| self.as_products(it, plain)).collect_vec();
        if !products.is_empty() {
            return products;
        }
        let stencil = tile.as_ref().and_then(|it| self.as_stencil(it, plain));
        let is_small = |tile: &Tile| {
            let window = self.window_in(tile.inner).filter(Window::is_constant);
            window.is_some_and(|it| it.accesses(&self.values_of(tile.inner)) <= MOST_ACCESSES)
        };
        if stencil.is_some() && tile.as_ref().is_some_and(is_small) {
            return Vec::from_iter(stencil);
        }
        let filter =
            self.as_small_filter(levels, plain).or_else(|| self.as_long_filter(levels, plain));
        let is_constant = |it: &Tile| self.window_in(it.inner).is_some_and(|it| it.is_constant());
        let is_rival = filter.is_some() && tile.as_ref().is_some_and(is_constant);
        let stencil = stencil.map(|it| Mapping {
            faster: if is_rival { Faster::Possibly } else { it.faster },
            ..it
        });
        let windows = filter.into_iter().chain(stencil).collect_vec();
        let transposition =
            tile.filter(|_| windows.is_empty()).and_then(|it| self.as_transposition(&it, plain));
        windows.into_iter().chain(transposition).collect()
    }

    fn tile_of(&self, levels: &[Level<'p>], plain: &Mapping) -> Option<Tile<'p>> {
        let [.., outer, inner] = levels else { return None };
        let (&[outer], &[inner]) = (&outer.loops[..], &inner.loops[..]) else { return None };
        let (last, leads) = Canonical::of(outer)?.body.unwrapped().as_list().split_last()?;
        let loops = match (plain.axes[&outer.id], plain.axes[&inner.id]) {
            (Axis::Y, Axis::X) => [outer, inner],
            (Axis::X, Axis::Y) => [inner, outer],
            _ => return None,
        };
        let is_plain = plain.singles.is_empty()
            && self.memory.scratch.is_empty()
            && self.memory.atomics.is_empty();
        let is_box = last.id == inner.id
            && self.is_fixed_loop(outer, outer)
            && self.is_fixed_loop(inner, outer);
        let leads = leads.iter().collect_vec();
        (is_plain && is_box && self.are_leads(&leads, outer, &[outer])).then_some(Tile {
            outer,
            inner,
            loops,
            leads,
        })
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
        let varies_in_launch = |atom: &Atom| self.memory.varies_in_launch(atom);
        run.trips.as_ref().filter(|trips| run.completes && !trips.mentions(&varies_in_launch))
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
        let buffer = self.memory.buffer_of(&access.address.root);
        !access.writes && buffer.map_or(access.stable, |at| !self.memory.buffers[at].is_written())
    }

    /// The grid for these `cells` in each thread, of which `side` along each axis work together. `None` if what it needs cannot hold.
    pub(super) fn tiled(
        &self,
        plain: &Mapping<'p>,
        tile: &Tile<'p>,
        cells: [i128; 2],
        side: i128,
        least_points: i128,
        mut needs: Vec<Poly>,
    ) -> Option<Mapping<'p>> {
        let mut mapping = plain.clone();
        let points = plain.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        needs.insert(0, &points + -least_points);
        for (at, axis) in [Axis::Y, Axis::X].into_iter().enumerate() {
            let (trips, span) = (self.trips_of(tile.loops[at])?, cells[at] * side);
            needs.extend(self.trips_between(tile.loops[at], (span / 2).max(1))?);
            let groups = Poly::op(Op::C(BinaryOp::Div), trips + (span - 1), Poly::constant(span));
            mapping.threads.iter_mut().find(|each| each.axis == axis)?.count = &groups * side;
        }
        mapping.description += &format!(", {} by {} for each thread", cells[0], cells[1]);
        mapping.needing(needs)
    }

    /// That a loop has at least `least` iterations, and no more than an `int` can stride over.
    pub(super) fn trips_between(&self, stmt: &Stmt, least: i128) -> Option<[Poly; 2]> {
        self.trips_of(stmt).map(|trips| [trips + -least, &-trips + MOST_TRIPS])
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
