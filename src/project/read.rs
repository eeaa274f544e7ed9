//! Brings source files into the source map.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::error::{Error, Result, at};
use super::layout::{self, Layout};
use crate::front::preprocess::{Loader, MAX_FILE_BYTES};
use crate::source::{FileId, SourceMap};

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
        let name = self.layout.name(&layout::resolve(&std::path::absolute(path).ok()?));
        self.sources.find(&name).or_else(|| Some(self.sources.add(name.clone(), read(&name).ok()?)))
    }

    fn exists(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.layout.absolute(path)
    }

    fn is_input(&self, path: &Path) -> bool {
        self.layout.absolute(path).starts_with(self.layout.root())
    }

    fn is_modelled(&self, name: &str) -> bool {
        crate::front::syntax::system::find(name).is_some()
    }
}

/// Stops just past the size limit, where the preprocessor refuses the file.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(at(path))?;
    file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(at(path))?;
    Ok(bytes)
}

fn check_text(name: &Path, bytes: &[u8]) -> Result<()> {
    match bytes {
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..]
        | [0, b'\t'..=b'~', 0, b'\t'..=b'~', ..] => Err(Error::WideText(name.to_owned())),
        _ => bytes.iter().position(|&byte| byte == 0).map_or(Ok(()), |at| {
            Err(Error::Binary(name.to_owned(), crate::source::line_ends(&bytes[..at]).count() + 1))
        }),
    }
}
