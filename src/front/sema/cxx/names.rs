//! Spells types, functions and variables for text at the end of their unit.

use itertools::Itertools;

use super::types::is_closure;
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TemplateArgument, TypeKind};

/// Without its own `const`.
pub fn type_name(ty: CxxType) -> Option<String> {
    is_nameable(ty).then(|| ty.spelling().replace("(anonymous namespace)::", ""))
}

/// A function or a static variable, with its scopes and template arguments.
pub fn full_name(declaration: Cursor) -> Option<String> {
    let scope = match declaration.parent()? {
        class if class.is_class() => type_name(class.ty())?,
        _ if declaration.parents().any(Cursor::is_function) => return None,
        _ => {
            let spaces = declaration.parents().filter(|it| it.kind() == Kind::Namespace);
            let names = spaces.map(Cursor::name).filter(|it| !it.is_empty() && !it.contains(' '));
            names.collect_vec().iter().rev().join("::")
        }
    };
    let arguments = declaration.template_arguments().into_iter().map(|it| match it {
        TemplateArgument::Type(ty) if !ty.is_const() => type_name(ty),
        TemplateArgument::Int(value) => Some(value.to_string()),
        TemplateArgument::Type(_) | TemplateArgument::Other => None,
    });
    let arguments = arguments.collect::<Option<Vec<_>>>()?;
    let list =
        if arguments.is_empty() { String::new() } else { format!("<{} >", arguments.join(", ")) };
    Some(format!("{scope}::{}{list}", declaration.name()))
}

/// The address of one function among those of its name.
pub fn address_name(function: Cursor) -> Option<String> {
    // A friend that its class defines is found only by its arguments.
    let is_friend = function.text()[1].windows(7).any(|it| it == b"friend ");
    (function.canonical().is_public() && !is_friend).then_some(())?;
    Some(format!("(__typeof__({}) *){}", type_name(function.ty())?, full_name(function)?))
}

fn is_nameable(ty: CxxType) -> bool {
    match (ty.kind(), ty.declaration()) {
        (TypeKind::Class | TypeKind::Enum, Some(declared)) => {
            let is_in_sight =
                |it: Cursor| !it.is_function() && (!it.is_class() || is_nameable(it.ty()));
            !declared.is_anonymous()
                && !is_closure(declared)
                && declared.is_public()
                && declared.parents().all(is_in_sight)
                && ty.type_arguments().into_iter().all(is_nameable)
        }
        (TypeKind::Function, _) => {
            ty.parameters().into_iter().chain([ty.result()]).all(is_nameable)
        }
        (TypeKind::Other | TypeKind::Invalid, _) => false,
        _ => !ty.is_variable_length() && ty.element().is_none_or(is_nameable),
    }
}
