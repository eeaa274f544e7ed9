//! Declarations of typedefs, variables and functions.

use std::sync::Arc;

use super::cxx::Marks;
use super::ir::*;
use super::scope::Binding;
use super::types::{Qualified, unknown};
use super::{Origin, Typer, unwritten};
use crate::preprocess::Token;
use crate::syntax::ast::{self, Attribute, Base, Derived, Initializer, StorageClass};

/// One variable of a declaration.
struct Variable<'s> {
    name: &'s Name,
    declared: Qualified,
    specifiers: &'s ast::Specifiers,
    declarator: &'s ast::Declarator,
    /// Its initial value, if that was typed to find its type.
    deduced: Option<Expr>,
}

impl Typer<'_, '_> {
    /// Binds the declared names, and returns the variables that belong to the enclosing block.
    pub(super) fn declaration(&mut self, declaration: &ast::Declaration) -> Vec<Declared> {
        let stands_alone = declaration.declarators.iter().all(|it| it.name.is_none());
        let base = self.base_type(&declaration.specifiers, stands_alone);
        let mut declared = Vec::new();
        for declarator in &declaration.declarators {
            self.declarator(&declaration.specifiers, &base, declarator, &mut declared);
        }
        declared
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &ast::Specifiers,
        base: &Qualified,
        declarator: &ast::Declarator,
        into: &mut Vec<Declared>,
    ) {
        let Some(name) = &declarator.name else { return };
        if self.is_cxx()
            && specifiers.class != StorageClass::Typedef
            && declarator.parameters().is_some()
        {
            self.declare_callable(specifiers, declarator);
            return;
        }
        if declarator.owner.is_some() {
            let end = declarator.init.as_ref().map_or(declarator.name_place, Initializer::place);
            return self.leave_unread(declarator.name_place, end);
        }
        let mut declared = self.derive(base, declarator);
        if specifiers.class == StorageClass::Typedef {
            let attributes = specifiers.attributes.iter().chain(&declarator.attributes);
            declared.align = self.alignment(attributes).or(declared.align);
            self.note_library_type(name, &declared.ty, declarator.name_place);
            return self.typedef(name, declared, into);
        }
        if let Type::Function(signature) = &declared.ty {
            self.declare_function(specifiers, declarator, signature);
            return;
        }
        let is_deduced = matches!(specifiers.base, Base::Deduced);
        let mut deduced = None;
        if let (true, Some(Initializer::Expr(value))) = (is_deduced, &declarator.init) {
            let is_plain = specifiers.class == StorageClass::None && declarator.derived.is_empty();
            if is_plain && self.dissolve_lambda(name, value, into).is_some() {
                return;
            }
            let value = self.expr(value);
            deduced = Some(self.deduce_type(&mut declared, declarator, value));
        }
        if cleanup(specifiers, declarator).is_some() {
            declared.ty = unknown(CLEANED_UP);
        }
        let variable = Variable { name, declared, specifiers, declarator, deduced };
        let var = if self.at_file_scope() {
            self.global(variable)
        } else if specifiers.class == StorageClass::Extern {
            let var = self.global(variable);
            into.push(Declared { var, init: None });
            var
        } else {
            self.local(variable, into)
        };
        self.var_mut(var).is_thread_local |= specifiers.is_thread_local;
    }

    /// Another build of a library may give its typedef another meaning.
    fn note_library_type(&mut self, name: &Name, ty: &Type, place: ast::Place) {
        let unit = &self.unit.tree.unit;
        let is_library = |file| unit.library_headers.contains(&file);
        let names_it =
            |token: &Token| *token.text == *name.as_bytes() && !is_library(token.site.file);
        let is_global =
            self.origin == Origin::Unit && self.at_file_scope() && self.declaring_space().is_none();
        if is_global && is_library(place.span.file) && unit.tokens.iter().any(names_it) {
            self.own_unit().library_types.push((name.clone(), ty.clone()));
        }
    }

    fn typedef(&mut self, name: &Name, mut declared: Qualified, into: &mut Vec<Declared>) {
        if let Type::Record(record) = declared.ty {
            self.name_record(record, name);
        }
        if self.function.is_some() {
            declared.ty = self.capture_lengths(&declared.ty, None, 0, into);
        }
        self.bind(name, Binding::Type(declared));
    }

    /// Gives a variable the type of its initial value, and returns that value.
    fn deduce_type(
        &mut self,
        declared: &mut Qualified,
        declarator: &ast::Declarator,
        value: Expr,
    ) -> Expr {
        let given = self.qualified(&value);
        let (asks_const, marks) = (declared.marks.consts & 1, given.marks);
        match declarator.derived[..] {
            [] | [Derived::Pointer(_)] => {
                let copy = given.decayed();
                (declared.ty, declared.marks) =
                    (copy.ty, Marks { consts: copy.marks.consts | asks_const, ..marks });
            }
            [Derived::Reference { .. }] => {
                let pointer = given.pointer_to();
                (declared.ty, declared.marks) =
                    (pointer.ty, Marks { consts: pointer.marks.consts | asks_const, ..marks });
            }
            _ => declared.ty = unknown("auto"),
        }
        self.passed(value, declared)
    }

    /// The initial value of something of this type.
    pub(super) fn passed(&mut self, value: Expr, to: &Qualified) -> Expr {
        if to.is_reference {
            self.bind_reference(value, &to.ty)
        } else {
            self.assigned(value, &to.ty)
        }
    }

    /// Declares a local variable whose initial value is given.
    pub(super) fn declare_with(
        &mut self,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
        value: Expr,
    ) -> Vec<Declared> {
        let (base, mut into) = (self.base_type(specifiers, false), Vec::new());
        let mut declared = self.derive(&base, declarator);
        let value = match specifiers.base {
            Base::Deduced => self.deduce_type(&mut declared, declarator, value),
            _ => self.passed(value, &declared),
        };
        let name = &declarator.name.clone().unwrap_or_default();
        self.local(
            Variable { name, declared, specifiers, declarator, deduced: Some(value) },
            &mut into,
        );
        into
    }

    fn global(&mut self, variable: Variable) -> VarId {
        let Variable { name, ref declared, specifiers, declarator, deduced } = variable;
        let class = specifiers.class;
        let span = self.span(declarator.name_place);
        let is_internal = self.is_cxx()
            && (declared.is_const && class != StorageClass::Extern
                || self.is_in_unnamed_namespace());
        let var =
            self.linked_var(name, declared, class == StorageClass::Static || is_internal, span);
        self.bind(name, Binding::Var(var));
        let defines = class != StorageClass::Extern || declarator.init.is_some();
        let is_ours = defines && self.program()[var].unit == Some(self.unit.id);
        let known = self.var_mut(var);
        let is_incomplete = |ty: &Type| matches!(ty, Type::Array(_, Length::Incomplete));
        if is_incomplete(&known.ty) || is_ours && !is_incomplete(&declared.ty) {
            known.ty = declared.ty.clone();
        }
        known.is_volatile |= declared.is_volatile;
        if is_ours && known.init.is_none() {
            (known.span, known.is_const) = (span, declared.is_const);
            self.var_mut(var).init = self.static_value(var, declarator, deduced);
        }
        var
    }

    fn local(&mut self, variable: Variable, into: &mut Vec<Declared>) -> VarId {
        let Variable { name, ref declared, specifiers, declarator, deduced } = variable;
        let is_static = specifiers.class == StorageClass::Static || specifiers.is_thread_local;
        let storage = self.function.filter(|_| is_static).map(Storage::LocalStatic);
        let span = self.span(declarator.name_place);
        let mut var =
            self.new_var(name.clone(), declared, storage.unwrap_or(self.local_storage()), span);
        if is_static && self.is_cxx() {
            var = self.shared_static(var);
        }
        self.var_mut(var).ty = self.capture_lengths(&declared.ty, Some(var), 0, into);
        self.var_mut(var).is_register |= specifiers.class == StorageClass::Register;
        self.bind(name, Binding::Var(var));
        if is_static && self.is_cxx() {
            return self.local_static(var, declarator, deduced, into);
        }
        if deduced.is_none() && self.is_constructed(&declared.ty) {
            self.construct_variable(var, declarator.init.as_ref(), into);
            return var;
        }
        let mut init = deduced.map(Init::Value).or_else(|| self.initial_value(var, declarator));
        if let Some(function) = cleanup(specifiers, declarator) {
            init = Some(Init::Value(self.cleaned_up(var, function, init)));
        }
        if is_static {
            self.var_mut(var).init = init.take();
        }
        into.push(Declared { var, init });
        var
    }

    /// All the units' copies of an inline function share its static variables.
    fn shared_static(&mut self, var: VarId) -> VarId {
        let Var { span, ref name, is_const, .. } = self.program()[var];
        let key = (span, name.clone(), self.instance_name());
        if is_const || self.is_in_static_function() {
            var
        } else {
            *self.shared.cxx.statics.entry(key).or_insert(var)
        }
    }

    /// C++ runs an initialiser that is no constant when control first reaches it.
    fn local_static(
        &mut self,
        var: VarId,
        declarator: &ast::Declarator,
        deduced: Option<Expr>,
        into: &mut Vec<Declared>,
    ) -> VarId {
        let init = self.static_value(var, declarator, deduced);
        into.push(Declared { var, init: None });
        if let Some(Init::Value(Expr { kind: ExprKind::Opaque(..), .. })) = init {
            let first_use = Expr { ty: Type::INT, ..self.late_initializer(var, declarator) };
            self.hidden_var("constructed", first_use, Hidden::Temporary, into);
        }
        self.var_mut(var).init = init;
        var
    }

    fn static_value(
        &mut self,
        var: VarId,
        declarator: &ast::Declarator,
        deduced: Option<Expr>,
    ) -> Option<Init> {
        let ty = self.program()[var].ty.clone();
        if self.is_constructed(&ty) {
            let starts_empty = declarator.init.is_none() && self.starts_empty(&ty);
            return (!starts_empty).then(|| Init::Value(self.late_initializer(var, declarator)));
        }
        let init = deduced.map(Init::Value).or_else(|| self.initial_value(var, declarator))?;
        let mut runs_code = false;
        init.each_value(&mut |value| {
            runs_code |= Node::Expr(value).any_expr(|it| match &it.kind {
                ExprKind::Call(..) => {
                    !it.as_call().is_some_and(|(callee, _)| self.is_pure_math(callee))
                }
                ExprKind::Var(var) => self.program()[*var].storage.is_automatic(),
                kind => matches!(kind, ExprKind::Deref(_) | ExprKind::Block(_)),
            });
        });
        let constant = self.unit.const_ints.get(&var).cloned().filter(|_| runs_code);
        Some(match constant {
            Some(value) => Init::Value(value),
            None if runs_code && self.is_cxx() => {
                Init::Value(self.late_initializer(var, declarator))
            }
            None => init,
        })
    }

    /// Types a variable's initialiser, which may complete its type.
    fn initial_value(&mut self, var: VarId, declarator: &ast::Declarator) -> Option<Init> {
        let Var { ref ty, is_reference, is_const, span, .. } = self.program()[var];
        let mut ty = ty.clone();
        let Some(written) = &declarator.init else {
            let may_be_constructed = self.is_cxx() && self.may_be_class(&ty);
            return may_be_constructed.then(|| Init::Value(self.constructed(ty, unwritten(span))));
        };
        if is_reference {
            return Some(Init::Value(self.reference_value(written, &ty)));
        }
        if self.is_cxx() && is_const && ty.is_integer() {
            self.remember_const(var, written, &ty);
        }
        let init = self.initializer(&mut ty, written);
        self.var_mut(var).ty = ty;
        Some(init)
    }

    fn reference_value(&mut self, written: &Initializer, ty: &Type) -> Expr {
        let target = match written {
            Initializer::Expr(target) => self.expr(target),
            Initializer::Arguments(_, args) if args.len() == 1 => self.expr(&args[0]),
            other => return self.opaque_tokens("this initialiser", other.place(), ty.clone()),
        };
        self.bind_reference(target, ty)
    }

    fn remember_const(&mut self, var: VarId, written: &Initializer, ty: &Type) {
        let Initializer::Expr(written) = written else { return };
        let value = self.constant_expr(written);
        let value = self.convert(value, ty);
        if self.program().constant_int(&value).is_some() {
            self.unit.const_ints.insert(var, value);
        }
    }

    /// Whether C++ may run constructors and operators for a value of this type.
    pub(super) fn may_be_class(&self, ty: &Type) -> bool {
        match ty.innermost() {
            Type::Unknown(name) => crate::syntax::system::find(name).is_none(),
            Type::Record(record) => {
                let fields = &self.program()[*record].fields;
                self.is_managed(ty)
                    || self.program()[*record].layout.is_none()
                        && (fields.is_empty() || fields.iter().any(|it| self.may_be_class(&it.ty)))
            }
            _ => false,
        }
    }

    /// Makes each variable length in a type read a hidden variable, declared in `into`.
    pub(super) fn capture_lengths(
        &mut self,
        ty: &Type,
        of: Option<VarId>,
        depth: u32,
        into: &mut Vec<Declared>,
    ) -> Type {
        let length = match ty {
            Type::Array(_, Length::Variable(value)) => {
                let hidden = of.map_or(Hidden::Temporary, |of| Hidden::Length { of, depth });
                Some(Length::Variable(Arc::new(self.hidden_length(value, hidden, into))))
            }
            Type::Array(_, length) => Some(length.clone()),
            _ => None,
        };
        let Some(element) = ty.element() else { return ty.clone() };
        let element = Arc::new(self.capture_lengths(element, of, depth + 1, into));
        match length {
            Some(length) => Type::Array(element, length),
            None => Type::Pointer(element),
        }
    }

    fn hidden_length(&mut self, value: &Expr, hidden: Hidden, into: &mut Vec<Declared>) -> Expr {
        // A typedef's length is a lone hidden variable, which each use reads anew.
        let value = Expr { id: self.node_id(), ..value.clone() };
        let value = self.convert(value, &Type::LONG);
        let name = match hidden {
            Hidden::Length { of, depth } => format!("{}_length{depth}", self.program()[of].name),
            Hidden::Temporary => "length".to_owned(),
        };
        let extent = unwritten(value.span());
        let var = self.hidden_var(&name, value, hidden, into);
        self.var_expr(var, extent)
    }

    pub(super) fn hidden_var(
        &mut self,
        name: &str,
        value: Expr,
        hidden: Hidden,
        into: &mut Vec<Declared>,
    ) -> VarId {
        let declared = Qualified { is_const: true, ..value.ty.clone().into() };
        let declared = Qualified {
            marks: Marks { is_iterator: false, ..self.qualified(&value).marks },
            ..declared
        };
        let var = self.new_var(name.into(), &declared, self.local_storage(), value.span());
        self.var_mut(var).hidden = Some(hidden);
        into.push(Declared { var, init: Some(Init::Value(value)) });
        var
    }

    /// Binds the names that unread code may declare to variables of which nothing is known.
    pub(super) fn declare_unparsed(&mut self, unparsed: &ast::Unparsed) {
        for name in &unparsed.declares {
            if self.at_file_scope() {
                self.unit.maybe_overloaded.insert(name.clone());
            } else if self.origin == Origin::Unit {
                let declared = unknown("unread declaration").into();
                let var = self.new_var(
                    name.clone(),
                    &declared,
                    self.local_storage(),
                    unparsed.place.span,
                );
                self.bind(name, Binding::Var(var));
            }
        }
    }
}

fn cleanup<'s>(
    specifiers: &'s ast::Specifiers,
    declarator: &'s ast::Declarator,
) -> Option<&'s Name> {
    specifiers.attributes.iter().chain(&declarator.attributes).find_map(|it| match it {
        Attribute::Cleanup(function) => Some(function),
        _ => None,
    })
}
