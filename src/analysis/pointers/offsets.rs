//! Which offsets may move a pointer out of its allocation, as old code does to get any lower bound.

use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::{Survey, nearest_field};
use crate::analysis::canonical::Canonical;
use crate::analysis::holder::Holder;
use crate::analysis::library::{self, Source};
use crate::ir::*;

/// The runtime finds an allocation from a pointer that lies this many elements below it.
const NEAR: i128 = 2;

/// In ascending order of doubt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Offset {
    None,
    Forward,
    /// It subtracts at most [`NEAR`], and does nothing else.
    JustBack,
    /// It has a negative or subtracted term.
    Backward,
    /// It may reach another allocation: it is long, or comes from input or from memory.
    Any,
    /// It subtracts more than [`NEAR`], as code does that gives an array a lower bound.
    FarBack,
}

#[derive(Default)]
pub(super) struct Offsets {
    /// What is ever assigned to each holder, if that is not all forward.
    assigned: FxHashMap<Holder, Offset>,
    /// Factors of an allocation's size, which are not negative wherever they come from.
    sizes: FxHashSet<Holder>,
    /// Those that may hold a number beyond [`NEAR`].
    large: FxHashSet<Holder>,
}

/// What the program's text does with integers.
#[derive(Default)]
struct Assignments<'p> {
    values: Vec<(Holder, &'p Expr)>,
    decremented: Vec<Holder>,
    updated: Vec<Holder>,
    /// The steps of loops that stop at a bound, and that bound.
    bounded_steps: FxHashMap<NodeId, &'p Expr>,
    sizes: Vec<&'p Expr>,
}

impl Offsets {
    pub fn new(program: &Program, survey: &Survey) -> Self {
        let mut found = Assignments::default();
        for (id, function) in program.all_functions() {
            let Some(definition) = &function.definition else { continue };
            Node::Stmt(&definition.body).each_stmt(|stmt| found.statement(program, id, stmt));
            Node::Stmt(&definition.body).each_expr(|expr| found.expression(program, expr));
        }
        for (id, var) in program.all_vars() {
            var.init
                .iter()
                .for_each(|init| found.initialiser(program, Holder::Var(id), &var.ty, init));
        }
        found.values.retain(|(_, value)| value.ty.is_integer());
        let mut offsets = Offsets::default();
        offsets.find_sizes(program, &found);
        offsets.find_large(program, survey, &found);
        found.decremented.iter().for_each(|&it| _ = offsets.raise(it, Offset::Backward));
        let signed = set_out_of_sight(program, survey).filter(|it| it.may_be_negative(program));
        signed.for_each(|it| _ = offsets.raise(it, Offset::Any));
        while found.values.iter().fold(false, |has_changed, &(holder, value)| {
            offsets.raise(holder, offsets.of_value(program, value, false)) || has_changed
        }) {}
        offsets
    }

    /// How `op` with this operand moves a pointer.
    pub fn of(&self, program: &Program, op: BinaryOp, operand: &Expr) -> Offset {
        let constant = program.constant_int(operand).map(|it| IntType::LONG.wrap(it));
        let negated = if let ExprKind::Unary(UnaryOp::Negate, inner) = &operand.without_casts().kind
        {
            Some(&**inner)
        } else {
            None
        };
        let goes_back =
            op == BinaryOp::Sub || negated.is_some() || constant.is_some_and(i128::is_negative);
        if constant == Some(0) {
            Offset::None
        } else if !goes_back {
            self.of_value(program, operand, true)
        } else if !self.is_small(program, negated.unwrap_or(operand)) {
            Offset::FarBack
        } else if self.of_value(program, negated.unwrap_or(operand), true) == Offset::Forward
            || (op == BinaryOp::Add && constant.is_some())
        {
            Offset::JustBack
        } else {
            Offset::Backward
        }
    }

    fn is_small(&self, program: &Program, value: &Expr) -> bool {
        match program.constant_int(value) {
            Some(constant) => IntType::LONG.wrap(constant).abs() <= NEAR,
            None => {
                holder(program, value.without_casts()).is_some_and(|it| !self.large.contains(&it))
            }
        }
    }

    fn find_large(&mut self, program: &Program, survey: &Survey, found: &Assignments) {
        self.large.extend(found.updated.iter().copied().chain(set_out_of_sight(program, survey)));
        while found.values.iter().fold(false, |has_changed, &(holder, value)| {
            (!self.is_small(program, value) && self.large.insert(holder)) || has_changed
        }) {}
    }

    /// A size less a constant is the last subscript, and counts only if `strict`: in an offset itself.
    fn of_value(&self, program: &Program, value: &Expr, strict: bool) -> Offset {
        if let Some(constant) = program.constant_int(value) {
            let is_negative = IntType::LONG.wrap(constant) < 0;
            return if is_negative { Offset::Backward } else { Offset::Forward };
        }
        let of = |operand: &Expr| self.of_value(program, operand, strict);
        let unknown = if is_signed(&value.ty) { Offset::Any } else { Offset::Forward };
        let held = || holder(program, value).map_or(unknown, |holder| self.of_holder(holder));
        match &value.kind {
            ExprKind::Int(_) | ExprKind::SizeOf(_) | ExprKind::Unary(UnaryOp::Not, _) => {
                Offset::Forward
            }
            ExprKind::Float { .. } => Offset::Forward,
            ExprKind::Unary(UnaryOp::Negate, far) if !self.is_small(program, far) => {
                Offset::FarBack
            }
            ExprKind::Binary(BinaryOp::Sub, near, far)
                if self.is_small(program, near) && !self.is_small(program, far) =>
            {
                Offset::FarBack
            }
            ExprKind::Unary(_, operand) => of(operand).max(Offset::Backward),
            ExprKind::Binary(BinaryOp::Sub, left, right) => {
                let is_last =
                    !strict && program.constant_int(right).is_some() && self.is_size(program, left);
                of(left).max(of(right)).max(if is_last {
                    Offset::Forward
                } else {
                    Offset::Backward
                })
            }
            ExprKind::Binary(op, ..) if op.is_comparison() => Offset::Forward,
            ExprKind::Binary(_, left, right) | ExprKind::Conditional(_, left, right) => {
                of(left).max(of(right))
            }
            ExprKind::Named(_, operand)
            | ExprKind::Cast { value: operand, .. }
            | ExprKind::Comma(_, operand)
            | ExprKind::Assign(_, operand)
            | ExprKind::Update { target: operand, .. }
            | ExprKind::Step { target: operand, .. } => of(operand),
            ExprKind::Call(..) => match library::called(program, value) {
                Some((summary, _)) if summary.result == Source::Count => Offset::Forward,
                Some(_) | None => held(),
            },
            ExprKind::Block(body) => match body.as_list().last().map(|last| &last.kind) {
                Some(StmtKind::Expr(last)) => of(last),
                Some(_) | None => unknown,
            },
            ExprKind::Var(_)
            | ExprKind::Member { .. }
            | ExprKind::Deref(_)
            | ExprKind::Index(..) => held(),
            ExprKind::String(_)
            | ExprKind::Function(_)
            | ExprKind::Compound(_)
            | ExprKind::AddressOf(_)
            | ExprKind::Decay(_)
            | ExprKind::Opaque(..) => unknown,
        }
    }

    fn of_holder(&self, holder: Holder) -> Offset {
        self.assigned.get(&holder).copied().unwrap_or(Offset::Forward)
    }

    fn is_size(&self, program: &Program, value: &Expr) -> bool {
        holder(program, value.without_casts()).is_some_and(|it| self.sizes.contains(&it))
    }

    /// Tells whether that was news.
    fn raise(&mut self, holder: Holder, offset: Offset) -> bool {
        let is_news = offset > self.of_holder(holder) && !self.sizes.contains(&holder);
        self.assigned.extend(is_news.then_some((holder, offset)));
        is_news
    }

    fn find_sizes(&mut self, program: &Program, found: &Assignments) {
        let mut values: FxHashMap<Holder, Vec<&Expr>> = FxHashMap::default();
        found.values.iter().for_each(|&(it, value)| values.entry(it).or_default().push(value));
        let mut pending = found.sizes.clone();
        while let Some(size) = pending.pop().map(Expr::without_casts) {
            let is_constant = |it: &Expr| program.constant_int(it).is_some();
            if let ExprKind::Binary(op, left, right) = &size.kind {
                let is_padded = *op == BinaryOp::Add && (is_constant(left) || is_constant(right));
                if *op == BinaryOp::Mul || is_padded {
                    pending.extend([&**left, &**right]);
                }
            } else if let Some(holder) = holder(program, size).filter(|&it| self.sizes.insert(it)) {
                pending.extend(values.get(&holder).into_iter().flatten());
            }
        }
    }
}

impl<'p> Assignments<'p> {
    fn statement(&mut self, program: &Program, function: FunctionId, stmt: &'p Stmt) {
        if let StmtKind::Decl(vars) = &stmt.kind {
            for Declared { var, init } in vars {
                let (holder, ty) = (Holder::Var(*var), &program[*var].ty);
                init.iter().for_each(|it| self.initialiser(program, holder, ty, it));
            }
        } else if let StmtKind::Return(Some(value)) = &stmt.kind {
            self.values.push((Holder::Result(function), value));
        } else if let (StmtKind::For(header), Some(form)) = (&stmt.kind, Canonical::of(stmt)) {
            self.bounded_steps.extend(header.next.as_ref().map(|step| (step.id, form.bound)));
        }
    }

    fn initialiser(&mut self, program: &Program, holder: Holder, ty: &Type, init: &'p Init) {
        let items = match init {
            Init::Value(value) => return self.values.push((holder, value)),
            Init::List(items) => items,
        };
        for (index, item) in items {
            let index = *index as usize;
            if let Type::Record(id) = ty
                && let Some(field) = program[*id].fields.get(index)
            {
                self.initialiser(program, Holder::Field(*id, index), &field.ty, item);
            } else {
                self.initialiser(program, holder, ty.element().unwrap_or(ty), item);
            }
        }
    }

    fn expression(&mut self, program: &'p Program, expr: &'p Expr) {
        if let Some(target) = expr.written_place().and_then(|it| holder(program, it)) {
            if let ExprKind::Assign(_, value) | ExprKind::Update { value, .. } = &expr.kind {
                self.values.push((target, value));
            }
            self.updated.extend((!matches!(expr.kind, ExprKind::Assign(..))).then_some(target));
            let lowers = matches!(
                expr.kind,
                ExprKind::Update { op: BinaryOp::Sub, .. } | ExprKind::Step { by: -1, .. }
            );
            match self.bounded_steps.get(&expr.id).filter(|_| lowers) {
                Some(bound) => self.values.push((target, bound)),
                None => self.decremented.extend(lowers.then_some(target)),
            }
        }
        if let (ExprKind::Compound(init), Type::Record(id)) = (&expr.kind, &expr.ty) {
            self.initialiser(program, Holder::Field(*id, 0), &expr.ty, init);
        }
        let Some((callee, args)) = expr.as_call() else { return };
        let params = program[callee].definition.iter().flat_map(|it| &it.params);
        self.values.extend(params.map(|&param| Holder::Var(param)).zip(args));
        if library::summary_of(&program[callee])
            .is_some_and(|it| it.allocates() && it.holds.is_empty())
        {
            self.sizes.extend(args.iter().filter(|arg| arg.ty.is_integer()));
        }
    }
}

/// The holders that may get a value other than by an assignment or a direct call.
fn set_out_of_sight<'p>(
    program: &'p Program,
    survey: &'p Survey,
) -> impl Iterator<Item = Holder> + 'p {
    let params = survey.addressed_functions.iter().flat_map(|&it| &program[it].definition);
    let foreign = program.all_vars().filter(|(_, var)| var.unit.is_none()).map(|(id, _)| id);
    let vars = params.flat_map(|it| &it.params).chain(&survey.addressed_vars).copied();
    let fields = survey.addressed_fields.iter().chain(&survey.fields_from_input);
    let fields = fields.map(|&(record, field)| Holder::Field(record, field));
    vars.chain(foreign).map(Holder::Var).chain(fields)
}

impl Holder {
    fn may_be_negative(self, program: &Program) -> bool {
        is_signed(match self {
            Holder::Var(var) => program[var].ty.innermost(),
            Holder::Field(record, field) => program[record].fields[field].ty.innermost(),
            Holder::Result(function) => &program[function].signature.result,
        })
    }
}

fn is_signed(ty: &Type) -> bool {
    matches!(ty, Type::Int(IntType { signed: true, .. }) | Type::Float(_))
}

fn holder(program: &Program, expr: &Expr) -> Option<Holder> {
    let field = nearest_field(expr).map(|(record, field)| Holder::Field(record, field));
    let defined = expr.as_call().filter(|(function, _)| program[*function].definition.is_some());
    let result = defined.map(|(function, _)| Holder::Result(function));
    field.or_else(|| expr.enclosing_var().map(Holder::Var)).or(result)
}
