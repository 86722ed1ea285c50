//! The operations under test, at the smallest sizes that need several launches and scratch memory.

use cyclotome::fhe::{
    Ciphertexts, ClientKey, Decomposition, Parameters, ServerKey, Specification, Table, Torus,
};
use cyclotome::zk::field::{Goldilocks, PrimeField};
use cyclotome::zk::{
    self, Domain, Fold, HostMatrix, HostMatrixMut, Lde, Matrix, Ntt, Order, Scan, Segments, Shape,
    elementwise, host,
};
use cyclotome::{Buffer, Device, Group, Result};
use std::sync::LazyLock;

/// A closure that owns inputs, plans and keys on a device. Each call runs an operation and downloads its result.
pub type Job = Box<dyn Fn() -> Result<Vec<u64>> + Send + Sync>;
/// Creates a [`Job`] on a device.
pub type JobFactory = fn(&Device) -> Result<Job>;

pub const ZK_JOBS: [(&str, JobFactory); 8] = [
    ("ntt", |device| prepare_ntt(device, 1 << 13)),
    ("lde", prepare_lde),
    ("reduce", prepare_reduce),
    ("scan", prepare_scan),
    ("segments", prepare_segmented_reduce),
    ("polynomials", prepare_polynomial_operations),
    ("gather", prepare_gather),
    ("host", prepare_host_pipeline),
];

pub const FHE_JOBS: [(&str, JobFactory); 6] = [
    ("key upload", prepare_key_upload),
    ("bootstrap of host inputs", |device| {
        prepare_bootstrap(device, &CLASSIC_KEYS, false)
    }),
    ("bootstrap of device inputs", |device| {
        prepare_bootstrap(device, &CLASSIC_KEYS, true)
    }),
    ("multi-bit bootstrap", |device| {
        prepare_bootstrap(device, &MULTI_BIT_KEYS, true)
    }),
    ("keyswitch in several batches", prepare_batched_keyswitch),
    ("linear combination", prepare_linear_combination),
];

/// Returns the result of the job on the CPU, which is the reference for other devices.
pub fn run_on_cpu(prepare: JobFactory) -> Result<Vec<u64>> {
    prepare(&Device::cpu())?()
}

fn box_job(run: impl Fn() -> Result<Vec<u64>> + Send + Sync + 'static) -> Result<Job> {
    Ok(Box::new(run))
}

fn upload_squares(device: &Device, len: usize) -> Result<Buffer<Goldilocks>> {
    let values = Vec::from_iter((1..=len as u64).map(|i| Goldilocks::new(i * i)));
    Ok(Buffer::from_slice(device, &values)?)
}

fn download_values(buffer: Buffer<Goldilocks>) -> Result<Vec<u64>> {
    Ok(buffer.to_vec()?.iter().map(|x| x.value()).collect())
}

pub fn prepare_ntt(device: &Device, len: usize) -> Result<Job> {
    let plan = Ntt::forward(device, &Domain::new(len)?, Order::Natural, Order::Natural);
    let input = upload_squares(device, len)?;
    box_job(move || {
        let mut column = input.try_clone()?;
        plan.run(&mut column)?;
        download_values(column)
    })
}

fn prepare_lde(device: &Device) -> Result<Job> {
    let target = Domain::new(256)?.with_shift(Goldilocks::GENERATOR)?;
    let plan = Lde::new(
        device,
        &Domain::new(64)?,
        &target,
        Order::Natural,
        Order::BitReversed,
    )?;
    let trace = Matrix::new(upload_squares(device, 64 * 3)?, Shape::row_major(64, 3))?;
    box_job(move || {
        let mut extended = Matrix::zeroed(trace.device(), Shape::column_major(256, 3))?;
        plan.run_into(&trace, &mut extended)?;
        download_values(extended.into_buffer())
    })
}

fn prepare_reduce(device: &Device) -> Result<Job> {
    let input = upload_squares(device, 1 << 15)?;
    box_job(move || {
        let product = download_values(zk::reduce(Fold::Product, &input)?)?;
        Ok([
            product,
            download_values(zk::evaluate(&input, Goldilocks::GENERATOR)?)?,
        ]
        .concat())
    })
}

fn prepare_scan(device: &Device) -> Result<Job> {
    let input = upload_squares(device, 1 << 13)?;
    box_job(move || {
        let mut sums = Buffer::zeroed(input.device(), input.len())?;
        zk::scan(Scan::inclusive(Fold::Sum), &input, &mut sums)?;
        download_values(sums)
    })
}

fn prepare_segmented_reduce(device: &Device) -> Result<Job> {
    let input = upload_squares(device, 20_000)?;
    box_job(move || {
        download_values(
            Segments::new(input.device(), &[0, 3, 3, 20_000])?.reduce(Fold::Sum, &input)?,
        )
    })
}

fn prepare_polynomial_operations(device: &Device) -> Result<Job> {
    let (a, b) = (upload_squares(device, 20)?, upload_squares(device, 13)?);
    box_job(move || {
        let mut product = zk::polynomial_product(&a, &b)?;
        zk::divide_by_linear(&mut product, Goldilocks::GENERATOR)?;
        download_values(zk::evaluate_barycentric(
            &product,
            &Domain::new(32)?,
            Order::Natural,
            Goldilocks::GENERATOR,
        )?)
    })
}

fn prepare_gather(device: &Device) -> Result<Job> {
    let input = Matrix::new(upload_squares(device, 40)?, Shape::row_major(8, 5))?;
    box_job(move || {
        let mut gathered = Matrix::zeroed(input.device(), Shape::column_major(4, 5))?;
        zk::gather_rows(&input, &[7, 0, 0, 2], &mut gathered)?;
        zk::bit_reverse(&mut gathered)?;
        let mut inverses = gathered.into_buffer();
        elementwise::inverse(&mut inverses, elementwise::Operand::Output)?;
        download_values(inverses)
    })
}

/// Splits the work between `device` and the CPU, so that a fault occurs within a device group.
fn prepare_host_pipeline(device: &Device) -> Result<Job> {
    let (group, order) = (Group::new([device.clone(), Device::cpu()])?, Order::Natural);
    let plan =
        host::Transform::extension(&group, &Domain::new(4)?, &Domain::new(8)?, order, order)?;
    let input = upload_squares(&Device::cpu(), 4 * 3)?.to_vec()?;
    box_job(move || {
        let (mut extended, shape) = ([Goldilocks::new(0); 8 * 3], Shape::row_major(8, 3));
        let input = HostMatrix::new(&input, Shape::row_major(4, 3))?;
        plan.run_into(input, HostMatrixMut::new(&mut extended, shape)?)?;
        let products = host::reduce(&group, Fold::Product, HostMatrix::new(&extended, shape)?)?;
        Ok(products.iter().map(|x| x.value()).collect())
    })
}

pub struct TestKeys {
    client: ClientKey,
    server: ServerKey,
    /// Enough ciphertexts for two batches on the emulator.
    inputs: Ciphertexts,
}

pub static CLASSIC_KEYS: LazyLock<TestKeys> = LazyLock::new(|| TestKeys::new(1).unwrap());
static MULTI_BIT_KEYS: LazyLock<TestKeys> = LazyLock::new(|| TestKeys::new(2).unwrap());

impl TestKeys {
    /// Generates keys with the smallest valid parameters, which provide no security.
    fn new(group_size: usize) -> Result<Self> {
        let torus = Torus {
            bits: 64,
            noise_log: 17,
        };
        let client = ClientKey::generate(Parameters::unvetted(Specification {
            message_bits: 1,
            carry_bits: 1,
            lwe_dimension: 2,
            lwe_torus: torus,
            polynomial_size: 256,
            keyswitch: Decomposition {
                base_log: 7,
                levels: 2,
            },
            group_size,
            ..*Parameters::CLASSIC.specification()
        })?)?;
        let values = Vec::from_iter((0..2).cycle().take(25));
        Ok(Self {
            server: client.server_key()?,
            inputs: client.encrypt_at_most(1, &values)?,
            client,
        })
    }
}

fn prepare_key_upload(device: &Device) -> Result<Job> {
    let device = device.clone();
    box_job(move || {
        let switched = CLASSIC_KEYS
            .server
            .load(&device)?
            .keyswitch(&CLASSIC_KEYS.inputs.slice(0..1)?)?;
        Ok(switched.words()?.into())
    })
}

pub fn prepare_bootstrap(
    device: &Device,
    keys: &'static TestKeys,
    is_resident: bool,
) -> Result<Job> {
    let (server, mut inputs) = (keys.server.load(device)?, keys.inputs.slice(0..2)?);
    if is_resident {
        inputs = inputs.to_device(device)?;
    }
    box_job(move || {
        let results = server
            .apply(&Table::from_fn(|x| 3 - x), &inputs)?
            .to_host()?;
        assert_eq!(keys.client.decrypt(&results)?, [3, 2]);
        Ok(results.words()?.into())
    })
}

fn prepare_batched_keyswitch(device: &Device) -> Result<Job> {
    let server = CLASSIC_KEYS.server.load(device)?;
    box_job(move || Ok(server.keyswitch(&CLASSIC_KEYS.inputs)?.words()?.into()))
}

fn prepare_linear_combination(device: &Device) -> Result<Job> {
    let inputs = CLASSIC_KEYS.inputs.slice(0..3)?.to_device(device)?;
    box_job(move || {
        let sums = Ciphertexts::weighted_sum(&[(1, &inputs), (1, &inputs.select(&[2, 0, 1])?)], 1)?;
        Ok(sums.words()?.into())
    })
}
