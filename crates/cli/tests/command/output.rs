//! Output files, streams and exit codes.

use std::io::Write;

use crate::harness::{TestDirectory, get_test_devices, run};

const SUM_ARGUMENTS: &str = "reduce - --field goldilocks --op sum";

#[test]
fn an_error_preserves_the_existing_file_and_creates_no_other() {
    let directory = TestDirectory::new();
    directory.write("old.csv", "kept");
    for name in ["old.csv", "new.csv"] {
        directory
            .run_with_stdin(&format!("{SUM_ARGUMENTS} -o {name}"), "1\nx\n")
            .expect_error(1, "row 2");
    }
    assert_eq!(directory.list_files(), ["old.csv"]);
    assert_eq!(directory.read("old.csv"), b"kept");
}

#[test]
fn the_output_may_replace_the_input() {
    let directory = TestDirectory::new();
    directory.write("table.csv", "1\n2\n");
    assert_eq!(
        directory
            .run("reduce table.csv --field babybear --op sum -o table.csv")
            .expect_text(),
        ""
    );
    assert_eq!(directory.read("table.csv"), b"3\n");
    assert_eq!(directory.list_files(), ["table.csv"]);
}

#[test]
fn errors_name_the_invalid_path() {
    run("reduce missing.csv --field babybear --op sum").expect_error(1, "cannot open missing.csv");
    run(&format!("{SUM_ARGUMENTS} -o missing/out.csv"))
        .expect_error(1, "cannot write missing/out.csv");
    run(&format!("{SUM_ARGUMENTS} -o .")).expect_error(1, "cannot write .");
}

#[test]
fn usage_errors_have_exit_code_2() {
    run("reduce - --op sum").expect_error(2, "--field");
    run("reduce - --op sum --field mersenne").expect_error(2, "goldilocks");
    run("keygen -o -").expect_error(2, "specify a directory");
    run("devices --device tpu").expect_error(2, "tpu");
    run("devices --threads 0").expect_error(2, "--threads");
}

#[test]
fn a_missing_gpu_is_an_error_and_auto_reports_its_selection() {
    let directory = TestDirectory::new();
    directory
        .run_with_stdin(&format!("{SUM_ARGUMENTS} --device gpu:999"), "1")
        .expect_error(1, "error:");
    let auto = directory.run_with_stdin(&format!("{SUM_ARGUMENTS} --device auto"), "1");
    let last_device = get_test_devices().last().unwrap();
    assert!(
        auto.stderr.contains(&format!("device: {last_device}")),
        "{auto:?}"
    );
    assert_eq!(auto.expect_text(), "1\n");
}

#[test]
fn devices_reports_the_thread_count() {
    let devices = run("devices --json --threads 3").expect_json();
    assert_eq!(devices[0]["id"], "cpu");
    assert_eq!(devices[0]["processors"], 3);
    assert!(
        run("devices --threads 3")
            .expect_text()
            .contains("3 threads (selected)")
    );
}

#[test]
fn closed_pipes_cause_no_panic() {
    for (input, code) in [("1\n", 0), ("x\n", 1)] {
        let mut child = TestDirectory::new()
            .build_command(SUM_ARGUMENTS)
            .current_dir(".")
            .spawn()
            .unwrap();
        drop((child.stdout.take(), child.stderr.take()));
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive_replacement() {
    use std::os::unix::fs::symlink;

    let directory = TestDirectory::new();
    let (real, link) = (directory.path("real.csv"), directory.path("link.csv"));
    directory.write("real.csv", "old");
    directory.set_mode("real.csv", 0o640);
    symlink(&real, &link).unwrap();
    directory
        .run_with_stdin(&format!("{SUM_ARGUMENTS} -o link.csv"), "7")
        .expect_text();
    assert!(link.is_symlink());
    assert_eq!(directory.read("real.csv"), b"7\n");
    assert_eq!(directory.get_mode("real.csv"), 0o640);

    let dangling = directory.path("dangling.csv");
    symlink("new.csv", &dangling).unwrap();
    directory
        .run_with_stdin(&format!("{SUM_ARGUMENTS} -o dangling.csv"), "8")
        .expect_text();
    assert!(dangling.is_symlink());
    assert_eq!(directory.read("new.csv"), b"8\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    let full = TestDirectory::new().run_with_stdin(&format!("{SUM_ARGUMENTS} -o /dev/full"), "7");
    full.expect_error(1, "free some disk space");
}

/// A file size limit simulates a disk that becomes full during the write.
#[cfg(unix)]
#[test]
fn a_partial_write_preserves_the_existing_file_and_creates_no_other() {
    let directory = TestDirectory::new();
    directory.write("in.csv", "1\n2\n");
    directory.write("old.csv", "kept");
    for name in ["old.csv", "new.npy"] {
        let command = format!("cyclotome ntt in.csv --field goldilocks --blowup 4096 -o {name}");
        let output = directory.run_script(&format!("trap '' XFSZ; ulimit -f 8; {command}"));
        output.expect_error(1, "free some disk space");
    }
    assert_eq!(directory.list_files(), ["in.csv", "old.csv"]);
    assert_eq!(directory.read("old.csv"), b"kept");
}

#[cfg(target_os = "linux")]
#[test]
fn redirected_standard_output_is_appended_to() {
    let directory = TestDirectory::new();
    directory.write("log", "3\n4\n");
    let log = std::fs::File::options()
        .append(true)
        .open(directory.path("log"));
    let mut command =
        directory.build_command("reduce log --field babybear --op sum -o /dev/stdout");
    assert!(command.stdout(log.unwrap()).status().unwrap().success());
    assert_eq!(directory.read("log"), b"3\n4\n7\n");
}

#[test]
fn a_killed_command_leaves_no_output() {
    let directory = TestDirectory::new();
    let mut child = directory
        .build_command(&format!("{SUM_ARGUMENTS} -o out.csv"))
        .spawn()
        .unwrap();
    // This exceeds the pipe capacity, so once it is written, the command has opened its output.
    let rows = "1\n".repeat(1 << 20);
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(rows.as_bytes())
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!directory.path("out.csv").exists());
}

#[cfg(unix)]
#[test]
fn a_descriptor_path_shares_the_offset_of_the_shell() {
    let directory = TestDirectory::new();
    directory.write("in.csv", "3\n4\n");
    std::os::unix::fs::symlink("/dev/stdout", directory.path("link")).unwrap();
    for (path, descriptor) in [
        ("/dev/stdout", 1),
        ("link", 1),
        ("/dev/stderr", 2),
        ("/dev/fd/5", 5),
    ] {
        let command = format!("cyclotome reduce in.csv --field babybear --op sum -o {path}");
        let script = format!(
            "(echo before >&{descriptor}; {command}; echo after >&{descriptor}) {descriptor}>out"
        );
        directory.run_script(&script).expect_text();
        assert_eq!(directory.read("out"), b"before\n7\nafter\n", "{path}");
    }
    directory
        .run(&format!("{SUM_ARGUMENTS} -o /dev/fd/987"))
        .expect_error(1, "cannot write /dev/fd/987");
}

#[cfg(unix)]
#[test]
fn replacing_a_file_preserves_its_group() {
    use std::os::unix::fs::{MetadataExt, chown};

    let directory = TestDirectory::new();
    directory.write("out.csv", "old");
    directory.set_mode("out.csv", 0o640);
    let path = directory.path("out.csv");
    let get_group = || path.metadata().unwrap().gid();
    // Assign a supplementary group, or as root any other group. Without either, the default remains.
    let group_list = directory.run_script("id -G").expect_text();
    let groups = group_list
        .split_whitespace()
        .map(|group| group.parse().unwrap());
    let default_group = get_group();
    let expected = (groups.chain([default_group + 1]))
        .find(|&group| group != default_group && chown(&path, None, Some(group)).is_ok())
        .unwrap_or(default_group);
    directory
        .run_with_stdin(&format!("{SUM_ARGUMENTS} -o out.csv"), "7")
        .expect_text();
    assert_eq!(
        (get_group(), directory.get_mode("out.csv")),
        (expected, 0o640)
    );
}
