//! Rewrites device code as a person would have written it, without changing what it does.

mod constness;
mod simplify;
pub mod walk;

use rustc_hash::FxHashMap;

use super::dialect::Dialect;
use crate::ir::BinaryOp;
use crate::kernel::ir::{
    Axis, Decl, Expr, Function, FunctionKind, Init, Module, Space, Stmt, Ty, prelude,
};
use walk::Node;

pub fn module(module: &mut Module, dialect: &Dialect) {
    let mut read_only = FxHashMap::default();
    let (mut by_text, mut twins) = (FxHashMap::default(), FxHashMap::<String, String>::default());
    for function in &mut module.functions {
        walk::change_exprs(&mut function.body, &mut |expr| {
            if let Expr::Call(name, _) = expr
                && let Some(first) = twins.get(name)
            {
                name.clone_from(first);
            }
        });
        simplify::function(function);
        flatten(&mut function.body, &Vec::from_iter(function.params.iter().map(|it| &*it.name)));
        declare_counters_in_loops(&mut function.body);
        initialise_at_declarations(&mut function.body);
        constness::infer(function, &module.records, &mut read_only);
        // A function has a copy for each kind of memory, which not every dialect tells apart.
        if function.kind == FunctionKind::Helper {
            let stem = function.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
            let text = dialect.function(&Function { name: stem.into(), ..function.clone() });
            let first = by_text.entry(text).or_insert(function.name.clone());
            twins.insert(function.name.clone(), first.clone());
        }
    }
}

/// A loop whose iterations the threads along one axis share.
pub struct GridLoop<'a> {
    pub axis: Axis,
    pub counter: &'a str,
    pub first: Expr,
    pub end: &'a Expr,
    pub declares_counter: bool,
}

impl<'a> GridLoop<'a> {
    /// Recognises what `OMP2GPU_FOR_X` and its kin expand to.
    pub fn of(stmt: &'a Stmt) -> Option<Self> {
        let Stmt::For { init: Some(init), test: Some(test), next: Some(next), .. } = stmt else {
            return None;
        };
        let Expr::Binary(BinaryOp::Lt, variable, end) = test else { return None };
        let Expr::Name(counter) = &**variable else { return None };
        let (start, declares_counter) = match &**init {
            Stmt::Decl(Decl { name, ty: Ty::INT, init: Some(Init::Value(start)), .. })
                if name == counter =>
            {
                (start, true)
            }
            Stmt::Expr(Expr::Assign(None, target, start)) if target == variable => {
                (&**start, false)
            }
            _ => return None,
        };
        let first = match start {
            Expr::Call(_, args) => args.first()?.clone(),
            Expr::Binary(_, first, _) => (**first).clone(),
            _ => Expr::int(0),
        };
        let strides = |axis: &Axis| {
            let stride = prelude::advance(Expr::name(counter), prelude::threads(*axis));
            *start == prelude::advance(first.clone(), prelude::thread(*axis))
                && *next == Expr::name(counter).assign(None, stride)
        };
        let axis = [Axis::X, Axis::Y, Axis::Z].into_iter().find(strides)?;
        Some(GridLoop { axis, counter, first, end, declares_counter })
    }
}

/// Drops the braces that confine no declaration. `outer` is what the holder of `stmts` declares.
fn flatten(stmts: &mut Vec<Stmt>, outer: &[&str]) {
    for stmt in stmts.iter_mut() {
        let counter = match stmt {
            Stmt::For { init: Some(init), .. } => declared_name(init).map(String::from),
            _ => None,
        };
        walk::bodies(stmt)
            .into_iter()
            .for_each(|body| flatten(body, counter.as_deref().as_slice()));
    }
    let is_alone = stmts.len() == 1;
    let may_join = |name: &str| is_alone && !outer.contains(&name);
    let opened = std::mem::take(stmts).into_iter().flat_map(|stmt| match stmt {
        Stmt::Block(body) if body.iter().filter_map(declared_name).all(may_join) => body,
        other => vec![other],
    });
    *stmts = opened.collect();
}

fn declared_name(stmt: &Stmt) -> Option<&str> {
    if let Stmt::Decl(decl) = stmt { Some(&decl.name) } else { None }
}

/// The name of a private number that is declared without a value.
fn uninitialised(stmt: &Stmt) -> Option<(&str, &Ty)> {
    match stmt {
        Stmt::Decl(Decl {
            name,
            ty: ty @ (Ty::Int(_) | Ty::Float | Ty::Double),
            space: Space::Private,
            init: None,
        }) => Some((name, ty)),
        _ => None,
    }
}

/// Moves the declaration of a counter into the loops over the grid, if only they use it.
fn declare_counters_in_loops(body: &mut Vec<Stmt>) {
    let counters = body.iter().filter_map(uninitialised).filter(|(_, ty)| **ty == Ty::INT);
    let counters = Vec::from_iter(counters.map(|(name, _)| name.to_owned()));
    for counter in counters {
        let mut declarations = 0;
        let uses = body.iter().any(|stmt| Node::Stmt(stmt).mentions(&counter) > 0);
        if !uses || body.iter().any(|stmt| is_used_outside_loops(Node::Stmt(stmt), &counter)) {
            continue;
        }
        walk::each_in(body, &mut |node| {
            declarations +=
                usize::from(matches!(node, Node::Stmt(it) if declared_name(it) == Some(&counter)));
        });
        if declarations == 1 {
            body.retain(|stmt| declared_name(stmt) != Some(&counter));
            body.iter_mut().for_each(|stmt| declare_counter(stmt, &counter));
        }
    }
}

fn is_used_outside_loops(node: Node, counter: &str) -> bool {
    match node {
        // `declare_counter` does not look into expressions.
        Node::Expr(_) => node.mentions(counter) > 0,
        Node::Stmt(stmt) => match GridLoop::of(stmt).filter(|it| it.counter == counter) {
            Some(grid) => Node::Expr(&grid.first).mentions(counter) > 0,
            None => node.children().into_iter().any(|child| is_used_outside_loops(child, counter)),
        },
    }
}

fn declare_counter(stmt: &mut Stmt, counter: &str) {
    if GridLoop::of(stmt).is_none_or(|it| it.counter != counter) {
        return walk::bodies(stmt)
            .into_iter()
            .flatten()
            .for_each(|it| declare_counter(it, counter));
    }
    if let Stmt::For { init: Some(init), .. } = stmt
        && let Stmt::Expr(Expr::Assign(_, _, start)) = &**init
    {
        **init = Stmt::declare(counter, Ty::INT, Some((**start).clone()));
    }
}

/// Joins `double s;` with the `s = 0;` that follows the declarations.
fn initialise_at_declarations(body: &mut Vec<Stmt>) {
    while let Some(at) = body.iter().position(|it| !matches!(it, Stmt::Decl(_) | Stmt::Blank))
        && let Stmt::Expr(Expr::Assign(None, target, value)) = &body[at]
        && let Expr::Name(name) = &**target
        && let Some(declared) =
            body[..at].iter().position(|it| uninitialised(it).is_some_and(|it| it.0 == name))
        && body[..=at].iter().map(|it| Node::Stmt(it).mentions(name)).sum::<usize>() == 1
    {
        let init = Some(Init::Value((**value).clone()));
        let Stmt::Decl(decl) = body[declared].clone() else { return };
        body[at] = Stmt::Decl(Decl { init, ..decl });
        body.remove(declared);
    }
    body.dedup_by(|a, b| *a == Stmt::Blank && *b == Stmt::Blank);
    if body.first() == Some(&Stmt::Blank) {
        body.remove(0);
    }
}
