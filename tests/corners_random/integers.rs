//! C's integer expressions and loops, with an interpreter that tells which are defined.

use std::fmt;

/// A loop with more iterations counts as endless.
const MOST_TRIPS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bits: u32,
    pub signed: bool,
}

pub const INT: Type = Type { bits: 32, signed: true };

#[derive(Clone, Copy)]
pub struct Value {
    pub number: i128,
    pub ty: Type,
}

#[derive(Clone)]
pub enum Expr {
    Literal(Value),
    /// An index into the variables, and the name.
    Var(usize, String),
    Cast(Type, Box<Expr>),
    Negate(Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// `a relation b ? a : b`
    Extreme(&'static str, Box<Expr>, Box<Expr>),
}

/// `for (ty counter = first; counter relation bound; counter += step)`
pub struct Loop {
    pub counter: usize,
    pub name: &'static str,
    pub ty: Type,
    pub first: Expr,
    pub relation: &'static str,
    pub bound: Expr,
    /// `None` for `++` and `--`.
    pub step: Option<Expr>,
    pub subtracts: bool,
    /// It is left by `break` after so many iterations.
    pub limit: Option<usize>,
}

impl Type {
    pub fn least(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    pub fn of(self, number: i128) -> Value {
        Value {
            number: number.wrapping_sub(self.least()).rem_euclid(1 << self.bits) + self.least(),
            ty: self,
        }
    }

    fn promoted(self) -> Type {
        if self.bits < 32 { INT } else { self }
    }

    pub fn common(self, other: Type) -> Type {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |ty| (ty.bits, !ty.signed))
    }

    /// The result of an operation, unless it overflows.
    fn result(self, number: i128) -> Option<Value> {
        Some(self.of(number)).filter(|value| !self.signed || value.number == number)
    }
}

impl Expr {
    pub fn int(number: i128) -> Expr {
        Expr::Literal(INT.of(number))
    }

    pub fn op(self, op: &'static str, right: Expr) -> Expr {
        Expr::Binary(op, Box::new(self), Box::new(right))
    }

    /// `None` where C leaves it undefined.
    pub fn value(&self, vars: &[Value]) -> Option<Value> {
        match self {
            Expr::Literal(value) => Some(*value),
            Expr::Var(at, _) => Some(vars[*at]),
            Expr::Cast(ty, value) => Some(ty.of(value.value(vars)?.number)),
            Expr::Negate(value) => binary("-", INT.of(0), value.value(vars)?),
            Expr::Binary(op, a, b) => binary(op, a.value(vars)?, b.value(vars)?),
            Expr::Extreme(relation, a, b) => {
                let (a, b) = (a.value(vars)?, b.value(vars)?);
                let chosen = if binary(relation, a, b)?.number == 1 { a } else { b };
                Some(a.ty.common(b.ty).of(chosen.number))
            }
        }
    }
}

fn binary(op: &str, a: Value, b: Value) -> Option<Value> {
    if op == "<<" || op == ">>" {
        let ty = a.ty.promoted();
        (0..i128::from(ty.bits)).contains(&b.number).then_some(())?;
        let left = || ty.result(a.number.wrapping_shl(b.number as u32)).filter(|_| a.number >= 0);
        return if op == "<<" { left() } else { ty.result(a.number >> b.number) };
    }
    let ty = a.ty.common(b.ty);
    let (a, b) = (ty.of(a.number).number, ty.of(b.number).number);
    let truth = |holds: bool| Some(INT.of(holds.into()));
    match op {
        "+" => ty.result(a + b),
        "-" => ty.result(a - b),
        "*" => ty.result(a.wrapping_mul(b)),
        "/" => ty.result(a.checked_div(b)?),
        "%" => ty.result(a.checked_div(b)?).and(ty.result(a.checked_rem(b)?)),
        "&" => ty.result(a & b),
        "|" => ty.result(a | b),
        "^" => ty.result(a ^ b),
        "<" => truth(a < b),
        "<=" => truth(a <= b),
        ">" => truth(a > b),
        ">=" => truth(a >= b),
        "!=" => truth(a != b),
        _ => unreachable!("no expression has the operator {op}"),
    }
}

impl Loop {
    /// The counter's value in each iteration, and at last the one that ends the loop.
    pub fn counters(&self, vars: &[Value]) -> Option<Vec<Value>> {
        let mut all = vec![self.ty.of(self.first.value(vars)?.number)];
        let bound = self.bound.value(vars)?;
        let step = self.step.as_ref().map_or(Some(INT.of(1)), |step| step.value(vars))?;
        while let Some(&counter) = all.last()
            && binary(self.relation, counter, bound)?.number == 1
            && self.limit != Some(all.len() - 1)
        {
            (all.len() <= MOST_TRIPS).then_some(())?;
            let next = binary(if self.subtracts { "-" } else { "+" }, counter, step)?;
            all.push(self.ty.of(next.number));
        }
        Some(all)
    }

    /// Whether OpenMP defines it: it counts as it would over the integers.
    pub fn is_canonical(&self, vars: &[Value]) -> Option<bool> {
        let (counters, bound) = (self.counters(vars)?, self.bound.value(vars)?);
        let step = self.step.as_ref().map_or(Some(INT.of(1)), |step| step.value(vars))?.number;
        let by = if self.subtracts { -step } else { step };
        let keeps = |ty: Type, value: &Value| ty.of(value.number).number == value.number;
        let compared = self.ty.common(bound.ty);
        Some(
            self.limit.is_none()
                && step > 0
                && keeps(self.ty, &bound)
                && keeps(self.ty, &self.ty.common(INT).of(step))
                && counters.iter().chain([&bound]).all(|value| keeps(compared, value))
                && counters.windows(2).all(|pair| pair[1].number - pair[0].number == by),
        )
    }

    pub fn around(&self, body: &str) -> String {
        let Loop { name, ty, first, relation, bound, .. } = self;
        let sign = if self.subtracts { '-' } else { '+' };
        let next = match &self.step {
            Some(step) => format!("{name} {sign}= {step}"),
            None => format!("{name}{sign}{sign}"),
        };
        let head = format!("for ({ty} {name} = {first}; {name} {relation} {bound}; {next})");
        match self.limit {
            Some(limit) => {
                format!("int left = {limit};\n{head} {{\nif (!left--) break;\n{body}\n}}")
            }
            None => format!("{head} {{\n{body}\n}}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}int{}_t", if self.signed { "" } else { "u" }, self.bits)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.number {
            number @ 0.. if self.ty == INT => write!(out, "{number}"),
            number => write!(out, "({}){:#x}ul", self.ty, number as u64),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Expr::Literal(value) => write!(out, "{value}"),
            Expr::Var(_, name) => write!(out, "{name}"),
            Expr::Cast(ty, value) => write!(out, "({ty}){value}"),
            Expr::Negate(value) => write!(out, "(-{value})"),
            Expr::Binary(op, a, b) => write!(out, "({a} {op} {b})"),
            Expr::Extreme(relation, a, b) => write!(out, "({a} {relation} {b} ? {a} : {b})"),
        }
    }
}
