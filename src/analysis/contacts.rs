//! Which functions have anything to do with an object, so that a search can pass over the others.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::effects::declared_in;
use super::facts::Facts;
use super::pointers::{Object, ObjectSet};
use crate::ir::{ExprKind, FunctionId, Node, Program, Stmt};

/// For each function, once it has been asked for.
pub struct Contacts(Vec<OnceLock<Contact>>);

struct Contact {
    /// What its places and its arguments may lie in.
    used: ObjectSet,
    /// What it declares, and what its calls may allocate.
    made: FxHashSet<Object>,
}

impl Contacts {
    pub fn new(program: &Program) -> Self {
        Contacts(program.functions.iter().map(|_| OnceLock::new()).collect())
    }

    /// Whether the text of `function` may make, name or reach any of `objects`.
    pub fn may_meet(&self, facts: &Facts, function: FunctionId, objects: &ObjectSet) -> bool {
        let Some(definition) = &facts.program[function].definition else { return false };
        let Contact { used, made } =
            self.0[function.0 as usize].get_or_init(|| Contact::of(facts, &definition.body));
        used.may_overlap(objects) || objects.iter().any(|object| made.contains(&object))
    }
}

impl Contact {
    fn of(facts: &Facts, body: &Stmt) -> Contact {
        let (mut used, mut made) = (Vec::new(), FxHashSet::default());
        Node::Stmt(body).each_expr(|expr| {
            used.push(facts.pointers.objects_of(expr));
            if let ExprKind::Call(_, args) = &expr.kind {
                made.insert(Object::Heap(expr.id));
                let pointers = args.iter().filter(|arg| arg.ty.is_pointer());
                used.extend(pointers.map(|arg| facts.pointers.targets(arg)));
            }
        });
        made.extend(declared_in(Node::Stmt(body)).into_iter().map(Object::Var));
        Contact { used: ObjectSet::union(used.iter()), made }
    }
}
