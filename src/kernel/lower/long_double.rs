//! Lowers the x87's `long double` to a struct, and its operations to calls into `system/long_double.c`.

use super::{Lowered, Lowerer};
use crate::analysis::effects::{is_pure, only_reads};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    self as sema, BinaryOp, ExprKind, FloatType, IntType, Node, ReductionOp, StmtKind, Type,
    UnaryOp,
};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Radix, Space, Stmt};
use crate::kernel::math::LONG_DOUBLE_FUNCTIONS;
use crate::kernel::memory::Start;
use crate::kernel::nest::Nest;
use crate::kernel::roles::Role;
use crate::source::Span;

/// How the names of those functions begin.
pub(super) const PREFIX: &str = "__omp2gpu_ld_";
const LONG_DOUBLE: Type = Type::LONG_DOUBLE;

/// The exponent of 1, and the digits of any power of two.
const BIAS: i32 = 16383;
const ONE: u64 = 1 << 63;

pub fn uses_long_double(nest: &Nest) -> bool {
    let code = nest.all_code().map(Node::Stmt).chain(nest.extras.iter().map(|it| Node::Expr(it)));
    let mut found = false;
    for code in code {
        nest.walk_live(code, &mut |node| {
            found |= matches!(node, Node::Expr(it) if it.ty == LONG_DOUBLE)
        });
    }
    found
}

fn unsupported(span: Span, what: &str) -> crate::kernel::Refusal {
    refuse(&codes::UNSUPPORTED_TYPE, span, format!("devices have no `long double` for {what}"))
}

impl Lowerer<'_, '_> {
    /// The struct, if the host's `long double` is the x87's.
    pub(super) fn long_double_record(&self) -> Option<Type> {
        let unit = self.program[self.nest.site.function].definition.as_ref()?.unit;
        self.program[unit].semantics.has_x87_long_double.then_some(())?;
        let make = self.program.stand_in_named(&format!("{PREFIX}make"))?;
        Some(self.program[make].signature.result.clone())
    }

    /// Refuses the uses for which other parts of a kernel would compute with the struct themselves.
    pub(super) fn check_long_double(&self) -> Lowered<()> {
        let (nest, memory) = (self.nest, self.memory);
        if !uses_long_double(nest) {
            return Ok(());
        }
        let mut faults = Vec::new();
        faults.extend(nest.site.serial.map(|_| (nest.site.pragma(), "a loop without a pragma")));
        let atomics = memory.atomics.values().map(|it| it.target).filter(|it| it.ty == LONG_DOUBLE);
        faults.extend(atomics.map(|it| (it.span(), "an atomic update")));
        for buffer in &memory.buffers {
            let merged = buffer.copy.iter().filter(|it| matches!(it.start, Start::Identity(_)));
            let merged = merged.filter(|it| it.element == LONG_DOUBLE);
            faults.extend(merged.map(|_| (buffer.span, "the reduction of an array")));
        }
        for (var, variable) in &self.roles.vars {
            let is_known = match &variable.role {
                Role::Reduced(op) => {
                    variable.merged_by.is_none()
                        && identity(op).is_some()
                        && !nest.drops_nans(*var)
                        && !self.roles.folds_in_order
                }
                Role::Selected => nest.site.reduction_of(*var).is_none(),
                Role::Memory | Role::Private => true,
                Role::Value
                | Role::Table
                | Role::Linear(_)
                | Role::Scanned(_)
                | Role::Running(_) => false,
            };
            let is_unfit = !is_known && *self.program[*var].ty.innermost() == LONG_DOUBLE;
            faults.extend(is_unfit.then_some((variable.span, "this use of a variable")));
        }
        for code in nest.all_code() {
            nest.walk_live(Node::Stmt(code), &mut |node| faults.extend(self.fault_of(node)));
        }
        faults.into_iter().next().map_or(Ok(()), |(span, what)| Err(unsupported(span, what)))
    }

    fn fault_of(&self, node: Node) -> Option<(Span, &'static str)> {
        match node {
            Node::Expr(call) => {
                let (callee, args) = call.as_call()?;
                let is_unknown = self.program[callee].definition.is_none()
                    && self.long_double_function(call).is_none()
                    && args.iter().chain([call]).any(|it| it.ty == LONG_DOUBLE);
                is_unknown.then(|| (call.span(), "this call"))
            }
            Node::Stmt(sema::Stmt { kind: StmtKind::For(header), .. }) => {
                let test = header.test.as_ref().filter(|it| it.ty == LONG_DOUBLE)?;
                Some((test.span(), "a test without a comparison"))
            }
            Node::Stmt(sema::Stmt {
                kind:
                    StmtKind::If { test, .. }
                    | StmtKind::While { test, .. }
                    | StmtKind::DoWhile { test, .. },
                ..
            }) => (test.ty == LONG_DOUBLE).then(|| (test.span(), "a test without a comparison")),
            Node::Stmt(_) => None,
        }
    }

    /// The stand-in that computes a call of libm from its first argument.
    fn long_double_function(&self, call: &sema::Expr) -> Option<&str> {
        let (callee, args) = call.as_call().filter(|it| self.program[it.0].definition.is_none())?;
        let name = self.program[callee].name.trim_start_matches("__builtin_");
        (LONG_DOUBLE_FUNCTIONS.contains(&name) && args.first()?.ty == LONG_DOUBLE).then_some(())?;
        let [_, power] = args else { return name.strip_suffix('l') };
        let power = power.without_implicit_casts();
        let is_two = matches!(power.kind, ExprKind::Int(2) | ExprKind::Float { value: 2.0, .. });
        is_two.then_some("square")
    }

    /// `None` unless it computes with a `long double`.
    pub(super) fn long_double_operation(&mut self, expr: &sema::Expr) -> Lowered<Option<Expr>> {
        let (is_long, span) = (expr.ty == LONG_DOUBLE, expr.span());
        Ok(Some(match &expr.kind {
            ExprKind::Int(value) if is_long => self.soft("from_signed", vec![Expr::int(*value)])?,
            ExprKind::Float { digits, .. } if is_long => {
                self.long_double(parse(digits).ok_or_else(|| unsupported(span, "this number"))?)?
            }
            ExprKind::Named(id, _) if is_long && self.program[*id].tunable => {
                return Err(unsupported(span, "a macro that the build may set"));
            }
            ExprKind::Cast { value, .. } if is_long || value.ty == LONG_DOUBLE => {
                let lowered = self.typed(value)?;
                self.long_double_conversion(lowered, &value.ty, &expr.ty)?
            }
            ExprKind::Unary(UnaryOp::Negate, operand) if is_long => {
                let operand = self.expr(operand)?;
                self.soft("negate", vec![operand])?
            }
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => return Ok(None),
            ExprKind::Binary(op, a, b) if a.ty == LONG_DOUBLE => {
                let (a, b) = (self.expr(a)?, self.expr(b)?);
                self.long_double_binary(*op, a, b)?
            }
            ExprKind::Update { op, target, value, in_type: LONG_DOUBLE } => {
                self.long_double_update(*op, target, value)?
            }
            ExprKind::Step { .. } if is_long => return Err(unsupported(span, "`++` and `--`")),
            ExprKind::Call(_, args) if is_long => {
                let Some(name) = self.long_double_function(expr).map(str::to_owned) else {
                    return Ok(None);
                };
                let operand = self.expr(&args[0])?;
                self.soft(&name, vec![operand])?
            }
            _ => return Ok(None),
        }))
    }

    /// The operand comes first, since a call in it may change the target.
    fn long_double_update(
        &mut self,
        op: BinaryOp,
        target: &sema::Expr,
        value: &sema::Expr,
    ) -> Lowered<Expr> {
        if !is_pure(self.program, target) || super::bit_fields::is_bit_field(self.program, target) {
            return Err(unsupported(target.span(), "this update"));
        }
        let (place, mut operand, mut stmts) = (self.expr(target)?, self.expr(value)?, Vec::new());
        if !only_reads(self.program, value) {
            let (name, ty) =
                (self.fresh("operand"), self.ty(&value.ty, Space::Global, value.span())?);
            stmts.push(Stmt::declare(
                &name,
                ty,
                Some(std::mem::replace(&mut operand, Expr::name(&name))),
            ));
        }
        let old = self.long_double_conversion(place.clone(), &target.ty, &LONG_DOUBLE)?;
        let new = self.long_double_binary(op, old, operand)?;
        let store = place.assign(None, self.long_double_conversion(new, &LONG_DOUBLE, &target.ty)?);
        Ok(if stmts.is_empty() {
            store
        } else {
            Expr::Block([stmts, vec![Stmt::Expr(store)]].concat())
        })
    }

    pub(super) fn long_double_conversion(
        &mut self,
        value: Expr,
        from: &Type,
        to: &Type,
    ) -> Lowered<Expr> {
        let name = match (from, to) {
            _ if from == to => return Ok(value),
            (_, Type::Bool) => {
                let zero = self.long_double((0, 0))?;
                return self.long_double_binary(BinaryOp::Ne, value, zero);
            }
            (Type::Int(IntType::SIZE), _) => "from_unsigned",
            (Type::Int(_) | Type::Bool, _) => "from_signed",
            (_, &LONG_DOUBLE) => "from_double",
            (_, Type::Float(FloatType::Float)) => "to_float",
            (_, Type::Float(_)) => "to_double",
            _ => "to_integer",
        };
        let (made, span) = (self.soft(name, vec![value])?, self.nest.site.pragma());
        let is_done = matches!(to, Type::Float(_));
        Ok(if is_done { made } else { made.cast(self.ty(to, Space::Global, span)?) })
    }

    fn long_double_binary(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Lowered<Expr> {
        let (name, args) = match op {
            BinaryOp::Add => ("add", [a, b]),
            BinaryOp::Sub => ("sub", [a, b]),
            BinaryOp::Mul => ("mul", [a, b]),
            BinaryOp::Div => ("div", [a, b]),
            BinaryOp::Lt => ("less", [a, b]),
            BinaryOp::Gt => ("less", [b, a]),
            BinaryOp::Le => ("at_most", [a, b]),
            BinaryOp::Ge => ("at_most", [b, a]),
            _ => ("equal", [a, b]),
        };
        let made = self.soft(name, args.into())?;
        Ok(if op == BinaryOp::Ne { Expr::Unary(UnaryOp::Not, Box::new(made)) } else { made })
    }

    /// What a reduction starts from, whose operator `check_long_double` has accepted.
    pub fn long_double_identity(&mut self, op: &ReductionOp) -> Lowered<Expr> {
        self.long_double(identity(op).unwrap_or_default())
    }

    /// `into = into op other`
    pub fn long_double_combine(
        &mut self,
        op: &ReductionOp,
        into: Expr,
        other: Expr,
    ) -> Lowered<Stmt> {
        if op.is_extreme() {
            let beats = if matches!(op, ReductionOp::Min) { BinaryOp::Lt } else { BinaryOp::Gt };
            let test = self.long_double_binary(beats, other.clone(), into.clone())?;
            return Ok(Stmt::when(test, vec![into.set(other)]));
        }
        let op = if matches!(op, ReductionOp::Mul) { BinaryOp::Mul } else { BinaryOp::Add };
        Ok(into.clone().set(self.long_double_binary(op, into, other)?))
    }

    fn long_double(&mut self, (digits, head): (u64, i32)) -> Lowered<Expr> {
        let digits = Expr::Int(digits.into(), IntType::SIZE, Radix::Hex);
        self.soft("make", vec![digits, Expr::Int(head.into(), IntType::INT, Radix::Hex)])
    }

    fn soft(&mut self, name: &str, args: Vec<Expr>) -> Lowered<Expr> {
        let program = self.program;
        let function = program.stand_in_named(&format!("{PREFIX}{name}"));
        let found = function.and_then(|it| Some((it, program[it].stand_in.as_ref()?)));
        let missing = || unsupported(self.nest.site.pragma(), "this loop");
        let (function, definition) = found.ok_or_else(missing)?;
        let instance = self.instance(function, definition, vec![Space::Global; args.len()])?;
        Ok(Expr::Call(instance.name, args))
    }
}

fn identity(op: &ReductionOp) -> Option<(u64, i32)> {
    match op {
        ReductionOp::Add => Some((0, 0)),
        ReductionOp::Mul => Some((ONE, BIAS)),
        ReductionOp::Min => Some((ONE, 0x7fff)),
        ReductionOp::Max => Some((ONE, 0xffff)),
        _ => None,
    }
}

/// The digits and the exponent of a decimal literal, if 128 bits suffice to round it exactly.
fn parse(literal: &str) -> Option<(u64, i32)> {
    let (number, power) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = fraction.trim_end_matches('0');
    let power = power.parse::<i32>().ok()?.checked_sub(fraction.len() as i32)?;
    let value: u128 = format!("0{whole}{fraction}").parse().ok()?;
    let fives = 5u128.checked_pow(power.unsigned_abs())?;
    let (above, below) = if power < 0 { (value, fives) } else { (value.checked_mul(fives)?, 1) };
    if above == 0 {
        return Some((0, 0));
    }
    // Long division, until the quotient has a bit more than is kept.
    let (mut quotient, mut rest, mut scale) = (above / below, above % below, power);
    while quotient >> 64 == 0 {
        rest = rest.checked_mul(2)?;
        (quotient, rest, scale) = (2 * quotient + rest / below, rest % below, scale - 1);
    }
    let dropped = 64 - quotient.leading_zeros();
    let (kept, half) = (quotient >> dropped, 1 << (dropped - 1));
    let tail = quotient & (2 * half - 1);
    let rounded = kept + u128::from(tail > half || tail == half && (rest != 0 || kept % 2 == 1));
    let carry = (rounded >> 64) as u32;
    Some(((rounded >> carry) as u64, BIAS + 63 + scale + (dropped + carry) as i32))
}
