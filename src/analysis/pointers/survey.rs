//! What the points-to analysis needs to know beforehand, all read off the syntax.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::library;
use crate::sema::ir::*;

/// A function is analysed anew at each call if, with those that it calls so, it has no more nodes.
const MOST_COPIED_NODES: usize = 600;
/// Sets grow with each copy, so past this many only the smallest wrappers are still copied.
const MOST_COPIES: u32 = 2000;
const ALWAYS_COPIED_NODES: usize = 30;

#[derive(Default)]
pub(super) struct Survey {
    pub addressed_vars: FxHashSet<VarId>,
    pub addressed_fields: FxHashSet<(RecordId, usize)>,
    /// Units whose external names unseen code may use.
    pub open_units: FxHashSet<UnitId>,
    /// `Some` for the functions that are analysed anew at each call.
    wrappers: FxHashMap<FunctionId, Option<Wrapper>>,
    negative: FxHashSet<Holder>,
}

#[derive(Clone, Copy)]
struct Wrapper {
    nodes: usize,
    allocates: bool,
}

/// Something that holds an integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Var(VarId),
    Field(RecordId, usize),
    Result(FunctionId),
}

impl Survey {
    pub fn new(program: &Program) -> Self {
        let mut survey = Survey::default();
        let mut assignments = Vec::new();
        let mut calling_unseen = FxHashSet::default();
        for (id, function) in program.all_functions() {
            let Some(definition) = &function.definition else { continue };
            survey.wrapper(program, id, 0);
            survey.note_addresses(Node::Stmt(&definition.body));
            note_assignments(program, id, &definition.body, &mut assignments);
            if mentions_unseen(program, definition.unit, Node::Stmt(&definition.body)) {
                calling_unseen.insert(definition.unit);
            }
        }
        for (id, var) in program.all_vars() {
            let Some(init) = &var.init else { continue };
            init.each_value(&mut |value| {
                survey.note_addresses(Node::Expr(value));
                assignments.push((Holder::Var(id), value));
                calling_unseen
                    .extend(var.unit.filter(|&it| mentions_unseen(program, it, Node::Expr(value))));
            });
        }
        survey.open_units = open_units(program, &calling_unseen);
        survey.find_negatives(program, assignments);
        survey
    }

    /// Whether to analyse `function` anew, after so many `copies` of functions and allocations.
    pub fn is_wrapper(&self, function: FunctionId, copies: u32) -> bool {
        let wrapper = self.wrappers.get(&function).copied().flatten();
        wrapper.is_some_and(|wrapper| copies < MOST_COPIES || wrapper.nodes <= ALWAYS_COPIED_NODES)
    }

    /// Whether an offset that is added to a pointer has a negative or subtracted term.
    pub fn may_lower(&self, program: &Program, offset: &Expr) -> bool {
        self.has_negative_term(program, offset, true)
    }

    /// `n - 1` is how loops start and end, so it counts only if `strict`: in an offset itself.
    fn has_negative_term(&self, program: &Program, value: &Expr, strict: bool) -> bool {
        if let Some(constant) = program.constant_int(value) {
            return IntType::LONG.wrap(constant) < 0;
        }
        let negative = |operand: &Expr| self.has_negative_term(program, operand, strict);
        match &value.kind {
            ExprKind::Unary(op, _) => *op != UnaryOp::Not,
            ExprKind::Binary(BinaryOp::Sub, left, right) => {
                strict || program.constant_int(right).is_none() || negative(left)
            }
            ExprKind::Binary(op, left, right) => {
                !op.is_comparison() && (negative(left) || negative(right))
            }
            ExprKind::Conditional(_, then, otherwise) => negative(then) || negative(otherwise),
            ExprKind::Cast { value, .. }
            | ExprKind::Comma(_, value)
            | ExprKind::Assign(_, value) => negative(value),
            _ => holder(value).is_some_and(|holder| self.negative.contains(&holder)),
        }
    }

    fn find_negatives(&mut self, program: &Program, mut open: Vec<(Holder, &Expr)>) {
        open.retain(|(_, value)| value.ty.is_integer());
        loop {
            let before = self.negative.len();
            open.retain(|&(holder, value)| {
                let is_negative = self.has_negative_term(program, value, false);
                self.negative.extend(is_negative.then_some(holder));
                !is_negative
            });
            if self.negative.len() == before {
                return;
            }
        }
    }

    fn note_addresses(&mut self, code: Node) {
        let mut subscripted = FxHashSet::default();
        code.each_expr(|expr| match &expr.kind {
            ExprKind::Index(pointer, _) | ExprKind::Deref(pointer) => {
                if matches!(pointer.kind, ExprKind::Decay(_)) {
                    subscripted.insert(pointer.id);
                }
            }
            ExprKind::AddressOf(place) | ExprKind::Decay(place)
                if !subscripted.contains(&expr.id) =>
            {
                self.addressed_vars.extend(place.enclosing_var());
                self.addressed_fields.extend(nearest_field(place));
            }
            _ => {}
        });
    }

    fn wrapper(&mut self, program: &Program, id: FunctionId, depth: usize) -> Option<Wrapper> {
        if let Some(&known) = self.wrappers.get(&id) {
            return known;
        }
        // A recursive call finds this entry.
        self.wrappers.insert(id, None);
        let function = &program[id];
        let definition = function.definition.as_ref().filter(|_| depth < 32)?;
        let mut found = Wrapper { nodes: 0, allocates: false };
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
        let hands_out = program.holds_pointer(&function.signature.result)
            || (found.allocates && definition.params.iter().any(|&at| program[at].ty.is_pointer()));
        let wrapper = (hands_out && found.nodes <= MOST_COPIED_NODES).then_some(found);
        self.wrappers.insert(id, wrapper);
        wrapper
    }
}

fn nearest_field(place: &Expr) -> Option<(RecordId, usize)> {
    match &place.kind {
        ExprKind::Member { record, field, .. } => Some((*record, *field)),
        ExprKind::Index(pointer, _) | ExprKind::Deref(pointer) => match &pointer.kind {
            ExprKind::Decay(array) => nearest_field(array),
            _ => None,
        },
        _ => None,
    }
}

fn holder(expr: &Expr) -> Option<Holder> {
    let field = nearest_field(expr).map(|(record, field)| Holder::Field(record, field));
    let result = || expr.as_call().map(|(function, _)| Holder::Result(function));
    field.or_else(|| expr.enclosing_var().map(Holder::Var)).or_else(result)
}

fn note_assignments<'p>(
    program: &'p Program,
    function: FunctionId,
    body: &'p Stmt,
    found: &mut Vec<(Holder, &'p Expr)>,
) {
    Node::Stmt(body).walk(&mut |node| {
        match node {
            Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) => {
                for Declared { var, init } in vars {
                    let mut note = |value| found.push((Holder::Var(*var), value));
                    init.iter().for_each(|init| init.each_value(&mut note));
                }
            }
            Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) => {
                found.push((Holder::Result(function), value));
            }
            Node::Expr(Expr {
                kind: ExprKind::Assign(target, value) | ExprKind::Update { target, value, .. },
                ..
            }) => found.extend(holder(target).map(|holder| (holder, &**value))),
            Node::Expr(expr) => {
                if let Some((callee, args)) = expr.as_call() {
                    let params = program[callee].definition.iter().flat_map(|it| &it.params);
                    found.extend(params.map(|&param| Holder::Var(param)).zip(args));
                }
            }
            Node::Stmt(_) => {}
        }
        true
    });
}

fn mentions_unseen(program: &Program, unit: UnitId, code: Node) -> bool {
    let is_unseen = |id: FunctionId| !program[id].is_system && program[id].definition.is_none();
    let mut found = false;
    code.walk(&mut |node| {
        found |= match node {
            Node::Expr(Expr { kind: ExprKind::Function(id), .. }) => is_unseen(*id),
            Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. })
            | Node::Stmt(Stmt { kind: StmtKind::Opaque(opaque), .. }) => {
                (opaque.calls_unknown && !opaque.is_assembly() && !program[unit].knows_all_callees)
                    || opaque.functions.iter().copied().any(is_unseen)
            }
            _ => false,
        };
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
