//! Turns syntax trees into one typed, resolved and linked program.

pub mod ir;

use crate::diagnostic::Diagnostic;
use crate::source::SourceMap;
use crate::syntax::Tree;

pub fn analyse(trees: Vec<Tree>, _sources: &SourceMap) -> (ir::Program, Vec<Diagnostic>) {
    (ir::Program::default(), trees.into_iter().flat_map(|tree| tree.unit.diagnostics).collect())
}
