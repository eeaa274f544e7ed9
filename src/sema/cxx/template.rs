//! Instantiates templates: the same syntax is typed again, with the parameters bound in a space
//! of their own.

use std::sync::Arc;

use itertools::Itertools;

use super::SpaceId;
use super::callable::{CONSTRUCTOR, Callable, CallableId, has};
use super::deduce::argument_names;
use super::instances::Typed;
use super::space::Kind;
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::sema::types::{Qualified, unknown};
use crate::sema::{Typer, unwritten};
use crate::source::Span;
use crate::syntax::ast::{self, Attribute, Members, Parameters, StorageClass};

/// Past these, an instance is not understood.
const DEPTH_LIMIT: usize = 8;
const INSTANCE_LIMIT: usize = 4096;
const KEY_LIMIT: usize = 2000;

pub struct ClassTemplate {
    pub written: Arc<ast::Template>,
    pub space: SpaceId,
}

#[derive(Clone)]
pub enum Argument {
    Type(Qualified),
    Value(i128),
}

impl Argument {
    pub fn as_type(&self) -> Option<&Qualified> {
        if let Argument::Type(ty) = self { Some(ty) } else { None }
    }

    pub fn key(&self) -> String {
        match self {
            Argument::Type(ty) => ty.key(),
            Argument::Value(value) => value.to_string(),
        }
    }
}

impl Typer<'_, '_> {
    pub(in crate::sema) fn declare_template(&mut self, written: &Arc<ast::Template>) {
        let (Some(name), space) = (written.name(), self.unit.cxx.space) else { return };
        if written.is_specialisation() {
            let written = written.clone();
            return self.unit.cxx.specialisations.push(ClassTemplate { written, space });
        }
        let Some((specifiers, declarator)) = written.head() else {
            let is_defined =
                written.record().is_some_and(|it| !matches!(it.members, Members::Absent));
            self.unit.cxx.templates.push(ClassTemplate { written: written.clone(), space });
            let binding = Binding::Template(self.unit.cxx.templates.len() - 1);
            if is_defined || self.own_name(space, name).is_none() {
                self.bind(name, binding);
            }
            return;
        };
        if declarator.owner.is_some() {
            return self.unit.cxx.outside_members.push(written.clone());
        }
        if has(specifiers, declarator, |it| matches!(it, Attribute::Friend))
            || !matches!(written.item, ast::Item::Function(_))
        {
            // Which definition belongs to it is not worked out.
            self.unit.maybe_overloaded.insert(name.clone());
        }
        let class = self.class_here();
        let is_constructor = class.is_some_and(|it| self.program()[it].name.as_ref() == Some(name));
        let name = if is_constructor { CONSTRUCTOR.into() } else { name.clone() };
        let has_object = specifiers.class != StorageClass::Static;
        let id = self.new_callable(Callable {
            position: if class.is_some() { 0 } else { self.unit.cxx.position },
            object: class.filter(|_| has_object).map(|it| Type::Record(it).pointer_to().into()),
            is_explicit: has(specifiers, declarator, |it| matches!(it, Attribute::Explicit)),
            template: Some(written.clone()),
            ..Callable::new(name.clone(), space, declarator.name_place.span)
        });
        self.add_overload(&name, id);
    }

    /// What a name with template arguments means, unless it ends in a function template.
    pub(in crate::sema) fn resolve_path(
        &mut self,
        path: &[(Name, Option<Vec<ast::Expr>>)],
    ) -> Option<Binding> {
        let ((name, arguments), owners) = path.split_last()?;
        let plain = path.iter().map(|it| &it.0).join("::");
        let found = match owners.iter().any(|it| it.1.is_some()) {
            true => {
                let owner = self.resolve_path(owners)?;
                self.member_binding(&owner, name)
            }
            false => self.declared(&plain).cloned(),
        };
        let Some(arguments) = arguments else { return found };
        let arguments = self.template_arguments(arguments)?;
        let ty = match found {
            Some(Binding::Template(id)) => self.class_instance(id, arguments)?,
            // Inside a class template, its name also means the class itself.
            Some(Binding::Type(_)) => {
                match self.bindings_anywhere(name).iter().filter_map(template_id).collect_vec()[..]
                {
                    [.., id] => self.class_instance(id, arguments)?,
                    _ => return None,
                }
            }
            Some(_) => return None,
            None => match self.model_of(&plain).and_then(|it| template_id(self.declared(&it)?)) {
                Some(id) if arguments.iter().all(is_real) => self.class_instance(id, arguments)?,
                _ => self.library_type(&plain, arguments)?,
            },
        };
        Some(Binding::Type(ty.into()))
    }

    pub(in crate::sema) fn member_binding(&self, owner: &Binding, name: &str) -> Option<Binding> {
        match self.space_of(owner) {
            Some(space) => self.own_name(space, name).cloned(),
            None => self.library_member_type(owner, name).map(Binding::Type),
        }
    }

    pub(in crate::sema) fn template_arguments(
        &mut self,
        written: &[ast::Expr],
    ) -> Option<Vec<Argument>> {
        written.iter().map(|it| self.template_argument(it)).collect()
    }

    fn template_argument(&mut self, written: &ast::Expr) -> Option<Argument> {
        let ast::ExprKind::Type(name) = &written.kind else {
            return self.required_int(written).map(Argument::Value);
        };
        let ty = self.type_name(name);
        self.rely_on_type(&ty.ty);
        Some(Argument::Type(ty))
    }

    /// The space that binds a template's parameters, and whether it is new.
    fn instance_space(
        &mut self,
        written: &ast::Template,
        parent: SpaceId,
        given: Vec<Option<Argument>>,
    ) -> Option<(SpaceId, bool, Vec<Argument>)> {
        let is_within_limits =
            self.unit.cxx.depth < DEPTH_LIMIT && self.unit.cxx.instances.len() < INSTANCE_LIMIT;
        if !is_within_limits || self.unit.maybe_overloaded.contains(written.name()?) {
            return None;
        }
        let (_, arguments) = self.draft_space(written, parent, given)?;
        let label = format!(
            "{}<{}>@{}",
            written.name()?,
            arguments.iter().map(Argument::key).join(","),
            written.place.span.start
        );
        let key: Name =
            format!("{}{label}{}", self.space(parent).prefix, written.place.first).into();
        if let Some(&known) = self.unit.cxx.instances.get(&key) {
            return Some((known, false, arguments));
        }
        let space = self.new_space(Kind::Instance, parent, &label);
        self.bind_arguments(space, written, arguments.iter().cloned().map(Some).collect())?;
        self.unit.cxx.instances.insert(key, space);
        // One type that is not modelled may stand for several.
        if label.contains("Unknown") {
            self.shared.cxx.sealed.insert(written.place.span);
        }
        (label.len() < KEY_LIMIT).then_some((space, true, arguments))
    }

    /// A space in which a template's parameters are bound, and its arguments with their defaults.
    pub(super) fn draft_space(
        &mut self,
        written: &ast::Template,
        parent: SpaceId,
        given: impl IntoIterator<Item = impl Into<Option<Argument>>>,
    ) -> Option<(SpaceId, Vec<Argument>)> {
        let count = written.parameters.len();
        let given = given.into_iter().map(Into::into).pad_using(count, |_| None).collect_vec();
        (given.len() == count).then_some(())?;
        let space = self.new_space(Kind::Instance, parent, "<>");
        Some((space, self.bind_arguments(space, written, given)?))
    }

    fn bind_arguments(
        &mut self,
        space: SpaceId,
        written: &ast::Template,
        given: Vec<Option<Argument>>,
    ) -> Option<Vec<Argument>> {
        let bind =
            |typer: &mut Self, (parameter, given): (&ast::TemplateParameter, Option<Argument>)| {
                let argument =
                    given.or_else(|| typer.template_argument(parameter.default.as_ref()?))?;
                let binding = match (&argument, &parameter.ty) {
                    (Argument::Type(ty), None) => Binding::Type(ty.clone()),
                    (Argument::Value(value), Some(ty)) => {
                        let ty = Some(typer.type_name(ty)).filter(|it| it.ty.is_integer())?;
                        let value = typer.node(
                            ExprKind::Int(*value),
                            ty.ty.clone(),
                            unwritten(written.place.span),
                        );
                        Binding::Value(Box::new(typer.marked(value, ty)))
                    }
                    _ => return None,
                };
                typer.bind(&parameter.name, binding);
                typer.space_mut(space).arguments.push((parameter.name.clone(), argument.clone()));
                Some(argument)
            };
        self.instantiating(space, |typer| {
            written.parameters.iter().zip(given).map(|it| bind(typer, it)).collect()
        })
    }

    fn instantiating<T>(&mut self, space: SpaceId, work: impl FnOnce(&mut Self) -> T) -> T {
        self.unit.cxx.depth += 1;
        let outcome = self.in_space(space, work);
        self.unit.cxx.depth -= 1;
        outcome
    }

    fn class_instance(&mut self, id: usize, given: Vec<Argument>) -> Option<Type> {
        let ClassTemplate { written, space } = &self.unit.cxx.templates[id];
        let (primary, parent) = (written.clone(), *space);
        let instance = self.defined_instance(&primary, parent, given);
        if instance.is_none() {
            for place in self.parts_of_template(&primary) {
                self.leave_unread(place, place);
                self.shared.cxx.sealed.insert(place.span);
            }
        }
        instance
    }

    /// Where a template and its specialisations are written.
    pub(super) fn parts_of_template(&self, primary: &ast::Template) -> Vec<ast::Place> {
        let specialisations =
            primary.name().into_iter().flat_map(|it| self.written_specialisations(it));
        specialisations.map(|it| it.place).chain([primary.place]).collect()
    }

    fn defined_instance(
        &mut self,
        primary: &Arc<ast::Template>,
        parent: SpaceId,
        given: Vec<Argument>,
    ) -> Option<Type> {
        (self.unit.cxx.depth < DEPTH_LIMIT).then_some(())?;
        let (name, arguments) = (primary.name()?, self.draft_space(primary, parent, given)?.1);
        let (written, own) = self.class_definition(primary, parent, &arguments)?;
        let record = written.record().filter(|it| !matches!(it.members, Members::Absent))?;
        let (space, is_new, _) =
            self.instance_space(&written, parent, own.into_iter().map(Some).collect())?;
        if is_new
            && let Type::Record(class) =
                self.instantiating(space, |typer| typer.record_type(record, false))
        {
            self.shared.cxx.instances.insert(class, (name.clone(), arguments));
        }
        match self.own_name(space, name)? {
            Binding::Type(class) => Some(class.ty.clone()),
            _ => None,
        }
    }

    pub(super) fn function_instance(
        &mut self,
        written: &ast::Template,
        parent: SpaceId,
        given: Vec<Option<Argument>>,
    ) -> Option<CallableId> {
        let ast::Item::Function(function) = &written.item else { return None };
        let (space, is_new, arguments) = self.instance_space(written, parent, given)?;
        if !is_new {
            return self.unit.cxx.callables.iter().position(|it| it.space == space);
        }
        let head = self.instantiating(space, |typer| {
            typer.typed_head(&function.specifiers, &function.declarator)
        })?;
        // A type that is not understood may be one whose substitution fails.
        let is_clear =
            !matches!(&head.result.ty, Type::Unknown(name) if name.contains("enable_if"));
        let head = Callable { position: 0, body: Some(function.clone()), ..head };
        is_clear.then(|| self.function_definition(head, parent, &arguments))?
    }

    /// Finds the body of a class template's member outside the class, and returns its space.
    pub(super) fn outside_definition(&mut self, id: CallableId) -> Option<SpaceId> {
        let callable = self.callable(id).clone();
        let class = self.unit.cxx.classes.iter().find(|it| it.1.space == callable.space)?.0;
        let (name, arguments) =
            self.shared.cxx.instances.get(class).filter(|_| callable.body.is_none())?.clone();
        for written in self.unit.cxx.outside_members.clone() {
            let ast::Item::Function(function) = &written.item else { continue };
            let is_ours = function.declarator.owner.as_ref()?.last()?.0 == name;
            if !is_ours || written.parameters.len() != arguments.len() {
                continue;
            }
            let space = self.new_space(Kind::Instance, callable.space, "<>");
            self.bind_arguments(space, &written, arguments.iter().cloned().map(Some).collect())?;
            if self.redeclare_in(space, callable.space, &function.specifiers, &function.declarator)
                == Some(id)
            {
                self.unit.cxx.callables[id].body = Some(function.clone());
                return Some(space);
            }
        }
        None
    }

    /// Notes that the body of a function or lambda is typed for the instance that is `space`.
    pub(super) fn note_instance(&mut self, function: FunctionId, body: Span, space: SpaceId) {
        if !self.is_in_template(space) {
            return;
        }
        self.function_mut(function).is_templated = true;
        // A member that is defined outside its class knows the class's parameters by its own names.
        let is_outside = |it: SpaceId| self.space(it).prefix.ends_with("<>::");
        let spaces = self.spaces_from(space).take_while_inclusive(|&it| !is_outside(it));
        let arguments = spaces.flat_map(|it| self.space(it).arguments.clone()).collect();
        let name = self.space(space).prefix.clone();
        let instances = self.shared.cxx.typed_for.entry(body).or_default();
        match instances.iter_mut().find(|it| it.name == name) {
            Some(known) => known.functions.push(function),
            None => instances.push(Typed { name, arguments, functions: vec![function] }),
        }
    }

    /// The value of a call, where a constant is wanted, of a function that only returns one.
    pub(super) fn constant_call(&mut self, callable: &Callable, args: &[Expr]) -> Option<Expr> {
        let written = callable
            .body
            .as_ref()
            .filter(|_| self.folds_consts && self.unit.cxx.depth < DEPTH_LIMIT)?;
        let Parameters::Typed { list, .. } = written.declarator.parameters()? else { return None };
        let ast::StmtKind::Block(stmts) = &written.body.kind else { return None };
        let [ast::Stmt { kind: ast::StmtKind::Return(Some(result)), .. }] = &stmts[..] else {
            return None;
        };
        let is_plain = |it: &Qualified| it.ty.is_integer() && !it.is_reference;
        if callable.object.is_some()
            || args.len() != callable.params.len()
            || !callable.params.iter().all(is_plain)
        {
            return None;
        }
        let mut bound = Vec::new();
        for ((param, ty), arg) in list.iter().zip(&callable.params).zip(args) {
            self.program().constant_int(arg)?;
            self.rely_on(arg);
            let value = self.duplicate(arg)?;
            bound.push((param.declarator.name.clone()?, self.convert(value, &ty.ty)));
        }
        let value = self.instantiating(callable.space, |typer| {
            typer.scoped(|typer| {
                bound
                    .into_iter()
                    .for_each(|(name, it)| typer.bind(&name, Binding::Value(Box::new(it))));
                typer.sealed(|typer| typer.constant_expr(result))
            })
        });
        let value = self.convert(value, &callable.result.ty);
        self.rely_on(&value);
        let kind = ExprKind::Int(self.program().constant_int(&value)?);
        Some(Expr { kind, ..value })
    }

    /// A name with template arguments as a type.
    pub(in crate::sema) fn template_type(&mut self, path: &ast::Path) -> Qualified {
        match self.resolve_path(path) {
            Some(Binding::Type(ty)) => ty,
            _ => {
                let names = path.iter().map(|it| it.0.clone()).collect_vec();
                self.unit.unread_names.extend(names.iter().cloned().chain(argument_names(path)));
                unknown(&names.join("::")).into()
            }
        }
    }
}

fn is_real(argument: &Argument) -> bool {
    argument.as_type().is_some_and(|it| matches!(it.ty, Type::Float(_)))
}

fn template_id(binding: &Binding) -> Option<usize> {
    if let Binding::Template(id) = binding { Some(*id) } else { None }
}
