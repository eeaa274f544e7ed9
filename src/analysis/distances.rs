//! How many iterations of each loop of a nest lie between two accesses to the same bytes.
//!
//! The difference of the offsets is divided by the loops' strides, the largest first. That answer is
//! the only one if each stride is longer than all that the shorter ones span, which the launch can test.

use itertools::Itertools;

use super::bounds::Bounds;
use super::dependence::{Level, magnitude, remainder};
use super::poly::{Atom, Poly};
use super::symbolic::Access;

/// For each loop, the later access's iteration less the earlier one's. `None` stands for any number.
pub type Distance = Vec<Option<i128>>;

#[derive(Default)]
pub struct Distances {
    pub all: Vec<Distance>,
    /// None of these may be negative.
    pub conditions: Vec<Poly>,
}

impl Level<'_, '_> {
    /// Those from `a` to `b` in `self.loops`, which stand around both. `is_free` holds for what varies inside those.
    pub fn distances(&self, a: &Access, b: &Access) -> Option<Distances> {
        self.have_one_pointer(a, b).then_some(())?;
        let ((strides, [low_a, high_a]), (other, [low_b, high_b])) =
            (self.strided(a)?, self.strided(b)?);
        let width = (&(&high_a - &low_a) + &(&high_b - &low_b))
            .as_constant()
            .filter(|_| strides == other)?;
        // They meet where the strides make up a value strictly between `rest` and `rest + width`.
        let mut rest = &low_a - &high_b;
        let moving = (0..strides.len()).filter(|at| !strides[*at].is_zero());
        let order = moving
            .sorted_by_key(|at| (strides[*at].degree(), strides[*at].common_factor()))
            .collect_vec();
        let mut distance: Distance = vec![None; strides.len()];
        for &at in order.iter().skip(1).rev() {
            let near = remainder(&rest, &strides[at]);
            distance[at] = Some((&rest - &near).divided_by(&strides[at])?.as_constant()?);
            rest = near;
        }
        let (rest, Some(&shortest)) = (rest.as_constant()?, order.first()) else {
            let meets = rest.as_constant()? < 0 && rest.as_constant()? + width > 0;
            return Some(Distances {
                all: Vec::from_iter(meets.then_some(distance)),
                conditions: Vec::new(),
            });
        };
        let step = strides[shortest].as_constant().filter(|step| width / step.abs() < 16)?;
        let counts = (rest + 1..rest + width).filter(|it| it % step == 0).map(|it| it / step);
        let with = |count| {
            (0..strides.len())
                .map(|at| if at == shortest { Some(count) } else { distance[at] })
                .collect()
        };
        let bounds = Bounds { trace: self.trace, is_free: &Atom::varies };
        let (mut span, mut needs) =
            (Poly::constant(rest.abs().max((rest + width).abs())), Vec::new());
        for (&at, &next) in order.iter().tuple_windows() {
            let steps = &bounds.highest(self.trace[self.loops[at]].trips.as_ref()?)?
                + (distance[at].unwrap_or(0).abs() - 1);
            span = &span + &(&magnitude(&strides[at]) * &steps);
            needs.extend([&magnitude(&strides[next]) - &span, magnitude(&strides[at])]);
        }
        Some(Distances { all: counts.map(with).collect(), conditions: self.at_launch(needs)? })
    }

    /// An access's stride in each loop, and the bytes that it may use in the first iteration of all.
    fn strided(&self, access: &Access) -> Option<(Vec<Poly>, [Poly; 2])> {
        let (mut rest, mut strides) = (access.address.offset.clone(), Vec::new());
        for id in self.loops {
            let (stride, others) = rest.linear_in(&Atom::Counter(*id))?;
            (!stride.mentions(&Atom::varies)).then_some(())?;
            strides.push(stride);
            rest = others;
        }
        let bounds = Bounds { trace: self.trace, is_free: self.is_free };
        let ends = [bounds.lowest(&rest)?, bounds.highest(&(&rest + &access.bytes))?];
        let is_fixed = !access.address.root.mentions(&Atom::varies)
            && ends.iter().all(|it| !it.mentions(&Atom::varies));
        is_fixed.then_some((strides, ends))
    }
}

/// Whether points whose iteration numbers have a greater sum can run later, and those with the same
/// sum at once. If `b` stood in a later nest than `a`, it also followed `a` within an outermost iteration.
pub fn suits_wavefront(distance: &Distance, is_later_nest: bool) -> bool {
    let signs = |it: &Option<i128>| it.map_or(vec![-1, 0, 1], |it| vec![it.signum()]);
    distance.iter().map(signs).multi_cartesian_product().all(|signs| {
        let is_backward = signs.contains(&-1);
        !(is_backward && (signs.contains(&1) || (is_later_nest && signs[0] == 0)))
    })
}

#[cfg(test)]
mod tests {
    use super::suits_wavefront;

    #[test]
    fn a_wavefront_needs_distances_of_one_sign() {
        assert!(suits_wavefront(&vec![Some(0), Some(-1), Some(-1)], false));
        assert!(suits_wavefront(&vec![None, Some(0), Some(0)], true));
        assert!(!suits_wavefront(&vec![Some(1), Some(-1)], false));
        assert!(!suits_wavefront(&vec![None, Some(1)], false));
        assert!(!suits_wavefront(&vec![Some(0), Some(-1)], true));
    }
}
