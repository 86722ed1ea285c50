//! The emulator agrees with the hardware, and detects faults that are injected into a kernel.

use cyclotome_kernels::probe::ProbeArgs;
use cyclotome_kernels::registry;
use cyclotome_runtime::testing::{Call, devices, emulator, probed_emulator};
use cyclotome_runtime::{Buffer, Device, Error, LaunchConfig, Limits, Result};
use cyclotome_simt::{self as simt, CompiledKernel, GlobalMut, Kernel, Shared};

#[test]
fn collective_instructions_compute_a_matrix_product() -> Result<()> {
    let left: Vec<i8> = (0..512u32).map(|i| (i * i * 7 + i / 3) as i8).collect();
    let right: Vec<u8> = (0..256u32).map(|i| (i * i * 13 + i / 5) as u8).collect();
    let dot = |row: &[i8], column: &[u8]| {
        row.iter()
            .zip(column)
            .map(|(&a, &b)| i32::from(a) * i32::from(b))
            .sum()
    };
    let expected: Vec<i32> = left
        .chunks(32)
        .flat_map(|row| right.chunks(32).map(move |column| dot(row, column)))
        .collect();

    for device in devices().iter().filter(|device| !device.is_cpu()) {
        let (left, right) = (
            Buffer::from_slice(device, &left)?,
            Buffer::from_slice(device, &right)?,
        );
        let (mut product, mut total) = (Buffer::zeroed(device, 64)?, Buffer::zeroed(device, 1)?);
        let launcher = device.launcher();
        let args = ProbeArgs {
            left: launcher.input(left.view().cast()?)?,
            right: launcher.input(right.view().cast()?)?,
            product: launcher.output(product.view_mut())?,
            total: launcher.output(total.view_mut())?,
        };
        // SAFETY: the buffers have the sizes that `ProbeArgs` documents.
        unsafe { launcher.launch(&registry::simt_probe, 1, &args)? };
        assert_eq!(product.to_vec()?.as_flattened(), expected, "{device}");
        assert_eq!(
            total.to_vec()?,
            [(2 * expected.iter().sum::<i32>()) as u32],
            "{device}"
        );
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum InjectedFault {
    None,
    NoBarrierBeforeRead,
    NoBarrierBeforeOverwrite,
    WarpBarrierForBlock,
    BarrierInBranch,
    GlobalOverrun,
    SharedOverrun,
    Misalignment,
}

/// Reverses 64 words through shared memory twice, adding one in between.
struct ReverseTwice;

impl Kernel for ReverseTwice {
    type Args = (GlobalMut<u32>, InjectedFault);
    const THREADS: u32 = 64;
    const SHARED_BYTES: u32 = 64 * 4;

    unsafe fn run(&(data, injected): &Self::Args) {
        let thread = simt::thread_index();
        let offset_for = |fault| u32::from(injected == fault);
        let own_word = Shared::<u32>::base().add(thread);
        let mirrored_word =
            Shared::<u32>::base().add(63 - thread + offset_for(InjectedFault::SharedOverrun));
        let word = data.add((thread + offset_for(InjectedFault::GlobalOverrun)) as usize);
        let word = word
            .cast::<u8>()
            .add(offset_for(InjectedFault::Misalignment) as usize * usize::from(thread == 0))
            .cast::<u32>();
        // SAFETY: it runs only on the emulator, which checks every access.
        unsafe {
            own_word.store(word.load());
            match injected {
                InjectedFault::NoBarrierBeforeRead => {}
                InjectedFault::WarpBarrierForBlock => simt::sync_warp(),
                InjectedFault::BarrierInBranch if thread == 5 => return,
                _ => simt::sync_block(),
            }
            let value = mirrored_word.load();
            if injected != InjectedFault::NoBarrierBeforeOverwrite {
                simt::sync_block();
            }
            own_word.store(value + 1);
            simt::sync_block();
            word.store(mirrored_word.load());
        }
    }
}

// SAFETY: the kernel runs only on the emulator, which needs no PTX, and its name is unique.
static REVERSE_TWICE: CompiledKernel<(GlobalMut<u32>, InjectedFault)> =
    unsafe { CompiledKernel::new::<ReverseTwice>("reverse_twice", &[]) };

fn reverse_twice(
    device: &Device,
    config: LaunchConfig,
    injected: InjectedFault,
) -> Result<Vec<u32>> {
    let mut data = Buffer::from_slice(device, &Vec::from_iter(0..64))?;
    let launcher = device.launcher();
    let args = (launcher.output(data.view_mut())?, injected);
    // SAFETY: the device is the emulator, which checks every access.
    unsafe { launcher.launch(&REVERSE_TWICE, config, &args)? };
    data.to_vec()
}

#[test]
fn injected_faults_are_detected() -> Result<()> {
    let device = emulator(1 << 10);
    let run = |injected| reverse_twice(&device, 1.into(), injected);
    for (injected, expected) in [
        (InjectedFault::NoBarrierBeforeRead, "read before any write"),
        (InjectedFault::WarpBarrierForBlock, "read before any write"),
        (
            InjectedFault::BarrierInBranch,
            "not all threads reach a barrier",
        ),
        (
            InjectedFault::GlobalOverrun,
            "out-of-bounds access of 4 bytes at offset 256 in global",
        ),
        (
            InjectedFault::SharedOverrun,
            "out-of-bounds access of 4 bytes at offset 256 in shared",
        ),
        (InjectedFault::Misalignment, "misaligned access"),
    ] {
        let message = run(injected).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(run(InjectedFault::None)?, Vec::from_iter(1..65));
    // This race reads only initialized memory, so it appears as wrong results that vary between launches.
    let racy = [
        run(InjectedFault::NoBarrierBeforeOverwrite)?,
        run(InjectedFault::NoBarrierBeforeOverwrite)?,
    ];
    assert!(racy[0] != racy[1] && !racy.contains(&Vec::from_iter(1..65)));
    Ok(())
}

#[test]
fn a_launch_beyond_the_limits_is_rejected_and_an_empty_one_does_nothing() -> Result<()> {
    let device = emulator(1 << 10).limited_to(Limits::BASELINE);
    for config in [
        LaunchConfig {
            shared_bytes: Some(100 << 10),
            ..1.into()
        },
        (1 << 31).into(),
    ] {
        assert!(matches!(
            reverse_twice(&device, config, InjectedFault::None),
            Err(Error::Unlaunchable { .. })
        ));
    }
    assert_eq!(
        reverse_twice(&device, 0.into(), InjectedFault::None)?,
        Vec::from_iter(0..64)
    );
    Ok(())
}

#[test]
fn a_preloaded_kernel_cannot_run_out_of_memory_at_launch() -> Result<()> {
    let (device, probe) = probed_emulator(1 << 10);
    let preload = || device.launcher().preload(&REVERSE_TWICE);
    let (result, _) = probe.fail(Call::ModuleLoad, 0, preload);
    assert!(matches!(result, Err(Error::OutOfMemory { .. })));
    preload()?;
    let launch = || reverse_twice(&device, 1.into(), InjectedFault::None);
    assert_eq!(
        probe.fail(Call::ModuleLoad, 0, launch),
        (Ok(Vec::from_iter(1..65)), false)
    );
    Ok(())
}

#[test]
fn a_side_stream_can_use_the_addresses_of_its_launcher() -> Result<()> {
    let device = emulator(1 << 10);
    let mut data = Buffer::zeroed(&device, 64)?;
    let launcher = device.launcher();
    let args = (launcher.output(data.view_mut())?, InjectedFault::None);
    // SAFETY: the device is the emulator, which checks every access.
    unsafe {
        launcher.launch(&REVERSE_TWICE, 1, &args)?;
        launcher.with_side_stream(|side| side.launch(&REVERSE_TWICE, 1, &args))?;
        launcher.launch(&REVERSE_TWICE, 1, &args)?;
    }
    assert_eq!(data.to_vec()?, [3; 64]);
    Ok(())
}
