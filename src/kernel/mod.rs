//! Turns a loop into a checked kernel plan, or a refusal. Nothing here knows a dialect.
//!
//! `checks` refuses what has no device form. `roles` decides what each outer variable becomes, and
//! `memory` what happens to the data behind them. `schedule` lays the loops on the grid, `lower`
//! rewrites the code, and `assemble` puts kernels and launcher together. `serial` adds what a loop
//! without a pragma must prove.

#[allow(clippy::wildcard_enum_match_arm, reason = "it builds code, and decides nothing")]
mod assemble;
mod caches;
mod checks;
mod deferred;
mod elision;
mod flows;
mod fusion;
pub mod in_place;
#[allow(clippy::wildcard_enum_match_arm, reason = "it builds code, and decides nothing")]
pub mod ir;
#[allow(clippy::wildcard_enum_match_arm, reason = "it builds code, and decides nothing")]
mod lower;
pub mod math;
mod memory;
mod merges;
pub mod module;
pub mod names;
mod nest;
pub mod numbers;
mod ordering;
pub mod plan;
mod roles;
mod schedule;
mod serial;
mod target;
pub mod team;
mod team_state;
mod thread_number;
mod tracing;
mod wording;

pub use lower::number;
pub use schedule::cost::Faster;
pub use schedule::{Rank, Tuning};

use std::cell::LazyCell;
use std::cmp::Reverse;

use itertools::Itertools;

use crate::analysis::facts::Facts;
use crate::analysis::sites::Site;
use crate::analysis::symbolic::{Setting, Tests};
use crate::analysis::threads::Threads;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::codes::loops as codes;
use crate::ir::Order;
use crate::passes;
use crate::source::SourceMap;
use memory::{Memory, Probes, Requirements};
use module::ModuleBuilder;
use nest::Nest;
use plan::Plan;
use roles::{Placement, Role, Roles};
use schedule::Mapping;

/// Why a loop stays on the CPU.
pub type Refusal = Box<Diagnostic>;

pub struct Planner<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub threads: &'a Threads,
    pub sources: &'a SourceMap,
    pub tuning: Tuning,
    /// A group can have several threads, and memory that they share.
    pub has_groups: bool,
    /// What the tables among a kernel's arguments may take.
    pub argument_table_bytes: i128,
    /// Kernels gain from being told that an array is aligned.
    pub loads_vectors: bool,
    /// Plans also say whether their loops could run as they are written.
    pub tries_in_place: bool,
    /// Each iteration may get a stream of random numbers of its own.
    pub has_random_streams: bool,
    /// With this seed, rewrites are drawn at random and kept whenever they are proven.
    pub shuffle: Option<u64>,
    pub log: &'p passes::Log,
}

impl<'p> Planner<'_, 'p> {
    /// Plans a launcher called `name`. Its kernels go into `builder`, which a refusal leaves as it was.
    pub fn plan(
        &self,
        site: &Site<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Result<Plan, Refusal> {
        let (mut outcome, mut latest) = (self.plan_best(site, name, builder), site.clone());
        for passes in [passes::ENABLING, passes::SPECULATIVE] {
            if outcome.is_ok() || site.serial.is_some() {
                break;
            }
            if let Some(form) = self.rewriter(&latest).run(passes) {
                latest = site.with_form(form);
                outcome = self.plan_best(&latest, name, builder);
            }
        }
        outcome.or_else(|refusal| {
            let is_unproven = refusal.code == &codes::FIXED_SCHEDULE;
            let form = is_unproven.then(|| self.rewriter(&latest).run(passes::TESTING)).flatten();
            form.and_then(|it| self.plan_best(&site.with_form(it), name, builder).ok())
                .ok_or(refusal)
        })
    }

    /// Plans the site as it is, unless a rewritten form of it maps better.
    fn plan_best(
        &self,
        site: &Site<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Result<Plan, Refusal> {
        let mut better = self.better_forms(site).into_iter();
        let plan = better.find_map(|(_, other)| self.plan_as_it_is(&other, name, builder).ok());
        plan.map_or_else(|| self.plan_as_it_is(site, name, builder), Ok)
    }

    /// The rewritten forms that map better than the site as it is, the best first.
    fn better_forms(&self, site: &Site<'p>) -> Vec<(Rank, Site<'p>)> {
        // Directives on the user's own loops are worth more than a faster form.
        if site.serial.is_some() || self.tries_in_place {
            return Vec::new();
        }
        let (context, own) = (self.rewriter(site), LazyCell::new(|| self.rank(site)));
        if let Some(seed) = self.shuffle {
            let other =
                context.shuffled(seed).filter(|_| own.is_some()).map(|it| site.with_form(it));
            return other.into_iter().filter_map(|it| Some((self.rank(&it)?, it))).collect();
        }
        let ranked = |form: crate::ir::Valid<'p>| {
            let (own, other) = ((*own)?, site.with_form(form));
            let is_better = |rank: &Rank| match form.get().history.contains(&passes::UNTILE) {
                true => rank.is_no_worse_than_tiled(own),
                false => *rank > own,
            };
            Some((self.rank(&other).filter(is_better)?, other))
        };
        let history = |form: &crate::ir::Valid| form.get().history.clone();
        let recipes = passes::NORMALISING.iter();
        let forms =
            recipes.filter_map(|it| context.run_pipeline(it)).unique_by(history).collect_vec();
        let product = context.run_pipeline(passes::TOWARDS_PRODUCT);
        let product = product.filter(|it| !forms.iter().map(history).contains(&history(it)));
        let product = product.and_then(ranked).filter(|(rank, _)| rank.is_product);
        let preference = |(rank, site): &(Rank, Site)| {
            (Reverse(*rank), site.form.map(|it| it.get().history.len()))
        };
        let ranked = forms.iter().copied().filter_map(ranked).chain(product);
        let mut better = ranked.sorted_by_key(preference).collect_vec();
        let last = self.last_forms(site, better.first().map_or(site, |(_, it)| it));
        let gains = |other: Site<'p>| {
            let best = better.first().map(|(rank, _)| *rank).or(*own)?;
            Some((self.rank(&other).filter(|rank| *rank > best)?, other))
        };
        let last = last.into_iter().filter_map(gains).min_by_key(preference);
        better.splice(..0, last);
        better
    }

    /// Plans a serial loop together with the `members` inside it, unless they map better alone.
    pub fn plan_region(
        &self,
        site: &Site<'p>,
        members: &[&Site<'p>],
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Option<Plan> {
        let alone = LazyCell::new(|| members.iter().map(|it| self.rank(it)).collect_vec());
        let forms = self.rewriter(site).region_forms().map(|it| site.with_form(it)).collect_vec();
        let is_erased = |it: &&Site| {
            it.form.is_some_and(|it| it.get().history.last() == Some(&passes::ERASE_TEAM))
        };
        let products = forms.iter().filter(is_erased).flat_map(|it| self.products_of(it));
        let variants = forms.iter().flat_map(|whole| {
            let raised = self.rewriter(whole).run_pipeline(passes::REGION_BODY);
            let raised = raised.filter(|it| it.get().order != Order::Wavefront);
            let raised = raised.map(|it| site.with_form(it));
            raised.into_iter().chain(self.last_forms(site, whole)).chain([whole.clone()])
        });
        products.chain(variants).find_map(|whole| {
            let rank = self.rank(&whole)?;
            let gains = match alone.iter().copied().collect::<Option<Vec<_>>>() {
                Some(ranks) => {
                    !self.tries_in_place
                        && whole.form.is_some_and(|it| it.get().order != Order::Wavefront)
                        && ranks.iter().all(|it| rank.can_replace(*it))
                }
                None => true,
            };
            let plan = gains.then(|| self.plan_as_it_is(&whole, name, builder).ok())??;
            // What the loops share and use in turn was never meant to be `private`.
            Some(Plan { warnings: Vec::new(), ..plan })
        })
    }

    fn products_of(&self, region: &Site<'p>) -> Vec<Site<'p>> {
        let context = self.rewriter(region);
        let forms = passes::REGION_PRODUCTS.iter().filter_map(|it| context.run_pipeline(it));
        let sites = forms.map(|it| region.with_form(it));
        sites.filter(|it| self.rank(it).is_some_and(|it| it.is_product)).collect()
    }

    /// `site` is the `written` loop, or a form of it.
    fn last_forms(&self, written: &Site<'p>, site: &Site<'p>) -> Vec<Site<'p>> {
        if site.form.is_some_and(|it| it.get().order == Order::Wavefront) {
            return Vec::new();
        }
        let mut context = self.rewriter(site);
        if context.has_outer_work_arrays() {
            let dead = |nest| with_memory(&nest, Placement::Fastest, |it| Ok(it.dead_arrays()));
            context.scratch = self.nest(written).and_then(dead).unwrap_or_default();
        }
        let forms = passes::LAST.iter().filter_map(|passes| context.run(*passes));
        // A block can share the loop that drains an array only while that array is there.
        let forms = forms.filter(|it| {
            it.get().history.last() != Some(&passes::DRAIN) || !self.suits_blocks(site)
        });
        forms.unique_by(|it| &it.get().history).map(|it| site.with_form(it)).collect()
    }

    fn suits_blocks(&self, site: &Site<'p>) -> bool {
        let has_mapping = |memory: Memory| {
            let caches = caches::Caches::plan(&memory, self.has_groups);
            let plain = schedule::choose(&memory, false, self.tuning, &caches);
            Ok(schedule::per_block::choose(&memory, &plain, &caches, self.tuning).is_some())
        };
        self.nest(site)
            .and_then(|nest| with_memory(&nest, Placement::Fastest, has_mapping))
            .unwrap_or(false)
    }

    fn rewriter<'s>(&'s self, site: &'s Site<'p>) -> passes::Context<'s, 'p> {
        let may_reorder_sums = self.tuning == Tuning::TilesAndLanes;
        passes::Context {
            may_reorder_sums,
            has_random_streams: self.has_random_streams,
            ..passes::Context::new(self.facts, site, self.log)
        }
    }

    /// `None` if it is refused, or if the order of its iterations shows.
    pub fn rank(&self, site: &Site<'p>) -> Option<Rank> {
        let rank = |memory: Memory| {
            let caches = caches::Caches::plan(&memory, self.has_groups);
            Ok((!memory.shows_order()).then(|| Rank::of(&memory, self.tuning, &caches)))
        };
        let outcome = self.nest(site).and_then(|nest| with_memory(&nest, Placement::Fastest, rank));
        self.log.note(site.pragma(), || match &outcome {
            Ok(Some(rank)) => format!("{} it has {rank:?}", history(site)),
            Ok(None) => format!("{} the order of its iterations shows", history(site)),
            Err(refusal) => format!("{} {}", history(site), refusal.message),
        });
        outcome.ok()?
    }

    fn nest<'s>(&'s self, site: &'s Site<'p>) -> Result<Nest<'s, 'p>, Refusal> {
        checks::check_site(site)?;
        target::check_site(self.facts.program, site)?;
        let nest = Nest::new(self.facts, self.threads, self.sources, site, self.log)?;
        checks::check_code(&nest)?;
        team_state::check(&nest)?;
        target::check_queries(&nest)?;
        Ok(nest)
    }

    fn plan_as_it_is(
        &self,
        site: &Site<'p>,
        name: &str,
        builder: &mut ModuleBuilder,
    ) -> Result<Plan, Refusal> {
        let nest = self.nest(site)?;
        let mut attempt = |placement| {
            builder.attempt(|builder| {
                with_memory(&nest, placement, |memory| plan_kernels(memory, name, self, builder))
            })
        };
        // A pointer cannot lead into two kinds of memory, so each attempt has fewer kinds.
        [Placement::NoTables, Placement::Global].into_iter().fold(
            attempt(Placement::Fastest),
            |outcome, placement| {
                outcome.or_else(|refusal: Refusal| {
                    if refusal.code == &codes::POINTERS { attempt(placement) } else { Err(refusal) }
                })
            },
        )
    }
}

fn history(site: &Site) -> String {
    site.form
        .map_or("as written,".into(), |it| format!("after {},", it.get().history.join(" and ")))
}

fn with_memory<T>(
    nest: &Nest,
    placement: Placement,
    then: impl FnOnce(Memory) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let roles = roles::assign(nest, placement)?;
    checks::check_reduction_code(nest, &roles)?;
    let probes = Probes::new(nest, &roles);
    let trace = tracing::evaluate(nest, &roles, setting(nest, &roles, &probes))?;
    checks::check_trace(nest, &trace)?;
    then(Memory::plan(nest, &roles, &trace, &probes)?)
}

fn plan_kernels(
    mut memory: Memory,
    name: &str,
    planner: &Planner,
    builder: &mut ModuleBuilder,
) -> Result<Plan, Refusal> {
    let Memory { nest, roles, .. } = memory;
    if let Some(serial) = nest.site.serial {
        return serial::plan(memory, serial, planner, name, builder);
    }
    let log = deferred::measure(nest, &memory);
    let follows_order = !roles
        .with_role(|role| matches!(role, Role::Selected | Role::Scanned(_) | Role::Linear(_)))
        .is_empty()
        || roles.folds_in_order
        || memory.running.adding.is_some()
        || memory.scheduled_depth() > 1
        || target::asks_about_teams(nest);
    let has_one_level = follows_order || memory.sharing.ordered_chunk.is_some();
    let in_order = has_one_level || log.goes_on();
    let follows_team = in_order || memory.sharing.keeps_order();
    checks::check_last_values(nest, roles, follows_team)?;
    let has_long_double = lower::uses_long_double(nest);
    let has_odd_types = has_long_double || lower::uses_bit_fields(nest);
    let is_plain = log.width > 0 || has_odd_types || follows_team;
    let tuning = if is_plain { Tuning::Nothing } else { planner.tuning };
    let mut caches = caches::Caches::plan(&memory, planner.has_groups);
    memory.required.extend(Requirements::of_no_alias(caches.blind_spots(&memory)));
    let numbered =
        (in_order && !has_one_level).then(|| schedule::choose_numbered(&memory, &caches));
    let mapping =
        numbered.flatten().unwrap_or_else(|| schedule::choose(&memory, in_order, tuning, &caches));
    let loads_vectors = planner.loads_vectors && tuning != Tuning::Nothing;
    let mapping = Mapping { loads_vectors, ..mapping };
    let may_divide = tuning != Tuning::Nothing && !planner.tries_in_place && !memory.is_wavefront();
    let parts = may_divide.then(|| schedule::fission(&memory, &mapping, &caches)).flatten();
    let in_turn = |parts: Vec<Mapping>| {
        builder.attempt(|builder| {
            let lowerer = lower::Lowerer::new(&memory, &parts[0], &log, &caches, &[], builder);
            assemble::plan_in_turn(lowerer?, &parts, name)
        })
    };
    if let Some(Ok(plan)) = parts.map(in_turn) {
        return Ok(plan);
    }
    caches.add_tables(&memory, &mapping, planner.argument_table_bytes);
    let mut assemble = |mapping: &_, interleaved: &[_]| {
        builder.attempt(|builder| {
            let lowerer =
                lower::Lowerer::new(&memory, mapping, &log, &caches, interleaved, builder);
            assemble::plan(lowerer?, name)
        })
    };
    // A block's arrays and interleaved ones are more kinds of memory, which a pointer may be unable
    // to lead into. A block has one copy of each array, so it interleaves none.
    let blocks = (!follows_team && !has_odd_types && !memory.is_wavefront())
        .then(|| schedule::per_block::choose(&memory, &mapping, &caches, planner.tuning));
    let reordered = || {
        let is_free = tuning != Tuning::Nothing && !memory.is_wavefront();
        let last = is_free.then(|| schedule::reordering(&memory, &mapping, &caches))??;
        Some(Mapping { tuned: [&mapping.tuned[..], &[last]].concat(), ..mapping.clone() })
    };
    let blocks = blocks.flatten();
    let swept = may_divide.then(|| schedule::sweeping(&memory, &mapping, blocks.as_ref(), &caches));
    let faster = (swept.flatten())
        .and_then(|it| assemble(&it, &memory.interleaved()).or_else(|_| assemble(&it, &[])).ok())
        .or_else(|| assemble(&Mapping { tuned: vec![blocks?], ..mapping.clone() }, &[]).ok())
        .or_else(|| {
            let interleaved = Some(memory.interleaved()).filter(|it| !it.is_empty())?;
            assemble(&mapping, &interleaved).ok()
        })
        .or_else(|| assemble(&reordered()?, &[]).ok());
    // A tuned kernel that cannot be lowered must not cost the loop its plain one.
    let plan = faster.map_or_else(|| assemble(&mapping, &[]), Ok).or_else(|refusal: Refusal| {
        let is_final = refusal.code != &codes::POINTERS || roles.placement == Placement::Global;
        let plain = (is_final && !mapping.tuned.is_empty())
            .then(|| Mapping { tuned: Vec::new(), ..mapping.clone() });
        plain.and_then(|it| assemble(&it, &[]).ok()).ok_or(refusal)
    })?;
    planner.log.note(nest.site.pragma(), || {
        format!("it runs {} with {}", history(nest.site), plan.mapping)
    });
    if has_long_double {
        return Ok(plan);
    }
    let is_as_written = planner.tries_in_place && nest.site.form.is_none();
    let in_place = is_as_written.then(|| plan_in_place(&plan, &memory)).flatten();
    let guarded = is_as_written.then(|| in_place::guarded::find(&plan, &memory)).flatten();
    Ok(Plan { in_place, guarded, verbatim: in_place::verbatim::find(&plan, &memory), ..plan })
}

/// Array sections spell constants by name, so that they stay right when a constant is edited.
fn plan_in_place(plan: &Plan, memory: &Memory) -> Option<in_place::InPlace> {
    let Memory { nest, roles, probes, .. } = *memory;
    let setting = Setting {
        folds_constants: false,
        tests: Tests::OfConstants,
        ..setting(nest, roles, probes)
    };
    let trace = tracing::evaluate(nest, roles, setting).ok()?;
    checks::check_trace(nest, &trace).ok()?;
    in_place::find(plan, memory, &Memory::plan(nest, roles, &trace, probes).ok()?)
}

fn setting(nest: &Nest, roles: &Roles, probes: &Probes) -> Setting {
    let mut in_memory = roles.with_role(|role| matches!(role, Role::Memory | Role::Table));
    in_memory.retain(|var| nest.program[*var].ty.is_scalar());
    let linear = roles.vars.iter().filter_map(|(var, variable)| {
        if let Role::Linear(step) = variable.role { Some((*var, step.cloned())) } else { None }
    });
    Setting {
        skims_calls: false,
        folds_constants: true,
        tests: Tests::Any,
        private: roles.with_role(|role| {
            matches!(
                role,
                Role::Private
                    | Role::Reduced(_)
                    | Role::Scanned(_)
                    | Role::Running(_)
                    | Role::Selected
            )
        }),
        in_memory,
        given: nest.given.iter().map(|expr| expr.id).collect(),
        thread_ids: nest
            .threads
            .ids
            .iter()
            .copied()
            .filter(|var| nest.site.is_thread_owned(nest.program, *var))
            .collect(),
        linear: linear.collect(),
        probes: probes.exprs.clone(),
        ..Setting::default()
    }
}
