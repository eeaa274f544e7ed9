//! A compiler may build a returned local object in place, and so never run its copy constructor.
//! A kernel does run it, which is the same only if it copies each member and does nothing else.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Refusal;
use super::checks::refuse;
use super::nest::Nest;
use crate::analysis::bounds::Bounds;
use crate::analysis::footprint::{self, Mode};
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::{self, Access, Root, Setting, Trace};
use crate::diagnostic::codes::loops as codes;
use crate::ir::{
    Definition, Expr, ExprKind, Hidden, Node, NodeId, Program, StmtKind, Storage, Type,
};

pub fn check(nest: &Nest) -> Result<(), Refusal> {
    let mut returned = Vec::new();
    for body in nest.callee_bodies() {
        Node::Stmt(body).each_stmt(|stmt| {
            if let StmtKind::Return(Some(value)) = &stmt.kind {
                returned.push((stmt.span(), value));
            }
        });
    }
    let may_show = |value: &Expr| {
        copy_of_local(nest.program, value).is_some_and(|it| !copies_members(nest, it, &value.ty))
    };
    match returned.into_iter().find(|(_, value)| may_show(value)) {
        Some((span, _)) => {
            let message =
                "the compiler may leave out this copy, and its constructor does more than copy";
            let help =
                "Fill an object that the caller passes by reference, instead of returning one.";
            Err(refuse(&codes::UNSUPPORTED, span, message).with_help(help).into())
        }
        None => Ok(()),
    }
}

/// The constructor that makes `value` from a local variable of its own type.
fn copy_of_local<'p>(program: &'p Program, value: &Expr) -> Option<&'p Definition> {
    let addressed = |arg: &Expr| {
        let ExprKind::AddressOf(place) = &arg.without_casts().kind else { return None };
        Some(&program[place.as_var()?]).filter(|var| var.ty == value.ty)
    };
    let mut found = None;
    Node::Expr(value).each_expr(|part| {
        if let Some((callee, [made, source, ..])) = part.as_call()
            && addressed(made).is_some_and(|var| var.hidden == Some(Hidden::Temporary))
            && addressed(source).is_some_and(|var| matches!(var.storage, Storage::Local(_)))
        {
            found = program[callee].definition.as_ref();
        }
    });
    found
}

fn copies_members<'p>(nest: &Nest<'_, 'p>, constructor: &'p Definition, ty: &Type) -> bool {
    let [made, source, ..] = constructor.params[..] else { return false };
    let setting = Setting { folds_constants: true, ..Setting::default() };
    let trace = symbolic::evaluate(nest.facts, Node::Stmt(&constructor.body), &setting);
    let moves = plain_moves(nest);
    let is_copy = |pair: &[Access]| {
        let [read, write] = pair else { return false };
        (&read.address.root, &write.address.root) == (&Root::Pointer(source), &Root::Pointer(made))
            && (&read.address.offset, &read.bytes) == (&write.address.offset, &write.bytes)
            && (!read.writes && write.writes)
            && moves.contains(&(read.expr.id, write.expr.id))
    };
    let mut changes_others = false;
    Node::Stmt(&constructor.body).each_expr(|expr| {
        let var = expr.written_place().and_then(Expr::enclosing_var);
        changes_others |= var.is_some_and(|var| !nest.program[var].storage.is_automatic());
    });
    !changes_others
        && trace.gaps.is_empty()
        && trace.calls.iter().all(|call| &*nest.program[call.function].name == "memcpy")
        && trace.accesses.chunks(2).all(is_copy)
        && bytes_set(&trace) >= bytes_of_members(nest.program, ty)
}

/// The source and the target of each assignment, and of each call of `memcpy`.
fn plain_moves(nest: &Nest) -> FxHashSet<(NodeId, NodeId)> {
    let mut moves = FxHashSet::default();
    for body in nest.callee_bodies() {
        Node::Stmt(body).each_expr(|expr| {
            if let ExprKind::Assign(target, value) = &expr.kind {
                moves.insert((value.id, target.id));
            } else if let Some((_, [to, from, _])) = expr.as_call() {
                moves.insert((from.id, to.id));
            }
        });
    }
    moves
}

fn bytes_set(trace: &Trace) -> u64 {
    let writes: Vec<&Access> = trace.accesses.iter().filter(|access| access.writes).collect();
    let usages = footprint::usages(&writes, &Bounds { trace, is_free: &Atom::varies });
    let spans = usages.iter().filter(|usage| usage.mode == Mode::Overwrite).filter_map(|usage| {
        let range =
            usage.range.as_ref().filter(|it| it.dims.is_empty() && it.requires.is_empty())?;
        let [first, bytes] = [&range.offset, &range.bytes].map(|it| it.with_constants_folded());
        Some(first.as_constant()?..first.as_constant()? + bytes.as_constant()?)
    });
    spans.flatten().collect::<BTreeSet<_>>().len() as u64
}

fn bytes_of_members(program: &Program, ty: &Type) -> u64 {
    let size = |ty: &Type| program.size_of(ty).unwrap_or(u64::from(u32::MAX));
    let Type::Record(id) = ty.innermost() else { return size(ty) };
    let each = program[*id].fields.iter().map(|field| bytes_of_members(program, &field.ty));
    each.sum::<u64>() * (size(ty) / size(ty.innermost()).max(1))
}
