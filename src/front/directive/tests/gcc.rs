//! Crosses every compound directive with every clause, and compares with gcc.
//!
//! gcc prints a line for each leaf in its `original` dump, and adds the implied clauses in its
//! `gimple` dump. It departs from the specification in a few known ways, which `as_gcc` applies to
//! our split before the two are compared.

use std::collections::BTreeSet;
use std::process::{Command, Output};

use itertools::Itertools;

use super::super::name::{self, COMPOUNDS};
use super::super::{ClauseKind as C, Directive, LeafKind as L, Rule, parse};
use super::line;

/// `x` is the variable whose sharing is compared, and `i` the loop counter.
const SAMPLES: &str = "aligned(p:16) allocate(x)firstprivate(x) bind(thread) collapse(2) \
    copyin(t) default(shared) defaultmap(to:pointer) depend(in:c) device(0) dist_schedule(static) \
    filter(0) final(c) firstprivate(x) grainsize(2) has_device_addr(a) if(c) in_reduction(+:x) \
    is_device_ptr(p) lastprivate(x) linear(x) map(to:x) mergeable nogroup nontemporal(x) nowait \
    num_tasks(2) num_teams(2) num_threads(2) order(concurrent) ordered priority(1) private(x) \
    proc_bind(close) reduction(+:x) safelen(4) schedule(dynamic) shared(x) simdlen(4) \
    thread_limit(2) untied";

/// Newer than gcc 12 on these leaves, or clang's own.
const UNKNOWN_TO_GCC: &str = "device_type induction message ompx_attribute ompx_bare \
    ompx_dyn_cgroup_mem replayable safesync severity threadset transparent uses_allocators";

type Split = Vec<(String, BTreeSet<String>)>;

#[test]
fn every_clause_of_a_compound_has_a_sample() {
    let sampled = SAMPLES.split(' ').chain(UNKNOWN_TO_GCC.split(' ')).map(word).collect_vec();
    let leaves = COMPOUNDS.iter().flat_map(|text| &name::spelt(text).unwrap().leaves);
    for clause in leaves.flat_map(|leaf| leaf.clauses()) {
        assert!(sampled.contains(&clause.name()), "{clause:?}");
    }
}

#[test]
fn permitted_clauses_split_as_in_gcc() {
    let cases = cases().filter_map(|text| Some((parse(&line(&text), Some(b"i")).ok()?, text)));
    let (directives, texts): (Vec<_>, Vec<_>) = cases.filter(|(ours, _)| gcc_has(ours)).unzip();
    assert!(texts.len() > 500, "only {} cases", texts.len());
    let (original, gimple) = (dump(&texts, "original"), dump(&texts, "gimple"));
    let mut differences = Vec::new();
    for (ours, text, original, gimple) in itertools::izip!(&directives, &texts, original, gimple) {
        let (expected, found) = (as_gcc(ours), written(&original));
        if expected != found {
            differences.push(format!("{text}\n  ours {expected:?}\n  gcc  {found:?}"));
        }
        if !implied_clauses_agree(ours, text, &gimple) {
            differences.push(format!("{text}\n  implied in {gimple:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn refused_clauses_are_refused_by_gcc() {
    let texts = cases().filter(|text| parse(&line(text), Some(b"i")).is_err()).collect_vec();
    assert!(texts.len() > 500, "only {} cases", texts.len());
    let errors = String::from_utf8(gcc(&texts, &[]).stderr).unwrap();
    let lines = errors.lines().filter(|line| line.contains(" error: "));
    let refused: BTreeSet<&str> = lines.filter_map(|line| line.split(':').next()).collect();
    let accepted = texts.iter().enumerate().filter(|(n, _)| !refused.contains(&*format!("f{n}")));
    assert_eq!(accepted.map(|(_, text)| text).collect_vec(), [""; 0]);
}

fn cases() -> impl Iterator<Item = String> {
    let compounds = COMPOUNDS.into_iter().filter(|&name| name != "target loop");
    compounds.cartesian_product(SAMPLES.split(' ')).map(|(name, clause)| {
        // Only the counter may be linear with `distribute`, or lastprivate with `loop`.
        let wants_counter = (name.contains("distribute") && word(clause) == "linear")
            || (name.ends_with(" loop") && word(clause) == "lastprivate");
        format!("{name} {}", if wants_counter { clause.replace("(x", "(i") } else { clause.into() })
    })
}

/// Whether gcc 12 knows the clause on the leaves that get it.
fn gcc_has(ours: &Directive) -> bool {
    let leaves = |kind| {
        let holding =
            ours.leaves.iter().filter(|l| l.clauses.iter().any(|p| p.clause.kind == kind));
        holding.map(|leaf| leaf.kind).collect_vec()
    };
    let lacking = [(C::If, L::Teams), (C::Default, L::Target), (C::Priority, L::Target)];
    lacking.into_iter().all(|(clause, leaf)| leaves(clause) != [leaf])
}

/// Our written clauses, moved to where gcc's `original` dump has them.
fn as_gcc(ours: &Directive) -> Split {
    let mut leaves = ours.leaves.iter().map(|leaf| (leaf.kind, BTreeSet::new())).collect_vec();
    for (from, leaf) in ours.leaves.iter().enumerate() {
        for placed in leaf.clauses.iter().filter(|p| p.clause.kind == ours.clauses[p.source].kind) {
            for to in moved(ours, from, placed.clause.kind) {
                leaves[to].1.insert(placed.clause.kind.name().to_owned());
            }
        }
    }
    leaves.into_iter().map(|(kind, clauses)| (kind.name().to_owned(), clauses)).collect()
}

fn moved(ours: &Directive, from: usize, clause: C) -> Vec<usize> {
    let kinds = ours.leaves.iter().map(|leaf| leaf.kind).collect_vec();
    let outer = from.checked_sub(1).map(|outer| kinds[outer]);
    match (outer, kinds[from], clause) {
        (.., C::Collapse) => kinds.iter().positions(|leaf| leaf.permits(clause)).collect(),
        (_, L::Teams, C::If) => vec![],
        (Some(L::Teams), L::Distribute, C::Firstprivate | C::Allocate) => vec![from - 1],
        (
            Some(L::Parallel),
            L::For | L::Sections,
            C::Private | C::Firstprivate | C::Lastprivate | C::Reduction | C::Allocate,
        ) => vec![from - 1],
        _ => vec![from],
    }
}

/// The names of the clauses on each leaf, less those that gcc adds for itself.
fn written(leaves: &[String]) -> Split {
    let is_combined = leaves.iter().any(|leaf| word(leaf) == "parallel");
    let split = leaves.iter().map(|leaf| {
        let mut clauses: BTreeSet<String> = clauses(leaf).skip(1).map(|c| word(c).into()).collect();
        if is_combined && word(leaf) != "target" {
            clauses.remove("nowait");
        }
        if !clauses.contains("firstprivate") {
            clauses.remove("allocate");
        }
        if leaves.iter().any(|leaf| leaf.contains("in_reduction")) {
            clauses.remove("reduction");
        }
        if leaf.contains("tofrom:x") {
            clauses.remove("map");
        }
        (word(leaf).to_owned(), clauses)
    });
    split.collect()
}

/// `target` maps the variable exactly when we say so. Where a result needs it shared, gcc shares it
/// too, or has moved the clause to that leaf.
fn implied_clauses_agree(ours: &Directive, text: &str, gimple: &[String]) -> bool {
    let variable = if text.ends_with("(i)") { "i" } else { "x" };
    ours.leaves.iter().all(|leaf| {
        let by = |rules: &[Rule]| leaf.clauses.iter().any(|placed| rules.contains(&placed.rule));
        let theirs = gimple.iter().find(|line| word(line) == leaf.kind.name());
        let has = |before, after| {
            theirs.is_some_and(|line| line.contains(&format!("{before}{variable}{after}")))
        };
        if leaf.kind == L::Target {
            by(&[Rule::MapForLastprivate, Rule::MapForReduction, Rule::MapForInReduction])
                == has("tofrom:", " ")
        } else {
            !by(&[Rule::SharedForLastprivate, Rule::SharedForReduction])
                || ["shared(", "lastprivate(", "reduction(+:"]
                    .into_iter()
                    .any(|clause| has(clause, ")"))
        }
    })
}

/// For each directive, the leaves in one of gcc's dumps.
fn dump(texts: &[String], pass: &str) -> Vec<Vec<String>> {
    let output = gcc(texts, &[&format!("-fdump-tree-{pass}=stdout")]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let dump = String::from_utf8(output.stdout).unwrap();
    let functions = dump.split("begin ();").skip(1).map(|function| {
        let leaves = function.lines().filter_map(|line| line.trim().strip_prefix("#pragma omp "));
        leaves.filter(|leaf| word(leaf) != "section").map(String::from).collect_vec()
    });
    let functions = functions.collect_vec();
    assert_eq!(functions.len(), texts.len());
    functions
}

/// Compiles a function for each directive; its messages begin with the function's name.
fn gcc(texts: &[String], flags: &[&str]) -> Output {
    let functions = texts.iter().enumerate().map(|(n, text)| {
        let body = if text.contains("sections") { "{ use(); }" } else { LOOPS };
        // gcc spells out `shared` only for locals, which an orphaned loop may not privatize.
        let is_orphaned = matches!(word(text), "for" | "distribute");
        let locals = if is_orphaned { "j" } else { "i, j, x = 0" };
        let head = format!("void f{n}(int c, int *p) {{ int a[4], {locals}; begin();");
        format!("#line 1 \"f{n}\"\n{head}\n#pragma omp {text}\n{body} }}\n")
    });
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, format!("{PRELUDE}{}", functions.format(""))).unwrap();
    let mut command = Command::new("gcc");
    command
        .env("LC_ALL", "C")
        .args(["-fopenmp", "-S", "-o", "/dev/null"])
        .args(flags)
        .arg(file.path());
    command.output().expect("gcc is installed")
}

const PRELUDE: &str = "void begin(void), use(void); int i, t, x;\n#pragma omp threadprivate(t)\n";
const LOOPS: &str = "for (i = 0; i < 8; i++) for (j = 0; j < 8; j++) use();";

/// Splits at the spaces outside parentheses.
fn clauses(leaf: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    leaf.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ' ' && depth == 0
    })
}

fn word(text: &str) -> &str {
    text.split(['(', ' ']).next().unwrap()
}
