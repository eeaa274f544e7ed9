//! Lowers types. An array with a length that is known only at launch is flattened: a pointer to it
//! points to its elements, and moves by a stride.

use super::bit_fields;
use super::interleaving::with_rows;
use super::layout::{Part, parts};
use super::{Lowered, Lowerer};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{BinaryOp, FloatType, IntType, Length, Node, RecordId, Type, VarId};
use crate::kernel::checks::refuse;
use crate::kernel::ir::{Expr, Radix, Record, Space, Ty};
use crate::kernel::plan::Reliance;
use crate::source::Span;

const BOOL: Ty = Ty::Int(IntType { bytes: 1, signed: false });

impl Lowerer<'_, '_> {
    /// `space` is where a pointer points.
    pub fn ty(&mut self, ty: &Type, space: Space, span: Span) -> Lowered<Ty> {
        if let Some(what) = self.problem(ty) {
            return Err(refuse(&codes::UNSUPPORTED_TYPE, span, format!("devices have no {what}")));
        }
        let lowered = self.supported(ty, space)?;
        while let Some(record) = self.pending_records.pop() {
            self.define_record(record)?;
        }
        Ok(lowered)
    }

    pub(super) fn declared_type(&mut self, var: VarId) -> Lowered<Ty> {
        let declared = &self.program[var];
        self.ty(&declared.ty, self.var_space(var).unwrap_or(Space::Global), declared.span)
    }

    /// A pointer to a variable or, if that is an array, to its first element.
    pub(super) fn pointer_to_object(&mut self, var: VarId) -> Lowered<Ty> {
        let declared = &self.program[var];
        let object =
            if let Type::Array(element, _) = &declared.ty { element } else { &declared.ty };
        self.ty(&object.clone().pointer_to(), self.object_space(var), declared.span)
    }

    pub(super) fn problem(&self, ty: &Type) -> Option<String> {
        match ty.innermost() {
            &Type::LONG_DOUBLE if self.long_double_record().is_none() => {
                Some("`long double`".into())
            }
            Type::Unknown(name) => Some(format!("`{name}`")),
            Type::Function(_) => Some("function pointers".into()),
            Type::Record(id) => {
                let record = &self.program[*id];
                let named = |what: &str| {
                    format!("{what}, as in `{}`", record.name.as_deref().unwrap_or("this struct"))
                };
                let problem = |ty: &Type| match ty.innermost() {
                    &Type::LONG_DOUBLE => Some("members that are `long double`".into()),
                    _ => self.problem(ty),
                };
                match record.fields.iter().find_map(|field| problem(&field.ty)) {
                    Some(what) => Some(named(&what)),
                    None if record.layout.is_some() && parts(self.program, *id).is_none() => {
                        Some(named("packed structs, or bit-fields that are laid out so"))
                    }
                    None => record
                        .layout
                        .is_none_or(|layout| layout.size == 0)
                        .then(|| named("incomplete types")),
                }
            }
            Type::Void
            | Type::Bool
            | Type::Int(_)
            | Type::Float(_)
            | Type::Pointer(_)
            | Type::Array(..) => None,
        }
    }

    fn supported(&mut self, ty: &Type, space: Space) -> Lowered<Ty> {
        Ok(match ty {
            Type::Pointer(_) if space == Space::Interleaved => {
                match self.supported(ty, Space::Global)? {
                    Ty::Pointer(target, space) => with_rows(*target).pointer_in(space),
                    other => other,
                }
            }
            Type::Bool => BOOL,
            Type::Int(int) => Ty::Int(*int),
            Type::Float(FloatType::Float) => Ty::Float,
            Type::Float(FloatType::Double) => Ty::Double,
            Type::Float(FloatType::LongDouble) => {
                self.supported(&self.long_double_record().unwrap_or(Type::Void), space)?
            }
            Type::Pointer(target) if self.problem(target).is_some() => Ty::Void.pointer_in(space),
            Type::Pointer(target) => {
                if let Type::Record(id) = self.unflattened(target) {
                    self.pending_records.push(*id);
                    self.record_name(*id).pointer_in(space)
                } else {
                    self.supported(self.unflattened(target), Space::Global)?.pointer_in(space)
                }
            }
            Type::Array(element, length) => {
                let count = match (self.pinned(|this| this.stride(ty))?, length) {
                    (Some(count), Length::Fixed { .. }) => count,
                    (_, Length::Fixed { .. }) => self.pinned(|this| this.length(length))?,
                    _ => Expr::int(1),
                };
                let target = if element.is_pointer() { space } else { Space::Global };
                self.supported(self.unflattened(element), target)?.array_of(count)
            }
            Type::Record(id) => {
                self.define_record(*id)?;
                self.record_name(*id)
            }
            Type::Void | Type::Function(_) | Type::Unknown(_) => Ty::Void,
        })
    }

    /// Whether it is an array of which some length is known only at launch.
    pub(super) fn is_flat(&self, ty: &Type) -> bool {
        match ty {
            Type::Array(_, Length::Variable(_) | Length::Incomplete) => true,
            Type::Array(element, _) => self.program.has_tunable_length(ty) || self.is_flat(element),
            Type::Void
            | Type::Bool
            | Type::Int(_)
            | Type::Float(_)
            | Type::Pointer(_)
            | Type::Record(_)
            | Type::Function(_)
            | Type::Unknown(_) => false,
        }
    }

    /// What a flattened array is made of.
    fn unflattened<'t>(&self, ty: &'t Type) -> &'t Type {
        if let Type::Array(element, _) = ty
            && self.is_flat(ty)
        {
            self.unflattened(element)
        } else {
            ty
        }
    }

    /// How many of those a flattened array holds.
    pub(super) fn stride(&mut self, ty: &Type) -> Lowered<Option<Expr>> {
        let (Type::Array(element, length), true) = (ty, self.is_flat(ty)) else { return Ok(None) };
        let count = self.length(length)?;
        Ok(Some(match self.stride(element)? {
            Some(inner) => count.cast(Ty::LONG).times(inner),
            None => count,
        }))
    }

    fn length(&mut self, length: &Length) -> Lowered<Expr> {
        match length {
            Length::Fixed { spelled: Some(expr), .. } | Length::Variable(expr) => {
                Node::Expr(expr).each_expr(|part| self.rely_on(part));
                self.expr(expr)
            }
            Length::Fixed { value, .. } => Ok(Expr::int((*value).into())),
            Length::Incomplete => Ok(Expr::int(1)),
        }
    }

    pub fn size_of(&mut self, ty: &Type, span: Span) -> Lowered<Expr> {
        let refusal =
            || refuse(&codes::UNSUPPORTED_TYPE, span, "the size of this type is not known");
        let each = if *ty == Type::Void {
            1
        } else {
            self.program.size_of(self.unflattened(ty)).ok_or_else(refusal)?
        };
        let each = Expr::Int(each.into(), IntType::SIZE, Radix::Decimal);
        Ok(self.stride(ty)?.into_iter().fold(each, |each, count| each.op(BinaryOp::Mul, count)))
    }

    pub fn field_name(&mut self, record: RecordId, field: usize) -> String {
        match &self.program[record].fields[field].name {
            Some(name) => self.builder.user_name(name),
            None => self.builder.temporary(&format!("member{field}")),
        }
    }

    fn record_name(&mut self, id: RecordId) -> Ty {
        if !self.builder.records.contains_key(&id) {
            let record = &self.program[id];
            let name = self.builder.fresh(record.name.as_deref().unwrap_or("record"));
            self.builder.records.insert(id, Ty::Record { name, is_union: record.is_union });
        }
        self.builder.records[&id].clone()
    }

    fn define_record(&mut self, id: RecordId) -> Lowered<()> {
        if self.relies_on.contains(&Reliance::Layout(id)) {
            return Ok(());
        }
        self.rely(Reliance::Layout(id));
        let (ty, record) = (self.record_name(id), &self.program[id]);
        let pending = std::mem::take(&mut self.pending_records);
        let (mut fields, mut pointed_to) = (Vec::new(), pending);
        for part in parts(self.program, id).into_iter().flatten() {
            fields.push(match part {
                Part::Field(at) => {
                    (self.field_name(id, at), self.supported(&record.fields[at].ty, Space::Global)?)
                }
                Part::Word(word) => (self.word_name(&word), bit_fields::word_type(&word)),
                Part::Padding(bytes) => (
                    self.builder.temporary(&format!("padding_at_{}", bytes.start)),
                    Ty::CHAR.array_of(Expr::int((bytes.end - bytes.start).into())),
                ),
            });
            // They may hold this record, so they wait until it is complete.
            pointed_to.append(&mut self.pending_records);
        }
        self.pending_records = pointed_to;
        if fields.is_empty() {
            // An empty class has one byte in C++, and none in C.
            fields.push(("nothing".into(), BOOL));
        }
        let is_open = record
            .fields
            .iter()
            .any(|field| self.program.size_of(&field.ty).is_none_or(|size| size == 0));
        if self.builder.module.records.iter().all(|known| known.ty != ty) {
            let size = record.layout.filter(|_| !is_open).map(|layout| layout.size);
            self.builder.module.records.push(Record { ty, fields, size });
        }
        Ok(())
    }
}
