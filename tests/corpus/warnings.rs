//! A converted program draws no kind of warning that its original does not.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::finish;

pub const FLAGS: [&str; 2] = ["-Wall", "-Wextra"];

/// The lines of a build's warnings, each with its option.
pub struct Warnings(Vec<(String, String)>);

impl Warnings {
    /// Runs a build, which must succeed.
    pub fn of(build: &mut Command) -> Result<Self, String> {
        let done = finish(build);
        if done.status != Some(0) {
            return Err(format!("{build:?} ended with {:?}\n{}", done.status, done.stderr));
        }
        let warning = |line: &str| {
            let option = line.rsplit_once(" [-W")?.1;
            Some((option.to_owned(), line.to_owned()))
        };
        Ok(Warnings(done.stderr.lines().filter_map(warning).collect()))
    }

    pub fn are_among(&self, original: &Warnings) -> Result<(), String> {
        let known: BTreeSet<_> = original.0.iter().map(|(option, _)| option).collect();
        let new = self.0.iter().find(|(option, _)| !known.contains(option));
        new.map_or(Ok(()), |(_, line)| Err(format!("the conversion adds a warning: {line}")))
    }
}
