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
/// Where the originals of files converted in place are kept.
const ORIGINALS: &str = "omp2gpu/originals";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    version: u32,
    pub in_place: bool,
    /// The SHA-256 of each file as it was written.
    pub files: BTreeMap<PathBuf, String>,
    /// The user's files that were replaced in place; their originals are kept.
    pub replaced: BTreeSet<PathBuf>,
    /// Set while the folder is being changed: the SHA-256 of the files that are yet to go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<BTreeMap<PathBuf, String>>,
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
        if !manifest.paths().chain(&manifest.replaced).all(|file| stays_inside(file)) {
            return Err(invalid(&path)("it lists a file outside its folder"));
        }
        Ok(Some(manifest))
    }

    /// What an interruption is to find.
    pub fn interrupted(&self, yet_to_go: BTreeMap<PathBuf, String>) -> Self {
        Manifest { unfinished: Some(yet_to_go), ..self.clone() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.lists().flat_map(BTreeMap::keys)
    }

    /// Whether a file with this digest is not the user's work.
    pub fn owns(&self, path: &Path, digest: &str) -> bool {
        self.lists().any(|list| list.get(path).is_some_and(|listed| listed == digest))
    }

    fn lists(&self) -> impl Iterator<Item = &BTreeMap<PathBuf, String>> {
        [&self.files].into_iter().chain(&self.unfinished)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let text = serde_json::to_string_pretty(self).map_err(invalid(Path::new(PATH)))?;
        Ok((text + "\n").into_bytes())
    }
}

/// The suffix keeps the original away from builds that collect every `.c` file.
pub fn backup_of(path: &Path) -> PathBuf {
    let mut name = Path::new(ORIGINALS).join(path).into_os_string();
    name.push(".orig");
    name.into()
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
