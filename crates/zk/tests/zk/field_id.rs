//! Selection of a field at run time.

use cyclotome_zk::field::Field;
use cyclotome_zk::{DeviceField, FieldId, StarkField, with_field, with_stark_field};

#[test]
fn names_round_trip() {
    for &id in FieldId::ALL {
        assert_eq!(id.to_string().parse(), Ok(id));
    }
    assert_eq!("koalabear4".parse(), Ok(FieldId::KoalaBear4));
}

#[test]
fn unknown_name_is_rejected_with_the_valid_names() {
    let message = "bn254".parse::<FieldId>().unwrap_err().to_string();
    assert!(
        message.contains("expected one of goldilocks, goldilocks2, "),
        "{message}"
    );
    assert!(message.ends_with(r#"got "bn254""#), "{message}");
}

#[test]
fn with_field_binds_the_identified_type() {
    fn base_name<F: DeviceField>() -> &'static str {
        F::Base::NAME
    }
    for &id in FieldId::ALL {
        assert_eq!(with_field!(id, |F| base_name::<F>()), id.base().name());
        assert_eq!(id.element_bytes(), id.degree() * id.base().element_bytes());
    }
}

#[test]
fn with_stark_field_selects_only_stark_fields() {
    fn stark_name<F: StarkField>() -> &'static str {
        F::NAME
    }
    for &id in FieldId::ALL {
        let name = with_stark_field!(id, |F| stark_name::<F>());
        assert_eq!(name, id.is_stark().then_some(id.name()));
    }
    assert!(!FieldId::Stark252.is_stark() && !FieldId::BabyBear4.is_stark());
    assert_eq!(
        with_stark_field!(FieldId::Goldilocks, |F, E, WIDTHS| (E::NAME, WIDTHS)),
        Some(("goldilocks2", &[8, 12][..]))
    );
}
