//! What is known of the whole program before any loop is looked at.

use super::calls::CallGraph;
use super::contacts::Contacts;
use super::effects::OwnEffects;
use super::families::Families;
use super::pointers::PointsTo;
use crate::sema::ir::{Function, Program};

pub struct Facts<'p> {
    pub program: &'p Program,
    pub pointers: PointsTo,
    pub calls: CallGraph,
    pub families: Families,
    pub(super) effects: OwnEffects,
    pub(super) contacts: Contacts,
    /// Code may still look at the data after `exit` or `abort`.
    pub has_exit_handlers: bool,
}

impl<'p> Facts<'p> {
    pub fn new(program: &'p Program) -> Self {
        let pointers = PointsTo::new(program);
        let calls = CallGraph::new(program, &pointers);
        let families = Families::new(program, &calls);
        let has_exit_handlers = has_exit_handlers(program, &pointers);
        let (effects, contacts) = (OwnEffects::new(program), Contacts::new(program));
        Facts { program, pointers, calls, families, effects, contacts, has_exit_handlers }
    }
}

fn has_exit_handlers(program: &Program, pointers: &PointsTo) -> bool {
    let is_handler = |it: &Function| {
        it.runs_unbidden || matches!(&*it.name, "atexit" | "at_quick_exit" | "signal")
    };
    program.functions.iter().any(is_handler)
        || program.all_units().any(|(unit, _)| pointers.is_open(unit))
}
