//! Operations from host memory to host memory, on a device or a [`Group`](cyclotome_runtime::Group) of
//! devices.
//!
//! The members of a group split the matrix. Each processes its share in chunks, and a GPU overlaps the
//! copies of some chunks with the computation of another, so the matrix may exceed the devices' memory.
//! A chunk that runs out of device memory is retried in halves. A call returns once all results are in
//! host memory, and they are the same bytes for every group.
//!
//! ```
//! use cyclotome_runtime::{Device, Group};
//! use cyclotome_zk::field::Goldilocks;
//! use cyclotome_zk::{Domain, Fold, HostMatrix, HostMatrixMut, Order, Shape, host};
//!
//! let group = Group::new([Device::best()?, Device::cpu()])?;
//! let (mut rows, shape) = ([5, 50, 3, 30].map(Goldilocks::new), Shape::row_major(2, 2));
//!
//! let ntt = host::Transform::forward(&group, &Domain::new(2)?, Order::Natural, Order::Natural);
//! ntt.run(HostMatrixMut::new(&mut rows, shape)?)?;
//! assert_eq!(rows, [8, 80, 2, 20].map(Goldilocks::new));
//!
//! let sums = host::reduce(&group, Fold::Sum, HostMatrix::new(&rows, shape)?)?;
//! assert_eq!(sums, [10, 100].map(Goldilocks::new));
//! # Ok::<(), cyclotome_zk::Error>(())
//! ```

mod pipeline;
mod reduce;
mod transform;

pub use reduce::reduce;
pub use transform::Transform;
