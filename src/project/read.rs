//! Brings source files into the source map.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::error::{Error, Result, at};
use super::layout::{self, Layout};
use crate::preprocess::Loader;
use crate::source::{FileId, SourceMap};

const MAX_MEBIBYTES: u64 = 64;

pub struct Disk<'p> {
    pub layout: &'p Layout,
    pub sources: &'p SourceMap,
}

impl Disk<'_> {
    /// Reads the main file of a unit, which must be text that a compiler would read.
    pub fn load_unit(&self, path: &Path) -> Result<FileId> {
        let name = self.layout.name(path);
        let bytes = read(&name)?;
        check_text(&name, &bytes)?;
        Ok(self.sources.add(name, bytes))
    }
}

impl Loader for Disk<'_> {
    fn load(&self, path: &Path) -> Option<FileId> {
        if !path.is_file() {
            return None;
        }
        let name = self.layout.name(&layout::resolve(&std::path::absolute(path).ok()?));
        self.sources.find(&name).or_else(|| Some(self.sources.add(name.clone(), read(&name).ok()?)))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let limit = MAX_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(at(path))?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(at(path))?;
    if bytes.len() as u64 > limit {
        return Err(Error::TooLarge { path: path.to_owned(), mebibytes: MAX_MEBIBYTES });
    }
    Ok(bytes)
}

fn check_text(name: &Path, bytes: &[u8]) -> Result<()> {
    match bytes {
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..]
        | [0, b'\t'..=b'~', 0, b'\t'..=b'~', ..] => Err(Error::WideText(name.to_owned())),
        _ if bytes.contains(&0) => Err(Error::Binary(name.to_owned())),
        _ => Ok(()),
    }
}
