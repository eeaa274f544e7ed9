//! Finds questions that tell apart the instances of a function in a template.
//!
//! Text that is put into the template cannot spell their arguments, which may be declared after
//! it. So it asks about its parameters. If no question separates two instances, it takes no text.

use itertools::Itertools;

use super::Argument;
use crate::sema::Shared;
use crate::sema::ir::*;
use crate::sema::types::Qualified;

const DEPTH_LIMIT: usize = 3;

/// One instance of a written function.
pub struct Typed {
    pub name: Name,
    /// The parameters of the templates around it.
    pub arguments: Vec<(Name, Argument)>,
    /// Those of all units, and the lambdas in them.
    pub functions: Vec<FunctionId>,
}

impl Shared<'_> {
    pub(in crate::sema) fn tell_instances_apart(&mut self) {
        for (body, instances) in std::mem::take(&mut self.cxx.typed_for) {
            if instances.len() < 2 || self.cxx.sealed.iter().any(|it| it.contains(body)) {
                continue;
            }
            let Some(all) = self.answers(&instances) else {
                self.cxx.sealed.insert(body);
                continue;
            };
            for (ordinal, (typed, answers)) in instances.iter().zip(all).enumerate() {
                let instance = Instance { answers, ordinal, count: instances.len() };
                for function in &typed.functions {
                    self.program.functions[function.0 as usize].instance = Some(instance.clone());
                }
            }
        }
    }

    fn answers(&self, instances: &[Typed]) -> Option<Vec<Vec<(Question, bool)>>> {
        let arguments = || instances.iter().flat_map(|it| &it.arguments);
        // What is declared with such a type is another thing in each instance.
        if arguments().any(|it| it.1.as_type().is_some_and(|ty| ty.is_reference)) {
            return None;
        }
        // `sizeof` must compile for every instance.
        let is_sized = |question: &Question| {
            !matches!(question.property, Property::HasSize(_))
                || instances.iter().all(|it| self.answer(question, it).is_some())
        };
        let questions = arguments().flat_map(|(name, it)| self.questions(name, it));
        let questions = questions.filter(is_sized).collect_vec();
        let of_one = |own: &Typed| {
            let answered = questions.iter().filter_map(|it| Some((it, self.answer(it, own)?)));
            let answered = answered.sorted_by_key(|it| !it.1).collect_vec();
            let mut chosen = Vec::new();
            for other in instances.iter().filter(|it| it.name != own.name) {
                let separates = |it: &(&Question, bool)| self.answer(it.0, other) == Some(!it.1);
                if !chosen.iter().any(separates) {
                    chosen.push(answered.iter().copied().find(separates)?);
                }
            }
            Some(chosen.into_iter().map(|(question, holds)| (question.clone(), holds)).collect())
        };
        instances.iter().map(of_one).collect()
    }

    /// Questions to which an argument may answer yes.
    fn questions(&self, parameter: &Name, argument: &Argument) -> Vec<Question> {
        let ask = |depth, property| Question { parameter: parameter.clone(), depth, property };
        let ty = match argument {
            Argument::Value(value) => return vec![ask(0, Property::Equals(*value))],
            Argument::Type(ty) => ty,
        };
        let mut questions = Vec::new();
        for (depth, level) in self.levels(ty).enumerate() {
            let own = match level.ty {
                Type::Record(id) => match self.cxx.closures.get(&id) {
                    Some(place) => place.map(Property::IsLambda),
                    None => self.plain_name(id).cloned().map(Property::IsNamed),
                },
                _ => level.ty.is_arithmetic().then(|| Property::Is(level.ty.clone())),
            };
            questions.extend(own.into_iter().chain([Property::IsConst]).map(|it| ask(depth, it)));
        }
        questions.extend(self.program.size_of(&ty.ty).map(|it| ask(0, Property::HasSize(it))));
        questions
    }

    /// What the compiler will say, if that is certain.
    fn answer(&self, question: &Question, instance: &Typed) -> Option<bool> {
        let (_, argument) = instance.arguments.iter().find(|it| it.0 == question.parameter)?;
        let ty = match argument {
            Argument::Value(value) => return Some(question.property == Property::Equals(*value)),
            Argument::Type(ty) => self.levels(ty).nth(question.depth)?,
        };
        match (&question.property, &ty.ty) {
            (_, Type::Unknown(_) | Type::Array(..) | Type::Function(_)) => None,
            (Property::IsConst, _) => Some(ty.is_const),
            (Property::Is(wanted), _) => Some(ty.ty == *wanted && !ty.is_enum()),
            (Property::IsNamed(name), &Type::Record(id)) => Some(self.plain_name(id) == Some(name)),
            (Property::IsNamed(_), _) => (!ty.is_enum()).then_some(false),
            (Property::IsLambda(asked), _) => Some(self.tag(&ty.ty) == Some(asked.start)),
            (Property::HasSize(_), Type::Record(id)) if self.cxx.closures.contains_key(id) => None,
            (Property::HasSize(size), _) => Some(self.program.size_of(&ty.ty)? == *size),
            (Property::Equals(_), _) => None,
        }
    }

    fn tag(&self, ty: &Type) -> Option<u32> {
        let Type::Record(id) = ty else { return None };
        Some((*self.cxx.closures.get(id)?)?.start)
    }

    fn plain_name(&self, id: RecordId) -> Option<&Name> {
        let is_plain =
            !self.cxx.instances.contains_key(&id) && !self.cxx.closures.contains_key(&id);
        self.program[id].name.as_ref().filter(|_| is_plain)
    }

    /// A type and those that it is built from, as far as the compiler's are certain to be the same.
    fn levels(&self, ty: &Qualified) -> impl Iterator<Item = Qualified> {
        let below = |ty: &Qualified| match &ty.ty {
            Type::Pointer(_) if !ty.marks.is_iterator => Some(ty.target()),
            Type::Record(id) => {
                let arguments = self.cxx.instances.get(id)?.1.iter().map(Argument::as_type);
                arguments.collect::<Option<Vec<_>>>()?.first().copied().cloned()
            }
            _ => None,
        };
        std::iter::successors(Some(ty.clone()), below).take(DEPTH_LIMIT)
    }
}
