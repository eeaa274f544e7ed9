//! Turns syntax trees into one typed, resolved and linked program.
//!
//! `link` first decides from the syntax alone which unit's definition each external name means.
//! Then the file-scope declarations of all units are typed, and only then the function bodies, so
//! that every call already knows the definition that it reaches.

mod clauses;
mod constants;
mod cxx;
mod declare;
mod expr;
mod function;
mod init;
pub mod ir;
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

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Diagnostic;
use crate::source::{Language, SourceMap, Span};
use crate::syntax::{Tree, ast};
use crate::toolchain::Semantics;
use ir::{Extent, FunctionId, Name, NodeId, Program, UnitId, VarId};

pub fn analyse(trees: Vec<Tree>, sources: &SourceMap) -> (Program, Vec<Diagnostic>) {
    let links = link::Links::new(&trees, sources);
    let mut sealed = FxHashSet::default();
    loop {
        // Which templates can take no edits is known only once all their uses are.
        let known = sealed.len();
        let shared = type_all(&trees, &links, sealed);
        if shared.cxx.sealed.len() == known {
            return (shared.program, shared.diagnostics);
        }
        sealed = shared.cxx.sealed;
    }
}

fn type_all<'t>(
    trees: &'t [Tree],
    links: &'t link::Links<'t>,
    sealed: FxHashSet<Span>,
) -> Shared<'t> {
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
    for unit in &mut units {
        Typer::new(&mut shared, unit).bodies();
    }
    shared.tell_instances_apart();
    shared.program.executables = shared.executables();
    shared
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
    std_names: expr::StdNames,
    /// The definitions whose bodies are still to be typed.
    bodies: Vec<(FunctionId, &'t ast::Function)>,
    cxx: cxx::Unit,
    /// Code that was parsed but is not understood, and the names in such types.
    unread: Vec<ast::Place>,
    unread_names: Vec<Name>,
    /// Functions that code which was not read may overload.
    maybe_overloaded: FxHashSet<Name>,
    /// C++'s `const` integers, which may stand in constant expressions.
    const_ints: FxHashMap<VarId, ir::Expr>,
}

/// Types the code of one unit.
struct Typer<'a, 't> {
    shared: &'a mut Shared<'t>,
    unit: &'a mut UnitState<'t>,
    function: Option<FunctionId>,
    origin: Origin,
    /// A constant is wanted, so C++'s `const` integers stand for their values.
    folds_consts: bool,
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
            program: Program::default(),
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
            std_names: expr::StdNames::new(&tree.unit),
            bodies: Vec::new(),
            cxx: cxx::Unit::default(),
            unread: Vec::new(),
            unread_names: Vec::new(),
            maybe_overloaded: FxHashSet::default(),
            const_ints: FxHashMap::default(),
        }
    }
}

impl<'a, 't> Typer<'a, 't> {
    fn new(shared: &'a mut Shared<'t>, unit: &'a mut UnitState<'t>) -> Self {
        let (function, origin) = (None, Origin::Unit);
        Typer { shared, unit, function, origin, folds_consts: false, in_prototype: false }
    }

    fn file_scope(&mut self) {
        let tree = self.unit.tree;
        self.shared.diagnostics.extend_from_slice(&tree.unit.diagnostics);
        self.shared.program.units.push(ir::Unit {
            file: tree.unit.file,
            language: tree.unit.language,
            semantics: tree.unit.semantics.clone(),
            assumptions: tree.unit.assumptions.clone(),
            closing_assumptions: tree.unit.closing_assumptions.clone(),
            flag_macros: tree.unit.flag_macros.clone(),
            object_macros: tree.unit.object_macros.iter().cloned().collect(),
            block_names: Default::default(),
            thread_start: None,
            has_enums: false,
            library_types: Vec::new(),
            comments: tree.unit.comments.clone(),
            unparsed: Vec::new(),
            unread_loops: Vec::new(),
            context_selector: None,
            knows_all_callees: false,
            unread_destructor: None,
            mpi_handle_bytes: None,
        });
        for item in &tree.items {
            if let ast::Item::Unparsed(unparsed) = item {
                self.declare_unparsed(unparsed);
            }
        }
        self.unit.cxx.position = 0;
        for item in &tree.items {
            let place = item.place().filter(|it| (it.first as usize) < tree.written);
            place.inspect(|&place| self.reach(place));
            match item {
                ast::Item::Function(function) if !self.is_cxx() => self.function_head(function),
                other => self.item(other),
            }
        }
        self.unit.cxx.position = usize::MAX;
    }

    fn item(&mut self, item: &ast::Item) {
        match item {
            ast::Item::Declaration(declaration) => drop(self.declaration(declaration)),
            ast::Item::Function(function) => self.define_callable(function),
            ast::Item::Enter(name) => self.enter_namespace(name.as_ref()),
            ast::Item::Leave => self.leave_namespace(),
            ast::Item::Using(using, _) => self.using(using),
            ast::Item::Template(template) => self.declare_template(template),
            ast::Item::Unparsed(_) => {}
        }
    }

    /// Unread code may use functions whose bodies then turn out to hold more of it.
    fn unread_code(&mut self) {
        loop {
            self.callable_bodies();
            let (places, names) = (
                std::mem::take(&mut self.unit.unread),
                std::mem::take(&mut self.unit.unread_names),
            );
            if places.is_empty() && names.is_empty() {
                return;
            }
            let mut opaque = ir::Opaque::new("this C++", true);
            let tokens = places.iter().flat_map(|&place| self.names_at(place));
            self.mention_all(&tokens.chain(names).collect::<Vec<_>>(), &mut opaque);
            if !opaque.vars.is_empty() || !opaque.functions.is_empty() {
                self.shared.program.units[self.unit.id.0 as usize].unparsed.push(opaque);
            }
        }
    }

    fn bodies(&mut self) {
        self.file_scope_pragmas();
        for (id, function) in std::mem::take(&mut self.unit.bodies) {
            self.function_body(id, function);
        }
        for item in &self.unit.tree.items {
            if let ast::Item::Unparsed(unparsed) = item {
                let opaque = self.unparsed(unparsed);
                self.shared.program.units[self.unit.id.0 as usize].unparsed.push(opaque);
            }
        }
        self.unread_code();
        self.shared.program.units[self.unit.id.0 as usize].knows_all_callees =
            self.knows_all_callees();
        self.shared.program.units[self.unit.id.0 as usize].unread_destructor =
            self.unread_destructor();
        self.own_unit().thread_start = self.thread_start();
        self.report_unread_pragmas();
        self.guard_relied_constants();
    }

    fn program(&self) -> &Program {
        &self.shared.program
    }

    fn semantics(&self) -> &'t Semantics {
        &self.unit.tree.unit.semantics
    }

    fn own_unit(&mut self) -> &mut ir::Unit {
        &mut self.shared.program.units[self.unit.id.0 as usize]
    }

    fn is_cxx(&self) -> bool {
        self.unit.tree.unit.language == Language::Cxx && !matches!(self.origin, Origin::System(_))
    }

    fn node_id(&mut self) -> NodeId {
        self.shared.next_node += 1;
        NodeId(self.shared.next_node - 1)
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
