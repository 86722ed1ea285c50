//! The keys of the TFHE cases.

use cyclotome::Group;
use cyclotome::fhe::{ClientKey, Parameters, Server};

use crate::error::Result;

pub struct Keys {
    pub client: ClientKey,
    pub server: Server,
}

impl Keys {
    pub fn parameters(&self) -> Parameters {
        self.client.keyset().parameters
    }

    /// Returns the size of one unseeded LWE ciphertext in bytes.
    pub fn ciphertext_bytes(&self) -> usize {
        size_of::<u64>() * (self.parameters().specification().large_dimension() + 1)
    }
}

/// Holds one pair of keys for each parameter set.
#[derive(Default)]
pub struct KeyCache(Vec<Keys>);

impl KeyCache {
    /// Returns the keys for `parameters`. The first call generates them and loads them on `group`.
    pub fn get_or_generate(&mut self, parameters: Parameters, group: &Group) -> Result<&Keys> {
        if let Some(index) = self
            .0
            .iter()
            .position(|keys| keys.parameters() == parameters)
        {
            return Ok(&self.0[index]);
        }
        let client = ClientKey::generate(parameters)?;
        let server = client.server_key()?.load(group)?;
        self.0.push(Keys { client, server });
        Ok(&self.0[self.0.len() - 1])
    }
}
