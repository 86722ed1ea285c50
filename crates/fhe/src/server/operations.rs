//! The server's public operations on whole ciphertext lists.

use std::slice;

use cyclotome_runtime::run_in_chunks;

use super::{
    batches::{Bottleneck, map_in_batches, max_batch_size},
    pipeline::{EncryptionKeyChoice, Server},
};
use crate::{
    Ciphertexts, Error, Keyswitched, Result, Table,
    blind_rotation::{DeviceLookupTables, SampleExtraction},
    ciphertext::{CiphertextShape, LweList},
    lookup_table::LookupTableSet,
    modulus_switch::switch_modulus,
};

impl Server {
    /// Applies the lookup table `table` to each ciphertext, with a keyswitch and a programmable bootstrap.
    /// The results have noise level 1.
    ///
    /// # Errors
    /// - [`Error::WrongKey`] if `input` or an encrypted table belongs to another key set.
    /// - [`Error::Length`] if `table` has too few entries for an input's degree, or more than the plaintext
    ///   modulus, and [`Error::Value`] if an entry is not below the plaintext modulus.
    /// - [`Error::Runtime`] if `input` is on a device outside the server's group, or a device fails.
    /// - [`Error::OutOfMemory`] if the output does not fit in host memory.
    #[doc(alias = "apply_lookup_table")]
    pub fn apply(&self, table: &Table<'_>, input: &Ciphertexts) -> Result<Ciphertexts> {
        self.apply_many(slice::from_ref(table), input)
    }

    /// Applies the lookup table `tables[choices[i]]` to ciphertext i, for all i in the same batches.
    ///
    /// # Errors
    /// [`Error::Length`] unless `choices` has one index per ciphertext, [`Error::Index`] if one is out of
    /// bounds, and the errors of [`apply`](Self::apply).
    pub fn apply_each(
        &self,
        tables: &[Table<'_>],
        choices: &[usize],
        input: &Ciphertexts,
    ) -> Result<Ciphertexts> {
        Error::check_length("table indices", input.len(), choices.len())?;
        self.apply_lookup_tables(&input.0, EncryptionKeyChoice::Large, tables, 1, |index| {
            choices[index]
        })
    }

    /// Applies all f `tables` to each ciphertext with a single bootstrap (a many-LUT bootstrap). Output
    /// `i * f + j` is table j applied to ciphertext i.
    ///
    /// The tables share one polynomial, so each input's degree must be below ⌊`plaintext_modulus` / f⌋.
    ///
    /// # Errors
    /// [`Error::Degree`] if a degree is too high, [`Error::Invalid`] if f is not in `1..=plaintext_modulus`
    /// or one of several tables is encrypted, and the errors of [`apply`](Self::apply).
    #[doc(alias = "apply_many_lookup_table")]
    pub fn apply_many(&self, tables: &[Table<'_>], input: &Ciphertexts) -> Result<Ciphertexts> {
        self.apply_lookup_tables(
            &input.0,
            EncryptionKeyChoice::Large,
            tables,
            tables.len(),
            |_| 0,
        )
    }

    /// Applies the bivariate `function` element-wise to `left` and `right`, with one bootstrap per pair.
    ///
    /// Each pair is packed as `left * message_modulus + right`. With the named parameter sets, this is
    /// within the limits if both degrees are below `message_modulus` and both noise levels are 1.
    ///
    /// # Errors
    /// [`Error::Degree`] if a degree in `right` is not below `message_modulus`, and the errors of
    /// [`Ciphertexts::weighted_sum`] and [`apply`](Self::apply).
    #[doc(alias = "apply_lookup_table_bivariate")]
    pub fn apply_pair(
        &self,
        function: impl Fn(u64, u64) -> u64 + Send + Sync,
        left: &Ciphertexts,
        right: &Ciphertexts,
    ) -> Result<Ciphertexts> {
        let modulus = self.keyset().parameters.message_modulus();
        for (index, bounds) in right.bounds().iter().enumerate() {
            if u64::from(bounds.degree) >= modulus {
                return Err(Error::Degree {
                    index,
                    value: bounds.degree.into(),
                    max: modulus - 1,
                });
            }
        }
        let packed = Ciphertexts::weighted_sum(&[(modulus as i64, left), (1, right)], 0)?;
        let table = Table::from_fn(|pair| function(pair / modulus, pair % modulus));
        self.apply(&table, &packed)
    }

    /// Keyswitches each ciphertext from the large key to the small key: the first step of [`apply`](Self::apply).
    ///
    /// # Errors
    /// As for [`apply`](Self::apply), except for those that concern tables.
    pub fn keyswitch(&self, input: &Ciphertexts) -> Result<Keyswitched> {
        let _span = tracing::debug_span!("keyswitch", count = input.len()).entered();
        self.keyset().check(input.keyset())?;
        map_in_batches(
            &input.0,
            self.group(),
            CiphertextShape::small_lwe(self.specification()),
            input.0.bounds.clone(),
            Bottleneck::Transfer,
            |member, _, input, output| self.keyswitch_keys[member].apply(input, output),
        )
        .map(Keyswitched)
    }

    /// Bootstraps keyswitched ciphertexts with `table`: the modulus switch, blind rotation and sample
    /// extraction that form the second step of [`apply`](Self::apply).
    ///
    /// # Errors
    /// As for [`apply`](Self::apply).
    #[doc(alias = "programmable_bootstrap")]
    pub fn bootstrap(&self, table: &Table<'_>, input: &Keyswitched) -> Result<Ciphertexts> {
        self.apply_lookup_tables(
            &input.0,
            EncryptionKeyChoice::Small,
            slice::from_ref(table),
            1,
            |_| 0,
        )
    }

    /// Bootstraps keyswitched ciphertext i with `tables[choices[i]]`: the second step of
    /// [`apply_each`](Self::apply_each).
    ///
    /// # Errors
    /// As for [`apply_each`](Self::apply_each).
    pub fn bootstrap_each(
        &self,
        tables: &[Table<'_>],
        choices: &[usize],
        input: &Keyswitched,
    ) -> Result<Ciphertexts> {
        Error::check_length("table indices", input.len(), choices.len())?;
        self.apply_lookup_tables(&input.0, EncryptionKeyChoice::Small, tables, 1, |index| {
            choices[index]
        })
    }

    /// Switches `input` to the modulus 2N, and returns the exponents that a blind rotation would use. This
    /// is intended for measuring noise.
    ///
    /// Each ciphertext yields the exponents of its mask and then that of its body. With a multi-bit key,
    /// each group of mask words yields one exponent per non-empty subset.
    ///
    /// # Errors
    /// As for [`keyswitch`](Self::keyswitch).
    pub fn switch_modulus(&self, input: &Keyswitched) -> Result<Vec<u16>> {
        let _span = tracing::debug_span!("switch_modulus", count = input.len()).entered();
        self.keyset().check(input.keyset())?;
        let device = input.device().unwrap_or(self.device());
        self.group().position(device)?;
        let mut exponents = Vec::new();
        run_in_chunks::<Error>(
            0..input.len(),
            max_batch_size(&input.0, device, 0),
            |indices| {
                let switched = input.0.with_view(device, indices, |batch| {
                    switch_modulus(self.specification(), batch)
                })?;
                exponents.extend(switched.to_vec()?);
                Ok(())
            },
        )?;
        Ok(exponents)
    }

    /// Runs the pipeline over all of `input`. See [`LookupTableSet::new`] for the last three parameters.
    fn apply_lookup_tables(
        &self,
        input: &LweList,
        input_key: EncryptionKeyChoice,
        tables: &[Table<'_>],
        outputs_per_input: usize,
        select_group: impl Fn(usize) -> usize,
    ) -> Result<Ciphertexts> {
        let _span =
            tracing::debug_span!("bootstrap", count = input.len(), outputs_per_input).entered();
        self.keyset().check(&input.keyset)?;
        let table_set = LookupTableSet::new(
            self.keyset(),
            tables,
            outputs_per_input,
            &input.bounds,
            select_group,
        )?;
        let samples = SampleExtraction {
            count: outputs_per_input,
            stride: table_set.sample_stride(),
        };
        map_in_batches(
            input,
            self.group(),
            CiphertextShape::large_lwe(self.specification()),
            table_set.output_bounds[..].into(),
            Bottleneck::Compute,
            |member, indices, input, output| {
                let device = output.device();
                // An upload synchronizes its stream, so it uses the side stream to overlap the keyswitch.
                let upload_tables = || {
                    let (glwes, glwe_indices) = table_set.encode_batch(indices)?;
                    Ok(DeviceLookupTables::upload(
                        device.side_stream()?,
                        glwes,
                        &glwe_indices,
                    )?)
                };
                self.queue_pipeline(member, input_key, input, upload_tables, samples, output)
            },
        )
        .map(Ciphertexts)
    }
}
