//! What SYCL needs beyond a dialect: a kernel's local memory comes from the command group that
//! submits it.

use serde::Serialize;

use super::dialect::Dialect;
use super::text::{self, BREAK, list};
use super::tidy::walk::{self, Node};
use crate::kernel::ir::{Decl, Expr, Function, Param, Space, Stmt, Ty, prelude};

/// The function that submits a kernel. `kernels/sycl.tera` lays it out.
#[derive(Serialize)]
pub struct Submitter {
    kernel: String,
    /// Its kernel holds the user's own C++, whose types its parameters have.
    is_kept: bool,
    head: String,
    accessors: Vec<Accessor>,
    call: String,
    /// For a kernel that shuffles, the call for rows that have a sub-group each.
    call_with_lanes: Option<String>,
}

#[derive(Serialize)]
struct Accessor {
    name: String,
    element: String,
    length: String,
}

pub fn submitter(kernel: &Function, dialect: &Dialect) -> Submitter {
    let param = |it: &Param| dialect.param(&Param::new(&it.name, it.ty.clone()));
    let fixed = ["sycl::handler &omp2gpu_handler".into(), "sycl::nd_range<3> omp2gpu_range".into()];
    let params = list(fixed.into_iter().chain(kernel.params.iter().map(param)));
    let shared = || kernel.body.iter().filter_map(shared_array);
    let args = dialect.thread_param.iter().map(|(_, name)| name.to_string());
    let args = args.chain(kernel.params.iter().map(|param| param.name.clone()));
    let args = list(args.chain(shared().map(|(name, ..)| format!("&{name}[0]"))));
    let call = |variant: &str| text::wrap(&format!("{}{variant}({args});", kernel.name), 8);
    let accessor = |(name, element, length): (&str, &Ty, &Expr)| Accessor {
        name: name.into(),
        element: dialect.type_name(element).replace(BREAK, " "),
        length: dialect.constant(length),
    };
    Submitter {
        kernel: kernel.name.clone(),
        is_kept: super::verbatim::is_kept(kernel),
        head: text::wrap(&format!("static void submit_{}({params})", kernel.name), 0),
        accessors: shared().map(accessor).collect(),
        call: call(if shuffles(kernel) { "<false>" } else { "" }),
        call_with_lanes: shuffles(kernel).then(|| call("<true>")),
    }
}

/// What stands before a kernel that shuffles. A CPU runs its other instance many times as fast.
pub fn template_line(kernel: &Function) -> Option<String> {
    shuffles(kernel).then(|| "template <bool omp2gpu_has_lanes>".into())
}

fn shuffles(kernel: &Function) -> bool {
    let mut found = false;
    walk::each_in(&kernel.body, &mut |node| {
        found |= matches!(node, Node::Expr(Expr::Call(name, _)) if prelude::FROM_LANE.contains(&name.as_str()));
    });
    found
}

/// The kernel with its arrays in shared memory as further parameters. `None` if it has none.
pub fn with_shared_params(kernel: &Function) -> Option<Function> {
    let shared = kernel.body.iter().filter_map(shared_array).map(|(name, element, _)| Param {
        restrict: false,
        ..Param::new(name, element.clone().pointer_in(Space::Group))
    });
    let params = kernel.params.iter().cloned().chain(shared).collect::<Vec<_>>();
    let body = kernel.body.iter().filter(|stmt| shared_array(stmt).is_none()).cloned();
    (params.len() > kernel.params.len()).then(|| Function {
        params,
        body: body.collect(),
        ..kernel.clone()
    })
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
