//! End-to-end tests of the executable. `CYCLOTOME_EXE` overrides its path.

mod bench;
mod csv;
mod encrypted;
mod expressions;
mod harness;
mod limits;
mod npy;
mod output;
mod transforms;
