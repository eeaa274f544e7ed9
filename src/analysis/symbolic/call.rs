//! Evaluates calls.

use super::wrapping::Evidence;
use super::{Address, Call, Evaluator, Frame, Gap, Root, Value};
use crate::analysis::device::REQUIRE;
use crate::analysis::effects::{assigned_in, declared_in};
use crate::analysis::library::{self, Role};
use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::{BinaryOp, Definition, Expr, ExprKind, FunctionId, Node};

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn call(&mut self, expr: &'p Expr, callee: &'p Expr, args: &'p [Expr]) -> Value {
        let turns = self.argument_order(expr).into_iter();
        let mut evaluated: Vec<_> =
            turns.map(|at| (at, self.operand(&args[at], |this| this.value(&args[at])))).collect();
        evaluated.sort_by_key(|it| it.0);
        let (values, operands): (Vec<_>, Vec<_>) = evaluated.into_iter().map(|it| it.1).unzip();
        self.note_order(expr, &operands);
        let gap = if let ExprKind::Function(function) = callee.kind {
            match &self.program[function].definition {
                None => return self.call_undefined(expr, function, args, values),
                Some(_) if self.stack.contains(&function) => Gap::Recursion(function),
                Some(_) if self.steps > self.setting.step_limit() => Gap::TooLarge,
                Some(definition) => return self.enter(expr, function, definition, values),
            }
        } else {
            self.value(callee);
            Gap::IndirectCall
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
        let own = declared_in(Node::Stmt(&definition.body))
            .into_iter()
            .chain(definition.params.iter().copied());
        self.owners.extend(own.map(|var| (var, function)));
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
        let values: Vec<Value> = values.into_iter().map(|value| self.argument(value)).collect();
        let modelled = self.library_call(expr, name, args, &values);
        let is_modelled = modelled.is_some();
        let result = modelled.unwrap_or_else(|| self.any(&expr.ty));
        let context = self.context();
        self.trace.calls.push(Call { expr, function, args: values, is_modelled, context });
        self.may_have_stopped |= library::role_of(declared).is_none_or(|role| role == Role::Jumps);
        // It marks a call of the C++ library, which may throw.
        self.may_have_stopped |= name == "__omp2gpu_reads";
        self.trace.may_end |= library::may_end_program(declared);
        result
    }

    /// An argument as a trace holds it. A size of `(size_t)-1` stands for no limit.
    fn argument(&mut self, value: Value) -> Value {
        let Value::Int(number) = value else { return value };
        Value::Int(match number.as_constant().map(i64::try_from) {
            Some(Err(_)) => self.trace.unknown(None),
            Some(Ok(_)) | None => self.as_long(&number, Evidence::Proof),
        })
    }

    /// The result of a function that kernels can run, once its accesses are recorded.
    fn library_call(
        &mut self,
        call: &Expr,
        name: &str,
        args: &'p [Expr],
        values: &[Value],
    ) -> Option<Value> {
        Some(match (name, values) {
            ("omp_get_thread_num", _) => Value::Int(Poly::atom(Atom::Thread)),
            ("malloc" | "calloc" | "__omp2gpu_new", _) => {
                Value::pointer_to(Root::Allocated(call.id))
            }
            ("free" | "__omp2gpu_delete" | "__omp2gpu_at_end", _) => Value::Other,
            ("__omp2gpu_below", [_, Value::Int(count)]) => {
                Value::Int(self.trace.unknown(Some((Poly::default(), count + -1))))
            }
            (REQUIRE, [Value::Int(relation), value, Value::Int(limit)]) => {
                self.trace.requirements.push((call.span(), needs(relation, value, limit)));
                Value::Other
            }
            ("memcpy" | "memmove" | "memset", [to, from, Value::Int(bytes)]) => {
                let bytes = self.offset(bytes);
                self.through(from, &bytes, &args[1], false);
                self.through(to, &bytes, &args[0], true);
                to.clone()
            }
            ("frexp" | "frexpf" | "modf" | "modff" | "sincos" | "sincosf", _) => {
                for (arg, value) in args.iter().zip(values) {
                    if let Some(element) = arg.ty.element() {
                        let bytes = self.size_of(element)?;
                        self.through(value, &bytes, arg, true);
                    }
                }
                Value::Other
            }
            _ => return None,
        })
    }

    fn through(&mut self, pointer: &Value, bytes: &Poly, arg: &'p Expr, writes: bool) {
        match pointer {
            Value::Pointer(addresses) => self.record_bytes(addresses, bytes, arg, writes, false),
            Value::Int(_) | Value::Copy(_) | Value::Other if arg.ty.is_pointer() => {
                self.record_bytes(&[Address::of(Root::Unknown)], bytes, arg, writes, false);
            }
            Value::Int(_) | Value::Copy(_) | Value::Other => {}
        }
    }
}

/// What must not be negative for `value` to stand in a relation to `limit`.
fn needs(relation: &Poly, value: &Value, limit: &Poly) -> Option<Vec<Poly>> {
    use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    let value = match value {
        Value::Int(number) => number.clone(),
        Value::Pointer(addresses) => {
            let [only] = &addresses[..] else { return None };
            only.root
                .is_definite()
                .then(|| &Poly::atom(Atom::Base(only.root.clone())) + &only.offset)?
        }
        Value::Copy(_) | Value::Other => return None,
    };
    let (over, under) = (&value - limit, limit - &value);
    let cases = [
        (Eq, vec![over.clone(), under.clone()]),
        (Ne, vec![&Poly::op(Op::Max, over.clone(), under.clone()) + -1]),
        (Lt, vec![&under + -1]),
        (Gt, vec![&over + -1]),
        (Le, vec![under]),
        (Ge, vec![over]),
    ];
    cases.into_iter().find(|(op, _)| relation.as_constant() == Some(*op as i128)).map(|it| it.1)
}
