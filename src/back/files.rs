//! Lays out the files that are generated beside a unit.

use std::sync::LazyLock;

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::dialect::Dialect;
use super::exports::{Ending, Exports};
use super::text::in_comment;
use super::{guards, launcher, verified};
use crate::back::{GeneratedFile, Role};
use crate::ir::UnitId;
use crate::kernel::ir::{Feature, FunctionKind, Module, Rounding, Ty};
use crate::kernel::plan::Plan;
use crate::source::Span;

/// A launcher of a unit.
pub struct Entry<'a> {
    pub plan: &'a Plan,
    pub pragma: Span,
    /// The name at the call site, if that is in a header which other units include too.
    pub alias: Option<&'a str>,
    /// Its loop stands in a template that has other instances.
    pub is_instance: bool,
}

pub struct Files<'a> {
    pub exports: &'a Exports<'a>,
    pub dialect: &'static Dialect,
    pub unit: UnitId,
}

type Rendered = Result<GeneratedFile, tera::Error>;

static TEMPLATES: LazyLock<Result<tera::Tera, String>> = LazyLock::new(|| {
    let dialects = <super::Target as clap::ValueEnum>::value_variants()
        .iter()
        .map(|target| Dialect::of(*target));
    let mut tera = tera::Tera::default();
    let common = [
        ("definitions", include_str!("../../templates/kernels/definitions.tera")),
        ("blocks", include_str!("../../templates/kernels/blocks.tera")),
        ("launch.c", include_str!("../../templates/launch/launchers.c.tera")),
        ("gpu.h", include_str!("../../templates/launch/start.h.tera")),
        ("gpu_end.h", include_str!("../../templates/launch/end.h.tera")),
    ];
    let all: Vec<_> = common
        .into_iter()
        .chain(dialects.map(|dialect| (dialect.extension, dialect.template)))
        .collect();
    tera.add_raw_templates(all).map_err(|error| error.to_string())?;
    Ok(tera)
});

impl Files<'_> {
    pub fn start_header(&self, entries: &[Entry], needs_runtime: bool) -> Rendered {
        let launcher = |entry: &Entry| {
            let prototype = super::call::declaration(entry.plan, &entry.plan.name);
            json!({"name": entry.plan.name, "alias": entry.alias, "prototype": prototype, "verified": verified::definition(entry.plan, entry.is_instance)})
        };
        let unit = &self.exports.program[self.unit];
        let assumptions = guards::opening(unit, self.exports.premises.get(&self.unit));
        let values = json!({
            "needs_runtime": needs_runtime,
            "shows_main": self.exports.shows_main(self.unit),
            "assumptions": assumptions,
            "has_assertions": guards::has_assertions(unit),
            "launchers": entries.iter().map(launcher).collect_vec(),
        });
        self.render("gpu.h", "gpu.h", Role::Header, &values)
    }

    pub fn end_header(&self, ending: &Ending, needs_runtime: bool) -> Rendered {
        let values = json!({"needs_runtime": needs_runtime, "guards": ending.guards, "accessors": ending.accessors});
        self.render("gpu_end.h", "gpu_end.h", Role::Header, &values)
    }

    pub fn launchers(&self, entries: &[Entry], module: &Module) -> Rendered {
        let (exports, units) = (self.exports, self.exports.units);
        let print = |entry: &Entry| {
            let place = (&*units.file_name(entry.pragma.file), units.sources.line(entry.pragma));
            launcher::Printer { plan: entry.plan, exports, place, overflows: false.into() }.print()
        };
        let accessors = entries
            .iter()
            .flat_map(|entry| &entry.plan.inputs)
            .filter_map(|input| exports.prototype(input));
        let values = json!({
            "kernels": units.name(self.unit, &self.kernels_suffix()),
            "symbol": self.symbol(),
            "is_embedded": self.dialect.is_embedded,
            "constant_bytes": module.constant_bytes(),
            "loads_pointers": module.features.contains(&Feature::LoadedPointers),
            "replays_calls": entries.iter().any(|entry| entry.plan.log.is_some()),
            "needs_main": exports.needing_main.contains(&self.unit),
            "accessors": accessors.unique().collect_vec(),
            "launchers": entries.iter().map(print).collect_vec(),
        });
        self.render("launch.c", "launch.c", Role::Launchers, &values)
    }

    pub fn kernels(&self, module: &Module) -> Rendered {
        let dialect = self.dialect;
        let record = |record: &crate::kernel::ir::Record| {
            let name = if let Ty::Record { name, .. } = &record.ty { name.as_str() } else { "" };
            json!({"name": name, "type_name": dialect.type_name(&record.ty), "definition": dialect.record(record), "size": record.size})
        };
        let values = json!({
            "launchers": self.exports.units.name(self.unit, "launch.c"),
            "symbol": self.symbol(),
            "fuses": module.rounding == Rounding::Fused,
            "starters": super::offload::starter::starters(module, dialect),
            "has_crews": module.features.contains(&Feature::Crews),
            "has_lanes": module.features.contains(&Feature::Lanes),
            "has_atomics": module.features.contains(&Feature::Atomics),
            "constants": module.constants.iter().map(|(name, value)| json!({"name": name, "value": dialect.constant(value)})).collect_vec(),
            "records": module.records.iter().map(record).collect_vec(),
            "tables": module.tables.iter().map(|table| dialect.table(table)).collect_vec(),
            "functions": module.functions.iter().map(|function| dialect.function(function)).collect_vec(),
            "kernels": module.functions.iter().filter(|function| function.kind == FunctionKind::Kernel).map(|kernel| &kernel.name).collect_vec(),
        });
        self.render(dialect.extension, &self.kernels_suffix(), Role::Kernels, &values)
    }

    fn kernels_suffix(&self) -> String {
        format!("kernels.{}", self.dialect.extension)
    }

    fn symbol(&self) -> String {
        format!("omp2gpu_kernels_of_{}", self.exports.units.tag(self.unit))
    }

    fn render(
        &self,
        template: &str,
        suffix: &str,
        role: Role,
        values: &impl Serialize,
    ) -> Rendered {
        let (units, file) = (self.exports.units, self.exports.program[self.unit].file);
        let mut context = tera::Context::from_serialize(values)?;
        context.insert("source", &in_comment(&units.file_name(file)));
        let text = TEMPLATES.as_ref().map_err(tera::Error::message)?.render(template, &context)?;
        Ok(GeneratedFile {
            path: units.path(self.unit, suffix),
            text: format!("{}\n", text.trim_end()),
            role,
            unit: file,
        })
    }
}
