//! Prints how a launcher asks for a grid, and chooses among the kernels of one run.

use itertools::Itertools;

use super::{Printer, has_variants};
use crate::analysis::poly::{Op, Poly};
use crate::back::text::{BREAK, list};
use crate::ir::BinaryOp;
use crate::kernel::plan::{BufferSize, Check, CrewRun, LaneWish, Length, Run, Threads, Tuned};

impl Printer<'_> {
    pub(super) fn grid(&self, run: &Run, is_first: bool) -> Vec<String> {
        let (grid, plain) = (&run.grid, self.wish(run, is_first, None));
        let flag = if self.plan.unaliased.apart.is_empty() { "independent" } else { "unaliased" };
        let kernel = match &run.overlapping {
            Some(overlapping) => format!("{flag} ? &{} : &{overlapping}", run.kernel),
            None => format!("&{}", run.kernel),
        };
        if !has_variants(run) {
            return vec![format!(
                "omp2gpu_grid {grid} = omp2gpu_grid_for(launch,{BREAK}{kernel},{BREAK}(omp2gpu_wish){plain});"
            )];
        }
        let mut lines = vec![
            format!("omp2gpu_kernel *kernel = {kernel};"),
            format!("omp2gpu_wish wish = {plain};"),
        ];
        for tuned in &run.tuned {
            let needs = self.check(&Check { conditions: tuned.needs.clone(), ..Check::default() });
            let test = self
                .check(&self.plan.tuned)
                .map(|_| flag.into())
                .into_iter()
                .chain(needs)
                .chain(self.group_tests(tuned))
                .join(&format!(" &&{BREAK}"));
            lines.extend([
                format!("if ({test}) {{"),
                format!("    kernel = &{};", tuned.kernel),
                format!("    wish = (omp2gpu_wish){};", self.wish(run, is_first, Some(tuned))),
                "}".into(),
            ]);
        }
        lines.extend(run.crews.iter().flat_map(|crews| self.crews(crews)));
        lines.push(format!("omp2gpu_grid {grid} = omp2gpu_grid_for(launch, kernel, wish);"));
        lines
    }

    pub(super) fn crews(&self, crews: &CrewRun) -> [String; 4] {
        let (gains, length) = (&crews.gains, self.poly(&crews.gains.length));
        let kind = match (gains.is_partly_serial, gains.walks_rows) {
            (true, _) => "OMP2GPU_PARTLY_SERIAL",
            (_, true) => "OMP2GPU_ALONG_ROWS",
            _ => "OMP2GPU_ACROSS_ROWS",
        };
        let args = list(["launch".into(), self.poly(&gains.threads), length.clone(), kind.into()]);
        let tests =
            [format!("omp2gpu_crews_pay({args})")].into_iter().chain(self.check(&crews.check));
        let axes = crews.threads.iter().map(|threads| self.axis(threads));
        let extras = [
            crews.few_groups.then(|| ".few_groups = 1".into()),
            self.plan.team.most_threads.as_ref().map(|limit| format!(".most_threads = {limit}")),
            Some(".crews = 1".into()),
            crews.folds.then(|| ".folds = 1".into()),
            (!crews.pitches.is_empty())
                .then(|| format!(".bytes_per_crew = {}", crews.pitches.join(" + "))),
        ];
        let fields =
            [format!(".x = {length}")].into_iter().chain(axes).chain(extras.into_iter().flatten());
        [
            format!("if ({}) {{", tests.format(&format!(" &&{BREAK}"))),
            format!("    kernel = &{};", crews.kernel),
            format!("    wish = (omp2gpu_wish){{{}}};", list(fields)),
            "}".into(),
        ]
    }

    fn axis(&self, threads: &Threads) -> String {
        let (axis, count) = (["x", "y", "z"][threads.axis as usize], self.poly(&threads.count));
        if threads.is_conditional {
            format!(".{axis} = independent ? {count} : 1")
        } else {
            format!(".{axis} = {count}")
        }
    }

    fn group_tests(&self, tuned: &Tuned) -> Vec<String> {
        let Some(size) = tuned.group.map(|[width, height]| width * height) else {
            return Vec::new();
        };
        let all = tuned.threads.iter().fold(Poly::constant(1), |all, each| &all * &each.count);
        let groups = Poly::op(Op::C(BinaryOp::Div), all, Poly::constant(size));
        let fits = format!("omp2gpu_fits(launch, &{}, {size})", tuned.kernel);
        let busy = || format!("omp2gpu_keeps_units_busy({})", self.poly(&groups));
        let exists = tuned.reads_ahead.iter().map(|(array, offset, bytes)| {
            format!("omp2gpu_holds({array}, {}, {})", self.poly(offset), self.poly(bytes))
        });
        exists.chain([fits]).chain(tuned.fills_a_unit.then(busy)).collect()
    }

    fn wish(&self, run: &Run, is_first: bool, tuned: Option<&Tuned>) -> String {
        let (threads, lanes) =
            tuned.map_or((&run.threads, &run.lanes), |tuned| (&tuned.threads, &tuned.lanes));
        let axes = threads.iter().map(|threads| {
            let scheduled = is_first.then(|| self.scheduled_axis(threads)).flatten();
            scheduled.unwrap_or_else(|| self.axis(threads))
        });
        let pools = self
            .plan
            .buffers
            .iter()
            .filter_map(|buffer| {
                if let BufferSize::PerThread { bytes, .. } = &buffer.size {
                    Some(bytes)
                } else {
                    None
                }
            })
            .join(" + ");
        let extras = [
            match (tuned.and_then(|tuned| tuned.group), lanes) {
                (Some([x, y]), Some(_)) => {
                    Some(format!(".group = {{omp2gpu_lanes_up_to({x}), {y}}}"))
                }
                (Some([x, y]), None) => Some(format!(".group = {{{x}, {y}}}")),
                (None, lanes) => lanes.as_ref().map(|it| format!(".lanes = {}", self.lanes(it))),
            },
            run.shape.few_groups.then(|| ".few_groups = 1".into()),
            self.plan.team.most_threads.as_ref().map(|limit| format!(".most_threads = {limit}")),
            run.shape.one_group.then(|| ".one_group = 1".into()),
            (is_first && !pools.is_empty()).then(|| match self.plan.team.shares {
                Some(_) => format!(".bytes_per_thread = team_size * ({pools})"),
                None => format!(".bytes_per_thread = {pools}"),
            }),
        ];
        format!("{{{}}}", list(axes.chain(extras.into_iter().flatten())))
    }

    fn lanes(&self, lanes: &LaneWish) -> String {
        let rows = self.poly(&lanes.rows);
        let length = match &lanes.length {
            Length::Known(length) => self.poly(length),
            Length::Packed(array, bytes) => {
                format!("omp2gpu_div(omp2gpu_size_of({array}) / {bytes}, {rows})")
            }
        };
        format!(
            "omp2gpu_lanes({})",
            list(["launch".into(), rows, length, (lanes.walks_rows as i32).to_string()])
        )
    }
}
