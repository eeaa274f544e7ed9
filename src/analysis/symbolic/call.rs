//! Evaluates calls.

use super::{Call, Evaluator, Frame, Gap, Root, Value};
use crate::analysis::effects::assigned_in;
use crate::analysis::poly::{Atom, Poly};
use crate::sema::ir::{Definition, Expr, ExprKind, FunctionId, Node};

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn call(&mut self, expr: &'p Expr, callee: &'p Expr, args: &'p [Expr]) -> Value {
        let values: Vec<Value> = args.iter().map(|arg| self.value(arg)).collect();
        let gap = match callee.kind {
            ExprKind::Function(function) => match &self.program[function].definition {
                None => return self.call_undefined(expr, function, args, values),
                Some(_) if self.stack.contains(&function) => Gap::Recursion(function),
                Some(_) if self.steps > self.setting.step_limit() => Gap::TooLarge,
                Some(definition) => return self.enter(expr, function, definition, values),
            },
            _ => {
                self.value(callee);
                Gap::IndirectCall
            }
        };
        self.trace.gaps.push((expr.span(), gap));
        self.may_have_stopped = true;
        self.any(&expr.ty)
    }

    fn enter(
        &mut self,
        call: &Expr,
        function: FunctionId,
        definition: &'p Definition,
        args: Vec<Value>,
    ) -> Value {
        self.frames_made += 1;
        let assigned = assigned_in(Node::Stmt(&definition.body));
        let is_guarded = u32::from(!self.context().sure_in_branch);
        let frame = Frame { id: self.frames_made, assigned, ..Frame::default() };
        let caller = std::mem::replace(&mut self.frame, frame);
        let outer = self.env.clone();
        self.note_locals(Node::Stmt(&definition.body));
        self.stack.push(function);
        self.guards += is_guarded;
        let mut args = args.into_iter();
        for &param in &definition.params {
            let value = args.next().unwrap_or_else(|| self.any(&self.program[param].ty));
            self.bind(param, value);
        }
        self.stmt(&definition.body);
        self.guards -= is_guarded;
        self.stack.pop();
        // A callee assigns no register but its own.
        self.env = outer;
        let returned = std::mem::replace(&mut self.frame, caller).returned;
        let result = returned.into_iter().reduce(|a, b| self.either(a, b, &call.ty));
        result.unwrap_or_else(|| self.any(&call.ty))
    }

    fn call_undefined(
        &mut self,
        expr: &'p Expr,
        function: FunctionId,
        args: &'p [Expr],
        values: Vec<Value>,
    ) -> Value {
        let declared = &self.program[function];
        let name = if declared.is_system { &*declared.name } else { "" };
        let result = match (name, &values[..]) {
            ("omp_get_thread_num", _) => Value::Int(Poly::atom(Atom::Thread)),
            ("malloc" | "calloc" | "__omp2gpu_new", _) => {
                Value::pointer_to(Root::Allocated(expr.id))
            }
            ("memcpy" | "memmove" | "memset", [to, from, Value::Int(bytes)]) => {
                self.through(from, bytes, &args[1], false);
                self.through(to, bytes, &args[0], true);
                to.clone()
            }
            ("frexp" | "frexpf" | "modf" | "modff" | "sincos" | "sincosf", _) => {
                for (arg, value) in args.iter().zip(&values) {
                    if let Some(bytes) = arg.ty.element().and_then(|element| self.size_of(element))
                    {
                        self.through(value, &bytes, arg, true);
                    }
                }
                Value::Other
            }
            _ => self.any(&expr.ty),
        };
        self.trace.calls.push(Call { expr, function, args: values, context: self.context() });
        self.may_have_stopped |= ["", "longjmp", "pthread_exit"].contains(&name);
        self.trace.may_end |=
            ["exit", "_exit", "_Exit", "abort", "omp2gpu_abort_ranks", "__omp2gpu_assert"]
                .contains(&name);
        result
    }

    fn through(&mut self, pointer: &Value, bytes: &Poly, arg: &'p Expr, writes: bool) {
        if let Value::Pointer(addresses) = pointer {
            self.record_bytes(addresses, bytes, arg, writes, false);
        }
    }
}
