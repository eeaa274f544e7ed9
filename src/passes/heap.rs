//! Gives each iteration a small heap, in which its own vectors are made, copied, moved and grown.
//!
//! A variable gives its blocks back where its scope ends. One that is left by a jump keeps them until
//! the iteration ends. A kernel that runs out of room gives up, and the CPU runs the loop.

use rustc_hash::FxHashMap;

use super::callees::{any_reached, system_call};
use super::library::instance_for;
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::device::SPLICE_ARGUMENTS;
use crate::ir::*;

pub const VECTORS: Pass = Pass { name: "heap", run };

const HEAP_BYTES: i128 = 32 * 1024;

/// The calls by which the front end describes vectors. Those with fewer arguments say too little.
const DESCRIBED: [(&str, usize); 4] = [
    ("__omp2gpu_fill", SPLICE_ARGUMENTS),
    ("__omp2gpu_regrow", SPLICE_ARGUMENTS),
    ("__omp2gpu_within", 2),
    ("__omp2gpu_release", 1),
];

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, code) = (cx.program, Node::Stmt(&form.code));
    let described = |node: Node| {
        let (name, args) = system_call(program, node)?;
        DESCRIBED.iter().find(|it| it.0 == name).map(|it| it.1 == args.len())
    };
    require(any_reached(program, code, &|it| is_mark(program, it)), "it changes no vector")?;
    require(
        !any_reached(program, code, &|it| described(it) == Some(false)),
        "a vector's elements are not plain",
    )?;

    let heap = cx.build.temporary("heap", Type::LONG.pointer_to());
    let mut writer = Writer { heap, elements: Vec::new(), instances: FxHashMap::default() };
    let applies = |node: Node| {
        let is_owner = |it: &Expr| {
            it.as_var()
                .is_some_and(|var| program[var].is_constructed && program.holds_vector(&it.ty))
        };
        described(node).is_some()
            || is_mark(program, node)
            || matches!(node, Node::Expr(it) if is_owner(it))
    };
    let mut form = cx.rewrite_passing(form, Some(heap), &applies, &mut |build, code| {
        code.edit_exprs(|expr| writer.give_body(build.at(expr.span()), expr));
        let function = program[build.owner()].definition.iter().filter(|it| it.body.id == code.id);
        writer.release_all(build, code, function.flat_map(|it| it.params.clone()).collect());
        Ok(())
    })?;
    start_heap(cx.build, &mut form, heap).ok_or(Unproven("its loops are not nested"))?;
    Ok(form)
}

/// Whether it is the call that keeps a vector's work on the host.
fn is_mark(program: &Program, node: Node) -> bool {
    let Some(("__omp2gpu_reads", [label])) = system_call(program, node) else { return false };
    let is_label =
        |it: &Expr| matches!(&it.kind, ExprKind::String(text) if text.starts_with(b"std::vector"));
    Node::Expr(label).any_expr(is_label)
}

fn start_heap(build: Builder, form: &mut Form, heap: VarId) -> Option<()> {
    let mut body = form.code.loop_body_mut()?;
    for _ in 1..form.depth {
        *body = body.unwrapped().clone();
        body = body.loop_body_mut()?;
    }
    let memory = build.system_call("malloc", vec![build.int(HEAP_BYTES)], Type::Void.pointer_to());
    let word = |at: i128, value: i128| {
        let place = ExprKind::Index(Box::new(build.var(heap)), Box::new(build.int(at)));
        build.assign(build.expr(place, Type::LONG), build.int(value))
    };
    *body = build.block(vec![
        build.declare(heap, Some(build.cast(memory, &Type::LONG.pointer_to()))),
        word(0, 2),
        word(1, HEAP_BYTES / 8),
        body.clone(),
        build.evaluate(build.system_call("free", vec![build.var(heap)], Type::Void)),
    ]);
    Some(())
}

struct Writer {
    heap: VarId,
    /// Blocks are reused only for the same type of element, which its place here stands for.
    elements: Vec<Type>,
    instances: FxHashMap<(&'static str, usize), FunctionId>,
}

impl Writer {
    fn give_body(&mut self, build: Builder, expr: &mut Expr) {
        let program = build.program;
        if is_mark(program, Node::Expr(expr)) {
            *expr = build.int(0);
        }
        let made = match system_call(program, Node::Expr(expr)) {
            Some(("__omp2gpu_fill" | "__omp2gpu_regrow", [old, source, numbers @ ..])) => {
                let element = source.ty.element().unwrap_or(&Type::Void);
                let size = build.expr(ExprKind::SizeOf(element.clone()), Type::SIZE);
                let own = [build.var(self.heap), build.int(self.kind_of(element) as i128), size];
                let args = own
                    .into_iter()
                    .chain([old.without_casts(), source].into_iter().chain(numbers).cloned());
                self.call(build, "__omp2gpu_splice", element, args.collect())
            }
            Some(("__omp2gpu_within", [first, _])) => {
                self.call_on(build, "__omp2gpu_end_of", first)
            }
            Some(("__omp2gpu_release", [first])) => {
                self.call_on(build, "__omp2gpu_give_back", first)
            }
            _ => None,
        };
        if let Some(made) = made {
            // The call keeps its identity, and so what is known of its result.
            *expr = Expr { id: expr.id, ..build.cast(made, &expr.ty) };
        }
    }

    fn kind_of(&mut self, element: &Type) -> usize {
        self.elements.iter().position(|it| it == element).unwrap_or_else(|| {
            self.elements.push(element.clone());
            self.elements.len() - 1
        })
    }

    fn call_on(&mut self, build: Builder, name: &'static str, first: &Expr) -> Option<Expr> {
        let first = first.without_casts();
        self.call(build, name, first.ty.element()?, vec![first.clone()])
    }

    fn call(
        &mut self,
        build: Builder,
        name: &'static str,
        element: &Type,
        args: Vec<Expr>,
    ) -> Option<Expr> {
        let key = (name, self.kind_of(element));
        let known = self.instances.get(&key).copied();
        let function = known.or_else(|| instance_for(build, name, element))?;
        self.instances.insert(key, function);
        Some(build.call(function, args))
    }

    /// `owners` end with `code`, which may be a function's body.
    fn release_all(&mut self, build: Builder, code: &mut Stmt, mut owners: Vec<VarId>) {
        let whole = code.id;
        let mut values = Vec::new();
        Node::Stmt(code).each_expr(|it| {
            values.extend(
                if let ExprKind::Block(body) = &it.kind
                    && it.ty != Type::Void
                {
                    Some(body.id)
                } else {
                    None
                },
            );
        });
        code.edit_stmts(|block| {
            let owners = if block.id == whole { std::mem::take(&mut owners) } else { Vec::new() };
            if let StmtKind::Block(stmts) = &mut block.kind {
                self.release_at_end(build, stmts, owners, values.contains(&block.id));
            }
        });
    }

    fn release_at_end(
        &mut self,
        build: Builder,
        stmts: &mut Vec<Stmt>,
        mut owners: Vec<VarId>,
        has_value: bool,
    ) {
        let program = build.program;
        for stmt in &*stmts {
            let StmtKind::Decl(vars) = &stmt.kind else { continue };
            // A vector that is initialised by a list of pointers has memory of its own.
            owners.extend(
                vars.iter().filter(|it| !matches!(it.init, Some(Init::List(_)))).map(|it| it.var),
            );
        }
        let result = match stmts.last_mut().map(|it| &mut it.kind) {
            Some(StmtKind::Return(value)) => value.as_mut(),
            Some(StmtKind::Expr(value)) if has_value => Some(value),
            Some(_) | None => None,
        };
        // A variable of the result's type may become the result without being moved from.
        let ends = |var: &VarId| {
            let declared = &program[*var];
            let is_result =
                declared.hidden.is_none() && result.as_ref().is_some_and(|it| it.ty == declared.ty);
            declared.is_constructed && declared.storage.is_automatic() && !is_result
        };
        let mut firsts = Vec::new();
        owners
            .into_iter()
            .filter(ends)
            .for_each(|it| vectors_in(build, build.var(it), &mut firsts));
        let releases =
            firsts.iter().filter_map(|it| self.call_on(build, "__omp2gpu_give_back", it));
        let mut added: Vec<Stmt> = releases.map(|it| build.evaluate(it)).collect();
        if added.is_empty() {
            return;
        }
        let stays_last = result.is_some();
        if let Some(value) = result {
            let held = build.temporary("result", value.ty.clone());
            added.insert(0, build.declare(held, Some(std::mem::replace(value, build.var(held)))));
        }
        let last = stmts.pop_if(|it| {
            stays_last
                || matches!(it.kind, StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue)
        });
        stmts.extend(added.into_iter().chain(last));
    }
}

/// Collects the first pointer of each vector of plain values in an object.
fn vectors_in(build: Builder, object: Expr, firsts: &mut Vec<Expr>) {
    let (program, Type::Record(id)) = (build.program, &object.ty) else { return };
    if program.is_vector(*id) {
        let first = build.member(object, 0);
        firsts.extend(
            first.ty.element().is_some_and(|it| !program.holds_pointer(it)).then_some(first),
        );
    } else if !program[*id].is_union {
        (0..program[*id].fields.len())
            .for_each(|at| vectors_in(build, build.member(build.copy(&object), at), firsts));
    }
}
