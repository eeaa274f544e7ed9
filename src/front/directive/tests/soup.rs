//! Whatever the tokens, parsing ends with a directive or a diagnostic.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::super::*;
use super::{line, uncommented};

const TOKENS: &str = "( ( ) ) [ ] { } , , : : :: ? ; . -> + < > >> 0 \"é\" ' \\ x i this operator \
    val step iterator task to source omp2gpu";

fn token() -> impl Strategy<Value = &'static str> {
    prop_oneof![
        4 => select(TOKENS.split(' ').collect_vec()),
        1 => select(ClauseKind::ALL).prop_map(ClauseKind::name),
        1 => select(LeafKind::ALL).prop_map(LeafKind::name),
    ]
}

fn check(text: &str) {
    let pragma = line(text);
    match parse(&pragma, Some(b"i")) {
        Ok(directive) => {
            let leaves = directive.leaves.iter().map(|leaf| leaf.kind).collect();
            assert_eq!(guess(&pragma), Some(Guess { leaves, association: directive.association }));
            assert_eq!(Explanation::of(&pragma, &directive).leaves.len(), directive.leaves.len());
        }
        Err(problem) => {
            assert!(pragma.site.contains(problem.span), "{problem:?}");
            assert_ne!(problem.message, "cannot parse this directive");
            assert!(guess(&pragma).is_none_or(|guess| !guess.leaves.is_empty()));
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn random_tokens(tokens in prop::collection::vec(token(), 0..12)) {
        check(&tokens.join(" "));
    }

    #[test]
    fn random_arguments(
        leaf in select(LeafKind::ALL),
        clause in any::<Index>(),
        tokens in prop::collection::vec(token(), 0..6),
    ) {
        let clause = if leaf.clauses().is_empty() { "" } else { clause.get(leaf.clauses()).name() };
        check(&format!("{} {clause}({})", leaf.name(), tokens.join(" ")));
    }

    #[test]
    fn valid_directives_with_one_slip(
        text in select(uncommented(include_str!("valid.txt")).collect_vec()),
        at in any::<Index>(),
        inserted in prop::option::of(token()),
        removed in 0..2usize,
    ) {
        let pragma = line(text);
        let mut tokens = (0..pragma.tokens.len()).map(|at| Text(&pragma).token(at)).collect_vec();
        let at = at.index(tokens.len());
        tokens.splice(at..at + removed, inserted.map(String::from));
        check(&tokens.join(" "));
    }
}
