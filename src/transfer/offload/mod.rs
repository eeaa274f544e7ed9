//! Places OpenMP's own data directives, so that a program needs no runtime.
//!
//! A *scope* is a run of statements in which loops use data and the host leaves that data alone.
//! Its maps hold from its first statement to its last. `scope` finds the longest ones, `section`
//! describes what they map, and `cost` rejects a placement that copies much more than the runtime
//! would. Any doubt gives `None`, and the whole program then takes the runtime.

mod cost;
mod estimate;
mod globals;
mod host;
mod scope;
mod section;

use rustc_hash::{FxHashMap, FxHashSet};

pub use globals::Globals;
pub use section::Section;

use crate::analysis::effects::assigned_in;
use crate::analysis::facts::Facts;
use crate::analysis::library::{self, Role, When};
use crate::analysis::pointers::ObjectSet;
use crate::analysis::sites::{Arrival, Site};
use crate::ir::*;
use crate::kernel::in_place::InPlace;
use crate::source::{FileId, Language, SourceMap};

pub struct Loop<'a, 'p> {
    pub site: &'a Site<'p>,
    pub form: &'a InPlace,
}

pub struct Placement<'a, 'p> {
    pub scopes: Vec<Scope<'a, 'p>>,
    /// `parallel` regions that hold nothing but converted loops, and are dropped.
    pub regions: Vec<&'p Stmt>,
    pub globals: Globals<'p>,
}

pub struct Scope<'a, 'p> {
    pub function: FunctionId,
    pub stmts: &'p [Stmt],
    pub maps: Vec<Map>,
    /// The loops in its own text.
    pub loops: Vec<&'a Loop<'a, 'p>>,
}

pub struct Map {
    pub var: VarId,
    /// `None` for all of a declared object.
    pub section: Option<Section>,
    pub to: bool,
    pub from: bool,
    objects: ObjectSet,
    /// It copies much that the runtime would not.
    is_wasteful: bool,
}

struct Input<'a, 'p> {
    facts: &'a Facts<'p>,
    program: &'p Program,
    loops: FxHashMap<NodeId, &'a Loop<'a, 'p>>,
    regions: FxHashSet<NodeId>,
    /// The functions that hold a loop, or call one that does.
    launching: FxHashSet<FunctionId>,
    /// Those whose loops cannot describe their data, which every caller must then map.
    dependent: FxHashSet<FunctionId>,
    /// Every direct call of each function, with its caller.
    calls: FxHashMap<FunctionId, Vec<(FunctionId, &'p Expr)>>,
}

pub fn place<'a, 'p>(
    facts: &'a Facts<'p>,
    sources: &SourceMap,
    loops: &'a [Loop<'a, 'p>],
    editable: &dyn Fn(FileId) -> bool,
) -> Option<Placement<'a, 'p>> {
    let converted = loops.iter().map(|each| each.site.stmt.id).collect();
    let mut regions = Vec::new();
    for each in loops {
        is_rewritable(each.site.stmt, sources).then_some(())?;
        regions.extend(region_of(each.site, &converted, sources)?);
    }
    regions.dedup_by_key(|region| region.id);
    let mut input = Input::new(facts, loops, &regions);
    input.is_closed().then_some(())?;
    let fails = |(id, definition): &(FunctionId, &'p Definition)| {
        input.launching.contains(id)
            && scope::find(&input, *id, definition.body.as_list(), &mut Vec::new()).is_none()
    };
    input.dependent = input.definitions().filter(fails).map(|(id, _)| id).collect();
    let mut scopes = input.scopes()?;
    cost::is_acceptable(&input, &mut scopes).then_some(())?;
    Some(Placement { scopes, regions, globals: globals::find(&input, editable)? })
}

/// Whether other code may use the data after a call of `function`, or another device must be chosen.
fn needs_runtime(function: &Function) -> bool {
    let Some(summary) = library::summary_of(function) else { return false };
    library::is_mpi(function)
        || !(summary.keeps.is_empty() && summary.shares.is_empty())
        || summary.role == Role::Jumps
        || summary.callback.as_ref().is_some_and(|it| matches!(it.when, When::Thread | When::Signal))
        // Another process may share the memory, or have none of the device's.
        || matches!(&*function.name, "fork" | "mmap")
}

/// Whether its directive is a line of its own, and in the unit's own file.
pub fn is_rewritable(stmt: &Stmt, sources: &SourceMap) -> bool {
    stmt.as_construct().is_some_and(|construct| {
        let pragma = construct.pragma;
        stmt.span().start == pragma.start
            && sources.file(pragma.file).bytes[pragma.range()].starts_with(b"#")
    })
}

/// The region to drop around a site, if any. `None` if the site has another context.
fn region_of<'p>(
    site: &Site<'p>,
    converted: &FxHashSet<NodeId>,
    sources: &SourceMap,
) -> Option<Option<&'p Stmt>> {
    let region = match (site.arrival(), &site.enclosing[..]) {
        (Arrival::Alone, []) => return Some(None),
        (Arrival::Team, [region]) => *region,
        _ => return None,
    };
    let construct = region.as_construct()?;
    let is_idle = |clause: &Clause| {
        matches!(
            clause,
            Clause::Private(_)
                | Clause::Shared(_)
                | Clause::Default(DefaultSharing::Shared | DefaultSharing::None)
        )
    };
    let is_converted =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Empty) || converted.contains(&stmt.id);
    let is_unobservable = construct.leaves.iter().map(|it| it.kind).eq([LeafKind::Parallel])
        && construct.clauses().all(is_idle)
        && construct.body.as_ref()?.as_list().iter().all(is_converted);
    (is_unobservable && is_rewritable(region, sources)).then_some(Some(region))
}

impl<'a, 'p> Input<'a, 'p> {
    fn new(facts: &'a Facts<'p>, loops: &'a [Loop<'a, 'p>], regions: &[&Stmt]) -> Self {
        let mut input = Input {
            facts,
            program: facts.program,
            loops: loops.iter().map(|each| (each.site.stmt.id, each)).collect(),
            regions: regions.iter().map(|region| region.id).collect(),
            launching: FxHashSet::default(),
            dependent: FxHashSet::default(),
            calls: FxHashMap::default(),
        };
        let mut pending: Vec<FunctionId> = loops.iter().map(|each| each.site.function).collect();
        while let Some(function) = pending.pop() {
            if input.launching.insert(function) {
                pending.extend(facts.calls.callers(function));
            }
        }
        for (caller, definition) in input.definitions() {
            Node::Stmt(&definition.body).each_expr(|expr| {
                if let Some((callee, _)) = expr.as_call() {
                    input.calls.entry(callee).or_default().push((caller, expr));
                }
            });
        }
        input
    }

    fn scopes(&self) -> Option<Vec<Scope<'a, 'p>>> {
        let mut scopes = Vec::new();
        for (function, definition) in self.definitions().filter(|it| self.launching.contains(&it.0))
        {
            let stmts = definition.body.as_list();
            if self.dependent.contains(&function) {
                scopes.push(Scope {
                    function,
                    stmts,
                    maps: Vec::new(),
                    loops: self.loops_in(stmts),
                });
            } else {
                scope::find(self, function, stmts, &mut scopes)?;
            }
        }
        self.dependent.is_subset(&cost::covered(self, &scopes)).then_some(scopes)
    }

    /// Whether a local or a parameter keeps the value with which it begins.
    fn is_constant(&self, var: VarId) -> bool {
        self.body_of(var).is_some_and(|body| !assigned_in(Node::Stmt(body)).contains(&var))
            && !self.facts.pointers.is_address_taken(var)
    }

    /// The initialiser of a local that never changes.
    fn only_value(&self, var: VarId) -> Option<&'p Expr> {
        let mut first = None;
        Node::Stmt(self.body_of(var)?).each_stmt(|stmt| {
            let StmtKind::Decl(all) = &stmt.kind else { return };
            first = first.or(all.iter().find(|it| it.var == var).and_then(|it| it.init.as_ref()));
        });
        let Init::Value(value) = first? else { return None };
        self.is_constant(var).then_some(value)
    }

    fn body_of(&self, var: VarId) -> Option<&'p Stmt> {
        let (Storage::Local(function) | Storage::Param(function)) = self.program[var].storage
        else {
            return None;
        };
        self.program[function].definition.as_ref().map(|definition| &definition.body)
    }

    fn definitions(&self) -> impl Iterator<Item = (FunctionId, &'p Definition)> + use<'p> {
        self.program.all_functions().filter_map(|(id, it)| Some((id, it.definition.as_ref()?)))
    }

    fn calls_of(&self, function: FunctionId) -> &[(FunctionId, &'p Expr)] {
        self.calls.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Whether one thread reaches every loop, by calls that are all in sight.
    fn is_closed(&self) -> bool {
        let (program, calls) = (self.program, &self.facts.calls);
        let is_risky = |(id, function): (FunctionId, &Function)| {
            calls.may_interrupt(id) || !calls.callers(id).is_empty() && needs_runtime(function)
        };
        let is_tame = |(id, definition): (FunctionId, &'p Definition)| {
            let unit = &program[definition.unit];
            !self.launching.contains(&id)
                || unit.language == Language::C
                    && unit.file == definition.body.span().file
                    && unit.unparsed.is_empty()
                    && (program.is_main(id) || !calls.is_exposed(id))
                    && !(calls.is_deferred(id)
                        || calls.is_recursive(id)
                        || program[id].runs_unbidden)
                    && self.launches_plainly(&definition.body)
        };
        !program.all_functions().any(is_risky) && self.definitions().all(is_tame)
    }

    /// No launching function is called through a pointer, or from a construct on the host.
    fn launches_plainly(&self, body: &'p Stmt) -> bool {
        let calls = &self.facts.calls;
        let launches = |ids: &[FunctionId]| ids.iter().any(|id| self.launching.contains(id));
        let mut is_plain = !Node::Stmt(body).any_expr(|expr| {
            launches(calls.callbacks(expr))
                || expr.as_call().is_none() && launches(calls.targets(expr))
        });
        Node::Stmt(body).each_stmt(|stmt| {
            let is_ours = self.loops.contains_key(&stmt.id) || self.regions.contains(&stmt.id);
            if stmt.as_construct().is_some() && !is_ours {
                is_plain &= !Node::Stmt(stmt).any_expr(|expr| launches(calls.targets(expr)));
            }
        });
        is_plain
    }

    /// The converted loops in the text of `code`, in order.
    fn loops_in(&self, code: &'p [Stmt]) -> Vec<&'a Loop<'a, 'p>> {
        let mut found = Vec::new();
        for stmt in code {
            Node::Stmt(stmt).each_stmt(|stmt| found.extend(self.loops.get(&stmt.id)));
        }
        found
    }
}
