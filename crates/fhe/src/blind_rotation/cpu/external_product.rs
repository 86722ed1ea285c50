//! The product of the digit spectra and a GGSW ciphertext, within one panel.

use cyclotome_math::simd::real::RealVector;
use cyclotome_math::tfhe::fft::{Complex, ROW_LEN};
use cyclotome_math::unrolled;

use super::{
    fft_stages::{multiply_from_copies, opaque_copies},
    inverse::first_inverse_stages,
    panel::{ColumnGroup, GROUP_COLUMNS, Panel, load_point},
    prefetcher::Prefetcher,
};

/// Multiplies one panel of each digit spectrum by the GGSW `column_groups`, and runs the first two
/// inverse stages.
///
/// The panels of consecutive GGSW rows are `row_stride` apart in `digits`. `column_groups` starts at
/// group `first_group` of the panel.
#[inline(never)]
pub(super) fn multiply_panel<V: RealVector, const W: usize>(
    isa: V::Isa,
    digits: &[Panel<V>],
    row_stride: usize,
    first_group: usize,
    column_groups: &[ColumnGroup<W>],
    products: &mut [Panel<V>],
    prefetcher: &mut Prefetcher,
) {
    prefetcher.vectorize::<V>(
        isa,
        #[inline(always)]
        move |prefetcher| match products.as_mut_array::<2>() {
            // With k = 1 and one level the loops are so short that they must be unrolled.
            Some(products) if digits.len() <= 2 * row_stride => {
                let digits = [&digits[0], &digits[row_stride]];
                multiply_matrix(
                    2,
                    |row| digits[row],
                    first_group,
                    column_groups,
                    products,
                    prefetcher,
                );
            }
            _ => {
                let rows = digits.len().div_ceil(row_stride);
                multiply_matrix(
                    rows,
                    |row| &digits[row * row_stride],
                    first_group,
                    column_groups,
                    products,
                    prefetcher,
                );
            }
        },
    );
}

/// Implements [`multiply_panel`] for a GGSW ciphertext with `rows` rows. `digits` returns a row's
/// panel.
#[inline(always)]
fn multiply_matrix<'a, V: RealVector + 'a, const W: usize>(
    rows: usize,
    digits: impl Fn(usize) -> &'a Panel<V>,
    first_group: usize,
    column_groups: &[ColumnGroup<W>],
    products: &mut [Panel<V>],
    prefetcher: &mut Prefetcher,
) {
    let (isa, columns) = (products[0][0].re.isa(), products.len());
    let mut ggsws = column_groups.chunks_exact(rows * columns);
    for column_group in first_group..ROW_LEN / GROUP_COLUMNS {
        let Some(ggsw) = ggsws.next() else { return };
        for column in 0..columns {
            let mut sums = [Complex::ZERO.splat::<V>(isa); GROUP_COLUMNS];
            for row in 0..rows {
                let [first_copy, second_copy] = opaque_copies::<V, _>(
                    &digits(row).as_chunks::<GROUP_COLUMNS>().0[column_group],
                );
                unrolled!(V, for i in 0..GROUP_COLUMNS => {
                    let key = load_point(isa, &ggsw[row * columns + column][i]);
                    let copies = [first_copy[i], second_copy[i]];
                    sums[i] = multiply_from_copies(copies, #[inline(always)] |digit| match row {
                        0 => digit.multiply(key),
                        _ => digit.mul_add(key, sums[i]),
                    });
                });
            }
            products[column].as_chunks_mut().0[column_group] = first_inverse_stages(sums);
            prefetcher.prefetch_for_pass::<W, GROUP_COLUMNS>();
        }
    }
}
