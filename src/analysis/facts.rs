//! What is known of the whole program before any loop is looked at.

use super::calls::CallGraph;
use super::families::Families;
use super::pointers::PointsTo;
use crate::sema::ir::Program;

pub struct Facts<'p> {
    pub program: &'p Program,
    pub pointers: PointsTo,
    pub calls: CallGraph,
    pub families: Families,
}

impl<'p> Facts<'p> {
    pub fn new(program: &'p Program) -> Self {
        let pointers = PointsTo::new(program);
        let calls = CallGraph::new(program, &pointers);
        let families = Families::new(program, &calls);
        Facts { program, pointers, calls, families }
    }
}
