//! Turns tokens into an untyped syntax tree.

use crate::preprocess::Unit;

#[derive(Debug)]
pub struct Tree {
    pub unit: Unit,
}

pub fn parse(unit: Unit) -> Tree {
    Tree { unit }
}
