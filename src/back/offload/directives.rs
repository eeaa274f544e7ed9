//! Writes directives on the user's own loops.

use itertools::Itertools;

use crate::analysis::poly::{Atom, Poly};
use crate::back::insert::Inserter;
use crate::back::text::{self, BREAK, list};
use crate::back::{Purpose, call, poly};
use crate::ir::{ConstantId, Program, Stmt, Storage, Type, VarId};
use crate::source::{SourceMap, Span};
use crate::transfer::offload::{Globals, Loop, Map, Placement, Scope, Section};

pub struct Writer<'a> {
    pub program: &'a Program,
    pub sources: &'a SourceMap,
}

impl Writer<'_> {
    /// Gives each loop's pragma with its new text.
    pub fn insert(&self, placement: &Placement, inserter: &mut Inserter) -> Vec<(Span, String)> {
        let mut written = Vec::new();
        for scope in &placement.scopes {
            let is_lone_loop =
                matches!((scope.stmts, &scope.loops[..]), ([a], [b]) if a.id == b.site.stmt.id);
            if !is_lone_loop {
                self.data_directives(scope, placement, inserter);
            }
            for each in &scope.loops {
                let maps = if is_lone_loop {
                    self.maps(&scope.maps, Map::kind)
                } else {
                    self.offsets(scope, each)
                };
                written.push(self.rewrite(each, maps, inserter));
            }
        }
        let is_scope = |region: &&&Stmt| {
            placement
                .scopes
                .iter()
                .any(|it| matches!(it.stmts, [only] if only.id == region.id) && !it.maps.is_empty())
        };
        for region in
            placement.regions.iter().filter(|it| !is_scope(it)).filter_map(|it| it.as_construct())
        {
            inserter.replace(region.pragma, String::new(), Purpose::Support);
        }
        self.declare(&placement.globals, inserter);
        written
    }

    /// Rewrites the pragma of a loop whose launcher brings its data, and gives the new text.
    pub fn guarded(&self, each: &Loop, place: &str, inserter: &mut Inserter) -> String {
        let tables = each.form.data.iter().map(|data| data.var).collect_vec();
        let clauses = self.clause("map(to: ", &tables).into_iter();
        let clauses = clauses.chain([format!("OMP2GPU_RUNS_AT({place})")]);
        self.rewrite(each, clauses.collect(), inserter).1
    }

    fn rewrite(&self, each: &Loop, maps: Vec<String>, inserter: &mut Inserter) -> (Span, String) {
        let (site, form) = (each.site, each.form);
        let (pragma, purpose) = (site.pragma(), Purpose::Launch(site.pragma()));
        for effect in &form.effects {
            inserter.before(
                site.stmt,
                site.function,
                format!("(void)({});", self.sources.text(*effect)),
                purpose,
            );
        }
        let depth = form.collapsed.len();
        let mut words = vec!["target teams distribute parallel for".to_owned()];
        words.extend((depth > 1).then(|| format!("collapse({depth})")));
        words.extend(self.clause("private(", &form.private));
        words.extend(self.clause("firstprivate(", &form.firstprivate));
        words.extend(self.clause("lastprivate(", &form.lastprivate));
        for op in form.reductions.iter().map(|it| it.0).unique() {
            let vars = form.reductions.iter().filter(|it| it.0 == op).map(|it| it.1).collect_vec();
            words.extend(self.clause(&format!("reduction({op}: "), &vars));
        }
        let results =
            form.reductions.iter().map(|it| &it.1).chain(&form.lastprivate).chain(&form.shared);
        words.extend(self.clause("map(tofrom: ", &results.copied().collect_vec()));
        let directive = directive(words.into_iter().chain(maps));
        inserter.replace(pragma, self.with_line_ends(pragma, &directive), purpose);
        (pragma, directive)
    }

    fn data_directives(&self, scope: &Scope, placement: &Placement, inserter: &mut Inserter) {
        let (Some(first), Some(last)) = (scope.stmts.first(), scope.stmts.last()) else { return };
        if scope.maps.is_empty() {
            return;
        }
        let line = |name: &str, kind| {
            directive([name.to_owned()].into_iter().chain(self.maps(&scope.maps, kind)))
        };
        let is_region =
            scope.stmts.len() == 1 && placement.regions.iter().any(|it| it.id == first.id);
        match first.as_construct().filter(|_| is_region) {
            Some(region) => {
                let text = self.with_line_ends(region.pragma, &line("target data", Map::kind));
                inserter.replace(region.pragma, text, Purpose::Transfer);
            }
            None => {
                let entry = line("target enter data", |map| if map.to { "to" } else { "alloc" });
                let exit =
                    line("target exit data", |map| if map.from { "from" } else { "release" });
                inserter.before(first, scope.function, entry, Purpose::Transfer);
                inserter.after(last, scope.function, exit, Purpose::Transfer);
            }
        }
    }

    /// A loop finds present data by itself, unless a variable does not lead straight into it.
    fn offsets(&self, scope: &Scope, each: &Loop) -> Vec<String> {
        let needs_section = |map: &&Map| {
            let is_array = self.program[map.var].ty.is_array();
            map.section.as_ref().is_some_and(|section| is_array || !section.start.is_zero())
                && each.form.data.iter().any(|data| data.var == map.var)
        };
        self.maps(scope.maps.iter().filter(needs_section), |_| "alloc")
    }

    fn maps<'m>(
        &self,
        maps: impl IntoIterator<Item = &'m Map>,
        kind: fn(&Map) -> &'static str,
    ) -> Vec<String> {
        let by_kind = maps.into_iter().into_group_map_by(|map| kind(map));
        let clause = |kind: &str| {
            Some(format!(
                "map({kind}: {})",
                list(by_kind.get(kind)?.iter().map(|map| self.item(map)))
            ))
        };
        ["to", "tofrom", "from", "alloc", "release"].into_iter().filter_map(clause).collect()
    }

    fn item(&self, map: &Map) -> String {
        let name = &self.program[map.var].name;
        map.section
            .as_ref()
            .map_or(name.to_string(), |section| format!("{name}[{}]", self.section(section)))
    }

    fn section(&self, Section { start, length, rest, guards }: &Section) -> String {
        let mut text = self.poly(length);
        if let Some((bytes, size)) = rest {
            let rounded = &(bytes + size) - &Poly::constant(1);
            let divisor = if size.as_atom().is_some() || size.as_constant().is_some() {
                self.poly(size)
            } else {
                format!("({})", self.poly(size))
            };
            text += &format!(" + ({}) / {divisor}", self.poly(&rounded));
        }
        let positive = |guard: &Poly| {
            let (added, subtracted) = guard.partition(|_, factor| factor > 0);
            format!("({} > {})", self.poly(&added), self.poly(&-&subtracted))
        };
        // clang 19 crashes on a branch in a section of `target data`, so the guards are factors.
        if !guards.is_empty() {
            let is_sum = rest.is_some() || length.terms().count() > 1;
            let length = if is_sum { format!("({text})") } else { text };
            text = guards.iter().map(positive).chain([length]).join(" * ");
        }
        format!("{}:{text}", self.poly(start))
    }

    /// The placement has checked that every atom has a name.
    fn poly(&self, value: &Poly) -> String {
        poly::print(value, &|atom| self.atom(atom)).unwrap_or_default()
    }

    fn atom(&self, atom: &Atom) -> Option<String> {
        match atom {
            Atom::Var(var) => {
                let (declared, name) = (&self.program[*var], call::value(self.program, *var));
                Some(match declared.ty {
                    _ if declared.hidden.is_some() => format!("(long)({name})"),
                    Type::Int(int) if !int.signed && int.bytes >= 4 => format!("(long){name}"),
                    _ => name,
                })
            }
            Atom::Constant(id, _) => Some(self.constant(*id)),
            _ => None,
        }
    }

    /// A macro's body may be a sum without parentheses.
    fn constant(&self, id: ConstantId) -> String {
        let constant = &self.program[id];
        let is_one_word = |span: Span| {
            let file = self.sources.file(span.file);
            let mut line =
                file.bytes[span.start as usize..].iter().take_while(|byte| **byte != b'\n');
            line.all(|byte| byte.is_ascii_alphanumeric() || b"#_ \t\r".contains(byte))
        };
        match constant.definition.is_some_and(is_one_word) {
            true => constant.name.to_string(),
            false => format!("({})", constant.name),
        }
    }

    pub fn declare(&self, globals: &Globals, inserter: &mut Inserter) {
        let line = |at: Span, text: &str| self.with_line_ends(at, text);
        for (definition, vars) in &globals.declared {
            let span = definition.extent.span;
            let text = directive(self.clause("declare target(", vars));
            let start = if self.starts_line(span) { "" } else { "\n" };
            inserter.surround(
                span,
                (line(span, &format!("{start}{text}\n")), String::new()),
                Purpose::Support,
            );
        }
        for definition in
            globals.functions.iter().filter_map(|id| self.program[*id].definition.as_ref())
        {
            let span = definition.extent.span;
            let start = if self.starts_line(span) { "" } else { "\n" };
            let end = if self.ends_line(span) { "" } else { "\n" };
            let opening = line(span, &format!("{start}#pragma omp declare target\n"));
            let closing = line(span, &format!("\n#pragma omp end declare target{end}"));
            inserter.surround(span, (opening, closing), Purpose::Support);
        }
        for (function, stmt, vars) in &globals.updates {
            vars.iter().for_each(|var| {
                inserter.after(stmt, *function, self.update(*var), Purpose::Transfer)
            });
        }
    }

    /// clang refuses to update a static variable, so the device assigns it.
    fn update(&self, var: VarId) -> String {
        let name = &self.program[var].name;
        if self.program[var].storage == Storage::Extern {
            return format!("#pragma omp target update to({name})");
        }
        let copy = format!("const __typeof__({name}) omp2gpu_value = {name};");
        format!("{{\n    {copy}\n#pragma omp target\n    {name} = omp2gpu_value;\n}}")
    }

    fn starts_line(&self, span: Span) -> bool {
        self.sources.file(span.file).line_start(span.start) == span.start
    }

    fn ends_line(&self, span: Span) -> bool {
        matches!(self.sources.file(span.file).bytes.get(span.end as usize), Some(b'\n' | b'\r'))
    }

    /// `text` with the line ends of the file that holds `at`.
    fn with_line_ends(&self, at: Span, text: &str) -> String {
        text.replace('\n', self.sources.file(at.file).newline())
    }

    fn clause(&self, opening: &str, vars: &[VarId]) -> Option<String> {
        let names = vars.iter().map(|var| self.program[*var].name.to_string());
        (!vars.is_empty()).then(|| format!("{opening}{})", list(names)))
    }
}

impl Map {
    fn kind(&self) -> &'static str {
        [["alloc", "from"], ["to", "tofrom"]][usize::from(self.to)][usize::from(self.from)]
    }
}

fn directive(words: impl IntoIterator<Item = String>) -> String {
    let words = words.into_iter().join(&BREAK.to_string());
    text::wrap(&format!("#pragma omp {words}"), 0).lines().join(" \\\n")
}
