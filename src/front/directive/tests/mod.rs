//! `splits.txt` and `errors.txt` hold the cases; `gcc` compares with a compiler.

mod gcc;
mod soup;

use itertools::Itertools;

use super::explain::pragma;
use super::text::Text;
use super::*;
use crate::report::diagnostics;
use crate::source::SourceMap;

fn line(text: &str) -> Pragma {
    pragma(text, &SourceMap::default())
}

/// The leaves, one a line, with the loop counter `i`.
fn split(text: &str) -> String {
    let pragma = line(text);
    let directive =
        parse(&pragma, Some(b"i")).unwrap_or_else(|problem| panic!("{text}: {problem:?}"));
    let leaves = Explanation::of(&pragma, &directive).leaves.into_iter();
    leaves
        .map(|leaf| format!("  {} {}", leaf.leaf, leaf.clauses.join(" ")).trim_end().to_owned())
        .join("\n")
}

fn uncommented(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
}

#[test]
fn clauses_go_where_the_specification_says() {
    let mut lines = uncommented(include_str!("splits.txt")).peekable();
    while let Some(text) = lines.next() {
        let expected = lines.peeking_take_while(|line| line.starts_with(' ')).join("\n");
        assert_eq!(split(text), expected, "{text}");
    }
}

#[test]
fn unusual_but_valid_directives_parse() {
    for text in uncommented(include_str!("valid.txt")) {
        assert_eq!(parse(&line(text), None).err(), None, "{text}");
    }
}

#[test]
fn errors_are_precise() {
    let rendered = uncommented(include_str!("errors.txt")).map(|text| {
        let sources = SourceMap::default();
        let styled = diagnostics::render(&explain(text, &sources).expect_err(text), &sources);
        anstream::adapter::strip_str(&styled).to_string()
    });
    insta::assert_snapshot!(rendered.collect::<String>());
}

#[test]
fn oversized_directives_are_refused() {
    let deep = format!("parallel if{}1{}", "(".repeat(65), ")".repeat(65));
    let long = format!("parallel if(1{})", "+1".repeat(5_000));
    for text in [deep, long] {
        assert_eq!(parse(&line(&text), None).unwrap_err().code.id, "OG211");
    }
}

#[test]
fn explanation_serialises_as_a_list_of_leaves() {
    let text = "#pragma omp parallel for simd reduction(+ : s)";
    insta::assert_snapshot!(
        serde_json::to_string_pretty(&explain(text, &SourceMap::default()).unwrap()).unwrap()
    );
}

#[test]
fn five_composites_end_the_compounds_that_have_one() {
    let composites = name::COMPOUNDS.iter().filter_map(|text| {
        let directive = parse(&line(text), None).unwrap();
        assert_eq!(directive.leaves.iter().map(|leaf| leaf.kind.name()).join(" "), *text);
        Some(directive.leaves[directive.composite?].iter().map(|leaf| leaf.kind.name()).join(" "))
    });
    let expected = [
        "distribute parallel for",
        "distribute parallel for simd",
        "distribute simd",
        "for simd",
        "taskloop simd",
    ];
    assert_eq!(composites.unique().sorted().collect_vec(), expected);
}

#[test]
fn clauses_can_change_the_association() {
    for (text, expected) in [
        ("parallel", Association::Block),
        ("target teams loop", Association::LoopNest),
        ("ordered simd", Association::Block),
        ("ordered depend(source)", Association::StandAlone),
        ("declare target", Association::Begin),
        ("declare target(x)", Association::Declarative),
        ("end declare_target", Association::End),
        ("error at(execution)", Association::StandAlone),
        ("scan inclusive(s)", Association::Separating),
        ("omp2gpu skip", Association::Block),
    ] {
        assert_eq!(parse(&line(text), None).unwrap().association, expected, "{text}");
    }
}

#[test]
fn a_faulty_directive_is_still_guessed() {
    use LeafKind::*;
    for (text, leaves) in [
        ("parallel for privat(x)", &[Parallel, For][..]),
        ("parallel for private(x", &[Parallel, For]),
        ("paralel fro private(x)", &[Parallel, For]),
        ("parallel do", &[Parallel, For]),
        ("target teams parallel for map(x)", &[Target, Teams, Parallel, For]),
    ] {
        let expected = Guess { leaves: leaves.to_vec(), association: Association::LoopNest };
        assert_eq!(guess(&line(text)), Some(expected), "{text}");
    }
    assert_eq!(guess(&line("frobnicate")), None);
}

#[test]
fn items_part_into_base_and_sections() {
    let pragma = line("omp2gpu extent(s->v[i][c ? 1 : 2 : n], a[k].p[:n:2], *q[1])");
    let Subject::Items(items) = parse(&pragma, None).unwrap().subject else { panic!() };
    let spell = |range: &TokenRange| Text(&pragma).spell(range);
    let section = |section: &Section| match section {
        Section::Element(index) => spell(index),
        Section::Range { start, length, stride } => {
            [start, length, stride].map(|bound| bound.as_ref().map_or("_".into(), spell)).join(" ")
        }
    };
    let parts = items.iter().map(|item| {
        std::iter::once(spell(&item.base)).chain(item.sections.iter().map(section)).join(" | ")
    });
    assert_eq!(parts.collect_vec(), ["s->v | i | c?1:2 n _", "a[k].p | _ n 2", "*q[1]"]);
}

#[test]
fn declare_reduction_has_the_same_parts_in_both_syntaxes() {
    for rest in [": omp_out = f(omp_out, omp_in))", ") combiner(omp_out = f(omp_out, omp_in))"] {
        let head = "declare reduction(m : long int, map<int, pair<A, B>>";
        let pragma = line(&format!("{head} {rest} initializer(omp_priv = {{0, 1}})"));
        let Subject::Reduction(parts) = parse(&pragma, None).unwrap().subject else { panic!() };
        let ReductionIdentifier::Named(name) = parts.identifier else { panic!() };
        let all = [vec![name], parts.types, vec![parts.combiner, parts.initializer.unwrap()]];
        assert_eq!(
            all.concat().iter().map(|range| Text(&pragma).spell(range)).join(" | "),
            "m | long int | map<int,pair<A,B>> | omp_out=f(omp_out,omp_in) | omp_priv={0,1}"
        );
    }
}

#[test]
fn a_placed_clause_knows_its_rule_and_source() {
    let text = "target parallel for if(parallel: c) nowait reduction(+: s) collapse(2)";
    let leaves = parse(&line(text), None).unwrap().leaves;
    let placed = leaves.iter().flat_map(|leaf| &leaf.clauses);
    let expected = [
        (Rule::Outermost, 1),
        (Rule::MapForReduction, 2),
        (Rule::Named, 0),
        (Rule::SharedForReduction, 2),
        (Rule::Reduction, 2),
        (Rule::OnlyLeaf, 3),
    ];
    assert_eq!(placed.map(|placed| (placed.rule, placed.source)).collect_vec(), expected);
}
