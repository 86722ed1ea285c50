//! Polynomial multiplication and barycentric evaluation, compared with their definitions.

use crate::ntt::{CaseGenerator, permute_to_order, reference_evaluations};
use crate::opening::horner;
use crate::samples::{assert_canonical, elements};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::{
    DeviceField, Layout, Matrix, Order, Result, Subfield, evaluate_barycentric, polynomial_product,
};
use rand::SeedableRng;

for_every_field!(
    product_matches_schoolbook_multiplication,
    barycentric_evaluation_matches_horners_rule
);

fn product_matches_schoolbook_multiplication<F: DeviceField>(device: &Device) -> Result<()> {
    for (a_len, b_len) in [(0, 0), (0, 3), (1, 1), (1, 7), (4, 5), (5, 5), (300, 41)] {
        let (a, b) = (elements::<F>(a_len, 1), elements::<F>(b_len, 2));
        let product_len = if a_len * b_len == 0 {
            0
        } else {
            a_len + b_len - 1
        };
        let mut expected = vec![F::ZERO; product_len];
        for (i, &a) in a.iter().enumerate() {
            for (j, &b) in b.iter().enumerate() {
                expected[i + j] += a * b;
            }
        }
        let product = polynomial_product(
            &Buffer::from_slice(device, &a)?,
            &Buffer::from_slice(device, &b)?,
        )?;
        assert_canonical(&product.to_vec()?, &expected, (device, a_len, b_len));
    }
    Ok(())
}

fn barycentric_evaluation_matches_horners_rule<F: DeviceField>(device: &Device) -> Result<()> {
    fn check_evaluations<T: Subfield<F> + DeviceField, F: DeviceField>(
        device: &Device,
    ) -> Result<()> {
        let mut generator = CaseGenerator(SeedableRng::seed_from_u64(1));
        let variants = [
            (Order::Natural, Layout::RowMajor),
            (Order::BitReversed, Layout::ColumnMajor),
        ];
        for (log_len, (order, layout)) in [0, 1, 4, 9]
            .into_iter()
            .flat_map(|log_len| variants.map(|variant| (log_len, variant)))
        {
            let domain = generator.random_domain::<F::Base>(log_len)?;
            let polynomials = [3, 4].map(|seed| elements::<T>(domain.len(), seed));
            let columns = polynomials
                .each_ref()
                .map(|column| permute_to_order(&reference_evaluations(column, &domain), order));
            let values = Matrix::from_columns(device, &columns.concat(), 2)?.to_layout(layout)?;
            let domain_points = [0, 3, domain.len() - 1].map(|i| F::from_base(domain.point(i)));
            for point in elements::<F>(2, 5)
                .into_iter()
                .chain([F::ZERO])
                .chain(domain_points)
            {
                let actual = evaluate_barycentric(&values, &domain, order, point)?;
                let expected = polynomials.each_ref().map(|column| horner(column, point));
                assert_canonical(&actual.to_vec()?, &expected, (device, domain, order, point));
            }
        }
        Ok(())
    }
    if F::DEGREE > 1 {
        check_evaluations::<F::Base, F>(device)?;
    }
    check_evaluations::<F, F>(device)
}
