//! Finds the lengths of variable-length arrays that are sure to be equal.

use super::effects::assigned_in;
use super::facts::Facts;
use crate::ir::{Hidden, Init, Node, StmtKind, Storage, VarId};

/// Whether two hidden lengths were both set from one parameter that never changes.
pub fn are_equal(facts: &Facts, a: VarId, b: VarId) -> bool {
    source(facts, a).is_some_and(|it| source(facts, b) == Some(it))
}

fn source(facts: &Facts, length: VarId) -> Option<VarId> {
    let program = facts.program;
    let (Some(Hidden::Length { .. }), Storage::Local(function)) =
        (program[length].hidden, program[length].storage)
    else {
        return None;
    };
    let (definition, mut sources) = (program[function].definition.as_ref()?, Vec::new());
    let body = Node::Stmt(&definition.body);
    body.each_stmt(|stmt| {
        let StmtKind::Decl(vars) = &stmt.kind else { return };
        for declared in vars.iter().filter(|it| it.var == length) {
            let Some(Init::Value(value)) = &declared.init else { continue };
            sources.extend(value.without_implicit_casts().as_var());
        }
    });
    let is_fixed = |var: &VarId| {
        definition.params.contains(var)
            && !facts.pointers.is_address_taken(*var)
            && !assigned_in(body).contains(var)
    };
    sources.pop().filter(is_fixed)
}
