//! What system functions do with their arguments.
//!
//! A system function without a summary may read, write and keep all that its arguments reach.

mod format;
mod table;

use format::printed_strings;

use crate::sema::ir::{Expr, ExprKind, Function};

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub uses: &'static [Use],
    pub rest: Rest,
    pub result: Source,
    /// It stores a pointer where this argument points.
    pub stores: Option<(usize, Source)>,
    /// It copies memory, pointers included, to the first of these arguments from the second.
    pub copies: Option<(usize, usize)>,
    pub callback: Option<Callback>,
    pub role: Role,
}

/// The memory that a function uses through one argument.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub argument: usize,
    pub mode: Mode,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Unused,
    Read,
    Written,
    /// Those after the `printf` format at this position are printed.
    Printed(usize),
    /// A `va_list` stands for arguments that are used so.
    Listed(Mode),
}

/// Where a pointer that a function produces may point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Into the library's own memory, if it is a pointer at all.
    Library,
    Fresh,
    Argument(usize),
    /// A fresh block that takes the place of this argument's.
    Resized(usize),
    /// To where the variadic arguments of the program's own functions lie.
    Variadic,
}

#[derive(Clone, Copy, Debug)]
pub struct Callback {
    pub function: usize,
    /// The arguments into which the callback's parameters may point.
    pub with: &'static [usize],
    /// It runs at some time after the call has returned.
    pub later: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its result depends on its arguments alone, and it has no effect.
    Pure,
    Ordinary,
    ReadsClock,
    /// It does not return.
    Exits,
    /// `setjmp` and `longjmp`.
    Jumps,
    /// What other threads did before may be relied on after it.
    Synchronises,
    /// It sends or receives buffers that earlier calls were given.
    Restarts,
    /// Unknown to the runtime, it goes on using its memory until a function `Completes`.
    Starts,
    Completes,
}

/// `None` for a function of the program or of unseen code, and for one that the table lacks.
pub fn summary_of(function: &Function) -> Option<Summary> {
    if function.is_system { summary(&function.name) } else { None }
}

pub fn summary(name: &str) -> Option<Summary> {
    table::find(name.strip_prefix("__builtin_").unwrap_or(name))
}

/// Whether the system function uses no memory and has no effect, `errno` aside.
pub fn is_pure(name: &str) -> bool {
    summary(name).is_some_and(|summary| summary.role == Role::Pure)
}

pub fn is_mpi(function: &Function) -> bool {
    function.is_system && function.name.starts_with("MPI_")
}

impl Summary {
    pub fn allocates(&self) -> bool {
        matches!(self.result, Source::Fresh | Source::Resized(_))
            || matches!(self.stores, Some((_, Source::Fresh)))
    }

    /// How a call with these arguments uses memory through those that are pointers.
    pub fn uses_through(&self, args: &[Expr]) -> Vec<Use> {
        let format = match self.rest {
            Rest::Printed(at) => args.get(at).and_then(literal),
            _ => None,
        };
        let mut uses = self.uses_in_call(args.len(), format);
        uses.retain(|used| args[used.argument].ty.is_pointer());
        uses
    }

    fn uses_in_call(&self, count: usize, format: Option<&[u8]>) -> Vec<Use> {
        let mut uses: Vec<Use> =
            self.uses.iter().filter(|used| used.argument < count).copied().collect();
        let unlisted = (0..count).filter(|&at| self.uses.iter().all(|used| used.argument != at));
        let whole = |mode| move |argument| Use { argument, mode, size: Size::Unknown };
        match self.rest {
            Rest::Unused | Rest::Listed(_) => {}
            Rest::Read => uses.extend(unlisted.map(whole(Mode::Read))),
            Rest::Written => uses.extend(unlisted.map(whole(Mode::Write))),
            Rest::Printed(at) => {
                uses.extend((at < count).then_some(at).map(whole(Mode::Read)));
                let printed = match format.and_then(printed_strings) {
                    Some(strings) => strings,
                    None => (0..count).map(|position| (position, Mode::Read)).collect(),
                };
                let printed = printed.into_iter().map(|(nth, mode)| whole(mode)(at + 1 + nth));
                uses.extend(printed.filter(|used| used.argument < count));
            }
        }
        uses
    }
}

fn literal(expr: &Expr) -> Option<&[u8]> {
    match &expr.without_casts().kind {
        ExprKind::Decay(array) => literal(array),
        ExprKind::String(bytes) => Some(bytes),
        _ => None,
    }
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
