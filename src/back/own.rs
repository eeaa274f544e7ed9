//! Kernels that their owner has taken over by hand.
//!
//! Such a kernel is a file in [`FOLDER`], which holds the fingerprint of the generated kernel that
//! it replaces. Once the loop changes so does the fingerprint, and the conversion stops.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::dialect::Dialect;
use super::tidy::walk;
use super::verbatim::is_kept;
use crate::kernel::ir::{Function, Stmt};

/// At the top of the inputs.
pub const FOLDER: &str = "omp2gpu-kernels";

#[derive(Debug, thiserror::Error)]
#[error(
    "{FOLDER}/{file} does not have the fingerprint of its loop, so it may be out of date. Bring it \
     in line with the kernel below, and put the new fingerprint in its comment.\n\n{generated}"
)]
pub struct Outdated {
    file: String,
    generated: String,
}

/// The text of each, by the name of its file.
#[derive(Clone, Copy)]
pub struct OwnKernels<'a>(pub &'a BTreeMap<String, String>);

impl OwnKernels<'_> {
    pub fn file_of(kernel: &str, dialect: &Dialect) -> String {
        format!("{kernel}.{}", dialect.part_extension)
    }

    /// The owner's form of a plain kernel, or else the generated one. `code` is it with its callees,
    /// and `source` the user's C++ that it may call.
    pub fn text(
        self,
        kernel: &Function,
        code: &[&Function],
        source: &[String],
        dialect: &Dialect,
    ) -> Result<String, Outdated> {
        let fingerprint = fingerprint(code, if is_kept(kernel) { source } else { &[] }, dialect);
        let comment =
            format!("{} Fingerprint {fingerprint}.", kernel.comment.as_deref().unwrap_or_default());
        let generated = dialect.function(&Function { comment: Some(comment), ..kernel.clone() });
        let file = Self::file_of(&kernel.name, dialect);
        match self.0.get(&file) {
            None => Ok(generated),
            Some(own) if own.contains(&fingerprint) => Ok(format!(
                "/* A copy of {FOLDER}/{file}. Edit that, and convert again. */\n{}",
                own.trim_end()
            )),
            Some(_) => Err(Outdated { file, generated }),
        }
    }
}

/// It does not depend on the loop's place in its file, nor on the comments in lowered code.
fn fingerprint(code: &[&Function], source: &[String], dialect: &Dialect) -> String {
    fn strip(body: &mut Vec<Stmt>) {
        body.retain(|stmt| !matches!(stmt, Stmt::Comment { .. } | Stmt::Blank));
        body.iter_mut().flat_map(walk::bodies).for_each(strip);
    }
    // A kernel works without a gate too.
    let (mut hasher, dialect) = (Sha256::new(), Dialect { has_gate: false, ..*dialect });
    source.iter().for_each(|text| hasher.update(text));
    for function in code {
        let mut bare = Function { comment: None, ..(*function).clone() };
        strip(&mut bare.body);
        hasher.update(dialect.function(&bare));
    }
    hasher.finalize()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}
