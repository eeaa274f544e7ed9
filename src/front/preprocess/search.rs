//! Finds a header where the compiler does, and tells whose it is.

use std::path::{Component, Path, PathBuf};

use super::driver::Preprocessor;
use super::include::Provider;
use super::system;
use crate::front::toolchain::{Compiler, Flags, Owner};
use crate::source::{FileId, Language};

/// Where packages are installed. A header in here is a library's even if `-I` names its folder.
const INSTALLED: [&str; 5] =
    ["/usr/include", "/usr/local/include", "/usr/lib", "/usr/lib64", "/usr/local/lib"];
/// The folders that the C library has to itself.
const OF_THE_C_LIBRARY: [&str; 9] =
    ["sys", "bits", "gnu", "linux", "asm", "asm-generic", "net", "netinet", "arpa"];

pub struct HeaderName {
    pub path: PathBuf,
    pub is_quoted: bool,
}

/// The folders in the order of the search.
pub struct Chain {
    folders: Vec<Folder>,
    /// Those before this one are for names in quotes alone.
    first_for_brackets: usize,
}

struct Folder {
    path: PathBuf,
    /// `None` for one that `-I` or `-iquote` names.
    owner: Option<Owner>,
    is_installed: bool,
}

pub struct Found {
    pub path: PathBuf,
    /// Its place in the chain; `None` if it lies beside the file that includes it.
    pub folder: Option<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    User(FileId),
    /// That of a C library other than the standard one. It is read, but never edited or copied.
    Library(FileId),
    /// That of a C++ library. Only its macros are taken, and clang reads the rest.
    Unread,
    /// That of the compiler, a standard library or MPI. Later stages have models of these.
    Standard,
}

impl Chain {
    pub fn new(flags: &Flags, compiler: &Compiler) -> Self {
        let system = || compiler.system_dirs.iter();
        let named = |path: &PathBuf| Folder {
            path: path.clone(),
            owner: None,
            is_installed: INSTALLED.iter().any(|root| path.starts_with(root))
                || system().any(|(root, owner)| *owner != Owner::Other && path.starts_with(root)),
        };
        // As in gcc, `-I` does not make a system folder a user's, nor move it.
        let plain = flags.include_dirs.iter().filter(|&path| system().all(|(it, _)| it != path));
        let of_system = |(path, owner): &(PathBuf, Owner)| Folder {
            path: path.clone(),
            owner: Some(*owner),
            is_installed: true,
        };
        let folders =
            flags.quote_dirs.iter().chain(plain).map(named).chain(system().map(of_system));
        Chain { folders: folders.collect(), first_for_brackets: flags.quote_dirs.len() }
    }

    /// Whether the compiler searches the folder at this place without `-I`.
    pub fn is_system(&self, place: Option<usize>) -> bool {
        place.is_some_and(|at| self.folders[at].owner.is_some())
    }
}

impl Preprocessor<'_> {
    /// `is_next` is for `#include_next`, which goes on after the present file's folder.
    pub fn find_header(&self, name: &HeaderName, is_next: bool) -> Option<Found> {
        let (includer, own_folder) = match &self.frame.provider {
            Provider::File { source, folder, .. } => (Some(&source.path), *folder),
            Provider::Flag => (None, None),
            Provider::System => return None,
        };
        let is_next = is_next && !self.includers.is_empty();
        let is_near = (name.is_quoted && !is_next) || name.path.is_absolute();
        let beside = includer.and_then(|path| path.parent()).unwrap_or("/".as_ref());
        let first = match own_folder.filter(|_| is_next) {
            Some(own) => own + 1,
            None if name.is_quoted => 0,
            None => self.chain.first_for_brackets,
        };
        let searched = self.chain.folders.iter().enumerate().skip(first);
        let searched = searched.map(|(at, folder)| (Some(at), folder.path.as_path()));
        let mut places = is_near.then_some((None, beside)).into_iter().chain(searched);
        places.find_map(|(folder, root)| {
            let path = normalize(&root.join(&name.path));
            let kind = self.loader.exists(&path).then(|| self.kind_of(name, &path, folder))??;
            Some(Found { path, folder, kind })
        })
    }

    fn kind_of(&self, name: &HeaderName, path: &Path, place: Option<usize>) -> Option<Kind> {
        let folder = place.map(|at| &self.chain.folders[at]);
        if is_standard(&name.path, folder.and_then(|folder| folder.owner)) {
            return Some(Kind::Standard);
        }
        if self.packages.leaves_unread(&self.loader.absolute(path)) {
            return Some(Kind::Unread);
        }
        let file = self.loader.load(path)?;
        let is_installed = folder.map_or_else(
            || self.frame.is_library() || INSTALLED.iter().any(|root| path.starts_with(root)),
            |folder| folder.is_installed,
        );
        // `CPATH` makes a system folder of any, often of the current one by a stray colon.
        let is_marked = |it: &Folder| self.flags.system_dirs.contains(&it.path);
        let is_input = self.loader.is_input(path);
        let may_be_foreign = folder.is_some_and(|it| is_installed && (!is_input || is_marked(it)));
        Some(if self.is_mpi_library(name, file) {
            Kind::Standard
        } else if may_be_foreign && self.is_of_cxx_library(path, file) {
            Kind::Unread
        } else if is_installed && !is_input {
            Kind::Library(file)
        } else {
            Kind::User(file)
        })
    }

    /// Every real MPI has the profiling interface, and a program's own serial stubs do not.
    fn is_mpi_library(&self, name: &HeaderName, file: FileId) -> bool {
        name.path == Path::new("mpi.h")
            && self.sources.file(file).bytes.windows(5).any(|word| word == b"PMPI_")
    }

    fn is_of_cxx_library(&self, path: &Path, file: FileId) -> bool {
        let opens_cxx = |line: &[u8]| {
            let words = ["template<", "template <", "namespace ", "class "];
            words.iter().any(|word| line.trim_ascii_start().starts_with(word.as_bytes()))
        };
        self.unit.language == Language::Cxx
            && (path.extension().is_none_or(|extension| extension != "h")
                || self.sources.file(file).bytes.split(|&byte| byte == b'\n').any(opens_cxx))
    }
}

fn is_standard(name: &Path, owner: Option<Owner>) -> bool {
    match owner {
        Some(Owner::Compiler) => true,
        Some(Owner::CLibrary) if name != Path::new("mpi.h") => {
            name.to_str().and_then(system::header).is_some()
                || OF_THE_C_LIBRARY.iter().any(|folder| name.starts_with(folder))
        }
        Some(Owner::CLibrary | Owner::Other) => name == Path::new("omp.h"),
        None => false,
    }
}

/// Removes `.` and `name/..` without asking the disk, so that one file has one path.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}
