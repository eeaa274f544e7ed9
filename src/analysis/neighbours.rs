//! Finds the worksharing loops that follow one another, and so might run as one kernel.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use super::idioms::mentions;
use super::sites::{Arrival, Site};
use crate::ir::*;
use crate::source::Span;

/// A loop, and the statements that set its sums after the loop before it.
#[derive(Clone)]
pub struct Member<'p> {
    /// As an index into the sites.
    pub site: usize,
    pub setup: &'p [Stmt],
}

/// The longest runs of two or more `sites` with nothing but such statements between them.
pub fn runs<'p>(program: &'p Program, sites: &[&Site<'p>]) -> Vec<Vec<Member<'p>>> {
    let loops = sites.iter().enumerate().filter(|(_, it)| is_plain(it));
    let by_stmt: FxHashMap<_, _> = loops.map(|(at, it)| (it.stmt.id, at)).collect();
    let functions = by_stmt.values().map(|at| sites[*at].function).sorted().dedup();
    let mut runs: Vec<Vec<Member>> = Vec::new();
    for definition in functions.filter_map(|it| program[it].definition.as_ref()) {
        Node::Stmt(&definition.body).each_stmt(|block| {
            let (stmts, mut last) = (block.as_list(), None::<usize>);
            for (at, stmt) in stmts.iter().enumerate().filter(|_| stmts.len() > 1) {
                let Some(&site) = by_stmt.get(&stmt.id) else { continue };
                let between = last.replace(at).map(|last| &stmts[last + 1..at]);
                match between.filter(|all| all.iter().all(|it| cleared(program, it).is_some())) {
                    Some(setup) => {
                        runs.last_mut().into_iter().for_each(|it| it.push(Member { site, setup }))
                    }
                    None => runs.push(vec![Member { site, setup: &[] }]),
                }
            }
        });
    }
    runs.retain(|run| run.len() > 1);
    runs
}

fn is_plain(site: &Site) -> bool {
    let kinds = site.construct.into_iter().flat_map(|it| &it.leaves).map(|it| it.kind);
    let kinds = kinds.filter(|it| *it != LeafKind::Simd).collect_vec();
    let is_in_region = |it: &Construct| it.leaves.iter().map(|it| it.kind).eq([LeafKind::Parallel]);
    match kinds[..] {
        [LeafKind::Parallel, LeafKind::For] => site.enclosing.is_empty(),
        [LeafKind::For] => site.enclosing_constructs().all(is_in_region),
        _ => false,
    }
}

/// The local number that a statement sets to a constant, if that is all it does.
fn cleared(program: &Program, stmt: &Stmt) -> Option<VarId> {
    let (var, value) = stmt.as_assignment()?;
    let declared = &program[var];
    (declared.storage.is_automatic() && declared.ty.is_arithmetic() && !declared.is_volatile)
        .then_some(())?;
    program.constant_value(value).map(|_| var)
}

/// The `members` as one site, whose statement is a block of their loops. Their setup must move before it.
///
/// The block has the id of its last loop, so that what follows it can be found in the program.
pub fn together<'p>(
    facts: &Facts<'p>,
    sites: &[&Site<'p>],
    members: &[Member<'p>],
) -> Option<Site<'p>> {
    let (program, loops) = (facts.program, members.iter().map(|it| sites[it.site]).collect_vec());
    let (first, last) = (*loops.first()?, *loops.last()?);
    let arrival = loops.iter().map(|it| it.arrival()).all_equal_value().ok()?;
    let can_move = |(at, stmt): (usize, &Stmt)| {
        let is_unseen = |var: VarId| {
            let has_name =
                |it: &Expr| it.as_var().is_some_and(|it| program[it].name == program[var].name);
            !facts.pointers.is_address_taken(var)
                && !loops[..at]
                    .iter()
                    .any(|it| Node::Stmt(it.stmt).any_expr(has_name) || lists(it, var))
        };
        arrival == Arrival::Alone && cleared(program, stmt).is_some_and(is_unseen)
    };
    let mut setup = members
        .iter()
        .enumerate()
        .skip(1)
        .flat_map(|(at, it)| it.setup.iter().map(move |stmt| (at, stmt)));
    (setup.all(can_move) && share_memory(program, &loops) && keep_their_sums(facts, &loops))
        .then_some(())?;
    let mut stmts = loops.iter().map(|it| it.stmt.clone()).collect_vec();
    stmts.last_mut()?.id = program.copy_of(last.stmt.id);
    let span = Span { end: last.stmt.span().end, ..first.stmt.span() };
    let extent = Extent { span, opens: true, closes: true };
    let block = Stmt { id: last.stmt.id, kind: StmtKind::Block(stmts), extent };
    let sums = loops.iter().flat_map(|it| it.clauses()).filter(|it| is_reduction(it));
    let kinds = [LeafKind::Parallel].into_iter().filter(|_| arrival == Arrival::Alone);
    let leaves = kinds.map(|kind| Leaf { kind, clauses: Vec::new() });
    let leaves = leaves.chain([Leaf { kind: LeafKind::For, clauses: sums.cloned().collect() }]);
    let construct = Construct { leaves: leaves.collect(), body: None, ..first.construct?.clone() };
    Some(Site {
        stmt: &program.keep_form(Form::of(block)).code,
        construct: Some(program.keep_construct(construct)),
        ..first.clone()
    })
}

fn is_reduction(clause: &Clause) -> bool {
    matches!(clause, Clause::Reduction { .. })
}

fn lists(site: &Site, var: VarId) -> bool {
    site.clauses().any(|it| it.privatised().contains(&var))
}

/// Whether the last loop names an array that an earlier one does. Otherwise fusion saves no traffic.
fn share_memory(program: &Program, loops: &[&Site]) -> bool {
    let arrays = |site: &&Site| {
        let mut named = FxHashSet::default();
        Node::Stmt(site.stmt).each_expr(|it| named.extend(it.as_var()));
        named.into_iter().filter(|it| !program[*it].ty.is_arithmetic())
    };
    let Some((last, earlier)) = loops.split_last() else { return false };
    let earlier: FxHashSet<_> = earlier.iter().flat_map(arrays).collect();
    arrays(last).any(|it| earlier.contains(&it))
}

/// Whether each reduction is of a number that only its own loop can see.
fn keep_their_sums(facts: &Facts, loops: &[&Site]) -> bool {
    let has_call = loops.iter().any(|it| {
        let is_own =
            |it: &Expr| matches!(it.kind, ExprKind::Function(id) if !facts.program[id].is_system);
        Node::Stmt(it.stmt).any_expr(is_own)
    });
    let is_kept = |(at, var): (usize, VarId)| {
        let others = loops.iter().enumerate().filter(|(other, _)| *other != at);
        facts.program[var].ty.is_arithmetic()
            && (facts.program[var].storage.is_automatic() || !has_call)
            && !facts.pointers.is_address_taken(var)
            && others.into_iter().all(|(_, it)| mentions(it.stmt, var) == 0 && !lists(it, var))
    };
    loops.iter().enumerate().all(|(at, site)| {
        site.clauses().all(|clause| {
            let Clause::Reduction { items, .. } = clause else { return true };
            items.iter().all(|it| it.base.as_var().is_some_and(|var| is_kept((at, var))))
        })
    })
}
