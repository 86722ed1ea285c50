//! Tests of the public API.

mod client;
mod files;
mod golden;
mod groups;
mod integer;
mod linear;
mod noise;
mod server;
mod support;
