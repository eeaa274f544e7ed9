//! Computes the elements of a work array where they are read, and so does without the array.
//!
//! A loop that fills a line buffer for the next loop ties their iterations to one thread, or to one
//! block. Once each iteration of the second computes the few slices that it reads, they are free.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::algebra::{Algebra, Range};
use super::contract::{element, without_dimension};
use super::shape::{any_stmt, body_at, drop_unused_declarations, is_tiny, prepend, size};
use super::{Context, Pass, Rewritten, Unproven};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, assigned_in, declared_in, only_reads};
use crate::analysis::idioms::mentions;
use crate::analysis::liveness::Liveness;
use crate::analysis::poly::{Atom, Poly};
use crate::analysis::together::parts_ways;
use crate::ir::*;

pub const PASS: Pass = Pass { name: "recompute", run };

/// Of one buffer, for one iteration.
const MOST_SLICES: usize = 5;
/// The expressions in all copies of one loop's body.
const MOST_CODE: usize = 8000;
const LARGEST_SLICE: u64 = 512;
const MOST_CALLS: usize = 4;
const MOST_TRIES: usize = 32;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (mut latest, mut tried) = (None::<Form>, FxHashSet::default());
    while tried.len() < MOST_TRIES {
        let form = latest.as_ref().unwrap_or(form);
        let body = body_at(&form.code, form.depth).ok_or(Unproven("the loops are not nested"))?;
        let mut arrays = cx.own_memory(&form.code, body).into_iter();
        let is_work =
            |it: &VarId| cx.program[*it].ty.is_array() && cx.program[*it].hidden.is_none();
        let Some(array) = arrays.find(|it| is_work(it) && tried.insert(*it)) else { break };
        latest = without(cx, form, array).or(latest);
    }
    latest.ok_or(Unproven("no loop only fills a line buffer for its neighbours"))
}

/// `form` without `array`, and without the others that are filled along with it.
fn without(cx: &Context, form: &Form, array: VarId) -> Option<Form> {
    let (mut form, mut arrays) = (form.clone(), vec![array]);
    while let Some(&array) = arrays.iter().find(|it| mentions(&form.code, **it) > 0) {
        let (block, at) = first_use(&form.code, array)?;
        let producer = Producer::of(cx, &form, &block.as_list()[at])?;
        // Otherwise an earlier loop would later seem to serve this one's readers.
        let is_first = |it: &VarId| {
            first_use(&form.code, *it).is_some_and(|it| (it.0.id, it.1) == (block.id, at))
        };
        (producer.arrays.contains(&array) && producer.arrays.iter().all(is_first)).then_some(())?;
        arrays.extend(&producer.arrays);
        form = Inliner::new(cx, &form, producer).run(block, at)?;
    }
    drop_unused_declarations(cx, &mut form.code);
    Some(form)
}

/// The innermost block that holds every use of an array, and its first statement with one.
fn first_use(code: &Stmt, array: VarId) -> Option<(&Stmt, usize)> {
    let (all, mut found) = (mentions(code, array), None);
    Node::Stmt(code).walk(&mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let holds_all = mentions(stmt, array) == all;
        found = (holds_all && matches!(stmt.kind, StmtKind::Block(_))).then_some(stmt).or(found);
        holds_all
    });
    Some((found?, found?.as_list().iter().position(|it| mentions(it, array) > 0)?))
}

/// A loop of which each iteration sets one slice of some work arrays, and does nothing else.
struct Producer<'s> {
    stmt: &'s Stmt,
    form: Canonical<'s>,
    arrays: Vec<VarId>,
    /// The scalars that it sets before it reads them, and that nothing reads afterwards.
    temporaries: Vec<VarId>,
}

impl<'s> Producer<'s> {
    fn of(cx: &Context, nest: &Form, stmt: &'s Stmt) -> Option<Self> {
        let (form, code) = (Canonical::of(stmt)?, &nest.code);
        let (body, declared) = (Node::Stmt(form.body), declared_in(Node::Stmt(form.body)));
        let set = assigned_in(body).into_iter().filter(|it| !declared.contains(it)).sorted();
        let (arrays, temporaries): (Vec<_>, Vec<_>) =
            set.partition(|it| cx.program[*it].ty.is_array());
        let is_dead = |var: &VarId| {
            cx.is_own_scalar(*var, code) && !Liveness::of(*var).is_live_after(stmt, code)
        };
        let is_fresh =
            |var: &VarId| *var != form.var && !Liveness::of(*var).is_exposed_in(form.body);
        let is_work = |var: &VarId| cx.is_scratch(*var, code) || cx.scratch.contains(var);
        let acts = |it: &Expr| {
            it.written_place().is_some_and(|it| it.enclosing_var().is_none())
                || it.as_var().is_some_and(|var| cx.program[var].is_volatile)
                || matches!(it.kind, ExprKind::Block(_) | ExprKind::Opaque(..))
                || (matches!(it.kind, ExprKind::Call(..)) && !only_reads(cx.program, it))
        };
        let is_long =
            |it: &Stmt| it.as_construct().is_some() || (it.is_loop() && !is_tiny(cx.program, it));
        (arrays.iter().all(is_work)
            && temporaries.iter().all(|it| is_fresh(it) && is_dead(it))
            && (form.declares_var || is_dead(&form.var))
            && declared.iter().all(|it| cx.program[*it].storage.is_automatic())
            && !body.any_expr(acts)
            && !any_stmt(form.body, is_long)
            && has_cheap_calls(cx, form.body)
            && !parts_ways(form.body))
        .then_some(Producer { stmt, form, arrays, temporaries })
    }
}

fn has_cheap_calls(cx: &Context, body: &Stmt) -> bool {
    let callees = Effects::of(cx.facts, &[Node::Stmt(body)]).callees;
    let bodies = callees.iter().flat_map(|it| &cx.program[*it].definition).map(|it| &it.body);
    let mut calls = 0;
    for code in bodies.clone().chain([body]) {
        Node::Stmt(code).each_expr(|it| calls += usize::from(it.as_call().is_some()));
    }
    calls <= MOST_CALLS && !bodies.into_iter().any(|it| any_stmt(it, Stmt::is_loop))
}

/// How a producer's counter chooses the slice of one array: `step * counter + start`.
struct Slicing {
    dimension: usize,
    step: Poly,
    start: Poly,
}

/// An array, an element of it, and the values of that one's subscripts.
type Use<'s> = (VarId, &'s Expr, Vec<Option<Poly>>);

struct Inliner<'a, 'p> {
    cx: &'a Context<'a, 'p>,
    nest: &'a Form,
    result: Form,
    algebra: Algebra<'a, 'p>,
    producer: Producer<'a>,
    slicings: FxHashMap<VarId, Slicing>,
    /// The variables that change between the producer and its last reader.
    changing: FxHashSet<VarId>,
    copies: usize,
}

impl<'a, 'p> Inliner<'a, 'p> {
    fn new(cx: &'a Context<'a, 'p>, nest: &'a Form, producer: Producer<'a>) -> Self {
        let (slicings, changing, copies) = Default::default();
        let (algebra, result) = (Algebra::new(cx, &nest.code), nest.clone());
        Inliner { cx, nest, result, algebra, producer, slicings, changing, copies }
    }

    /// The producer is statement `at` of `block`. It serves those up to the next that sets its arrays.
    fn run(mut self, block: &'a Stmt, at: usize) -> Option<Form> {
        let (before, after) = (&block.as_list()[..at], &block.as_list()[at + 1..]);
        let arrays = self.producer.arrays.clone();
        let reads = |stmt: &Stmt| arrays.iter().any(|it| mentions(stmt, *it) > 0);
        let sets = |stmt: &Stmt| arrays.iter().any(|it| assigned_in(Node::Stmt(stmt)).contains(it));
        let served = after.iter().take_while(|it| !sets(it)).positions(reads).last()? + 1;
        let (readers, rest) = after.split_at(served);
        self.check_inputs(readers)?;
        let range = self.algebra.range(&self.producer.form).filter(|it| it.ascends)?;
        self.find_slicings()?;
        let mut stmts = before.to_vec();
        for stmt in readers {
            stmts.extend(if reads(stmt) { self.served(stmt, &range)? } else { vec![stmt.clone()] });
        }
        (self.copies * size(self.producer.form.body) <= MOST_CODE).then_some(())?;
        let new = Stmt { kind: StmtKind::Block([&stmts, rest].concat()), ..block.clone() };
        self.result.code = super::shape::with_replaced(&self.nest.code, block.id, &new);
        self.result.guards.extend(self.algebra.guards());
        // Their copies lie inside statements that are delayed themselves.
        self.result.delayed.retain(|id| !any_stmt(self.producer.stmt, |it| it.id == *id));
        Some(self.result)
    }

    /// The variables that the producer reads must stay as they are. The planner sees to its memory.
    fn check_inputs(&mut self, readers: &[Stmt]) -> Option<()> {
        let Producer { stmt, form, temporaries, .. } = &self.producer;
        let code = readers.iter().chain([*stmt]).map(Node::Stmt).collect_vec();
        let effects = Effects::of(self.cx.facts, &code);
        let declared = declared_in(Node::Stmt(stmt));
        let is_own =
            |var: &VarId| *var == form.var || temporaries.contains(var) || declared.contains(var);
        let changes = |var: VarId| {
            effects.assigned.contains(&var) || effects.may_write_through_pointer(self.cx.facts, var)
        };
        let is_stale = |it: &Expr| {
            it.as_var().is_some_and(|var| !it.ty.is_array() && !is_own(&var) && changes(var))
        };
        let is_global = |var: &VarId| {
            !self.cx.program[*var].storage.is_automatic() && self.cx.program[*var].ty.is_scalar()
        };
        // A callee of the producer may read any global.
        let is_plain =
            !readers.iter().any(Stmt::holds_label) && !effects.assigned.iter().any(is_global);
        self.changing = code
            .iter()
            .flat_map(|it| declared_in(*it))
            .chain(effects.assigned.iter().copied())
            .collect();
        (is_plain && !Node::Stmt(stmt).any_expr(is_stale)).then_some(())
    }

    fn is_steady(&self, value: &Poly) -> bool {
        let is_moved = |atom: &Atom| matches!(atom, Atom::Var(var) if self.changing.contains(var) || !self.algebra.is_register(*var));
        !value.mentions(&is_moved)
    }

    /// Each use of the producer's arrays in `stmts`. `None` if one is not that of an element.
    fn uses(&mut self, stmts: &'a [Stmt]) -> Option<Vec<Use<'a>>> {
        let (arrays, mut uses, mut all) = (&self.producer.arrays, Vec::new(), 0);
        self.algebra.in_turn(stmts, &mut |algebra, stmt| {
            Node::Stmt(stmt).each_expr(|expr| {
                let array = expr.subscripted().as_var().filter(|it| arrays.contains(it));
                let is_address = matches!(&expr.kind, ExprKind::AddressOf(it) if it.enclosing_var().is_some_and(|it| arrays.contains(&it)));
                all += usize::from(is_address || (array.is_some() && expr.as_var().is_some()));
                if let Some(array) = array.filter(|_| expr.ty.is_arithmetic()) {
                    let values = expr.subscripts().into_iter().map(|it| algebra.value(it));
                    uses.push((array, expr, values.collect()));
                }
            });
        });
        (uses.len() == all).then_some(uses)
    }

    fn find_slicings(&mut self) -> Option<()> {
        let counter = Atom::Var(self.producer.form.var);
        let uses = self.uses(self.producer.form.body.as_list())?;
        for (array, uses) in uses.into_iter().into_group_map_by(|it| it.0) {
            let slicing = (0..uses[0].2.len()).find_map(|dimension| {
                let index = uses.iter().map(|it| it.2[dimension].as_ref()).all_equal_value();
                let (step, start) = index.ok()??.linear_in(&counter)?;
                (step.as_constant()? != 0 && self.is_steady(&start)).then_some(Slicing {
                    dimension,
                    step,
                    start,
                })
            });
            self.slicings.insert(array, slicing?);
        }
        Some(())
    }

    /// A reader, with the slices that it reads computed before it or in each of its iterations.
    fn served(&mut self, stmt: &'a Stmt, filled: &Range) -> Option<Vec<Stmt>> {
        let form =
            Canonical::of(stmt).filter(|it| !assigned_in(Node::Stmt(it.body)).contains(&it.var));
        let own = form.and_then(|it| Some((it.var, self.algebra.range(&it)?)));
        let body = form.filter(|_| own.is_some()).map_or(stmt, |it| it.body);
        let reads =
            self.uses(if own.is_some() { body.as_list() } else { std::slice::from_ref(stmt) })?;
        let in_all: usize = self.producer.arrays.iter().map(|it| mentions(stmt, *it)).sum();
        (reads.len() == in_all).then_some(())?;
        let mut iterations = Vec::new();
        for (array, read, values) in &reads {
            let Slicing { dimension, step, start } = &self.slicings[array];
            iterations.push((read.id, (values[*dimension].as_ref()? - start).divided_by(step)?));
        }
        let distinct = iterations
            .iter()
            .map(|it| &it.1)
            .unique()
            .sorted_by_key(|it| it.constant_term())
            .collect_vec();
        (distinct.len() <= MOST_SLICES).then_some(())?;
        let (mut prelude, mut slices) = (Vec::new(), FxHashMap::default());
        for iteration in distinct {
            self.require_filled(iteration, own.as_ref(), filled, stmt)?;
            slices.insert(iteration, self.compute(iteration, &mut prelude)?);
        }
        let mut served = stmt.clone();
        self.redirect(&mut served, |read| {
            iterations.iter().find(|it| it.0 == read).map(|it| &slices[&it.1])
        });
        Some(match served.loop_body_mut().filter(|_| own.is_some()) {
            Some(body) => {
                prepend(self.cx.build, body, prelude);
                vec![served]
            }
            None => [prelude, vec![served]].concat(),
        })
    }

    /// The producer must have had this iteration, for every value of the reader's counter.
    fn require_filled(
        &mut self,
        iteration: &Poly,
        own: Option<&(VarId, Range)>,
        filled: &Range,
        reader: &Stmt,
    ) -> Option<()> {
        let ends = match own {
            Some((counter, Range { first, end, ascends })) => {
                let (step, rest) = iteration.linear_in(&Atom::Var(*counter))?;
                step.as_constant()?;
                let last = end + if *ascends { -1 } else { 1 };
                let mut ends = [first, &last].map(|it| &(&step * it) + &rest);
                if *ascends == (step.as_constant()? < 0) {
                    ends.reverse();
                }
                ends
            }
            None => [iteration.clone(), iteration.clone()],
        };
        ends.iter().all(|it| self.is_steady(it)).then_some(())?;
        // A test in the reader may be what keeps it inside, and the launch would then fail.
        let has_test = any_stmt(reader, |it| matches!(it.kind, StmtKind::If { .. }))
            || Node::Stmt(reader).any_expr(|it| matches!(it.kind, ExprKind::Conditional(..)));
        for need in [&ends[0] - &filled.first, &(&filled.end - &ends[1]) + -1] {
            match need.as_constant() {
                Some(room) => (room >= 0).then_some(())?,
                None if has_test || !self.algebra.is_invariant(&need) => return None,
                None => self.algebra.need(need),
            }
        }
        Some(())
    }

    /// Adds one iteration of the producer to `stmts`, and gives the variables that hold its slices.
    fn compute(
        &mut self,
        iteration: &Poly,
        stmts: &mut Vec<Stmt>,
    ) -> Option<FxHashMap<VarId, VarId>> {
        let (program, build) = (self.cx.program, self.cx.build);
        let Producer { form, arrays, temporaries, .. } = &self.producer;
        let mut slices = FxHashMap::default();
        for &array in arrays {
            let ty = without_dimension(&program[array].ty, self.slicings[&array].dimension)?;
            (program.size_of(&ty)? <= LARGEST_SLICE).then_some(())?;
            let name = format!("{}_{}", program[array].name, side(iteration.constant_term()));
            slices.insert(array, build.temporary(&name, ty));
        }
        let mut code = build.block(build.copy_stmt(form.body).as_list().to_vec());
        self.redirect(&mut code, |_| Some(&slices));
        code.edit_exprs(|it| {
            if it.as_var() == Some(form.var) {
                *it = self.algebra.spell(iteration, &it.ty);
            }
        });
        for &var in temporaries {
            let own = build.namesake(var, program[var].ty.clone());
            code.rename(var, own);
            prepend(build, &mut code, vec![build.declare(own, None)]);
        }
        for slice in arrays.iter().map(|it| slices[it]) {
            match program[slice].ty.is_array() {
                true => self.result.privatised.push(slice),
                false => Liveness::of(slice).is_always_set_in(&code).then_some(())?,
            }
            stmts.push(build.declare(slice, None));
        }
        self.result.delayed.push(code.id);
        self.copies += 1;
        stmts.push(code);
        Some(slices)
    }

    /// Makes the uses of the arrays in `code` uses of the slices that `slices_of` gives for each.
    fn redirect<'s>(
        &self,
        code: &mut Stmt,
        slices_of: impl Fn(NodeId) -> Option<&'s FxHashMap<VarId, VarId>>,
    ) {
        code.edit_exprs(|expr| {
            let array = expr
                .subscripted()
                .as_var()
                .filter(|it| !expr.ty.is_array() && self.slicings.contains_key(it));
            if let Some((array, slices)) = array.and_then(|it| Some((it, slices_of(expr.id)?))) {
                *expr = element(
                    self.cx,
                    slices[&array],
                    &expr.subscripts(),
                    self.slicings[&array].dimension,
                );
            }
        });
    }
}

fn side(offset: i128) -> String {
    match offset {
        0 => "here".into(),
        -1 => "before".into(),
        1 => "after".into(),
        ..0 => format!("before{}", -offset),
        _ => format!("after{offset}"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{refusal, rewritten};
    use super::PASS;

    #[test]
    fn each_point_computes_the_elements_that_it_reads() {
        let code = "for (int k = 0; k < n; k++) { double t[64];
            for (int i = 0; i < m; i++) t[i] = 2 * a[k * m + i];
            for (int i = 1; i < m; i++) c[k * m + i] = t[i] - t[i - 1]; }";
        insta::assert_snapshot!(rewritten(&[PASS], "", code), @r"
        for (i32 k = 0; k < n; k++)
            for (i32 i = 1; i < m; i++)
                f64 t_before;
                t_before = 2 * a[(k * m) + (i - 1)];
                f64 t_here;
                t_here = 2 * a[(k * m) + i];
                c[(k * m) + i] = t_here - t_before;
        ");
    }

    #[test]
    fn an_element_that_the_loop_did_not_fill_keeps_the_buffer() {
        let code = "for (int k = 0; k < n; k++) { double t[64] = {0};
            for (int i = 1; i < m; i++) t[i] = a[i];
            for (int i = 1; i < m; i++) c[k * m + i] = t[i - 1]; }";
        assert_eq!(refusal(&PASS, "", code), "no loop only fills a line buffer for its neighbours");
    }
}
