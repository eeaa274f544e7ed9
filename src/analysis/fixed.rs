//! Finds the integers that the program's text fixes, though they are kept in variables or in memory.

use itertools::Itertools;

use super::effects::Effects;
use super::facts::Facts;
use super::library::{self, Source};
use super::pointers::{Object, ObjectSet};
use super::steady::sources;
use super::stretches::lies_in;
use crate::ir::{Expr, ExprKind, Init, Node, StmtKind, Storage, Type, VarId};

/// How many variables a value is followed through.
const DEEPEST: u32 = 6;

/// The only value that `expr` can have, wherever it has one.
pub fn value_of(facts: &Facts, expr: &Expr) -> Option<i128> {
    Fixed { facts, depth: 0 }.expr(expr)
}

pub fn value_of_var(facts: &Facts, var: VarId) -> Option<i128> {
    Fixed { facts, depth: 0 }.var(var)
}

#[derive(Clone, Copy)]
struct Fixed<'a, 'p> {
    facts: &'a Facts<'p>,
    depth: u32,
}

impl<'p> Fixed<'_, 'p> {
    fn expr(self, expr: &Expr) -> Option<i128> {
        let (program, Type::Int(int)) = (self.facts.program, &expr.ty) else { return None };
        let value = if let Some(constant) = program.constant_int(expr) {
            Some(constant).filter(|_| !program.is_tunable(expr))
        } else if let ExprKind::Cast { value, .. } = &expr.kind {
            self.expr(value)
        } else if let ExprKind::Binary(op, a, b) = &expr.kind {
            op.on_integers(self.expr(a)?, self.expr(b)?)
        } else if let ExprKind::Index(table, _) = &expr.kind {
            self.element(expr, table.as_var()?)
        } else {
            self.var(expr.as_var()?)
        };
        value.filter(|it| int.wrap(*it) == *it)
    }

    fn var(self, var: VarId) -> Option<i128> {
        let declared = &self.facts.program[var];
        let values = match declared.storage {
            _ if declared.is_volatile || !declared.ty.is_integer() => return None,
            Storage::Local(function) | Storage::Param(function) => {
                sources(self.facts, var, function)?
            }
            Storage::Extern | Storage::FileStatic | Storage::LocalStatic(_) => {
                let Some(Init::Value(first)) = &declared.init else { return None };
                self.stores(&self.facts.pointers.of_var(var))?.is_empty().then(|| vec![first])?
            }
            Storage::Placeholder => return None,
        };
        self.common(values)
    }

    /// An element of an allocation that starts undefined, and is only ever set through `table`.
    fn element(self, place: &Expr, table: VarId) -> Option<i128> {
        let index = |place: &Expr| {
            let ExprKind::Index(pointer, index) = &place.kind else { return None };
            self.deeper()?.expr(index).filter(|_| pointer.as_var() == Some(table))
        };
        let (wanted, mut values) = (index(place)?, Vec::new());
        self.only_holds_allocations(table).then_some(())?;
        for (target, value) in self.stores(&self.facts.pointers.var_targets(table))? {
            values.extend((index(target)? == wanted).then_some(value));
        }
        self.common(values)
    }

    fn only_holds_allocations(self, pointer: VarId) -> bool {
        let (program, declared) = (self.facts.program, &self.facts.program[pointer]);
        let is_allocation = |value: &Expr| {
            let called = library::called(program, value.without_casts());
            called.is_some_and(|(summary, _)| summary.result == Source::Uninitialised)
        };
        let mut is_plain =
            !matches!(declared.storage, Storage::Param(_)) && declared.init.is_none();
        if let Storage::Local(function) = declared.storage {
            let body = program[function].definition.iter().map(|it| Node::Stmt(&it.body));
            body.for_each(|body| {
                body.each_stmt(|stmt| {
                    let StmtKind::Decl(vars) = &stmt.kind else { return };
                    for init in vars.iter().filter(|it| it.var == pointer).flat_map(|it| &it.init) {
                        init.each_value(&mut |value| is_plain &= is_allocation(value));
                    }
                })
            });
        }
        let stores = self.stores(&self.facts.pointers.of_var(pointer));
        is_plain && stores.is_some_and(|all| all.iter().all(|(_, value)| is_allocation(value)))
    }

    /// The targets and values of the assignments to `objects`, if nothing else can change them.
    fn stores(self, objects: &ObjectSet) -> Option<Vec<(&'p Expr, &'p Expr)>> {
        let facts = self.facts;
        let is_in_sight =
            !objects.contains(Object::Unknown) && !objects.may_overlap(facts.pointers.escaped());
        let mut found = is_in_sight.then(Vec::new);
        let functions = facts.program.all_functions();
        let meeting = functions.filter(|(id, _)| facts.contacts.may_meet(facts, *id, objects));
        for definition in meeting.flat_map(|(_, function)| &function.definition) {
            Node::Stmt(&definition.body).walk(&mut |node| {
                if self.changes_otherwise(node, objects) {
                    found = None;
                } else if let Node::Expr(Expr { kind: ExprKind::Assign(target, value), .. }) = node
                    && let Some(found) = found.as_mut().filter(|_| lies_in(facts, target, objects))
                {
                    found.push((&**target, &**value));
                }
                true
            });
        }
        found
    }

    fn changes_otherwise(self, node: Node<'p>, objects: &ObjectSet) -> bool {
        let facts = self.facts;
        let is_among = |var: &VarId| facts.pointers.of_var(*var).may_overlap(objects);
        let is_passed = |arg: &Expr| {
            facts.pointers.reachable(&facts.pointers.targets(arg)).may_overlap(objects)
        };
        node.as_opaque().is_some_and(|it| it.vars.iter().any(is_among))
            || match node {
                Node::Stmt(stmt) => (stmt.as_construct().into_iter().flat_map(|it| it.clauses()))
                    .any(|clause| clause.privatised().iter().any(is_among)),
                Node::Expr(Expr { kind: ExprKind::Assign(..), .. }) => false,
                Node::Expr(expr) => {
                    let mut callees =
                        facts.calls.targets(expr).iter().map(|it| &facts.program[*it]);
                    expr.written_place().is_some_and(|it| lies_in(facts, it, objects))
                        || callees.any(|it| it.definition.is_none() && &*it.name != "free")
                            && expr.arguments().iter().any(is_passed)
                            && Effects::of(facts, &[node]).may_change(objects)
                }
            }
    }

    fn common(self, values: Vec<&Expr>) -> Option<i128> {
        let deeper = self.deeper()?;
        values.into_iter().map(|it| deeper.expr(it)).all_equal_value().ok()?
    }

    fn deeper(self) -> Option<Self> {
        (self.depth < DEEPEST).then_some(Fixed { depth: self.depth + 1, ..self })
    }
}
