//! Prints a launcher from its plan. The text is the same for every target.

mod grid;
mod team;

use std::cell::Cell;

use itertools::Itertools;
use serde::Serialize;

use super::exports::Exports;
use super::poly;
use super::text::{self, BREAK, list, string_literal};
use crate::analysis::footprint::{Dim, Mode, Range, Usage};
use crate::analysis::poly::Poly;
use crate::kernel::ir::Ty;
use crate::kernel::plan::{
    Arg, Array, BufferSize, Check, DeferredArg, DeferredCall, Derived, Input, Link, Log, Peek,
    Plan, Run,
};

#[derive(Serialize)]
pub struct Launcher {
    comment: String,
    head: String,
    paragraphs: Vec<String>,
    /// What the user's code calls, if that is not this function itself.
    entry: Option<team::Entry>,
}

pub struct Printer<'a> {
    pub plan: &'a Plan,
    pub exports: &'a Exports<'a>,
    /// The file and line of the pragma.
    pub place: (&'a str, u32),
    /// Set once a value is met that 64 bits cannot hold. The launcher then always declines.
    pub overflows: Cell<bool>,
}

pub fn prototype(plan: &Plan, name: &str) -> String {
    let params = list(plan.parameters().map(|input| declared(&input.ty, &input.name)));
    format!("int {name}({})", if params.is_empty() { "void" } else { &params })
}

fn declared(ty: &Option<Ty>, name: &str) -> String {
    ty.as_ref()
        .map_or(format!("const void *{name}"), |ty| format!("{} {name}", text::scalar_type(ty)))
}

impl Printer<'_> {
    pub fn print(&self) -> Launcher {
        let (plan, (file, line)) = (self.plan, self.place);
        let head = self.inner_head().unwrap_or_else(|| prototype(plan, &plan.name));
        let all =
            || [self.statics(), self.beginning(), self.memory(), self.resources(), self.running()];
        let paragraphs = Some(all()).filter(|_| !self.overflows.get()).unwrap_or_else(all);
        Launcher {
            comment: text::in_comment(&format!("{file}:{line}")),
            head: text::wrap(&head, 0),
            paragraphs: paragraphs
                .iter()
                .filter(|lines| !lines.is_empty())
                .map(|lines| indented(lines))
                .collect(),
            entry: self.entry(),
        }
    }

    fn loop_object(&self) -> String {
        format!(
            "static omp2gpu_loop loop = {{{}, {}, 0}};",
            string_literal(self.place.0.as_bytes()),
            self.place.1
        )
    }

    fn statics(&self) -> Vec<String> {
        let is_whole = self.plan.team.shares.is_none();
        let mut lines: Vec<_> = is_whole.then(|| self.loop_object()).into_iter().collect();
        let kernels = self.plan.runs.iter().flat_map(|run| {
            [&run.kernel]
                .into_iter()
                .chain(&run.overlapping)
                .chain(run.tuned.iter().map(|tuned| &tuned.kernel))
                .chain(run.crews.iter().map(|crews| &crews.kernel))
        });
        lines.extend(kernels.map(|kernel| {
            format!("static omp2gpu_kernel {kernel} = {{&module, \"{kernel}\", 0}};")
        }));
        let shared = self.plan.inputs.iter().filter(|input| !self.is_own(input));
        lines.extend(shared.filter_map(|input| self.exported(input)));
        lines.extend(self.idle_inputs());
        lines
    }

    fn exported(&self, input: &Input) -> Option<String> {
        Some(format!("{} = {};", declared(&input.ty, &input.name), self.exports.value(input)?))
    }

    fn beginning(&self) -> Vec<String> {
        let (plan, team) = (self.plan, &self.plan.team);
        let is_share = team.shares.is_some();
        let work_follows = !plan.peeks.is_empty() || is_share;
        let mut lines = match is_share {
            true => Vec::new(),
            false => self.begin((!work_follows).then(|| self.poly(&plan.work))),
        };
        lines.extend(self.overflows.get().then(|| "return omp2gpu_may_wrap(launch);".into()));
        lines.extend(self.peeks(0..plan.early_peeks, true));
        lines.extend(self.share());
        lines.extend(self.skip_if_empty());
        lines.extend(self.peeks(plan.early_peeks..plan.peeks.len(), false));
        if work_follows && !team.is_serial {
            lines.push(format!("omp2gpu_estimate(launch, {});", self.work_of_team()));
        }
        if let Some(condition) = &team.only_if {
            lines.extend([format!("if (!{condition})"), "    omp2gpu_decline(launch, 0);".into()]);
        }
        let chunk = team.ordered_chunk.iter();
        lines.extend(chunk.map(|(name, given)| format!("long {name} = omp2gpu_max({given}, 1);")));
        lines
    }

    /// `work` is `None` if it follows later.
    fn begin(&self, work: Option<String>) -> Vec<String> {
        let (team, work) = (&self.plan.team, work.unwrap_or("OMP2GPU_WORK_FOLLOWS".into()));
        let begin = match team.is_serial {
            true => "omp2gpu_launch *launch = omp2gpu_begin_serial(&loop);".into(),
            false => format!("omp2gpu_launch *launch = omp2gpu_begin(&loop, {work});"),
        };
        team.is_lone_worker
            .then(|| "omp2gpu_team_is_idle();".into())
            .into_iter()
            .chain([begin])
            .collect()
    }

    fn skip_if_empty(&self) -> Vec<String> {
        let counts = match self.static_share() {
            Some(_) => vec!["thread_share.count".into()],
            None => self.plan.trips.iter().map(|trips| self.poly(trips)).collect_vec(),
        };
        let test = counts.iter().map(|count| format!("{count} < 1")).join(&format!(" ||{BREAK}"));
        let result = if self.plan.team.shares.is_some() { "1" } else { "omp2gpu_skip(launch)" };
        let lines = [format!("if ({test})"), format!("    return {result};")];
        lines.into_iter().filter(|_| !counts.is_empty()).collect()
    }

    /// Some of the peeks, and between them the assumptions that are, or are not, `early`.
    fn peeks(&self, which: std::ops::Range<usize>, early: bool) -> Vec<String> {
        let tests = |made: usize| {
            let assumptions = self.plan.assumptions.iter();
            let due =
                assumptions.filter(|it| it.is_early == early && it.peeks.max(which.start) == made);
            let conditions = due.map(|it| it.need.clone()).collect();
            self.check(&Check { conditions, ..Check::default() }).into_iter().flat_map(|test| {
                [format!("if (!({test}))"), "    return omp2gpu_may_wrap(launch);".into()]
            })
        };
        let each = |at: usize| self.peek(&self.plan.peeks[at]).into_iter().chain(tests(at + 1));
        tests(which.start).chain(which.clone().flat_map(each)).collect()
    }

    fn peek(&self, Peek { name, ty, base, offset, sure }: &Peek) -> [String; 2] {
        let args = [
            "launch".into(),
            format!("&{name}"),
            format!("sizeof {name}"),
            base.clone(),
            self.poly(offset),
            flags([sure.then_some("OMP2GPU_SURE"), ty.is_none().then_some("OMP2GPU_IS_POINTER")]),
        ];
        [format!("{};", declared(ty, name)), format!("omp2gpu_peek({});", list(args))]
    }

    fn memory(&self) -> Vec<String> {
        let mut lines: Vec<String> =
            self.plan.arrays.iter().flat_map(|array| self.array(array)).collect();
        lines.extend(self.plan.links.iter().map(|link| self.link(link)));
        lines.extend(self.promise());
        if let Some(test) = self.check(&self.plan.required) {
            lines.extend([
                format!("if (!({test}))"),
                "    omp2gpu_decline(launch, \"its iterations may depend on one another\");".into(),
            ]);
        }
        lines
    }

    fn array(&self, array: &Array) -> Vec<String> {
        let (handle, label) = (&array.handle, string_literal(array.label.as_bytes()));
        let flags = flags([
            array.is_per_thread.then_some("OMP2GPU_PER_THREAD"),
            array.shifted.then_some("OMP2GPU_SHIFTED"),
            array.may_be_end.then_some("OMP2GPU_MAY_BE_END"),
            array.has_escaped.then_some("OMP2GPU_ESCAPED"),
            array.is_raw.then_some("OMP2GPU_RAW"),
        ]);
        let mut lines = vec![match &array.pointer {
            Some(pointer) => format!(
                "omp2gpu_array *{handle} ={BREAK}omp2gpu_pointer(launch, {label}, {pointer}, {flags});"
            ),
            None => format!(
                "omp2gpu_array *{handle} ={BREAK}omp2gpu_pointer_set(launch, {label}, {flags});"
            ),
        }];
        lines.extend(array.extent.iter().map(|(offset, bytes)| {
            format!("omp2gpu_extent({handle}, {},{BREAK}{});", self.poly(offset), self.poly(bytes))
        }));
        for (test, usages) in &array.usages.iter().chunk_by(|usage| self.precondition(usage)) {
            let calls = usages.map(|usage| self.usage(handle, usage));
            match test {
                Some(test) => lines.extend(
                    [format!("if ({test}) {{")]
                        .into_iter()
                        .chain(calls.map(|call| format!("    {call}")))
                        .chain(["}".into()]),
                ),
                None => lines.extend(calls),
            }
        }
        lines
    }

    /// What must hold for a range not to be empty, beyond what the launcher has checked already.
    fn precondition(&self, usage: &Usage) -> Option<String> {
        let open =
            usage.range.as_ref()?.requires.iter().filter(|count| !self.plan.trips.contains(count));
        Some(open.map(|count| format!("{} > 0", self.poly(count))).join(&format!(" &&{BREAK}")))
            .filter(|test| !test.is_empty())
    }

    fn usage(&self, handle: &str, usage: &Usage) -> String {
        let mode = match usage.mode {
            Mode::Read => "OMP2GPU_READ",
            Mode::Write => "OMP2GPU_WRITE",
            Mode::Overwrite => "OMP2GPU_OVERWRITE",
        };
        let sure = if usage.range.as_ref().is_some_and(|range| range.sure) {
            " | OMP2GPU_SURE"
        } else {
            ""
        };
        let range =
            usage.range.as_ref().map_or("OMP2GPU_WHOLE".into(), |range| self.range(range, None));
        format!("omp2gpu_uses({handle}, {mode}{sure},{BREAK}{range});")
    }

    fn link(&self, link: &Link) -> String {
        format!(
            "omp2gpu_link({},{BREAK}{},{BREAK}{});",
            link.from,
            self.range(&link.slots, link.endless),
            link.to
        )
    }

    fn range(&self, range: &Range, endless: Option<i128>) -> String {
        let dims =
            range.dims.iter().map(|Dim { count, pitch }| [self.poly(count), self.poly(pitch)]);
        let dims: Vec<_> = endless
            .map(|pitch| ["OMP2GPU_ANY".into(), pitch.to_string()])
            .into_iter()
            .chain(dims)
            .collect();
        let parts = [self.poly(&range.offset), self.poly(&range.bytes)]
            .into_iter()
            .chain(dims.iter().flatten().cloned());
        format!("OMP2GPU_{}({})", ["SPAN", "ROWS", "BOX"][dims.len().min(2)], list(parts))
    }

    fn check(&self, check: &Check) -> Option<String> {
        let conditions = check.conditions.iter().map(|condition| {
            let (more, less) = condition.partition(|_, factor| factor > 0);
            format!("{} <= {}", self.poly(&-&less), self.poly(&more))
        });
        let apart = check.apart.iter().map(|(a, b)| format!("omp2gpu_apart({a}, {b})"));
        let either = check.apart_or_same.iter().map(|(a, b)| match a == b {
            true => format!("omp2gpu_rows_apart({a})"),
            false => format!("omp2gpu_apart_or_same({a}, {b})"),
        });
        Some(conditions.chain(apart).chain(either).join(&format!(" &&{BREAK}")))
            .filter(|test| !test.is_empty())
    }

    fn resources(&self) -> Vec<String> {
        let plan = self.plan;
        let mut lines: Vec<String> = self
            .check(&plan.tuned)
            .map(|test| format!("int independent = {test};"))
            .into_iter()
            .collect();
        lines.extend(
            self.check(&plan.unaliased)
                .map(|test| format!("int unaliased = independent &&{BREAK}{test};")),
        );
        lines.extend(plan.derived.iter().map(|(name, value)| match value {
            Derived::Value(poly) => format!("long {name} = {};", self.poly(poly)),
            Derived::BytesFrom(pointer) => {
                format!("long {name} = omp2gpu_bytes_from(launch, {pointer});")
            }
            Derived::Aligned(bytes) => format!("long {name} = omp2gpu_aligned({bytes});"),
        }));
        lines.extend(plan.runs.iter().enumerate().flat_map(|(at, run)| self.grid(run, at == 0)));
        let grid = &plan.runs[0].grid;
        let scratch = |handle: &str, bytes: String| {
            format!("omp2gpu_array *{handle} ={BREAK}omp2gpu_scratch(launch, {bytes});")
        };
        lines.extend(plan.buffers.iter().map(|buffer| match &buffer.size {
            BufferSize::Bytes(bytes) => scratch(&buffer.handle, self.poly(bytes)),
            BufferSize::PerThread { bytes, together } => {
                let shares = match (shares(&plan.runs[0], bytes), together) {
                    (shares, 1) => shares,
                    (shares, _) => {
                        format!("({shares} + {}) / {together} * {together}", together - 1)
                    }
                };
                scratch(&buffer.handle, format!("{shares} * {bytes}"))
            }
            BufferSize::PerGroup(bytes) => {
                scratch(&buffer.handle, format!("{grid}.group_count * {bytes}"))
            }
            BufferSize::Ticket => {
                format!("omp2gpu_array *{} = omp2gpu_ticket(launch);", buffer.handle)
            }
            BufferSize::Result { to, bytes, .. } => format!(
                "omp2gpu_array *{} ={BREAK}omp2gpu_result(launch, (void *){to}, {bytes});",
                buffer.handle
            ),
        }));
        if let Some(log) = &plan.log {
            lines.push(scratch(
                &log.records,
                format!(
                    "{}L * ({} + {} * {grid}.thread_count)",
                    8 * log.width,
                    self.poly(&log.ongoing),
                    log.per_thread
                ),
            ));
            lines
                .push(format!("omp2gpu_array *{} = omp2gpu_zeroed_scratch(launch, 8);", log.count));
        }
        if plan.team.shares.is_none() {
            lines.extend(["if (!omp2gpu_acquire(launch))".into(), "    return 0;".into()]);
        }
        lines
    }

    fn running(&self) -> Vec<String> {
        let arg = |arg: &Arg| match arg {
            Arg::Value(name) => format!("OMP2GPU_VALUE({name})"),
            Arg::Array(handle) => format!("OMP2GPU_ARRAY({handle})"),
            Arg::Contents(address, bytes) => format!("OMP2GPU_CONTENTS({address}, {bytes})"),
            Arg::GroupCount => format!("OMP2GPU_VALUE({}.group_count)", self.plan.runs[0].grid),
        };
        let is_share = self.plan.team.shares.is_some();
        let run = |run: &Run| {
            let launch = (!is_share).then(|| "launch".to_owned());
            let given = launch.into_iter().chain([kernel_of(run), run.grid.clone()]);
            let given = list(given.chain(run.args.iter().map(arg)));
            match (is_share, run.args.is_empty()) {
                (true, true) => format!("omp2gpu_queue_run({given}, 0, 0);"),
                (true, false) => format!("OMP2GPU_QUEUE({given});"),
                (false, true) => format!("omp2gpu_run({given}, 0, 0);"),
                (false, false) => format!("OMP2GPU_RUN({given});"),
            }
        };
        let ending = match &self.plan.log {
            Some(log) => self.replay(log),
            None if is_share => vec!["return 1;".into()],
            None => vec!["return omp2gpu_end(launch);".into()],
        };
        let guarded = |each: &Run| match &each.unless {
            Some(ticket) => vec![format!("if (!{ticket})"), format!("    {}", run(each))],
            None => vec![run(each)],
        };
        self.plan.runs.iter().flat_map(guarded).chain(ending).collect()
    }

    fn replay(&self, log: &Log) -> Vec<String> {
        let mut lines = vec![
            format!(
                "omp2gpu_log replay = omp2gpu_end_with_log(launch, {}, {}, {});",
                log.records, log.count, log.width
            ),
            "for (const omp2gpu_word *logged; (logged = omp2gpu_next_record(&replay));) {".into(),
            "    switch (logged[1].integer) {".into(),
        ];
        for (number, call) in log.calls.iter().enumerate() {
            lines.extend([
                format!("    case {number}:"),
                format!("        {};", self.deferred(call)),
                "        break;".into(),
            ]);
        }
        lines.extend(["    }", "}", "return replay.launched;"].map(String::from));
        lines
    }

    fn deferred(&self, call: &DeferredCall) -> String {
        let mut slots = 2..;
        let args = call.args.iter().map(|arg| match arg {
            DeferredArg::Text(bytes) => string_literal(bytes),
            DeferredArg::Stream(name) => name.clone(),
            DeferredArg::Value(ty @ Ty::Int(_)) => {
                format!("({})logged[{}].integer", text::scalar_type(ty), slots.next().unwrap_or(0))
            }
            DeferredArg::Value(_) => format!("logged[{}].real", slots.next().unwrap_or(0)),
        });
        match call.function.as_str() {
            "__omp2gpu_assert" => format!(
                "omp2gpu_assertion_failed({}, {})",
                self.exports.place_of(call.span),
                list(args)
            ),
            function => format!("{function}({})", list(args)),
        }
    }

    fn poly(&self, value: &Poly) -> String {
        let name = |atom: &_| {
            self.plan.atoms.get(atom).map(|(name, needs_cast)| {
                if *needs_cast { format!("(long){name}") } else { name.clone() }
            })
        };
        let printed = poly::print(value, &name);
        self.overflows.set(self.overflows.get() || printed.is_none());
        printed.unwrap_or_else(|| "OMP2GPU_TOO_LARGE".into())
    }
}

fn flags(set: impl IntoIterator<Item = Option<&'static str>>) -> String {
    set.into_iter().flatten().pad_using(1, |_| "0").join(" | ")
}

/// How many shares of `pitch` bytes a pool needs.
fn shares(Run { grid, crews, .. }: &Run, pitch: &String) -> String {
    match crews.as_ref().map(|crews| crews.pitches.contains(pitch)) {
        Some(true) => format!("(wish.crews ? {grid}.group_count : {grid}.thread_count)"),
        Some(false) => format!("(wish.crews ? 0 : {grid}.thread_count)"),
        None => format!("{grid}.thread_count"),
    }
}

fn has_variants(run: &Run) -> bool {
    run.overlapping.is_some() || !run.tuned.is_empty() || run.crews.is_some()
}

fn kernel_of(run: &Run) -> String {
    if has_variants(run) { "kernel".into() } else { format!("&{}", run.kernel) }
}

fn indented(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| text::wrap(line.trim_start(), 4 + line.len() - line.trim_start().len()))
        .join("\n")
}
