//! The key under which secrets are hashed. Without it, an id gives no way to test a guess.

use std::io::ErrorKind;
use std::path::Path;

use ring::rand::{SecureRandom, SystemRandom};

use crate::disk;
use crate::session::secrets::Clue;
use crate::session::{Error, Fingerprint, Result};

const FILE: &str = "secrets.key";
/// The first byte of the file. The key follows.
const VERSION: u8 = 1;
const ID_DIGITS: usize = 10;

pub struct Keyring {
    key: [u8; blake3::KEY_LEN],
    /// Of the rolling hash.
    base: u64,
}

impl Keyring {
    /// From our data folder. The key is made when it is first needed.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let bytes = match disk::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                let mut bytes = [VERSION; 1 + blake3::KEY_LEN];
                let filled = SystemRandom::new().fill(&mut bytes[1..]);
                filled.map_err(|_| Error::failed("the system gives no random numbers"))?;
                // Another librarian may have made it first.
                let created = disk::create(&path, &bytes);
                disk::read(&path).map_err(|cause| {
                    created.err().unwrap_or_else(|| Error::file("read", &path, &cause))
                })
            }
            read => read.map_err(|cause| Error::file("read", &path, &cause)),
        }?;
        let key = bytes.strip_prefix(&[VERSION]).and_then(|key| key.try_into().ok());
        let key = key.ok_or_else(|| {
            Error::failed(format!("{} is damaged, or a newer librarian wrote it", path.display()))
                .hint("upgrade librarian, or move it aside and stage any redactions again")
        })?;
        let base = blake3::derive_key("librarian rolling hash", &key as &[u8; blake3::KEY_LEN]);
        Ok(Self { key, base: base.first_chunk().copied().map_or(0, u64::from_le_bytes) | 1 })
    }

    pub fn id(&self, secret: &str) -> String {
        blake3::keyed_hash(&self.key, secret.as_bytes()).to_hex()[..ID_DIGITS].into()
    }

    /// Differs for another key.
    pub fn stamp(&self) -> Fingerprint {
        Fingerprint::of(&self.id(""))
    }

    pub fn clue(&self, stored: &[u8]) -> Clue {
        Clue { length: stored.len(), hash: shortened(self.roll(stored)) }
    }

    /// The stretches of `bytes` that fit the clue. A few may do so by chance.
    pub fn fitting<'b>(&self, bytes: &'b [u8], clue: Clue) -> Vec<&'b [u8]> {
        let Some(first) = bytes.get(..clue.length).filter(|it| !it.is_empty()) else {
            return Vec::new();
        };
        let oldest = self.base.wrapping_pow(u32::try_from(clue.length).unwrap_or_default());
        let (mut hash, mut found) = (self.roll(first), Vec::new());
        for (start, window) in bytes.windows(clue.length).enumerate() {
            if shortened(hash) == clue.hash {
                found.push(window);
            }
            let next = bytes.get(start + clue.length).copied().unwrap_or_default();
            hash = self.step(hash.wrapping_sub(oldest.wrapping_mul(window[0].into())), next);
        }
        found
    }

    fn roll(&self, bytes: &[u8]) -> u64 {
        bytes.iter().fold(0, |hash, &byte| self.step(hash, byte))
    }

    fn step(&self, hash: u64, byte: u8) -> u64 {
        hash.wrapping_add(byte.into()).wrapping_mul(self.base)
    }
}

fn shortened(hash: u64) -> u32 {
    (hash >> 32) as u32
}
