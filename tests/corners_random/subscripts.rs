//! Writes a kernel and a host loop whose counters and subscripts wrap, narrow and change their
//! sign. A draft is run by the interpreter, and thrown away unless it is defined and free of races.

use std::collections::HashMap;

use crate::integers::{Expr, INT, Loop, Type, Value};
use crate::support::Random;

/// The length of both arrays.
pub const LENGTH: i128 = 2048;
/// The first variables are the counters.
const COUNTERS: [&str; 2] = ["i", "j"];

pub struct Program {
    pub definitions: String,
    pub calls: String,
}

pub fn program(random: &mut Random, number: usize) -> Program {
    let mut function = |name: &str, draft: fn(&mut Drafter) -> Option<String>| loop {
        let mut drafter = Drafter { random, vars: vec![INT.of(0); COUNTERS.len()] };
        if let Some(body) = draft(&mut drafter) {
            return drafter.function(&format!("{name}{number}"), &body);
        }
    };
    let (kernel, host) = (function("kernel", |it| it.kernel()), function("host", |it| it.host()));
    Program {
        definitions: kernel.definitions + &host.definitions,
        calls: format!("reset(); {} look(); stir(); {} sum_up();", kernel.calls, host.calls),
    }
}

struct Drafter<'r> {
    random: &'r mut Random,
    vars: Vec<Value>,
}

/// The values of the variables in each iteration, with the number of the outer one.
type Points = Vec<(usize, Vec<Value>)>;

impl Drafter<'_> {
    /// The parameters are arguments, or members of a struct, that the compiler cannot know.
    fn function(&mut self, name: &str, body: &str) -> Program {
        let params = || self.vars.iter().enumerate().skip(COUNTERS.len());
        let values: String = params().map(|(_, it)| format!(", {it} ^ zero")).collect();
        let (head, args, body) = if self.random.below(3) == 0 {
            let members: String = params().map(|(at, it)| format!("{} p{at}; ", it.ty)).collect();
            let head = format!(
                "struct {name} {{ int none; {members}}};\n\
                 static void {name}(uint32_t *a, const uint32_t *b, const struct {name} *s)"
            );
            (head, format!(", &(struct {name}){{0{values}}}"), body.replace('$', "s->"))
        } else {
            let list: String = params().map(|(at, it)| format!(", {} p{at}", it.ty)).collect();
            let head = format!("static void {name}(uint32_t *a, const uint32_t *b{list})");
            (head, values, body.replace('$', ""))
        };
        Program {
            definitions: format!("{head}\n{{\n{body}\n}}\n"),
            calls: format!("{name}(data, table{args});"),
        }
    }

    fn kernel(&mut self) -> Option<String> {
        let outer = self.a_loop(0, &[(0, self.vars.clone())])?;
        outer.is_canonical(&self.vars)?.then_some(())?;
        let rows = self.points(&outer, &[(0, self.vars.clone())])?;
        let rows: Points = rows.into_iter().map(|(_, vars)| vars).enumerate().collect();
        (rows.len() > 1).then_some(())?;
        let body = if self.random.below(4) == 0 {
            self.statement(rows, 1, true)?
        } else {
            let inner = self.a_loop(1, &rows)?;
            inner.around(&self.statement(self.points(&inner, &rows)?, 2, true)?)
        };
        Some(format!("#pragma omp parallel for\n{}", outer.around(&body)))
    }

    fn host(&mut self) -> Option<String> {
        let start = [(0, self.vars.clone())];
        let only = self.a_loop(0, &start)?;
        Some(only.around(&self.statement(self.points(&only, &start)?, 1, false)?))
    }

    fn points(&self, each: &Loop, around: &[(usize, Vec<Value>)]) -> Option<Points> {
        let mut points = Vec::new();
        for (row, vars) in around {
            let mut vars = self.completed(vars);
            let counters = each.counters(&vars)?;
            for counter in &counters[..counters.len() - 1] {
                vars[each.counter] = *counter;
                points.push((*row, vars.clone()));
            }
        }
        Some(points)
    }

    /// `vars` with the parameters that have been added since.
    fn completed(&self, vars: &[Value]) -> Vec<Value> {
        [vars, &self.vars[vars.len()..]].concat()
    }

    fn a_loop(&mut self, counter: usize, around: &[(usize, Vec<Value>)]) -> Option<Loop> {
        let ty = self.ty();
        let first = match self.random.below(4) {
            0 if counter > 0 => self.term(counter, 1),
            0 | 1 => Expr::int(self.random.below(2) as i128),
            _ => self.corner(ty),
        };
        let subtracts = self.random.below(3) == 0;
        let stride = [1, 1, 1, 1, 2, 3, 4][self.random.below(7)];
        let step = (stride > 1).then(|| self.operand(stride));
        let relation = match (self.random.below(4), subtracts) {
            (0, _) if stride == 1 => "!=",
            (1, _) => {
                if subtracts {
                    ">="
                } else {
                    "<="
                }
            }
            _ => {
                if subtracts {
                    ">"
                } else {
                    "<"
                }
            }
        };
        let start = first.value(&self.completed(&around[0].1))?.number;
        let reach = stride * self.random.below(20) as i128 * if subtracts { -1 } else { 1 };
        let bound = match self.random.below(8) {
            0 => {
                let ty = self.ty();
                self.corner(ty)
            }
            1 => self.operand(start + reach + 1).op("-", Expr::int(1)),
            2 if counter > 0 => first.clone().op("+", self.operand(reach)),
            _ => self.operand(start + reach),
        };
        let limit = (self.random.below(6) == 0).then(|| 1 + self.random.below(12));
        let name = COUNTERS[counter];
        Some(Loop { counter, name, ty, first, relation, bound, step, subtracts, limit })
    }

    fn statement(&mut self, mut points: Points, depth: usize, is_shared: bool) -> Option<String> {
        let guard = (self.random.below(3) == 0).then(|| {
            let relation = self.random.pick(&["<", ">", ">=", "!="]);
            (self.term(depth, 1), relation)
        });
        let guard = guard.map(|(value, relation)| {
            let (_, vars) = points.get(self.random.below(points.len().max(1)))?;
            let pivot = value.value(&self.completed(vars))?.number;
            Some(value.op(relation, self.operand(pivot)))
        });
        let guard = guard.map_or(Some(None), |guard| guard.map(Some))?;
        if let Some(guard) = &guard {
            let holds = points.iter().map(|(_, vars)| guard.value(&self.completed(vars)));
            let mut holds = holds.collect::<Option<Vec<_>>>()?.into_iter();
            points.retain(|_| holds.next().is_some_and(|it| it.number == 1));
        }
        (!points.is_empty()).then_some(())?;
        let pitch = if is_shared { 48 } else { 1 };
        let written = (0..20).find_map(|_| self.subscript(&points, depth, pitch))?;
        let read = (0..20).find_map(|_| self.subscript(&points, depth, 0))?;
        let value = format!("b[{read}] + (uint32_t){}", COUNTERS[depth - 1]);
        let work = match self.random.below(if is_shared { 2 } else { 3 }) {
            0 => format!("a[{written}] = {value};"),
            1 => format!("a[{written}] = a[{written}] * 3 + {value};"),
            _ => format!("digest = digest * 31 + a[{written}] + {value};"),
        };
        Some(match (guard, self.random.below(2)) {
            (Some(guard), 0) => format!("if ({guard}) {work}"),
            (Some(guard), _) => format!("if (!{guard}) continue;\n{work}"),
            (None, _) => work,
        })
    }

    /// A subscript that stays inside its array. With a `pitch`, no two rows share an element.
    fn subscript(&mut self, points: &Points, depth: usize, pitch: i128) -> Option<Expr> {
        let kept = self.vars.len();
        let found = self.draft_subscript(points, depth, pitch);
        self.vars.truncate(if found.is_some() { self.vars.len() } else { kept });
        found
    }

    fn draft_subscript(&mut self, points: &Points, depth: usize, pitch: i128) -> Option<Expr> {
        let mut index = self.term(depth, 2);
        if pitch > 1 && self.random.below(4) > 0 {
            index = self.term(1, 1).op("*", self.operand(pitch)).op("+", index);
        }
        let at = |this: &Self, index: &Expr, vars: &[Value]| index.value(&this.completed(vars));
        // One more term brings it to the array, by wrapping if need be.
        let target = [0, 1, 200, 1000, LENGTH - 1][self.random.below(5)];
        let gap = target - at(self, &index, &points[0].1)?.number;
        index = match self.random.below(3) {
            0 => index.op("-", self.operand(-gap)),
            _ if gap == 0 => index,
            _ => index.op("+", self.operand(gap)),
        };
        if self.random.below(4) == 0 {
            index = Expr::Cast(self.ty(), Box::new(index));
        }
        let mut owners = HashMap::new();
        for (row, vars) in points {
            let element = at(self, &index, vars)?.number;
            let is_own = pitch == 0 || owners.entry(element).or_insert(row) == &row;
            ((0..LENGTH).contains(&element) && is_own).then_some(())?;
        }
        Some(index)
    }

    /// An expression in the first `depth` counters.
    fn term(&mut self, depth: usize, size: usize) -> Expr {
        if size == 0 || self.random.below(4) == 0 {
            let at = if self.random.below(4) == 0 { self.random.below(depth) } else { depth - 1 };
            return Expr::Var(at, COUNTERS[at].into());
        }
        let (inner, ty) = (self.term(depth, size - 1), self.ty());
        let small = 1 + self.random.below(4) as i128;
        match self.random.below(12) {
            0..3 => inner.op(self.random.pick(&["+", "-"]), self.corner(ty)),
            3 => self.corner(ty).op("-", inner),
            4 | 5 => Expr::Cast(ty, Box::new(inner)),
            6 => Expr::Negate(Box::new(inner)),
            7 => inner.op("+", self.term(depth, size - 1)),
            8 => inner.op(self.random.pick(&["*", "/", "<<", ">>"]), self.operand(small)),
            9 => inner
                .op(self.random.pick(&["%", "&", "^", "|"]), self.operand(8 * small - small % 2)),
            10 => inner.op("*", self.corner(ty)).op(">>", Expr::int(i128::from(ty.bits) - 6)),
            _ => Expr::Extreme(
                self.random.pick(&["<", ">"]),
                Box::new(inner),
                Box::new(self.corner(ty)),
            ),
        }
    }

    fn ty(&mut self) -> Type {
        Type {
            bits: [8, 16, 32, 32, 32, 32, 64, 64][self.random.below(8)],
            signed: self.random.below(5) < 2,
        }
    }

    /// A value of this type, near zero or near one of the places where some type wraps.
    fn corner(&mut self, ty: Type) -> Expr {
        let edges = [0, 0, 0, ty.least(), ty.greatest(), 1 << 8, 1 << 31, 1 << 32];
        let number = edges[self.random.below(edges.len())] + self.random.below(24) as i128 - 8;
        self.named(ty.of(number))
    }

    /// `number`, as far as some type holds it.
    fn operand(&mut self, number: i128) -> Expr {
        let value = self.ty().of(number);
        self.named(value)
    }

    fn named(&mut self, value: Value) -> Expr {
        if self.random.below(3) == 0 {
            return Expr::Literal(value);
        }
        self.vars.push(value);
        Expr::Var(self.vars.len() - 1, format!("$p{}", self.vars.len() - 1))
    }
}
