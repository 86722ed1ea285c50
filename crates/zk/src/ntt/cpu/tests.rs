//! Compares every instruction set of this processor with the scalar code, byte for byte.

use super::recursion::RecursiveNtt;
use super::rows::{RawRows, RowLayout};
use crate::ntt::order::Order::{self, BitReversed, Natural};
use crate::ntt::parameters::{NttRequest, TransformField, TransformParameters};
use cyclotome_math::field::{BabyBear, Goldilocks, KoalaBear, Monty31, Prime31, Stark252};
use cyclotome_math::simd::instruction_sets;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const ORDER_PAIRS: [[Order; 2]; 4] = [
    [Natural, Natural],
    [Natural, BitReversed],
    [BitReversed, Natural],
    [BitReversed, BitReversed],
];

/// A transform of a row-major matrix.
struct TestCase<B> {
    request: NttRequest<B>,
    layout: RowLayout,
    input_rows: usize,
    matrix_count: usize,
    is_in_place: bool,
}

impl<B: TransformField> TestCase<B> {
    /// Asserts that all instruction sets write the same bytes. Each matrix is a heap allocation of exactly
    /// its span, so that a memory checker detects any access beyond it.
    fn assert_instruction_sets_agree(&self, mut next_element: impl FnMut() -> B) {
        let RowLayout {
            row_count,
            width,
            stride,
        } = self.layout;
        let mut allocate = |len| (0..len).map(|_| next_element()).collect::<Box<[B]>>();
        let initial_output = allocate((row_count - 1) * stride + width);
        let input = (!self.is_in_place).then(|| allocate(self.input_rows * width));
        let parameters = TransformParameters::new(self.request);
        let outputs: Vec<_> = instruction_sets()
            .map(|(name, arch)| {
                let mut output = initial_output.clone();
                RecursiveNtt::new(
                    arch,
                    &parameters,
                    self.input_rows,
                    self.layout,
                    self.matrix_count,
                )
                .run(input.as_deref(), &mut output);
                (name, output)
            })
            .collect();
        let (_, expected) = outputs.last().unwrap();
        for (name, actual) in &outputs {
            assert!(
                bytemuck::cast_slice::<B, u8>(actual) == bytemuck::cast_slice::<B, u8>(expected),
                "{name} differs from scalar: {} to {row_count} rows, width {width}, stride {stride}",
                self.input_rows
            );
        }
    }
}

/// Checks random transforms. Half of them take all inputs from `edge_values`, which drives the unreduced
/// values to their bounds.
fn check_random_cases<B: TransformField>(edge_values: &[B], case_count: u32, max_log_len: u32) {
    let mut rng = SmallRng::seed_from_u64(5);
    for index in 0..case_count {
        let log_len = index % (max_log_len + 1);
        let width = *[1, 1, 2, 3, 4, 8, 16, 21].choose(&mut rng).unwrap();
        let [input_order, output_order] = *ORDER_PAIRS.choose(&mut rng).unwrap();
        let is_inverse = rng.random_ratio(1, 4);
        let log_padding = if is_inverse {
            0
        } else {
            rng.random_range(0..3)
        };
        let case = TestCase {
            request: NttRequest {
                log_len,
                root: B::root_of_unity(log_len)
                    .unwrap()
                    .pow(2 * rng.random_range(0..16) + 1),
                shift: B::GENERATOR.pow(rng.random_range(0..2)),
                input_order,
                output_order,
                is_inverse,
            },
            layout: RowLayout {
                row_count: 1 << log_len,
                width,
                stride: width + [0, 0, 0, 3].choose(&mut rng).unwrap(),
            },
            input_rows: 1 << log_len.saturating_sub(log_padding),
            matrix_count: 1 << (index % 8),
            is_in_place: rng.random(),
        };
        let uses_edge_values = rng.random();
        case.assert_instruction_sets_agree(|| {
            if uses_edge_values {
                *edge_values.choose(&mut rng).unwrap()
            } else {
                B::from_u64(rng.random())
            }
        });
    }
}

fn monty31_edge_values<P: Prime31>() -> [Monty31<P>; 3] {
    [0, 1, P::ORDER - 1].map(Monty31::from_montgomery)
}

#[test]
fn instruction_sets_agree_for_goldilocks() {
    let order = Goldilocks::ORDER;
    let edge_values = [0, 1, u32::MAX.into(), order - 1, order, u64::MAX];
    check_random_cases(&edge_values.map(Goldilocks::new), 600, 14);
}

#[test]
fn instruction_sets_agree_for_babybear() {
    check_random_cases::<BabyBear>(&monty31_edge_values(), 600, 14);
}

#[test]
fn instruction_sets_agree_for_koalabear() {
    check_random_cases::<KoalaBear>(&monty31_edge_values(), 600, 14);
}

#[test]
fn instruction_sets_agree_for_stark252() {
    let (ones, top_limb) = (u64::MAX, (1 << 59) + 17);
    let edge_values = [
        [0; 4],
        [1, 0, 0, 0],
        [ones, ones, ones, top_limb - 1],
        [0, 0, 0, top_limb],
    ];
    check_random_cases(&edge_values.map(Stark252::from_montgomery), 330, 10);
}

/// Covers each width class, stride, order pair, direction and padding, in and out of place. It is small
/// enough to run under Valgrind or AddressSanitizer, which check the raw pointers.
#[test]
fn raw_pointer_accesses_stay_within_the_matrices() {
    fn check_field<B: TransformField>() {
        // The last sizes exceed a leaf, and are split into parallel tasks.
        let large = 17 - size_of::<B>().ilog2();
        let small_sizes =
            [0, 1, 2, 5, 8].map(|log_len| [1, 2, 3, 4, 21].map(|width| (log_len, width)));
        let sizes = small_sizes
            .concat()
            .into_iter()
            .chain([(large, 1), (large - 4, 21)]);
        for (log_len, width) in sizes {
            for [input_order, output_order] in ORDER_PAIRS {
                for (gap, is_in_place) in [(0, false), (0, true), (3, false), (3, true)] {
                    for (is_inverse, log_padding) in [(true, 0), (false, 2)] {
                        let case = TestCase {
                            request: NttRequest {
                                log_len,
                                root: B::root_of_unity(log_len).unwrap(),
                                shift: B::GENERATOR,
                                input_order,
                                output_order,
                                is_inverse,
                            },
                            layout: RowLayout {
                                row_count: 1 << log_len,
                                width,
                                stride: width + gap,
                            },
                            input_rows: 1 << log_len.saturating_sub(log_padding),
                            matrix_count: 1,
                            is_in_place,
                        };
                        let mut powers = B::GENERATOR.powers();
                        case.assert_instruction_sets_agree(|| powers.next().unwrap());
                    }
                }
            }
        }
    }
    check_field::<BabyBear>();
    check_field::<Goldilocks>();
    check_field::<Stark252>();
}

#[test]
#[should_panic = "data.len()"]
fn raw_rows_reject_a_span_that_overflows() {
    let layout = RowLayout {
        row_count: 3,
        width: 1,
        stride: 1 << (usize::BITS - 1),
    };
    RawRows::new(&mut [0_u32], layout);
}
