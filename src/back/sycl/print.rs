//! Writes a kernel as the function that gives its lambda to a command group. The lambda holds the
//! kernel's code, or calls a function that does.

use super::range::{ID, RangeLoop};
use super::reduction::{self, Reduction};
use super::{ITEM, shuffles, takes_item};
use crate::back::dialect::Dialect;
use crate::back::text::{self, BREAK, list};
use crate::kernel::ir::{
    Decl, Expr, Function, FunctionKind, Lambda, Param, Space, Stmt, Ty, prelude,
};

const ITEM_TYPE: &str = "sycl::nd_item<3>";

pub fn function(function: &Function, dialect: &Dialect) -> String {
    let printer = Printer { kernel: function, dialect };
    match (&function.kind, function.lambda) {
        (FunctionKind::Kernel, Some(lambda)) => printer.with_body(lambda),
        (FunctionKind::Kernel, None) => printer.with_call(),
        _ => dialect.c_function(function, takes_item(function).then_some((ITEM_TYPE, ITEM))),
    }
}

struct Printer<'a> {
    kernel: &'a Function,
    dialect: &'a Dialect,
}

impl Printer<'_> {
    fn with_body(&self, lambda: Lambda) -> String {
        let Printer { kernel, dialect } = self;
        let reductions = Reduction::all_of(kernel).filter(|_| lambda.reduces).unwrap_or_default();
        let range = RangeLoop::of(&kernel.body, lambda.reduces).filter(|_| lambda.over_range);
        let mut out = Vec::from_iter(kernel.comment.as_deref().map(text::comment));
        out.extend(self.opening(range.is_none()));
        let (range, item, number, mut body) = match range {
            Some(RangeLoop { count, body }) => {
                let range = format!("sycl::range<1>({})", dialect.expr(&count));
                (range, format!("sycl::id<1> {ID}"), Expr::name(ID).at(Expr::int(0)), body)
            }
            None => {
                let own = reduction::split(&kernel.body).filter(|_| lambda.reduces);
                let body = own.map_or(&kernel.body[..], |(before, _)| before).iter();
                let (item, number) = (format!("{ITEM_TYPE} {ITEM}"), prelude::THREAD_ID);
                ("nd_range".into(), item, Expr::name(number), body.map(in_accessor).collect())
            }
        };
        body.extend(combining(&reductions, number, body.last()));
        let reducers = reductions.iter().map(|it| format!("auto &{}", it.part("partials")));
        let params = list([item].into_iter().chain(reducers));
        // The library calls a lambda that reduces, and only a kernel can have the attribute.
        let is_restricted = kernel.params.iter().any(|it| it.restrict) && !lambda.reduces;
        let attribute = if is_restricted { " OMP2GPU_NO_ALIAS" } else { "" };
        let args = [range].into_iter().chain(reductions.iter().map(|it| self.reduction(it)));
        let args = list(args.chain([format!("[=]({params}){attribute} {{")]));
        out.push(text::wrap(&format!("cgh.parallel_for({args}"), 4));
        dialect.stmts(body.strip_prefix(&[Stmt::Blank]).unwrap_or(&body), 8, &mut out);
        out.extend(["    });".into(), "}".into()]);
        out.join("\n")
    }

    /// The function has `restrict` on any compiler, and gets its local memory as parameters.
    fn with_call(&self) -> String {
        let Printer { kernel, dialect } = self;
        let shared = self
            .shared_arrays()
            .map(|(name, element, _)| Param::new(name, element.clone().pointer_in(Space::Group)));
        let own = kernel.body.iter().filter(|stmt| shared_array(stmt).is_none());
        let callee = Function {
            name: format!("{}_body", kernel.name),
            params: kernel.params.iter().cloned().chain(shared).collect(),
            body: own.cloned().collect(),
            comment: None,
            ..(*kernel).clone()
        };
        let mut out = Vec::from_iter(kernel.comment.as_deref().map(text::comment));
        out.extend(shuffles(kernel).then(|| "template <bool omp2gpu_has_lanes>".into()));
        out.extend([dialect.c_function(&callee, Some((ITEM_TYPE, ITEM))), String::new()]);
        out.extend(self.opening(true));
        if shuffles(kernel) {
            // A CPU runs the instance without sub-groups many times as fast.
            out.push("    if (nd_range.get_local_range()[2] > 1)".into());
            out.extend(self.call(&format!("{}<true>", callee.name), " OMP2GPU_WITH_SUB_GROUPS", 8));
            out.push("    else".into());
            out.extend(self.call(&format!("{}<false>", callee.name), "", 8));
        } else {
            out.extend(self.call(&callee.name, "", 4));
        }
        out.push("}".into());
        out.join("\n")
    }

    fn call(&self, callee: &str, attribute: &str, indent: usize) -> [String; 3] {
        let params = self.kernel.params.iter().map(|param| param.name.clone());
        let shared = self.shared_arrays().map(|(name, ..)| format!("&{}[0]", accessor(name)));
        let args = list([ITEM.into()].into_iter().chain(params).chain(shared));
        let head =
            format!("cgh.parallel_for(nd_range,{BREAK}[=]({ITEM_TYPE} {ITEM}){attribute} {{");
        [
            text::wrap(&head, indent),
            text::wrap(&format!("{callee}({args});"), indent + 4),
            text::wrap("});", indent),
        ]
    }

    /// The host's function, up to its `parallel_for`.
    fn opening(&self, takes_grid: bool) -> Vec<String> {
        let Printer { kernel, dialect } = self;
        let grid = takes_grid.then(|| "sycl::nd_range<3> nd_range".into());
        let own =
            kernel.params.iter().map(|it| dialect.param(&Param::new(&it.name, it.ty.clone())));
        let params = list(["sycl::handler &cgh".into()].into_iter().chain(grid).chain(own));
        let accessors = self.shared_arrays().map(|(name, element, length)| {
            let (element, length) = (dialect.type_name(element), dialect.expr(length));
            text::wrap(
                &format!("sycl::local_accessor<{element}> {}({length}, cgh);", accessor(name)),
                4,
            )
        });
        let head = text::wrap(&format!("static void {}({params})", kernel.name), 0);
        [head, "{".into()].into_iter().chain(accessors).collect()
    }

    fn reduction(&self, reduction: &Reduction) -> String {
        let combiner =
            format!("sycl::{}<{}>()", reduction.combiner, self.dialect.type_name(reduction.ty));
        format!(
            "sycl::reduction({}, {combiner}, initialize_to_identity())",
            reduction.part("result")
        )
    }

    fn shared_arrays(&self) -> impl Iterator<Item = (&str, &Ty, &Expr)> {
        self.kernel.body.iter().filter_map(shared_array)
    }
}

/// Every work-item gives its own values, and the one whose `number` is 0 those from before the loop.
fn combining(reductions: &[Reduction], number: Expr, last: Option<&Stmt>) -> Vec<Stmt> {
    if reductions.is_empty() {
        return Vec::new();
    }
    let combine = |reduction: &Reduction, value: &str| {
        let method = format!("{}.combine", reduction.part("partials"));
        Stmt::Expr(Expr::Call(method, vec![Expr::name(value)]))
    };
    let before = reductions.iter().map(|it| combine(it, &it.part("before")));
    let blank = (last != Some(&Stmt::Blank)).then_some(Stmt::Blank);
    let own = reductions.iter().map(|it| combine(it, it.variable));
    blank
        .into_iter()
        .chain(own)
        .chain([Stmt::when(number.equals_zero(), before.collect())])
        .collect()
}

fn accessor(array: &str) -> String {
    format!("omp2gpu_{array}")
}

/// In a lambda, an array in shared memory is a pointer into its accessor.
fn in_accessor(stmt: &Stmt) -> Stmt {
    let Some((name, element, _)) = shared_array(stmt) else { return stmt.clone() };
    let start = Expr::Name(accessor(name)).at(Expr::int(0)).address();
    Stmt::declare(name, element.clone().pointer_in(Space::Group), Some(start))
}

/// Its name, element and length. As OpenCL demands, such arrays stand in a kernel's outermost scope.
fn shared_array(stmt: &Stmt) -> Option<(&str, &Ty, &Expr)> {
    match stmt {
        Stmt::Decl(Decl { name, ty: Ty::Array(element, length), space: Space::Group, .. }) => {
            Some((name, element, length))
        }
        _ => None,
    }
}
