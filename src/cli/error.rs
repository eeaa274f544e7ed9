//! Why a command could not do its work.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Project(#[from] crate::project::Error),
    #[error("name a target with --to, or with `to` in omp2gpu.toml")]
    NoTarget,
    #[error("there is no code {0}; `omp2gpu explain --all` lists them")]
    UnknownCode(String),
    #[error("cannot write the output: {0}")]
    Console(#[from] io::Error),
    #[error("cannot write JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}
