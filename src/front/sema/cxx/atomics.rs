//! `std::atomic`, gcc's atomic built-ins and the bits of a `vector<bool>`, as C's atomic operations.

use itertools::Itertools;

use super::calls::{Attempt, Call};
use super::library::is_standard;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::*;

const CLASSES: [&str; 6] =
    ["atomic", "__atomic_base", "__atomic_float", "atomic_ref", "__atomic_ref", "_Bit_reference"];
const UPDATES: [(&str, &str); 7] = [
    ("+=", "add"),
    ("-=", "sub"),
    ("&=", "and"),
    ("|=", "or"),
    ("^=", "xor"),
    ("++", "add"),
    ("--", "sub"),
];

impl<'t> Typer<'_, 't> {
    /// clang has a node of its own for an `__atomic_` built-in, with the operands in another order.
    pub(super) fn atomic_expression(
        &mut self,
        written: Cursor<'t>,
        operands: &[Cursor<'t>],
        extent: Extent,
    ) -> Option<Expr> {
        let text = Some(written.text()[1]).filter(|it| it.starts_with(b"__atomic_"))?;
        let name = String::from_utf8_lossy(text.split(|it| *it == b'(').next()?.trim_ascii());
        let in_order = operands.iter().sorted_by_key(|it| it.text()[0].len());
        let args = in_order.map(|&it| self.lowered(it)).collect();
        self.atomic_builtin(&name, args, extent)
    }

    pub(super) fn atomic_function(&mut self, call: Call<'t>) -> Attempt<'t> {
        let class =
            call.function.parent().filter(|it| is_standard(*it) && CLASSES.contains(&&*it.name()));
        let made = match (class, &call.object) {
            _ if Self::is_atomic_builtin(&call.name) && call.name.starts_with("__") => {
                self.atomic_builtin(&call.name, call.args.clone(), unwritten(call.span))
            }
            _ if call.function.kind() == Kind::Constructor => None,
            (Some(class), Some(bit)) if class.name() == "_Bit_reference" => {
                self.change_of_bit(bit.clone(), &call)
            }
            (Some(_), Some(object)) => self.atomic_member(object.clone(), &call),
            _ => None,
        };
        made.ok_or(Box::new(call))
    }

    fn atomic_member(&mut self, object: Expr, call: &Call<'t>) -> Option<Expr> {
        let (implied, mut args, mut temporaries) =
            (unwritten(call.span), call.args.clone(), Vec::new());
        let number = *call.function.parent()?.ty().type_arguments().first()?;
        self.type_for(number).is_arithmetic().then_some(())?;
        let mut held = self.as_place(object);
        while let Type::Record(record) = held.ty {
            self.program()[record].fields.first()?;
            held = self.field(held, record, 0);
        }
        let is_reference = call.function.parent()?.name().ends_with("_ref");
        let address = if is_reference { held } else { self.reference_to(held) };
        let symbol = call.name.strip_prefix("operator");
        let update = UPDATES.iter().find(|it| Some(it.0) == symbol).map(|it| it.1);
        let mut result = None;
        let name = match (symbol, update) {
            (Some("++" | "--"), Some(word)) => {
                let is_postfix = args.pop().is_some();
                args.push(self.integer(1, call.span));
                if is_postfix {
                    format!("__atomic_fetch_{word}")
                } else {
                    format!("__atomic_{word}_fetch")
                }
            }
            (_, Some(word)) => format!("__atomic_{word}_fetch"),
            (Some("="), _) => {
                let value = self.held(args.pop()?, &mut temporaries);
                result = Some(self.again(&value));
                args.push(value);
                "__atomic_store_n".into()
            }
            (Some(conversion), _) => {
                conversion.starts_with(' ').then(|| "__atomic_load_n".into())?
            }
            (None, _) if call.name.starts_with("compare_exchange") => {
                args[0] = self.reference_to(args[0].clone());
                "__atomic_compare_exchange_n".into()
            }
            (None, _) => format!("atomic_{}", call.name),
        };
        let made = self.atomic_builtin(&name, [vec![address], args].concat(), implied)?;
        let made = result.into_iter().fold(made, |made, value| self.sequence(made, value));
        Some(self.with_temporaries(temporaries, made))
    }

    /// Threads that set different bits of one word would undo each other's plain writes.
    fn change_of_bit(&mut self, bit: Expr, call: &Call<'t>) -> Option<Expr> {
        let value = match (&*call.name, &call.args[..]) {
            ("operator=", [value]) if value.ty == Type::Bool => Some(value.clone()),
            ("flip", []) => None,
            _ => return None,
        };
        let (implied, mut temporaries) = (unwritten(call.span), Vec::new());
        let value = value.map(|it| self.held(it, &mut temporaries));
        let (lasts, bit) = (super::build::is_lvalue(&bit), self.repeatable(bit, &mut temporaries));
        let mut change = |name: &str, is_inverted: bool| {
            let (word, mask) = (self.field_again(&bit, 0), self.field_again(&bit, 1));
            let mask = if is_inverted { self.unary("~", mask, implied) } else { mask };
            self.atomic_builtin(name, vec![word, mask], implied)
        };
        let Some(value) = value else {
            let flipped = change("__atomic_fetch_xor", false)?;
            let flipped = self.convert(flipped, &Type::Void);
            return Some(self.with_temporaries(temporaries, flipped));
        };
        let (set, cleared) =
            (change("__atomic_fetch_or", false)?, change("__atomic_fetch_and", true)?);
        let (work, result) = (self.choice(value, set, cleared, implied), self.again(&bit));
        if lasts {
            return Some(self.yielding(temporaries, work, result));
        }
        // The result is a copy, since the variable that holds the reference ends here.
        let both = self.sequence(work, result);
        let both = self.with_temporaries(temporaries, both);
        Some(self.materialised(both))
    }
}
