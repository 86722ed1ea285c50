//! Memory transfer cases.

use cyclotome::Buffer;
use rand::RngExt;

use crate::data::{check_available_memory, download, generate_random};
use crate::error::Result;
use crate::measurement::{Measurement, WorkPerRun};
use crate::timer::{Clock, Timer};
use crate::workload::TransferDirection;

pub fn measure_transfer(
    direction: TransferDirection,
    byte_count: usize,
    timer: &mut Timer,
) -> Result<Measurement> {
    check_available_memory(&timer.device, 2 * byte_count as u128, 1)?;
    let words = generate_random::<u64>(byte_count.div_ceil(8), RngExt::random);
    let sent = &bytemuck::cast_slice::<_, u8>(&words)[..byte_count];
    let (timing, received) = match direction {
        TransferDirection::HostToDevice => {
            let mut buffer = Buffer::zeroed(&timer.device, byte_count)?;
            let (timing, ()) = timer.measure(Clock::Host, || {
                Ok(buffer.view_mut().copy_from_slice(sent)?)
            })?;
            (timing, download(buffer.view())?)
        }
        TransferDirection::DeviceToHost => {
            let buffer = Buffer::from_slice(&timer.device, sent)?;
            let mut received = vec![0; byte_count];
            let (timing, ()) = timer.measure(Clock::Host, || {
                Ok(buffer.view().copy_to_slice(&mut received)?)
            })?;
            (timing, received)
        }
        TransferDirection::DeviceToDevice => {
            let source = Buffer::from_slice(&timer.device, sent)?;
            let mut buffer = Buffer::zeroed(&timer.device, byte_count)?;
            let (timing, ()) = timer.measure(Clock::Device, || {
                Ok(buffer.view_mut().copy_from(source.view())?)
            })?;
            (timing, download(buffer.view())?)
        }
    };
    // As in the other device cases, the throughput counts both the bytes read and the bytes written.
    let work = WorkPerRun::Bytes(if direction == TransferDirection::DeviceToDevice {
        2 * byte_count
    } else {
        byte_count
    });
    Ok(Measurement {
        timing,
        work,
        is_correct: received == sent,
    })
}
