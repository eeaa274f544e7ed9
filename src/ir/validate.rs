//! Checks what every rewrite must preserve. It shares no code with them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

/// A form that has passed. Only such a form can be planned.
#[derive(Clone, Copy, Debug)]
pub struct Valid<'p>(&'p Form);

impl<'p> Valid<'p> {
    pub fn get(self) -> &'p Form {
        self.0
    }
}

impl Program {
    /// `form` is to run in the place of `written`.
    pub fn validate(&self, form: Form, written: &Stmt) -> Result<Valid<'_>, &'static str> {
        let mut ids = FxHashSet::default();
        let mut fault = None;
        walk_code(Node::Stmt(&form.code), &mut |node| {
            let is_typed = !matches!(node, Node::Expr(expr) if !self.is_well_typed(expr));
            fault = fault.or((!is_typed).then_some("an operand has the wrong type"));
            fault = fault.or((!ids.insert(node.id())).then_some("two nodes have one id"));
        });
        if !form.delayed.iter().all(|it| ids.contains(it)) {
            fault = Some("a statement that needs a proof has lost its id");
        }
        let outer = Scopes::of(self, written).free;
        let is_outer = |var: &VarId| {
            outer.contains(var)
                || !self[*var].storage.is_automatic()
                || form.scalars.totals.contains(var)
                || form.scalars.running.contains(var)
                || form.scalars.tested.contains(var)
        };
        let is_closed = |code: &Stmt| Scopes::of(self, code).free.iter().all(is_outer);
        if !(is_closed(&form.code) && form.scalars.epilogue.iter().all(is_closed)) {
            fault = Some("a variable is used outside its scope");
        }
        if form.order != Order::Promised && !runs_every_iteration(&form.code, form.depth) {
            fault = Some("a jump enters or leaves one of its loops");
        }
        fault.map_or_else(|| Ok(Valid(self.keep_form(form))), Err)
    }

    /// The variables that `code` declares, and whose names would hide another that it needs.
    pub fn hiding_variables(&self, code: &Stmt) -> FxHashSet<VarId> {
        Scopes::of(self, code).hiding
    }

    fn is_well_typed(&self, expr: &Expr) -> bool {
        let are_numbers = |a: &Expr, b: &Expr| a.ty.is_arithmetic() && b.ty.is_arithmetic();
        match &expr.kind {
            ExprKind::Var(var) => !expr.ty.is_arithmetic() || self[*var].ty == expr.ty,
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Shl | BinaryOp::Shr, ..) => {
                true
            }
            ExprKind::Binary(_, a, b) | ExprKind::Assign(a, b) | ExprKind::Conditional(_, a, b) => {
                !are_numbers(a, b) || a.ty == b.ty
            }
            ExprKind::Index(pointer, index) => pointer.ty.is_pointer() && index.ty.is_integer(),
            _ => true,
        }
    }
}

/// Whether `depth` nested loops are entered and left only at their heads.
fn runs_every_iteration(code: &Stmt, depth: usize) -> bool {
    let (StmtKind::For(header), 1..) = (&code.unwrapped().kind, depth) else { return true };
    let (body, mut jumps) = (Node::Stmt(&header.body), header.body.holds_label());
    body.each_stmt(|it| jumps |= matches!(it.kind, StmtKind::Return(_) | StmtKind::Goto(_)));
    !jumps && !header.body.breaks_out() && runs_every_iteration(&header.body, depth - 1)
}

/// Clauses are left out: several leaves share the nodes of one.
fn walk_code<'p>(node: Node<'p>, visit: &mut dyn FnMut(Node<'p>)) {
    visit(node);
    let is_construct = matches!(node, Node::Stmt(stmt) if stmt.as_construct().is_some());
    node.each_child(&mut |child| {
        if !is_construct || matches!(child, Node::Stmt(_)) {
            walk_code(child, visit);
        }
    });
}

/// Resolves each name as a C compiler would.
struct Scopes<'p> {
    program: &'p Program,
    /// For each name, the open declarations and their depths.
    open: FxHashMap<&'p str, Vec<(VarId, usize)>>,
    declared: Vec<VarId>,
    depth: usize,
    free: FxHashSet<VarId>,
    hiding: FxHashSet<VarId>,
}

impl<'p> Scopes<'p> {
    fn of(program: &'p Program, code: &Stmt) -> Self {
        let (open, declared, depth, free, hiding) = Default::default();
        let mut scopes = Scopes { program, open, declared, depth, free, hiding };
        scopes.visit(Node::Stmt(code));
        scopes
    }

    fn visit(&mut self, node: Node) {
        match node {
            Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) => {
                for Declared { var, init } in vars {
                    self.declare(*var);
                    init.iter().for_each(|it| it.each_value(&mut |it| self.visit(Node::Expr(it))));
                }
            }
            Node::Stmt(Stmt { kind: StmtKind::Block(_) | StmtKind::For(_), .. }) => {
                let outer = self.declared.len();
                self.depth += 1;
                node.each_child(&mut |child| self.visit(child));
                self.depth -= 1;
                for var in self.declared.split_off(outer) {
                    self.alike(var).pop();
                }
            }
            Node::Expr(Expr { kind: ExprKind::Var(var), .. }) => self.resolve(*var),
            Node::Stmt(_) | Node::Expr(_) => node.each_child(&mut |child| self.visit(child)),
        }
    }

    fn alike(&mut self, var: VarId) -> &mut Vec<(VarId, usize)> {
        self.open.entry(&self.program[var].name).or_default()
    }

    fn declare(&mut self, var: VarId) {
        let depth = self.depth;
        if self.alike(var).last().is_some_and(|(_, other)| *other == depth) {
            self.hiding.insert(var);
        }
        self.alike(var).push((var, depth));
        self.declared.push(var);
    }

    fn resolve(&mut self, var: VarId) {
        let alike = self.alike(var).iter().rev().map(|(other, _)| *other).collect::<Vec<_>>();
        self.free.extend((!alike.contains(&var)).then_some(var));
        self.hiding.extend(alike.into_iter().take_while(|other| *other != var));
    }
}
