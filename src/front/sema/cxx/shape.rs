//! Where the parts of a class lie. clang gives the offsets of members, and those of bases follow
//! from the Itanium ABI.

use std::rc::Rc;

use super::bases::declarations;
use super::library::Model;
use crate::front::sema::Typer;
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};

const POINTER_BYTES: u64 = 8;

#[derive(Default)]
pub struct Shape<'t> {
    /// In the order in which they are constructed.
    pub parts: Vec<Part<'t>>,
    /// It has virtual functions.
    pub is_dynamic: bool,
    /// No base holds its pointer to those.
    pub has_own_table: bool,
    pub is_empty: bool,
    /// It has a base that is missing from `parts`, and that may have data or code of the user's.
    pub has_unknown_base: bool,
    /// Its size less the padding at its end that a derived class may use.
    pub data_size: u64,
}

#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub ty: CxxType<'t>,
    pub offset: u64,
    /// `None` for a base.
    pub member: Option<Cursor<'t>>,
}

impl Part<'_> {
    pub fn size(&self) -> u64 {
        if self.ty.is_reference() { POINTER_BYTES } else { self.ty.size().unwrap_or(0) }
    }
}

impl<'t> Typer<'_, 't> {
    pub(super) fn shape(&mut self, class: Cursor<'t>) -> Rc<Shape<'t>> {
        if let Some(known) = self.unit.cxx.shapes.get(&class) {
            return Rc::clone(known);
        }
        let size = class.ty().size().unwrap_or(0);
        // A base that was inferred wrongly must not lead back here for ever.
        let whole = Rc::new(Shape { data_size: size, ..Shape::default() });
        self.unit.cxx.shapes.insert(class, Rc::clone(&whole));
        let is_modelled = self.model(class.ty()).is_some_and(|it| it != Model::Array);
        let shape =
            if is_modelled || size == 0 { whole } else { Rc::new(self.laid_out(class, size)) };
        self.unit.cxx.shapes.insert(class, Rc::clone(&shape));
        shape
    }

    fn laid_out(&mut self, class: Cursor<'t>, size: u64) -> Shape<'t> {
        let members = class.ty().fields().into_iter().filter_map(|member| {
            Some(Part { ty: member.ty(), offset: member.field_offset()?, member: Some(member) })
        });
        let members: Vec<Part> = members.collect();
        let written = self.bases(class);
        let bases: Vec<_> = written.iter().flatten().map(|&it| (it.ty(), self.shape(it))).collect();
        let primary = bases.iter().position(|it| it.1.is_dynamic);
        let declared = declarations(class);
        let is_virtual =
            |it: &Cursor| it.is_virtual() || it.kind() == Kind::Base && it.is_virtual_base();
        let has_own_table = primary.is_none() && declared.iter().any(is_virtual);
        let mut end =
            primary.map_or(u64::from(has_own_table) * POINTER_BYTES, |at| bases[at].1.data_size);
        let mut parts = Vec::new();
        for (at, (ty, base)) in bases.iter().enumerate() {
            let is_first = base.is_empty || Some(at) == primary;
            let offset = if is_first { 0 } else { end.next_multiple_of(ty.align().unwrap_or(1)) };
            end = if is_first { end } else { offset + base.data_size };
            parts.push(Part { ty: *ty, offset, member: None });
        }
        // The bases must end where clang says that the members begin.
        let (next, align) = match members.first() {
            Some(first) => (first.offset, first.ty.align().filter(|_| !first.ty.is_reference())),
            None => (size, class.ty().align()),
        };
        let is_empty = members.is_empty() && end == 0 && size == 1;
        let adds_up = is_empty || end.next_multiple_of(align.unwrap_or(POINTER_BYTES)) == next;
        let are_all_known = written.iter().all(Option::is_some);
        if end > next || !are_all_known && !adds_up {
            parts.clear();
        }
        let is_harmless = adds_up && self.is_library(class);
        let has_unknown_base = parts.len() < written.len() && !is_harmless;
        let data_end = members.iter().map(|it| it.offset + it.size()).fold(end, u64::max);
        parts.extend(members);
        Shape {
            parts,
            is_dynamic: has_own_table || primary.is_some(),
            has_own_table,
            is_empty,
            has_unknown_base,
            data_size: if has_unknown_base || self.is_c_struct(class, &declared) {
                size
            } else {
                data_end
            },
        }
    }

    /// Whether it is plain data by the rules of C++98, so that its padding is its own.
    fn is_c_struct(&mut self, class: Cursor<'t>, declared: &[Cursor<'t>]) -> bool {
        let is_special = |it: &Cursor| match it.kind() {
            Kind::Base => true,
            Kind::Field => !it.is_public(),
            Kind::Constructor | Kind::Destructor => !it.is_defaulted(),
            _ => false,
        };
        class.ty().is_plain_data() && !declared.iter().any(is_special)
    }

    /// The alignment that a kernel gives a type, which knows of no `alignas`.
    pub(super) fn natural_align(&mut self, ty: CxxType<'t>) -> u64 {
        let ty = ty.innermost();
        let Some(class) = ty.class().filter(|_| self.model(ty).is_none_or(|it| it == Model::Array))
        else {
            let is_pointer = matches!(ty.kind(), TypeKind::Reference | TypeKind::Pointer);
            return ty
                .align()
                .filter(|_| !is_pointer)
                .map_or(POINTER_BYTES, |it| it.min(POINTER_BYTES));
        };
        let shape = self.shape(class);
        let parts = shape.parts.iter().filter(|it| !it.member.is_some_and(Cursor::is_bit_field));
        let least = if shape.has_own_table { POINTER_BYTES } else { 1 };
        parts.map(|it| self.natural_align(it.ty)).fold(least, u64::max)
    }

    pub(super) fn is_empty_class(&mut self, ty: CxxType<'t>) -> bool {
        ty.class().is_some_and(|class| self.shape(class).is_empty)
    }
}
