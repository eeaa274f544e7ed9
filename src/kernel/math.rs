//! The libm functions that every dialect has, with the meaning that C gives them.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp
    exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma log log10 log1p
    log2 logb modf nextafter pow remainder rint round sin sinh sqrt tan tanh tgamma trunc";

/// Functions that are another one with its result converted, or under another name.
const ALIASES: &[(&str, &str)] = &[
    ("lround", "round"),
    ("llround", "round"),
    ("lrint", "rint"),
    ("llrint", "rint"),
    ("nearbyint", "rint"),
    ("scalbn", "ldexp"),
];

/// Type-generic in every dialect. They give 0 or 1.
pub const TESTS: &[&str] = &["isnan", "isinf", "isfinite", "signbit"];

/// Those that kernels compute exactly, in integers. The power must be 2.
pub const LONG_DOUBLE_FUNCTIONS: &[&str] = &["sqrtl", "fabsl", "floorl", "ceill", "truncl", "powl"];

/// The double form of a libm function, and whether `name` is the float one.
pub fn find(name: &str) -> Option<(&'static str, bool)> {
    static NAMES: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| FUNCTIONS.split_whitespace().collect());
    let double = |name: &str| {
        let alias = ALIASES.iter().find(|(alias, _)| *alias == name).map(|(_, base)| *base);
        alias.or_else(|| NAMES.get(name).copied())
    };
    double(name)
        .map(|base| (base, false))
        .or_else(|| Some((double(name.strip_suffix('f')?)?, true)))
}

/// Whether generated code may call a function of this name.
pub fn is_spelled(name: &str) -> bool {
    find(name).is_some() || TESTS.contains(&name)
}
