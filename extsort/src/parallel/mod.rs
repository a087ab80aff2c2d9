//! Parallel loops that are cheap to compile.
//!
//! Rayon is generic all the way down, so each of its loops or joins compiles the whole scheduler
//! again: thousands of lines of LLVM IR, for a closure of a dozen. Here rayon sees only `dyn`
//! closures, and is compiled once. That costs one indirect call for each item, so an item should be a
//! task, never a record.

mod clock;

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

pub(crate) use self::clock::{serial_time, shared};

thread_local! {
    /// Whether this thread does all the work of a small sort, which has no pool.
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with all its parallel loops on this thread.
pub(crate) fn alone<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ALONE.set(self.0);
        }
    }
    let _restore = Restore(IS_ALONE.replace(true));
    work()
}

/// The threads that a parallel loop has.
pub(crate) fn threads() -> usize {
    if IS_ALONE.get() { 1 } else { rayon::current_num_threads() }
}

/// Calls `task` with each number below `count`. A free thread can take any that has not begun.
pub(crate) fn for_each_number(count: usize, task: &(dyn Fn(usize) + Sync)) {
    match count < 2 || IS_ALONE.get() {
        true => (0..count).for_each(task),
        false => shared(|| (0..count).into_par_iter().with_max_len(1).for_each(task)),
    }
}

/// Whether `holds` for each number below `count`. No task is started once one has said no.
pub(crate) fn all(count: usize, holds: &(dyn Fn(usize) -> bool + Sync)) -> bool {
    let has_failed = AtomicBool::new(false);
    for_each_number(count, &|number| {
        if !has_failed.load(Relaxed) && !holds(number) {
            has_failed.store(true, Relaxed);
        }
    });
    !has_failed.into_inner()
}

/// Calls `task` with each of `items`.
pub(crate) fn for_each<T: Send>(items: impl IntoIterator<Item = T>, task: impl Fn(T) + Sync) {
    // A lock hands its item to the one thread that asks for it, so nobody ever waits.
    let mut slots = Vec::new();
    for item in items {
        slots.push(Mutex::new(Some(item)));
    }
    for_each_number(slots.len(), &|number| {
        let item = slots[number].lock().unwrap_or_else(PoisonError::into_inner).take();
        task(item.expect("each number comes once"));
    });
}

/// Calls `task` with each of `items`, and waits for all. Returns the results in that order.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    task: impl Fn(T) -> R + Sync,
) -> impl Iterator<Item = R> {
    let items = items.into_iter();
    let mut results = Vec::new();
    results.resize_with(items.len(), || None);
    for_each(items.zip(&mut results), |(item, result)| *result = Some(task(item)));
    results.into_iter().map(|result| result.expect("each task has run"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_is_taken_once_and_results_keep_their_order() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        for len in [0, 1, 1000] {
            let mut visits = vec![0; len];
            let visit = |(number, visits): (usize, &mut u32)| {
                *visits += 1;
                number
            };
            let numbers = pool.install(|| map(visits.iter_mut().enumerate(), visit));
            assert!(numbers.eq(0..len));
            assert_eq!(visits, vec![1; len]);
        }
    }

    #[test]
    fn one_exception_is_found_wherever_it_is() {
        const COUNT: usize = 50;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        for exception in 0..=COUNT {
            let holds = pool.install(|| all(COUNT, &|number| number != exception));
            assert_eq!(holds, exception == COUNT);
        }
    }
}
