//! The non-generic entry points of Merkle trees, expressions and FRI folding, for each STARK field.
//!
//! A generic function is compiled in each crate that instantiates it, at that crate's optimization level.
//! So each public operation only forwards to a method of [`StarkOps`]. That method is not generic
//! and calls the operation's `_impl` function, which is therefore compiled once, in this crate.

use crate::expression::{Expression, Graph, Inputs, Node, Program};
use crate::hash::{Digest, FillColumns, Hasher};
use crate::{Domain, MerkleOpening, MerkleTree, Result, fri};
use cyclotome_math::field::{self, PrimeField};
use cyclotome_math::with_fields;
use cyclotome_runtime::{Device, MatrixView, MatrixViewMut, View, ViewMut};

/// Declares the trait, and implements each method for each field by a call to the given function.
macro_rules! stark_ops {
    ($methods:tt $($name:ident: $field:ident, $extension_name:ident: $extension:ident $widths:tt;)+) => {
        stark_ops!(@trait $methods);
        $(stark_ops!(@impl $field $methods);)+
    };
    (@trait {$(fn $method:ident($($argument:ident: $type:ty),*) -> $output:ty = $function:path;)+}) => {
        /// The operations of a [`StarkField`](crate::StarkField) that are compiled in this crate.
        #[doc(hidden)]
        pub trait StarkOps: PrimeField {
            $(fn $method($($argument: $type),*) -> $output;)+
        }
    };
    (@impl $field:ident {$(fn $method:ident($($argument:ident: $type:ty),*) -> $output:ty = $function:path;)+}) => {
        impl StarkOps for field::$field {$(
            #[inline(never)]
            fn $method($($argument: $type),*) -> $output {
                $function($($argument),*)
            }
        )+}
    };
}

with_fields!(stark, [stark_ops] {
    fn new_keccak_hasher() -> Hasher<Self> = Hasher::keccak_impl;

    fn build_merkle_tree(hasher: &Hasher<Self>, matrices: &[MatrixView<'_, Self>], cap_height: usize)
        -> Result<MerkleTree<Self>> = MerkleTree::new_impl;
    fn build_merkle_tree_while_filling(
        hasher: &Hasher<Self>,
        matrix: MatrixViewMut<'_, Self>,
        cap_height: usize,
        tile_columns: usize,
        fill: &mut FillColumns<'_, Self>
    ) -> Result<MerkleTree<Self>> = MerkleTree::while_filling_impl;
    fn download_merkle_siblings(tree: &MerkleTree<Self>, indices: &[usize])
        -> Result<Vec<Digest>> = MerkleTree::siblings_impl;
    fn open_merkle_tree(tree: &MerkleTree<Self>, matrices: &[MatrixView<'_, Self>], indices: &[usize])
        -> Result<MerkleOpening<Self>> = MerkleTree::open_impl;

    fn insert_graph_node(graph: &Graph<Self>, node: Node<Self>) -> usize = Graph::insert_impl;
    fn compile_graph(graph: &Graph<Self>, results: &[Expression<'_, Self>])
        -> Result<Program<Self>> = Graph::compile_impl;
    fn run_program(
        program: &Program<Self>,
        inputs: Inputs<'_, Self>,
        weights: Option<&[Self]>,
        output: MatrixViewMut<'_, Self>
    ) -> Result<()> = Program::run_impl;
    fn program_scratch_bytes(program: &Program<Self>, device: &Device, rows: usize)
        -> usize = Program::scratch_bytes_impl;

    fn fold_fri_layer(
        values: View<'_, Self>,
        inverse_domain: &Domain<Self>,
        degree: usize,
        weights: &[Self],
        output: ViewMut<'_, Self>
    ) -> Result<()> = fri::fold_impl;
});
