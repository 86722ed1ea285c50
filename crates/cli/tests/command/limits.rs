//! Oversized inputs and options cause an error or are capped, and never abort the process.

use crate::harness::{run, sum_columns};

#[test]
fn an_excessive_thread_count_is_capped() {
    let output = run("devices --json --threads 100000");
    assert!(
        output.stderr.contains("--threads 100000 is capped"),
        "{output:?}"
    );
    let core_count = std::thread::available_parallelism().unwrap().get();
    assert_eq!(output.expect_json()[0]["processors"], 4 * core_count);
}

#[test]
fn an_unclosed_quote_in_a_large_table_is_reported_at_its_row() {
    sum_columns(format!("a\n1\n\"2\n{}", "3\n".repeat(1 << 21)))
        .expect_error(1, "row 3 has an unclosed quote");
}

/// These tests limit the virtual address space with `ulimit -v`, which only Linux enforces.
#[cfg(target_os = "linux")]
mod address_space {
    use cyclotome::fhe::{ClientKey, Parameters};

    use crate::harness::{CommandOutput, TestDirectory, build_npy};

    const SUM_ARGUMENTS: &str = "reduce input --op sum --field";

    /// Runs the command with `mebibytes` of address space in addition to the size of its executable.
    fn run_with_memory_limit(
        directory: &TestDirectory,
        mebibytes: usize,
        arguments: &str,
    ) -> CommandOutput {
        let kibibytes = format!(r#"$(($(wc -c < "$CYCLOTOME_EXE") / 1024 + {mebibytes} * 1024))"#);
        // glibc would otherwise reserve 64 MiB of address space for each thread.
        directory.run_script(&format!(
            "export MALLOC_ARENA_MAX=1; ulimit -v {kibibytes}; cyclotome {arguments} --threads 1"
        ))
    }

    #[test]
    fn oversized_rows_and_endless_binary_input_are_rejected() {
        let directory = TestDirectory::new();
        let run = |arguments: &str| run_with_memory_limit(&directory, 150, arguments);
        for (text, message) in [
            (
                format!("a\n{}", "7".repeat(40 << 20)),
                "row 2 exceeds the CSV limit of 32 MiB",
            ),
            (
                "7,".repeat(10_000_000),
                "row 1 exceeds the CSV limit of 1048576 columns",
            ),
        ] {
            directory.write("input", text);
            run(&format!("{SUM_ARGUMENTS} babybear")).expect_error(1, message);
        }
        run("reduce /dev/zero --field babybear --op sum").expect_error(1, "binary file");
        run("decrypt input --key /dev/zero").expect_error(1, "Cyclotome");
    }

    #[test]
    fn a_table_that_is_too_large_to_encrypt_is_rejected() {
        let directory = TestDirectory::new();
        directory.write(
            "client.key",
            ClientKey::generate(Parameters::CLASSIC)
                .unwrap()
                .to_bytes()
                .unwrap(),
        );
        for (shape, value_type) in [("(200000,)", "u256"), ("(1, 200000)", "u8")] {
            directory.write("input", build_npy("|u1", false, shape, &vec![1; 200_000]));
            let arguments = format!("encrypt input --key client.key --type {value_type} -o out.ct");
            run_with_memory_limit(&directory, 150, &arguments).expect_error(1, "out of memory");
        }
    }

    #[test]
    fn a_fortran_order_array_that_is_too_large_to_transpose_is_rejected() {
        // The elements occupy 32 MiB, and the transposition as much again.
        let directory = TestDirectory::new();
        directory.write(
            "input",
            build_npy("|u1", true, "(524288, 2)", &vec![0; 1 << 20]),
        );
        // The step is smaller than that, so one limit admits the elements but not their transposition.
        let arguments = format!("{SUM_ARGUMENTS} stark252");
        let outputs =
            [24, 48, 72].map(|limit| run_with_memory_limit(&directory, limit, &arguments));
        outputs[0].expect_error(1, "out of memory");
        for output in outputs.iter().filter(|output| output.stdout != b"0,0\n") {
            output.expect_error(1, "out of memory");
        }
    }

    #[test]
    fn the_text_is_streamed_with_any_line_terminator_and_a_quote_in_the_header() {
        let directory = TestDirectory::new();
        for (header, terminator) in [("n", "\n"), ("n", "\r"), ("n\"", "\n")] {
            // 64 MiB of text, which is more than the memory limit.
            let row = format!("1{}{terminator}", " ".repeat(1022));
            directory.write(
                "input",
                format!("{header}{terminator}{}", row.repeat(1 << 16)),
            );
            let output =
                run_with_memory_limit(&directory, 48, &format!("{SUM_ARGUMENTS} babybear"));
            assert!(output.expect_text().ends_with("\n65536\n"));
        }
    }
}
