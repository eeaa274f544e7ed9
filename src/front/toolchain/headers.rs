//! Asks a compiler what its headers define, and what `__has_builtin` and its kin give.
//!
//! The compiler reads each header once for all units, and only the outcome is kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::compiler::{Compiler, MacroTable};
use crate::source::resolve;

/// The operators of `#if` that only the compiler can answer. Not every compiler has each.
pub const QUERIES: [&str; 11] = [
    "__has_attribute",
    "__has_c_attribute",
    "__has_cpp_attribute",
    "__has_declspec_attribute",
    "__has_builtin",
    "__has_constexpr_builtin",
    "__has_feature",
    "__has_extension",
    "__has_warning",
    "__is_identifier",
    "__is_target_arch",
];

/// What including one header does.
#[derive(Debug)]
pub struct Survey {
    /// All macros that are defined afterwards.
    pub macros: Arc<MacroTable>,
    /// The headers that it brings in, of those that have a name without a folder.
    pub headers: Vec<Arc<str>>,
}

/// A header, and what comes before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inquiry {
    pub header: PathBuf,
    /// `#define` and `#undef` lines.
    pub prelude: String,
    /// `-I` folders.
    pub folders: Vec<PathBuf>,
}

/// Who puts headers in a system folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The compiler, or its C++ library.
    Compiler,
    /// The C library, which shares its folders with other libraries.
    CLibrary,
    Other,
}

impl Owner {
    pub(super) fn of(folder: &Path) -> Owner {
        let has = |name| folder.join(name).exists();
        if has("cstddef") || has("stdarg.h") && !has("stdio.h") {
            Owner::Compiler
        } else if has("stdio.h") || has("sys/types.h") || has("bits") {
            Owner::CLibrary
        } else {
            Owner::Other
        }
    }
}

impl Compiler {
    /// `None` if the compiler cannot read the header by itself.
    pub fn survey(&self, inquiry: Inquiry) -> Option<Arc<Survey>> {
        self.surveys.get(inquiry.clone(), || {
            let folders = inquiry.folders.iter().map(|it| format!("-I{}", it.display()));
            let requests = folders.chain(["-dM".into(), "-H".into()]).collect_vec();
            let text = format!("{}#include <{}>\n", inquiry.prelude, inquiry.header.display());
            let output = self.run(&requests, &text)?;
            let log = String::from_utf8_lossy(&output.stderr);
            let read = log.lines().filter(|line| line.starts_with('.'));
            let read = read.filter_map(|line| Some(Path::new(line.split_once(' ')?.1)));
            Some(Arc::new(Survey {
                macros: Arc::new(MacroTable::parse(&String::from_utf8_lossy(&output.stdout))),
                headers: read.unique().filter_map(|path| self.plain_name(path)).collect(),
            }))
        })
    }

    /// The value of a query such as `__has_builtin(__builtin_expect)`. An assumed compiler has nothing.
    pub fn answer(&self, query: &str) -> Option<i64> {
        if self.program.is_none() {
            return Some(0);
        }
        self.answers.get(query.to_owned(), || {
            let output = self.run(&["-P".into()], &format!("{query}\n"))?;
            String::from_utf8_lossy(&output.stdout).trim().trim_end_matches('L').parse().ok()
        })
    }

    pub fn has_query(&self, name: &str) -> bool {
        self.program.is_none() || self.predefined.has(&marker_of(name))
    }

    /// The name of the header at `path`, if `#include <name>` finds that one. The C++ library has
    /// a `stdlib.h` in front of the C library's, and each is included for itself.
    fn plain_name(&self, path: &Path) -> Option<Arc<str>> {
        let (path, name) = (resolve(path), path.file_name()?.to_str()?);
        let mut places = self.system_dirs.iter().map(|(folder, _)| folder.join(name));
        let is_searched = places.clone().any(|place| place == path);
        (is_searched && places.find(|place| place.is_file())? == path).then(|| name.into())
    }
}

/// Lines that make `-dM`, which lists no operator, show which of the queries a compiler has.
pub(super) fn query_markers() -> String {
    QUERIES.map(|name| format!("#ifdef {name}\n#define {} 1\n#endif\n", marker_of(name))).concat()
}

fn marker_of(query: &str) -> String {
    format!("__omp2gpu{query}")
}
