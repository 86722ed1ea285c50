//! The kernel for Montgomery's batch inversion: three multiplications per element, and one field
//! inversion per block.
//!
//! A block owns [`block_len`] consecutive elements, striped over its threads. A thread keeps the prefix
//! products of its items in registers. Shared memory holds a product tree over the threads, followed by
//! the input elements. The up-sweep computes the product of the block, thread 0 inverts it, and the
//! down-sweep distributes the inverses to the threads.

use super::striped::StripedItems;
use super::tiling::{THREADS, Tiling, copy_element_async};
use super::tree::ReductionTree;
use super::with_item_count;
use core::marker::PhantomData;
use cyclotome_math::field::Field;
use cyclotome_math::vector::{prefix_products, prefixes_to_inverses};
use cyclotome_simt::Kernel;
use cyclotome_simt::{self as simt, GlobalMut, Shared};

/// The number of input bytes that a thread processes.
const BYTES_PER_THREAD: usize = 128;

/// The batch inversion kernel. The grid has one block for every [`block_len`] elements.
pub struct Invert<F>(PhantomData<F>);

/// Returns the number of elements that a block processes.
pub const fn block_len<F>() -> usize {
    THREADS as usize * BYTES_PER_THREAD / size_of::<F>()
}

/// How a block obtains the inverse of the product of its elements.
///
/// If a field inversion is slow, the host batch-inverts the products of all blocks between an `Export`
/// launch and an `Import` launch. The vector must have one element per block.
#[derive(Clone, Copy)]
#[repr(C, u32)]
pub enum BlockProduct<F> {
    /// The block inverts its product.
    Invert,
    /// The block writes its product to this vector at the block index, and exits.
    Export(GlobalMut<F>),
    /// The block reads the inverse from this vector at the block index.
    Import(GlobalMut<F>),
}

/// The arguments of [`Invert`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InvertArgs<F> {
    /// The elements to invert. They must equal `output` or not overlap it.
    pub input: GlobalMut<F>,
    /// The inverses, with zero for an input of zero.
    pub output: GlobalMut<F>,
    /// The length of `input` and of `output`.
    pub len: usize,
    /// How each block's product is inverted.
    pub block_product: BlockProduct<F>,
}

impl<F: Field> Kernel for Invert<F> {
    type Args = InvertArgs<F>;
    const THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = if size_of::<F>() > 16 { 2 } else { 4 };
    const SHARED_BYTES: u32 =
        (ReductionTree::NODES + block_len::<F>() as u32) * size_of::<F>() as u32;

    #[inline(always)]
    unsafe fn run(args: &InvertArgs<F>) {
        // SAFETY: the whole block runs this, and the launch guarantees the requirements of `InvertArgs`.
        unsafe { with_item_count!(N = BYTES_PER_THREAD, F, invert_block::<F, N>(args)) }
    }
}

/// Inverts the block's elements, `N` per thread.
///
/// # Safety
/// Every thread of the block must make this call, and `args` must meet the requirements of [`InvertArgs`].
#[inline(always)]
unsafe fn invert_block<F: Field, const N: usize>(args: &InvertArgs<F>) {
    // A single column. The opaque width keeps the compiler from unrolling the sweeps.
    let tree = ReductionTree(Tiling {
        column_tiles: 1,
        log_width: simt::opaque(0),
        row_major: false,
    });
    let (nodes, items) = (Shared::<F>::base(), StripedItems::<N>::new(args.len));
    let (root, block) = (nodes.add(tree.root(0)), simt::block_index() as usize);
    let shared_item = |item: usize| {
        nodes.add(ReductionTree::NODES + item as u32 * THREADS + simt::thread_index())
    };
    let mut prefixes = [F::ZERO; N];

    // SAFETY: both vectors have `len` elements, and a thread reads and writes only its own items. All
    // threads reach the barriers of the sweeps, which order the accesses to `nodes`.
    unsafe {
        for item in 0..N {
            match items.address(args.input, item) {
                Some(address) => copy_element_async(shared_item(item), address),
                None => shared_item(item).store(F::ONE),
            }
        }
        simt::commit_copies();
        simt::wait_copies::<0>();
        let thread_product = prefix_products(
            &mut prefixes,
            #[inline(always)]
            |item| shared_item(item).load(),
        );
        tree.build(
            nodes,
            thread_product,
            #[inline(always)]
            |left, right, _| left * right,
        );

        if simt::thread_index() == 0 {
            match args.block_product {
                BlockProduct::Invert => root.store(root.load().inverse_or_zero()),
                BlockProduct::Export(products) => products.add(block).store(root.load()),
                BlockProduct::Import(inverses) => root.store(inverses.add(block).load()),
            }
        }
        if let BlockProduct::Export(_) = args.block_product {
            return;
        }

        // The inverse of a child is the inverse of its parent times the product of its sibling.
        tree.down_sweep(
            #[inline(always)]
            |node| {
                let inverse = nodes.add(node.index).load();
                let (left, right) = (nodes.add(node.left), nodes.add(node.right));
                let (left_product, right_product) = (left.load(), right.load());
                left.store(inverse * right_product);
                right.store(inverse * left_product);
            },
        );
        let thread_inverse = nodes.add(tree.leaf()).load();
        prefixes_to_inverses(
            &mut prefixes,
            thread_inverse,
            #[inline(always)]
            |item| shared_item(item).load(),
        );
        items.store(args.output, &prefixes);
    }
}
