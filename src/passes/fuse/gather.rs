//! Spells out what some statements do as plain loops, tests and assignments: callees are inlined,
//! and the directives erased. Each loop sums into a total of its own, which the next statement merges.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::erase_team::{can_drop, declare_inside};
use super::super::shape::{any_stmt, prepend, size};
use super::super::{Context, Unproven, require};
use super::Ending;
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, is_pure, only_reads};
use crate::analysis::idioms::{accumulations, mentions, reduction_of};
use crate::analysis::liveness::{Liveness, is_scratch_everywhere};
use crate::analysis::partials::are_alike;
use crate::analysis::sites::Arrival;
use crate::analysis::steps::Exit;
use crate::ir::*;

pub(super) type Checked<T = ()> = Result<T, Unproven>;

/// No fused body is larger, so there is no use in going on.
const MOST_EXPRESSIONS: usize = 4000;

#[derive(Default)]
pub(super) struct Gathered {
    pub code: Vec<Stmt>,
    /// The worksharing constructs that its loops come from.
    pub members: Vec<NodeId>,
    pub callees: Vec<FunctionId>,
    pub totals: Vec<(VarId, ReductionOp)>,
    /// The scalars that nothing outside can name. `code` does not declare them.
    pub locals: FxHashSet<VarId>,
    pub privatised: Vec<VarId>,
    /// All its loops' counters are named after this one.
    pub counter: Option<VarId>,
    /// As in [`Scalars`].
    pub stops: Option<VarId>,
    pub tested: Vec<VarId>,
}

/// Who runs the code at hand.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Alone,
    Team,
    OneOfTeam,
}

pub(super) struct Gatherer<'a, 'p> {
    pub cx: &'a Context<'a, 'p>,
    pub found: Gathered,
    pub frame: Frame,
    runner: Runner,
    /// The locals of which each thread has its own.
    per_thread: FxHashSet<VarId>,
    expressions: usize,
}

/// The function whose statements are being copied.
pub(super) struct Frame {
    pub function: FunctionId,
    /// What stands for its variables.
    pub values: FxHashMap<VarId, Expr>,
    /// Those of its regions that lie in memory.
    pub private_memory: Vec<VarId>,
}

pub(super) fn gather(cx: &Context, stmts: &[Stmt], ending: Ending) -> Checked<Gathered> {
    let runner = if cx.site.arrival() == Arrival::Team { Runner::Team } else { Runner::Alone };
    let (found, per_thread, expressions) = Default::default();
    let frame = Frame::of(cx.site.function);
    let mut gatherer = Gatherer { cx, found, frame, runner, per_thread, expressions };
    let mut code = Vec::new();
    for stmt in stmts {
        // Later statements may name what these declare.
        if let StmtKind::Decl(vars) = &stmt.kind {
            gatherer.declarations(vars, false, &mut code)?;
        } else {
            gatherer.statement(stmt, &mut code)?;
        }
    }
    if let Ending::Tests(exit) = ending {
        gatherer.exit(exit, &mut code)?;
    }
    // Only a loop that is surely reached shows that the whole team is here.
    require(runner == Runner::Alone || code.iter().any(Stmt::is_loop), "no loop is sure to run")?;
    Ok(Gathered { code, ..gatherer.found })
}

impl Frame {
    pub fn of(function: FunctionId) -> Frame {
        Frame { function, values: FxHashMap::default(), private_memory: Vec::new() }
    }
}

impl Gatherer<'_, '_> {
    pub fn statement(&mut self, stmt: &Stmt, out: &mut Vec<Stmt>) -> Checked {
        match &stmt.kind {
            StmtKind::Empty => Ok(()),
            StmtKind::Block(stmts) => stmts.iter().try_for_each(|it| self.statement(it, out)),
            StmtKind::Decl(vars) => self.declarations(vars, true, out),
            StmtKind::Expr(expr) => {
                let own = self.value(expr, out)?;
                self.emit(own, out)
            }
            StmtKind::If { test, then, otherwise } => {
                let test = self.value(test, out)?;
                require(assigned_in(Node::Expr(&test)).is_empty(), "a test sets a variable")?;
                let then = Box::new(self.arm(then)?);
                let otherwise = otherwise.as_ref().map(|it| self.arm(it)).transpose()?;
                let otherwise = otherwise.map(Box::new);
                out.push(self.cx.build.stmt(StmtKind::If { test, then, otherwise }));
                Ok(())
            }
            StmtKind::Omp(construct) => self.construct(stmt, construct, out),
            StmtKind::For(_)
            | StmtKind::While { .. }
            | StmtKind::DoWhile { .. }
            | StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(_)
            | StmtKind::Extents(..)
            | StmtKind::Opaque(_) => Err(Unproven("other code stands between the loops")),
        }
    }

    fn exit(&mut self, Exit { test, outcome }: Exit, out: &mut Vec<Stmt>) -> Checked {
        let build = self.cx.build;
        require(only_reads(self.cx.program, test), "the test has effects")?;
        Node::Expr(test).each_expr(|it| self.found.tested.extend(it.as_var()));
        let stops = build.temporary("stops", Type::INT);
        self.found.stops = Some(stops);
        self.found.locals.insert(stops);
        let [if_true, if_false] = [outcome, !outcome].map(|it| build.int(it.into()));
        let value = build.choose(self.value(test, out)?, if_true, if_false);
        self.assign(stops, value, out)
    }

    fn arm(&mut self, stmt: &Stmt) -> Checked<Stmt> {
        let mut stmts = Vec::new();
        self.statement(stmt, &mut stmts)?;
        Ok(self.cx.build.block(stmts))
    }

    fn declarations(
        &mut self,
        vars: &[Declared],
        are_hidden: bool,
        out: &mut Vec<Stmt>,
    ) -> Checked {
        let unusual = || Unproven("a declaration is not that of a plain local");
        for &Declared { var, ref init } in vars {
            let declared = &self.cx.program[var];
            let is_plain = declared.storage.is_automatic()
                && !(declared.is_volatile || declared.ends_unseen || declared.is_constructed)
                && !matches!(declared.hidden, Some(Hidden::Length { .. }))
                && (declared.ty.is_scalar() || init.is_none());
            is_plain.then_some(()).ok_or_else(unusual)?;
            if !declared.ty.is_scalar() {
                self.frame.private_memory.extend((self.runner == Runner::Team).then_some(var));
                continue;
            }
            let own = if are_hidden { self.replace_by_local(var) } else { var };
            match init {
                Some(Init::Value(value)) => {
                    let value = self.value(value, out)?;
                    self.assign(own, value, out)?;
                }
                Some(Init::List(_)) => return Err(unusual()),
                None => {}
            }
        }
        Ok(())
    }

    pub fn replace_by_local(&mut self, var: VarId) -> VarId {
        let (build, declared) = (self.cx.build, &self.cx.program[var]);
        let own = build.temporary(&declared.name, declared.ty.clone());
        self.found.locals.insert(own);
        self.per_thread.extend((self.runner == Runner::Team).then_some(own));
        self.frame.values.insert(var, build.var(own));
        own
    }

    pub fn assign(&mut self, var: VarId, value: Expr, out: &mut Vec<Stmt>) -> Checked {
        let (build, ty) = (self.cx.build, self.cx.program[var].ty.clone());
        let value = Box::new(build.convert(value, &ty));
        self.emit(build.expr(ExprKind::Assign(Box::new(build.var(var)), value), ty), out)
    }

    /// What all threads do must concern only their own variables, and what one does only shared ones.
    fn emit(&mut self, expr: Expr, out: &mut Vec<Stmt>) -> Checked {
        let fits = |var: &VarId| self.is_per_thread(*var) == (self.runner == Runner::Team);
        require(assigned_in(Node::Expr(&expr)).iter().all(fits), "the threads act differently")?;
        out.extend((!is_pure(self.cx.program, &expr)).then(|| self.cx.build.evaluate(expr)));
        Ok(())
    }

    fn is_per_thread(&self, var: VarId) -> bool {
        match self.found.locals.contains(&var) {
            true => self.per_thread.contains(&var),
            false => self.cx.site.is_thread_owned(self.cx.program, var),
        }
    }

    /// A copy of `expr` for the caller. The callees that it needs go to `out`.
    pub fn value(&mut self, expr: &Expr, out: &mut Vec<Stmt>) -> Checked<Expr> {
        let is_private =
            |it: &Expr| self.frame.private_memory.iter().any(|var| it.as_var() == Some(*var));
        require(!Node::Expr(expr).any_expr(is_private), "a thread's array is used between loops")?;
        let mut own = self.cx.build.copy(expr);
        NodeMut::Expr(&mut own).edit_exprs(|it| self.substitute(it));
        self.inline_calls(&mut own, true, out)?;
        Ok(own)
    }

    fn substitute(&self, expr: &mut Expr) {
        match expr.as_var().and_then(|var| self.frame.values.get(&var)) {
            // What is known of the node holds for the local too.
            Some(local) if local.as_var().is_some_and(|it| self.found.locals.contains(&it)) => {
                expr.kind = local.kind.clone()
            }
            Some(value) => *expr = self.cx.build.copy(value),
            None => drop_indirection(expr),
        }
    }

    fn construct(&mut self, stmt: &Stmt, construct: &Construct, out: &mut Vec<Stmt>) -> Checked {
        use LeafKind::{Barrier, For, Master, Parallel, Simd, Single};
        require(
            construct.problem.is_none() && !construct.skipped,
            "a directive is not understood",
        )?;
        let kinds =
            construct.leaves.iter().map(|it| it.kind).filter(|it| *it != Simd).collect_vec();
        match (self.runner, &kinds[..], &construct.body) {
            (Runner::Alone, [Parallel, For], Some(body)) | (Runner::Team, [For], Some(body)) => {
                self.worksharing(stmt, construct, body.unwrapped(), out)
            }
            (Runner::Alone, [Parallel], Some(body)) => {
                self.region(construct, body, Runner::Team, out)
            }
            (Runner::Team, [Single | Master], Some(body)) => {
                self.region(construct, body, Runner::OneOfTeam, out)
            }
            (Runner::Team, [Barrier], _) => Ok(()),
            _ => Err(Unproven("it holds a construct of another kind")),
        }
    }

    fn region(
        &mut self,
        construct: &Construct,
        body: &Stmt,
        runner: Runner,
        out: &mut Vec<Stmt>,
    ) -> Checked {
        let is_plain = |it: &Clause| !is_reduction(it) && can_drop(self.cx, it, body);
        require(construct.clauses().all(is_plain), "a clause needs the team")?;
        let outside = (self.runner, self.frame.values.clone(), self.frame.private_memory.clone());
        self.runner = runner;
        for var in privates(construct) {
            match self.is_in_memory(var) {
                true => self.frame.private_memory.push(var),
                false => drop(self.replace_by_local(var)),
            }
        }
        self.statement(body, out)?;
        (self.runner, self.frame.values, self.frame.private_memory) = outside;
        Ok(())
    }

    fn is_in_memory(&self, var: VarId) -> bool {
        !self.cx.program[var].ty.is_scalar() || self.cx.facts.pointers.is_address_taken(var)
    }

    fn worksharing(
        &mut self,
        stmt: &Stmt,
        construct: &Construct,
        written: &Stmt,
        out: &mut Vec<Stmt>,
    ) -> Checked {
        let cx = self.cx;
        self.expressions += size(written);
        require(self.expressions <= MOST_EXPRESSIONS, "the loops are too large")?;
        let counter = Canonical::of(written).ok_or(Unproven("a loop does not count"))?.var;
        let is_plain = |it: &Clause| is_reduction(it) || can_drop(cx, it, written);
        require(construct.clauses().all(is_plain), "a clause needs the team")?;
        let is_shared_out = |it: &Stmt| it.as_construct().is_some_and(|it| it.has(LeafKind::For));
        require(!any_stmt(written, is_shared_out), "a loop holds another directive's")?;
        let mut code = cx.build.copy_stmt(written);
        let merges = self.sum_apart(construct, written, &mut code)?;
        self.declare_scalars(stmt, construct, written, &mut code)?;
        self.declare_memory(construct, written, &mut code)?;
        self.name_counter(counter, &mut code);
        code.edit_exprs(|it| self.substitute(it));
        self.found.members.push(stmt.id);
        out.extend([code].into_iter().chain(merges));
        Ok(())
    }

    /// Gives each reduction of a loop its total, and returns the statements that merge them.
    fn sum_apart(
        &mut self,
        construct: &Construct,
        written: &Stmt,
        code: &mut Stmt,
    ) -> Checked<Vec<Stmt>> {
        let (cx, mut merges) = (self.cx, Vec::new());
        for clause in construct.clauses() {
            let Clause::Reduction { op, items, inscan } = clause else { continue };
            for Item { base, sections } in items {
                let is_kept = |var: &VarId| {
                    let own = reduction_of(cx.program, written, *var);
                    !(*inscan || self.is_in_memory(*var) || matches!(op, ReductionOp::Declared(_)))
                        && sections.is_empty()
                        && base.ty.is_arithmetic()
                        && own.is_some_and(|own| are_alike(&own, op))
                };
                let var =
                    base.as_var().filter(is_kept).ok_or(Unproven("a reduction is unusual"))?;
                // A clause is copied to each leaf that takes it.
                if mentions(code, var) == 0 {
                    continue;
                }
                let name = format!("{}_total", cx.program[var].name);
                let total = cx.build.temporary(&name, base.ty.clone());
                code.rename(var, total);
                let updates = accumulations(cx.program, written);
                let takes_nan =
                    updates.iter().any(|(_, it)| it.takes_nan && it.target.as_var() == Some(var));
                let mut merge = merge(cx.build, op, [var, total], takes_nan);
                merge.edit_exprs(|it| self.substitute(it));
                merges.push(merge);
                self.found.totals.push((total, op.clone()));
            }
        }
        Ok(merges)
    }

    /// Moves into the loop the scalars that it sets, none of which may outlive an iteration.
    fn declare_scalars(
        &self,
        stmt: &Stmt,
        construct: &Construct,
        written: &Stmt,
        code: &mut Stmt,
    ) -> Checked {
        let (cx, declared) = (self.cx, declared_in(Node::Stmt(code)));
        let counter = Canonical::of(written).filter(|_| !construct.has(LeafKind::Simd));
        let is_outer = |var: &VarId| {
            cx.program[*var].ty.is_scalar()
                && !declared.contains(var)
                && self.found.totals.iter().all(|(total, _)| total != var)
        };
        for var in assigned_in(Node::Stmt(code)).into_iter().filter(is_outer).sorted() {
            let is_private =
                privates(construct).contains(&var) || counter.is_some_and(|it| it.var == var);
            let is_fresh = !Liveness::of(var).is_exposed_in(written) && !self.is_in_memory(var);
            let is_gone = is_fresh && (is_private || self.is_dead_after(var, stmt));
            require(is_gone, "a scalar outlives an iteration")?;
            declare_inside(cx, code, var);
        }
        Ok(())
    }

    fn is_dead_after(&self, var: VarId, stmt: &Stmt) -> bool {
        let (cx, function) = (self.cx, self.frame.function);
        let mut bodies = cx.program[function].definition.iter().map(|it| &it.body);
        (cx.program[var].storage.is_automatic() || is_scratch_everywhere(cx.facts, var, function))
            && !cx.program[var].is_thread_local
            && bodies.all(|body| !Liveness::of(var).is_live_after(stmt, body))
    }

    /// The same for private arrays. The planner proves that an iteration writes what it reads of them.
    fn declare_memory(
        &mut self,
        construct: &Construct,
        written: &Stmt,
        code: &mut Stmt,
    ) -> Checked {
        let cx = self.cx;
        let is_confined = |var: &VarId| {
            let mut bodies = cx.program[cx.site.function].definition.iter().map(|it| &it.body);
            self.frame.function == cx.site.function
                && cx.site.is_thread_owned(cx.program, *var)
                && bodies.all(|body| mentions(body, *var) == mentions(cx.site.stmt, *var))
        };
        let declared = declared_in(Node::Stmt(written));
        let listed = privates(construct).into_iter().filter(|it| self.is_in_memory(*it));
        let own = cx.written_memory(written).into_iter().filter(is_confined);
        let all = listed.chain(own).chain(self.frame.private_memory.clone()).unique();
        let all =
            all.filter(|it| mentions(written, *it) > 0 && !declared.contains(it)).collect_vec();
        for var in all {
            let info = &cx.program[var];
            let is_movable = info.storage.is_automatic()
                && !(info.is_constructed || info.ty.is_scalar())
                && cx.program.size_of(&info.ty).is_some();
            let body = code.loop_body_mut().filter(|_| is_movable);
            let body = body.ok_or(Unproven("a thread's array may outlive an iteration"))?;
            prepend(cx.build, body, vec![cx.build.declare(var, None)]);
            self.found.privatised.push(var);
        }
        Ok(())
    }

    fn name_counter(&mut self, written: VarId, code: &mut Stmt) {
        let Some((var, first)) = Canonical::of(code).map(|it| (it.var, it.first.clone())) else {
            return;
        };
        let model = *self.found.counter.get_or_insert(written);
        let like = self.cx.build.namesake(model, self.cx.program[var].ty.clone());
        code.rename(var, like);
        if let StmtKind::For(header) = &mut code.kind {
            header.init = self.cx.build.declare(like, Some(first));
        }
    }
}

fn is_reduction(clause: &Clause) -> bool {
    matches!(clause, Clause::Reduction { .. })
}

fn privates(construct: &Construct) -> Vec<VarId> {
    let lists = construct.clauses().filter(|it| matches!(it, Clause::Private(_)));
    lists.flat_map(Clause::privatised).collect()
}

/// `*&place` as `place`.
pub(super) fn drop_indirection(expr: &mut Expr) {
    if let ExprKind::Deref(pointer) = &expr.kind
        && let ExprKind::AddressOf(place) = &pointer.kind
        && place.ty == expr.ty
    {
        *expr = (**place).clone();
    }
}

/// Takes a total into its variable, as `OMP2GPU_REDUCE` does.
fn merge(build: Builder, op: &ReductionOp, [var, total]: [VarId; 2], takes_nan: bool) -> Stmt {
    let (own, new) = (|| build.var(var), || build.var(total));
    let extreme = |beats| {
        let test = match takes_nan {
            true => {
                let stays = Box::new(build.binary(beats, own(), new()));
                build.expr(ExprKind::Unary(UnaryOp::Not, stays), Type::INT)
            }
            false => build.binary(beats, new(), own()),
        };
        build.when(test, build.assign(own(), new()))
    };
    let op = match op {
        ReductionOp::Min | ReductionOp::Fmin => return extreme(BinaryOp::Lt),
        ReductionOp::Max | ReductionOp::Fmax => return extreme(BinaryOp::Gt),
        ReductionOp::Add | ReductionOp::Declared(_) => BinaryOp::Add,
        ReductionOp::Mul => BinaryOp::Mul,
        ReductionOp::BitAnd => BinaryOp::BitAnd,
        ReductionOp::BitOr => BinaryOp::BitOr,
        ReductionOp::BitXor => BinaryOp::BitXor,
        ReductionOp::And => BinaryOp::And,
        ReductionOp::Or => BinaryOp::Or,
    };
    build.assign(own(), build.binary(op, own(), new()))
}
