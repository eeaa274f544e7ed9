//! Describes a loop's arrays, in elements.

use itertools::Itertools;

use super::{Viewer, bits, view};
use crate::analysis::footprint::{Mode, Range, Usage};
use crate::analysis::poly::Poly;
use crate::back::text::{scalar_type, string_literal};
use crate::kernel::ir::Ty;
use crate::kernel::numbers::{Kind, Member};
use crate::kernel::plan::{Array, Link};

/// What the ranges of one array count.
struct Element {
    bytes: i128,
    spelling: String,
}

impl Viewer<'_> {
    pub(super) fn array(&self, array: &Array) -> view::Array {
        let element = self.element(array);
        let is_needed = |usage: &&Usage| !array.usages.iter().any(|other| implies(other, usage));
        let describe = |usage: &Usage| view::Use {
            verb: verb(usage),
            range: usage
                .range
                .as_ref()
                .map_or("OMP2GPU_WHOLE".into(), |it| self.range(it, None, &element)),
            conditions: self.preconditions(usage),
        };
        let extent =
            |(offset, bytes): &(Poly, Poly)| [offset, bytes].map(|it| self.counted(it, &element));
        view::Array {
            handle: array.handle.clone(),
            label: string_literal(array.label.as_bytes()),
            pointer: array.pointer.clone(),
            flags: bits([
                array.is_per_thread.then_some("OMP2GPU_PER_THREAD"),
                array.shifted.then_some("OMP2GPU_SHIFTED"),
                array.far_below.then_some("OMP2GPU_FAR_BELOW"),
                array.may_be_end.then_some("OMP2GPU_MAY_BE_END"),
                array.has_escaped.then_some("OMP2GPU_ESCAPED"),
                array.is_raw.then_some("OMP2GPU_RAW"),
            ]),
            extent: array.extent.as_ref().map(extent),
            uses: array.usages.iter().filter(is_needed).map(describe).collect(),
            element_size: element.spelling,
        }
    }

    pub(super) fn copies(&self) -> Option<view::Copies> {
        let (plan, arrays) = (self.plan, self.plan.copies.arrays.clone());
        let is_one_launch = plan.directive().is_none() && plan.team.shares.is_none();
        let equal = |[a, b]: &[Poly; 2]| format!("{} == {}", self.poly(a), self.poly(b));
        let conditions = plan.copies.equal.iter().map(equal).collect();
        (is_one_launch && !arrays.is_empty()).then_some(view::Copies { conditions, arrays })
    }

    pub(super) fn link(&self, link: &Link) -> view::Link {
        let holder = self.plan.arrays.iter().find(|array| array.handle == link.from);
        let element = holder.map_or_else(Element::byte, |array| self.element(array));
        let slots = self.range(&link.slots, link.endless, &element);
        view::Link { from: link.from.clone(), slots, to: link.to.clone() }
    }

    /// The first of the array's own element, a number in that, and a byte, that measures all its ranges.
    fn element(&self, array: &Array) -> Element {
        let links = || self.plan.links.iter().filter(|link| link.from == array.handle);
        let ranges =
            array.usages.iter().flat_map(|usage| &usage.range).chain(links().map(|it| &it.slots));
        let lengths = ranges.flat_map(|it| {
            [&it.offset, &it.bytes].into_iter().chain(it.dims.iter().map(|it| &it.pitch))
        });
        let lengths = lengths
            .chain(array.extent.iter().flat_map(|(offset, bytes)| [offset, bytes]))
            .collect_vec();
        let measures = |element: &Element| {
            let size = Poly::constant(element.bytes);
            lengths.iter().all(|length| length.divided_by(&size).is_some())
                && links().flat_map(|link| link.endless).all(|pitch| pitch % element.bytes == 0)
        };
        self.candidates(array)
            .into_iter()
            .filter(|it| it.bytes > 0)
            .find(measures)
            .unwrap_or_else(Element::byte)
    }

    fn candidates(&self, array: &Array) -> Vec<Element> {
        let typed = array.pointer.as_ref().and_then(|pointer| {
            let bytes = self.plan.pointees.get(pointer)?.number_bytes()?.into();
            Some(Element { bytes, spelling: format!("sizeof *{pointer}") })
        });
        let numbers = array.numbers.as_ref();
        let member = numbers.and_then(|it| it.members.first()).map(Element::of_number);
        let whole = numbers.and_then(|it| it.stride).map(i128::from);
        let whole =
            whole.filter(|bytes| member.as_ref().is_none_or(|member| member.bytes != *bytes));
        let whole =
            whole.map(|bytes| Element { bytes, spelling: format!("/* bytes each */ {bytes}") });
        [typed, whole, member].into_iter().flatten().collect()
    }

    /// What must hold for a range not to be empty, beyond what the launcher has checked already.
    fn preconditions(&self, usage: &Usage) -> Vec<String> {
        let counts = usage.range.iter().flat_map(|range| &range.requires);
        let open = counts.filter(|count| !self.plan.trips.contains(count));
        open.map(|count| format!("{} > 0", self.poly(count))).collect()
    }

    fn range(&self, range: &Range, endless: Option<i128>, element: &Element) -> String {
        let endless =
            endless.map(|pitch| ["OMP2GPU_ANY".into(), (pitch / element.bytes).to_string()]);
        let dims =
            range.dims.iter().map(|dim| [self.poly(&dim.count), self.counted(&dim.pitch, element)]);
        let dims = endless.into_iter().chain(dims).collect_vec();
        let run = [&range.offset, &range.bytes].map(|bytes| self.counted(bytes, element));
        let shape = ["SPAN", "ROWS", "BOX"][dims.len().min(2)];
        format!("OMP2GPU_{shape}({})", run.iter().chain(dims.iter().flatten()).join(", "))
    }

    fn counted(&self, bytes: &Poly, element: &Element) -> String {
        self.poly(
            &bytes.divided_by(&Poly::constant(element.bytes)).unwrap_or_else(|| bytes.clone()),
        )
    }
}

impl Element {
    fn byte() -> Element {
        Element { bytes: 1, spelling: "sizeof(char)".into() }
    }

    fn of_number(member: &Member) -> Element {
        let ty = match (member.kind, member.bytes) {
            (Kind::Real, 4) => Ty::Float,
            (Kind::Real, _) => Ty::Double,
            (_, 1) => return Element::byte(),
            (_, bytes) => Ty::Int(crate::ir::IntType { bytes: bytes as u8, signed: true }),
        };
        Element { bytes: member.bytes.into(), spelling: format!("sizeof({})", scalar_type(&ty)) }
    }
}

fn verb(usage: &Usage) -> &'static str {
    match (usage.mode, usage.range.as_ref().is_some_and(|range| range.sure)) {
        (Mode::Read, true) => "reads",
        (Mode::Write, true) => "writes",
        (Mode::Overwrite, true) => "overwrites",
        (Mode::Read, false) => "may_read",
        (Mode::Write, false) => "may_write",
        (Mode::Overwrite, false) => "may_overwrite",
    }
}

/// Whether `must` surely makes the very access that `may` only might.
fn implies(must: &Usage, may: &Usage) -> bool {
    let surely =
        may.range.as_ref().filter(|it| !it.sure).map(|it| Range { sure: true, ..it.clone() });
    must.mode == may.mode && surely.is_some() && must.range == surely
}
