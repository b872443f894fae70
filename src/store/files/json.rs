//! Pieces for parsing records without copying them.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::lines::mend;
use crate::disk;

/// A string that is borrowed from its line unless it has escapes.
#[derive(Debug, Default, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A number of tokens. One that is odd counts as none, so that it does not cost its message.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "serde_json::Value")]
pub struct Count(pub u64);

impl From<serde_json::Value> for Count {
    fn from(value: serde_json::Value) -> Self {
        Self(value.as_f64().unwrap_or_default() as u64)
    }
}

/// What a message holds: a plain string, or a list of parts.
pub enum Content<Part> {
    Plain(String),
    Parts(Vec<Part>),
}

impl<'de, Part: Deserialize<'de>> Deserialize<'de> for Content<Part> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would first build the whole value.
        struct Either<Part>(PhantomData<Part>);

        impl<'de, Part: Deserialize<'de>> Visitor<'de> for Either<Part> {
            type Value = Content<Part>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Content::Plain(text.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(parts)).map(Content::Parts)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// A small JSON file; `None` if it is missing or is something else.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_str(&mend(&disk::read(path).ok()?)).ok()
}
