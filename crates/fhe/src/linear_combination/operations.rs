//! The public linear operations on ciphertext lists. Selection and replacement are special cases.

use cyclotome_runtime::{Buffer, View};

use super::{
    cpu::{self, HostInput},
    dispatch::DeviceCombinations,
    layout::{EncodedCombination, EncodedTerm, RowLayout},
};
use crate::{
    Bounds, Ciphertexts, Error, Result,
    allocation::zeroed_words,
    ciphertext::{LweList, SeededCiphertextList, Storage},
};

/// A linear combination for [`Ciphertexts::combine`]: `constant` + Σ `factor` · `ciphertexts[index]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Combination {
    /// The `(factor, index)` pairs.
    pub terms: Vec<(i64, usize)>,
    /// A clear addend. To keep the result non-negative, it must be at least the sum of |factor| · degree
    /// over the terms with negative factors.
    pub constant: u64,
}

impl Ciphertexts {
    /// Evaluates each of `combinations` on this list. No key is needed, and the output is allocated on the
    /// same device as the input.
    ///
    /// A result's degree is the constant plus the sum of factor · degree over the positive factors. Its
    /// noise level is the sum of |factor| · noise level over all terms.
    ///
    /// # Errors
    /// - [`Error::Index`] if a term's index is out of bounds.
    /// - [`Error::Degree`] if a result could be negative or reach the plaintext modulus.
    /// - [`Error::Noise`] if a result's noise level would exceed `max_noise_level`.
    /// - [`Error::OutOfMemory`] or [`Error::Runtime`] if the allocation or the device fails.
    pub fn combine(&self, combinations: &[Combination]) -> Result<Self> {
        self.combine_iter(
            combinations
                .iter()
                .map(|combination| (combination.terms.iter().copied(), combination.constant)),
        )
    }

    /// Computes `constant` + Σ `factor` · `list` element-wise over the `(factor, list)` pairs in `terms`.
    /// The output is allocated on the same device as the first list.
    ///
    /// ```
    /// use cyclotome_fhe::{Ciphertexts, ClientKey, Parameters};
    ///
    /// let client = ClientKey::generate(Parameters::default())?;
    /// let a = client.encrypt_at_most(3, &[1, 3])?;
    /// let b = client.encrypt_at_most(3, &[2, 0])?;
    /// let sum = Ciphertexts::weighted_sum(&[(2, &a), (-1, &b)], 3)?;
    /// assert_eq!(client.decrypt(&sum)?, [3, 9]);
    /// # Ok::<(), cyclotome_fhe::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Length`] if the lists' lengths differ, and the errors of [`concat`](Self::concat) and
    /// [`combine`](Self::combine).
    pub fn weighted_sum(terms: &[(i64, &Self)], constant: u64) -> Result<Self> {
        let lists = Vec::from_iter(terms.iter().map(|&(_, list)| list.clone()));
        let concatenated = Self::concat(&lists)?;
        let len = lists[0].len();
        for list in &lists {
            Error::check_length("ciphertexts in a term", len, list.len())?;
        }
        let terms_at = |index| {
            terms
                .iter()
                .enumerate()
                .map(move |(list_index, &(factor, _))| (factor, list_index * len + index))
        };
        concatenated.combine_iter((0..len).map(|index| (terms_at(index), constant)))
    }

    /// Gathers the ciphertexts at `indices`, in that order, into a new list on the same device.
    ///
    /// # Errors
    /// [`Error::Index`] if an index is out of bounds. Also fails if the allocation or the device does.
    #[doc(alias = "gather")]
    pub fn select(&self, indices: &[usize]) -> Result<Self> {
        self.combine_iter(indices.iter().map(|&index| ([(1, index)], 0)))
    }

    /// Returns a copy of this list with `new[i]` at index `indices[i]`. If an index repeats, the last
    /// replacement wins.
    ///
    /// # Errors
    /// [`Error::Length`] unless `indices` and `new` have the same length, [`Error::Index`] if an index is
    /// out of bounds, and the errors of [`concat`](Self::concat).
    #[doc(alias = "scatter")]
    pub fn replace(&self, indices: &[usize], new: &Self) -> Result<Self> {
        Error::check_length("indices", new.len(), indices.len())?;
        let mut source_indices: Vec<_> = (0..self.len()).collect();
        for (source_index, &index) in (self.len()..).zip(indices) {
            Error::check_index("ciphertexts", index, self.len())?;
            source_indices[index] = source_index;
        }
        Self::concat(&[self.clone(), new.clone()])?.select(&source_indices)
    }

    /// Validates and evaluates combinations that are given as `(terms, constant)`.
    fn combine_iter<Terms: IntoIterator<Item = (i64, usize)>>(
        &self,
        combinations: impl ExactSizeIterator<Item = (Terms, u64)>,
    ) -> Result<Self> {
        let count = combinations.len();
        let _span = tracing::debug_span!("linear_combination", count).entered();
        let (input, mut validated) = (&self.0, ValidatedCombinations::default());
        for (terms, constant) in combinations {
            validated.push(input, terms, constant)?;
        }
        let (shape, width) = (input.shape(), input.shape().width());
        let storage = match input.storage() {
            Storage::Host(list) => {
                let mut words = zeroed_words(count, width)?;
                cpu::combine_list(
                    &validated.combinations,
                    &validated.terms,
                    width,
                    HostInput::Seeded(list),
                    &mut words,
                );
                Storage::Host(SeededCiphertextList::from_expanded(shape, words))
            }
            Storage::Device(_, buffer) => {
                // SAFETY: `buffer` stores the list against which `push` validated every term.
                Storage::Device(shape, unsafe {
                    validated.evaluate_on_device(width, buffer.view())
                }?)
            }
        };
        Ok(Self(LweList::new(
            input.keyset,
            validated.output_bounds,
            storage,
        )))
    }
}

/// Encoded combinations whose indices, degrees and noise levels are valid for one input list.
#[derive(Default)]
struct ValidatedCombinations {
    combinations: Vec<EncodedCombination>,
    terms: Vec<EncodedTerm>,
    output_bounds: Vec<Bounds>,
}

impl ValidatedCombinations {
    /// Validates a combination of `input` and appends it, with the next output index.
    fn push(
        &mut self,
        input: &LweList,
        terms: impl IntoIterator<Item = (i64, usize)>,
        constant: u64,
    ) -> Result<()> {
        let first_term = self.terms.len() as u64;
        let (mut min_value, mut max_value) = (i128::from(constant), i128::from(constant));
        let mut noise_level = 0;
        for (factor, input_index) in terms {
            Error::check_index("ciphertexts", input_index, input.len())?;
            let bounds = input.bounds[input_index];
            let scaled_degree = i128::from(factor) * i128::from(bounds.degree);
            min_value += scaled_degree.min(0);
            max_value += scaled_degree.max(0);
            noise_level += u128::from(factor.unsigned_abs()) * u128::from(bounds.noise_level);
            self.terms.push([factor as u64, input_index as u64]);
        }
        let (parameters, output_index) = (&input.keyset.parameters, self.combinations.len());
        Bounds::checked(parameters, output_index, min_value, noise_level)?;
        self.output_bounds.push(Bounds::checked(
            parameters,
            output_index,
            max_value,
            noise_level,
        )?);
        let end_term = self.terms.len() as u64;
        self.combinations.push([
            first_term,
            end_term,
            constant * parameters.scale(),
            output_index as u64,
        ]);
        Ok(())
    }

    /// Evaluates the combinations into a new buffer on the device of `input`.
    ///
    /// # Safety
    /// `input` must contain the list that was passed to [`push`](Self::push), at `width` words per ciphertext.
    unsafe fn evaluate_on_device(&self, width: usize, input: View<'_, u64>) -> Result<Buffer<u64>> {
        let (device, count) = (input.device(), self.combinations.len());
        let mut buffer = Buffer::for_overwrite(device, count * width)?;
        let mut output = buffer.view_mut();
        if device.is_cpu() {
            let input = HostInput::Expanded(input.host_slice());
            cpu::combine_list(
                &self.combinations,
                &self.terms,
                width,
                input,
                output.host_slice_mut(),
            );
        } else {
            let layout = RowLayout {
                count: 1,
                input_stride: 0,
                output_stride: count,
                width,
            };
            let uploaded = DeviceCombinations::upload(device, &self.combinations, &self.terms)?;
            // SAFETY: `push` checked each term's index against the list in `input`, and assigned the distinct
            // output indices `0..count`.
            unsafe { uploaded.run(0..count, layout, input, output) }?;
        }
        Ok(buffer)
    }
}
