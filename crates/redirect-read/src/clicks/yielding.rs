//! Lets a flush give way to the threads that serve visits.
//!
//! The system runs a busy thread for milliseconds before it switches to another on the same core, and every visit that
//! arrives meanwhile waits. A lower priority would prevent that too, but under full load it would starve the flush.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

/// How many steps of work lie between two yields. They take about a tenth of a millisecond.
const STEPS_PER_YIELD: u32 = 128;

/// How long into a flush it goes on yielding. After that it must hurry, to end before the next.
const YIELDING_PERIOD: Duration = Duration::from_millis(700);

/// Counts the steps of one flush, and now and then yields its thread.
#[derive(Debug)]
pub(super) struct Yielder {
    start: Instant,
    steps: Cell<u32>,
}

impl Yielder {
    pub fn new() -> Self {
        Self { start: Instant::now(), steps: Cell::new(0) }
    }

    pub fn step(&self) {
        self.steps.set(self.steps.get().wrapping_add(1));
        if self.steps.get().is_multiple_of(STEPS_PER_YIELD)
            && self.start.elapsed() < YIELDING_PERIOD
        {
            thread::yield_now();
        }
    }
}
