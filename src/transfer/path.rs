//! Turns an address back into the subscripts and members by which the program would name it.

use itertools::Itertools;

use super::scope::Scope;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Setting, evaluate};
use crate::ir::{Field, Length, Name, Node, Program, RecordId, Type, VarId};

/// A place, as a variable with subscripts and members.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub var: VarId,
    pub steps: Vec<Step>,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Of an array or of a pointer.
    Index(Poly),
    Member(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pointer {
    /// The address of this place.
    To(Path),
    /// So many bytes past that address, as a pointer to `char`.
    Bytes(Path, Poly),
}

pub(super) struct Finder<'a, 'p> {
    pub facts: &'a Facts<'p>,
    pub scope: &'a Scope<'p>,
}

impl Path {
    pub(super) fn then(&self, step: Option<Step>, ty: &Type) -> Path {
        let steps = self.steps.iter().cloned().chain(step).collect();
        Path { var: self.var, steps, ty: ty.clone() }
    }
}

impl Finder<'_, '_> {
    /// The outermost place that is `wanted` and lies `offset` bytes past the start of `start`.
    pub fn find(
        &self,
        start: &Path,
        offset: &Poly,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<Path> {
        let mut start = start.clone();
        let mut offset = offset.clone();
        if let Some(Step::Index(index)) = start.steps.last_mut() {
            let (whole, rest) = divide(&offset, &self.size_of(&start.ty)?);
            (*index, offset) = (&*index + &whole, rest);
        }
        match &start.ty {
            Type::Array(element, _) => {
                self.find(&start.then(Some(Step::Index(Poly::default())), element), &offset, wanted)
            }
            ty if offset.is_zero() && wanted(ty) => Some(start),
            Type::Record(record) => self
                .find_member(&start, *record, &offset, wanted)
                .or_else(|| self.find_by_getter(&start, *record, &offset, wanted)),
            Type::Void
            | Type::Bool
            | Type::Int(_)
            | Type::Float(_)
            | Type::Pointer(_)
            | Type::Function(_)
            | Type::Unknown(_) => None,
        }
    }

    fn find_member(
        &self,
        start: &Path,
        record: RecordId,
        offset: &Poly,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<Path> {
        // Named constants may make up most of the offset, as in `cells[N - 1]`.
        let guesses = [offset.with_constants_folded().constant_term(), offset.constant_term()];
        let fields = self.facts.program[record].fields.iter().enumerate().rev();
        let mut fields =
            guesses.into_iter().dedup().cartesian_product(fields).filter(|(at, (index, field))| {
                !field.is_bit_field
                    && i128::from(field.offset) <= *at
                    && self.scope.names_field(record, *index)
            });
        fields.find_map(|(at, (_, field))| {
            let rest = offset + -i128::from(field.offset);
            let size = self.facts.program.size_of(&field.ty);
            let member = start.then(field.name.clone().map(Step::Member), &field.ty);
            let is_inside = size.is_none_or(|size| at < i128::from(field.offset + size));
            // An anonymous member has no name to stop at.
            match (&field.name, &field.ty) {
                (Some(_), _) if is_inside => self.find(&member, &rest, wanted),
                (None, Type::Record(inner)) if !self.hides_member(record, *inner) => {
                    self.find_member(start, *inner, &rest, wanted)
                }
                _ => None,
            }
        })
    }

    /// A base's functions are left out, since the derived class may hide them.
    fn find_by_getter(
        &self,
        start: &Path,
        record: RecordId,
        offset: &Poly,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<Path> {
        let is_there =
            |it: &&Field| offset.as_constant() == Some(it.offset.into()) && wanted(&it.ty);
        let field = self.facts.program[record].fields.iter().find(is_there)?;
        let getter = self.scope.getter_of(record, field)?;
        Some(start.then(Some(Step::Member(getter.clone())), &field.ty))
    }

    /// Whether a member of a base goes by a name that means something else in the derived class.
    fn hides_member(&self, derived: RecordId, base: RecordId) -> bool {
        fn names(program: &Program, record: RecordId) -> Vec<&Name> {
            let each =
                program[record].fields.iter().flat_map(|field| match (&field.name, &field.ty) {
                    (None, &Type::Record(inner)) => names(program, inner),
                    (name, _) => Vec::from_iter(name),
                });
            each.collect()
        }
        let all = names(self.facts.program, derived);
        names(self.facts.program, base)
            .iter()
            .any(|name| all.iter().filter(|it| *it == name).count() > 1)
    }

    /// In the terms that symbolic evaluation uses; `None` if `sizeof` would not compile here.
    pub fn size_of(&self, ty: &Type) -> Option<Poly> {
        let count = match ty {
            Type::Array(
                _,
                Length::Fixed { spelled: Some(length), .. } | Length::Variable(length),
            ) => {
                let setting = Setting { probes: vec![(**length).clone()], ..Setting::default() };
                evaluate(self.facts, Node::Expr(length), &setting).probes.pop()?
            }
            Type::Array(_, Length::Fixed { value, .. }) => Poly::constant((*value).into()),
            Type::Record(record) if !self.scope.is_complete(*record) => return None,
            Type::Void
            | Type::Bool
            | Type::Int(_)
            | Type::Float(_)
            | Type::Pointer(_)
            | Type::Array(..)
            | Type::Record(_)
            | Type::Function(_)
            | Type::Unknown(_) => {
                return self.facts.program.size_of(ty).map(|size| Poly::constant(size.into()));
            }
        };
        Some(&count * &self.size_of(ty.element()?)?).filter(|size| !size.is_zero())
    }
}

/// Whole elements, and bytes left over of which the constant part is not negative.
fn divide(offset: &Poly, size: &Poly) -> (Poly, Poly) {
    let (whole, rest) = offset.long_division(size);
    match size.as_constant().filter(|&size| size > 0) {
        Some(size) => {
            let more = rest.constant_term().div_euclid(size);
            (&whole + more, &rest + -(more * size))
        }
        None if counts_from_end(&rest, size) => (&whole + -1, &rest + size),
        None => (whole, rest),
    }
}

/// Whether `rest` lies before its element, as it does when `u[i][n - 1]` is read as `u[i + 1][-1]`.
fn counts_from_end(rest: &Poly, size: &Poly) -> bool {
    let is_length = |atom| size.terms().any(|(atoms, _)| atoms.contains(atom));
    let lengths = rest.terms().filter(|(atoms, _)| atoms.iter().all(is_length));
    match lengths.max_by_key(|(atoms, _)| atoms.len()) {
        Some(([], _)) | None => !rest.is_zero() && rest.terms().all(|(_, by)| by < 0),
        Some((_, by)) => by < 0,
    }
}
