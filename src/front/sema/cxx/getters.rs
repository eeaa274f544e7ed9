//! Finds the public functions that give a class's private pointers, by which inserted text can name them.

use itertools::Itertools;

use super::bases::declarations;
use super::functions::body_of;
use crate::front::syntax::clang::{Cursor, Kind, TypeKind};
use crate::ir::Name;

/// A call such as `data()` that only returns `member`, on any object of `class`.
pub(super) fn getter_of(class: Cursor, member: Cursor) -> Option<Name> {
    (member.ty().kind() == TypeKind::Pointer).then_some(())?;
    let declared = declarations(class);
    let is_getter = |it: &Cursor| returns_only(*it, &member.name());
    let is_sure = |getter: &&Cursor| {
        let mut overloads = declared.iter().filter(|it| it.name() == getter.name());
        getter.is_const_method() && overloads.all(is_getter)
    };
    let getters = declared.iter().filter(|it| is_getter(it)).filter(is_sure).map(|it| it.name());
    getters.find_or_first(|name| name == "data").map(|name| format!("{name}()").into())
}

fn returns_only(method: Cursor, member: &str) -> bool {
    let is_plain = method.kind() == Kind::Method
        && method.is_public()
        && !method.is_virtual()
        && method.arguments().is_empty()
        && !method.name().starts_with("operator")
        && method.ty().result().kind() == TypeKind::Pointer;
    let returned = || {
        let stmt = body_of(method)?.children().into_iter().exactly_one().ok()?;
        stmt.operands().pop().filter(|_| stmt.kind() == Kind::Return).map(Cursor::bare)
    };
    let is_member = |value: Cursor| {
        let is_own = value.operands().iter().all(|it| it.bare().kind() == Kind::This);
        value.kind() == Kind::Member && value.name() == member && is_own
    };
    is_plain && returned().is_some_and(is_member)
}
