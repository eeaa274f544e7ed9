//! What is known of the whole program before any loop is looked at.

use super::calls::CallGraph;
use super::pointers::PointsTo;
use crate::sema::ir::Program;

pub struct Facts<'p> {
    pub program: &'p Program,
    pub pointers: PointsTo,
    pub calls: CallGraph,
}

impl<'p> Facts<'p> {
    pub fn new(program: &'p Program) -> Self {
        let pointers = PointsTo::new(program);
        let calls = CallGraph::new(program, &pointers);
        Facts { program, pointers, calls }
    }
}
