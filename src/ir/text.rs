//! Shows code to people, in dumps and in tests. It looks like C, without implicit conversions.

use itertools::Itertools;

use super::*;

const INDENT: &str = "    ";

impl Program {
    pub fn text_of(&self, stmt: &Stmt) -> String {
        self.annotated_text_of(stmt, &|_| None)
    }

    /// With what `note` says of each `for` loop.
    pub fn annotated_text_of(&self, stmt: &Stmt, note: &dyn Fn(&Stmt) -> Option<String>) -> String {
        Text(self, note).lines(stmt).join("\n")
    }
}

struct Text<'p>(&'p Program, &'p dyn Fn(&Stmt) -> Option<String>);

impl Text<'_> {
    fn lines(&self, stmt: &Stmt) -> Vec<String> {
        let e = |expr| self.expr(expr);
        match &stmt.kind {
            StmtKind::Empty => Vec::new(),
            StmtKind::Expr(_) | StmtKind::Decl(_) => vec![self.simple(stmt) + ";"],
            StmtKind::Block(stmts) => stmts.iter().flat_map(|it| self.lines(it)).collect(),
            StmtKind::If { test, then, otherwise } => {
                let rest = otherwise.iter().flat_map(|arm| self.under("else".into(), arm));
                self.under(format!("if ({})", e(test)), then).into_iter().chain(rest).collect()
            }
            StmtKind::For(it) => {
                let [test, next] = [&it.test, &it.next].map(|part| part.iter().map(e).join(""));
                let note = self.1(stmt).map(|it| format!(" // {it}")).unwrap_or_default();
                self.under(
                    format!("for ({}; {test}; {next}){note}", self.simple(&it.init)),
                    &it.body,
                )
            }
            StmtKind::While { test, body } => self.under(format!("while ({})", e(test)), body),
            StmtKind::DoWhile { body, test } => self.under(format!("do while ({})", e(test)), body),
            StmtKind::Switch { value, body } => self.under(format!("switch ({})", e(value)), body),
            StmtKind::Labelled(Label::Named(name), body) => self.under(format!("{name}:"), body),
            StmtKind::Labelled(Label::Case(it), body) => {
                self.under(format!("case {}:", e(it)), body)
            }
            StmtKind::Labelled(Label::Default, body) => self.under("default:".into(), body),
            StmtKind::Goto(label) => vec![format!("goto {label};")],
            StmtKind::Break => vec!["break;".into()],
            StmtKind::Continue => vec!["continue;".into()],
            StmtKind::Return(value) => vec![format!("return {};", value.iter().map(e).join(""))],
            StmtKind::Omp(construct) => {
                let kinds = construct.leaves.iter().map(|it| format!("{:?}", it.kind)).join(" ");
                let body = construct.body.iter().flat_map(|body| self.lines(body));
                [format!("#omp {}", kinds.to_lowercase())].into_iter().chain(body).collect()
            }
            StmtKind::Extents(_, body) => self.lines(body),
            StmtKind::Opaque(opaque) => vec![format!("<{}>", opaque.what)],
        }
    }

    fn under(&self, head: String, body: &Stmt) -> Vec<String> {
        let body = self.lines(body).into_iter().map(|line| format!("{INDENT}{line}"));
        [head].into_iter().chain(body).collect()
    }

    fn simple(&self, stmt: &Stmt) -> String {
        let declared = |Declared { var, init }: &Declared| {
            let value = init.iter().map(|init| format!(" = {}", self.init(init))).join("");
            format!("{} {}{value}", self.ty(&self.0[*var].ty), self.0[*var].name)
        };
        match &stmt.kind {
            StmtKind::Expr(expr) => self.expr(expr),
            StmtKind::Decl(vars) => vars.iter().map(declared).join(", "),
            _ => String::new(),
        }
    }

    fn init(&self, init: &Init) -> String {
        match init {
            Init::Value(value) => self.expr(value),
            Init::List(items) => {
                format!("{{{}}}", items.iter().map(|it| self.init(&it.1)).join(", "))
            }
        }
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Void => "void".into(),
            Type::Bool => "bool".into(),
            Type::Int(int) => format!("{}{}", if int.signed { "i" } else { "u" }, 8 * int.bytes),
            Type::Float(float) => ["f32", "f64", "f80"][*float as usize].into(),
            Type::Pointer(target) => self.ty(target) + "*",
            Type::Array(element, Length::Fixed { value, .. }) => {
                format!("[{value}]{}", self.ty(element))
            }
            Type::Array(element, _) => format!("[]{}", self.ty(element)),
            Type::Record(id) => self.0[*id].name.as_deref().unwrap_or("record").into(),
            Type::Function(_) => "function".into(),
            Type::Unknown(name) => name.to_string(),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let (program, e, o) = (self.0, |it| self.expr(it), |it| self.operand(it));
        match &expr.kind {
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Float { digits, .. } => digits.to_string(),
            ExprKind::String(bytes) => format!("\"{}\"", bytes.escape_ascii()),
            ExprKind::Named(id, _) => program[*id].name.to_string(),
            ExprKind::SizeOf(ty) => format!("sizeof({})", self.ty(ty)),
            ExprKind::Var(var) => program[*var].name.to_string(),
            ExprKind::Function(function) => program[*function].name.to_string(),
            ExprKind::Deref(pointer) => format!("*{}", o(pointer)),
            ExprKind::Index(pointer, index) => format!("{}[{}]", o(pointer), e(index)),
            ExprKind::Member { base, record, field } => {
                let name = program[*record].fields[*field].name.as_deref();
                format!("{}.{}", o(base), name.unwrap_or("_"))
            }
            ExprKind::Compound(init) => self.ty(&expr.ty) + &self.init(init),
            ExprKind::AddressOf(place) => format!("&{}", o(place)),
            ExprKind::Decay(value) | ExprKind::Cast { value, written: false } => e(value),
            ExprKind::Cast { value, .. } => format!("{}({})", self.ty(&expr.ty), e(value)),
            ExprKind::Unary(op, it) => format!("{}{}", ["-", "!", "~"][*op as usize], o(it)),
            ExprKind::Binary(op, a, b) => format!("{} {} {}", o(a), op.spelling(), o(b)),
            ExprKind::Assign(target, value) => format!("{} = {}", e(target), e(value)),
            ExprKind::Update { op, target, value, .. } => {
                format!("{} {}= {}", e(target), op.spelling(), e(value))
            }
            ExprKind::Step { target, by, postfix } => {
                let step = if *by > 0 { "++" } else { "--" };
                if *postfix { o(target) + step } else { step.to_owned() + &o(target) }
            }
            ExprKind::Conditional(a, b, c) => format!("{} ? {} : {}", o(a), o(b), o(c)),
            ExprKind::Comma(a, b) => format!("{}, {}", e(a), e(b)),
            ExprKind::Call(callee, args) => {
                format!("{}({})", o(callee), args.iter().map(e).join(", "))
            }
            ExprKind::Block(body) => format!("({{ {} }})", self.lines(body).join(" ")),
            ExprKind::Opaque(opaque, _) => format!("<{}>", opaque.what),
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        use ExprKind::{Assign, Binary, Comma, Conditional, Deref, Update};
        let is_loose = matches!(
            expr.without_implicit_casts().kind,
            Binary(..) | Assign(..) | Update { .. } | Conditional(..) | Comma(..) | Deref(_)
        );
        if is_loose { format!("({})", self.expr(expr)) } else { self.expr(expr) }
    }
}
