//! Conversions between the Stark252 elements of lambdaworks and of Cyclotome.
//!
//! Both libraries store x·2^256 mod p in four 64-bit limbs, in opposite orders, so a conversion only
//! reverses the limbs.

use cyclotome_runtime::{Buffer, Device, View};
use cyclotome_zk::Result;
use cyclotome_zk::field::{Field, Stark252};
use lambdaworks_math::field::element::FieldElement;
use lambdaworks_math::field::fields::fft_friendly::stark_252_prime_field::Stark252PrimeField;
use lambdaworks_math::unsigned_integer::element::U256;
use rayon::prelude::*;

/// An element of Stark252 in lambdaworks.
pub type Element = FieldElement<Stark252PrimeField>;

/// The minimum number of elements that are worth a separate rayon task.
const MIN_TASK_LEN: usize = 1 << 12;

// The dependency accepts any compatible lambdaworks release. The representation of one pins down its
// Montgomery radix and limb order, so a release that changed them would fail to compile here.
const _: () = {
    let [d, c, b, a] = Stark252PrimeField::ONE.limbs;
    let expected = Stark252::ONE.montgomery();
    assert!(
        a == expected[0] && b == expected[1] && c == expected[2] && d == expected[3],
        "unsupported lambdaworks-math: expected Montgomery radix 2^256 and the most significant limb first"
    );
};

/// Converts a lambdaworks `element` to Cyclotome's type.
#[inline]
pub fn import(element: &Element) -> Stark252 {
    let [d, c, b, a] = element.value().limbs;
    Stark252::from_montgomery([a, b, c, d])
}

/// Converts a Cyclotome `element` to the type of lambdaworks.
#[inline]
pub fn export(element: Stark252) -> Element {
    let [a, b, c, d] = element.montgomery();
    Element::from_raw(U256::from_limbs([d, c, b, a]))
}

/// Converts `elements` and copies them to a new buffer on `device`.
///
/// # Errors
/// Returns [`Error::Runtime`](cyclotome_zk::Error::Runtime) if the device fails or runs out of memory.
pub fn upload(device: &Device, elements: &[Element]) -> Result<Buffer<Stark252>> {
    upload_padded(device, elements, elements.len())
}

/// Uploads `elements` followed by zeros, `len` elements in all.
pub(crate) fn upload_padded(
    device: &Device,
    elements: &[Element],
    len: usize,
) -> Result<Buffer<Stark252>> {
    let mut buffer = Buffer::for_overwrite(device, len)?;
    let imported = (0..len)
        .into_par_iter()
        .with_min_len(MIN_TASK_LEN)
        .map(|index| elements.get(index).map_or(Stark252::ZERO, import));
    let mut view = buffer.view_mut();
    if device.is_cpu() {
        imported
            .zip(view.host_slice_mut())
            .for_each(|(element, target)| *target = element);
    } else {
        view.copy_from_slice(&imported.collect::<Vec<_>>())?;
    }
    Ok(buffer)
}

/// Waits for pending operations on `elements`, copies them to the host and converts them.
///
/// # Errors
/// Returns [`Error::Runtime`](cyclotome_zk::Error::Runtime) if the device fails or the host runs out of
/// memory.
pub fn download<'a>(elements: impl Into<View<'a, Stark252>>) -> Result<Vec<Element>> {
    let elements = elements.into();
    Ok(if elements.device().is_cpu() {
        export_slice(elements.host_slice())
    } else {
        export_slice(&elements.to_vec()?)
    })
}

fn export_slice(elements: &[Stark252]) -> Vec<Element> {
    let elements = elements.par_iter().with_min_len(MIN_TASK_LEN);
    elements.copied().map(export).collect()
}
