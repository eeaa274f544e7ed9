//! Runs the stages from a linked program to its converted form, touching no files.

mod constructs;
mod forecast;
mod fusion;
mod guarded;
mod in_place;
mod loops;
mod obstacles;
pub mod origins;
mod premises;
mod regions;
mod result;
mod serial;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use result::*;

use crate::analysis::facts::Facts;
use crate::analysis::footprint::Mode;
use crate::analysis::time_loops::TimeLoops;
use crate::back::dialect::Dialect;
use crate::back::exports::Exports;
use crate::back::files::{Entry, Files};
use crate::back::insert::Inserter;
use crate::back::own::OwnKernels;
use crate::back::templates::Templates;
use crate::back::units::Units;
use crate::back::{self, Target, call, host, offload};
use crate::diagnostic::{Diagnostic, codes};
use crate::ir::{Program, UnitId};
use crate::kernel::plan::{Array, Plan};
use crate::source::{SourceMap, Span};
use crate::transfer::HostPlan;
use loops::{Decision, Loops, Verdict};

pub fn translate(
    program: &Program,
    sources: &SourceMap,
    options: &Options,
) -> Result<Translation, back::Error> {
    let facts = Facts::new(program);
    let units = Units::new(program, sources, &options.output_paths);
    let (mut loops, host_plan) = Loops::plan(&facts, &units, options);
    let unused_kernels = make_room_for_own_kernels(&mut loops, options);
    let mut inserter = Inserter::new(program, sources);
    spell_pragma_operators(program, &units, &mut inserter);
    let rewritten = (options.target == Target::OmpOffload)
        .then(|| in_place::rewrite(&facts, &units, &loops, &mut inserter))
        .flatten();
    let needs_runtime = rewritten.is_none();
    let origins = if needs_runtime { origins::collect(&facts, &loops) } else { Default::default() };
    let premises = needs_runtime.then(|| premises::collect(program, &loops, &origins));
    let launching = loops.launched().map(|(decision, _)| decision.unit).filter(|_| needs_runtime);
    let is_closed = |unit: &UnitId| !facts.pointers.is_open(*unit) && !program.has_main(*unit);
    let exports = Exports {
        program,
        units: &units,
        premises: premises.unwrap_or_default(),
        needing_main: launching.filter(is_closed).collect(),
    };
    let host_plan = if needs_runtime { host_plan } else { HostPlan::default() };
    let host_accesses = if needs_runtime {
        insert_calls(&loops, &host_plan, program, &mut inserter)
    } else {
        Vec::new()
    };
    let rewritten =
        rewritten.unwrap_or_else(|| guarded::insert_directives(&loops, program, &mut inserter));
    let times = forecast::time_loops(&facts, &loops, needs_runtime);
    let files = generate(&loops, &times, &exports, options, needs_runtime, &mut inserter)?;
    let has_header = files.iter().map(|generated| generated.unit);
    let has_header: FxHashSet<_> = has_header.filter(|it| !options.included.contains(it)).collect();
    for &file in host_plan.files.iter().filter(|file| !has_header.contains(file)) {
        inserter.at_start_of(file, "#include \"omp2gpu.h\"");
    }
    let dialect = Dialect::of(options.target);
    let decisions = loops.representatives().collect_vec().into_par_iter();
    let reports = decisions.map(|decision| report(decision, &loops, &units, program, dialect));
    let serial = loops.serial.iter().filter(|_| needs_runtime);
    let diagnostics = loops
        .planned()
        .flat_map(|(_, plan)| plan.warnings.clone())
        .unique_by(|warning| warning.span)
        .chain(host_plan.diagnostics.clone())
        .collect();
    let mut translation = Translation {
        needs_runtime,
        offloading: loops
            .under_directives()
            .map(|(it, _)| program[it.unit].file)
            .filter(|_| needs_runtime)
            .collect(),
        loops: reports.chain(unread_loops(&loops, program)).collect(),
        serial_loops: serial
            .map(|decision| report(decision, &loops, &units, program, dialect))
            .collect(),
        diagnostics,
        unused_kernels,
        edits: inserter.finish(),
        files,
        host_accesses,
        origins,
        ..Translation::default()
    };
    rewritten.report(&mut translation);
    forecast::complete(&mut translation, &facts, &loops, &times);
    Ok(translation)
}

/// No tuned kernel may run in the place of one that its owner has written. Returns the files of
/// those for which there is no loop.
fn make_room_for_own_kernels(loops: &mut Loops, options: &Options) -> Vec<String> {
    let (dialect, mut unused) = (Dialect::of(options.target), options.own_kernels.clone());
    for decision in loops.decisions.iter_mut().chain(&mut loops.serial) {
        let Verdict::Planned(plan, _) = &mut decision.verdict else { continue };
        for run in &mut plan.runs {
            if unused.remove(&OwnKernels::file_of(&run.kernel, dialect)).is_some() {
                (run.tuned, run.blocks) = (Vec::new(), None);
            }
        }
    }
    unused.into_keys().collect()
}

/// With `_Pragma` in such a macro, the output compiles in one step.
fn spell_pragma_operators(program: &Program, units: &Units, inserter: &mut Inserter) {
    let bodies = program.units.iter().flat_map(|it| it.pragma_macros.iter().copied()).unique();
    for body in bodies.filter(|it| units.is_editable(it.file)) {
        let words = units.sources.text(body);
        let operator = format!("_Pragma(\"{}\")", words.trim_start_matches("#pragma").trim());
        inserter.replace(body, operator, back::Purpose::Support);
    }
}

fn insert_calls<'p>(
    loops: &Loops<'p>,
    host_plan: &HostPlan,
    program: &Program,
    inserter: &mut Inserter<'p>,
) -> Vec<Movement> {
    if loops.planned().next().is_some() {
        offload::waits::insert(program, inserter);
    }
    guarded::insert_ends(loops, inserter);
    loops.chains.iter().for_each(|chain| chain.insert(program, inserter));
    let host_accesses = host::insert(host_plan, program, inserter);
    let guarded = loops.launched().filter(|(_, plan)| plan.directive().is_none());
    // Where two launchers guard one statement, the fused one is tried first.
    for (decision, plan) in guarded.sorted_by_key(|(_, plan)| plan.fused_points.is_none()) {
        call::insert(&decision.site, plan, &decision.call_name, program, inserter);
        decision.captures.iter().for_each(|list| call::list_captures(list, inserter));
    }
    host_accesses
}

fn generate(
    loops: &Loops,
    times: &TimeLoops,
    exports: &Exports,
    options: &Options,
    needs_runtime: bool,
    inserter: &mut Inserter,
) -> Result<Vec<GeneratedFile>, back::Error> {
    let dialect = Dialect::of(options.target);
    if loops.planned().next().is_none() {
        return Ok(Vec::new());
    }
    let launched = || loops.launched().filter(|_| needs_runtime);
    let endings = exports.endings(launched().map(|(_, plan)| plan), dialect);
    let by_unit = launched().into_group_map_by(|(decision, _)| decision.unit);
    let mut units = exports.program.all_units().collect_vec();
    units.retain(|(id, unit)| {
        let has_text = exports.premises.contains_key(id)
            || endings.contains_key(id)
            || exports.shows_main(*id);
        exports.units.is_editable(unit.file) && (has_text || !unit.assumptions.is_empty())
    });
    for &(id, unit) in &units {
        let include = |suffix| {
            let line = format!("#include \"{}\"", exports.units.name(id, suffix));
            // Where another unit includes this one, it brings its own.
            let is_included = options.included.contains(&unit.file);
            if is_included { format!("#if __INCLUDE_LEVEL__ == 0\n{line}\n#endif") } else { line }
        };
        inserter.at_start_of(unit.file, include("gpu.h"));
        if endings.contains_key(&id) {
            inserter.at_end_of(unit.file, include("gpu_end.h"));
        }
    }
    let templates = Templates::new(&options.templates)?;
    let render = |id: UnitId| {
        let entry = |&(decision, plan)| entry(decision, plan, times, exports.program);
        let entries = by_unit.get(&id).into_iter().flatten().map(entry).collect_vec();
        let (target, entries) = (options.target, &entries[..]);
        let files = Files {
            exports,
            own: OwnKernels(&options.own_kernels),
            templates: &templates,
            target,
            unit: id,
            entries,
            needs_runtime,
        };
        let mut generated = vec![files.first_header()?];
        generated.extend(endings.get(&id).map(|ending| files.last_header(ending)).transpose()?);
        if let Some(module) = loops.modules.get(&id).filter(|_| !entries.is_empty()) {
            generated.extend(files.device_code(module)?);
        }
        Ok(generated)
    };
    let files =
        units.par_iter().map(|&(id, _)| render(id)).collect::<Result<Vec<_>, back::Error>>()?;
    Ok(files.into_iter().flatten().collect())
}

fn entry<'a>(
    decision: &'a Decision,
    plan: &'a Plan,
    times: &TimeLoops,
    program: &Program,
) -> Entry<'a> {
    let may_repeat = times.may_repeat(program, decision.site.stmt.span());
    Entry {
        may_repay: decision.site.serial.is_none() && (may_repeat || !plan.work.is_one_pass),
        plan,
        pragma: decision.site.pragma(),
        alias: (decision.call_name != plan.name).then_some(&decision.call_name),
        is_instance: program[decision.site.function].instance.is_some(),
    }
}

fn report(
    decision: &Decision,
    loops: &Loops,
    units: &Units,
    program: &Program,
    dialect: &Dialect,
) -> LoopReport {
    let sources = units.sources;
    let outcome = match &decision.verdict {
        Verdict::Refused(refusal) => Outcome::Host((**refusal).clone()),
        Verdict::Planned(plan, functions) => {
            let functions = &loops.modules[&decision.unit].functions[functions.clone()];
            let tuned = plan.runs.iter().flat_map(back::tuned_kernels).collect_vec();
            let (mut tuned, mut plain): (Vec<_>, Vec<_>) =
                functions.iter().partition(|it| tuned.contains(&&*it.name));
            if plain.iter().any(|function| back::verbatim::is_kept(function)) {
                plain.retain(|function| back::verbatim::is_kept(function));
            }
            let fused = loops.fused_with(&decision.site);
            if let Some(Decision { verdict: Verdict::Planned(_, own), site, .. }) = fused
                && site.pragma() == decision.site.pragma()
            {
                tuned.extend(&loops.modules[&decision.unit].functions[own.clone()]);
            }
            let [kernel_text, tuned_text] =
                [plain, tuned].map(|all| all.iter().map(|it| dialect.function(it)).join("\n\n"));
            let data = plan.arrays.iter().map(movement).collect();
            Outcome::Device(DeviceLoop {
                launcher: decision.call_name.clone(),
                mapping: plan.mapping.clone(),
                kernel_text,
                tuned_text,
                fused_at: fused.map(|it| sources.line(it.site.pragma())),
                data,
            })
        }
        Verdict::Inside(launcher) => {
            let mapping = "part of the kernel of the loop around it".into();
            Outcome::Device(DeviceLoop {
                launcher: launcher.clone(),
                mapping,
                kernel_text: String::new(),
                tuned_text: String::new(),
                fused_at: None,
                data: Vec::new(),
            })
        }
    };
    let site = &decision.written;
    LoopReport {
        pragma: site.pragma(),
        span: site.stmt.span(),
        function: program[site.function].shown().to_owned(),
        is_serial: site.serial.is_some(),
        outcome,
    }
}

/// The loops that no unit has a statement for.
fn unread_loops(loops: &Loops, program: &Program) -> Vec<LoopReport> {
    let read: FxHashSet<Span> = loops.decisions.iter().map(|it| it.site.pragma()).collect();
    let report = |pragma| {
        let message = "it stands in code that omp2gpu could not read";
        let reason = Diagnostic::warning(&codes::syntax::UNREAD_DIRECTIVE, pragma, message);
        LoopReport {
            pragma,
            span: pragma,
            function: "?".into(),
            is_serial: false,
            outcome: Outcome::Host(reason),
        }
    };
    let pragmas = program.units.iter().flat_map(|unit| unit.unread_loops.iter().copied());
    pragmas.unique().filter(|pragma| !read.contains(pragma)).map(report).collect()
}

fn movement(array: &Array) -> Movement {
    let has = |mode| array.usages.iter().any(|usage| usage.mode == mode);
    let detail = if array.usages.iter().any(|usage| usage.range.is_none()) {
        "the whole allocation, since its subscripts cannot be bounded"
    } else if has(Mode::Write) {
        "the range of its subscripts; what is not surely overwritten is copied in"
    } else {
        "the range of its subscripts"
    };
    let (reads, writes) =
        (has(Mode::Read) || has(Mode::Write), has(Mode::Write) || has(Mode::Overwrite));
    let (span, array, detail) = (array.span, array.label.clone(), detail.into());
    Movement { span, array, reads, writes, detail, host: None }
}
