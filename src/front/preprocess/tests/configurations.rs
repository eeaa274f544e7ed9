//! Assumptions and tunable macros.

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{codes, preprocess_c, preprocess_files, seeded, spelled};
use crate::front::preprocess::Unit;
use crate::ir::{Assumption, MacroState};

/// `!A` is assumed undefined, `A` defined, `A=1` equal and `[test]` true, with `$` at the end of the
/// unit; `~A` is tunable.
fn summary(unit: &Unit) -> String {
    let describe = |Assumption { name, state }: &Assumption| match state {
        MacroState::Undefined => format!("!{name}"),
        MacroState::Defined => name.to_string(),
        MacroState::Equals(number) => format!("{name}={number}"),
        MacroState::Spelled(text) | MacroState::Evaluates(text) => format!("{name}='{text}'"),
        MacroState::Gives(holds, _) => format!("{}[{name}]", if *holds { "" } else { "!" }),
    };
    let assumed = unit.assumptions.iter().map(describe);
    let closing = unit.closing_assumptions.iter().map(|it| describe(it) + "$");
    let tunable = unit.constants.iter().filter(|constant| constant.tunable);
    assumed.chain(closing).chain(tunable.map(|constant| format!("~{}", constant.name))).join(" ")
}

/// Each row is the lines of a file with `;` between them, its flags, and its summary.
const CASES: &[(&str, &str, &str)] = &[
    ("#define N 4;N", "", ""),
    ("N", "-DN=4", "~N"),
    ("x", "-DN=4", ""),
    ("#ifndef N;#define N 4;#endif;N", "", "~N"),
    ("#ifndef N;#define N 4;#endif;N", "-DN=5", "~N"),
    ("#ifndef N;#define N 4;#endif;#define M (N*2);M", "", "~M ~N"),
    ("#ifndef N;#define N 4;#endif;#define M N*2;M", "", "~M ~N"),
    ("#ifndef N;#define N 4+1;#endif;N", "", "!N"),
    ("#ifdef BIG;#define N ((long)1<<20);#else;#define N 4;#endif;N", "", "~N"),
    ("#ifdef BIG;#define N n;#else;#define N 4;#endif;N", "", "!BIG"),
    ("#ifndef BIG;#define N 4;#else;#define N f();#endif;N", "", "!BIG"),
    ("#if N<1;#error small;#endif;N", "-DN=4", "~N"),
    ("#if N>1;x;#endif;N", "-DN=4", "N=4"),
    ("#ifdef N;x;#endif;N", "-DN=4", "N ~N"),
    ("#define S(x) #x;#define X(x) S(x);X(N) N", "-DN=4", "N=4"),
    ("#define C(x) x##L;#define X(x) C(x);X(N) N", "-DN=4", "N=4"),
    ("#define B(a,b) b;#define X(a,b) B(a,b);X(N,n) N", "-DN=4", "~N"),
    ("#pragma omp for collapse(N);N", "-DN=2", "N=2"),
    ("N;#undef N", "-DN=4", "N=4"),
    ("N;#ifdef LATE;#undef N;#define N 5;#endif", "-DN=4", "!LATE N=4"),
    ("REAL x", "-DREAL=float", "REAL='float'"),
    ("KEEP x", "-DKEEP=", "KEEP=''"),
    ("#ifndef REAL;#define REAL double;#endif;REAL x", "", "!REAL"),
    ("#ifdef SINGLE;#define sqrt sqrtf;#endif;sqrt(x)", "", "!SINGLE"),
    ("#ifdef SINGLE;#define sqrt sqrtf;#endif;cos(x)", "", ""),
    ("#ifdef A;#define B;#endif;#ifdef B;x;#endif", "", "!A !B"),
    ("#ifdef A;#define B;#endif;#ifdef B;x;#endif", "-DA", "A"),
    ("#if A;x;#elif B;y;#endif", "-DA", "A=1"),
    ("#ifdef A;#include <math.h>;#endif", "-DA -UA", "!A"),
    ("F(x)", "-DF(a)=a+1", "F(argument1)='argument1+1'"),
    ("#if __GNUC__>3 || __clang__;x;#endif", "", "[__GNUC__>3 || __clang__]"),
    ("#ifdef __AVX2__;x;#endif", "", "![defined(__AVX2__)]"),
    ("#ifndef _OPENMP;x;#endif", "", "[defined(_OPENMP)]"),
    ("#define V (__GNUC__*10);#if V>MIN;x;#endif", "-DMIN=40", "MIN=40 [(__GNUC__*10)>40]"),
    ("#ifdef __cplusplus;x;#endif", "", ""),
    ("#ifdef _OPENMP;#include <omp.h>;#endif", "", ""),
    ("#ifdef __clang__;#pragma unroll;#else;#pragma GCC unroll 4;#endif", "", ""),
    ("#ifdef __clang__;#pragma pack(1);#endif", "", "![defined(__clang__)]"),
    ("#ifdef __GNUC__;#define R __restrict__;#else;#define R;#endif;R", "", ""),
    ("#ifdef __GNUC__;#define R;#endif;#ifdef R;x;#endif", "", "[defined(__GNUC__)]"),
    ("#ifdef __GNUC__;#define R;#else;#define R x;#endif;R", "", "[defined(__GNUC__)]"),
    ("#ifdef _MSC_VER;#define I __forceinline;#else;#define I static inline;#endif;I", "", ""),
    ("#ifdef __GNUC__;#define S static;#else;#define S;#endif;S", "", "[defined(__GNUC__)]"),
    ("#ifdef __AVX__;#define W 4;#else;#define W 2;#endif;W", "", "~W"),
    ("#if __has_include(<none.h>);x;#endif", "", "![__has_include(<none.h>)]"),
    ("#include <limits.h>;#if INT_MAX>9;x;#endif", "", "[INT_MAX>9]$"),
    ("#include <assert.h>;x", "", ""),
    ("#include <assert.h>;assert(x)", "", "!NDEBUG"),
    ("#include <assert.h>;assert(x)", "-DNDEBUG", "NDEBUG"),
    ("#include <math.h>;#ifndef M_PI;#define M_PI 3;#endif;M_PI", "", "~M_PI"),
    ("#include <mpi.h>;MPI_PROC_NULL", "", "~MPI_PROC_NULL"),
    ("#include <time.h>;#ifdef CLOCK_TAI;x;#endif", "", "!CLOCK_TAI !CLOCK_TAI$"),
    ("#include \"config.h\";#ifdef FAST;x;#endif", "", "!FAST !FAST$"),
    ("#include \"config.h\";#ifndef T;#define T long;#endif;T x", "", "!T T='long'$"),
];

#[test]
fn each_case_assumes_what_it_must_and_no_more() {
    for (lines, flags, expected) in CASES {
        let unit = preprocess_c(&lines.replace(';', "\n"), flags);
        assert_eq!(summary(&unit), *expected, "{lines} with {flags}");
    }
}

#[test]
fn an_include_guard_is_told_from_a_default() {
    let files = [
        ("main.c", "#include \"a.h\"\n#include \"a.h\"\n#include \"steps.h\"\nSTEPS"),
        ("a.h", "#if !defined(A_H)\n#define A_H 1\nint a;\n#endif"),
        ("steps.h", "#ifndef STEPS\n#define STEPS 1\n#endif"),
    ];
    assert_eq!(summary(&preprocess_files(&files, "").0), "~STEPS");
}

#[test]
fn a_header_whose_macros_choose_code_must_be_read() {
    let files = [
        ("main.c", "#include \"a.h\"\n#if FAST\nint x;\n#endif"),
        ("a.h", "#ifndef A_H\n#define A_H\n#define FAST 1\n#endif"),
    ];
    assert_eq!(summary(&preprocess_files(&files, "").0), "FAST$");
}

#[test]
fn a_test_that_no_guard_can_check_is_reported() {
    let text = "#include <stdio.h>\n#if EOF < 0\nint x;\n#endif\n#undef EOF";
    assert_eq!(codes(&preprocess_c(text, "")), ["OG109"]);
}

type Setting = Vec<Option<i64>>;
const NAMES: [&str; 3] = ["A", "B", "C"];

proptest! {
    #![proptest_config(seeded(500))]

    /// Under any flags that pass the guards, only the values of tunable macros may differ.
    #[test]
    fn guards_admit_only_the_same_program(text in program(), settings in vec(setting(), 6)) {
        let converted = preprocess_c(&text, &flags(&settings[0]));
        let tunable = converted.constants.iter().filter(|constant| constant.tunable);
        let names = tunable.map(|constant| &*constant.name).unique().collect::<Vec<_>>();
        for setting in &settings[1..] {
            let setting = made_to_pass(setting, &converted);
            let at_end = |name: &str| {
                let unit = preprocess_c(&format!("{text}\n@ {name}"), &flags(&setting));
                spelled(&unit.tokens).rsplit("@ ").next().unwrap().to_string()
            };
            // A build that turns a plain name into a macro, or the reverse, is beyond any guard.
            let plain = converted.tokens.iter().map(|token| str::from_utf8(&token.text).unwrap());
            let is_flag = |name| NAMES.iter().zip(&setting).any(|(n, set)| *n == name && set.is_some());
            let built = spelled(&preprocess_c(&text, &flags(&setting)).tokens);
            let is_bare = |name: &&str| built.split(' ').contains(name);
            if !plain.into_iter().any(is_flag) && !names.iter().any(is_bare) {
                prop_assert_eq!(with_tunables(&converted, at_end), built, "{:?}", setting);
            }
        }
    }
}

fn with_tunables(unit: &Unit, value_of: impl Fn(&str) -> String) -> String {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in &unit.constant_uses {
        let constant = &unit.constants[found.constant];
        if constant.tunable && found.tokens.start >= done {
            pieces.extend([
                spelled(&unit.tokens[done..found.tokens.start]),
                value_of(&constant.name),
            ]);
            done = found.tokens.end;
        }
    }
    pieces.push(spelled(&unit.tokens[done..]));
    pieces.iter().filter(|piece| !piece.is_empty()).join(" ")
}

fn made_to_pass(setting: &Setting, unit: &Unit) -> Setting {
    let adjusted = NAMES.iter().zip(setting).map(|(name, &value)| {
        match unit.assumptions.iter().find(|found| *found.name == **name).map(|found| &found.state)
        {
            Some(MacroState::Undefined) => None,
            Some(&MacroState::Equals(number)) => Some(number),
            Some(_) => value.or(Some(1)),
            None => value,
        }
    });
    adjusted.collect()
}

fn flags(setting: &Setting) -> String {
    NAMES
        .iter()
        .zip(setting)
        .filter_map(|(name, &value)| Some(format!("-D{name}={}", value?)))
        .join(" ")
}

fn setting() -> impl Strategy<Value = Setting> {
    vec(proptest::option::of(0..3_i64), NAMES.len())
}

fn program() -> impl Strategy<Value = String> {
    let name = || select(NAMES.to_vec());
    let lines = ["#define @ 1", "#define @ 2", "#define @ ($+1)", "#define @ x", "#undef @", "@ ;"];
    let line = (select(lines.to_vec()), name(), name())
        .prop_map(|(form, first, second)| form.replace('@', first).replace('$', second) + "\n");
    let block = line.prop_recursive(3, 12, 3, move |inner| {
        let test = (select(vec!["ifdef", "ifndef", "if 1 <"]), name());
        (test, vec(inner.clone(), 1..3), vec(inner, 0..2)).prop_map(|((test, name), yes, no)| {
            format!("#{test} {name}\n{}#else\n{}#endif\n", yes.concat(), no.concat())
        })
    });
    (vec(block, 1..4), name()).prop_map(|(blocks, used)| blocks.concat() + used)
}
