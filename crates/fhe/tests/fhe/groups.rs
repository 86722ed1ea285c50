//! A server on a `Group` of several devices, which are its members.

use cyclotome_fhe::{ClientKey, Error, Parameters, Result, Table};
use cyclotome_runtime::testing::{Call, emulator, groups, probed_emulator};
use cyclotome_runtime::{self as runtime, Device, DeviceId, Group};

use crate::support::{random_values, tiny_parameters, with_lwe_dimension};

#[test]
fn a_group_and_a_single_device_produce_identical_bytes() -> Result<()> {
    for group in groups() {
        // An empty list, fewer ciphertexts than members, an uneven split, and on GPUs several batches per member.
        let (parameters, counts) = match group.first().id() {
            DeviceId::Gpu(_) => (with_lwe_dimension(Parameters::CLASSIC, 2), [0, 1, 11, 5001]),
            _ => (tiny_parameters(), [0, 1, 2, 11]),
        };
        let client = ClientKey::generate(parameters)?;
        let key = client.server_key()?;
        let (group_server, cpu_server) = (key.load(&group)?, key.load(Device::cpu())?);
        let tables = [Table::from_fn(|x| x % 4), Table::from_fn(|x| 3 - x % 4)];
        for count in counts {
            let clear = random_values(1, count, 4);
            let table_indices =
                Vec::from_iter(random_values(2, count, 2).iter().map(|&x| x as usize));
            let input = client.encrypt(&clear)?;
            let [output, expected] = [&group_server, &cpu_server]
                .map(|server| server.apply_each(&tables, &table_indices, &input));
            let output = output?;
            assert!(output.words()? == expected?.words()?, "{count} on {group}");
            let expected = clear
                .iter()
                .zip(table_indices)
                .map(|(&x, table_index)| [x, 3 - x][table_index]);
            assert!(client.decrypt(&output)?.into_iter().eq(expected));
            assert!(
                group_server.keyswitch(&input)?.words()?
                    == cpu_server.keyswitch(&input)?.words()?
            );
        }
    }
    Ok(())
}

#[test]
fn ciphertexts_are_processed_by_the_member_that_stores_them() -> Result<()> {
    let client = ClientKey::generate(tiny_parameters())?;
    let (key, increment) = (client.server_key()?, Table::from_fn(|x| (x + 1) % 4));
    for group in groups() {
        let (server, mut list) = (key.load(&group)?, client.encrypt(&[0])?);
        for (increment_count, device) in (1..).zip(group.devices()) {
            list = server.apply(&increment, &list.to_device(device)?)?;
            assert_eq!(list.device().map(Device::id), Some(device.id()));
            assert_eq!(client.decrypt(&list)?, [increment_count]);
        }
        let result = server.apply(&increment, &list.to_device(&emulator(1 << 20))?);
        assert!(matches!(
            result,
            Err(Error::Runtime(runtime::Error::WrongDevice { .. }))
        ));
    }
    Ok(())
}

#[test]
fn one_failing_member_fails_only_the_current_call() -> Result<()> {
    let client = ClientKey::generate(tiny_parameters())?;
    let (key, input) = (client.server_key()?, client.encrypt(&[1, 2, 3])?);
    let (faulty, probe) = probed_emulator(1 << 30);
    for healthy in groups() {
        let group = Group::new([healthy.first().clone(), faulty.clone()])?;
        let (load_result, _) = probe.fail(Call::Allocation, 0, || key.load(&group));
        assert!(matches!(
            load_result,
            Err(Error::Runtime(runtime::Error::OutOfMemory { .. }))
        ));
        let server = key.load(group)?;
        let apply = || server.apply(&Table::from_fn(|x| 3 - x), &input);
        let (apply_result, _) = probe.fail(Call::Launch, 1, apply);
        assert!(matches!(
            apply_result,
            Err(Error::Runtime(runtime::Error::Driver { .. }))
        ));
        assert_eq!(client.decrypt(&apply()?)?, [2, 1, 0]);
    }
    assert_eq!(probe.device_bytes(), 0);
    Ok(())
}
