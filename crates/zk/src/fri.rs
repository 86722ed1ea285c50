//! The prover's steps of FRI: folding, and the batched opening quotient.
//!
//! All evaluations are in bit-reversed order.

use crate::elementwise::{self, Operand};
use crate::error::{check_shape, exact_log};
use crate::expression::{Graph, Input, Inputs, Program};
use crate::stark_ops::StarkOps;
use crate::{DeviceField, Domain, Error, Order, Result, StarkField, dot};
use cyclotome_math::field::{Field, PrimeField};
use cyclotome_runtime::{Buffer, Device, MatrixView, MatrixViewMut, Shape, View, ViewMut};

/// Folds one FRI layer by the factor `arity`.
///
/// With k the `arity`, `values` are the evaluations of p(x) = Σ x^j·p_j(x^k) on `domain`, for j < k. The
/// result holds the evaluations of Σ `challenge`^j·p_j on the k-th powers of `domain`, on the same device.
///
/// # Errors
/// - [`Error::NotPowerOfTwo`] if `arity` is not a power of two.
/// - [`Error::TooManyCosets`] if `arity` exceeds the size of `domain`.
/// - [`Error::Runtime`] if `values` and `domain` differ in size, or the device fails or is out of memory.
///
/// # Examples
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::field::BabyBear;
/// use cyclotome_zk::{Domain, fri};
///
/// // p(x) = 5 + 2x at 1 and -1 folds to the constant 5 + 2·10.
/// let values = Buffer::from_slice(&Device::best()?, &[7, 3].map(BabyBear::new))?;
/// let folded = fri::fold(&values, &Domain::new(2)?, 2, BabyBear::new(10))?;
/// assert_eq!(folded.to_vec()?, [BabyBear::new(25)]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
pub fn fold<'a, E: DeviceField<Base: StarkField>>(
    values: impl Into<View<'a, E>>,
    domain: &Domain<E::Base>,
    arity: usize,
    mut challenge: E,
) -> Result<Buffer<E>> {
    let values = values.into();
    check_shape("number of values", domain.len(), values.len())?;
    let log_arity = exact_log("the arity", arity)?;
    // This rejects an arity that exceeds the size of the domain.
    domain.coset(0, arity)?;

    // A fold by 2^n is n folds by 2, each of which squares the challenge and the domain's shift. Their
    // weights recombine the coefficients from `compile_binary_fold`, halve them, and apply the challenge.
    let inverse_domain = domain.inverted();
    let mut inverse_shift = inverse_domain.shift();
    let half = E::Base::from_u64(2).inverse_or_zero();
    let half_basis = |k| E::from_coefficients(|i| if i == k { half } else { E::Base::ZERO });
    let mut weights = Vec::new();
    for _ in 0..log_arity {
        let odd_factor = challenge.mul_base(inverse_shift);
        weights.extend((0..E::DEGREE).flat_map(|k| [half_basis(k), half_basis(k) * odd_factor]));
        (challenge, inverse_shift) = (challenge.square(), inverse_shift.square());
    }
    let mut output = Buffer::for_overwrite(values.device(), values.len() / arity)?;
    E::Base::fold_fri_layer(
        values.cast()?,
        &inverse_domain,
        E::DEGREE,
        bytemuck::cast_slice(&weights),
        output.view_mut().cast()?,
    )?;
    Ok(output)
}

/// Implements [`fold`] on the coefficients of elements of an extension of `degree`.
///
/// `weights` holds `2 * degree` extension elements for each fold by 2.
pub(crate) fn fold_impl<F: StarkField>(
    values: View<'_, F>,
    inverse_domain: &Domain<F>,
    degree: usize,
    weights: &[F],
    output: ViewMut<'_, F>,
) -> Result<()> {
    let (device, arity) = (values.device(), values.len() / output.len());
    let _span = tracing::debug_span!("fri_fold", len = inverse_domain.len(), arity).entered();
    let mut weights_by_fold = weights.chunks(2 * degree * degree);
    let Some(last_weights) = weights_by_fold.next_back() else {
        return elementwise::assign(output, values);
    };
    // In bit-reversed order, the twiddle factors of each later fold are a prefix of the first fold's.
    let twiddles = inverse_domain.twiddles(device, Order::BitReversed)?;
    let program = compile_binary_fold(degree)?;
    let fold_by_two = |values: View<'_, F>, weights: &[F], output: ViewMut<'_, F>| {
        let pair_count = output.len() / degree;
        let pairs = MatrixView::new(values, Shape::row_major(pair_count, 2 * degree))?;
        let inputs = [Input::new(pairs), Input::new(twiddles.slice(..pair_count)?)];
        let output = MatrixViewMut::new(output, Shape::row_major(pair_count, degree))?;
        F::run_program(&program, Inputs::new(&inputs), Some(weights), output)
    };
    let mut intermediate: Option<Buffer<F>> = None;
    for weights in weights_by_fold {
        let values = intermediate.as_ref().map_or(values, Buffer::view);
        let mut folded = Buffer::for_overwrite(device, values.len() / 2)?;
        fold_by_two(values, weights, folded.view_mut())?;
        intermediate = Some(folded);
    }
    fold_by_two(
        intermediate.as_ref().map_or(values, Buffer::view),
        last_weights,
        output,
    )
}

/// Compiles p(x) + p(-x) and (p(x) - p(-x))·t for each of the `degree` coefficients of p's values.
///
/// A row of input 0 holds p(x) and p(-x). Input 1 holds the twiddle factor t = shift/x.
fn compile_binary_fold<F: StarkField>(degree: usize) -> Result<Program<F>> {
    let graph = Graph::new();
    let results = (0..degree).flat_map(|k| {
        let (at_x, at_minus_x) = (graph.column(0, k), graph.column(0, degree + k));
        [at_x + at_minus_x, (at_x - at_minus_x) * graph.column(1, 0)]
    });
    graph.compile(&results.collect::<Vec<_>>())
}

/// An opening claim: the polynomials of a matrix's columns evaluate to `values` at `point`.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a, E> {
    /// The opening point z.
    pub point: E,
    /// The claimed evaluation y of each column.
    pub values: &'a [E],
}

/// Accumulates the batched DEEP quotient Σ α^i·(p_i(x) - y_i)/(x - z_i) for each point x of a domain.
///
/// The sum is over claims p_i(z_i) = y_i, in the order in which they are added. If all claims hold, the sum
/// is a polynomial of low degree, which FRI then proves. Plonky3 calls it the reduced openings.
///
/// # Examples
/// ```
/// use cyclotome_runtime::{Buffer, Device};
/// use cyclotome_zk::Domain;
/// use cyclotome_zk::field::BabyBear;
/// use cyclotome_zk::fri::{Claim, OpeningQuotients};
///
/// // p(x) = 5 + 2x at 1 and -1. With p(4) = 13, the quotient is the constant 2.
/// let device = Device::best()?;
/// let values = Buffer::from_slice(&device, &[7, 3].map(BabyBear::new))?;
/// let mut quotients = OpeningQuotients::new(&device, &Domain::new(2)?, BabyBear::new(10))?;
/// quotients.add(&values, &[Claim { point: BabyBear::new(4), values: &[BabyBear::new(13)] }])?;
/// assert_eq!(quotients.into_values().to_vec()?, [BabyBear::new(2); 2]);
/// # Ok::<(), cyclotome_zk::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "reduced_openings", alias = "deep_quotient")]
pub struct OpeningQuotients<E: DeviceField> {
    domain: Domain<E::Base>,
    /// The points of `domain`.
    points: Buffer<E::Base>,
    alpha: E,
    /// The power of α for the first column of the next claim.
    next_alpha_power: E,
    sum: Buffer<E>,
}

impl<E: DeviceField> OpeningQuotients<E> {
    /// Creates an empty sum over `domain` on `device`, with the batching challenge `alpha`.
    ///
    /// # Errors
    /// Returns [`Error::Runtime`] if the device fails or is out of memory.
    pub fn new(device: &Device, domain: &Domain<E::Base>, alpha: E) -> Result<Self> {
        Ok(Self {
            domain: *domain,
            points: domain.points(device, Order::BitReversed)?,
            alpha,
            next_alpha_power: E::ONE,
            sum: Buffer::zeroed(device, domain.len())?,
        })
    }

    /// Adds the quotient of each column of `values` for the first claim, then for the second, and so on.
    ///
    /// `values` holds the polynomials' evaluations on the domain, and is read once for all `claims`.
    ///
    /// # Errors
    /// - [`Error::PointInDomain`] if a claim's point is in the domain.
    /// - [`Error::Runtime`] if `values` does not have one row for each point of the domain and one column
    ///   for each claimed value, if it is on another device, or if the device fails or is out of memory.
    pub fn add<'a>(
        &mut self,
        values: impl Into<MatrixView<'a, E::Base>>,
        claims: &[Claim<'_, E>],
    ) -> Result<()> {
        let (values, len) = (values.into(), self.domain.len());
        let (device, columns) = (self.points.device(), values.shape().columns);
        let _span = tracing::debug_span!("opening_quotients", len, columns, claims = claims.len())
            .entered();
        check_shape("number of rows", len, values.shape().rows)?;
        for claim in claims {
            check_shape("number of claimed values", columns, claim.values.len())?;
            if claim.point.pow(len as u64) == E::from_base(self.domain.shift().pow(len as u64)) {
                return Err(Error::PointInDomain);
            }
        }
        let alpha_powers: Vec<_> = self.alpha.powers().take(columns).collect();
        let batched_columns = dot(
            values.transposed(),
            &Buffer::from_slice(device, &alpha_powers)?,
        )?;
        let mut inverse_denominators = Buffer::for_overwrite(device, len)?;
        let mut numerators = Buffer::for_overwrite(device, len)?;
        for claim in claims {
            let terms = alpha_powers.iter().zip(claim.values);
            let batched_claim: E = terms.map(|(&power, &value)| power * value).sum();
            let scale = self.next_alpha_power;
            elementwise::mul_add(
                &mut numerators,
                &batched_columns,
                scale,
                -(batched_claim * scale),
            )?;
            elementwise::sub(
                &mut inverse_denominators,
                Operand::Base(self.points.view()),
                claim.point,
            )?;
            elementwise::inverse(&mut inverse_denominators, Operand::Output)?;
            elementwise::mul_add(
                &mut self.sum,
                &numerators,
                &inverse_denominators,
                Operand::Output,
            )?;
            self.next_alpha_power *= self.alpha.pow(columns as u64);
        }
        Ok(())
    }

    /// Returns the evaluations of the sum on the domain.
    pub fn into_values(self) -> Buffer<E> {
        self.sum
    }
}
