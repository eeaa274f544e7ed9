//! What library functions do, as the files in `models/` state it.
//!
//! A function that has neither a definition nor a model is *unseen*, whichever header declares it.
//! It may read, write and keep all that its arguments reach, and call any function among that.

mod format;
mod models;

use format::printed_strings;
use models::BUILT_IN;
pub use models::{Models, install};
use serde::Deserialize;

use crate::ir::{Expr, ExprKind, Function, IntType, Program, Type};

/// One function's model. Numbers are positions of arguments.
#[derive(Clone, Debug)]
pub struct Summary {
    pub uses: Vec<Use>,
    pub rest: Rest,
    pub result: Source,
    /// The arguments whose product is the size of the block that it returns, if that is known.
    size: Vec<usize>,
    pub stores: Option<Stores>,
    pub copies: Option<Copies>,
    pub callback: Option<Callback>,
    /// It may also read and write where the pointers in this memory point.
    pub follows: Vec<usize>,
    /// This argument also stands for all that earlier calls of the same function passed there.
    pub remembers: Option<usize>,
    /// The library may use this memory during any later call of any function.
    pub keeps: Vec<usize>,
    /// The library may use this memory at any moment from now on.
    pub shares: Vec<usize>,
    /// The same, where the runtime knows of it and keeps the memory right.
    pub exposes: Vec<usize>,
    /// A message may arrive here after the call, and the runtime knows of it.
    pub receives: Vec<usize>,
    /// A `FILE`, which may stand for memory if unseen code made it.
    pub stream: Option<usize>,
    /// What identifies a transfer that it starts or completes, if not its last argument.
    request: Option<usize>,
    /// What it reads may leave the program and what it writes may come from outside, addresses too.
    pub passes_data: bool,
    pub role: Role,
    /// The object that it returns holds these pointers.
    pub holds: Vec<usize>,
    /// The pointers that it follows are only such held ones.
    pub follows_held: bool,
    /// It ends the life of the block that it is given.
    pub frees: bool,
    /// Its name is so common that it may as well be a function of the user's outside the input.
    needs_header: bool,
}

/// The memory that a function uses through one argument.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub argument: usize,
    pub mode: Mode,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Read,
    /// May read the memory, and may change any part of it.
    Write,
    /// Surely sets all of it, and reads none.
    Overwrite,
}

/// How much is used from the pointer on. Numbers are positions of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Any part of the allocation.
    Unknown,
    Bytes(usize),
    Product(usize, usize),
    /// The buffer of a message, which the runtime works out and announces during the call.
    Message,
}

/// What becomes of the arguments that `uses` does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rest {
    Unused,
    Read,
    Written,
    /// Those after the `printf` format at this position are printed.
    Printed(usize),

    /// A `va_list` stands for arguments that are used so.
    Listed(Mode),
}

/// What a value that a function produces may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// Any number, or a pointer into memory that the library owns or keeps.
    Library,
    /// A number that is not negative.
    Count,
    /// A pointer to anything that unseen code can reach.
    Escaped,
    /// A pointer into a block on the program's heap that an object of the library's owns.
    Owned,
    /// The same for a block that holds only characters.
    Text,
    Fresh,
    Uninitialised,
    #[serde(rename = "into")]
    Argument(usize),
    /// A fresh block that takes the place of this argument's.
    Resized(usize),
    /// To where the variadic arguments of the program's own functions lie.
    Variadic,
}

/// A pointer is stored where an argument points.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stores {
    pub at: usize,
    pub pointer: Source,
}

/// Memory is copied, with the pointers in it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Copies {
    pub to: usize,
    pub from: usize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Callback {
    /// The argument that is the function, or that points to a struct which holds it.
    pub function: usize,
    /// The arguments into which the callback's parameters may point.
    #[serde(default)]
    pub with: Vec<usize>,
    pub when: When,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    During,
    /// Between two statements of the program, after the call has returned.
    Later,
    /// Beside the rest of the program.
    Thread,
    /// In the middle of anything.
    Signal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Its result depends on its arguments alone, and it has no effect.
    Pure,
    Ordinary,
    ReadsClock,
    /// It runs the exit handlers, and does not return.
    Exits,
    /// It does not return, and runs at most a signal handler.
    Aborts,
    MayAbort,
    /// `setjmp` and `longjmp`.
    Jumps,
    /// It may run the destructors of what its first argument points to.
    Destroys,
    /// What other threads did before may be relied on after it.
    Synchronises,
    /// Unseen code in another thread or process may take it as a sign to go on.
    Notifies,
    /// It sends or receives buffers that earlier calls were given.
    Restarts,
    /// Unknown to the runtime, it goes on using its memory until its request is complete.
    Starts,
    Completes,
    /// It completes every request of an array.
    CompletesAll,
    MayComplete,
}

/// `None` for a function of the program, and for an unseen one.
pub fn summary_of(function: &Function) -> Option<&'static Summary> {
    if function.is_system {
        return summary(&function.name);
    }
    let summary = function.definition.is_none().then(|| models::find(&function.name))??;
    (function.is_from_library || !summary.needs_header).then_some(summary)
}

pub fn summary(name: &str) -> Option<&'static Summary> {
    BUILT_IN.functions.get(name.strip_prefix("__builtin_").unwrap_or(name))
}

pub fn role_of(function: &Function) -> Option<Role> {
    summary_of(function).map(|summary| summary.role)
}

/// The model of the function that `call` names, with the arguments.
pub fn called<'e>(program: &Program, call: &'e Expr) -> Option<(&'static Summary, &'e [Expr])> {
    let (function, args) = call.as_call()?;
    Some((summary_of(&program[function])?, args))
}

/// The arguments whose product is the size of the block that `call` allocates.
pub fn size_factors<'e>(
    program: &Program,
    call: &'e Expr,
) -> Option<impl Iterator<Item = &'e Expr>> {
    let (summary, args) = called(program, call).filter(|(it, _)| !it.size.is_empty())?;
    Some(summary.size.iter().filter_map(|&at| args.get(at)))
}

/// Whether `value` is new memory that holds nothing.
pub fn is_blank_memory(program: &Program, value: &Expr) -> bool {
    called(program, value.without_casts()).is_some_and(|it| it.0.result == Source::Uninitialised)
}

pub fn is_unseen(function: &Function) -> bool {
    function.definition.is_none() && summary_of(function).is_none()
}

/// Whether the system function uses no memory and has no effect, `errno` aside.
pub fn is_pure(name: &str) -> bool {
    summary(name).is_some_and(|summary| summary.role == Role::Pure)
}

/// Whether every call of the function ends the program.
pub fn ends_program(function: &Function) -> bool {
    matches!(role_of(function), Some(Role::Exits | Role::Aborts))
}

pub fn may_end_program(function: &Function) -> bool {
    ends_program(function) || role_of(function) == Some(Role::MayAbort)
}

/// A user's model may be of a function that takes 1-based vectors. The built-in ones take pointers
/// that lie in the memory which they use.
pub fn takes_plain_pointers(function: &Function) -> bool {
    summary_of(function).zip(summary(&function.name)).is_some_and(|(a, b)| std::ptr::eq(a, b))
}

pub fn is_mpi(function: &Function) -> bool {
    function.is_system && function.name.starts_with("MPI_")
}

impl Summary {
    pub fn allocates(&self) -> bool {
        let is_new =
            |it: Source| matches!(it, Source::Fresh | Source::Uninitialised | Source::Resized(_));
        is_new(self.result) || self.stores.is_some_and(|stores| is_new(stores.pointer))
    }

    /// The argument that identifies the transfer which a call starts or completes.
    pub fn request<'e>(&self, args: &'e [Expr]) -> Option<&'e Expr> {
        self.request.map_or(args.last(), |at| args.get(at))
    }

    /// How a call with these arguments uses memory through those that are pointers.
    pub fn uses_through(&self, args: &[Expr]) -> Vec<Use> {
        let format =
            if let Rest::Printed(at) = self.rest { args.get(at).and_then(literal) } else { None };
        let mut uses = self.uses_in_call(args.len(), format);
        uses.retain(|used| args[used.argument].ty.is_pointer());
        // Only `%n` writes, and not to a string.
        if let Rest::Printed(at) = self.rest {
            let strings =
                uses.iter_mut().filter(|it| it.argument > at && is_text(&args[it.argument]));
            strings.for_each(|used| used.mode = Mode::Read);
        }
        uses
    }

    fn uses_in_call(&self, count: usize, format: Option<&[u8]>) -> Vec<Use> {
        let mut uses: Vec<Use> =
            self.uses.iter().filter(|used| used.argument < count).copied().collect();
        let is_listed =
            |at| self.stream == Some(at) || self.uses.iter().any(|used| used.argument == at);
        let unlisted = (0..count).filter(|&at| !is_listed(at));
        let whole = |mode| move |argument| Use { argument, mode, size: Size::Unknown };
        match self.rest {
            Rest::Unused | Rest::Listed(_) => {}
            Rest::Read => uses.extend(unlisted.map(whole(Mode::Read))),
            Rest::Written => uses.extend(unlisted.map(whole(Mode::Write))),
            Rest::Printed(at) => {
                uses.extend((at < count).then_some(at).map(whole(Mode::Read)));
                let printed = match format.and_then(printed_strings) {
                    Some(strings) => strings,
                    None => (0..count).map(|position| (position, Mode::Write)).collect(),
                };
                let printed = printed.into_iter().map(|(nth, mode)| whole(mode)(at + 1 + nth));
                uses.extend(printed.filter(|used| used.argument < count));
            }
        }
        uses
    }
}

/// Whether the argument is passed as a pointer to characters.
pub fn is_text(arg: &Expr) -> bool {
    matches!(arg.ty.element(), Some(Type::Int(IntType { bytes: 1, .. })))
}

fn literal(expr: &Expr) -> Option<&[u8]> {
    let kind = &expr.without_casts().kind;
    if let ExprKind::Decay(array) = kind {
        return literal(array);
    }
    if let ExprKind::String(bytes) = kind { Some(bytes) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_pure_functions_in_every_precision() {
        for name in ["sqrt", "sqrtf", "sqrtl", "erf", "erff", "ceil", "__builtin_fabs", "abs"] {
            assert!(is_pure(name), "{name}");
        }
        for name in ["rand", "frexp", "modf", "modff", "strlen", "omp_get_wtime", "mine"] {
            assert!(!is_pure(name), "{name}");
        }
    }

    #[test]
    fn printf_uses_only_what_its_format_dereferences() {
        let printf = summary("printf").unwrap();
        let used = |format| -> Vec<_> {
            printf.uses_in_call(5, format).iter().map(|used| (used.argument, used.mode)).collect()
        };
        assert_eq!(
            used(Some(b"%p 100%% %-*s%ln")),
            [(0, Mode::Read), (3, Mode::Read), (4, Mode::Write)]
        );
        assert_eq!(used(Some(b"%2$s")).len(), 5);
        assert_eq!(used(None).len(), 5);
    }
}
