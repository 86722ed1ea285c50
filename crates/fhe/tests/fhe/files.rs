//! Serialization: round trips, compatibility with version 1 fixtures, and rejection of invalid files.

use cyclotome_fhe::{
    ClientKey, Column, Columns, EncryptedTable, Error, FileError, FileKind, Parameters, Result,
    ServerKey, Table, ValueType,
};
use cyclotome_runtime::Device;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{compute_phase, tiny_parameters, with_lwe_dimension};

const CLIENT: &[u8] = include_bytes!("../files/v1/client.key");
const SERVER: &[u8] = include_bytes!("../files/v1/server.key");
const COLUMNS: &[u8] = include_bytes!("../files/v1/columns.ct");
const TABLE: &[u8] = include_bytes!("../files/v1/table.ct");

/// Deserializes a file and serializes it again.
type Reserialize = fn(&[u8]) -> Result<Vec<u8>>;

const FIXTURES: [(FileKind, &[u8], Reserialize); 4] = [
    (FileKind::Table, TABLE, |file| {
        EncryptedTable::from_bytes_unvetted(file)?.to_bytes()
    }),
    (FileKind::ClientKey, CLIENT, |file| {
        Ok(ClientKey::from_bytes_unvetted(file)?.to_bytes()?.to_vec())
    }),
    (FileKind::ServerKey, SERVER, |file| {
        ServerKey::from_bytes_unvetted(file)?.to_bytes()
    }),
    (FileKind::Columns, COLUMNS, |file| {
        Columns::from_bytes_unvetted(file)?.to_bytes()
    }),
];

fn unwrap_file_error(result: Result<Vec<u8>>) -> FileError {
    match result {
        Err(Error::File(cause)) => cause,
        Err(other) => panic!("expected `Error::File`, got: {other}"),
        Ok(_) => panic!("expected `Error::File`, got `Ok`"),
    }
}

fn split_header(file: &[u8]) -> (&str, &[u8]) {
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    (str::from_utf8(header).unwrap(), data)
}

/// Assembles a file from `header` and `data`, and recomputes the checksum in the last 32 bytes.
fn assemble_file(header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u64).to_le_bytes();
    let mut file = [&length, header.as_bytes(), &data[..data.len() - 32]].concat();
    file.extend(blake3::hash(&file).as_bytes());
    file
}

fn replace_in_header(file: &[u8], from: &str, to: &str) -> Vec<u8> {
    let (header, data) = split_header(file);
    assert!(header.contains(from));
    assemble_file(&header.replace(from, to), data)
}

#[test]
fn version_1_fixtures_with_unvetted_parameters_load_with_the_unvetted_readers() {
    let client = ClientKey::from_bytes_unvetted(CLIENT).unwrap();
    let columns = Columns::from_bytes_unvetted(COLUMNS).unwrap();
    assert_eq!((columns.rows(), columns.has_header()), (2, true));
    let contents: Vec<_> = (columns.columns().iter())
        .map(|column| {
            (
                &*column.name,
                column.value_type,
                client.decrypt(&column.ciphertexts).unwrap(),
            )
        })
        .collect();
    let digits = vec![1, 0, 1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1];
    assert_eq!(
        contents,
        [
            ("größe", ValueType::Block, vec![3, 2]),
            ("b", ValueType::Signed(8), digits)
        ]
    );

    // Each row of the keyswitch key decrypts only if its mask is expanded as it was when the file was written.
    let server = ServerKey::from_bytes_unvetted(SERVER).unwrap();
    assert_eq!(server.keyset(), client.keyset());
    for (row, words) in server.keyswitch_words().unwrap().chunks(3).enumerate() {
        let message = client.large_secret()[row / 2] << (52 + 6 * (row % 2));
        let noise = compute_phase(client.small_secret(), words).wrapping_sub(message) as i64;
        assert!(noise.abs() <= 1 << 30);
    }

    let (server, table) = (
        server.load(Device::cpu()).unwrap(),
        EncryptedTable::from_bytes_unvetted(TABLE).unwrap(),
    );
    let output = server.apply(
        &Table::from_encrypted(&table),
        &columns.columns()[0].ciphertexts,
    );
    assert_eq!(client.decrypt(&output.unwrap()).unwrap(), [1, 3]);
}

#[test]
fn files_round_trip_to_identical_bytes_and_their_kind_is_detected() {
    for (kind, file, reserialize) in FIXTURES {
        assert!(reserialize(file).unwrap() == file);
        assert_eq!(FileKind::of(&file[..file.len().min(4096)]), Some(kind));
        assert_eq!(FileKind::of(&file[..100]), Some(kind));
        for corrupt_offset in [0, 10, 200] {
            let mut file = file.to_vec();
            file[corrupt_offset] = 0xff;
            assert_eq!(FileKind::of(&file), Some(kind));
        }
    }
    assert_eq!(FileKind::of(b"a,b\n1,2\n3,4\n"), None);
}

#[test]
fn version_1_fixtures_with_named_parameters_load() -> Result<()> {
    let client = ClientKey::from_bytes(include_bytes!("../files/v1/classic/client.key"))?;
    let table = Columns::from_bytes(include_bytes!("../files/v1/classic/columns.ct"))?;
    assert_eq!(client.keyset().parameters, Parameters::CLASSIC);
    let [score, age] = table.columns() else {
        panic!("expected two columns")
    };
    assert_eq!(client.decrypt(&score.ciphertexts)?, [7, 15]);
    assert_eq!(client.decrypt_column(age)?.to_vec::<u8>()?, [200, 3]);
    Ok(())
}

#[test]
fn default_readers_reject_unvetted_parameters() {
    for result in [
        ClientKey::from_bytes(CLIENT).map(drop),
        ServerKey::from_bytes(SERVER).map(drop),
        EncryptedTable::from_bytes(TABLE).map(drop),
        Columns::from_bytes(COLUMNS).map(drop),
        Columns::read_from(COLUMNS).map(drop),
    ] {
        assert!(matches!(
            result,
            Err(Error::File(FileError::UnvettedParameters(_)))
        ));
    }
    let weak_key = ClientKey::generate(with_lwe_dimension(Parameters::CLASSIC, 1)).unwrap();
    let message = ClientKey::from_bytes(&weak_key.to_bytes().unwrap())
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("`lwe_dimension` is 1, not 918 as in classic"),
        "{message}"
    );
}

#[test]
fn the_kind_is_detected_despite_any_flipped_header_bit() {
    for (kind, file, _) in FIXTURES {
        for bit in 0..8 * 200 {
            let mut corrupt = file[..file.len().min(4096)].to_vec();
            corrupt[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(FileKind::of(&corrupt), Some(kind), "bit {bit}");
        }
    }
}

#[test]
fn fresh_ciphertexts_serialize_to_ten_bytes_each() {
    let ciphertexts = ClientKey::generate(Parameters::CLASSIC)
        .unwrap()
        .encrypt(&[7; 1000])
        .unwrap();
    let column = Column {
        name: "c0".into(),
        value_type: ValueType::Block,
        ciphertexts,
    };
    let file = Columns::new(vec![column], false)
        .unwrap()
        .to_bytes()
        .unwrap();
    assert_eq!(split_header(&file).1.len(), 10 * 1000 + 32 + 32);
}

#[test]
fn columns_of_many_chunks_stream_through_readers_and_writers() -> Result<(), Error> {
    let client = ClientKey::generate(tiny_parameters())?;
    let clear = Vec::from_iter((0..4).cycle().take(700));
    // A slice stores expanded ciphertexts of 2 KB each.
    let column = |ciphertexts| Column {
        name: "c".into(),
        value_type: ValueType::Block,
        ciphertexts,
    };
    let fresh = client.encrypt(&clear)?;
    let columns = Columns::new(vec![column(fresh.slice(0..700)?), column(fresh)], false)?;
    let mut file = Vec::new();
    columns.write_to(&mut file)?;
    assert!(file == columns.to_bytes()?);
    let (header, data) = split_header(&file);
    assert!(file == assemble_file(header, data));

    let (front, back) = file.split_at(300_001);
    for column in Columns::read_from_unvetted(std::io::Read::chain(front, back))?.columns() {
        assert_eq!(client.decrypt(&column.ciphertexts)?, clear);
    }
    let undersized_writer = &mut [0; 5000][..];
    assert!(matches!(
        columns.write_to(undersized_writer),
        Err(Error::Io(_))
    ));
    Ok(())
}

#[test]
fn inconsistent_columns_are_rejected() {
    let [client, other_client] = [(); 2].map(|()| ClientKey::generate(tiny_parameters()).unwrap());
    let column = |key: &ClientKey, value_type, count| Column {
        name: String::new(),
        value_type,
        ciphertexts: key.encrypt(&vec![0; count]).unwrap(),
    };
    let with_second_column =
        |other| Columns::new(vec![column(&client, ValueType::Block, 2), other], false);
    assert!(with_second_column(column(&client, ValueType::Unsigned(8), 16)).is_ok());
    let three_row_column = Column {
        name: "flags".into(),
        ..column(&client, ValueType::Bool, 3)
    };
    assert_eq!(
        with_second_column(three_row_column)
            .unwrap_err()
            .to_string(),
        r#"column 1 ("flags") has 3 ciphertexts, expected 2 for 2 rows of bool"#
    );
    assert!(matches!(
        with_second_column(column(&other_client, ValueType::Bool, 2)),
        Err(Error::WrongKey { .. })
    ));
    assert!(matches!(
        with_second_column(column(&client, ValueType::Signed(0), 0)),
        Err(Error::UnknownName { .. })
    ));
    assert!(Columns::new(Vec::new(), false).is_err());
}

#[test]
fn every_truncated_file_is_reported_as_truncated() {
    for (_, file, reserialize) in FIXTURES {
        for length in 0..file.len() {
            match unwrap_file_error(reserialize(&file[..length])) {
                FileError::Cut { actual, .. } => assert_eq!(actual, length as u64),
                other => assert!(other == FileError::Foreign && length < 40, "{other}"),
            }
        }
    }
}

#[test]
fn a_change_of_any_byte_is_rejected() {
    for (_, file, reserialize) in FIXTURES {
        for offset in 0..file.len() {
            let mut file = file.to_vec();
            file[offset] ^= 1 << (offset % 8);
            let cause = unwrap_file_error(reserialize(&file));
            assert!(cause == FileError::Altered || offset < 1024, "{cause}");
        }
        assert_eq!(
            unwrap_file_error(reserialize(&[file, &[0]].concat())),
            FileError::Altered
        );
    }
}

#[test]
fn intact_but_incompatible_files_are_rejected_with_the_cause() {
    for (file, cause) in [
        (SERVER.to_vec(), "holds a server key, not ciphertexts"),
        (
            replace_in_header(COLUMNS, r#"version\":1"#, r#"version\":2"#),
            "version 2",
        ),
        (
            replace_in_header(COLUMNS, r#"rows\":2"#, r#"rows\":9999999999999999"#),
            "expected a tensor `column.0.bounds`",
        ),
        (
            replace_in_header(COLUMNS, r#"size\":256"#, r#"size\":255"#),
            "power of two",
        ),
        (
            replace_in_header(COLUMNS, r#"carry_bits\":1"#, r#"carry_bits\":0"#),
            "may hold 3",
        ),
        (
            replace_in_header(
                COLUMNS,
                r#"1,\"kind\":\"columns"#,
                r#"2,\"kind\":\"program"#,
            ),
            "version 2",
        ),
        (
            replace_in_header(COLUMNS, r#"kind\":\"columns"#, r#"kind\":\"program"#),
            r#"the kind "program""#,
        ),
        (replace_in_header(COLUMNS, "i8", "f8"), "unknown name"),
    ] {
        let message = Columns::from_bytes_unvetted(&file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

/// Mutates numbers in the header and bytes in the data, and recomputes the checksum.
#[test]
fn fuzzed_files_are_rejected_or_reserialize_within_their_original_length() {
    let numbers = [
        0,
        1,
        2,
        3,
        4,
        8,
        32,
        64,
        256,
        512,
        1 << 31,
        1 << 32,
        1 << 57,
        1 << 61,
        u64::MAX,
    ];
    let mut rng = StdRng::seed_from_u64(4);
    for (_, file, reserialize) in FIXTURES {
        let mut rejected_count = 0;
        for _ in 0..3000 {
            let (header, data) = split_header(file);
            let (mut header, mut data) = (header.to_owned(), data.to_vec());
            for _ in 0..rng.random_range(1..4) {
                let digits: Vec<_> = header
                    .match_indices(char::is_numeric)
                    .map(|(offset, _)| offset)
                    .collect();
                let start = *digits.choose(&mut rng).unwrap();
                let end = start + header[start..].find(|c: char| !c.is_numeric()).unwrap();
                header.replace_range(start..end, &numbers.choose(&mut rng).unwrap().to_string());
            }
            let offset = rng.random_range(0..data.len());
            data[offset] ^= u8::from(rng.random_bool(0.3)) << rng.random_range(0..8);
            let file = assemble_file(&header, &data);
            match reserialize(&file) {
                Ok(reserialized) => assert!(split_header(&reserialized).1.len() <= data.len()),
                Err(Error::OutOfMemory { .. }) => {
                    panic!("allocated the size that the header claims: {header}")
                }
                Err(_) => rejected_count += 1,
            }
        }
        assert!((1500..3000).contains(&rejected_count), "{rejected_count}");
    }
}
