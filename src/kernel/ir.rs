//! Device code, in the part of C that every dialect shares. Names are final.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::ir::{BinaryOp, IntType, UnaryOp};
pub use crate::passes::device::Axis;

/// The device code for one source file.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Module {
    pub constants: Vec<(String, Expr)>,
    /// A record comes after those that it holds by value.
    pub records: Vec<Record>,
    pub tables: Vec<Decl>,
    /// Callees come before their callers.
    pub functions: Vec<Function>,
    /// The user's own C++, for the kernels that hold their loops' text. Only the back end adds it.
    pub source: Vec<String>,
    pub features: BTreeSet<Feature>,
    pub rounding: Rounding,
}

impl Module {
    /// What the tables take at least. A device that has too little also refuses to build them.
    pub fn constant_bytes(&self) -> u64 {
        self.tables.iter().filter_map(|table| self.size_of(&table.ty)).sum()
    }

    fn size_of(&self, ty: &Ty) -> Option<u64> {
        match ty {
            Ty::Void => None,
            Ty::Int(int) => Some(int.bytes.into()),
            Ty::Float => Some(4),
            Ty::Double | Ty::Pointer(..) => Some(8),
            Ty::Volatile(inner) | Ty::Const(inner) => self.size_of(inner),
            Ty::Record { .. } => self.records.iter().find(|record| record.ty == *ty)?.size,
            Ty::Array(element, length) => {
                let is_named = |(name, _): &&(String, Expr)| Expr::name(name) == **length;
                let value = self.constants.iter().find(is_named).map_or(&**length, |it| &it.1);
                let Expr::Int(count, ..) = value else { return None };
                self.size_of(element)?.checked_mul(u64::try_from(*count).ok()?)
            }
        }
    }
}

/// Where a multiplication and an addition may be rounded as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Rounding {
    /// Nowhere, and inner sums keep their order.
    #[default]
    Strict,
    /// Only where a product goes into a sum whose order changes anyway.
    FusedIntoSums,
    Fused,
}

/// What the runtime must know of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Feature {
    LoadedPointers,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub ty: Ty,
    pub fields: Vec<(String, Ty)>,
    /// The host's, to be asserted. `None` if it ends in a flexible array.
    pub size: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Function {
    pub name: String,
    pub kind: FunctionKind,
    pub comment: Option<String>,
    pub result: Ty,
    pub params: Vec<Param>,
    pub body: Vec<Stmt>,
    /// A kernel that gains more from registers for its loads than from further groups.
    pub batches_loads: bool,
    /// Set if a kernel's code can stand in a lambda. Only the back end finds that out.
    pub lambda: Option<Lambda>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Lambda {
    /// It needs no grid: each iteration may have a thread of its own.
    pub over_range: bool,
    /// The target's library combines its reductions.
    pub reduces: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum FunctionKind {
    Kernel,
    Helper,
    /// Atomically combines `*target` with `operand`. The prelude has faster bodies for most.
    Atomic(BinaryOp),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Param {
    pub name: String,
    pub ty: Ty,
    pub restrict: bool,
    pub passing: Passing,
}

/// What the host may do with an argument beside passing it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Passing {
    Plain,
    /// It may follow from the kernel before, so the host may hand it in after the launch.
    Late,
    /// The host reads what it points to before the kernel has ended.
    Watched,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Space {
    Private,
    Global,
    Constant,
    /// Shared by the threads of a group.
    Group,
    /// Global, with other threads' elements between a thread's own. In lowered types it is `Global`.
    Interleaved,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Ty {
    Void,
    Int(IntType),
    Float,
    Double,
    Pointer(Box<Ty>, Space),
    Array(Box<Ty>, Box<Expr>),
    Volatile(Box<Ty>),
    /// Only the back end makes these, once it knows what a function leaves unchanged.
    Const(Box<Ty>),
    Record {
        name: String,
        is_union: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Expr {
    Name(String),
    Int(i128, IntType, Radix),
    Float {
        digits: String,
        single: bool,
    },
    String(Vec<u8>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    Step {
        target: Box<Expr>,
        by: i8,
        postfix: bool,
    },
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
    Cast(Ty, Box<Expr>),
    Deref(Box<Expr>),
    AddressOf(Box<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Member(Box<Expr>, String),
    Compound(Ty, Box<Init>),
    Call(String, Vec<Expr>),
    /// Its value is that of its last statement.
    Block(Vec<Stmt>),
    /// A libm function by the name of its double form.
    Math {
        name: String,
        single: bool,
        args: Vec<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Radix {
    Decimal,
    Hex,
    Character,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Init {
    Value(Expr),
    List(Vec<Init>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Decl {
    pub name: String,
    pub ty: Ty,
    pub space: Space,
    pub init: Option<Init>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Stmt {
    /// With its delimiters. A trailing one stays on the line of the statement before it.
    Comment {
        text: String,
        trails: bool,
    },
    Blank,
    /// Lines of the user's C++. Only the back end makes these.
    Source(String),
    /// Asks for the loop that follows to be unrolled.
    Unroll,
    /// Asks for it not to be.
    KeepRolled,
    Expr(Expr),
    Decl(Decl),
    Block(Vec<Stmt>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For {
        init: Option<Box<Stmt>>,
        test: Option<Expr>,
        next: Option<Expr>,
        body: Vec<Stmt>,
    },
    While(Expr, Vec<Stmt>),
    DoWhile(Vec<Stmt>, Expr),
    Switch(Expr, Vec<Stmt>),
    Label(String),
    Case(Option<Expr>),
    Goto(String),
    Break,
    Continue,
    Return(Option<Expr>),
}

/// Names that `runtime/omp2gpu_kernel.h` and every target's `primitives.h` define.
pub mod prelude {
    use super::{Axis, Expr, Stmt};

    pub const THREAD: [&str; 3] = ["THREAD_X", "THREAD_Y", "THREAD_Z"];
    pub const THREADS: [&str; 3] = ["THREADS_X", "THREADS_Y", "THREADS_Z"];
    /// A thread's number in the whole grid.
    pub const THREAD_ID: &str = "THREAD_ID";
    pub const GROUP_ID: &str = "BLOCK_ID";
    pub const GROUP_COUNT: &str = "BLOCK_COUNT";
    pub const ID_IN_GROUP: &str = "THREAD_IN_BLOCK";
    pub const GROUP_SIZE: &str = "BLOCK_THREADS";
    pub const FULL_GROUP_SIZE: &str = "FULL_BLOCK_THREADS";
    pub const ALIGNED_THREAD: &str = "ALIGNED_THREAD_X";
    pub const MAX_GROUP: &str = "MAX_BLOCK";
    pub const BARRIER: &str = "BARRIER";
    /// A barrier that also orders accesses to global memory.
    pub const BLOCK_BARRIER: &str = "GLOBAL_BARRIER";
    pub const FENCE: &str = "FENCE";
    pub const UNROLL: &str = "UNROLL";
    const LANES_UP_TO: &str = "LANES_UP_TO";
    pub const PREFETCH: &str = "OMP2GPU_PREFETCH";
    pub const ASSUME_ALIGNED: &str = "OMP2GPU_ASSUME_ALIGNED";
    pub const ADVANCE: &str = "ADVANCE";
    /// No axis has so many threads that this multiple of their number overflows half an `int`.
    pub const MOST_PER_THREAD: i128 = 16;
    pub const INFINITY: &str = "INFINITY";
    pub const NAN: &str = "NAN";
    /// Compare-and-swap for 32 and 64 bits.
    pub const SWAP_IF: [&str; 2] = ["ATOMIC_CAS_32", "ATOMIC_CAS_64"];
    /// Reinterpretations of a float and of a double.
    pub const TO_BITS: [&str; 2] = ["FLOAT_TO_BITS", "DOUBLE_TO_BITS"];
    pub const FROM_BITS: [&str; 2] = ["BITS_TO_FLOAT", "BITS_TO_DOUBLE"];

    /// The bits that the lane whose number differs from this one's in the given bits passes.
    pub const FROM_LANE: [&str; 2] = ["SHUFFLE_XOR_32", "SHUFFLE_XOR_64"];
    /// The same among all lanes of the warp.
    pub const FROM_WARP: [&str; 2] = ["WARP_SHUFFLE_XOR_32", "WARP_SHUFFLE_XOR_64"];
    pub const WARP_LANES: &str = "WARP_LANES";
    pub const VOTE: &str = "WARP_VOTE";
    pub const COUNT_BITS: &str = "COUNT_BITS";
    pub const SET_BIT: &str = "SET_SHARED_BIT";
    /// The compiler keeps no value that was loaded before this for use after it.
    pub const RELOAD: &str = "RELOAD_MEMORY";
    pub const INVERSE_ROOT: &str = "ONE_OVER_SQRTF";
    pub const WRAP_AROUND: &str = "WRAP_AROUND";
    /// The wishes for the names of the two parameters that the runtime adds for sliced sums.
    pub const SLICES: &str = "slices";
    pub const SLICE_SUMS: &str = "slice_sums";

    pub fn defines(name: &str) -> bool {
        let singles = [
            THREAD_ID,
            GROUP_ID,
            ID_IN_GROUP,
            GROUP_SIZE,
            MAX_GROUP,
            BARRIER,
            BLOCK_BARRIER,
            FENCE,
            ADVANCE,
            WRAP_AROUND,
            UNROLL,
            LANES_UP_TO,
            GROUP_COUNT,
            ALIGNED_THREAD,
            FULL_GROUP_SIZE,
            WARP_LANES,
            VOTE,
            COUNT_BITS,
            SET_BIT,
            RELOAD,
            INVERSE_ROOT,
        ];
        [&THREAD[..], &THREADS, &SWAP_IF, &TO_BITS, &FROM_BITS, &FROM_LANE, &FROM_WARP, &singles]
            .concat()
            .contains(&name)
            || name.starts_with("OMP2GPU_")
    }

    pub fn thread(axis: Axis) -> Expr {
        Expr::name(THREAD[axis as usize])
    }

    pub fn threads(axis: Axis) -> Expr {
        Expr::name(THREADS[axis as usize])
    }

    /// `at + by` in `int`, or the largest `int` if that is less. `by` is below 2^30, and not negative.
    pub fn advance(at: Expr, by: Expr) -> Expr {
        match at {
            Expr::Int(small, ..) if small < 1 << 30 => at.plus(by),
            _ => Expr::Call(ADVANCE.into(), vec![at, by]),
        }
    }

    /// `count`, or one on a device without lanes.
    pub fn lanes_up_to(count: i128) -> Expr {
        Expr::Call(LANES_UP_TO.into(), vec![Expr::int(count)])
    }

    pub fn fence() -> Stmt {
        Stmt::Expr(Expr::Call(FENCE.into(), Vec::new()))
    }

    pub fn barrier() -> Stmt {
        Stmt::Expr(Expr::Call(BARRIER.into(), Vec::new()))
    }

    pub fn block_barrier() -> Stmt {
        Stmt::Expr(Expr::Call(BLOCK_BARRIER.into(), Vec::new()))
    }
}

impl Ty {
    pub const INT: Ty = Ty::Int(IntType::INT);
    pub const LONG: Ty = Ty::Int(IntType::LONG);
    pub const ULONG: Ty = Ty::Int(IntType::SIZE);
    pub const CHAR: Ty = Ty::Int(IntType { bytes: 1, signed: true });

    pub fn pointer_in(self, space: Space) -> Ty {
        Ty::Pointer(Box::new(self), space)
    }

    pub fn array_of(self, length: Expr) -> Ty {
        Ty::Array(Box::new(self), Box::new(length))
    }

    pub fn number_bytes(&self) -> Option<u64> {
        match self {
            Ty::Int(int) => Some(int.bytes.into()),
            Ty::Float => Some(4),
            Ty::Double => Some(8),
            Ty::Const(inner) => inner.number_bytes(),
            _ => None,
        }
    }

    /// A short word for the type, for the names of helpers.
    pub fn word(&self) -> String {
        match self {
            Ty::Int(int) => {
                let base = ["char", "short", "int", "long"][int.bytes.ilog2() as usize];
                format!("{}{base}", if int.signed { "" } else { "u" })
            }
            Ty::Float => "float".into(),
            Ty::Double => "double".into(),
            _ => "data".into(),
        }
    }
}

impl Param {
    pub fn new(name: &str, ty: Ty) -> Param {
        Param { name: name.into(), ty, restrict: false, passing: Passing::Plain }
    }
}

impl Function {
    pub fn helper(name: &str, result: Ty, params: Vec<Param>, body: Vec<Stmt>) -> Function {
        Function {
            name: name.into(),
            kind: FunctionKind::Helper,
            comment: None,
            result,
            params,
            body,
            batches_loads: false,
            lambda: None,
        }
    }

    pub fn kernel(name: &str, comment: String, params: Vec<Param>, body: Vec<Stmt>) -> Function {
        let kind = FunctionKind::Kernel;
        Function { kind, comment: Some(comment), ..Function::helper(name, Ty::Void, params, body) }
    }
}

impl Expr {
    pub fn name(name: &str) -> Expr {
        Expr::Name(name.into())
    }

    pub fn int(value: i128) -> Expr {
        let ty = if i32::try_from(value).is_ok() { IntType::INT } else { IntType::LONG };
        Expr::Int(value, ty, Radix::Decimal)
    }

    pub fn op(self, op: BinaryOp, right: Expr) -> Expr {
        Expr::Binary(op, Box::new(self), Box::new(right))
    }

    /// Integer addition that leaves out a zero.
    pub fn plus(self, right: Expr) -> Expr {
        match (&self, &right) {
            (Expr::Int(0, ..), _) => right,
            (_, Expr::Int(0, ..)) => self,
            _ => self.op(BinaryOp::Add, right),
        }
    }

    /// Integer multiplication that leaves out a one.
    pub fn times(self, right: Expr) -> Expr {
        match (&self, &right) {
            (Expr::Int(1, ..), _) => right,
            (_, Expr::Int(1, ..)) => self,
            _ => self.op(BinaryOp::Mul, right),
        }
    }

    pub fn cast(self, ty: Ty) -> Expr {
        Expr::Cast(ty, Box::new(self))
    }

    pub fn at(self, index: Expr) -> Expr {
        Expr::Index(Box::new(self), Box::new(index))
    }

    pub fn deref(self) -> Expr {
        match self {
            Expr::AddressOf(place) => *place,
            pointer => Expr::Deref(Box::new(pointer)),
        }
    }

    pub fn address(self) -> Expr {
        match self {
            Expr::Deref(pointer) => *pointer,
            place => Expr::AddressOf(Box::new(place)),
        }
    }

    pub fn choose(self, then: Expr, otherwise: Expr) -> Expr {
        Expr::Conditional(Box::new(self), Box::new(then), Box::new(otherwise))
    }

    pub fn equals_zero(self) -> Expr {
        self.op(BinaryOp::Eq, Expr::int(0))
    }

    pub fn assign(self, op: Option<BinaryOp>, value: Expr) -> Expr {
        Expr::Assign(op, Box::new(self), Box::new(value))
    }

    pub fn set(self, value: Expr) -> Stmt {
        Stmt::Expr(self.assign(None, value))
    }
}

impl Stmt {
    pub fn declare(name: &str, ty: Ty, value: Option<Expr>) -> Stmt {
        Stmt::Decl(Decl {
            name: name.into(),
            ty,
            space: Space::Private,
            init: value.map(Init::Value),
        })
    }

    pub fn in_group(name: &str, ty: Ty) -> Stmt {
        Stmt::Decl(Decl { name: name.into(), ty, space: Space::Group, init: None })
    }

    pub fn when(test: Expr, then: Vec<Stmt>) -> Stmt {
        Stmt::If(test, then, Vec::new())
    }

    pub fn comment(text: &str) -> Stmt {
        Stmt::Comment { text: format!("/* {text} */"), trails: false }
    }

    /// `for (int counter = size / 2; counter > 0; counter /= 2)`
    pub fn halving(counter: &str, size: Expr, body: Vec<Stmt>) -> Stmt {
        let init = Stmt::declare(counter, Ty::INT, Some(size.op(BinaryOp::Div, Expr::int(2))));
        let test = Some(Expr::name(counter).op(BinaryOp::Gt, Expr::int(0)));
        let next = Some(Expr::name(counter).assign(Some(BinaryOp::Div), Expr::int(2)));
        Stmt::For { init: Some(Box::new(init)), test, next, body }
    }

    /// `for (long counter = first; counter < end; counter += stride)`, or `int` if `end` is small.
    pub fn count(counter: &str, first: Expr, end: Expr, stride: Expr, body: Vec<Stmt>) -> Stmt {
        let ty = if matches!(end, Expr::Int(..=0xffff, ..)) { Ty::INT } else { Ty::LONG };
        let name = || Expr::name(counter);
        let next = match stride {
            Expr::Int(1, ..) => Expr::Step { target: Box::new(name()), by: 1, postfix: true },
            stride => name().assign(Some(BinaryOp::Add), stride),
        };
        let init = Some(Box::new(Stmt::declare(counter, ty, Some(first))));
        Stmt::For { init, test: Some(name().op(BinaryOp::Lt, end)), next: Some(next), body }
    }
}
