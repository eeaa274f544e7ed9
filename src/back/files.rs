//! Lays out the files that are generated beside a unit.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::dialect::Dialect;
use super::exports::{Ending, Exports};
use super::kernels::{Builds, Parts};
use super::own::OwnKernels;
use super::templates::{self, Templates};
use super::text::in_comment;
use super::{GeneratedFile, Role, Target, guards, launcher, verified};
use crate::ir::UnitId;
use crate::kernel::ir::{Feature, Module, Rounding};
use crate::kernel::plan::{Plan, Run};
use crate::source::Span;

/// Where the runtime lies in the output. It is on every include path.
const RUNTIME_FOLDER: &str = "omp2gpu";

/// A launcher of a unit.
pub struct Entry<'a> {
    pub plan: &'a Plan,
    pub pragma: Span,
    /// The name at the call site, if that is in a header which other units include too.
    pub alias: Option<&'a str>,
    /// Its loop stands in a template that has other instances.
    pub is_instance: bool,
    /// It may gain enough to repay opening the device.
    pub may_repay: bool,
}

pub struct Files<'a> {
    pub exports: &'a Exports<'a>,
    pub templates: &'a Templates,
    pub own: OwnKernels<'a>,
    pub target: Target,
    pub unit: UnitId,
    pub entries: &'a [Entry<'a>],
    pub needs_runtime: bool,
}

type Rendered<T = GeneratedFile> = Result<T, super::Error>;

impl Files<'_> {
    pub fn first_header(&self) -> Rendered {
        let launcher = |entry: &Entry| {
            let prototype = super::call::declaration(entry.plan, &entry.plan.name);
            json!({"name": entry.plan.name, "alias": entry.alias, "prototype": prototype})
        };
        let unit = &self.exports.program[self.unit];
        let values = json!({
            "shows_main": self.exports.shows_main(self.unit),
            "assumptions": guards::opening(unit, self.exports.premises.get(&self.unit)),
            "has_assertions": guards::has_assertions(unit),
            "launchers": self.entries.iter().map(launcher).collect_vec(),
            "verify_file": self.verify_file(),
        });
        self.render("launch/first_header.tera", self.path("gpu.h"), Role::Header, &values)
    }

    pub fn last_header(&self, ending: &Ending) -> Rendered {
        let values = json!({"guards": ending.guards, "accessors": ending.accessors});
        self.render("launch/last_header.tera", self.path("gpu_end.h"), Role::Header, &values)
    }

    /// The launchers, their kernels, and what `verify` needs to check those.
    pub fn device_code(&self, module: &Module) -> Rendered<Vec<GeneratedFile>> {
        if self.runs().next().is_none() {
            return Ok(vec![self.launchers(module, None, &Builds::default())?]);
        }
        let plain = self.runs().map(|run| &*run.kernel);
        let parts = Parts::new(
            module,
            plain,
            self.runs().flat_map(launcher::tuned_kernels),
            self.dialect(),
        );
        let tuned =
            (!parts.tuned.is_empty()).then(|| format!("tuned.{}", self.dialect().part_extension));
        let mut files = vec![
            self.launchers(module, tuned.as_deref(), &parts.builds)?,
            self.kernels(module, &parts, tuned.as_deref())?,
            self.verify_header()?,
        ];
        if let Some(suffix) = tuned {
            let definitions = parts.tuned_definitions(self.dialect());
            files.push(self.render(
                "kernels/tuned.tera",
                self.path(&suffix),
                Role::TunedKernels,
                &definitions,
            )?);
        }
        Ok(files)
    }

    fn dialect(&self) -> &'static Dialect {
        Dialect::of(self.target)
    }

    fn has_directives(&self) -> bool {
        self.entries.iter().any(|entry| entry.plan.directive().is_some())
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.entries.iter().flat_map(|entry| launcher::runs_of(entry.plan, self.dialect()))
    }

    fn launchers(&self, module: &Module, tuned: Option<&str>, builds: &Builds) -> Rendered {
        let (exports, dialect) = (self.exports, self.dialect());
        let inputs = self.entries.iter().flat_map(|entry| &entry.plan.inputs);
        let own = [self.kernels_suffix()].into_iter().chain(tuned.map(String::from));
        let headers = dialect.embedded_headers.iter().map(|header| header.to_string());
        let embedded = headers.chain(own.map(|suffix| self.name(&suffix)));
        let values = json!({
            "embedded": embedded.filter(|_| dialect.is_embedded()).collect_vec(),
            "builds": builds,
            "constant_bytes": module.constant_bytes(),
            "loads_pointers": module.features.contains(&Feature::LoadedPointers),
            "replays_calls": self.entries.iter().any(|entry| entry.plan.log.is_some()),
            "only_sets_up": !self.entries.iter().any(|entry| entry.may_repay),
            "needs_main": exports.needing_main.contains(&self.unit),
            "accessors": inputs.filter_map(|input| exports.prototype(input)).unique().collect_vec(),
            "launchers": self.entries.iter().map(|it| launcher::view(it, exports, dialect)).collect_vec(),
        });
        let file =
            self.render("launch/launchers.tera", self.path("launch.c"), Role::Launchers, &values)?;
        Ok(GeneratedFile { text: templates::with_short_lines(&file.text), ..file })
    }

    fn kernels(&self, module: &Module, parts: &Parts, tuned: Option<&str>) -> Rendered {
        let dialect = self.dialect();
        let starters =
            parts.kernels().map(|kernel| super::offload::starter::starter(kernel, dialect));
        let mut values = json!(parts.plain_definitions(dialect, self.own)?);
        values["tuned_file"] = json!(tuned.map(|suffix| self.name(suffix)));
        values["fuses"] = json!(module.rounding == Rounding::Fused);
        values["starters"] = json!(starters.collect_vec());
        values["kernels"] = json!(parts.kernels().map(|kernel| &kernel.name).collect_vec());
        self.render(dialect.template, self.path(&self.kernels_suffix()), Role::Kernels, &values)
    }

    fn verify_header(&self) -> Rendered {
        let kernels = self.entries.iter().filter(|entry| entry.plan.directive().is_none());
        let definitions = kernels.map(|it| verified::definition(it.plan, it.is_instance));
        let path = Path::new(RUNTIME_FOLDER).join(self.verify_file());
        self.render(
            "launch/verify.tera",
            path,
            Role::Header,
            &json!({"definitions": definitions.collect_vec()}),
        )
    }

    fn verify_file(&self) -> String {
        format!("layouts/{}", self.name("verify.h"))
    }

    fn kernels_suffix(&self) -> String {
        format!("kernels.{}", self.dialect().extension)
    }

    fn name(&self, suffix: &str) -> String {
        self.exports.units.name(self.unit, suffix)
    }

    fn path(&self, suffix: &str) -> PathBuf {
        self.exports.units.path(self.unit, suffix)
    }

    fn render(
        &self,
        template: &str,
        path: PathBuf,
        role: Role,
        values: &impl Serialize,
    ) -> Rendered {
        let (units, file) = (self.exports.units, self.exports.program[self.unit].file);
        let mut context = tera::Context::from_serialize(values)?;
        context.insert("source", &in_comment(&units.file_name(file)));
        context.insert("target", &self.target);
        context.insert("needs_runtime", &self.needs_runtime);
        context.insert("has_device_pass", &(!self.needs_runtime || self.has_directives()));
        context.insert("has_directives", &self.has_directives());
        context.insert("has_kernels", &self.runs().next().is_some());
        context.insert("kernels_file", &self.name(&self.kernels_suffix()));
        context.insert("launchers_file", &self.name("launch.c"));
        context.insert("symbol", &format!("omp2gpu_kernels_of_{}", units.tag(self.unit)));
        Ok(GeneratedFile {
            path,
            text: self.templates.render(template, &context)?,
            role,
            unit: file,
        })
    }
}
