//! Lowers statements, keeping the user's comments and blank lines.

use super::{Lowered, Lowerer};
use crate::ir::{self as sema, Label, Node, StmtKind};
use crate::kernel::deferred;
use crate::kernel::ir::{Expr, Stmt};
use crate::source::Span;

impl Lowerer<'_, '_> {
    /// The statements of a block, or one statement as a list.
    pub fn block(&mut self, stmt: &sema::Stmt) -> Lowered<Vec<Stmt>> {
        let mut lowered = self.stmt(stmt)?;
        Ok(match (&stmt.kind, lowered.pop()) {
            (StmtKind::Block(_), Some(Stmt::Block(inner))) if lowered.is_empty() => inner,
            (_, last) => lowered.into_iter().chain(last).collect(),
        })
    }

    pub fn list(&mut self, stmts: &[sema::Stmt], whole: Span) -> Lowered<Vec<Stmt>> {
        let mut lowered = Vec::new();
        let mut gap = Span { end: whole.start, ..whole };
        let last_label = stmts.iter().rposition(sema::Stmt::holds_label);
        for (at, stmt) in stmts.iter().enumerate() {
            lowered.extend(self.comments(
                Span { end: stmt.span().start, ..gap },
                stmt.span(),
                at > 0,
            ));
            gap = Span { start: stmt.span().end, ..stmt.span() };
            lowered.extend(
                if let StmtKind::Decl(vars) = &stmt.kind
                    && last_label > Some(at)
                {
                    self.declarations(vars, true)?
                } else {
                    self.stmt(stmt)?
                },
            );
        }
        let rest = self.comments(Span { end: whole.end, ..gap }, whole, true);
        lowered.extend(rest.into_iter().filter(|each| *each != Stmt::Blank));
        Ok(lowered)
    }

    fn comments(&self, gap: Span, next: Span, follows_code: bool) -> Vec<Stmt> {
        let function = &self.program[self.frame.function.unwrap_or(self.nest.site.function)];
        let Some(definition) =
            function.definition.as_ref().filter(|_| gap.file == next.file && gap.start < gap.end)
        else {
            return Vec::new();
        };
        let file = self.nest.sources.file(gap.file);
        let comment = |span: &Span| Stmt::Comment {
            text: self.nest.sources.text(*span),
            trails: follows_code && file.line(span.start) == file.line(gap.start),
        };
        let mut found: Vec<Stmt> = self.program[definition.unit]
            .comments
            .iter()
            .filter(|span| gap.contains(**span))
            .map(comment)
            .collect();
        if self.holds_code(gap, definition.unit) {
            return Vec::new();
        }
        let lines: Vec<&[u8]> = file.bytes[gap.range()].split(|byte| *byte == b'\n').collect();
        if follows_code
            && lines.len() > 2
            && lines[1..lines.len() - 1].iter().any(|line| line.trim_ascii().is_empty())
        {
            found.insert(
                found
                    .iter()
                    .take_while(|each| matches!(each, Stmt::Comment { trails: true, .. }))
                    .count(),
                Stmt::Blank,
            );
        }
        found
    }

    /// After a rewrite, statements that follow one another may have stood far apart.
    fn holds_code(&self, gap: Span, unit: sema::UnitId) -> bool {
        let bytes = &self.nest.sources.file(gap.file).bytes;
        let comments = || self.program[unit].comments.iter().filter(|it| it.file == gap.file);
        let is_code = |at: &usize| !comments().any(|it| it.range().contains(at));
        gap.range().filter(|at| bytes[*at] == b';').any(|at| is_code(&at))
    }

    pub fn stmt(&mut self, stmt: &sema::Stmt) -> Lowered<Vec<Stmt>> {
        let outer = std::mem::take(&mut self.frame.literals);
        let binding = self.mapping.kernel.bindings.get(&stmt.id);
        let lowered = match (self.memory.atomics.get(&stmt.id), binding) {
            (Some(atomic), _) if self.is_shared_place(atomic.target) => self.atomic(atomic)?,
            (_, Some(binding)) => self.bound_loop(stmt, *binding)?,
            _ => self.plain(stmt)?,
        };
        Ok([std::mem::replace(&mut self.frame.literals, outer), lowered].concat())
    }

    pub(super) fn plain(&mut self, stmt: &sema::Stmt) -> Lowered<Vec<Stmt>> {
        if let Some(taken) = self.program.taken_branch(Node::Stmt(stmt)) {
            return if let Some(Node::Stmt(taken)) = taken {
                self.stmt(taken)
            } else {
                Ok(Vec::new())
            };
        }
        if let Some(logged) =
            deferred::as_call(stmt).map(|call| self.deferred_call(call)).transpose()?.flatten()
        {
            return Ok(logged);
        }
        Ok(vec![match &stmt.kind {
            StmtKind::Empty => return Ok(Vec::new()),
            StmtKind::Expr(expr) => return self.checking_for_stop(|this| this.effect(expr)),
            StmtKind::Decl(vars) => {
                return self.checking_for_stop(|this| this.declarations(vars, false));
            }
            StmtKind::Block(stmts) => Stmt::Block(self.list(stmts, stmt.span())?),
            StmtKind::If { test, then, otherwise } => {
                let (test, mut then) = (self.expr(test)?, self.block(then)?);
                then.extend(self.note_time(stmt));
                Stmt::If(
                    test,
                    then,
                    otherwise.as_ref().map(|arm| self.block(arm)).transpose()?.unwrap_or_default(),
                )
            }
            StmtKind::For(header) => self.for_loop(header)?,
            StmtKind::While { test, body } => Stmt::While(self.expr(test)?, self.block(body)?),
            StmtKind::DoWhile { body, test } => Stmt::DoWhile(self.block(body)?, self.expr(test)?),
            StmtKind::Switch { value, body } => Stmt::Switch(self.typed(value)?, self.block(body)?),
            StmtKind::Labelled(label, body) => {
                return Ok([vec![self.label(label)?], self.stmt(body)?].concat());
            }
            StmtKind::Goto(name) => Stmt::Goto(self.builder.user_name(name)),
            StmtKind::Break => Stmt::Break,
            StmtKind::Continue => Stmt::Continue,
            StmtKind::Return(value) => {
                Stmt::Return(value.as_ref().map(|value| self.expr(value)).transpose()?)
            }
            StmtKind::Omp(construct) => {
                return construct.body.as_ref().map_or(Ok(Vec::new()), |body| self.stmt(body));
            }
            StmtKind::Extents(_, body) => return self.stmt(body),
            StmtKind::Opaque(opaque) => {
                return Err(crate::kernel::checks::not_understood(stmt.span(), &opaque.what));
            }
        }])
    }

    fn effect(&mut self, expr: &sema::Expr) -> Lowered<Vec<Stmt>> {
        let mut stmts = Vec::from_iter(self.builtin_stmt(expr)?);
        if !stmts.is_empty() {
            stmts.retain(|it| *it != Stmt::Block(Vec::new()));
            return Ok(stmts);
        }
        for part in crate::analysis::idioms::comma_parts(expr) {
            match self
                .memory
                .atomics
                .get(&part.id)
                .filter(|atomic| self.is_shared_place(atomic.target))
            {
                Some(atomic) => stmts.extend(self.atomic(atomic)?),
                None => stmts.push(Stmt::Expr(self.fused_or_plain(part)?)),
            }
        }
        stmts.retain(|stmt| !matches!(stmt, Stmt::Expr(Expr::Cast(_, inner)) if matches!(**inner, Expr::Int(..))));
        Ok(stmts)
    }

    fn label(&mut self, label: &Label) -> Lowered<Stmt> {
        Ok(match label {
            Label::Named(name) => Stmt::Label(self.builder.user_name(name)),
            Label::Case(value) => Stmt::Case(Some(self.pinned(|this| this.typed(value))?)),
            Label::Default => Stmt::Case(None),
        })
    }

    fn for_loop(&mut self, header: &sema::For) -> Lowered<Stmt> {
        let mut start = self.stmt(&header.init)?;
        let test = header.test.as_ref().map(|test| self.expr(test)).transpose()?;
        let next = header.next.as_ref().map(|next| self.expr(next)).transpose()?;
        let body = scoped_after(&start, self.block(&header.body)?);
        if matches!(start[..], [] | [Stmt::Expr(_) | Stmt::Decl(_)]) {
            return Ok(Stmt::For { init: start.pop().map(Box::new), test, next, body });
        }
        start.push(Stmt::For { init: None, test, next, body });
        Ok(Stmt::Block(start))
    }
}

/// C++ does not let a loop's body declare again what its header declares.
pub(super) fn scoped_after(header: &[Stmt], body: Vec<Stmt>) -> Vec<Stmt> {
    let declares = |stmts: &[Stmt], name: &str| {
        stmts.iter().any(|stmt| matches!(stmt, Stmt::Decl(decl) if decl.name == name))
    };
    let clashes =
        header.iter().any(|stmt| matches!(stmt, Stmt::Decl(decl) if declares(&body, &decl.name)));
    if clashes { vec![Stmt::Block(body)] } else { body }
}
