//! Lowers calls: finds the object and the arguments, and picks what stands for the function.

use super::expr::is_object;
use super::library::Model;
use super::objects::{construction, is_construction};
use super::special::Special;
use super::types::is_closure;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind, TypeKind};
use crate::ir::*;
use crate::source::Span;

/// A call of a known function, whose operands are lowered but not yet bound to its parameters.
pub struct Call<'t> {
    pub function: Cursor<'t>,
    pub name: String,
    pub object: Option<Expr>,
    pub args: Vec<Expr>,
    pub span: Span,
}

/// What a call means, or else the call back.
pub type Attempt<'t> = Result<Expr, Box<Call<'t>>>;

impl<'t> Typer<'_, 't> {
    pub(super) fn cxx_call(
        &mut self,
        written: Cursor<'t>,
        operands: &[Cursor<'t>],
        span: Span,
    ) -> Option<Expr> {
        let arguments = written.arguments();
        if is_construction(written) {
            if construction(written).is_none() {
                return Some(self.lowered(*arguments.first()?));
            }
            let source = self.source(written.ty(), written);
            return Some(self.temporary(written.ty(), source, span));
        }
        let function = written.referenced().filter(|it| it.is_function());
        let names_it = |it: &Cursor| {
            matches!(it.kind(), Kind::Name | Kind::Member) && it.referenced() == function
        };
        let head = operands.iter().take(2).map(|it| it.bare()).find(names_it);
        let Some((function, head)) = function.zip(head) else {
            return self.indirect_call(*operands.first()?, &arguments, span);
        };
        let unused = self.unused_object(head);
        let call = self.named_call(written, function, head, arguments, span);
        Some(self.after_effects_of(unused, call))
    }

    /// What stands before the name of a static member, which is evaluated all the same.
    pub(super) fn unused_object(&mut self, member: Cursor<'t>) -> Option<Expr> {
        let is_unused = member.kind() == Kind::Member
            && member.referenced().is_some_and(|it| it.kind() != Kind::Field && !it.has_object());
        let base = is_unused.then(|| member.operands().into_iter().find(is_object))??;
        let object = self.lowered(base);
        Some(if base.ty().class().is_some() { self.reference_to(object) } else { object })
    }

    fn named_call(
        &mut self,
        written: Cursor<'t>,
        function: Cursor<'t>,
        head: Cursor<'t>,
        mut arguments: Vec<Cursor<'t>>,
        span: Span,
    ) -> Expr {
        if arguments.is_empty()
            && self.is_library(function)
            && function.is_static_method()
            && let Some(constant) = self.folded(written, unwritten(span))
        {
            return constant;
        }
        let object = match (function.has_object(), head.kind()) {
            (true, Kind::Name) if !arguments.is_empty() => Some(arguments.remove(0)),
            _ => None,
        };
        if let Some(captures) = object.and_then(|it| self.dissolved_captures(it, span)) {
            let (args, id) =
                (self.call_arguments(function, &arguments), self.function_for(function));
            let args = captures.into_iter().chain(self.bound(function, args)).collect();
            return self.finished_call(function, id, args, span);
        }
        let object = match object {
            Some(operand) => Some(self.lowered(operand)),
            None => function.has_object().then(|| self.object_of(head)),
        };
        let (args, mut temporaries) = (self.call_arguments(function, &arguments), Vec::new());
        let object = object.map(|it| self.before_arguments(function, it, &args, &mut temporaries));
        let is_dynamic =
            function.is_virtual() && (written.is_virtual_call() || head.kind() == Kind::Name);
        let call = match object {
            Some(object) if is_dynamic && self.may_be_overridden(function, &object) => {
                self.virtual_call(function, object, args, span)
            }
            object => self.call_with(function, object, args, span),
        };
        self.after_temporaries(temporaries, call)
    }

    /// An object is found before the arguments are evaluated, unless it is assigned to.
    fn before_arguments(
        &mut self,
        function: Cursor<'t>,
        object: Expr,
        args: &[Expr],
        temporaries: &mut Vec<Declared>,
    ) -> Expr {
        if leading_argument(function) != Some(Leading::First) || !args.iter().any(Expr::may_act) {
            return object;
        }
        // Kernels put the arguments of a call in order, but a model mentions its object again later.
        let model = function.parent().and_then(|it| self.model(it.ty()));
        match (self.is_library(function), model) {
            (false, _) if object.may_act() => self.repeatable(object, temporaries),
            (true, Some(Model::Vector | Model::Array | Model::Pointer | Model::Complex))
                if function.name() != "operator[]" && super::build::is_lvalue(&object) =>
            {
                self.pinned(object, temporaries)
            }
            _ => object,
        }
    }

    /// The same as `with_temporaries`, for what may be a place.
    pub(super) fn after_temporaries(&mut self, temporaries: Vec<Declared>, value: Expr) -> Expr {
        if temporaries.is_empty() || !super::build::is_lvalue(&value) {
            return self.with_temporaries(temporaries, value);
        }
        let (implied, address) = (unwritten(value.span()), self.reference_to(value));
        let address = self.with_temporaries(temporaries, address);
        self.deref(address, implied)
    }

    fn indirect_call(
        &mut self,
        callee: Cursor<'t>,
        arguments: &[Cursor<'t>],
        span: Span,
    ) -> Option<Expr> {
        // The destructor of a type that has none.
        if callee.kind() == Kind::Member && callee.referenced().is_none() && arguments.is_empty() {
            let objects = callee.operands().into_iter().map(|it| self.lowered(it));
            let objects = objects.filter(Expr::may_act).collect();
            return Some(self.steps(objects, span));
        }
        let ty = callee.ty().element().unwrap_or(callee.ty());
        (ty.kind() == TypeKind::Function).then_some(())?;
        let (callee, parameters) = (self.lowered(callee), ty.parameters());
        let args = arguments.iter().enumerate().map(|(at, &written)| {
            let arg = self.lowered(written);
            if let Some(&ty) = parameters.get(at) { self.passed(arg, ty) } else { arg }
        });
        let args = args.collect();
        let call = self.call_value(callee, args, unwritten(span));
        Some(if ty.result().is_reference() { self.deref(call, unwritten(span)) } else { call })
    }

    pub(super) fn call_arguments(
        &mut self,
        function: Cursor<'t>,
        written: &[Cursor<'t>],
    ) -> Vec<Expr> {
        let is_stream =
            self.is_library(function) && matches!(&*function.name(), "operator<<" | "operator>>");
        let given = written
            .iter()
            .take_while(|it| !it.is_unwritten() || it.kind() == Kind::Number)
            .map(|&it| {
                match it.bare().referenced() {
                    // A manipulator, such as `endl`.
                    Some(named)
                        if is_stream
                            && it.bare().kind() == Kind::Name
                            && named.is_function()
                            && self.is_library(named) =>
                    {
                        self.integer(0, self.span_of(it))
                    }
                    _ => self.lowered(it),
                }
            });
        let given = given.collect();
        self.with_defaults(function, given)
    }

    pub(super) fn with_defaults(&mut self, function: Cursor<'t>, mut args: Vec<Expr>) -> Vec<Expr> {
        for (at, ty) in function.ty().parameters().into_iter().enumerate().skip(args.len()) {
            let declarations = [Some(function), function.definition(), Some(function.canonical())];
            let default = declarations
                .into_iter()
                .flatten()
                .find_map(|it| it.arguments().get(at)?.initializer());
            args.push(match default {
                Some(value) => self.sealed(|typer| typer.lowered(value)),
                None => {
                    let ty = self.value_type(ty.referred());
                    self.unknown_use("this default argument", Vec::new(), ty)
                }
            });
        }
        args
    }

    pub(super) fn call_with(
        &mut self,
        function: Cursor<'t>,
        object: Option<Expr>,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let class = function.parent().map(Cursor::ty);
        let object = object.zip(class).map(|(object, class)| self.converted(object, class));
        let mut args = self.with_defaults(function, args);
        let is_supplied =
            function.is_defaulted() || function.definition().is_some_and(Cursor::is_defaulted);
        let special = Special::of(function).filter(|&which| {
            is_supplied
                || which != Special::Destroy
                    && args.len() == usize::from(which != Special::Default)
                    && class.is_some_and(|it| self.model(it).is_some())
        });
        match (special, class, object) {
            (Some(Special::Destroy), ..) => self.on_host("a destructor", Vec::new(), span),
            (Some(which), Some(class), Some(object)) => {
                self.special_call(which, class, object, args.pop())
            }
            (.., object) if self.is_library(function) || is_built_in(function) => {
                self.library_function(Call { function, name: function.name(), object, args, span })
            }
            (.., object) if is_implicit(function) => {
                self.unknown_call(Call { function, name: function.name(), object, args, span })
            }
            (.., object) => {
                let id = self.function_for(function);
                self.invoke(id, Call { function, name: String::new(), object, args, span })
            }
        }
    }

    /// The result of an assignment is its target.
    fn special_call(
        &mut self,
        which: Special,
        class: crate::front::syntax::clang::CxxType<'t>,
        object: Expr,
        source: Option<Expr>,
    ) -> Expr {
        let object = self.as_place(object);
        if !which.assigns() {
            return self.special(which, class, object, source);
        }
        if !self.may_share_padding(class, &object) && self.is_trivial(class, which) {
            return self.special(which, class, object, source);
        }
        let mut temporaries = Vec::new();
        let source = source.map(|it| self.repeatable(it, &mut temporaries));
        let object = self.repeatable(object, &mut temporaries);
        let result = self.again(&object);
        let assigned = self.special(which, class, object, source);
        self.yielding(temporaries, assigned, result)
    }

    /// Does `work`, and then is the place `result`.
    pub(super) fn yielding(
        &mut self,
        temporaries: Vec<Declared>,
        work: Expr,
        result: Expr,
    ) -> Expr {
        let (implied, address) = (unwritten(work.span()), self.reference_to(result));
        let both = self.sequence(work, address);
        let both = self.with_temporaries(temporaries, both);
        self.deref(both, implied)
    }

    pub(super) fn invoke(
        &mut self,
        id: FunctionId,
        Call { function, object, args, span, .. }: Call<'t>,
    ) -> Expr {
        // A constructor may keep the address of an argument in its object.
        let is_constructor = function.kind() == Kind::Constructor;
        let object = object.map(|it| self.reference_to(it));
        if let (true, Some(address)) = (is_constructor, &object) {
            let is_whole = match &address.kind {
                ExprKind::AddressOf(place) => place.as_var().is_some(),
                _ => address.as_var().is_some_and(|it| self.shared.cxx.fresh.contains(&it)),
            };
            *self.shared.cxx.constructors.entry(id).or_insert(true) &= is_whole;
        }
        let kept =
            object.as_ref().filter(|_| is_constructor).and_then(|it| it.ty.element().cloned());
        let args = if self.program()[id].is_system { args } else { self.bound(function, args) };
        let (result, mut temporaries) =
            (kept.unwrap_or(self.program()[id].signature.result.clone()), Vec::new());
        let args = object
            .into_iter()
            .chain(args)
            .map(|it| self.with_named_temporary(it, &result, &mut temporaries));
        let args = args.collect();
        let call = self.finished_call(function, id, args, span);
        self.after_temporaries(temporaries, call)
    }

    /// Later stages follow the pointers in a variable, and not those in a temporary. The variable
    /// ends with the call, so the result must not be able to lead into it.
    fn with_named_temporary(
        &mut self,
        mut arg: Expr,
        result: &Type,
        temporaries: &mut Vec<Declared>,
    ) -> Expr {
        let ExprKind::AddressOf(place) = &mut arg.kind else { return arg };
        let made = whole_of(place);
        let (program, within) = (self.program(), parts_of(self.program(), &made.ty));
        let may_last = parts_of(program, result).into_iter().any(|it| {
            matches!(it, Type::Pointer(target) if **target == Type::Void || within.contains(&target.innermost()))
        });
        // A virtual call on it may seem to reach the pointers of another class.
        let is_dynamic = matches!(made.ty, Type::Record(id) if program.has_vtable(id));
        if let (ExprKind::Compound(init), false) = (
            &made.kind,
            may_last || made.ty.is_array() || !program.holds_pointer(&made.ty) && !is_dynamic,
        ) {
            let value = self.value_from((**init).clone(), made.ty.clone(), made.span());
            let is_outlived = has_loose_pointer(self.program(), result);
            *made = self.held(value, temporaries);
            // Its vectors then end with the call too.
            made.as_var().into_iter().for_each(|it| self.var_mut(it).is_constructed = !is_outlived);
        }
        arg
    }

    /// The arguments as the parameters take them.
    pub(super) fn bound(&mut self, function: Cursor<'t>, args: Vec<Expr>) -> Vec<Expr> {
        let named = function.definition().filter(|&it| self.is_library(it)).map(Cursor::arguments);
        let is_unused = |at: usize| {
            named.as_ref().and_then(|it| it.get(at)).is_some_and(|it| it.name().is_empty())
        };
        let mut parameters = function.ty().parameters().into_iter().enumerate();
        args.into_iter()
            .map(|arg| match parameters.next() {
                // The library passes a variable just for its type, and its address would hinder kernels.
                Some((at, ty)) if ty.is_reference() && is_unused(at) && arg.as_var().is_some() => {
                    self.zero(&arg.ty.clone().pointer_to(), arg.span())
                }
                Some((_, ty)) => self.passed(arg, ty),
                None => arg,
            })
            .collect()
    }

    pub(super) fn finished_call(
        &mut self,
        function: Cursor<'t>,
        id: FunctionId,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let has_no_object = function.parent().is_some_and(|it| self.dissolved_types(it).is_some());
        self.function_mut(id).leading_argument =
            leading_argument(function).filter(|_| !has_no_object);
        let (call, result) = (self.direct_call(id, args, span), function.ty().result());
        if result.is_reference() { self.deref(call, unwritten(span)) } else { call }
    }

    pub(super) fn function_address(
        &mut self,
        function: Cursor<'t>,
        extent: Extent,
    ) -> Option<Expr> {
        let id = match () {
            () if function.has_object() => return None,
            () if !self.is_library(function) => self.function_for(function),
            () => self
                .c_function(function, extent.span)
                .or_else(|| self.function_from_source(function, extent.span))?,
        };
        if let Some(name) = super::names::address_name(function).filter(|_| !self.in_library()) {
            self.note_address(id, name.into());
        }
        Some(self.function_expr(id, extent))
    }
}

fn leading_argument(function: Cursor) -> Option<Leading> {
    let name = function.name();
    let is_symbol = |it: &&str| it.starts_with(|it: char| it.is_ascii_punctuation() && it != '_');
    match name.strip_prefix("operator").filter(is_symbol) {
        None => function.has_object().then_some(Leading::First),
        Some("()" | "[]" | "<<" | ">>" | "," | "&&" | "||" | "->*") => Some(Leading::First),
        Some("==" | "!=" | "<=" | ">=") => None,
        Some(symbol) => symbol.ends_with('=').then_some(Leading::Last),
    }
}

/// The compiler declares its own functions where they are first used.
fn is_built_in(function: Cursor) -> bool {
    let name = function.name();
    let is_allocator = name.starts_with("operator new") || name.starts_with("operator delete");
    function.definition().is_none()
        && (is_allocator
            || ["__builtin_", "__sync_", "__atomic_"].iter().any(|it| name.starts_with(it)))
}

/// An inherited constructor, or a closure's conversion to a pointer. clang shows no body for these.
pub fn is_implicit(function: Cursor) -> bool {
    let is_conversion =
        function.parent().is_some_and(is_closure) && function.name() != "operator()";
    is_conversion || function.kind() == Kind::Constructor && !function.text()[1].contains(&b'(')
}

/// Whether a value may hold a pointer other than those of its vectors of numbers.
fn has_loose_pointer(program: &Program, ty: &Type) -> bool {
    let Type::Record(id) = ty.innermost() else { return program.holds_pointer(ty) };
    let mut fields = program[*id].fields.iter();
    match program.is_vector(*id) {
        true => fields.any(|it| it.ty.element().is_none_or(|it| program.holds_pointer(it))),
        false => fields.any(|it| has_loose_pointer(program, &it.ty)),
    }
}

/// A type and all that its objects are made of.
fn parts_of<'p>(program: &'p Program, ty: &'p Type) -> Vec<&'p Type> {
    let Type::Record(id) = ty.innermost() else { return vec![ty.innermost()] };
    let fields = program[*id].fields.iter().flat_map(|it| parts_of(program, &it.ty));
    fields.chain([ty.innermost()]).collect()
}

/// The object of which a place is a member, or else that place.
fn whole_of(place: &mut Expr) -> &mut Expr {
    match place.kind {
        ExprKind::Member { ref mut base, .. } => whole_of(base),
        _ => place,
    }
}
