//! Turns the parts of a program that kernels were made from into passages of its files, following
//! each name in them to the macros, types and constants that it may stand for.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Outlines;
use super::outline::{self, Outline};
use crate::ir::{FunctionId, Program, Storage, UnitId, VarId};
use crate::project::SourceUnit;
use crate::source::{FileId, Language, Span};
use crate::translate::origins::{Origins, Part};

/// Text that must not change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Passage {
    pub span: Span,
    pub kind: Kind,
    /// What a message calls it. For a loop, its launcher.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Loop,
    Code,
    Type,
    /// The passage is its declarator.
    Variable {
        specifiers: Span,
    },
}

/// What the kernels rely on in the files of one unit.
#[derive(Default)]
pub struct Reliance {
    pub passages: BTreeSet<Passage>,
    /// The names whose definitions as macros must not change.
    pub words: BTreeSet<String>,
    /// Those among them whose values kernels get at run time.
    pub tunable: BTreeSet<String>,
    /// The names that no new declaration may hide or overload.
    pub declared: BTreeSet<String>,
}

/// What is looked up for every unit.
pub struct Index<'a> {
    program: &'a Program,
    origins: &'a Origins,
    outlines: &'a Outlines,
    variables: FxHashMap<&'a str, Vec<VarId>>,
    tunable: FxHashSet<(UnitId, &'a str)>,
}

struct Search<'a> {
    index: &'a Index<'a>,
    id: UnitId,
    unit: &'a SourceUnit,
    found: Reliance,
    pending: Vec<Use>,
    seen: FxHashSet<Use>,
    types: FxHashSet<Span>,
}

/// A name in a passage.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Use {
    name: String,
    function: Option<FunctionId>,
    /// The program shows which variables the passage uses, but for constants that were folded.
    is_resolved: bool,
}

impl<'a> Index<'a> {
    pub fn new(program: &'a Program, origins: &'a Origins, outlines: &'a Outlines) -> Self {
        let mut variables: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, var) in program.all_vars().filter(|(_, var)| var.hidden.is_none()) {
            variables.entry(last_word(&var.name)).or_default().push(id);
        }
        let tunable = program.constants.iter().filter(|constant| constant.tunable);
        let tunable = tunable.map(|constant| (constant.unit, &*constant.name)).collect();
        Index { program, origins, outlines, variables, tunable }
    }

    pub fn reliance(&self, id: UnitId, unit: &SourceUnit) -> Reliance {
        let (found, pending, seen, types) = Default::default();
        let mut search = Search { index: self, id, unit, found, pending, seen, types };
        self.origins.parts[&id].iter().for_each(|part| search.add_part(part));
        while let Some(next) = search.pending.pop() {
            search.follow(&next);
        }
        search.add_inclusions();
        search.found
    }
}

impl<'a> Search<'a> {
    fn add_part(&mut self, part: &Part) {
        let program = self.index.program;
        match part {
            Part::Loop { launcher, span, function } => {
                self.add_code(*span, Kind::Loop, launcher, *function);
            }
            Part::Code(span, function) => self.add_code(*span, Kind::Code, "", *function),
            Part::Callee(function) => self.add_callee(*function),
            Part::Variable(var) => self.add_variable(*var),
            Part::Record(record) => {
                let name = program[*record].name.as_deref().unwrap_or_default();
                self.mention(words_of(name).map(str::to_owned), None, true);
            }
        }
    }

    fn add_code(&mut self, span: Span, kind: Kind, name: &str, function: FunctionId) {
        let Some(outline) = self.outline(span.file) else { return };
        let names = outline::names(&outline.tokens[outline.within(span)]);
        self.add(Passage { span, kind, name: name.to_owned() }, names, Some(function), true);
    }

    fn add_callee(&mut self, id: FunctionId) {
        let program = self.index.program;
        let Some(definition) = &program[id].definition else { return };
        let (span, name) = (definition.extent.span, last_word(&program[id].name));
        let Some(outline) = self.outline(span.file) else { return };
        let tokens = outline.within(span);
        // The members that the compiler writes have the span of their class, or of its name.
        if outline.is(tokens.start, &["struct", "class"]) && definition.body.span() == span {
            return;
        }
        self.add_code(span, Kind::Code, name, id);
        self.found.declared.extend((self.unit.language == Language::Cxx).then(|| name.to_owned()));
        if outline.is(tokens.start, &["["]) {
            self.add_captures(id, span, &outline.tokens[tokens]);
        }
    }

    /// A lambda's body shows the variables that it captures only as members.
    fn add_captures(
        &mut self,
        lambda: FunctionId,
        span: Span,
        tokens: &[crate::front::preprocess::Token],
    ) {
        let program = self.index.program;
        let is_captured = |&var: &VarId| {
            let definition = owner(program, var).and_then(|it| program[it].definition.as_ref());
            owner(program, var) != Some(lambda)
                && program[var].span.start < span.start
                && definition.is_some_and(|it| it.extent.span.contains(span))
        };
        for name in outline::names(tokens).unique() {
            self.named(&name).filter(is_captured).for_each(|var| self.add_variable(var));
        }
    }

    fn add_variable(&mut self, id: VarId) {
        let program = self.index.program;
        let (var, function) = (&program[id], owner(program, id));
        let Some(outline) = self.outline(var.span.file) else { return };
        let (name, written) = (last_word(&var.name), outline.within(var.span));
        let Some(at) = written.clone().find(|&at| outline.is(at, &[name])) else {
            // A macro declares it.
            let names = outline::names(&outline.tokens[written]);
            let passage = Passage { span: var.span, kind: Kind::Code, name: name.to_owned() };
            return self.add(passage, names, function, true);
        };
        let mut parts = outline.declaration(at);
        let is_deduced = |at| outline.is(at, &["auto", "__auto_type"]);
        if self.has_value_built_in(id) || parts.specifiers.clone().any(is_deduced) {
            parts.declarator.end = parts.end;
        }
        let Some(span) = outline.span(parts.declarator.clone()) else { return };
        let specifiers = outline.span(parts.specifiers.clone());
        let kind = specifiers.map_or(Kind::Code, |specifiers| Kind::Variable { specifiers });
        let names = [parts.specifiers, parts.declarator].into_iter();
        let names = names.flat_map(|tokens| outline::names(&outline.tokens[tokens]));
        self.found.declared.insert(name.to_owned());
        let passage = Passage { span, kind, name: name.to_owned() };
        self.add(passage, names.filter(|other| other != name), function, false);
    }

    fn has_value_built_in(&self, id: VarId) -> bool {
        let var = &self.index.program[id];
        let is_passed = self.index.origins.passed.contains(&id);
        match var.storage {
            Storage::Param(_) | Storage::Placeholder => false,
            Storage::Local(_) => (var.is_const && !is_passed) || self.may_be_folded(id),
            Storage::Extern | Storage::FileStatic | Storage::LocalStatic(_) => {
                var.is_const || !is_passed
            }
        }
    }

    fn may_be_folded(&self, id: VarId) -> bool {
        let var = &self.index.program[id];
        let is_parameter = matches!(var.storage, Storage::Param(_));
        self.unit.language == Language::Cxx && var.is_const && var.ty.is_integer() && !is_parameter
    }

    fn add(
        &mut self,
        passage: Passage,
        names: impl IntoIterator<Item = String>,
        function: Option<FunctionId>,
        is_resolved: bool,
    ) {
        let (span, outlines) = (passage.span, self.index.outlines);
        if self.found.passages.insert(passage) {
            self.mention(names, function, is_resolved);
            self.mention(outlines[&span.file].directive_names(span), function, true);
        }
    }

    fn mention(
        &mut self,
        names: impl IntoIterator<Item = String>,
        function: Option<FunctionId>,
        is_resolved: bool,
    ) {
        let uses = names.into_iter().map(|name| Use { name, function, is_resolved });
        self.pending.extend(uses.filter(|it| self.seen.insert(it.clone())));
    }

    fn follow(&mut self, Use { name, function, is_resolved }: &Use) {
        let program = self.index.program;
        self.found.words.insert(name.clone());
        if self.index.tunable.contains(&(self.id, name)) {
            self.found.tunable.insert(name.clone());
            return;
        }
        for outline in self.unit.files().filter_map(|file| self.index.outlines.get(&file)) {
            for &at in outline.macros.get(name).into_iter().flatten() {
                let names = outline.directive_names(outline.directives[at].span);
                self.mention(names, *function, *is_resolved);
            }
            for tokens in outline.types.get(name).into_iter().flatten() {
                self.add_type(outline, tokens.clone(), name, *function);
            }
        }
        for var in self.named(name) {
            let is_in_scope = owner(program, var).is_none_or(|owner| Some(owner) == *function);
            let is_fixed = program[var].is_const || function.is_some();
            if is_in_scope && (self.may_be_folded(var) || (!is_resolved && is_fixed)) {
                self.add_variable(var);
            }
        }
    }

    fn add_type(
        &mut self,
        outline: &Outline,
        tokens: Range<usize>,
        name: &str,
        function: Option<FunctionId>,
    ) {
        let Some(span) = outline.span(tokens.clone()) else { return };
        self.found.declared.insert(name.to_owned());
        if self.types.insert(span) {
            let passage = Passage { span, kind: Kind::Type, name: name.to_owned() };
            self.add(passage, outline.type_names(tokens), function, true);
        }
    }

    /// The `#include` lines that lead to a passage or to one of the macros.
    fn add_inclusions(&mut self) {
        let defines = |file: &FileId| {
            let mut macros = self.outline(*file).into_iter().flat_map(|it| it.macros.keys());
            macros.any(|name| self.found.words.contains(name))
        };
        let mut needed: FxHashSet<FileId> = self.unit.files().filter(defines).collect();
        needed.extend(self.found.passages.iter().map(|passage| passage.span.file));
        let mut pending = needed.iter().copied().collect_vec();
        while let Some(file) = pending.pop() {
            for inclusion in self.unit.inclusions.iter().filter(|it| it.file == file) {
                let Some(outline) = self.outline(inclusion.operand.file) else { continue };
                let mut lines = outline.directives.iter().map(|directive| directive.span);
                let Some(span) = lines.find(|line| line.contains(inclusion.operand)) else {
                    continue;
                };
                self.found.passages.insert(Passage { span, kind: Kind::Code, name: String::new() });
                pending.extend(needed.insert(span.file).then_some(span.file));
            }
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = VarId> + use<'a> {
        let (index, id) = (self.index, self.id);
        let all = index.variables.get(name).into_iter().flatten().copied();
        all.filter(move |&var| {
            let var = &index.program[var];
            var.storage == Storage::Extern || var.unit.is_none_or(|unit| unit == id)
        })
    }

    /// `None` for a file that is not in the output, such as a system header.
    fn outline(&self, file: FileId) -> Option<&'a Outline> {
        self.index.outlines.get(&file).filter(|_| self.unit.files().contains(&file))
    }
}

fn owner(program: &Program, var: VarId) -> Option<FunctionId> {
    match program[var].storage {
        Storage::Local(owner) | Storage::Param(owner) | Storage::LocalStatic(owner) => Some(owner),
        Storage::Extern | Storage::FileStatic | Storage::Placeholder => None,
    }
}

fn words_of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').filter(|it| !it.is_empty())
}

/// A C++ name without its scopes and template arguments.
pub fn last_word(name: &str) -> &str {
    let name = name.rsplit("::").next().unwrap_or(name);
    words_of(name).next().unwrap_or_default()
}
