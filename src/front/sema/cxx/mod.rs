//! Lowers C++, as clang has resolved it, to the form that C has.
//!
//! A reference is a pointer, a member function takes `this` first, a base is a member without a
//! name, and a constructor fills an object through its address. All the user's functions are
//! lowered, with each instance. A library's function is lowered when a call reaches it: by a model
//! (`containers`, `strings`, `pointers`, `numeric`), from its source, or by what its types allow it to do
//! (`flat`). The rest is opaque (`unknown`).

mod atomics;
mod bases;
mod build;
mod calls;
mod containers;
mod convert;
mod endings;
mod expr;
mod flat;
mod functions;
mod getters;
mod instances;
mod lambda;
mod library;
mod lists;
mod names;
mod numeric;
mod objects;
mod optionals;
mod pointers;
mod probes;
mod random;
mod range;
mod scratch;
mod shape;
mod special;
mod splices;
mod statics;
mod stmt;
mod strings;
mod tuples;
mod types;
mod unknown;
mod variables;
mod virtuals;
mod vtables;
mod wide;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use library::Habits;

use super::{Typer, unwritten};
use crate::front::syntax::ast::Place;
use crate::front::syntax::clang::{Author, Cursor, Lineage, Parsed};
use crate::ir::*;
use crate::source::Span;

/// What all units share.
#[derive(Default)]
pub struct Program {
    /// By symbol. Several programs in one input may each have a class of one name.
    records: FxHashMap<String, Vec<RecordId>>,
    /// The variables that each unit may define: inline ones, and the statics of inline functions.
    inline_vars: FxHashMap<(Span, String), VarId>,
    virtuals: virtuals::Table,
    classes: vtables::Classes,
    /// The functions that give static variables their first values.
    initialisers: FxHashMap<UnitId, FunctionId>,
    /// The instances for which each body in a template was lowered.
    instances: FxHashMap<Span, Vec<instances::Lowered>>,
    /// The place of each closure's lambda, if a tag can be put around it.
    tags: FxHashMap<RecordId, Span>,
    /// Templates whose instances cannot be told apart, so that they take no edits.
    pub sealed: FxHashSet<Span>,
    /// The constructors that are called, each with whether every call makes a whole object.
    constructors: FxHashMap<FunctionId, bool>,
    /// The hidden variables that point to what one `new` has just allocated.
    fresh: FxHashSet<VarId>,
    /// The pragmas that some unit has used.
    used_pragmas: FxHashSet<Span>,
    pub habits: library::Habits,
}

/// What one unit has lowered so far.
#[derive(Default)]
pub struct Unit<'t> {
    lineage: Option<Rc<Lineage<'t>>>,
    shapes: FxHashMap<Cursor<'t>, Rc<shape::Shape<'t>>>,
    methods: FxHashMap<Cursor<'t>, Rc<[Cursor<'t>]>>,
    records: FxHashMap<Cursor<'t>, RecordId>,
    functions: FxHashMap<Cursor<'t>, FunctionId>,
    /// `None` for a function that cannot be lowered from its source, or that is in progress.
    from_source: FxHashMap<Cursor<'t>, Option<(FunctionId, u32)>>,
    supplied: FxHashMap<(RecordId, special::Special), FunctionId>,
    /// The definitions whose bodies are still to be lowered.
    pending: std::collections::VecDeque<(FunctionId, Cursor<'t>)>,
    statics: FxHashMap<Cursor<'t>, VarId>,
    enumerators: FxHashMap<Cursor<'t>, ConstantId>,
    closures: FxHashMap<Cursor<'t>, Rc<lambda::Closure<'t>>>,
    /// For each library function, the user's functions that it calls by name.
    callbacks: FxHashMap<Cursor<'t>, Rc<[Cursor<'t>]>>,
    /// Those that may run at a time which the program does not show.
    exposed: Vec<FunctionId>,
    /// The probes that were met for each pragma.
    probes: FxHashMap<usize, Vec<Cursor<'t>>>,
    /// Code that is not followed gets a string or a map, and so the memory that those own.
    shares_owned: bool,
    /// It gets at least the characters of strings.
    shares_text: bool,
    /// The tokens of opaque code.
    unread: Vec<std::ops::Range<usize>>,
    /// The statements that run before `main`.
    startup: Vec<Stmt>,
    /// The constant variables with their values, and the tokens at which one was read as a variable.
    constants: Vec<(VarId, Expr)>,
    variable_tokens: FxHashSet<usize>,
    frame: Frame<'t>,
    /// No text may be put into the code in progress.
    pub is_sealed: bool,
}

/// The function in progress.
#[derive(Default)]
pub(super) struct Frame<'t> {
    definition: Option<Cursor<'t>>,
    locals: FxHashMap<Cursor<'t>, variables::Local>,
    this: Option<VarId>,
    /// Stands for the place of code that has none in the user's files.
    span: Option<Span>,
    /// Set in a library's function: how many of those are in progress.
    library_depth: usize,
    /// It holds opaque code.
    is_incomplete: bool,
    /// The nodes of the library's functions that it calls.
    callee_nodes: u32,
    /// A constant expression may call it, and so rely on the values of its macros.
    is_constexpr: bool,
    /// How many calls of this same function of the library's lead here.
    round: u32,
    /// Set in `generate_canonical`, where a `long double` then counts as a `double`.
    canonical_range: Option<f64>,
    open: Vec<endings::Open<'t>>,
    /// The variables of the declaration in progress, if that stands directly in a block.
    block_variables: Vec<Cursor<'t>>,
}

impl<'t> Typer<'_, 't> {
    /// Gives the unit's functions their identities, so that those of other units can call them.
    pub(super) fn cxx_declarations(&mut self) {
        let survey = self.parsed().survey();
        survey.functions.iter().for_each(|&function| _ = self.function_for(function));
        survey.variables.iter().for_each(|&variable| _ = self.static_for(variable));
        for &class in survey.classes.iter().filter(|it| it.is_external()) {
            self.record_for(class);
        }
    }

    pub(super) fn cxx_bodies(&mut self) {
        let survey = self.parsed().survey();
        survey.probes.iter().for_each(|&probe| _ = self.note_probe(probe));
        self.outer_pragmas();
        survey.variables.iter().for_each(|&variable| self.define_static(variable));
        self.pending_bodies();
        self.finish_startup();
        self.note_used_pragmas();
        self.note_library_typedefs();
        self.rely_on_folded_variables();
        let mut hidden = Opaque::new("a library's code", true);
        hidden.functions = std::mem::take(&mut self.unit.cxx.exposed);
        let thread_start = self.thread_start();
        let unit = self.own_unit();
        unit.unparsed.extend((!hidden.functions.is_empty()).then_some(hidden));
        (unit.knows_all_callees, unit.thread_start) = (true, thread_start);
    }

    /// What needs the bodies of all units.
    pub(super) fn link_cxx(&mut self) {
        self.define_dispatchers();
        for (id, are_whole) in std::mem::take(&mut self.shared.cxx.constructors) {
            self.function_mut(id).makes_whole_objects = are_whole;
        }
        self.start_executable();
        if self.is_cxx() {
            self.excuse_unused_pragmas();
        }
        self.report_unread_pragmas();
    }

    fn parsed(&self) -> &'t Parsed {
        self.unit.tree.cxx.as_ref().expect("only C++ has cursors")
    }

    fn is_library(&self, declaration: Cursor<'t>) -> bool {
        self.parsed().author(declaration) != Author::User
    }

    fn in_library(&self) -> bool {
        self.unit.cxx.frame.library_depth > 0
    }

    fn place_of(&self, code: Cursor<'t>) -> Option<Place> {
        self.parsed().place(&self.unit.tree.unit, code).filter(|_| !self.in_library())
    }

    fn extent_of(&self, code: Cursor<'t>) -> Extent {
        self.place_of(code).map_or(unwritten(self.nearest_span()), |place| self.extent(place))
    }

    fn span_of(&self, code: Cursor<'t>) -> Span {
        self.extent_of(code).span
    }

    fn name_span(&self, declaration: Cursor<'t>) -> Span {
        let place = self.parsed().name_place(&self.unit.tree.unit, declaration);
        place.filter(|_| !self.is_library(declaration)).map_or(self.nearest_span(), |it| it.span)
    }

    fn nearest_span(&self) -> Span {
        self.unit.cxx.frame.span.unwrap_or(self.unit_start())
    }

    /// Lowers code that is written in one place and runs in others, as a default argument does.
    fn sealed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.unit.cxx.is_sealed, true);
        let outcome = work(self);
        self.unit.cxx.is_sealed = before;
        outcome
    }

    /// Threads are objects of the library's, so they are started only by code that names one.
    fn thread_start(&self) -> Option<Span> {
        let unit = &self.unit.tree.unit;
        let has_threads = unit.system_headers.iter().any(|it| matches!(&**it, "thread" | "future"));
        let starts = unit.tokens.windows(2).filter(|_| has_threads).find(|pair| {
            matches!(&*pair[0].text, b"thread" | b"jthread" | b"async") && *pair[1].text != *b"::"
        });
        starts.map(|pair| pair[0].site)
    }
}
