//! Ed25519 signatures of documents. Keys and signatures are written in hexadecimal.

use factwarden_core::{Code, Result, document::Document, ids::Source, policy::Policy};
use ring::{
    rand::{self, SystemRandom},
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};

/// Returns whether the signature is valid, or `None` if the document is unsigned or its source has no registered key.
pub(crate) fn check(document: &Document, source: &Source, policy: &Policy) -> Option<bool> {
    let signature = hex::decode(document.signature.as_ref()?.trim()).unwrap_or_default();
    let keys = policy.trust.signers.iter().filter(|signer| signer.source == *source);
    let signed = document.signed_bytes();
    keys.filter_map(|signer| hex::decode(&signer.key).ok())
        .map(|key| UnparsedPublicKey::new(&ED25519, key).verify(&signed, &signature).is_ok())
        .max()
}

pub struct SecretKey(Ed25519KeyPair);

impl SecretKey {
    /// Generates a key in the format of a key file, which is the 32-byte seed in hexadecimal.
    pub fn generate() -> Result<String> {
        let seed = rand::generate::<[u8; 32]>(&SystemRandom::new());
        Ok(hex::encode(seed.map_err(|_| Code::Internal.error("the system gave no random bytes"))?.expose()))
    }

    pub fn read(text: &str) -> Result<Self> {
        let pair = hex::decode(text.trim()).ok().and_then(|seed| Ed25519KeyPair::from_seed_unchecked(&seed).ok());
        pair.map(Self).ok_or_else(|| Code::InvalidRequest.error("this is not a key that `sign --new-key` made"))
    }

    pub fn public(&self) -> String {
        hex::encode(self.0.public_key())
    }

    pub fn sign(&self, document: &Document) -> String {
        hex::encode(self.0.sign(&document.signed_bytes()))
    }
}
