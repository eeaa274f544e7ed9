//! Turns a plan into the view from which `templates/launch` writes a launcher. The view is the
//! same for every target.

mod memory;
mod runs;
mod team;
mod view;

use std::cell::Cell;
use std::ops::Range;

use itertools::Itertools;

pub use runs::{runs_of, tuned_kernels};

use super::dialect::Dialect;
use super::exports::Exports;
use super::files::Entry;
use super::poly;
use super::text::{self, list, string_literal};
use crate::analysis::device::{GIVE_UP, REPLAY};
use crate::analysis::poly::Poly;
use crate::kernel::ir::Ty;
use crate::kernel::plan::{Check, DeferredArg, DeferredCall, Derived, HoistedLoad, Input, Plan};
use view::{Call, Definition, Flag, Launcher, Log, Named, Step};

struct Viewer<'a> {
    plan: &'a Plan,
    exports: &'a Exports<'a>,
    dialect: &'a Dialect,
    /// Set once a value is met that 64 bits cannot hold.
    overflows: Cell<bool>,
}

pub fn view(entry: &Entry, exports: &Exports, dialect: &Dialect) -> Launcher {
    let viewer = Viewer { plan: entry.plan, exports, dialect, overflows: false.into() };
    let units = exports.units;
    let mut launcher =
        viewer.launcher(&units.file_name(entry.pragma.file), units.sources.line(entry.pragma));
    if viewer.overflows.get() {
        launcher.steps.insert(0, Step::Wraps);
    }
    launcher
}

pub fn prototype(plan: &Plan, name: &str) -> String {
    signature(name, plan.parameters().map(|input| parameter(plan, input)))
}

/// Whether a parameter points to `const`, which makes compilers think that it is read at once.
pub fn is_const_pointer(plan: &Plan, input: &Input) -> bool {
    input.ty.is_none() && plan.pointees.get(&input.name).is_none_or(|ty| matches!(ty, Ty::Const(_)))
}

fn signature(name: &str, params: impl Iterator<Item = String>) -> String {
    format!("int {name}({})", list(params.pad_using(1, |_| "void".into())))
}

fn parameter(plan: &Plan, Input { name, ty, .. }: &Input) -> String {
    match plan.pointees.get(name) {
        Some(Ty::Const(ty)) => format!("const {} *{name}", text::scalar_type(ty)),
        Some(ty) => format!("{} *{name}", text::scalar_type(ty)),
        None => declared(ty, name),
    }
}

fn declared(ty: &Option<Ty>, name: &str) -> String {
    ty.as_ref()
        .map_or(format!("const void *{name}"), |ty| format!("{} {name}", text::scalar_type(ty)))
}

impl Viewer<'_> {
    fn launcher(&self, file: &str, line: u32) -> Launcher {
        let (plan, team) = (self.plan, &self.plan.team);
        let kernels = runs_of(plan, self.dialect)
            .flat_map(|run| [&*run.kernel].into_iter().chain(tuned_kernels(run)));
        let chunk =
            |(name, value): &(String, String)| Named { name: name.clone(), value: value.clone() };
        Launcher {
            place: text::in_comment(&format!("{file}:{line}")),
            file: string_literal(file.as_bytes()),
            line,
            signature: self.inner_signature().unwrap_or_else(|| prototype(plan, &plan.name)),
            kernels: kernels.map(String::from).collect(),
            globals: self.globals(plan.inputs.iter().filter(|input| !self.is_own(input))),
            unused: self.idle_inputs(),
            thread: team.shares.as_ref().map(|shares| shares.thread.clone()),
            is_serial: team.is_serial,
            has_one_thread: team.has_one_thread,
            looks_ahead: team.looks_ahead,
            is_lone_worker: team.is_lone_worker,
            ignores_cancel: team.ignores_cancel,
            may_be_nested: team.may_be_nested,
            work: self.work_of_team(),
            work_of_thread: plan.work.of_thread.as_ref().map(|it| self.poly(it)),
            has_unknown_trips: plan.work.has_unknown_trips && !team.is_serial,
            work_follows: !plan.hoisted_loads.is_empty() || team.shares.is_some(),
            steps: self.steps(),
            only_if: team.only_if.clone(),
            ordered_chunk: team.ordered_chunk.as_ref().map(chunk),
            thread_count: team.size_name.clone().map(|name| Named {
                name,
                value: if team.shares.is_some() { "team_size".into() } else { self.team_size() },
            }),
            arrays: plan.arrays.iter().map(|array| self.array(array)).collect(),
            links: plan.links.iter().map(|link| self.link(link)).collect(),
            copies: self.copies(),
            promise: self.promise(),
            required: self.check(&plan.required),
            fused_points: plan.fused_points.as_ref().map(|it| self.poly(it)),
            goes_on: plan.goes_on,
            flags: self.flags(),
            sizes: plan.derived.iter().filter_map(|(name, value)| self.size(name, value)).collect(),
            tables: plan.derived.iter().filter_map(table).collect(),
            runs: runs_of(plan, self.dialect)
                .enumerate()
                .map(|(at, run)| self.run(run, at == 0))
                .collect(),
            buffers: self.buffers(),
            log: self.log(),
            team: self.team(),
            directive: plan
                .directive()
                .map(|it| view::Directive { collapses_if: self.check(&it.collapses_if) }),
        }
    }

    fn globals<'i>(&self, inputs: impl Iterator<Item = &'i Input>) -> Vec<Definition> {
        let fetched = |input: &Input| {
            Some(Definition {
                declaration: parameter(self.plan, input),
                value: self.exports.value(input)?,
            })
        };
        inputs.filter_map(fetched).collect()
    }

    fn steps(&self) -> Vec<Step> {
        let plan = self.plan;
        let conditions = match self.static_share() {
            Some(_) => vec!["thread_share.count <= 0".into()],
            None => plan.trips.iter().map(|trips| self.at_least_zero(&-trips)).collect_vec(),
        };
        let mut steps = self.loads(0..plan.early_hoisted_loads, true);
        steps.extend(self.share());
        steps.extend((!conditions.is_empty()).then_some(Step::Skip { conditions }));
        steps.extend(self.loads(plan.early_hoisted_loads..plan.hoisted_loads.len(), false));
        steps
    }

    /// Some of the hoisted loads, and between them the assumptions that are, or are not, `early`.
    fn loads(&self, which: Range<usize>, early: bool) -> Vec<Step> {
        let tests = |made: usize| {
            let assumptions = self.plan.assumptions.iter();
            let due = assumptions.filter(move |it| {
                it.is_early == early && it.hoisted_loads.max(which.start) == made
            });
            [false, true].into_iter().filter_map(move |is_of_flag| {
                let own = due.clone().filter(|it| it.is_of_flag == is_of_flag);
                let conditions = own.map(|it| self.at_least_zero(&it.need)).collect_vec();
                (!conditions.is_empty()).then_some(Step::Assume { conditions, is_of_flag })
            })
        };
        let each =
            |at: usize| [self.load(&self.plan.hoisted_loads[at])].into_iter().chain(tests(at + 1));
        tests(which.start).chain(which.clone().flat_map(each)).collect()
    }

    fn load(&self, HoistedLoad { name, ty, base, offset, sure }: &HoistedLoad) -> Step {
        Step::Load {
            declaration: declared(ty, name),
            name: name.clone(),
            base: base.clone(),
            offset: self.poly(offset),
            flags: bits([
                sure.then_some("OMP2GPU_MUST_ACCESS"),
                ty.is_none().then_some("OMP2GPU_IS_POINTER"),
            ]),
        }
    }

    fn flags(&self) -> Vec<Flag> {
        let (independent, mut no_alias) =
            (self.check(&self.plan.tuned), self.check(&self.plan.unaliased));
        if !no_alias.is_empty() {
            no_alias.insert(0, "independent".into());
        }
        let all = [("independent", independent), ("no_alias", no_alias)].into_iter();
        let all = all.map(|(name, conditions)| Flag { name: name.into(), conditions });
        all.filter(|flag| !flag.conditions.is_empty()).collect()
    }

    fn size(&self, name: &str, value: &Derived) -> Option<Named> {
        let value = match value {
            Derived::Table(..) => return None,
            Derived::Value(poly) => self.poly(poly),
            Derived::BytesFrom(pointer) => format!("omp2gpu_bytes_from(launch, {pointer})"),
            Derived::Aligned(bytes) => format!("omp2gpu_aligned({bytes})"),
            Derived::StreamKey { state: Some((state, bytes)), .. } => {
                format!("omp2gpu_stream_key({state}, {bytes})")
            }
            Derived::StreamKey { is_known: true, .. } => "omp2gpu_stream_key_from_library()".into(),
            Derived::StreamKey { .. } => "omp2gpu_stream_key_from_clock()".into(),
        };
        Some(Named { name: name.into(), value })
    }

    fn check(&self, check: &Check) -> Vec<String> {
        let conditions = check.conditions.iter().map(|condition| self.at_least_zero(condition));
        let no_alias = check.no_alias.iter().map(|(a, b)| format!("omp2gpu_no_alias({a}, {b})"));
        let either = check.no_alias_or_same.iter().map(|(a, b)| match a == b {
            true => format!("omp2gpu_rows_no_alias({a})"),
            false => format!("omp2gpu_no_alias_or_same({a}, {b})"),
        });
        let rows = check.no_alias_or_rows.iter();
        let rows = rows.map(|(a, b, pitch)| {
            format!("omp2gpu_no_alias_or_rows({a}, {b}, {})", self.poly(pitch))
        });
        conditions.chain(no_alias).chain(either).chain(rows).collect()
    }

    fn log(&self) -> Option<Log> {
        let log = self.plan.log.as_ref()?;
        let (grid, has) =
            (&self.plan.runs[0].grid, |name| log.calls.iter().any(|it| it.function == name));
        let most = log.ongoing.as_ref().map_or("OMP2GPU_TOO_LARGE".into(), |ongoing| {
            format!("{} + {} * {grid}.thread_count", self.poly(ongoing), log.per_thread)
        });
        let calls = log.calls.iter().enumerate();
        let calls = calls.filter(|(_, call)| ![GIVE_UP, REPLAY].contains(&&*call.function));
        Some(Log {
            records: log.records.clone(),
            count: log.count.clone(),
            room: log.room.clone(),
            most,
            width: log.width,
            flags: bits([
                has(GIVE_UP).then_some("OMP2GPU_MAY_GIVE_UP"),
                has(REPLAY).then_some("OMP2GPU_REPLAYED"),
            ]),
            calls: calls.map(|(number, call)| self.deferred(number, call)).collect(),
        })
    }

    fn deferred(&self, number: usize, call: &DeferredCall) -> Call {
        let mut slots = 2..;
        let args = call.args.iter().map(|arg| match arg {
            DeferredArg::Text(bytes) => string_literal(bytes),
            DeferredArg::Stream(name) => name.clone(),
            DeferredArg::Value(ty @ Ty::Int(_)) => {
                format!("({})logged[{}].integer", text::scalar_type(ty), slots.next().unwrap_or(0))
            }
            DeferredArg::Value(_)
            | DeferredArg::Captured(..)
            | DeferredArg::Member(..)
            | DeferredArg::Thread => {
                format!("logged[{}].real", slots.next().unwrap_or(0))
            }
        });
        match call.function.as_str() {
            "__omp2gpu_assert" => Call {
                number,
                function: "omp2gpu_assertion_failed".into(),
                arguments: [self.exports.place_of(call.span)].into_iter().chain(args).collect(),
            },
            function => Call { number, function: function.into(), arguments: args.collect() },
        }
    }

    /// `value >= 0`, with nothing subtracted on either side and a plain number on the right.
    fn at_least_zero(&self, value: &Poly) -> String {
        let (more, less) = value.partition(|_, factor| factor > 0);
        let is_lower_bound = less.as_constant().is_some();
        let (more, less) = (self.poly(&more), self.poly(&-&less));
        if is_lower_bound { format!("{more} >= {less}") } else { format!("{less} <= {more}") }
    }

    fn poly(&self, value: &Poly) -> String {
        let name = |atom: &_| {
            let (name, needs_cast) = self.plan.atoms.get(atom)?;
            Some(if *needs_cast { format!("(long){name}") } else { name.clone() })
        };
        let printed = poly::print(value, &name);
        self.overflows.set(self.overflows.get() || printed.is_none());
        printed.unwrap_or_else(|| "OMP2GPU_TOO_LARGE".into())
    }
}

fn table((name, value): &(String, Derived)) -> Option<view::Table> {
    let Derived::Table(array, bytes) = value else { return None };
    Some(view::Table { name: name.clone(), array: array.clone(), bytes: *bytes })
}

fn bits(set: impl IntoIterator<Item = Option<&'static str>>) -> String {
    set.into_iter().flatten().pad_using(1, |_| "0").join(" | ")
}
