//! The client key, which is secret, and the server key, which is public.

mod client_key;
mod secret_key;
mod server_key;

pub use client_key::ClientKey;
pub use server_key::ServerKey;
