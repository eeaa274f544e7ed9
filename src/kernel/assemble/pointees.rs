//! Finds the pointers that a launcher can take with their own type, rather than as `const void *`.

use std::collections::BTreeMap;

use super::Assembler;
use crate::analysis::symbolic::Root;
use crate::ir::{ExprKind, FloatType, IntType, Node, Type, VarId};
use crate::kernel::ir::Ty;
use crate::kernel::plan::{Input, Plan, ScratchSize, Source};
use crate::source::Language;

impl Assembler<'_, '_> {
    pub(super) fn pointees(&self, plan: &Plan) -> BTreeMap<String, Ty> {
        let (program, site) = (self.lowerer.program, self.lowerer.nest.site);
        let function = &program[site.function];
        let Some(unit) = function.definition.as_ref().map(|it| &program[it.unit]) else {
            return BTreeMap::new();
        };
        // Other units and instances may call the same name with other types.
        if unit.file != site.pragma().file || function.is_templated {
            return BTreeMap::new();
        }
        // The IR also gives `int` for an enumeration, and for C++'s `wchar_t`.
        let knows_int = unit.language == Language::C && !unit.has_enums;
        let typed = |input: &Input| {
            let (var, root, pointee) = match input.source {
                Source::Value(var) if leads_into_array(plan, input) => {
                    (var, Root::Pointer(var), program[var].ty.element()?)
                }
                Source::Address(var) if program[var].ty.is_array() => {
                    (var, Root::Object(var), program[var].ty.element()?)
                }
                Source::Address(var) => (var, Root::Object(var), &program[var].ty),
                _ => return None,
            };
            let ty = match pointee {
                Type::Float(FloatType::Double) => Ty::Double,
                Type::Float(FloatType::Float) => Ty::Float,
                Type::Int(IntType::INT) if knows_int => Ty::INT,
                _ => return None,
            };
            Some((input.name.clone(), self.qualified(ty, var, &root, is_result(plan, input))?))
        };
        self.inputs.iter().filter(|input| input.ty.is_none()).filter_map(typed).collect()
    }

    /// `None` if the user's pointer may have a qualifier that the parameter lacks.
    fn qualified(&self, ty: Ty, var: VarId, root: &Root, is_result: bool) -> Option<Ty> {
        let (memory, declared) = (self.lowerer.memory, &self.lowerer.program[var]);
        let writes = memory.trace.accesses.iter().any(|it| it.writes && it.address.root == *root);
        let is_cast = |kind: &ExprKind| matches!(kind, ExprKind::Cast { written: true, .. });
        let may_drop_const = || {
            let mut code = memory.nest.all_code().map(Node::Stmt);
            code.any(|code| code.any_expr(|it| it.ty.is_pointer() && is_cast(&it.kind)))
        };
        match writes || is_result {
            _ if declared.is_volatile => None,
            false => Some(Ty::Const(Box::new(ty))),
            true if declared.is_const && *root == Root::Object(var) => None,
            true => (!may_drop_const()).then_some(ty),
        }
    }
}

fn is_result(plan: &Plan, input: &Input) -> bool {
    let mut sizes = plan.scratch.iter().map(|buffer| &buffer.size);
    sizes.any(|size| matches!(size, ScratchSize::Result { to, .. } if *to == input.name))
}

/// gcc warns of a typed pointer that has no element at its own address.
fn leads_into_array(plan: &Plan, input: &Input) -> bool {
    let mut arrays = plan.arrays.iter().filter(|it| it.pointer.as_ref() == Some(&input.name));
    arrays.any(|array| !array.shifted && !array.may_be_end)
}
