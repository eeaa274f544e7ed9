//! Structs and unions, and their identity across units.
//!
//! A file-scope record is known by the place of its definition, so a header's struct is one record
//! for all who include it. A tag that is mentioned before or without its definition gets that same
//! identity from a survey of all units.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Member, Packing, Placed};
use crate::ir::{Field, Name, Record, RecordId, RecordKind, Type, UnitId};

use super::types::unknown;
use super::{Origin, Typer};
use crate::front::syntax::Tree;
use crate::front::syntax::ast::{self, Attribute, Base, Initializer, Item, Members};
use crate::source::Span;

/// A definition's place and tag, and which of those at that place it is, as a macro may make many.
pub type Site = (Option<Span>, Option<Name>, usize);

#[derive(Default)]
pub struct Records {
    /// The definitions that mean something else in this unit than in the first that has them.
    pub unshared: FxHashSet<(UnitId, Site)>,
    /// Where each unit defines each file-scope tag.
    definitions: FxHashMap<Name, FxHashMap<UnitId, Span>>,
    by_site: FxHashMap<(Site, Option<UnitId>), RecordId>,
    untagged_at: FxHashMap<(UnitId, Span), usize>,
    defined: FxHashSet<RecordId>,
    pub volatile: FxHashSet<RecordId>,
    pub bit_widths: FxHashMap<(RecordId, usize), u64>,
}

impl Records {
    pub fn new(trees: &[Tree], unshared: FxHashSet<(UnitId, Site)>) -> Self {
        let mut records = Records { unshared, ..Records::default() };
        for (unit, tree) in (0..).map(UnitId).zip(trees) {
            for item in &tree.items {
                match item {
                    Item::Declaration(it) => records.survey(unit, &it.specifiers),
                    Item::Function(function) => records.survey(unit, &function.specifiers),
                    _ => {}
                }
            }
        }
        records
    }

    fn survey(&mut self, unit: UnitId, specifiers: &ast::Specifiers) {
        let Base::Record(record) = &specifiers.base else { return };
        let members = match &record.members {
            Members::Listed(members) => &members[..],

            Members::Absent | Members::Unparsed => return,
        };
        if let Some(tag) = &record.tag {
            self.definitions.entry(tag.clone()).or_default().insert(unit, record.place.span);
        }
        members.iter().for_each(|member| self.survey(unit, &member.specifiers));
    }

    /// Whether a member of this type, or of what it points to, is volatile.
    pub fn is_volatile(&self, ty: &Type) -> bool {
        match ty {
            Type::Record(record) => self.volatile.contains(record),
            _ => ty.element().is_some_and(|element| self.is_volatile(element)),
        }
    }

    fn own_definition(&self, tag: &str, unit: UnitId) -> Option<Span> {
        self.definitions.get(tag)?.get(&unit).copied()
    }

    fn only_definition(&self, tag: &str) -> Option<Span> {
        self.definitions.get(tag)?.values().copied().all_equal_value().ok()
    }
}

impl Typer<'_, '_> {
    pub(super) fn record_type(&mut self, record: &ast::Record, stands_alone: bool) -> Type {
        let is_mention = matches!(record.members, Members::Absent) && !stands_alone;
        let visible = if is_mention { 0 } else { self.unit.scopes.len() - 1 };
        let mut scopes = self.unit.scopes[visible..].iter().rev();
        let known = record.tag.as_ref().and_then(|it| scopes.find_map(|scope| scope.tags.get(it)));
        let (ty, site) = match (&record.members, known.cloned()) {
            (Members::Absent, Some(known)) => return known,
            (Members::Absent, None) => (self.first_mention(record), None),
            (Members::Unparsed, _) => (unknown(record.tag.as_deref().unwrap_or("struct")), None),
            (Members::Listed(_), known) => self.record_to_define(record, known),
        };
        if let Some(tag) = &record.tag {
            self.bind_tag(tag, ty.clone());
        }
        if let (Members::Listed(_), &Type::Record(id)) = (&record.members, &ty) {
            self.define_record(id, site, record);
        }
        ty
    }

    pub(super) fn bind_tag(&mut self, tag: &Name, ty: Type) {
        self.innermost_scope().tags.insert(tag.clone(), ty);
    }

    fn first_mention(&mut self, record: &ast::Record) -> Type {
        let tag = record.tag.clone().unwrap_or_default();
        let is_system = matches!(self.origin, Origin::System(_));
        let own = self.shared.records.own_definition(&tag, self.unit.id).filter(|_| !is_system);
        if own.is_none()
            && let Some(system) = self.import_tag(&tag, self.span(record.place))
        {
            return system;
        }
        if self.function.is_some() && !self.in_prototype {
            return Type::Record(self.new_record(record));
        }
        let span = own.or_else(|| self.shared.records.only_definition(&tag));
        Type::Record(self.record_at((span, Some(tag), 0), record))
    }

    /// The record that a definition fills, and its site if other units may share it.
    fn record_to_define(
        &mut self,
        record: &ast::Record,
        known: Option<Type>,
    ) -> (Type, Option<Site>) {
        if !self.at_file_scope() || self.origin != Origin::Unit {
            let is_open = |ty: &Type| matches!(ty, Type::Record(id) if !self.shared.records.defined.contains(id));
            let known = known.filter(is_open);
            return (known.unwrap_or_else(|| Type::Record(self.new_record(record))), None);
        }
        let mut ordinal = 0;
        if record.tag.is_none() {
            let key = (self.unit.id, record.place.span);
            let count = self.shared.records.untagged_at.entry(key).or_default();
            (ordinal, *count) = (*count, *count + 1);
        }
        let site = (Some(record.place.span), record.tag.clone(), ordinal);
        (Type::Record(self.record_at(site.clone(), record)), Some(site))
    }

    fn record_at(&mut self, site: Site, record: &ast::Record) -> RecordId {
        let is_own = self.shared.records.unshared.contains(&(self.unit.id, site.clone()));
        let key = (site, is_own.then_some(self.unit.id));
        if let Some(&known) = self.shared.records.by_site.get(&key) {
            return known;
        }
        let id = self.new_record(record);
        self.shared.records.by_site.insert(key, id);
        id
    }

    fn new_record(&mut self, record: &ast::Record) -> RecordId {
        let keyword = if record.is_union { "union" } else { "struct" };
        let tag = record.tag.as_ref().filter(|_| self.function.is_none());
        let span = self.span(record.place);
        self.shared.program.records.push(Record {
            name: record.tag.clone(),
            spelling: tag.map(|tag| format!("{keyword} {tag}").into()),
            unit: self.unit.id,
            span,
            is_union: record.is_union,
            kind: RecordKind::Struct,
            fields: Vec::new(),
            layout: None,
            is_repacked: false,
        });
        RecordId(self.program().records.len() as u32 - 1)
    }

    /// Lets a record without a tag go by its first typedef name.
    pub(super) fn name_record(&mut self, id: RecordId, name: &Name) {
        let spelling = self.at_file_scope().then(|| name.clone());
        let is_system = self.origin != Origin::Unit;
        let record = &mut self.shared.program.records[id.0 as usize];
        if record.name.is_none() {
            record.name = Some(name.clone());
            record.spelling = spelling;
        }
        if name.starts_with("__omp2gpu_lock") {
            (record.name, record.spelling) = (Some("openmp_lock".into()), None);
        } else if is_system && ["__m128", "__m256", "__m512"].iter().any(|it| name.starts_with(it))
        {
            (record.name, record.spelling) = (Some(name.trim_start_matches('_').into()), None);
            record.layout.iter_mut().for_each(|it| it.align = it.size);
        } else if &**name == "__omp2gpu_long_double" {
            (record.name, record.spelling) = (Some("long_double".into()), None);
        } else if let Some(suffix) = name.strip_prefix("__omp2gpu_complex") {
            let name = if suffix.is_empty() { "double_complex" } else { "float_complex" };
            (record.name, record.spelling) = (Some(name.into()), None);
            record.kind = RecordKind::Complex;
        }
    }

    fn define_record(&mut self, id: RecordId, site: Option<Site>, record: &ast::Record) {
        let members = match &record.members {
            Members::Listed(all) => all.iter().flat_map(|it| self.members(it, id)).collect_vec(),
            _ => Vec::new(),
        };
        let mut held = members.iter().filter(|it| !it.ty.is_pointer());
        let assumed = &mut self.shared.program.units[self.unit.id.0 as usize].mpi_handle_bytes;
        *assumed = assumed.or(held.find_map(|it| it.mpi_handle_bytes));
        let packing = self.packing(record);
        let placed = packing.place(self.program(), &members);
        if self.shared.records.defined.insert(id) {
            self.fill_record(id, self.span(record.place), &members, placed);
        } else if let Some(site) = site.filter(|_| !placed.describes(&self.program()[id])) {
            self.shared.records.unshared.insert((self.unit.id, site));
        }
    }

    pub(super) fn fill_record(
        &mut self,
        id: RecordId,
        span: Span,
        members: &[Member],
        placed: Placed,
    ) {
        let widths = members.iter().enumerate().filter_map(|(at, it)| Some(((id, at), it.width?)));
        self.shared.records.bit_widths.extend(widths);

        let record = &mut self.shared.program.records[id.0 as usize];
        (record.unit, record.span) = (self.unit.id, span);
        (record.fields, record.layout) = (placed.fields, placed.layout);
        record.is_repacked = placed.is_repacked;
    }

    fn packing(&mut self, record: &ast::Record) -> Packing {
        let in_unit = self.origin == Origin::Unit;
        Packing {
            is_union: record.is_union,
            is_packed: is_packed(&record.attributes) || self.semantics().packs_structs,
            align: self.alignment(&record.attributes),
            limit: self
                .unit
                .pragmas
                .pack_at(record.place.end as usize - 1)
                .filter(|_| in_unit)
                .or(self.semantics().pack_limit),
            is_modelled: !record.attributes.iter().any(|it| matches!(it, Attribute::Unmodelled(_))),
        }
    }

    pub(super) fn members(
        &mut self,
        declaration: &ast::Declaration,
        owner: RecordId,
    ) -> Vec<Member> {
        let specifiers = &declaration.specifiers;
        let base = self.base_type(specifiers, false);
        let is_anonymous = matches!(&specifiers.base, Base::Record(record) if record.tag.is_none());
        let is_member =
            |it: &&ast::Declarator| it.name.is_some() || it.init.is_some() || is_anonymous;
        let mut members = Vec::new();
        for declarator in declaration.declarators.iter().filter(is_member) {
            let declared = self.derive(&base, declarator);
            // Offsets are printed as numbers, so the lengths that they stem from must not change.
            self.rely_on_type(&declared.ty);
            if declared.is_volatile || self.shared.records.is_volatile(&declared.ty) {
                self.shared.records.volatile.insert(owner);
            }
            let width = declarator.init.as_ref().map(|width| self.bit_width(width));
            let is_modelled = width != Some(None);
            members.push(Member {
                name: declarator.name.clone(),
                mpi_handle_bytes: declared.mpi_handle_bytes,
                ty: if is_modelled { declared.ty } else { unknown("member") },
                width: width.flatten(),
                type_align: declared.align,
                align: self.alignment(specifiers.attributes.iter().chain(&declarator.attributes)),
                is_packed: is_packed(&specifiers.attributes) || is_packed(&declarator.attributes),
            });
        }
        members
    }

    fn bit_width(&mut self, width: &Initializer) -> Option<u64> {
        let Initializer::Expr(width) = width else { return None };
        self.required_int(width).and_then(|it| u64::try_from(it).ok()).filter(|&it| it <= 64)
    }

    /// The strictest alignment that some attributes ask for; 0 if one is not understood.
    pub(super) fn alignment<'s>(
        &mut self,
        attributes: impl IntoIterator<Item = &'s Attribute>,
    ) -> Option<u64> {
        const LARGEST_NATURAL: u64 = 16;
        let asked = attributes.into_iter().filter_map(|attribute| match attribute {
            Attribute::Aligned(None) => Some(Some(LARGEST_NATURAL)),
            Attribute::Aligned(Some(ast::Expr { kind: ast::ExprKind::Type(name), .. })) => {
                let named = self.type_name(name);
                Some(named.align.or(self.program().layout(&named.ty).map(|it| it.align)))
            }
            Attribute::Aligned(Some(value)) => {
                Some(self.required_int(value).and_then(|it| u64::try_from(it).ok()))
            }
            _ => None,
        });
        asked.collect::<Option<Vec<u64>>>().map_or(Some(0), |all| all.into_iter().max())
    }

    /// The fields that lead to a member, through any anonymous ones.
    pub(super) fn field_path(
        &self,
        record: RecordId,
        name: &str,
    ) -> Option<Vec<(RecordId, usize)>> {
        let within = |(index, field): (usize, &Field)| match (&field.name, &field.ty) {
            (Some(own), _) if **own == *name => Some(vec![(record, index)]),
            (None, &Type::Record(inner)) => {
                Some([vec![(record, index)], self.field_path(inner, name)?].concat())
            }
            _ => None,
        };
        self.program()[record].fields.iter().enumerate().find_map(within)
    }
}

pub fn is_packed(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| matches!(attribute, Attribute::Packed))
}
