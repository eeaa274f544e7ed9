//! Turns statements and expressions into constraints.
//!
//! The slot of a scalar holds what it points to, and that of a struct value holds where the struct
//! lies.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Reported;
use super::fields::{Field, record_in};
use super::graph::{Attempt, Graph, Key, Slot, Via, Watch};
use super::locations::Location;
use super::offsets::{Offset, Offsets};
use super::set::Object;
use super::survey::{Survey, nearest_field};
use crate::ir::*;

/// One analysis of a function: the one that all callers share, or a wrapper's for one call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub number: u32,
    /// The outermost call that led here through wrappers.
    pub call: Option<NodeId>,
    /// How many of the calls that led here went through pointers.
    pub indirections: u8,
    pub never_runs: bool,
}

impl Context {
    pub const SHARED: Context =
        Context { number: 0, call: None, indirections: 0, never_runs: false };
}

pub(super) struct Builder<'p> {
    pub program: &'p Program,
    pub survey: &'p Survey,
    pub graph: Graph,
    pub context: Context,
    pub context_count: u32,
    /// Where the current function's `return` statements put their values.
    pub result: Slot,
    pub results: FxHashMap<FunctionId, Slot>,
    pub reported: Vec<Reported>,
    pub resolved: FxHashSet<(usize, Object)>,
    /// The wrappers that are being analysed anew.
    pub wrapping: Vec<FunctionId>,
    /// What each function of the library remembers from call to call.
    pub remembered: FxHashMap<FunctionId, Slot>,
    /// The types that casts between pointers join, and the addresses that they convert.
    pub casts: Vec<(Vec<Type>, Slot)>,
    /// The operands of each subtraction of one address from another.
    pub distances: Vec<[Slot; 2]>,
    /// The nodes that stand for all blocks which the library's containers own, and its strings.
    pub first_owner: Option<NodeId>,
    pub first_text: Option<NodeId>,
    pub values: FxHashMap<NodeId, Vec<Slot>>,
    /// Equal loads and unions share one slot.
    loads: FxHashMap<(Slot, Key), Slot>,
    members: FxHashMap<(Slot, Field), Slot>,
    unions: FxHashMap<(Slot, Slot), Slot>,
    stores: FxHashSet<(Slot, Key, Slot)>,
    offsets: Offsets,
    locations: FxHashMap<(Object, u32), Location>,
}

pub(super) fn solve<'p>(program: &'p Program, survey: &'p Survey) -> Builder<'p> {
    if !program.units.iter().all(|unit| unit.semantics.strict_aliasing) {
        return attempt(program, survey, Attempt::Only);
    }
    let first = Some(attempt(program, survey, Attempt::First)).filter(|it| !it.graph.has_given_up);
    first.unwrap_or_else(|| attempt(program, survey, Attempt::StrictAliasing))
}

pub(super) fn attempt<'p>(
    program: &'p Program,
    survey: &'p Survey,
    attempt: Attempt,
) -> Builder<'p> {
    let mut builder = Builder {
        program,
        survey,
        graph: Graph::new(program, attempt),
        context: Context::SHARED,
        context_count: 0,
        result: Slot::EMPTY,
        results: FxHashMap::default(),
        reported: Vec::new(),
        resolved: FxHashSet::default(),
        wrapping: Vec::new(),
        remembered: FxHashMap::default(),
        casts: Vec::new(),
        distances: Vec::new(),
        first_owner: None,
        first_text: None,
        loads: FxHashMap::default(),
        members: FxHashMap::default(),
        unions: FxHashMap::default(),
        stores: FxHashSet::default(),
        offsets: Offsets::new(program, survey),
        locations: FxHashMap::default(),
        values: FxHashMap::default(),
    };
    builder.globals();
    builder.functions();
    builder.resolve_calls();
    builder.bridge_objects();
    builder.resolve_calls();
    builder
}

impl<'p> Builder<'p> {
    fn globals(&mut self) {
        for (id, var) in self.program.all_vars().filter(|(_, var)| !var.storage.is_automatic()) {
            let address = self.var(id);
            if let Some(init) = &var.init {
                self.initialise(address, None, &var.ty, init);
            }
            let is_open = var.unit.is_none_or(|unit| self.survey.open_units.contains(&unit));
            if var.is_system {
                self.store(address, None, Slot::LIBRARY);
            } else if var.storage == Storage::Extern && is_open {
                self.graph.flow(address, Slot::ESCAPED);
            }
        }
        for opaque in self.program.units.iter().flat_map(|unit| &unit.unparsed) {
            self.opaque(opaque);
        }
    }

    pub fn statement(&mut self, stmt: &'p Stmt) {
        match &stmt.kind {
            StmtKind::Decl(vars) => {
                for Declared { var, init } in vars {
                    if let Some(init) = init {
                        let address = self.var(*var);
                        self.initialise(address, None, &self.program[*var].ty, init);
                    }
                }
                return;
            }
            StmtKind::Return(Some(value)) => {
                let value = self.value(value);
                return self.graph.flow(value, self.result);
            }
            StmtKind::Opaque(opaque) => self.opaque(opaque),
            StmtKind::Omp(construct) => construct.clauses().for_each(|it| self.clause(it)),
            StmtKind::Extents(items, _) => items.iter().for_each(|item| _ = self.item(item)),
            StmtKind::Empty
            | StmtKind::Expr(_)
            | StmtKind::Block(_)
            | StmtKind::If { .. }
            | StmtKind::For(_)
            | StmtKind::While { .. }
            | StmtKind::DoWhile { .. }
            | StmtKind::Switch { .. }
            | StmtKind::Labelled(..)
            | StmtKind::Goto(_)
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(None) => {}
        }
        self.children(Node::Stmt(stmt));
    }

    fn children(&mut self, node: Node<'p>) {
        node.each_child(&mut |child| match child {
            Node::Stmt(stmt) => self.statement(stmt),
            Node::Expr(expr) => _ = self.value(expr),
        });
    }

    fn item(&mut self, item: &'p Item) -> Slot {
        let value = self.value(&item.base);
        let is_pointee = item.base.ty.is_pointer() && !item.sections.is_empty();
        if is_pointee { value } else { self.address(&item.base).0 }
    }

    fn clause(&mut self, clause: &'p Clause) {
        let (Clause::Reduction { items, .. } | Clause::Map { items, .. }) = clause else { return };
        let addresses: Vec<Slot> = items.iter().map(|item| self.item(item)).collect();
        let Clause::Reduction { op, .. } = clause else { return };
        addresses.iter().for_each(|&address| self.graph.flow(address, Slot::WRITTEN));
        let ReductionOp::Declared(declared) = op else { return };
        self.value(&declared.combiner);
        let private = self.var(declared.omp_priv);
        match &declared.initializer {
            Initializer::Zero => {}
            Initializer::Value(init) => {
                self.initialise(private, None, &self.program[declared.omp_priv].ty, init);
            }
            Initializer::Call(call) => _ = self.value(call),
        }
        for var in [declared.omp_out, declared.omp_in, declared.omp_priv, declared.omp_orig] {
            let placeholder = self.var(var);
            for &address in &addresses {
                self.copy(placeholder, address);
                self.copy(address, placeholder);
            }
        }
    }

    fn opaque(&mut self, opaque: &Opaque) {
        for &var in &opaque.vars {
            // Of a reference or `this`, only the target can be reached.
            let Var { is_register, is_const, ref ty, .. } = self.program[var];
            let address = self.var(var);
            let is_fixed = is_register && is_const && ty.is_pointer();
            let reached = if is_fixed { self.load(address, None) } else { address };
            self.graph.flow(reached, Slot::ESCAPED);
        }
        for &function in &opaque.functions {
            let address = self.object(Object::Function(function));
            self.graph.flow(address, Slot::ESCAPED);
        }
        if opaque.jumps {
            self.graph.flow(self.unknown(), self.result);
        }
    }

    fn initialise(&mut self, address: Slot, key: Key, ty: &Type, init: &'p Init) {
        let items = match init {
            Init::Value(value) => {
                let slot = self.value(value);
                return self.assign(address, key, &value.ty, slot);
            }
            Init::List(items) => items,
        };
        self.displace(ty.element());
        for (index, item) in items {
            if let Type::Record(record) = ty
                && let Some(field) = self.program[*record].fields.get(*index as usize)
            {
                self.pun_in_union(address, *record, &field.ty);
                self.initialise(address, self.key(*record, *index as usize), &field.ty, item);
            } else {
                self.initialise(address, key, ty.element().unwrap_or(ty), item);
            }
        }
    }

    pub fn value(&mut self, expr: &'p Expr) -> Slot {
        let slot = self.evaluate(expr);
        let slot = if self.carries(&expr.ty) { slot } else { Slot::EMPTY };
        let slots = self.values.entry(expr.id).or_default();
        slots.extend((slot != Slot::EMPTY).then_some(slot));
        slot
    }

    fn evaluate(&mut self, expr: &'p Expr) -> Slot {
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float { .. } | ExprKind::SizeOf(_) => Slot::EMPTY,
            ExprKind::Var(_)
            | ExprKind::String(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::Member { .. }
            | ExprKind::Compound(_) => {
                let (address, key) = self.address(expr);
                self.read(address, key, &expr.ty)
            }
            ExprKind::Function(id) => self.object(Object::Function(*id)),
            ExprKind::AddressOf(place) | ExprKind::Decay(place) => {
                let (address, _) = self.address(place);
                let address = self.member_address(place, address);
                self.moved(self.offset_in(place), address)
            }
            ExprKind::Named(_, value) | ExprKind::Unary(_, value) => self.value(value),
            ExprKind::Cast { value, .. } => self.cast(value, &expr.ty),
            ExprKind::Binary(op, left, right) => {
                let value = self.value(left);
                let result = self.arithmetic(*op, &left.ty, value, right);
                let is_address = |it: &Expr| it.without_casts().ty.is_pointer();
                if *op == BinaryOp::Sub && is_address(left) && is_address(right) {
                    let base = self.values[&right.id].last().copied();
                    self.distances.extend(base.map(|base| [value, base]));
                }
                result
            }
            ExprKind::Assign(target, _)
            | ExprKind::Update { target, .. }
            | ExprKind::Step { target, .. } => self.assignment(expr, target),
            ExprKind::Conditional(test, then, otherwise) => {
                self.value(test);
                let (then, otherwise) = (self.value(then), self.value(otherwise));
                self.either(then, otherwise)
            }
            ExprKind::Comma(first, last) => {
                self.value(first);
                self.value(last)
            }
            ExprKind::Call(callee, args) => self.call(expr, callee, args),
            ExprKind::Block(body) => self.block(body),
            ExprKind::Opaque(opaque, operands) => {
                self.opaque(opaque);
                for operand in operands {
                    let value = self.value(operand);
                    self.graph.flow(value, Slot::ESCAPED);
                }
                self.unknown()
            }
        }
    }

    fn block(&mut self, body: &'p Stmt) -> Slot {
        let Some((mut last, others)) = body.as_list().split_last() else { return Slot::EMPTY };
        others.iter().for_each(|stmt| self.statement(stmt));
        while let StmtKind::Labelled(_, inner) = &last.kind {
            last = inner;
        }
        if let StmtKind::Expr(value) = &last.kind {
            return self.value(value);
        }
        self.statement(last);
        Slot::EMPTY
    }

    fn arithmetic(&mut self, op: BinaryOp, ty: &Type, left: Slot, right: &'p Expr) -> Slot {
        let other = self.value(right);
        if op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or) || right.ty.is_pointer()
        {
            Slot::EMPTY
        } else if ty.is_pointer() {
            self.moved(self.offset(op, right), left)
        } else {
            self.either(left, other)
        }
    }

    fn assignment(&mut self, expr: &'p Expr, target: &'p Expr) -> Slot {
        let (address, key) = self.address(target);
        self.graph.flow(address, Slot::WRITTEN);
        let value = if let ExprKind::Assign(_, value) = &expr.kind {
            self.value(value)
        } else if let ExprKind::Update { op, value, .. } = &expr.kind {
            let old = self.read(address, key, &target.ty);
            self.arithmetic(*op, &target.ty, old, value)
        } else {
            let old = self.read(address, key, &target.ty);
            let lowers = matches!(expr.kind, ExprKind::Step { by: -1, .. });
            let offset = if lowers { Offset::JustBack } else { Offset::Forward };
            self.moved(if target.ty.is_pointer() { offset } else { Offset::None }, old)
        };
        self.assign(address, key, &target.ty, value);
        let stored = self.read(address, key, &target.ty);
        self.values.entry(target.id).or_default().push(stored);
        value
    }

    fn address(&mut self, place: &'p Expr) -> (Slot, Key) {
        let address = match &place.kind {
            ExprKind::Var(var) => self.var(*var),
            ExprKind::String(_) => self.graph.address(Location::LITERAL),
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Index(pointer, index) => {
                self.value(index);
                self.displace(
                    Some(&place.ty).filter(|_| self.program.constant_int(index) != Some(0)),
                );
                self.value(pointer)
            }
            ExprKind::Member { base, record, .. } => {
                let (address, _) = self.address(base);
                self.pun_in_union(address, *record, &place.ty);
                address
            }
            ExprKind::Compound(init) => {
                let address = self.object(Object::Heap(place.id));
                self.initialise(address, None, &place.ty, init);
                address
            }
            // The value of a struct is where it lies.
            ExprKind::Int(_)
            | ExprKind::Float { .. }
            | ExprKind::Named(..)
            | ExprKind::SizeOf(_)
            | ExprKind::Function(_)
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
            | ExprKind::Opaque(..) => self.value(place),
        };
        let referred =
            if self.survey.may_be_reference(place) { self.unknown() } else { Slot::EMPTY };
        (self.either(address, referred), self.key_at(place))
    }

    /// Notes that values of this type are the elements of an array.
    fn displace(&mut self, element: Option<&Type>) {
        element.and_then(record_in).inspect(|&record| self.graph.displace(self.program, record));
    }

    fn pun_in_union(&mut self, address: Slot, record: RecordId, member: &Type) {
        let Record { is_union, fields, .. } = &self.program[record];
        if *is_union && record_in(member).is_some() {
            self.graph.watch(address, Watch::Collapse);
        }
        if *is_union
            && self.is_unfollowed(member)
            && !fields.iter().all(|it| self.is_unfollowed(&it.ty))
        {
            self.pun(address);
        }
    }

    /// How `op` with this operand moves a pointer.
    pub fn offset(&self, op: BinaryOp, operand: &Expr) -> Offset {
        self.offsets.of(self.program, op, operand)
    }

    fn offset_in(&self, place: &Expr) -> Offset {
        if let ExprKind::Member { base, .. } = &place.kind {
            return self.offset_in(base);
        }
        let ExprKind::Index(_, index) = &place.kind else { return Offset::None };
        self.offset(BinaryOp::Add, index)
    }

    /// The address of `place`, which lies in the objects at `whole`. A member that can hold a
    /// pointer gets a location of its own, so that `f(&s->member)` leaves the others alone.
    fn member_address(&mut self, place: &Expr, whole: Slot) -> Slot {
        let (ExprKind::Member { .. }, inner) = (&place.kind, place.ty.innermost()) else {
            return whole;
        };
        let mark = if self.is_later_member(place) {
            self.graph.address(Location::MEMBER)
        } else {
            Slot::EMPTY
        };
        match self.key_at(place) {
            Some(Via::Field(field)) if inner.is_scalar() && self.carries(inner) => {
                *self.members.entry((whole, field)).or_insert_with(|| {
                    let member = self.graph.new_slot();
                    self.graph.watch(whole, Watch::Member(field, member));
                    member
                })
            }
            Some(_) | None => self.either(whole, mark),
        }
    }

    fn is_later_member(&self, place: &Expr) -> bool {
        matches!(&place.kind, ExprKind::Member { base, field, .. } if *field > 0 || self.is_later_member(base))
    }

    pub fn key_at(&self, place: &Expr) -> Key {
        if let Some((record, field)) = nearest_field(place) {
            self.key(record, field)
        } else {
            (matches!(place.kind, ExprKind::Deref(_)) && place.ty.is_scalar())
                .then_some(Via::Scalar)
        }
    }

    fn key(&self, record: RecordId, field: usize) -> Key {
        (!self.program[record].is_union).then_some(Via::Field((record, field)))
    }

    fn read(&mut self, address: Slot, key: Key, ty: &Type) -> Slot {
        if matches!(ty, Type::Record(_) | Type::Array(..) | Type::Function(_)) {
            address
        } else if self.carries(ty) {
            self.load(address, key)
        } else {
            Slot::EMPTY
        }
    }

    pub fn assign(&mut self, address: Slot, key: Key, ty: &Type, value: Slot) {
        if matches!(ty, Type::Record(_)) {
            let mut keys = Vec::new();
            self.keys_in(ty, None, &mut keys);
            for key in keys {
                let member = self.load(value, key);
                self.store(address, key, member);
            }
        } else if !ty.is_array() && self.carries(ty) {
            self.store(address, key, value);
        }
    }

    fn keys_in(&self, ty: &Type, key: Key, keys: &mut Vec<Key>) {
        if let Type::Record(id) = ty.innermost() {
            for (index, field) in self.program[*id].fields.iter().enumerate() {
                self.keys_in(&field.ty, self.key(*id, index), keys);
            }
        } else if self.carries(ty.innermost()) && !keys.contains(&key) {
            keys.push(key);
        }
    }

    /// Whether values of this type are followed.
    pub fn carries(&self, ty: &Type) -> bool {
        match ty {
            Type::Void | Type::Bool | Type::Float(_) => false,
            Type::Int(int) => matches!(int.bytes, 1 | 8),
            Type::Pointer(_)
            | Type::Array(..)
            | Type::Record(_)
            | Type::Function(_)
            | Type::Unknown(_) => true,
        }
    }

    pub fn copy(&mut self, to: Slot, from: Slot) {
        let value = self.load(from, None);
        self.store(to, None, value);
    }

    pub fn load(&mut self, address: Slot, key: Key) -> Slot {
        *self.loads.entry((address, key)).or_insert_with(|| {
            let value = self.graph.new_slot();
            self.graph.watch(address, Watch::Load(key, value));
            value
        })
    }

    pub fn store(&mut self, address: Slot, key: Key, value: Slot) {
        if value != Slot::EMPTY && self.stores.insert((address, key, value)) {
            self.graph.watch(address, Watch::Store(key, value));
        }
    }

    pub fn either(&mut self, first: Slot, second: Slot) -> Slot {
        if first == Slot::EMPTY || second == Slot::EMPTY || first == second {
            return if first == Slot::EMPTY { second } else { first };
        }
        *self.unions.entry((first, second)).or_insert_with(|| {
            let both = self.graph.new_slot();
            self.graph.flow(first, both);
            self.graph.flow(second, both);
            both
        })
    }

    pub fn moved(&mut self, offset: Offset, pointer: Slot) -> Slot {
        let marks: &[Location] = match offset {
            Offset::None => &[],
            Offset::Forward => &[Location::MOVED],
            Offset::JustBack => &[Location::SHIFTED],
            Offset::Backward => &[Location::SHIFTED, Location::MOVED],
            Offset::Any => &[Location::STRAY],
            Offset::FarBack => &[Location::STRAY, Location::LOWERED],
        };
        marks.iter().fold(pointer, |pointer, mark| self.either(pointer, self.graph.address(*mark)))
    }

    pub fn unknown(&self) -> Slot {
        self.graph.address(Location::UNKNOWN)
    }

    pub fn var(&mut self, var: VarId) -> Slot {
        self.object(Object::Var(var))
    }

    /// The address of an object. Each context has its own automatic variables.
    pub fn object(&mut self, object: Object) -> Slot {
        let is_own = matches!(object, Object::Var(var) if self.program[var].storage.is_automatic());
        let key = (object, if is_own { self.context.number } else { 0 });
        let location = self.locations.entry(key);
        let location = *location.or_insert_with(|| self.graph.new_location((object, 0)));
        self.graph.address(location)
    }
}
