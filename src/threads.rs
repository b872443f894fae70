//! Work that is shared among threads, and waited for. `at_once` and `on_pool` are not generic, as
//! each closure given straight to `std` or `rayon` compiles hundreds of their functions anew.

use std::num::NonZero;
use std::thread;

use parking_lot::Mutex;
use rayon::prelude::*;

/// Does `here` on this thread and `there` on a new one.
pub fn beside<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut a, mut b) = (None, None);
    at_once(Box::new(|| a = Some(here())), vec![Box::new(|| b = Some(there()))]);
    a.zip(b).expect("both have run")
}

/// Does `work` for each number below `count`, each on a thread of its own. That suits work which
/// blocks, or which holds a connection.
pub fn each<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (work, mut results) = (&work, Vec::from_iter((0..count).map(|_| None)));
    let mut tasks = (results.iter_mut().zip(0..))
        .map(|(result, at)| Box::new(move || *result = Some(work(at))) as Task<'_>);
    if let Some(first) = tasks.next() {
        at_once(first, tasks.by_ref().collect());
    }
    results.into_iter().flatten().collect()
}

/// Does `work` on this thread, and on more at once: `wanted` in all, if there are cores for them.
pub fn up_to<T: Send>(wanted: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    each(if wanted > 1 { wanted.min(cores()) } else { 1 }, |_| work())
}

/// What `work` makes of each item, in order. The pool's threads each take at least `lot` of them.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    lot: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    on_pool(slots.len(), lot, &|at| {
        let (item, result) = &mut *slots[at].lock();
        *result = item.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().1).collect()
}

/// Like `map`, for work that makes any number of things.
pub fn flat_map<T: Send, R: IntoIterator + Send>(
    items: impl IntoIterator<Item = T>,
    lot: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R::Item> {
    let mut all = Vec::new();
    for made in map(items, lot, work) {
        all.extend(made);
    }
    all
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

fn at_once(here: Box<dyn FnOnce() + '_>, elsewhere: Vec<Task<'_>>) {
    thread::scope(|scope| {
        elsewhere.into_iter().for_each(|task| drop(scope.spawn(task)));
        here();
    });
}

fn on_pool(count: usize, lot: usize, work: &(dyn Fn(usize) + Sync)) {
    match count < 2 * lot {
        // One lot is not worth starting the pool.
        true => (0..count).for_each(work),
        false => (0..count).into_par_iter().with_min_len(lot).for_each(work),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_come_in_the_order_of_their_items() {
        for (count, lot) in [(0, 1), (1, 1), (7, 4), (1000, 1), (1000, 64)] {
            let expected = Vec::from_iter((0..count).map(|at: usize| at.to_string()));
            assert_eq!(map(0..count, lot, |at| at.to_string()), expected);
            let evens = flat_map(0..count, lot, |at| (at % 2 == 0).then(|| at.to_string()));
            assert_eq!(evens, Vec::from_iter(expected.into_iter().step_by(2)));
        }
    }

    #[test]
    fn each_piece_of_work_may_wait_for_the_others() {
        let all = Barrier::new(5);
        assert_eq!(each(5, |at| (all.wait(), at).1), [0, 1, 2, 3, 4]);
        assert!(each(0, |at| at).is_empty());
    }
}
