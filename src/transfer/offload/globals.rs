//! Finds what must be `declare target`, and keeps the device's copies of such variables current.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Input;
use crate::analysis::effects::assigned_in;
use crate::ir::*;
use crate::source::FileId;

#[derive(Default)]
pub struct Globals<'p> {
    pub functions: BTreeSet<FunctionId>,
    /// Variables to declare before the first function of each file that names them.
    pub declared: Vec<(&'p Definition, Vec<VarId>)>,
    /// The statements after which variables go to the device.
    pub updates: Vec<(FunctionId, &'p Stmt, Vec<VarId>)>,
}

pub(super) fn find<'p>(
    input: &Input<'_, 'p>,
    editable: &dyn Fn(FileId) -> bool,
) -> Option<Globals<'p>> {
    let (program, forms) = (input.program, || input.loops.values().map(|each| each.form));
    let vars: BTreeSet<VarId> = forms().flat_map(|form| form.globals.clone()).collect();
    let functions = forms().flat_map(|form| form.callees.clone()).collect();
    let mut globals = Globals { functions, ..Globals::default() };
    let is_mapped = |var| {
        forms().any(|form| {
            form.data.iter().any(|data| data.var == var)
                || form
                    .shared
                    .iter()
                    .chain(&form.lastprivate)
                    .chain(form.reductions.iter().map(|it| &it.1))
                    .contains(&var)
        })
    };
    let is_plain = |&var: &VarId| {
        let object = input.facts.pointers.of_var(var);
        let is_reachable = input.facts.pointers.is_address_taken(var)
            || object.may_overlap(input.facts.pointers.escaped());
        !is_mapped(var) && (program[var].is_const || !is_reachable)
    };
    vars.iter().all(is_plain).then_some(())?;
    let mut seen = BTreeSet::new();
    for (id, definition) in input.definitions().sorted_by_key(|(_, it)| it.extent.span) {
        let (body, file) = (Node::Stmt(&definition.body), definition.extent.span.file);
        let named =
            vars.iter().copied().filter(|var| body.any_expr(|it| it.as_var() == Some(*var)));
        let new = named.filter(|var| seen.insert((file, *var))).collect_vec();
        if !new.is_empty() || globals.functions.contains(&id) {
            let is_own_file = file == program[definition.unit].file || new.is_empty();
            (definition.extent.opens && definition.extent.closes && editable(file) && is_own_file)
                .then_some(())?;
        }
        if !new.is_empty() {
            globals.declared.push((definition, new));
        }
        globals.add_updates(input, id, &definition.body, &vars)?;
    }
    // The defining file must declare it too.
    let is_declared =
        |var: &VarId| program[*var].unit.is_some_and(|it| seen.contains(&(program[it].file, *var)));
    vars.iter().all(is_declared).then_some(globals)
}

impl<'p> Globals<'p> {
    /// Only a statement that is one assignment, and starts no loop, can be followed by an update.
    fn add_updates(
        &mut self,
        input: &Input<'_, 'p>,
        function: FunctionId,
        stmt: &'p Stmt,
        vars: &BTreeSet<VarId>,
    ) -> Option<()> {
        let assigned = assigned_in(Node::Stmt(stmt))
            .into_iter()
            .filter(|it| vars.contains(it))
            .sorted()
            .collect_vec();
        if assigned.is_empty() {
            return Some(());
        }
        if let StmtKind::Expr(expr) = &stmt.kind {
            let calls = Node::Expr(expr)
                .any_expr(|it| it.as_call().is_some_and(|it| input.launching.contains(&it.0)));
            let in_kernel = self.functions.contains(&function);
            self.updates.push((function, stmt, assigned));
            return (stmt.extent.opens && stmt.extent.closes && !calls && !in_kernel).then_some(());
        }
        let mut parts = Vec::new();
        let mut is_plain = stmt.as_construct().is_none();
        Node::Stmt(stmt).each_child(&mut |child| match child {
            Node::Stmt(inner) if !matches!(&stmt.kind, StmtKind::For(it) if it.init.id == inner.id) => parts.push(inner),
            Node::Stmt(_) | Node::Expr(_) => is_plain &= !assigned_in(child).iter().any(|var| vars.contains(var)),
        });
        is_plain.then_some(())?;
        parts.into_iter().try_for_each(|part| self.add_updates(input, function, part, vars))
    }
}
