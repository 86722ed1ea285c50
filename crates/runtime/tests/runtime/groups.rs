//! Groups of devices, and copies between their members.

use cyclotome_runtime::testing::{Call, emulator, groups, probed_emulator};
use cyclotome_runtime::{Buffer, Device, DeviceChoice, Error, Group, GroupChoice, Result};
use rayon::prelude::*;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};

#[test]
fn group_choices_parse() {
    use DeviceChoice::{Auto, Cpu, Gpu};
    for (text, choices) in [
        ("auto", &[Auto][..]),
        ("gpu:0,1", &[Gpu(0), Gpu(1)]),
        ("gpu:3, 1,gpu:1", &[Gpu(3), Gpu(1), Gpu(1)]),
        ("gpu,cpu", &[Gpu(0), Cpu]),
    ] {
        assert_eq!(text.parse(), Ok(GroupChoice::Listed(choices.into())));
    }
    assert_eq!("gpu:all".parse(), Ok(GroupChoice::AllGpus));
    for text in [
        "", "0,1", "gpu:0,", "gpu:0,,1", "cpu,1", "gpu:0,-1", "auto,cpu",
    ] {
        let expected = Error::UnknownGroup(text.into());
        assert_eq!(text.parse::<GroupChoice>(), Err(expected));
    }
}

#[test]
fn a_group_opens_all_its_members_or_fails() -> Result<()> {
    assert_eq!(Group::new([]).unwrap_err(), Error::EmptyGroup);
    assert!(Group::open(&"cpu,gpu:999".parse()?).is_err());
    assert_eq!(Group::open(&"cpu,cpu".parse()?)?.devices().len(), 2);
    let gpu_count = Device::gpus().map_or(0, |gpus| gpus.len());
    assert_eq!(
        Group::gpus().map_or(0, |all| all.devices().len()),
        gpu_count
    );
    Ok(())
}

#[test]
fn shards_are_even_and_are_gathered_in_order() -> Result<()> {
    for group in groups() {
        let members = group.devices().len();
        for items in [0, 1, members, 7 * members + 1, 8 * members - 1] {
            let values = Vec::from_iter(0..3 * items as u32);
            let shards = group.shard(&values, 3)?;
            for (member, (shard, device)) in shards.iter().zip(group.devices()).enumerate() {
                assert_eq!(shard.device().id(), device.id());
                assert_eq!(shard.len(), 3 * (member..items).step_by(members).count());
            }
            assert_eq!(group.gather(&shards)?, values);
            assert_eq!(
                group.gather(&group.replicate(&values)?)?,
                values.repeat(members)
            );
        }
        for error in [
            group.shard(&[0u8; 4], 3).unwrap_err(),
            group.shard(&[0u8; 4], 0).unwrap_err(),
            group.gather::<u8>(&[]).unwrap_err(),
        ] {
            assert!(matches!(error, Error::WrongShape { .. }), "{error}");
        }
    }
    Ok(())
}

#[test]
fn a_copy_between_any_two_members_follows_queued_work() -> Result<()> {
    for group in groups() {
        let pairs = group
            .devices()
            .iter()
            .flat_map(|from| group.devices().iter().map(move |to| (from, to)));
        for (from, to) in pairs {
            // The last size goes through staging buffers.
            for len in [0, 5, (1 << 20) + 3] {
                let values = Vec::from_iter(0..len as u64);
                let source = Buffer::from_slice(from, &values)?.try_clone()?;
                let mut copy = source.view().to_device(to)?;
                assert_eq!(copy.device().id(), to.id());
                assert!(copy.to_vec()? == values, "{len} from {from} to {to}");
                let longer = Buffer::zeroed(from, len + 1)?;
                let result = copy.view_mut().copy_across(longer.view());
                assert_eq!(result, Error::check_shape("length", len, len + 1));
            }
        }
    }
    Ok(())
}

/// The barrier releases only if all members run concurrently.
#[test]
fn members_run_concurrently() -> Result<()> {
    let group = Group::new([emulator(1 << 20), Device::cpu(), emulator(200)])?;
    let barrier = Barrier::new(3);
    let ids = group.each(|device| Ok::<_, Error>((barrier.wait(), device.id()).1))?;
    assert!(group.devices().iter().map(Device::id).eq(ids));
    Ok(())
}

#[test]
fn a_failing_member_fails_the_call_and_leaks_nothing() -> Result<()> {
    let ((healthy, healthy_probe), (faulty, probe)) =
        (probed_emulator(1 << 20), probed_emulator(1 << 20));
    let group = Group::new([healthy, faulty])?;
    let (result, _) = probe.fail(Call::Copy, 0, || group.replicate(&[7u8; 10]));
    assert!(matches!(result, Err(Error::Driver { .. })));
    assert_eq!((healthy_probe.device_bytes(), probe.device_bytes()), (0, 0));
    assert_eq!(group.gather(&group.replicate(&[7u8])?)?, [7, 7]);
    Ok(())
}

/// Every worker of the global pool waits for a member that itself needs rayon.
#[test]
fn members_can_use_rayon_when_called_from_a_rayon_worker() -> Result<()> {
    let (group, total) = (
        Group::new([Device::cpu(), Device::cpu()])?,
        AtomicUsize::new(0),
    );
    let results = rayon::broadcast(|_| {
        let barrier = Barrier::new(2);
        group.each(|_| {
            barrier.wait();
            total.fetch_add((0..100).into_par_iter().sum(), Ordering::Relaxed);
            Ok::<_, Error>(())
        })
    });
    assert_eq!(total.into_inner(), results.len() * 2 * 4950);
    Ok(())
}
