//! Fault injection into each allocation, launch and copy of each job, one at a time.

use crate::jobs::{self, JobFactory};
use cyclotome::runtime::testing::{Call, probed_emulator};
use cyclotome::{Error, Result, runtime};

/// Injects a failure into each driver call of a job. The job must report it, leak nothing, and succeed when retried.
fn fail_each_call((name, prepare): (&str, JobFactory)) -> Result<()> {
    let _guard = crate::EMULATOR_LOCK.read();
    let expected = jobs::run_on_cpu(prepare)?;
    let mut retained_bytes = None;
    for kind in [Call::Allocation, Call::Launch, Call::Copy] {
        for index in 0.. {
            let case = format!("{name}: {kind:?} {index}");
            // A new device and job per case also exposes the calls of lazy initialization.
            let (device, probe) = probed_emulator(1 << 30);
            let job = prepare(&device)?;
            let (result, was_injected) = probe.fail(kind, index, &job);
            // A host transform retries in narrower chunks, for which its plan caches further twiddle tables.
            let has_extra_tables = name == "host" && was_injected && result.is_ok();
            match (result, kind) {
                // An operation may recover from a failed allocation by using smaller batches.
                (Ok(result), _) if !was_injected || kind == Call::Allocation => {
                    assert!(result == expected, "{case}");
                    assert!(job()? == expected, "{case}: the recovery corrupted a plan");
                }
                (Err(Error::Runtime(runtime::Error::OutOfMemory { .. })), Call::Allocation)
                | (Err(Error::Runtime(runtime::Error::Driver { .. })), Call::Launch | Call::Copy)
                    if was_injected =>
                {
                    assert!(
                        job()? == expected,
                        "{case}: the failure corrupted an input or a plan"
                    );
                }
                (result, _) => panic!("{case}: unexpected result {:?}", result.map(drop)),
            }
            let bytes = probe.device_bytes();
            if has_extra_tables {
                job()?;
                assert_eq!(
                    probe.device_bytes(),
                    bytes,
                    "{case}: the cache keeps growing"
                );
            } else {
                assert_eq!(*retained_bytes.get_or_insert(bytes), bytes, "{case}");
            }
            drop((job, device));
            assert_eq!(
                (probe.device_bytes(), probe.pinned_bytes()),
                (0, 0),
                "{case}"
            );
            if !was_injected {
                assert!(index > 0, "{case}: the job makes no call of this kind");
                break;
            }
        }
    }
    Ok(())
}

#[test]
fn failed_zk_operation_leaks_nothing_and_can_be_retried() -> Result<()> {
    jobs::ZK_JOBS.into_iter().try_for_each(fail_each_call)
}

#[test]
fn failed_fhe_operation_leaks_nothing_and_can_be_retried() -> Result<()> {
    jobs::FHE_JOBS.into_iter().try_for_each(fail_each_call)
}
