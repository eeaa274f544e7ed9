//! Which fields of different structs may be the same memory, if one object is used as both.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::ir::{Program, RecordId, Type};

pub(super) type Field = (RecordId, usize);

const MOST_SCALARS: u64 = 256;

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

/// Whether both structs have scalars of the same kinds at the same offsets, up to the later field.
pub(super) fn share_head(program: &Program, a: Field, b: Field) -> bool {
    let end = [a, b].map(|(record, index)| program[record].fields[index].offset).into_iter().max();
    let head = |record| {
        let mut found = Vec::new();
        scalars(program, &Type::Record(record), 0..end.unwrap_or(0), &mut found).map(|()| found)
    };
    head(a.0).zip(head(b.0)).is_none_or(|(a, b)| a == b)
}

#[derive(PartialEq)]
enum Scalar {
    Pointer,
    Float(u64),
    Integer(u64),
}

/// Lists those of a value at the start of `bytes`. `None` if it may be meant as any others.
fn scalars(program: &Program, ty: &Type, bytes: Range<u64>, found: &mut Vec<Scalar>) -> Option<()> {
    if bytes.is_empty() {
        return Some(());
    }
    let size = program.size_of(ty)?;
    match ty {
        Type::Record(id) if !program[*id].is_union => {
            for field in &program[*id].fields {
                scalars(program, &field.ty, bytes.start + field.offset..bytes.end, found)?;
            }
        }
        Type::Array(..) => {
            let element = ty.element()?;
            // Bytes may be padding that stands for other members.
            let step =
                program.size_of(element).filter(|&it| it > 1 && size / it <= MOST_SCALARS)?;
            for start in (bytes.start..bytes.start + size).step_by(step as usize) {
                scalars(program, element, start..bytes.end, found)?;
            }
        }
        Type::Pointer(_) => found.push(Scalar::Pointer),
        Type::Float(_) => found.push(Scalar::Float(size)),
        Type::Int(_) | Type::Bool => found.push(Scalar::Integer(size)),
        Type::Record(_) | Type::Void | Type::Function(_) | Type::Unknown(_) => return None,
    }
    Some(())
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
