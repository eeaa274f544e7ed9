//! A scratch folder with sources, and the commands that act on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::{self, Finished, finish, succeed};

/// Two loops that can move, on lines 9 and 12. It prints [`SQUARES_OUTPUT`].
pub const SQUARES: &str = r#"#include <stdio.h>
#include <stdlib.h>
#ifndef N
#define N 100
#endif
int main(void)
{
    double *a = malloc(N * sizeof *a), sum = 0;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
        a[i] = i * 2.0;
#pragma omp parallel for reduction(+:sum)
    for (int i = 0; i < N; i++)
        sum += a[i] * a[i];
    printf("%.1f %.1f\n", sum, a[7]);
    return 0;
}
"#;
pub const SQUARES_OUTPUT: &str = "1313400.0 14.0\n";

/// One loop that cannot move, on line 4.
pub const PRINTING: &str = r#"#include <stdio.h>
void dump(FILE *file, int n)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        fputc('<', file);
}
"#;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs omp2gpu with the words of `line`, and checks its exit status.
    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> Finished {
        let done = finish(support::omp2gpu(self.0.path()).args(shlex::split(line).unwrap()));
        assert_eq!(done.status, Some(status), "{line}\n{}\n{}", done.stdout, done.stderr);
        done
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.expect(0, line).stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// The status of each loop, as `check` gives it.
    #[track_caller]
    pub fn statuses(&self, inputs: &str) -> Vec<String> {
        let report = self.json(&format!("check {inputs} --format json"));
        let loops = report["loops"].as_array().unwrap().iter();
        loops.map(|each| each["status"].as_str().unwrap().to_owned()).collect()
    }

    /// Runs any command in a subfolder; it must succeed.
    #[track_caller]
    pub fn run(&self, folder: &str, words: &[&str]) -> String {
        let mut command = support::command(words[0], &self.path(folder));
        command.args(&words[1..]).env("OMP2GPU_OFFLOAD", "always");
        succeed(&mut command).unwrap_or_else(|failure| panic!("{failure}"))
    }

    /// Builds an OpenCL output on the runtime's shared objects.
    #[track_caller]
    pub fn make(&self, folder: &str, variables: &[&str]) -> String {
        let runtime = support::prebuilt_runtime(false).unwrap();
        self.run(folder, &[&["make", "-f", "omp2gpu.mk", &runtime], variables].concat())
    }

    /// Every file below a folder, with its contents.
    pub fn tree(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = WalkDir::new(self.path(folder)).into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files
            .map(|file| (file.relative_path().to_owned(), fs::read(file.path()).unwrap()))
            .collect()
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
