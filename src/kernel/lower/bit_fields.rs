//! Lowers bit-fields, which OpenCL C lacks, to shifts and masks on plain members that hold them.

use std::ops::Range;

use super::layout::{Part, parts};
use super::{Lowered, Lowerer};
use crate::analysis::effects::is_pure;
use crate::diagnostic::codes::loops as codes;
use crate::ir::{self as sema, BinaryOp, ExprKind, IntType, Node, Program, Record, RecordId, Type};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Function, Init, Param, Radix, Stmt, Ty};
use crate::kernel::nest::Nest;

/// Where a bit-field lies in its word.
struct Bits {
    word: Range<u64>,
    shift: u64,
    width: u64,
    is_signed: bool,
}

pub fn uses_bit_fields(nest: &Nest) -> bool {
    nest.all_code().any(|code| Node::Stmt(code).any_expr(|it| is_bit_field(nest.program, it)))
}

pub(super) fn is_bit_field(program: &Program, place: &sema::Expr) -> bool {
    matches!(place.kind, ExprKind::Member { record, field, .. } if program[record].fields[field].is_bit_field)
}

/// `None` if plain members cannot have the layout of a record's bit-fields.
pub(super) fn with_words(program: &Program, record: &Record) -> Option<Vec<Part>> {
    let (layout, mut parts) = (record.layout.filter(|_| !record.is_union)?, Vec::new());
    let (mut end, mut align) = (0, 1);
    let plain = record.fields.iter().enumerate().filter(|(_, field)| !field.is_bit_field);
    for (at, start) in
        plain.map(|(at, field)| (Some(at), field.offset)).chain([(None, layout.size)])
    {
        while end < start {
            let fits =
                |bytes: &u64| end % bytes == 0 && end + bytes <= start && *bytes <= layout.align;
            let bytes = [8, 4, 2, 1].into_iter().find(fits)?;
            parts.push(Part::Word(end..end + bytes));
            (end, align) = (end + bytes, align.max(bytes));
        }
        if let Some(at) = at {
            let own = program.layout(&record.fields[at].ty)?;
            parts.push(Part::Field(at));
            (end, align) = (start + own.size, align.max(own.align));
        }
    }
    let is_placed = |field: &sema::Field| !field.is_bit_field || locate(&parts, field).is_some();
    (align == layout.align && record.fields.iter().all(is_placed)).then_some(parts)
}

/// Fields of no width keep threads apart, and gcc computes with wider ones than `int` in their width.
fn locate(parts: &[Part], field: &sema::Field) -> Option<Bits> {
    let bits = field.bits.as_ref().filter(|it| (1..=32).contains(&(it.end - it.start)))?;
    parts.iter().find_map(|part| {
        let Part::Word(word) = part else { return None };
        (8 * word.start <= bits.start && bits.end <= 8 * word.end).then(|| Bits {
            word: word.clone(),
            shift: bits.start - 8 * word.start,
            width: bits.end - bits.start,
            is_signed: matches!(field.ty, Type::Int(int) if int.signed),
        })
    })
}

pub(super) fn word_type(word: &Range<u64>) -> Ty {
    Ty::Int(IntType { bytes: (word.end - word.start) as u8, signed: false })
}

impl Bits {
    /// The type to which C promotes it.
    fn ty(&self) -> Ty {
        Ty::Int(IntType { bytes: 4, signed: self.is_signed || self.width < 32 })
    }

    fn read(&self, word: Expr) -> Expr {
        let raw =
            word.op(BinaryOp::Shr, Expr::int(self.shift.into())).op(BinaryOp::BitAnd, self.mask());
        let sign = || hex(1 << (self.width - 1));
        let value = if self.is_signed {
            raw.op(BinaryOp::BitXor, sign()).op(BinaryOp::Sub, sign())
        } else {
            raw
        };
        value.cast(self.ty())
    }

    fn placed(&self, value: Expr) -> Expr {
        let bits = value.cast(Ty::ULONG).op(BinaryOp::BitAnd, self.mask());
        bits.op(BinaryOp::Shl, Expr::int(self.shift.into()))
    }

    fn mask(&self) -> Expr {
        hex((1 << self.width) - 1)
    }
}

fn hex(value: u64) -> Expr {
    Expr::Int(value.into(), IntType::SIZE, Radix::Hex)
}

impl Lowerer<'_, '_> {
    pub(super) fn word_name(&mut self, word: &Range<u64>) -> String {
        self.builder.temporary(&format!("bits_at_{}", word.start))
    }

    /// `None` unless `expr` reads or writes a bit-field.
    pub(super) fn bit_field_operation(&mut self, expr: &sema::Expr) -> Lowered<Option<Expr>> {
        let place = expr.written_place().unwrap_or(expr);
        let ExprKind::Member { base, record, field } = &place.kind else { return Ok(None) };
        let (program, field) = (self.program, &self.program[*record].fields[*field]);
        if !field.is_bit_field {
            return Ok(None);
        }
        let is_repeated = matches!(expr.kind, ExprKind::Update { .. } | ExprKind::Step { .. });
        let bits = parts(program, *record).and_then(|parts| locate(&parts, field));
        let refusal = || {
            refuse(&codes::UNSUPPORTED, expr.span(), "this use of a bit-field is not translated")
        };
        let bits = bits.filter(|_| !is_repeated || is_pure(program, base)).ok_or_else(refusal)?;
        let word = Expr::Member(Box::new(self.expr(base)?), self.word_name(&bits.word));
        let old = bits.read(word.clone());
        let (new, gives_old) = match &expr.kind {
            ExprKind::Assign(_, value) => (self.typed(value)?, false),
            ExprKind::Update { op, value, .. } => (old.op(*op, self.typed(value)?), false),
            ExprKind::Step { by, postfix, .. } => (old.plus(Expr::int((*by).into())), *postfix),
            _ => return Ok(Some(old)),
        };
        let ty = self.ty(&field.ty, self.place_space(base), expr.span())?;
        let new = if field.ty == Type::Bool { new.op(BinaryOp::Ne, Expr::int(0)) } else { new };
        let name = format!("set_{}", field.name.as_deref().unwrap_or("bits"));
        let pointer = word_type(&bits.word).pointer_in(self.place_space(base));
        let params = vec![Param::new("word", pointer), Param::new("value", ty)];
        let setter = Function::helper(&name, bits.ty(), params, setter(&bits, gives_old));
        Ok(Some(Expr::Call(self.builder.function(setter), vec![word.address(), new])))
    }

    /// The values of a record's parts, from those of its fields.
    pub(super) fn values_of_parts(&self, record: RecordId, values: Vec<Init>) -> Vec<Init> {
        let fields = &self.program[record].fields;
        let has_others = |parts: &Vec<Part>| parts.iter().any(|it| !matches!(it, Part::Field(_)));
        let parts = parts(self.program, record).filter(has_others);
        let Some(parts) = parts.filter(|_| !self.program[record].is_union) else { return values };
        let value = |part: &Part| match part {
            Part::Field(at) if fields[*at].ty.is_scalar() => {
                values.get(*at).cloned().unwrap_or(Init::Value(Expr::int(0)))
            }
            Part::Field(at) => values.get(*at).cloned().unwrap_or(Init::List(Vec::new())),
            Part::Padding(_) => Init::List(Vec::new()),
            Part::Word(word) => {
                let placed = fields.iter().zip(&values).filter_map(|(field, value)| {
                    let Init::Value(value) = value else { return None };
                    locate(&parts, field)
                        .filter(|it| it.word == *word)
                        .map(|it| it.placed(value.clone()))
                });
                let all = placed.reduce(|a, b| a.op(BinaryOp::BitOr, b)).unwrap_or(Expr::int(0));
                Init::Value(all.cast(word_type(word)))
            }
        };
        parts.iter().map(value).collect()
    }
}

fn setter(bits: &Bits, gives_old: bool) -> Vec<Stmt> {
    let (word, ty) = (|| Expr::name("word").deref(), word_type(&bits.word));
    let others =
        Expr::name("old").op(BinaryOp::BitAnd, hex(!(((1 << bits.width) - 1) << bits.shift)));
    vec![
        Stmt::declare("old", ty.clone(), Some(word())),
        word().set(others.op(BinaryOp::BitOr, bits.placed(Expr::name("value"))).cast(ty)),
        Stmt::Return(Some(bits.read(if gives_old { Expr::name("old") } else { word() }))),
    ]
}
