//! Evaluation domains and their tables of powers.

use crate::ntt::permute_to_order;
use crate::samples::{assert_canonical, assert_rejected};
use cyclotome_runtime::testing::devices;
use cyclotome_zk::field::{BabyBear, Field, Goldilocks, KoalaBear, PrimeField, Stark252};
use cyclotome_zk::{DevicePrimeField, Domain, Order, Result};

fn check_tables<B: DevicePrimeField>() -> Result<()> {
    for device in &devices() {
        for log_len in [0, 1, 2, 7, 13] {
            let forward = Domain::<B>::new(1 << log_len)?.with_shift(B::GENERATOR)?;
            for domain in [forward, forward.inverted()] {
                let len = domain.len();
                let powers: Vec<B> = domain.root().powers().take(len).collect();
                let points: Vec<B> = powers.iter().map(|&power| power * domain.shift()).collect();
                let shifts: Vec<B> = domain.shift().powers().take(len).collect();
                for order in [Order::Natural, Order::BitReversed] {
                    let context = (device, domain, order);
                    let twiddles = if len > 1 {
                        permute_to_order(&powers[..len / 2], order)
                    } else {
                        vec![]
                    };
                    assert_canonical(
                        &domain.twiddles(device, order)?.to_vec()?,
                        &twiddles,
                        context,
                    );
                    assert_canonical(
                        &domain.points(device, order)?.to_vec()?,
                        &permute_to_order(&points, order),
                        context,
                    );
                    assert_canonical(
                        &domain.shift_powers(device, order)?.to_vec()?,
                        &permute_to_order(&shifts, order),
                        context,
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
fn device_tables_match_host_powers() -> Result<()> {
    check_tables::<Goldilocks>()?;
    check_tables::<BabyBear>()?;
    check_tables::<KoalaBear>()?;
    check_tables::<Stark252>()
}

#[test]
fn cosets_and_inverted_domains_have_the_expected_points() -> Result<()> {
    let domain = Domain::new(32)?.with_shift(Goldilocks::GENERATOR)?;
    assert_eq!(domain.len_inverse() * Goldilocks::new(32), Goldilocks::ONE);
    for i in 0..32 {
        assert_eq!(
            domain.inverted().point(i) * domain.point(i),
            Goldilocks::ONE
        );
        for cosets in [1, 4, 32] {
            let coset = domain.coset(i % cosets, cosets)?;
            assert_eq!(
                (coset.len(), coset.point(i / cosets)),
                (32 / cosets, domain.point(i))
            );
        }
    }
    Ok(())
}

#[test]
fn invalid_domains_are_rejected() -> Result<()> {
    assert_eq!(Domain::<Stark252>::new(1 << 30)?.log_len(), 30);
    assert_rejected(
        Domain::<Stark252>::new(1 << 31),
        "2^31 points is too large: stark252 allows 2^30",
    );
    assert_rejected(Domain::<KoalaBear>::new(1 << 25), "koalabear allows 2^24");
    assert_rejected(Domain::<BabyBear>::new(0), "power of two, but is 0");
    assert_rejected(Domain::<BabyBear>::new(12), "power of two, but is 12");

    let domain = Domain::<Goldilocks>::new(8)?;
    let root_of_order_16 = Domain::<Goldilocks>::new(16)?.root();
    for root in [
        Goldilocks::ZERO,
        Goldilocks::ONE,
        domain.root().square(),
        root_of_order_16,
    ] {
        assert_rejected(domain.with_root(root), "does not have order 8");
    }
    assert_rejected(
        Domain::new(1)?.with_root(-Goldilocks::ONE),
        "does not have order 1",
    );
    assert_rejected(
        domain.with_shift(Goldilocks::new(Goldilocks::ORDER)),
        "must not be zero",
    );
    assert_rejected(domain.coset(2, 2), "expected less than 2, got 2");
    assert_rejected(domain.coset(0, 16), "the domain size 8, got 16");
    assert_rejected(domain.coset(0, 3), "power of two, but is 3");
    Ok(())
}
