//! Declares C++ functions, links them across units, and types their bodies.

use std::sync::Arc;

use itertools::Itertools;

use super::SpaceId;
use super::space::Kind;
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::sema::types::{Qualified, same_parameters, unknown};
use crate::sema::{Origin, Typer, unwritten};
use crate::source::Span;
use crate::syntax::ast::{self, Attribute, Parameters, StorageClass};

pub type CallableId = usize;

/// The name under which a class holds its constructors.
pub const CONSTRUCTOR: &str = "new";
pub const DESTRUCTOR: &str = "~";

/// A function or function template as one unit knows it.
#[derive(Clone)]
pub struct Callable {
    pub name: Name,
    pub space: SpaceId,
    pub span: Span,
    /// The token from which on it is seen.
    pub position: usize,
    /// The type of `this`.
    pub object: Option<Qualified>,
    pub params: Vec<Qualified>,
    pub defaults: Vec<Option<ast::Expr>>,
    pub is_variadic: bool,
    pub result: Qualified,
    pub is_explicit: bool,
    /// Each unit has a copy of its own.
    pub is_local: bool,
    /// Set until it is instantiated.
    pub template: Option<Arc<ast::Template>>,
    pub body: Option<Arc<ast::Function>>,
    /// A constructor whose body the compiler supplies.
    pub is_implicit: bool,
    pub function: Option<FunctionId>,
}

impl Callable {
    pub fn new(name: Name, space: SpaceId, span: Span) -> Callable {
        Callable {
            name,
            space,
            span,
            position: 0,
            object: None,
            params: Vec::new(),
            defaults: Vec::new(),
            is_variadic: false,
            result: Type::Void.into(),
            is_explicit: false,
            is_local: true,
            template: None,
            body: None,
            is_implicit: false,
            function: None,
        }
    }

    pub fn class(&self) -> Option<RecordId> {
        match self.object.as_ref()?.ty.element()? {
            Type::Record(record) => Some(*record),
            _ => None,
        }
    }

    fn parameter_key(&self) -> String {
        let key = |it: &Qualified| Qualified { is_const: false, ..it.clone() }.key();
        self.object.iter().chain(&self.params).map(key).join(",")
    }

    pub fn signature(&self) -> Arc<Signature> {
        let params = self.object.iter().chain(&self.params).map(|it| it.ty.clone()).collect();
        let result = self.result.ty.clone();
        Arc::new(Signature { result, params: Some(params), variadic: self.is_variadic })
    }
}

pub fn has(
    specifiers: &ast::Specifiers,
    declarator: &ast::Declarator,
    test: fn(&Attribute) -> bool,
) -> bool {
    specifiers.attributes.iter().chain(&declarator.attributes).any(test)
}

impl Typer<'_, '_> {
    pub(super) fn callable(&self, id: CallableId) -> &Callable {
        &self.unit.cxx.callables[id]
    }

    pub(super) fn new_callable(&mut self, callable: Callable) -> CallableId {
        self.unit.cxx.callables.push(callable);
        self.unit.cxx.callables.len() - 1
    }

    pub(in crate::sema) fn define_callable(&mut self, written: &Arc<ast::Function>) {
        match self.declare_callable(&written.specifiers, &written.declarator) {
            Some(id) => self.attach_body(id, written),
            None => self.leave_unread(written.declarator.name_place, written.body.place),
        }
    }

    /// Counts the tokens from `first` to `last` as file-scope code that was not understood.
    pub(in crate::sema) fn leave_unread(&mut self, first: ast::Place, last: ast::Place) {
        self.unit.unread.push(ast::Place { end: last.end, ..first });
    }

    /// `None` for a member of a class that was not understood.
    pub(in crate::sema) fn declare_callable(
        &mut self,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
    ) -> Option<CallableId> {
        if let Some(owner) = &declarator.owner {
            let space = self.resolve_path(owner).and_then(|it| self.space_of(&it))?;
            return self.redeclare_in(space, space, specifiers, declarator);
        }
        let callable = self.typed_head(specifiers, declarator)?;
        let space = self.unit.cxx.space;
        if has(specifiers, declarator, |it| matches!(it, Attribute::Friend)) {
            let is_namespace = |&it: &SpaceId| self.space(it).kind == Kind::Namespace;
            let namespace = self.spaces_from(space).find(is_namespace)?;
            return Some(self.in_space(namespace, |typer| typer.declare_typed(callable)));
        }
        Some(self.declare_typed(callable))
    }

    /// The member of `space` that a declaration means, whose names are looked up from `inner`.
    pub(super) fn redeclare_in(
        &mut self,
        inner: SpaceId,
        space: SpaceId,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
    ) -> Option<CallableId> {
        let typed = self.in_space(inner, |typer| typer.typed_head(specifiers, declarator))?;
        let Binding::Functions(set) = self.own_name(space, &typed.name)? else { return None };
        // Only its declaration in the class says that a member is static.
        let is_same = |&it: &CallableId| {
            let known = self.callable(it);
            let object = typed.object.clone().filter(|_| known.object.is_some());
            known.template.is_none()
                && known.parameter_key() == Callable { object, ..typed.clone() }.parameter_key()
        };
        let id = set.iter().copied().filter(is_same).exactly_one().ok()?;
        self.merge_declaration(id, typed);
        Some(id)
    }

    fn declare_typed(&mut self, typed: Callable) -> CallableId {
        let is_same = |&it: &CallableId| {
            let known = self.callable(it);
            known.template.is_none()
                && known.parameter_key() == typed.parameter_key()
                && (known.space == typed.space || known.object.is_none())
        };
        let (name, earlier) =
            (typed.name.clone(), self.overloads_here(&typed.name).into_iter().find(is_same));
        self.unit.cxx.has_enum_operator |=
            name.starts_with("operator") && typed.params.iter().any(|it| it.referred().is_enum());
        let id = match earlier {
            Some(id) => {
                self.merge_declaration(id, typed);
                id
            }
            None => self.new_callable(typed),
        };
        self.add_overload(&name, id);
        id
    }

    fn merge_declaration(&mut self, id: CallableId, later: Callable) {
        let known = &mut self.unit.cxx.callables[id];
        known.is_local |= later.is_local;
        let pairs = known.defaults.iter_mut().zip(later.defaults);
        pairs.for_each(|(known, later)| *known = known.take().or(later));
    }

    fn overloads_here(&self, name: &str) -> Vec<CallableId> {
        let local = self.unit.scopes[1..].last().map(|scope| scope.names.get(name));
        match local.unwrap_or_else(|| self.own_name(self.unit.cxx.space, name)) {
            Some(Binding::Functions(set)) => set.clone(),
            _ => Vec::new(),
        }
    }

    pub(super) fn add_overload(&mut self, name: &Name, id: CallableId) {
        let set = self.overloads_here(name).into_iter().chain([id]).unique().collect();
        self.bind(name, Binding::Functions(set));
    }

    /// The class whose members are being declared.
    pub(super) fn class_here(&self) -> Option<RecordId> {
        let is_instance = |&it: &SpaceId| self.space(it).kind == Kind::Instance;
        let space = self.spaces_from(self.declaring_space()?).find(|it| !is_instance(it))?;
        self.unit.cxx.classes.iter().find(|(_, class)| class.space == space).map(|(id, _)| *id)
    }

    pub(super) fn typed_head(
        &mut self,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
    ) -> Option<Callable> {
        let Parameters::Typed { list, variadic } = declarator.parameters()? else { return None };
        let has = |test| has(specifiers, declarator, test);
        let class = self.class_here().filter(|_| !has(|it| matches!(it, Attribute::Friend)));
        let is_static = specifiers.class == StorageClass::Static;
        let name = declarator.name.clone().unwrap_or_else(|| "lambda".into());
        let is_constructor =
            class.is_some_and(|it| self.program()[it].name.as_ref() == Some(&name));
        let name = if is_constructor { CONSTRUCTOR.into() } else { name };
        let is_const = has(|it| matches!(it, Attribute::ConstThis));
        let object = |it| Qualified { is_const, ..Type::Record(it).into() }.pointer_to();
        let default = |it: &ast::TypeName| match &it.declarator.init {
            Some(ast::Initializer::Expr(value)) => Some(value.clone()),
            _ => None,
        };
        Some(Callable {
            position: if class.is_some() { 0 } else { self.unit.cxx.position },
            object: class.filter(|_| !is_static).map(object),
            params: self.qualified_parameters(declarator.parameters()?),
            defaults: list.iter().map(default).collect(),
            is_variadic: *variadic,
            result: self.result_type(specifiers, declarator),
            is_explicit: has(|it| matches!(it, Attribute::Explicit)),
            is_local: is_static && class.is_none()
                || has(|it| matches!(it, Attribute::Inline))
                || self.is_in_unnamed_namespace()
                || self.is_in_template(self.unit.cxx.space),
            ..Callable::new(name, self.unit.cxx.space, declarator.name_place.span)
        })
    }

    fn result_type(
        &mut self,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
    ) -> Qualified {
        let trailing = declarator.attributes.iter().find_map(|it| match it {
            Attribute::Returns(ty) => Some(ty),
            _ => None,
        });
        if let Some(ty) = trailing {
            return self.type_name(ty);
        }
        let mut result = declarator.clone();
        result.derived.pop();
        let base = self.base_type(specifiers, false);
        let result = self.derive(&base, &result);
        if matches!(specifiers.base, ast::Base::Deduced) { unknown("auto").into() } else { result }
    }

    pub(super) fn attach_body(&mut self, mut id: CallableId, written: &Arc<ast::Function>) {
        if self.callable(id).body.is_some() {
            // C++ tells apart types that are one here, such as `long` and `long long`.
            let twin = Callable { function: None, is_local: true, ..self.callable(id).clone() };
            self.unit.maybe_overloaded.insert(twin.name.clone());
            id = self.new_callable(twin);
            self.add_overload(&self.callable(id).name.clone(), id);
        }
        let is_in_class = self.class_here().is_some() && written.declarator.owner.is_none();
        let callable = &mut self.unit.cxx.callables[id];
        callable.is_local |= is_in_class;
        (callable.body, callable.span) =
            (Some(written.clone()), written.declarator.name_place.span);
        if !self.is_in_template(self.callable(id).space) {
            self.claim_definition(id, written);
            self.unit.cxx.pending.push(id);
        }
    }

    fn claim_definition(&mut self, id: CallableId, written: &ast::Function) {
        let (mut function, signature) = (self.function_of(id), self.callable(id).signature());
        let span = self.callable(id).span;
        if !self.shared.symbols.defined.insert(function) {
            function = self.new_overload(function, &signature, span);
            self.unit.cxx.callables[id].function = Some(function);
        }
        let declared = self.function_mut(function);
        (declared.signature, declared.span) = (signature, span);
        declared.runs_unbidden |= has(&written.specifiers, &written.declarator, |it| {
            matches!(it, Attribute::RunsUnbidden)
        });
    }

    /// The function of a callable that is used or defined. A template's body is typed only then.
    pub(super) fn function_of(&mut self, id: CallableId) -> FunctionId {
        let callable = self.callable(id).clone();
        if let Some(known) = callable.function {
            return known;
        }
        let function = if callable.is_local {
            let function =
                self.new_function(&self.identifier(&callable), callable.signature(), callable.span);
            self.function_mut(function).is_static = true;
            function
        } else {
            self.linked_callable(&callable)
        };
        self.unit.cxx.callables[id].function = Some(function);
        if callable.is_implicit || self.is_in_template(callable.space) {
            self.unit.cxx.pending.push(id);
        }
        function
    }

    fn linked_callable(&mut self, callable: &Callable) -> FunctionId {
        let is_member = self.space(callable.space).kind == Kind::Class && callable.object.is_some();
        let prefix = if callable.name.starts_with("operator") {
            ""
        } else {
            &*self.space(callable.space).prefix
        };
        let definer =
            self.shared.links.rival_definer(&callable.name, self.unit.id).filter(|_| !is_member);
        let key = (format!("{prefix}{}({})", callable.name, callable.parameter_key()), definer);
        if let Some(&known) = self.shared.cxx.functions.get(&key) {
            return known;
        }
        let (name, signature) = (self.identifier(callable), callable.signature());
        // The first of its name is the one that C code and the system know.
        let is_taken = |typer: &Self, it| typer.shared.cxx.functions.values().contains(&it);
        let in_c = (name == callable.name)
            .then(|| self.external_function(&name, &signature, callable.span));
        let in_c = in_c.filter(|&it| {
            let known = &self.program()[it];
            same_parameters(&known.signature, &signature)
                && (known.is_system || !is_taken(self, it))
        });
        let function = in_c.unwrap_or_else(|| self.new_function(&name, signature, callable.span));
        self.shared.cxx.functions.insert(key, function);
        function
    }

    /// A C identifier that tells the reader which function this is.
    fn identifier(&self, callable: &Callable) -> Name {
        let own = match &*callable.name {
            DESTRUCTOR => "delete",
            name if name.contains(|it: char| !it.is_alphanumeric() && it != '_') => "operator",
            name => name,
        };
        let owners = self.space(callable.space).prefix.split("::");
        let owners =
            owners.filter(|it| !it.is_empty() && !it.contains('<') && !it.starts_with('_'));
        owners.chain([own]).join("_").into()
    }

    pub(in crate::sema) fn callable_bodies(&mut self) {
        while !self.unit.cxx.pending.is_empty() {
            std::mem::take(&mut self.unit.cxx.pending)
                .into_iter()
                .for_each(|id| self.callable_body(id));
        }
    }

    fn callable_body(&mut self, id: CallableId) {
        let space = self.outside_definition(id).unwrap_or(self.callable(id).space);
        let callable = self.callable(id).clone();
        let Some(function) = callable.function else { return };
        let span = callable.body.as_ref().map_or(callable.span, |it| it.body.place.span);
        self.note_instance(function, span, space);
        self.unit.cxx.is_sealed =
            self.is_in_template(space) && self.shared.cxx.sealed.iter().any(|it| it.contains(span));
        (self.unit.cxx.space, self.unit.cxx.position) = (space, usize::MAX);
        (self.function, self.unit.cxx.result) = (Some(function), Some(callable.result.clone()));
        let definition = self.scoped(|typer| {
            let this =
                callable.object.as_ref().map(|it| typer.declare_this(it, function, callable.span));
            let mut definition = match &callable.body {
                Some(written) => {
                    typer.definition(function, written, |typer| typer.prologue(&callable))?
                }
                None if callable.is_implicit => {
                    let stmts = typer.prologue(&callable);
                    let body = typer.stmt(StmtKind::Block(stmts), unwritten(span));
                    Definition {
                        extent: body.extent,
                        unit: typer.unit.id,
                        params: Vec::new(),
                        body,
                    }
                }
                None => return None,
            };
            definition.params.splice(..0, this);
            Some(definition)
        });
        (self.function, self.unit.cxx.result, self.unit.cxx.is_sealed) = (None, None, false);
        (self.unit.cxx.space, self.unit.cxx.position) = (SpaceId::GLOBAL, usize::MAX);
        let typed = self.function_mut(function);
        (typed.definition, typed.is_destructor) = (definition, &*callable.name == DESTRUCTOR);
    }

    /// Whether the function in progress is declared `static`, as opposed to inline.
    pub(in crate::sema) fn is_in_static_function(&self) -> bool {
        let mut callables = self.unit.cxx.callables.iter();
        let written = callables
            .find(|it| it.function == self.function && self.space(it.space).kind != Kind::Class);
        written
            .and_then(|it| it.body.as_ref())
            .is_some_and(|it| it.specifiers.class == StorageClass::Static)
    }

    pub(super) fn declare_this(&mut self, object: &Qualified, of: FunctionId, span: Span) -> VarId {
        let (name, declared) = (Name::from("this"), Qualified { is_const: true, ..object.clone() });
        let var = self.new_var(name.clone(), &declared, Storage::Param(of), span);
        self.bind(&name, Binding::Var(var));
        var
    }

    /// Moves the point up to which declarations are seen. A template sees all of them.
    pub(in crate::sema) fn reach(&mut self, place: ast::Place) {
        if self.origin == Origin::Unit && !self.is_in_template(self.unit.cxx.space) {
            self.unit.cxx.position = place.first as usize;
        }
    }
}
