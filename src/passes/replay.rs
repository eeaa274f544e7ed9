//! Leaves statements for the host to run after the kernel, in the order of the iterations: output,
//! `ordered` blocks, and `critical` sections from which nothing flows back into the loop.
//!
//! The kernel logs the numbers that such a statement takes from its iteration. What else it uses must
//! be untouched by the kernel, so that it makes no difference when it runs.

use rustc_hash::FxHashSet;

use super::callees::{any_node, any_reached, body_of, reached, system_call};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::device::{DEFERRED, REPLAY, needs_host};
use crate::analysis::effects::{Effects, assigned_in, declared_in, only_reads};
use crate::analysis::idioms::{accumulations, count_uses, operands};
use crate::analysis::library::{self, Role};
use crate::analysis::pointers::{Object, ObjectSet};
use crate::analysis::sites::Arrival;
use crate::analysis::together::parts_ways;
use crate::ir::*;
use crate::source::{Language, Span};

pub const ON_HOST: Pass = Pass { name: "replay", run };

fn run(cx: &Context, form: &Form) -> Rewritten {
    let (program, code) = (cx.program, Node::Stmt(&form.code));
    let chosen = choose(cx, &form.code);
    require(!chosen.is_empty(), "nothing can follow on the host")?;
    require(program[cx.site.function].instance.is_none(), "its text has several instances")?;

    let without = |replace: &dyn Fn(usize) -> Stmt| {
        let mut form = form.clone();
        form.code.edit_stmts(|stmt| {
            let at = chosen.iter().position(|it| it.whole.id == stmt.id);
            at.into_iter().for_each(|at| *stmt = replace(at));
        });
        form
    };
    let rest = without(&|_| cx.build.stmt(StmtKind::Empty)).code;
    let ends_or_logs =
        |node: Node| system_call(program, node).is_some_and(|it| DEFERRED.contains(&it.0));
    require(
        !any_reached(program, Node::Stmt(&rest), &ends_or_logs),
        "other calls are deferred too",
    )?;

    let mut own = declared_in(code);
    own.retain(|var| program[*var].storage.is_automatic());
    own.extend(cx.site.clauses().flat_map(Clause::privatised));
    let lists = lists_of_threads(cx, &chosen, &rest, &own);
    let on_device = Effects::of(cx.facts, &[Node::Stmt(&rest)]);
    let splitter = Splitter { cx, own, lists, on_device };
    let calls =
        chosen.iter().map(|it| splitter.call_for(it.text)).collect::<Result<Vec<_>, _>>()?;
    let rewritten = without(&|at| calls[at].clone());
    let computes = |it: &Expr| it.as_call().is_some_and(|(callee, _)| !program[callee].is_system);
    let has_work = does_work(&rest) || calls.iter().any(|it| Node::Stmt(it).any_expr(computes));
    require(has_work, "nothing would be left for the device")?;
    splitter.check_no_feedback(&chosen, &rewritten.code)?;
    Ok(rewritten)
}

/// Whether an iteration does more than count and work out subscripts.
fn does_work(the_loop: &Stmt) -> bool {
    let body = Canonical::of(the_loop).map_or(the_loop, |it| it.body);
    any_node(Node::Stmt(body), &|node| match node {
        Node::Stmt(stmt) => !matches!(
            stmt.kind,
            StmtKind::Empty | StmtKind::Block(_) | StmtKind::Decl(_) | StmtKind::For(_)
        ),
        Node::Expr(expr) => expr.as_call().is_some() || expr.is_in_memory(),
    })
}

/// The objects and pointers of a thread that only the chosen statements use, such as a vector of its
/// finds. Each thread then runs its own statements, beside the others, so none may need a lock.
fn lists_of_threads(
    cx: &Context,
    chosen: &[Chosen],
    rest: &Stmt,
    own: &FxHashSet<VarId>,
) -> FxHashSet<VarId> {
    let (program, mut lists) = (cx.program, FxHashSet::default());
    if cx.site.arrival() == Arrival::Alone || chosen.iter().any(|it| it.whole.id != it.text.id) {
        return lists;
    }
    chosen.iter().for_each(|it| Node::Stmt(it.text).each_expr(|it| lists.extend(it.as_var())));
    let is_used = |var: VarId| {
        any_reached(
            program,
            Node::Stmt(rest),
            &|node| matches!(node, Node::Expr(it) if it.as_var() == Some(var)),
        )
    };
    lists.retain(|var| {
        !program[*var].ty.is_arithmetic()
            && !own.contains(var)
            && cx.site.is_thread_owned(program, *var)
            && !is_used(*var)
    });
    lists
}

struct Chosen<'s> {
    whole: &'s Stmt,
    /// Without its directive.
    text: &'s Stmt,
}

fn choose<'s>(cx: &Context, code: &'s Stmt) -> Vec<Chosen<'s>> {
    let program = cx.program;
    let (mut needed, mut wanted) = (false, Vec::new());
    Node::Stmt(code).walk(&mut |node| {
        let Node::Stmt(whole) = node else { return false };
        let is_on_host = any_reached(program, node, &|it| needs_host(program, it));
        let section = |kind| whole.as_construct().filter(|it| it.has(kind))?.body.as_ref();
        let text = match (section(LeafKind::Ordered), section(LeafKind::Critical), &whole.kind) {
            (Some(body), ..) => Some((body, true)),
            (_, Some(body), _) => Some((body, is_on_host || !only_merges(program, body))),
            // A store is the loop's own work, which one thread of the host would do more slowly.
            (_, _, StmtKind::Expr(call)) if is_output(program, call) && !stores(call) => {
                Some((whole, is_on_host))
            }
            _ => None,
        };
        let Some((text, is_needed)) = text else { return true };
        let prints = any_node(node, &|it| matches!(it, Node::Expr(it) if is_output(program, it)));
        needed |= is_needed;
        wanted.extend((is_needed || prints).then_some(Chosen { whole, text }));
        false
    });
    wanted.retain(|_| needed);
    wanted
}

fn stores(code: &Expr) -> bool {
    let is_written = |it: &Expr| it.extent.opens || it.extent.closes;
    Node::Expr(code).any_expr(|it| it.written_place().is_some() && is_written(it))
}

/// Whether all that a section writes are sums and extremes, at which it does not look otherwise.
fn only_merges(program: &Program, section: &Stmt) -> bool {
    let (mut writes, updates) = (0, accumulations(program, section));
    Node::Stmt(section).each_expr(|it| writes += usize::from(it.written_place().is_some()));
    let is_unseen = |target: &Expr| {
        let merging: usize = updates.iter().map(|(node, _)| count_uses(*node, target)).sum();
        count_uses(Node::Stmt(section), target) <= merging
    };
    let prints = Node::Stmt(section).any_expr(|it| is_output(program, it));
    writes == updates.len() && (!prints || updates.iter().all(|(_, it)| is_unseen(it.target)))
}

/// A call of the library that prints, or that works on one of C++'s streams or containers.
fn is_output(program: &Program, call: &Expr) -> bool {
    let is_lowered = |it: &Expr| {
        system_call(program, Node::Expr(it)).is_some_and(|it| it.0 == "__omp2gpu_reads")
    };
    let name = system_call(program, Node::Expr(call.without_casts())).map_or("", |it| it.0);
    ["printf", "fprintf", "puts", "fputs", "putchar", "putc", "fputc", "fflush"].contains(&name)
        || Node::Expr(call).any_expr(is_lowered)
}

/// Whether the host can name a struct, and make one from a few logged numbers.
fn can_be_rebuilt(program: &Program, ty: &Type) -> bool {
    const MOST_BYTES: u64 = 128;
    let Type::Record(id) = *ty else { return false };
    let Record { name, spelling, kind, fields, .. } = &program[id];
    let is_pair = name.as_deref() == Some("pair")
        && *kind == RecordKind::Class
        && fields.iter().all(|it| it.ty.is_arithmetic())
        && fields.iter().map(|it| it.name.as_deref()).eq([Some("first"), Some("second")]);
    (is_pair || spelling.is_some())
        && !fields.is_empty()
        && holds_only_numbers(program, ty)
        && program.size_of(ty).is_some_and(|it| it <= MOST_BYTES)
}

fn holds_only_numbers(program: &Program, ty: &Type) -> bool {
    let Type::Record(id) = *ty else { return ty.is_arithmetic() && *ty != Type::LONG_DOUBLE };
    let is_plain =
        |it: &Field| it.name.is_some() && !it.is_bit_field && holds_only_numbers(program, &it.ty);
    !program[id].is_union && program[id].fields.iter().all(is_plain)
}

/// A value itself, or the members of a struct, which have no text.
fn numbers_in(build: Builder, value: &Expr) -> Vec<Expr> {
    let Type::Record(id) = value.ty else { return vec![build.copy(value)] };
    let members = (0..build.program[id].fields.len()).map(|at| build.member(value.clone(), at));
    members.flat_map(|it| numbers_in(build, &it)).collect()
}

struct Splitter<'a, 'p> {
    cx: &'a Context<'a, 'p>,
    /// The variables that an iteration or its construct has to itself.
    own: FxHashSet<VarId>,
    /// See [`lists_of_threads`].
    lists: FxHashSet<VarId>,
    on_device: Effects,
}

impl Splitter<'_, '_> {
    fn call_for(&self, text: &Stmt) -> Result<Stmt, Unproven> {
        let (program, code) = (self.cx.program, Node::Stmt(text));
        let is_written = text.extent.opens && text.extent.closes && text.id == text.id.original();
        require(
            is_written && !any_node(code, &|it| it.id() != it.id().original()),
            "it has no text",
        )?;
        let is_unfit = |node: Node| {
            let role = if let Node::Expr(it) = node { library::called(program, it) } else { None };
            let name = system_call(program, node).map_or("", |it| it.0);
            matches!(node, Node::Stmt(it) if it.as_construct().is_some())
                || role.is_some_and(|(it, _)| {
                    !matches!(it.role, Role::Pure | Role::Ordinary | Role::Destroys)
                })
                || ["sleep", "rand"].iter().any(|it| name.contains(it))
        };
        require(
            !parts_ways(text) && !any_reached(program, code, &is_unfit),
            "it must run in place",
        )?;
        let inner = declared_in(code);
        require(
            inner.iter().all(|it| program[*it].storage.is_automatic()),
            "it declares a static",
        )?;

        require(!self.may_name_locals(text), "it may use a name that the loop declares")?;

        require(!self.is_tied_to_its_place(text), "it means something else after the loop")?;
        let mut captured = Vec::new();
        let writes = Effects::of(self.cx.facts, &[code]);
        self.capture(code, &inner, &writes, true, &mut captured)?;
        self.check_types(text, &captured)?;
        let build = self.cx.build.at(text.span());
        let thread = (!self.lists.is_empty())
            .then(|| build.system_call("omp_get_thread_num", Vec::new(), Type::INT));
        let numbers = captured.into_iter().flat_map(|it| numbers_in(build, it));
        let args = thread.into_iter().chain(numbers).collect();
        Ok(build.evaluate(build.system_call(REPLAY, args, Type::Void)))
    }

    /// After the loop, the types, enumerators and static variables of its body are out of scope.
    fn may_name_locals(&self, text: &Stmt) -> bool {
        let (program, site) = (self.cx.program, self.cx.site);
        let is_inside = |span: Span| site.stmt.span().contains(span) && !text.span().contains(span);
        let is_static =
            |var: VarId| !program[var].storage.is_automatic() && is_inside(program[var].span);
        let units = program[site.function].definition.iter().map(|it| &program[it.unit]);
        units.flat_map(|it| &it.local_types).any(|span| is_inside(*span))
            || Node::Stmt(text).any_expr(|it| it.as_var().is_some_and(is_static))
    }

    /// Whether it asks for its line, or for the size of a variable that the loop declares.
    fn is_tied_to_its_place(&self, text: &Stmt) -> bool {
        let (program, site) = (self.cx.program, self.cx.site);
        let is_left = |it: Span| site.stmt.span().contains(it) && !text.span().contains(it);
        program[site.function].definition.iter().map(|it| &program[it.unit]).any(|unit| {
            unit.line_queries.iter().any(|at| text.span().contains(*at))
                || unit.measured.iter().any(|(at, var)| text.span().contains(*at) && is_left(*var))
        })
    }

    fn is_on_device(&self, expr: &Expr) -> bool {
        let (cx, facts) = (self.cx, self.cx.facts);
        let is_own = |var: VarId| {
            self.own.contains(&var)
                || cx.site.is_thread_owned(cx.program, var) && !self.lists.contains(&var)
                || self.on_device.assigned.contains(&var)
                || self.on_device.may_write_through_pointer(facts, var)
        };
        let is_query =
            system_call(cx.program, Node::Expr(expr)).is_some_and(|it| it.0.starts_with("omp_"));
        let is_passed = |arg: &Expr| {
            arg.ty.is_pointer() && self.on_device.may_change(&facts.pointers.targets(arg))
        };
        is_query
            || expr.as_var().is_some_and(|var| !cx.program[var].is_system && is_own(var))
            || expr.is_in_memory() && self.on_device.may_write(facts, expr)
            || library::called(cx.program, expr).is_some() && expr.arguments().iter().any(is_passed)
    }

    /// Collects what must be logged. A variable always can be, and other values only where the
    /// statement `is_sure` to compute them.
    fn capture<'e>(
        &self,
        node: Node<'e>,
        inner: &FxHashSet<VarId>,
        writes: &Effects,
        is_sure: bool,
        captured: &mut Vec<&'e Expr>,
    ) -> Result<(), Unproven> {
        let (program, facts) = (self.cx.program, self.cx.facts);
        let is_inner = |it: &Expr| it.enclosing_var().is_some_and(|var| inner.contains(&var));
        if let Node::Expr(expr) = node {
            let is_changed = |it: &Expr| {
                is_inner(it)
                    || (it.is_in_memory() || it.as_var().is_some()) && writes.may_write(facts, it)
            };
            // The host's element has that address, and a logged value has not.
            if let Some(place) = self.addressed_element(expr) {
                let mut parts = operands(place).into_iter().map(Node::Expr);
                return parts.try_for_each(|it| self.capture(it, inner, writes, is_sure, captured));
            }
            // A bit-field is promoted otherwise than its type.
            let is_bit_field = matches!(expr.kind, ExprKind::Member { record, field, .. } if program[record].fields[field].is_bit_field);
            let is_small_struct = expr.as_var().is_some() && can_be_rebuilt(program, &expr.ty);
            let is_value = (expr.ty.is_arithmetic() || is_small_struct)
                && !is_bit_field
                && !node.any_expr(is_changed);
            let is_call = system_call(program, node).is_some_and(|it| it.0.starts_with("omp_get_"));
            let is_named = expr.as_var().is_some_and(|var| program[var].hidden.is_none());
            let has_text = expr.extent.opens
                && expr.extent.closes
                && !matches!(expr.kind, ExprKind::Cast { written: false, .. });
            let is_load =
                (expr.is_in_memory() || expr.as_call().is_some()) && only_reads(program, expr);
            let needs_device = || {
                any_reached(
                    program,
                    node,
                    &|it| matches!(it, Node::Expr(it) if self.reads_device(it, node)),
                )
            };
            if is_value
                && (is_named || has_text && (is_call || is_sure && is_load))
                && needs_device()
            {
                let is_known = is_named && captured.iter().any(|it| it.as_var() == expr.as_var());
                captured.extend((!is_known).then_some(expr));
                return Ok(());
            }
            let callees =
                expr.as_call().into_iter().filter(|(it, _)| program[*it].definition.is_some());
            let mut bodies = callees.map(|(it, _)| Node::Stmt(body_of(program, it)));
            let is_far = |it: Node| matches!(it, Node::Expr(it) if self.reads_device(it, node));
            let is_defined = expr.as_call().is_some_and(|(it, _)| program[it].definition.is_some());
            let is_bound = |arg: &Expr| matches!(&arg.kind, ExprKind::AddressOf(it) if it.is_in_memory() && self.is_on_device(it));
            let is_used = !is_inner(expr) && self.is_on_device(expr)
                || is_defined && expr.arguments().iter().any(is_bound)
                || bodies.any(|it| any_reached(program, it, &is_far));
            require(!is_used, "it uses more of its iteration than numbers")?;
        }
        let branches = match node {
            Node::Stmt(stmt) => {
                !matches!(stmt.kind, StmtKind::Block(_) | StmtKind::Expr(_) | StmtKind::Decl(_))
            }
            Node::Expr(expr) => matches!(
                expr.kind,
                ExprKind::Conditional(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
            ),
        };
        let (mut outcome, mut is_first) = (Ok(()), true);
        node.each_child(&mut |child| {
            let is_test =
                std::mem::take(&mut is_first) && !matches!(node, Node::Stmt(it) if it.is_loop());
            let is_sure = is_sure && (!branches || is_test);
            if outcome.is_ok() {
                outcome = self.capture(child, inner, writes, is_sure, captured);
            }
        });
        outcome
    }

    /// The element of an `&` in the text. One that a library's reference is bound to is only read.
    fn addressed_element<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::AddressOf(place) = &expr.kind else { return None };
        (place.is_in_memory() && expr.span().start < place.span().start).then_some(place)
    }

    /// The same as [`Self::is_on_device`], for a part of `whole` or of its callees.
    fn reads_device(&self, expr: &Expr, whole: Node) -> bool {
        let is_callee_s = |var: VarId| {
            self.cx.program[var].storage.is_automatic()
                && !whole.any_expr(|it| it.as_var() == Some(var))
        };
        !expr.enclosing_var().is_some_and(is_callee_s)
            && self.is_on_device(expr)
            && !(expr.is_in_memory()
                && !whole.any_expr(|it| it.id == expr.id)
                && self.is_passed_copy(expr))
    }

    /// Whether a callee can meet the kernel's data at `place` only in variables of the loop. The
    /// statement has then passed it their addresses, which are those of the logged copies.
    fn is_passed_copy(&self, place: &Expr) -> bool {
        let declared = declared_in(Node::Stmt(self.cx.site.stmt));
        let mut objects = self.cx.facts.pointers.objects_of(place);
        objects.retain(|it| !matches!(it, Object::Var(var) if declared.contains(&var) && self.own.contains(&var)));
        !self.on_device.may_change(&objects)
    }

    /// Types here do not tell `long` from `long long`, nor an enumeration from its integer. C++ does.
    fn check_types(&self, text: &Stmt, captured: &[&Expr]) -> Result<(), Unproven> {
        let program = self.cx.program;
        let units = program[self.cx.site.function].definition.iter().map(|it| &program[it.unit]);
        let Some(unit) = units.into_iter().find(|it| it.language == Language::Cxx) else {
            return Ok(());
        };
        let is_blurred = |ty: &Type| matches!(ty, Type::Int(int) if unit.has_own_enums || int.bytes != 4 && int.bytes != 2);
        // A pair is named by the types of its members.
        let is_blurred_pair = |it: &&Expr| {
            matches!(it.ty, Type::Record(id) if program[id].spelling.is_none()
                && program[id].fields.iter().any(|it| is_blurred(&it.ty)))
        };
        let is_manipulator = |function: &Function| {
            let name = function.qualified.as_deref().and_then(|it| it.strip_prefix("std::"));
            name.is_some_and(|it| ["setw", "setprecision", "setfill", "setbase"].contains(&it))
        };
        let is_overloaded =
            reached(program, Node::Stmt(text)).iter().any(|it| !is_manipulator(&program[*it]));
        let is_enum = |it: &&Expr| {
            unit.has_own_enums
                && it.ty.is_integer()
                && !it.as_var().is_some_and(|var| self.counts(var))
        };
        let is_unclear = captured.iter().any(|it| is_enum(it) || is_blurred_pair(it))
            || is_overloaded && captured.iter().any(|it| is_blurred(&it.ty));
        require(!is_unclear, "the type of a value is not known exactly")
    }

    fn counts(&self, var: VarId) -> bool {
        let form = self.cx.site.code().and_then(|it| Canonical::of(it.unwrapped()));
        form.is_some_and(|form| form.var == var)
    }

    fn check_no_feedback(&self, chosen: &[Chosen], kernel: &Stmt) -> Result<(), Unproven> {
        let (program, facts) = (self.cx.program, self.cx.facts);
        let texts: Vec<Node> = chosen.iter().map(|it| Node::Stmt(it.text)).collect();
        let on_host = Effects::of(facts, &texts);
        let is_changed = |node: Node| {
            let Node::Expr(expr) = node else { return false };
            let targets = expr
                .arguments()
                .iter()
                .filter(|it| it.ty.is_pointer())
                .map(|it| facts.pointers.targets(it));
            let is_passed = |targets: ObjectSet| on_host.may_change(&targets);
            (expr.is_in_memory() || expr.as_var().is_some()) && on_host.may_write(facts, expr)
                || system_call(program, node).is_some() && targets.into_iter().any(is_passed)
        };
        let mut assigned = texts.iter().flat_map(|text| &assigned_in(*text) - &declared_in(*text));
        let is_reduced = assigned.any(|var| self.own.contains(&var));
        let feeds_back = is_reduced || any_reached(program, Node::Stmt(kernel), &is_changed);
        require(!on_host.is_unbounded && !feeds_back, "the loop may use what it changes")
    }
}
