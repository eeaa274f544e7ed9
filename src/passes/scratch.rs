//! Brings a thread's scratch memory into a shape whose size and use can be worked out.

use itertools::Itertools;

use super::callees::any_node;
use super::{Context, Pass, Rewritten, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::device::GIVE_UP;
use crate::analysis::effects::{assigned_in, declared_in, is_pure};
use crate::analysis::idioms::{comma_parts, mentions};
use crate::analysis::liveness::Liveness;
use crate::ir::*;

/// Spells pointers that were cut from one block as offsets into it, so that the block is one array.
pub const CARVED: Pass = Pass { name: "carved scratch", run: carved };

/// Makes `for (a = x, b = y; a < n; a++, b++)` a loop that counts `a`, and computes `b` from that.
pub const PAIRED_COUNTERS: Pass = Pass { name: "paired counters", run: paired_counters };

/// Gives a limit to an array whose length an iteration reads from memory.
pub const BOUNDED: Pass = Pass { name: "bounded arrays", run: bounded };

/// A kernel gives up on a longer array than fits into this.
const MOST_BYTES: u64 = 8192;

fn carved(cx: &Context, form: &Form) -> Rewritten {
    let (program, mut form) = (cx.program, form.clone());
    let function = super::callees::body_of(program, cx.site.function);
    let (mut has_changed, mut is_due) = (false, !function.holds_named_label());
    while std::mem::take(&mut is_due) {
        form.code.edit_exprs(|expr| {
            if let Some(value) = expr.as_var().and_then(|var| carving(cx, function, var)) {
                *expr = Expr {
                    id: program.copy_of(expr.id),
                    extent: expr.extent,
                    ..cx.build.copy(value)
                };
                (has_changed, is_due) = (true, true);
            }
        });
    }
    require(has_changed, "no pointer is cut from another")?;
    Ok(form)
}

/// The only value that a thread's pointer is ever given, if the loop could as well compute it.
fn carving<'p>(cx: &Context<'_, 'p>, function: &'p Stmt, var: VarId) -> Option<&'p Expr> {
    let (program, site) = (cx.program, cx.site);
    let is_plain = |var: VarId| {
        matches!(program[var].storage, Storage::Local(_) | Storage::Param(_))
            && !cx.facts.pointers.is_address_taken(var)
            && !program[var].is_volatile
            && !site.clauses().any(|it| it.privatised().contains(&var))
    };
    let is_own =
        matches!(program[var].storage, Storage::Local(_)) && site.is_thread_owned(program, var);
    (program[var].ty.is_pointer() && is_own && is_plain(var)).then_some(())?;
    let [(at, Some(value))] = writes_of(function, var)[..] else { return None };
    let scope = site.region().and_then(|it| it.body.as_ref()).unwrap_or(function);
    let is_unchanged = |operand: VarId| {
        let is_repeated = |stmt: &Stmt| {
            stmt.is_loop()
                && assigned_in(Node::Stmt(stmt)).contains(&operand)
                && stmt.span().contains(site.stmt.span())
                && !declared_in(Node::Stmt(stmt)).contains(&var)
        };
        is_plain(operand)
            && operand != var
            && mentions(site.stmt, operand) > 0
            && writes_of(function, operand).iter().all(|(other, _)| *other < at)
            && !any_node(
                Node::Stmt(function),
                &|it| matches!(it, Node::Stmt(it) if is_repeated(it)),
            )
    };
    let is_unfit = |it: &Expr| {
        it.is_in_memory()
            || it.as_call().is_some()
            || it.as_var().is_some_and(|it| !is_unchanged(it))
    };
    let is_offset = matches!(value.without_casts().kind, ExprKind::Binary(BinaryOp::Add, ..));
    let is_in_scope = Node::Stmt(scope).any_expr(|it| it.id == value.id)
        && value.span().end <= site.stmt.span().start;
    (is_offset && is_in_scope && is_pure(program, value) && !Node::Expr(value).any_expr(is_unfit))
        .then_some(value)
}

/// Each write of a variable, by its position in the function, with the value of a plain one.
pub(super) fn writes_of(function: &Stmt, var: VarId) -> Vec<(usize, Option<&Expr>)> {
    let (mut found, mut at) = (Vec::new(), 0);
    Node::Stmt(function).walk(&mut |node| {
        if let Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) = node {
            for declared in vars {
                at += 1;
                let init = declared.init.as_ref().filter(|_| declared.var == var);
                found.extend(
                    init.map(|it| {
                        (at, if let Init::Value(value) = it { Some(value) } else { None })
                    }),
                );
            }
        } else if let Node::Expr(write) = node
            && write.written_place().and_then(Expr::as_var) == Some(var)
        {
            found.push((
                at,
                if let ExprKind::Assign(_, value) = &write.kind { Some(&**value) } else { None },
            ));
        }
        found.extend(node.as_opaque().filter(|it| it.vars.contains(&var)).map(|_| (at, None)));
        at += 1;
        true
    });
    found
}

fn paired_counters(cx: &Context, form: &Form) -> Rewritten {
    let has_pair = |node: Node| {
        matches!(node, Node::Stmt(Stmt { kind: StmtKind::For(header), .. })
            if header.next.iter().any(|it| matches!(it.kind, ExprKind::Comma(..))))
    };
    let mut has_changed = false;
    let form = cx.rewrite_reached(form, &has_pair, &mut |build, code| {
        let whole = code.clone();
        code.edit_stmts(|stmt| {
            let is_dead = |var: VarId| {
                let is_local = declared_in(Node::Stmt(&whole)).contains(&var)
                    || cx.site.is_thread_owned(cx.program, var) && is_dead_after_site(cx, var);
                is_local
                    && cx.program[var].storage.is_automatic()
                    && !Liveness::of(var).is_live_after(stmt, &whole)
            };
            if let Some(single) = has_pair(Node::Stmt(stmt))
                .then(|| with_one_counter(cx, build, stmt, &is_dead))
                .flatten()
            {
                stmt.kind = single.kind;
                has_changed = true;
            }
        });
        Ok(())
    })?;
    require(has_changed, "no loop steps two counters")?;
    Ok(form)
}

fn is_dead_after_site(cx: &Context, var: VarId) -> bool {
    let function = super::callees::body_of(cx.program, cx.site.function);
    !Liveness::of(var).is_live_after(cx.site.stmt, function)
}

fn with_one_counter(
    cx: &Context,
    build: Builder,
    stmt: &Stmt,
    is_dead: &dyn Fn(VarId) -> bool,
) -> Option<Stmt> {
    let (program, StmtKind::For(header)) = (cx.program, &stmt.kind) else { return None };
    let steps = comma_parts(header.next.as_ref()?).into_iter().map(|next| {
        let ExprKind::Step { target, by: 1, .. } = &next.kind else { return None };
        Some((target.as_var()?, next))
    });
    let steps = steps.collect::<Option<Vec<_>>>()?;
    let is_tested = |var: VarId| {
        header.test.iter().any(|test| Node::Expr(test).any_expr(|it| it.as_var() == Some(var)))
    };
    let (counter, next) = *steps.iter().filter(|it| is_tested(it.0)).exactly_one().ok()?;
    let assigned = assigned_in(Node::Stmt(&header.body));
    let is_plain = |var: VarId| {
        [Type::INT, Type::LONG].contains(&program[var].ty)
            && !assigned.contains(&var)
            && !cx.facts.pointers.is_address_taken(var)
    };
    let others = steps.iter().map(|it| it.0).filter(|it| *it != counter).collect_vec();
    let are_plain =
        steps.iter().all(|it| is_plain(it.0)) && steps.iter().map(|it| it.0).all_unique();
    (are_plain && others.iter().all(|it| is_dead(*it)) && !header.body.holds_label())
        .then_some(())?;

    let starts = steps
        .iter()
        .map(|(var, _)| {
            (
                *var,
                build.temporary(&format!("first_{}", program[*var].name), program[*var].ty.clone()),
            )
        })
        .collect_vec();
    let start = |var: VarId| starts.iter().find(|it| it.0 == var).map(|it| build.var(it.1));
    let mut body = Vec::new();
    for &other in &others {
        let done = build.binary(BinaryOp::Sub, build.var(counter), start(counter)?);
        body.push(build.assign(build.var(other), build.binary(BinaryOp::Add, start(other)?, done)));
    }
    body.push(header.body.clone());
    let init = build.assign(build.var(counter), start(counter)?);
    let single =
        For { init, test: header.test.clone(), next: Some(next.clone()), body: build.block(body) };
    let single = build.stmt(StmtKind::For(Box::new(single)));
    Canonical::of(&single)?;
    let kept = starts.iter().map(|(var, first)| build.declare(*first, Some(build.var(*var))));
    Some(build.block([header.init.clone()].into_iter().chain(kept).chain([single]).collect()))
}

fn bounded(cx: &Context, form: &Form) -> Rewritten {
    let program = cx.program;
    let array_of = |declared: &Declared| match program[declared.var].hidden {
        Some(Hidden::Length { of, depth: 0 }) if program[of].ty.is_array() => Some(of),
        Some(_) | None => None,
    };
    let declares = |node: Node| matches!(node, Node::Stmt(Stmt { kind: StmtKind::Decl(vars), .. }) if vars.iter().any(|it| array_of(it).is_some()));
    let mut has_changed = false;
    let form = cx.rewrite_reached(form, &declares, &mut |build, code| {
        let whole = code.clone();
        let is_loaded = |length: &Expr| {
            let reads = |it: &Expr| {
                Node::Expr(it)
                    .any_expr(|it| matches!(it.kind, ExprKind::Index(..) | ExprKind::Call(..)))
            };
            let is_read = |var: VarId| {
                let is_given =
                    matches!(program[var].storage, Storage::Param(of) if of != cx.site.function);
                is_given || writes_of(&whole, var).iter().any(|(_, value)| value.is_none_or(reads))
            };
            reads(length) || Node::Expr(length).any_expr(|it| it.as_var().is_some_and(is_read))
        };
        super::shape::expand_stmts(build, code, &mut |stmt| {
            let StmtKind::Decl(vars) = &stmt.kind else { return None };
            let (first @ Declared { init: Some(Init::Value(length)), .. }, rest) =
                vars.split_first()?
            else {
                return None;
            };
            let each = program
                .size_of(program[array_of(first)?].ty.element()?)
                .filter(|_| is_loaded(length))?;
            let build = build.at(stmt.span());
            let (wanted, most) = (build.temporary("wanted", Type::LONG), || {
                build.int((MOST_BYTES / each.max(1)).into())
            });
            let is_longer = || build.binary(BinaryOp::Gt, build.var(wanted), most());
            let limited = Declared {
                var: first.var,
                init: Some(Init::Value(build.choose(is_longer(), most(), build.var(wanted)))),
            };
            has_changed = true;
            Some(vec![
                build.declare(wanted, Some(length.clone())),
                build.when(
                    is_longer(),
                    build.evaluate(build.system_call(GIVE_UP, Vec::new(), Type::Void)),
                ),
                Stmt { kind: StmtKind::Decl([&[limited], rest].concat()), ..stmt.clone() },
            ])
        });
        Ok(())
    })?;
    require(has_changed, "no array's length is read from memory")?;
    Ok(form)
}
