//! C's complex types are structs here, and their operators calls into `system/complex.c`.

use crate::front::sema::scope::Binding;
use crate::front::sema::types::unknown;
use crate::front::sema::{Typer, unwritten};
use crate::ir::*;

impl Typer<'_, '_> {
    pub(in crate::front::sema) fn complex_type(&mut self, part: FloatType) -> Type {
        let name = format!("__omp2gpu_complex{}", suffix(part));
        match self.import(&name, self.unit_start()) {
            Some(Binding::Type(named)) => named.ty,
            _ => unknown("_Complex"),
        }
    }

    /// The type of both parts, if `ty` is complex.
    pub(in crate::front::sema) fn complex_part(&self, ty: &Type) -> Option<FloatType> {
        let Type::Record(id) = ty else { return None };
        let record = Some(&self.program()[*id]).filter(|it| it.kind == RecordKind::Complex)?;
        if let Type::Float(part) = record.fields.first()?.ty { Some(part) } else { None }
    }

    /// The type of the parts in which two numbers meet, if one of them is complex.
    pub(super) fn common_part(&self, a: &Type, b: &Type) -> Option<FloatType> {
        self.complex_part(a).or(self.complex_part(b))?;
        let part = |ty: &Type| match ty {
            Type::Float(part) => Some(*part),
            Type::Bool | Type::Int(_) => Some(FloatType::Float),
            _ => self.complex_part(ty),
        };
        Some(part(a)?.max(part(b)?)).filter(|part| *part != FloatType::LongDouble)
    }

    /// A literal such as `1.0iF`, of which this is the real number.
    pub(super) fn imaginary(&mut self, value: Expr) -> Option<Expr> {
        let Type::Float(part) = value.ty else { return None };
        let (extent, zero) = (value.extent, self.plain_zero(value.extent));
        self.complex_call("__omp2gpu_cmake", part, vec![zero, value], extent)
    }

    /// For types of which [`Self::common_part`] knows.
    pub(super) fn complex_conversion(&mut self, value: Expr, to: &Type) -> Option<Expr> {
        let extent = value.extent;
        let (name, part, args) = match (self.complex_part(&value.ty), self.complex_part(to)) {
            (None, Some(part)) => ("__omp2gpu_cmake", part, vec![value, self.plain_zero(extent)]),
            (Some(FloatType::Double), Some(part)) => ("__omp2gpu_cfrom_double", part, vec![value]),
            (Some(part), Some(_)) => ("__omp2gpu_cto_double", part, vec![value]),
            (Some(_), None) if *to == Type::Bool => {
                let zero = self.plain_zero(extent);
                let test = self.complex_binary(BinaryOp::Ne, [value, zero], extent)?;
                return Some(self.convert(test, to));
            }
            (part, None) => ("creal", part?, vec![value]),
        };
        let call = self.complex_call(name, part, args, extent)?;
        Some(self.convert(call, to))
    }

    pub(super) fn complex_unary(&mut self, symbol: &str, z: Expr, extent: Extent) -> Option<Expr> {
        let name = match symbol {
            "+" => return Some(Expr { extent, ..z }),
            "!" => {
                let zero = self.plain_zero(extent);
                return self.complex_binary(BinaryOp::Eq, [z, zero], extent);
            }
            "-" => "__omp2gpu_cnegate",
            _ => "conj",
        };
        self.complex_call(name, self.complex_part(&z.ty)?, vec![z], extent)
    }

    pub(super) fn complex_binary(
        &mut self,
        op: BinaryOp,
        [a, b]: [Expr; 2],
        extent: Extent,
    ) -> Option<Expr> {
        let part = self.common_part(&a.ty, &b.ty)?;
        let word = match op {
            BinaryOp::Add => "add",
            BinaryOp::Sub => "sub",
            BinaryOp::Mul => "mul",
            BinaryOp::Div => "div",
            BinaryOp::Eq => return self.complex_call("__omp2gpu_cequal", part, vec![a, b], extent),
            BinaryOp::Ne => {
                let is_equal = self.complex_binary(BinaryOp::Eq, [a, b], unwritten(extent.span))?;
                return Some(self.unary("!", is_equal, extent));
            }
            _ => return None,
        };
        let name = match (a.ty.is_arithmetic(), b.ty.is_arithmetic()) {
            (true, _) => format!("__omp2gpu_creal_{word}"),
            (_, true) => format!("__omp2gpu_c{word}_real"),
            _ => format!("__omp2gpu_c{word}"),
        };
        self.complex_call(&name, part, vec![a, b], extent)
    }

    /// What `reduction(+ : z)` stands for: a sum of each part.
    pub(in crate::front::sema) fn complex_sum(
        &mut self,
        name: Name,
        item: &Expr,
    ) -> DeclaredReduction {
        let (ty, extent) = (item.ty.innermost().clone(), unwritten(item.span()));
        let [omp_out, omp_in, omp_priv, omp_orig] = ["omp_out", "omp_in", "omp_priv", "omp_orig"]
            .map(|it| {
                self.new_var(it.into(), &ty.clone().into(), Storage::Placeholder, extent.span)
            });
        let [re, im] = ["re", "im"].map(|part| {
            let [sum, term] = [omp_out, omp_in].map(|var| {
                let whole = self.var_expr(var, extent);
                self.member_of(whole, part, extent)
            });
            Box::new(self.assign("+=", sum, term, extent))
        });
        let part = im.ty.clone();
        let combiner = self.node(ExprKind::Comma(re, im), part, extent);
        let initializer = Initializer::Zero;
        DeclaredReduction { name, omp_out, omp_in, combiner, omp_priv, omp_orig, initializer }
    }

    fn complex_call(
        &mut self,
        name: &str,
        part: FloatType,
        args: Vec<Expr>,
        extent: Extent,
    ) -> Option<Expr> {
        self.system_call(&format!("{name}{}", suffix(part)), args, extent)
    }

    fn plain_zero(&mut self, at: Extent) -> Expr {
        self.node(ExprKind::Int(0), Type::INT, unwritten(at.span))
    }
}

fn suffix(part: FloatType) -> &'static str {
    match part {
        FloatType::Float => "f",
        FloatType::Double => "",
        FloatType::LongDouble => "l",
    }
}
