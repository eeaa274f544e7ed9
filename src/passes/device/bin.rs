//! Sorts the rows of a ragged nest by their length, so that each gets as many threads as it needs: a
//! few lanes, a warp or a whole block.
//!
//! The grid has two planes. Blocks of the first start first, look for rows that are too long for their
//! lanes, and run those. Blocks of the last run all others, and fill the device up to the end. No list
//! is kept, so a row is always run by the same threads.

use super::scope::{BITS, Scope};
use super::{Axis, Builtin, Kernel, LARGEST_BLOCK, Term, array_of};
use crate::analysis::canonical::Canonical;
use crate::ir::*;

/// The most iterations that each lane of a short row takes.
const PER_LANE: i128 = 8;
/// A row that is longer gets a block: on a device with warps, and on one without.
const LONGEST_FOR_WARP: i128 = 1024;
const LONGEST_FOR_THREAD: i128 = 256;
const WORD: i128 = 32;

/// Code that finds a row's length, or leaves it zero. It changes nothing but private scalars, and gives
/// the same wherever and whenever it runs.
pub struct Probe {
    pub length: VarId,
    pub code: Stmt,
}

impl Probe {
    /// `slice` is the part of a row's body that leads to the loop `inner`, which stands last in it.
    pub fn new(kernel: &mut Kernel, mut slice: Stmt, inner: &Stmt) -> Probe {
        let form = Canonical::of(inner).expect("only loops that count are shared");
        let length = kernel.temporary("row_length", Type::LONG);
        let ends = if form.ascends() { [form.bound, form.first] } else { [form.first, form.bound] };
        let measure = kernel.var(length).set(kernel.distance(ends[1], ends[0]).cast(&Type::LONG));
        slice = super::super::shape::with_replaced(&slice, inner.id, &measure);
        Probe { length, code: kernel.continuable(slice) }
    }
}

/// The kernel's loop runs over rows, by one and at most 2^30 times, and is bound to y. Its body is that
/// for the lanes. `wider` has those for a warp and for a block.
pub fn bin(kernel: &mut Kernel, probe: &Probe, wider: [Stmt; 2]) {
    let (build, rows) = (kernel.build, kernel.code.clone());
    let form = Canonical::of(&rows).expect("rows are counted");
    let length = kernel.var(probe.length);
    let has_warps = kernel.number(Builtin::WarpLanes).op(BinaryOp::Gt, 1);
    let lanes = kernel.number(Builtin::Threads(Axis::X));
    let (short, of_short) =
        kernel.define("short_length", has_warps.choose(lanes * PER_LANE, LONGEST_FOR_THREAD));
    let (middling, of_middling) =
        kernel.define("middling_length", has_warps.choose(LONGEST_FOR_WARP, LONGEST_FOR_THREAD));
    let start = build.declare(probe.length, Some(build.int(0)));
    kernel.edit_body(rows.id, |body| {
        let is_short = length.op(BinaryOp::Le, &short);
        build.block(vec![start.clone(), probe.code.clone(), is_short.guard(vec![body])])
    });
    let search = search(kernel, &form, probe, [short, middling], wider);
    let [plane, planes] =
        [Builtin::Thread(Axis::Z), Builtin::Threads(Axis::Z)].map(|it| kernel.number(it));
    kernel.code = build.block(vec![
        of_short,
        of_middling,
        plane.op(BinaryOp::Eq, 0).guard(search),
        plane.op(BinaryOp::Eq, planes - 1).guard(vec![kernel.code.clone()]),
    ]);
    kernel.record("bin");
}

/// Long rows often lie together, so neighbours go to different blocks, and then to different warps.
fn search<'p>(
    kernel: &mut Kernel<'p>,
    form: &Canonical,
    probe: &Probe,
    [short, middling]: [Term<'p>; 2],
    [by_warp, by_block]: [Stmt; 2],
) -> Vec<Stmt> {
    let (build, length) = (kernel.build, kernel.var(probe.length));
    let ([me, threads], [lane, _]) =
        (kernel.place_in(Scope::FullBlock), kernel.place_in(Scope::Warp));
    let [block, all] = [Builtin::BlockId, Builtin::BlockCount].map(|it| kernel.number(it));
    let planes = kernel.number(Builtin::Threads(Axis::Z));
    let (blocks, of_blocks) = kernel.define("blocks", all / planes);
    let (words, of_words) = kernel.define("words", (&threads + (WORD - 1)) / WORD);
    let [corner, word] = ["corner", "word"].map(|it| kernel.temporary(it, Type::INT));
    let (trips, first, at) = (kernel.trips(form), kernel.term(form.first), kernel.var(corner));
    let number = |thread: &Term<'p>| &at + (thread % WORD * &words + thread / WORD) * &blocks;
    let row = |thread: Term<'p>, body| vec![(&first + number(&thread)).as_counter_of(form), body];

    let marks = kernel.shared_array("long_rows", array_of(BITS, LARGEST_BLOCK / WORD));
    let (own_word, clear) = (kernel.var(word), marks.at(kernel.var(word)).set(0));
    let mark = kernel.call(Builtin::SetBit, vec![marks.decayed(), me.clone()], Type::Void).stmt();
    let each_long =
        kernel.each_bit(marks.at(&own_word), |bit| row(&own_word * WORD + bit, by_block));
    let is_middling =
        length.op(BinaryOp::Gt, short).op(BinaryOp::And, length.op(BinaryOp::Le, &middling));
    let votes = kernel.vote(is_middling);
    let each_middling = kernel.each_bit(votes, |bit| row(&me - lane + bit, by_warp));
    let (barrier, from_zero) =
        (kernel.barrier(false), [kernel.int(0), words.clone(), kernel.int(1)]);
    let round = vec![
        build.declare(probe.length, Some(build.int(0))),
        number(&me).below(&trips).guard(row(me.clone(), probe.code.clone())),
        kernel.stride(word, [me.clone(), words.clone(), threads.clone()], vec![clear]),
        barrier.clone(),
        length.op(BinaryOp::Gt, middling).guard(vec![mark]),
        barrier.clone(),
        kernel.stride(word, from_zero, vec![each_long]),
        barrier,
        each_middling,
    ];
    vec![of_blocks, of_words, kernel.stride(corner, [block, trips, &blocks * threads], round)]
}
