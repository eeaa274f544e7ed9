//! Calls: finds the function meant and converts the arguments.

use std::sync::Arc;

use crate::front::sema::opaque::describe;
use crate::front::sema::scope::Binding;
use crate::front::sema::{Origin, Typer, unwritten};
use crate::front::syntax::{ast, system};
use crate::ir::*;

impl Typer<'_, '_> {
    pub(super) fn call(
        &mut self,
        callee: &ast::Expr,
        args: &[ast::Expr],
        place: ast::Place,
    ) -> Expr {
        let extent = self.extent(place);
        let is_direct = |name: &&Name| !matches!(self.declared(name), Some(Binding::Var(_)));
        let Some(name) = callee.as_name().filter(is_direct) else {
            let (callee, args) = (self.value(callee), self.arguments(args));
            return self.call_value(callee, args, extent);
        };
        if self.declared(name).is_none()
            && let Some(built_in) = self.built_in(name, args, place)
        {
            return built_in;
        }
        let args = self.arguments(args);
        match self.function_called(name, &args, callee.place) {
            Some(function) if self.is_certain(function) => {
                let callee = self.function_expr(function, self.extent(callee.place));
                self.call_value(callee, args, extent)
            }
            Some(function) => self.opaque_overload(function, args, extent),
            None => {
                let mut call =
                    self.opaque_call(format!("the undeclared function `{name}`"), args, extent);
                if let ExprKind::Opaque(opaque, _) = &mut call.kind {
                    opaque.calls_unknown = !is_intrinsic(name);
                }
                call
            }
        }
    }

    fn arguments(&mut self, written: &[ast::Expr]) -> Vec<Expr> {
        written.iter().map(|arg| self.expr(arg)).collect()
    }

    fn function_called(
        &mut self,
        name: &Name,
        args: &[Expr],
        place: ast::Place,
    ) -> Option<FunctionId> {
        let span = self.span(place);
        let function = match self.declared(name) {
            Some(&Binding::Function(declared)) => declared,
            Some(_) => return None,
            None => self.undeclared_function(name, span)?,
        };
        let by_type = self.program()[function].is_system.then(|| self.math_form(name, args, place));
        by_type.flatten().map_or(Some(function), |form| self.system_function(&form, span))
    }

    /// What C makes of a call to a name that the user's files do not declare.
    fn undeclared_function(
        &mut self,
        name: &Name,
        span: crate::source::Span,
    ) -> Option<FunctionId> {
        if matches!(self.origin, Origin::System(_)) {
            return self.system_function(name, span);
        }
        if !self.shared.links.is_defined_for(name, self.unit.id) {
            let may_be_macro = !self.unit.tree.unit.missing_headers.is_empty();
            // Some header's function, of which the table knows nothing, need not return `int`.
            let may_be_declared = !self.unit.tree.unit.system_headers.is_empty();
            let system = self.system_function(name, span);
            if system.is_some() || may_be_macro || may_be_declared || name.starts_with("__") {
                return system;
            }
        }
        let signature = Arc::new(Signature { result: Type::INT, params: None, variadic: false });
        Some(self.linked_function(name, &signature, false, span))
    }

    pub(in crate::front::sema) fn system_function(
        &mut self,
        name: &str,
        span: crate::source::Span,
    ) -> Option<FunctionId> {
        let plain = name.strip_prefix("__builtin_").filter(|_| system::find(name).is_none());
        match self.import(plain.unwrap_or(name), span)? {
            Binding::Function(function) => Some(function),
            _ => None,
        }
    }

    /// A call that the source implies to one of the system's functions.
    pub(in crate::front::sema) fn system_call(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Option<Expr> {
        let function = self.system_function(name, extent.span)?;
        let callee = self.function_expr(function, unwritten(extent.span));
        Some(self.call_value(callee, args, extent))
    }

    /// The form of a math function that `<tgmath.h>`  picks for these arguments.
    fn math_form(&mut self, name: &str, args: &[Expr], place: ast::Place) -> Option<String> {
        self.unit.tree.unit.system_headers.iter().find(|it| &***it == "tgmath.h")?;
        (!matches!(self.origin, Origin::System(_))).then_some(())?;
        let mut parts = args.iter().filter_map(|arg| self.complex_part(&arg.ty)).peekable();
        if parts.peek().is_some() {
            let is_single = parts.all(|part| part == FloatType::Float);
            let name = if name == "fabs" { "abs" } else { name };
            let is_own = ["creal", "cimag", "carg", "conj"].contains(&name);
            let is_single = is_single && args.iter().all(|arg| !arg.ty.is_arithmetic());
            let [c, f] = [(!is_own, "c"), (is_single, "f")].map(|it| if it.0 { it.1 } else { "" });
            return (is_own || system::find(&format!("{name}l")).is_some() || name == "abs")
                .then(|| format!("{c}{name}{f}"));
        }
        system::find(&format!("{name}l"))?;
        let function = self.system_function(name, self.span(place))?;
        let params = self.program()[function].signature.params.as_ref()?;
        let reals = params.iter().zip(args).filter(|(param, _)| **param == Type::DOUBLE);
        let float_type = |ty: &Type| if let Type::Float(it) = ty { *it } else { FloatType::Double };
        match reals.map(|(_, arg)| float_type(&arg.ty)).max()? {
            FloatType::Float => Some(format!("{name}f")),
            FloatType::Double => None,
            FloatType::LongDouble => Some(format!("{name}l")),
        }
    }

    /// Whether a function is the system's and computes a number from numbers alone.
    pub(in crate::front::sema) fn is_pure_math(&self, function: FunctionId) -> bool {
        let Function { is_system, signature, name, .. } = &self.program()[function];
        let takes_floats = |params: &Vec<Type>| {
            !params.is_empty() && params.iter().all(|param| matches!(param, Type::Float(_)))
        };
        *is_system && (signature.params.as_ref().is_some_and(takes_floats) || name.ends_with("abs"))
    }

    /// Whether no other function of the same name could be meant.
    fn is_certain(&self, function: FunctionId) -> bool {
        self.has_plain_address(function)
            && !self.unit.maybe_overloaded.contains(&self.program()[function].name)
    }

    /// Whether a pointer to a function can be called like any other.
    pub(super) fn has_plain_address(&self, function: FunctionId) -> bool {
        !self.shared.symbols.overloads.contains_key(&function)
    }

    pub(in crate::front::sema) fn call_value(
        &mut self,
        callee: Expr,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        let Some(Type::Function(signature)) = callee.ty.element().cloned() else {
            let what = describe("a call", &[&callee]);
            return self.opaque_call(what, [vec![callee], args].concat(), extent);
        };
        let wanted = signature.params.as_ref().map_or(args.len(), Vec::len);
        if args.len() < wanted || args.len() > wanted && !signature.variadic {
            let what = "a call whose arguments do not match the parameters";
            let call = self.opaque_call(what, [vec![callee], args].concat(), extent);
            return Expr { ty: signature.result.clone(), ..call };
        }
        let function =
            if let ExprKind::Function(function) = callee.kind { Some(function) } else { None };
        let args = args.into_iter().enumerate();
        let args =
            args.map(|(index, arg)| self.argument(function, &signature, index, arg)).collect();
        self.node(ExprKind::Call(Box::new(callee), args), signature.result.clone(), extent)
    }

    fn argument(
        &mut self,
        function: Option<FunctionId>,
        signature: &Signature,
        index: usize,
        arg: Expr,
    ) -> Expr {
        let is_system = function.is_some_and(|function| self.program()[function].is_system);
        match signature.params.as_ref().map(|params| params.get(index)) {
            Some(Some(param)) => self.assigned(arg, param),
            // The system's functions without a prototype are those like `isnan`.
            None if is_system && matches!(arg.ty, Type::Float(_)) => arg,
            None if is_system => self.convert(arg, &Type::DOUBLE),
            _ => {
                let value = self.decay(arg);
                self.promote_argument(value)
            }
        }
    }
}

/// It stands for an instruction, and so runs no code that could name the program's own.
fn is_intrinsic(name: &str) -> bool {
    ["_mm_", "_mm256_", "_mm512_", "__builtin_ia32_", "__builtin_cpu_"]
        .iter()
        .any(|it| name.starts_with(it))
}
