//! Spells the test for one instance of a template.

use itertools::Itertools;

use super::Purpose;
use super::insert::Inserter;
use crate::ir::{FloatType, Instance, Property, Question, Type};

/// Gives a tag to each lambda that the test asks about.
pub fn prepare(instance: &Instance, inserter: &mut Inserter) {
    for (question, _) in &instance.answers {
        if let Property::IsLambda(span) = question.property {
            let texts = (format!("omp2gpu_tagged<{}>(", span.start), ")".into());
            inserter.surround(span, texts, Purpose::Support);
        }
    }
}

pub fn test(instance: &Instance) -> String {
    instance.answers.iter().map(|(question, holds)| answer(question, *holds)).join(" && ")
}

/// `expression` in that instance. In the others it is 0, and need not even be valid.
pub fn only_in(instance: &Instance, expression: &str) -> String {
    format!("OMP2GPU_ONLY_IF({}, {expression})", test(instance))
}

fn answer(Question { parameter, depth, property }: &Question, holds: bool) -> String {
    let subject = format!("{}{parameter}{}", "OMP2GPU_ELEMENT(".repeat(*depth), ")".repeat(*depth));
    let (not, relation) = if holds { ("", "==") } else { ("!", "!=") };
    match property {
        Property::Equals(value) => format!("(long){subject} {relation} {}", *value as i64),
        Property::HasSize(size) => format!("sizeof({subject}) {relation} {size}"),
        Property::Is(ty) => format!("{not}OMP2GPU_IS({subject}, {})", arithmetic(ty)),
        Property::IsNamed(name) => format!("{not}OMP2GPU_IS_NAMED({subject}, {name})"),
        Property::IsLambda(span) => format!("OMP2GPU_TAG({subject}) {relation} {}", span.start),
        Property::IsConst => format!("{not}OMP2GPU_IS_CONST({subject})"),
    }
}

fn arithmetic(ty: &Type) -> &'static str {
    match ty {
        Type::Int(int) => super::text::scalar_type(&crate::kernel::ir::Ty::Int(*int)),
        Type::Float(FloatType::Float) => "float",
        Type::Float(FloatType::Double) => "double",
        Type::Float(FloatType::LongDouble) => "long double",
        _ => "bool",
    }
}
