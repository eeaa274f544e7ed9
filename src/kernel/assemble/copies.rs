//! Tells whether a loop only copies arrays, element for element. The runtime may then exchange their
//! buffers instead.

use itertools::Itertools;

use super::{Assembled, Assembler};
use crate::analysis::poly::{Atom, Poly, gcd};
use crate::analysis::symbolic::Access;
use crate::ir::{ExprKind, Node};
use crate::kernel::memory::Memory;
use crate::kernel::plan::{Copies, ScratchSize};

impl Assembler<'_, '_> {
    pub(super) fn copies(&mut self) -> Assembled<Copies> {
        // A fused launcher only withdraws, so what follows its loop is of no account.
        let is_fused = self.lowerer.nest.site.scalars().epilogue.is_some();
        let is_harmless = |size: &ScratchSize| {
            is_fused || matches!(size, ScratchSize::Tests(_) | ScratchSize::Pending(_))
        };
        let has_no_results =
            self.lowerer.deferred.is_empty() && self.scratch.iter().all(|it| is_harmless(&it.size));
        let memory = self.lowerer.memory;
        let accesses = memory.trace.accesses.iter().filter(|it| !memory.hoists.moves(it));
        let accesses = accesses.filter(|_| has_no_results).collect_vec();
        let Some((buffers, equal)) =
            copied_buffers(memory, &accesses).zip(same_places(memory, &accesses))
        else {
            return Ok(Copies::default());
        };
        let handles = |[to, from]: [usize; 2]| Ok([self.handle(to)?, self.handle(from)?]);
        Ok(Copies { arrays: buffers.into_iter().map(handles).collect::<Assembled<_>>()?, equal })
    }
}

/// What must be equal for all accesses of an iteration to have one offset, such as two rows' lengths.
fn same_places(memory: &Memory, accesses: &[&Access]) -> Option<Vec<[Poly; 2]>> {
    let coefficients = |access: &&Access| {
        let (mut all, mut rest) = (Vec::new(), access.address.offset.clone());
        for id in &access.context.loops {
            let (step, others) = rest.linear_in(&Atom::Counter(*id))?;
            all.push(step);
            rest = others;
        }
        all.push(rest);
        all.iter().all(|it| !it.mentions(&|atom| memory.varies_in_launch(atom))).then_some(all)
    };
    let all: Vec<_> = accesses.iter().map(coefficients).collect::<Option<_>>()?;
    let first = all.first()?;
    let pairs = all.iter().flat_map(|own| first.iter().zip(own)).filter(|(a, b)| a != b);
    let pairs = pairs.unique_by(|(a, b)| *a - *b).map(in_lowest_terms).collect_vec();
    pairs.iter().all(|[a, b]| (a - b).as_constant().is_none()).then_some(pairs)
}

fn in_lowest_terms((a, b): (&Poly, &Poly)) -> [Poly; 2] {
    let unit = Poly::constant(gcd(a.common_factor(), b.common_factor()));
    [a, b].map(|it| it.divided_by(&unit).unwrap_or_else(|| it.clone()))
}

fn copied_buffers(memory: &Memory, accesses: &[&Access]) -> Option<Vec<[usize; 2]>> {
    let trace = memory.trace;
    let first = *accesses.first()?;
    let is_alike = |it: &&Access| {
        it.exact
            && it.context.sure
            && it.context.loops == first.context.loops
            && it.bytes == first.bytes
    };
    let is_plain = trace.calls.is_empty()
        && trace.gaps.is_empty()
        && !trace.may_end
        && trace.pointer_stores.is_empty()
        && accesses.len().is_multiple_of(2)
        && accesses.iter().all(is_alike);
    is_plain.then_some(())?;
    let buffer = |access: &Access| {
        let index = memory.buffer_of(&access.address.root)?;
        let own = &memory.buffers[index];
        (own.is_shared() && !own.is_set && own.copy.is_none() && !own.is_per_thread)
            .then_some(index)
    };
    let copy = |(read, write): (&&Access, &&Access)| {
        assigns(memory, write, read).then_some([buffer(write)?, buffer(read)?])
    };
    let copies: Vec<_> = accesses.iter().tuples().map(copy).collect::<Option<_>>()?;
    visits_each_element_once(memory, first, copies[0][0]).then_some(copies)
}

/// Whether an assignment stores just what was read.
fn assigns(memory: &Memory, write: &Access, read: &Access) -> bool {
    let is_that = |it: &crate::ir::Expr| {
        matches!(&it.kind, ExprKind::Assign(to, from)
            if std::ptr::eq(&**to, write.expr) && std::ptr::eq(&**from, read.expr) && to.ty == from.ty)
    };
    write.writes && !read.writes && Node::Stmt(memory.nest.outer()).any_expr(is_that)
}

fn visits_each_element_once(memory: &Memory, access: &Access, buffer: usize) -> bool {
    let [usage] = &memory.buffers[buffer].usages[..] else { return false };
    let times = |bytes: Poly, count: &Poly| &bytes * count;
    let in_range = usage
        .range
        .as_ref()
        .map(|range| range.dims.iter().map(|it| &it.count).fold(range.bytes.clone(), times));
    let mut trips = access.context.loops.iter().map(|id| memory.trace[*id].trips.as_ref());
    let visited = trips.try_fold(access.bytes.clone(), |bytes, trips| Some(times(bytes, trips?)));
    in_range.is_some() && in_range == visited
}
