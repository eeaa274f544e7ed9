//! The set of bytes that a path has written. Paths share it until one of them adds to it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::Base;

/// Each word has a bit for this many bytes.
const WORD: i128 = u64::BITS as i128;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Written(Rc<BTreeMap<(Base, i128), u64>>);

impl Written {
    pub fn add(&mut self, base: Base, bytes: Range<i128>) {
        for (word, bits) in words(bytes) {
            *Rc::make_mut(&mut self.0).entry((base, word)).or_default() |= bits;
        }
    }

    pub fn holds(&self, base: Base, bytes: Range<i128>) -> bool {
        words(bytes).all(|(word, bits)| self.bits(&(base, word)) & bits == bits)
    }

    pub fn remove(&mut self, base: Base) {
        if self.0.range((base, i128::MIN)..=(base, i128::MAX)).next().is_some() {
            Rc::make_mut(&mut self.0).retain(|(other, _), _| *other != base);
        }
    }

    pub fn intersect(&mut self, other: &Written) {
        if !Rc::ptr_eq(&self.0, &other.0) {
            Rc::make_mut(&mut self.0).retain(|word, bits| {
                *bits &= other.bits(word);
                *bits != 0
            });
        }
    }

    fn bits(&self, word: &(Base, i128)) -> u64 {
        self.0.get(word).copied().unwrap_or(0)
    }
}

fn words(Range { start, end }: Range<i128>) -> impl Iterator<Item = (i128, u64)> {
    (start.div_euclid(WORD)..=(end - 1).div_euclid(WORD)).map(move |word| {
        let below = |at: i128| (1u128 << (at - word * WORD).clamp(0, WORD)) - 1;
        (word, (below(end) & !below(start)) as u64)
    })
}
