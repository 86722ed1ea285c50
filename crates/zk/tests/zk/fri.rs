//! Compares FRI folding and the batched opening quotient with their definitions.

use crate::ntt::{permute_to_order, reference_evaluations};
use crate::samples::{Sample, assert_canonical, elements};
use cyclotome_runtime::testing::devices;
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::{BabyBear4, Field, Goldilocks2, KoalaBear4, PrimeField};
use cyclotome_zk::fri::{Claim, OpeningQuotients, fold};
use cyclotome_zk::{DeviceField, Domain, Error, Order, Result, Shape, StarkField};

fn check_folding<E: DeviceField<Base: StarkField>>(device: &Device) -> Result<()> {
    let (challenge, shift) = (elements::<E>(1, 1)[0], E::Base::GENERATOR);
    for (len, arity) in [(1, 1), (2, 2), (16, 16), (512, 2), (512, 8)] {
        let domain = Domain::new(len)?.with_shift(shift)?;
        let folded_domain = Domain::new(len / arity)?.with_shift(shift.pow(arity as u64))?;
        let coefficients = elements::<E>(len, 2);
        let combine = |chunk: &[E]| {
            chunk
                .iter()
                .rfold(E::ZERO, |sum, &next| sum * challenge + next)
        };
        let folded: Vec<_> = coefficients.chunks(arity).map(combine).collect();
        let values = Buffer::from_slice(
            device,
            &permute_to_order(
                &reference_evaluations(&coefficients, &domain),
                Order::BitReversed,
            ),
        )?;
        assert_canonical(
            &fold(&values, &domain, arity, challenge)?.to_vec()?,
            &permute_to_order(
                &reference_evaluations(&folded, &folded_domain),
                Order::BitReversed,
            ),
            (device, len, arity),
        );
        for arity in [0, 3, 2 * len] {
            assert!(fold(&values, &domain, arity, challenge).is_err());
        }
    }
    Ok(())
}

fn check_opening_quotients<E: DeviceField>(device: &Device) -> Result<()> {
    let domain = Domain::new(32)?.with_shift(E::Base::GENERATOR)?;
    let points = permute_to_order(
        &(0..32).map(|i| domain.point(i)).collect::<Vec<_>>(),
        Order::BitReversed,
    );
    let scalars = elements::<E>(20, 3);
    let (alpha, mut alpha_power, mut expected) = (scalars[0], E::ONE, [E::ZERO; 32]);
    let mut quotients = OpeningQuotients::new(device, &domain, alpha)?;
    for (shape, claim_count) in [
        (Shape::column_major(32, 5), 2),
        (Shape::row_major(32, 3), 1),
    ] {
        let matrix = Sample::<E::Base>::new(device, shape, 4)?;
        let claim = |i: usize| Claim {
            point: scalars[1 + i],
            values: &scalars[5 * (i + 1)..][..shape.columns],
        };
        let claims: Vec<_> = (0..claim_count).map(claim).collect();
        quotients.add(matrix.view(), &claims)?;
        for claim in &claims {
            for (column, &claimed) in matrix.columns().iter().zip(claim.values) {
                for (row, sum) in expected.iter_mut().enumerate() {
                    let denominator = E::from_base(points[row]) - claim.point;
                    *sum += alpha_power
                        * (E::from_base(column[row]) - claimed)
                        * denominator.inverse_or_zero();
                }
                alpha_power *= alpha;
            }
        }
        let claim_in_domain = Claim {
            point: E::from_base(points[7]),
            ..claims[0]
        };
        assert_eq!(
            quotients.add(matrix.view(), &[claims[0], claim_in_domain]),
            Err(Error::PointInDomain)
        );
    }
    assert_canonical(&quotients.into_values().to_vec()?, &expected, device);
    Ok(())
}

#[test]
fn folding_combines_coefficients_by_powers_of_the_challenge() -> Result<()> {
    devices().iter().try_for_each(|device| {
        check_folding::<BabyBear4>(device)?;
        check_folding::<KoalaBear4>(device)?;
        check_folding::<Goldilocks2>(device)
    })
}

#[test]
fn opening_quotients_match_the_sum_of_single_quotients() -> Result<()> {
    devices().iter().try_for_each(|device| {
        check_opening_quotients::<BabyBear4>(device)?;
        check_opening_quotients::<Goldilocks2>(device)
    })
}
