//! Compares every function with the lambdaworks function of the same name, on every device.

use cyclotome_lambdaworks::{self as adapter, Element};
use cyclotome_runtime::Device;
use cyclotome_runtime::testing::devices;
use cyclotome_zk::field::{PrimeField, Stark252};
use cyclotome_zk::{Error, Result};
use lambdaworks_math::fft::cpu::bit_reversing::in_place_bit_reverse_permute;
use lambdaworks_math::fft::cpu::roots_of_unity::get_twiddles;
use lambdaworks_math::field::fields::fft_friendly::stark_252_prime_field::Stark252PrimeField as Field;
use lambdaworks_math::field::traits::RootsConfig;
use lambdaworks_math::polynomial::Polynomial;

/// Returns -1, 0 and 1, followed by pseudorandom values.
fn test_elements(len: usize) -> Vec<Element> {
    let edge_values = [-Element::one(), Element::zero(), Element::one()];
    let pseudorandom = std::iter::successors(Some(Element::from(u64::MAX)), |x| {
        Some(x.square() + Element::from(5u64))
    });
    edge_values
        .into_iter()
        .chain(pseudorandom)
        .take(len)
        .collect()
}

#[test]
fn conversions_preserve_values() -> Result<()> {
    assert_eq!(
        adapter::import(&Element::from(77u64)),
        Stark252::from_u64(77)
    );
    assert_eq!(
        adapter::export(-Stark252::from_u64(2)),
        -Element::from(2u64)
    );
    for device in &devices() {
        for len in [0, 10_000] {
            assert_eq!(
                adapter::download(&adapter::upload(device, &test_elements(len))?)?,
                test_elements(len)
            );
        }
    }
    Ok(())
}

#[test]
fn evaluation_matches_lambdaworks() -> Result<()> {
    let offset = Element::from(3u64);
    let cases = [
        (0, 1, None),
        (0, 2, Some(3)),
        (1, 1, None),
        (1, 8, None),
        (3, 1, Some(2)),
        (5, 2, Some(100)),
        (64, 1, None),
        (1000, 4, None),
    ];
    for device in &devices() {
        for (len, blowup, size) in cases {
            let polynomial = Polynomial::new(&test_elements(len));
            assert_eq!(
                adapter::evaluate_fft(device, &polynomial, blowup, size)?,
                Polynomial::evaluate_fft::<Field>(&polynomial, blowup, size).unwrap(),
            );
            assert_eq!(
                adapter::evaluate_offset_fft(device, &polynomial, blowup, size, &offset)?,
                Polynomial::evaluate_offset_fft::<Field>(&polynomial, blowup, size, &offset)
                    .unwrap(),
            );
        }
    }
    Ok(())
}

#[test]
fn interpolation_matches_lambdaworks() -> Result<()> {
    let offset = Element::from(7u64);
    // Constant values interpolate to leading zero coefficients, which `Polynomial` removes.
    let constants = [Element::zero(), Element::one()].map(|value| vec![value; 16]);
    for device in &devices() {
        for values in [1, 2, 8, 4096].map(test_elements).iter().chain(&constants) {
            assert_eq!(
                adapter::interpolate_fft(device, values)?,
                Polynomial::interpolate_fft::<Field>(values).unwrap()
            );
            assert_eq!(
                adapter::interpolate_offset_fft(device, values, &offset)?,
                Polynomial::interpolate_offset_fft::<Field>(values, &offset).unwrap(),
            );
        }
    }
    Ok(())
}

#[test]
fn twiddles_match_lambdaworks() -> Result<()> {
    use RootsConfig::{BitReverse, BitReverseInversed, Natural, NaturalInversed};
    for device in &devices() {
        for config in [Natural, NaturalInversed, BitReverse, BitReverseInversed] {
            for order in [0, 1, 2, 5, 13] {
                assert_eq!(
                    adapter::get_twiddles(device, order, config)?,
                    get_twiddles::<Field>(order, config).unwrap()
                );
            }
        }
    }
    Ok(())
}

#[test]
fn bit_reversal_matches_lambdaworks() -> Result<()> {
    for device in &devices() {
        for len in [0, 1, 2, 8, 4096] {
            let (mut actual, mut expected) = (test_elements(len), test_elements(len));
            adapter::in_place_bit_reverse_permute(device, &mut actual)?;
            in_place_bit_reverse_permute(&mut expected);
            assert_eq!(actual, expected);
        }
    }
    Ok(())
}

#[test]
fn invalid_sizes_and_offsets_are_rejected() {
    let (device, mut three_elements) = (&Device::cpu(), test_elements(3));
    let (polynomial, zero) = (Polynomial::new(&three_elements), Element::zero());
    let evaluate = |blowup, size| adapter::evaluate_fft(device, &polynomial, blowup, size);

    assert!(matches!(
        evaluate(0, None),
        Err(Error::NotPowerOfTwo { value: 0, .. })
    ));
    assert!(matches!(
        evaluate(3, None),
        Err(Error::NotPowerOfTwo { value: 3, .. })
    ));
    assert!(matches!(
        evaluate(1 << 29, None),
        Err(Error::DomainTooLarge { log_len: 31, .. })
    ));
    assert!(matches!(
        evaluate(2, Some(usize::MAX)),
        Err(Error::DomainTooLarge { log_len: 65, .. })
    ));
    assert!(matches!(
        adapter::get_twiddles(device, u64::MAX, RootsConfig::Natural),
        Err(Error::DomainTooLarge { .. })
    ));
    assert!(matches!(
        adapter::interpolate_fft(device, &three_elements),
        Err(Error::NotPowerOfTwo { value: 3, .. })
    ));
    assert_eq!(
        adapter::evaluate_offset_fft(device, &polynomial, 1, None, &zero),
        Err(Error::ZeroShift)
    );
    assert_eq!(
        adapter::interpolate_offset_fft(device, &three_elements[..2], &zero),
        Err(Error::ZeroShift)
    );
    assert!(adapter::in_place_bit_reverse_permute(device, &mut three_elements).is_err());
    assert_eq!(three_elements, test_elements(3));
}
