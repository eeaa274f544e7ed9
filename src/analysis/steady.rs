//! Proves that a value is the same in every run of a loop.

use std::cell::LazyCell;

use itertools::Itertools;

use super::effects::{Effects, assigned_in, declared_in};
use super::facts::Facts;
use super::idioms::same;
use super::outside::in_sight;
use super::poly::{Atom, Poly};
use super::sites::Site;
use super::symbolic::Root;
use crate::ir::{Expr, ExprKind, FunctionId, Init, Node, StmtKind, Storage, VarId};

/// How many variables and parameters a value is followed through.
const DEEPEST: u32 = 8;

pub fn is_steady<'p>(facts: &Facts<'p>, site: &Site<'p>, value: &Poly) -> bool {
    let steady = Steady { facts, site };
    value.atoms().all(|atom| {
        let is_other = |part: &Atom| match read_by(part) {
            Some(var) => !steady.var(var, 0),
            None => {
                !matches!(part, Atom::Constant(..) | Atom::Op(..) | Atom::Counter(_) | Atom::Thread)
            }
        };
        !atom.mentions(&is_other)
    })
}

/// Whether an atom is a global's value that no code changes once the loop has run.
pub fn stays<'p>(facts: &Facts<'p>, site: &Site<'p>, atom: &Atom) -> bool {
    match read_by(atom).filter(|var| !facts.program[*var].storage.is_automatic()) {
        Some(var) => Steady { facts, site }.is_never_set_later(var),
        None => matches!(atom, Atom::Constant(..)),
    }
}

fn read_by(atom: &Atom) -> Option<VarId> {
    if let Atom::Load(from, _) = atom {
        let Root::Object(var) = from.root else { return None };
        from.offset.as_constant().map(|_| var)
    } else {
        if let Atom::Var(var) = atom { Some(*var) } else { None }
    }
}

struct Steady<'a, 'p> {
    facts: &'a Facts<'p>,
    site: &'a Site<'p>,
}

impl<'p> Steady<'_, 'p> {
    fn var(&self, var: VarId, depth: u32) -> bool {
        let program = self.facts.program;
        match program[var].storage {
            Storage::Local(function) | Storage::Param(function) if !program.is_main(function) => {
                let sources = sources(self.facts, var, function).filter(|_| depth < DEEPEST);
                sources.is_some_and(|values| {
                    values.iter().tuple_windows().all(|(a, b)| same(a, b))
                        && values.first().is_some_and(|value| {
                            self.expr(value, depth + 1) && !self.sets_part(function, value)
                        })
                })
            }
            Storage::Local(_)
            | Storage::Param(_)
            | Storage::Extern
            | Storage::FileStatic
            | Storage::LocalStatic(_) => self.is_never_set_later(var),
            Storage::Placeholder => false,
        }
    }

    fn expr(&self, value: &Expr, depth: u32) -> bool {
        use ExprKind::{Block, Call, Deref, Index, Opaque, SizeOf};
        !Node::Expr(value).any_expr(|part| {
            matches!(part.kind, Block(_) | Call(..) | Deref(_) | Index(..) | Opaque(..))
                || (matches!(part.kind, SizeOf(_))
                    && self.facts.program.constant_int(part).is_none())
                || part.as_var().is_some_and(|var| !self.var(var, depth))
        })
    }

    /// Whether `function` may change a global of `value` while it holds the old one.
    fn sets_part(&self, function: FunctionId, value: &Expr) -> bool {
        let facts = self.facts;
        let body = facts.program[function].definition.iter().map(|it| Node::Stmt(&it.body));
        let effects = LazyCell::new(|| Effects::of(facts, &body.collect_vec()));
        let is_set = |var: VarId| {
            (!facts.program[var].storage.is_automatic() && effects.assigned.contains(&var))
                || (facts.pointers.is_address_taken(var)
                    && effects.may_write_through_pointer(facts, var))
        };
        facts.calls.is_recursive(function)
            || Node::Expr(value).any_expr(|it| it.as_var().is_some_and(is_set))
    }

    fn is_never_set_later(&self, var: VarId) -> bool {
        let Steady { facts, site } = *self;
        in_sight(facts, site, &facts.pointers.of_var(var)).is_some_and(|stretches| {
            let later = stretches.into_iter().filter(|it| it.follows).flat_map(|it| it.code);
            let later = later.chain([Node::Stmt(site.stmt)]).collect_vec();
            let effects = Effects::of(facts, &later);
            let is_made_again = facts.program[var].storage.is_automatic()
                && later.iter().any(|code| declared_in(*code).contains(&var));
            !is_made_again
                && !effects.assigned.contains(&var)
                && !effects.may_write_through_pointer(facts, var)
        })
    }
}

/// The initialiser or the arguments that give a variable its only value.
pub(super) fn sources<'p>(
    facts: &Facts<'p>,
    var: VarId,
    function: FunctionId,
) -> Option<Vec<&'p Expr>> {
    let Facts { program, calls, pointers, .. } = facts;
    let definition = program[function].definition.as_ref()?;
    let body = Node::Stmt(&definition.body);
    if pointers.is_address_taken(var) || assigned_in(body).contains(&var) {
        return None;
    }
    let mut values = Vec::new();
    let Some(position) = definition.params.iter().position(|param| *param == var) else {
        body.each_stmt(|stmt| {
            let StmtKind::Decl(declared) = &stmt.kind else { return };
            for each in declared.iter().filter(|it| it.var == var) {
                values.push(if let Some(Init::Value(it)) = &each.init { Some(it) } else { None });
            }
        });
        return values.into_iter().collect();
    };
    values.extend(arguments(facts, function, position));
    values.into_iter().collect::<Option<_>>().filter(|_| !calls.is_exposed(function))
}

/// What each call passes for one parameter; `None` where that is not in sight.
pub(super) fn arguments<'p>(
    facts: &Facts<'p>,
    function: FunctionId,
    position: usize,
) -> Vec<Option<&'p Expr>> {
    let (Facts { program, calls, .. }, mut values) = (facts, Vec::new());
    for caller in calls.callers(function).iter().flat_map(|it| &program[*it].definition) {
        Node::Stmt(&caller.body).each_expr(|call| {
            values.extend(calls.callbacks(call).contains(&function).then_some(None));
            if calls.targets(call).contains(&function) {
                values.push(call.arguments().get(position));
            }
        });
    }
    values
}
