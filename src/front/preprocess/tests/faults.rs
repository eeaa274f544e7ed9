//! Bad input and input past the limits.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{codes, preprocess_c, preprocess_files, seeded};
use crate::front::preprocess::limits::MAX_FILE_BYTES;

#[test]
fn each_fault_has_its_code() {
    let cases = [
        ("#error no", "OG102"),
        ("#bogus", "OG103"),
        ("#define 1", "OG103"),
        ("#define F(a, a)", "OG103"),
        ("#define F(a) #b", "OG103"),
        ("#define F ## a", "OG103"),
        ("#include", "OG103"),
        ("#endif", "OG103"),
        ("#if 1\n#else\n#else\n#endif", "OG103"),
        ("_Pragma(1)", "OG103"),
        ("#if 1/0\n#endif", "OG104"),
        ("#if F(1)\n#endif", "OG104"),
        ("#if 1.5\n#endif", "OG104"),
        ("#define F(a) a\nF(1, 2)", "OG105"),
        ("#define F(a) a##+\nF(x)", "OG105"),
        ("#define F(a) a\nF(1", "OG106"),
        ("/* open", "OG106"),
        ("R\"(open", "OG106"),
        ("#if 0", "OG106"),
        ("#if 1", "OG106"),
    ];
    for (text, code) in cases {
        assert_eq!(codes(&preprocess_c(text, "")), [code], "{text}");
    }
    assert_eq!(codes(&preprocess_c("", "-D1=2")), ["OG103"]);
}

#[test]
fn runaway_input_is_refused() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(1000), close.repeat(1000));
    let doubling = (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1));
    let pasting = format!("{}a{}", "X(".repeat(40), ")".repeat(40));
    let cases = [
        ("#include \"main.c\"".into(), "OG107"),
        (doubling.collect::<String>() + "M40", "OG107"),
        (format!("#define C(x) x##x\n#define X(x) C(x)\n{pasting}"), "OG107"),
        (format!("#define F(x) x\n{}", nested("F(", ")")), "OG107"),
        (nested("#if 1\n", "\n#endif"), "OG107"),
        (" ".repeat(MAX_FILE_BYTES + 1), "OG107"),
        (format!("#if {}\n#endif", nested("(", ")")), "OG104"),
    ];
    for (text, code) in cases {
        assert_eq!(codes(&preprocess_c(&text, "")), [code], "{:.60}", text);
    }
}

const FRAGMENTS: &str = "\n#define |\n#define F(|\n#undef |\n#if |\n#ifdef |\n#elif |\n#else|\n#endif|\
    \n#include |\n#pragma omp |\n#pragma pop_macro|\n#line |\n#|F|F(|A|A |x|(|)|)|,|...|#|##|\n| |\\\n|\\|\
    \r|\"|'|\"h\"|<|>|R\"(|)\"|/*|*/|//|1|-|?|:|defined |_Pragma(|__VA_ARGS__|__VA_OPT__(|__LINE__|\
    __has_include(|\u{e9}|\n#define A 1\n|\n#define F(x,...) x ";

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_gives_spans_within_its_file(
        pieces in vec(select(FRAGMENTS.split('|').collect::<Vec<_>>()), 0..24),
        tail in vec(any::<u8>(), 0..4),
        name in select(vec!["main.c", "main.cc"]),
    ) {
        let text = [pieces.concat().into_bytes(), tail].concat();
        let (unit, sources) = preprocess_files(&[(name, &text[..]), ("h", b"F(A,\n1)")], "");
        let sites = unit.tokens.iter().map(|token| token.site);
        let sites = sites.chain(unit.pragmas.iter().map(|pragma| pragma.site));
        for span in sites.chain(unit.diagnostics.iter().map(|found| found.span)).chain(unit.comments) {
            prop_assert!(sources.file(span.file).bytes.get(span.range()).is_some());
        }
    }
}
