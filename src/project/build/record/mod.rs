//! The record of a conversion, by which a build notices that a source has changed since.
//!
//! `sources.tsv` has a checksum of each original and converted file, and the files of each unit.
//! A file that kernels were made from also has a copy and a list of `passages` in it, which
//! `outline` helps to find. The scripts in `templates/build/scripts` read all this. `lines` uses
//! the same outlines to keep line numbers.

mod lines;
mod outline;
mod passages;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::back::{self, Edit};
use crate::ir::UnitId;
use crate::project::layout::{relative, stays_inside};
use crate::project::{Placement, Project, SourceUnit, manifest, recover};
use crate::source::{FileId, Language, Span};
use crate::translate::{Role, Translation};
use lines::Observers;
use outline::Outline;
use passages::{Index, Kind, Passage, Reliance};

const FOLDER: &str = "omp2gpu/record";
const LINES: &str = "omp2gpu/omp2gpu_lines.h";

/// Where the record has this part of what it knows about a file.
pub fn in_record(file: &Path, suffix: &str) -> PathBuf {
    let mut name = Path::new(FOLDER).join(file).into_os_string();
    name.push(suffix);
    name.into()
}

type Outlines = FxHashMap<FileId, Outline>;

/// The user's sources as the output has them.
pub struct Sources<'a> {
    project: &'a Project,
    outlines: Outlines,
    /// In the order in which they apply.
    edits: FxHashMap<FileId, Vec<Edit>>,
    /// The files that have edits.
    pub edited: FxHashMap<FileId, Vec<u8>>,
    /// The files in which some code can tell the name of its file.
    named: BTreeSet<FileId>,
}

impl<'a> Sources<'a> {
    pub fn new(project: &'a Project, edits: &[Edit]) -> Self {
        let files = project.units.iter().flat_map(SourceUnit::files).unique();
        let files = files.filter(|&file| stays_inside(&project.place(file))).collect_vec();
        let outline = |&file: &FileId| (file, Outline::new(file, &project.sources));
        let outlines: Outlines = files.par_iter().map(outline).collect();
        let edits = edits.iter().cloned().chain(project.include_edits());
        let edits = edits.sorted_by_key(|edit| edit.span).into_group_map_by(|edit| edit.span.file);
        let mut edits = FxHashMap::from_iter(edits);
        let (of_lines, of_files) =
            (Observers::of_lines(outlines.values()), Observers::of_files(outlines.values()));
        let edited = edits.par_iter_mut().map(|(&id, edits)| {
            let file = project.sources.file(id);
            if let Some(outline) = outlines.get(&id) {
                lines::keep_numbers(edits, &of_lines.uses(outline), &file, outline);
            }
            (id, back::apply(&file.bytes, edits))
        });
        let edited = edited.collect();
        let named = files.into_par_iter().filter(|file| !of_files.uses(&outlines[file]).is_empty());
        Sources { project, named: named.collect(), outlines, edits, edited }
    }

    /// Whether the unit's code can tell the names of its files.
    pub fn shows_file_names(&self, unit: &SourceUnit) -> bool {
        unit.files().any(|file| self.named.contains(&file))
    }

    /// The files of the record, each with its path in the output.
    pub fn record(&self, translation: &Translation) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files =
            vec![(Path::new(FOLDER).join("sources.tsv"), self.table(translation).into())];
        files.extend(translation.needs_runtime.then(|| (LINES.into(), self.line_table().into())));
        let path = |file: FileId, suffix| in_record(&self.project.place(file), suffix);
        let lists = self.passage_lists(translation);
        let in_place = self.project.layout.placement == Placement::InPlace;
        let reversible =
            self.edits.iter().filter(|(file, _)| in_place && self.outlines.contains_key(file));
        let copied: BTreeSet<_> =
            lists.keys().chain(reversible.clone().map(|(file, _)| file)).collect();
        files.extend(copied.into_iter().map(|&file| (path(file, ".converted"), self.bytes(file))));
        files.extend(reversible.map(|(&file, edits)| {
            let made = recover::locate(&self.project.sources.file(file).bytes, edits);
            (path(file, ".edits"), serde_json::json!(made).to_string().into())
        }));
        files.extend(lists.into_iter().map(|(file, list)| (path(file, ".passages"), list.into())));
        files
    }

    /// `runtime/core/base/lines.h` describes it.
    fn line_table(&self) -> String {
        let row = |(&id, edits): (&FileId, &Vec<Edit>)| {
            let pairs = lines::of_calls(edits, &self.project.sources.file(id), &self.edited[&id]);
            let pairs =
                pairs.iter().map(|(converted, original)| format!("{converted}:{original} "));
            let (path, pairs) = (self.project.place(id), pairs.collect::<String>());
            let path = back::text::string_literal(path.as_os_str().as_encoded_bytes());
            (!pairs.is_empty()).then(|| format!(" \\\n    {path} \"\\t{pairs}\\n\""))
        };
        let rows = self.edits.iter().filter_map(row).sorted().join("");
        format!(
            "/* For the profile: the line of each call in a converted file, and that of the original. */\n\
             #define OMP2GPU_LINES \"\"{rows}\n"
        )
    }

    fn bytes(&self, file: FileId) -> Vec<u8> {
        let original = || self.project.sources.file(file).bytes.clone();
        self.edited.get(&file).cloned().unwrap_or_else(original)
    }

    /// `scripts/table.awk` describes it.
    fn table(&self, translation: &Translation) -> String {
        let project = self.project;
        let files = self.outlines.keys().copied().sorted_by_cached_key(|&it| project.place(it));
        let files = files.collect_vec();
        let rows: Vec<String> = files.par_iter().map(|&file| self.file_row(file)).collect();
        let numbers: FxHashMap<FileId, usize> = files.into_iter().zip(1..).collect();
        let generated = translation.files.iter().into_group_map_by(|file| file.unit);
        let functions = self.function_names();
        let units =
            project.units.iter().filter(|unit| numbers.contains_key(&unit.file)).map(|unit| {
                let own = || unit.files().filter_map(|file| numbers.get(&file));
                let texts = generated.get(&unit.file).into_iter().flatten().map(|file| &file.text);
                let digest = manifest::digest(
                    own().map(|it| &rows[it - 1]).chain(texts).join("").as_bytes(),
                );
                let is_edited = unit.files().any(|file| self.edited.contains_key(&file));
                let function = functions.get(&unit.file).filter(|_| is_edited).unwrap_or(&"");
                let shows_names = u8::from(self.shows_file_names(unit));
                let language = if unit.language == Language::Cxx { "cxx" } else { "c" };
                let needed = translation.origins.needed.get(&unit.file).into_iter().flatten();
                let needed = needed.filter_map(|file| numbers.get(file)).sorted().join(" ");
                format!(
                    "unit\t{}\t{language}_{}\t{function}\t{shows_names}\t{needed}\n",
                    own().join(" "),
                    &digest[..16]
                )
            });
        let compiled = translation
            .files
            .iter()
            .filter(|file| matches!(file.role, Role::Launchers | Role::Kernels));
        let compiled = compiled.map(|file| format!("generated\t{}\n", file.path.display()));
        rows.iter().cloned().chain(units).chain(compiled).collect()
    }

    fn file_row(&self, id: FileId) -> String {
        let (layout, file) = (&self.project.layout, self.project.sources.file(id));
        let original = relative(&layout.absolute(&file.path), layout.root());
        let (place, before) = (self.project.place(id), cksum(&file.bytes));
        let after = self.edited.get(&id).map_or(before.clone(), |bytes| cksum(bytes));
        format!("file\t{}\t{}\t{before}\t{after}\n", place.display(), original.display())
    }

    /// For each unit, a function that tells its object from that of another file of the same name.
    fn function_names(&self) -> FxHashMap<FileId, &str> {
        let program = &self.project.program;
        let external = program.functions.iter().filter(|it| !it.is_static && !it.is_templated);
        let named = external.filter_map(|function| {
            let definition = function.definition.as_ref()?;
            let file = program[definition.unit].file;
            (definition.extent.span.file == file)
                .then(|| (file, passages::last_word(&function.name)))
        });
        named.sorted_by_key(|(_, name)| name.len()).collect()
    }

    /// `scripts/edits.awk` describes them.
    fn passage_lists(&self, translation: &Translation) -> BTreeMap<FileId, String> {
        let (program, origins) = (&self.project.program, &translation.origins);
        let index = Index::new(program, origins, &self.outlines);
        let units: FxHashMap<_, _> = self.project.units.iter().map(|it| (it.file, it)).collect();
        let reliance = |(&id, _): (&UnitId, _)| {
            let unit = units.get(&program[id].file)?;
            Some((*unit, index.reliance(id, unit)))
        };
        let found: Vec<(&SourceUnit, Reliance)> =
            origins.parts.par_iter().filter_map(reliance).collect();
        let by_file = found.iter().flat_map(|(unit, it)| unit.files().map(move |file| (file, it)));
        let by_file = by_file.filter(|(file, _)| self.outlines.contains_key(file)).into_group_map();
        by_file.into_par_iter().map(|(file, all)| (file, self.passage_list(file, &all))).collect()
    }

    fn passage_list(&self, file: FileId, reliances: &[&Reliance]) -> String {
        let passages =
            reliances.iter().flat_map(|it| &it.passages).filter(|it| it.span.file == file);
        let rows =
            BTreeSet::from_iter(passages).into_iter().map(|passage| self.passage_row(passage));
        let fixed = reliances.iter().flat_map(|it| it.words.difference(&it.tunable));
        let tunable = reliances.iter().flat_map(|it| &it.tunable);
        let declared = reliances.iter().flat_map(|it| &it.declared);
        let names = [
            format!("fixed {}", BTreeSet::from_iter(fixed).iter().join(" ")),
            format!("tunable {}", BTreeSet::from_iter(tunable).iter().join(" ")),
            format!("declared {}", BTreeSet::from_iter(declared).iter().join(" ")),
        ];
        rows.chain(names).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    fn passage_row(&self, Passage { span, kind, name }: &Passage) -> String {
        let (word, specifiers) = match kind {
            Kind::Loop => ("loop", None),
            Kind::Code => ("code", None),
            Kind::Type => ("type", None),
            Kind::Variable { specifiers } => ("variable", Some(self.moved(*specifiers))),
        };
        let name = if name.is_empty() { "-" } else { name };
        format!("{word} {name} {} {}", self.moved(*span), specifiers.unwrap_or_default())
    }

    /// The offsets of `span` in the converted file, without what was inserted at its ends.
    fn moved(&self, span: Span) -> String {
        let edits = self.edits.get(&span.file).map_or(&[][..], Vec::as_slice);
        let offset = |offset: u32, is_before: &dyn Fn(Span) -> bool| {
            let before = edits.iter().filter(|edit| is_before(edit.span));
            before.fold(offset as usize, |at, edit| at + edit.text.len() - edit.span.range().len())
        };
        let start = offset(span.start, &|edit| edit.end <= span.start);
        format!("{start} {}", offset(span.end, &|edit| edit.start < span.end))
    }
}

/// What POSIX's `cksum` prints: a CRC of the bytes and of their number, and that number.
fn cksum(bytes: &[u8]) -> String {
    static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_CKSUM);
    let length = bytes.len() as u64;
    let mut digest = CRC.digest();
    digest.update(bytes);
    digest.update(&length.to_le_bytes()[..8 - length.leading_zeros() as usize / 8]);
    format!("{} {length}", digest.finalize())
}
