//! Finds the longest scopes of a function, and what each maps.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::estimate::Estimator;
use super::host::HostUse;
use super::section::{self, Hull, Section, current};
use super::{Input, Loop, Map, Scope, cost};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::{Effects, declared_in};
use crate::analysis::footprint::{Mode, Usage};
use crate::analysis::pointers::Object;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::*;
use crate::kernel::in_place::Data;

/// Bounds the search, which tries every run of statements.
const MOST_LAUNCHING_STATEMENTS: usize = 24;

/// Adds scopes around all the loops in `stmts`, or fails.
pub(super) fn find<'a, 'p>(
    input: &Input<'a, 'p>,
    function: FunctionId,
    stmts: &'p [Stmt],
    scopes: &mut Vec<Scope<'a, 'p>>,
) -> Option<()> {
    let launches = |at: &usize| !HostUse::of(input, [&stmts[*at]]).loops.is_empty();
    let launching = (0..stmts.len()).filter(launches).collect_vec();
    let (earlier, mut next) = (scopes.len(), 0);
    while let Some(&first) = launching.get(next) {
        let reach = launching.len().min(next + MOST_LAUNCHING_STATEMENTS);
        let runs = launching[next..reach].iter().map(|&last| &stmts[first..=last]).collect_vec();
        // If the host uses the data of a run, it does so in every longer one too.
        let is_quiet = |run: &&'p [Stmt]| HostUse::of(input, *run).leaves_data_alone();
        let quiet = runs[..runs.partition_point(is_quiet)].iter().enumerate();
        let longest = quiet.rev().find_map(|(more, run)| {
            Some((next + more, Finder::new(input, function, run)?.scope()?))
        });
        match longest {
            Some((last, scope)) => {
                scopes.push(scope);
                next = last;
            }
            None if input.loops.contains_key(&stmts[first].id) => return None,
            None => {
                inner_lists(&stmts[first]).try_for_each(|it| find(input, function, it, scopes))?
            }
        }
        next += 1;
    }
    let placed = scopes[earlier..].iter().flat_map(|it| &it.loops).map(|it| it.site.stmt.id);
    let placed: FxHashSet<NodeId> = placed.collect();
    input.loops_in(stmts).iter().all(|it| placed.contains(&it.site.stmt.id)).then_some(())
}

fn inner_lists(stmt: &Stmt) -> impl Iterator<Item = &[Stmt]> {
    let mut lists = Vec::new();
    if let StmtKind::Block(stmts) = &stmt.kind {
        lists.push(&stmts[..]);
    } else {
        Node::Stmt(stmt).each_child(&mut |child| {
            if let Node::Stmt(child) = child {
                lists.push(std::slice::from_ref(child));
            }
        });
    }
    lists.into_iter()
}

struct Finder<'i, 'a, 'p> {
    input: &'i Input<'a, 'p>,
    function: FunctionId,
    stmts: &'p [Stmt],
    /// The loops that it runs, and those of them that are in its text.
    reached: Vec<&'a Loop<'a, 'p>>,
    own: Vec<&'a Loop<'a, 'p>>,
    effects: Effects,
    declared: FxHashSet<VarId>,
}

/// One loop's use of one variable.
type Use<'a, 'p> = (&'a Loop<'a, 'p>, &'a Data);

impl<'i, 'a, 'p> Finder<'i, 'a, 'p> {
    fn new(input: &'i Input<'a, 'p>, function: FunctionId, stmts: &'p [Stmt]) -> Option<Self> {
        let (host, own) = (HostUse::of(input, stmts), input.loops_in(stmts));
        let is_needed = host.loops.iter().any(|each| input.dependent.contains(&each.site.function));
        let is_lone_call =
            own.is_empty() && !is_needed && matches!(stmts, [only] if !only.is_loop());
        let is_written_out = stmts.first()?.extent.opens && stmts.last()?.extent.closes;
        let is_lone_loop = matches!(stmts, [only] if input.loops.contains_key(&only.id));
        let is_straight =
            is_lone_loop || stmts.iter().all(|stmt| runs_through(input, stmt, [false; 2]));
        (is_written_out && is_straight && !is_lone_call).then_some(())?;
        let nodes = stmts.iter().map(Node::Stmt).collect_vec();
        let declared = nodes.iter().flat_map(|node| declared_in(*node)).collect();
        let effects = Effects::of(input.facts, &nodes);
        Some(Finder { input, function, stmts, reached: host.loops, own, effects, declared })
    }

    fn scope(self) -> Option<Scope<'a, 'p>> {
        let reached = self.reached.iter().unique_by(|each| each.site.stmt.id);
        let uses = reached.flat_map(|each| each.form.data.iter().map(move |it| (*each, it)));
        let uses = uses.collect_vec();
        let maps = self.by_name(&uses).filter(|maps| self.are_apart(maps));
        let maps = maps.or_else(|| self.by_object(&uses).filter(|maps| self.are_apart(maps)))?;
        Some(Scope { function: self.function, stmts: self.stmts, maps, loops: self.own })
    }

    /// Maps each variable that the loops name.
    fn by_name(&self, uses: &[Use<'a, 'p>]) -> Option<Vec<Map>> {
        uses.iter().all(|(each, _)| self.owns(each)).then_some(())?;
        let vars = uses.iter().map(|(_, data)| data.var).unique();
        vars.map(|var| {
            self.named(var, &uses.iter().copied().filter(|it| it.1.var == var).collect_vec())
        })
        .collect()
    }

    fn named(&self, var: VarId, uses: &[Use<'a, 'p>]) -> Option<Map> {
        let (program, ty) = (self.input.program, &self.input.program[var].ty);
        let hull = Hull::of_all(usages(uses));
        let hull = hull.filter(|_| uses.iter().all(|it| self.surely_runs(it.0)));
        let size = ty.element().and_then(|element| section::size_of(program, element));
        let exact = hull.as_ref().zip(size.as_ref()).and_then(|(hull, size)| hull.section(size));
        let exact = exact.filter(|section| self.can_name(section));
        if !ty.is_pointer() && (exact.is_none() || self.is_mostly_used(var, uses)) {
            return self.whole(var, uses);
        }
        (!self.declared.contains(&var) && (!ty.is_pointer() || self.is_fixed(var))).then_some(())?;
        let all = Section::of_parameter(self.input, var);
        let is_nearly = all.as_ref().is_some_and(|all| self.is_nearly(all, size.as_ref(), uses));
        let exact = exact.filter(|section| section.rest.is_none() || !is_nearly);
        let is_exact = exact.is_some();
        let section = exact.or(all)?;
        let bytes = hull.filter(|_| is_exact && section.rest.is_none()).filter(|hull| {
            size.as_ref().is_some_and(|size| &section.length * size == &hull.high - &hull.low)
        });
        let mut map = self.map(var, uses, bytes.map(|hull| (hull.low, hull.high)));
        map.is_wasteful |= !is_exact && !is_nearly;
        self.can_name(&section).then_some(Map { section: Some(section), ..map })
    }

    /// Maps the declared objects that the loops may reach, whatever they call them.
    fn by_object(&self, uses: &[Use<'a, 'p>]) -> Option<Vec<Map>> {
        let (program, pointers) = (self.input.program, &self.input.facts.pointers);
        // The device finds an object only through a pointer that lies inside it.
        let may_be_outside = |(_, data): &Use| {
            let looks_back = |it: &Usage| {
                it.range.as_ref().is_some_and(|it| {
                    it.offset.terms().any(|term| term.1 < 0)
                        && current(&(&it.offset + &it.bytes)).is_none_or(|end| end < 1)
                })
            };
            program[data.var].ty.is_pointer()
                && (pointers.var_may_be_shifted(data.var) || data.usages.iter().all(looks_back))
        };
        (!uses.iter().any(may_be_outside)).then_some(())?;
        let objects = uses.iter().flat_map(|(_, data)| data.objects.iter()).unique();
        let map = |object| {
            let reaches = |it: &Use| it.1.objects.iter().contains(&object);
            let uses = uses.iter().copied().filter(reaches).collect_vec();
            let Object::Var(var) = object else { return self.allocation(object, &uses) };
            let is_named = uses.iter().any(|it| it.1.var == var && self.owns(it.0));
            (is_named || self.is_visible(var)).then(|| self.whole(var, &uses))?
        };
        objects.map(map).collect()
    }

    /// Maps a block of the heap through the local that has pointed to it from the start.
    fn allocation(&self, object: Object, uses: &[Use<'a, 'p>]) -> Option<Map> {
        let (input, program) = (self.input, self.input.program);
        let locals = program
            .all_vars()
            .filter(|(_, it)| it.storage == Storage::Local(self.function) && it.ty.is_pointer());
        let (var, call) = locals
            .filter_map(|(var, _)| Some((var, input.only_value(var)?.without_casts())))
            .find(|(_, value)| Object::Heap(value.id) == object)?;
        let section = Section::of_allocation(input, var, call).filter(|it| self.can_name(it))?;
        let objects = input.facts.pointers.var_targets(var);
        let outermost = input.body_of(var)?.as_list().iter();
        let before = HostUse::of(
            input,
            outermost.filter(|it| it.span().start <= self.stmts[0].span().start),
        );
        let is_alive = !before.frees.may_overlap(&objects)
            && !objects.may_overlap(input.facts.pointers.escaped());
        let is_plain = !program.holds_pointer(program[var].ty.element()?);
        (is_alive
            && is_plain
            && self.is_visible(var)
            && cost::runs_once(input, self.function, call.id))
        .then_some(())?;
        let map = self.map(var, uses, None);
        let size = Estimator::new(input).object(object);
        let is_wasteful = map.is_wasteful || !self.covers(size, uses);
        Some(Map { section: Some(section), objects, is_wasteful, ..map })
    }

    fn whole(&self, var: VarId, uses: &[Use<'a, 'p>]) -> Option<Map> {
        let (program, ty) = (self.input.program, &self.input.program[var].ty);
        let is_complete = !matches!(ty, Type::Array(_, Length::Incomplete));
        let is_plain =
            !ty.is_scalar() && !program.holds_pointer(ty) && !program[var].is_thread_local;
        (is_complete && is_plain && !self.declared.contains(&var)).then_some(())?;
        let is_direct = uses.iter().all(|it| it.1.var == var);
        let size = section::size_of(program, ty).filter(|_| is_direct);
        let map = self.map(var, uses, size.map(|size| (Poly::default(), size)));
        Some(Map {
            objects: self.input.facts.pointers.of_var(var),
            from: map.from && !program[var].is_const,
            is_wasteful: map.is_wasteful || !self.is_mostly_used(var, uses),
            ..map
        })
    }

    /// `bytes` is exactly what is mapped, if that is known.
    fn map(&self, var: VarId, uses: &[Use<'a, 'p>], bytes: Option<(Poly, Poly)>) -> Map {
        let (first, data) = uses[0];
        let sets_first = data.usages.iter().all(|usage| usage.mode == Mode::Overwrite);
        let solid =
            data.usages.iter().filter_map(|it| it.range.as_ref()).filter(|it| it.dims.is_empty());
        let mut set = solid.filter_map(Hull::of).filter(|_| sets_first).peekable();
        let could_skip = set.peek().is_some();
        let all = Hull::of_all(usages(uses));
        let sets_all = set.any(|set| {
            bytes == Some((set.low.clone(), set.high.clone()))
                && (set.guards.is_empty()
                    || all.as_ref() == Some(&set) && !self.is_mostly_used(var, uses))
        });
        let is_first =
            self.owns(first) && self.surely_runs(first) && self.reached.len() == self.own.len();
        let to = !(sets_all && is_first);
        Map {
            var,
            section: None,
            to,
            from: usages(uses).any(|usage| usage.mode != Mode::Read),
            objects: data.objects.clone(),
            is_wasteful: (to && could_skip) || usages(uses).all(is_sparse),
        }
    }

    fn is_mostly_used(&self, var: VarId, uses: &[Use]) -> bool {
        let program = self.input.program;
        let size = program.size_of(&program[var].ty).filter(|_| !program[var].ty.is_pointer());
        self.covers(size.map(i128::from), uses)
    }

    /// Whether a loop is likely to use nearly all of so many bytes.
    fn covers(&self, size: Option<i128>, uses: &[Use]) -> bool {
        let covers = |usage: &Usage| {
            let Some(range) = &usage.range else { return true };
            let estimate = |poly: &Poly| Estimator::new(self.input).poly(poly);
            let bytes = range.dims.iter().try_fold(estimate(&range.bytes), |bytes, dim| {
                Some(bytes?.checked_add(
                    (estimate(&dim.count)? - 1).checked_mul(estimate(&dim.pitch)?.abs())?,
                ))
            });
            bytes.flatten().zip(size).is_some_and(|(bytes, size)| bytes >= size - size / 32)
        };
        size.is_some() && usages(uses).any(covers)
    }

    /// All of a parameter's array reads better than a section that ends within a row.
    fn is_nearly(&self, all: &Section, size: Option<&Poly>, uses: &[Use]) -> bool {
        let bytes = size.and_then(|size| current(&(&all.length * size)));
        self.can_name(all) && self.covers(bytes, uses)
    }

    /// OpenMP cannot map sections that overlap in part, nor a scalar that is also copied.
    fn are_apart(&self, maps: &[Map]) -> bool {
        let is_data = |object| match object {
            Object::Var(var) => !self.input.program[var].ty.is_scalar(),
            Object::Unknown | Object::Literal | Object::Heap(_) | Object::Function(_) => {
                matches!(object, Object::Heap(_))
            }
        };
        maps.iter().all(|map| !map.objects.is_empty() && map.objects.iter().all(is_data))
            && maps.iter().array_combinations().all(|[a, b]| !a.objects.may_overlap(&b.objects))
    }

    fn owns(&self, each: &Loop) -> bool {
        self.own.iter().any(|own| own.site.stmt.id == each.site.stmt.id)
    }

    fn surely_runs(&self, each: &Loop) -> bool {
        self.stmts.iter().any(|stmt| surely_runs(self.input, stmt, each.site.stmt.id))
    }

    fn is_fixed(&self, var: VarId) -> bool {
        !self.declared.contains(&var)
            && !self.effects.assigned.contains(&var)
            && !self.effects.may_write_through_pointer(self.input.facts, var)
    }

    /// Whether its name means `var` at both ends of the scope.
    fn is_visible(&self, var: VarId) -> bool {
        let program = self.input.program;
        let (declared, start) = (&program[var], self.stmts[0].span());
        let is_here = |it: &Var| matches!(it.storage, Storage::Local(of) | Storage::Param(of) | Storage::LocalStatic(of) if of == self.function);
        let is_outermost = program[self.function].definition.as_ref().is_some_and(|definition| {
            let declares = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Decl(all) if all.iter().any(|it| it.var == var));
            definition.params.contains(&var) || definition.body.as_list().iter().any(declares)
        });
        (is_outermost || matches!(declared.storage, Storage::Extern | Storage::FileStatic))
            && declared.span.file == start.file
            && declared.span.end <= start.start
            && !program
                .all_vars()
                .any(|(id, it)| id != var && it.name == declared.name && is_here(it))
    }

    fn is_mentioned(&self, var: VarId) -> bool {
        self.stmts.iter().any(|stmt| Node::Stmt(stmt).any_expr(|expr| expr.as_var() == Some(var)))
    }

    fn can_name(&self, section: &Section) -> bool {
        let (program, start) = (self.input.program, self.stmts[0].span());
        let unit = program[self.function].definition.as_ref().map(|definition| definition.unit);
        let is_in_sight =
            |var| !self.declared.contains(&var) && (self.is_mentioned(var) || self.is_visible(var));
        let is_named = |atom: &Atom| match atom {
            Atom::Var(var) => match program[*var].hidden {
                Some(Hidden::Length { of, depth }) => depth > 0 && is_in_sight(of),
                Some(Hidden::Temporary | Hidden::Private) => false,
                None => is_in_sight(*var) && self.is_fixed(*var),
            },
            Atom::Constant(id, _) => {
                let constant = &program[*id];
                let comes_later =
                    |it: crate::source::Span| it.file == start.file && it.end > start.start;
                Some(constant.unit) == unit
                    && constant.lasts
                    && !constant.definition.is_some_and(comes_later)
            }
            Atom::Given(_)
            | Atom::Base(_)
            | Atom::Load(..)
            | Atom::Op(..)
            | Atom::Thread
            | Atom::Counter(_)
            | Atom::Unknown(_) => false,
        };
        section.polys().all(|poly| section::is_printable(poly, &is_named))
    }
}

fn usages<'a>(uses: &[Use<'a, '_>]) -> impl Iterator<Item = &'a Usage> {
    uses.iter().flat_map(|(_, data)| &data.usages)
}

/// Whether it is known to skip most of the bytes between its ends.
fn is_sparse(usage: &Usage) -> bool {
    let Some((range, dim)) = usage.range.as_ref().and_then(|it| Some((it, it.dims.first()?)))
    else {
        return false;
    };
    let is_dense =
        |bytes: i128| current(&dim.pitch).is_some_and(|pitch| bytes * 100 >= pitch.abs() * 90);
    current(&range.bytes).is_some_and(|bytes| !is_dense(bytes))
}

/// Whether control enters only at the top and leaves only at the bottom. `caught` says whether a
/// `break` and a `continue` here would stay inside.
fn runs_through(input: &Input, stmt: &Stmt, caught: [bool; 2]) -> bool {
    let caught = match &stmt.kind {
        _ if input.loops.contains_key(&stmt.id) => return true,
        StmtKind::Break => return caught[0],
        StmtKind::Continue => return caught[1],
        StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Labelled(..) => return false,
        StmtKind::Opaque(opaque) => return !opaque.jumps,
        StmtKind::For(_) | StmtKind::While { .. } | StmtKind::DoWhile { .. } => [true; 2],
        StmtKind::Empty
        | StmtKind::Expr(_)
        | StmtKind::Decl(_)
        | StmtKind::Block(_)
        | StmtKind::If { .. }
        | StmtKind::Switch { .. }
        | StmtKind::Omp(_)
        | StmtKind::Extents(..) => caught,
    };
    let mut is_straight = true;
    Node::Stmt(stmt).each_child(&mut |child| {
        is_straight &= match child {
            Node::Stmt(child) => runs_through(input, child, caught),
            Node::Expr(_) => !child.any_expr(|expr| matches!(expr.kind, ExprKind::Block(_))),
        }
    });
    is_straight
}

/// Whether running `stmt` runs the statement `wanted` at least once.
fn surely_runs(input: &Input, stmt: &Stmt, wanted: NodeId) -> bool {
    let program = input.program;
    let is_entered = |form: Canonical| {
        let fixed = |expr| program.constant_int(expr).filter(|_| !program.is_tunable(expr));
        let ends = fixed(form.first).zip(fixed(form.bound));
        ends.and_then(|(first, bound)| form.relation.on_integers(first, bound)) == Some(1)
    };
    let body = match &stmt.kind {
        _ if stmt.id == wanted => return true,
        StmtKind::Block(_) => Some(stmt),
        StmtKind::Omp(region) if input.regions.contains(&stmt.id) => region.body.as_ref(),
        StmtKind::DoWhile { body, .. } => Some(&**body),
        StmtKind::For(header) if Canonical::of(stmt).is_some_and(is_entered) => Some(&header.body),
        StmtKind::Empty
        | StmtKind::Expr(_)
        | StmtKind::Decl(_)
        | StmtKind::If { .. }
        | StmtKind::For(_)
        | StmtKind::While { .. }
        | StmtKind::Switch { .. }
        | StmtKind::Labelled(..)
        | StmtKind::Goto(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return(_)
        | StmtKind::Omp(_)
        | StmtKind::Extents(..)
        | StmtKind::Opaque(_) => None,
    };
    let reached = body.into_iter().flat_map(Stmt::as_list);
    let mut reached = reached.take_while_inclusive(|it| runs_through(input, it, [false; 2]));
    reached.any(|inner| surely_runs(input, inner, wanted))
}
