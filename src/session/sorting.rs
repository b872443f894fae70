//! Stable sorts that share one compiled copy. Those of `std` compile the whole algorithm anew for
//! every type and closure, and we sort in over a hundred places. Only the hottest use `std`'s.

use std::cmp::Ordering;

pub trait Order<T> {
    /// Like `sort`.
    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }

    /// Like `sort_by`.
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Like `sort_by_cached_key`.
    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        if self.len() < 2 {
            return;
        }
        let order = sorted(self.len(), &|a, b| compare(&self[a], &self[b]));
        arrange(order, &mut |a, b| self.swap(a, b));
    }

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        if self.len() < 2 {
            return;
        }
        let mut keys = Vec::with_capacity(self.len());
        for item in &*self {
            keys.push(key(item));
        }
        let order = sorted(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
        arrange(order, &mut |a, b| self.swap(a, b));
    }
}

/// For each place, the position of the item that belongs there.
fn sorted(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// Follows each cycle of `order` once. A place that has its item points to itself.
fn arrange(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        loop {
            let from = std::mem::replace(&mut order[place], place);
            if from == start {
                break;
            }
            swap(place, from);
            place = from;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_order_is_that_of_a_stable_sort(keys in prop::collection::vec(0..9u8, 0..80)) {
            let mut expected = Vec::from_iter(keys.into_iter().enumerate());
            let (mut by_key, mut by_comparing) = (expected.clone(), expected.clone());
            expected.sort_by_key(|&(_, key)| key);
            by_key.order_by_key(|&(_, key)| key);
            by_comparing.order_by(|a, b| a.1.cmp(&b.1));
            prop_assert_eq!(&by_key, &expected);
            prop_assert_eq!(&by_comparing, &expected);
        }
    }
}
