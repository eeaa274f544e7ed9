//! Places each clause on the leaves of its directive, by OpenMP 5.2 section 17.2.
//!
//! Most clauses go to the only, every, the innermost or the outermost leaf that permits them; the
//! table of clauses says which. A data-sharing clause also needs its item to reach the leaf that
//! makes the copy, so it implies `shared` on a `parallel` or `teams` further out, and `map` on a
//! `target`. A directive-name modifier first narrows the leaves to those that it names.
//! `allocate` follows the private copies, so it is placed last.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::clause::Placement;
use super::legality::PRIVATIZING;
use super::name::{self, Name};
use super::text::{Text, alternatives};
use super::{
    Argument, Clause, ClauseKind as C, Item, Leaf, LeafKind as L, MapType, Modifier, PlacedClause,
    Rule, list,
};
use crate::diagnostic::{Diagnostic, codes::directive as codes};

type Result<T = ()> = std::result::Result<T, Diagnostic>;

pub(super) fn leaves(
    text: Text,
    name: &Name,
    clauses: &[Clause],
    counter: Option<&[u8]>,
) -> Result<Vec<Leaf>> {
    let scope = |clause: &Clause| {
        let named = clause.only_on.and_then(name::spelt).and_then(|part| name.find(part));
        named.unwrap_or(0..name.leaves.len())
    };
    let sources = clauses.iter().enumerate();
    let sources = sources.map(|(index, clause)| Source { clause, index, scope: scope(clause) });
    let sources = sources.sorted_by_key(|source| source.clause.kind == C::Allocate).collect_vec();
    let leaves = name.leaves.iter().map(|&kind| Leaf { kind, clauses: Vec::new() }).collect();
    let mut engine = Engine { text, counter, leaves, listed: FxHashSet::default() };
    sources.iter().for_each(|source| engine.note(source));
    sources.iter().try_for_each(|source| engine.place(source))?;
    Ok(engine.leaves)
}

/// A written clause, or one that it stands for, and the leaves that it may reach.
struct Source<'a> {
    clause: &'a Clause,
    index: usize,
    scope: Range<usize>,
}

struct Engine<'a> {
    text: Text<'a>,
    counter: Option<&'a [u8]>,
    leaves: Vec<Leaf>,
    /// Each kind of clause, leaf that it may reach, and variable that it names.
    listed: FxHashSet<(C, usize, String)>,
}

impl Engine<'_> {
    fn note(&mut self, source: &Source) {
        for (at, item) in source.scope.clone().cartesian_product(source.clause.items()) {
            self.listed.insert((source.clause.kind, at, list::root(self.text, item)));
        }
    }

    fn place(&mut self, source: &Source) -> Result {
        let all = self.permitting(source);
        let (outermost, innermost) =
            (&all[..all.len().min(1)], &all[all.len().saturating_sub(1)..]);
        match source.clause.kind.spec().placement {
            Placement::Only | Placement::Every => self.put(source, &all, Rule::EveryLeaf),
            Placement::Innermost => self.put(source, innermost, Rule::Innermost),
            Placement::Outermost => self.put(source, outermost, Rule::Outermost),
            Placement::Once => self.put(source, innermost, Rule::WholeConstruct),
            Placement::Default => self.default(source, all),
            Placement::Firstprivate => self.firstprivate(source),
            Placement::Lastprivate => self.lastprivate(source, Rule::EveryLeaf),
            Placement::Reduction => self.reduction(source)?,
            Placement::InReduction => self.in_reduction(source, &all),
            Placement::Linear => self.linear(source, innermost),
            Placement::Allocate => self.allocate(source)?,
        }
        Ok(())
    }

    /// Only OpenMP 6.0 lets `target` have it, so a compound of 5.2 keeps its meaning.
    fn default(&mut self, source: &Source, mut leaves: Vec<usize>) {
        if leaves.len() > 1 {
            leaves.retain(|&at| self.leaves[at].kind != L::Target);
        }
        self.put(source, &leaves, Rule::EveryLeaf);
    }

    fn firstprivate(&mut self, source: &Source) {
        for at in self.permitting(source) {
            let is_copied_further_in = match self.leaves[at].kind {
                L::Teams => self.has(source, &[L::Distribute]),
                L::Parallel => self.has(source, &[L::For, L::Sections, L::Taskloop]),
                _ => false,
            };
            if is_copied_further_in {
                self.share(source, at, Rule::SharedForFirstprivate);
            } else if self.leaves[at].kind == L::Target && source.scope.len() > 1 {
                let mapped = [C::Map, C::Lastprivate, C::Linear, C::InReduction];
                let items = self.unlisted(source, at, &mapped);
                self.put_items(source, at, items, Rule::Firstprivate);
            } else {
                self.put(source, &[at], Rule::Firstprivate);
            }
        }
    }

    fn lastprivate(&mut self, source: &Source, rule: Rule) {
        self.put(source, &self.permitting(source), rule);

        for at in source.scope.clone() {
            match self.leaves[at].kind {
                L::Parallel | L::Teams => self.share(source, at, Rule::SharedForLastprivate),
                L::Target => self.map(source, at, Rule::MapForLastprivate),
                _ => {}
            }
        }
    }

    fn reduction(&mut self, source: &Source) -> Result {
        let (sharing, reducing): (Vec<usize>, Vec<usize>) =
            self.permitting(source).into_iter().partition(|&at| match self.leaves[at].kind {
                L::Parallel => self.has(source, &[L::For, L::Sections, L::Loop, L::Taskloop]),
                L::Teams => self.has(source, &[L::Loop]),
                _ => false,
            });
        let task = self.modified(
            source,
            "task",
            &reducing,
            &[L::Parallel, L::For, L::Sections, L::Scope],
        )?;
        let inscan = self.modified(source, "inscan", &reducing, &[L::For, L::Simd])?;
        for at in reducing {
            let mut clause = source.clause.clone();
            clause.modifiers.retain(|modifier| match modifier.name {
                "task" => task.last() == Some(&at),
                "inscan" => inscan.contains(&at),
                _ => true,
            });
            self.push(source, at, clause, self.reason(source, Rule::Reduction));
        }
        for at in sharing {
            self.share(source, at, Rule::SharedForReduction);
        }
        if self.leaves[source.scope.start].kind == L::Target {
            self.map(source, source.scope.start, Rule::MapForReduction);
        }
        Ok(())
    }

    /// Those of `leaves` that accept a modifier of `reduction`. If it is written there must be one.
    fn modified(
        &self,
        source: &Source,
        name: &str,
        leaves: &[usize],
        by: &[L],
    ) -> Result<Vec<usize>> {
        let accepting = leaves.iter().copied().filter(|&at| by.contains(&self.leaves[at].kind));
        let accepting = accepting.collect_vec();
        if accepting.is_empty() && source.clause.has_modifier(name) {
            let message = format!("no leaf of this directive takes a reduction with `{name}`");
            let by = alternatives(&by.iter().map(|leaf| leaf.name()).collect_vec());
            let problem = self.text.problem(&codes::BAD_MODIFIER, &source.clause.tokens, message);
            return Err(problem.with_help(format!("Remove `{name}`, or reduce on {by}.")));
        }
        Ok(accepting)
    }

    fn in_reduction(&mut self, source: &Source, leaves: &[usize]) {
        self.put(source, leaves, Rule::OnlyLeaf);
        if self.leaves[source.scope.start].kind == L::Target {
            self.map(source, source.scope.start, Rule::MapForInReduction);
        }
    }

    /// To the leaves further out, an item is firstprivate and lastprivate; the counter of a `simd`
    /// loop, which the loop sets itself, is only lastprivate.
    fn linear(&mut self, source: &Source, innermost: &[usize]) {
        self.put(source, innermost, Rule::Innermost);
        let Some(&inner) = innermost.first() else { return };
        let is_counter = |item: &Item| {
            let name = self.text.tokens(&item.tokens);
            // With `distribute`, nothing but the counter may be linear.
            self.has(source, &[L::Distribute])
                || matches!(name, [name] if Some(&*name.text) == self.counter)
        };
        let is_simd = self.leaves[inner].kind == L::Simd;
        let all = source.clause.items();
        let carried =
            all.iter().filter(|item| !(is_simd && is_counter(item))).cloned().collect_vec();
        let outer =
            |clause| Source { clause, index: source.index, scope: source.scope.start..inner };
        let first = implied(source, C::Firstprivate, Argument::Items(carried));
        let last = implied(source, C::Lastprivate, Argument::Items(all.to_vec()));
        self.note(&outer(&first));
        self.firstprivate_for_linear(&outer(&first));
        self.lastprivate(&outer(&last), Rule::ImpliedByLinear);
    }

    /// The copy is made by a worksharing leaf or `taskloop`, so `parallel` shares the item.
    fn firstprivate_for_linear(&mut self, outer: &Source) {
        for at in self.permitting(outer) {
            match self.leaves[at].kind {
                L::Target => {}
                L::Parallel => self.share(outer, at, Rule::SharedForLinear),
                _ => {
                    self.put_items(outer, at, outer.clause.items().to_vec(), Rule::ImpliedByLinear)
                }
            }
        }
    }

    fn allocate(&mut self, source: &Source) -> Result {
        let mut unplaced = source.clause.items().to_vec();
        for at in source.scope.clone() {
            let placed = self.leaves[at].clauses.iter().map(|placed| &placed.clause);
            let copying = placed.filter(|clause| PRIVATIZING.contains(&clause.kind));
            let copied = copying.flat_map(Clause::items).map(|item| list::root(self.text, item));
            let copied: FxHashSet<String> = copied.collect();
            let is_copied = |item: &Item| copied.contains(&list::root(self.text, item));
            unplaced.retain(|item| !is_copied(item));
            if self.leaves[at].kind.permits(C::Allocate) {
                let mut items = source.clause.items().to_vec();
                items.retain(is_copied);
                self.put_items(source, at, items, Rule::Privatizing);
            }
        }
        unplaced.first().map_or(Ok(()), |item| {
            let name = self.text.spell(&item.tokens);
            let message = format!("`{name}` has no private copy to allocate");
            let problem = self.text.problem(&codes::BAD_ARGUMENT, &item.tokens, message);
            Err(problem.with_help(format!("Add `private({name})`, or take it out of `allocate`.")))
        })
    }

    /// Implies `shared` for the items' bases.
    fn share(&mut self, source: &Source, at: usize, rule: Rule) {
        // The rule for `firstprivate` has already decided for an item that is in both clauses.
        let is_last = source.clause.kind == C::Lastprivate;
        let decided: &[C] = if is_last { &[C::Shared, C::Firstprivate] } else { &[C::Shared] };
        let base =
            |item: Item| Item { tokens: item.base.clone(), base: item.base, sections: vec![] };
        let bases = self.unlisted(source, at, decided).into_iter().map(base);
        let bases = bases.unique_by(|item| self.text.spell(&item.tokens)).collect_vec();
        if !bases.is_empty() {
            self.push(source, at, implied(source, C::Shared, Argument::Items(bases)), rule);
        }
    }

    /// Implies `map(tofrom: ...)` for the items whose variable no written `map` names.
    fn map(&mut self, source: &Source, at: usize, rule: Rule) {
        let items = self.unlisted(source, at, &[C::Map]);
        if items.is_empty() {
            return;
        }
        let mut clause =
            implied(source, C::Map, Argument::Map { map_type: MapType::ToFrom, items });
        if rule == Rule::MapForInReduction {
            clause.modifiers.push(Modifier { name: "always", argument: None });
        }
        self.push(source, at, clause, rule);
    }

    fn put(&mut self, source: &Source, leaves: &[usize], rule: Rule) {
        let rule = self.reason(source, rule);
        for &at in leaves {
            self.push(source, at, source.clause.clone(), rule);
        }
    }

    /// Places the clause for some of its items.
    fn put_items(&mut self, source: &Source, at: usize, items: Vec<Item>, rule: Rule) {
        if !items.is_empty() {
            let clause = Clause { argument: Argument::Items(items), ..source.clause.clone() };
            self.push(source, at, clause, self.reason(source, rule));
        }
    }

    fn push(&mut self, source: &Source, at: usize, clause: Clause, rule: Rule) {
        self.leaves[at].clauses.push(PlacedClause { clause, rule, source: source.index });
    }

    /// `rule`, unless there was no choice for it to make.
    fn reason(&self, source: &Source, rule: Rule) -> Rule {
        match self.permitting(source).len() {
            _ if rule == Rule::ImpliedByLinear => rule,
            1 if source.clause.only_on.is_some() => Rule::Named,
            1 => Rule::OnlyLeaf,
            _ => rule,
        }
    }

    fn permitting(&self, source: &Source) -> Vec<usize> {
        source
            .scope
            .clone()
            .filter(|&at| self.leaves[at].kind.permits(source.clause.kind))
            .collect()
    }

    fn has(&self, source: &Source, kinds: &[L]) -> bool {
        self.leaves[source.scope.clone()].iter().any(|leaf| kinds.contains(&leaf.kind))
    }

    /// The items whose variable no clause of these kinds names for the leaf.
    fn unlisted(&self, source: &Source, at: usize, kinds: &[C]) -> Vec<Item> {
        let is_listed = |item: &Item| {
            kinds.iter().any(|&kind| self.listed.contains(&(kind, at, list::root(self.text, item))))
        };
        source.clause.items().iter().filter(|item| !is_listed(item)).cloned().collect()
    }
}

fn implied(source: &Source, kind: C, argument: Argument) -> Clause {
    Clause {
        kind,
        tokens: source.clause.tokens.clone(),
        only_on: None,
        modifiers: vec![],
        argument,
    }
}
