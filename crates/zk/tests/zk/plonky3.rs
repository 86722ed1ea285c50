//! Transforms compared with Plonky3's, and transforms with Plonky2's root of unity.

use crate::ntt::permute_to_order;
use crate::samples::{assert_canonical, elements};
use cyclotome_runtime::Buffer;
use cyclotome_runtime::testing::devices;
use cyclotome_zk::field::{
    BabyBear, BabyBear4, Field, Goldilocks, Goldilocks2, KoalaBear, KoalaBear4, PrimeField,
};
use cyclotome_zk::{DeviceField, Domain, Lde, Matrix, Ntt, Order, Result};
use p3_dft::{Radix2Bowers, TwoAdicSubgroupDft};
use p3_field::{PrimeField64, TwoAdicField};
use p3_matrix::dense::RowMajorMatrix;

/// For Plonky3, an extension-field column is flattened to one base-field column per coefficient.
fn assert_matches_plonky3<F: DeviceField, P: PrimeField64 + TwoAdicField>() -> Result<()> {
    let shift = F::Base::GENERATOR;
    for (rows, columns) in [(1, 2), (2, 1), (8, 3), (128, 5), (2048, 1)] {
        let values = elements::<F>(rows * columns, 1);
        let flat = values
            .iter()
            .flat_map(F::coefficients)
            .map(|x| P::from_u64(x.to_limbs()[0]));
        let plonky3_matrix = RowMajorMatrix::new(flat.collect(), columns * F::DEGREE);
        let import = |matrix: RowMajorMatrix<P>| -> Vec<F> {
            let element = |chunk: &[P]| {
                F::from_coefficients(|i| F::Base::from_u64(chunk[i].as_canonical_u64()))
            };
            matrix.values.chunks(F::DEGREE).map(element).collect()
        };
        let expected = [
            Radix2Bowers.dft_batch(plonky3_matrix.clone()),
            Radix2Bowers.idft_batch(plonky3_matrix.clone()),
            Radix2Bowers.coset_dft_batch(plonky3_matrix.clone(), P::GENERATOR),
            Radix2Bowers.coset_idft_batch(plonky3_matrix.clone(), P::GENERATOR),
            Radix2Bowers.coset_lde_batch(plonky3_matrix, 2, P::GENERATOR),
        ]
        .map(import);

        let subgroup = Domain::new(rows)?;
        let coset = subgroup.with_shift(shift)?;
        for device in &devices() {
            let cyclotome_matrix = Matrix::from_rows(device, &values, columns)?;
            let actual = [
                cyclotome_matrix.evaluate(&subgroup)?,
                cyclotome_matrix.interpolate(&subgroup)?,
                cyclotome_matrix.evaluate(&coset)?,
                cyclotome_matrix.interpolate(&coset)?,
                cyclotome_matrix.extend(4, shift)?,
            ];
            for (case, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
                assert_canonical(&actual.to_rows()?, expected, (device, F::NAME, rows, case));
            }
        }
    }
    Ok(())
}

#[test]
fn goldilocks_transforms_match_plonky3() -> Result<()> {
    assert_matches_plonky3::<Goldilocks, p3_goldilocks::Goldilocks>()?;
    assert_matches_plonky3::<Goldilocks2, p3_goldilocks::Goldilocks>()
}

#[test]
fn babybear_transforms_match_plonky3() -> Result<()> {
    assert_matches_plonky3::<BabyBear, p3_baby_bear::BabyBear>()?;
    assert_matches_plonky3::<BabyBear4, p3_baby_bear::BabyBear>()
}

#[test]
fn koalabear_transforms_match_plonky3() -> Result<()> {
    assert_matches_plonky3::<KoalaBear, p3_koala_bear::KoalaBear>()?;
    assert_matches_plonky3::<KoalaBear4, p3_koala_bear::KoalaBear>()
}

fn plonky2_domain(log_len: u32) -> Result<Domain<Goldilocks>> {
    let root = Goldilocks::new(0x64fd_d1a4_6201_e246).pow(1 << (32 - log_len));
    Domain::new(1 << log_len)?.with_root(root)
}

#[test]
fn plonky2_root_of_order_64_is_eight() -> Result<()> {
    let order = u128::from(Goldilocks::ORDER);
    let powers = std::iter::successors(Some(1), |power| Some(power * 8 % order));
    let expected: Vec<_> = powers
        .take(64)
        .map(|power| Goldilocks::new(power as u64))
        .collect();
    for device in &devices() {
        let x = Matrix::from_rows(device, &[0, 1].map(Goldilocks::new), 1)?;
        assert_canonical(
            &x.evaluate(&plonky2_domain(6)?)?.to_rows()?,
            &expected,
            device,
        );
    }
    Ok(())
}

#[test]
fn extension_and_interpolation_accept_the_plonky2_root() -> Result<()> {
    for log_len in [3, 7, 11] {
        let (source, target) = (
            plonky2_domain(log_len)?,
            plonky2_domain(log_len + 1)?.with_shift(Goldilocks::GENERATOR)?,
        );
        let coefficients = elements::<Goldilocks>(source.len(), 2);
        let evaluate_on =
            |domain: &Domain<_>| crate::ntt::reference_evaluations(&coefficients, domain);
        assert_ne!(
            evaluate_on(&source),
            evaluate_on(&Domain::new(source.len())?)
        );
        for device in &devices() {
            let mut values = Buffer::from_slice(device, &evaluate_on(&source))?;
            let mut extended = Buffer::zeroed(device, target.len())?;
            Lde::new(device, &source, &target, Order::Natural, Order::BitReversed)?
                .run_into(&values, &mut extended)?;
            assert_canonical(
                &extended.to_vec()?,
                &permute_to_order(&evaluate_on(&target), Order::BitReversed),
                device,
            );
            Ntt::inverse(device, &source, Order::Natural, Order::Natural).run(&mut values)?;
            assert_canonical(&values.to_vec()?, &coefficients, device);
        }
    }
    Ok(())
}
