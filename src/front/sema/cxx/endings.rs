//! Calls the destructors of local variables, which clang does not show.
//!
//! For the host, each constructor ties its object to the destructor, which may then run at any
//! time. A kernel needs the very calls, so it can make only objects whose ends are written out here.

use super::special::Special;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind};
use crate::ir::*;

/// What a jump out of the statement in progress passes, outermost first.
#[derive(Clone, Copy)]
pub enum Open<'t> {
    Object(VarId, CxxType<'t>),
    Loop,
    Switch,
}

impl<'t> Typer<'_, 't> {
    /// Whether code of the user's runs when an object of this type ends.
    pub(super) fn has_ending(&mut self, ty: CxxType<'t>) -> bool {
        let Some(class) = ty.innermost().class() else { return false };
        !self.is_trivial(ty, Special::Destroy)
            && (self.own_destructor(class).is_some()
                || self.shape(class).parts.iter().any(|it| self.has_ending(it.ty)))
    }

    /// Keeps on the host the making of an object whose end is not written out.
    pub(super) fn without_ending(&mut self, ty: CxxType<'t>, made: Expr) -> Expr {
        if !self.has_ending(ty) {
            return made;
        }
        let label = format!("~{}", ty.innermost().class().map_or(String::new(), Cursor::name));
        let mark = self.on_host(&label, Vec::new(), made.span());
        self.sequence(mark, made)
    }

    /// Notes a variable that has just been constructed. Returns false if its end cannot be written.
    pub(super) fn open_object(&mut self, written: Cursor<'t>, var: VarId) -> bool {
        let (ty, frame) = (written.ty(), &self.unit.cxx.frame);
        let is_in_block = frame.block_variables.contains(&written);
        let Some(function) = frame.definition.filter(|_| is_in_block) else { return false };
        if !self.has_ending(ty) || !self.has_plain_ending(ty) || self.precedes_a_directive(written)
        {
            return false;
        }
        let mut is_plain = true;
        function.walk(|part, _| {
            // A variable that is returned may be the result itself.
            let returns_it = part.kind() == Kind::Return && function.ty().result().is_like(ty);
            is_plain &= !returns_it && !matches!(part.kind(), Kind::Goto | Kind::Try);
            is_plain
        });
        self.unit.cxx.frame.open.extend(is_plain.then_some(Open::Object(var, ty)));
        is_plain
    }

    fn has_plain_ending(&mut self, ty: CxxType<'t>) -> bool {
        !self.has_ending(ty)
            || ty.class().is_some_and(|class| {
                let shape = self.shape(class);
                class.kind() != Kind::Union
                    && !shape.has_unknown_base
                    && shape.parts.iter().all(|it| self.has_plain_ending(it.ty))
            })
    }

    /// Lowers a loop or a `switch`.
    pub(super) fn as_target<T>(
        &mut self,
        target: Open<'t>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.unit.cxx.frame.open.push(target);
        let lowered = lower(self);
        self.unit.cxx.frame.open.pop();
        lowered
    }

    /// Ends the variables that were made since so much was open.
    pub(super) fn close_objects(&mut self, outer: usize, span: crate::source::Span) -> Vec<Stmt> {
        let open = self.unit.cxx.frame.open.split_off(outer);
        self.endings(open.into_iter().rev().collect(), span)
    }

    /// A `break`, a `continue` or a `return`, with the ends of the variables that it leaves.
    pub(super) fn leaving(&mut self, mut jump: StmtKind) -> StmtKind {
        let is_left = |it: &&Open| match (it, &jump) {
            (Open::Loop, StmtKind::Break | StmtKind::Continue)
            | (Open::Switch, StmtKind::Break) => false,
            (Open::Object(..) | Open::Loop | Open::Switch, _) => true,
        };
        let left = self.unit.cxx.frame.open.iter().rev().take_while(is_left).copied().collect();
        let span = self.nearest_span();
        let (mut stmts, mut declared) = (self.endings(left, span), Vec::new());
        if stmts.is_empty() {
            return jump;
        }
        if let StmtKind::Return(value) = &mut jump {
            *value = value.take().map(|it| self.held(it, &mut declared));
            stmts.insert(0, self.implied_stmt(StmtKind::Decl(declared), span));
        }
        stmts.push(self.implied_stmt(jump, span));
        StmtKind::Block(stmts)
    }

    fn endings(&mut self, open: Vec<Open<'t>>, span: crate::source::Span) -> Vec<Stmt> {
        let mut steps = Vec::new();
        for each in open {
            if let Open::Object(var, ty) = each {
                let object = self.var_expr(var, unwritten(span));
                self.end_object(object, ty, &mut steps);
            }
        }
        steps.into_iter().map(|it| self.implied_stmt(StmtKind::Expr(it), span)).collect()
    }

    /// The destructor's own body comes first, and then the parts from last to first.
    fn end_object(&mut self, object: Expr, ty: CxxType<'t>, steps: &mut Vec<Expr>) {
        let Some(class) = ty.class().filter(|_| self.has_ending(ty)) else { return };
        let (shape, span) = (self.shape(class), object.span());
        if shape.is_dynamic {
            let object = self.again(&object);
            steps.push(self.set_vtables(class, object));
        }
        if let Some(destructor) = self.own_destructor(class) {
            let (function, object) = (self.function_for(destructor), self.again(&object));
            let address = self.reference_to(object);
            steps.push(self.direct_call(function, vec![address], span));
        }
        for part in shape.parts.iter().rev() {
            let whole = self.again(&object);
            let place = self.has_ending(part.ty).then(|| self.part_of(whole, part));
            place.into_iter().for_each(|it| self.end_object(it, part.ty, steps));
        }
    }
}
