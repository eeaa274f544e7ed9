//! `<random>` converts from its own source. Two of its functions need help for that.

use super::calls::{Attempt, Call};
use super::library::is_standard;
use super::objects::Source;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, Kind, Value};
use crate::ir::*;

/// The digits of a `float` and of a `double`.
const PRECISIONS: [u32; 2] = [24, 53];

impl<'t> Typer<'_, 't> {
    /// `uniform_int_distribution` calls itself until its engine's range suffices, which is soon.
    pub(super) fn recursive_distribution(&mut self, call: Call<'t>) -> Attempt<'t> {
        let frame = &self.unit.cxx.frame;
        let is_it = |it: &Cursor| {
            call.function.definition() == Some(*it)
                && it.parent().is_some_and(|it| it.name() == "uniform_int_distribution")
        };
        let (written, round) = (frame.definition.filter(is_it), frame.round + 1);
        let range = written.and_then(|it| local_value(it, "__urngrange"));
        let (Some(written), Some(Value::Int(range @ 1..))) = (written, range) else {
            return Err(Box::new(call));
        };
        let result = call.function.ty().result();
        if u64::from((range + 1).ilog2() * round) >= 8 * result.size().unwrap_or(8) {
            let ty = self.type_for(result);
            return Ok(self.zero(&ty, call.span));
        }
        match self.copy_from_source(written, call.span, round) {
            Some((id, nodes)) => {
                self.unit.cxx.frame.callee_nodes += nodes;
                Ok(self.invoke(id, call))
            }
            None => Err(Box::new(call)),
        }
    }

    /// `generate_canonical` keeps its engine's range in a `long double`. Gives that range, if a
    /// `double` in its place changes no bit of the result.
    pub(super) fn canonical_range(&mut self, function: Cursor<'t>) -> Option<f64> {
        (function.name() == "generate_canonical" && is_standard(function)).then_some(())?;
        let Value::Float(range) = local_value(function, "__r")? else { return None };
        let bits = (range as u128).checked_ilog2().filter(|it| *it > 1)?;
        // Any other range must be multiplied only by itself, and exactly in 64 bits.
        let is_exact =
            (range as u128).is_power_of_two() && range != 0.0 || (27..32).contains(&bits);
        // The library's logarithm may fall just short of a whole number, though not for 24.
        let is_stable =
            bits == 24 || PRECISIONS.iter().all(|it| it.div_ceil(bits) == it.div_ceil(bits - 1));
        let is_usual = matches!(
            function.template_arguments()[..],
            [_, crate::front::syntax::clang::TemplateArgument::Int(24 | 53), _]
        );
        (is_exact && is_stable && is_usual && function.ty().result().size() <= Some(8))
            .then_some(range)
    }

    /// The value of one of that function's constants.
    pub(super) fn canonical_constant(&mut self, variable: Cursor<'t>) -> Option<Source<'t>> {
        let (range, implied) =
            (self.unit.cxx.frame.canonical_range?, unwritten(self.nearest_span()));
        let value = match &*variable.name() {
            "__r" => {
                let digits = format!("{range:?}").into();
                self.node(ExprKind::Float { value: range, digits }, Type::DOUBLE, implied)
            }
            "__log2r" => {
                self.node(ExprKind::Int((range as u128).ilog2().into()), Type::SIZE, implied)
            }
            _ => return None,
        };
        Some(Source::Init(Init::Value(value)))
    }
}

fn local_value(function: Cursor, name: &str) -> Option<Value> {
    let mut found = None;
    function.walk(|part, _| {
        found = found.or((part.kind() == Kind::Variable && part.name() == name).then_some(part));
        found.is_none()
    });
    found?.initializer()?.value()
}
