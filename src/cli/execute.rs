//! `run`, and the conversion that it shares with `verify`.

use std::os::unix::process::ExitStatusExt;

use super::arguments::{Inputs, Run};
use super::workshop::Workshop;
use super::{Result, Status, console};
use crate::project::{Output, Placement, Project, at};
use crate::report::{Report, check};
use crate::translate::Translation;

pub struct Conversion {
    pub project: Project,
    pub translation: Translation,
    pub output: Output,
    pub status: Status,
}

pub fn run(arguments: &Run) -> Result<Status> {
    let Conversion { output, status, .. } = convert(&arguments.inputs)?;
    if status == Status::FellShort {
        return Ok(status);
    }
    let workshop = Workshop::new(&arguments.execution)?;
    let mut command = workshop.command(&workshop.build_converted(&output, &[])?);
    let ended = command.status().map_err(at(command.get_program().as_ref()))?;
    let by_signal = ended.signal().map(|signal| 128 + signal);
    Ok(Status::Program(ended.code().or(by_signal).unwrap_or(1) as u8))
}

pub fn convert(inputs: &Inputs) -> Result<Conversion> {
    let (project, target) = inputs.load(Placement::Mirror)?;
    let translation = project.translate(target)?;
    let report = Report::new(&project, &translation);
    console::tell(&format!("{}{}\n", check::warnings(&report), check::headline(&report)));
    let (output, status) =
        (Output::converted(&project, &translation, target)?, inputs.status(&report));
    Ok(Conversion { project, translation, output, status })
}
