//! What is known of the whole program before any loop is looked at.

use itertools::Itertools;

use super::calls::CallGraph;
use super::changing::Changing;
use super::contacts::Contacts;
use super::coverage::Lifetimes;
use super::effects::{self, OwnEffects};
use super::families::Families;
use super::pointers::{Object, ObjectSet, PointsTo};
use super::status::Status;
use crate::ir::{FunctionId, Program, VarId};

pub struct Facts<'p> {
    pub program: &'p Program,
    pub pointers: PointsTo,
    pub calls: CallGraph,
    pub families: Families,
    pub status: Status,
    pub(super) effects: OwnEffects,
    pub contacts: Contacts,
    pub changing: Changing,
    pub lifetimes: Lifetimes,
    /// Code may still look at the data after `exit` or `abort`.
    pub has_exit_handlers: bool,
    /// A destructor may change more than its own object.
    pub(super) has_active_destructors: bool,
    /// The compiler assumes that unseen code hands in no memory as two types.
    pub has_strict_aliasing: bool,
}

impl<'p> Facts<'p> {
    pub fn new(program: &'p Program) -> Self {
        let pointers = PointsTo::new(program);
        let calls = CallGraph::new(program, &pointers);
        let families = Families::new(program, &calls);
        let has_exit_handlers = has_exit_handlers(program, &pointers, &calls);
        let has_active_destructors = effects::has_active_destructors(program, &calls);
        let (effects, contacts) = (OwnEffects::new(program), Contacts::new(program));
        Facts {
            status: Status::new(program, &calls),
            changing: Changing::new(program, &calls),
            program,
            pointers,
            calls,
            families,
            effects,
            contacts,
            lifetimes: Lifetimes::default(),
            has_exit_handlers,
            has_active_destructors,
            has_strict_aliasing: program.units.iter().all(|it| it.semantics.strict_aliasing),
        }
    }

    /// Whether code that runs after `exit` or `abort` may look at `objects`.
    pub fn may_be_read_at_exit(&self, objects: &ObjectSet) -> bool {
        let (calls, program) = (&self.calls, self.program);
        let is_handler = |id: &FunctionId| calls.is_deferred(*id) || calls.is_exposed(*id);
        let handlers =
            || program.all_functions().map(|(id, _)| id).filter(is_handler).collect_vec();
        let meets = |id: &FunctionId| self.contacts.may_meet(self, *id, objects);
        self.has_exit_handlers
            && (objects.contains(Object::Unknown)
                || objects.may_overlap(self.pointers.escaped())
                || calls.with_all_callees(&handlers()).iter().any(meets))
    }

    /// Whether `var` is automatic, and only its own name reaches it.
    pub fn is_unaliased_local(&self, var: VarId) -> bool {
        self.program[var].storage.is_automatic() && !self.pointers.is_address_taken(var)
    }
}

fn has_exit_handlers(program: &Program, pointers: &PointsTo, calls: &CallGraph) -> bool {
    program.all_functions().any(|(id, _)| calls.is_deferred(id) || calls.is_exposed(id))
        || program.all_units().any(|(id, _)| pointers.is_open(id))
}
