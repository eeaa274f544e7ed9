//! Which fields of different structs may be the same memory, if one object is used as both.

use rustc_hash::FxHashSet;

use crate::ir::{Program, RecordId, Type};

pub(super) type Field = (RecordId, usize);

/// The structs that may lie elsewhere than at the start of an object.
pub(super) struct Displaced(FxHashSet<RecordId>);

impl Displaced {
    /// Those that are members of others, or whose offsets are not known.
    pub fn new(program: &Program) -> Self {
        let mut all = FxHashSet::default();
        for (id, record) in (0..).map(RecordId).zip(&program.records) {
            all.extend((record.layout.is_none() || record.is_repacked).then_some(id));
            all.extend(record.fields.iter().filter_map(|field| record_in(&field.ty)));
        }
        Displaced(all)
    }

    /// Tells whether that was news.
    pub fn add(&mut self, record: RecordId) -> bool {
        self.0.insert(record)
    }

    pub fn may_meet_anywhere(&self, program: &Program, a: RecordId, b: RecordId) -> bool {
        (self.0.contains(&a) || self.0.contains(&b)) && are_unrelated(program, a, b)
    }
}

/// Whether the fields overlap, if their structs may start at the same place.
pub(super) fn coincide(
    program: &Program,
    overlaid: &FxHashSet<RecordId>,
    a: Field,
    b: Field,
) -> bool {
    let bytes = |(record, index): Field| {
        let field = &program[record].fields[index];
        // Old code lets an array run on past the end of its struct.
        let runs_on = field.ty.is_array() && index + 1 == program[record].fields.len();
        let size = program.size_of(&field.ty).filter(|_| !runs_on);
        field.offset..size.map_or(u64::MAX, |size| field.offset + size)
    };
    a.0 != b.0
        && bytes(a).start < bytes(b).end
        && bytes(b).start < bytes(a).end
        && [(a.0, b.0), (b.0, a.0)]
            .iter()
            .all(|(outer, inner)| overlaid.contains(inner) || !embeds(program, *outer, *inner))
}

fn are_unrelated(program: &Program, a: RecordId, b: RecordId) -> bool {
    !embeds(program, a, b) && !embeds(program, b, a)
}

pub(super) fn record_in(ty: &Type) -> Option<RecordId> {
    if let Type::Record(id) = ty.innermost() { Some(*id) } else { None }
}

fn embeds(program: &Program, outer: RecordId, inner: RecordId) -> bool {
    let mut members = program[outer].fields.iter().filter_map(|field| record_in(&field.ty));
    outer == inner || members.any(|member| embeds(program, member, inner))
}
