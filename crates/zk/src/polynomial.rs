//! Polynomial multiplication and barycentric evaluation.

use crate::elementwise::{self, Operand};
use crate::error::check_shape;
use crate::{DeviceField, DevicePrimeField, Domain, Ntt, Order, Result, Subfield, dot};
use cyclotome_math::field::{Field, PrimeField};
use cyclotome_math::ntt::reverse_bits;
use cyclotome_runtime::{Buffer, Device, MatrixView, Shape, View};
use tracing::debug_span;

/// Multiplies the polynomials `a` and `b`, given by their coefficients from the constant term up.
///
/// The lengths need not be powers of two. The product has `a.len() + b.len() - 1` coefficients, or none
/// if a factor has none. It is allocated on the device of `a`.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::field::Goldilocks;
///
/// // (1 + 2x)² = 1 + 4x + 4x²
/// let factor = Buffer::from_slice(&Device::best()?, &[1, 2].map(Goldilocks::new))?;
/// let square = cyclotome_zk::polynomial_product(&factor, &factor)?;
/// assert_eq!(square.to_vec()?, [1, 4, 4].map(Goldilocks::new));
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
///
/// # Errors
/// - [`Error::DomainTooLarge`](crate::Error::DomainTooLarge) if the product has more coefficients than
///   the field's largest [`Domain`] has points.
/// - [`Error::Runtime`](crate::Error::Runtime) if the factors are on different devices, or if the device
///   fails or runs out of memory.
#[doc(alias = "convolution")]
pub fn polynomial_product<'a, F: DeviceField>(
    a: impl Into<View<'a, F>>,
    b: impl Into<View<'a, F>>,
) -> Result<Buffer<F>> {
    let (a, b) = (a.into(), b.into());
    let _span = debug_span!("polynomial_product", a_len = a.len(), b_len = b.len()).entered();
    let device = a.device();
    device.check_same(b.device())?;
    if a.is_empty() || b.is_empty() {
        return Ok(Buffer::zeroed(device, 0)?);
    }
    let plan = ProductPlan::new(device, a.len(), b.len())?;
    let evaluate = |coefficients: View<'_, F>| -> Result<_> {
        let mut values = Buffer::zeroed(device, plan.domain_len)?;
        values
            .slice_mut(..coefficients.len())?
            .copy_from(coefficients)?;
        plan.forward.run(&mut values)?;
        Ok(values)
    };
    let mut product = evaluate(a)?;
    elementwise::mul(&mut product, Operand::Output, &evaluate(b)?)?;
    plan.inverse.run(&mut product)?;
    Ok(product.slice(..a.len() + b.len() - 1)?.to_buffer()?)
}

/// Returns the scratch memory in bytes of [`polynomial_product`] for factors of these lengths.
pub(crate) fn product_scratch_bytes<F: DeviceField>(
    device: &Device,
    a_len: usize,
    b_len: usize,
) -> Result<usize> {
    if a_len == 0 || b_len == 0 {
        return Ok(0);
    }
    let plan = ProductPlan::new(device, a_len, b_len)?;
    let column = Shape::column_major(plan.domain_len, 1);
    let table_bytes =
        plan.forward.scratch_bytes::<F>(column) + plan.inverse.scratch_bytes::<F>(column);
    Ok(2 * plan.domain_len * size_of::<F>() + table_bytes)
}

/// The transforms of a product, on the smallest subgroup that determines it.
struct ProductPlan<B: DevicePrimeField> {
    domain_len: usize,
    forward: Ntt<B>,
    inverse: Ntt<B>,
}

impl<B: DevicePrimeField> ProductPlan<B> {
    /// Plans the product of factors with `a_len` and `b_len` coefficients, both at least one.
    fn new(device: &Device, a_len: usize, b_len: usize) -> Result<Self> {
        let product_len = a_len as u128 + b_len as u128 - 1;
        let domain = Domain::with_log_len(product_len.next_power_of_two().ilog2())?;
        Ok(Self {
            domain_len: domain.len(),
            forward: Ntt::forward(device, &domain, Order::Natural, Order::BitReversed),
            inverse: Ntt::inverse(device, &domain, Order::BitReversed, Order::Natural),
        })
    }
}

/// Evaluates each column's polynomial at `point` by the barycentric formula, from its `values` on
/// `domain`, which are in `order`.
///
/// `values` may be over the base field of `point`, and `point` may belong to `domain`. The result has
/// one element per column, and is allocated on the device of `values`.
///
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::field::Goldilocks;
/// use cyclotome_zk::{Domain, Order, evaluate_barycentric};
///
/// // 5 + 3x has the values 8 and 2 at 1 and -1.
/// let values = Buffer::from_slice(&Device::best()?, &[8, 2].map(Goldilocks::new))?;
/// let at_ten = evaluate_barycentric(&values, &Domain::new(2)?, Order::Natural, Goldilocks::new(10))?;
/// assert_eq!(at_ten.to_vec()?, [Goldilocks::new(35)]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
///
/// # Errors
/// Returns [`Error::Runtime`](crate::Error::Runtime) if `values` does not have one row per point of
/// `domain`, or if the device fails or runs out of memory.
#[doc(alias = "interpolate_coset")]
pub fn evaluate_barycentric<'a, T: Subfield<F>, F: DeviceField>(
    values: impl Into<MatrixView<'a, T>>,
    domain: &Domain<F::Base>,
    order: Order,
    point: F,
) -> Result<Buffer<F>> {
    let values = values.into();
    let (device, Shape { rows, columns, .. }) = (values.device(), values.shape());
    let _span = debug_span!("evaluate_barycentric", rows, columns).entered();
    check_shape("number of rows", domain.len(), rows)?;
    // With y = point / shift, value i has the weight (y^n - 1) / (n·(y/w^i - 1)).
    let inverted = domain.inverted();
    let unshifted = point.mul_base(inverted.shift());
    let vanishing = unshifted.pow(domain.len() as u64) - F::ONE;
    if vanishing.is_zero() {
        // The point is in the domain. A dot product with one converts its row to `F`.
        let index = discrete_log(unshifted, &inverted);
        let row = match order {
            Order::Natural => index,
            Order::BitReversed => reverse_bits(index, domain.log_len()),
        } as usize;
        return dot(
            values.block(row..=row, ..)?,
            &Buffer::from_slice(device, &[F::ONE])?,
        );
    }
    let factor = vanishing
        .inverse_or_zero()
        .mul_base(F::Base::from_u64(domain.len() as u64));
    let mut weights = Buffer::for_overwrite(device, domain.len())?;
    let inverse_points = inverted.points(device, order)?;
    elementwise::mul_add(
        &mut weights,
        Operand::Base(inverse_points.view()),
        point * factor,
        -factor,
    )?;
    elementwise::inverse(&mut weights, Operand::Output)?;
    dot(values, &weights)
}

/// Returns the scratch memory in bytes of [`evaluate_barycentric`] for `values` of this `shape`.
pub(crate) fn barycentric_scratch_bytes<T: Subfield<F>, F: DeviceField>(
    device: &Device,
    shape: Shape,
) -> usize {
    let point_and_weight_bytes = shape
        .rows
        .saturating_mul(size_of::<F::Base>() + size_of::<F>());
    point_and_weight_bytes
        .saturating_add(elementwise::gpu::inverse_scratch_bytes::<F>(
            device, shape.rows,
        ))
        .saturating_add(crate::reduce::gpu::scratch_bytes::<T, F>(device, shape))
}

/// Returns the i for which `power` is w^i, bit by bit as in the Pohlig-Hellman algorithm. The root of
/// `inverted` is 1/w.
fn discrete_log<F: Field>(power: F, inverted: &Domain<F::Base>) -> u32 {
    (0..inverted.log_len()).fold(0, |index, bit| {
        let remainder = power.mul_base(inverted.root().pow(index.into()));
        index | u32::from(remainder.pow(inverted.len() as u64 >> (bit + 1)) != F::ONE) << bit
    })
}
