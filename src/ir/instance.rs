//! How text that is put into a template tells its instances apart.

use serde::Serialize;

use super::{Name, Type};
use crate::source::Span;

/// One of several instances of the same written function.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Instance {
    /// Questions with this instance's answers. Every other instance gives another answer to one.
    pub answers: Vec<(Question, bool)>,
    /// Its position among the instances, which is the same in every unit.
    pub ordinal: usize,
    pub count: usize,
}

/// Something that the compiler can tell of a template's parameter, whatever that stands for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Question {
    pub parameter: Name,
    /// How often to step to a pointer's target, or to a class template's first argument.
    pub depth: usize,
    pub property: Property,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Property {
    Equals(i128),
    /// It is this arithmetic type.
    Is(Type),
    /// It is a class of this name, without template arguments.
    IsNamed(Name),
    /// It is the closure of this lambda, which must be given a tag for that.
    IsLambda(Span),
    IsConst,
    HasSize(u64),
}
