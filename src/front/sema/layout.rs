//! Places a record's members as GCC does under the System V ABI.

use crate::ir::{Field, Layout, Length, Name, Program, Record, Type};

pub struct Member {
    pub name: Option<Name>,
    pub ty: Type,
    pub mpi_handle_bytes: Option<u8>,
    pub width: Option<u64>,
    /// The alignment that a typedef gave its type.
    pub type_align: Option<u64>,
    /// The alignment asked for this member.
    pub align: Option<u64>,
    pub is_packed: bool,
}

#[derive(Clone, Copy)]
pub struct Packing {
    pub is_union: bool,
    pub is_packed: bool,
    pub align: Option<u64>,
    /// Of `#pragma pack`.
    pub limit: Option<u64>,
    pub is_modelled: bool,
}

pub struct Placed {
    pub fields: Vec<Field>,
    pub layout: Option<Layout>,
    pub is_repacked: bool,
}

#[derive(PartialEq)]
struct Start {
    bit: u64,
    /// For a bit-field, that of its storage unit.
    byte: u64,
}

impl Packing {
    pub fn place(self, program: &Program, members: &[Member]) -> Placed {
        let real = self.offsets(program, members, true).filter(|_| self.is_modelled);
        let plain = Packing { is_packed: false, align: None, limit: None, ..self };
        let is_repacked = real != plain.offsets(program, members, false);
        let field = |(index, member): (usize, &Member)| Field {
            name: member.name.clone(),
            ty: member.ty.clone(),
            offset: real.as_ref().map_or(0, |(starts, _)| starts[index].byte),
            bits: real
                .as_ref()
                .zip(member.width)
                .map(|((starts, _), width)| starts[index].bit..starts[index].bit + width),
            is_bit_field: member.width.is_some(),
        };
        let fields = members.iter().enumerate().map(field).collect();
        Placed { fields, layout: real.map(|(_, layout)| layout), is_repacked }
    }

    fn offsets(
        self,
        program: &Program,
        members: &[Member],
        with_attributes: bool,
    ) -> Option<(Vec<Start>, Layout)> {
        let (mut end, mut record_align) = (0u64, self.align.unwrap_or(1));
        let mut offsets = Vec::new();
        for member in members {
            let natural = natural_layout(program, &member.ty)?;
            let align =
                if with_attributes { self.align_of(member, natural)? } else { natural.align };
            let is_tight =
                self.is_packed || self.limit.is_some() || with_attributes && member.is_packed;
            let free = if self.is_union { 0 } else { end };
            let start = match member.width {
                None => free.checked_next_multiple_of(align.checked_mul(8)?)?,
                Some(_) if with_attributes && member.align.is_some() => return None,
                Some(width) => bit_field_start(free, width, natural, is_tight)?,
            };
            end = end.max(start.checked_add(member.width.or(natural.size.checked_mul(8))?)?);
            if member.width.is_none() || member.name.is_some() {
                record_align = record_align.max(align);
            }
            let unit = if member.width.is_some() { natural.size } else { 1 };
            offsets.push(Start { bit: start, byte: start / 8 - (start / 8).checked_rem(unit)? });
        }
        let size = end.div_ceil(8).checked_next_multiple_of(record_align)?;
        (self.align != Some(0)).then_some((offsets, Layout { size, align: record_align }))
    }

    fn align_of(self, member: &Member, natural: Layout) -> Option<u64> {
        let is_packed = self.is_packed || member.is_packed;
        // Under `#pragma pack` a packed bit-field keeps its type's alignment, up to the limit.
        let keeps_align = !is_packed || member.width.is_some() && self.limit.is_some();
        let own = if keeps_align { member.type_align.unwrap_or(natural.align) } else { 1 };
        let align = own.max(member.align.unwrap_or(1)).min(self.limit.unwrap_or(u64::MAX));
        (own != 0 && member.align != Some(0)).then_some(align)
    }
}

impl Placed {
    pub fn describes(&self, record: &Record) -> bool {
        let same =
            |(a, b): (&Field, &Field)| (&a.name, &a.ty, a.offset) == (&b.name, &b.ty, b.offset);
        self.layout == record.layout
            && self.fields.len() == record.fields.len()
            && self.fields.iter().zip(&record.fields).all(same)
    }
}

fn natural_layout(program: &Program, ty: &Type) -> Option<Layout> {
    match ty {
        Type::Array(element, Length::Incomplete) => {
            Some(Layout { size: 0, ..program.layout(element)? })
        }
        _ => program.layout(ty),
    }
}

/// The first bit of a bit-field, which crosses no unit of its type unless the record is packed.
fn bit_field_start(free: u64, width: u64, natural: Layout, is_tight: bool) -> Option<u64> {
    let unit = natural.align * 8;
    let crosses = !is_tight && free % unit + width > unit;
    if width == 0 || crosses { free.checked_next_multiple_of(unit) } else { Some(free) }
}
