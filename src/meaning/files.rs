//! The model's files: which they are, and whether a copy is the right one.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::session::{Error, Result};

pub const MODEL_NAME: &str = "Xenova/all-MiniLM-L6-v2";
pub const LICENCE: &str = "Apache-2.0";
pub const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";

pub const VOCABULARY: ModelFile = ModelFile {
    path: "tokenizer.json",
    bytes: 711_661,
    blake3: "43e7f76ab347da19c09233073ccddd0e4d07eb8070ced05f89569bc43a1bad9e",
};
pub const WEIGHTS: ModelFile = ModelFile {
    path: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    blake3: "5cc64684f474bc626dd9aa32a50e54653de2274fdd02801a2381b56ba1aaa7a7",
};
/// The weights are installed last, as their being there is what turns search by meaning on.
pub const FILES: [ModelFile; 2] = [VOCABULARY, WEIGHTS];

#[derive(Clone, Copy)]
pub struct ModelFile {
    /// In the model's repository.
    pub path: &'static str,
    pub bytes: usize,
    /// Not SHA-256, which is too slow to check whenever the model is loaded.
    pub blake3: &'static str,
}

impl ModelFile {
    pub fn name(&self) -> &'static str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    /// Where it is in a folder, which may be laid out as the repository is.
    pub fn place_in(&self, folder: &Path) -> PathBuf {
        let nested = folder.join(self.path);
        if nested.exists() { nested } else { folder.join(self.name()) }
    }

    pub fn read_from(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = self.place_in(folder);
        let bytes = disk::open_plain(&path)
            .and_then(|file| self.take(file))
            .map_err(|cause| Error::file("read", &path, &cause))?;
        self.check(bytes, &path.display().to_string())
    }

    /// Reads just enough to tell that a source is too long.
    pub fn take(&self, source: impl Read) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.bytes + 1);
        source.take(self.bytes as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn check(&self, bytes: Vec<u8>, source: &str) -> Result<Vec<u8>> {
        let fault = if bytes.len() < self.bytes {
            format!("has only {} of its {} bytes", bytes.len(), self.bytes)
        } else if blake3::hash(&bytes).to_hex().as_str() != self.blake3 {
            "has the wrong hash".into()
        } else {
            return Ok(bytes);
        };
        Err(Error::failed(format!("{source} {fault}")))
    }
}
