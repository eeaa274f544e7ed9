//! Prints polynomials as C expressions of type `long`.

use crate::analysis::poly::{Atom, Op, Poly};
use crate::ir::{BinaryOp, IntType};
use crate::kernel::ir::Ty;

const SMALL: i128 = 1024;
const SMALL_CONSTANT: i128 = 1 << 24;

/// `name` spells each atom other than an operator as a signed value, or fails. Products are widened
/// before they are formed, and operators that C lacks or that may trap come from `omp2gpu.h`.
pub fn print(poly: &Poly, name: &dyn Fn(&Atom) -> Option<String>) -> Option<String> {
    let factor = poly.common_factor();
    if factor > 1 && poly.terms().count() > 1 {
        let inner = print(&poly.divided_by(&Poly::constant(factor))?, name)?;
        return Some(format!("{factor}L * ({inner})"));
    }
    let mut terms: Vec<_> = poly.terms().collect();
    terms.sort_by_key(|&(atoms, factor)| (factor < 0, std::cmp::Reverse(atoms.len())));
    // A small constant may be taken from an `int`, but any other sum could overflow one.
    let is_short = poly.atoms().count() <= 1 && (-SMALL..=0).contains(&poly.constant_term())
        || poly.atoms().all(|atom| matches!(atom, Atom::Constant(_, 0..=SMALL_CONSTANT)));
    let mut text = String::new();
    for (atoms, factor) in terms {
        let term = product(atoms, i64::try_from(factor).ok()?.unsigned_abs(), name)?;
        let is_first = text.is_empty();
        text += match (is_first, factor < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        let is_long = atoms.len() > 1
            || (atoms.len() == 1 && factor.abs() > 1)
            || term.starts_with("(long)")
            || term.starts_with("omp2gpu_");
        text += &match (is_first && !is_long && !is_short && poly.terms().count() > 1, atoms) {
            (true, []) => format!("{term}L"),
            (true, _) => format!("(long){term}"),
            (false, _) => term,
        };
    }
    Some(if text.is_empty() { "0".into() } else { text })
}

fn product(atoms: &[Atom], factor: u64, name: &dyn Fn(&Atom) -> Option<String>) -> Option<String> {
    let names = atoms.iter().map(|each| atom(each, name)).collect::<Option<Vec<_>>>()?.join(" * ");
    Some(match (atoms.len(), factor) {
        (0, _) => factor.to_string(),
        (1, 1) => names,
        (_, 1) if names.starts_with("(long)") => names,
        (_, 1) => format!("(long){names}"),
        _ => format!("{factor}L * {names}"),
    })
}

fn atom(atom: &Atom, name: &dyn Fn(&Atom) -> Option<String>) -> Option<String> {
    let Atom::Op(op, left, right) = atom else { return name(atom) };
    let (a, b) = (print(left, name)?, print(right, name)?);
    let is_safe = right.as_constant().is_some_and(|divisor| divisor > 0);
    let group = |poly: &Poly, text: String| {
        if poly.as_atom().is_some() || poly.as_constant() >= Some(0) {
            text
        } else {
            format!("({text})")
        }
    };
    Some(match op {
        Op::Wrap(IntType::SIZE) => return None,
        Op::Wrap(IntType::LONG) => group(left, a),
        Op::Wrap(int) => {
            format!("(long)({}){}", super::text::scalar_type(&Ty::Int(*int)), group(left, a))
        }
        Op::Min => format!("omp2gpu_min({a}, {b})"),
        Op::Max => format!("omp2gpu_max({a}, {b})"),
        Op::C(BinaryOp::Div) if !is_safe => format!("omp2gpu_div({a}, {b})"),
        Op::C(BinaryOp::Rem) if !is_safe => format!("omp2gpu_rem({a}, {b})"),
        Op::C(BinaryOp::Shl) => format!("((long){} << {})", group(left, a), group(right, b)),
        Op::C(op) => format!("({} {} {})", group(left, a), op.spelling(), group(right, b)),
    })
}
