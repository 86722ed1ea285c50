//! Parsing a list of devices, and opening it as a group.

use crate::{Device, DeviceChoice, Error, Group, Result};
use std::str::FromStr;

/// Selects the devices of a group.
///
/// It parses from `gpu:all`, from any [`DeviceChoice`], and from a comma-separated list. In a list, a GPU
/// that follows another needs only its index, as in `gpu:0,1`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupChoice {
    /// Every GPU. See [`Group::gpus`].
    AllGpus,
    /// The listed devices, in order.
    Listed(Vec<DeviceChoice>),
}

impl GroupChoice {
    /// Returns whether opening this choice requires a GPU.
    pub fn needs_gpu(&self) -> bool {
        match self {
            Self::AllGpus => true,
            Self::Listed(choices) => choices
                .iter()
                .any(|choice| matches!(choice, DeviceChoice::Gpu(_))),
        }
    }
}

impl From<DeviceChoice> for GroupChoice {
    fn from(choice: DeviceChoice) -> Self {
        Self::Listed(vec![choice])
    }
}

impl FromStr for GroupChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "gpu:all" {
            return Ok(Self::AllGpus);
        }
        let mut choices = Vec::new();
        for name in text.split(',').map(str::trim) {
            let choice = match (choices.last(), name.parse()) {
                (Some(DeviceChoice::Gpu(_)), Ok(index)) => Some(DeviceChoice::Gpu(index)),
                _ => name.parse().ok(),
            };
            // `auto` may select any device, so it is not allowed in a list.
            let choice = choice.filter(|&choice| choice != DeviceChoice::Auto || name == text);
            choices.push(choice.ok_or_else(|| Error::UnknownGroup(text.to_owned()))?);
        }
        Ok(Self::Listed(choices))
    }
}

impl Group {
    /// Opens every GPU that the driver reports.
    ///
    /// # Errors
    /// Returns the errors of [`Device::gpu`] if there is no GPU, or if any cannot be opened.
    pub fn gpus() -> Result<Self> {
        let indices = 0..Device::gpus()?.len().max(1);
        Self::open(&GroupChoice::Listed(
            indices.map(DeviceChoice::Gpu).collect(),
        ))
    }

    /// Opens the devices that `choice` selects.
    ///
    /// # Errors
    /// Returns the errors of [`Device::open`], or [`Error::EmptyGroup`] for an empty list.
    pub fn open(choice: &GroupChoice) -> Result<Self> {
        match choice {
            GroupChoice::AllGpus => Self::gpus(),
            GroupChoice::Listed(choices) => {
                let devices = choices.iter().copied().map(Device::open);
                Self::new(devices.collect::<Result<Vec<_>>>()?)
            }
        }
    }
}
