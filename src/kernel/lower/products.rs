//! Lowers a product tile. While a group works on one slice of its operands, its threads load the
//! next into registers. Cells beyond the bounds repeat the last ones, and their sums are dropped.

use super::tiles::{Side, whole_or_rest};
use super::{Lowered, Lowerer};
use crate::ir::{self as sema, BinaryOp, NodeId};
use crate::kernel::ir::{Axis, Decl, Expr, Function, Init, Param, Space, Stmt, Ty, prelude};
use crate::kernel::mapping::{Operand, Product, Store};

/// The shape of a group's block of cells, and the names by which its code moves in it.
struct Block {
    sides: [Side; 2],
    summing: Side,
    leads: Vec<Stmt>,
    /// Threads along each side of the group, and cells along each side of a thread's block.
    threads: i128,
    size: i128,
    depth: i128,
    /// The thread's row and column in the group, and a cell's in the thread's block.
    own: [String; 2],
    cell: [String; 2],
    level: String,
    clamp: String,
}

/// What is done for each sum at the start, around each step, and at the end.
#[derive(Default)]
struct Sums {
    declarations: Vec<Stmt>,
    fetches: Vec<Stmt>,
    starts: Vec<Stmt>,
    loads: Vec<Stmt>,
    saves: Vec<Stmt>,
    ends: Vec<Stmt>,
}

impl Lowerer<'_, '_> {
    pub(super) fn product(
        &mut self,
        product: &Product,
        size: i128,
        sides: [Side; 2],
        leads: Vec<Stmt>,
        declarations: &mut Vec<Stmt>,
    ) -> Lowered<Stmt> {
        let block = Block {
            sides,
            summing: self.side(product.summing, declarations)?,
            leads,
            threads: self.group_width(),
            size,
            depth: product.depth,
            own: ["own_row", "own_column"].map(|wish| self.builder.temporary(wish)),
            cell: ["row", "column"].map(|wish| self.builder.temporary(wish)),
            level: self.builder.temporary("level"),
            clamp: self.clamp_helper(),
        };
        let sums = self.sums_in_registers(product, &block)?;
        let before = self.with_declarations_apart(&product.before, declarations)?;
        let slices = self.slices(product, &block, declarations)?;
        let step = [sums.loads, vec![Stmt::Block(self.all(&product.step)?)], sums.saves].concat();
        self.substitutes.clear();
        let body = [
            sums.declarations,
            block.in_each_cell([sums.fetches, before, sums.starts].concat()),
            vec![block.summing_loop(slices, step)],
            block.in_each_cell([sums.ends, vec![Stmt::Block(self.all(&product.after)?)]].concat()),
        ];
        Ok(block.over_corners(body.concat(), declarations))
    }

    fn all(&mut self, stmts: &[&sema::Stmt]) -> Lowered<Vec<Stmt>> {
        if let [only] = stmts {
            return self.block(only);
        }
        Ok(stmts.iter().map(|stmt| self.stmt(stmt)).collect::<Lowered<Vec<_>>>()?.concat())
    }

    fn sums_in_registers(&mut self, product: &Product, block: &Block) -> Lowered<Sums> {
        let (mut sums, size) = (Sums::default(), || Expr::int(block.size));
        for (number, sum) in product.sums.iter().enumerate() {
            let name = self.builder.temporary(&format!("sums{number}"));
            let ty = self.ty(&sum.ty, Space::Global, product.summing.span())?;
            sums.declarations.push(zeroed(&name, ty.array_of(size()).array_of(size())));
            let cell =
                Expr::Name(name).at(Expr::name(&block.cell[0])).at(Expr::name(&block.cell[1]));
            let home = match &sum.store {
                Store::Place(target, _) => self.expr(target)?,
                Store::Scalar(var) | Store::Array(var, _) => self.variable(*var)?,
            };
            let (load, save) = (home.clone().set(cell.clone()), cell.clone().set(home));
            sums.ends.push(load.clone());
            match &sum.store {
                Store::Place(_, nodes) => {
                    self.stand_in(nodes, &cell);
                    let is_early = |stmt: &&sema::Stmt| {
                        sema::Node::Stmt(stmt).any_expr(|expr| nodes.contains(&expr.id))
                    };
                    let early = product.before.iter().any(is_early);
                    (if early { &mut sums.fetches } else { &mut sums.starts }).push(save);
                }
                Store::Scalar(_) | Store::Array(..) => {
                    sums.starts.push(save.clone());
                    sums.loads.push(load);
                    sums.saves.push(save);
                }
            }
        }
        Ok(sums)
    }

    fn stand_in(&mut self, nodes: &[NodeId], value: &Expr) {
        self.substitutes.extend(nodes.iter().map(|node| (*node, value.clone())));
    }

    /// What publishes the slices that were loaded ahead, and loads the next.
    fn slices(
        &mut self,
        product: &Product,
        block: &Block,
        declarations: &mut Vec<Stmt>,
    ) -> Lowered<Vec<Stmt>> {
        let (mut stores, mut loads, mut reads) = (Vec::new(), Vec::new(), Vec::new());
        let [part, slot] = ["part", "slot"].map(|wish| self.builder.temporary(wish));
        let parts = block.size * block.depth / block.threads;
        for operand in &product.operands {
            let name = self.path_name(operand.expr);
            let name = name.trim_end_matches("_item");
            let [slice, ahead] = ["slice", "ahead"].map(|it| self.fresh(&format!("{name}_{it}")));
            let ty = self.ty(&operand.expr.ty, Space::Global, operand.expr.span())?;
            // The padding puts the values of one row in different banks.
            let width = Expr::int(block.span() + if operand.lies_along_depth { 2 } else { 0 });
            let shape = ty.clone().array_of(width).array_of(Expr::int(block.depth));
            self.group_arrays.push(Stmt::in_group(&slice, shape));
            declarations.push(zeroed(&ahead, ty.array_of(Expr::int(parts))));
            let (level, across) = block.place_of(Expr::name(&slot), operand);
            let (slice, ahead) = (Expr::Name(slice), Expr::Name(ahead).at(Expr::name(&part)));
            stores.push(slice.clone().at(level.clone()).at(across.clone()).set(ahead.clone()));
            loads.extend(block.enter_ahead(operand.side, level, across));
            loads.push(ahead.set(self.expr(operand.expr)?));
            reads
                .push((operand, slice.at(Expr::name(&block.level)).at(block.offset(operand.side))));
        }
        reads.iter().for_each(|(operand, read)| self.stand_in(&operand.nodes, read));
        let number = Expr::name(&part).times(Expr::int(block.threads.pow(2))).plus(block.id());
        let shared_out = |stmts: Vec<Stmt>| {
            let body = [vec![Stmt::declare(&slot, Ty::INT, Some(number.clone()))], stmts].concat();
            [vec![prelude::barrier()], Stmt::repeat(&part, parts, body)].concat()
        };
        Ok(if stores.is_empty() {
            stores
        } else {
            [shared_out(stores), shared_out(loads)].concat()
        })
    }

    pub(super) fn clamp_helper(&mut self) -> String {
        let [number, count] = ["number", "count"].map(Expr::name);
        let last = count.clone().op(BinaryOp::Sub, Expr::int(1));
        let body =
            vec![Stmt::Return(Some(number.clone().op(BinaryOp::Lt, count).choose(number, last)))];
        let params = vec![Param::new("number", Ty::INT), Param::new("count", Ty::INT)];
        self.builder.function(Function::helper("clamped", Ty::INT, params, body))
    }
}

impl Block {
    /// The cells along each side of the group's block.
    fn span(&self) -> i128 {
        self.threads * self.size
    }

    fn id(&self) -> Expr {
        Expr::name(&self.own[0]).times(Expr::int(self.threads)).plus(Expr::name(&self.own[1]))
    }

    /// A thread's cells lie in pairs, which one load can bring.
    fn offset(&self, side: usize) -> Expr {
        let (cell, two) = (|| Expr::name(&self.cell[side]), || Expr::int(2));
        let pair = cell().op(BinaryOp::Div, two()).times(Expr::int(self.threads));
        let pair = pair.plus(Expr::name(&self.own[side]));
        if self.threads == 1 {
            cell()
        } else {
            pair.times(two()).plus(cell().op(BinaryOp::Rem, two()))
        }
    }

    fn number(&self, side: usize) -> Expr {
        self.sides[side].corner().plus(self.offset(side))
    }

    fn clamped(&self, side: &Side, number: Expr) -> Stmt {
        side.enter(Expr::Call(self.clamp.clone(), vec![number, side.trips()]))
    }

    /// The level and the row or column of a slot. Adjacent slots are adjacent in memory.
    fn place_of(&self, slot: Expr, operand: &Operand) -> (Expr, Expr) {
        let split =
            |by| [BinaryOp::Rem, BinaryOp::Div].map(|op| slot.clone().op(op, Expr::int(by)));
        let [fast, slow] = split(if operand.lies_along_depth { self.depth } else { self.span() });
        if operand.lies_along_depth { (fast, slow) } else { (slow, fast) }
    }

    /// Sets the counters for a value of the next slice.
    fn enter_ahead(&self, side: usize, level: Expr, across: Expr) -> Vec<Stmt> {
        let (own, other) = (&self.sides[side], &self.sides[1 - side]);
        let counters = vec![
            self.clamped(own, own.corner().plus(across)),
            other.enter(other.corner()),
            self.clamped(
                &self.summing,
                self.summing.corner().plus(Expr::int(self.depth)).plus(level),
            ),
        ];
        [counters, self.leads.clone()].concat()
    }

    fn each_cell(&self, body: Vec<Stmt>) -> Vec<Stmt> {
        Stmt::repeat(&self.cell[0], self.size, Stmt::repeat(&self.cell[1], self.size, body))
    }

    fn in_each_cell(&self, mut body: Vec<Stmt>) -> Vec<Stmt> {
        body.retain(|stmt| *stmt != Stmt::Block(Vec::new()));
        let [has_row, has_column] = [0, 1].map(|at| self.sides[at].holds(self.number(at)));
        let counters = [0, 1].map(|at| self.sides[at].enter(self.number(at)));
        let body = [counters.to_vec(), self.leads.clone(), body].concat();
        self.each_cell(vec![Stmt::when(has_row.op(BinaryOp::And, has_column), body)])
    }

    /// With slices, the first round only loads ahead.
    fn summing_loop(&self, slices: Vec<Stmt>, step: Vec<Stmt>) -> Stmt {
        let summing = &self.summing;
        let counters = [0, 1].map(|at| self.clamped(&self.sides[at], self.number(at)));
        let cells = self.each_cell([counters.to_vec(), self.leads.clone(), step].concat());
        let level = |number| [vec![summing.enter(number)], cells.clone()].concat();
        if slices.is_empty() {
            return summing.over_corners(Expr::int(0), Expr::int(1), level(summing.corner()));
        }
        let left = summing.trips().op(BinaryOp::Sub, summing.corner());
        let each = level(summing.corner().plus(Expr::name(&self.level)));
        let has_slice = summing.corner().op(BinaryOp::Ge, Expr::int(0));
        let work = Stmt::when(has_slice, vec![whole_or_rest(&self.level, self.depth, left, each)]);
        let body = [slices, vec![work]].concat();
        summing.over_corners(Expr::int(-self.depth), Expr::int(self.depth), body)
    }

    fn over_corners(&self, body: Vec<Stmt>, declarations: &mut Vec<Stmt>) -> Stmt {
        let mut over = |at: usize, axis, body| {
            let own = prelude::thread(axis).op(BinaryOp::BitAnd, Expr::int(self.threads - 1));
            declarations.push(Stmt::declare(&self.own[at], Ty::INT, Some(own)));
            let first = prelude::thread(axis).op(BinaryOp::Sub, Expr::name(&self.own[at]));
            let [start, stride] =
                [first, prelude::threads(axis)].map(|it| it.times(Expr::int(self.size)));
            self.sides[at].over_corners(start, stride, body)
        };
        let across = over(1, Axis::X, body);
        over(0, Axis::Y, vec![across])
    }
}

fn zeroed(name: &str, ty: Ty) -> Stmt {
    let init = Some(Init::List(Vec::new()));
    Stmt::Decl(Decl { name: name.into(), ty, space: Space::Private, init })
}
