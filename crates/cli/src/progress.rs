//! A progress bar on standard error. It appears only on a terminal, and only after one second.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

const INITIAL_DELAY: Duration = Duration::from_secs(1);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// One progress bar for all phases of a command. Dropping it clears the bar.
pub struct Progress {
    bar: ProgressBar,
    /// The thread that redraws the bar. It exits when the sender is dropped.
    redraw_thread: Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>,
}

impl Progress {
    pub fn start() -> Self {
        let bar = ProgressBar::hidden();
        let (stop_sender, stop_receiver) = mpsc::channel();
        let thread_bar = bar.clone();
        let redraw_until_stopped = move || {
            let is_running_after =
                |timeout| stop_receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if is_running_after(INITIAL_DELAY) {
                thread_bar.set_draw_target(ProgressDrawTarget::stderr());
                while is_running_after(REDRAW_INTERVAL) {
                    thread_bar.tick();
                }
            }
        };
        let handle = thread::Builder::new().spawn(redraw_until_stopped).ok();
        Self {
            bar,
            redraw_thread: Mutex::new(handle.map(|handle| (stop_sender, handle))),
        }
    }

    /// Starts a phase of `step_count` steps, or of unknown length for `None`.
    pub fn start_phase(&self, name: impl Into<String>, step_count: Option<u64>) {
        let template = match step_count {
            Some(_) => "{spinner} {msg} [{bar:30}] {percent}%, {eta} left",
            None => "{spinner} {msg} {elapsed}",
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("=> "));
        }
        self.bar.set_message(name.into());
        self.bar.set_length(step_count.unwrap_or(0));
        self.bar.reset();
    }

    pub fn advance(&self, step_count: usize) {
        self.bar.inc(step_count as u64);
    }

    /// Clears the bar permanently.
    pub fn hide(&self) {
        if let Some((stop_sender, handle)) = self.redraw_thread.lock().take() {
            drop(stop_sender);
            let _ = handle.join();
        }
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// Clears the bar while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.hide();
    }
}
