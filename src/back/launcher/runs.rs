//! Describes how a launcher chooses among the kernels of one run, and what it gives them.

use itertools::Itertools;

use super::{Viewer, view};
use crate::analysis::poly::{Atom, Op, Poly};
use crate::back::dialect::Dialect;
use crate::ir::{BinaryOp, Delivery};
use crate::kernel::Faster;
use crate::kernel::plan::{
    Arg, LaneChoice, Length, PerBlockRun, Plan, Run, Scratch, ScratchSize, Slicer, Tests, Threads,
    Tuned,
};

const FULL_BLOCK: i128 = 256;
const MAY_TUNE: &str = "omp2gpu_may_tune()";

/// The runs that a target can ever need.
pub fn runs_of<'a>(plan: &'a Plan, dialect: &Dialect) -> impl Iterator<Item = &'a Run> + use<'a> {
    let is_coherent = dialect.is_coherent;
    plan.runs.iter().filter(move |run| !(is_coherent && run.unless.is_some()))
}

pub fn tuned_kernels(run: &Run) -> impl Iterator<Item = &str> {
    run.tuned
        .iter()
        .flat_map(|tuned| tuned.slicer.iter().map(|it| &*it.kernel).chain([&*tuned.kernel]))
        .chain(run.blocks.iter().map(|blocks| &*blocks.kernel))
}

impl Viewer<'_> {
    pub(super) fn run(&self, run: &Run, is_first: bool) -> view::Run {
        let config = self.config(run, is_first, None);
        let tuned = run.tuned.iter().map(|tuned| {
            let own = self.config(run, is_first, Some(tuned));
            view::Variant {
                kernel: tuned.kernel.clone(),
                limits: self.limits(tuned),
                conditions: self.conditions(tuned),
                faster: match tuned.faster {
                    Faster::Surely => "OMP2GPU_SURELY_FASTER",
                    Faster::Likely => "OMP2GPU_LIKELY_FASTER",
                    Faster::Possibly => "OMP2GPU_POSSIBLY_FASTER",
                },
                config: if own == config { Vec::new() } else { own },
            }
        });
        view::Run {
            kernel: run.kernel.clone(),
            grid: run.grid.clone(),
            is_free: is_first
                && !run.shape.one_group
                && self.plan.runs[1..].iter().all(|it| it.shape.one_group),
            variants: tuned
                .chain(run.blocks.iter().map(|it| self.block_per_iteration(it)))
                .collect(),
            arguments: run.args.iter().map(|arg| self.argument(arg)).collect(),
            unless: run.unless.clone(),
            waves: run.waves.as_ref().map(|(counter, count)| (counter.clone(), self.poly(count))),
            config,
        }
    }

    fn argument(&self, arg: &Arg) -> String {
        match arg {
            Arg::Value(name) => format!("OMP2GPU_VALUE({name})"),
            Arg::Array(handle) => format!("OMP2GPU_ARRAY({handle})"),
            Arg::Contents(address, bytes) => {
                format!("OMP2GPU_CONTENTS({address}, {})", self.size_at(address, *bytes))
            }
            Arg::GroupCount => format!("OMP2GPU_VALUE({}.block_count)", self.plan.runs[0].grid),
        }
    }

    /// The size of the whole variable at `address`.
    fn size_at(&self, address: &str, bytes: u64) -> String {
        let is_whole =
            self.plan.pointees.get(address).and_then(|it| it.number_bytes()) == Some(bytes);
        if is_whole { format!("sizeof *{address}") } else { bytes.to_string() }
    }

    pub(super) fn buffers(&self) -> Vec<view::Scratch> {
        let grid = self.plan.runs.first().map_or("", |run| &run.grid);
        let buffer = |handle: &String, kind, arguments| view::Scratch {
            handle: handle.clone(),
            kind,
            arguments,
        };
        let describe = |Scratch { handle, size }: &Scratch| match size {
            ScratchSize::Bytes(bytes) => buffer(handle, "scratch", vec![self.poly(bytes)]),
            ScratchSize::PerThread { bytes, together } => {
                let shares = match (shares(&self.plan.runs[0], bytes), together) {
                    (shares, 1) => shares,
                    (shares, _) => {
                        format!("({shares} + {}) / {together} * {together}", together - 1)
                    }
                };
                buffer(handle, "scratch", vec![format!("{shares} * {bytes}")])
            }
            ScratchSize::PerGroup(bytes) => {
                buffer(handle, "scratch", vec![format!("{grid}.block_count * {bytes}")])
            }
            ScratchSize::Partials => {
                buffer(handle, "partials", vec![format!("{grid}.block_count")])
            }
            ScratchSize::SetCounters => buffer(handle, "set_counters", Vec::new()),
            ScratchSize::BlockCounter => buffer(handle, "block_counter", Vec::new()),
            ScratchSize::Result { to, bytes, delivery, .. } => {
                let cast = if self.plan.pointees.contains_key(to) { "" } else { "(void *)" };
                let kind = match delivery {
                    Delivery::Now => "result",
                    Delivery::Later => "later_result",
                    Delivery::OnDemand => "device_result",
                };
                buffer(handle, kind, vec![format!("{cast}{to}"), self.size_at(to, *bytes)])
            }
            ScratchSize::Tests(Tests::Before) => buffer(handle, "tests_before", Vec::new()),
            ScratchSize::Tests(Tests::After) => buffer(handle, "tests_after", Vec::new()),
            ScratchSize::Tests(Tests::Progress) => buffer(handle, "progress", Vec::new()),
            ScratchSize::Kept(result) => buffer(handle, "keep", vec![result.clone()]),
            ScratchSize::Pending(address) => buffer(handle, "pending", vec![address.clone()]),
        };
        self.plan.scratch.iter().map(describe).collect_vec()
    }

    /// The least sizes for which a tuned kernel is worth it, and the most that it can count.
    fn limits(&self, tuned: &Tuned) -> Vec<view::Flag> {
        let limit = |need: &Poly| {
            let (size, bound) = (need + -need.constant_term(), need.constant_term());
            match size.terms().all(|(_, factor)| factor < 0) {
                true => ("is_small_enough", format!("{} <= {bound}", self.poly(&-&size))),
                false => ("is_large_enough", format!("{} >= {}", self.poly(&size), -bound)),
            }
        };
        let limits = tuned.needs.iter().map(limit).into_group_map().into_iter().sorted();
        limits
            .map(|(what, conditions)| view::Flag {
                name: format!("{}_{what}", tuned.kernel),
                conditions,
            })
            .collect()
    }

    fn conditions(&self, tuned: &Tuned) -> Vec<String> {
        let mut flags = self.flags().into_iter().map(|flag| flag.name);
        let flag = if tuned.allows_aliases { flags.next() } else { flags.next_back() };
        let needs = self.limits(tuned).into_iter().map(|limit| limit.name);
        [MAY_TUNE.into()]
            .into_iter()
            .chain(flag)
            .chain(needs)
            .chain(tuned.aligned.iter().map(|it| format!("omp2gpu_is_aligned({it})")))
            .chain(self.block_tests(tuned))
            .chain(tuned.covers.then(|| self.cover_test(tuned)))
            .collect()
    }

    fn cover_test(&self, tuned: &Tuned) -> String {
        let along = |axis| tuned.threads.iter().find(|it| it.axis as usize == axis);
        let mut counts =
            (0..3).map(|axis| along(axis).map_or("1".into(), |it| self.poly(&it.count)));
        format!("omp2gpu_covers(launch, {})", counts.join(", "))
    }

    fn block_tests(&self, tuned: &Tuned) -> Vec<String> {
        let size = tuned.group.map(|[width, height]| width * height);
        let Some(size) = size.or(tuned.bins_rows.then_some(FULL_BLOCK)) else { return Vec::new() };
        let all = tuned.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        let blocks = Poly::op(Op::C(BinaryOp::Div), all, Poly::constant(size));
        let fits = format!("omp2gpu_fits(launch, &{}, /* threads */ {size})", tuned.kernel);
        let busy = || format!("omp2gpu_keeps_units_busy({})", self.poly(&blocks));
        let exists = tuned.reads_ahead.iter().map(|(array, offset, bytes)| {
            format!("omp2gpu_holds({array}, {}, {})", self.poly(offset), self.poly(bytes))
        });
        exists.chain([fits]).chain(tuned.fills_a_unit.then(busy)).collect()
    }

    fn block_per_iteration(&self, blocks: &PerBlockRun) -> view::Variant {
        let (gains, length) = (&blocks.gains, self.poly(&blocks.gains.length));
        let kind = match (gains.is_partly_serial, gains.walks_rows) {
            (true, _) => "OMP2GPU_PARTLY_SERIAL",
            (_, true) => "OMP2GPU_ALONG_ROWS",
            _ => "OMP2GPU_ACROSS_ROWS",
        };
        let threads = self.poly(&gains.threads);
        let pays = format!("omp2gpu_block_per_iteration_pays(launch, {threads}, {length}, {kind})");
        let axes = blocks.threads.iter().map(|threads| self.axis(threads));
        let extras = [
            blocks.few_groups.then(|| ".few_blocks = 1".into()),
            self.thread_limit(),
            Some(".block_per_iteration = 1".into()),
            blocks.folds.then(|| ".reduces = 1".into()),
            (!blocks.pitches.is_empty())
                .then(|| format!(".bytes_per_block = {}", blocks.pitches.join(" + "))),
        ];
        view::Variant {
            kernel: blocks.kernel.clone(),
            limits: Vec::new(),
            faster: "OMP2GPU_SURELY_FASTER",
            conditions: [MAY_TUNE.into(), pays]
                .into_iter()
                .chain(self.check(&blocks.check))
                .collect(),
            config: [format!(".x = {length}")]
                .into_iter()
                .chain(axes)
                .chain(extras.into_iter().flatten())
                .collect(),
        }
    }

    fn config(&self, run: &Run, is_first: bool, tuned: Option<&Tuned>) -> Vec<String> {
        let axes = tuned.map_or(&run.threads, |tuned| &tuned.threads).iter().map(|threads| {
            let scheduled = is_first.then(|| self.scheduled_axis(threads)).flatten();
            scheduled.unwrap_or_else(|| self.axis(threads))
        });
        let pitch = |buffer: &Scratch| match &buffer.size {
            ScratchSize::PerThread { bytes, .. } => Some(bytes.clone()),
            _ => None,
        };
        let pools = self.plan.scratch.iter().filter_map(pitch).join(" + ");
        let extras = [
            tuned.and_then(|tuned| match (tuned.group, &tuned.lanes) {
                (Some([x, y]), Some(_)) => {
                    Some(format!(".block = {{omp2gpu_lanes_up_to({x}), {y}}}"))
                }
                (Some([x, y]), None) => Some(format!(".block = {{{x}, {y}}}")),
                (None, lanes) => lanes.as_ref().map(|it| format!(".lanes = {}", self.lanes(it))),
            }),
            tuned.is_some_and(|it| it.bins_rows).then(|| ".bins_rows = 1".into()),
            tuned.is_some_and(|it| it.covers).then(|| ".covers = 1".into()),
            tuned.and_then(|it| self.slicer(it)),
            (run.shape.few_groups || tuned.is_some_and(|it| it.is_persistent))
                .then(|| ".few_blocks = 1".into()),
            self.thread_limit(),
            run.shape.one_group.then(|| ".one_block = 1".into()),
            (is_first && !pools.is_empty()).then(|| match self.plan.team.shares {
                Some(_) => format!(".bytes_per_thread = team_size * ({pools})"),
                None => format!(".bytes_per_thread = {pools}"),
            }),
        ];
        axes.chain(extras.into_iter().flatten()).collect()
    }

    fn slicer(&self, tuned: &Tuned) -> Option<String> {
        let (Slicer { kernel, bytes }, Length::Known(length)) =
            (tuned.slicer.as_ref()?, &tuned.lanes.as_ref()?.length)
        else {
            return None;
        };
        Some(format!(
            ".slicer = &{kernel}, .row_length = {}, .bytes_per_slice = {bytes}",
            self.poly(length)
        ))
    }

    fn thread_limit(&self) -> Option<String> {
        self.plan.team.most_threads.as_ref().map(|limit| format!(".most_threads = {limit}"))
    }

    fn axis(&self, threads: &Threads) -> String {
        let (axis, count) = (["x", "y", "z"][threads.axis as usize], self.poly(&threads.count));
        let is_quotient =
            matches!(threads.count.as_atom(), Some(Atom::Op(Op::C(BinaryOp::Div), ..)));
        let count = count
            .strip_prefix('(')
            .and_then(|it| it.strip_suffix(')'))
            .filter(|_| is_quotient)
            .unwrap_or(&count);
        if threads.is_conditional {
            format!(".{axis} = independent ? {count} : 1")
        } else {
            format!(".{axis} = {count}")
        }
    }

    fn lanes(&self, lanes: &LaneChoice) -> String {
        let rows = self.poly(&lanes.rows);
        let length = match &lanes.length {
            Length::Known(length) => self.poly(length),
            Length::Packed(array, bytes) => {
                format!("omp2gpu_div(omp2gpu_size_of({array}) / {bytes}, {rows})")
            }
        };
        format!(
            "omp2gpu_lanes(launch, {rows}, {length}, /* walk_rows */ {})",
            lanes.walks_rows as i32
        )
    }
}

/// How many shares of `pitch` bytes a pool needs.
fn shares(Run { grid, blocks, .. }: &Run, pitch: &String) -> String {
    let choice = "launch_config.block_per_iteration";
    match blocks.as_ref().map(|blocks| blocks.pitches.contains(pitch)) {
        Some(true) => format!("({choice} ? {grid}.block_count : {grid}.thread_count)"),
        Some(false) => format!("({choice} ? 0 : {grid}.thread_count)"),
        None => format!("{grid}.thread_count"),
    }
}
