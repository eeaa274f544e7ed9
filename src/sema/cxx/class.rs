//! Classes: their members, and what making, copying and ending their objects takes.

use rustc_hash::FxHashMap;

use super::callable::{CONSTRUCTOR, Callable, CallableId, DESTRUCTOR, has};
use super::overload::functions_in;
use super::space::Kind;
use super::{SpaceId, last_part};
use crate::sema::ir::*;
use crate::sema::layout::Member;
use crate::sema::scope::Binding;
use crate::sema::{Typer, unwritten};
use crate::source::Span;
use crate::syntax::ast::{self, Attribute, Initializer, Item, StorageClass};

pub struct Class {
    pub space: SpaceId,
    /// The default member initialisers.
    defaults: FxHashMap<Name, Initializer>,
}

/// What a class declares itself, apart from what its members bring.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub has_constructor: bool,
    pub has_defaults: bool,
    pub has_destructor: bool,
    /// A copy or move constructor.
    pub has_copy: bool,
    /// It holds memory that the library copies and frees.
    pub owns: bool,
}

impl Typer<'_, '_> {
    /// Opens the scope of a struct or class, in which `declare` declares its members.
    pub(in crate::sema) fn in_class<T>(
        &mut self,
        id: RecordId,
        declare: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let name = self.program()[id].name.clone().unwrap_or_default();
        let space = self.new_space(Kind::Class, self.unit.cxx.space, &name);
        self.unit.cxx.classes.insert(id, Class { space, defaults: FxHashMap::default() });
        if !self.at_file_scope() || name.is_empty() {
            return declare(self);
        }
        self.bind_in(space, &name, Binding::Type(Type::Record(id).into()));
        self.in_space(space, declare)
    }

    pub(super) fn closure_space(&mut self, id: RecordId) -> SpaceId {
        let space = self.new_space(Kind::Class, self.unit.cxx.space, "lambda");
        self.unit.cxx.classes.insert(id, Class { space, defaults: FxHashMap::default() });
        space
    }

    pub(in crate::sema) fn class_members(&mut self, id: RecordId, items: &[Item]) -> Vec<Member> {
        self.shared.program.records[id.0 as usize].kind = RecordKind::Class;
        let mut members = Vec::new();
        for item in items {
            match item {
                Item::Declaration(declaration) => {
                    members.extend(self.member_declaration(id, declaration))
                }
                other => self.item(other),
            }
        }
        for name in members.iter().filter_map(|it| it.name.as_ref()) {
            self.bind(name, Binding::Field(id));
        }
        self.note_traits(id);
        members
    }

    fn member_declaration(&mut self, id: RecordId, declaration: &ast::Declaration) -> Vec<Member> {
        let specifiers = &declaration.specifiers;
        let (functions, mut data): (Vec<_>, Vec<_>) =
            declaration.declarators.iter().cloned().partition(|it| it.parameters().is_some());
        if specifiers.class == StorageClass::Typedef {
            self.declaration(declaration);
            return Vec::new();
        }
        functions.iter().for_each(|it| self.member_function(id, specifiers, it));
        if specifiers.class == StorageClass::Static {
            data.iter().for_each(|it| self.static_member(specifiers, it));
            return Vec::new();
        }
        let defaults = data.iter_mut().filter_map(|it| it.name.clone().zip(it.init.take()));
        let defaults: Vec<_> = defaults.collect();
        self.unit.cxx.classes.entry(id).and_modify(|class| class.defaults.extend(defaults));
        if data.is_empty() {
            return Vec::new();
        }
        self.members(&ast::Declaration { declarators: data, ..declaration.clone() }, id)
    }

    fn member_function(
        &mut self,
        id: RecordId,
        specifiers: &ast::Specifiers,
        declarator: &ast::Declarator,
    ) {
        let is_supplied = has(specifiers, declarator, |it| matches!(it, Attribute::Defaulted));
        if !is_supplied && !has(specifiers, declarator, |it| matches!(it, Attribute::Deleted)) {
            self.declare_callable(specifiers, declarator);
        } else if self
            .typed_head(specifiers, declarator)
            .is_some_and(|it| &*it.name == CONSTRUCTOR && it.params.is_empty())
        {
            self.implicit_constructor(id);
        }
    }

    /// Only a constant is understood, since other files may be unable to name the variable.
    fn static_member(&mut self, specifiers: &ast::Specifiers, declarator: &ast::Declarator) {
        let Some(name) = &declarator.name else { return };
        let base = self.base_type(specifiers, false);
        let declared = self.derive(&base, declarator);
        let value = match &declarator.init {
            Some(Initializer::Expr(value)) if declared.is_const && declared.ty.is_arithmetic() => {
                let value = self.sealed(|typer| typer.constant_expr(value));
                self.rely_on(&value);
                Some(self.convert(value, &declared.ty))
            }
            _ => None,
        };
        let value = value.filter(|it| self.program().constant_value(it).is_some());
        self.bind(name, value.map_or(Binding::Unknown, |it| Binding::Value(Box::new(it))));
    }

    fn note_traits(&mut self, id: RecordId) {
        let constructors = self.methods_named(id, CONSTRUCTOR);
        let mut constructors =
            constructors.iter().map(|&it| self.callable(it)).filter(|it| !it.is_implicit);
        let copies = |it: &Callable| {
            it.params.first().is_some_and(|it| it.referred().ty == Type::Record(id))
        };
        let traits = Traits {
            has_copy: constructors.clone().any(copies),
            has_constructor: constructors.next().is_some(),
            has_defaults: self.unit.cxx.classes.get(&id).is_some_and(|it| !it.defaults.is_empty()),
            has_destructor: !self.methods_named(id, DESTRUCTOR).is_empty(),
            owns: false,
        };
        self.shared.cxx.classes.insert(id, traits);
    }

    pub(super) fn traits(&self, id: RecordId) -> Traits {
        self.shared.cxx.classes.get(&id).copied().unwrap_or_default()
    }

    /// Whether `test` holds for this type's class or for that of any member.
    fn any_part(&self, ty: &Type, test: &dyn Fn(RecordId, Traits) -> bool) -> bool {
        let &Type::Record(id) = ty.innermost() else { return false };
        let fields = &self.program()[id].fields;
        test(id, self.traits(id)) || fields.iter().any(|it| self.any_part(&it.ty, test))
    }

    /// Whether making an object takes more than C's initialisation.
    pub(in crate::sema) fn is_constructed(&self, ty: &Type) -> bool {
        self.is_cxx()
            && self.any_part(ty, &|_, it| {
                it.has_constructor || it.has_defaults || it.has_destructor || it.owns
            })
    }

    /// Whether copying an object takes more than copying its bytes.
    pub(in crate::sema) fn is_managed(&self, ty: &Type) -> bool {
        self.any_part(ty, &|id, it| {
            it.has_copy
                || it.has_destructor
                || it.owns
                || !self.methods_named(id, "operator=").is_empty()
        })
    }

    /// Whether a move runs none of the program's code.
    pub(super) fn is_movable(&self, ty: &Type) -> bool {
        !self.any_part(ty, &|id, it| it.has_copy || self.program()[id].layout.is_none())
    }

    /// Whether ending an object runs any of the program's code.
    pub(super) fn has_destructor(&self, ty: &Type) -> bool {
        self.any_part(ty, &|_, it| it.has_destructor)
    }

    pub(super) fn methods_named(&self, class: RecordId, name: &str) -> Vec<CallableId> {
        let space = self.unit.cxx.classes.get(&class).map(|it| it.space);
        functions_in(space.and_then(|it| self.own_name(it, name)).into_iter().collect())
    }

    /// Where the default member initialisers are written.
    pub(super) fn default_places(&self, class: RecordId) -> Vec<ast::Place> {
        let defaults =
            self.unit.cxx.classes.get(&class).into_iter().flat_map(|it| it.defaults.values());
        defaults.map(Initializer::place).collect()
    }

    pub(super) fn namespace_of(&self, class: RecordId) -> Option<SpaceId> {
        let space = self.unit.cxx.classes.get(&class)?.space;
        self.spaces_from(space).find(|&it| self.space(it).kind == Kind::Namespace)
    }

    /// Declares the default constructor that the compiler supplies.
    pub(super) fn implicit_constructor(&mut self, id: RecordId) {
        let Some(space) = self.unit.cxx.classes.get(&id).map(|it| it.space) else { return };
        let constructor = self.new_callable(Callable {
            object: Some(Type::Record(id).pointer_to().into()),
            is_implicit: true,
            ..Callable::new(CONSTRUCTOR.into(), space, self.program()[id].span)
        });
        self.in_space(space, |typer| typer.add_overload(&CONSTRUCTOR.into(), constructor));
    }

    /// `*this`, if it is an object of `class` here.
    pub(super) fn this_object(&mut self, class: RecordId, extent: Extent) -> Option<Expr> {
        let &Binding::Var(this) = self.declared("this")? else { return None };
        let pointer = self.var_expr(this, unwritten(extent.span));
        Some(self.deref(pointer, extent)).filter(|it| it.ty == Type::Record(class))
    }

    /// A data member that is named without an object.
    pub(in crate::sema) fn own_member(
        &mut self,
        class: RecordId,
        name: &str,
        extent: Extent,
    ) -> Expr {
        match self.this_object(class, unwritten(extent.span)) {
            Some(object) => self.member_of(object, last_part(name), extent),
            None => self.unknown_name(name, extent),
        }
    }

    /// The statements by which a constructor initialises the members.
    pub(super) fn prologue(&mut self, callable: &Callable) -> Vec<Stmt> {
        let Some(class) = callable.class().filter(|_| &*callable.name == CONSTRUCTOR) else {
            return Vec::new();
        };
        let written =
            callable.body.iter().flat_map(|it| &it.old_style).flat_map(|it| &it.declarators);
        let listed: FxHashMap<&Name, &Initializer> =
            written.filter_map(|it| it.name.as_ref().zip(it.init.as_ref())).collect();
        let fields = &self.program()[class].fields;
        let names: Vec<Option<Name>> = fields.iter().map(|it| it.name.clone()).collect();
        let delegated = listed.iter().find(|(name, _)| !names.contains(&Some(Name::clone(name))));
        let mut steps = Vec::new();
        if let Some((name, written)) = delegated {
            steps.extend(self.delegation(class, name, written, callable.span));
        } else {
            for (field, name) in names.iter().enumerate() {
                let written = name.as_ref().and_then(|it| listed.get(it).copied());
                steps.extend(self.member_initializer(class, field, written, callable));
            }
        }
        steps
            .into_iter()
            .map(|it| (it.span(), StmtKind::Expr(it)))
            .map(|(span, it)| self.implied_stmt(it, span))
            .collect()
    }

    fn delegation(
        &mut self,
        class: RecordId,
        name: &Name,
        written: &Initializer,
        span: Span,
    ) -> Option<Expr> {
        let object = self.this_object(class, unwritten(span))?;
        Some(if self.program()[class].name.as_ref() == Some(name) {
            self.construct_at(object, Some(written))
        } else {
            self.opaque_tokens(
                "this initialiser",
                self.rest_of_function(written.place()),
                Type::Void,
            )
        })
    }

    /// All the initialisers around one, which end at the function's body.
    fn rest_of_function(&self, place: ast::Place) -> ast::Place {
        let bodies = self.unit.cxx.callables.iter().filter_map(|it| it.body.as_ref());
        let mut heads = bodies.map(|it| it.declarator.name_place.first..it.body.place.first);
        heads.find(|it| it.contains(&place.first)).map_or(place, |it| ast::Place {
            first: it.start,
            end: it.end,
            ..place
        })
    }

    fn member_initializer(
        &mut self,
        class: RecordId,
        field: usize,
        written: Option<&Initializer>,
        of: &Callable,
    ) -> Option<Expr> {
        let object = self.this_object(class, unwritten(of.span))?;
        let place = self.field(object, class, field);
        let name = self.program()[class].fields[field].name.as_ref();
        let default =
            name.and_then(|it| self.unit.cxx.classes.get(&class)?.defaults.get(it)).cloned();
        if let (None, Some(default)) = (written, default) {
            // The constructor's parameters do not hide anything from it.
            let this = self.declared("this").cloned()?;
            let locals = self.unit.scopes.split_off(1);
            let step = self.scoped(|typer| {
                typer.bind(&"this".into(), this);
                typer.sealed(|typer| typer.construct_at(place, Some(&default)))
            });
            self.unit.scopes.extend(locals);
            return Some(step);
        }
        if written.is_some() || self.is_constructed(&place.ty) || self.may_be_class(&place.ty) {
            return Some(self.construct_at(place, written));
        }
        // `T()` clears what a supplied constructor leaves alone.
        let zero =
            (of.is_implicit && !place.ty.is_array()).then(|| self.zero(&place.ty, of.span))?;
        Some(self.store(place, zero))
    }
}
