//! Builds types from specifiers and declarators.

use std::sync::Arc;

use super::Typer;

use super::scope::Binding;
use crate::front::syntax::ast::{self, Attribute, Base, Derived, Parameters};
use crate::ir::{Family, FloatType, IntType, Length, Name, Node, Signature, Type};

/// A type with what declarations say about it beyond [`Type`].
#[derive(Clone)]
pub struct Qualified {
    pub ty: Type,
    pub is_const: bool,
    /// At any level of the type.
    pub is_volatile: bool,
    /// `ty` is the pointer that it is lowered to.
    pub is_reference: bool,
    /// Set by an attribute of a typedef.
    pub align: Option<u64>,
    /// If it is built from a type that differs between MPI libraries: the handle's size assumed.
    pub mpi_handle_bytes: Option<u8>,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Qualified {
            ty,
            is_const: false,
            is_volatile: false,
            is_reference: false,
            align: None,
            mpi_handle_bytes: None,
        }
    }
}

pub fn unknown(name: &str) -> Type {
    Type::Unknown(name.into())
}

impl Typer<'_, '_> {
    /// `stands_alone` is true in `struct tag;`, which declares a new type.
    pub(super) fn base_type(
        &mut self,
        specifiers: &ast::Specifiers,
        stands_alone: bool,
    ) -> Qualified {
        let mut base: Qualified = match &specifiers.base {
            Base::Void => Type::Void.into(),
            Base::Bool => Type::Bool.into(),
            Base::Char => self.char_type().into(),
            Base::Int => Type::INT.into(),
            &Base::Sized { bytes, signed } => Type::Int(IntType { bytes, signed }).into(),
            Base::Float => Type::Float(FloatType::Float).into(),
            Base::Double => Type::DOUBLE.into(),
            Base::LongDouble if self.semantics().long_double_bytes != 16 => {
                unknown("long double").into()
            }
            Base::LongDouble => self.long_double().into(),
            Base::Complex(part) => match **part {
                Base::Float => self.complex_type(FloatType::Float).into(),
                Base::Double => self.complex_type(FloatType::Double).into(),
                _ => unknown("_Complex").into(),
            },
            Base::Named(name) => self.named_type(name),

            Base::Record(record) => self.record_type(record, stands_alone).into(),
            Base::Enum(enumeration) => self.enum_type(enumeration).into(),
            Base::TypeOf(operand) => self.type_of(operand),
            Base::Deduced => unknown("auto").into(),
            Base::Unmodelled(name) => unknown(name).into(),
        };
        base.is_const |= specifiers.qualifiers.is_const;
        base.is_volatile |= specifiers.qualifiers.is_volatile;
        unless_unmodelled(base, &specifiers.attributes)
    }

    pub(super) fn char_type(&self) -> Type {
        Type::Int(IntType { bytes: 1, signed: self.semantics().char_is_signed })
    }

    fn named_type(&mut self, name: &Name) -> Qualified {
        if &**name == "wchar_t" && self.declared(name).is_none() {
            let semantics = self.semantics();
            let (bytes, signed) = (semantics.wchar_bytes, semantics.wchar_is_signed);
            return Type::Int(IntType { bytes, signed }).into();
        }
        let name = match (&**name, self.semantics().family) {
            ("__omp_lock_t", Family::Gcc) => "__omp2gpu_lock_of_gcc",
            ("__omp_lock_t", Family::Clang) => "__omp2gpu_lock_of_clang",
            (other, _) => other,
        };
        match self.lookup(name, self.unit_start()) {
            Some(Binding::Type(named)) => named,
            _ => unknown(name.strip_prefix("__").unwrap_or(name)).into(),
        }
    }

    pub(super) fn unit_start(&self) -> crate::source::Span {
        crate::source::Span { file: self.unit.tree.unit.file, start: 0, end: 0 }
    }

    /// The type that an operand of `typeof` or `sizeof` is or has.
    pub(super) fn type_of(&mut self, operand: &ast::Expr) -> Qualified {
        if let ast::ExprKind::Type(name) = &operand.kind {
            return self.type_name(name);
        }
        let value = self.expr(operand);
        Node::Expr(&value).each_expr(|part| {
            let named = part.as_var().map(|var| (part.span(), self.program()[var].span));
            self.own_unit().measured.extend(named);
        });
        let is_volatile = value.enclosing_var().is_some_and(|var| self.program()[var].is_volatile);
        Qualified { is_volatile, ..value.ty.into() }
    }

    pub(super) fn type_name(&mut self, name: &ast::TypeName) -> Qualified {
        let base = self.base_type(&name.specifiers, false);
        self.derive(&base, &name.declarator)
    }

    pub(super) fn derive(&mut self, base: &Qualified, declarator: &ast::Declarator) -> Qualified {
        let base = unless_unmodelled(base.clone(), &declarator.attributes);
        declarator.derived.iter().fold(base, |inner, step| self.derive_once(inner, step))
    }

    fn derive_once(&mut self, inner: Qualified, step: &Derived) -> Qualified {
        match step {
            Derived::Pointer(qualifiers) => Qualified {
                is_const: qualifiers.is_const,
                is_volatile: inner.is_volatile || qualifiers.is_volatile,
                mpi_handle_bytes: inner.mpi_handle_bytes,
                ..inner.ty.pointer_to().into()
            },

            Derived::Array(length) => {
                let length = length.as_ref().map_or(Length::Incomplete, |it| self.length(it));
                Qualified { ty: Type::Array(Arc::new(inner.ty), length), ..inner }
            }
            Derived::Function(parameters) => {
                let result = inner.ty;
                Type::Function(Arc::new(self.signature(result, parameters))).into()
            }
        }
    }

    fn length(&mut self, written: &ast::Expr) -> Length {
        let length = self.value(written);
        match self.program().constant_int(&length).and_then(|value| u64::try_from(value).ok()) {
            Some(value) => {
                let is_named = !super::constants::named_in(&length).is_empty();
                Length::Fixed { value, spelled: is_named.then(|| Arc::new(length)) }
            }
            None if self.in_prototype => Length::Incomplete,
            None => Length::Variable(Arc::new(length)),
        }
    }

    fn signature(&mut self, result: Type, parameters: &Parameters) -> Signature {
        match parameters {
            Parameters::Names(_) => Signature { result, params: None, variadic: false },
            &Parameters::Typed { variadic, .. } => {
                Signature { result, params: Some(self.parameter_types(parameters, &[])), variadic }
            }
        }
    }
}

fn unless_unmodelled(base: Qualified, attributes: &[Attribute]) -> Qualified {
    let unmodelled = attributes.iter().find_map(|attribute| match attribute {
        Attribute::Unmodelled(name) => Some(name),
        _ => None,
    });
    unmodelled.map_or(base, |name| unknown(name).into())
}

/// Whether two types are the same but for lengths and parameters that one leaves open.
pub fn compatible(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Pointer(a), Type::Pointer(b)) => compatible(a, b),
        (Type::Array(a, m), Type::Array(b, n)) => {
            let are_fixed = matches!((m, n), (Length::Fixed { .. }, Length::Fixed { .. }));
            (!are_fixed || m == n) && compatible(a, b)
        }
        (Type::Function(a), Type::Function(b)) => {
            compatible(&a.result, &b.result) && same_parameters(a, b)
        }
        _ => a == b,
    }
}

pub fn same_parameters(a: &Signature, b: &Signature) -> bool {
    let Some((a, b)) = a.params.as_ref().zip(b.params.as_ref()) else { return true };
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| compatible(a, b))
}
