//! A local vector of numbers that keeps its length, as an allocation that a kernel can make.

use super::library::Model;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::*;

/// The members that leave a vector's length and memory as they are.
const READING: [&str; 11] = [
    "operator[]",
    "at",
    "size",
    "empty",
    "data",
    "front",
    "back",
    "begin",
    "end",
    "cbegin",
    "cend",
];

impl<'t> Typer<'_, 't> {
    /// Whether it is made from a length and perhaps a value, and no loop after it could be launched.
    pub(super) fn is_scratch_vector(&mut self, variable: Cursor<'t>, args: &[Expr]) -> bool {
        let ty = variable.ty();
        let function =
            self.unit.cxx.frame.definition.filter(|_| self.model(ty) == Some(Model::Vector));
        let Some(function) = function else { return false };
        let arguments = ty.type_arguments();
        let are_numbers = matches!(args, [count, rest @ .., _] if count.ty.is_integer() && rest.iter().all(|it| it.ty.is_arithmetic()));
        are_numbers
            && self.type_for(arguments[0]).is_arithmetic()
            && arguments[1].class().is_some_and(|it| it.name() == "allocator")
            && !self.precedes_a_directive(variable)
            && keeps_its_memory(variable, function)
    }

    /// Whether a loop that could be launched may stand in a local variable's scope.
    pub(super) fn precedes_a_directive(&self, variable: Cursor<'t>) -> bool {
        let (unit, mut depth) = (&self.unit.tree.unit, 0);
        let Some(own) = self.place_of(variable) else { return true };
        let end = (own.end as usize..unit.tokens.len()).find(|&at| {
            depth += i32::from(*unit.tokens[at].text == *b"{")
                - i32::from(*unit.tokens[at].text == *b"}");
            depth < 0
        });
        let scope = own.end as usize..end.unwrap_or(unit.tokens.len());
        let mut inside = unit.pragmas.iter().filter(|it| scope.contains(&it.before));
        inside.any(|it| {
            it.tokens.iter().any(|it| matches!(&*it.text, b"for" | b"parallel" | b"target"))
        })
    }

    /// `args` ends with the allocator.
    pub(super) fn scratch_vector(
        &mut self,
        var: VarId,
        mut args: Vec<Expr>,
        into: &mut Vec<Declared>,
    ) {
        let (ty, span) = (self.program()[var].ty.clone(), self.program()[var].span);
        let (implied, Type::Record(record)) = (unwritten(span), &ty) else { return };
        let pointer = self.program()[*record].fields[0].ty.clone();
        let element = pointer.element().cloned().unwrap_or(Type::Void);
        args.pop();
        let value = args.split_off(1).pop().filter(|it| !is_plain_zero(it));
        args.extend(value);
        let mut args = self.in_argument_order(args, |typer, it| typer.held(it, into));
        let (count, value) = (args.remove(0), args.pop());
        let [length, filled, last] = [(); 3].map(|()| self.again(&count));
        let size = self.node(ExprKind::SizeOf(element), Type::SIZE, implied);
        let memory = self.library_call("calloc", vec![length, size], span);
        let memory = self.convert(memory, &pointer);
        let first = self.held(memory, into);
        let [start, base, freed] = [(); 3].map(|()| self.again(&first));
        // A kernel's memory lasts for the iteration, wherever the call that frees it stands.
        let mut steps = vec![self.library_call("__omp2gpu_delete", vec![freed], span)];
        steps.extend(value.map(|value| {
            self.each_element(vec![first], filled, |typer, mut it| typer.store(it.remove(0), value))
        }));
        steps.push(self.integer(0, span));
        let made = steps.into_iter().reduce(|first, last| self.sequence(first, last));
        made.into_iter()
            .for_each(|it| _ = self.hidden_var("constructed", it, Hidden::Temporary, into));
        let end = self.binary(BinaryOp::Add, base, last, implied);
        into.push(Declared {
            var,
            init: Some(Init::List(vec![(0, Init::Value(start)), (1, Init::Value(end))])),
        });
    }
}

/// Not minus zero, which has a bit set.
fn is_plain_zero(value: &Expr) -> bool {
    matches!(value.without_casts().kind, ExprKind::Int(0) | ExprKind::Float { value: 0.0, .. })
}

/// Whether each use of a vector reads it, or passes it as a constant.
fn keeps_its_memory<'t>(variable: Cursor<'t>, function: Cursor<'t>) -> bool {
    let is_it = |part: Cursor<'t>| part.kind() == Kind::Name && part.referenced() == Some(variable);
    let (mut uses, mut harmless) = (0, 0);
    function.walk(|part, _| {
        uses += usize::from(is_it(part));
        let reads = matches!(part.kind(), Kind::Member | Kind::RangeFor)
            || part.kind() == Kind::Call && part.name() == "operator[]";
        let reads = reads && (part.kind() == Kind::RangeFor || READING.contains(&&*part.name()));
        if part.implied_operand().is_none() && part.kind() != Kind::Parentheses {
            harmless += part
                .operands()
                .iter()
                .filter(|it| is_it(it.bare()) && (reads || it.ty().is_const()))
                .count();
        }
        true
    });
    uses == harmless
}
