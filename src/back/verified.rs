//! The macro that takes a launcher's place when `verify` builds the program.

use itertools::Itertools;

use super::text::string_literal;
use crate::analysis::sites::Arrival;
use crate::kernel::numbers::{Kind, Member, Numbers};
use crate::kernel::plan::{Plan, ScratchSize};

/// In one of a template's instances, the test for that instance watches the loop.
pub fn definition(plan: &Plan, is_instance: bool) -> String {
    let results = plan.scratch.iter().filter_map(|buffer| match &buffer.size {
        ScratchSize::Result { numbers, .. } => Some(numbers),
        _ => None,
    });
    let arrays = plan.arrays.iter().map(|array| &array.numbers).chain(results).enumerate();
    let known = arrays.filter_map(|(at, numbers)| Some((at, numbers.as_ref()?)));
    let lines = known.flat_map(|(at, all)| all.members.iter().map(move |it| line(at, all, it)));
    let layout = lines.pad_using(1, |_| String::new()).map(|it| string_literal(it.as_bytes()));
    let (name, is_collective) = (&plan.name, u8::from(plan.arrival != Arrival::Alone));
    let wrapper = if is_instance { "OMP2GPU_DESCRIBED" } else { "OMP2GPU_VERIFIED" };
    format!(
        "#define {name}(...) {wrapper}({name}(__VA_ARGS__), {is_collective}, \\\n    {})",
        layout.format(" \\\n    ")
    )
}

/// As `runtime/core/verify/values.h` describes it.
fn line(array: usize, numbers: &Numbers, member: &Member) -> String {
    let Member { path, kind, bytes, offset, count, pitch } = member;
    let kind = match kind {
        Kind::Real => 'f',
        Kind::Signed => 'i',
        Kind::Unsigned => 'u',
    };
    let (stride, may_vary) = (numbers.stride.unwrap_or(0), u8::from(numbers.may_vary));
    let name = &numbers.name;
    format!("{array} {kind} {bytes} {stride} {offset} {count} {pitch} {may_vary} {name}\t{path}\n")
}
