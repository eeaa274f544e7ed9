//! Register blocking: gives each thread a box of points on some levels of a nest, and lets them go through
//! the inner loops together. What is the same for all of them, such as a loop's header or a test of an
//! edge, runs once. Any other statement is repeated for each point, which has its own variables.

use rustc_hash::FxHashSet;

use super::super::shape::{outermost, split_declarations};
use super::interior::{Setting, drop_edges};
use super::{Axis, Builtin, Kernel, Term, array_of};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, only_reads};
use crate::ir::*;

/// A loop of which each thread takes so many iterations at once.
#[derive(Clone, Copy)]
pub struct Side {
    pub id: NodeId,
    pub cells: i128,
    /// Without one, each thread goes through all its tiles.
    pub axis: Option<Axis>,
    /// It has just these iterations.
    pub is_whole: bool,
}

pub struct Blocking<'a> {
    /// Nested loops over a box that count up by one. Only statements that name values stand between them.
    pub levels: &'a [NodeId],
    pub sides: &'a [Side],
    /// The inner loops that the points must go through together.
    pub jammed: &'a [NodeId],
    /// The variables that the nest folds. All others that it sets are private scalars.
    pub folded: &'a FxHashSet<VarId>,
}

struct Tiling<'p> {
    side: Side,
    counter: VarId,
    cell: VarId,
    corner: Option<VarId>,
    first: Term<'p>,
    trips: Term<'p>,
}

/// `None` if the points cannot stay together in one of the `jammed` loops.
pub fn block(kernel: &mut Kernel, plan: &Blocking, edges: Option<&Setting>) -> Option<()> {
    let (build, mut leads) = (kernel.build, Vec::new());
    let levels: Vec<_> = plan.levels.iter().map(|id| kernel.find(*id)).collect();
    let (last, outer) = levels.split_last()?;
    for level in outer {
        leads.extend_from_slice(Canonical::of(level)?.body.unwrapped().as_list().split_last()?.1);
    }
    let mut point = build.block([leads, vec![Canonical::of(last)?.body.clone()]].concat());
    split_declarations(build, &mut point);
    let tilings: Vec<_> =
        plan.sides.iter().map(|it| Tiling::of(kernel, *it)).collect::<Option<_>>()?;
    let (inside, tests) = edges
        .map_or((point.clone(), Vec::new()), |it| away_from_edges(kernel, &point, &tilings, it));
    let mut jammer = Jammer::new(build.program, &tilings, plan.folded, &inside)?;
    plan.jammed.iter().all(|it| jammer.together.contains(it)).then_some(())?;
    let mut code = jammer.whole(kernel, &inside);

    let cut = || tilings.iter().filter(|it| !it.side.is_whole);
    let is_whole = cut().map(|it| it.left(kernel).op(BinaryOp::Ge, it.side.cells));
    if let Some(test) = is_whole.chain(tests).reduce(|a, b| a.op(BinaryOp::And, b)) {
        let rest = tilings.iter().rev().fold(point, |body, it| it.one_by_one(kernel, body));
        let [then, otherwise] = [code, rest].map(Box::new);
        code = build.stmt(StmtKind::If { test: test.expr, then, otherwise: Some(otherwise) });
    }
    for mut level in levels.into_iter().rev() {
        code = match tilings.iter().find(|it| it.side.id == level.id) {
            Some(tiling) => tiling.each_tile(kernel, code),
            None => {
                *level.loop_body_mut()? = build.block(vec![code]);
                level
            }
        };
    }
    let code = kernel.continuable(code);
    kernel.replace(plan.levels[0], |_| code.clone());
    kernel.record("block");
    Some(())
}

/// The point without its tests for the edges of the sides, and the tests that a box must pass instead.
fn away_from_edges<'p>(
    kernel: &Kernel<'p>,
    point: &Stmt,
    tilings: &[Tiling<'p>],
    setting: &Setting,
) -> (Stmt, Vec<Term<'p>>) {
    let mut code = tilings.iter().fold(point.clone(), |body, it| {
        let range = [0, it.side.cells, 1].map(|it| kernel.int(it));
        kernel.stride(it.cell, range, vec![it.enter(kernel), body])
    });
    let corners: Vec<_> = tilings.iter().filter_map(|it| it.corner).collect();
    let cells: Vec<_> = tilings.iter().map(|it| it.cell).collect();
    let tests = drop_edges(kernel, &mut code, (&corners, &cells), setting);
    (outermost(&code, |it| it.id == point.id)[0].clone(), tests)
}

impl<'p> Tiling<'p> {
    fn of(kernel: &mut Kernel<'p>, side: Side) -> Option<Self> {
        let stmt = kernel.find(side.id);
        let form = Canonical::of(&stmt)?;
        let name = &kernel.build.program[form.var].name;
        let [cell, corner] =
            ["cell", "corner"].map(|it| kernel.temporary(&format!("{name}_{it}"), Type::INT));
        if form.declares_var {
            kernel.declare_first(form.var);
        } else {
            kernel.declare_outside(form.var, kernel.code.id);
        }
        kernel.bindings.remove(&side.id);
        let (first, trips) = (kernel.term(form.first), kernel.trips(&form));
        Some(Tiling {
            side,
            counter: form.var,
            cell,
            corner: (!side.is_whole).then_some(corner),
            first,
            trips,
        })
    }

    fn corner(&self, kernel: &Kernel<'p>) -> Term<'p> {
        self.corner.map_or(kernel.int(0), |it| kernel.var(it))
    }

    fn left(&self, kernel: &Kernel<'p>) -> Term<'p> {
        &self.trips - self.corner(kernel)
    }

    fn enter(&self, kernel: &Kernel<'p>) -> Stmt {
        kernel.var(self.counter).set(&self.first + (self.corner(kernel) + kernel.var(self.cell)))
    }

    fn one_by_one(&self, kernel: &mut Kernel<'p>, body: Stmt) -> Stmt {
        let (left, cells) = (self.left(kernel), self.side.cells);
        let range = [kernel.int(0), left.below(cells).choose(&left, cells), kernel.int(1)];
        let rest = kernel.stride(self.cell, range, vec![self.enter(kernel), body]);
        kernel.bindings.insert(rest.id, super::Binding::Rolled);
        rest
    }

    fn each_tile(&self, kernel: &mut Kernel<'p>, body: Stmt) -> Stmt {
        let Some(corner) = self.corner else { return body };
        let [thread, threads] = match self.side.axis {
            Some(axis) => [Builtin::Thread(axis), Builtin::Threads(axis)]
                .map(|it| kernel.number(it) * self.side.cells),
            None => [0, self.side.cells].map(|it| kernel.int(it)),
        };
        kernel.stride(corner, [thread, self.trips.clone(), threads], vec![body])
    }
}

struct Jammer<'a, 'p> {
    program: &'p Program,
    tilings: &'a [Tiling<'p>],
    folded: &'a FxHashSet<VarId>,
    /// The variables that differ from point to point, and the statements that run once for all points.
    varying: FxHashSet<VarId>,
    together: FxHashSet<NodeId>,
}

impl<'a, 'p> Jammer<'a, 'p> {
    /// `None` if the points part ways at a jump out of the whole body.
    fn new(
        program: &'p Program,
        tilings: &'a [Tiling<'p>],
        folded: &'a FxHashSet<VarId>,
        point: &Stmt,
    ) -> Option<Self> {
        let varying = tilings.iter().map(|it| it.counter).chain(folded.iter().copied()).collect();
        let mut jammer =
            Jammer { program, tilings, folded, varying, together: FxHashSet::default() };
        loop {
            let known = jammer.varying.len();
            jammer.together.clear();
            jammer.sort(point).then_some(())?;
            if jammer.varying.len() == known {
                return Some(jammer);
            }
        }
    }

    fn is_alike(&self, expr: &Expr) -> bool {
        !Node::Expr(expr).any_expr(|it| it.as_var().is_some_and(|var| self.varying.contains(&var)))
    }

    fn is_common_value(&self, expr: &Expr) -> bool {
        self.is_alike(expr) && only_reads(self.program, expr)
    }

    /// Whether all that a statement does is the same for all points, apart from the statements in it.
    fn is_common(&self, stmt: &Stmt) -> bool {
        if let Some((var, value)) = stmt.as_assignment() {
            !self.varying.contains(&var) && self.is_common_value(value)
        } else if let Some(form) = Canonical::of(stmt) {
            !self.varying.contains(&form.var)
                && form.header_exprs().all(|it| self.is_common_value(it))
        } else if let StmtKind::If { test, .. } = &stmt.kind {
            self.is_common_value(test)
        } else if let StmtKind::Decl(vars) = &stmt.kind {
            vars.iter().all(|it| it.init.is_none() && !self.varying.contains(&it.var))
        } else {
            matches!(
                stmt.kind,
                StmtKind::Block(_) | StmtKind::Empty | StmtKind::Break | StmtKind::Continue
            )
        }
    }

    /// Notes what runs together. Returns whether all points take the same jumps out of `stmt`.
    fn sort(&mut self, stmt: &Stmt) -> bool {
        if !self.is_common(stmt) {
            return self.repeat(stmt);
        }
        let mut agree = true;
        for part in parts(stmt) {
            agree &= self.sort(part);
        }
        self.together.insert(stmt.id);
        match Canonical::of(stmt) {
            // The loop over the points takes a `continue`.
            Some(form) if !agree && !form.body.breaks_out() => _ = self.repeat(form.body),
            Some(_) if !agree => _ = self.repeat(stmt),
            Some(_) | None => {}
        }
        agree || stmt.is_loop()
    }

    fn repeat(&mut self, stmt: &Stmt) -> bool {
        self.varying.extend(&assigned_in(Node::Stmt(stmt)) | &declared_in(Node::Stmt(stmt)));
        Node::Stmt(stmt).each_stmt(|it| _ = self.together.remove(&it.id));
        !stmt.jumps_out()
    }

    /// The code for a whole box.
    fn whole(&mut self, kernel: &mut Kernel<'p>, point: &Stmt) -> Stmt {
        let (build, mut code) = (kernel.build, self.jammed(kernel, point));
        let is_own = |var: &&VarId| {
            self.program[**var].ty.is_scalar()
                && !self.folded.contains(var)
                && self.tilings.iter().all(|it| it.counter != **var)
        };
        let (declared, mut arrays) = (declared_in(Node::Stmt(&code)), Vec::new());
        for &var in itertools::sorted(self.varying.difference(&declared).filter(is_own)) {
            let Var { name, ty, .. } = &self.program[var];
            let ty =
                self.tilings.iter().rev().fold(ty.clone(), |ty, it| array_of(ty, it.side.cells));
            let array = kernel.temporary(&format!("{name}_of_cell"), ty);
            let cell = self
                .tilings
                .iter()
                .fold(kernel.var(array), |array, it| array.at(kernel.var(it.cell)));
            code.edit_exprs(|it| {
                if it.as_var() == Some(var) {
                    it.kind = cell.expr.kind.clone();
                }
            });
            let init = Some(Init::List(Vec::new()));
            arrays.push(build.stmt(StmtKind::Decl(vec![Declared { var: array, init }])));
        }
        build.block([arrays, vec![code]].concat())
    }

    fn jammed(&self, kernel: &mut Kernel<'p>, stmt: &Stmt) -> Stmt {
        let mut stmt = stmt.clone();
        if !self.together.contains(&stmt.id) {
            return self.each_cell(kernel, &[stmt]);
        }
        if let StmtKind::Block(stmts) = &mut stmt.kind {
            let is_own = |it: &Stmt| !self.together.contains(&it.id);
            let runs = stmts.chunk_by(|a, b| is_own(a) && is_own(b));
            *stmts = runs
                .map(|run| {
                    if is_own(&run[0]) {
                        self.each_cell(kernel, run)
                    } else {
                        self.jammed(kernel, &run[0])
                    }
                })
                .collect();
        } else if let StmtKind::If { then, otherwise, .. } = &mut stmt.kind {
            [then].into_iter().chain(otherwise).for_each(|arm| **arm = self.jammed(kernel, arm));
        } else if let Some(body) = stmt.loop_body_mut() {
            *body = self.jammed(kernel, body);
        }
        stmt
    }

    /// Its declarations become assignments, since the variables live on in arrays.
    fn each_cell(&self, kernel: &mut Kernel<'p>, stmts: &[Stmt]) -> Stmt {
        let assigned = |stmt: &Stmt| match (&stmt.kind, stmt.as_assignment()) {
            (StmtKind::Decl(_), Some((var, value))) => {
                Some(kernel.var(var).set(kernel.term(value)))
            }
            (StmtKind::Decl(vars), None) if vars.iter().all(|it| it.init.is_none()) => None,
            _ => Some(stmt.clone()),
        };
        let own: Vec<_> = stmts.iter().filter_map(assigned).collect();
        if own.is_empty() {
            return kernel.build.stmt(StmtKind::Empty);
        }
        let body = self.tilings.iter().map(|it| it.enter(kernel)).chain(own).collect();
        let mut nest = self
            .tilings
            .iter()
            .rev()
            .fold(body, |body, it| vec![kernel.unrolled(it.cell, it.side.cells, body)]);
        nest.swap_remove(0)
    }
}

/// The statements in a block or a branch, or a loop's body.
fn parts(stmt: &Stmt) -> Vec<&Stmt> {
    if let StmtKind::Block(stmts) = &stmt.kind {
        stmts.iter().collect()
    } else if let StmtKind::If { then, otherwise, .. } = &stmt.kind {
        [then].into_iter().chain(otherwise).map(|it| &**it).collect()
    } else {
        Canonical::of(stmt).map(|it| it.body).into_iter().collect()
    }
}
