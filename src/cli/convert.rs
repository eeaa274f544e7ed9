//! `convert` and `undo`.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::arguments::{Convert, Undo};
use super::load::target_name;
use super::{Error, Result, Status, console};
use crate::back::{Target, own};
use crate::project::{self, CMAKE_FILE, MAKEFILE, Output, Placement, Project, WRAP, Written};
use crate::report::style::{self, PLAIN, count, paint, shell_word};
use crate::report::{Report, check};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub fn convert(arguments: &Convert) -> Result<Status> {
    let placement = if arguments.in_place { Placement::InPlace } else { Placement::Mirror };
    let (project, target) = match arguments.inputs.load(placement) {
        Err(Error::Project(project::Error::AlreadyConverted(path))) if arguments.in_place => {
            take_back(&path, arguments.force)?;
            arguments.inputs.load(placement)
        }
        loaded => loaded,
    }?;
    let translation = project.translate(target)?;
    let report = Report::new(&project, &translation);
    console::tell(&check::warnings(&report));
    for file in &translation.unused_kernels {
        console::tell(&format!(
            "warning: {}/{file} is not used, since these inputs have no such kernel\n",
            own::FOLDER
        ));
    }
    let output = Output::converted(&project, &translation, target)?;
    let folder = arguments.output.clone().unwrap_or_else(|| default_folder(&project, target));
    let written = project::write(&output, &folder, arguments.force)?;
    let summary = paint(PLAIN, summary(&output, &written, &folder, &project));
    console::print(&format!("{}\n{summary}", check::headline(&report)))?;
    if project.has_bad_input() {
        console::tell(&style::error("some files have errors; the others were converted"));
    }
    Ok(arguments.inputs.status(&report))
}

/// Makes the inputs unconverted sources again, to convert them anew.
fn take_back(path: &Path, force: bool) -> Result<()> {
    let path = std::path::absolute(path).map_err(project::at(path))?.clean();
    if project::undo_if_interrupted(&path)? {
        console::tell("Took back a conversion that was interrupted.\n");
    } else if let Some(edited) = project::undo_keeping_edits(&path, force)? {
        let kept = format!(", and kept your edits of {}", count(edited, "file"));
        console::tell(&format!(
            "Took back the earlier conversion{}.\n",
            if edited > 0 { &kept } else { "" }
        ));
    }
    Ok(())
}

pub fn templates(folder: &Path) -> Result<Status> {
    let written = project::write_templates(folder)?;
    let word = shell_word(folder);
    console::print(&format!(
        "Wrote {} to {word}. Delete those that you leave unchanged, and convert with --templates {word}.\n",
        count(written, "template")
    ))?;
    Ok(Status::Done)
}

pub fn undo(arguments: &Undo) -> Result<Status> {
    let restored = project::undo(&arguments.folder, arguments.force)?;
    console::print(&format!("Restored {}.\n", count(restored, "file")))?;
    Ok(Status::Done)
}

fn default_folder(project: &Project, target: Target) -> PathBuf {
    if project.layout.placement == Placement::InPlace {
        return project.layout.name(project.layout.root());
    }
    let mut name = project.name().to_owned();
    name.push(format!("-{}", target_name(target)));
    name.into()
}

fn summary(output: &Output, written: &Written, folder: &Path, project: &Project) -> String {
    let placement = project.layout.placement;
    let word = shell_word(folder);
    let mut lines = vec![match (placement, written.is_update, written.changed) {
        (Placement::InPlace, ..) => format!("Converted in place; `omp2gpu undo {word}` goes back."),
        (_, true, 0) => format!("{word} is up to date."),
        (_, true, changed) => format!("Updated {} in {word}.", count(changed, "file")),
        (_, false, _) => format!("Wrote {word}."),
    }];
    lines.push(match (&output.library, &output.programs[..]) {
        (Some(library), _) => format!(
            "No file has a `main`. Build the library {}, and see how to link it, with:",
            shell_word(&folder.join(library))
        ),
        (None, [program]) => format!("Build {} with:", shell_word(&folder.join(program))),
        (None, programs) => format!("Build its {} with:", count(programs.len(), "program")),
    });
    lines.push(format!("    make -C {word} -f {MAKEFILE}"));
    lines.extend(by_own_build(folder, project).into_iter().flatten());
    lines.join("\n") + "\n"
}

fn by_own_build(folder: &Path, project: &Project) -> Option<[String; 2]> {
    let tops = || project.layout.root().ancestors().take(2);
    let has = |name: &str| tops().any(|top| top.join(name).is_file());
    let absolute = std::path::absolute(folder).ok()?.clean();
    if has("CMakeLists.txt") {
        return Some([
            "Or add this to your CMakeLists.txt, and `omp2gpu_convert(TARGET)` for each target:"
                .into(),
            format!("    include(\"{}\")", absolute.join(CMAKE_FILE).display()),
        ]);
    }
    MAKEFILES.into_iter().any(has).then(|| {
        [
            "Or build it by your own Makefile, after removing its objects:".into(),
            format!("    {} make", shell_word(&absolute.join(WRAP))),
        ]
    })
}
