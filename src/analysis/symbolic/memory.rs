//! Evaluates places, and reads and writes of them.

use std::sync::Arc;

use super::{Access, Address, Carrier, Evaluator, Root, Value};
use crate::analysis::poly::{Atom, Poly};
use crate::ir::{Declared, Expr, ExprKind, Init, Program, Type, VarId};

pub(super) enum Place {
    Register(VarId),
    /// Any one of these.
    Memory(Vec<Address>),
}

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn place(&mut self, expr: &'p Expr) -> Place {
        if let ExprKind::Var(var) = expr.kind
            && self.is_register(var)
        {
            Place::Register(var)
        } else {
            Place::Memory(self.contents(expr))
        }
    }

    /// Where the value of a place is found: in a struct that is an unchanged copy, at its source.
    fn contents(&mut self, expr: &'p Expr) -> Vec<Address> {
        if let ExprKind::Member { base, record, field } = &expr.kind {
            let offset = Poly::constant(self.program[*record].fields[*field].offset.into());
            return self.contents(base).iter().map(|address| address.plus(&offset)).collect();
        }
        let copied = expr.as_var().and_then(|var| self.env.get(&var));
        if let Some(Value::Copy(source)) = copied { source.clone() } else { self.address(expr) }
    }

    pub(super) fn address(&mut self, expr: &'p Expr) -> Vec<Address> {
        let value = match &expr.kind {
            ExprKind::Var(var) => Value::pointer_to(Root::Object(*var)),
            ExprKind::String(_) | ExprKind::Function(_) => Value::pointer_to(Root::Literal),
            ExprKind::Compound(init) => {
                self.initialise(None, init);
                Value::pointer_to(Root::Literal)
            }
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Index(pointer, index) => {
                let (base, first) = self.operand(pointer, |this| this.value(pointer));
                let (count, second) = self.operand(index, |this| this.int(index));
                self.note_order(expr, &[first, second]);
                self.advance(base, &count, &pointer.ty)
            }
            ExprKind::Member { base, record, field } => {
                let offset = Poly::constant(self.program[*record].fields[*field].offset.into());
                Value::Pointer(self.address(base).iter().map(|each| each.plus(&offset)).collect())
            }
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Cast { .. }
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Step { .. }
            | ExprKind::Conditional(..)
            | ExprKind::Comma(..)
            | ExprKind::Call(..)
            | ExprKind::Block(_)
            | ExprKind::Opaque(..) => self.value(expr),
        };
        match value {
            Value::Pointer(addresses) | Value::Copy(addresses) => addresses,
            _ if matches!(expr.ty, Type::Record(_))
                && !self.program.holds_pointer(&expr.ty)
                && !matches!(expr.kind, ExprKind::Deref(_) | ExprKind::Index(..)) =>
            {
                vec![Address::of(Root::Literal)]
            }
            Value::Int(_) | Value::Other => vec![Address::of(Root::Unknown)],
        }
    }

    pub(super) fn read(&mut self, place: &Place, expr: &'p Expr) -> Value {
        let addresses = match place {
            Place::Register(var) => return self.read_register(*var),
            Place::Memory(addresses) => addresses,
        };
        let is_volatile = |address: &Address| {
            address.root.origin().is_some_and(|var| self.program[var].is_volatile)
        };
        let stable = !addresses.iter().any(|each| is_volatile(each) || self.is_own_memory(each))
            && !self.effects.may_write(self.facts, expr);
        self.record(addresses, expr, false, stable);
        match (&expr.ty, &addresses[..]) {
            (Type::Pointer(_), _) => Value::Pointer(
                addresses.iter().map(|from| self.pointer_at(from, &expr.ty, stable)).collect(),
            ),
            (Type::Int(int), [from])
                if stable && from.root.is_definite() && !self.is_bit_field(expr) =>
            {
                Value::Int(self.stored(Atom::Load(Arc::new(from.clone()), *int), &expr.ty))
            }
            (Type::Record(_), _) => Value::Copy(addresses.clone()),
            (ty, _) => self.any(ty),
        }
    }

    fn is_bit_field(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Member { record, field, .. } if self.program[record].fields[field].is_bit_field)
    }

    fn pointer_at(&self, from: &Address, ty: &Type, stable: bool) -> Address {
        Address::of(match from.root {
            Root::Object(var) if self.is_own(var) => Root::Carried(self.contents_of(var, ty)),
            Root::Literal | Root::Allocated(_) | Root::Unknown => Root::Unknown,
            Root::Object(_) | Root::Pointer(_) | Root::Loaded { .. } | Root::Carried(_) => {
                Root::Loaded { from: Arc::new(from.clone()), stable }
            }
        })
    }

    fn is_own_memory(&self, address: &Address) -> bool {
        match address.root {
            Root::Object(var) => self.is_own(var),
            Root::Literal | Root::Allocated(_) => true,
            Root::Pointer(_) | Root::Loaded { .. } | Root::Carried(_) | Root::Unknown => false,
        }
    }

    pub(super) fn write(&mut self, place: &Place, expr: &'p Expr, value: Value) {
        self.writes += 1;
        let addresses = match place {
            Place::Register(var) => return self.write_register(*var, value),
            Place::Memory(addresses) => addresses,
        };
        self.record(addresses, expr, true, false);
        if self.program.holds_pointer(&expr.ty) {
            for address in addresses {
                match address.root {
                    Root::Object(var) if self.is_own(var) => self.hold(var, &value, &expr.ty),
                    Root::Object(_)
                    | Root::Pointer(_)
                    | Root::Loaded { .. }
                    | Root::Literal
                    | Root::Allocated(_)
                    | Root::Carried(_)
                    | Root::Unknown => self.trace.pointer_stores.push(expr),
                }
            }
        }
    }

    /// Notes the pointers in `value` as being somewhere in the code's own variable.
    pub(super) fn hold(&mut self, var: VarId, value: &Value, ty: &Type) {
        for (slot, pointer) in self.pointer_slots(ty) {
            let pointers = match value {
                Value::Pointer(addresses) => addresses.clone(),
                Value::Copy(sources) => sources
                    .iter()
                    .map(|source| self.pointer_at(&source.plus(&slot), &pointer, false))
                    .collect(),
                Value::Int(_) | Value::Other => vec![Address::of(Root::Unknown)],
            };
            self.trace.carry(self.contents_of(var, &pointer), &pointers);
        }
    }

    /// The carrier of the pointers of type `ty` in a variable's memory. Those to different structs are
    /// kept apart, unless a union lets one be read as another.
    fn contents_of(&self, var: VarId, ty: &Type) -> Carrier {
        let kind = match ty.element() {
            Some(Type::Record(id)) if !holds_union(self.program, &self.program[var].ty) => id.0 + 1,
            _ => 0,
        };
        Carrier { var, frame: u32::MAX - kind }
    }

    /// The offset and type of each pointer in a value.
    fn pointer_slots(&mut self, ty: &Type) -> Vec<(Poly, Type)> {
        let moved = |slots: Vec<(Poly, Type)>, by: Poly| {
            slots.into_iter().map(move |(slot, ty)| (&slot + &by, ty))
        };
        match ty {
            Type::Pointer(_) | Type::Unknown(_) => vec![(Poly::default(), ty.clone())],
            Type::Array(element, _) if self.program.holds_pointer(element) => {
                let (whole, each) = (self.program.size_of(ty), self.program.size_of(element));
                let each = i128::from(each.unwrap_or(8).max(1));
                let last = whole.map(|whole| Poly::constant(i128::from(whole) / each - 1));
                let start = &self.trace.unknown(last.map(|last| (Poly::default(), last))) * each;
                moved(self.pointer_slots(element), start).collect()
            }
            Type::Record(record) => (self.program[*record].fields.iter())
                .flat_map(|field| {
                    moved(self.pointer_slots(&field.ty), Poly::constant(field.offset.into()))
                })
                .collect(),
            Type::Void
            | Type::Bool
            | Type::Int(_)
            | Type::Float(_)
            | Type::Array(..)
            | Type::Function(_) => Vec::new(),
        }
    }

    fn record(&mut self, addresses: &[Address], expr: &'p Expr, writes: bool, stable: bool) {
        let bytes = self.size_of(&expr.ty).unwrap_or_else(|| self.trace.unknown(None));
        // Writing a bit-field keeps the bits around it.
        let is_partial = writes && self.is_bit_field(expr);
        self.guards += u32::from(is_partial);
        self.record_bytes(addresses, &bytes, expr, writes, stable);
        self.guards -= u32::from(is_partial);
    }

    pub(super) fn record_bytes(
        &mut self,
        addresses: &[Address],
        bytes: &Poly,
        expr: &'p Expr,
        writes: bool,
        stable: bool,
    ) {
        self.writes += usize::from(writes);
        let exact = addresses.len() == 1;
        let mut context = self.context();
        context.sure &= exact;
        for address in addresses {
            let (address, bytes, context) = (address.clone(), bytes.clone(), context.clone());
            let exclusive = self.in_exclusion;
            self.trace.accesses.push(Access {
                address,
                bytes,
                writes,
                expr,
                context,
                exact,
                stable,
                exclusive,
            });
        }
    }

    pub(super) fn declare(&mut self, declared: &'p Declared) {
        let var = declared.var;
        if !self.program[var].storage.is_automatic() {
            return;
        }
        if !self.program[var].ty.is_scalar() {
            let size =
                self.size_of(&self.program[var].ty).unwrap_or_else(|| self.trace.unknown(None));
            self.trace.sizes.push((var, size));
        }
        match &declared.init {
            Some(Init::Value(init)) => {
                let value = self.value(init);
                self.bind(var, value);
            }
            other => {
                self.env.remove(&var);
                other.iter().for_each(|init| self.initialise(Some(var), init));
                if other.is_some() && self.is_register(var) {
                    let unknown = self.any(&self.program[var].ty);
                    self.write_register(var, unknown);
                }
            }
        }
    }

    /// Starts the life of a local variable or a parameter.
    pub(super) fn bind(&mut self, var: VarId, value: Value) {
        self.trace.locals.insert(var);
        self.env.remove(&var);
        if self.is_register(var) {
            return self.write_register(var, value);
        }
        self.hold(var, &value, &self.program[var].ty);
        if matches!(&value, Value::Copy(sources) if self.stays_a_copy(var, sources)) {
            self.env.insert(var, value);
        }
    }

    /// Whether a struct and the memory that it was copied from both stay as they are.
    fn stays_a_copy(&self, var: VarId, sources: &[Address]) -> bool {
        let last_reads = self.trace.accesses.iter().rev().take(64);
        let is_stable = |source: &Address| {
            last_reads.clone().any(|read| read.stable && read.address == *source)
        };
        !self.effects.assigned.contains(&var)
            && !self.effects.may_write_through_pointer(self.facts, var)
            && sources.iter().all(is_stable)
    }

    fn initialise(&mut self, var: Option<VarId>, init: &'p Init) {
        init.each_value(&mut |expr| {
            let value = self.value(expr);
            var.into_iter().for_each(|var| self.hold(var, &value, &expr.ty));
        });
    }
}

fn holds_union(program: &Program, ty: &Type) -> bool {
    let Type::Record(id) = ty.innermost() else { return false };
    program[*id].is_union || program[*id].fields.iter().any(|field| holds_union(program, &field.ty))
}
