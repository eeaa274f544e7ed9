//! Types and their layout on a 64-bit Linux host.

use std::sync::Arc;

use serde::Serialize;

use super::{Expr, Name, Program, RecordId, UnitId};
use crate::source::Span;

/// A type without qualifiers or typedef names. An enum is its integer type.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Type {
    Void,
    Bool,
    Int(IntType),
    Float(FloatType),
    Pointer(Arc<Type>),
    Array(Arc<Type>, Length),
    Record(RecordId),
    Function(Arc<Signature>),
    /// A type that is not modelled (`FILE`, `_Complex`, `__int128`, one from a missing header).
    Unknown(Name),
}

/// `long` and `long long` are one type here, and plain `char` has the host's sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct IntType {
    pub bytes: u8,
    pub signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub enum FloatType {
    Float,
    Double,
    LongDouble,
}

#[derive(Clone, Debug, Serialize)]
pub enum Length {
    /// `spelled` is kept when it mentions a named constant.
    Fixed {
        value: u64,
        spelled: Option<Arc<Expr>>,
    },
    /// In a declaration this reads a hidden variable, declared just before, so that the length
    /// stays what it was then. In a cast or a `sizeof` it is the expression as written.
    Variable(Arc<Expr>),
    Incomplete,
}

impl PartialEq for Length {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Length::Fixed { value: a, .. }, Length::Fixed { value: b, .. }) => a == b,
            (Length::Variable(a), Length::Variable(b)) => Arc::ptr_eq(a, b),
            (Length::Incomplete, Length::Incomplete) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Signature {
    pub result: Type,
    /// `None` for a declaration without a prototype.
    pub params: Option<Vec<Type>>,
    pub variadic: bool,
}

/// A struct or union. One definition seen by several units is one record.
#[derive(Debug, Serialize)]
pub struct Record {
    /// Its tag, or else its first typedef name.
    pub name: Option<Name>,
    /// How code at the end of `unit` names it, such as `struct cell`; `None` for a local type.
    pub spelling: Option<Name>,
    pub unit: UnitId,
    pub span: Span,
    pub is_union: bool,
    pub kind: RecordKind,
    pub fields: Vec<Field>,
    /// `None` while it is incomplete or holds a type of unknown size.
    pub layout: Option<Layout>,
    /// An attribute or a pragma changed its natural layout.
    pub is_repacked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum RecordKind {
    Struct,
    /// Its fields may be private. Those of the library's are named by the call that yields them.
    Class,
    /// C's `double complex` or `float complex`.
    Complex,
}

#[derive(Debug, Serialize)]
pub struct Field {
    /// `None` for an anonymous struct, union or bit-field.
    pub name: Option<Name>,
    pub ty: Type,
    /// For a bit-field, the offset of the storage unit of type `ty` that holds it.
    pub offset: u64,
    pub is_bit_field: bool,
    /// The bits of the record that a bit-field takes, if they are known.
    pub bits: Option<std::ops::Range<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

impl Record {
    /// Whether it is the model of `std::vector`, whose first field points to its elements.
    pub fn is_vector(&self) -> bool {
        let first = self.fields.first().filter(|field| field.ty.is_pointer());
        self.name.as_deref() == Some("vector")
            && first.is_some_and(|it| it.name.as_deref() == Some("data()"))
    }
}

impl IntType {
    pub const INT: IntType = IntType { bytes: 4, signed: true };
    pub const LONG: IntType = IntType { bytes: 8, signed: true };
    pub const SIZE: IntType = IntType { bytes: 8, signed: false };
}

impl Type {
    pub const INT: Type = Type::Int(IntType::INT);
    pub const LONG: Type = Type::Int(IntType::LONG);
    pub const SIZE: Type = Type::Int(IntType::SIZE);
    pub const LONG_DOUBLE: Type = Type::Float(FloatType::LongDouble);
    pub const DOUBLE: Type = Type::Float(FloatType::Double);

    pub fn pointer_to(self) -> Type {
        Type::Pointer(Arc::new(self))
    }

    /// What a pointer points to, or an array's element.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::Pointer(element) | Type::Array(element, _) => Some(element),
            _ => None,
        }
    }

    /// The element of an array of any rank; any other type itself.
    pub fn innermost(&self) -> &Type {
        match self {
            Type::Array(element, _) => element.innermost(),
            other => other,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Bool | Type::Int(_))
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self, Type::Bool | Type::Int(_) | Type::Float(_))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Type::Pointer(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Type::Array(..))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }
}

impl Program {
    /// `None` for a variable-length, incomplete or unknown type.
    pub fn layout(&self, ty: &Type) -> Option<Layout> {
        let scalar = |size| Some(Layout { size, align: size });
        match ty {
            Type::Bool => scalar(1),
            Type::Int(int) => scalar(u64::from(int.bytes)),
            Type::Float(FloatType::Float) => scalar(4),
            Type::Float(FloatType::Double) | Type::Pointer(_) => scalar(8),
            Type::Float(FloatType::LongDouble) => scalar(16),
            Type::Array(element, Length::Fixed { value, .. }) => {
                let each = self.layout(element)?;
                Some(Layout { size: each.size.checked_mul(*value)?, ..each })
            }
            Type::Record(id) => self[*id].layout,
            Type::Void | Type::Array(..) | Type::Function(_) | Type::Unknown(_) => None,
        }
    }

    /// Whether it is libstdc++'s `std::string`, which begins with its characters' address and number.
    pub fn is_string(&self, ty: &Type) -> bool {
        matches!(*ty, Type::Record(id) if self[id].name.as_deref() == Some("basic_string")
            && self[id].spelling.is_none()
            && self.size_of(ty) == Some(32))
    }

    pub fn size_of(&self, ty: &Type) -> Option<u64> {
        self.layout(ty).map(|layout| layout.size)
    }

    /// Whether it is a `std::vector`, which begins with the addresses of its first element and its end.
    pub fn is_vector(&self, record: RecordId) -> bool {
        self[record].fields.get(1).is_some_and(|it| it.name.as_deref() == Some("end().base()"))
    }

    pub fn holds_vector(&self, ty: &Type) -> bool {
        matches!(ty, Type::Record(id) if self.is_vector(*id) || self[*id].fields.iter().any(|it| self.holds_vector(&it.ty)))
    }

    /// Whether a C++ class has virtual functions, and so begins with a word that has no name.
    pub fn has_vtable(&self, record: RecordId) -> bool {
        let first = self[record].fields.first().filter(|it| it.name.is_none() && !it.is_bit_field);
        first.is_some_and(|it| {
            it.ty == Type::SIZE || matches!(it.ty, Type::Record(base) if self.has_vtable(base))
        })
    }

    /// Whether a value of this type may hold an address.
    pub fn holds_pointer(&self, ty: &Type) -> bool {
        match ty.innermost() {
            Type::Pointer(_) | Type::Unknown(_) => true,
            Type::Record(id) => self[*id].fields.iter().any(|field| self.holds_pointer(&field.ty)),
            _ => false,
        }
    }
}
