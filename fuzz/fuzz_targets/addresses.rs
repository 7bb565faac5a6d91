#![no_main]

use plangate::plan::{Address, Key};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let address = Address::new(text);
    assert!(address.without_key().ends_with(address.block()) && text.starts_with(address.module()));
    assert!(address.in_configuration().ends_with(address.name()));
    std::hint::black_box((address.resource_type(), address.is_managed(), address.key()));

    let key = Key::Name(text.into());
    assert_eq!(Address::new(&format!("module.a{key}.b.c{key}")).key(), Some(key));
});
