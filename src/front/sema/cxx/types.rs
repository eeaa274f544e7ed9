//! Turns clang's types into the IR's, and reaches the members and bases of objects.

use std::sync::Arc;

use itertools::Itertools;

use super::bases::declarations;
use super::getters::getter_of;
use super::library::Model;
use super::shape::Part;
use crate::front::sema::scope::Binding;
use crate::front::sema::types::unknown;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TemplateArgument, TypeKind};
use crate::front::syntax::system;
use crate::ir::*;
use crate::source::{Language, Span};

const BYTE: Type = Type::Int(IntType { bytes: 1, signed: false });

impl<'t> Typer<'_, 't> {
    pub(super) fn type_for(&mut self, ty: CxxType<'t>) -> Type {
        let int = |signed| Type::Int(IntType { bytes: ty.size().unwrap_or(4) as u8, signed });
        let element = |typer: &mut Self| ty.element().map_or(unknown("?"), |it| typer.type_for(it));
        match ty.kind() {
            TypeKind::Void => Type::Void,
            TypeKind::Bool => Type::Bool,
            TypeKind::Unsigned => int(false),
            TypeKind::Signed => int(true),
            TypeKind::WideChar => int(self.semantics().wchar_is_signed),
            TypeKind::Float => Type::Float(FloatType::Float),
            TypeKind::Double => Type::DOUBLE,
            TypeKind::LongDouble if self.unit.cxx.frame.canonical_range.is_some() => Type::DOUBLE,
            TypeKind::SignedWide | TypeKind::UnsignedWide => {
                self.wide_class(ty).map_or(unknown(&ty.spelling()), |it| self.class_type(it))
            }
            TypeKind::LongDouble if ty.size() == Some(16) => self.long_double(),
            TypeKind::Null => Type::Void.pointer_to(),
            TypeKind::Pointer | TypeKind::Reference => element(self).pointer_to(),
            TypeKind::Array => {
                let length = ty.length().map(|value| Length::Fixed { value, spelled: None });
                Type::Array(Arc::new(element(self)), length.unwrap_or(Length::Incomplete))
            }
            TypeKind::Enum => {
                self.own_unit().has_enums = true;
                let is_own = ty.declaration().is_none_or(|it| !self.is_library(it));
                self.own_unit().has_own_enums |= is_own;
                ty.underlying().map_or(unknown("enum"), |it| self.type_for(it))
            }
            TypeKind::Function => Type::Function(self.signature_for(ty, None)),
            TypeKind::Class => ty.class().map_or(unknown("class"), |it| self.class_type(it)),
            _ => self.simd_type(ty).unwrap_or_else(|| unknown(&ty.spelling())),
        }
    }

    /// `__m128` and its kin.
    fn simd_type(&mut self, ty: CxxType<'t>) -> Option<Type> {
        let lane = ty.element().filter(|_| ty.spelling().contains("__vector_size__"))?.kind();
        (matches!(lane, TypeKind::Float | TypeKind::Double) && ty.align() == ty.size())
            .then_some(())?;
        let name = system::vector_name(8 * ty.size()?, lane == TypeKind::Double);
        match self.import(&name, self.unit_start())? {
            Binding::Type(named) => Some(named.ty),
            _ => None,
        }
    }

    /// The type of a value, which is never an array.
    pub(super) fn value_type(&mut self, ty: CxxType<'t>) -> Type {
        match self.type_for(ty) {
            Type::Array(element, _) => Type::Pointer(element),
            function @ Type::Function(_) => function.pointer_to(),
            other => other,
        }
    }

    pub(super) fn signature_for(
        &mut self,
        function: CxxType<'t>,
        object: Option<Type>,
    ) -> Arc<Signature> {
        let written = function.parameters().into_iter().map(|it| self.value_type(it));
        let params = Some(object.into_iter().chain(written).collect());
        Arc::new(Signature {
            result: self.type_for(function.result()),
            params,
            variadic: function.is_variadic(),
        })
    }

    fn class_type(&mut self, class: Cursor<'t>) -> Type {
        if let Some(&known) = self.unit.cxx.records.get(&class) {
            return Type::Record(known);
        }
        let first = class.ty().type_arguments().into_iter().next();
        match (self.model(class.ty()), first) {
            (Some(Model::Iterator), Some(pointer)) => return self.type_for(pointer),
            (Some(Model::Complex), Some(part)) => {
                if let Some(model) = self.complex_model(part) {
                    return self.class_type(model);
                }
            }
            _ if self.is_library(class)
                && class.pattern().is_none()
                && class.parents().all(|it| it.kind() != Kind::Namespace) =>
            {
                let name = class.name();
                if name == "_IO_FILE" {
                    return unknown("FILE");
                }
                let named = match self.import(&name, self.unit_start()) {
                    Some(crate::front::sema::scope::Binding::Type(named))
                        if matches!(named.ty, Type::Record(_)) =>
                    {
                        Some(named.ty)
                    }
                    _ => None,
                };
                if let Some(system) = named.or_else(|| self.import_tag(&name, self.unit_start())) {
                    return system;
                }
            }
            _ => {}
        }
        Type::Record(self.record_for(class))
    }

    pub(super) fn record_for(&mut self, class: Cursor<'t>) -> RecordId {
        if let Some(&known) = self.unit.cxx.records.get(&class) {
            return known;
        }
        let layout =
            class.ty().size().zip(class.ty().align()).map(|(size, align)| Layout { size, align });
        let place =
            self.parsed().place(&self.unit.tree.unit, class).filter(|_| !self.is_library(class));
        let span = place.map_or(self.unit_start(), |it| it.span);
        let id = self.shared_record(class, layout, place.map(|it| it.span));
        self.unit.cxx.records.insert(class, id);
        if layout.is_some() && self.program()[id].layout.is_none() {
            let declared = declarations(class);
            let is_open = declared
                .iter()
                .all(|it| !matches!(it.kind(), Kind::Field | Kind::Base) || it.is_public());
            let kind = if is_open && !self.is_library(class) {
                RecordKind::Struct
            } else {
                RecordKind::Class
            };
            let (unit, spelling) = (self.unit.id, self.spelling(class));
            let record = &mut self.shared.program.records[id.0 as usize];
            (record.layout, record.unit, record.span) = (layout, unit, span);
            (record.kind, record.spelling) = (kind, spelling);
            self.fill_class(id, class);
            self.note_class(id, class);
        }
        id
    }

    /// The record that another unit has made of the same class, or else a new one.
    fn shared_record(
        &mut self,
        class: Cursor<'t>,
        layout: Option<Layout>,
        span: Option<Span>,
    ) -> RecordId {
        let is_same = |it: &Record| it.layout == layout && span.is_none_or(|span| it.span == span);
        let is_local =
            class.parents().any(Cursor::is_function) && span.is_none() || is_closure(class);
        // The symbol of a class without a name holds an offset that differs between units.
        let symbol = if class.is_anonymous() {
            format!("{span:?}{}", class.ty().fields().len())
        } else {
            class.symbol()
        };
        let is_shared =
            !is_local && (span.is_some() || !class.is_anonymous() && class.is_external());
        let known = self
            .shared
            .cxx
            .records
            .get(&symbol)
            .filter(|_| is_shared)
            .map_or(&[][..], Vec::as_slice);
        let program = self.program();
        let is_in_c =
            |it: &Record| span.is_some() && is_same(it) && program[it.unit].language == Language::C;
        let found = known.iter().copied().find(|&it| is_same(&program[it]));
        let found = found.or_else(|| {
            known.iter().copied().find(|&it| layout.is_none() || program[it].layout.is_none())
        });
        let found = found
            .or_else(|| program.records.iter().position(is_in_c).map(|at| RecordId(at as u32)));
        found.unwrap_or_else(|| {
            let name = class.name();
            let name =
                if is_closure(class) { "closure" } else { name.trim_start_matches("__omp2gpu_") };
            let id = RecordId(self.program().records.len() as u32);
            self.shared.program.records.push(Record {
                name: (!name.is_empty() && !name.contains(' ')).then(|| name.into()),
                spelling: None,
                unit: self.unit.id,
                span: self.unit_start(),
                is_union: class.kind() == Kind::Union,
                kind: RecordKind::Class,
                fields: Vec::new(),
                layout: None,
                is_repacked: false,
            });
            self.shared.cxx.records.entry(symbol).or_default().extend(is_shared.then_some(id));
            id
        })
    }

    /// How a guard at the end of the unit names the class, or one of its size.
    fn spelling(&mut self, class: Cursor<'t>) -> Option<Name> {
        fn is_nameable(class: Cursor) -> bool {
            let is_scope = |it: Cursor| !it.is_function() && (!it.is_class() || is_nameable(it));
            let is_argument = |it| match it {
                TemplateArgument::Type(ty) => ty
                    .class()
                    .map_or(ty.element().is_none() && ty.kind() != TypeKind::Enum, is_nameable),
                other => matches!(other, TemplateArgument::Int(_)),
            };
            !class.is_anonymous()
                && !is_closure(class)
                && class.parents().all(is_scope)
                && class.template_arguments().into_iter().all(is_argument)
        }
        if self.model(class.ty()) == Some(Model::Vector) {
            return Some("std::vector<char>".into());
        }
        let spelling = class.ty().spelling().replace("(anonymous namespace)::", "");
        let has_tag = !class.symbol().contains("A@");
        let keyword = match class.kind() {
            _ if !has_tag => "",
            Kind::Union => "union ",
            _ => "struct ",
        };
        let is_usable =
            is_nameable(class) && !self.is_library(class) && !spelling.contains([',', '(']);
        is_usable.then(|| format!("{keyword}{spelling}").into())
    }

    fn fill_class(&mut self, id: RecordId, class: Cursor<'t>) {
        let (fields, is_repacked) = match self.model_fields(class.ty()) {
            Some(fields) => (fields, false),
            None => self.fields_of(class),
        };
        for member in class.ty().fields() {
            let getter = (!self.is_library(class)).then(|| getter_of(class, member)).flatten();
            let field = fields.iter().find(|it| it.name.as_deref() == Some(&*member.name()));
            self.shared.program.getters.extend(field.map(|it| (id, it.offset)).zip(getter));
            let is_volatile = std::iter::successors(Some(member.ty()), |it| it.element())
                .any(CxxType::is_volatile);
            self.shared.records.volatile.extend(is_volatile.then_some(id));
            let written = member.written_type();
            let handle = written
                .split([' ', '['])
                .find_map(system::mpi_handle_bytes)
                .filter(|_| !written.contains('*'));
            self.own_unit().mpi_handle_bytes = self.own_unit().mpi_handle_bytes.or(handle);
        }
        let record = &mut self.shared.program.records[id.0 as usize];
        (record.fields, record.is_repacked) = (fields, is_repacked);
    }

    /// With padding wherever a kernel's struct would put a field too early, and whether it would
    /// put one too late.
    fn fields_of(&mut self, class: Cursor<'t>) -> (Vec<Field>, bool) {
        let (shape, size) = (self.shape(class), class.ty().size().unwrap_or(0));
        let table =
            Field { name: None, ty: Type::SIZE, offset: 0, is_bit_field: false, bits: None };
        let mut fields = Vec::from_iter(shape.has_own_table.then_some(table));
        let (mut end, mut is_repacked) = (8 * fields.len() as u64, false);
        for part in shape.parts.iter().sorted_by_key(|it| it.offset) {
            let is_shared = part.member.is_none()
                || shape.parts.iter().filter(|it| it.offset == part.offset).count() > 1;
            if part.member.is_some_and(Cursor::is_bit_field)
                || is_shared && self.is_empty_class(part.ty)
            {
                continue;
            }
            // A member in the padding of a base has no field, and is reached by its offset.
            if class.kind() != Kind::Union && part.offset < end {
                continue;
            }
            let align = self.natural_align(part.ty);
            if class.kind() != Kind::Union && end.next_multiple_of(align) < part.offset {
                fields.push(padding(end, part.offset));
            }
            is_repacked |= part.offset % align != 0;
            end = end.max(part.offset + part.size());
            fields.push(self.field_for(part));
        }
        let natural_size = end.next_multiple_of(self.natural_align(class.ty()));
        if natural_size < size && !shape.is_empty {
            fields.push(padding(if class.kind() == Kind::Union { 0 } else { end }, size));
        }
        (fields, is_repacked || natural_size > size)
    }

    /// A member of a type that kernels lack is mere bytes, so that it matters only where it is used.
    fn field_for(&mut self, part: &Part<'t>) -> Field {
        let ty = self.type_for(part.ty);
        if matches!(ty.innermost(), Type::Unknown(_) | Type::Float(FloatType::LongDouble))
            || part.ty.innermost().kind() == TypeKind::Other
        {
            return Field { ty: bytes(part.ty), ..padding(part.offset, part.offset) };
        }
        let name = part.member.map(Cursor::name).filter(|it| !it.is_empty() && !it.contains(' '));
        let is_spelled =
            !part.ty.is_reference() && self.model(part.ty.innermost()) != Some(Model::Iterator);
        let name = name.filter(|_| is_spelled).map(Name::from);
        Field { name, ty, offset: part.offset, is_bit_field: false, bits: None }
    }

    /// The field that is this part. Another unit may have made the record.
    pub(super) fn field_index(&mut self, record: RecordId, part: &Part<'t>) -> Option<usize> {
        let (ty, name) = (self.type_for(part.ty), part.member.map(Cursor::name));
        self.program()[record].fields.iter().position(|it| {
            let is_named_so = it.name.as_deref().is_none_or(|own| {
                name.as_deref().is_none_or(|it| it == own || it.is_empty() || own.ends_with(')'))
            });
            it.offset == part.offset
                && is_named_so
                && (it.ty == ty || it.name.is_some() && part.member.is_some())
        })
    }

    /// A base or a member of an object. For a reference, the pointer that it is.
    pub(super) fn part_of(&mut self, object: Expr, part: &Part<'t>) -> Expr {
        let ty = self.type_for(part.ty);
        if let Type::Record(record) = object.ty
            && let Some(field) = self.field_index(record, part)
        {
            return self.field(object, record, field);
        }
        let address = self.reference_to(object);
        if let Some(member) = part.member.filter(|it| it.is_bit_field()) {
            let what = format!("the bit-field `{}`", member.name());
            let unknown = self.unknown_use(&what, vec![address], ty.clone().pointer_to());
            return self.target_as(unknown, ty);
        }
        let moved = self.displaced(address, part.offset.into());
        self.target_as(moved, ty)
    }

    pub(super) fn displaced(&mut self, pointer: Expr, bytes: i128) -> Expr {
        if bytes == 0 {
            return pointer;
        }
        let (span, pointer) = (pointer.span(), self.convert(pointer, &BYTE.pointer_to()));
        let bytes = self.integer(bytes, span);
        self.binary(BinaryOp::Add, pointer, bytes, unwritten(span))
    }

    /// The fields that lead from a record to its one base or anonymous member of this type.
    fn path_to(&self, from: &Type, to: &Type) -> Option<Vec<(RecordId, usize)>> {
        if from == to {
            return Some(Vec::new());
        }
        let &Type::Record(record) = from else { return None };
        let unnamed =
            self.program()[record].fields.iter().enumerate().filter(|it| it.1.name.is_none());
        let paths = unnamed
            .filter_map(|(at, it)| Some([vec![(record, at)], self.path_to(&it.ty, to)?].concat()));
        paths.exactly_one().ok()
    }

    pub(super) fn base_offset(&self, derived: &Type, base: &Type) -> Option<u64> {
        let path = self.path_to(derived, base)?;
        Some(path.into_iter().map(|(record, at)| self.program()[record].fields[at].offset).sum())
    }

    /// An object as one of its bases, or as the class of which it is a base.
    pub(super) fn as_class(&mut self, object: Expr, class: CxxType<'t>) -> Expr {
        if self.model(class) == Some(Model::Pointer) {
            return object;
        }
        let to = self.type_for(class);
        if let Some(path) = self.path_to(&object.ty, &to) {
            let object = if path.is_empty() { object } else { self.as_place(object) };
            return path
                .into_iter()
                .fold(object, |base, (record, field)| self.field(base, record, field));
        }
        let is_empty = |typer: &Self, ty: &Type| matches!(ty, Type::Record(id) if typer.program()[*id].fields.is_empty());
        let is_whole = is_empty(self, &object.ty)
            || is_empty(self, &to)
            || self.model(class) == Some(Model::Sealed);
        let offset = self.base_offset(&to, &object.ty).or(is_whole.then_some(0));
        let address = self.reference_to(object);
        let address = match offset {
            Some(offset) => self.displaced(address, -i128::from(offset)),
            None => {
                let what = format!("where the base `{}` lies", class.spelling());
                self.unknown_use(&what, vec![address], to.clone().pointer_to())
            }
        };
        self.target_as(address, to)
    }
}

pub fn is_closure(class: Cursor) -> bool {
    class.is_class() && class.name().starts_with("(lambda")
}

fn padding(from: u64, to: u64) -> Field {
    let ty = Type::Array(Arc::new(BYTE), Length::Fixed { value: to - from, spelled: None });
    Field { name: None, ty, offset: from, is_bit_field: false, bits: None }
}

/// An array of integers with the size of a type, and its alignment up to that of a pointer.
pub fn bytes(ty: CxxType) -> Type {
    let each = ty.align().unwrap_or(1).min(8);
    let length = Length::Fixed { value: ty.size().unwrap_or(0) / each, spelled: None };
    Type::Array(Arc::new(Type::Int(IntType { bytes: each as u8, signed: false })), length)
}
