//! Gives a record on the device the layout that it has on the host, with plain members alone.

use std::ops::Range;

use super::bit_fields::with_words;
use crate::ir::{Program, Record, RecordId, Type};

/// No scalar of a device is aligned more strictly.
const WIDEST: u64 = 8;

/// A member of a record on the device.
pub(super) enum Part {
    Field(usize),
    /// An unsigned integer over these bytes, which hold bit-fields or nothing.
    Word(Range<u64>),
    /// Bytes that an attribute leaves empty.
    Padding(Range<u64>),
}

/// `None` if the record is packed, or plain members cannot hold its bit-fields.
pub(super) fn parts(program: &Program, id: RecordId) -> Option<Vec<Part>> {
    let record = &program[id];
    let is_raised =
        |ty: &Type| program.layout(ty).is_some_and(|it| it.align > natural_align(program, ty));
    let has_attributes = record.is_repacked || record.fields.iter().any(|it| is_raised(&it.ty));
    match (has_bit_fields(record), has_attributes) {
        (false, false) => Some((0..record.fields.len()).map(Part::Field).collect()),
        (false, true) => with_padding(program, id),
        (true, false) => with_words(program, record),
        (true, true) => None,
    }
}

fn has_bit_fields(record: &Record) -> bool {
    record.fields.iter().any(|it| it.is_bit_field)
}

/// The alignment that a device gives a type, since it is told of no attribute.
fn natural_align(program: &Program, ty: &Type) -> u64 {
    match ty.innermost() {
        Type::Record(id) if !has_bit_fields(&program[*id]) => {
            program[*id].fields.iter().map(|it| natural_align(program, &it.ty)).fold(1, u64::max)
        }
        other => program.layout(other).map_or(1, |it| it.align.min(WIDEST)),
    }
}

fn with_padding(program: &Program, id: RecordId) -> Option<Vec<Part>> {
    let (record, align) = (&program[id], natural_align(program, &Type::Record(id)));
    let layout = record.layout.filter(|it| it.align >= align)?;
    let (mut parts, mut end) = (Vec::new(), 0u64);
    for (at, field) in record.fields.iter().enumerate() {
        let (free, own) =
            (if record.is_union { 0 } else { end }, natural_align(program, &field.ty));
        (free <= field.offset && field.offset % own == 0).then_some(())?;
        if free.next_multiple_of(own) < field.offset {
            parts.push(Part::Padding(free..field.offset));
        }
        parts.push(Part::Field(at));
        end = end.max(field.offset + program.size_of(&field.ty).filter(|it| *it > 0)?);
    }
    if end.next_multiple_of(align) < layout.size {
        parts.push(Part::Padding(if record.is_union { 0 } else { end }..layout.size));
    }
    (end <= layout.size).then_some(parts)
}
