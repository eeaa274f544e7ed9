//! The record of what omp2gpu wrote into a folder, by which it tells its files from the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::{Result, at, check_version, invalid};
use super::layout::stays_inside;

pub const PATH: &str = "omp2gpu/manifest.json";
const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    version: u32,
    pub in_place: bool,
    /// The SHA-256 of each file as it was written.
    pub files: BTreeMap<PathBuf, String>,
    /// The user's files that were converted in place; their originals are kept.
    pub replaced: BTreeSet<PathBuf>,
}

impl Manifest {
    pub fn new(in_place: bool) -> Self {
        Manifest { version: VERSION, in_place, ..Manifest::default() }
    }

    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(PATH);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = fs::read(&path).map_err(at(&path))?;
        let manifest: Manifest = serde_json::from_slice(&bytes).map_err(invalid(&path))?;
        check_version(&path, manifest.version, VERSION)?;
        // The files that it lists may be deleted.
        if !manifest.files.keys().chain(&manifest.replaced).all(|file| stays_inside(file)) {
            return Err(invalid(&path)("it lists a file outside its folder"));
        }
        Ok(Some(manifest))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let text = serde_json::to_string_pretty(self).map_err(invalid(Path::new(PATH)))?;
        Ok((text + "\n").into_bytes())
    }
}

pub fn is_in(folder: &Path) -> bool {
    folder.join(PATH).is_file()
}

/// Whether `path` is an output folder, or a file that omp2gpu wrote into one.
pub fn is_output(path: &Path) -> bool {
    let Some(folder) = path.ancestors().find(|folder| is_in(folder)) else { return false };
    let Ok(Some(manifest)) = Manifest::load(folder) else { return false };
    manifest.files.keys().any(|file| folder.join(file).starts_with(path))
}

pub fn digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// Reads in pieces, since data files may be large.
pub fn digest_file(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Sha256::new();
    while let piece @ [_, ..] = reader.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(hex(&hasher.finalize()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
