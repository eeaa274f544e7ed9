//! Names library calls and arrays in the user's terms. The front end spells parts of C++ as calls of
//! functions that the user never wrote.

use crate::analysis::symbolic::Root;
use crate::diagnostic::Diagnostic;
use crate::ir::{Program, Type};

const OWN_PREFIX: &str = "__omp2gpu_";

/// Such a function without its prefix, what it stands for, and what helps.
const IMPLIED: [(&str, &str, &str); 7] = [
    ("fill", "building this container", BEFOREHAND),
    ("regrow", "changing a container's length", FULL_LENGTH),
    ("within", "changing this container", BEFOREHAND),
    ("text", "a string, map or other library object", AS_ARRAYS),
    (
        "at_end",
        "the destructor of this object",
        "Declare the object outside the loop, or use a type without a destructor.",
    ),
    ("new", "`new`", BEFOREHAND),
    ("delete", "`delete`", BEFOREHAND),
];
const BEFOREHAND: &str = "Allocate it before the loop, or use an array of fixed size.";
const FULL_LENGTH: &str = "Give the container its full length before the loop, and store by index.";
const AS_ARRAYS: &str = "Copy what the loop needs into arrays or vectors before it.";
const OTHER: &str = "this use of the C++ library";

/// How a message refers to a call of the function `name`.
pub fn call(name: &str) -> String {
    match name.strip_prefix(OWN_PREFIX) {
        None => format!("`{name}`"),
        Some("assert") => "`assert`".into(),
        Some("handle") => "this MPI handle".into(),
        Some(own) => IMPLIED.iter().find(|it| it.0 == own).map_or(OTHER, |it| it.1).into(),
    }
}

/// What helps against such a call, if its code's remedy does not.
pub fn remedy(name: &str) -> Option<String> {
    if let Some(own) = name.strip_prefix(OWN_PREFIX) {
        return IMPLIED.iter().find(|it| it.0 == own).map(|it| it.2.into());
    }
    let (class, member) = name.rsplit_once("::").unwrap_or(("", name));
    let remedy = match member {
        "operator<<" if class.ends_with("stream") => "Print with `printf`, which kernels can use.",
        "rand" | "random" | "drand48" | "lrand48" | "mrand48" => return None,
        "qsort" | "bsearch" => {
            "Name the comparison in the call, and sort elements that hold no pointers."
        }
        "push_back" | "emplace_back" | "resize" | "reserve" => FULL_LENGTH,
        _ if ["map", "set", "string", "list"].iter().any(|it| class.ends_with(it)) => AS_ARRAYS,
        _ if name.contains("rand") => {
            "Write the generator out as a function of the program; it then converts with the loop."
        }
        _ if name.contains("sort") => {
            "Write the sort out as a function without recursion, or sort outside the loop."
        }
        _ => return None,
    };
    Some(remedy.into())
}

/// Whether a refusal is about such a call, and so names nothing that the user wrote.
pub fn is_implied(refusal: &Diagnostic) -> bool {
    IMPLIED.iter().map(|it| it.1).chain([OTHER]).any(|text| refusal.message.starts_with(text))
}

/// The variable and the members that lead to an array, as `mesh.nodes.x`.
pub fn array(program: &Program, root: &Root) -> Option<String> {
    let (name, _) = path_to(program, root)?;
    Some(name.strip_prefix("this.").unwrap_or(&name).to_owned())
}

/// With the type of what lies there.
fn path_to<'p>(program: &'p Program, root: &Root) -> Option<(String, &'p Type)> {
    let Root::Loaded { from, .. } = root else {
        let var = &program[root.origin()?];
        let ty = if matches!(root, Root::Object(_)) { &var.ty } else { var.ty.element()? };
        return Some((var.name.to_string(), ty));
    };
    let (mut name, mut ty) = path_to(program, &from.root)?;
    let mut offset = from.offset.constant_term();
    while let Type::Record(record) = ty.innermost() {
        offset = offset.checked_rem_euclid(program[*record].layout?.size.into())?;
        let field = program[*record].fields.iter().rfind(|it| i128::from(it.offset) <= offset)?;
        let is_written = |name: &&str| !name.starts_with('_') && !name.ends_with(')');
        name.extend(field.name.as_deref().filter(is_written).map(|member| format!(".{member}")));
        (ty, offset) = (&field.ty, offset - i128::from(field.offset));
    }
    Some((name, ty.innermost().element()?))
}
