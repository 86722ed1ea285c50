//! Tests of the main operations under fault injection, under concurrent use, and for memory leaks.

mod faults;
mod jobs;
mod memory;
mod threads;

use parking_lot::RwLock;

/// The emulator pools its coroutine stacks across threads. The test that measures the heap takes this lock
/// exclusively, and all other tests share it.
static EMULATOR_LOCK: RwLock<()> = RwLock::new(());
