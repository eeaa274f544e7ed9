//! Spreads the inner loops of a nest that leaves calls for the host. Its points are numbered as the
//! original runs them, and the host sorts the calls by that number.

use super::{Level, Mapper, Mapping};
use crate::analysis::symbolic::LoopId;
use crate::kernel::caches::Caches;
use crate::kernel::checks::DEFERRED;
use crate::kernel::ir::Axis;
use crate::kernel::memory::Memory;

/// `None` unless the levels make up a box, and all such calls stand inside it.
pub fn choose_numbered<'p>(memory: &Memory<'_, 'p>, caches: &Caches) -> Option<Mapping<'p>> {
    let (mapper, nest) = (Mapper::new(memory, caches), memory.nest);
    (mapper.can_split_iterations() && !memory.is_wavefront() && !memory.sharing.keeps_order())
        .then_some(())?;
    let (levels, requirements) = mapper.levels();
    let only_loop = |level: &Level| match level.loops[..] {
        [stmt] => memory.trace.loop_of(stmt).filter(|_| mapper.trips_of(stmt).is_some()),
        _ => None,
    };
    let spread: Vec<LoopId> = levels.iter().map(only_loop).collect::<Option<_>>()?;
    let mut calls = memory.trace.calls.iter();
    let strays = calls.any(|it| {
        DEFERRED.contains(&&*nest.program[it.function].name)
            && !it.context.loops.starts_with(&spread)
    });
    (spread.len() > 1 && !strays).then(|| Mapping {
        numbered: levels[1..].iter().map(|it| it.loops[0].id).collect(),
        ..mapper.assign_axes(&levels, &[Axis::X, Axis::Y, Axis::Z], requirements).bound()
    })
}
