//! The sets that flow through the graph of constraints.

use std::sync::Arc;

/// An object, as one analysis of its function sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Location(pub u32);

impl Location {
    /// Not an object: it marks values that may lie below theirs.
    pub const SHIFTED: Location = Location(0);
    /// It marks values that may lie at any distance from theirs.
    pub const STRAY: Location = Location(1);
    /// It stands for all exposed addresses.
    pub const FORGED: Location = Location(2);
    /// It marks values that may differ from the start of their object.
    pub const MOVED: Location = Location(3);
    /// It marks the addresses of members that do not start their struct.
    pub const MEMBER: Location = Location(4);
    /// It marks values from which more than a few elements were subtracted.
    pub const LOWERED: Location = Location(5);
    pub const UNKNOWN: Location = Location(6);
    pub const LITERAL: Location = Location(7);

    pub fn is_object(self) -> bool {
        self.0 >= Location::UNKNOWN.0
    }
}

/// A sparse bit set, so that large sets flow a word at a time. Most slots only copy another, and
/// then share its words.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Locations(Option<Arc<Vec<Word>>>);

/// Its position, by which words ascend, and bits of which some are set.
type Word = (u32, u64);

impl Locations {
    pub fn of(location: Location) -> Self {
        Locations(Some(Arc::new(vec![(location.0 / 64, 1 << (location.0 % 64))])))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn len(&self) -> usize {
        self.words().iter().map(|word| word.1.count_ones() as usize).sum()
    }

    pub fn word_count(&self) -> usize {
        self.words().len()
    }

    pub fn contains(&self, location: Location) -> bool {
        let found = self.words().binary_search_by_key(&(location.0 / 64), |word| word.0);
        found.is_ok_and(|at| self.words()[at].1 >> (location.0 % 64) & 1 == 1)
    }

    /// Whether arithmetic may have moved a value. Who forges one may have done so too.
    pub fn has_move(&self) -> bool {
        let marks = [Location::SHIFTED, Location::STRAY, Location::FORGED, Location::MOVED];
        marks.into_iter().any(|mark| self.contains(mark))
    }

    pub fn iter(&self) -> impl Iterator<Item = Location> + '_ {
        self.words().iter().flat_map(|&(position, bits)| {
            let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.checked_sub(1)?));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| Location(position * 64 + rest.trailing_zeros()))
        })
    }

    pub fn without(&self, other: &Locations) -> Locations {
        if other.is_empty() {
            return self.clone();
        }
        let mut rest = other.words();
        let left = self.words().iter().filter_map(|&(position, bits)| {
            rest = &rest[count_before(rest, position)..];
            let theirs = rest.first().filter(|word| word.0 == position).map_or(0, |word| word.1);
            Some((position, bits & !theirs)).filter(|word| word.1 != 0)
        });
        let words: Vec<Word> = left.collect();
        Locations((!words.is_empty()).then(|| Arc::new(words)))
    }

    pub fn extend(&mut self, other: &Locations) {
        let Some(words) = &mut self.0 else { return self.clone_from(other) };
        let (words, mut at) = (Arc::make_mut(words), 0);
        for &(position, bits) in other.words() {
            at += count_before(&words[at..], position);
            match words.get_mut(at).filter(|word| word.0 == position) {
                Some(word) => word.1 |= bits,
                None => words.insert(at, (position, bits)),
            }
        }
    }

    fn words(&self) -> &[Word] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}

/// Sets that meet are often alike, so the answer is mostly 0 or 1.
fn count_before(words: &[Word], position: u32) -> usize {
    let near = words.iter().take(2).position(|word| word.0 >= position);
    near.unwrap_or_else(|| words.partition_point(|word| word.0 < position))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    fn set(numbers: &BTreeSet<u32>) -> Locations {
        let mut all = Locations::default();
        numbers.iter().rev().for_each(|&number| all.extend(&Locations::of(Location(number))));
        all
    }

    proptest! {
        #[test]
        fn behaves_as_a_set(a in btree_set(0..900u32, 0..40), b in btree_set(0..900u32, 0..40)) {
            let (first, second) = (set(&a), set(&b));
            let mut both = first.clone();
            both.extend(&second);
            prop_assert!(both.iter().map(|it| it.0).eq(&a | &b));
            prop_assert!(first.without(&second) == set(&(&a - &b)));
            prop_assert!((0..900).all(|it| first.contains(Location(it)) == a.contains(&it)));
        }
    }
}
