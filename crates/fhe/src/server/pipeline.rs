//! Loading a server key, and the keyswitch-and-bootstrap pipeline for one batch on one device.

use std::{borrow::Borrow, fmt};

use cyclotome_runtime::{Buffer, Device, Group, View, ViewMut};

use crate::{
    Keyset, Regime, Result, ServerKey, Specification,
    blind_rotation::{
        BlindRotationBatch, DeviceLookupTables, FourierBootstrapKey, SampleExtraction,
    },
    ciphertext::CiphertextShape,
    keyswitch::KeyswitchKey,
    modulus_switch::switch_modulus,
};

/// A [`ServerKey`] loaded on one or more devices. Any number of threads may share it.
///
/// An operation allocates its output where its input is stored. A list in host memory is divided among the
/// devices and streamed through them in batches, so it may exceed their memory. A list on one of the
/// devices is processed there asynchronously: the call returns once the work is queued.
///
/// Results are deterministic: an input yields the same bytes on every device, in any batch and [`Regime`].
///
/// ```no_run
/// use cyclotome_fhe::{ClientKey, Parameters, Table};
/// use cyclotome_runtime::Device;
///
/// let client = ClientKey::generate(Parameters::default())?;
/// let server = client.server_key()?.load(Device::best()?)?;
/// let halves = server.apply(&Table::from_fn(|x| x / 2), &client.encrypt(&[6, 15])?)?;
/// assert_eq!(client.decrypt(&halves)?, [3, 7]);
/// # Ok::<(), cyclotome_fhe::Error>(())
/// ```
pub struct Server {
    keyset: Keyset,
    group: Group,
    /// One per member of the group.
    pub(super) keyswitch_keys: Vec<KeyswitchKey>,
    /// One per member of the group.
    bootstrap_keys: Vec<FourierBootstrapKey>,
    regime: Regime,
}

/// The LWE key that encrypts the input of the pipeline. An input under the large key is keyswitched first.
#[derive(Clone, Copy)]
pub(super) enum EncryptionKeyChoice {
    Large,
    Small,
}

impl ServerKey {
    /// Expands the key, converts its bootstrap key to the Fourier domain, and uploads it to a [`Device`] or
    /// to each member of a [`Group`].
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) or [`Error::Runtime`](crate::Error::Runtime) if
    /// the expanded key does not fit in host or device memory, or a device fails.
    pub fn load(&self, devices: impl Into<Group>) -> Result<Server> {
        let (spec, group): (_, Group) = (self.keyset.parameters.specification(), devices.into());
        let _span =
            tracing::debug_span!("load_server_key", devices = group.devices().len()).entered();
        let keyswitch_keys =
            group.each(|device| KeyswitchKey::load(device, spec, &self.keyswitch))?;
        let words = self.bootstrap.all_words()?;
        let bootstrap_keys =
            group.each(|device| FourierBootstrapKey::load(device, spec, &words))?;
        Ok(Server {
            keyset: self.keyset,
            group,
            keyswitch_keys,
            bootstrap_keys,
            regime: Regime::default(),
        })
    }
}

impl Server {
    /// Returns the key set whose ciphertexts this server accepts.
    pub fn keyset(&self) -> &Keyset {
        &self.keyset
    }

    /// Returns the server's device, or the first one of its group.
    pub fn device(&self) -> &Device {
        self.group.first()
    }

    /// Returns all devices on which the key is loaded.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Forces the throughput or the latency kernels for blind rotation. By default the batch size decides.
    pub fn set_regime(&mut self, regime: Regime) {
        self.regime = regime;
    }

    pub(super) fn specification(&self) -> &Specification {
        self.keyset.parameters.specification()
    }

    /// Queues the pipeline for ciphertexts under the large key, with `tables` already on device `member`.
    pub(crate) fn keyswitch_and_bootstrap(
        &self,
        member: usize,
        input: View<'_, u64>,
        tables: &DeviceLookupTables,
        samples: SampleExtraction,
        output: ViewMut<'_, u64>,
    ) -> Result<()> {
        self.queue_pipeline(
            member,
            EncryptionKeyChoice::Large,
            input,
            || Ok(tables),
            samples,
            output,
        )
    }

    /// Queues the keyswitch (if `input_key` requires it), modulus switch, blind rotation and sample
    /// extraction of `input` on the stream of `output`, which is on device `member`.
    ///
    /// `get_tables` is called after the keyswitch is queued, so that an upload in it overlaps the keyswitch.
    pub(super) fn queue_pipeline<Tables: Borrow<DeviceLookupTables>>(
        &self,
        member: usize,
        input_key: EncryptionKeyChoice,
        input: View<'_, u64>,
        get_tables: impl FnOnce() -> Result<Tables>,
        samples: SampleExtraction,
        output: ViewMut<'_, u64>,
    ) -> Result<()> {
        let spec = self.specification();
        let exponents = match input_key {
            EncryptionKeyChoice::Small => switch_modulus(spec, input)?,
            EncryptionKeyChoice::Large => {
                let count = input.len() / CiphertextShape::large_lwe(spec).width();
                let word_count = count * CiphertextShape::small_lwe(spec).width();
                let mut keyswitched = Buffer::for_overwrite(output.device(), word_count)?;
                self.keyswitch_keys[member].apply(input, keyswitched.view_mut())?;
                switch_modulus(spec, keyswitched.view())?
            }
        };
        let tables = get_tables()?;
        let batch = BlindRotationBatch {
            exponents: exponents.view(),
            tables: tables.borrow(),
            samples,
        };
        Ok(self.bootstrap_keys[member].rotate(batch, output, self.regime)?)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Server({} on {})", self.keyset, self.group)
    }
}
