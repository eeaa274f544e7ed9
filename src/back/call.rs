//! Puts a launcher's call before its loop, which stays as the CPU's path.

use itertools::Itertools;

use super::Purpose;
use super::insert::Inserter;
use super::{instance, launcher, text};
use crate::analysis::sites::Site;
use crate::ir::{CaptureList, ExprKind, Hidden, Program, UnitId, VarId};
use crate::kernel::plan::{Input, Plan, Source};
use crate::source::SourceMap;

pub fn insert(site: &Site, plan: &Plan, name: &str, program: &Program, inserter: &mut Inserter) {
    let (purpose, sources) = (Purpose::Launch(site.pragma()), inserter.sources());
    for input in &plan.inputs {
        if let Source::Address(var) = input.source {
            // C gives a `register` variable no address.
            let keyword = program[var].register_keyword;
            keyword.into_iter().for_each(|it| inserter.replace(it, String::new(), purpose));
        }
        if let (Source::Once(span), Some(ty)) = (&input.source, &input.ty) {
            let variable = format!("{name}_{}", input.name);
            let declaration = format!(
                "const {} {variable} = {};",
                text::scalar_type(ty),
                as_argument(&sources.text(*span))
            );
            inserter.before(site.stmt, site.function, declaration, purpose);
            inserter.replace(*span, variable, purpose);
        }
    }
    for assignment in crate::analysis::headers::left_out(program, site) {
        let ExprKind::Assign(place, value) = &assignment.kind else { continue };
        let (text, value) = (sources.text(place.span()), sources.text(value.span()));
        let place = if place.is_in_memory() { format!("OMP2GPU_WRITING({text})") } else { text };
        inserter.before(site.stmt, site.function, format!("{place} = {value};"), purpose);
    }
    let function = &program[site.function];
    let mut call = format!("{name}({})", arguments(plan, name, program, sources));
    if let Some(own) = &function.instance {
        instance::prepare(own, inserter);
        call = format!("OMP2GPU_LAUNCH_IF({}, {call})", instance::test(own));
    }
    if site.scalars().may_be_cancelled {
        call = format!("{call} && !{}", super::ahead::OVERRAN);
    }
    inserter.guard(site.stmt, site.function, format!("if (!{call})"), purpose);
    super::replay::insert(site, plan, program, inserter);
    let file = site.stmt.span().file;
    if program[function.definition.as_ref().map_or(UnitId(0), |it| it.unit)].file != file {
        // A header may be precompiled, and a unit that includes a template need not have this instance.
        inserter.at_start_of(file, "#include \"omp2gpu.h\"");
        // The parentheses keep it from the macro that `verify` gives its name.
        let mut declared = declaration(plan, &format!("({name})")) + ";";
        if program.units.iter().any(|unit| unit.file == file) {
            // Compiled by itself, the file has its own launcher of this name.
            declared = format!("#if __INCLUDE_LEVEL__ > 0\n{declared}\n#endif");
        }
        inserter.at_start_of(file, declared);
    }
}

/// The launcher as the user's files see it, without the semicolon.
pub fn declaration(plan: &Plan, name: &str) -> String {
    let addresses = plan.parameters().positions(|input| launcher::is_const_pointer(plan, input));
    let addresses = addresses.map(|at| format!("{}OMP2GPU_ADDRESS({})", text::BREAK, at + 1));
    let prototype = launcher::prototype(plan, name);
    text::wrap(&format!("OMP2GPU_LINKAGE {prototype}{}", addresses.format("")), 0)
}

/// Writes out what a lambda captures by default, which fixes the layout of its closure.
pub fn list_captures(list: &CaptureList, inserter: &mut Inserter) {
    let entry = |(name, by_reference): &(_, bool)| {
        format!("{}{name}", if *by_reference { "&" } else { "" })
    };
    let text = format!("[{}]", list.names.iter().map(entry).join(", "));
    inserter.replace(list.span, text, Purpose::Support);
}

pub fn arguments(plan: &Plan, name: &str, program: &Program, sources: &SourceMap) -> String {
    let argument = |input: &Input| match input.source {
        Source::Value(var) => qualified(program, var, value(program, var), input),
        Source::Address(var) if program[var].ty.is_array() => {
            qualified(program, var, program[var].name.to_string(), input)
        }
        Source::Address(var) => qualified(program, var, format!("&{}", program[var].name), input),
        Source::Text(span) => as_argument(&sources.text(span)),
        Source::Expanded(ref text) => as_argument(text),
        _ => format!("{name}_{}", input.name),
    };
    plan.parameters().map(argument).join(", ")
}

/// A variable's value, also if it is a length that the source cannot name.
pub fn value(program: &Program, var: VarId) -> String {
    let declared = &program[var];
    match declared.hidden {
        Some(Hidden::Length { of, depth }) => {
            let array = format!("{}{}", program[of].name, "[0]".repeat(depth as usize));
            format!("sizeof {array} / sizeof {array}[0]")
        }
        _ if declared.is_reference => format!("&{}", declared.name),
        _ if declared.is_iterator => format!("{}.base()", declared.name),
        _ => declared.name.to_string(),
    }
}

fn qualified(program: &Program, var: VarId, text: String, input: &Input) -> String {
    if program[var].is_volatile && input.ty.is_none() {
        format!("(const void *){text}")
    } else {
        text
    }
}

/// The user's own text, as one argument.
fn as_argument(text: &str) -> String {
    if text.contains(',') { format!("({text})") } else { text.into() }
}
