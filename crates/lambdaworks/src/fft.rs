//! Counterparts of the FFT functions of lambdaworks.

use crate::elements::{Element, download, import, upload, upload_padded};
use cyclotome_runtime::{Buffer, Device};
use cyclotome_zk::field::{Field, Stark252};
use cyclotome_zk::{Domain, Error, Ntt, Order, Result, bit_reverse};
use lambdaworks_math::field::traits::RootsConfig;
use lambdaworks_math::polynomial::Polynomial;

/// Evaluates `polynomial` at the n-th roots of unity, in natural order.
///
/// Here n is `blowup_factor` times the smallest power of two that is at least both the number of
/// coefficients and `domain_size`. The [crate documentation](crate) has an example.
///
/// # Errors
/// - [`Error::NotPowerOfTwo`] if `blowup_factor` is not a power of two.
/// - [`Error::DomainTooLarge`] if n exceeds 2^30.
/// - [`Error::Runtime`] if the device fails or runs out of memory.
pub fn evaluate_fft(
    device: &Device,
    polynomial: &Polynomial<Element>,
    blowup_factor: usize,
    domain_size: Option<usize>,
) -> Result<Vec<Element>> {
    evaluate_offset_fft(
        device,
        polynomial,
        blowup_factor,
        domain_size,
        &Element::one(),
    )
}

/// Evaluates `polynomial` on a coset: the points of [`evaluate_fft`], each multiplied by `offset`.
///
/// # Errors
/// Returns the errors of [`evaluate_fft`], or [`Error::ZeroShift`] if `offset` is zero.
pub fn evaluate_offset_fft(
    device: &Device,
    polynomial: &Polynomial<Element>,
    blowup_factor: usize,
    domain_size: Option<usize>,
    offset: &Element,
) -> Result<Vec<Element>> {
    if !blowup_factor.is_power_of_two() {
        return Err(Error::NotPowerOfTwo {
            what: "the blow-up",
            value: blowup_factor,
        });
    }
    let coefficients = polynomial.coefficients();
    let min_len = coefficients.len().max(domain_size.unwrap_or(0));
    let log_len = (min_len as u128).next_power_of_two().ilog2() + blowup_factor.ilog2();
    let domain = create_domain(log_len.into())?.with_shift(import(offset))?;

    let mut values = Buffer::for_overwrite(device, domain.len())?;
    let coefficients = upload_padded(device, coefficients, coefficients.len().next_power_of_two())?;
    Ntt::forward(device, &domain, Order::Natural, Order::Natural)
        .run_into(&coefficients, &mut values)?;
    download(&values)
}

/// Returns the polynomial of degree below n = `values.len()` that has `values` at the n-th roots of unity.
///
/// # Errors
/// - [`Error::NotPowerOfTwo`] if n is not a power of two.
/// - [`Error::DomainTooLarge`] if n exceeds 2^30.
/// - [`Error::Runtime`] if the device fails or runs out of memory.
pub fn interpolate_fft(device: &Device, values: &[Element]) -> Result<Polynomial<Element>> {
    interpolate_offset_fft(device, values, &Element::one())
}

/// Interpolates `values` on a coset: the points of [`interpolate_fft`], each multiplied by `offset`.
///
/// # Errors
/// Returns the errors of [`interpolate_fft`], or [`Error::ZeroShift`] if `offset` is zero.
pub fn interpolate_offset_fft(
    device: &Device,
    values: &[Element],
    offset: &Element,
) -> Result<Polynomial<Element>> {
    let domain = Domain::new(values.len())?.with_shift(import(offset))?;
    let mut column = upload(device, values)?;
    Ntt::inverse(device, &domain, Order::Natural, Order::Natural).run(&mut column)?;
    // `Polynomial::new` would also remove the leading zeros, but would copy the coefficients twice.
    let mut coefficients = download(&column)?;
    let zero = Element::zero();
    coefficients.truncate(
        coefficients
            .iter()
            .rposition(|value| *value != zero)
            .map_or(0, |degree| degree + 1),
    );
    Ok(Polynomial { coefficients })
}

/// Returns the twiddle factors w^i for i < 2^`order`/2, where w is the root of unity of order 2^`order`.
///
/// `config` selects natural or bit-reversed order, and w or its inverse.
///
/// # Errors
/// - [`Error::DomainTooLarge`] if `order` exceeds 30.
/// - [`Error::Runtime`] if the device fails or runs out of memory.
pub fn get_twiddles(device: &Device, order: u64, config: RootsConfig) -> Result<Vec<Element>> {
    let domain = create_domain(order)?;
    let (domain, order) = match config {
        RootsConfig::Natural => (domain, Order::Natural),
        RootsConfig::NaturalInversed => (domain.inverted(), Order::Natural),
        RootsConfig::BitReverse => (domain, Order::BitReversed),
        RootsConfig::BitReverseInversed => (domain.inverted(), Order::BitReversed),
    };
    download(&domain.twiddles(device, order)?)
}

/// Swaps each of `elements` with the element at its bit-reversed index.
///
/// # Errors
/// - [`Error::NotPowerOfTwo`] if the length is neither zero nor a power of two.
/// - [`Error::DomainTooLarge`] if the length exceeds 2^30.
/// - [`Error::Runtime`] if the device fails or runs out of memory.
pub fn in_place_bit_reverse_permute(device: &Device, elements: &mut [Element]) -> Result<()> {
    if !elements.is_empty() {
        let mut column = upload(device, elements)?;
        bit_reverse(&mut column)?;
        elements.swap_with_slice(&mut download(&column)?);
    }
    Ok(())
}

/// Returns the subgroup of 2^`log_len` points, for a `log_len` of any size.
fn create_domain(log_len: u64) -> Result<Domain<Stark252>> {
    let limit = Domain::<Stark252>::MAX_LOG_LEN;
    match log_len.try_into().unwrap_or(u32::MAX) {
        log_len if log_len <= limit => Domain::new(1 << log_len),
        log_len => Err(Error::DomainTooLarge {
            field: Stark252::NAME,
            log_len,
            limit,
        }),
    }
}
