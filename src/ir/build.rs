//! Makes new nodes, with their types and conversions.

use super::*;

#[derive(Clone, Copy)]
pub struct Builder<'p> {
    pub program: &'p Program,
    function: FunctionId,
    /// New nodes have no text, and are blamed on this place.
    extent: Extent,
}

impl<'p> Builder<'p> {
    /// For code that stands for what `function` has at `span`.
    pub fn new(program: &'p Program, function: FunctionId, span: Span) -> Self {
        let extent = Extent { span: Span { end: span.start, ..span }, opens: false, closes: false };
        Builder { program, function, extent }
    }

    pub fn owner(self) -> FunctionId {
        self.function
    }

    /// Puts what belongs to each of a call's arguments in the order in which the host evaluates them.
    /// `None` if that is not known, and several of the `args` may show it.
    pub fn in_argument_order<T>(
        self,
        callee: FunctionId,
        args: &[Expr],
        mut each: Vec<T>,
    ) -> Option<Vec<T>> {
        if each.len() < 2 || !args.iter().any(Expr::may_act) {
            return Some(each);
        }
        let unit = self.program[self.function].definition.as_ref()?.unit;
        let order = self.program[unit].semantics.argument_order?;
        order.arrange(self.program[callee].leading_argument, &mut each);
        Some(each)
    }

    /// One whose nodes are blamed on all of `span`.
    pub fn at(self, span: Span) -> Self {
        Builder { extent: Extent { span, ..self.extent }, ..self }
    }

    pub fn expr(self, kind: ExprKind, ty: Type) -> Expr {
        Expr { id: self.program.new_node(), kind, ty, extent: self.extent }
    }

    pub fn stmt(self, kind: StmtKind) -> Stmt {
        Stmt { id: self.program.new_node(), kind, extent: self.extent }
    }

    pub fn copy(self, expr: &Expr) -> Expr {
        let mut copy = expr.clone();
        NodeMut::Expr(&mut copy).renumber(self.program);
        copy
    }

    pub fn copy_stmt(self, stmt: &Stmt) -> Stmt {
        let mut copy = stmt.clone();
        NodeMut::Stmt(&mut copy).renumber(self.program);
        copy
    }

    /// A local variable with a name of our own, which is printed so that it hides no other.
    pub fn temporary(self, name: &str, ty: Type) -> VarId {
        self.program.add_var(Var { hidden: Some(Hidden::Temporary), ..self.local(name, ty) })
    }

    /// A local variable that takes the place of the user's `var`, and its name.
    pub fn namesake(self, var: VarId, ty: Type) -> VarId {
        let Var { name, span, hidden, .. } = &self.program[var];
        let hidden = hidden.map(|_| Hidden::Temporary);
        self.program.add_var(Var { span: *span, hidden, ..self.local(name, ty) })
    }

    fn local(self, name: &str, ty: Type) -> Var {
        Var {
            name: name.into(),
            ty,
            storage: Storage::Local(self.function),
            span: self.extent.span,
            unit: self.program[self.function].definition.as_ref().map(|it| it.unit),
            is_system: false,
            is_const: false,
            is_volatile: false,
            is_register: false,
            register_keyword: None,
            is_reference: false,
            is_iterator: false,
            is_constructed: false,
            ends_unseen: false,
            is_thread_local: false,
            init: None,
            hidden: None,
        }
    }

    pub fn int(self, value: i128) -> Expr {
        let ty = if i32::try_from(value).is_ok() { Type::INT } else { Type::LONG };
        self.expr(ExprKind::Int(value), ty)
    }

    /// The number that changes no sum. Adding 0.0 would change -0.0.
    pub fn nothing_added(self, ty: &Type) -> Expr {
        let Type::Float(_) = ty else { return self.convert(self.int(0), ty) };
        let zero = self.expr(ExprKind::Float { value: 0.0, digits: "0.0".into() }, ty.clone());
        self.expr(ExprKind::Unary(UnaryOp::Negate, Box::new(zero)), ty.clone())
    }

    pub fn var(self, var: VarId) -> Expr {
        self.expr(ExprKind::Var(var), self.program[var].ty.clone())
    }

    /// A conversion that C makes by itself where the value is used.
    pub fn convert(self, value: Expr, ty: &Type) -> Expr {
        self.conversion(value, ty, false)
    }

    /// One that must be written out.
    pub fn cast(self, value: Expr, ty: &Type) -> Expr {
        self.conversion(value, ty, true)
    }

    fn conversion(self, value: Expr, ty: &Type, written: bool) -> Expr {
        if value.ty == *ty && (!written || value.without_implicit_casts().ty == *ty) {
            return value;
        }
        self.expr(ExprKind::Cast { value: Box::new(value), written }, ty.clone())
    }

    /// For numbers, which get C's usual conversions. It does not serve shifts.
    pub fn binary(self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            return self.expr(ExprKind::Binary(op, Box::new(left), Box::new(right)), Type::INT);
        }
        if left.ty.is_pointer() && (right.ty.is_pointer() || !op.is_comparison()) {
            let moved = if right.ty.is_pointer() { Type::LONG } else { left.ty.clone() };
            let ty = if op.is_comparison() { Type::INT } else { moved };
            return self.expr(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty);
        }
        let common = common_type(&left.ty, &right.ty);
        let [left, right] = [left, right].map(|side| Box::new(self.convert(side, &common)));
        let ty = if op.is_comparison() { Type::INT } else { common };
        self.expr(ExprKind::Binary(op, left, right), ty)
    }

    pub fn choose(self, test: Expr, then: Expr, otherwise: Expr) -> Expr {
        let ty = common_type(&then.ty, &otherwise.ty);
        let [then, otherwise] = [then, otherwise].map(|arm| Box::new(self.convert(arm, &ty)));
        self.expr(ExprKind::Conditional(Box::new(test), then, otherwise), ty)
    }

    pub fn deref(self, pointer: Expr) -> Expr {
        let ty = pointer.ty.element().cloned().unwrap_or(Type::Void);
        match pointer.kind {
            ExprKind::AddressOf(place) => *place,
            _ => self.expr(ExprKind::Deref(Box::new(pointer)), ty),
        }
    }

    /// A pointer to the first element of an array.
    pub fn first_of(self, array: VarId) -> Expr {
        let element = self.program[array].ty.element().cloned().unwrap_or(Type::Void);
        self.expr(ExprKind::Decay(Box::new(self.var(array))), element.pointer_to())
    }

    pub fn element(self, array: VarId, index: Expr) -> Expr {
        let element = self.program[array].ty.element().cloned().unwrap_or(Type::Void);
        self.expr(ExprKind::Index(Box::new(self.first_of(array)), Box::new(index)), element)
    }

    /// `base` is a struct.
    pub fn member(self, base: Expr, field: usize) -> Expr {
        let Type::Record(record) = base.ty else { return base };
        let ty = self.program[record].fields[field].ty.clone();
        self.expr(ExprKind::Member { base: Box::new(base), record, field }, ty)
    }

    pub fn function(self, function: FunctionId) -> Expr {
        let ty = Type::Function(self.program[function].signature.clone()).pointer_to();
        self.expr(ExprKind::Function(function), ty)
    }

    pub fn call(self, function: FunctionId, args: Vec<Expr>) -> Expr {
        let Signature { result, params, .. } = &*self.program[function].signature;
        let convert = |(at, arg): (usize, Expr)| match params.as_ref().and_then(|it| it.get(at)) {
            Some(ty) => self.convert(arg, ty),
            None => arg,
        };
        let args = args.into_iter().enumerate().map(convert).collect();
        self.expr(ExprKind::Call(Box::new(self.function(function)), args), result.clone())
    }

    /// A call of one of the functions that stand for something which kernels do themselves.
    pub fn system_call(self, name: &str, args: Vec<Expr>, result: Type) -> Expr {
        let signature = Signature { result, params: None, variadic: false };
        let function = Function::declared(name.into(), signature.into(), true, self.extent.span);
        self.call(self.program.add_function(function), args)
    }

    pub fn construct(self, kind: LeafKind, clauses: Vec<Clause>, body: Stmt) -> Stmt {
        self.stmt(StmtKind::Omp(Box::new(Construct {
            pragma: self.extent.span,
            leaves: vec![Leaf { kind, clauses }],
            body: Some(body),
            problem: None,
            skipped: false,
        })))
    }

    /// `target op= value;` for numbers.
    pub fn update(self, op: BinaryOp, target: Expr, value: Expr) -> Stmt {
        let (ty, in_type) = (target.ty.clone(), common_type(&target.ty, &value.ty));
        let (target, value) = (Box::new(target), Box::new(self.convert(value, &in_type)));
        self.evaluate(self.expr(ExprKind::Update { op, target, value, in_type }, ty))
    }

    pub fn evaluate(self, expr: Expr) -> Stmt {
        self.stmt(StmtKind::Expr(expr))
    }

    pub fn assign(self, target: Expr, value: Expr) -> Stmt {
        let (ty, value) = (target.ty.clone(), self.convert(value, &target.ty));
        self.evaluate(self.expr(ExprKind::Assign(Box::new(target), Box::new(value)), ty))
    }

    pub fn declare(self, var: VarId, value: Option<Expr>) -> Stmt {
        let init = value.map(|value| Init::Value(self.convert(value, &self.program[var].ty)));
        self.stmt(StmtKind::Decl(vec![Declared { var, init }]))
    }

    pub fn block(self, stmts: Vec<Stmt>) -> Stmt {
        self.stmt(StmtKind::Block(stmts))
    }

    pub fn when(self, test: Expr, then: Stmt) -> Stmt {
        self.stmt(StmtKind::If { test, then: Box::new(then), otherwise: None })
    }

    /// An element of an array, or of what a pointer leads to.
    pub fn index(self, base: Expr, index: Expr) -> Expr {
        let element = base.ty.element().cloned().unwrap_or(Type::Void);
        let pointer = match base.ty.is_array() {
            true => self.expr(ExprKind::Decay(Box::new(base)), element.clone().pointer_to()),
            false => base,
        };
        self.expr(ExprKind::Index(Box::new(pointer), Box::new(index)), element)
    }

    /// `for (T counter = first; counter < end; counter++) body`
    pub fn count(self, counter: VarId, ends: [Expr; 2], body: Stmt) -> Stmt {
        self.counting(counter, ends, true, body)
    }

    /// The same, or with `>` and `--`.
    pub fn counting(
        self,
        counter: VarId,
        [first, end]: [Expr; 2],
        ascends: bool,
        body: Stmt,
    ) -> Stmt {
        let (relation, by) = if ascends { (BinaryOp::Lt, 1) } else { (BinaryOp::Gt, -1) };
        let step = ExprKind::Step { target: Box::new(self.var(counter)), by, postfix: true };
        self.stmt(StmtKind::For(Box::new(For {
            init: self.declare(counter, Some(first)),
            test: Some(self.binary(relation, self.var(counter), end)),
            next: Some(self.expr(step, self.program[counter].ty.clone())),
            body,
        })))
    }
}

/// The result of the usual arithmetic conversions.
pub fn common_type(a: &Type, b: &Type) -> Type {
    let promoted = |ty: &Type| match ty {
        Type::Int(int) if int.bytes >= 4 => (int.bytes, !int.signed),
        _ => (4, false),
    };
    match (a, b) {
        (Type::Float(a), Type::Float(b)) => Type::Float(*a.max(b)),
        (Type::Float(_), _) => a.clone(),
        (_, Type::Float(_)) => b.clone(),
        _ => {
            let (bytes, is_unsigned) = promoted(a).max(promoted(b));
            Type::Int(IntType { bytes, signed: !is_unsigned })
        }
    }
}
