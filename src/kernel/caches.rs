//! Gathers atomic sums in a group's own memory, where they are far cheaper, and adds them to the
//! real array at the end. A cache holds an array's first elements, each in several replicas so
//! that the threads of a warp seldom meet; updates beyond it go straight to the array.

use super::memory::{Memory, Region};
use crate::analysis::idioms;
use crate::sema::ir::{NodeId, ReductionOp, Type};

/// The most that all caches of a kernel take.
const BUDGET: i128 = 24 * 1024;
/// What is cached of an array of unknown or larger size.
const WINDOW: i128 = 1024;
const MOST_REPLICAS: i128 = 32;

#[derive(Clone, Debug)]
pub struct Cache {
    pub region: usize,
    pub op: ReductionOp,
    pub element: Type,
    pub count: i128,
    pub replicas: i128,
    /// Every update falls into it.
    pub is_whole: bool,
    /// The places that the updates name.
    pub targets: Vec<NodeId>,
}

pub fn plan(memory: &Memory) -> Vec<Cache> {
    let mut caches: Vec<Cache> = memory
        .regions
        .iter()
        .enumerate()
        .filter_map(|(index, region)| cache(memory, index, region))
        .collect();
    let each = |cache: &Cache| {
        cache.count * i128::from(memory.nest.program.size_of(&cache.element).unwrap_or(8))
    };
    while caches.iter().map(|cache| each(cache) * cache.replicas).sum::<i128>() > BUDGET {
        match caches
            .iter_mut()
            .filter(|cache| cache.replicas > 1)
            .max_by_key(|cache| each(cache) * cache.replicas)
        {
            Some(largest) => largest.replicas /= 2,
            None => drop(caches.pop()),
        }
    }
    caches
}

fn cache(memory: &Memory, index: usize, region: &Region) -> Option<Cache> {
    let (places, element) = (memory.all_atomic_places(), region.accesses.first()?.expr.ty.clone());
    let is_own = |id: NodeId| region.accesses.iter().any(|access| access.expr.id == id);
    let is_elsewhere = memory.trace.accesses.iter().any(|access| {
        is_own(access.expr.id) && memory.region_of(&access.address.root) != Some(index)
    });
    let is_uniform = region
        .accesses
        .iter()
        .all(|access| places.contains(&access.expr.id) && access.expr.ty == element);
    let size = i128::from(memory.nest.program.size_of(&element).filter(|size| *size >= 4)?);
    (is_uniform && !is_elsewhere && !region.is_set && region.copy.is_none()).then_some(())?;
    let atomics: Vec<_> =
        memory.atomics.values().filter(|atomic| is_own(atomic.target.id)).collect();
    let updates: Option<Vec<_>> = atomics
        .iter()
        .map(|atomic| {
            atomic.update.as_ref().filter(|_| atomic.capture.is_none() && !atomic.is_ordered)
        })
        .collect();
    let op = idioms::common_reduction(updates?)?;
    let sure = region
        .usages
        .iter()
        .filter_map(|usage| usage.range.as_ref())
        .find(|range| range.sure && region.usages.len() == 1 && range.dims.is_empty());
    let known = sure
        .map(|range| (&range.offset, &range.bytes))
        .or(region.extent.as_ref().map(|(offset, bytes)| (offset, bytes)));
    let count = known
        .filter(|(offset, _)| offset.is_zero())
        .and_then(|(_, bytes)| bytes.as_constant())
        .map(|bytes| bytes / size);
    // In a long array, updates seldom meet and few would fall into the window.
    if count > Some(8 * WINDOW) || count == Some(0) {
        return None;
    }
    let is_whole = count.is_some_and(|count| count <= WINDOW);
    let (count, replicas) = if is_whole { (count?, MOST_REPLICAS) } else { (WINDOW, 1) };
    Some(Cache {
        region: index,
        op,
        element,
        count,
        replicas,
        is_whole,
        targets: atomics.iter().map(|atomic| atomic.target.id).collect(),
    })
}
