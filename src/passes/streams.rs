//! Gives each iteration a stream of random numbers of its own, where the program's numbers depend on
//! its threads. The numbers are then others, so this is only done on request.

use super::callees::{body_of, reached, system_call};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{assigned_in, declared_in, only_reads};
use crate::analysis::pointers::Object;
use crate::ir::*;

pub const PER_ITERATION: Pass = Pass { name: "random streams", run };

/// Each generator, and the kind of number that it gives.
const GENERATORS: [(&str, &str); 9] = [
    ("rand", "natural"),
    ("random", "natural"),
    ("rand_r", "natural"),
    ("lrand48", "natural"),
    ("nrand48", "natural"),
    ("mrand48", "signed"),
    ("jrand48", "signed"),
    ("drand48", "fraction"),
    ("erand48", "fraction"),
];

fn run(cx: &Context, form: &Form) -> Rewritten {
    require(cx.has_random_streams, "it was not asked for")?;
    let program = cx.program;
    let mut own = declared_in(Node::Stmt(&form.code));
    for callee in reached(program, Node::Stmt(&form.code)) {
        own.extend(declared_in(Node::Stmt(body_of(program, callee))));
    }
    own.retain(|var| program[*var].storage.is_automatic());
    let is_own = |object| matches!(object, Object::Var(var) if own.contains(&var));
    let kind_of = |node: Node| {
        let (name, args) = system_call(program, node)?;
        let outlives = |state: &Expr| {
            is_free_of_effects(program, state)
                && !cx.facts.pointers.targets(state).iter().all(is_own)
        };
        let found = GENERATORS.iter().find(|it| it.0 == name && args.iter().all(outlives));
        found.map(|(_, kind)| *kind)
    };
    let stream = cx.build.temporary("stream", Type::SIZE.pointer_to());
    let mut seeds = Vec::new();
    let mut draw = |build: Builder, code: &mut Stmt| {
        code.edit_exprs(|call| {
            let function = kind_of(Node::Expr(call)).map(|kind| format!("__omp2gpu_draw_{kind}"));
            if let Some(function) = function.and_then(|it| program.stand_in_named(&it)) {
                let build = build.at(call.span());
                seeds.push(seed_of(cx, call));
                *call = build.cast(build.call(function, vec![build.var(stream)]), &call.ty);
            }
        });
        Ok(())
    };
    let applies = |node: Node| kind_of(node).is_some();
    let mut form = cx.rewrite_passing(form, Some(stream), &applies, &mut draw)?;
    form.seed = seeds.into_iter().max_by_key(|it| !matches!(it, Seed::Unknown));
    start_streams(cx, &mut form, stream).ok_or(Unproven("its counter is no integer"))?;
    Ok(form)
}

fn is_free_of_effects(program: &Program, state: &Expr) -> bool {
    !Node::Expr(state).any_expr(|it| {
        let asks =
            system_call(program, Node::Expr(it)).is_some_and(|it| it.0.starts_with("omp_get_"));
        it.written_place().is_some() || it.as_call().is_some() && !asks && !only_reads(program, it)
    })
}

/// A state counts if its text means the same before the loop.
fn seed_of(cx: &Context, call: &Expr) -> Seed {
    let Some(state) = call.arguments().first() else { return Seed::Hidden };
    let own = declared_in(Node::Stmt(cx.site.stmt));
    let is_new = |var: VarId| {
        let is_private =
            |it: &Clause| it.privatised().contains(&var) && !it.copied().contains(&var);
        let mut assigned = assigned_in(Node::Stmt(cx.site.stmt)).into_iter();
        own.contains(&var) || cx.site.clauses().any(is_private) || assigned.any(|it| it == var)
    };
    let is_at_hand = Node::Stmt(cx.site.stmt).any_expr(|it| it.id == state.id)
        && (state.extent.opens && state.extent.closes)
        && !Node::Expr(state).any_expr(|it| it.as_var().is_some_and(is_new));
    let bytes =
        if state.ty.element().and_then(|it| cx.program.size_of(it)) == Some(2) { 6 } else { 4 };
    if is_at_hand { Seed::Held(state.span(), bytes) } else { Seed::Unknown }
}

/// Each iteration starts its stream from the launch's key and its own counters.
fn start_streams(cx: &Context, form: &mut Form, stream: VarId) -> Option<()> {
    let (build, stream_of) = (cx.build, cx.program.stand_in_named("__omp2gpu_stream_of")?);
    let mut start = build.system_call("__omp2gpu_stream_key", Vec::new(), Type::SIZE);
    let mut body = &mut form.code;
    for _ in 0..form.depth {
        let Some(counter) = Canonical::of(body.unwrapped()).map(|it| build.var(it.var)) else {
            break;
        };
        counter.ty.is_integer().then_some(())?;
        start = build.call(stream_of, vec![start, counter]);
        *body = body.unwrapped().clone();
        body = body.loop_body_mut()?;
    }
    let one = Type::Array(Type::SIZE.into(), Length::Fixed { value: 1, spelled: None });
    let state = build.temporary("stream_state", one);
    *body = build.block(vec![
        build.declare(state, None),
        build.assign(build.element(state, build.int(0)), start),
        build.declare(stream, Some(build.first_of(state))),
        body.clone(),
    ]);
    Some(())
}
