//! Proves that partial results only pass through an array of slots, one for each thread, on their
//! way to a serial loop that merges them all. One thread may then be given the parts of all.

use itertools::Itertools;

use super::canonical::Canonical;
use super::effects::{assigned_in, declared_in};
use super::facts::Facts;
use super::idioms::{Combine, Update, mentions, same};
use super::partials::{Merged, are_alike};
use super::schedule::Schedule;
use super::selection::Selection;
use super::sites::Site;
use super::threads::{Threads, is_thread_number};
use crate::ir::{
    BinaryOp, Expr, ExprKind, Init, Length, Node, ReductionOp, Stmt, StmtKind, Type, VarId,
};

/// A parallel region and the block that holds it, both as lists of statements.
pub struct Slots<'a, 'p> {
    facts: &'a Facts<'p>,
    threads: &'a Threads,
    site: &'a Site<'p>,
    region: &'p Stmt,
    before: &'p [Stmt],
    after: &'p [Stmt],
}

/// The loop that merges some slots: into other places, or into the first of them.
struct Merge<'p> {
    form: Canonical<'p>,
    is_in_place: bool,
}

impl<'a, 'p> Slots<'a, 'p> {
    /// `None` unless the loop stands directly in a region, and so runs once in it.
    pub fn around(facts: &'a Facts<'p>, threads: &'a Threads, site: &'a Site<'p>) -> Option<Self> {
        let outer = *site.enclosing.last()?;
        let region = outer.as_construct()?.body.as_ref()?;
        let function = &facts.program[site.function].definition.as_ref()?.body;
        let mut sides = None;
        Node::Stmt(function).each_stmt(|block| {
            let StmtKind::Block(list) = &block.kind else { return };
            let at = list.iter().position(|it| it.id == outer.id);
            sides = sides.or(at.map(|at| (&list[..at], &list[at + 1..])));
        });
        let (before, after) = sides?;
        let is_direct = region.as_list().iter().any(|it| it.id == site.stmt.id);
        (is_direct && site.enclosing.len() == 1 && !function.holds_named_label()).then_some(Slots {
            facts,
            threads,
            site,
            region,
            before,
            after,
        })
    }

    /// For a variable that the loop reduces by `op`.
    pub fn merge_reduction(&self, var: VarId, op: &ReductionOp) -> Option<Merged> {
        let slots = self.slots_of(var)?;
        let merge = self.merge_of(&[slots])?;
        let update = Update::of_stmt(self.facts.program, merge.form.body)?;
        let part = update.operand?.without_implicit_casts();
        // A slot that holds its own thread's sum need not hold that of all.
        let is_right = update.reduction().is_some_and(|it| are_alike(op, &it))
            && !update.takes_nan
            && !(merge.is_in_place && update.combine == Combine::Op(BinaryOp::Sub))
            && (!part.ty.is_integer() || part.ty == update.target.ty)
            && self.moves(&merge, slots, update.target, part);
        is_right.then_some(Merged(()))
    }

    /// Ties go to the earliest candidate in the loop and in the merge, so blocks must be in order.
    pub fn merge_selection(&self, selection: &Selection<'p>) -> Option<Merged> {
        let (best, relation) = strict_rank(selection.tests.first()?, &selection.parts)?;
        let kept = selection.parts.iter().map(|(place, _)| self.slots_of(place.as_var()?));
        let kept: Vec<VarId> = kept.collect::<Option<_>>()?;
        let merge = self.merge_of(&kept)?;
        let StmtKind::If { test, then, otherwise: None } = &merge.form.body.unwrapped().kind else {
            return None;
        };
        let parts: Vec<_> = then.as_list().iter().map(assignment).collect::<Option<_>>()?;
        let moved = |(to, from): &(&Expr, &Expr)| {
            kept.iter().position(|slots| to.ty == from.ty && self.moves(&merge, *slots, to, from))
        };
        let (ranked, merged_by) = strict_rank(test, &parts)?;
        let is_right = matches!(Schedule::of(self.site), Schedule::Static { chunk: None })
            && selection.tests.len() == 1
            && parts.iter().map(moved).sorted().eq((0..kept.len()).map(Some))
            && parts.iter().array_combinations().all(|[a, b]| !same(a.0, b.0))
            && (moved(&parts[ranked]), merged_by) == (Some(best), relation)
            && self.starts_alike(selection.parts[best].0.as_var()?);
        is_right.then_some(Merged(()))
    }

    /// The array in which every thread stores `var` after the loop, if that is its only other use.
    fn slots_of(&self, var: VarId) -> Option<VarId> {
        let (program, pointers) = (self.facts.program, &self.facts.pointers);
        let later = self.region.as_list().iter().skip_while(|it| it.id != self.site.stmt.id);
        let stores = later.filter(|it| self.threads.together.contains(&it.id));
        let (slot, _) = stores.filter_map(assignment).find(|(_, it)| it.as_var() == Some(var))?;
        let (slots, index) = element(slot)?;
        let is_own_number =
            |id| self.threads.ids.contains(&id) && self.site.is_thread_owned(program, id);
        let is_number = index.as_var().is_some_and(is_own_number)
            || index.as_call().is_some_and(|(callee, _)| is_thread_number(&program[callee]));
        let is_right = is_number
            && slot.ty == program[var].ty
            && declared_in(Node::Stmt(self.region)).contains(&var)
            && mentions(self.region, var) == mentions(self.site.stmt, var) + 1
            && mentions(self.region, slots) == 1
            && program[slots].storage.is_automatic()
            && initialiser(self.before, slots).is_some()
            && !self.site.is_thread_owned(program, slots)
            && !pointers.is_address_taken(var)
            && !pointers.is_address_taken(slots);
        is_right.then_some(slots)
    }

    /// The first use of `arrays` after the region, if it covers them and only its result is read.
    fn merge_of(&self, arrays: &[VarId]) -> Option<Merge<'p>> {
        let program = self.facts.program;
        let uses = |stmt: &Stmt| arrays.iter().map(|it| mentions(stmt, *it)).sum::<usize>();
        let mut users = self.after.iter().filter(|it| uses(it) > 0);
        let form = Canonical::of(users.next()?)?;
        let is_in_place = program.constant_int(form.first).filter(|it| (0..=1).contains(it))? == 1;
        let reads_only_result = |stmt: &Stmt| {
            let mut results = 0;
            Node::Stmt(stmt).each_expr(|it| {
                results += arrays.iter().filter(|slots| self.is_first(it, **slots)).count()
            });
            is_in_place && results == uses(stmt)
        };
        let is_right = (form.relation, form.step.is_none(), form.subtracts)
            == (BinaryOp::Lt, true, false)
            && !assigned_in(Node::Stmt(form.body)).contains(&form.var)
            && arrays.iter().all(|slots| self.is_length_of(form.bound, *slots))
            && users.all(reads_only_result);
        is_right.then_some(Merge { form, is_in_place })
    }

    fn is_length_of(&self, bound: &Expr, array: VarId) -> bool {
        let (program, bound) = (self.facts.program, bound.without_implicit_casts());
        let Type::Array(_, length) = &program[array].ty else { return false };
        let stays = |var: VarId| {
            let mut code = self.before.iter().chain([self.region]).chain(self.after);
            self.facts.is_unaliased_local(var)
                && code.all(|it| !assigned_in(Node::Stmt(it)).contains(&var))
        };
        match length {
            Length::Fixed { value, .. } => program.constant_int(bound) == Some((*value).into()),
            Length::Variable(hidden) => {
                let given = hidden.as_var().and_then(|it| initialiser(self.before, it)?);
                matches!(given, Some(Init::Value(given)) if same(given, bound))
                    && bound.as_var().is_some_and(stays)
            }
            Length::Incomplete => false,
        }
    }

    /// Whether the merge takes `from` out of `slots` in turn, and keeps it in one place, `to`.
    fn moves(&self, merge: &Merge, slots: VarId, to: &Expr, from: &Expr) -> bool {
        let in_turn = element(from).map(|(array, index)| (array, index.as_var()));
        let is_one_place =
            if merge.is_in_place { self.is_first(to, slots) } else { to.as_var().is_some() };
        is_one_place && in_turn == Some((slots, Some(merge.form.var)))
    }

    fn is_first(&self, place: &Expr, slots: VarId) -> bool {
        element(place).is_some_and(|(array, index)| {
            array == slots && self.facts.program.constant_int(index) == Some(0)
        })
    }

    fn starts_alike(&self, var: VarId) -> bool {
        let differs = |part: &Expr| {
            part.as_var().is_some_and(|it| self.site.is_thread_owned(self.facts.program, it))
                || matches!(part.kind, ExprKind::Call(..) | ExprKind::Opaque(..))
        };
        let start = initialiser(self.region.as_list(), var).flatten();
        matches!(start, Some(Init::Value(start)) if !Node::Expr(start).any_expr(differs))
    }
}

/// For `candidate < kept` or `>`: which of the `parts` it compares, and how.
fn strict_rank(test: &Expr, parts: &[(&Expr, &Expr)]) -> Option<(usize, BinaryOp)> {
    let ExprKind::Binary(op @ (BinaryOp::Lt | BinaryOp::Gt), a, b) =
        &test.without_implicit_casts().kind
    else {
        return None;
    };
    let part = |new, old| parts.iter().position(|(to, from)| same(from, new) && same(to, old));
    part(a, b).map(|at| (at, *op)).or_else(|| Some((part(b, a)?, op.mirrored())))
}

fn assignment(stmt: &Stmt) -> Option<(&Expr, &Expr)> {
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(to, from), .. }) = &stmt.kind else {
        return None;
    };
    Some((to, from.without_implicit_casts()))
}

fn element(place: &Expr) -> Option<(VarId, &Expr)> {
    let ExprKind::Index(base, index) = &place.kind else { return None };
    let ExprKind::Decay(array) = &base.kind else { return None };
    Some((array.as_var()?, index.without_implicit_casts()))
}

/// `None` unless one of `stmts` declares `var`.
fn initialiser(stmts: &[Stmt], var: VarId) -> Option<Option<&Init>> {
    let mut declared = stmts.iter().flat_map(|stmt| {
        if let StmtKind::Decl(declared) = &stmt.kind { &declared[..] } else { &[] }
    });
    declared.find(|it| it.var == var).map(|it| it.init.as_ref())
}
