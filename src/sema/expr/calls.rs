//! Calls: finds the function meant and converts the arguments.

use std::sync::Arc;

use crate::sema::ir::*;
use crate::sema::opaque::describe;
use crate::sema::scope::{Binding, without_std};
use crate::sema::{Typer, unwritten};
use crate::syntax::{ast, system};

impl Typer<'_, '_> {
    pub(super) fn call(
        &mut self,
        callee: &ast::Expr,
        args: &[ast::Expr],
        place: ast::Place,
    ) -> Expr {
        let extent = self.extent(place);
        match &callee.kind {
            ast::ExprKind::Template(path) => return self.call_template(path, args, place),
            ast::ExprKind::Member { base, arrow, field } if self.is_cxx() => {
                let (object, args) = (self.object(base, *arrow), self.arguments(args));
                return self.call_member(object, field, args, extent);
            }
            _ => {}
        }
        let is_direct = |name: &&Name| {
            !matches!(self.declared(name), Some(Binding::Var(_) | Binding::Field(_)))
        };
        let Some(name) = callee.as_name().filter(is_direct) else {
            let (callee, args) = (self.value(callee), self.arguments(args));
            return self.call_value(callee, args, extent);
        };
        if self.declared(name).is_none()
            && let Some(built_in) = self.built_in(name, args, place)
        {
            return built_in;
        }
        let mut args = self.arguments(args);
        if self.is_cxx() {
            let own = self.call_overloaded(name, None, args, self.sees_std(name, place), extent);
            match own.or_else(|args| self.library_function(name, args, extent)) {
                Ok(call) => return call,
                Err(unused) => args = unused,
            }
        }
        match self.function_called(name, &args, callee.place) {
            Some(function) if self.is_certain(function, &args) => {
                let callee = self.function_expr(function, self.extent(callee.place));
                let call = self.call_value(callee, args, extent);
                let is_test = self.is_cxx() && self.is_test_of_number(function);
                if is_test { self.convert(call, &Type::Bool) } else { call }
            }
            Some(function) => self.opaque_overload(function, args, extent),
            None => {
                let call =
                    self.opaque_call(format!("the undeclared function `{name}`"), args, extent);
                self.mentioning(name, call)
            }
        }
    }

    /// C's macros give any number for true, and `isinf` even the sign. C++ has functions instead.
    fn is_test_of_number(&self, function: FunctionId) -> bool {
        let Function { name, is_system, signature, .. } = &self.program()[function];
        *is_system && signature.params.is_none() && (name.starts_with("is") || &**name == "signbit")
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
            None | Some(Binding::Functions(_)) if self.is_cxx() => {
                self.system_function(without_std(name), span)?
            }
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

    fn system_function(&mut self, name: &str, span: crate::source::Span) -> Option<FunctionId> {
        let plain = name.strip_prefix("__builtin_").filter(|_| system::find(name).is_none());
        match self.import(plain.unwrap_or(name), span)? {
            Binding::Function(function) => Some(function),
            _ => None,
        }
    }

    /// A call that the source implies to one of the system's functions.
    pub(in crate::sema) fn system_call(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Option<Expr> {
        let function = self.system_function(name, extent.span)?;
        let callee = self.function_expr(function, unwritten(extent.span));
        Some(self.call_value(callee, args, extent))
    }

    /// The form of a math function that `<tgmath.h>` or C++ picks for these arguments.
    fn math_form(&mut self, name: &str, args: &[Expr], place: ast::Place) -> Option<String> {
        let is_generic =
            if self.is_cxx() { self.sees_std(name, place) } else { self.includes("tgmath.h") };
        let name = without_std(name);
        if !is_generic {
            return None;
        }
        if name == "abs" && self.is_cxx() {
            return Some(abs_form(&args.first()?.ty)?.to_owned());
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

    pub(super) fn includes(&self, header: &str) -> bool {
        self.unit.tree.unit.system_headers.iter().any(|included| **included == *header)
    }

    /// Whether a function is the system's and computes a number from numbers alone.
    pub(in crate::sema) fn is_pure_math(&self, function: FunctionId) -> bool {
        let Function { is_system, signature, name, .. } = &self.program()[function];
        let takes_floats = |params: &Vec<Type>| {
            !params.is_empty() && params.iter().all(|param| matches!(param, Type::Float(_)))
        };
        *is_system && (signature.params.as_ref().is_some_and(takes_floats) || name.ends_with("abs"))
    }

    /// Whether no other function of the same name could be meant.
    fn is_certain(&self, function: FunctionId, args: &[Expr]) -> bool {
        let name = &self.program()[function].name;
        let is_class = |arg: &Expr| {
            self.is_cxx() && (self.may_be_class(&arg.ty) || matches!(arg.ty, Type::Record(_)))
        };
        let has_overloads = system::find(&format!("{name}f")).is_some() || &**name == "abs";
        let is_contested = self.unit.maybe_overloaded.contains(name);
        self.has_plain_address(function)
            && !(is_contested || has_overloads && args.iter().any(is_class))
    }

    /// Whether a pointer to a function can be called like any other.
    pub(super) fn has_plain_address(&self, function: FunctionId) -> bool {
        !self.shared.symbols.overloads.contains_key(&function)
    }

    pub(in crate::sema) fn call_value(
        &mut self,
        callee: Expr,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        if self.is_cxx() && matches!(callee.ty, Type::Record(_)) {
            return self.class_operator("()", callee, args, extent);
        }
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

fn abs_form(argument: &Type) -> Option<&'static str> {
    match argument {
        Type::Float(FloatType::Float) => Some("fabsf"),
        Type::Float(FloatType::Double) => Some("fabs"),
        Type::Float(FloatType::LongDouble) => Some("fabsl"),
        Type::Int(IntType::LONG) => Some("labs"),
        _ => None,
    }
}
