//! Which names inserted text may use, and where jumps may bypass it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;
use crate::source::{Language, Span};

/// The names in force at one point of a function.
pub(super) struct Scope<'p> {
    program: &'p Program,
    definition: &'p Definition,
    /// Innermost last.
    pub locals: Vec<VarId>,
    /// Under `default(none)`, only the variables that the region uses itself may be named.
    pub only: Option<FxHashSet<VarId>>,
    declared: FxHashSet<VarId>,
    mentioned: FxHashSet<VarId>,
    fields: FxHashSet<(RecordId, usize)>,
    /// The classes whose member functions the function calls, and which are therefore complete.
    called: FxHashSet<RecordId>,
    constants: FxHashMap<ConstantId, Vec<Span>>,
}

impl<'p> Scope<'p> {
    pub fn new(program: &'p Program, definition: &'p Definition) -> Self {
        let body = Node::Stmt(&definition.body);
        let mut scope = Scope {
            program,
            definition,
            locals: definition.params.clone(),
            only: None,
            declared: crate::analysis::effects::declared_in(body),
            mentioned: vars_in(body),
            fields: FxHashSet::default(),
            called: FxHashSet::default(),
            constants: FxHashMap::default(),
        };
        body.each_expr(|expr| {
            if let ExprKind::Member { record, field, .. } = expr.kind {
                scope.fields.insert((record, field));
            } else if let ExprKind::Named(id, _) = expr.kind {
                scope.constants.entry(id).or_default().push(expr.span());
            } else if let Some((callee, _)) = expr.as_call() {
                scope.called.extend(class_of(program, callee));
            }
        });
        scope
    }

    pub fn names_var(&self, id: VarId) -> bool {
        let var = &self.program[id];
        match var.hidden {
            Some(Hidden::Length { of, .. }) => return self.names_var(of),
            Some(_) => return false,
            None => {}
        }
        let is_listed = self.only.as_ref().is_none_or(|only| only.contains(&id));
        let unit = &self.program[self.definition.unit];
        is_listed
            && !unit.object_macros.contains(&var.name)
            && match self.local_named(&var.name) {
                Some(local) => local == id,
                None => {
                    let is_own = self.is_c()
                        && var.unit == Some(self.definition.unit)
                        && self.precedes(var.span);
                    matches!(var.storage, Storage::Extern | Storage::FileStatic)
                        && !unit.block_names.contains(&var.name)
                        && (is_own || self.mentioned.contains(&id) && !self.declared.contains(&id))
                }
            }
    }

    /// Whether the constant's name stands for it at the start of `at`.
    pub fn names_constant(&self, id: ConstantId, at: Span) -> bool {
        let Constant { name, unit, definition, lasts, .. } = &self.program[id];
        let is_used_there =
            self.constants.get(&id).is_some_and(|uses| uses.iter().any(|it| at.contains(*it)));
        let holds_throughout = *lasts && self.is_c() && self.program[*unit].file == at.file;
        *unit == self.definition.unit
            && definition.is_none_or(|span| span.file != at.file || span.start < at.start)
            && (is_used_there || holds_throughout)
            && self.local_named(name).is_none()
    }

    pub fn is_complete(&self, id: RecordId) -> bool {
        let record = &self.program[id];
        (0..record.fields.len()).any(|field| self.fields.contains(&(id, field)))
            || self.precedes(record.span)
    }

    pub fn names_field(&self, record: RecordId, field: usize) -> bool {
        let Record { kind, fields, span, .. } = &self.program[record];
        let is_call = fields[field].name.as_ref().is_some_and(|name| name.ends_with(')'));
        let is_public = *kind == RecordKind::Struct;
        let macros = &self.program[self.definition.unit].object_macros;
        let is_macro = fields[field].name.as_ref().is_some_and(|name| macros.contains(name));
        let is_known =
            self.fields.contains(&(record, field)) || (is_public && self.is_complete(record));
        // A library's classes stand in no file, and keep such names to themselves.
        let is_reserved = span.range().is_empty()
            && fields[field].name.as_ref().is_some_and(|name| name.starts_with('_'));
        is_call || is_known && !is_macro && !is_reserved
    }

    /// The call of a public function that gives a private member.
    pub fn getter_of(&self, record: RecordId, field: &Field) -> Option<&'p Name> {
        let getter = self.program.getters.get(&(record, field.offset))?;
        let macros = &self.program[self.definition.unit].object_macros;
        let is_macro = macros.contains(getter.trim_end_matches("()"));
        (self.called.contains(&record) && !is_macro).then_some(getter)
    }

    /// C++ has more ways to hide a name than a local variable.
    fn is_c(&self) -> bool {
        self.program[self.definition.unit].language == Language::C
    }

    fn local_named(&self, name: &str) -> Option<VarId> {
        let is_named = |var: &Var| &*var.name == name && var.hidden.is_none();
        self.locals.iter().rev().copied().find(|&local| is_named(&self.program[local]))
    }

    fn precedes(&self, span: Span) -> bool {
        let body = self.definition.body.span();
        span.file == body.file && span.end <= body.start
    }
}

fn class_of(program: &Program, method: FunctionId) -> Option<RecordId> {
    let this = &program[*program[method].definition.as_ref()?.params.first()?];
    let Type::Record(class) = this.ty.element().filter(|_| &*this.name == "this")? else {
        return None;
    };
    Some(*class)
}

pub(super) fn vars_in(code: Node) -> FxHashSet<VarId> {
    let mut vars = FxHashSet::default();
    code.each_expr(|expr| vars.extend(expr.as_var()));
    vars
}

/// Whether control may enter `stmts`, a part of the function's `body`, other than at their start.
pub(super) fn is_jumped_into(stmts: &[Stmt], body: &Stmt) -> bool {
    let (mut labels, mut inside) = (Vec::new(), FxHashSet::default());
    let mut found = stmts.iter().any(has_outer_case);
    for stmt in stmts {
        Node::Stmt(stmt).each_stmt(|part| {
            labels.extend(label_of(part));
            inside.extend(jump_of(part).map(|_| part.id));
        });
    }
    if !labels.is_empty() {
        Node::Stmt(body).each_stmt(|part| {
            let jump = jump_of(part).filter(|_| !inside.contains(&part.id));
            found |= jump.is_some_and(|jump| labels.iter().any(|&label| may_match(label, jump)));
        });
    }
    found
}

/// Whether `stmt` holds a `case` of a `switch` outside it.
fn has_outer_case(stmt: &Stmt) -> bool {
    let mut found = false;
    Node::Stmt(stmt).walk(&mut |node| {
        let Node::Stmt(part) = node else { return false };
        found |= matches!(part.kind, StmtKind::Labelled(Label::Case(_) | Label::Default, _));
        !matches!(part.kind, StmtKind::Switch { .. })
    });
    found
}

pub(super) fn holds_label(stmt: &Stmt) -> bool {
    let mut found = has_outer_case(stmt);
    Node::Stmt(stmt).each_stmt(|part| found |= label_of(part).is_some());
    found
}

pub(super) fn targets_of_backward_jumps(body: &Stmt) -> FxHashSet<NodeId> {
    let (mut passed, mut targets) = (Vec::new(), FxHashSet::default());
    Node::Stmt(body).each_stmt(|stmt| {
        if let Some(jump) = jump_of(stmt) {
            targets.extend(
                passed.iter().filter(|(label, _)| may_match(*label, jump)).map(|(_, id)| *id),
            );
        }
        passed.extend(label_of(stmt).map(|label| (label, stmt.id)));
    });
    targets
}

/// A label's name. `None` stands for any that unread code may hold.
type LabelName<'p> = Option<&'p Name>;

fn label_of(stmt: &Stmt) -> Option<LabelName<'_>> {
    let StmtKind::Labelled(Label::Named(name), _) = &stmt.kind else { return unread_jump(stmt) };
    Some(Some(name))
}

fn jump_of(stmt: &Stmt) -> Option<LabelName<'_>> {
    if let StmtKind::Goto(name) = &stmt.kind { Some(Some(name)) } else { unread_jump(stmt) }
}

fn unread_jump(stmt: &Stmt) -> Option<LabelName<'_>> {
    Node::Stmt(stmt).as_opaque().filter(|opaque| opaque.jumps).map(|_| None)
}

fn may_match(label: LabelName, jump: LabelName) -> bool {
    label.is_none() || jump.is_none() || label == jump
}
