//! Configuration from the environment, and the macro that exports driver functions.

use std::env;

/// Returns the integer in the environment variable `name`, or `default` if it is not set.
pub fn read_setting(name: &str, default: i32) -> i32 {
    env::var(name).map_or(default, |value| {
        value.parse().expect("a setting is an integer")
    })
}

/// Returns the error code that `STUB_FAILURE` specifies for `function`.
pub fn injected_failure(function: &str) -> Option<u32> {
    let setting = env::var("STUB_FAILURE").ok()?;
    setting
        .strip_prefix(function)?
        .strip_prefix(':')?
        .parse()
        .ok()
}

/// Exports functions that return a `CUresult`: success, unless the body returns another code.
///
/// Handles are declared as `usize` and output pointers as `&mut`, which have the ABI of C pointers.
macro_rules! export {
    ($(fn $name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($parameter: $type),*) -> u32 {
            if let Some(code) = $crate::export::injected_failure(stringify!($name)) {
                return code;
            }
            $body;
            0
        }
    )*};
}
pub(crate) use export;
