//! Prints typed code back as C in which no precedence or conversion is left to the compiler.
//!
//! `None` stands for code that cannot be printed: an opaque node or a type without a name.

use itertools::Itertools;

use crate::ir::*;

pub struct Printer<'p> {
    pub program: &'p Program,
}

impl Printer<'_> {
    pub fn stmt(&self, stmt: &Stmt) -> Option<String> {
        let (e, s) = (|it| self.expr(it), |it| self.stmt(it));
        Some(match &stmt.kind {
            StmtKind::Empty => ";".to_owned(),
            StmtKind::Expr(expr) => format!("{};", e(expr)?),
            StmtKind::Decl(vars) => joined(vars.iter().map(|it| self.declared(it)), " ")?,
            StmtKind::Block(stmts) => format!("{{\n{}\n}}", joined(stmts.iter().map(s), "\n")?),
            StmtKind::If { test, then, otherwise } => {
                let otherwise = otherwise.as_deref().map_or(Some(String::new()), s)?;
                format!("if ({}) {{ {} }} else {{ {otherwise} }}", e(test)?, s(then)?)
            }
            StmtKind::For(header) => self.for_loop(header)?,
            StmtKind::While { test, body } => format!("while ({}) {}", e(test)?, s(body)?),
            StmtKind::DoWhile { body, test } => format!("do {} while ({});", s(body)?, e(test)?),
            StmtKind::Switch { value, body } => format!("switch ({}) {}", e(value)?, s(body)?),
            StmtKind::Labelled(Label::Named(name), body) => format!("{name}: {}", s(body)?),
            StmtKind::Labelled(Label::Case(value), body) => {
                format!("case {}: {}", e(value)?, s(body)?)
            }
            StmtKind::Labelled(Label::Default, body) => format!("default: {}", s(body)?),
            StmtKind::Goto(label) => format!("goto {label};"),
            StmtKind::Break => "break;".to_owned(),
            StmtKind::Continue => "continue;".to_owned(),
            StmtKind::Return(value) => format!("return {};", self.optional(value.as_ref())?),
            StmtKind::Omp(construct) => construct.body.as_ref().map_or(Some(";".to_owned()), s)?,
            StmtKind::Extents(_, body) => s(body)?,
            StmtKind::Opaque(_) => return None,
        })
    }

    fn for_loop(&self, header: &For) -> Option<String> {
        let [test, next] = [&header.test, &header.next].map(|it| self.optional(it.as_ref()));
        let (init, body) = (self.stmt(&header.init)?, self.stmt(&header.body)?);
        Some(format!("{{ {init} for (; {}; {}) {body} }}", test?, next?))
    }

    fn optional(&self, expr: Option<&Expr>) -> Option<String> {
        expr.map_or(Some(String::new()), |expr| self.expr(expr))
    }

    fn declared(&self, declared: &Declared) -> Option<String> {
        let var = &self.program[declared.var];
        let class = if var.storage.is_automatic() { "" } else { "static " };
        let value = match declared.init.as_ref().or(var.init.as_ref()) {
            Some(init) => format!(" = {}", self.init(init, &var.ty)?),
            None => String::new(),
        };
        Some(format!("{class}{} {}{value};", self.ty(&var.ty)?, self.var(declared.var)))
    }

    fn var(&self, id: VarId) -> String {
        let Var { name, hidden, .. } = &self.program[id];
        if hidden.is_some() { format!("{name}_{}", id.0) } else { name.to_string() }
    }

    fn init(&self, init: &Init, ty: &Type) -> Option<String> {
        let mut leaves = Vec::new();
        match init {
            Init::Value(value) => return self.expr(value),
            Init::List(_) => self.leaves(init, ty, "", &mut leaves),
        }
        Some(format!("{{ {} }}", joined(leaves.into_iter(), ", ")?))
    }

    /// Lists each value of an initialiser with its whole path as a designator.
    fn leaves(&self, init: &Init, ty: &Type, path: &str, into: &mut Vec<Option<String>>) {
        let items = match init {
            Init::Value(value) => {
                return into.push(self.expr(value).map(|it| format!("{path} = {it}")));
            }
            Init::List(items) => items,
        };
        for (index, item) in items {
            let (step, inner) = match ty {
                &Type::Record(record) => {
                    let field = *index as usize;
                    (self.field(record, field), &self.program[record].fields[field].ty)
                }
                _ => (format!("[{index}]"), ty.element().unwrap()),
            };
            self.leaves(item, inner, &format!("{path}{step}"), into);
        }
    }

    fn field(&self, record: RecordId, field: usize) -> String {
        self.program[record].fields[field]
            .name
            .as_ref()
            .map_or(String::new(), |it| format!(".{it}"))
    }

    pub fn expr(&self, expr: &Expr) -> Option<String> {
        let e = |it| self.expr(it);
        Some(match &expr.kind {
            ExprKind::Int(value) if expr.ty == Type::INT && *value >= 0 => value.to_string(),
            ExprKind::Int(value) => format!("(({}){}ul)", self.ty(&expr.ty)?, *value as u64),
            ExprKind::Float { digits, .. } if expr.ty == Type::Float(FloatType::LongDouble) => {
                format!("{digits}L")
            }
            ExprKind::Float { value, .. } => format!("(({}){value:e})", self.ty(&expr.ty)?),
            ExprKind::String(bytes) => {
                format!(
                    "\"{}\"",
                    bytes[..bytes.len() - 1].iter().map(|it| format!("\\{it:03o}")).join("")
                )
            }
            ExprKind::SizeOf(ty) => match self.program.size_of(ty) {
                Some(size) => format!("{size}ul"),
                None => format!("sizeof({})", self.ty(ty)?),
            },
            ExprKind::Named(_, inner) | ExprKind::Decay(inner) => e(inner)?,
            ExprKind::Var(var) => self.var(*var),
            ExprKind::Function(function) => self.program[*function].name.to_string(),
            ExprKind::Deref(pointer) => format!("(*{})", e(pointer)?),
            ExprKind::Index(pointer, index) => format!("{}[{}]", e(pointer)?, e(index)?),
            ExprKind::Member { base, record, field } => e(base)? + &self.field(*record, *field),
            ExprKind::Compound(init) => match (&**init, self.ty(&expr.ty)?) {
                (Init::Value(value), ty) => format!("(({ty}){{ {} }})", e(value)?),
                (list, ty) => format!("(({ty}){})", self.init(list, &expr.ty)?),
            },
            ExprKind::AddressOf(place) => format!("(&{})", e(place)?),
            ExprKind::Cast { value, .. } => format!("(({}){})", self.ty(&expr.ty)?, e(value)?),
            ExprKind::Call(callee, args) => self.call(callee, args)?,
            ExprKind::Block(body) => format!("({})", self.stmt(body)?),
            ExprKind::Opaque(..) => return None,
            _ => format!("({})", self.operation(expr)?),
        })
    }

    fn operation(&self, expr: &Expr) -> Option<String> {
        let e = |it| self.expr(it);
        assert_converted(expr);
        Some(match &expr.kind {
            ExprKind::Unary(op, operand) => {
                format!("{}{}", ["-", "!", "~"][*op as usize], e(operand)?)
            }
            ExprKind::Binary(op, left, right) => {
                format!("{} {} {}", e(left)?, symbol(*op), e(right)?)
            }
            ExprKind::Assign(target, value) => format!("{} = {}", e(target)?, e(value)?),
            ExprKind::Update { op, target, value, .. } => {
                format!("{} {}= {}", e(target)?, symbol(*op), e(value)?)
            }
            ExprKind::Step { target, by, postfix } => {
                match (if *by > 0 { "++" } else { "--" }, postfix) {
                    (step, true) => e(target)? + step,
                    (step, false) => step.to_owned() + &e(target)?,
                }
            }
            ExprKind::Conditional(a, b, c) => format!("{} ? {} : {}", e(a)?, e(b)?, e(c)?),
            ExprKind::Comma(left, right) => format!("{}, {}", e(left)?, e(right)?),
            _ => return None,
        })
    }

    fn call(&self, callee: &Expr, args: &[Expr]) -> Option<String> {
        let callee = self.expr(callee).filter(|name| !name.starts_with("__builtin_va_"))?;
        Some(format!("{callee}({})", joined(args.iter().map(|arg| self.expr(arg)), ", ")?))
    }

    pub fn ty(&self, ty: &Type) -> Option<String> {
        Some(match ty {
            Type::Void => "void".to_owned(),
            Type::Bool => "_Bool".to_owned(),
            Type::Int(int) => {
                let name = ["char", "short", "int", "long"][int.bytes.ilog2() as usize];
                format!("{}{name}", if int.signed { "" } else { "unsigned " })
            }
            Type::Float(float) => ["float", "double", "long double"][*float as usize].to_owned(),
            Type::Pointer(target) => format!("{} *", self.ty(target)?),
            Type::Array(element, length) => {
                let length = match length {
                    Length::Fixed { value, .. } => value.to_string(),
                    Length::Variable(length) => self.expr(length)?,
                    Length::Incomplete => String::new(),
                };
                format!("typeof({}[{length}])", self.ty(element)?)
            }
            Type::Record(record) => self.program[*record].spelling.as_ref()?.to_string(),
            Type::Function(signature) => {
                let params = signature.params.iter().flatten().map(|param| self.ty(param));
                format!("typeof({}({}))", self.ty(&signature.result)?, joined(params, ", ")?)
            }
            Type::Unknown(name) => name.to_string(),
        })
    }
}

/// A compiler would quietly supply a conversion that is missing, so that is checked here.
fn assert_converted(expr: &Expr) {
    let is_promoted = |ty: &Type| !matches!(ty, Type::Bool | Type::Int(IntType { bytes: ..4, .. }));
    let holds = match &expr.kind {
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) | ExprKind::Unary(UnaryOp::Not, _) => {
            true
        }
        ExprKind::Binary(_, left, _) | ExprKind::Assign(left, _) if left.ty.is_pointer() => true,
        ExprKind::Binary(BinaryOp::Shl | BinaryOp::Shr, left, _) | ExprKind::Unary(_, left) => {
            left.ty == expr.ty && is_promoted(&left.ty)
        }
        ExprKind::Binary(op, left, right) => {
            left.ty == right.ty
                && is_promoted(&left.ty)
                && (op.is_comparison() || left.ty == expr.ty)
        }
        ExprKind::Assign(a, b) | ExprKind::Conditional(_, a, b) => {
            a.ty == b.ty || a.ty.is_pointer()
        }
        _ => true,
    };
    assert!(holds, "{expr:#?}");
}

fn symbol(op: BinaryOp) -> &'static str {
    "+ - * / % << >> & | ^ < <= > >= == != && ||".split(' ').nth(op as usize).unwrap()
}

fn joined(parts: impl Iterator<Item = Option<String>>, separator: &str) -> Option<String> {
    Some(parts.collect::<Option<Vec<_>>>()?.join(separator))
}
