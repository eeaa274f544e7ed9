//! Finds questions that tell apart the instances of a function in a template.
//!
//! Text that is put into the template cannot spell their arguments, which may be declared after
//! it. So it asks about its parameters. If no question separates two instances, it takes no text.

use itertools::Itertools;

use super::bases::template_of;
use super::types::is_closure;
use crate::front::sema::{Shared, Typer};
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TemplateArgument, TypeKind};
use crate::ir::*;
use crate::source::Span;

const DEPTH_LIMIT: usize = 3;

/// One instance of a written function.
pub struct Lowered {
    symbol: String,
    /// The parameters of the templates around it, and the types of its own.
    arguments: Vec<(Name, Argument)>,
    /// Those of all units.
    functions: Vec<FunctionId>,
}

enum Argument {
    Value(i128),
    /// A type and those that it is built from, as far as the compiler's are certain to be the same.
    Type(Vec<Level>),
}

struct Level {
    form: Form,
    is_const: bool,
    size: Option<u64>,
}

#[derive(PartialEq)]
enum Form {
    Arithmetic(Type),
    Named(Name),
    Closure(RecordId),
    Enum,
    /// A pointer, or an instance of a class template.
    Composite,
}

impl<'t> Typer<'_, 't> {
    /// Whether the function is written in a template.
    pub(super) fn note_instance(
        &mut self,
        id: FunctionId,
        written: Cursor<'t>,
        body: Span,
    ) -> bool {
        let functions = std::iter::once(written)
            .chain(written.parents().filter(|it| it.is_function()))
            .collect_vec();
        let is_instance = |it: &Cursor| {
            template_of(*it).is_some_and(|template| template.is_declared_at(*it))
                || it.pattern().is_some() && it.parent().is_some_and(is_closure)
        };
        if !functions.iter().any(is_instance) {
            return false;
        }
        self.function_mut(id).is_templated = true;
        let outermost = functions.last().map(|it| it.symbol()).unwrap_or_default();
        let symbol =
            functions.iter().rev().skip(1).fold(outermost, |all, it| all + &it.ty().spelling());
        let named = functions.iter().flat_map(|&it| template_arguments(it)).collect_vec();
        let typed =
            written.arguments().into_iter().zip(written.ty().parameters()).filter(|(it, _)| {
                !it.name().is_empty()
                    && !it.text()[1].windows(3).any(|it| it == b"...")
                    && it.ty().kind() != TypeKind::Array
            });
        let typed = typed.map(|(it, ty)| {
            (
                format!("__typeof__({})", it.name()),
                TemplateArgument::Type(if ty.is_reference() { ty.referred() } else { it.ty() }),
            )
        });
        let arguments = named
            .into_iter()
            .chain(typed)
            .filter_map(|(name, it)| Some((name.into(), self.instance_argument(it)?)));
        let arguments = arguments.collect();
        let all = self.shared.cxx.instances.entry(body).or_default();
        match all.iter_mut().find(|it| it.symbol == symbol) {
            Some(known) => known.functions.push(id),
            None => all.push(Lowered { symbol, arguments, functions: vec![id] }),
        }
        true
    }

    fn instance_argument(&mut self, argument: TemplateArgument<'t>) -> Option<Argument> {
        let ty = match argument {
            TemplateArgument::Int(value) => return Some(Argument::Value(value)),
            TemplateArgument::Type(ty) => ty,
            TemplateArgument::Other => return None,
        };
        let below = |ty: &CxxType<'t>| match ty.class().map(Cursor::template_arguments) {
            Some(all) if all.iter().all(|it| matches!(it, TemplateArgument::Type(_))) => {
                ty.type_arguments().first().copied()
            }
            _ => ty.element().filter(|_| ty.kind() == TypeKind::Pointer),
        };
        let levels = std::iter::successors(Some(ty), below).take(DEPTH_LIMIT).map_while(|ty| {
            let form = match (ty.kind(), ty.class()) {
                (TypeKind::Enum, _) => Form::Enum,
                (_, Some(class)) if is_closure(class) => Form::Closure(self.record_for(class)),
                (_, Some(class)) if class.pattern().is_none() && !class.is_anonymous() => {
                    Form::Named(class.name().into())
                }
                (TypeKind::Class | TypeKind::Pointer, _) => Form::Composite,
                _ => Form::Arithmetic(Some(self.type_for(ty)).filter(Type::is_arithmetic)?),
            };
            let size = ty.size().filter(|_| !matches!(form, Form::Closure(_)));
            Some(Level { form, is_const: ty.is_const(), size })
        });
        Some(Argument::Type(levels.collect()))
    }
}

/// The arguments of a function and of its class, by the names that its definition gives them.
fn template_arguments(function: Cursor<'_>) -> Vec<(String, TemplateArgument<'_>)> {
    let names = |template: Option<Cursor>| {
        let parameters = template
            .into_iter()
            .flat_map(Cursor::children)
            .filter(|it| it.kind() == Kind::TemplateParameter);
        parameters.map(Cursor::name).collect_vec()
    };
    let (mut own_names, own) = (names(template_of(function)), function.template_arguments());
    let outer_names = own_names.split_off(own.len().min(own_names.len()));
    let mut all = own_names.into_iter().zip(own).collect_vec();
    let classes = function.parents().take_while(|it| it.is_class());
    let instances =
        classes.filter(|it| template_of(*it).is_some_and(|it| it.kind() == Kind::ClassTemplate));
    for class in instances {
        let arguments = class.template_arguments();
        let names =
            if outer_names.is_empty() { names(template_of(class)) } else { outer_names.clone() };
        all.extend(
            names
                .iter()
                .cloned()
                .zip(arguments.iter().copied())
                .filter(|_| names.len() == arguments.len()),
        );
    }
    all.retain(|it| !it.0.is_empty() && !it.0.starts_with("auto") && !it.0.contains(':'));
    all
}

impl Shared<'_> {
    pub(in crate::front::sema) fn tell_instances_apart(&mut self) {
        for (body, instances) in std::mem::take(&mut self.cxx.instances) {
            if instances.len() < 2 || self.cxx.sealed.iter().any(|it| it.contains(body)) {
                continue;
            }
            let Some(all) = self.answers(&instances) else {
                self.cxx.sealed.insert(body);
                continue;
            };
            for (ordinal, (lowered, answers)) in instances.iter().zip(all).enumerate() {
                let instance = Instance { answers, ordinal, count: instances.len() };
                for function in &lowered.functions {
                    self.program.functions[function.0 as usize].instance = Some(instance.clone());
                }
            }
        }
    }

    fn answers(&self, instances: &[Lowered]) -> Option<Vec<Vec<(Question, bool)>>> {
        // A question must compile for every instance.
        let is_valid = |question: &Question| {
            let first = Question { depth: 0, ..question.clone() };
            instances
                .iter()
                .all(|it| self.answer(&first, it).is_some() || self.answer(question, it).is_some())
        };
        let arguments = instances.iter().flat_map(|it| &it.arguments);
        let questions = arguments
            .flat_map(|(name, it)| self.questions(name, it))
            .filter(is_valid)
            .collect_vec();
        let of_one = |own: &Lowered| {
            let answered = questions.iter().filter_map(|it| Some((it, self.answer(it, own)?)));
            let answered = answered.sorted_by_key(|it| !it.1).collect_vec();
            let mut chosen = Vec::new();
            for other in instances.iter().filter(|it| it.symbol != own.symbol) {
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
        let levels = match argument {
            Argument::Value(value) => return vec![ask(0, Property::Equals(*value))],
            Argument::Type(levels) => levels,
        };
        let mut questions = Vec::new();
        for (depth, level) in levels.iter().enumerate() {
            let own = match &level.form {
                Form::Arithmetic(ty) => Some(Property::Is(ty.clone())),
                Form::Named(name) => Some(Property::IsNamed(name.clone())),
                Form::Closure(id) => self.cxx.tags.get(id).copied().map(Property::IsLambda),
                Form::Enum | Form::Composite => None,
            };
            questions.extend(own.into_iter().chain([Property::IsConst]).map(|it| ask(depth, it)));
        }
        questions
            .extend(levels.first().and_then(|it| it.size).map(|it| ask(0, Property::HasSize(it))));
        questions
    }

    /// What the compiler will say, if that is certain.
    fn answer(&self, question: &Question, instance: &Lowered) -> Option<bool> {
        let (_, argument) = instance.arguments.iter().find(|it| it.0 == question.parameter)?;
        let Level { form, is_const, size } = match argument {
            Argument::Value(value) => return Some(question.property == Property::Equals(*value)),
            Argument::Type(levels) => levels.get(question.depth)?,
        };
        match (&question.property, form) {
            (Property::IsConst, _) => Some(*is_const),
            (Property::Is(wanted), _) => Some(*form == Form::Arithmetic(wanted.clone())),
            (Property::IsNamed(_), Form::Enum) | (Property::Equals(_), _) => None,
            (Property::IsNamed(name), _) => Some(*form == Form::Named(name.clone())),
            (Property::IsLambda(asked), Form::Closure(id)) => {
                Some(self.cxx.tags.get(id) == Some(asked))
            }
            (Property::IsLambda(_), _) => Some(false),
            (Property::HasSize(wanted), _) => Some((*size)? == *wanted),
        }
    }
}
