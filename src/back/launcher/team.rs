//! Prints what a launcher does in the place of a team of threads.

use itertools::Itertools;
use serde::Serialize;

use super::{Printer, declared, indented, prototype};
use crate::analysis::sites::Arrival;
use crate::back::text::{self, BREAK, list};
use crate::kernel::plan::{Input, Source, Threads};
use crate::kernel::team::{InputKind, Share, Shares, Size};

/// The function that the user's code calls, around the one that describes the loop.
#[derive(Serialize)]
pub struct Entry {
    comment: &'static str,
    head: String,
    body: String,
}

impl Printer<'_> {
    pub(super) fn entry(&self) -> Option<Entry> {
        let (plan, is_collective) = (self.plan, self.plan.arrival != Arrival::Alone);
        let (comment, launching) = match (&plan.team.shares, is_collective) {
            (None, false) => return None,
            (None, true) => (
                "The whole team calls this. Its first thread launches, and all get the answer.",
                self.by_leader(),
            ),
            (Some(shares), _) => (
                "It shows which thread runs an iteration, so each thread's share has its own kernel.",
                self.by_shares(shares),
            ),
        };
        let meeting = if is_collective { self.meeting() } else { Vec::new() };
        let head = text::wrap(&prototype(plan, &plan.name), 0);
        Some(Entry { comment, head, body: indented(&[meeting, launching].concat()) })
    }

    pub(super) fn inner_head(&self) -> Option<String> {
        let shares = self.plan.team.shares.iter().flat_map(|Shares { thread, .. }| {
            ["omp2gpu_launch *launch".into(), format!("int {thread}"), "int team_size".into()]
        });
        let params = list(shares.chain(self.passed().map(|it| declared(&it.ty, &it.name))));
        let has_entry = self.plan.team.shares.is_some() || self.plan.arrival != Arrival::Alone;
        let params = if params.is_empty() { "void" } else { &params };
        has_entry.then(|| format!("static int {}({params})", self.inner_name()))
    }

    fn inner_name(&self) -> String {
        let role = if self.plan.team.shares.is_some() { "share" } else { "by_leader" };
        format!("{}_{role}", self.plan.name)
    }

    /// The call site's inputs, and the `threadprivate` ones that each thread must fetch itself.
    fn passed(&self) -> impl Iterator<Item = &Input> {
        let fetched =
            self.plan.inputs.iter().filter(|it| self.is_own(it) && self.exported(it).is_some());
        self.plan.parameters().chain(fetched)
    }

    pub(super) fn is_own(&self, input: &Input) -> bool {
        self.plan.team.own_inputs.iter().any(|(name, _)| *name == input.name)
    }

    fn meeting(&self) -> Vec<String> {
        let own = &self.plan.team.own_inputs;
        let entry = |(name, kind): &(String, InputKind)| match kind {
            InputKind::Uniform => format!("OMP2GPU_UNIFORM({name})"),
            InputKind::Pointer => format!("OMP2GPU_POINTER({name})"),
            InputKind::Varying => format!("OMP2GPU_VARYING({name})"),
            InputKind::ThreadNumber => format!("OMP2GPU_THREAD_NUMBER({name})"),
        };
        let mut lines = self.passed().filter_map(|input| self.exported(input)).collect_vec();
        if own.is_empty() {
            lines.push("omp2gpu_team team = omp2gpu_team_meet(0, 0);".into());
        } else {
            lines.extend([
                format!("const omp2gpu_input own_inputs[] = {{{}}};", list(own.iter().map(entry))),
                format!("omp2gpu_team team = omp2gpu_team_meet(own_inputs, {});", own.len()),
            ]);
        }
        lines
    }

    fn call(&self, first: Vec<String>) -> String {
        let args = first.into_iter().chain(self.passed().map(|input| input.name.clone()));
        format!("{}({})", self.inner_name(), list(args))
    }

    fn by_leader(&self) -> Vec<String> {
        let chunk = self.plan.team.chunk.as_ref();
        let joining = chunk.map(|it| {
            let step = it.step.as_ref().map_or("0".into(), |step| format!("&{step}"));
            let ends =
                format!("&{}, &{}, {step}, {}", it.first, it.bound, u8::from(it.includes_bound));
            format!("omp2gpu_team_join_chunks(&loop, {ends})")
        });
        let steps = ["team.leads".into()].into_iter().chain(joining).chain([self.call(Vec::new())]);
        let steps = steps.collect_vec().join(&format!(" &&{BREAK}"));
        let answer = format!("return omp2gpu_team_agree(team,{BREAK}{steps});");
        chunk.map(|_| self.loop_object()).into_iter().chain([answer]).collect()
    }

    fn by_shares(&self, Shares { thread, .. }: &Shares) -> Vec<String> {
        let is_collective = self.plan.arrival != Arrival::Alone;
        let others = ["if (!team.leads)", "    return omp2gpu_team_agree(team, 0);"];
        let mut lines =
            others.into_iter().filter(|_| is_collective).map(String::from).collect_vec();
        lines.push(self.loop_object());
        lines.extend(self.begin(None));
        let call = self.call(vec!["launch".into(), thread.clone(), "team_size".into()]);
        let result = "is_open && omp2gpu_run_shares(launch)";
        lines.extend([
            format!("int team_size = {}, is_open = 1;", self.team_size()),
            format!("for (int {thread} = 0; is_open && {thread} < team_size; {thread}++) {{"),
            format!("    omp2gpu_next_share(launch, {thread});"),
            format!("    is_open = {call};"),
            "}".into(),
            match is_collective {
                true => format!("return omp2gpu_team_agree(team, {result});"),
                false => format!("return {result};"),
            },
        ]);
        lines
    }

    /// Marks the clauses' values that are passed only because they had to be evaluated, or for the entry.
    pub(super) fn idle_inputs(&self) -> Vec<String> {
        let team = &self.plan.team;
        let size = [&team.size.condition, &team.size.threads].into_iter().flatten().collect_vec();
        let chunk = self.static_share().and_then(|(_, share)| share.chunk.as_ref());
        let used = (size.iter().copied().filter(|_| team.promise.is_some()))
            .chain(team.only_if.iter().chain(&team.most_threads).chain(chunk))
            .chain(team.ordered_chunk.iter().map(|(_, given)| given))
            .collect_vec();
        let is_clause =
            |it: &&Input| matches!(it.source, Source::Once(_)) || size.contains(&&it.name);
        let idle = self.plan.inputs.iter().filter(is_clause).filter(|it| !used.contains(&&it.name));
        idle.map(|input| format!("(void){};", input.name)).collect()
    }

    fn team_size(&self) -> String {
        let Size { is_new, condition, threads } = &self.plan.team.size;
        let size = match is_new {
            true => format!("omp2gpu_next_team_size({})", threads.as_deref().unwrap_or("0")),
            false => "omp2gpu_team_size()".into(),
        };
        condition.as_ref().map_or(size.clone(), |condition| format!("({condition} ? {size} : 1)"))
    }

    pub(super) fn static_share(&self) -> Option<(&String, &Share)> {
        let shares = self.plan.team.shares.as_ref()?;
        Some((&shares.thread, shares.share.as_ref()?))
    }

    /// Works out the thread's share. One that passes its own bounds may have no use for its number.
    pub(super) fn share(&self) -> Option<String> {
        let Some((thread, Share { trips, chunk })) = self.static_share() else {
            return self.plan.team.shares.as_ref().map(|it| format!("(void){};", it.thread));
        };
        let args = [&self.poly(trips), chunk.as_deref().unwrap_or("0"), thread, "team_size"];
        let args = list(args.map(String::from));
        Some(format!("omp2gpu_share thread_share ={BREAK}omp2gpu_static_share({args});"))
    }

    pub(super) fn work_of_team(&self) -> String {
        let work = self.poly(&self.plan.work);
        let is_of_one = self.plan.team.shares.is_some() && self.static_share().is_none();
        if is_of_one { format!("(double)team_size * ({work})") } else { work }
    }

    pub(super) fn scheduled_axis(&self, threads: &Threads) -> Option<String> {
        let chunks = |(size, _): &(String, String)| {
            format!(".x = omp2gpu_div({}, {size}) + 1", self.poly(&threads.count))
        };
        let share = self.static_share().map(|_| ".x = thread_share.count".into());
        share.or_else(|| self.plan.team.ordered_chunk.as_ref().map(chunks))
    }

    /// The tests on which the pragma's word is taken that the iterations are independent.
    pub(super) fn promise(&self) -> Vec<String> {
        let Some(promise) = &self.plan.team.promise else { return Vec::new() };
        let unproven = promise.unless.as_ref().and_then(|it| self.check(it));
        let when = |test: String| match &unproven {
            Some(proof) => format!("if ({test} &&{BREAK}!({proof}))"),
            None => format!("if ({test})"),
        };
        let mut lines = vec![
            when(format!("{} < 2", self.team_size())),
            format!("    omp2gpu_decline_alone(launch, {});", u8::from(promise.is_by_clause)),
        ];
        if let Some(is_size_known) = promise.is_size_known {
            lines.extend([
                when(format!("!omp2gpu_schedule_is_open({})", u8::from(is_size_known))),
                "    omp2gpu_decline(launch, \"its iterations may rely on their schedule\");"
                    .into(),
            ]);
        }
        lines
    }
}
