//! Where the numbers lie in a loop's arrays and results, so that `verify` can compare them.

use itertools::Itertools;

use super::memory::{Buffer, Memory};
use super::merges::Atomic;
use super::roles::Role;
use crate::analysis::symbolic::Root;
use crate::ir::{FloatType, IntType, Program, Type, VarId};

/// Arrays of structs within a struct are listed element by element, up to this many.
const MOST_REPEATS: u64 = 64;

#[derive(Clone, Debug)]
pub struct Numbers {
    pub name: String,
    /// The size of an element. `None` for a single variable.
    pub stride: Option<u64>,
    pub members: Vec<Member>,
    /// Another order of the iterations, or another number of teams, may rightly give other values.
    pub may_vary: bool,
}

/// `count` numbers, `pitch` bytes apart.
#[derive(Clone, Debug)]
pub struct Member {
    /// Such as `.position.x`; empty if the element is the number.
    pub path: String,
    pub kind: Kind,
    pub bytes: u64,
    pub offset: u64,
    pub count: u64,
    pub pitch: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Real,
    Signed,
    Unsigned,
}

impl Numbers {
    /// `None` for what each thread has its own of, since the CPU spreads that over its team.
    pub(super) fn of_buffer(memory: &Memory, buffer: &Buffer, name: &str) -> Option<Numbers> {
        let (program, root) = (memory.nest.program, &buffer.roots[0]);
        let is_reduced = |var| memory.roles.sections.iter().any(|(it, _)| it.base.as_var() == var);
        if buffer.is_written() && memory.is_per_thread(buffer) && !is_reduced(root.origin()) {
            return None;
        }
        let declared = match root {
            Root::Object(var) => Some(&program[*var].ty),
            Root::Pointer(var) => program[*var].ty.element(),
            Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => memory.load_of(root).and_then(|load| load.ty.element()),
        };
        let is_single = matches!(root, Root::Object(var) if !program[*var].ty.is_array());
        Numbers::new(memory, name, element(buffer, declared?.innermost())?, is_single)
    }

    pub(super) fn of_result(memory: &Memory, var: VarId) -> Option<Numbers> {
        let (nest, roles) = (memory.nest, memory.roles);
        let ty = &nest.program[var].ty;
        let numbers = Numbers::new(memory, nest.name(var), ty.innermost(), !ty.is_array())
            .filter(|_| !nest.site.is_thread_owned(nest.program, var))?;
        // Of equal candidates, the CPU keeps the one that comes first in time.
        let may_tie = matches!(roles.role(var), Some(Role::Selected));
        Some(Numbers { may_vary: numbers.may_vary || may_tie, ..numbers })
    }

    fn new(memory: &Memory, name: &str, element: &Type, is_single: bool) -> Option<Numbers> {
        let program = memory.nest.program;
        let sees_order = |atomic: &Atomic| atomic.capture.is_some() || atomic.replayed.is_some();
        Some(Numbers {
            name: name.into(),
            stride: Some(program.size_of(element)?).filter(|_| !is_single),
            members: members(program, element),
            may_vary: memory.atomics.values().any(sees_order)
                || super::target::asks_about_teams(memory.nest),
        })
    }
}

/// Memory that is declared as bytes or `void` holds what the loop stores or loads there.
fn element<'p>(buffer: &Buffer<'_, 'p>, declared: &'p Type) -> Option<&'p Type> {
    let accesses = buffer.accesses.iter().filter(|access| access.writes == buffer.is_written());
    let mut types = accesses.map(|access| &access.expr.ty).filter(|ty| ty.is_arithmetic());
    match types.next() {
        Some(first) if !matches!(declared, Type::Record(_)) => {
            types.all(|other| other == first).then_some(first)
        }
        _ => Some(declared),
    }
}

/// Pointers differ between the sides, and a union's bytes have no known type.
fn members(program: &Program, ty: &Type) -> Vec<Member> {
    let number = |kind, bytes| {
        vec![Member { path: String::new(), kind, bytes, offset: 0, count: 1, pitch: bytes }]
    };
    match ty {
        Type::Bool => number(Kind::Unsigned, 1),
        Type::Int(IntType { bytes, signed }) => {
            number(if *signed { Kind::Signed } else { Kind::Unsigned }, u64::from(*bytes))
        }
        Type::Float(FloatType::Float) => number(Kind::Real, 4),
        Type::Float(FloatType::Double) => number(Kind::Real, 8),
        Type::Array(element, _) => {
            let sizes = program.size_of(ty).zip(program.size_of(element).filter(|size| *size > 0));
            let each = members(program, element).into_iter().cartesian_product(sizes);
            each.flat_map(|(member, (all, size))| member.repeated(all / size, size)).collect()
        }
        Type::Record(id) if !program[*id].is_union => {
            let fields = program[*id].fields.iter().filter(|field| !field.is_bit_field);
            let within = |field: &crate::ir::Field| {
                let name = field.name.as_ref().map_or(String::new(), |name| format!(".{name}"));
                let moved = |member: Member| Member {
                    path: format!("{name}{}", member.path),
                    offset: field.offset + member.offset,
                    ..member
                };
                members(program, &field.ty).into_iter().map(moved).collect_vec()
            };
            fields.flat_map(within).collect()
        }
        Type::Void
        | Type::Float(_)
        | Type::Pointer(_)
        | Type::Record(_)
        | Type::Function(_)
        | Type::Unknown(_) => Vec::new(),
    }
}

impl Member {
    fn repeated(self, times: u64, pitch: u64) -> Vec<Member> {
        if self.count == 1 {
            vec![Member { count: times, pitch, ..self }]
        } else if self.count * self.pitch == pitch {
            vec![Member { count: self.count * times, ..self }]
        } else {
            let copy = |at| Member {
                path: format!("[{at}]{}", self.path),
                offset: self.offset + at * pitch,
                ..self
            };
            (0..times.min(MOST_REPEATS)).map(copy).collect()
        }
    }
}
