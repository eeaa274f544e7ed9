//! Describes what a launcher does in the place of a team of threads.

use itertools::Itertools;

use super::view::{Promise, Step, Team};
use super::{Viewer, parameter, prototype, signature};
use crate::analysis::sites::Arrival;
use crate::kernel::plan::{Input, Source, Threads};
use crate::kernel::team::{Chunk, InputKind, Share, Size};

impl Viewer<'_> {
    pub(super) fn team(&self) -> Option<Team> {
        let (plan, team) = (self.plan, &self.plan.team);
        let own = |(name, kind): &(String, InputKind)| match kind {
            InputKind::Uniform => format!("OMP2GPU_UNIFORM({name})"),
            InputKind::Pointer => format!("OMP2GPU_POINTER({name})"),
            InputKind::Varying => format!("OMP2GPU_VARYING({name})"),
            InputKind::ThreadNumber => format!("OMP2GPU_THREAD_NUMBER({name})"),
        };
        let chunk = |Chunk { first, bound, step, includes_bound }: &Chunk| {
            let step = step.as_ref().map_or("0".into(), |step| format!("&{step}"));
            [format!("&{first}"), format!("&{bound}"), step, u8::from(*includes_bound).to_string()]
        };
        let share = team.shares.iter().flat_map(|it| ["launch", &it.thread, "team_size"]);
        let arguments = share.chain(self.passed().map(|input| &*input.name)).join(", ");
        Some(Team {
            call: format!("{}({arguments})", self.inner_name()?),
            signature: prototype(plan, &plan.name),
            meets: plan.arrival != Arrival::Alone,
            may_have_tasks: team.may_have_tasks.into(),
            globals: self.globals(self.passed()),
            own_inputs: team.own_inputs.iter().map(own).collect(),
            size: self.team_size(),
            chunk: team.chunk.as_ref().filter(|_| team.shares.is_none()).map(chunk),
        })
    }

    pub(super) fn inner_signature(&self) -> Option<String> {
        let share = self.plan.team.shares.iter().flat_map(|it| {
            ["omp2gpu_launch *launch".into(), format!("int {}", it.thread), "int team_size".into()]
        });
        let params = share.chain(self.passed().map(|input| parameter(self.plan, input)));
        Some(format!("static {}", signature(&self.inner_name()?, params)))
    }

    /// `None` if the user's code calls the launcher itself.
    fn inner_name(&self) -> Option<String> {
        match (&self.plan.team.shares, self.plan.arrival) {
            (Some(_), _) => Some(format!("{}_share", self.plan.name)),
            (None, Arrival::Alone) => None,
            (None, _) => Some(format!("{}_by_leader", self.plan.name)),
        }
    }

    /// The call site's inputs, and the `threadprivate` ones that each thread must fetch itself.
    fn passed(&self) -> impl Iterator<Item = &Input> {
        let fetched = self
            .plan
            .inputs
            .iter()
            .filter(|it| self.is_own(it) && self.exports.value(it).is_some());
        self.plan.parameters().chain(fetched)
    }

    pub(super) fn is_own(&self, input: &Input) -> bool {
        self.plan.team.own_inputs.iter().any(|(name, _)| *name == input.name)
    }

    /// The clauses' values that are passed only because they had to be evaluated, or for the team.
    /// A thread that passes its own bounds may have no use for its number either.
    pub(super) fn idle_inputs(&self) -> Vec<String> {
        let team = &self.plan.team;
        let size = [&team.size.condition, &team.size.threads].into_iter().flatten().collect_vec();
        let chunk = self.static_share().and_then(|share| share.chunk.as_ref());
        let is_asked = team.promise.is_some() || team.size_name.is_some() && team.shares.is_none();
        let used = (size.iter().copied().filter(|_| is_asked))
            .chain(team.only_if.iter().chain(&team.most_threads).chain(chunk))
            .chain(team.ordered_chunk.iter().map(|(_, given)| given))
            .collect_vec();
        let is_clause =
            |it: &&Input| matches!(it.source, Source::Once(_)) || size.contains(&&it.name);
        let idle = self.plan.inputs.iter().filter(is_clause).filter(|it| !used.contains(&&it.name));
        let thread = team.shares.iter().filter(|it| it.share.is_none()).map(|it| &it.thread);
        idle.map(|input| &input.name).chain(thread).cloned().collect()
    }

    pub(super) fn team_size(&self) -> String {
        let Size { is_new, condition, threads } = &self.plan.team.size;
        let size = match is_new {
            true => format!("omp2gpu_next_team_size({})", threads.as_deref().unwrap_or("0")),
            false => "omp2gpu_team_size()".into(),
        };
        condition.as_ref().map_or(size.clone(), |condition| format!("({condition} ? {size} : 1)"))
    }

    pub(super) fn static_share(&self) -> Option<&Share> {
        self.plan.team.shares.as_ref()?.share.as_ref()
    }

    pub(super) fn share(&self) -> Option<Step> {
        let Share { trips, chunk, .. } = self.static_share()?;
        Some(Step::Share { trips: self.poly(trips), chunk: chunk.as_deref().unwrap_or("0").into() })
    }

    pub(super) fn work_of_team(&self) -> String {
        let work = self.poly(&self.plan.work.operations);
        let is_of_one = self.plan.team.shares.is_some() && self.static_share().is_none();
        if is_of_one { format!("(double)team_size * ({work})") } else { work }
    }

    pub(super) fn scheduled_axis(&self, threads: &Threads) -> Option<String> {
        let chunks = |(size, _): &(String, String)| {
            format!(".x = omp2gpu_div({}, {size}) + 1", self.poly(&threads.count))
        };
        let share = self.static_share().filter(|share| share.axis == Some(threads.axis));
        let share = share.map(|_| format!(".{} = thread_share.count", threads.axis.name()));
        share.or_else(|| self.plan.team.ordered_chunk.as_ref().map(chunks))
    }

    pub(super) fn promise(&self) -> Option<Promise> {
        let promise = self.plan.team.promise.as_ref()?;
        Some(Promise {
            team_size: self.team_size(),
            proof: promise.unless.iter().flat_map(|it| self.check(it)).collect(),
            is_by_clause: promise.is_by_clause.into(),
            has_runtime_schedule: promise.is_size_known.is_some(),
            is_size_known: (promise.is_size_known == Some(true)).into(),
        })
    }
}
