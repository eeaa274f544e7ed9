//! The lines that stop a build in which something has changed that the conversion relied on.
//!
//! Each asserts an outcome, such as a size or the branch of a conditional, and never a version. So
//! the output builds wherever it means the same.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::text::{self, string_literal};
use crate::ir::{Assumption, MacroState};
use crate::ir::{Field, FloatType, IntType, Name, Program, Record, Type, Unit};
use crate::kernel::ir::Ty;
use crate::source::Language;

const AGAIN: &str = "run omp2gpu convert again";

/// What the kernels' code in one unit takes from the compiler and the system.
#[derive(Debug, Default)]
pub struct Premises {
    pub uses_char: bool,
    pub uses_long_double: bool,
    /// It uses a struct that no guard can name.
    pub has_unnamed_record: bool,
    /// The system's integer macros.
    pub constants: BTreeMap<Name, (i128, IntType)>,
    /// The mathematical functions that it calls.
    pub functions: BTreeSet<Name>,
    /// The standard functions that converted an argument, as no header had overloaded them.
    pub not_overloaded: BTreeSet<Name>,
}

/// The guards that stand before a unit's first line.
pub fn opening(unit: &Unit, premises: Option<&Premises>) -> Vec<String> {
    let mut guards = unit.assumptions.iter().map(of_assumption).collect_vec();
    let Some(premises) = premises else { return guards };
    let semantics = &unit.semantics;
    guards.push(match unit.language {
        Language::C => stop_if("defined(__cplusplus)", "as C", "with the build's compiler"),
        Language::Cxx => stop_if("!defined(__cplusplus)", "as C++", "with the build's compiler"),
    });
    if premises.uses_char {
        let (not, sign) = if semantics.char_is_signed { ("", "signed") } else { ("!", "unsigned") };
        let how = format!("for a plain char that is {sign}, as -f{sign}-char makes it");
        guards.push(stop_if(
            &format!("{not}defined(__CHAR_UNSIGNED__)"),
            &how,
            "with the build's compiler and flags",
        ));
    }
    if premises.uses_long_double {
        let (how, remedy) = ("for the x87's long double", "with the build's compiler and flags");
        guards.push(stop_if("__LDBL_MANT_DIG__ != 64", how, remedy));
    }
    let is_pinned = |name: &&str| unit.flag_macros.iter().any(|flag| **flag == **name);
    let names = ["int", "long", "float", "double"].into_iter();
    let names = names.chain(premises.functions.iter().map(|name| &**name));
    let names = names.filter(|name| !is_pinned(name)).collect_vec();
    if !names.is_empty() {
        let tests = names.iter().map(|name| format!("defined({name})")).collect_vec();
        let lines = tests.chunks(4).map(|line| line.join(" || ")).join(" || \\\n    ");
        guards.push(stop_if(
            &lines,
            "without a macro of any of these names",
            "with the build's flags",
        ));
    }
    let constant_bytes = if semantics.single_precision_constants { 4 } else { 8 };
    guards.push(relies_on(&format!("sizeof(void *) == 8 && sizeof(0.5) == {constant_bytes}")));
    guards
}

/// The guards after a unit's last line, but for those of the constants and structs in its plans.
pub fn closing(unit: &Unit, premises: Option<&Premises>) -> Vec<String> {
    let mut guards = unit.closing_assumptions.iter().map(of_assumption).collect_vec();
    let Some(premises) = premises else { return guards };
    let semantics = &unit.semantics;
    let mut facts = Vec::new();
    if unit.has_enums {
        let bytes = if semantics.short_enums { 1 } else { 4 };
        facts.push(format!("sizeof(enum omp2gpu_any_enum) == {bytes}"));
    }
    if premises.has_unnamed_record {
        let align = if semantics.packs_structs { 1 } else { semantics.pack_limit.unwrap_or(8) };
        facts.push(format!("sizeof(struct omp2gpu_any_struct) == {}", align.min(8) + 8));
    }
    for (name, &(value, ty)) in &premises.constants {
        facts.push(format!("({name}) == {}", integer(value, ty)));
    }
    facts.extend(
        premises.not_overloaded.iter().map(|name| format!("sizeof({name}((double)0)) == 4")),
    );
    facts.extend(
        unit.library_types
            .iter()
            .filter_map(|(name, ty)| type_fact(&format!("(*({name} *)0)"), ty, premises.uses_char)),
    );
    guards.extend(facts.iter().map(|fact| relies_on(fact)));
    guards
}

/// The guards of a struct's or a class's size, and of its members' places and types.
pub fn of_record(program: &Program, record: &Record, uses_char: bool) -> Vec<String> {
    let (Some(owner), Some(layout)) = (&record.spelling, record.layout) else {
        return Vec::new();
    };
    // The fields of the C++ library's classes are models, which stand in no file.
    let members =
        if record.span.range().is_empty() { Vec::new() } else { members(program, record, 0) };
    let guard = |fact: String| format!("OMP2GPU_RELIES_ON_LAYOUT({fact});");
    let facts = members.into_iter().map(|(name, ty, offset)| {
        let place = format!("__builtin_offsetof({owner}, {name}) == {offset}");
        let ty = type_fact(&format!("(({owner} *)0)->{name}"), ty, uses_char);
        let guard = guard(std::iter::once(place).chain(ty).join(" &&\n    "));
        if program[record.unit].object_macros.contains(name) {
            without_macro(name, &guard)
        } else {
            guard
        }
    });
    facts.chain([guard(format!("sizeof({owner}) == {}", layout.size))]).collect()
}

fn without_macro(name: &str, code: &str) -> String {
    format!("#pragma push_macro(\"{name}\")\n#undef {name}\n{code}\n#pragma pop_macro(\"{name}\")")
}

/// The members that have an offset, with those of anonymous structs and unions.
fn members<'p>(
    program: &'p Program,
    record: &'p Record,
    start: u64,
) -> Vec<(&'p Name, &'p Type, u64)> {
    let fields = record.fields.iter().filter(|field| !field.is_bit_field);
    let each = |field: &'p Field| match (&field.name, &field.ty) {
        (Some(name), ty) => vec![(name, ty, start + field.offset)],
        // A base has guards of its own.
        (None, &Type::Record(inner)) if program[inner].name.is_none() => {
            members(program, &program[inner], start + field.offset)
        }
        (None, _) => Vec::new(),
    };
    fields.flat_map(each).collect()
}

/// That an object is a number of this type, or leads to one through arrays and pointers. The sign
/// of a `char` differs between processors, and is left open unless kernels compute with one.
fn type_fact(object: &str, ty: &Type, uses_char: bool) -> Option<String> {
    let scalar = match ty {
        Type::Int(IntType { bytes: 1, .. }) if !uses_char => {
            return Some(format!("sizeof({object}) == 1"));
        }
        Type::Int(IntType::SIZE) => return Some(format!("OMP2GPU_IS_WORD({object})")),
        Type::Int(int) => Ty::Int(*int),
        Type::Float(FloatType::Float) => Ty::Float,
        Type::Float(FloatType::Double) => Ty::Double,
        Type::Pointer(inner) | Type::Array(inner, _) => {
            return type_fact(&format!("{object}[0]"), inner, uses_char);
        }
        Type::Void
        | Type::Bool
        | Type::Float(FloatType::LongDouble)
        | Type::Record(_)
        | Type::Function(_)
        | Type::Unknown(_) => return None,
    };
    Some(format!("OMP2GPU_HAS_TYPE({object}, {})", text::scalar_type(&scalar)))
}

fn integer(value: i128, ty: IntType) -> String {
    match value {
        _ if value == i128::from(i64::MIN) => format!("-{} - 1", i64::MAX),
        _ if ty.signed => value.to_string(),
        _ => format!("{value}u"),
    }
}

fn of_assumption(Assumption { name, state }: &Assumption) -> String {
    let stop = |broken: String, how: String| {
        format!("#if {broken}\n#error \"this file was converted {how}; {AGAIN}\"\n#endif")
    };
    match state {
        MacroState::Undefined => stop(format!("defined({name})"), format!("without {name}")),
        MacroState::Defined => stop(format!("!defined({name})"), format!("with {name}")),
        MacroState::Equals(value) => stop(
            format!("!defined({name}) || {name} + 0 != {value}"),
            format!("with {name}={value}"),
        ),
        MacroState::Spelled(text) => {
            relies_on(&format!("OMP2GPU_IS_SPELLED({name}, {})", string_literal(text.as_bytes())))
        }
        MacroState::Evaluates(value) => relies_on(&format!("({name}) == ({value})")),
        MacroState::Gives(holds, place) => {
            let broken = if *holds { format!("!({name})") } else { name.to_string() };
            let how = format!("for another branch at {place}");
            stop_if(&broken, &how, "with the build's compiler and flags")
        }
    }
}

/// Whether some guard of the unit is an assertion in C, which needs the macros for that.
pub fn has_assertions(unit: &Unit) -> bool {
    let mut all = unit.assumptions.iter().chain(&unit.closing_assumptions);
    all.any(|it| matches!(it.state, MacroState::Spelled(_) | MacroState::Evaluates(_)))
}

fn stop_if(broken: &str, how: &str, remedy: &str) -> String {
    let message = format!("this file was converted {how}; {AGAIN} {remedy}");
    format!("#if {broken}\n#error {}\n#endif", string_literal(message.as_bytes()))
}

pub fn relies_on(fact: &str) -> String {
    format!("OMP2GPU_RELIES_ON({fact});")
}
