//! gcc's atomic built-ins, which take any type, as calls of a few system functions.

use crate::front::sema::{Typer, unwritten};
use crate::ir::*;

const OPERATORS: [(&str, BinaryOp); 5] = [
    ("add", BinaryOp::Add),
    ("sub", BinaryOp::Sub),
    ("and", BinaryOp::BitAnd),
    ("or", BinaryOp::BitOr),
    ("xor", BinaryOp::BitXor),
];

/// How a built-in takes each argument after the address.
#[derive(Clone, Copy)]
enum Operand {
    Value,
    /// A pointer to the value.
    Indirect,
    Address,
}

struct Form {
    function: String,
    operands: &'static [Operand],
}

impl Typer<'_, '_> {
    pub(in crate::front::sema) fn is_atomic_builtin(name: &str) -> bool {
        form_of(name).is_some()
    }

    /// `None` unless `name` is such a built-in, and works on a number. Memory orders may be left out.
    pub(in crate::front::sema) fn atomic_builtin(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Option<Expr> {
        let (Form { function, operands }, mut args) = (form_of(name)?, args.into_iter());
        let mut address = self.decay(args.next()?);
        while let ExprKind::Cast { value, written: false } = &address.kind
            && address.ty.element() == Some(&Type::Void)
        {
            address = (**value).clone();
        }
        let ty = address.ty.element().filter(|ty| ty.is_arithmetic())?.clone();
        let mut typed = vec![address];
        for operand in operands {
            let given = args.next()?;
            typed.push(self.atomic_operand(*operand, given, &ty)?);
        }
        if name == "__sync_lock_release" {
            let zero = self.node(ExprKind::Int(0), Type::INT, unwritten(extent.span));
            typed.push(self.convert(zero, &ty));
        }
        let result = matches!(name, "__atomic_load" | "__atomic_exchange").then(|| args.next());
        let has_effect = |it: &Expr| it.written_place().is_some() || it.as_call().is_some();
        args.all(|order| !Node::Expr(&order).any_expr(has_effect)).then_some(())?;

        let call = self.atomic_call(&function, typed, ty, extent)?;
        let Some(result) = result else { return Some(call) };
        let result = self.decay(result?);
        let result = self.deref(result, unwritten(extent.span));
        Some(self.assign("=", result, call, extent))
    }

    /// An update of an `_Atomic` object. Types do not tell that from a `volatile` one.
    pub(super) fn is_atomic_object(&self, place: &Expr) -> bool {
        let is_marked = |part: &Expr| {
            part.as_var().is_some_and(|var| self.program()[var].is_volatile)
                || self.shared.records.is_volatile(&part.ty)
        };
        let is_keyword = |text: &[u8]| text == b"_Atomic" || text.starts_with(b"atomic_");
        Node::Expr(place).any_expr(is_marked)
            && !self.is_cxx()
            && self.unit.tree.unit.tokens.iter().any(|token| is_keyword(&token.text))
    }

    pub(super) fn atomic_update(
        &mut self,
        op: BinaryOp,
        [target, value]: [Expr; 2],
        gives_old: bool,
        extent: Extent,
    ) -> Expr {
        let is_exact = target.ty.is_integer() && value.ty.is_integer() || target.ty == value.ty;
        let word = OPERATORS.iter().find(|it| it.1 == op && is_exact && target.ty != Type::Bool);
        let call = word.and_then(|(word, _)| {
            let address = self.address_of(target.clone(), unwritten(extent.span));
            let name = if gives_old { format!("fetch_{word}") } else { format!("{word}_fetch") };
            self.atomic_builtin(&format!("__atomic_{name}"), vec![address, value.clone()], extent)
        });
        call.unwrap_or_else(|| {
            self.opaque_write("this atomic update".into(), vec![target, value], extent)
        })
    }

    fn atomic_operand(&mut self, how: Operand, given: Expr, ty: &Type) -> Option<Expr> {
        let given = self.decay(given);
        let points_to_number = given.ty.element() == Some(ty);
        match how {
            Operand::Value => given.ty.is_arithmetic().then(|| self.convert(given, ty)),
            Operand::Indirect => {
                let extent = unwritten(given.span());
                points_to_number.then(|| self.deref(given, extent))
            }
            Operand::Address => points_to_number.then_some(given),
        }
    }

    fn atomic_call(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        ty: Type,
        extent: Extent,
    ) -> Option<Expr> {
        let function = self.system_function(name, extent.span)?;
        let declared = self.program()[function].signature.result.clone();
        let callee = Box::new(self.function_expr(function, unwritten(extent.span)));
        let ty = if declared == Type::LONG { ty } else { declared };
        Some(self.node(ExprKind::Call(callee, args), ty, extent))
    }
}

fn form_of(name: &str) -> Option<Form> {
    use Operand::*;
    let name = name.trim_end_matches(|it: char| it.is_ascii_digit()).trim_end_matches('_');
    let form = |function: &str, operands| Some(Form { function: function.into(), operands });
    let stem = ["__sync_", "__atomic_", "atomic_"].iter().find_map(|it| name.strip_prefix(it))?;
    let is_c11 = name.starts_with("atomic_");
    match stem.trim_end_matches("_explicit") {
        "load" | "load_n" => form("__atomic_load_n", &[]),
        "lock_release" => form("__atomic_store_n", &[]),
        "store" if !is_c11 => form("__atomic_store_n", &[Indirect]),
        "store" | "store_n" | "init" => form("__atomic_store_n", &[Value]),
        "exchange" if !is_c11 => form("__atomic_exchange_n", &[Indirect]),
        "exchange" | "exchange_n" | "lock_test_and_set" => form("__atomic_exchange_n", &[Value]),
        "compare_exchange" => form("__atomic_compare_exchange_n", &[Address, Indirect]),
        "compare_exchange_n" | "compare_exchange_weak" | "compare_exchange_strong" => {
            form("__atomic_compare_exchange_n", &[Address, Value])
        }
        "bool_compare_and_swap" | "val_compare_and_swap" => form(name, &[Value, Value]),
        stem => {
            let stem = stem.replace("_and_fetch", "_fetch").replace("fetch_and_", "fetch_");
            let word = stem.strip_prefix("fetch_").or(stem.strip_suffix("_fetch"))?;
            OPERATORS.iter().find(|it| it.0 == word)?;
            form(&format!("__atomic_{stem}"), &[Value])
        }
    }
}
