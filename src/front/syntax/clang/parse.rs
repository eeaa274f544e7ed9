//! Runs clang on a text, with the headers and the options of the user's compiler.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::api::{self, Handle, UnsavedFile, call};
use super::cursor::Cursor;
use super::install;
use crate::front::toolchain::{Compiler, Flags, Owner};

const FILE_NAME: &std::ffi::CStr = c"/omp2gpu/unit.cpp";

/// Loops stay plain statements without `-fopenmp`. gcc's `omp.h` has a `malloc` that clang lacks.
/// clang goes on as if the program had repeated what the library's header says.
const ACCEPTED_BY_GCC: &str = "is missing exception specification";

const FIXED: [&str; 9] = [
    "-xc++",
    "-Wno-everything",
    "-fno-spell-checking",
    "-fsized-deallocation",
    "-ferror-limit=0",
    "-fbracket-depth=2048",
    "-pthread",
    "-D__malloc__(...)=__malloc__",
    "-D_FORTIFY_SOURCE=0",
];

/// The options that change a type or what a header declares.
const PASSED_ON: [&str; 15] = [
    "-fsigned-char",
    "-funsigned-char",
    "-fno-signed-char",
    "-fno-unsigned-char",
    "-fshort-enums",
    "-fno-short-enums",
    "-fshort-wchar",
    "-fno-exceptions",
    "-fno-rtti",
    "-fchar8_t",
    "-fno-char8_t",
    "-ffast-math",
    "-fms-extensions",
    "-fno-operator-names",
    "-fno-access-control",
];

/// The extensions of the processor that libraries test for, by macro and option.
const EXTENSIONS: [(&str, &str); 10] = [
    ("__SSE3__", "-msse3"),
    ("__SSSE3__", "-mssse3"),
    ("__SSE4_1__", "-msse4.1"),
    ("__SSE4_2__", "-msse4.2"),
    ("__AVX__", "-mavx"),
    ("__AVX2__", "-mavx2"),
    ("__FMA__", "-mfma"),
    ("__F16C__", "-mf16c"),
    ("__AVX512F__", "-mavx512f"),
    ("__AVX512DQ__", "-mavx512dq"),
];

pub struct Parse {
    index: Handle,
    unit: Handle,
    pub(super) file: Handle,
}

// SAFETY: libclang lets one thread at a time use a unit, and `Parse` is not `Sync`.
unsafe impl Send for Parse {}
unsafe impl Send for super::Survey<'static> {}

pub struct Error {
    pub message: String,
    /// The byte of the text at which it arose, or from which a header's code was reached.
    pub offset: Option<u32>,
}

impl Parse {
    /// `None` if clang gives up or crashes.
    pub fn new(text: &[u8], arguments: &[String]) -> Option<Parse> {
        let arguments = arguments.iter().filter_map(|it| CString::new(&**it).ok()).collect_vec();
        let pointers = arguments.iter().map(|it| it.as_ptr()).collect_vec();
        let (name, count) = (FILE_NAME.as_ptr(), pointers.len() as i32);
        let source = UnsavedFile { name, contents: text.as_ptr().cast(), length: text.len() as _ };
        // With only "local" declarations, the children of a unit include each function's instances.
        let index = call!(createIndex(1, 0));
        let unit =
            call!(parseTranslationUnit(index, name, pointers.as_ptr(), count, &source, 1, 0));
        let parse = Parse { index, unit, file: call!(getFile(unit, name)) };
        (!unit.is_null()).then_some(parse)
    }

    /// Whoever keeps the cursor must keep `self` beside it.
    pub(super) fn root(&self) -> Cursor<'static> {
        Cursor::new(call!(getTranslationUnitCursor(self.unit)))
    }

    pub fn errors(&self) -> Vec<Error> {
        const ERROR: i32 = 3;
        let each = (0..call!(getNumDiagnostics(self.unit))).filter_map(|at| {
            let found = call!(getDiagnostic(self.unit, at));
            let error = (call!(getDiagnosticSeverity(found)) >= ERROR).then(|| self.error(found));
            call!(disposeDiagnostic(found));
            error.filter(|it| !it.message.contains(ACCEPTED_BY_GCC))
        });
        each.collect()
    }

    fn error(&self, found: Handle) -> Error {
        let place = |it| call!(getDiagnosticLocation(it)).resolve();
        let (mut message, (file, line, _)) =
            (call!(getDiagnosticSpelling(found)).take(), place(found));
        if file != self.file && !file.is_null() {
            message += &format!(", at {}:{line}", call!(getFileName(file)).take());
        }
        let notes = call!(getChildDiagnostics(found));
        let notes = (0..call!(getNumDiagnosticsInSet(notes)))
            .map(|at| call!(getDiagnosticInSet(notes, at)));
        let own = std::iter::once(found).chain(notes).map(place).find(|it| it.0 == self.file);
        Error { message, offset: own.map(|it| it.2) }
    }
}

impl Drop for Parse {
    fn drop(&mut self) {
        call!(disposeTranslationUnit(self.unit));
        call!(disposeIndex(self.index));
    }
}

pub fn arguments(flags: &Flags, compiler: &Compiler) -> Vec<String> {
    let (macros, semantics) = (&compiler.predefined, &compiler.semantics);
    let standard = match macros.number("__cplusplus").unwrap_or(201703) {
        ..201103 => "98",
        201103 => "11",
        201104..=201402 => "14",
        201403..=201703 => "17",
        201704..=202002 => "20",
        _ => "2b",
    };
    let dialect = if macros.has("__STRICT_ANSI__") { "c" } else { "gnu" };
    let mut all = FIXED.map(String::from).to_vec();
    all.push(format!("-std={dialect}++{standard}"));
    // From OpenMP 5.0 on, clang's `omp.h` declares variants, which clash without `-fopenmp`.
    let openmp = macros.number("_OPENMP").map(|version| version.min(201511));
    all.extend(openmp.map(|version| format!("-D_OPENMP={version}")));
    all.extend(flags.options.iter().filter(|it| PASSED_ON.contains(&it.as_str())).cloned());
    all.extend(EXTENSIONS.iter().filter(|it| macros.has(it.0)).map(|it| it.1.into()));
    all.push(format!("-f{}signed-char", if semantics.char_is_signed { "" } else { "un" }));
    let packing = semantics.pack_limit.or(semantics.packs_structs.then_some(1));
    all.extend(packing.map(|limit| format!("-fpack-struct={limit}")));
    if macros.has("__aarch64__") != cfg!(target_arch = "aarch64") && compiler.program.is_some() {
        let processor = if macros.has("__aarch64__") { "aarch64" } else { "x86_64" };
        all.push(format!("--target={processor}-linux-gnu"));
    }
    all.extend(folders(flags, compiler));
    all
}

fn folders(flags: &Flags, compiler: &Compiler) -> Vec<String> {
    let option = |name: &str, folder: &Path| format!("{name}{}", folder.display());
    let own = install::own_headers(&api::loaded().path);
    let quoted = flags.quote_dirs.iter().map(|it| option("-iquote", it));
    let mut all = quoted.chain(flags.include_dirs.iter().map(|it| option("-I", it))).collect_vec();
    all.extend(compiler.program.as_ref().map(|_| "-nostdinc".into()));
    for (folder, owner) in &compiler.system_dirs {
        // Another compiler's intrinsics use built-in functions that clang does not have.
        let is_internal = *owner == Owner::Compiler && !folder.join("cstddef").exists();
        match own.as_ref().filter(|_| is_internal) {
            Some(own) => {
                all.extend([option("-isystem", own), option("-idirafter", folder)]);
                all.extend(replacement(&[own, folder].map(|it| it.join("omp.h"))));
            }
            None => all.push(option("-isystem", folder)),
        }
    }
    all.extend(own.map(|it| option("-idirafter", &it)));
    all
}

/// The options that have clang read the compiler's header in the place of its own. A lock's size
/// differs between the two.
fn replacement(headers @ [own, compiler_s]: &[PathBuf; 2]) -> Vec<String> {
    let pair = format!("{};{}", own.display(), compiler_s.display());
    let options = ["-Xclang", "-remap-file", "-Xclang", &pair].map(String::from);
    let is_needed = own != compiler_s && headers.iter().all(|it| it.is_file());
    if is_needed { options.into() } else { Vec::new() }
}
