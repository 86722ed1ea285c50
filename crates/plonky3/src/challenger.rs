//! Plonky3's Fiat-Shamir challenger, with a deterministic proof-of-work search.

use crate::{Device, Error, HashSuite, Result};
use p3_challenger::{CanObserve, CanSample, CanSampleBits, GrindingChallenger};
use p3_field::{PrimeCharacteristicRing, PrimeField64};

/// Wraps the challenger of `H`, and replaces its grinding by [`HashSuite::find_witness`].
pub struct Challenger<'a, H: HashSuite> {
    inner: H::Challenger,
    hash: &'a H,
    device: &'a Device,
    /// [`GrindingChallenger::grind`] cannot return an error, so [`finish`](Self::finish) reports it.
    first_error: Option<Error>,
}

impl<'a, H: HashSuite> Challenger<'a, H> {
    /// Creates a challenger with an empty transcript, which grinds on `device`.
    pub fn new(hash: &'a H, device: &'a Device) -> Self {
        Self {
            inner: hash.challenger(),
            hash,
            device,
            first_error: None,
        }
    }

    /// Returns the first grinding error. After an error, the proof is invalid and must be discarded.
    pub fn finish(self) -> Result<()> {
        self.first_error.map_or(Ok(()), Err)
    }
}

impl<H: HashSuite<Challenger: CanObserve<T>>, T> CanObserve<T> for Challenger<'_, H> {
    fn observe(&mut self, value: T) {
        self.inner.observe(value);
    }
}

impl<H: HashSuite> CanSample<H::Val> for Challenger<'_, H> {
    fn sample(&mut self) -> H::Val {
        self.inner.sample()
    }
}

impl<H: HashSuite> CanSampleBits<usize> for Challenger<'_, H> {
    fn sample_bits(&mut self, bits: usize) -> usize {
        self.inner.sample_bits(bits)
    }
}

impl<H: HashSuite> GrindingChallenger for Challenger<'_, H> {
    type Witness = H::Val;

    fn grind(&mut self, bits: usize) -> H::Val {
        let witness = self.hash.find_witness(self.device, &self.inner, bits);
        let witness = witness.unwrap_or_else(|error| {
            self.first_error.get_or_insert(error);
            H::Val::ZERO
        });
        // The check also absorbs the witness into the transcript.
        if !self.check_witness(bits, witness) {
            self.first_error.get_or_insert(Error::InvalidWitness {
                device: self.device.id(),
                witness: witness.as_canonical_u64(),
                bits,
            });
        }
        witness
    }

    fn check_witness(&mut self, bits: usize, witness: H::Val) -> bool {
        self.inner.check_witness(bits, witness)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Poseidon2;
    use p3_baby_bear::BabyBear;
    use p3_poseidon2::ExternalLayerConstants;

    type Suite = Poseidon2<BabyBear, 16, 16>;
    const BITS: usize = 12;

    #[test]
    fn valid_witness_is_accepted() {
        let (hash, device) = (Suite::default(), Device::cpu());
        let mut challenger = Challenger::new(&hash, &device);
        let witness = challenger.grind(BITS);
        assert!(hash.challenger().check_witness(BITS, witness));
        assert_eq!(challenger.finish(), Ok(()));
    }

    #[test]
    fn invalid_witness_is_an_error() -> Result<()> {
        // A search with other round constants than the transcript's simulates a faulty device.
        let half_rounds = vec![[BabyBear::ONE; 16]; 4];
        let full_rounds = ExternalLayerConstants::new(half_rounds.clone(), half_rounds);
        let constants = (&full_rounds, &[BabyBear::ONE; 13][..]);
        let (faulty_hash, device) = (Suite::new(constants, constants)?, Device::cpu());
        let mut challenger = Challenger {
            inner: Suite::default().challenger(),
            ..Challenger::new(&faulty_hash, &device)
        };
        let witness = challenger.grind(BITS).as_canonical_u64();
        let expected = Error::InvalidWitness {
            device: device.id(),
            witness,
            bits: BITS,
        };
        assert_eq!(challenger.finish(), Err(expected));
        Ok(())
    }
}
