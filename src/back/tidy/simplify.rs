//! Removes the traces of lowering from single expressions and statements.

use rustc_hash::FxHashMap;

use super::walk::{self, Node};
use crate::ir::BinaryOp::{Add, BitAnd, Lt, Sub};
use crate::ir::IntType;
use crate::kernel::ir::{Decl, Expr, Function, Init, Radix, Stmt, Ty};

/// The type of each variable. `None` for a name that is declared with several.
type Types = FxHashMap<String, Option<Ty>>;

pub fn function(function: &mut Function) {
    let mut types = Types::default();
    let mut declare = |name: &String, ty: &Ty| {
        let known = types.entry(name.clone()).or_insert(Some(ty.clone()));
        *known = known.take().filter(|known| known == ty);
    };
    function.params.iter().for_each(|param| declare(&param.name, &param.ty));
    walk::each_in(&function.body, &mut |node| {
        if let Node::Stmt(Stmt::Decl(decl)) = node {
            declare(&decl.name, &decl.ty);
        }
    });
    walk::change_exprs(&mut function.body, &mut |expr| {
        if let Some(simpler) = simpler(expr, &types) {
            *expr = simpler;
        }
    });
    statements(&mut function.body);
}

fn simpler(expr: &Expr, types: &Types) -> Option<Expr> {
    match expr {
        Expr::Cast(ty @ Ty::Int(_), value)
            if int_type(value, types).map(Ty::Int).as_ref() == Some(ty) =>
        {
            Some((**value).clone())
        }
        Expr::Binary(BitAnd, left, mask) if **mask == Expr::int(0) && is_sum_of_names(left) => {
            (int_type(left, types)? == IntType::INT).then(|| Expr::int(0))
        }
        Expr::Binary(op @ (Add | Sub), left, right) => {
            let (Expr::Int(last, own, Radix::Decimal), ty) = (&**right, int_type(left, types)?)
            else {
                return None;
            };
            (ty == *own || *own == IntType::INT && ty.bytes >= 4).then_some(())?;
            match (&**left, *op) {
                _ if *last == 0 => Some((**left).clone()),
                (Expr::Binary(inner, base, first), _)
                    if inner == op && int_type(base, types) == Some(ty) =>
                {
                    let Expr::Int(first @ 0..0x10000, IntType::INT, Radix::Decimal) = **first
                    else {
                        return None;
                    };
                    (0..0x10000)
                        .contains(last)
                        .then(|| (**base).clone().op(*op, Expr::int(first + last)))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn is_sum_of_names(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(Add, left, right) => is_sum_of_names(left) && is_sum_of_names(right),
        _ => matches!(expr, Expr::Name(_)),
    }
}

/// The one expression of `for (int unused = 0; unused < 1; unused++)`.
fn run_once(stmt: &Stmt) -> Option<&Stmt> {
    let Stmt::For { test: Some(Expr::Binary(Lt, counter, _)), body, .. } = stmt else {
        return None;
    };
    let (Expr::Name(counter), [only @ Stmt::Expr(_)]) = (&**counter, &body[..]) else {
        return None;
    };
    let once = Stmt::count(counter, Expr::int(0), Expr::int(1), Expr::int(1), body.clone());
    (*stmt == once && Node::Stmt(only).mentions(counter) == 0).then_some(only)
}

fn int_type(expr: &Expr, types: &Types) -> Option<IntType> {
    match expr {
        Expr::Int(_, int @ IntType { bytes: 4.., .. }, Radix::Decimal)
        | Expr::Cast(Ty::Int(int), _) => Some(*int),
        Expr::Name(name) => {
            if let Some(Ty::Int(int)) = types.get(name)? {
                Some(*int)
            } else {
                None
            }
        }
        Expr::Binary(Add | Sub, left, right) => {
            let (left, right) = (int_type(left, types)?, int_type(right, types)?);
            (left.bytes >= 4 && (left == right || right == IntType::INT)).then_some(left)
        }
        _ => None,
    }
}

fn statements(body: &mut [Stmt]) {
    body.iter_mut().flat_map(walk::bodies).for_each(|inner| statements(inner));
    for at in 0..body.len() {
        let is_unused = |name| body[at..].iter().all(|stmt| Node::Stmt(stmt).mentions(name) == 0);
        match &body[at] {
            // A constructor is called among declarations as the value of one more.
            Stmt::Decl(Decl {
                name,
                ty: Ty::INT,
                init: Some(Init::Value(Expr::Comma(call, zero))),
                ..
            }) if **zero == Expr::int(0) && is_unused(name) => {
                body[at] = Stmt::Expr((**call).clone());
            }
            Stmt::Return(Some(Expr::Block(inner))) => {
                if let [before @ .., Stmt::Expr(value)] = &inner[..] {
                    body[at] = Stmt::Block([before, &[Stmt::Return(Some(value.clone()))]].concat());
                }
            }
            stmt => {
                let is_unrolled = at > 0 && matches!(body[at - 1], Stmt::Unroll | Stmt::KeepRolled);
                if let Some(only) = run_once(stmt).filter(|_| !is_unrolled) {
                    body[at] = only.clone();
                }
            }
        }
    }
}
