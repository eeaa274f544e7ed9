//! What a compiler and its flags make of the language.

use std::sync::Arc;

use super::compiler::MacroTable;
use crate::ir::{Evaluation, Family, Semantics};

/// The flags that kernels cannot follow, each with the flag that undoes it.
const UNFOLLOWED: [(&str, &str); 11] = [
    ("-ftrapv", "-fno-trapv"),
    ("-funsigned-bitfields", "-fsigned-bitfields"),
    ("-fno-signed-bitfields", "-fsigned-bitfields"),
    ("-mms-bitfields", "-mno-ms-bitfields"),
    ("-fms-extensions", "-fno-ms-extensions"),
    ("-fplan9-extensions", "-fno-plan9-extensions"),
    ("-fsso-struct=big", "-fsso-struct=native"),
    ("-fexec-charset=", "-fexec-charset=UTF-8"),
    ("-fno-elide-constructors", "-felide-constructors"),
    ("-mdaz-ftz", "-mno-daz-ftz"),
    ("-traditional", "-no-traditional"),
];

/// What kernels take for granted: a macro, its value, and what any other value means.
const TARGET: [(&str, i64, &str); 6] = [
    ("__SIZEOF_POINTER__", 8, "for a target whose pointers are not 64 bits wide"),
    ("__SIZEOF_LONG__", 8, "for a target whose `long` is not 64 bits wide"),
    ("__SIZEOF_INT__", 4, "for a target whose `int` is not 32 bits wide"),
    ("__SIZEOF_DOUBLE__", 8, "for a target whose `double` is not 64 bits wide"),
    ("__BYTE_ORDER__", 1234, "for a big-endian target"),
    ("__FLT_EVAL_METHOD__", 0, "to compute in a wider type than the source names"),
];

struct Options<'a>(&'a [String]);

impl Semantics {
    pub(super) fn new(macros: &MacroTable, options: &[String]) -> Self {
        let (options, has) = (Options(options), |name| macros.has(name));
        let family = match () {
            () if has("__clang__") => Family::Clang,
            () if has("__GNUC__") && !has("__INTEL_COMPILER") && !has("__NVCOMPILER") => {
                Family::Gcc
            }
            () => Family::Other,
        };
        let level = options.value("-O").unwrap_or("0");
        let optimises_fully = !["0", "", "1", "g"].contains(&level);
        let aliases_by_default = if family == Family::Gcc { optimises_fully } else { level != "0" };
        let size = |name, usual| macros.number(name).map_or(usual, |bytes| bytes as u8);
        let packing = options.last(&["-fpack-struct", "-fno-pack-struct"]);
        Semantics {
            family,
            argument_order: match family {
                Family::Gcc if has("__x86_64__") => Some(Evaluation::LastToFirst),
                Family::Gcc => has("__aarch64__").then_some(Evaluation::FirstToLast),
                Family::Clang => Some(Evaluation::FirstToLast),
                Family::Other => None,
            },
            fuses_multiply_add: fuses(family, macros, &options, optimises_fully),
            overflow_wraps: options.switch("wrapv") == Some(true)
                || options.switch("strict-overflow") == Some(false),
            strict_aliasing: aliases_by_default && options.switch("strict-aliasing") != Some(false),
            char_is_signed: !has("__CHAR_UNSIGNED__"),
            wchar_bytes: size("__SIZEOF_WCHAR_T__", 4),
            wchar_is_signed: !macros
                .body("__WCHAR_TYPE__")
                .is_some_and(|it| it.contains("unsigned")),
            long_double_bytes: size("__SIZEOF_LONG_DOUBLE__", 16),
            has_x87_long_double: has("__x86_64__") && size("__LDBL_MANT_DIG__", 0) == 64,
            short_enums: options.switch("short-enums") == Some(true),
            // clang takes the flag and ignores it.
            single_precision_constants: family != Family::Clang
                && options.switch("single-precision-constant") == Some(true),
            packs_structs: family != Family::Clang && packing == Some("-fpack-struct"),
            pack_limit: match packing {
                Some("-fpack-struct") if family == Family::Clang => Some(1),
                Some(flag) => flag.strip_prefix("-fpack-struct=").and_then(|it| it.parse().ok()),
                None => None,
            },
            replaces_trigraphs: options.last(&["-trigraphs"]).is_some()
                || has("__STRICT_ANSI__") && macros.number("__cplusplus") < Some(201703),
            unfollowed: unfollowed(macros, &options),
        }
    }
}

fn fuses(family: Family, macros: &MacroTable, options: &Options, optimises_fully: bool) -> bool {
    let instructions =
        ["__FP_FAST_FMA", "__FMA__", "__FMA4__", "__ARM_FEATURE_FMA", "__powerpc64__"];
    let is_fast = macros.has("__FAST_MATH__");
    let is_iso_c = macros.has("__STRICT_ANSI__") && !macros.has("__cplusplus");
    let contracts = match (family, options.value("-ffp-contract=")) {
        (_, Some("off")) => false,
        (Family::Gcc, Some("on")) => macros.number("__GNUC__") >= Some(14) && optimises_fully,
        (Family::Gcc, asked) => optimises_fully && (asked.is_some() || is_fast || !is_iso_c),
        (Family::Clang, None) if options.value("-ffp-model=") == Some("strict") => false,
        (Family::Clang, None) => is_fast || macros.number("__clang_major__") >= Some(14),
        (Family::Clang, Some(_)) | (Family::Other, _) => true,
    };
    contracts && instructions.into_iter().any(|name| macros.has(name))
}

fn unfollowed(macros: &MacroTable, options: &Options) -> Option<Arc<str>> {
    let flag = UNFOLLOWED.iter().find_map(|&(flag, undoing)| {
        options.last(&[flag, undoing]).filter(|last| !last.eq_ignore_ascii_case(undoing))
    });
    // With half-precision instructions, gcc's 16 says that `_Float16` is not widened either.
    let value = |name| macros.number(name).filter(|&it| (name, it) != ("__FLT_EVAL_METHOD__", 16));
    let differs = |&&(name, usual, _): &&(_, i64, _)| value(name).is_some_and(|it| it != usual);
    let target = TARGET.iter().find(differs).map(|&(_, _, what)| what.into());
    target.or(flag.map(|flag| format!("with `{flag}`").into()))
}

impl Options<'_> {
    /// The last option that begins with one of these.
    fn last(&self, prefixes: &[&str]) -> Option<&str> {
        let matches = |option: &&String| prefixes.iter().any(|prefix| option.starts_with(prefix));
        self.0.iter().rfind(matches).map(String::as_str)
    }

    fn value(&self, prefix: &str) -> Option<&str> {
        self.last(&[prefix])?.strip_prefix(prefix)
    }

    /// Whether `-fNAME` or `-fno-NAME` comes last.
    fn switch(&self, name: &str) -> Option<bool> {
        self.0.iter().rev().find_map(|option| {
            match option.strip_prefix("-f")?.strip_suffix(name)? {
                "" => Some(true),
                "no-" => Some(false),
                _ => None,
            }
        })
    }
}
