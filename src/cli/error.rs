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
    #[error("no input file has a `main`, so there is nothing to run")]
    NoMain,
    #[error("choose one of these with --program: {0}")]
    WhichProgram(String),
    #[error("the {which} program does not build; `omp2gpu doctor` checks the tools\n{log}")]
    Build { which: &'static str, log: String },
    #[error(
        "{0}: --program must name a file that the --build command makes below the current folder"
    )]
    NotBuilt(std::path::PathBuf),
    #[error("{0}: the program did not write this file")]
    NotWritten(std::path::PathBuf),
    #[error("cannot use the terminal: {0}")]
    Console(#[from] io::Error),
    #[error("cannot write JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}
