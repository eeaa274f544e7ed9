//! Prints device code in a dialect.

use super::dialect::Dialect;
use super::text::{self, BREAK, list};
use super::tidy::GridLoop;
use crate::ir::{BinaryOp, IntType, UnaryOp};
use crate::kernel::ir::{
    Decl, Expr, Function, FunctionKind, Init, Param, Passing, Record, Space, Stmt, Ty,
};
use crate::kernel::{ir::prelude, math};

/// C's levels of precedence, loosest first. Binary operators fill the gap.
const COMMA: u8 = 0;
const ASSIGNMENT: u8 = 1;
const CONDITIONAL: u8 = 2;
const PREFIX: u8 = 13;
const POSTFIX: u8 = 14;

/// A compiler may move a store through a `restrict` pointer past the fence before a report.
fn is_restricted(param: &Param) -> bool {
    param.restrict && param.passing != Passing::Watched
}

impl Dialect {
    pub fn function(&self, function: &Function) -> String {
        if let Some(line) = self.native_atomic(function) {
            return line;
        }
        if self.has_lambdas {
            return super::sycl::function(function, self);
        }
        self.c_function(function, self.thread_param)
    }

    /// `place` is the type and name of a parameter that comes before the function's own.
    pub(super) fn c_function(&self, function: &Function, place: Option<(&str, &str)>) -> String {
        let mut out = Vec::from_iter(function.comment.as_deref().map(text::comment));
        let is_kernel = function.kind == FunctionKind::Kernel;
        let is_buffer = |param: &&Param| {
            is_kernel && self.passes_buffers && matches!(param.ty, Ty::Pointer(..))
        };
        let gate = (is_kernel && self.has_gate).then(|| super::gate::Gate::of(function, self));
        let params = function.params.iter().map(|param| match &gate {
            Some(gate) => gate.param(param),
            None if is_buffer(&param) => self.buffer_param(param),
            None => self.param(param),
        });
        let params = gate.iter().map(|_| super::gate::PARAM.into()).chain(params);
        let place = place.map(|(ty, name)| format!("{ty} {name}"));
        let params = list(place.into_iter().chain(params));
        let params = if params.is_empty() { "void".into() } else { params };
        let head = self.declarator(&function.result, format!("{}({params})", function.name), "");
        let is_shared = |param: &Param| matches!(param.ty, Ty::Pointer(_, Space::Group));
        let extra = match function.params.iter().any(is_shared) {
            true => self.shared_helper,
            false if !is_kernel && super::tidy::walk::has_label(function) => self.jumping_helper,
            false => "",
        };
        let kind = if is_kernel { self.kernel } else { self.helper };
        let kind = self.batching_kernel.filter(|_| function.batches_loads).unwrap_or(kind);
        out.extend(format!("{kind}{extra}{head}").lines().map(|line| text::wrap(line, 0)));
        out.push("{".into());
        out.extend(gate.iter().flat_map(|gate| gate.opening()));
        for Param { name, ty, .. } in function.params.iter().filter(is_buffer) {
            let pointer = self.declarator(ty, name.clone(), "");
            out.push(text::wrap(&format!("{pointer} ={BREAK}OMP2GPU_POINTER({name});"), 4));
        }
        self.stmts(&function.body, 4, &mut out);
        out.push("}".into());
        out.join("\n")
    }

    /// The line that defines an atomic helper, if the prelude has a body for it.
    pub fn native_atomic(&self, function: &Function) -> Option<String> {
        let (FunctionKind::Atomic(op), Ty::Pointer(ty, space)) =
            (&function.kind, &function.params.first()?.ty)
        else {
            return None;
        };
        let op = match op {
            BinaryOp::Add => "add",
            BinaryOp::Sub => "sub",
            BinaryOp::BitAnd => "bit_and",
            BinaryOp::BitOr => "bit_or",
            BinaryOp::BitXor => "bit_xor",
            _ => return None,
        };
        let kind = match **ty {
            Ty::Int(IntType { bytes: 4, .. }) => "INT32",
            Ty::Int(IntType { bytes: 8, .. }) => "INT64",
            Ty::Float => "FLOAT",
            Ty::Double => "DOUBLE",
            _ => return None,
        };
        let space = match space {
            Space::Global | Space::Interleaved => "global",
            Space::Group => "shared",
            Space::Private | Space::Constant => return None,
        };
        let (name, ty) = (&function.name, self.type_name(ty));
        Some(format!("OMP2GPU_DEFINE_ATOMIC({name}, {op}, {ty}, {kind}, {space})"))
    }

    pub(super) fn param(&self, param: &Param) -> String {
        self.declarator(
            &param.ty,
            format!("{}{}", if is_restricted(param) { self.restrict } else { "" }, param.name),
            "",
        )
    }

    fn buffer_param(&self, param: &Param) -> String {
        format!(
            "OMP2GPU_{}BUFFER({})",
            if is_restricted(param) { "RESTRICT_" } else { "" },
            param.name
        )
    }

    pub fn record(&self, record: &Record) -> String {
        let fields = record.fields.iter().map(|(name, ty)| {
            format!("    {};\n", self.declarator(ty, name.clone(), "").replace(BREAK, " "))
        });
        format!("{} {{\n{}}};", self.type_name(&record.ty), fields.collect::<String>())
    }

    pub fn table(&self, table: &Decl) -> String {
        text::wrap(&format!("{};", self.declaration(table)), 0)
    }

    /// The body of a macro.
    pub fn constant(&self, value: &Expr) -> String {
        self.operand(value, POSTFIX).replace(BREAK, " ")
    }

    pub fn type_name(&self, ty: &Ty) -> String {
        self.declarator(ty, String::new(), "")
    }

    /// Declares `inner` as having type `ty`, qualified by `qualifiers`.
    fn declarator(&self, ty: &Ty, inner: String, qualifiers: &str) -> String {
        match ty {
            Ty::Pointer(target, space) => {
                let pointer = format!("*{qualifiers}{inner}");
                let is_array = |ty: &Ty| matches!(ty, Ty::Array(..));
                let is_row = is_array(target) || matches!(&**target, Ty::Const(ty) if is_array(ty));
                let pointer = if is_row { format!("({pointer})") } else { pointer };
                self.declarator(target, pointer, self.pointee(*space))
            }
            Ty::Array(element, length) => {
                self.declarator(element, format!("{inner}[{}]", self.expr(length)), qualifiers)
            }
            Ty::Volatile(target) => {
                self.declarator(target, inner, &format!("volatile {qualifiers}"))
            }
            Ty::Const(target) => self.declarator(target, inner, &format!("{qualifiers}const ")),
            Ty::Record { name, is_union } => {
                format!("{qualifiers}{} {name} {inner}", if *is_union { "union" } else { "struct" })
                    .trim_end()
                    .into()
            }
            // In OpenCL C a plain `char` has a sign everywhere.
            _ if self.is_embedded() && *ty == Ty::CHAR => {
                format!("{qualifiers}char {inner}").trim_end().into()
            }
            _ => format!("{qualifiers}{} {inner}", text::scalar_type(ty)).trim_end().into(),
        }
    }

    fn declaration(&self, decl: &Decl) -> String {
        let storage = match decl.space {
            Space::Constant => self.storage[0],
            Space::Group => self.storage[1],
            Space::Private | Space::Global | Space::Interleaved => "",
        };
        let init =
            decl.init.as_ref().map(|init| format!(" = {}", self.init(init))).unwrap_or_default();
        format!("{storage}{}{init}", self.declarator(&decl.ty, decl.name.clone(), ""))
    }

    fn init(&self, init: &Init) -> String {
        match init {
            Init::Value(value) => self.operand(value, ASSIGNMENT),
            Init::List(items) => format!("{{{}}}", list(items.iter().map(|item| self.init(item)))),
        }
    }

    pub(super) fn stmts(&self, stmts: &[Stmt], indent: usize, out: &mut Vec<String>) {
        for (at, stmt) in stmts.iter().enumerate() {
            if let Some(name) = stmts[..at].last().and_then(|last| further_name(last, stmt))
                && let Some(line) = out.last_mut().filter(|line| line.len() + name.len() < 80)
            {
                line.insert_str(line.len() - 1, &format!(", {name}"));
                continue;
            }
            // A label must be followed by a statement, and a declaration is none.
            let next = stmts[at + 1..]
                .iter()
                .find(|next| !matches!(next, Stmt::Comment { .. } | Stmt::Blank));
            let stop = if matches!(next, None | Some(Stmt::Decl(_))) { ";" } else { "" };
            let label =
                |text: String| text::wrap(&format!("{text}:{stop}"), indent.saturating_sub(4));
            match stmt {
                Stmt::Label(name) => out.push(label(name.clone())),
                Stmt::Case(value) => out.push(label(
                    value
                        .as_ref()
                        .map_or("default".into(), |value| format!("case {}", self.expr(value))),
                )),
                _ => self.stmt(stmt, indent, out),
            }
        }
    }

    fn stmt(&self, stmt: &Stmt, indent: usize, out: &mut Vec<String>) {
        let optional = |expr: &Option<Expr>| {
            expr.as_ref().map(|expr| format!("{BREAK}{}", self.expr(expr))).unwrap_or_default()
        };
        let line = match stmt {
            Stmt::Comment { text, trails } => return comment(text, *trails, indent, out),
            Stmt::Unroll => return out.push(text::wrap(self.unroll, indent)),
            Stmt::KeepRolled => return out.push(text::wrap("#pragma unroll 1", indent)),
            Stmt::Source(text) => {
                return out.extend(
                    text.lines().map(|line| format!("{:indent$}{line}", "").trim_end().to_owned()),
                );
            }
            Stmt::Blank => return out.push(String::new()),
            Stmt::Block(body) => return self.braced(String::new(), body, indent, out),
            Stmt::If(..) => return self.branch(stmt, "", indent, out),
            Stmt::For { init, test, next, body } => {
                if let Some(head) = self.grid_loop(stmt) {
                    return self.braced(head, body, indent, out);
                }
                let init = init.as_ref().map(|init| self.simple(init)).unwrap_or_default();
                return self.braced(
                    format!("for ({init};{};{}) ", optional(test), optional(next)),
                    body,
                    indent,
                    out,
                );
            }
            Stmt::While(test, body) => {
                return self.braced(format!("while ({}) ", self.expr(test)), body, indent, out);
            }
            Stmt::Switch(value, body) => {
                return self.braced(format!("switch ({}) ", self.expr(value)), body, indent, out);
            }
            Stmt::DoWhile(body, test) => {
                self.braced("do ".into(), body, indent, out);
                out.pop();
                format!("}} while ({})", self.expr(test))
            }
            _ => self.simple(stmt),
        };
        out.push(text::wrap(&(line + ";"), indent));
    }

    fn grid_loop(&self, stmt: &Stmt) -> Option<String> {
        let GridLoop { axis, counter, first, end, .. } =
            GridLoop::of(stmt).filter(|it| it.declares_counter)?;
        let [first, end] = [&first, end].map(|value| self.operand(value, ASSIGNMENT));
        // The commas in braces would divide a macro's argument.
        let is_plain = !first.contains('{') && !end.contains('{');
        is_plain.then(|| format!("OMP2GPU_FOR_{axis:?}({counter},{BREAK}{first},{BREAK}{end}) "))
    }

    fn simple(&self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Expr(expr) => self.expr(expr),
            Stmt::Decl(decl) => self.declaration(decl),
            Stmt::Goto(label) => format!("goto {label}"),
            Stmt::Break => "break".into(),
            Stmt::Continue => "continue".into(),
            Stmt::Return(Some(value)) => format!("return {}", self.expr(value)),
            Stmt::Return(None) => "return".into(),
            _ => String::new(),
        }
    }

    fn branch(&self, stmt: &Stmt, lead: &str, indent: usize, out: &mut Vec<String>) {
        let Stmt::If(test, then, otherwise) = stmt else { return };
        self.braced(format!("{lead}if ({}) ", self.expr(test)), then, indent, out);
        if !otherwise.is_empty() {
            out.pop();
        }
        match &otherwise[..] {
            [] => {}
            [next @ Stmt::If(..)] => self.branch(next, "} else ", indent, out),
            _ => self.braced("} else ".into(), otherwise, indent, out),
        }
    }

    fn braced(&self, head: String, body: &[Stmt], indent: usize, out: &mut Vec<String>) {
        out.push(text::wrap(&(head + "{"), indent));
        self.stmts(body, indent + 4, out);
        out.push(text::wrap("}", indent));
    }

    pub(super) fn expr(&self, expr: &Expr) -> String {
        self.operand(expr, COMMA)
    }

    /// An expression in a place that needs at least this precedence.
    fn operand(&self, expr: &Expr, needed: u8) -> String {
        let (text, level) = self.spelled(expr);
        if level < needed { format!("({text})") } else { text }
    }

    fn spelled(&self, expr: &Expr) -> (String, u8) {
        let call = |name: &str, args: &[Expr]| {
            (
                format!("{name}({})", list(args.iter().map(|arg| self.operand(arg, ASSIGNMENT)))),
                POSTFIX,
            )
        };
        match expr {
            Expr::Name(name) => (name.clone(), POSTFIX),
            Expr::Int(value, int, radix) => literal(text::int_literal(*value, *int, *radix)),
            Expr::Float { digits, single } => {
                literal(format!("{digits}{}", if *single { "f" } else { "" }))
            }
            Expr::String(bytes) => (text::string_literal(bytes), POSTFIX),
            Expr::Unary(op, operand) => self.prefixed(unary_sign(*op), operand),
            Expr::Deref(pointer) => self.prefixed("*", pointer),
            Expr::AddressOf(place) => self.prefixed("&", place),
            Expr::Cast(ty, value) => self.prefixed(&format!("({})", self.type_name(ty)), value),
            Expr::Step { target, by, postfix } => {
                match (if *by > 0 { "++" } else { "--" }, postfix) {
                    (sign, true) => (self.operand(target, POSTFIX) + sign, POSTFIX),
                    (sign, false) => self.prefixed(sign, target),
                }
            }
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
            Expr::Assign(op, target, value) => {
                let sign = op.map_or("", BinaryOp::spelling);
                (
                    format!(
                        "{} {sign}= {}",
                        self.operand(target, PREFIX),
                        self.operand(value, ASSIGNMENT)
                    ),
                    ASSIGNMENT,
                )
            }
            Expr::Conditional(test, then, otherwise) => {
                let (test, then) =
                    (self.operand(test, CONDITIONAL + 1), self.operand(then, CONDITIONAL + 1));
                (
                    format!(
                        "{test}{BREAK}? {then}{BREAK}: {}",
                        self.operand(otherwise, CONDITIONAL)
                    ),
                    CONDITIONAL,
                )
            }
            Expr::Comma(first, second) => {
                (list([self.expr(first), self.operand(second, ASSIGNMENT)]), COMMA)
            }
            Expr::Index(base, index) => {
                (format!("{}[{}]", self.operand(base, POSTFIX), self.expr(index)), POSTFIX)
            }
            Expr::Member(base, field) => match &**base {
                Expr::Deref(pointer) => {
                    (format!("{}->{field}", self.operand(pointer, POSTFIX)), POSTFIX)
                }
                base => (format!("{}.{field}", self.operand(base, POSTFIX)), POSTFIX),
            },
            Expr::Compound(ty, init) => {
                (format!("({}){}", self.type_name(ty), self.init(init)), PREFIX)
            }
            Expr::Call(name, args) => {
                let is_own = !prelude::defines(name) && !math::is_spelled(name);
                let place = self.thread_param.filter(|_| is_own).map(|(_, it)| Expr::name(it));
                call(name, &[place.as_slice(), args].concat())
            }
            Expr::Math { name, single, args } => {
                call(&format!("{name}{}", if *single { self.single_suffix } else { "" }), args)
            }
            Expr::Block(body) => {
                let mut lines = Vec::new();
                self.stmts(body, 16, &mut lines);
                (format!("({{\n{}\n            }})", lines.join("\n")), POSTFIX)
            }
        }
    }

    fn prefixed(&self, sign: &str, operand: &Expr) -> (String, u8) {
        let text = self.operand(operand, PREFIX);
        (
            if sign.ends_with('-') && text.starts_with('-') {
                format!("{sign}({text})")
            } else {
                format!("{sign}{text}")
            },
            PREFIX,
        )
    }

    /// Operators that readers confuse get parentheses whether they need them or not.
    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> (String, u8) {
        let level = precedence(op);
        let side = |operand: &Expr, needed: u8| match operand {
            Expr::Binary(inner, ..) if *inner != op && is_confusing(op, *inner) => {
                self.operand(operand, PREFIX)
            }
            _ => self.operand(operand, needed),
        };
        (format!("{} {}{BREAK}{}", side(left, level), op.spelling(), side(right, level + 1)), level)
    }
}

/// The name that `stmt` declares, if it can join the declaration before it.
fn further_name<'s>(last: &Stmt, stmt: &'s Stmt) -> Option<&'s str> {
    let (Stmt::Decl(last), Stmt::Decl(decl)) = (last, stmt) else { return None };
    let is_number = matches!(decl.ty, Ty::Int(_) | Ty::Float | Ty::Double);
    let is_alike = (&last.ty, last.space, &last.init) == (&decl.ty, decl.space, &None);
    (is_number && is_alike && decl.init.is_none()).then_some(&decl.name)
}

fn comment(text: &str, trails: bool, indent: usize, out: &mut Vec<String>) {
    let mut lines = text.lines().map(str::trim);
    let first = lines.next().unwrap_or_default();
    match out.last_mut().filter(|line| trails && !line.contains("//")) {
        Some(line) => *line += &format!(" {first}"),
        None => out.push(format!("{:indent$}{first}", "")),
    }
    out.extend(lines.map(|line| format!("{:indent$} {line}", "").trim_end().to_string()));
}

fn literal(text: String) -> (String, u8) {
    let level = if text.starts_with('-') { PREFIX } else { POSTFIX };
    (text, level)
}

fn unary_sign(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Negate => "-",
        UnaryOp::Not => "!",
        UnaryOp::Complement => "~",
    }
}

fn precedence(op: BinaryOp) -> u8 {
    use BinaryOp::*;
    match op {
        Or => 3,
        And => 4,
        BitOr => 5,
        BitXor => 6,
        BitAnd => 7,
        Eq | Ne => 8,
        Lt | Le | Gt | Ge => 9,
        Shl | Shr => 10,
        Add | Sub => 11,
        Mul | Div | Rem => 12,
    }
}

fn is_confusing(outer: BinaryOp, inner: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!((outer, inner), (Or, And) | (BitOr | BitXor | BitAnd | Shl | Shr, _))
        || (outer.is_comparison() && inner.is_comparison())
}
