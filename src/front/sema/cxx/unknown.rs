//! Builds the opaque nodes of C++, listing the variables and the functions that they may reach.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::calls::{Call, is_implicit};
use super::library::{Model, label_of};
use super::objects::construction;
use super::special::Special;
use super::types::is_closure;
use super::variables::Local;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind};
use crate::ir::*;

impl<'t> Typer<'_, 't> {
    pub(super) fn incomplete(&mut self, opaque: Expr) -> Expr {
        self.unit.cxx.frame.is_incomplete = true;
        opaque
    }

    /// An operation that may use and keep all that its operands lead to, and calls nothing.
    pub(super) fn unknown_use(&mut self, what: &str, operands: Vec<Expr>, ty: Type) -> Expr {
        let span = operands.first().map_or(self.nearest_span(), Expr::span);
        let opaque = self.node(
            ExprKind::Opaque(Box::new(Opaque::new(what, false)), operands),
            ty,
            unwritten(span),
        );
        self.incomplete(opaque)
    }

    pub(super) fn unknown_call(
        &mut self,
        Call { function, object, args, span, .. }: Call<'t>,
    ) -> Expr {
        let (ty, class) =
            (function.ty(), function.parent().filter(|it| it.is_class()).map(Cursor::ty));
        let types = ty.parameters().into_iter().chain(class).chain([ty.result()]).collect_vec();
        let object = object.map(|it| self.reference_to(it));
        let operands = object.into_iter().chain(self.bound(function, args)).collect();
        let (what, result) =
            (format!("the call of `{}`", label_of(function)), self.type_for(ty.result()));
        let call = self.unknown_library_call(&what, Some(function), &types, operands, result);
        let mut call = Expr { extent: unwritten(span), ..call };
        if class.is_some_and(|it| self.model(it) == Some(Model::Pointer)) {
            call = self.with_deleters(call);
        }
        if ty.result().is_reference() { self.deref(call, unwritten(span)) } else { call }
    }

    /// A `shared_ptr` calls the deleter that it is given when its last copy ends, wherever that is.
    fn with_deleters(&mut self, call: Expr) -> Expr {
        let (ExprKind::Opaque(opaque, operands), implied) = (&call.kind, call.extent) else {
            return call;
        };
        let given = operands
            .iter()
            .filter_map(|it| if let ExprKind::Function(id) = it.kind { Some(id) } else { None });
        let deleters = opaque.functions.iter().copied().chain(given).collect_vec();
        deleters.into_iter().fold(call, |call, id| {
            let object =
                self.unknown_use("what this deleter gets", Vec::new(), Type::Void.pointer_to());
            let args = vec![self.function_expr(id, implied), object];
            let tie = self.library_call("__omp2gpu_at_end", args, implied.span);
            self.sequence(tie, call)
        })
    }

    /// A call of code that is not followed. It may call what `function` names, and the functions
    /// that objects of these types have.
    pub(super) fn unknown_library_call(
        &mut self,
        what: &str,
        function: Option<Cursor<'t>>,
        types: &[CxxType<'t>],
        operands: Vec<Expr>,
        ty: Type,
    ) -> Expr {
        let mut call = self.unknown_use(what, operands, ty);
        if let (ExprKind::Opaque(opaque, _), false) = (&mut call.kind, self.in_library()) {
            opaque.functions =
                self.reached_functions(function.into_iter().collect(), types.to_vec());
            opaque.calls_unknown = true;
        }
        call
    }

    pub(super) fn unknown_expression(&mut self, what: &str, written: Cursor<'t>) -> Expr {
        let (opaque, ty) = (self.unknown_code(what, written), self.type_for(written.ty()));
        self.node(ExprKind::Opaque(Box::new(opaque), Vec::new()), ty, self.extent_of(written))
    }

    /// Describes code by all that it names.
    pub(super) fn unknown_code(&mut self, what: &str, written: Cursor<'t>) -> Opaque {
        let mut opaque = Opaque::new(what, false);
        self.unit.cxx.frame.is_incomplete = true;
        if self.in_library() {
            return opaque;
        }
        self.unit.cxx.unread.extend(self.place_of(written).map(|it| it.tokens()));
        let (mut parts, mut functions, mut types) = (vec![written], Vec::new(), Vec::new());
        written.walk(|part, _| {
            parts.push(part);
            true
        });
        for part in parts {
            use Kind::*;
            opaque.jumps |=
                matches!(part.kind(), Return | Goto | Break | Continue | Throw | Label | Try);
            opaque.calls_unknown |=
                matches!(part.kind(), Call | New | Delete | Throw | RangeFor | DynamicCast);
            types.extend(
                part.is_expression()
                    .then(|| part.ty())
                    .filter(|it| it.innermost().class().is_some() || part.kind() == New),
            );
            match (part.kind(), part.referenced()) {
                (Name | Member | Call, Some(named)) if named.is_function() => functions.push(named),
                (Name | Member | CaptureName, Some(named)) => {
                    opaque.vars.extend(self.variables_of(named))
                }
                (Lambda, _) => _ = self.lambda(part),
                _ => {}
            }
            let uses_this =
                part.kind() == This || part.kind() == Member && part.operands().is_empty();
            opaque.vars.extend(self.unit.cxx.frame.this.filter(|_| uses_this));
        }
        opaque.functions = self.reached_functions(functions, types);
        opaque.vars = opaque.vars.into_iter().unique().collect();
        opaque
    }

    fn variables_of(&mut self, named: Cursor<'t>) -> Vec<VarId> {
        match self.unit.cxx.frame.locals.get(&named.canonical()) {
            Some(Local::Var(var)) => vec![*var],
            Some(Local::Dissolved(vars)) => vars.clone(),
            None if named.has_static_storage() && !self.is_library(named) => {
                vec![self.static_for(named)]
            }
            None => Vec::new(),
        }
    }

    /// The user's functions that may run when these are called, or on objects of these types.
    fn reached_functions(
        &mut self,
        called: Vec<Cursor<'t>>,
        mut types: Vec<CxxType<'t>>,
    ) -> Vec<FunctionId> {
        let (mut found, has_tuples) = (Vec::new(), self.shared.cxx.habits.has_tuple_protocol);
        for function in called {
            if self.is_library(function) {
                found.extend(self.callbacks(function).iter())
            } else {
                found.push(function)
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(ty) = types.pop() {
            types.extend(ty.element());
            let Some(class) = ty.class().filter(|&it| seen.insert(it)) else { continue };
            self.share_with_library(ty);
            // What a container's pointers lead to is neither made nor copied.
            let holds_pointers = self.model(ty).is_some_and(|it| it != Model::Iterator);
            types.extend(ty.type_arguments().into_iter().filter(|it| {
                !holds_pointers || it.innermost().class().is_some_and(|it| it.name() != "allocator")
            }));
            if !self.is_library(class) {
                let runs_unnamed = |it: &Cursor| {
                    it.kind() == Kind::Constructor
                        || Special::of(*it).is_some_and(Special::assigns)
                        || it.is_virtual() && it.kind() != Kind::Destructor
                        || is_closure(class)
                        || matches!(&*it.name(), "begin" | "end" | "operator++" | "operator!=")
                        || it.name() == "get" && has_tuples
                };
                found.extend(self.methods(class).iter().copied().filter(runs_unnamed));
                types.extend(
                    self.shape(class)
                        .parts
                        .iter()
                        .map(|it| it.ty)
                        .filter(|it| it.innermost().class().is_some()),
                );
            }
        }
        let written = found
            .into_iter()
            .unique()
            .filter(|it| !it.is_defaulted() && !it.is_deleted() && !is_implicit(*it));
        let written = written.filter(|it| !it.name().starts_with("__builtin_")).collect_vec();
        written
            .into_iter()
            .map(|it| {
                if it.is_virtual() && it.kind() != Kind::Destructor {
                    self.dispatcher(it)
                } else {
                    self.function_for(it)
                }
            })
            .collect()
    }

    /// Notes that code which is not followed gets an object of this type.
    pub(super) fn share_owned(&mut self, ty: CxxType<'t>) {
        let lowered =
            self.type_for(std::iter::successors(Some(ty), |it| it.element()).last().unwrap_or(ty));
        self.unit.cxx.shares_owned |= matches!(lowered, Type::Record(id) if self.owns_memory(id));
    }

    /// The same for the library's own code, which is also told of each type inside this one. A map
    /// whose elements are not flat is never followed, so it has no part in what flat ones own.
    fn share_with_library(&mut self, ty: CxxType<'t>) {
        let lowered = self.type_for(ty);
        let is_followed = self.model(ty) != Some(Model::Sealed) || self.is_flat_but_for(ty, true);
        self.unit.cxx.shares_owned |= is_followed && self.owns_nodes(&lowered);
        self.unit.cxx.shares_text |= matches!(lowered, Type::Record(id) if self.owns_memory(id));
    }

    /// The user's functions that a library's function and its callees name.
    fn callbacks(&mut self, function: Cursor<'t>) -> Rc<[Cursor<'t>]> {
        if let Some(known) = self.unit.cxx.callbacks.get(&function) {
            return Rc::clone(known);
        }
        let mut found = Vec::new();
        // Only an instance can name what the user has declared.
        if function.pattern().is_some() && self.involves_user(function) {
            self.each_library_call(function, |_, callee| found.push(callee));
        }
        let found: Rc<[Cursor]> =
            found.into_iter().filter(|&it| !self.is_library(it)).unique().collect();
        self.unit.cxx.callbacks.insert(function, Rc::clone(&found));
        found
    }

    fn involves_user(&self, function: Cursor<'t>) -> bool {
        use crate::front::syntax::clang::TemplateArgument;
        let owners = std::iter::once(function).chain(function.parents());
        let (mut types, mut seen) = (function.ty().parameters(), FxHashSet::default());
        for owner in owners {
            types.extend(owner.is_class().then(|| owner.ty()));
            types.extend(owner.template_arguments().into_iter().filter_map(|it| match it {
                TemplateArgument::Type(ty) => Some(ty),
                _ => None,
            }));
        }
        while let Some(ty) = types.pop() {
            match ty.declaration().filter(|&it| seen.insert(it)) {
                Some(declared) if !self.is_library(declared) => return true,
                Some(_) => types.extend(ty.type_arguments()),
                None => types.extend(ty.element()),
            }
        }
        false
    }

    /// Visits what names a function in a library's function and its callees, nearest first.
    fn each_library_call(
        &self,
        function: Cursor<'t>,
        mut visit: impl FnMut(Cursor<'t>, Cursor<'t>),
    ) {
        let (mut pending, mut seen) =
            (std::collections::VecDeque::from([function]), FxHashSet::default());
        while let Some(next) = pending.pop_front() {
            let Some(definition) = next.definition() else { continue };
            definition.walk(|part, _| {
                let is_use = matches!(part.kind(), Kind::Name | Kind::Member | Kind::Call);
                if let Some(callee) =
                    is_use.then(|| part.referenced()).flatten().filter(|it| it.is_function())
                {
                    visit(part, callee);
                    pending.extend(
                        (seen.insert(callee)
                            && callee.pattern().is_some()
                            && self.is_library(callee))
                        .then_some(callee),
                    );
                }
                true
            });
        }
    }

    /// The constructor to which a function such as `make_unique` passes its arguments.
    pub(super) fn constructor_called_by(
        &mut self,
        function: Cursor<'t>,
        made: CxxType<'t>,
    ) -> Option<Cursor<'t>> {
        let (mut found, count) = (None, function.ty().parameters().len());
        self.each_library_call(function, |part, _| {
            let given = || part.arguments().iter().filter(|it| !it.is_unwritten()).count();
            if found.is_none()
                && part.kind() == Kind::Call
                && part.ty().is_like(made)
                && given() == count
            {
                found = construction(part).map(|it| it.1);
            }
        });
        found
    }
}
