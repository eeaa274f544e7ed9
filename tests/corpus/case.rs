//! A program of the corpus, and the expectations in its first comment.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Failed;

use crate::support::{self, files_ending_in};

#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// One file, or a folder that holds `main`.
    pub path: PathBuf,
    pub main: PathBuf,
    text: String,
}

#[derive(PartialEq, Eq)]
pub enum Expect {
    Device,
    Host,
    Either,
}

impl Case {
    pub fn all_in(corpus: &Path) -> Vec<Case> {
        let sources = ["c", "cpp"].into_iter().flat_map(|end| files_ending_in(end, corpus));
        let mut cases: Vec<Case> =
            sources.filter_map(|source| Case::with_main(source, corpus)).collect();
        cases.sort_by(|left, right| left.name.cmp(&right.name));
        cases
    }

    /// `None` for the other files of a case that is a folder.
    fn with_main(main: PathBuf, corpus: &Path) -> Option<Case> {
        let holds_main =
            |folder: &&Path| ["main.c", "main.cpp"].iter().any(|name| folder.join(name).exists());
        let path = match main.ancestors().take_while(|&folder| folder != corpus).find(holds_main) {
            Some(folder) if main.with_extension("") == folder.join("main") => folder.to_owned(),
            Some(_) => return None,
            None => main.clone(),
        };
        let name = path.strip_prefix(corpus).ok()?.with_extension("").display().to_string();
        let bytes = fs::read(&main).expect("a case should be readable");
        Some(Case { name, path, main, text: String::from_utf8_lossy(&bytes).into_owned() })
    }

    pub fn is_cxx(&self) -> bool {
        self.main.extension().is_some_and(|end| end == "cpp")
    }

    pub fn sources(&self) -> Vec<PathBuf> {
        ["c", "cpp"].into_iter().flat_map(|end| files_ending_in(end, &self.path)).collect()
    }

    /// The words of `phrases`.
    pub fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.phrases(key).flat_map(str::split_whitespace).filter(|&word| word != "*/")
    }

    /// The text after each `key:` that begins a line of a comment.
    pub fn phrases(&self, key: &str) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().filter(|line| {
            line.trim_start_matches([' ', '\t', '\u{feff}']).starts_with(['/', '*'])
        });
        let lines = lines.map(|line| line.trim_start_matches(|c: char| !c.is_alphanumeric()));
        lines.filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }

    pub fn expect(&self) -> Result<Expect, Failed> {
        match self.words("expect").next() {
            None | Some("device") => Ok(Expect::Device),
            Some("host") => Ok(Expect::Host),
            Some("either") => Ok(Expect::Either),
            Some(other) => Err(format!("cannot expect `{other}`").into()),
        }
    }

    pub fn number(&self, key: &str) -> Result<Option<u64>, Failed> {
        Ok(self.words(key).next().map(str::parse).transpose()?)
    }

    pub fn ranks(&self) -> Option<&str> {
        self.words("ranks").next()
    }

    pub fn tolerance(&self) -> Option<f64> {
        self.words("tolerance")
            .next()
            .map(|word| word.parse().expect("a tolerance should be a number"))
    }

    /// A benchmark, which has a CUDA twin, runs at its small size.
    pub fn run(&self, program: &Path, work: &Path, threads: &str) -> Command {
        let mut run = match self.ranks() {
            Some(ranks) => mpirun(ranks, program, work),
            None => support::command(program, work),
        };
        run.args(self.path.with_extension("cu").exists().then_some("small"));
        run.env("OMP_NUM_THREADS", threads).env("OMP_WAIT_POLICY", "passive");
        // Fresh memory of a CPU device would otherwise be zero, which hides a missing copy.
        run.env("MALLOC_PERTURB_", "165");
        run
    }
}

/// The ranks talk through shared memory, so nothing leaves this machine.
fn mpirun(ranks: &str, program: &Path, work: &Path) -> Command {
    let mut run = support::command("mpirun", work);
    run.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks]);
    run.args(["--mca", "btl", "self,vader", "--mca", "btl_vader_single_copy_mechanism", "none"]);
    run.args(["--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "1"]);
    run.args(["--mca", "osc", "pt2pt,sm"]);
    run.args(["--mca", "plm", "isolated"]).arg(program);
    run
}
