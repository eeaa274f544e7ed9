//! Functions: their declarations, parameters and bodies.

use std::sync::Arc;

use super::scope::Binding;
use super::types::Qualified;
use super::{Typer, unwritten};
use crate::front::syntax::ast::{self, Attribute, Parameters, StorageClass};
use crate::ir::*;

/// A parameter with its adjusted type.
struct Parameter<'s> {
    name: Option<&'s Name>,
    place: ast::Place,
    declared: Qualified,
    is_register: bool,
    register_keyword: Option<crate::source::Span>,
}

impl<'t> Typer<'_, 't> {
    pub(super) fn declare_function(
        &mut self,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
        signature: &Arc<Signature>,
    ) -> FunctionId {
        let name = declarator.name.clone().unwrap_or_default();
        let (is_static, span) =
            (specifiers.class == StorageClass::Static, self.span(declarator.name_place));
        let function = self.linked_function(&name, signature, is_static, span);
        self.bind(&name, Binding::Function(function));
        let mut attributes = specifiers.attributes.iter().chain(&declarator.attributes);
        let runs_unbidden =
            attributes.any(|attribute| matches!(attribute, Attribute::RunsUnbidden));
        self.function_mut(function).runs_unbidden |= runs_unbidden;
        function
    }

    /// Declares a defined function, and leaves its body for later.
    pub(super) fn function_head(&mut self, written: &'t ast::Function) {
        let base = self.base_type(&written.specifiers, false);
        let declared = self.derive(&base, &written.declarator);
        let (Type::Function(mut signature), Some(parameters)) =
            (declared.ty, written.declarator.parameters())
        else {
            return;
        };
        if signature.params.is_none() {
            let params = self.parameter_types(parameters, &written.old_style);
            Arc::make_mut(&mut signature).params = Some(params);
        }
        let span = written.declarator.name_place.span;
        let mut id = self.declare_function(&written.specifiers, &written.declarator, &signature);
        if !self.shared.symbols.defined.insert(id) {
            id = self.new_overload(id, &signature, span);
        }
        let function = self.function_mut(id);
        (function.signature, function.span) = (signature, span);
        self.unit.bodies.push((id, written));
    }

    pub(super) fn parameter_types(
        &mut self,
        parameters: &Parameters,
        old_style: &[ast::Declaration],
    ) -> Vec<Type> {
        let before = std::mem::replace(&mut self.in_prototype, true);
        let types = self.scoped(|typer| {
            typer.each_parameter(parameters, old_style, |typer, parameter| {
                parameter.name.inspect(|name| typer.bind(name, Binding::Unknown));
                parameter.declared.ty
            })
        });
        self.in_prototype = before;
        types
    }

    fn each_parameter<T>(
        &mut self,
        parameters: &Parameters,
        old_style: &[ast::Declaration],
        mut declare: impl FnMut(&mut Self, Parameter) -> T,
    ) -> Vec<T> {
        match parameters {
            Parameters::Typed { list, .. } => {
                let each = list.iter().filter_map(|it| {
                    let parameter = self.parameter(&it.specifiers, &it.declarator);
                    (parameter.declared.ty != Type::Void).then(|| declare(self, parameter))
                });
                each.collect()
            }
            Parameters::Names(names) => {
                let each = names.iter().map(|(name, place)| {
                    let parameter = self.old_style_parameter(name, *place, old_style);
                    declare(self, parameter)
                });
                each.collect()
            }
        }
    }

    fn old_style_parameter<'s>(
        &mut self,
        name: &'s Name,
        place: ast::Place,
        declarations: &'s [ast::Declaration],
    ) -> Parameter<'s> {
        let mut all =
            declarations.iter().flat_map(|it| it.declarators.iter().map(move |one| (it, one)));
        match all.find(|(_, declarator)| declarator.name.as_ref() == Some(name)) {
            Some((declaration, declarator)) => self.parameter(&declaration.specifiers, declarator),
            None => Parameter {
                name: Some(name),
                place,
                declared: Type::INT.into(),
                is_register: false,
                register_keyword: None,
            },
        }
    }

    fn parameter<'s>(
        &mut self,
        specifiers: &ast::Specifiers,
        declarator: &'s ast::Declarator,
    ) -> Parameter<'s> {
        let base = self.base_type(specifiers, false);
        let mut declared = self.derive(&base, declarator);
        match declared.ty {
            Type::Array(element, _) => {
                (declared.ty, declared.is_const) = (Type::Pointer(element), false)
            }
            Type::Function(_) => declared.ty = declared.ty.pointer_to(),
            _ => {}
        }
        let is_register = specifiers.class == StorageClass::Register;
        Parameter {
            name: declarator.name.as_ref(),
            place: declarator.name_place,
            declared,
            is_register,
            register_keyword: super::declare::register_keyword(specifiers),
        }
    }

    pub(super) fn function_body(&mut self, id: FunctionId, written: &ast::Function) {
        self.function = Some(id);
        let definition = self.scoped(|typer| typer.definition(id, written));
        self.function = None;
        self.function_mut(id).definition = definition;
    }

    /// Declares a function of the system, if it is not yet, and types the definition that it has.
    pub(super) fn stand_in(&mut self, written: &ast::Function) {
        let base = self.base_type(&written.specifiers, false);
        let Type::Function(signature) = self.derive(&base, &written.declarator).ty else { return };
        let id = self.declare_function(&written.specifiers, &written.declarator, &signature);
        self.function = Some(id);
        let definition = self.scoped(|typer| typer.definition(id, written));
        self.function = None;
        self.function_mut(id).stand_in = definition;
    }

    fn definition(&mut self, id: FunctionId, written: &ast::Function) -> Option<Definition> {
        let (parameters, mut lengths) = (written.declarator.parameters()?, Vec::new());

        let params = self.each_parameter(parameters, &written.old_style, |typer, parameter| {
            typer.declare_parameter(id, parameter, &mut lengths)
        });

        let body = self.statement(&written.body);
        let mut extent = self.extent(written.place);
        // An attribute may stand before the place.
        extent.opens &= written.specifiers.attributes.is_empty();
        Some(Definition {
            extent,
            unit: self.unit.id,
            params,
            body: self.with_lengths(body, lengths),
        })
    }

    fn declare_parameter(
        &mut self,
        of: FunctionId,
        parameter: Parameter,
        lengths: &mut Vec<Declared>,
    ) -> VarId {
        let name = parameter.name.cloned().unwrap_or_else(|| "unnamed".into());
        let var = self.new_var(name, &parameter.declared, Storage::Param(of), parameter.place.span);
        self.var_mut(var).ty = self.capture_lengths(&parameter.declared.ty, Some(var), 0, lengths);
        self.var_mut(var).is_register |= parameter.is_register;
        self.var_mut(var).register_keyword = parameter.register_keyword;
        parameter.name.inspect(|name| self.bind(name, Binding::Var(var)));
        var
    }

    /// Makes a body a block that starts with its parameters' hidden lengths.
    fn with_lengths(&mut self, body: Stmt, lengths: Vec<Declared>) -> Stmt {
        let extent = body.extent;
        let mut stmts = match body.kind {
            StmtKind::Block(stmts) => stmts,
            _ => vec![Stmt { extent: unwritten(extent.span), ..body }],
        };

        if !lengths.is_empty() {
            let start = crate::source::Span { end: extent.span.start, ..extent.span };
            stmts.insert(0, self.stmt(StmtKind::Decl(lengths), unwritten(start)));
        }
        self.stmt(StmtKind::Block(stmts), extent)
    }
}
