//! Finds the loops that are candidates for the device, and the OpenMP context of each.

use std::sync::LazyLock;

use super::canonical::Canonical;
use super::effects::declared_in;
use super::threads::Threads;
use crate::ir::{
    Clause, Construct, DefaultSharing, Expr, FunctionId, LeafKind, Node, Program, Scalars, Stmt,
    StmtKind, Valid, VarId,
};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Site<'p> {
    pub function: FunctionId,
    /// The statement that a launcher call would stand before.
    pub stmt: &'p Stmt,
    /// `None` for a loop that the threads of a region divide by hand, and for a serial one.
    pub construct: Option<&'p Construct>,
    /// The constructs around it in its function, outermost first.
    pub enclosing: Vec<&'p Stmt>,
    /// Set for a loop that one thread runs as it is written. No construct around it counts.
    pub serial: Option<Serial>,
    /// What the device runs instead of the loop as it is written.
    pub form: Option<Valid<'p>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Serial {
    /// That thread may belong to a team, which then waits for it.
    pub team_waits: bool,
    pub method: Method,
}

/// How the device runs serial code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Parallel,
    /// It then need not be a loop.
    OneThread,
    /// In parallel, also with the iterations after an early exit.
    Search,
    /// Its parts get a kernel each, with the loops that are parallel for them.
    Distributed,
    /// In parallel, with atomic updates where iterations accumulate in the same memory.
    Atomic,
}

/// Who reaches a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// One thread, which would then start a team or tasks.
    Alone,
    /// Every thread of a team, to share its iterations.
    Team,
    /// Every thread of a team, each with bounds of its own.
    Chunked,
}

/// All sites, in the order of functions and then of the source; outer ones before inner.
pub fn find<'p>(program: &'p Program, threads: &Threads) -> Vec<Site<'p>> {
    let mut sites = Vec::new();
    for (function, declared) in program.all_functions() {
        if let Some(definition) = &declared.definition {
            Finder { program, function, threads, enclosing: Vec::new(), sites: &mut sites }
                .visit(Node::Stmt(&definition.body));
        }
    }
    sites
}

struct Finder<'a, 'p> {
    program: &'p Program,
    function: FunctionId,
    threads: &'a Threads,
    enclosing: Vec<&'p Stmt>,
    sites: &'a mut Vec<Site<'p>>,
}

impl<'p> Finder<'_, 'p> {
    fn visit(&mut self, node: Node<'p>) {
        if let Node::Stmt(stmt) = node
            && let Some(chunked) = self.as_chunked(stmt)
        {
            self.add(chunked, None);
        } else if let Node::Stmt(stmt) = node
            && let Some(construct) =
                super::spawning::as_taskloop(self.program, stmt, &self.enclosing, self.lone_body())
        {
            self.add(stmt, Some(self.program.keep_construct(construct)));
        }
        let Node::Stmt(stmt @ Stmt { kind: StmtKind::Omp(construct), .. }) = node else {
            return node.each_child(&mut |child| self.visit(child));
        };
        if shares_a_loop(construct) || construct.has(LeafKind::Target) {
            self.add(stmt, Some(construct));
        }
        self.enclosing.push(stmt);
        node.each_child(&mut |child| self.visit(child));
        self.enclosing.pop();
    }

    fn add(&mut self, stmt: &'p Stmt, construct: Option<&'p Construct>) {
        self.sites.push(Site {
            function: self.function,
            stmt,
            construct,
            enclosing: self.enclosing.clone(),
            serial: None,
            form: None,
        });
    }

    fn lone_body(&self) -> Option<&'p Stmt> {
        let definition = self.program[self.function].definition.as_ref()?;
        self.threads.lone.contains(&self.function).then_some(&definition.body)
    }

    fn as_chunked(&self, stmt: &'p Stmt) -> Option<&'p Stmt> {
        (stmt.is_loop() && self.threads.together.contains(&stmt.id)).then_some(())?;
        let plain = Canonical::of(stmt).map(|_| stmt);
        let plain = plain.or_else(|| super::headers::counting(self.program, self.function, stmt));
        plain.filter(|it| self.is_chunked_by_hand(it))
    }

    fn is_chunked_by_hand(&self, stmt: &Stmt) -> bool {
        let form = Canonical::of(stmt);
        let is_over_threads = |form: &Canonical| {
            form.bound.without_casts().as_var().is_some_and(|it| self.threads.counts.contains(&it))
        };
        form.filter(|it| !is_over_threads(it))
            .is_some_and(|it| self.threads.differs_by_thread(it.first) || self.is_own_work(stmt))
    }

    /// Whether a loop that every thread runs from the same start is worth a launch for each of them.
    /// Beside a worksharing loop, a plain one mostly clears or merges a thread's own array.
    fn is_own_work(&self, stmt: &Stmt) -> bool {
        const FEW_TRIPS: i128 = 16;
        let is_long = |it: &Stmt| {
            let bound = Canonical::of(it).and_then(|form| self.program.constant_int(form.bound));
            it.is_loop() && bound.is_none_or(|bound| bound > FEW_TRIPS)
        };
        let count = |code: &Stmt, test: &dyn Fn(&Stmt) -> bool| {
            let mut count = 0;
            Node::Stmt(code).each_stmt(|it| count += usize::from(test(it)));
            count
        };
        let is_shared_out = |it: &Stmt| it.as_construct().is_some_and(shares_a_loop);
        let is_meeting = |it: &Stmt| {
            it.as_construct().is_some_and(|it| {
                !it.has(LeafKind::Atomic)
                    && !it.has(LeafKind::Critical)
                    && !it.leaves.iter().all(|it| it.kind == LeafKind::Simd)
            })
        };
        // A function that a team calls stands for the region, if it has data of each thread's own.
        let function = self.program[self.function].definition.as_ref().map(|it| &it.body);
        let differs =
            |it: &Expr| it.as_var().is_some_and(|it| self.threads.var_differs_by_thread(it));
        let function = function.filter(|_| Node::Stmt(stmt).any_expr(differs));
        let scope = self.enclosing.last().copied().or(function);
        let is_bare = scope.is_some_and(|it| count(it, &is_shared_out) == 0);
        is_long(stmt)
            && count(stmt, &is_meeting) == 0
            && count(stmt, &is_long) > usize::from(!is_bare)
    }
}

pub fn shares_a_loop(construct: &Construct) -> bool {
    [LeafKind::For, LeafKind::Loop, LeafKind::Taskloop, LeafKind::Distribute]
        .into_iter()
        .any(|kind| construct.has(kind))
}

impl<'p> Site<'p> {
    pub fn arrival(&self) -> Arrival {
        match self.construct {
            None if self.serial.is_some() => Arrival::Alone,
            None => Arrival::Chunked,
            Some(construct)
                if matches!(construct.leaves[0].kind, LeafKind::For | LeafKind::Loop) =>
            {
                Arrival::Team
            }
            Some(_) => Arrival::Alone,
        }
    }

    /// Whether it is a loop that every thread runs, and of which nothing says that it divides any work.
    pub fn is_tentative(&self, threads: &Threads) -> bool {
        self.arrival() == Arrival::Chunked
            && Canonical::of(self.stmt).is_some_and(|form| !threads.differs_by_thread(form.first))
    }

    pub fn pragma(&self) -> Span {
        self.construct.map_or(self.stmt.span(), |construct| construct.pragma)
    }

    /// The same for every unit that includes the loop, and different for loops from one macro call.
    pub fn pragma_key(&self) -> (Span, Span) {
        (self.pragma(), self.stmt.span())
    }

    pub fn scalars(&self) -> &'p Scalars {
        static NONE: LazyLock<Scalars> = LazyLock::new(Scalars::default);
        self.form.map_or(&NONE, |form| &form.get().scalars)
    }

    /// The outermost loop, if there is a statement at all.
    pub fn code(&self) -> Option<&'p Stmt> {
        let written = self.construct.map_or(Some(self.stmt), |construct| construct.body.as_ref());
        self.form.map(|form| &form.get().code).or(written)
    }

    /// How many nested loops are to run in parallel.
    pub fn depth(&self) -> usize {
        let collapsed =
            |it: &Clause| if let Clause::Collapse(depth) = it { Some(*depth) } else { None };
        let written = self.clauses().find_map(collapsed).unwrap_or(1) as usize;
        self.form.map_or(written, |form| form.get().depth)
    }

    pub fn with_form(&self, form: Valid<'p>) -> Site<'p> {
        Site { form: Some(form), ..self.clone() }
    }

    pub fn runs_by(&self, method: Method) -> bool {
        self.serial.is_some_and(|it| it.method == method)
    }

    pub fn clauses(&self) -> impl Iterator<Item = &'p Clause> + use<'p> {
        self.construct.into_iter().flat_map(Construct::clauses)
    }

    /// The operator of the `reduction` clause that lists `var`.
    pub fn reduction_of(&self, var: VarId) -> Option<&'p crate::ir::ReductionOp> {
        self.clauses().find_map(|clause| {
            let Clause::Reduction { op, .. } = clause else { return None };
            clause.privatised().contains(&var).then_some(op)
        })
    }

    pub fn enclosing_constructs(&self) -> impl DoubleEndedIterator<Item = &'p Construct> + Clone {
        self.enclosing.iter().filter_map(|stmt| stmt.as_construct())
    }

    /// The innermost `parallel` around it in its function.
    pub fn region(&self) -> Option<&'p Construct> {
        self.enclosing_constructs().rfind(|construct| construct.has(LeafKind::Parallel))
    }

    /// Whether each thread that runs the loop already has a `var` of its own when it gets there.
    pub fn is_thread_owned(&self, program: &Program, var: VarId) -> bool {
        program[var].is_thread_local
            || (self.arrival() != Arrival::Alone
                && self.region().map_or(program[var].storage.is_automatic(), |region| {
                    owns(program, region, var)
                }))
    }
}

/// Whether each thread of a `parallel` region has its own `var`.
pub fn owns(program: &Program, region: &Construct, var: VarId) -> bool {
    let is_local = |body: &Stmt| {
        program[var].storage.is_automatic() && declared_in(Node::Stmt(body)).contains(&var)
    };
    let is_shared = region
        .clauses()
        .any(|clause| matches!(clause, Clause::Shared(vars) if vars.contains(&var)));
    region.body.as_ref().is_some_and(is_local)
        || region.clauses().any(|clause| {
            let copies_all = matches!(
                clause,
                Clause::Default(DefaultSharing::Private | DefaultSharing::Firstprivate)
            );
            clause.privatised().contains(&var) || (copies_all && !is_shared)
        })
}
