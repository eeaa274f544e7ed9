//! A device's compiler merges the loads of adjacent elements into one if it knows that they are aligned.
//! This finds the arrays of records for which it pays to tell it so.

use super::Mapping;
use crate::analysis::poly::Atom;
use crate::analysis::symbolic::Access;
use crate::kernel::memory::{Buffer, Memory};

/// `omp2gpu_is_aligned` tests for this.
const VECTOR_BYTES: i128 = 16;

/// The buffers of which a thread uses several elements of one vector, at a place that is known.
pub fn aligned_buffers(memory: &Memory, mapping: &Mapping) -> Vec<usize> {
    let is_own = |atom: &Atom| {
        matches!(atom, Atom::Counter(id) if !mapping.axes.contains_key(&memory.trace[*id].stmt.id)
            && memory.trace[*id].trips.as_ref().is_some_and(|it| it.as_constant() > Some(1)))
    };
    let parts = |access: &Access| {
        let is_inside =
            |atoms: &[Atom], by: i128| by % VECTOR_BYTES != 0 && atoms.iter().all(is_own);
        let (inside, record) = access.address.offset.partition(is_inside);
        let is_aligned =
            record.as_constant().is_none() && record.common_factor() % VECTOR_BYTES == 0;
        (is_aligned && access.exact).then_some((inside, record))
    };
    let gains = |buffer: &Buffer| {
        let is_merged = |access: &&Access| {
            let bytes = access.bytes.as_constant().unwrap_or(0);
            let is_beside = |other: &&Access| {
                other.writes == access.writes
                    && (&other.address.offset - &access.address.offset).as_constant() == Some(bytes)
            };
            parts(access).is_some_and(|(inside, _)| {
                inside.terms().any(|(atoms, by)| !atoms.is_empty() && by == bytes)
                    || (bytes >= VECTOR_BYTES && !access.expr.ty.is_scalar())
                    || (bytes < VECTOR_BYTES
                        && buffer.accesses.iter().take(MOST_COMPARED).any(is_beside))
            })
        };
        let is_plain = buffer.is_shared()
            && !buffer.is_set
            && buffer.copy.is_none()
            && buffer.roots.len() == 1;
        is_plain && buffer.accesses.iter().take(MOST_COMPARED).any(is_merged)
    };
    (0..memory.buffers.len()).filter(|at| gains(&memory.buffers[*at])).collect()
}

/// Of a long body, the first accesses to an array tell enough.
const MOST_COMPARED: usize = 32;
