//! What goes at the end of a user's file: accessors for things that launchers cannot name, and
//! guards that stop a build in which something built into the kernels has changed.

use std::collections::{BTreeMap, BTreeSet};

use super::dialect::Dialect;
use super::guards::{self, Premises};
use super::text::{self, string_literal};
use super::units::Units;
use crate::ir::{FloatType, Number, Program, Spelling, Type, UnitId, VarId};
use crate::kernel::ir::Ty;
use crate::kernel::plan::{Input, Plan, Reliance, Source};
use crate::source::Span;

pub struct Exports<'a> {
    pub program: &'a Program,
    pub units: &'a Units<'a>,
    /// For the units that hold code of kernels.
    pub premises: BTreeMap<UnitId, Premises>,
    /// The units whose kernels are right only under one of the converted `main`s.
    pub needing_main: BTreeSet<UnitId>,
}

#[derive(Default)]
pub struct Ending {
    pub guards: BTreeSet<String>,
    pub accessors: BTreeSet<String>,
}

struct Accessor {
    unit: UnitId,
    name: String,
    result: String,
    value: String,
    /// What must stand before its definition.
    prelude: String,
}

impl Exports<'_> {
    /// Whether the unit must tell the runtime that a converted `main` is in the process.
    pub fn shows_main(&self, unit: UnitId) -> bool {
        !self.needing_main.is_empty() && self.program.has_main(unit)
    }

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
        let name = format!("omp2gpu_{}_{}{suffix}", self.units.tag(unit), name.replace(':', "_"));
        let accessor = Accessor { unit, name, result, value, prelude: String::new() };
        Some(match input.source {
            Source::ExportedValue(var) | Source::ExportedAddress(var) => {
                self.spelled(accessor, var, input)
            }
            _ => accessor,
        })
    }

    /// The accessor of a variable that does not go by its own name.
    fn spelled(&self, plain: Accessor, var: VarId, input: &Input) -> Accessor {
        let Some(spelling) = self.program.spellings.get(&var) else { return plain };
        let (name, result) = (format!("{}_{}", plain.name, var.0), plain.result.trim_end());
        let is_address = matches!(input.source, Source::ExportedAddress(_));
        let (prelude, value) = match spelling {
            Spelling::Text(text) => {
                (String::new(), format!("({result}){}{text}", if is_address { "&" } else { "" }))
            }
            Spelling::Private(member) => (
                format!("OMP2GPU_REACH({name}_member, {member})\n"),
                if is_address {
                    format!("{name}_member()")
                } else {
                    format!("*({result} const *){name}_member()")
                },
            ),
            Spelling::Vtable { class, offset } => {
                ("#include <typeinfo>\n".into(), format!("OMP2GPU_VTABLE({offset}, {class})"))
            }
        };
        Accessor { name, prelude, value, ..plain }
    }

    pub fn endings<'p>(
        &self,
        plans: impl Iterator<Item = &'p Plan>,
        dialect: &Dialect,
    ) -> BTreeMap<UnitId, Ending> {
        let mut endings: BTreeMap<UnitId, Ending> = BTreeMap::new();
        for plan in plans {
            for Accessor { unit, name, result, value, prelude } in
                plan.inputs.iter().filter_map(|input| self.accessor(input))
            {
                let definition =
                    format!("{prelude}OMP2GPU_LINKAGE {result}{name}(void) {{ return {value}; }}");
                endings.entry(unit).or_default().accessors.insert(definition);
            }
            for reliance in &plan.relies_on {
                let (unit, guards) = self.guards(reliance, dialect);
                guards
                    .into_iter()
                    .for_each(|it| _ = endings.entry(unit).or_default().guards.insert(it));
            }
        }
        for (id, unit) in self.program.all_units() {
            for guard in guards::closing(unit, self.premises.get(&id)) {
                endings.entry(id).or_default().guards.insert(guard);
            }
            if let Some(bytes) = unit.mpi_handle_bytes {
                let guard = format!("OMP2GPU_RELIES_ON_MPI_HANDLES({bytes});");
                endings.entry(id).or_default().guards.insert(guard);
            }
        }
        endings
    }

    fn guards(&self, reliance: &Reliance, dialect: &Dialect) -> (UnitId, Vec<String>) {
        let (constant, fact) = match reliance {
            Reliance::Layout(id) => {
                let record = &self.program[*id];
                let uses_char = self.premises.values().any(|it| it.uses_char);
                return (record.unit, guards::of_record(self.program, record, uses_char));
            }
            Reliance::Constant(id, value, ty) => {
                let (constant, is_finite) =
                    (&self.program[*id], !matches!(value, Number::Float(it) if !it.is_finite()));
                let value = dialect.constant(&crate::kernel::number(*value, ty));
                (constant, is_finite.then(|| format!("({}) == {value}", constant.name)))
            }
            Reliance::ConstantType(id, ty) => {
                let ty = match ty {
                    Type::Int(int) => Some(Ty::Int(*int)),
                    Type::Float(FloatType::Float) => Some(Ty::Float),
                    _ => matches!(ty, Type::Float(_)).then_some(Ty::Double),
                };
                let constant = &self.program[*id];
                let fact =
                    |ty| format!("OMP2GPU_IS_LIKE({}, {})", constant.name, text::scalar_type(&ty));
                (constant, ty.map(fact))
            }
        };
        (
            constant.unit,
            fact.iter().filter(|_| constant.lasts).map(|it| guards::relies_on(it)).collect(),
        )
    }
}
