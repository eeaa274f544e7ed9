//! Lowers calls. A user's function is cloned for each combination of its pointers' spaces.

use super::expr::float_literal;
use super::{Frame, Lowered, Lowerer, Symbol};
use crate::analysis::sites::Arrival;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, Definition, FloatType, FunctionId, Type};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Function, Param, Space, Stmt, Ty};
use crate::kernel::math;
use crate::kernel::memory::Own;

#[derive(Clone)]
pub(super) struct Instance {
    pub name: String,
    /// What it takes after its own parameters.
    symbols: Vec<Symbol>,
    may_stop: bool,
}

impl<'p> Lowerer<'_, 'p> {
    pub(super) fn call(&mut self, call: &sema::Expr, args: &[sema::Expr]) -> Lowered<Expr> {
        if let Some(value) = self.builtin_call(call)? {
            return Ok(value);
        }
        let refusal = |what: &str| refuse(&codes::UNSUPPORTED, call.span(), what);
        let (function, _) =
            call.as_call().ok_or_else(|| refusal("the loop calls through a function pointer"))?;
        let declared = &self.program[function];
        let soft = declared
            .stand_in
            .as_ref()
            .filter(|_| declared.name.starts_with(super::long_double::PREFIX));
        let Some(definition) = declared.definition.as_ref().or(soft) else {
            return self.library_call(call, function, args);
        };
        if definition.params.len() != args.len() {
            return Err(refusal("this call does not match its function's parameters"));
        }
        let spaces: Vec<Space> = args.iter().map(|arg| self.space_of(arg)).collect();
        let instance = self.instance(function, definition, spaces)?;
        self.frame.may_stop |= instance.may_stop;
        let mut lowered = args.iter().map(|arg| self.expr(arg)).collect::<Lowered<Vec<_>>>()?;
        lowered.extend(instance.symbols.iter().map(|symbol| self.use_symbol(*symbol)));
        let made = Expr::Call(instance.name, lowered);
        if instance.may_stop && self.may_give_up() {
            self.unless_stopped(made, call)
        } else {
            Ok(made)
        }
    }

    pub(super) fn instance(
        &mut self,
        function: FunctionId,
        definition: &'p Definition,
        spaces: Vec<Space>,
    ) -> Lowered<Instance> {
        let instance = match self.instances.get(&(function, spaces.clone())) {
            Some(known) => known.clone(),
            None => self.instantiate(function, definition, &spaces)?,
        };
        self.instances.insert((function, spaces), instance.clone());
        Ok(instance)
    }

    fn instantiate(
        &mut self,
        function: FunctionId,
        definition: &'p Definition,
        spaces: &[Space],
    ) -> Lowered<Instance> {
        let pointers = definition.params.iter().copied().zip(spaces.iter().copied());
        let pointers: Vec<_> =
            pointers.filter(|(param, _)| self.program[*param].ty.is_pointer()).collect();
        let code = self.mapping.kernel.callees.get(&function).unwrap_or(&definition.body);
        let frame = Frame {
            function: Some(function),
            spaces: self.infer_spaces(code, &pointers)?,
            declared: crate::analysis::effects::declared_in(sema::Node::Stmt(code)),
            ..Frame::default()
        };
        let caller = std::mem::replace(&mut self.frame, frame);
        let declared = &self.program[function];
        let mut params = Vec::new();
        for &param in &definition.params {
            params.push(Param::new(&self.local_name(param), self.declared_type(param)?));
        }
        let result = self.ty(
            &declared.signature.result,
            self.frame.spaces.result.unwrap_or(Space::Global),
            declared.span,
        )?;
        let body = self.block(code)?;
        let symbols = self.take_used();
        let may_stop = std::mem::replace(&mut self.frame, caller).may_stop;
        for &symbol in &symbols {
            params.push(Param::new(&self.name_of(symbol), self.type_of(symbol)?));
        }
        let name = self.builder.function(Function::helper(
            &format!(
                "dev_{}",
                declared.name.trim_start_matches("__omp2gpu_").trim_start_matches("__builtin_")
            ),
            result,
            params,
            body,
        ));
        Ok(Instance { name, symbols, may_stop })
    }

    fn library_call(
        &mut self,
        call: &sema::Expr,
        function: FunctionId,
        args: &[sema::Expr],
    ) -> Lowered<Expr> {
        let name = self.program[function].name.trim_start_matches("__builtin_");
        if let Some(answer) = crate::kernel::target::answer(self.nest, call) {
            return Ok(answer);
        }
        let result = self.ty(&call.ty, self.space_of(call), call.span())?;
        Ok(match (name, args) {
            ("inf" | "inff" | "huge_val" | "huge_valf", _) => {
                float_literal(f64::INFINITY, None, &call.ty)
            }
            ("nan" | "nanf", _) => float_literal(f64::NAN, None, &call.ty),
            ("abs" | "labs" | "llabs", [value]) => {
                Expr::Call(self.absolute(result), vec![self.expr(value)?])
            }
            ("omp_get_thread_num", _) => match self.memory.sharing.by_thread {
                Some(_) => self.use_symbol(Symbol::Thread),
                None => Expr::int(0),
            },
            ("omp_get_num_threads", _) if self.nest.site.arrival() == Arrival::Alone => {
                self.use_symbol(Symbol::TeamSize)
            }
            _ if name.starts_with("omp_get_") => self.query(call)?,
            ("__omp2gpu_below", [value, _]) => self.typed(value)?,
            ("__omp2gpu_stream_key", _) => self.use_symbol(Symbol::StreamKey),
            ("free" | "__omp2gpu_delete" | "__omp2gpu_at_end" | "__omp2gpu_require", _) => {
                Expr::int(0).cast(Ty::Void)
            }
            ("malloc" | "__omp2gpu_new", _) => {
                self.use_symbol(Symbol::Scratch(Own::Allocation(call.id))).cast(result)
            }
            ("calloc", [count, size]) => {
                let block = self.use_symbol(Symbol::Scratch(Own::Allocation(call.id)));
                let bytes = self.typed(count)?.op(BinaryOp::Mul, self.expr(size)?);
                self.fill((block, Space::Global), Expr::int(0), bytes)
            }
            ("memset", [to, value, bytes]) => {
                let (to, value, bytes) = (self.raw(to)?, self.expr(value)?, self.expr(bytes)?);
                self.fill(to, value, bytes)
            }
            ("memcpy" | "memmove", [to, from, bytes]) => {
                let element = self.common_element(to, from)?;
                let (to, from, bytes) = (self.raw(to)?, self.raw(from)?, self.expr(bytes)?);
                if name == "memmove" && to.1 == from.1 {
                    self.shift(to, from, bytes)
                } else {
                    self.copy(to, from, bytes, element)
                }
            }
            (_, [value]) if math::TESTS.contains(&name) => self.classify(name, value)?,
            _ => self.math(call, name, args, result)?,
        })
    }

    fn math(
        &mut self,
        call: &sema::Expr,
        name: &str,
        args: &[sema::Expr],
        result: Ty,
    ) -> Lowered<Expr> {
        let shown = crate::kernel::wording::call(name);
        let refusal =
            |what: &str| refuse(&codes::HOST_LIBRARY, call.span(), format!("{shown} {what}"));
        let (base, single) =
            math::find(name).ok_or_else(|| refusal("must be a statement of its own"))?;
        let real = if single { Type::Float(FloatType::Float) } else { Type::DOUBLE };
        if args.first().is_none_or(|arg| arg.ty != real)
            || !(call.ty == real || call.ty.is_integer())
        {
            return Err(refusal("is declared otherwise than in <math.h>"));
        }
        let args = args.iter().map(|arg| self.typed(arg)).collect::<Lowered<Vec<_>>>()?;
        let value = Expr::Math { name: base.into(), single, args };
        Ok(if call.ty == real { value } else { value.cast(result) })
    }

    /// glibc's `isinf` gives the sign as well.
    fn classify(&mut self, name: &str, value: &sema::Expr) -> Lowered<Expr> {
        let (ty, x) = (self.ty(&value.ty, Space::Global, value.span())?, || Expr::name("x"));
        let ty = if ty == Ty::Float { ty } else { Ty::Double };
        let yes = if name == "isinf" {
            x().op(BinaryOp::Lt, Expr::int(0)).choose(Expr::int(-1), Expr::int(1))
        } else {
            Expr::int(1)
        };
        let body =
            vec![Stmt::Return(Some(Expr::Call(name.into(), vec![x()]).choose(yes, Expr::int(0))))];
        let helper = Function::helper(
            &format!("{name}_{}", ty.word()),
            Ty::INT,
            vec![Param::new("x", ty)],
            body,
        );
        Ok(Expr::Call(self.builder.function(helper), vec![self.expr(value)?]))
    }

    /// The call site asks again.
    fn query(&mut self, call: &sema::Expr) -> Lowered<Expr> {
        let is_repeatable =
            self.frame.function.is_none() && call.extent.opens && call.extent.closes;
        if !is_repeatable {
            return Err(refuse(
                &codes::THREAD_NUMBER,
                call.span(),
                "the size of the team is not known before it starts",
            ));
        }
        self.queries.push((call.id, call.span()));
        Ok(self.use_symbol(Symbol::Query(call.id)))
    }

    /// A pointer argument without its conversion to `void *`, and its space.
    fn raw(&mut self, pointer: &sema::Expr) -> Lowered<(Expr, Space)> {
        if pointer
            .without_casts()
            .ty
            .element()
            .is_some_and(|target| self.program.holds_pointer(target))
        {
            return Err(refuse(
                &codes::POINTERS,
                pointer.span(),
                "this copies or clears pointers byte by byte",
            ));
        }
        Ok((self.expr(pointer.without_implicit_casts())?, self.space_of(pointer)))
    }

    fn common_element(&mut self, a: &sema::Expr, b: &sema::Expr) -> Lowered<Option<(Ty, u64)>> {
        let element =
            |pointer: &sema::Expr| Some(pointer.without_casts().ty.element()?.innermost().clone());
        match (element(a), element(b)) {
            (Some(ty), Some(other)) if ty == other && ty.is_arithmetic() => Ok(Some((
                self.ty(&ty, Space::Global, a.span())?,
                self.program.size_of(&ty).unwrap_or(1),
            ))),
            _ => Ok(None),
        }
    }
}
