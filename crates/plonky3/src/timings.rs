//! Per-phase timing of a proof.

use crate::{Device, Result};
use std::time::{Duration, Instant};

/// The wall-clock duration of each phase of one proof.
#[derive(Clone, Debug)]
pub struct Timings {
    phases: Vec<(&'static str, Duration)>,
    /// The start of the current phase, or `None` if timing is disabled.
    phase_start: Option<Instant>,
}

impl Timings {
    /// Starts the first phase.
    pub(crate) fn enabled() -> Self {
        Self {
            phases: Vec::new(),
            phase_start: Some(Instant::now()),
        }
    }

    /// Returns timings that record nothing, and so never synchronize the device.
    pub(crate) fn disabled() -> Self {
        Self {
            phases: Vec::new(),
            phase_start: None,
        }
    }

    /// Waits for `device`, records the current phase as `name`, and starts the next phase.
    pub(crate) fn end_phase(&mut self, name: &'static str, device: &Device) -> Result<()> {
        if let Some(phase_start) = &mut self.phase_start {
            device.synchronize()?;
            let start = std::mem::replace(phase_start, Instant::now());
            self.phases.push((name, *phase_start - start));
        }
        Ok(())
    }

    /// Returns the name and duration of each phase, in order. The names are for display, and may change.
    pub fn phases(&self) -> &[(&'static str, Duration)] {
        &self.phases
    }
}
