//! The commands that only inform: `explain`, `completions` and `man`.

use clap::CommandFactory;
use itertools::Itertools;

use super::arguments::{Cli, Explain, Format};
use super::{Error, Result, Status, console};
use crate::diagnostic::codes;
use crate::front::directive;
use crate::report::{diagnostics, explain};
use crate::source::SourceMap;

pub fn explain(arguments: &Explain) -> Result<Status> {
    let subject = arguments.subject.join(" ");
    let id = subject.trim().to_ascii_uppercase();
    match (arguments.format, codes::all().find(|code| code.id == id)) {
        (Format::Text, _) if arguments.all => console::print(&explain::all_codes())?,
        (Format::Json, _) if arguments.all => console::print_json(&codes::all().collect_vec())?,
        (Format::Text, Some(code)) => console::print(&explain::code(code))?,
        (Format::Json, Some(code)) => console::print_json(code)?,
        (_, None) if id.starts_with("OG") => return Err(Error::UnknownCode(id)),
        (format, None) => return explain_directive(&subject, format),
    }
    Ok(Status::Done)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "omp2gpu", &mut script);
    console::print_bytes(&script).map(|()| Status::Done)
}

/// One page, with a section for the options of each command.
pub fn man_page() -> Result<Status> {
    let mut page = Vec::new();
    let mut tool = Cli::command().disable_help_subcommand(true);
    tool.build();
    let man = clap_mangen::Man::new(tool.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    for command in tool.get_subcommands_mut() {
        let help = command.render_long_help().to_string();
        let mut section = clap_mangen::roff::Roff::new();
        section.control("SH", [command.get_name().to_uppercase().as_str()]).control("nf", []);
        section.text([clap_mangen::roff::roman(help)]).control("fi", []);
        page.extend(section.to_roff().into_bytes());
    }
    console::print_bytes(&page).map(|()| Status::Done)
}

fn explain_directive(text: &str, format: Format) -> Result<Status> {
    let sources = SourceMap::default();
    match (directive::explain(text, &sources), format) {
        (Ok(explanation), Format::Text) => console::print(&explain::directive(&explanation))?,
        (Ok(explanation), Format::Json) => console::print_json(&explanation)?,
        (Err(error), _) => {
            console::tell(&diagnostics::render(&error, &sources));
            return Ok(Status::BadInput);
        }
    }
    Ok(Status::Done)
}
