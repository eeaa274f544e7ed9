//! The typed program that every later stage reads.
//!
//! Names are resolved to ids, conversions are explicit, and whatever the front end did not
//! understand is an `Opaque` node that lists what it mentions. C++ is lowered to this same form.

mod build;
mod constant;
mod drafts;
mod edit;
mod expr;
mod instance;
mod leaf;
mod omp;
mod semantics;
mod stmt;
mod text;
mod types;
mod validate;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::sync::Arc;

use serde::Serialize;

pub use build::{Builder, common_type};
pub use constant::*;
pub use drafts::{Delivery, Form, Order, ScalarResult, Scalars, Seed};
pub use edit::NodeMut;
pub use expr::*;
pub use instance::*;
pub use leaf::LeafKind;
pub use omp::*;
pub use semantics::*;
pub use stmt::*;
pub use types::*;
pub use validate::Valid;
pub use walk::*;

use crate::source::{FileId, Language, Span};

pub type Name = Arc<str>;

macro_rules! tables {
    ($($id:ident indexes $table:ident of $item:ident$(, listed by $list:ident)?;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        pub struct $id(pub u32);

        impl Index<$id> for Program {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0 as usize]
            }
        }

        $(impl Program {
    pub fn with_library(names: impl Iterator<Item = &'static str>) -> Program {
        Program { library_names: names.collect(), ..Program::default() }
    }

            pub fn $list(&self) -> impl Iterator<Item = ($id, &$item)> {
                (0..).map($id).zip(&self.$table)
            }
        })?
    )*};
}

tables! {
    UnitId indexes units of Unit, listed by all_units;
    RecordId indexes records of Record;
    ConstantId indexes constants of Constant;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct VarId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct FunctionId(pub u32);

/// Identifies an expression or a statement. Unique within a program. The high half numbers its copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct NodeId(pub u64);

/// All the input, linked. It may hold several executables and code that none of them uses.
#[derive(Debug, Default, Serialize)]
pub struct Program {
    pub units: Vec<Unit>,
    pub vars: Vec<Var>,
    pub functions: Vec<Function>,
    pub records: Vec<Record>,
    pub constants: Vec<Constant>,
    /// In the order of the units that define their `main`.
    pub executables: Vec<Executable>,
    #[serde(skip)]
    drafts: drafts::Drafts,
    /// What C's libraries declare. An unknown type of such a name is no class.
    #[serde(skip)]
    pub library_names: BTreeSet<&'static str>,
    /// The hidden variables that text at the end of their unit can reach.
    pub spellings: BTreeMap<VarId, Spelling>,
    /// For the functions whose address is taken and can be spelled, the variable that holds it.
    pub addresses: BTreeMap<FunctionId, VarId>,
    /// The call that gives the pointer at an offset in a class, to code that may not name the member.
    #[serde(skip)]
    pub getters: BTreeMap<(RecordId, u64), Name>,
    /// The text of each value in a clause, once its macros are expanded.
    #[serde(skip)]
    pub clause_texts: BTreeMap<NodeId, Name>,
}

#[derive(Debug, Serialize)]
pub enum Spelling {
    Text(Name),
    /// The name of a static member that is not public.
    Private(Name),
    /// The first word of the part at `offset` in objects of a class. It is negative if it is not found.
    Vtable {
        class: Name,
        offset: u64,
    },
}

/// Where a call through a pointer may lead.
pub struct IndirectCall {
    /// The function that makes it.
    pub function: FunctionId,
    pub call: NodeId,
    pub targets: Vec<FunctionId>,
    /// It may also lead to code that the input does not hold.
    pub is_open: bool,
}

impl Program {
    pub fn all_functions(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        (0..).map(FunctionId).zip(&self.functions)
    }

    pub fn stand_in_named(&self, name: &str) -> Option<FunctionId> {
        let found = self.all_functions().find(|(_, it)| it.stand_in.is_some() && *it.name == *name);
        found.map(|(id, _)| id)
    }

    pub fn mentions_function(&self, name: &str) -> bool {
        self.functions.iter().any(|it| *it.name == *name)
    }

    pub fn all_vars(&self) -> impl Iterator<Item = (VarId, &Var)> {
        (0..).map(VarId).zip(&self.vars)
    }

    pub fn executable_of(&self, main: FunctionId) -> Option<&Executable> {
        let unit = self[main].definition.as_ref()?.unit;
        let at = self.executables.binary_search_by_key(&unit, |it| it.units[0]).ok()?;
        Some(&self.executables[at]).filter(|it| it.main == main)
    }

    /// The variable that holds the address of the function which `expr` names.
    pub fn address_in(&self, expr: &Expr) -> Option<VarId> {
        let ExprKind::Function(function) = expr.kind else { return None };
        self.addresses.get(&function).copied()
    }

    pub fn has_main(&self, unit: UnitId) -> bool {
        self.executables.binary_search_by_key(&unit, |it| it.units[0]).is_ok()
    }

    pub fn is_main(&self, function: FunctionId) -> bool {
        self.executable_of(function).is_some()
    }
}

#[derive(Debug, Serialize)]
pub struct Unit {
    pub file: FileId,
    pub language: Language,
    /// What its compiler and flags make of the language.
    pub semantics: Semantics,
    pub assumptions: Vec<Assumption>,
    pub closing_assumptions: Vec<Assumption>,
    /// The macros that are defined before its first line by flags and forced files.
    pub flag_macros: Vec<Name>,
    /// The user's object-like macros, which would replace these names in inserted text.
    pub object_macros: BTreeSet<Name>,
    /// The types, enumerators and functions that blocks declare. They may hide a global.
    pub block_names: BTreeSet<Name>,
    /// Where blocks declare types or enumerators.
    pub local_types: Vec<Span>,
    /// Where `__LINE__` or `__COUNTER__` is expanded.
    pub line_queries: Vec<Span>,
    /// Where `sizeof` or its kin name a variable, and where that is declared.
    pub measured: Vec<(Span, Span)>,
    /// Where C++ that was not read may start a thread.
    pub thread_start: Option<Span>,
    pub has_enums: bool,
    /// Whether one of them is in C++ and not the library's.
    pub has_own_enums: bool,
    /// The types that it names and that are up to a library or the compiler.
    pub library_types: Vec<(Name, Type)>,
    pub comments: Vec<Span>,
    /// The bodies of macros that are a `#pragma` line, which compilers take only from `-E`.
    pub pragma_macros: Vec<Span>,
    /// File-scope code that was not understood. It may define functions that use these names.
    pub unparsed: Vec<Opaque>,
    /// The loop directives that stand in code which was not understood.
    pub unread_loops: Vec<Span>,
    /// A `declare variant` or `metadirective`, by which other code may run than the tree shows.
    pub context_selector: Option<Span>,
    /// Its opaque code can call only the library and the functions that it lists, as C++ calls
    /// nothing undeclared and the input defines all that unread code declares.
    pub knows_all_callees: bool,
    /// The size of an MPI handle, if the layout of a struct depends on it.
    pub mpi_handle_bytes: Option<u8>,
}

/// A `main` and the units that it needs.
#[derive(Debug, Serialize)]
pub struct Executable {
    pub main: FunctionId,
    /// `main`'s own unit comes first.
    pub units: Vec<UnitId>,
}

#[derive(Debug, Serialize)]
pub struct Var {
    pub name: Name,
    /// A parameter has its adjusted type: a pointer, never an array.
    pub ty: Type,
    pub storage: Storage,
    /// The name in its defining declaration, or in the first one if the input has no definition.
    pub span: Span,
    /// The unit that defines it; `None` if it belongs to a library or to unseen code.
    pub unit: Option<UnitId>,
    /// Declared by a system header, as `stdout` is.
    pub is_system: bool,
    /// The object itself (for an array, its elements) is `const`.
    pub is_const: bool,
    /// `volatile` or `_Atomic` appears anywhere in its declared type.
    pub is_volatile: bool,
    /// The source cannot take its address: it is `register`, a reference or `this`.
    pub is_register: bool,
    /// Where `register` stands, if the word can be taken out.
    pub register_keyword: Option<Span>,
    /// A C++ reference, lowered to a pointer: the source spells this variable's value `&name`.
    pub is_reference: bool,
    /// A vector's iterator, lowered to a pointer: the source spells its value `name.base()`.
    pub is_iterator: bool,
    /// A constructor gives each private copy of it values, which a kernel's copy lacks.
    pub is_constructed: bool,
    /// Code that the program does not show may run when its life ends.
    pub ends_unseen: bool,
    /// `threadprivate` or `_Thread_local`.
    pub is_thread_local: bool,
    /// The initialiser of a variable with static storage. Others have theirs in [`StmtKind::Decl`].
    pub init: Option<Init>,
    /// Set on a variable that the source cannot name: see [`Length::Variable`].
    pub hidden: Option<Hidden>,
}

impl Var {
    /// Whether it is one for all threads, and the end of its unit can read it by its name.
    pub fn is_plain_global(&self) -> bool {
        matches!(self.storage, Storage::Extern | Storage::FileStatic)
            && self.unit.is_some()
            && self.hidden.is_none()
            && !(self.is_thread_local || self.is_volatile || self.is_reference)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Storage {
    Extern,
    FileStatic,
    LocalStatic(FunctionId),
    Local(FunctionId),
    Param(FunctionId),
    /// `omp_in` and its kin in a `declare reduction`.
    Placeholder,
}

impl Storage {
    pub fn is_automatic(self) -> bool {
        matches!(self, Storage::Local(_) | Storage::Param(_) | Storage::Placeholder)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Hidden {
    /// The length of the array that `depth` subscripts of `of` give; 0 is `of` itself.
    Length {
        of: VarId,
        depth: u32,
    },
    Temporary,
    /// A static member that only its own class can name.
    Private,
}

#[derive(Debug, Serialize)]
pub struct Function {
    pub name: Name,
    /// How C++ names it, with its classes and namespaces.
    pub qualified: Option<Name>,
    pub signature: Arc<Signature>,
    pub is_static: bool,
    /// Belongs to libc, libm, OpenMP or MPI, and is not defined by the input.
    pub is_system: bool,
    /// The header of an installed library declares it.
    pub is_from_library: bool,
    /// Runs without being called, by `__attribute__((constructor))` or `destructor`.
    pub runs_unbidden: bool,
    /// A C++ destructor, whose calls the program does not show.
    pub is_destructor: bool,
    /// A constructor that is only ever given new memory, and no part of a larger object or array.
    pub makes_whole_objects: bool,
    pub leading_argument: Option<Leading>,
    /// It is written in a template.
    pub is_templated: bool,
    /// Set if its text is also that of other instances.
    pub instance: Option<Instance>,
    /// Set for a lambda that captures by default. Its closure has the IR's layout only with this.
    pub captures: Option<CaptureList>,
    pub span: Span,
    pub definition: Option<Definition>,
    /// For a function of the system, a definition that kernels may clone. The host has the library's.
    pub stand_in: Option<Definition>,
}

impl Function {
    pub fn declared(
        name: Name,
        signature: Arc<Signature>,
        is_system: bool,
        span: Span,
    ) -> Function {
        Function {
            name,
            qualified: None,
            signature,
            is_static: false,
            is_system,
            is_from_library: false,
            runs_unbidden: false,
            is_destructor: false,
            makes_whole_objects: false,
            leading_argument: None,
            is_templated: false,
            instance: None,
            captures: None,
            span,
            definition: None,
            stand_in: None,
        }
    }

    /// Its name as the user knows it.
    pub fn shown(&self) -> &str {
        self.qualified.as_ref().unwrap_or(&self.name)
    }
}

/// What a lambda's list of captures must become.
#[derive(Debug, Serialize)]
pub struct CaptureList {
    pub span: Span,
    /// Each with whether it is captured by reference.
    pub names: Vec<(Name, bool)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Definition {
    /// From its specifiers to its closing brace.
    pub extent: Extent,
    pub unit: UnitId,
    pub params: Vec<VarId>,
    /// A block. It starts with the hidden lengths of the parameters.
    pub body: Stmt,
}

/// A macro or an enumerator that stands for one constant expression.
#[derive(Debug, Serialize)]
pub struct Constant {
    pub name: Name,
    pub unit: UnitId,
    /// `None` for a flag's or a system header's.
    pub definition: Option<Span>,
    pub is_system: bool,
    /// `-D` flags may give it another value when the output is built.
    pub tunable: bool,
    /// Its name means this constant at the end of its unit.
    pub lasts: bool,
}

/// Where a piece of code stands in the user's files, and whether text can be put around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Extent {
    /// Whole macro calls, if it comes from macros.
    pub span: Span,
    /// Text inserted at `span.start` comes directly before it.
    pub opens: bool,
    /// Text inserted at `span.end` comes directly after it.
    pub closes: bool,
}

/// Code that the front end could not type.
#[derive(Clone, Debug, Serialize)]
pub struct Opaque {
    /// Completes "the front end does not understand ...".
    pub what: String,
    /// It may read, write and take the address of these.
    pub vars: Vec<VarId>,
    /// It may call or take the address of these.
    pub functions: Vec<FunctionId>,
    /// It may also call code that the input does not hold.
    pub calls_unknown: bool,
    /// It is inline assembly, which reaches memory through its operands and may read a clock.
    pub is_assembly: bool,
    /// It holds a `return`, `goto`, `break`, `continue`, `throw` or label.
    pub jumps: bool,
}

impl<'p> Node<'p> {
    pub fn as_opaque(self) -> Option<&'p Opaque> {
        match self {
            Node::Expr(Expr { kind: ExprKind::Opaque(opaque, _), .. })
            | Node::Stmt(Stmt { kind: StmtKind::Opaque(opaque), .. }) => Some(opaque),
            Node::Expr(_) | Node::Stmt(_) => None,
        }
    }
}

/// What an opaque statement is that only throws an exception.
pub const THROW: &str = "this exception";

/// Stands for the type of a variable that has a cleanup attribute.
pub const CLEANED_UP: &str = "cleanup";

impl Type {
    pub fn has_cleanup(&self) -> bool {
        matches!(self, Type::Unknown(name) if &**name == CLEANED_UP)
    }
}
