//! What the points-to analysis needs to know beforehand, all read off the syntax.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::puns;
use crate::analysis::calls::reduction_code;
use crate::analysis::library::{self, Mode};
use crate::ir::*;
use crate::source::Language;

/// A function is analysed anew at each call if, with those that it calls so, it has no more nodes.
const MOST_COPIED_NODES: usize = 600;
/// Sets grow with each copy, so past this many only the smallest wrappers are still copied.
const MOST_COPIES: u32 = 2000;
const ALWAYS_COPIED_NODES: usize = 30;
const ALLOCATOR_NODES: usize = 200;

#[derive(Default)]
pub(super) struct Survey {
    pub addressed_vars: FxHashSet<VarId>,
    pub addressed_fields: FxHashSet<(RecordId, usize)>,
    /// Those that an expression names other than to call them.
    pub addressed_functions: FxHashSet<FunctionId>,
    /// The fields of structs that the library may fill.
    pub fields_from_input: FxHashSet<(RecordId, usize)>,
    /// C++ references, and `this`.
    pub references: FxHashSet<VarId>,
    pub has_cxx: bool,
    library_names: std::collections::BTreeSet<&'static str>,
    /// Units whose external names unseen code may use.
    pub open_units: FxHashSet<UnitId>,
    /// Functions that never run. What they pass to the others is ignored.
    pub dead: FxHashSet<FunctionId>,
    /// `Some` for the functions that are analysed anew at each call.
    wrappers: FxHashMap<FunctionId, Option<Wrapper>>,
}

#[derive(Clone, Copy)]
struct Wrapper {
    nodes: usize,
    allocates: bool,
    /// It returns untyped memory, so sharing it would merge objects of all types.
    is_allocator: bool,
}

impl Survey {
    pub fn new(program: &Program) -> Self {
        let mut survey = Survey::default();
        let mut calling_unseen = FxHashSet::default();
        let dead = dead_functions(program);
        for (id, function) in program.all_functions() {
            let Some(definition) = &function.definition else { continue };
            survey.wrapper(program, id, 0);
            survey.note_addresses(program, Node::Stmt(&definition.body));
            if !dead.contains(&id)
                && mentions_unseen(program, definition.unit, Node::Stmt(&definition.body))
            {
                calling_unseen.insert(definition.unit);
            }
        }
        for (id, var) in program.all_vars() {
            let is_this = var.is_register && &*var.name == "this";
            survey.references.extend((var.is_reference || is_this).then_some(id));
            let Some(init) = &var.init else { continue };
            init.each_value(&mut |value| {
                survey.note_addresses(program, Node::Expr(value));
                calling_unseen
                    .extend(var.unit.filter(|&it| mentions_unseen(program, it, Node::Expr(value))));
            });
        }
        for (id, unit) in program.all_units() {
            survey.has_cxx |= unit.language == Language::Cxx;
            let mut named = unit.unparsed.iter().flat_map(|opaque| &opaque.functions);
            calling_unseen.extend(named.any(|&it| library::is_unseen(&program[it])).then_some(id));
        }
        survey.library_names.clone_from(&program.library_names);
        survey.open_units = open_units(program, &calling_unseen);
        if survey.open_units.is_empty() {
            survey.dead = dead;
        }
        survey
    }

    /// Whether `place` may be a C++ reference that was not read, and so stand for any escaped memory.
    pub fn may_be_reference(&self, place: &Expr) -> bool {
        matches!(place.kind, ExprKind::Var(_) | ExprKind::Member { .. })
            && self.is_unread_class(&place.ty)
    }

    /// Whether a type may be any C++ class or reference.
    pub fn is_unread_class(&self, ty: &Type) -> bool {
        self.has_cxx && matches!(ty, Type::Unknown(name) if !self.library_names.contains(&**name))
    }

    /// Whether to analyse `function` anew, after so many `copies` of functions and allocations.
    pub fn is_wrapper(&self, function: FunctionId, copies: u32) -> bool {
        let wrapper = self.wrappers.get(&function).copied().flatten();
        wrapper.is_some_and(|wrapper| {
            let most = if wrapper.is_allocator { ALLOCATOR_NODES } else { ALWAYS_COPIED_NODES };
            copies < MOST_COPIES || wrapper.nodes <= most
        })
    }

    fn note_addresses(&mut self, program: &Program, code: Node) {
        // Arrays that are only subscripted, and functions that are only called.
        let mut used_directly = FxHashSet::default();
        code.each_expr(|expr| {
            if let ExprKind::Index(base, _) | ExprKind::Deref(base) | ExprKind::Call(base, _) =
                &expr.kind
                && matches!(base.kind, ExprKind::Decay(_) | ExprKind::Function(_))
            {
                used_directly.insert(base.id);
            }
            self.note_input(program, expr);
            if used_directly.contains(&expr.id) {
                return;
            }
            if let ExprKind::AddressOf(place) | ExprKind::Decay(place) = &expr.kind {
                self.addressed_vars.extend(place.enclosing_var());
                self.addressed_fields.extend(nearest_field(place));
            } else if let ExprKind::Function(function) = expr.kind {
                self.addressed_functions.insert(function);
            }
        });
    }

    fn note_input(&mut self, program: &Program, call: &Expr) {
        let Some((summary, args)) = library::called(program, call) else { return };
        let filled = summary.uses_through(args).into_iter().filter(|it| it.mode != Mode::Read);
        let filled = filled.filter(|_| summary.passes_data).map(|it| &args[it.argument]);
        let mut types = filled.filter_map(|it| it.without_casts().ty.element()).collect_vec();
        while let Some(ty) = types.pop() {
            let &Type::Record(record) = ty.innermost() else { continue };
            let fields = &program[record].fields;
            self.fields_from_input.extend((0..fields.len()).map(|field| (record, field)));
            types.extend(fields.iter().map(|field| &field.ty));
        }
    }

    fn wrapper(&mut self, program: &Program, id: FunctionId, depth: usize) -> Option<Wrapper> {
        if let Some(&known) = self.wrappers.get(&id) {
            return known;
        }
        // A recursive call finds this entry.
        self.wrappers.insert(id, None);
        let function = &program[id];
        let definition = function.definition.as_ref().filter(|_| depth < 32)?;
        let mut found = Wrapper { nodes: 0, allocates: false, is_allocator: false };
        Node::Stmt(&definition.body).each_expr(|expr| {
            found.nodes += 1;
            let Some((callee, _)) = expr.as_call() else { return };
            let summary = library::summary_of(&program[callee]);
            found.allocates |= summary.is_some_and(|summary| summary.allocates());
            if let Some(inner) = self.wrapper(program, callee, depth + 1) {
                found.nodes += inner.nodes;
                found.allocates |= inner.allocates;
            }
        });
        let result = &function.signature.result;
        found.is_allocator = found.allocates && result.is_pointer() && puns::view(result).is_none();
        let hands_out = program.holds_pointer(&function.signature.result)
            || (found.allocates && definition.params.iter().any(|&at| program[at].ty.is_pointer()));
        let wrapper = (hands_out && found.nodes <= MOST_COPIED_NODES).then_some(found);
        self.wrappers.insert(id, wrapper);
        wrapper
    }
}

/// The field that `place` is, or of which it is an element.
pub(super) fn nearest_field(place: &Expr) -> Option<(RecordId, usize)> {
    if let ExprKind::Index(pointer, _) | ExprKind::Deref(pointer) = &place.kind
        && let ExprKind::Decay(array) = &pointer.kind
    {
        return nearest_field(array);
    }
    let ExprKind::Member { record, field, .. } = place.kind else { return None };
    Some((record, field))
}

/// The functions of a C program that cannot run unless unseen code already does.
fn dead_functions(program: &Program) -> FxHashSet<FunctionId> {
    let note = |code: Node, named: &mut Vec<FunctionId>| {
        code.walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Function(id), .. }) = node {
                named.push(*id);
            }
            named.extend(node.as_opaque().iter().flat_map(|opaque| &opaque.functions));
            true
        });
    };
    // Cleanup functions and declared reductions are called where no expression shows it.
    let mut is_plain = program.units.iter().all(|unit| unit.language == Language::C)
        && !program.vars.iter().any(|var| var.ty.has_cleanup());
    for definition in program.functions.iter().flat_map(|it| &it.definition) {
        Node::Stmt(&definition.body).each_stmt(|stmt| {
            is_plain &= stmt.as_construct().is_none_or(|it| reduction_code(it).is_empty())
        });
    }
    let starts =
        program.all_functions().filter(|(id, it)| program.is_main(*id) || it.runs_unbidden);
    let unparsed = program.units.iter().flat_map(|unit| &unit.unparsed);
    let mut named =
        starts.map(|(id, _)| id).chain(unparsed.flat_map(|it| it.functions.clone())).collect_vec();
    for init in program.vars.iter().flat_map(|var| &var.init) {
        init.each_value(&mut |value| note(Node::Expr(value), &mut named));
    }
    let mut dead: FxHashSet<_> =
        program.all_functions().map(|(id, _)| id).filter(|_| is_plain).collect();
    while let Some(id) = named.pop() {
        if let Some(definition) = program[id].definition.as_ref().filter(|_| dead.remove(&id)) {
            note(Node::Stmt(&definition.body), &mut named);
        }
    }
    dead
}

fn mentions_unseen(program: &Program, unit: UnitId, code: Node) -> bool {
    let is_unseen = |id: &FunctionId| library::is_unseen(&program[*id]);
    let mut found = false;
    code.walk(&mut |node| {
        found |= matches!(node, Node::Expr(Expr { kind: ExprKind::Function(id), .. }) if is_unseen(id))
            || node.as_opaque().is_some_and(|opaque| {
                (opaque.calls_unknown && !program[unit].knows_all_callees)
                    || opaque.functions.iter().any(is_unseen)
            });
        !found
    });
    found
}

fn open_units(program: &Program, calling_unseen: &FxHashSet<UnitId>) -> FxHashSet<UnitId> {
    let linked: FxHashSet<UnitId> =
        program.executables.iter().flat_map(|executable| executable.units.clone()).collect();
    let unused = program.all_units().map(|(id, _)| id).filter(|id| !linked.contains(id));
    let incomplete = program.executables.iter().map(|executable| &executable.units);
    let incomplete = incomplete.filter(|units| units.iter().any(|id| calling_unseen.contains(id)));
    unused.chain(incomplete.flatten().copied()).collect()
}
