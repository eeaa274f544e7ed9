//! Turns syntax trees into one typed, resolved and linked program.
//!
//! `link` first decides from the syntax alone which unit's definition each external name means.
//! Then the file-scope declarations of all units are typed, and only then the function bodies, so
//! that every call already knows the definition that it reaches.

mod clauses;
mod constants;
mod cxx;
mod declare;
mod dispatch;
mod expr;
mod function;
mod init;

mod layout;
mod link;
mod loop_bounds;
mod opaque;
mod pragmas;
mod records;
mod scope;
mod stmt;
mod symbols;
mod target;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod types;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::diagnostic::Diagnostic;
use crate::front::syntax::{Tree, ast};
use crate::ir::{Extent, FunctionId, IndirectCall, Name, NodeId, Program, UnitId};
use crate::source::{Language, SourceMap, Span};

/// The calls that `indirect` finds in the linked program are made direct.
pub fn analyse(
    trees: Vec<Tree>,
    sources: &SourceMap,
    indirect: fn(&Program) -> Vec<IndirectCall>,
) -> (Program, Vec<Diagnostic>) {
    let links = link::Links::new(&trees, sources);
    let mut sealed = FxHashSet::default();
    loop {
        // Which templates can take no edits is known only once all their uses are.
        let known = sealed.len();
        let (mut shared, mut units) = type_all(&trees, &links, sealed);
        if shared.cxx.sealed.len() == known {
            let calls = indirect(&shared.program).into_iter().sorted_by_key(|it| it.function);
            for calls in calls.collect_vec().chunk_by(|a, b| a.function == b.function) {
                let Some(definition) = &shared.program[calls[0].function].definition else {
                    continue;
                };
                let unit = &mut units[definition.unit.0 as usize];
                Typer::new(&mut shared, unit).dispatch_calls(calls[0].function, calls);
            }
            return (shared.program, shared.diagnostics);
        }
        sealed = shared.cxx.sealed;
    }
}

fn type_all<'t>(
    trees: &'t [Tree],
    links: &'t link::Links<'t>,
    sealed: FxHashSet<Span>,
) -> (Shared<'t>, Vec<UnitState<'t>>) {
    let mut unshared = FxHashSet::default();
    let (mut shared, mut units) = loop {
        // A header's struct may differ between units. Those that find so start again with their own.
        let known = unshared.len();
        let mut shared = Shared::new(links, records::Records::new(trees, unshared));
        shared.cxx.sealed.clone_from(&sealed);
        let mut units: Vec<_> = (0..).map(UnitId).zip(trees).map(UnitState::new).collect();
        units.iter_mut().for_each(|unit| Typer::new(&mut shared, unit).file_scope());
        if shared.records.unshared.len() == known {
            break (shared, units);
        }
        unshared = shared.records.unshared;
    };
    shared.cxx.habits = cxx::Habits::of(trees);
    // C++ comes second, so that it finds the structs which it shares with C.
    for unit in units.iter_mut().filter(|it| it.tree.cxx.is_some()) {
        Typer::new(&mut shared, unit).cxx_declarations();
    }
    for unit in &mut units {
        Typer::new(&mut shared, unit).bodies();
    }
    shared.tell_instances_apart();
    shared.program.executables = shared.executables();
    for unit in &mut units {
        Typer::new(&mut shared, unit).link_cxx();
    }
    (shared, units)
}

/// What all units have in common while they are typed.
struct Shared<'t> {
    program: Program,
    diagnostics: Vec<Diagnostic>,
    links: &'t link::Links<'t>,
    symbols: symbols::Symbols,
    records: records::Records,
    cxx: cxx::Program,
    /// The names imported from the system's headers so far.
    system: Vec<scope::Scope>,
    next_node: u32,
}

struct UnitState<'t> {
    id: UnitId,
    tree: &'t Tree,
    /// The file's scope comes first.
    scopes: Vec<scope::Scope>,
    constants: constants::Constants,
    pragmas: pragmas::Pragmas,

    /// The definitions whose bodies are still to be typed.
    bodies: Vec<(FunctionId, &'t ast::Function)>,
    cxx: cxx::Unit<'t>,
    /// Functions that code which was not read may define.
    maybe_overloaded: FxHashSet<Name>,
}

/// Types the code of one unit.
struct Typer<'a, 't> {
    shared: &'a mut Shared<'t>,
    unit: &'a mut UnitState<'t>,
    function: Option<FunctionId>,
    origin: Origin,
    in_prototype: bool,
}

/// Whose tokens the syntax being typed was made of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Unit,
    /// The pragma of the unit with this index.
    Pragma(usize),
    /// The system's declarations, first needed at this place.
    System(Span),
}

impl<'t> Shared<'t> {
    fn new(links: &'t link::Links<'t>, records: records::Records) -> Self {
        Shared {
            program: Program::with_library(crate::front::syntax::system::names()),
            diagnostics: Vec::new(),
            links,
            symbols: symbols::Symbols::default(),
            records,
            cxx: cxx::Program::default(),
            system: vec![scope::Scope::default()],
            next_node: 0,
        }
    }
}

impl<'t> UnitState<'t> {
    fn new((id, tree): (UnitId, &'t Tree)) -> Self {
        UnitState {
            id,
            tree,
            scopes: vec![scope::Scope::default()],
            constants: constants::Constants::new(&tree.unit),
            pragmas: pragmas::Pragmas::new(&tree.unit),

            bodies: Vec::new(),
            cxx: cxx::Unit::default(),

            maybe_overloaded: FxHashSet::default(),
        }
    }
}

impl<'a, 't> Typer<'a, 't> {
    fn new(shared: &'a mut Shared<'t>, unit: &'a mut UnitState<'t>) -> Self {
        let (function, origin) = (None, Origin::Unit);
        Typer { shared, unit, function, origin, in_prototype: false }
    }

    fn file_scope(&mut self) {
        let tree = self.unit.tree;
        self.shared.diagnostics.extend_from_slice(&tree.unit.diagnostics);
        self.shared.program.units.push(crate::ir::Unit {
            file: tree.unit.file,
            language: tree.unit.language,
            semantics: tree.unit.semantics.clone(),
            assumptions: tree.unit.assumptions.clone(),
            closing_assumptions: tree.unit.closing_assumptions.clone(),
            flag_macros: tree.unit.flag_macros.clone(),
            object_macros: tree.unit.object_macros.iter().cloned().collect(),
            block_names: Default::default(),
            local_types: Vec::new(),
            line_queries: tree.unit.line_queries.clone(),
            measured: Vec::new(),
            thread_start: None,
            has_enums: false,
            has_own_enums: false,
            library_types: Vec::new(),
            comments: tree.unit.comments.clone(),
            pragma_macros: tree.unit.pragma_macros.clone(),
            unparsed: Vec::new(),
            unread_loops: Vec::new(),
            context_selector: None,
            knows_all_callees: false,

            mpi_handle_bytes: None,
        });
        for item in &tree.items {
            if let ast::Item::Unparsed(unparsed) = item {
                self.declare_unparsed(unparsed);
            }
        }
        for item in &tree.items {
            match item {
                ast::Item::Function(function) => self.function_head(function),
                ast::Item::Declaration(declaration) => drop(self.declaration(declaration)),
                _ => {}
            }
        }
    }

    fn c_bodies(&mut self) {
        self.file_scope_pragmas();
        for (id, function) in std::mem::take(&mut self.unit.bodies) {
            self.function_body(id, function);
        }
        for item in &self.unit.tree.items {
            if let ast::Item::Unparsed(unparsed) = item {
                let opaque = self.unparsed(unparsed);
                self.own_unit().unparsed.push(opaque);
            }
        }
    }

    fn bodies(&mut self) {
        if self.is_cxx() {
            self.cxx_bodies()
        } else {
            self.c_bodies()
        }

        self.guard_relied_constants();
    }

    fn program(&self) -> &Program {
        &self.shared.program
    }

    fn semantics(&self) -> &'t crate::ir::Semantics {
        &self.unit.tree.unit.semantics
    }

    fn own_unit(&mut self) -> &mut crate::ir::Unit {
        &mut self.shared.program.units[self.unit.id.0 as usize]
    }

    fn is_cxx(&self) -> bool {
        self.unit.tree.unit.language == Language::Cxx && !matches!(self.origin, Origin::System(_))
    }

    fn node_id(&mut self) -> NodeId {
        self.shared.next_node += 1;
        NodeId((self.shared.next_node - 1).into())
    }

    fn extent(&self, place: ast::Place) -> Extent {
        match self.origin {
            Origin::Unit | Origin::Pragma(_) if self.unit.cxx.is_sealed => unwritten(place.span),
            Origin::Unit | Origin::Pragma(_) => {
                Extent { span: place.span, opens: place.opens, closes: place.closes }
            }
            Origin::System(span) => unwritten(span),
        }
    }

    fn span(&self, place: ast::Place) -> Span {
        self.extent(place).span
    }
}

/// The extent of a node that the source only implies, so that no text can be put around it.
fn unwritten(span: Span) -> Extent {
    Extent { span, opens: false, closes: false }
}
