//! What tokens are, and where they say that they come from.

use super::{codes, preprocess_c, preprocess_files, spelled};
use crate::front::preprocess::tokenize;
use crate::source::{SourceMap, Span};

fn described(text: &str, site: Span, opens: bool, closes: bool) -> String {
    format!(
        "{}{}{}",
        if opens { "<" } else { "" },
        &text[site.range()],
        if closes { ">" } else { "" }
    )
}

#[test]
fn files_as_people_save_them_give_the_same_tokens() {
    let text =
        b"\xEF\xBB\xBF#def\\\r\nine A 1 \\ \t\r\n+ 2\r\n\x0CA // caf\xE9 \\\n more\rx\\\ny '\xE9'";
    let (unit, _) = preprocess_files(&[("main.c", text)], "");
    let texts = unit.tokens.iter().map(|token| &*token.text).collect::<Vec<_>>();
    assert_eq!(texts, [&b"1"[..], b"+", b"2", b"xy", b"'\xE9'"]);
    assert_eq!(&text[unit.tokens[3].site.range()], b"x\\\ny");
    assert_eq!(&text[unit.comments[0].range()], b"// caf\xE9 \\\n more");
}

#[test]
fn tokenize_takes_the_longest_token_and_obeys_nothing() {
    let sources = SourceMap::default();
    let file = sources.add("line".into(), b"#if a+++b<<=1e+2.x...c<:0::__LINE__:>L'\\''".into());
    let expected = "# if a ++ + b <<= 1e+2.x...c [ 0 : : __LINE__ ] L'\\''";
    assert_eq!(spelled(&tokenize(file, &sources)), expected);
}

#[test]
fn a_token_belongs_to_its_outermost_macro_call() {
    let text = "#define F(x) x+x\n#define G F\n#define E\na G( b ) E F;";
    let sites = preprocess_c(text, "").tokens.into_iter();
    let sites = sites.map(|token| described(text, token.site, token.opens_site, token.closes_site));
    assert_eq!(sites.collect::<Vec<_>>(), ["<a>", "<G( b )", "G( b )", "G( b )>", "<F>", "<;>"]);
}

#[test]
fn a_pragma_knows_its_site_and_the_token_after_it() {
    let text =
        "#define LOOP _Pragma(\"omp for\") for\na\n# pragma omp single // why\nLOOP _Pragma(\"x\")";
    let unit = preprocess_c(text, "");
    let found = unit.pragmas.iter().map(|pragma| {
        (pragma.before, described(text, pragma.site, pragma.opens_site, pragma.closes_site))
    });
    let expected = [(1, "<# pragma omp single>"), (1, "<LOOP"), (2, "<_Pragma(\"x\")>")];
    assert_eq!(found.collect::<Vec<_>>(), expected.map(|(before, site)| (before, site.into())));
    assert_eq!((unit.tokens[1].opens_site, unit.tokens[1].closes_site), (false, true));
}

#[test]
fn a_macro_call_in_a_pragma_is_a_site() {
    let text = "#define T(n) n\n#pragma omp2gpu size(T(4))";
    let unit = preprocess_c(text, "");
    assert_eq!(spelled(&unit.pragmas[0].tokens), "omp2gpu size ( 4 )");
    assert_eq!(&text[unit.pragmas[0].tokens[3].site.range()], "T(4)");
}

#[test]
fn inactive_branches_give_notes_for_pragmas_and_no_comments() {
    let text = "/*a*/\n#if 0\n/*b*/\n#pragma omp for\n#else\n/*c*/ x\n#endif\n//d";
    let unit = preprocess_c(text, "");
    let comments = unit.comments.iter().map(|span| &text[span.range()]).collect::<Vec<_>>();
    assert_eq!(comments, ["/*a*/", "/*c*/", "//d"]);
    assert_eq!(codes(&unit), ["OG108"]);
    assert!(unit.pragmas.is_empty());
}

#[test]
fn constants_are_found_through_arguments_outer_first() {
    let text = "#define N 4\n#define M (N+1)\n#define SQ(x) x*x\n#define T int\n#define P SQ\n\
        T SQ(M) P(2)";
    let unit = preprocess_c(text, "");
    let uses = unit.constant_uses.iter();
    let uses = uses.map(|found| (&*unit.constants[found.constant].name, found.tokens.clone()));
    assert_eq!(uses.collect::<Vec<_>>(), [("M", 1..6), ("N", 2..3), ("M", 7..12), ("N", 8..9)]);
}

#[test]
fn a_users_header_wins_over_a_built_in_one() {
    let main = "#include <math.h>\n#include <cstdlib>\n#include <absent.h>\nM_PI RAND_MAX";
    let (unit, _) = preprocess_files(&[("a.cc", main), ("own/math.h", "#define M_PI 3")], "-Iown");
    assert_eq!(spelled(&unit.tokens), "3 2147483647");
    assert_eq!(unit.headers.len(), 1);
    assert!(unit.system_headers.contains(&"cstdlib".into()));
    assert_eq!((codes(&unit), unit.missing_headers), (vec!["OG101"], vec!["absent.h".into()]));
}

#[test]
fn only_stubs_take_the_place_of_the_built_in_mpi() {
    for (header, read) in [("int MPI_Init();", 1), ("int MPI_Init(), PMPI_Init();", 0)] {
        let files = [("a.c", "#include <mpi.h>"), ("mpi/mpi.h", header)];
        assert_eq!(preprocess_files(&files, "-Impi").0.headers.len(), read);
    }
}

#[test]
fn assert_follows_ndebug_at_each_inclusion() {
    let text = "#include <assert.h>\nassert(a<b)\n#define NDEBUG\n#include <assert.h>\nassert(c)";
    let expected = "__omp2gpu_assert ( ( a < b ) , \"a<b\" ) ( ( void ) 0 )";
    assert_eq!(spelled(&preprocess_c(text, "").tokens), expected);
}
