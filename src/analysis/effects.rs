//! What a piece of code, with everything that it calls, may write.

use std::sync::OnceLock;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::facts::Facts;
use super::library;
use super::pointers::ObjectSet;
use crate::sema::ir::{
    Expr, ExprKind, FunctionId, Node, Opaque, Program, RecordId, StmtKind, Type, VarId,
};

#[derive(Default)]
pub struct Effects {
    /// Variables assigned by name, whole or in part.
    pub assigned: FxHashSet<VarId>,
    /// Those of them that a callee assigns.
    pub assigned_in_callees: FxHashSet<VarId>,
    /// The defined functions that it may reach.
    pub callees: IndexSet<FunctionId, FxBuildHasher>,
    /// It holds or calls code whose writes are not known.
    pub is_unbounded: bool,
    stores: Vec<Store>,
}

/// The effects of each function without those of its callees, once they have been asked for.
pub(super) struct OwnEffects(Vec<OnceLock<Effects>>);

/// All writes to places of one type, or to one field.
struct Store {
    /// `None` for bytes.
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
            let mut effects = Effects::default();
            if let Some(definition) = &facts.program[function].definition {
                effects.scan(facts, Node::Stmt(&definition.body), true);
            }
            effects
        })
    }
}

impl Effects {
    pub fn of<'p>(facts: &Facts<'p>, code: &[Node<'p>]) -> Effects {
        let mut effects = Effects::default();
        code.iter().for_each(|node| effects.scan(facts, *node, false));
        let (mut scanned, mut stores) = (0, Vec::new());
        while let Some(&callee) = effects.callees.get_index(scanned) {
            let own = facts.effects.of(facts, callee);
            effects.assigned.extend(&own.assigned);
            effects.assigned_in_callees.extend(&own.assigned_in_callees);
            effects.callees.extend(&own.callees);
            effects.is_unbounded |= own.is_unbounded;
            stores.extend(&own.stores);
            scanned += 1;
        }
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
        let object = facts.pointers.of_var(var);
        is_reachable
            && self.stores.iter().filter(|store| store.through_pointer).any(|store| {
                store.objects.may_overlap(&object) && store.may_hit(facts.program, &declared.ty)
            })
    }

    /// Whether `place` may change.
    pub fn may_write(&self, facts: &Facts, place: &Expr) -> bool {
        let objects = facts.pointers.objects_of(place);
        let field = field_of(facts, place);
        let misses_field = |store: &Store| {
            field.is_some()
                && store.field != field
                && store.ty.as_ref().is_some_and(Type::is_scalar)
        };
        self.is_unbounded
            || self.stores.iter().any(|store| {
                store.objects.may_overlap(&objects)
                    && store.may_hit(facts.program, &place.ty)
                    && !misses_field(store)
            })
    }

    fn scan<'p>(&mut self, facts: &Facts<'p>, code: Node<'p>, in_callee: bool) {
        code.walk(&mut |node| {
            match node {
                Node::Expr(expr) => self.scan_expr(facts, expr, in_callee),
                Node::Stmt(stmt) => {
                    if let StmtKind::Opaque(opaque) = &stmt.kind {
                        self.scan_opaque(opaque);
                    }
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
            self.add(Some(&place.ty), field_of(facts, place), named.is_none(), &objects);
        }
        match &expr.kind {
            ExprKind::Opaque(opaque, _) => self.scan_opaque(opaque),
            ExprKind::Call(_, args) => {
                self.is_unbounded |= expr.as_call().is_none();
                for &callee in facts.calls.targets(expr) {
                    self.scan_call(facts, callee, args);
                }
            }
            _ => {}
        }
    }

    fn scan_call(&mut self, facts: &Facts, callee: FunctionId, args: &[Expr]) {
        let function = &facts.program[callee];
        if function.definition.is_some() {
            self.callees.insert(callee);
        } else if !function.is_system {
            self.is_unbounded = true;
        } else if !library::is_pure(&function.name) {
            let Some(summary) = library::summary_of(function) else {
                self.is_unbounded |= args.iter().any(|arg| facts.program.holds_pointer(&arg.ty));
                return;
            };
            self.is_unbounded |= summary.callback.is_some();
            for used in
                summary.uses_through(args).iter().filter(|used| used.mode != library::Mode::Read)
            {
                self.add(None, None, true, &facts.pointers.targets(&args[used.argument]));
            }
        }
    }

    fn scan_opaque(&mut self, opaque: &Opaque) {
        self.assigned.extend(&opaque.vars);
        self.is_unbounded = true;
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
    /// C lets a store change only objects of its own type, unless it stores bytes.
    fn may_hit(&self, program: &Program, ty: &Type) -> bool {
        match (self.ty.as_ref(), ty.innermost()) {
            (Some(Type::Int(a)), Type::Int(b)) => a.bytes == b.bytes || b.bytes == 1,
            (Some(Type::Float(a)), Type::Float(b)) => a == b,
            (Some(Type::Pointer(_)), Type::Pointer(_)) | (Some(Type::Bool), Type::Bool) => true,
            (Some(stored), loaded) if stored.is_scalar() && loaded.is_scalar() => {
                program.size_of(loaded) == Some(1)
            }
            _ => true,
        }
    }
}

/// The field that `place` is, if nothing but that field's name can reach it.
fn field_of(facts: &Facts, place: &Expr) -> Option<(RecordId, usize)> {
    match place.kind {
        ExprKind::Member { record, field, .. } => (!facts.program[record].is_union
            && !facts.pointers.is_field_address_taken(record, field))
        .then_some((record, field)),
        _ => None,
    }
}

/// The variables that `code` itself assigns, whole or in part.
pub fn assigned_in(code: Node) -> FxHashSet<VarId> {
    let mut assigned = FxHashSet::default();
    code.walk(&mut |node| {
        match node {
            Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. }) => {
                assigned.extend(&opaque.vars)
            }
            Node::Expr(expr) => assigned.extend(expr.written_place().and_then(Expr::enclosing_var)),
            Node::Stmt(stmt) => {
                if let StmtKind::Opaque(opaque) = &stmt.kind {
                    assigned.extend(&opaque.vars);
                }
            }
        }
        true
    });
    assigned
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

/// Whether evaluating `expr` twice, or not at all, is as good as once.
pub fn is_pure(program: &Program, expr: &Expr) -> bool {
    !Node::Expr(expr).any_expr(|part| match &part.kind {
        ExprKind::Call(..) => part.as_call().is_none_or(|(callee, _)| {
            !program[callee].is_system || !library::is_pure(&program[callee].name)
        }),
        ExprKind::Opaque(..) | ExprKind::Block(_) => true,
        _ => part.written_place().is_some(),
    })
}

/// The same, also for calls of the program's functions that change nothing but their own variables.
pub fn only_reads(program: &Program, expr: &Expr) -> bool {
    const DEEPEST_CALL: u32 = 3;
    fn acts(program: &Program, code: Node, depth: u32) -> bool {
        code.any_expr(|part| {
            match (
                part.written_place(),
                part.as_call().and_then(|(callee, _)| program[callee].definition.as_ref()),
            ) {
                (Some(place), _) => {
                    depth == 0
                        || place
                            .enclosing_var()
                            .is_none_or(|var| !program[var].storage.is_automatic())
                }
                (_, Some(callee)) => {
                    depth == DEEPEST_CALL || acts(program, Node::Stmt(&callee.body), depth + 1)
                }
                _ => match part.as_call() {
                    Some((callee, _)) => {
                        !program[callee].is_system || !library::is_pure(&program[callee].name)
                    }
                    None => matches!(
                        part.kind,
                        ExprKind::Call(..) | ExprKind::Opaque(..) | ExprKind::Block(_)
                    ),
                },
            }
        })
    }
    !acts(program, Node::Expr(expr), 0)
}
