//! Which clauses a directive may and must have.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::name::Name;
use super::text::{Text, alternatives, closest};
use super::{Argument, Clause, ClauseKind as C, Leaf, LeafKind as L, MapType};
use crate::diagnostic::{Diagnostic, codes::directive as codes};

type Result<T = ()> = std::result::Result<T, Diagnostic>;

/// A leaf may have at most one clause of each group.
const EXCLUSIVE: &[&[C]] = &[
    &[C::Read, C::Write, C::Update],
    &[C::Read, C::Write, C::Capture],
    &[C::SeqCst, C::AcqRel, C::Acquire, C::Release, C::Relaxed],
    &[C::For, C::Parallel, C::Sections, C::Taskgroup],
    &[C::Inclusive, C::Exclusive, C::InitComplete],
    &[C::Grainsize, C::NumTasks],
    &[C::Nogroup, C::Reduction],
    &[C::Inbranch, C::Notinbranch],
    &[C::Full, C::Partial],
];

/// The clauses that may make a private copy of an item.
pub(super) const PRIVATIZING: &[C] = &[
    C::Private,
    C::Firstprivate,
    C::Lastprivate,
    C::Linear,
    C::Reduction,
    C::InReduction,
    C::TaskReduction,
    C::Induction,
];

/// The kind of the clause whose name is at `at`, if the directive permits it.
pub(super) fn clause_kind(text: Text, on: &Name, at: usize) -> Result<C> {
    let (word, tokens) = (text.token(at), at..at + 1);
    let Some(kind) = C::named(&word) else {
        let problem =
            text.problem(&codes::UNKNOWN_CLAUSE, &tokens, format!("unknown clause `{word}`"));
        return Err(problem.with_help(permitted_instead(on, &word)));
    };
    let help = match ban(on, kind) {
        _ if !on.permits(kind) => where_permitted(kind),
        Some(reason) => reason.to_owned(),
        None => return Ok(kind),
    };
    let message = format!("`{word}` is not allowed on `{}`", on.spelling);
    Err(text.problem(&codes::MISPLACED_CLAUSE, &tokens, message).with_help(help))
}

/// Checks what can be judged only once the clauses stand on their leaves.
pub(super) fn check(text: Text, leaves: &[Leaf], name_end: usize) -> Result {
    for leaf in leaves {
        let clauses = leaf.clauses.iter().map(|placed| &placed.clause).collect_vec();
        check_required(text, leaf.kind, &clauses, name_end)?;
        check_exclusive(text, &clauses)?;
        check_sharing(text, leaf.kind, &clauses)?;
        clauses.iter().try_for_each(|clause| check_map_type(text, leaf.kind, clause))?;
    }
    Ok(())
}

/// Why a compound refuses a clause that one of its leaves permits.
pub(super) fn ban(on: &Name, clause: C) -> Option<&'static str> {
    let has = |leaf| on.leaves.contains(&leaf);
    Some(match clause {
        C::Nowait if !on.leaves[0].permits(clause) => {
            "Remove it: the threads always meet at the end of `parallel`."
        }
        C::Copyin if has(L::Target) => "Remove it: a `target` region has no threadprivate data.",
        C::Ordered if has(L::Distribute) => "Remove it: teams cannot wait for one another.",
        C::Linear if has(L::Distribute) && !has(L::Simd) => {
            "Compute the variable from the loop counter instead."
        }
        C::InReduction if has(L::Parallel) && has(L::Taskloop) => {
            "Use `reduction`: a new team has no enclosing task group to take part in."
        }
        _ => return None,
    })
}

fn permitted_instead(on: &Name, word: &str) -> String {
    let is_permitted = |kind: &&C| on.permits(**kind) && ban(on, **kind).is_none();
    let permitted = C::ALL.iter().filter(is_permitted).map(|kind| kind.name()).collect_vec();
    match closest(word, &permitted) {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None if permitted.is_empty() => format!("`{}` takes no clauses.", on.spelling),
        None => format!("`{}` takes {}.", on.spelling, alternatives(&permitted)),
    }
}

fn where_permitted(clause: C) -> String {
    let leaves = L::ALL.iter().filter(|leaf| leaf.permits(clause)).map(|leaf| leaf.name());
    format!("Remove it, or move it to {}.", alternatives(&leaves.collect_vec()))
}

fn check_required(text: Text, leaf: L, clauses: &[&Clause], name_end: usize) -> Result {
    let one_of: &[C] = match leaf {
        L::TargetData => &[C::Map, C::UseDeviceAddr, C::UseDevicePtr],
        L::TargetEnterData | L::TargetExitData | L::DeclareMapper => &[C::Map],
        L::TargetUpdate => &[C::To, C::From],
        L::Cancel | L::CancellationPoint => &[C::Parallel, C::For, C::Sections, C::Taskgroup],
        L::DeclareVariant | L::BeginDeclareVariant => &[C::Match],
        L::Tile | L::Stripe => &[C::Sizes],
        L::Split => &[C::Counts],
        L::Scan | L::Depobj | L::Requires | L::Interop => leaf.clauses(),
        _ => return Ok(()),
    };
    if clauses.iter().any(|clause| one_of.contains(&clause.kind)) {
        return Ok(());
    }
    let names = one_of.iter().map(|kind| kind.name()).collect_vec();
    let message = format!("`{}` needs {}", leaf.name(), alternatives(&names));
    Err(text.problem(&codes::INCOMPLETE, &(1..name_end), message))
}

fn check_exclusive(text: Text, clauses: &[&Clause]) -> Result {
    let mut firsts: Vec<&Clause> = Vec::new();
    for &clause in clauses {
        let (kind, name) = (clause.kind, clause.kind.name());
        let excludes = |other: C| EXCLUSIVE.iter().any(|g| g.contains(&kind) && g.contains(&other));
        if let Some(first) = firsts.iter().find(|first| first.kind == kind) {
            if !kind.spec().repeats {
                return Err(conflict(text, first, clause, format!("`{name}` is given twice")));
            }
        } else if let Some(other) = firsts.iter().find(|other| excludes(other.kind)) {
            let message = format!("`{name}` cannot go with `{}`", other.kind.name());
            return Err(conflict(text, other, clause, message));
        } else {
            firsts.push(clause);
        }
    }
    Ok(())
}

fn conflict(text: Text, first: &Clause, second: &Clause, message: String) -> Diagnostic {
    text.problem(&codes::CONFLICTING_CLAUSES, &second.tokens, message)
        .with_related(text.span(&first.tokens), "the other clause")
}

fn check_sharing(text: Text, leaf: L, clauses: &[&Clause]) -> Result {
    let is_sharing =
        |clause: &&&Clause| clause.kind == C::Shared || PRIVATIZING.contains(&clause.kind);
    let mut seen: FxHashMap<String, &Clause> = FxHashMap::default();
    for &clause in clauses.iter().filter(is_sharing) {
        for item in clause.items() {
            let name = text.spell(&item.tokens);
            match seen.insert(name.clone(), clause) {
                Some(other) if !may_share_item(leaf, other.kind, clause.kind) => {
                    let (first, second, leaf) =
                        (other.kind.name(), clause.kind.name(), leaf.name());
                    let message = format!("`{name}` is both `{first}` and `{second}` on `{leaf}`");
                    return Err(text
                        .problem(&codes::CONFLICTING_SHARING, &item.tokens, message)
                        .with_related(text.span(&other.tokens), "the other clause"));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn may_share_item(leaf: L, first: C, second: C) -> bool {
    match (first, second) {
        (C::Firstprivate, C::Lastprivate) | (C::Lastprivate, C::Firstprivate) => {
            leaf != L::Distribute
        }
        // Clang lets these repeat an item.
        (C::Shared | C::Private | C::Firstprivate | C::Lastprivate, _) => first == second,
        _ => false,
    }
}

fn check_map_type(text: Text, leaf: L, clause: &Clause) -> Result {
    use MapType::*;
    let Argument::Map { map_type, .. } = clause.argument else { return Ok(()) };
    let help = match (leaf, map_type) {
        (L::TargetEnterData, From | Release | Delete) => "Write `to` or `alloc`.",
        (L::TargetExitData, To) => "Write `from`, `release` or `delete`.",
        (L::Target | L::TargetData, Release | Delete) => "Write `to`, `from`, `tofrom` or `alloc`.",
        _ => return Ok(()),
    };
    let message = format!("`{}` does not take the map type `{}`", leaf.name(), map_type.name());
    Err(text.problem(&codes::BAD_MODIFIER, &clause.tokens, message).with_help(help))
}
