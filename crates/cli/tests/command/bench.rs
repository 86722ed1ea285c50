//! The `bench` command.

use crate::harness::{get_test_devices, run};

#[test]
fn every_workload_and_option_passes_its_check() {
    let ids = [
        "ntt/goldilocks/0x1",
        "ntt/babybear/10x3/inverse/coset/rn",
        "ntt/goldilocks2/9x2/coset/rows/rr",
        "ntt/stark252/5x2",
        "lde/koalabear/9x5/x4/rows/nn",
        "reduce/sum/goldilocks/3x13",
        "reduce/product/babybear4/5x3",
        "ntt/goldilocks/8x3/inverse/host",
        "lde/babybear/6x40/rows/host",
        "reduce/sum/goldilocks2/3x9/host",
        "scan/product/goldilocks2/10",
        "merkle/babybear/7x19",
        "merkle/goldilocks/0x3",
        "merkle/koalabear/3x8",
        "elementwise/sum/koalabear4/7",
        "transfer/copy/5",
        "transfer/upload/2",
        "transfer/download/12",
        "keyswitch/classic/3",
        "bootstrap/classic/1",
        "bootstrap/classic/2/host",
        "integer/gt/i8/1/clear",
    ];
    for device in get_test_devices() {
        let report = run(&format!(
            "bench {} --device {device} --json -",
            ids.join(" ")
        ))
        .expect_json();
        let cases = report["cases"].as_array().unwrap();
        assert!(report["device"].is_string());
        assert_eq!(cases.len(), ids.len());
        for (case, id) in cases.iter().zip(ids) {
            assert_eq!(case["id"], id);
            assert_eq!(case["checked"], true);
            assert!(case["median_us"].as_f64().unwrap() > 0.0);
        }
    }
}

#[test]
fn a_proof_passes_the_verifier() {
    let report = run("bench prove/keccak-babybear/5 --runs 1 --json -").expect_json();
    assert_eq!(report["cases"][0]["checked"], true);
    run("bench prove/keccak-babybear/4").expect_error(2, "neither a case id nor");
    run("bench prove/keccak-babybear/40").expect_error(1, "out of memory");
}

#[test]
fn the_number_of_runs_can_be_set() {
    let report = run("bench transfer/copy/5 --runs 2 --json -").expect_json();
    assert_eq!(report["cases"][0]["runs"], 2);
}

#[test]
fn filters_are_substrings_or_complete_ids() {
    let ids = run("bench --list lde/b babybear/20x6 bootstrap/classic/8").expect_text();
    let expected = "lde/babybear/20x64\nntt/babybear/20x64\nbootstrap/classic/8\n";
    assert_eq!(ids, expected);
    run("bench ntt/mersenne/4x1").expect_error(2, "neither a case id nor");
}

#[test]
fn a_case_that_exceeds_memory_is_rejected() {
    run("bench ntt/stark252/40x1000").expect_error(1, "out of memory");
    run("bench reduce/sum/babybear/1x62").expect_error(1, "out of memory");
}
