//! What goes at the end of a user's file: accessors for things that launchers cannot name, and
//! guards that stop a build in which something built into the kernels has changed.

use std::collections::{BTreeMap, BTreeSet};

use super::dialect::Dialect;
use super::text::{self, string_literal};
use super::units::Units;
use crate::kernel::ir::Ty;
use crate::kernel::plan::{Input, Plan, Reliance, Source};
use crate::preprocess::{Assumption, MacroState};
use crate::sema::ir::{FloatType, Program, RecordKind, Type, UnitId};
use crate::source::Span;

pub struct Exports<'a> {
    pub program: &'a Program,
    pub units: &'a Units<'a>,
}

#[derive(Default, serde::Serialize)]
pub struct Ending {
    pub guards: BTreeSet<String>,
    pub accessors: BTreeSet<String>,
}

struct Accessor {
    unit: UnitId,
    name: String,
    result: String,
    value: String,
}

impl Exports<'_> {
    /// How a launcher gets an input that is not its parameter.
    pub fn value(&self, input: &Input) -> Option<String> {
        Some(format!("{}()", self.accessor(input)?.name))
    }

    pub fn prototype(&self, input: &Input) -> Option<String> {
        self.accessor(input).map(|accessor| format!("{}{}(void)", accessor.result, accessor.name))
    }

    /// The file and line as C arguments.
    pub fn place_of(&self, span: Span) -> String {
        format!(
            "{}, {}",
            string_literal(self.units.file_name(span.file).as_bytes()),
            self.units.sources.line(span)
        )
    }

    fn accessor(&self, input: &Input) -> Option<Accessor> {
        let (unit, name, prefix, suffix) = match input.source {
            Source::ExportedValue(var) => {
                (self.program[var].unit?, &self.program[var].name, "", "")
            }
            Source::ExportedAddress(var) => {
                (self.program[var].unit?, &self.program[var].name, "&", "_address")
            }
            Source::ExportedConstant(id) => (self.program[id].unit, &self.program[id].name, "", ""),
            _ => return None,
        };
        let result = input
            .ty
            .as_ref()
            .map_or("const void *".into(), |ty| format!("{} ", text::scalar_type(ty)));
        let value = if input.ty.is_some() {
            name.to_string()
        } else {
            format!("(const void *){prefix}{name}")
        };
        Some(Accessor {
            unit,
            name: format!("omp2gpu_{}_{}{suffix}", self.units.tag(unit), name.replace(':', "_")),
            result,
            value,
        })
    }

    pub fn endings<'p>(
        &self,
        plans: impl Iterator<Item = &'p Plan>,
        dialect: &Dialect,
    ) -> BTreeMap<UnitId, Ending> {
        let mut endings: BTreeMap<UnitId, Ending> = BTreeMap::new();
        for plan in plans {
            for Accessor { unit, name, result, value } in
                plan.inputs.iter().filter_map(|input| self.accessor(input))
            {
                let definition =
                    format!("OMP2GPU_LINKAGE {result}{name}(void) {{ return {value}; }}");
                endings.entry(unit).or_default().accessors.insert(definition);
            }
            for (unit, fact) in
                plan.relies_on.iter().flat_map(|reliance| self.facts(reliance, dialect))
            {
                endings
                    .entry(unit)
                    .or_default()
                    .guards
                    .insert(format!("OMP2GPU_RELIES_ON({fact});"));
            }
        }
        for (id, unit) in
            self.program.all_units().filter(|(_, unit)| !unit.closing_assumptions.is_empty())
        {
            let undefined = |name: &crate::sema::ir::Name| {
                guard(&Assumption { name: name.clone(), state: MacroState::Undefined })
            };
            endings
                .entry(id)
                .or_default()
                .guards
                .extend(unit.closing_assumptions.iter().map(undefined));
        }
        for (id, unit) in self.program.all_units() {
            if let Some(bytes) = unit.mpi_handle_bytes {
                let guard = format!("OMP2GPU_RELIES_ON_MPI_HANDLES({bytes});");
                endings.entry(id).or_default().guards.insert(guard);
            }
        }
        endings
    }

    fn facts(&self, reliance: &Reliance, dialect: &Dialect) -> Vec<(UnitId, String)> {
        match reliance {
            Reliance::Constant(id, ..) | Reliance::ConstantType(id, _)
                if !self.program[*id].lasts =>
            {
                Vec::new()
            }
            Reliance::Constant(id, value, ty) => {
                let value = Some(crate::kernel::number(*value, ty)).filter(|_| !matches!(value, crate::sema::ir::Number::Float(float) if !float.is_finite()));
                let fact = |value| {
                    (
                        self.program[*id].unit,
                        format!("({}) == {}", self.program[*id].name, dialect.constant(&value)),
                    )
                };
                value.map(fact).into_iter().collect()
            }
            Reliance::ConstantType(id, ty) => {
                let ty = match ty {
                    Type::Int(int) => Ty::Int(*int),
                    Type::Float(FloatType::Float) => Ty::Float,
                    Type::Float(_) => Ty::Double,
                    _ => return Vec::new(),
                };
                vec![(
                    self.program[*id].unit,
                    format!(
                        "OMP2GPU_IS_LIKE({}, {})",
                        self.program[*id].name,
                        text::scalar_type(&ty)
                    ),
                )]
            }
            Reliance::Layout(id) => {
                let record = &self.program[*id];
                let (Some(spelling), Some(layout)) = (&record.spelling, record.layout) else {
                    return Vec::new();
                };
                let offsets = record
                    .fields
                    .iter()
                    .filter(|field| field.offset > 0 && record.kind == RecordKind::Struct);
                let offsets = offsets.filter_map(|field| {
                    Some(format!(
                        "__builtin_offsetof({spelling}, {}) == {}",
                        field.name.as_ref()?,
                        field.offset
                    ))
                });
                offsets
                    .chain([format!("sizeof({spelling}) == {}", layout.size)])
                    .map(|fact| (record.unit, fact))
                    .collect()
            }
        }
    }
}

/// Preprocessor lines that stop a build in which an outside macro has changed.
pub fn guard(Assumption { name, state }: &Assumption) -> String {
    let (broken, how) = match state {
        MacroState::Undefined => (format!("defined({name})"), format!("without {name}")),
        MacroState::Defined => (format!("!defined({name})"), format!("with {name}")),
        MacroState::Equals(value) => {
            (format!("!defined({name}) || {name} + 0 != {value}"), format!("with {name}={value}"))
        }
        MacroState::Spelled(text) => {
            return format!(
                "OMP2GPU_RELIES_ON(OMP2GPU_IS_SPELLED({name}, {}));",
                string_literal(text.as_bytes())
            );
        }
    };
    format!(
        "#if {broken}\n#error \"this file was converted {how}; run omp2gpu convert again\"\n#endif"
    )
}
