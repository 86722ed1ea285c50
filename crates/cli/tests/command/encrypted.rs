//! `keygen`, `encrypt`, `eval` and `decrypt`.

use cyclotome::fhe::{ClientKey, Parameters};

use crate::harness::{TestDirectory, get_test_devices, run};

const SCORES: &str = include_str!("../../../../samples/scores.csv");
const ENCRYPT: &str = "encrypt - --key keys/client.key --type u4";
const SQUARES: &str = "--table 0,1,4,9,0,9,4,1,0,1,4,9,0,9,4,1";

/// Creates a directory with keys, and with the sample encrypted as scores.ct.
fn create_encrypted_sample(options: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    assert_eq!(
        directory
            .run(&format!("keygen {options} -o keys"))
            .expect_text(),
        ""
    );
    directory
        .run_with_stdin(&format!("{ENCRYPT} -o scores.ct"), SCORES)
        .expect_text();
    directory
}

#[test]
fn every_parameter_set_applies_a_table_with_the_same_bytes_on_every_device() {
    for set in ["classic", "multibit", "ks32"] {
        let directory = create_encrypted_sample(&format!("--params {set}"));
        let eval = |device| {
            let arguments =
                format!("eval scores.ct --key keys/server.key {SQUARES} --device {device} -o -");
            directory.run(&arguments).expect_bytes()
        };
        let results: Vec<_> = get_test_devices().iter().map(eval).collect();
        assert!(results.iter().all(|result| *result == results[0]), "{set}");
        let squares = directory.run_with_stdin("decrypt - --key keys/client.key", &results[0]);
        assert_eq!(
            squares.expect_text(),
            "round1,round2\n0,1\n9,1\n1,0\n4,1\n",
            "{set}"
        );
    }
}

#[test]
fn keys_and_ciphertexts_are_validated_and_protected() {
    let directory = create_encrypted_sample("");
    check_round_trips(&directory);
    check_chained_evaluation(&directory);
    check_keys_are_not_overwritten(&directory);
    #[cfg(unix)]
    check_decrypted_files_are_owner_only(&directory);
    check_invalid_files_are_rejected(&directory);
}

fn check_round_trips(directory: &TestDirectory) {
    for table in [SCORES, "1,2,3\n", "15\n0\n"] {
        let encrypted = directory
            .run_with_stdin(&format!("{ENCRYPT} -o -"), table)
            .expect_bytes();
        assert!(
            encrypted != directory.read("scores.ct"),
            "encryption is randomized"
        );
        assert_eq!(
            directory
                .run_with_stdin("decrypt - --key keys/client.key", encrypted)
                .expect_text(),
            table
        );
    }
    for value in ["16", "-1", "256"] {
        let rejected = directory.run_with_stdin(&format!("{ENCRYPT} -o rejected.ct"), value);
        rejected.expect_error(1, "outside the type u4");
    }
}

fn check_chained_evaluation(directory: &TestDirectory) {
    let mut file = directory
        .run_with_stdin(&format!("{ENCRYPT} -o -"), "2\n3\n5")
        .expect_bytes();
    for table in [SQUARES, "--table 15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0"] {
        let arguments = format!("eval - --key keys/server.key {table} --threads 2 -o -");
        file = directory.run_with_stdin(&arguments, file).expect_bytes();
    }
    let decrypted = directory.run_with_stdin("decrypt - --key keys/client.key", file);
    assert_eq!(decrypted.expect_text(), "11\n6\n6\n");
}

fn check_keys_are_not_overwritten(directory: &TestDirectory) {
    #[cfg(unix)]
    assert_eq!(directory.get_mode("keys/client.key"), 0o600);
    let key = directory.read("keys/client.key");
    directory.write("renamed", &key);
    for arguments in [
        "keygen -o keys",
        "encrypt - --key keys/client.key --type u4 -o keys/client.key",
        "decrypt scores.ct --key keys/client.key -o keys/server.key",
        "reduce - --field babybear --op sum -o renamed",
        "bench --quick --json renamed",
    ] {
        directory
            .run_with_stdin(arguments, "1")
            .expect_error(1, "never overwritten");
    }
    assert_eq!(directory.read("keys/client.key"), key);
    assert_eq!(directory.read("renamed"), key);

    // The secret of a key with a damaged header is still recoverable.
    for index in (0..80).chain([200]) {
        let mut damaged = key.clone();
        damaged[index] ^= 1 << (index % 8);
        directory.write("damaged", damaged);
        let arguments = "reduce - --field babybear --op sum -o damaged";
        directory
            .run_with_stdin(arguments, "1")
            .expect_error(1, "never overwritten");
    }
}

#[cfg(unix)]
fn check_decrypted_files_are_owner_only(directory: &TestDirectory) {
    directory.write("existing.csv", "old");
    directory.set_mode("existing.csv", 0o664);
    for name in ["new.csv", "new.npy", "existing.csv"] {
        let script =
            format!("umask 0; cyclotome decrypt scores.ct --key keys/client.key -o {name}");
        directory.run_script(&script).expect_text();
        assert_eq!(directory.get_mode(name), 0o600, "{name}");
    }
    assert_eq!(directory.read("existing.csv"), SCORES.as_bytes());
}

fn check_invalid_files_are_rejected(directory: &TestDirectory) {
    let intact = directory.read("scores.ct");
    let mut altered = intact.clone();
    altered[intact.len() - 50] ^= 1;
    let decrypt = |file: &[u8]| directory.run_with_stdin("decrypt - --key keys/client.key", file);
    decrypt(&altered).expect_error(1, "altered");
    decrypt(&intact[..intact.len() - 1]).expect_error(1, "cut short");
    decrypt(b"").expect_error(1, "standard input: the input is empty");
    decrypt(SCORES.as_bytes()).expect_error(1, "not a Cyclotome");
    decrypt(&create_encrypted_sample("").read("scores.ct")).expect_error(1, "another key");
    directory
        .run("decrypt scores.ct --key keys/server.key")
        .expect_error(1, "holds a server key");
    let eval = format!("eval scores.ct --key keys/client.key {SQUARES} -o out.ct");
    directory.run(&eval).expect_error(1, "holds a client key");
}

#[test]
fn a_lookup_table_must_have_16_entries_below_16() {
    let eval = |table: &str| {
        run(&format!(
            "eval in.ct --key server.key --table {table} -o out.ct"
        ))
    };
    eval("1,2,3").expect_error(2, "expected 16 values, got 3");
    eval("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,16").expect_error(2, "V15: 16 is outside");
}

#[test]
fn unvetted_parameters_require_the_option_in_every_command() {
    let mut specification = *Parameters::CLASSIC.specification();
    specification.lwe_dimension = 4;
    let key = ClientKey::generate(Parameters::unvetted(specification).unwrap()).unwrap();
    let directory = TestDirectory::new();
    directory.write("client.key", key.to_bytes().unwrap());
    directory.write("server.key", key.server_key().unwrap().to_bytes().unwrap());
    directory.write("in.csv", "3\n");
    for arguments in [
        "encrypt in.csv --key client.key --type u4 -o in.ct",
        &format!("eval in.ct --key server.key {SQUARES} -o out.ct"),
        "decrypt out.ct --key client.key -o out.csv",
    ] {
        let rejected = directory.run(arguments);
        rejected.expect_error(1, "lwe_dimension");
        rejected.expect_error(1, "--allow-unvetted-parameters");
        directory
            .run(&format!("{arguments} --allow-unvetted-parameters"))
            .expect_text();
    }
    assert_eq!(directory.read("out.csv"), b"9\n");
}
