//! Linear combinations of LWE ciphertexts.
//!
//! The input is a matrix of ciphertexts, and the same combinations are evaluated for each of its rows.
//! A block computes one combination of one row, and its threads stride over the words of the result. No
//! shared memory is used.

use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, Global, GlobalMut};

/// The linear combination kernel. The grid has one block per combination and row.
pub struct Combine;

/// The arguments of [`Combine`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CombineArgs {
    /// Ciphertexts of `width` words, the last of which is the body.
    pub input: Global<u64>,
    /// For each combination: the start and end of its range in `terms`, the constant added to its body,
    /// and its index in an output row.
    pub sums: Global<[u64; 4]>,
    /// For each term: a coefficient and an index into an input row.
    pub terms: Global<[u64; 2]>,
    /// Receives the combinations.
    pub output: GlobalMut<u64>,
    /// Distance between input rows, in ciphertexts.
    pub input_stride: u64,
    /// Distance between output rows, in ciphertexts.
    pub output_stride: u64,
    /// Number of combinations in `sums`.
    pub count: u32,
    /// Words per ciphertext.
    pub width: u32,
}

impl Kernel for Combine {
    type Args = CombineArgs;
    const THREADS: u32 = 512;

    #[inline(always)]
    unsafe fn run(args: &CombineArgs) {
        let (block, width) = (simt::block_index(), args.width as usize);
        let (row, index) = (u64::from(block / args.count), block % args.count);
        let input = args.input.add((row * args.input_stride) as usize * width);
        // SAFETY: the host guarantees that every term range and ciphertext index is in bounds and that
        // the output indices are distinct, so each output word has one writer.
        unsafe {
            let [first_term, end_term, constant, output_index] =
                args.sums.add(index as usize).load();
            let output =
                (args.output).add((row * args.output_stride + output_index) as usize * width);
            for word in (simt::thread_index() as usize..width).step_by(Self::THREADS as usize) {
                let mut sum = if word == width - 1 { constant } else { 0 };
                for term in first_term..end_term {
                    let [factor, input_index] = args.terms.add(term as usize).load();
                    let element = input.add(input_index as usize * width + word).load();
                    sum = sum.wrapping_add(factor.wrapping_mul(element));
                }
                output.add(word).store(sum);
            }
        }
    }
}
