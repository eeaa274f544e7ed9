//! Attaches pragmas to the code that follows them.

use std::ops::Range;

use itertools::Itertools;

use super::stmt::join;
use super::{Origin, Typer};
use crate::diagnostic::{Diagnostic, codes};
use crate::front::directive::{self, Association, Directive};
use crate::front::preprocess::{self, Pragma};
use crate::front::syntax::ast;
use crate::front::syntax::clang::{Cursor, Kind};
use crate::ir::{Construct, Extent, Leaf, LeafKind, Stmt, StmtKind};
use crate::source::Span;

/// A statement that is still to be typed.
#[derive(Clone, Copy)]
pub enum Written<'s, 't> {
    C(&'s ast::Stmt),
    Cxx(Cursor<'t>),
}

pub struct Pragmas {
    pub is_attached: Vec<bool>,
    /// From which token on each `#pragma pack` limit holds.
    packs: Vec<(usize, Option<u64>)>,
}

impl Pragmas {
    pub fn new(unit: &preprocess::Unit) -> Self {
        let (mut packs, mut stack, mut limit) = (Vec::new(), Vec::new(), None);
        for pragma in unit.pragmas.iter().filter(|pragma| word(pragma, 0) == b"pack") {
            let number = pragma.tokens.iter().find_map(|it| super::expr::signed_integer(&it.text));
            let number = number.and_then(|number| u64::try_from(number).ok());
            match word(pragma, 2) {
                b"push" => stack.push(limit),
                b"pop" => limit = stack.pop().flatten(),
                b")" => limit = None,
                _ => {}
            }
            limit = number.or(limit).filter(|&limit| limit > 0);
            packs.push((pragma.before, limit));
        }
        Pragmas { is_attached: vec![false; unit.pragmas.len()], packs }
    }

    pub fn pack_at(&self, token: usize) -> Option<u64> {
        self.packs[..self.packs.partition_point(|&(from, _)| from <= token)].last()?.1
    }
}

impl<'t> Typer<'_, 't> {
    /// The statements made of the pragmas before a token, and of the statement that starts there.
    pub(super) fn with_pragmas(
        &mut self,
        token: usize,
        written: Option<Written<'_, 't>>,
    ) -> Vec<Stmt> {
        let is_users = !matches!(self.origin, Origin::System(_));
        let pragmas = if is_users { &self.unit.tree.unit.pragmas[..] } else { &[] };
        let first = pragmas.partition_point(|pragma| pragma.before < token);
        let count = pragmas[first..].iter().take_while(|pragma| pragma.before == token).count();
        // Attaching recurses, and those left out are reported.
        let count = if self.origin == Origin::Unit {
            count.min(crate::front::syntax::NESTING_LIMIT)
        } else {
            0
        };
        self.attach(first..first + count, written)
    }

    fn attach(&mut self, mut pending: Range<usize>, written: Option<Written<'_, 't>>) -> Vec<Stmt> {
        let Some(index) = pending.next() else {
            return Vec::from_iter(written.map(|it| match it {
                Written::C(stmt) => self.bare_statement(stmt),
                Written::Cxx(stmt) => self.bare_cxx_statement(stmt),
            }));
        };
        let pragma = self.pragma(index);
        self.unit.pragmas.is_attached[index] = true;
        if directive::is_directive(pragma) && !is_skip(pragma) {
            return self.directive(index, pending, written);
        }
        let mut stmts = self.attach(pending, written);
        if let Some(next) = stmts.first_mut().filter(|_| is_skip(pragma) || is_loop_hint(pragma)) {
            next.extent = join(extent_of(pragma), next.extent);
            if is_skip(pragma) {
                mark_skipped(next);
            }
        }
        stmts
    }

    fn directive(
        &mut self,
        index: usize,
        rest: Range<usize>,
        written: Option<Written<'_, 't>>,
    ) -> Vec<Stmt> {
        let pragma = self.pragma(index);
        let counter = written.and_then(counter_of);
        let (construct, association) =
            match directive::parse(pragma, counter.as_deref().map(str::as_bytes)) {
                Ok(parsed) if word(pragma, 0) == b"omp2gpu" => {
                    return self.extents(index, &parsed, rest, written);
                }
                Ok(parsed) if is_declarative(parsed.association) => {
                    self.declarative(index, &parsed);
                    return self.attach(rest, written);
                }
                Ok(parsed) => (self.construct(index, &parsed), parsed.association),
                Err(problem) => match self.guessed(pragma, problem) {
                    Some(guessed) => guessed,
                    None => return self.attach(rest, written),
                },
            };
        let after = self.attach(rest, written);
        let extent = self.inclusion_of(pragma).unwrap_or(extent_of(pragma));
        self.enclose(construct, association, extent, after)
    }

    /// Puts a construct around the first of the statements after it, or before them all.
    /// The `#include` line of a header that gives nothing but this pragma.
    fn inclusion_of(&self, pragma: &Pragma) -> Option<Extent> {
        let unit = &self.unit.tree.unit;
        let before = unit.tokens.get(pragma.before.checked_sub(1)?)?;
        let (previous, next) = (before.site, unit.tokens.get(pragma.before)?.site);
        let is_alone = unit.pragmas.iter().filter(|it| it.before == pragma.before).count() == 1;
        let gap = Span { start: previous.end, end: next.start, ..next };
        (is_alone && previous.file == next.file && next.file != pragma.site.file).then_some(())?;
        let found =
            unit.inclusions.iter().filter(|it| gap.start <= gap.end && gap.contains(it.line));
        Some(Extent {
            span: found.unique_by(|it| it.line).exactly_one().ok()?.line,
            opens: true,
            closes: true,
        })
    }

    fn enclose(
        &mut self,
        mut construct: Construct,
        association: Association,
        mut extent: Extent,
        mut after: Vec<Stmt>,
    ) -> Vec<Stmt> {
        if self.unit.cxx.is_sealed {
            let message = "it stands in a template whose instances are too much alike";
            let problem =
                Diagnostic::warning(&codes::syntax::SHARED_TEMPLATE, extent.span, message);
            construct.problem.get_or_insert(problem);
            extent = super::unwritten(extent.span);
        }
        let wants_body = matches!(association, Association::Block | Association::LoopNest)
            || construct.has(LeafKind::Section);
        if wants_body && after.is_empty() {
            let message = "no statement follows this directive";
            let problem =
                Diagnostic::warning(&codes::syntax::MISPLACED_DIRECTIVE, extent.span, message);
            construct.problem.get_or_insert(problem);
        } else if wants_body {
            extent = join(extent, after[0].extent);
            construct.body = Some(after.remove(0));
            self.normalise_target(&mut construct);
        }
        after.insert(0, self.stmt(StmtKind::Omp(Box::new(construct)), extent));
        after
    }

    /// What stands for a directive that does not parse, if it is executable.
    fn guessed(
        &mut self,
        pragma: &Pragma,
        problem: Diagnostic,
    ) -> Option<(Construct, Association)> {
        let is_executable = |guess: &directive::Guess| !is_declarative(guess.association);
        let guess = directive::guess(pragma).filter(|_| word(pragma, 0) == b"omp");
        let Some(guess) = guess.filter(is_executable) else {
            self.shared.diagnostics.push(problem);
            return None;
        };
        let leaves =
            guess.leaves.into_iter().map(|kind| Leaf { kind, clauses: Vec::new() }).collect();
        let problem = Some(problem);
        let construct =
            Construct { pragma: pragma.site, leaves, body: None, problem, skipped: false };
        Some((construct, guess.association))
    }

    fn extents(
        &mut self,
        index: usize,
        parsed: &Directive,
        rest: Range<usize>,
        written: Option<Written<'_, 't>>,
    ) -> Vec<Stmt> {
        let items = self.subject_items(index, parsed);
        let mut after = self.attach(rest, written);
        if let Some(items) = items.filter(|_| !after.is_empty()) {
            let body = after.remove(0);
            let extent = join(extent_of(self.pragma(index)), body.extent);
            after.insert(0, self.stmt(StmtKind::Extents(items, Box::new(body)), extent));
        }
        after
    }

    /// Applies the declarative directives that stand between the file's items.
    pub(super) fn file_scope_pragmas(&mut self) {
        let tree = self.unit.tree;
        let code = tree.items.iter().filter_map(|item| match item {
            ast::Item::Function(function) => Some(function.body.place.tokens()),
            ast::Item::Unparsed(unparsed) => Some(unparsed.place.tokens()),
            ast::Item::Declaration(_) => None,
        });
        let mut code = code.peekable();
        for (index, pragma) in tree.unit.pragmas.iter().enumerate() {
            while code.next_if(|tokens| tokens.end <= pragma.before).is_some() {}
            let is_inside = code.peek().is_some_and(|tokens| tokens.start < pragma.before);
            if !is_inside && directive::is_directive(pragma) {
                self.file_scope_directive(index);
            }
        }
    }

    pub(super) fn file_scope_directive(&mut self, index: usize) {
        match directive::parse(self.pragma(index), None) {
            Ok(parsed) if is_declarative(parsed.association) => self.declarative(index, &parsed),
            Ok(_) => return,
            Err(problem) => self.shared.diagnostics.push(problem),
        }
        self.unit.pragmas.is_attached[index] = true;
    }

    pub(super) fn report_unread_pragmas(&mut self) {
        let pragmas = self.unit.tree.unit.pragmas.iter().zip(&self.unit.pragmas.is_attached);
        for (pragma, _) in
            pragmas.filter(|(it, is_attached)| !**is_attached && word(it, 0) == b"omp")
        {
            let is_loop = |guess: directive::Guess| {
                guess.association == Association::LoopNest && guess.leaves != [LeafKind::Simd]
            };
            if directive::guess(pragma).is_some_and(is_loop) {
                self.shared.program.units[self.unit.id.0 as usize].unread_loops.push(pragma.site);
                continue;
            }
            let message = "this directive stands in code that omp2gpu could not read";
            let warning =
                Diagnostic::warning(&codes::syntax::UNREAD_DIRECTIVE, pragma.site, message);
            self.shared.diagnostics.push(warning);
        }
    }

    pub(super) fn pragma(&self, index: usize) -> &'t Pragma {
        &self.unit.tree.unit.pragmas[index]
    }
}

fn word(pragma: &Pragma, index: usize) -> &[u8] {
    pragma.tokens.get(index).map_or(b"", |token| &token.text)
}

fn extent_of(pragma: &Pragma) -> Extent {
    Extent { span: pragma.site, opens: pragma.opens_site, closes: pragma.closes_site }
}

fn is_declarative(association: Association) -> bool {
    matches!(association, Association::Declarative | Association::Begin | Association::End)
}

fn is_skip(pragma: &Pragma) -> bool {
    word(pragma, 0) == b"omp2gpu" && word(pragma, 1) == b"skip"
}

/// Whether some compiler requires this pragma to stand directly before its statement.
fn is_loop_hint(pragma: &Pragma) -> bool {
    matches!(
        (word(pragma, 0), word(pragma, 1)),
        (b"GCC", b"unroll" | b"ivdep" | b"novector")
            | (b"clang", b"loop")
            | (b"unroll" | b"nounroll" | b"unroll_and_jam" | b"ivdep" | b"loop_count", _)
            | (b"vector" | b"novector" | b"simd" | b"acc", _)
    )
}

fn mark_skipped(stmt: &mut Stmt) {
    match &mut stmt.kind {
        StmtKind::Omp(construct) => construct.skipped = true,
        StmtKind::Extents(_, body) => mark_skipped(body),
        _ => {}
    }
}

/// The counter of a loop that assigns it instead of declaring it.
fn counter_of(written: Written) -> Option<ast::Name> {
    let stmt = match written {
        Written::C(stmt) => stmt,
        Written::Cxx(stmt) => {
            let init = stmt.children().into_iter().next().filter(|it| it.kind() == Kind::Binary)?;
            return Some(init.operands().first()?.name().into());
        }
    };
    let ast::StmtKind::For(header) = &stmt.kind else { return None };
    match &header.init.kind {
        ast::StmtKind::Expr(ast::Expr { kind: ast::ExprKind::Assign(_, target, _), .. }) => {
            target.as_name().cloned()
        }
        _ => None,
    }
}
