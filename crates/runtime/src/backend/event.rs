//! Events, for synchronization and timing.

use crate::{DeviceId, Error, Result};
use std::any::Any;
use std::fmt::Debug;
use std::time::{Duration, Instant};

/// A position in a stream, created by [`Device::record`](crate::Device::record).
///
/// It is reached when all work that was queued on the stream before it has completed.
#[derive(Debug)]
pub struct Event {
    device: DeviceId,
    state: EventState,
}

#[derive(Debug)]
enum EventState {
    /// Recorded on a synchronous device, and therefore reached at this time.
    Reached(Instant),
    Queued(Box<dyn QueuedEvent>),
}

/// An event of an asynchronous back end.
pub(crate) trait QueuedEvent: Any + Debug + Send + Sync {
    fn is_reached(&self) -> Result<bool>;
    fn synchronize(&self) -> Result<()>;
    /// Waits for both events and returns the time between them. `earlier` is on the same device.
    fn duration_since(&self, earlier: &Event) -> Result<Duration>;
}

impl Event {
    /// Creates an event that is reached now.
    pub(crate) fn reached(device: DeviceId) -> Self {
        let state = EventState::Reached(Instant::now());
        Self { device, state }
    }

    /// Wraps an event of an asynchronous back end.
    pub(crate) fn queued(device: DeviceId, event: impl QueuedEvent) -> Self {
        let state = EventState::Queued(Box::new(event));
        Self { device, state }
    }

    /// Returns the back end's event, if it is a `T`.
    pub(crate) fn downcast<T: QueuedEvent>(&self) -> Option<&T> {
        match &self.state {
            EventState::Reached(_) => None,
            EventState::Queued(event) => (&**event as &dyn Any).downcast_ref(),
        }
    }

    pub(crate) fn device(&self) -> DeviceId {
        self.device
    }

    /// Returns whether the work before this event has completed, without blocking.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if that work failed.
    #[doc(alias = "query")]
    pub fn is_reached(&self) -> Result<bool> {
        match &self.state {
            EventState::Reached(_) => Ok(true),
            EventState::Queued(event) => event.is_reached(),
        }
    }

    /// Blocks until the work before this event has completed.
    ///
    /// # Errors
    /// Returns [`Error::Driver`] if that work failed.
    pub fn synchronize(&self) -> Result<()> {
        match &self.state {
            EventState::Reached(_) => Ok(()),
            EventState::Queued(event) => event.synchronize(),
        }
    }

    /// Waits for both events and returns the time from `earlier` to `self` by the device's clock.
    ///
    /// # Errors
    /// Returns [`Error::WrongDevice`] if the events have different clocks, and [`Error::Driver`] if the
    /// work before either failed.
    #[doc(alias = "elapsed_time")]
    pub fn duration_since(&self, earlier: &Event) -> Result<Duration> {
        match (&self.state, &earlier.state) {
            (EventState::Reached(end), EventState::Reached(start)) => {
                Ok(end.duration_since(*start))
            }
            (EventState::Queued(end), _) if self.device == earlier.device => {
                end.duration_since(earlier)
            }
            _ => Err(Error::WrongDevice {
                expected: self.device,
                actual: earlier.device,
            }),
        }
    }
}
