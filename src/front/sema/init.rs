//! Resolves designators and elided braces.
//!
//! A cursor is the path from the braced object down to the sub-object that the next value goes to.
//! A designator sets it, a value that does not fit an aggregate lengthens it, and each value moves
//! it on, leaving the aggregates that are full.

use super::types::compatible;
use super::{Typer, unwritten};
use crate::front::syntax::ast::{self, Designator, Initializer};
use crate::ir::{Expr, ExprKind, Init, Length, Type};

/// The most elements that GNU's `[first ... last] = value` is spelled out for.
const RANGE_LIMIT: u64 = 1 << 16;

type Entry = (Vec<Designator>, Initializer);

/// Each aggregate on the path, and the index within it.
type Cursor = Vec<(Type, u64)>;

impl Typer<'_, '_> {
    /// Types an initialiser, giving an array of unknown length its length.
    pub(super) fn initializer(&mut self, ty: &mut Type, written: &Initializer) -> Init {
        let Some(init) = self.resolved(ty, written) else {
            let opaque = self.opaque_tokens("this initialiser", written.place(), ty.clone());
            return Init::Value(opaque);
        };
        if let Type::Array(_, length @ Length::Incomplete) = ty {
            let value = match &init {
                Init::List(items) => items.last().map_or(0, |(index, _)| index + 1),
                Init::Value(Expr { kind: ExprKind::String(bytes), .. }) => bytes.len() as u64,
                Init::Value(_) => return init,
            };
            *length = Length::Fixed { value, spelled: None };
        }
        init
    }

    fn resolved(&mut self, ty: &Type, written: &Initializer) -> Option<Init> {
        match written {
            Initializer::Expr(value) => {
                let value = self.expr(value);
                Some(self.whole_value(value, ty))
            }
            Initializer::List(place, entries) => self.braced(ty, *place, entries),
        }
    }

    fn whole_value(&mut self, value: Expr, ty: &Type) -> Init {
        Init::Value(if is_string_for(&value, ty) { value } else { self.assigned(value, ty) })
    }

    fn braced(&mut self, ty: &Type, place: ast::Place, entries: &[Entry]) -> Option<Init> {
        match (ty, entries) {
            (_, []) if self.is_one_value(ty) => {
                let zero = self.node(ExprKind::Int(0), Type::INT, unwritten(self.span(place)));
                Some(self.whole_value(zero, ty))
            }
            (_, [(_, only)]) if self.is_one_value(ty) => self.resolved(ty, only),
            (Type::Array(..) | Type::Record(_), _) => self.aggregate(ty, entries),
            _ => None,
        }
    }

    fn is_one_value(&self, ty: &Type) -> bool {
        ty.is_scalar() || self.complex_part(ty).is_some()
    }

    fn aggregate(&mut self, ty: &Type, entries: &[Entry]) -> Option<Init> {
        let mut init = Init::List(Vec::new());
        let mut cursor = vec![(ty.clone(), self.next_index(ty, 0))];
        for (designators, written) in entries {
            let repeats = self.designate(&mut cursor, designators)?;
            for _ in 0..repeats {
                let is_alone = entries.len() == 1 && designators.is_empty();
                let value = self.entry(&mut cursor, written, is_alone)?;
                // A range has its value computed once.
                (repeats == 1 || self.is_same_each_time(&value)).then_some(())?;
                self.put(&mut init, &cursor, value)?;
                self.advance(&mut cursor);
            }
        }
        Some(init)
    }

    fn is_same_each_time(&self, init: &Init) -> bool {
        let Init::Value(value) = init else { return false };
        let is_constant = |it: &Expr| {
            it.as_call().is_some_and(|(callee, _)| {
                ["__builtin_inf", "__builtin_nan", "__builtin_huge_val"]
                    .iter()
                    .any(|name| self.program()[callee].name.starts_with(name))
            })
        };
        !crate::ir::Node::Expr(value).any_expr(|it| {
            it.written_place().is_some()
                || matches!(it.kind, ExprKind::Call(..)) && !is_constant(it)
        })
    }

    /// Types one value, and moves the cursor down to what it initialises.
    fn entry(
        &mut self,
        cursor: &mut Cursor,
        written: &Initializer,
        is_alone: bool,
    ) -> Option<Init> {
        let Initializer::Expr(written) = written else {
            return self.resolved(&self.target(cursor)?, written);
        };
        let value = self.expr(written);
        if is_alone && fills(&value, &cursor.first()?.0) {
            return Some(self.whole_value(value, &std::mem::take(cursor).first()?.0));
        }
        loop {
            let target = self.target(cursor)?;
            let is_aggregate = matches!(target, Type::Array(..) | Type::Record(_));
            if !is_aggregate || self.is_one_value(&target) || fills(&value, &target) {
                return Some(self.whole_value(value, &target));
            }
            if matches!(value.ty, Type::Unknown(_)) {
                return None;
            }
            // Which element the later values go to depends on this length.
            if !is_alone {
                self.rely_on_type(&target);
            }
            let first = self.next_index(&target, 0);
            cursor.push((target, first));
        }
    }

    /// Points the cursor at what some designators name, and returns how many elements that is.
    fn designate(&mut self, cursor: &mut Cursor, designators: &[Designator]) -> Option<u64> {
        let mut repeats = 1;
        for (depth, designator) in designators.iter().enumerate() {
            let within = if depth == 0 {
                std::mem::take(cursor).first()?.0.clone()
            } else {
                self.target(cursor)?
            };
            match (designator, &within) {
                (Designator::Field(name), &Type::Record(record)) => {
                    let path = self.field_path(record, name)?.into_iter();
                    cursor.extend(path.map(|(owner, field)| (Type::Record(owner), field as u64)));
                }
                (Designator::Index(index), Type::Array(..)) => {
                    cursor.push((within, self.index(index)?))
                }
                (Designator::Range(first, last), Type::Array(element, _))
                    if depth + 1 == designators.len() && element.is_scalar() =>
                {
                    let first = self.index(first)?;
                    repeats =
                        self.index(last)?.checked_sub(first).filter(|&it| it < RANGE_LIMIT)? + 1;
                    cursor.push((within, first));
                }
                _ => return None,
            }
        }
        Some(repeats)
    }

    fn index(&mut self, written: &ast::Expr) -> Option<u64> {
        u64::try_from(i64::try_from(self.required_int(written)?).ok()?).ok()
    }

    /// The type of the sub-object under the cursor; `None` past the end.
    fn target(&self, cursor: &Cursor) -> Option<Type> {
        match cursor.last()? {
            (Type::Array(_, Length::Fixed { value, .. }), index) if index >= value => None,
            (Type::Array(element, _), _) => Some((**element).clone()),
            (Type::Record(record), index) => {
                Some(self.program()[*record].fields.get(*index as usize)?.ty.clone())
            }
            _ => None,
        }
    }

    /// The first index from `from` on that takes a value; a nameless bit-field takes none.
    fn next_index(&self, within: &Type, from: u64) -> u64 {
        let Type::Record(record) = within else { return from };
        let record = &self.program()[*record];
        let rest = record.fields.iter().skip(from as usize);
        let padding = rest.take_while(|field| field.is_bit_field && field.name.is_none()).count();
        if record.is_union && from > 0 { record.fields.len() as u64 } else { from + padding as u64 }
    }

    fn advance(&self, cursor: &mut Cursor) {
        while let Some((within, index)) = cursor.last_mut() {
            *index = self.next_index(within, *index + 1);
            if cursor.len() == 1 || self.target(cursor).is_some() {
                return;
            }
            cursor.pop();
        }
    }

    fn put(&self, init: &mut Init, path: &[(Type, u64)], value: Init) -> Option<()> {
        let Some(((within, index), rest)) = path.split_first() else {
            *init = value;
            return Some(());
        };
        let Init::List(items) = init else { return None };
        if matches!(within, Type::Record(record) if self.program()[*record].is_union) {
            items.retain(|(member, _)| member == index);
        }
        let at = items.binary_search_by_key(index, |(index, _)| *index).unwrap_or_else(|at| {
            items.insert(at, (*index, Init::List(Vec::new())));
            at
        });
        self.put(&mut items[at].1, rest, value)
    }
}

fn is_string_for(value: &Expr, ty: &Type) -> bool {
    let is_text =
        matches!(ty, Type::Array(it, _) if matches!(**it, Type::Int(int) if int.bytes == 1));
    is_text && matches!(value.kind, ExprKind::String(_))
}

/// Whether a value initialises a whole aggregate.
fn fills(value: &Expr, ty: &Type) -> bool {
    is_string_for(value, ty) || matches!(ty, Type::Record(_)) && compatible(&value.ty, ty)
}
