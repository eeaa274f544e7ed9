//! Tells the classes of objects apart, by the addresses of their tables of virtual functions.

use rustc_hash::FxHashMap;

use super::bases::declarations;
use super::names::type_name;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::Cursor;
use crate::ir::*;

#[derive(Default)]
pub struct Classes {
    /// Those of the user's that have, or may have, virtual functions.
    pub all: Vec<Class>,
    vtables: FxHashMap<(UnitId, RecordId, u64), VarId>,
}

#[derive(Clone)]
pub struct Class {
    pub record: RecordId,
    unit: UnitId,
    name: Option<Name>,
    /// Itself and its direct and indirect bases, each with its offset. `None` if some is not known.
    pub parts: Option<Vec<(RecordId, u64)>>,
}

impl<'t> Typer<'_, 't> {
    pub(super) fn note_class(&mut self, record: RecordId, class: Cursor<'t>) {
        let shape = self.shape(class);
        if (shape.is_dynamic || shape.has_unknown_base)
            && !self.is_library(class)
            && self.can_exist(class)
        {
            let (name, parts) = (type_name(class.ty()).map(Name::from), self.class_parts(class, 0));
            self.shared.cxx.classes.all.push(Class { record, unit: self.unit.id, name, parts });
        }
    }

    /// A class has no table, and so no objects, if one of its virtual functions is never defined.
    fn can_exist(&mut self, class: Cursor<'t>) -> bool {
        let is_missing = |it: &Cursor| {
            it.is_virtual()
                && !it.is_pure_virtual()
                && !it.is_defaulted()
                && !it.is_deleted()
                && it.definition().is_none()
                && !self.shared.links.is_defined_for(&it.symbol(), self.unit.id)
        };
        let is_whole = class.pattern().is_some() || !declarations(class).iter().any(is_missing);
        self.is_library(class)
            || is_whole && self.bases(class).into_iter().flatten().all(|it| self.can_exist(it))
    }

    fn class_parts(&mut self, class: Cursor<'t>, offset: u64) -> Option<Vec<(RecordId, u64)>> {
        let shape = self.shape(class);
        let mut all = (!shape.has_unknown_base).then(|| vec![(self.record_for(class), offset)])?;
        for base in shape.parts.iter().filter(|it| it.member.is_none()) {
            all.extend(self.class_parts(base.ty.class()?, offset + base.offset)?);
        }
        Some(all)
    }

    /// The table of the part that lies at `offset` in objects of a class.
    pub(super) fn vtable(&mut self, class: &Class, offset: u64) -> Option<Expr> {
        let (key, span) = ((class.unit, class.record, offset), self.nearest_span());
        let spelling = Spelling::Vtable { class: class.name.clone()?, offset };
        let var = self.shared.cxx.classes.vtables.get(&key).copied().unwrap_or_else(|| {
            let name = format!(
                "{}_vtable",
                self.program()[class.record].name.as_deref().unwrap_or("class")
            );
            let var = self.spelled_constant(&name, Type::LONG, spelling, span);
            self.var_mut(var).unit = Some(class.unit);
            var
        });
        self.shared.cxx.classes.vtables.insert(key, var);
        let address = self.var_expr(var, unwritten(span));
        Some(self.convert(address, &Type::SIZE))
    }

    /// The word that begins an object with virtual functions.
    pub(super) fn vtable_pointer(&mut self, mut object: Expr) -> Option<Expr> {
        while let Type::Record(record) = object.ty {
            self.program()[record]
                .fields
                .first()
                .filter(|it| it.name.is_none() && it.offset == 0)?;
            object = self.field(object, record, 0);
        }
        (object.ty == Type::SIZE).then_some(object)
    }

    /// Makes a repeatable object one of this class, as its constructors and its destructor do.
    pub(super) fn set_vtables(&mut self, class: Cursor<'t>, object: Expr) -> Expr {
        let (span, record) = (object.span(), self.record_for(class));
        let name = type_name(class.ty()).filter(|_| !self.is_library(class)).map(Name::from);
        let whole = Class { record, unit: self.unit.id, name, parts: None };
        match self.vtable_stores(class, object, &whole, 0) {
            Some(stores) => self.steps(stores, span),
            None => self.on_host(
                "an object with virtual functions, of a class without a public name",
                Vec::new(),
                span,
            ),
        }
    }

    fn vtable_stores(
        &mut self,
        class: Cursor<'t>,
        part: Expr,
        whole: &Class,
        offset: u64,
    ) -> Option<Vec<Expr>> {
        let (shape, mut stores) = (self.shape(class), Vec::new());
        for base in shape.parts.iter().filter(|it| it.member.is_none()) {
            let object = self.again(&part);
            let (class, object) = (base.ty.class()?, self.part_of(object, base));
            if self.shape(class).is_dynamic {
                stores.extend(self.vtable_stores(class, object, whole, offset + base.offset)?);
            }
        }
        if shape.has_own_table {
            let (pointer, table) = (self.vtable_pointer(part)?, self.vtable(whole, offset)?);
            stores.push(self.store(pointer, table));
        }
        Some(stores)
    }
}
