//! Chooses among overloads, and calls the one chosen.
//!
//! Each argument gets a rank for each candidate, and the winner is no worse than any other in
//! every argument and better in one. Where a rank is not known, only a winner whose arguments all
//! match exactly is certain, because nothing can beat it in a valid program.

use std::cmp::Ordering;

use itertools::Itertools;

use super::callable::{CONSTRUCTOR, CallableId};
use super::{Argument, last_part};
use crate::sema::expr::{is_place, is_std_function};
use crate::sema::ir::*;
use crate::sema::scope::Binding;
use crate::sema::types::{Qualified, compatible};
use crate::sema::{Typer, unwritten};
use crate::syntax::{ast, system};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    /// Exact but for an added `const`.
    Qualified,
    Promoted,
    Converted,
    ToBool,
    Constructed,
    Variadic,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Never,
    Unknown,
    /// With whether it binds an rvalue reference, and `None` if it is passed by value.
    Ranked(Rank, Option<bool>),
}

pub enum Choice {
    None,
    Unsure,
    One(CallableId),
}

/// What a call offers the candidates.
#[derive(Clone, Copy)]
pub struct Offer<'e> {
    pub object: Option<&'e Expr>,
    pub args: &'e [Expr],
    pub explicit: Option<&'e [Argument]>,
    /// The object is the first argument of a candidate that is no member.
    pub is_operator: bool,
}

impl<'e> Offer<'e> {
    pub fn of(args: &'e [Expr]) -> Offer<'e> {
        Offer { object: None, args, explicit: None, is_operator: false }
    }
}

impl Typer<'_, '_> {
    /// A call by name, unless the name means none of the program's functions for these arguments.
    pub(in crate::sema) fn call_overloaded(
        &mut self,
        name: &Name,
        explicit: Option<&[Argument]>,
        args: Vec<Expr>,
        sees_std: bool,
        extent: Extent,
    ) -> Result<Expr, Vec<Expr>> {
        let mut set = self.functions_named(name);
        if !name.contains("::") && set.iter().all(|&it| self.callable(it).object.is_none()) {
            set.extend(self.associated_functions(name, &args));
        }
        let set = set.into_iter().unique().collect_vec();
        let class = set.iter().find_map(|&it| self.callable(it).class());
        let this = class.and_then(|class| self.this_object(class, unwritten(extent.span)));
        let last = last_part(name);
        let may_be_std = system::find(last).is_some() || is_std_function(last);
        let may_be_std =
            may_be_std && class.is_none() && !name.trim_start_matches(':').contains("::");
        let has_rivals = may_be_std && self.has_rivals(last, &set, &args, sees_std);
        let offer = Offer { object: this.as_ref(), explicit, ..Offer::of(&args) };
        match self.choose(&set, offer, has_rivals) {
            Choice::One(id) => Ok(self.invoke(id, this, args, extent)),
            Choice::None if set.is_empty() || may_be_std => Err(args),
            _ => Ok(self.unresolved(last, this.into_iter().chain(args).collect(), extent)),
        }
    }

    /// A call such as `Traits<T>::zero()`.
    pub(super) fn call_static_member(
        &mut self,
        path: &ast::Path,
        args: &[ast::Expr],
        extent: Extent,
    ) -> Option<Expr> {
        let Binding::Functions(set) = self.resolve_path(path)? else { return None };
        set.iter().all(|&it| self.callable(it).object.is_none()).then_some(())?;
        let args = args.iter().map(|it| self.expr(it)).collect_vec();
        Some(match self.choose(&set, Offer::of(&args), false) {
            Choice::One(id) => self.invoke(id, None, args, extent),
            _ => self.unresolved(&path.last()?.0, args, extent),
        })
    }

    /// Whether a function of the library's may suit these arguments as well as one of `set`.
    fn has_rivals(&self, name: &str, set: &[CallableId], args: &[Expr], sees_std: bool) -> bool {
        if !is_std_function(name) {
            return args.iter().all(|it| !matches!(it.ty, Type::Record(_)));
        }
        let is_foreign = |it: &Expr| !it.ty.is_scalar() || self.qualified(it).marks.is_iterator;
        let is_modelled = set.iter().any(|&it| self.is_model(self.callable(it).space));
        !is_modelled && (sees_std || args.iter().any(is_foreign))
    }

    pub(super) fn functions_named(&self, name: &str) -> Vec<CallableId> {
        functions_in(self.meanings(name))
    }

    /// The functions of this name in the namespaces of the arguments' classes.
    pub(super) fn associated_functions(&self, name: &str, args: &[Expr]) -> Vec<CallableId> {
        let records = args.iter().flat_map(|arg| self.records_in(&arg.ty, false));
        let spaces = records.filter_map(|it| self.namespace_of(it));
        functions_in(spaces.filter_map(|space| self.own_name(space, name)).collect())
    }

    pub(super) fn unresolved(&mut self, name: &str, operands: Vec<Expr>, extent: Extent) -> Expr {
        let call =
            self.opaque_call(format!("which function `{name}` means here"), operands, extent);
        self.mentioning(name, call)
    }

    pub(super) fn choose(&mut self, set: &[CallableId], offer: Offer, has_rivals: bool) -> Choice {
        let mut has_unranked = false;
        let mut viable = Vec::new();
        let seen = set.iter().filter(|&&it| self.callable(it).position <= self.unit.cxx.position);
        for id in seen.copied().collect_vec() {
            if self.unit.maybe_overloaded.contains(&self.callable(id).name) {
                return Choice::Unsure;
            }
            let is_template = self.callable(id).template.is_some();
            match self.candidate(id, offer) {
                Choice::One(id) => {
                    viable.extend(self.fits(id, offer).map(|fits| (id, is_template, fits)))
                }
                Choice::Unsure if set.len() == 1 => return Choice::Unsure,
                Choice::Unsure => has_unranked = true,
                Choice::None => {}
            }
        }
        let is_unsure = has_rivals || has_unranked;
        if let ([(only, ..)], false) = (&viable[..], is_unsure) {
            return Choice::One(*only);
        }
        let is_known = |fits: &[Fit]| !fits.contains(&Fit::Unknown);
        let known = viable.iter().filter(|it| is_known(&it.2)).collect_vec();
        let is_blurred = offer.args.iter().any(|it| is_blurred(&it.ty));
        let beats = |a: &(CallableId, bool, Vec<Fit>), b: &(CallableId, bool, Vec<Fit>)| {
            let order = a.2.iter().zip(&b.2).map(|(a, b)| compare(*a, *b)).collect_vec();
            let is_better = order.contains(&Ordering::Less) || !a.1 && b.1 && !is_blurred;
            a.0 == b.0 || is_better && !order.contains(&Ordering::Greater)
        };
        // A rival that was not ranked may win by adding less `const`; the library's never do.
        let worst =
            if has_unranked || known.len() < viable.len() { Rank::Exact } else { Rank::Qualified };
        let is_exact = |fit: &Fit| matches!(fit, Fit::Ranked(rank, _) if *rank <= worst);
        match known.iter().find(|a| known.iter().all(|b| beats(a, b))) {
            Some(best) if !is_unsure && known.len() == viable.len() => Choice::One(best.0),
            Some(best) if !best.1 && best.2.iter().all(is_exact) => Choice::One(best.0),
            _ if viable.is_empty() && !has_unranked => Choice::None,
            _ => Choice::Unsure,
        }
    }

    /// The callable itself, or a template's instance for these arguments.
    fn candidate(&mut self, id: CallableId, offer: Offer) -> Choice {
        let callable = self.callable(id);
        let leads = offer.object.filter(|_| offer.is_operator && callable.object.is_none());
        match (&callable.template, offer.explicit) {
            (None, None) => Choice::One(id),
            (None, Some(_)) => Choice::None,
            (Some(_), explicit) => {
                let args = leads.into_iter().chain(offer.args).collect_vec();
                self.deduce(id, explicit.unwrap_or_default(), &args)
            }
        }
    }

    /// How the object and each argument fit, if all may.
    fn fits(&self, id: CallableId, offer: Offer) -> Option<Vec<Fit>> {
        let callable = self.callable(id);
        let leads = offer.object.filter(|_| offer.is_operator && callable.object.is_none());
        let args = leads.into_iter().chain(offer.args).collect_vec();
        let has_default = |at: usize| callable.defaults.get(at).is_some_and(Option::is_some);
        if !(args.len()..callable.params.len()).all(has_default)
            || args.len() > callable.params.len() && !callable.is_variadic
        {
            return None;
        }
        let object = offer.object.filter(|_| leads.is_none()).map(|object| {
            let wanted = callable.object.as_ref().map(|it| it.target().is_const);
            match (wanted, self.qualified(object).is_const) {
                (Some(false), true) => Fit::Never,
                (Some(true), false) => Fit::Ranked(Rank::Qualified, Some(false)),
                _ => Fit::Ranked(Rank::Exact, Some(false)),
            }
        });
        let rest = args.iter().enumerate().map(|(at, arg)| match callable.params.get(at) {
            Some(param) => self.fit(arg, param, true),
            None => Fit::Ranked(Rank::Variadic, None),
        });
        Some(object.into_iter().chain(rest).collect_vec()).filter(|it| !it.contains(&Fit::Never))
    }

    fn fit(&self, arg: &Expr, param: &Qualified, may_construct: bool) -> Fit {
        let (given, wanted) = (self.qualified(arg), param.referred());
        let is_unclear = |it: &Qualified| self.is_unmodelled(&it.ty);
        if is_unclear(&given) || is_unclear(&wanted) || wanted.is_enum() && given.ty.is_integer() {
            return Fit::Unknown;
        }
        let is_same =
            compatible(&given.ty, &wanted.ty) && given.marks.consts == wanted.marks.consts;
        if !param.is_reference {
            return self.rank(arg, &given, &wanted, may_construct);
        }
        let is_rvalue = param.marks.is_rvalue;
        let is_lvalue = is_place(arg) && !matches!(arg.kind, ExprKind::Compound(_));
        let may_be_lvalue = matches!(
            arg.kind,
            ExprKind::Conditional(..) | ExprKind::Comma(..) | ExprKind::Opaque(..)
        );
        if may_be_lvalue || arg.written_place().is_some() {
            return Fit::Unknown;
        }
        let binds = match (is_same && is_lvalue, is_rvalue) {
            (true, true) => false,
            (true, false) => wanted.is_const || !given.is_const,
            (false, _) => is_rvalue || wanted.is_const,
        };
        match self.rank(arg, &given, &wanted, may_construct) {
            _ if !binds => Fit::Never,
            _ if is_same && !given.is_enum() => {
                let adds_const = wanted.is_const && !given.is_const;
                Fit::Ranked(if adds_const { Rank::Qualified } else { Rank::Exact }, Some(is_rvalue))
            }
            Fit::Ranked(rank, _) => Fit::Ranked(rank, Some(is_rvalue)),
            other => other,
        }
    }

    fn is_unmodelled(&self, ty: &Type) -> bool {
        match ty {
            Type::Unknown(_) => true,
            Type::Record(record) => {
                self.program()[*record].layout.is_none()
                    && self.program()[*record].fields.is_empty()
            }
            _ => ty.element().is_some_and(|it| self.is_unmodelled(it)),
        }
    }

    fn rank(&self, arg: &Expr, given: &Qualified, wanted: &Qualified, may_construct: bool) -> Fit {
        let (given, by_value) = (given.decayed(), |rank| Fit::Ranked(rank, None));
        match (&given.ty, &wanted.ty) {
            (Type::Record(a), Type::Record(b)) if a == b => by_value(Rank::Exact),
            (_, &Type::Record(class)) if may_construct => self.converting_fit(arg, class),
            (Type::Record(_), Type::Pointer(target)) if matches!(**target, Type::Function(_)) => {
                Fit::Unknown
            }
            (Type::Record(_), _) | (_, Type::Record(_)) => Fit::Never,
            (Type::Int(_), Type::Int(_)) if given.is_enum() && given.ty != Type::INT => {
                Fit::Unknown
            }
            (a, b) if a.is_arithmetic() && b.is_arithmetic() => {
                by_value(arithmetic_rank(&given, b))
            }
            (Type::Pointer(_), Type::Bool) => by_value(Rank::ToBool),
            (Type::Pointer(_), Type::Pointer(_)) => pointer_fit(arg, &given, wanted),
            (Type::Int(_), Type::Pointer(_))
                if matches!(arg.without_casts().kind, ExprKind::Int(0) | ExprKind::Named(..)) =>
            {
                Fit::Unknown
            }
            _ => Fit::Never,
        }
    }

    /// Whether a constructor of `class` takes this one argument.
    fn converting_fit(&self, arg: &Expr, class: RecordId) -> Fit {
        if self.shared.cxx.library.values().contains(&class) {
            return if arg.ty.is_arithmetic() && self.vector_element(class).is_some() {
                Fit::Never
            } else {
                Fit::Unknown
            };
        }
        let constructors =
            self.methods_named(class, CONSTRUCTOR).into_iter().map(|it| self.callable(it));
        let fits =
            constructors.filter(|it| !it.is_explicit).filter_map(|it| match &it.params[..] {
                _ if it.template.is_some() => Some(Fit::Unknown),
                [first, ..] if it.defaults[1..].iter().all(Option::is_some) => {
                    Some(self.fit(arg, first, false))
                }
                _ => None,
            });
        match fits.filter(|it| *it != Fit::Never).collect_vec()[..] {
            [] => Fit::Never,
            [Fit::Ranked(..)] => Fit::Ranked(Rank::Constructed, None),
            _ => Fit::Unknown,
        }
    }

    /// Calls a chosen function. `object` is dropped if it takes none.
    pub(super) fn invoke(
        &mut self,
        id: CallableId,
        object: Option<Expr>,
        mut args: Vec<Expr>,
        extent: Extent,
    ) -> Expr {
        let (callable, implied) = (self.callable(id).clone(), unwritten(extent.span));
        if let Some(value) = self.constant_call(&callable, &args) {
            return Expr { extent, ..value };
        }
        let function = self.function_of(id);
        let is_duplicated =
            self.shared.symbols.overloads.contains_key(&function) && callable.body.is_none();
        if is_duplicated || callable.object.is_some() && object.is_none() {
            return self.unresolved(
                &callable.name,
                object.into_iter().chain(args).collect(),
                extent,
            );
        }
        let omitted = callable.defaults.iter().skip(args.len()).flatten();
        args.extend(
            omitted.map(|it| self.default_argument(it, callable.space, implied)).collect_vec(),
        );
        let this = self.passed_captures(&callable, implied).unwrap_or_else(|| {
            let object = callable.object.as_ref().zip(object);
            object.map(|(ty, it)| self.bind_reference(it, &ty.ty)).into_iter().collect()
        });
        let passed = args.into_iter().enumerate().map(|(at, arg)| match callable.params.get(at) {
            Some(param) if param.is_reference => self.bind_reference(arg, &param.ty),
            Some(param) => self.assigned(arg, &param.ty),
            None => {
                let value = self.decay(arg);
                self.promote_argument(value)
            }
        });
        let passed = this.into_iter().chain(passed).collect();
        let callee = self.function_expr(function, implied);
        let call =
            self.node(ExprKind::Call(Box::new(callee), passed), callable.result.ty.clone(), extent);
        let call = self.marked(call, callable.result.clone());
        if callable.result.is_reference {
            self.deref(Expr { extent: implied, ..call }, extent)
        } else {
            call
        }
    }

    /// Only a constant means at the call what it meant in the declaration.
    fn default_argument(&mut self, written: &ast::Expr, space: super::SpaceId, at: Extent) -> Expr {
        let value =
            self.in_space(space, |typer| typer.sealed(|typer| typer.constant_expr(written)));
        let is_constant = !Node::Expr(&value)
            .any_expr(|it| matches!(it.kind, ExprKind::Var(_) | ExprKind::Call(..)));
        if is_constant {
            self.rely_on(&value);
            return Expr { extent: at, ..value };
        }
        self.opaque_call("this default argument", vec![value], at)
    }

    /// Types code that is not written where it runs.
    pub(super) fn sealed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.unit.cxx.is_sealed, true);
        let outcome = work(self);
        self.unit.cxx.is_sealed = before;
        outcome
    }
}

pub fn functions_in(bindings: Vec<&Binding>) -> Vec<CallableId> {
    let sets = bindings.into_iter().filter_map(|it| match it {
        Binding::Functions(set) => Some(set),
        _ => None,
    });
    sets.flatten().copied().collect()
}

/// Whether several of C++'s types are this one.
pub fn is_blurred(ty: &Type) -> bool {
    matches!(ty, Type::Int(IntType { bytes: 1 | 8, .. })) || ty.element().is_some_and(is_blurred)
}

/// A `const` that a reference adds counts only against another reference.
fn compare(a: Fit, b: Fit) -> Ordering {
    let (Fit::Ranked(a, a_binds), Fit::Ranked(b, b_binds)) = (a, b) else { return Ordering::Equal };
    match (a_binds, b_binds) {
        _ if a.max(b) > Rank::Qualified && a != b => a.cmp(&b),
        (Some(a_rvalue), Some(b_rvalue)) => b_rvalue.cmp(&a_rvalue).then(a.cmp(&b)),
        (None, None) => a.cmp(&b),
        _ => Ordering::Equal,
    }
}

fn arithmetic_rank(given: &Qualified, wanted: &Type) -> Rank {
    match (&given.ty, wanted) {
        (a, b) if a == b && given.is_enum() => Rank::Promoted,
        (a, b) if a == b => Rank::Exact,
        (Type::Bool | Type::Int(IntType { bytes: ..4, .. }), Type::Int(IntType::INT))
        | (Type::Float(FloatType::Float), Type::Float(FloatType::Double)) => Rank::Promoted,
        _ => Rank::Converted,
    }
}

fn pointer_fit(arg: &Expr, given: &Qualified, wanted: &Qualified) -> Fit {
    let (has, wants) = (given.marks, wanted.marks);
    let rank = match wanted.ty.element() {
        // Compilers let a literal lose its `const`.
        _ if matches!(arg.kind, ExprKind::String(_)) && wants.consts == 0 => return Fit::Unknown,
        _ if has.is_iterator != wants.is_iterator || has.consts & !wants.consts & 1 != 0 => {
            return Fit::Never;
        }
        _ if matches!(arg.without_casts().kind, ExprKind::Int(0) | ExprKind::Named(..)) => {
            return Fit::Unknown;
        }
        _ if has.enumerators != wants.enumerators => return Fit::Unknown,
        _ if compatible(&given.ty, &wanted.ty) && has.consts == wants.consts => Rank::Exact,
        _ if compatible(&given.ty, &wanted.ty) => Rank::Qualified,
        Some(Type::Void) => Rank::Converted,
        _ => return Fit::Never,
    };
    Fit::Ranked(rank, None)
}
