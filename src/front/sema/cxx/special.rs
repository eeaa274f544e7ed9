//! The constructors, assignments and destructors that run without being named.

use super::bases::declarations;
use super::library::Model;
use super::shape::Part;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind};
use crate::ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    Default,
    Copy,
    Move,
    Assign,
    MoveAssign,
    Destroy,
}

enum Provider<'t> {
    /// The compiler does this to each part.
    Compiler(Special),
    Function(Cursor<'t>),
    /// A template declares it, and the unit has no instance.
    Missing,
}

impl Special {
    pub fn of(function: Cursor) -> Option<Special> {
        Some(match () {
            () if function.kind() == Kind::Destructor => Special::Destroy,
            () if function.is_copy_constructor() => Special::Copy,
            () if function.is_move_constructor() => Special::Move,
            () if function.is_default_constructor() => Special::Default,
            () if function.is_copy_assignment() => Special::Assign,
            () if function.is_move_assignment() => Special::MoveAssign,
            () => return None,
        })
    }

    pub fn assigns(self) -> bool {
        matches!(self, Special::Assign | Special::MoveAssign)
    }

    pub fn moves(self) -> bool {
        matches!(self, Special::Move | Special::MoveAssign)
    }
}

impl<'t> Typer<'_, 't> {
    fn provider(&mut self, class: Cursor<'t>, which: Special) -> Provider<'t> {
        let is_it = |it: &Cursor| Special::of(*it) == Some(which) && !it.is_deleted();
        let declared = declarations(class);
        let own = self.methods(class).iter().copied().find(is_it);
        let is_rival = |it: &Cursor| Special::of(*it).is_some_and(|it| it != Special::Default);
        match own.or(declared.iter().copied().find(is_it)) {
            Some(found)
                if found.is_defaulted() || found.definition().is_some_and(Cursor::is_defaulted) =>
            {
                Provider::Compiler(which)
            }
            Some(_) => own.map_or(Provider::Missing, Provider::Function),
            None if which.moves() && declared.iter().any(is_rival) => {
                self.provider(class, if which.assigns() { Special::Assign } else { Special::Copy })
            }
            None => Provider::Compiler(which),
        }
    }

    pub(super) fn is_supplied(&mut self, class: Cursor<'t>, which: Special) -> bool {
        matches!(self.provider(class, which), Provider::Compiler(_))
    }

    /// Whether it does what C would: nothing, or copy the bytes.
    pub(super) fn is_trivial(&mut self, ty: CxxType<'t>, which: Special) -> bool {
        let Some(class) = ty.innermost().class() else { return true };
        match self.model(class.ty()) {
            Some(Model::Iterator | Model::Complex) => return which != Special::Default,
            Some(Model::Vector | Model::Pointer | Model::Sealed) => return false,
            Some(Model::Array) | None => {}
        }
        let shape = self.shape(class);
        // A constructor ties the object to its destructor.
        if matches!(which, Special::Default | Special::Copy | Special::Move)
            && !self.is_trivial(ty, Special::Destroy)
        {
            return false;
        }
        let which = match self.provider(class, which) {
            Provider::Compiler(which) => which,
            Provider::Function(it) if which == Special::Destroy && has_empty_body(it) => which,
            Provider::Function(_) | Provider::Missing => return false,
        };
        let has_default =
            |it: &Part| which == Special::Default && it.member.and_then(default_of).is_some();
        !shape.has_unknown_base
            && (!shape.is_dynamic || which == Special::Destroy)
            && shape.parts.iter().all(|it| !has_default(it) && self.is_trivial(it.ty, which))
    }

    /// Whether the unit can copy an object, as opposed to only move it.
    pub(super) fn can_copy(&mut self, ty: CxxType<'t>) -> bool {
        let Some(class) = ty.innermost().class() else { return true };
        let declared = declarations(class);
        let declares =
            |which| declared.iter().any(|it| Special::of(*it) == Some(which) && !it.is_deleted());
        match self.provider(class, Special::Copy) {
            _ if self.model(class.ty()).is_some() => class.name() != "unique_ptr",
            Provider::Compiler(_) if declares(Special::Move) && !declares(Special::Copy) => false,
            Provider::Compiler(_) => self.shape(class).parts.iter().all(|it| self.can_copy(it.ty)),
            provider => matches!(provider, Provider::Function(_)),
        }
    }

    /// Constructs or assigns an object of any type, from `source` unless by default.
    pub(super) fn special(
        &mut self,
        which: Special,
        ty: CxxType<'t>,
        place: Expr,
        source: Option<Expr>,
    ) -> Expr {
        let span = place.span();
        if self.is_trivial(ty, which) {
            if let Some(class) = ty.class()
                && which.assigns()
                && self.may_share_padding(ty, &place)
            {
                return self.supplied_call(class, which, place, source);
            }
            return match source {
                Some(source) if !self.is_empty_class(ty) => self.store(place, source),
                source => {
                    let place = place.may_act().then(|| self.reference_to(place));
                    self.steps(source.into_iter().chain(place).collect(), span)
                }
            };
        }
        let count = match (ty.length(), &place.ty) {
            (Some(length), _) => Some(self.integer(length.into(), span)),
            (None, Type::Array(_, Length::Variable(length))) => Some(self.again(length)),
            (None, _) => None,
        };
        if let (Some(element), Some(count)) = (ty.element(), count) {
            let arrays = [place].into_iter().chain(source).collect();
            return self.each_element(arrays, count, |typer, mut elements| {
                let source = elements.drain(1..).next();
                typer.special(which, element, elements.remove(0), source)
            });
        }
        if let Some(model) = self.model(ty).filter(|it| *it != Model::Array) {
            return self.special_by_model(model, which, ty, place, source);
        }
        match ty.class().map(|class| (class, self.provider(class, which))) {
            Some((_, Provider::Function(function))) => {
                self.call_with(function, Some(place), source.into_iter().collect(), span)
            }
            Some((class, Provider::Compiler(which))) => {
                self.supplied_call(class, which, place, source)
            }
            _ => self.unknown_special(ty, place, source),
        }
    }

    /// A derived class may keep members in the padding of a base.
    pub(super) fn may_share_padding(&mut self, ty: CxxType<'t>, object: &Expr) -> bool {
        let may_be_base = matches!(&object.kind, ExprKind::Deref(_))
            || matches!(object.kind, ExprKind::Member { record, field, .. } if self.program()[record].fields[field].name.is_none());
        may_be_base
            && ty.class().is_some_and(|it| {
                Some(self.shape(it).data_size) != ty.size() && !self.shape(it).is_empty
            })
    }

    fn supplied_call(
        &mut self,
        class: Cursor<'t>,
        which: Special,
        place: Expr,
        source: Option<Expr>,
    ) -> Expr {
        let (function, span) = (self.supplied(class, which), place.span());
        let args = [place].into_iter().chain(source).map(|it| self.reference_to(it)).collect();
        self.direct_call(function, args, span)
    }

    pub(super) fn unknown_special(
        &mut self,
        ty: CxxType<'t>,
        place: Expr,
        source: Option<Expr>,
    ) -> Expr {
        let operands = [place].into_iter().chain(source).map(|it| self.reference_to(it)).collect();
        let what = format!("how `{}` is constructed or assigned", ty.spelling());
        self.unknown_library_call(&what, None, &[ty], operands, Type::Void)
    }

    /// The function that the compiler writes.
    fn supplied(&mut self, class: Cursor<'t>, which: Special) -> FunctionId {
        let record = self.record_for(class);
        if let Some(&known) = self.unit.cxx.supplied.get(&(record, which)) {
            self.unit.cxx.frame.is_incomplete |= self.in_library() && self.holds_opaque(known);
            return known;
        }
        let (span, pointer) = (self.program()[record].span, Type::Record(record).pointer_to());
        let span = crate::source::Span { end: span.start, ..span };
        let params = vec![pointer.clone(); if which == Special::Default { 1 } else { 2 }];
        let signature = Signature { result: Type::Void, params: Some(params), variadic: false };
        let word = ["new", "copy", "move", "assign", "move_assign", "delete"][which as usize];
        let name = format!("{}_{word}", self.program()[record].name.as_deref().unwrap_or("object"));
        let id = self.new_function(&name.into(), signature.into(), span);
        self.function_mut(id).is_static = true;
        self.unit.cxx.supplied.insert((record, which), id);
        let frame = self.in_function(id, None, span, |typer| {
            typer.unit.cxx.is_sealed = true;
            let this = typer.declare_this(pointer.clone(), id, span);
            let other = (which != Special::Default).then(|| {
                let var = typer.blank("other", pointer, span);
                (typer.var_mut(var).storage, typer.var_mut(var).is_const) =
                    (Storage::Param(id), true);
                var
            });
            let steps = typer.each_part(class, which, other, &mut |_, _| None);
            let stmts =
                steps.into_iter().map(|it| typer.implied_stmt(StmtKind::Expr(it), span)).collect();
            let body = typer.implied_stmt(StmtKind::Block(stmts), span);
            let params = [this].into_iter().chain(other).collect();
            Definition { extent: body.extent, unit: typer.unit.id, params, body }
        });
        self.unit.cxx.frame.is_incomplete |= frame.is_incomplete;
        id
    }

    /// What a constructor or an assignment does to `*this`, before any body that it has.
    /// `written` gives the parts for which it says otherwise.
    pub(super) fn each_part(
        &mut self,
        class: Cursor<'t>,
        which: Special,
        other: Option<VarId>,
        written: &mut dyn FnMut(&mut Self, &Part<'t>) -> Option<Expr>,
    ) -> Vec<Expr> {
        let (shape, span, mut steps) = (self.shape(class), self.nearest_span(), Vec::new());
        let object = |typer: &mut Self, var| {
            let pointer = typer.var_expr(var, unwritten(span));
            typer.deref(pointer, unwritten(span))
        };
        let Some(this) = self.unit.cxx.frame.this else { return steps };
        let has_bits = shape.parts.iter().any(|it| it.member.is_some_and(Cursor::is_bit_field));
        if shape.has_unknown_base || other.is_some() && (has_bits || class.kind() == Kind::Union) {
            let (place, source) = (object(self, this), other.map(|it| object(self, it)));
            steps.push(self.unknown_special(class.ty(), place, source));
        }
        let mut after_bases = steps.len();
        for part in &shape.parts {
            let default = part.member.and_then(default_of).filter(|_| other.is_none());
            let is_idle = other.is_none()
                && default.is_none()
                && (class.kind() == Kind::Union || self.is_trivial(part.ty, which));
            if let Some(step) = written(self, part) {
                steps.push(step);
            } else if !is_idle {
                let [place, source] = [Some(this), other].map(|var| {
                    let whole = object(self, var?);
                    Some(self.part_of(whole, part))
                });
                steps.extend(place.map(|place| match default {
                    Some(value) => self.sealed(|typer| typer.initialise(place, part.ty, value)),
                    None => self.special(which, part.ty, place, source),
                }));
            }
            after_bases = if part.member.is_none() { steps.len() } else { after_bases };
        }
        if !which.assigns() {
            let [whole, place] = [(); 2].map(|()| object(self, this));
            if shape.is_dynamic {
                steps.insert(after_bases, self.set_vtables(class, whole));
            }
            steps.extend(self.ending(class, place));
        }
        steps
    }

    /// The destructor that the user has written, if it does anything.
    pub(super) fn own_destructor(&mut self, class: Cursor<'t>) -> Option<Cursor<'t>> {
        let Provider::Function(it) = self.provider(class, Special::Destroy) else { return None };
        (!has_empty_body(it) && !self.is_library(it)).then_some(it)
    }

    /// Ties an object to its class's own destructor, whose calls the program does not show.
    pub(super) fn ending(&mut self, class: Cursor<'t>, place: Expr) -> Option<Expr> {
        let span = place.span();
        match self.provider(class, Special::Destroy) {
            Provider::Compiler(_) => None,
            Provider::Function(destructor) if has_empty_body(destructor) => None,
            Provider::Function(destructor) if self.is_never_defined(destructor) => None,
            Provider::Function(destructor) if !self.is_library(destructor) => {
                let function = self.function_for(destructor);
                let args =
                    vec![self.function_expr(function, unwritten(span)), self.reference_to(place)];
                Some(self.library_call("__omp2gpu_at_end", args, span))
            }
            _ if self.is_library(class) => {
                Some(self.on_host(&format!("~{}", class.name()), Vec::new(), span))
            }
            // The instance is in a unit that knows of the object only through this.
            Provider::Function(_) | Provider::Missing => {
                let address = self.reference_to(place);
                Some(self.unknown_use("this destructor", vec![address], Type::Void))
            }
        }
    }

    /// Whether the file that defines the constructor in progress, and the others, lack this destructor.
    fn is_never_defined(&self, destructor: Cursor<'t>) -> bool {
        let is_in_source_file = self.unit.cxx.frame.definition.is_some_and(|it| {
            it.kind() == Kind::Constructor && !it.is_inline() && it.pattern().is_none()
        });
        is_in_source_file
            && destructor.definition().is_none()
            && !self.shared.links.is_defined_for(&destructor.symbol(), self.unit.id)
    }

    /// Whether a default constructor does no more than give members constant values.
    pub(super) fn only_sets_members(&mut self, ty: CxxType<'t>) -> bool {
        let Some(class) = ty.innermost().class() else { return true };
        if let Some(model) = self.model(class.ty()).filter(|it| *it != Model::Array) {
            return matches!(model, Model::Complex | Model::Iterator);
        }
        let shape = self.shape(class);
        let own = match self.provider(class, Special::Default) {
            Provider::Compiler(_) => None,
            Provider::Function(it) if it.definition().is_some() => it.definition(),
            Provider::Function(_) | Provider::Missing => return false,
        };
        let mut is_quiet = !shape.has_unknown_base && !shape.is_dynamic;
        for code in own.into_iter().chain(shape.parts.iter().filter_map(|it| it.member)) {
            code.walk(|part, _| {
                let is_static = part.kind() == Kind::Name
                    && part
                        .referenced()
                        .is_some_and(|it| it.has_static_storage() && !it.ty().is_const());
                is_quiet &=
                    !is_static && !matches!(part.kind(), Kind::Call | Kind::New | Kind::Throw);
                is_quiet
            });
        }
        is_quiet && shape.parts.iter().all(|it| self.only_sets_members(it.ty))
    }
}

fn has_empty_body(function: Cursor) -> bool {
    let body = function.definition().and_then(|it| it.children().pop());
    body.is_some_and(|it| {
        it.kind() == Kind::Block && it.children().iter().all(|it| it.kind() == Kind::Empty)
    })
}

/// A member's default initialiser. Unlike the expressions in its type, that ends where it ends.
pub fn default_of(member: Cursor<'_>) -> Option<Cursor<'_>> {
    let last = member.operands().pop().filter(|_| !member.is_bit_field())?;
    (last.text()[2].len() <= member.text()[2].len()).then_some(last)
}
