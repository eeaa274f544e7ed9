//! What a piece of code, with everything that it calls, may write.

mod purity;

use std::sync::OnceLock;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use purity::{hidden_lengths, is_pure, only_reads};

use super::calls::{CallGraph, reduction_code};
use super::facts::Facts;
use super::library::{self, Mode, Rest, Role, Source, Summary};
use super::may::May;
use super::pointers::{Object, ObjectSet};
use crate::ir::*;

pub struct Effects {
    /// Variables assigned by name, whole or in part.
    pub assigned: FxHashSet<VarId>,
    /// Those of them that a callee assigns.
    pub assigned_in_callees: FxHashSet<VarId>,
    /// The defined functions that it may reach.
    pub callees: IndexSet<FunctionId, FxBuildHasher>,
    /// It holds or calls code whose writes are not known.
    pub is_unbounded: bool,
    /// It calls the library, which may change its own variables.
    calls_library: bool,
    /// It makes a C++ object that has a destructor.
    ties_destructor: bool,
    /// It does work that only the host can. That marks each object whose end is not written out.
    has_host_work: bool,
    stores: Vec<Store>,
}

/// The effects of each function without those of its callees, once they have been asked for.
pub(super) struct OwnEffects(Vec<OnceLock<Effects>>);

/// All writes to places of one type, or to one field.
struct Store {
    /// `None` for bytes, and for a member of a union.
    ty: Option<Type>,
    field: Option<(RecordId, usize)>,
    through_pointer: bool,
    objects: ObjectSet,
}

impl OwnEffects {
    pub fn new(program: &Program) -> Self {
        OwnEffects(program.functions.iter().map(|_| OnceLock::new()).collect())
    }

    fn of(&self, facts: &Facts, function: FunctionId) -> &Effects {
        self.0[function.0 as usize].get_or_init(|| {
            let mut effects = Effects::none();
            if let Some(definition) = &facts.program[function].definition {
                effects.scan(facts, Node::Stmt(&definition.body), true);
            }
            effects
        })
    }
}

impl Effects {
    fn none() -> Effects {
        Effects {
            assigned: FxHashSet::default(),
            assigned_in_callees: FxHashSet::default(),
            callees: IndexSet::default(),
            is_unbounded: false,
            calls_library: false,
            ties_destructor: false,
            has_host_work: false,
            stores: Vec::new(),
        }
    }

    pub fn of<'p>(facts: &Facts<'p>, code: &[Node<'p>]) -> Effects {
        let mut effects = Effects::none();
        code.iter().for_each(|node| effects.scan(facts, *node, false));
        let (mut scanned, mut stores) = (0, Vec::new());
        while let Some(&callee) = effects.callees.get_index(scanned) {
            scanned += 1;
            if facts.program.is_drafted(callee) {
                let body = facts.program[callee].definition.iter().map(|it| Node::Stmt(&it.body));
                body.for_each(|body| effects.scan(facts, body, true));
                continue;
            }
            let own = facts.effects.of(facts, callee);
            effects.assigned.extend(&own.assigned);
            effects.assigned_in_callees.extend(&own.assigned_in_callees);
            effects.callees.extend(&own.callees);
            effects.is_unbounded |= own.is_unbounded;
            effects.calls_library |= own.calls_library;
            effects.ties_destructor |= own.ties_destructor;
            effects.has_host_work |= own.has_host_work;
            stores.extend(&own.stores);
        }
        effects.is_unbounded |= effects.ties_destructor && effects.has_host_work;
        effects.add_all(stores);
        effects
    }

    /// Whether `var` may change other than by an assignment that names it.
    pub fn may_write_through_pointer(&self, facts: &Facts, var: VarId) -> bool {
        let declared = &facts.program[var];
        let is_reachable = facts.pointers.is_address_taken(var);
        if self.is_unbounded
            && !declared.is_const
            && (is_reachable || !declared.storage.is_automatic())
        {
            return true;
        }
        let is_stream = matches!(declared.ty.element(), Some(Type::Unknown(_) | Type::Record(_)));
        let is_library_s = declared.is_system && !declared.storage.is_automatic();
        let object = facts.pointers.of_var(var);
        let mut stores = self.stores.iter().filter(|store| store.through_pointer);
        (self.calls_library && is_library_s && !is_stream)
            || is_reachable && stores.any(|it| it.may_hit(facts, Some(&declared.ty), None, &object))
    }

    /// Whether `place` may change.
    pub fn may_write(&self, facts: &Facts, place: &Expr) -> bool {
        let objects = facts.pointers.objects_of(place);
        let (ty, field) = (type_of(facts.program, place), field_of(facts, place));
        self.is_unbounded || self.stores.iter().any(|it| it.may_hit(facts, ty, field, &objects))
    }

    /// Whether any part of `objects` may change.
    pub fn may_change(&self, objects: &ObjectSet) -> bool {
        self.is_unbounded || self.stores.iter().any(|it| it.objects.may_overlap(objects))
    }

    fn scan<'p>(&mut self, facts: &Facts<'p>, code: Node<'p>, in_callee: bool) {
        code.walk(&mut |node| {
            if let Some(opaque) = node.as_opaque() {
                self.assigned.extend(&opaque.vars);
                self.is_unbounded = true;
            }
            match node {
                Node::Expr(expr) => self.scan_expr(facts, expr, in_callee),
                Node::Stmt(stmt) => {
                    let combiners = stmt.as_construct().into_iter().flat_map(reduction_code);
                    self.is_unbounded |= combiners.into_iter().any(|it| reaches_out(facts, it));
                }
            }
            true
        });
    }

    fn scan_expr(&mut self, facts: &Facts, expr: &Expr, in_callee: bool) {
        if let Some(place) = expr.written_place() {
            let named = place.enclosing_var();
            self.assigned.extend(named);
            self.assigned_in_callees.extend(named.filter(|_| in_callee));
            let objects = facts.pointers.objects_of(place);
            self.add(
                type_of(facts.program, place),
                field_of(facts, place),
                named.is_none(),
                &objects,
            );
        }
        self.is_unbounded |= hidden_lengths(expr).any(|it| !only_reads(facts.program, it));
        let ExprKind::Call(_, args) = &expr.kind else { return };
        // A rewrite names the function, whatever the call that it has copied may reach.
        let named = expr.as_call().map(|(callee, _)| callee);
        let named =
            named.filter(|it| facts.program.is_drafted(*it) || facts.calls.targets(expr) != [*it]);
        self.is_unbounded |= match named {
            Some(callee) => library::is_unseen(&facts.program[callee]),
            None => {
                expr.as_call().is_none() || matches!(facts.calls.all_targets(expr), May::Anything)
            }
        };
        for &callee in if named.is_some() { named.as_slice() } else { facts.calls.targets(expr) } {
            let name = &*facts.program[callee].name;
            self.has_host_work |= name == "__omp2gpu_reads";
            if name == "__omp2gpu_at_end" {
                self.ties_destructor = true;
            } else if let Some(summary) = library::summary_of(&facts.program[callee]) {
                let is_spelled_out = facts.program[callee].definition.is_some();
                self.is_unbounded |= summary.callback.is_some() && !is_spelled_out;
                self.callees.extend(facts.calls.callbacks(expr).iter().filter(|_| is_spelled_out));
                self.scan_library_call(facts, summary, args);
            } else if facts.program[callee].definition.is_some() {
                self.callees.insert(callee);
            }
        }
    }

    fn scan_library_call(&mut self, facts: &Facts, summary: &Summary, args: &[Expr]) {
        let pointers = &facts.pointers;
        let ends_numbers = args
            .first()
            .and_then(|it| it.without_casts().ty.element())
            .is_some_and(Type::is_scalar)
            || args.len() == super::device::SPLICE_ARGUMENTS;
        self.calls_library |= summary.role != Role::Pure;
        self.is_unbounded |=
            summary.role == Role::Destroys && facts.has_active_destructors && !ends_numbers;
        let uses = summary.uses_through(args).into_iter().filter(|used| used.mode != Mode::Read);
        let mut written = uses.map(|used| pointers.targets(&args[used.argument])).collect_vec();
        let tables = summary.follows.iter().filter_map(|&at| args.get(at));
        written.extend(tables.map(|table| pointers.contents(&pointers.targets(table))));
        written.extend(
            (summary.rest == Rest::Listed(Mode::Write)).then(|| pointers.variadic_targets()),
        );
        // Printing, and asking for the thread's number, let no transfer go on.
        let may_deliver = summary.role != Role::Pure
            && summary.result != Source::Count
            && !matches!(summary.rest, Rest::Printed(_))
            || summary.stream.is_some();
        written.extend(may_deliver.then(|| pointers.retained()));
        written.iter().filter(|it| !it.is_empty()).for_each(|it| self.add(None, None, true, it));
    }

    /// One union for each kind of store, since growing a large set bit by bit is quadratic.
    fn add_all(&mut self, stores: Vec<&Store>) {
        let kinds = stores.into_iter().into_group_map_by(|it| (it.field, it.through_pointer));
        for ((field, through_pointer), mut stores) in kinds {
            while let Some(Store { ty, .. }) = stores.first().copied() {
                let alike = stores.extract_if(.., |store| store.ty == *ty);
                let objects = ObjectSet::union(alike.map(|store| &store.objects));
                self.add(ty.as_ref(), field, through_pointer, &objects);
            }
        }
    }

    fn add(
        &mut self,
        ty: Option<&Type>,
        field: Option<(RecordId, usize)>,
        through_pointer: bool,
        objects: &ObjectSet,
    ) {
        let is_bytes = |ty: &&Type| matches!(ty, Type::Int(int) if int.bytes == 1);
        let ty = ty.filter(|ty| !is_bytes(ty) || field.is_some()).cloned();
        let same = |store: &&mut Store| {
            (&store.ty, store.field, store.through_pointer) == (&ty, field, through_pointer)
        };
        match self.stores.iter_mut().find(same) {
            Some(store) => store.objects.extend(objects),
            None => {
                self.stores.push(Store { ty, field, through_pointer, objects: objects.clone() })
            }
        }
    }
}

impl Store {
    /// Whether it may change a place of this type, or this field, in `objects`.
    fn may_hit(
        &self,
        facts: &Facts,
        ty: Option<&Type>,
        field: Option<(RecordId, usize)>,
        objects: &ObjectSet,
    ) -> bool {
        if !self.objects.may_overlap(objects) {
            return false;
        }
        let (Some(stored), Some(loaded)) = (&self.ty, ty.map(Type::innermost)) else { return true };
        if !stored.is_scalar() {
            return true;
        }
        let is_other_field = field.is_some() && self.field != field;
        if !is_other_field && (!loaded.is_scalar() || are_compatible(facts.program, stored, loaded))
        {
            return true;
        }
        // A table of rows often shares a block with the rows, and only a word can replace a pointer.
        let is_word = stored.is_pointer() || matches!(stored, Type::Int(int) if int.bytes == 8);
        let seen_as = |ty: &Type, field: Option<(RecordId, usize)>| {
            field.map_or(ty.clone(), |(record, _)| Type::Record(record))
        };
        let (stored, seen) = (seen_as(stored, self.field), seen_as(loaded, field));
        (is_word || !loaded.is_pointer())
            && stored != seen
            && (facts
                .pointers
                .puns()
                .may_meet(facts.program, [(&stored, &self.objects), (&seen, objects)])
                || !facts.has_strict_aliasing
                    && [&self.objects, objects].iter().any(|it| it.contains(Object::Unknown)))
    }
}

/// Whether C lets a store of one scalar type change an object of another.
fn are_compatible(program: &Program, stored: &Type, loaded: &Type) -> bool {
    let are_alike = stored == loaded
        || (stored.is_pointer() && loaded.is_pointer())
        || matches!((stored, loaded), (Type::Int(a), Type::Int(b)) if a.bytes == b.bytes);
    are_alike || program.size_of(loaded) == Some(1)
}

/// `None` for a part of a union, which may be used as any type.
fn type_of<'p>(program: &Program, place: &'p Expr) -> Option<&'p Type> {
    let mut part = place;
    loop {
        if let ExprKind::Member { base, record, .. } = &part.kind {
            part = (!program[*record].is_union).then_some(base)?;
        } else if let ExprKind::Index(pointer, _) | ExprKind::Deref(pointer) = &part.kind
            && let ExprKind::Decay(array) = &pointer.kind
        {
            part = array;
        } else {
            return Some(&place.ty);
        }
    }
}

/// The field that `place` is, if nothing but that field's name can reach it.
fn field_of(facts: &Facts, place: &Expr) -> Option<(RecordId, usize)> {
    let ExprKind::Member { record, field, .. } = place.kind else { return None };
    type_of(facts.program, place)?;
    (!facts.pointers.is_field_address_taken(record, field)).then_some((record, field))
}

/// Whether the code of a declared reduction may change more than the values that it combines.
fn reaches_out(facts: &Facts, code: &Expr) -> bool {
    let is_own = |var: VarId| facts.program[var].storage.is_automatic();
    let mut called = Vec::new();
    Node::Expr(code).each_expr(|expr| called.extend(facts.calls.targets(expr)));
    let callees = facts.calls.with_all_callees(&called).into_iter();
    let bodies =
        callees.flat_map(|it| &facts.program[it].definition).map(|it| Node::Stmt(&it.body));
    bodies.chain([Node::Expr(code)]).any(|part| !assigned_in(part).into_iter().all(is_own))
}

/// Whether any destructor, with all that it calls, may change more than its object's own members.
pub(super) fn has_active_destructors(program: &Program, calls: &CallGraph) -> bool {
    let destructors = program.all_functions().filter(|(_, it)| it.is_destructor);
    let destructors = destructors.map(|(id, _)| id).collect_vec();
    let is_active = |id: FunctionId| {
        let function = &program[id];
        let Some(definition) = &function.definition else {
            return library::summary_of(function).is_none_or(|it| {
                it.rest == Rest::Written || it.uses.iter().any(|used| used.mode != Mode::Read)
            });
        };
        let this = definition.params.first().filter(|_| function.is_destructor);
        let is_own = |place: &Expr| {
            place.enclosing_var().is_some_and(|var| program[var].storage.is_automatic())
                || matches!(&place.kind, ExprKind::Member { base, .. }
                    if matches!(&base.kind, ExprKind::Deref(it) if this.is_some() && it.as_var().as_ref() == this))
        };
        let mut found = false;
        Node::Stmt(&definition.body).walk(&mut |node| {
            found |= node.as_opaque().is_some()
                || matches!(node, Node::Expr(it) if !it.written_place().is_none_or(is_own));
            !found
        });
        found
    };
    program.vars.iter().any(|var| var.ends_unseen && !var.ty.has_cleanup())
        || calls.with_all_callees(&destructors).into_iter().any(is_active)
}

/// The variables that `code` itself assigns, whole or in part.
pub fn assigned_in(code: Node) -> FxHashSet<VarId> {
    let mut assigned = FxHashSet::default();
    code.walk(&mut |node| {
        assigned.extend(node.as_opaque().iter().flat_map(|opaque| &opaque.vars));
        if let Node::Expr(expr) = node {
            assigned.extend(expr.written_place().and_then(Expr::enclosing_var));
        }
        true
    });
    assigned
}

/// What a function gives to one of its variables. A step or an update stands for itself.
pub fn values_of(body: &Stmt, var: VarId) -> Vec<&Expr> {
    let mut values = Vec::new();
    Node::Stmt(body).walk(&mut |node| {
        if let Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) = node {
            let inits = vars.iter().filter(|it| it.var == var).flat_map(|it| &it.init);
            inits.for_each(|init| init.each_value(&mut |value| values.push(value)));
        } else if let Node::Expr(write) = node
            && write.written_place().and_then(Expr::as_var) == Some(var)
        {
            values.push(if let ExprKind::Assign(_, value) = &write.kind { value } else { write });
        }
        true
    });
    values
}

/// The variables that `code` itself declares.
pub fn declared_in(code: Node) -> FxHashSet<VarId> {
    let mut declared = FxHashSet::default();
    code.each_stmt(|stmt| {
        if let StmtKind::Decl(vars) = &stmt.kind {
            declared.extend(vars.iter().map(|each| each.var));
        }
    });
    declared
}
