//! Lowers a loop whose records pass through group memory. A group takes adjacent iterations. Only
//! the elements that they wrote are copied out, so a store under a condition stays one.

use super::{Lowered, Lowerer, Symbol};
use crate::analysis::canonical::Canonical;
use crate::analysis::poly::{Atom, Poly};
use crate::ir::{self as sema, BinaryOp, IntType, NodeId, StmtKind};
use crate::kernel::ir::{Axis, Decl, Expr, Function, Init, Param, Radix, Space, Stmt, Ty, prelude};
use crate::kernel::mapping::{Stage, Staging};

const MASK: Ty = Ty::Int(IntType { bytes: 4, signed: false });

/// What a stage adds before and after each round of iterations.
#[derive(Default)]
struct Copies {
    before: Vec<Stmt>,
    marks: Vec<Stmt>,
    after: Vec<Stmt>,
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn staged_loop(&mut self, staging: &Staging) -> Lowered<Vec<Stmt>> {
        let form = Canonical::of(staging.stmt).expect("only canonical loops are staged");
        let name = self.builder.temporary(&format!("{}_of_group", self.nest.name(form.var)));
        let (corner, me) = (|| Expr::name(&name), || Expr::name(prelude::ID_IN_GROUP));
        let (first, bound) = (self.typed(form.first)?, self.typed(form.bound)?);
        let runs = |value: Expr| value.op(form.order(), bound.clone());
        let left = self.builder.temporary("records_left");
        let count = bound.clone().cast(Ty::LONG).op(BinaryOp::Sub, corner());
        let count = count.plus(Expr::int(form.includes_bound().into()));
        let mut copies = Copies::default();
        if staging.stages.iter().any(|stage| stage.is_read) {
            let width = Expr::name(prelude::GROUP_SIZE);
            let count = count.clone().op(BinaryOp::Lt, width.clone()).choose(count, width);
            copies.before.push(Stmt::declare(&left, Ty::INT, Some(count)));
        }
        for (at, stage) in staging.stages.iter().enumerate() {
            self.copy_stage(at, stage, minus(corner(), first.clone()), &left, &mut copies)?;
        }
        let mut body = self.block(form.body)?;
        let mut continues = false;
        sema::Node::Stmt(form.body)
            .each_stmt(|it| continues |= matches!(it.kind, StmtKind::Continue));
        if continues {
            body = vec![Stmt::DoWhile(body, Expr::int(0))];
        }
        let mut round = copies.before;
        round.push(prelude::barrier());
        round.push(self.start_counter(&form, prelude::advance(corner(), me()))?);
        round.push(Stmt::when(runs(self.variable(form.var)?), body));
        round.extend(copies.marks.into_iter().chain([prelude::barrier()]).chain(copies.after));
        let start = prelude::advance(first, prelude::thread(Axis::X).op(BinaryOp::Sub, me()));
        Ok(vec![Stmt::For {
            init: Some(Box::new(Stmt::declare(&name, Ty::INT, Some(start)))),
            test: Some(runs(corner())),
            next: Some(
                corner().assign(None, prelude::advance(corner(), prelude::threads(Axis::X))),
            ),
            body: round,
        }])
    }

    /// `passed` iterations come before the group's, of which `left` exist. The last is loaded again
    /// in place of those that do not, since a test would make each load wait for the one before.
    fn copy_stage(
        &mut self,
        at: usize,
        stage: &Stage,
        passed: Expr,
        left: &str,
        copies: &mut Copies,
    ) -> Lowered<()> {
        let [record, element] = ["record", "element"].map(|wish| self.builder.temporary(wish));
        let name = self.name_of(Symbol::Stage(at));
        let own = self.stage_array(at, stage, self.group_width() * stage.padded_length())?;
        let mine = Expr::name(prelude::ID_IN_GROUP).times(Expr::int(stage.padded_length()));
        copies.before.push(self.current_record(at, own.clone().plus(mine))?);
        let in_record =
            |record: Expr, pitch| record.times(Expr::int(pitch)).plus(Expr::name(&element));
        let start =
            self.spelled(&stage.start)?.plus(passed.cast(Ty::LONG).times(Expr::int(stage.pitch)));
        let first = self.builder.temporary(&format!("{name}_home"));
        let pointer = self
            .ty(&stage.element, Space::Global, self.nest.site.pragma())?
            .pointer_in(Space::Global);
        let array = self.elements_of(stage.region, &stage.element)?;
        copies.before.push(Stmt::declare(&first, pointer, Some(array.plus(start))));
        let home = |record| Expr::name(&first).at(in_record(record, stage.pitch));
        let staged = own.at(in_record(Expr::name(&record), stage.padded_length()));
        if stage.is_read {
            let source =
                Expr::Call(self.clamp_helper(), vec![Expr::name(&record), Expr::name(left)]);
            copies.before.extend(self.for_elements(stage, staged.clone().set(home(source))));
        }
        if stage.is_written {
            let was_written = self.keep_marks(at, stage, [&record, &element], copies);
            let store = Stmt::when(was_written, vec![home(Expr::name(&record)).set(staged)]);
            copies.after.extend(self.for_elements(stage, store));
        }
        Ok(())
    }

    /// The group's array for a stage.
    pub(super) fn stage_array(&mut self, at: usize, stage: &Stage, length: i128) -> Lowered<Expr> {
        let name = self.fresh(&format!("{}_in_group", self.staged_name(at)));
        let ty = self.ty(&stage.element, Space::Global, self.nest.site.pragma())?;
        self.group_arrays.push(Stmt::in_group(&name, ty.array_of(Expr::int(length))));
        Ok(Expr::Name(name))
    }

    /// Shares out all elements of the group's records, adjacent ones to adjacent threads.
    fn for_elements(&mut self, stage: &Stage, copy: Stmt) -> Vec<Stmt> {
        let [part, slot, record, element] =
            ["part", "slot", "record", "element"].map(|wish| self.builder.temporary(wish));
        let first = Expr::name(&part).times(Expr::int(self.group_width()));
        let split = |name: &str, op| {
            Stmt::declare(name, Ty::INT, Some(Expr::name(&slot).op(op, Expr::int(stage.length))))
        };
        let number = Stmt::declare(&slot, MASK, Some(first.plus(Expr::name(prelude::ID_IN_GROUP))));
        let body =
            vec![number, split(&record, BinaryOp::Div), split(&element, BinaryOp::Rem), copy];
        Stmt::repeat(&part, stage.length, body)
    }

    pub(super) fn group_width(&self) -> i128 {
        self.mapping.group.map_or(1, |[width, _]| width)
    }

    /// Gives each thread a bit for each element of its record. Returns the test of one such bit.
    fn keep_marks(
        &mut self,
        at: usize,
        stage: &Stage,
        [record, element]: [&str; 2],
        copies: &mut Copies,
    ) -> Expr {
        let (own, words) = (self.name_of(Symbol::Marks(at)), stage.mask_words());
        let all = self.fresh(&format!("{own}_by_all"));
        self.group_arrays.push(Stmt::in_group(
            &all,
            MASK.array_of(Expr::int(words)).array_of(Expr::int(self.group_width())),
        ));
        let (ty, init) = (MASK.array_of(Expr::int(words)), Some(Init::List(Vec::new())));
        copies.before.push(Stmt::Decl(Decl { name: own.clone(), ty, space: Space::Private, init }));
        let mine = Expr::name(&all).at(Expr::name(prelude::ID_IN_GROUP));
        let publish =
            |word| mine.clone().at(Expr::int(word)).set(Expr::name(&own).at(Expr::int(word)));
        copies.marks.extend((0..words).map(publish));
        let (word, bit) = word_and_bit(Expr::name(element));
        Expr::Name(all).at(Expr::name(record)).at(word).op(BinaryOp::BitAnd, bit)
    }

    /// The place in group memory that stands in for an access, if its record is staged.
    pub(super) fn staged_place(&mut self, node: NodeId) -> Lowered<Option<Expr>> {
        let mut stages =
            self.mapping.staging.iter().flat_map(|staging| staging.stages.iter().enumerate());
        let Some((at, stage)) = stages.find(|(_, stage)| stage.places.contains_key(&node)) else {
            return Ok(None);
        };
        let (place, writes) = &stage.places[&node];
        let mut element = self.spelled(place)?;
        if *writes {
            element = Expr::Call(
                self.marking_helper(),
                vec![self.use_symbol(Symbol::Marks(at)), element],
            );
        }
        Ok(Some(self.use_symbol(Symbol::Stage(at)).at(element)))
    }

    fn marking_helper(&mut self) -> String {
        let (word, bit) = word_and_bit(Expr::name("element"));
        let mark = Expr::name("marks").at(word).assign(Some(BinaryOp::BitOr), bit);
        let params = vec![
            Param::new("marks", MASK.pointer_in(Space::Private)),
            Param::new("element", Ty::INT),
        ];
        let body = vec![Stmt::Expr(mark), Stmt::Return(Some(Expr::name("element")))];
        self.builder.function(Function::helper("marked", Ty::INT, params, body))
    }

    fn stage(&self, at: usize) -> Option<&'a Stage> {
        self.mapping.staging.as_ref()?.stages.get(at)
    }

    pub(super) fn staged_name(&self, at: usize) -> &str {
        let origin = self.stage(at).and_then(|it| self.memory.regions[it.region].roots[0].origin());
        origin.map_or("records", |var| self.nest.name(var))
    }

    pub(super) fn type_of_staged(&mut self, symbol: Symbol) -> Lowered<Ty> {
        let Some(stage) = (if let Symbol::Stage(at) = symbol { self.stage(at) } else { None })
        else {
            return Ok(MASK.pointer_in(Space::Private));
        };
        Ok(self
            .ty(&stage.element, Space::Global, self.nest.site.pragma())?
            .pointer_in(Space::Group))
    }

    /// Terms that hold more than a counter are computed in `long`.
    pub(super) fn spelled(&mut self, value: &Poly) -> Lowered<Expr> {
        let mut sum = Expr::int(0);
        for (atoms, factor) in value.terms() {
            let is_small =
                atoms.len() < 2 && factor.abs() < 128 && atoms.iter().all(|it| self.is_short(it));
            let mut term = if is_small {
                Expr::int(factor)
            } else {
                Expr::Int(factor, IntType::LONG, Radix::Decimal)
            };
            for atom in atoms {
                let value = self.spelled_atom(atom)?;
                term = if is_small { term.times(value) } else { term.op(BinaryOp::Mul, value) };
            }
            sum = sum.plus(term);
        }
        Ok(sum)
    }

    fn is_short(&self, atom: &Atom) -> bool {
        let trips = |id| self.memory.trace[id].trips.as_ref().and_then(Poly::as_constant);
        matches!(atom, Atom::Counter(id) if trips(*id).is_some_and(|trips| trips < 1 << 16))
    }

    fn spelled_atom(&mut self, atom: &Atom) -> Lowered<Expr> {
        if let Atom::Counter(id) = atom {
            let form = Canonical::of(self.memory.trace[*id].stmt).expect("it counts");
            return Ok(minus(self.variable(form.var)?, self.typed(form.first)?));
        }
        Ok(self.symbol_for(atom).map_or(Expr::int(0), |symbol| self.use_symbol(symbol)))
    }
}

fn minus(value: Expr, less: Expr) -> Expr {
    if less == Expr::int(0) { value } else { value.op(BinaryOp::Sub, less) }
}

fn word_and_bit(element: Expr) -> (Expr, Expr) {
    let one = Expr::Int(1, IntType { bytes: 4, signed: false }, Radix::Decimal);
    let bit = one.op(BinaryOp::Shl, element.clone().op(BinaryOp::Rem, Expr::int(32)));
    (element.op(BinaryOp::Div, Expr::int(32)), bit)
}
