//! The library's types as structs with the layout of libstdc++, and its small functions.
//!
//! Each field is named by the call that yields it, so that inserted text can spell it.

use itertools::Itertools;

use super::class::Traits;
use super::{Argument, Marks};
use crate::sema::expr::is_place;
use crate::sema::ir::*;
use crate::sema::layout::{Member, Packing};
use crate::sema::scope::{Binding, without_std};
use crate::sema::types::Qualified;
use crate::sema::{Typer, unwritten};
use crate::syntax::ast;
use crate::syntax::system::MODELS;

/// What a member does, or else the object and the arguments back.
pub type Attempt = Result<Expr, Box<(Expr, Vec<Expr>)>>;

type Fields = Vec<(Name, Qualified)>;

impl Typer<'_, '_> {
    /// Whether a name that the program does not declare is the library's.
    pub(in crate::sema) fn is_std(&self, name: &str) -> bool {
        let is_plain = !name.contains("::") && !self.unit.maybe_overloaded.contains(name);
        let is_unrivalled = is_plain && self.unit.tree.unit.missing_headers.is_empty();
        self.is_cxx() && (name.trim_start_matches(':').starts_with("std::") || is_unrivalled)
    }

    /// The name under which the unit has a model of a part of the library.
    pub(super) fn model_of(&self, name: &str) -> Option<Name> {
        let model = format!("{MODELS}::{}", without_std(name));
        (self.is_std(name) && self.declared(&model).is_some()).then(|| model.into())
    }

    pub(super) fn is_model(&self, space: super::SpaceId) -> bool {
        self.space(space).prefix.starts_with(MODELS)
    }

    pub(in crate::sema) fn library_type(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
    ) -> Option<Type> {
        let name = Some(without_std(name)).filter(|_| self.is_std(name))?;
        let key = format!("{name}<{}>", arguments.iter().map(Argument::key).join(","));
        if let Some(&known) = self.shared.cxx.library.get(&key) {
            return Some(Type::Record(known));
        }
        let (fields, spelling) = self.library_fields(name, &arguments)?;
        let id = self.library_record(name, &fields, spelling);
        self.shared.cxx.classes.insert(id, Traits { owns: name != "array", ..Traits::default() });
        self.shared.cxx.instances.insert(id, (name.into(), arguments));
        self.shared.cxx.library.insert(key, id);
        Some(Type::Record(id))
    }

    /// The fields, and a type of the same size that a guard can name.
    fn library_fields(
        &self,
        name: &str,
        arguments: &[Argument],
    ) -> Option<(Fields, Option<&'static str>)> {
        let is_storable =
            |it: &Qualified| !it.marks.is_iterator && !matches!(it.ty, Type::Unknown(_));
        let named = |names: &[&str], ty: Qualified| {
            names.iter().map(|&it| (it.into(), ty.clone())).collect()
        };
        Some(match (name, arguments) {
            ("vector", [Argument::Type(it)]) if is_storable(it) && it.ty != Type::Bool => (
                named(&["data()", "end().base()", "limit"], it.clone().pointer_to()),
                Some("std::vector<char>"),
            ),
            ("unique_ptr", [Argument::Type(it)]) if is_storable(it) => {
                let element = if it.ty.is_array() { it.target() } else { it.clone() };
                (named(&["get()"], element.pointer_to()), None)
            }
            ("array", [Argument::Type(it), Argument::Value(count @ 1..)]) if is_storable(it) => {
                self.program().layout(&it.ty)?;
                let length = Length::Fixed { value: u64::try_from(*count).ok()?, spelled: None };
                (
                    named(
                        &["data()"],
                        Qualified { ty: Type::Array(it.ty.clone().into(), length), ..it.clone() },
                    ),
                    None,
                )
            }
            ("string", []) => {
                (named(&["text", "length", "short0", "short1"], Type::SIZE.into()), None)
            }
            _ => return None,
        })
    }

    pub(super) fn library_record(
        &mut self,
        name: &str,
        fields: &[(Name, Qualified)],
        spelling: Option<&str>,
    ) -> RecordId {
        let (id, span) = (RecordId(self.program().records.len() as u32), self.unit_start());
        self.shared.program.records.push(Record {
            name: Some(name.into()),
            spelling: spelling.map(Name::from),
            unit: self.unit.id,
            span,
            is_union: false,
            kind: RecordKind::Class,
            fields: Vec::new(),
            layout: None,
            is_repacked: false,
        });
        self.fill_library_record(id, fields);
        id
    }

    pub(super) fn fill_library_record(&mut self, id: RecordId, fields: &[(Name, Qualified)]) {
        let members = fields.iter().map(|(name, declared)| Member {
            name: Some(name.clone()),
            ty: declared.ty.clone(),
            qualified: declared.clone(),
            width: None,
            type_align: None,
            align: None,
            is_packed: false,
        });
        let members = members.collect_vec();
        let packing = Packing {
            is_union: false,
            is_packed: false,
            align: None,
            limit: None,
            is_modelled: true,
        };
        let placed = packing.place(self.program(), &members);
        self.fill_record(id, self.unit_start(), &members, placed);
    }

    /// The name and the arguments of one of the library's types.
    pub(super) fn library_instance(&self, ty: &Type) -> Option<(&str, &[Argument])> {
        let Type::Record(id) = ty else { return None };
        let instance = self
            .shared
            .cxx
            .instances
            .get(id)
            .filter(|_| !self.unit.cxx.classes.contains_key(id))?;
        self.shared.cxx.library.values().contains(id).then_some((&instance.0, &instance.1))
    }

    pub(super) fn vector_element(&self, id: RecordId) -> Option<&Qualified> {
        self.library_instance(&Type::Record(id)).filter(|it| it.0 == "vector")?.1.first()?.as_type()
    }

    /// It has no copies, so that making one from another is a move.
    pub(super) fn is_owning_pointer(&self, ty: &Type) -> bool {
        self.library_instance(ty).is_some_and(|it| it.0 == "unique_ptr")
    }

    pub(super) fn library_member_type(&self, owner: &Binding, name: &str) -> Option<Qualified> {
        let Binding::Type(owner) = owner else { return None };
        let (kind @ ("vector" | "array"), [Argument::Type(element), ..]) =
            self.library_instance(&owner.ty)?
        else {
            return None;
        };
        let iterator = |is_const| {
            let pointer = Qualified { is_const, ..element.clone() }.pointer_to();
            Qualified { marks: Marks { is_iterator: kind == "vector", ..pointer.marks }, ..pointer }
        };
        match name {
            "value_type" => Some(element.clone()),
            "size_type" => Some(Type::SIZE.into()),
            "difference_type" => Some(Type::LONG.into()),
            "iterator" | "const_iterator" => Some(iterator(name != "iterator")),
            _ => None,
        }
    }

    /// A member function or operator of the library's, or else the operands back.
    pub(in crate::sema) fn library_member(
        &mut self,
        name: &str,
        object: Expr,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Attempt {
        let (Type::Record(id), Some((kind, _))) =
            (object.ty.clone(), self.library_instance(&object.ty))
        else {
            return Err(Box::new((object, args)));
        };
        let done = match kind {
            _ if !is_place(&object) => Err(Box::new((object, args))),
            "vector" | "array" => self.container_member(id, name, object, args),
            "unique_ptr" => self.pointer_member(id, name, object, args),
            _ if matches!(name, "c_str" | "data") => {
                let text = self.library_call("__omp2gpu_text", Vec::new(), extent.span);
                let (object, text) = (self.address_of(object, unwritten(extent.span)), text);
                let text = self.sequence(object, text);
                Ok(self.marked(
                    text,
                    Qualified { is_const: true, ..self.char_type().into() }.pointer_to(),
                ))
            }
            _ => Err(Box::new((object, args))),
        };
        done.map(|it| Expr { extent, ..it })
    }

    fn pointer_member(
        &mut self,
        id: RecordId,
        name: &str,
        object: Expr,
        mut args: Vec<Expr>,
    ) -> Attempt {
        let implied = unwritten(object.span());
        let is_understood = match (name, &args[..]) {
            ("get" | "operator*" | "operator->" | "reset", []) => true,
            ("operator[]", [index]) => index.ty.is_integer(),
            ("reset", [new]) => new.ty == self.program()[id].fields[0].ty,
            ("operator=", [other]) => other.ty == object.ty,
            _ => false,
        };
        if !is_understood {
            return Err(Box::new((object, args)));
        }
        let held = self.field(object, id, 0);
        Ok(match (name, args.pop()) {
            ("operator*", _) => self.deref(held, implied),
            ("operator[]", Some(index)) => self.index_of(held, index, implied),
            ("operator=" | "reset", new) => {
                let new = match new {
                    Some(other) if name == "operator=" => self.field(other, id, 0),
                    new => new.unwrap_or_else(|| self.zero(&held.ty, implied.span)),
                };
                let stored = self.store(held, new);
                let stored = self.discarded(stored);
                self.on_host(stored)
            }
            _ => self.as_value(held),
        })
    }

    /// Keeps out of kernels an operation whose freeing and clearing are not spelled out.
    fn on_host(&mut self, operation: Expr) -> Expr {
        let call = self.library_call("__omp2gpu_text", Vec::new(), operation.span());
        self.sequence(call, operation)
    }

    /// A field's value where the source has a call, which is no place.
    pub(super) fn as_value(&mut self, held: Expr) -> Expr {
        let (qualified, ty, extent) =
            (self.qualified(&held).decayed(), held.ty.clone(), held.extent);
        let value = self.node(ExprKind::Cast { value: Box::new(held), written: false }, ty, extent);
        self.marked(value, qualified)
    }

    pub(super) fn construct_library(
        &mut self,
        id: RecordId,
        place: Expr,
        mut args: Vec<Expr>,
    ) -> Expr {
        let span = place.span();
        let char_type = self.char_type();
        let is_text = |it: &Expr| it.ty.element() == Some(&char_type);
        match (self.library_instance(&place.ty).map(|it| it.0), &args[..]) {
            (Some("vector"), _) => self.construct_vector(id, place, args),
            (Some("string"), [] | [_]) if args.iter().all(is_text) => {
                self.library_call("__omp2gpu_text", args, span)
            }
            (Some("unique_ptr"), [] | [_])
                if args.iter().all(|it| it.ty == self.program()[id].fields[0].ty) =>
            {
                let held = self.field(place, id, 0);
                let value = args.pop().unwrap_or_else(|| self.zero(&held.ty, span));
                self.store(held, value)
            }
            _ => self.unknown_constructor(place, args),
        }
    }

    /// A function of the library's that is understood for these arguments, or else they come back.
    pub(in crate::sema) fn library_function(
        &mut self,
        name: &str,
        mut args: Vec<Expr>,
        extent: Extent,
    ) -> Result<Expr, Vec<Expr>> {
        let is_complex =
            args.iter().any(|it| matches!(it.ty, Type::Record(_))) || name.ends_with("polar");
        if let Some(model) = self.model_of(name).filter(|_| is_complex) {
            return self.call_overloaded(&model, None, args, false, extent);
        }
        let is_swappable = |it: &Expr| {
            let is_library = self.library_instance(&it.ty).is_some_and(|it| it.0 != "array");
            is_place(it) && !it.ty.is_array() && (is_library || !self.may_be_class(&it.ty))
        };
        match (without_std(name), &args[..]) {
            _ if !self.is_std(name) => Err(args),
            ("swap", [a, b]) if a.ty == b.ty && is_swappable(a) && is_swappable(b) => {
                let [a, b] = <[Expr; 2]>::try_from(args)?;
                Ok(Expr { extent, ..self.swap(a, b) })
            }
            ("move", [only]) if self.is_owning_pointer(&only.ty) => {
                args.pop().map(|it| self.on_host(it)).ok_or(args)
            }
            _ => Err(args),
        }
    }

    pub(super) fn swap(&mut self, a: Expr, b: Expr) -> Expr {
        let (implied, mut temporaries) = (unwritten(a.span()), Vec::new());
        let (a, b) = (self.pinned(a, &mut temporaries), self.pinned(b, &mut temporaries));
        let (old, other) = (self.again(&a), self.again(&b));
        let old = self.hidden_var("old", old, Hidden::Temporary, &mut temporaries);
        let old = self.var_expr(old, implied);
        let (first, second) = (self.store(a, other), self.store(b, old));
        let kinds = vec![
            StmtKind::Decl(temporaries),
            StmtKind::Expr(first),
            StmtKind::Expr(second),
            StmtKind::Empty,
        ];
        self.block_of(kinds, implied)
    }

    /// A call whose callee has template arguments.
    pub(in crate::sema) fn call_template(
        &mut self,
        path: &ast::Path,
        args: &[ast::Expr],
        place: ast::Place,
    ) -> Expr {
        let (extent, name) =
            (self.extent(place), Name::from(path.iter().map(|it| &it.0).join("::")));
        let given = path.iter().positions(|it| it.1.is_some()).exactly_one().ok();
        let explicit = given.and_then(|at| self.template_arguments(path[at].1.as_ref()?));
        let is_std = self.declared(&name).is_none() && self.is_std(&name);
        let call = match (without_std(&name).split_once("::"), explicit.as_deref(), args) {
            (Some(("numeric_limits", limit)), Some([Argument::Type(ty)]), []) if is_std => {
                self.numeric_limit(limit, &ty.ty, extent)
            }
            (None, Some([Argument::Type(made)]), [count])
                if is_std && without_std(&name) == "make_unique" =>
            {
                self.make_unique(made, count, extent)
            }
            (_, Some(explicit), _) if given == Some(path.len() - 1) => {
                let args = args.iter().map(|it| self.expr(it)).collect();
                self.call_overloaded(
                    &name,
                    Some(explicit),
                    args,
                    self.sees_std(&name, place),
                    extent,
                )
                .ok()
            }
            _ if !is_std => self.call_static_member(path, args, extent),
            _ => None,
        };
        call.unwrap_or_else(|| {
            self.opaque_tokens(
                &format!("this use of `{name}`"),
                place,
                crate::sema::types::unknown("?"),
            )
        })
    }

    fn make_unique(&mut self, made: &Qualified, count: &ast::Expr, extent: Extent) -> Option<Expr> {
        self.program().layout(made.ty.element().filter(|_| made.ty.is_array())?)?;
        let ty = self.library_type("std::unique_ptr", vec![Argument::Type(made.clone())])?;
        let cleared = ast::Initializer::Arguments(count.place, Vec::new());
        let count = self.value(count);
        let memory = self.allocate(made.target(), Some(count), Some(&cleared), extent.span);
        let init = Init::List(vec![(0, Init::Value(memory))]);
        Some(self.node(ExprKind::Compound(Box::new(init)), ty, extent))
    }

    fn numeric_limit(&mut self, limit: &str, ty: &Type, extent: Extent) -> Option<Expr> {
        let of_float = |max: f64, min: f64, epsilon: f64| {
            let value = match limit {
                "max" => max,
                "lowest" => -max,
                "min" => min,
                "epsilon" => epsilon,
                _ => return None,
            };
            Some(ExprKind::Float {
                value: value.abs(),
                digits: format!("{:e}", value.abs()).into(),
            })
        };
        let kind = match (ty, limit) {
            (Type::Float(FloatType::Double), _) => {
                of_float(f64::MAX, f64::MIN_POSITIVE, f64::EPSILON)?
            }
            (Type::Float(FloatType::Float), _) => {
                of_float(f32::MAX.into(), f32::MIN_POSITIVE.into(), f32::EPSILON.into())?
            }
            (Type::Int(int), "max") => {
                ExprKind::Int((1 << (8 * int.bytes - u8::from(int.signed))) - 1)
            }
            (Type::Int(int), "min" | "lowest") => {
                ExprKind::Int(-(i128::from(int.signed) << (8 * int.bytes - 1)))
            }
            _ => return None,
        };
        let value = self.node(kind, ty.clone(), extent);
        Some(match (ty, limit) {
            (Type::Float(_), "lowest") => {
                self.node(ExprKind::Unary(UnaryOp::Negate, Box::new(value)), ty.clone(), extent)
            }
            _ => value,
        })
    }
}
