//! Lets a lane whose inner loop has ended start its next iteration, while the others go on with theirs.
//!
//! A warp deals out its iterations in order to whichever lanes are idle. That takes time from all of
//! them, so it waits until the idle ones have lost about as much. Lanes whose loops end together thus
//! stay in step. Nothing depends on timing, so an iteration is always run by the same thread.

use super::scope::{BITS, Scope, bit};
use super::suspend::{Parts, State, suspend};
use super::{Axis, Builtin, Kernel, Term};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

pub struct Refill<'a> {
    /// The loops of a box whose points are independent, the one to count fastest first. Their steps
    /// are constants, and several have at most 2^30 points together.
    pub loops: &'a [NodeId],
    pub inner: NodeId,
    /// The steps of `inner` in a round, and the rounds that lanes may lose before a refill.
    pub steps: i128,
    pub patience: i128,
    pub has_address: &'a dyn Fn(VarId) -> bool,
}

/// Needs whole warps along x. `None`, with the kernel spoiled, if the iteration cannot be cut.
pub fn refill(kernel: &mut Kernel, plan: &Refill) -> Option<()> {
    let build = kernel.build;
    let loops: Vec<_> = plan.loops.iter().map(|id| kernel.find(*id)).collect();
    let forms: Vec<_> = loops.iter().map(Canonical::of).collect::<Option<_>>()?;
    for id in plan.loops {
        kernel
            .replace(*id, |mut it| build.block(it.loop_body_mut().cloned().into_iter().collect()));
    }
    forms.iter().filter(|it| it.declares_var).for_each(|it| kernel.declare_first(it.var));
    let (state, of_state) = kernel.define("progress", kernel.int(State::Idle as i128));
    let Parts { start, resume, steps } =
        suspend(kernel, kernel.code.clone(), (plan.inner, plan.steps), &state, plan.has_address)?;
    let is = |it: State| state.op(BinaryOp::Eq, it as i128);
    let (dealt, of_dealt) = kernel.define_as("dealt", Type::SIZE, kernel.int(0));

    let mut round =
        vec![is(State::Ended).guard([vec![state.set(State::Idle as i128)], resume].concat())];
    round.extend(deal(kernel, &forms, [&state, &dealt], start));
    let votes = kernel.vote(state.op(BinaryOp::Ne, State::Done as i128));
    let (open, of_open) = kernel.define_as("open_lanes", BITS, votes);
    round.extend([of_open, open.op(BinaryOp::Eq, 0).guard(vec![build.stmt(StmtKind::Break)])]);

    let (lost, of_lost) = kernel.define("lost_rounds", kernel.int(0));
    let (looping, of_looping) = kernel.define_as("looping_lanes", BITS, open.clone());
    let (votes, waiting) =
        (kernel.vote(is(State::Looping)), kernel.count_bits(open & looping.complement()));
    let body = vec![
        is(State::Looping).guard(steps),
        looping.set(votes),
        lost.update(BinaryOp::Add, waiting).stmt(),
    ];
    // Without votes, a thread cannot know that its neighbours wait.
    let has_warps = kernel.number(Builtin::WarpLanes).op(BinaryOp::Gt, 1);
    let test =
        has_warps.op(BinaryOp::And, looping).op(BinaryOp::And, lost.below(plan.patience)).expr;
    let wait = build.stmt(StmtKind::DoWhile { body: Box::new(build.block(body)), test });
    round.extend([of_lost, of_looping, wait]);

    let rounds = StmtKind::While { test: build.int(1), body: Box::new(build.block(round)) };
    kernel.code = build.block(vec![of_state, of_dealt, build.stmt(rounds)]);
    kernel.record("refill");
    Some(())
}

/// Starts an iteration on each idle lane. The warp has those that its lanes would have had by striding.
fn deal<'p>(
    kernel: &mut Kernel<'p>,
    forms: &[Canonical],
    [state, dealt]: [&Term<'p>; 2],
    start: Vec<Stmt>,
) -> [Stmt; 3] {
    let (build, is_idle) = (kernel.build, state.op(BinaryOp::Eq, State::Idle as i128));
    let [lane, lanes] = kernel.place_in(Scope::Warp);
    let [thread, threads] =
        [Builtin::Thread(Axis::X), Builtin::Threads(Axis::X)].map(|it| kernel.number(it));
    let votes = kernel.vote(is_idle.clone());
    let (idle, of_idle) = kernel.define_as("idle_lanes", BITS, votes);
    let ahead = kernel.count_bits(&idle & (bit(&lane) - 1));
    let (turn, of_turn) = kernel.define_as("turn", Type::SIZE, dealt + ahead);
    let number = &turn / &lanes * threads + (thread - lane) + &turn % lanes;
    let (number, of_number) = kernel.define_as("number", Type::LONG, number);

    let trips = forms.iter().map(|it| kernel.long_trips(it));
    let exists = number.below(trips.reduce(|a, b| a * b).expect("a nest has a loop"));
    let (mut left, mut counters) =
        (if forms.len() == 1 { number } else { number.cast(&Type::INT) }, Vec::new());
    for (at, form) in forms.iter().enumerate() {
        let trips = kernel.long_trips(form).cast(&Type::INT);
        let own = if at + 1 == forms.len() { left.clone() } else { &left % &trips };
        let moved = match form.constant_step(build.program) {
            Some(1) | None => own,
            Some(step) => own.cast(&Type::LONG) * step,
        };
        counters.push(kernel.var(form.var).set(kernel.term(form.first) + moved));
        left = left / trips;
    }
    let then = Box::new(build.block([counters, start].concat()));
    let otherwise = Some(Box::new(state.set(State::Done as i128)));
    let enter = build.stmt(StmtKind::If { test: exists.expr, then, otherwise });
    let count = kernel.count_bits(idle);
    [
        of_idle,
        is_idle.guard(vec![of_turn, of_number, enter]),
        dealt.update(BinaryOp::Add, count).stmt(),
    ]
}
