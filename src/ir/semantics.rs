//! What a unit's meaning rests on besides its text: its compiler, its flags and its macros.

use std::sync::Arc;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Family {
    Gcc,
    /// With the compilers that are built on it, such as Intel's, AMD's and Cray's.
    Clang,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Evaluation {
    FirstToLast,
    LastToFirst,
}

/// The argument of a call that C++ has evaluated before the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Leading {
    /// An object, a pointer to a function, or the left side of `<<` and its kin.
    First,
    /// The right side of an assignment.
    Last,
}

impl Evaluation {
    /// Puts what belongs to each of a call's arguments in this order.
    pub fn arrange<T>(self, leading: Option<Leading>, each: &mut [T]) {
        match (self, leading) {
            (_, Some(Leading::Last)) | (Evaluation::LastToFirst, None) => each.reverse(),
            (Evaluation::LastToFirst, Some(Leading::First)) => {
                each.get_mut(1..).into_iter().for_each(<[T]>::reverse)
            }
            (Evaluation::FirstToLast, _) => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Semantics {
    pub family: Family,
    /// How the arguments of a call are evaluated, if that is known.
    pub argument_order: Option<Evaluation>,
    /// The host's code computes `a * b + c` with one rounding.
    pub fuses_multiply_add: bool,
    /// Signed arithmetic wraps, so that an overflow is no fault of the program.
    pub overflow_wraps: bool,
    /// The compiler takes it that no object is accessed through a pointer of another type.
    pub strict_aliasing: bool,
    pub char_is_signed: bool,
    pub wchar_bytes: u8,
    pub wchar_is_signed: bool,
    pub long_double_bytes: u8,
    /// It has the 64 digits of x86's old floating-point unit.
    pub has_x87_long_double: bool,
    /// An enumeration has the smallest type that holds its values.
    pub short_enums: bool,
    /// A floating constant without a suffix is a `float`.
    pub single_precision_constants: bool,
    /// `-fpack-struct` without a number: every struct is packed.
    pub packs_structs: bool,
    /// `-fpack-struct=N`: the most that a member is aligned to.
    pub pack_limit: Option<u64>,
    pub replaces_trigraphs: bool,
    /// A flag or a trait of the target that changes the meaning of code in a way that kernels
    /// cannot follow. It completes "this file is compiled ...".
    pub unfollowed: Option<Arc<str>>,
}

/// A macro that a build may set from outside and on which the unit's code depends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assumption {
    /// Or else a call of it, or a condition, as `state` says.
    pub name: Arc<str>,
    pub state: MacroState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum MacroState {
    Undefined,
    /// Only whether it is defined matters.
    Defined,
    Equals(i64),
    /// Its body is no plain integer. This is the text that `#` makes of its full expansion, or that
    /// of the call, without the quotes and escapes: `float` for `-DREAL=float`.
    Spelled(Arc<str>),
    /// It has the value of this constant expression.
    Evaluates(Arc<str>),
    /// The condition of an `#if`, which had this outcome at this file and line.
    Gives(bool, Arc<str>),
}
