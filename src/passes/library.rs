//! Calls the stand-ins of library functions in their place. One that sorts or searches is made for
//! its type of element and its comparison.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::callees::{redirect, system_call};
use super::{Context, Pass, Rewritten, require};
use crate::ir::*;
use crate::source::Span;

pub const STAND_INS: Pass = Pass { name: "stand-ins", run };

/// Functions that change what others give.
const SETTINGS: [(&str, &[&str]); 3] = [
    ("lcong48", &["erand48", "nrand48", "jrand48"]),
    ("setlocale", &["is", "to", "strcasecmp"]),
    ("uselocale", &["is", "to", "strcasecmp"]),
];

/// What a sort or a search works on.
#[derive(Clone)]
struct Instance {
    element: Type,
    comparison: Comparison,
}

#[derive(Clone, Copy)]
enum Comparison {
    /// Negative, zero or positive, from two addresses.
    ThreeWay(FunctionId),
    /// Whether one comes first, from a context and two addresses.
    Less(FunctionId),
    Operator,
}

fn run(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    let applies = |node: Node| matches!(node, Node::Expr(it) if has_stand_in(program, it));
    let mut plain = FxHashMap::default();
    cx.rewrite_reached(form, &applies, &mut |build, code| {
        require(!counts_on_class_bits(program, code), "a character's class is used as a number")?;
        code.edit_exprs(|expr| {
            let Some((callee, _)) = expr.as_call().filter(|_| has_stand_in(program, expr)) else {
                return;
            };
            let mut cloner =
                Cloner { program, span: expr.span(), instance: None, plain: &mut plain };
            match generic_call(build.at(expr.span()), expr) {
                Some((template, instance, args)) => {
                    cloner.instance = Some(instance);
                    let function = cloner.function(template, callee);
                    let callee = Box::new(build.function(function));
                    expr.kind = ExprKind::Call(callee, args);
                }
                None => redirect(expr, cloner.function(callee, callee)),
            }
        });
        Ok(())
    })
}

/// A clone of a stand-in for one type of element.
pub(super) fn instance_for(build: Builder, name: &str, element: &Type) -> Option<FunctionId> {
    let (program, template) = (build.program, build.program.stand_in_named(name)?);
    let instance = Some(Instance { element: element.clone(), comparison: Comparison::Operator });
    let span = build.int(0).span();
    Some(
        Cloner { program, span, instance, plain: &mut FxHashMap::default() }
            .function(template, template),
    )
}

fn has_stand_in(program: &Program, call: &Expr) -> bool {
    let (Some((name, args)), Some((callee, _))) =
        (system_call(program, Node::Expr(call)), call.as_call())
    else {
        return false;
    };
    let is_changed = |(setter, changed): &(&str, &[&str])| {
        changed.iter().any(|it| name.starts_with(it)) && program.mentions_function(setter)
    };
    match &program[callee].stand_in {
        _ if is_generic(name) => instance_of(program, name, args).is_some(),
        Some(stand_in) => stand_in.params.len() == args.len() && !SETTINGS.iter().any(is_changed),
        None => false,
    }
}

/// `isalpha` and its kin give any number but zero for true, so only that may be asked of them.
fn counts_on_class_bits(program: &Program, code: &Stmt) -> bool {
    let (mut calls, mut tested) = (Vec::new(), Vec::new());
    Node::Stmt(code).walk(&mut |node| {
        tested.extend(truth_values(program, node).into_iter().map(|it| it.id));
        if let Node::Expr(call) = node
            && system_call(program, node).is_some_and(|(name, _)| name.starts_with("is"))
            && has_stand_in(program, call)
        {
            calls.push(call.id);
        }
        true
    });
    !calls.iter().all(|call| tested.contains(call))
}

/// The operands of `node` of which it only matters whether they are zero.
fn truth_values<'p>(program: &Program, node: Node<'p>) -> Vec<&'p Expr> {
    use BinaryOp::{And, Eq, Ne, Or};
    match node {
        Node::Stmt(Stmt { kind: StmtKind::For(header), .. }) => header.test.iter().collect(),
        Node::Stmt(Stmt {
            kind:
                StmtKind::If { test, .. }
                | StmtKind::While { test, .. }
                | StmtKind::DoWhile { test, .. },
            ..
        }) => vec![test],
        Node::Expr(Expr {
            kind: ExprKind::Unary(UnaryOp::Not, test) | ExprKind::Conditional(test, ..),
            ..
        })
        | Node::Expr(Expr { kind: ExprKind::Cast { value: test, .. }, ty: Type::Bool, .. }) => {
            vec![test]
        }
        Node::Expr(Expr { kind: ExprKind::Binary(And | Or, a, b), .. }) => vec![a, b],
        Node::Expr(Expr { kind: ExprKind::Binary(Eq | Ne, a, b), .. })
            if program.constant_int(b) == Some(0) =>
        {
            vec![a]
        }
        Node::Stmt(_) | Node::Expr(_) => Vec::new(),
    }
}

fn is_generic(name: &str) -> bool {
    matches!(name, "qsort" | "bsearch" | "__omp2gpu_sort" | "__omp2gpu_sort_by")
}

fn instance_of(program: &Program, name: &str, args: &[Expr]) -> Option<Instance> {
    let named = |arg: &Expr| {
        let ExprKind::Function(function) = arg.without_casts().kind else { return None };
        program[function].definition.as_ref().map(|it| (function, it.params.len()))
    };
    let (items, size, comparison) = match (name, args) {
        ("qsort", [items, _, size, compare]) | ("bsearch", [_, items, _, size, compare]) => {
            let (function, 2) = named(compare)? else { return None };
            (items, Some(size), Comparison::ThreeWay(function))
        }
        ("__omp2gpu_sort", [items, _]) => (items, None, Comparison::Operator),
        ("__omp2gpu_sort_by", [items, _, less, _]) => {
            let (function, 3) = named(less)? else { return None };
            (items, None, Comparison::Less(function))
        }
        _ => return None,
    };
    let element = items.without_casts().ty.element()?.innermost().clone();
    let bytes = program.size_of(&element).map(i128::from);
    let fits =
        size.is_none_or(|size| program.constant_int(size) == bytes && !program.is_tunable(size));
    (fits && bytes.is_some() && !program.holds_pointer(&element))
        .then_some(Instance { element, comparison })
}

/// The stand-in that serves a sort or a search, with its arguments.
fn generic_call(build: Builder, call: &Expr) -> Option<(FunctionId, Instance, Vec<Expr>)> {
    let program = build.program;
    let (name, args) = system_call(program, Node::Expr(call))?;
    let instance = instance_of(program, name, args)?;
    let items = |arg: &Expr| {
        let kind = ExprKind::Cast { value: Box::new(arg.without_casts().clone()), written: true };
        let id = program.copy_of(arg.id);
        Expr { id, kind, ty: instance.element.clone().pointer_to(), extent: arg.extent }
    };
    let count = |arg: &Expr| build.cast(arg.clone(), &Type::LONG);
    let null = || build.convert(build.int(0), &Type::Void.pointer_to());
    let (template, args) = match (name, args) {
        ("bsearch", [key, at, length, ..]) => {
            ("__omp2gpu_search", vec![key.clone(), items(at), count(length)])
        }
        (_, [at, length, rest @ ..]) => {
            let context = rest.last().filter(|_| name == "__omp2gpu_sort_by").cloned();
            (
                "__omp2gpu_sort_by",
                vec![items(at), count(length), null(), context.unwrap_or_else(null)],
            )
        }
        _ => return None,
    };
    Some((program.stand_in_named(template)?, instance, args))
}

struct Cloner<'a, 'p> {
    program: &'p Program,
    /// The call, on which the clone's code is blamed.
    span: Span,
    instance: Option<Instance>,
    plain: &'a mut FxHashMap<FunctionId, FunctionId>,
}

impl Cloner<'_, '_> {
    /// A clone of the stand-in of `template`, which has the name and the model of `replaced`.
    fn function(&mut self, template: FunctionId, replaced: FunctionId) -> FunctionId {
        let program = self.program;
        let known = self.plain.get(&template).filter(|_| self.instance.is_none());
        let (None, Some(stand_in)) = (known, &program[template].stand_in) else {
            return known.copied().unwrap_or(template);
        };
        let build = Builder::new(program, template, self.span).at(self.span);
        let mut copy = Definition { body: build.copy_stmt(&stand_in.body), ..stand_in.clone() };
        self.retype(build, &mut copy);
        let extent = Extent { span: self.span, opens: false, closes: false };
        NodeMut::Stmt(&mut copy.body).edit(&mut |node| match node {
            NodeMut::Stmt(stmt) => stmt.extent = extent,
            NodeMut::Expr(expr) => {
                expr.extent = extent;
                self.link(build, expr);
            }
        });
        let clone = program.add_variant(replaced, Definition { extent, ..copy });
        self.plain.extend(self.instance.is_none().then_some((template, clone)));
        clone
    }

    fn link(&mut self, build: Builder, expr: &mut Expr) {
        let Some((callee, args)) = expr.as_call() else { return };
        let comparison = self.instance.as_ref().map(|it| it.comparison);
        let pass = |function: FunctionId, args: &[Expr]| build.call(function, args.to_vec());
        let compared = match (&*self.program[callee].name, comparison, args) {
            ("__omp2gpu_compare", Some(Comparison::ThreeWay(function)), _) => pass(function, args),
            ("__omp2gpu_precedes", Some(Comparison::Less(function)), _) => pass(function, args),
            // glibc asks whether the earlier one is greater, which matters if the answer is 0 or 1.
            ("__omp2gpu_precedes", Some(Comparison::ThreeWay(function)), [_, later, earlier]) => {
                let order = pass(function, &[earlier.clone(), later.clone()]);
                build.binary(BinaryOp::Gt, build.convert(order, &Type::INT), build.int(0))
            }
            ("__omp2gpu_precedes", _, [_, a, b]) => {
                build.binary(BinaryOp::Lt, build.deref(a.clone()), build.deref(b.clone()))
            }
            _ => return redirect(expr, self.function(callee, callee)),
        };
        *expr = build.convert(compared, &expr.ty);
    }

    fn retype(&self, build: Builder, definition: &mut Definition) {
        let Some(Instance { element, .. }) = &self.instance else { return };
        let program = self.program;
        let mut vars = FxHashMap::default();
        let mut renew = |var: &mut VarId| {
            let ty = with_element(program, &program[*var].ty, element);
            *var = *vars.entry(*var).or_insert_with(|| build.namesake(*var, ty));
        };
        definition.params.iter_mut().for_each(&mut renew);
        NodeMut::Stmt(&mut definition.body).edit(&mut |node| match node {
            NodeMut::Stmt(Stmt { kind: StmtKind::Decl(declared), .. }) => {
                declared.iter_mut().for_each(|it| renew(&mut it.var))
            }
            NodeMut::Stmt(_) => {}
            NodeMut::Expr(expr) => {
                expr.ty = with_element(program, &expr.ty, element);
                if let ExprKind::Var(var) = &mut expr.kind {
                    renew(var);
                }
            }
        });
    }
}

fn with_element(program: &Program, ty: &Type, element: &Type) -> Type {
    if let Type::Pointer(target) = ty {
        return Type::Pointer(Arc::new(with_element(program, target, element)));
    }
    let name = if let Type::Record(id) = ty { program[*id].name.as_deref() } else { None };
    if name == Some("__omp2gpu_element") { element } else { ty }.clone()
}
