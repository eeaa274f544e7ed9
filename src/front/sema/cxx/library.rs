//! Decides what stands for a function of a library.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::calls::{Attempt, Call};
use super::functions::scopes_of;
use super::special::Special;
use super::types::bytes;
use crate::front::sema::Typer;
use crate::front::syntax::clang::{Cursor, CxxType, Kind, TypeKind};
use crate::front::syntax::{Tree, system};
use crate::ir::*;
use crate::source::Span;

/// The classes of the standard library that are not taken from their source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Model {
    Vector,
    Array,
    /// `unique_ptr` and `shared_ptr`.
    Pointer,
    /// That of a vector or a string, which is a pointer here.
    Iterator,
    Complex,
    /// So many bytes that only the library reads.
    Sealed,
}

pub const SEALED: &str =
    "basic_string basic_ios ios_base basic_ostream basic_istream basic_iostream
    basic_ofstream basic_ifstream basic_fstream basic_ostringstream basic_istringstream
    basic_stringstream map multimap set multiset unordered_map unordered_multimap unordered_set
    unordered_multiset list forward_list deque queue stack _Rb_tree_iterator _Rb_tree_const_iterator
    _Node_iterator _Node_const_iterator _Node_iterator_base _List_iterator _List_const_iterator
    _Deque_iterator random_device exception runtime_error logic_error
    invalid_argument out_of_range length_error domain_error range_error overflow_error bad_alloc";

/// The other classes that are flat if their arguments are.
const FLAT: &str = "pair tuple array complex initializer_list allocator char_traits less greater
    equal_to hash duration time_point ratio system_clock steady_clock fpos bitset _Setw _Setfill
    _Setprecision _Setbase _Setiosflags _Resetiosflags mersenne_twister_engine
    linear_congruential_engine
    uniform_int_distribution uniform_real_distribution normal_distribution exponential_distribution
    bernoulli_distribution poisson_distribution __mbstate_t";

/// Their destructors only end their elements and free memory.
const INERT: &str = "valarray vector _Bvector_base _Vector_base priority_queue optional variant";

/// What any unit of the input does, as its tokens show.
#[derive(Default)]
pub struct Habits {
    pub catches: bool,
    pub has_tuple_protocol: bool,
    /// It may change how `cerr` prints, or where to.
    pub formats_streams: bool,
    /// The units with an explicit instantiation.
    pub instantiating: FxHashSet<UnitId>,
}

impl Habits {
    pub fn of(trees: &[Tree]) -> Habits {
        let mut habits = Habits::default();
        for (id, tree) in (0..).map(UnitId).zip(trees).filter(|it| it.1.cxx.is_some()) {
            let mut prints_errors = false;
            for (before, token, after) in
                tree.unit.tokens.iter().map(|it| &*it.text).tuple_windows()
            {
                habits.catches |= token == b"catch";
                habits.has_tuple_protocol |= token == b"tuple_size";
                prints_errors = token == b"cerr" || prints_errors && token != b";";
                let formats = token.starts_with(b"set")
                    || matches!(
                        token,
                        b"scientific" | b"fixed" | b"hex" | b"showpos" | b"boolalpha"
                    );
                habits.formats_streams |=
                    prints_errors && formats || token == b"cerr" && !matches!(after, b"<<" | b";");
                let is_explicit = token == b"template"
                    && after != b"<"
                    && !matches!(before, b"." | b"->" | b"::" | b"extern");
                habits.instantiating.extend(is_explicit.then_some(id));
            }
        }
        habits
    }
}

pub fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it == name)
}

pub fn is_iterator(ty: CxxType) -> bool {
    ty.class().is_some_and(|it| matches!(&*it.name(), "__normal_iterator" | "__wrap_iter"))
        && ty.type_arguments().first().is_some_and(|it| it.kind() == TypeKind::Pointer)
}

pub fn is_standard(declaration: Cursor) -> bool {
    let outermost = declaration.parents().filter(|it| it.kind() == Kind::Namespace).last();
    outermost.is_some_and(|it| matches!(&*it.name(), "std" | "__gnu_cxx"))
}

impl<'t> Typer<'_, 't> {
    pub(super) fn model(&self, ty: CxxType<'t>) -> Option<Model> {
        let class = ty.class().filter(|&it| self.is_library(it) && is_standard(it))?;
        let (arguments, size) = (ty.type_arguments(), ty.size());
        let first = arguments.first().map(|it| it.kind());
        Some(match &*class.name() {
            "vector"
                if first != Some(TypeKind::Bool)
                    && size.is_none_or(|it| it == 24)
                    && !scopes_of(class).iter().any(|it| it == "__debug") =>
            {
                Model::Vector
            }
            "array" => Model::Array,
            "unique_ptr" if arguments.get(1)?.spelling().starts_with("std::default_delete<") => {
                Model::Pointer
            }
            "shared_ptr" | "__shared_ptr" | "__shared_ptr_access" => Model::Pointer,
            _ if is_iterator(ty) => Model::Iterator,
            "complex" if matches!(first, Some(TypeKind::Float | TypeKind::Double)) => {
                Model::Complex
            }
            name if is_listed(SEALED, name) => Model::Sealed,
            _ => return None,
        })
    }

    /// The fields of a model. Each is named by the call that yields it, so that text can spell it.
    pub(super) fn model_fields(&mut self, ty: CxxType<'t>) -> Option<Vec<Field>> {
        let (model, element) = (self.model(ty)?, ty.type_arguments().first().copied());
        let target = |typer: &mut Self| element.map_or(Type::Void, |it| typer.type_for(it));
        let fields = match model {
            Model::Vector => {
                let pointer = target(self).pointer_to();
                ["data()", "end().base()", "limit"].map(|name| (Some(name), pointer.clone())).into()
            }
            Model::Array => vec![(Some("data()"), self.type_for(ty.fields().first()?.ty()))],
            Model::Pointer => {
                let target = target(self);
                let pointer = (
                    Some("get()"),
                    if let Type::Array(it, _) = target {
                        Type::Pointer(it)
                    } else {
                        target.pointer_to()
                    },
                );
                [pointer]
                    .into_iter()
                    .chain((ty.size() == Some(16)).then_some((None, Type::SIZE)))
                    .collect()
            }
            Model::Iterator | Model::Complex | Model::Sealed => vec![(None, bytes(ty))],
        };
        let field = |(at, (name, ty)): (u64, (Option<&str>, Type))| Field {
            name: name.map(Name::from),
            ty,
            offset: 8 * at,
            is_bit_field: false,
            bits: None,
        };
        Some((0..).zip(fields).map(field).collect())
    }

    pub(super) fn is_flat(&self, ty: CxxType<'t>) -> bool {
        self.is_flat_but_for(ty, false)
    }

    /// With `pointers`, it may hold pointers to data, which the library keeps and does not follow.
    pub(super) fn is_flat_but_for(&self, ty: CxxType<'t>, pointers: bool) -> bool {
        let ty = ty.innermost();
        if pointers && ty.kind() == TypeKind::Pointer {
            return ty.element().is_some_and(|it| it.kind() != TypeKind::Function);
        }
        let Some(class) = ty.class() else {
            return !matches!(
                ty.kind(),
                TypeKind::Pointer | TypeKind::Reference | TypeKind::Function | TypeKind::Other
            );
        };
        let name = class.name();
        let is_iterator = name.contains("iterator");
        self.is_library(class)
            && (is_listed(SEALED, &name) || is_listed(FLAT, &name))
            && ty
                .type_arguments()
                .into_iter()
                .take(if is_iterator { 1 } else { usize::MAX })
                .all(|it| self.is_flat_but_for(it, pointers))
    }

    /// Whether an object's destructor may run code that the program does not show.
    pub(super) fn ends_unseen(&mut self, ty: CxxType<'t>) -> bool {
        let Some(class) = ty.innermost().class() else { return false };
        if self.is_trivial(ty, Special::Destroy) {
            return false;
        }
        let arguments = class.ty().type_arguments();
        if self.is_library(class)
            && (self.model(class.ty()).is_some() || is_listed(INERT, &class.name()))
        {
            let is_held = |it: &CxxType| it.class().is_none_or(|it| !it.name().contains("alloc"));
            return arguments
                .into_iter()
                .filter(is_held)
                .any(|it| self.is_library_type(it) && self.ends_unseen(it));
        }
        let has_own = self.is_library(class)
            && super::bases::declarations(class)
                .iter()
                .any(|it| it.kind() == Kind::Destructor && !it.is_defaulted());
        let may_act = is_standard(class) || arguments.iter().any(|it| !self.is_library_type(*it));
        let shape = self.shape(class);
        has_own && may_act
            || shape.has_unknown_base && !self.is_library(class)
            || shape.parts.iter().any(|it| self.ends_unseen(it.ty))
    }

    fn is_library_type(&self, ty: CxxType<'t>) -> bool {
        ty.innermost().class().is_none_or(|it| self.is_library(it))
    }

    /// Whether a library's variable is one of those whose meaning is known, as `stdout` and `cout` are.
    pub(super) fn is_system_object(&self, variable: Cursor<'t>) -> bool {
        self.model(variable.ty()) == Some(Model::Sealed)
            || system::find(&variable.symbol()).is_some()
            || variable.definition().is_none() && !is_standard(variable)
    }

    pub(super) fn library_function(&mut self, call: Call<'t>) -> Expr {
        let attempts: [fn(&mut Self, Call<'t>) -> Attempt<'t>; 11] = [
            Self::numeric_function,
            Self::atomic_function,
            Self::built_in_function,
            Self::container_function,
            Self::string_function,
            Self::pointer_function,
            Self::optional_function,
            Self::recursive_distribution,
            Self::source_function,
            Self::flat_function,
            Self::keeping_function,
        ];
        let mut call = call;
        for attempt in attempts {
            match attempt(self, call) {
                Ok(done) => return done,
                Err(back) => call = *back,
            }
        }
        self.unknown_call(call)
    }

    /// The system's function that a declaration with C's linkage means.
    pub(super) fn c_function(&mut self, function: Cursor<'t>, span: Span) -> Option<FunctionId> {
        let (name, symbol) = (function.name(), function.symbol());
        let is_in_c = symbol == name
            || scopes_of(function).is_empty()
                && (system::find(&name).is_some()
                    || name.starts_with("_mm") && system::definition(&name).is_some())
                && !self.is_overloaded_math(&name);
        if !is_in_c {
            return None;
        }
        let is_defined = self.shared.links.is_defined_for(&symbol, self.unit.id);
        let system = self.system_function(&name, span).filter(|_| !is_defined);
        let is_declared =
            !name.starts_with("__") && (is_defined || function.definition().is_none());
        let is_of_c_library = self.parsed().author(function)
            == crate::front::syntax::clang::Author::CLibrary
            || name.starts_with("MPI_");
        system.or_else(|| {
            (is_declared && (is_defined || is_of_c_library)).then(|| self.function_for(function))
        })
    }

    /// The functions of C, of the compiler, and those of `std` that only cast.
    fn built_in_function(&mut self, mut call: Call<'t>) -> Attempt<'t> {
        let (span, result) = (call.span, call.function.ty().result());
        let is_free = call.object.is_none()
            && (is_standard(call.function)
                || call.name.starts_with("__builtin_")
                || call.name.starts_with("operator "));
        let value = match (call.name.trim_start_matches("__builtin_"), call.args.len()) {
            _ if !is_free => None,
            (
                "move" | "forward" | "as_const" | "move_if_noexcept" | "launder" | "__niter_base",
                1,
            ) if call.name != "__niter_base" || call.args[0].ty.is_pointer() => {
                let value = call.args.remove(0);
                Some(if result.is_reference() {
                    self.as_place(value)
                } else {
                    self.as_value(value)
                })
            }
            ("addressof" | "__addressof", 1) => Some(self.reference_to(call.args.remove(0))),
            ("expect" | "assume_aligned", 1..) => {
                let value = self.converted(call.args.remove(0), result);
                Some(self.after_effects_of(std::mem::take(&mut call.args), value))
            }
            ("prefetch", 1..) => {
                let address = self.as_value(call.args.remove(0));
                Some(self.library_call("__builtin_prefetch", vec![address], span))
            }
            (
                "is_constant_evaluated" | "__is_constant_evaluated" | "constant_p" | "unreachable",
                _,
            ) => {
                let ty = self.type_for(result);
                Some(self.zero(&ty, span))
            }
            ("operator new" | "operator new[]", 1) => {
                Some(self.library_call("__omp2gpu_new", std::mem::take(&mut call.args), span))
            }
            ("operator delete" | "operator delete[]", 1..) => {
                Some(self.library_call("__omp2gpu_delete", vec![call.args.remove(0)], span))
            }
            ("terminate" | "trap", 0) => Some(self.library_call("abort", Vec::new(), span)),
            (name, _) if name.starts_with("__throw_") && !self.shared.cxx.habits.catches => {
                Some(self.library_call("abort", Vec::new(), span))
            }
            ("va_start" | "va_end" | "va_copy", _) => return Ok(self.unknown_call(call)),
            _ => None,
        };
        if let Some(value) = value {
            return Ok(value);
        }
        let is_atomic = call.name.starts_with("__sync_") || call.name.starts_with("__atomic_");
        if is_atomic && call.args.iter().all(|it| it.ty.element().unwrap_or(&it.ty).is_arithmetic())
        {
            let ((written, read), ty) =
                (call.args.into_iter().partition(|it| it.ty.is_pointer()), self.type_for(result));
            return Ok(self.flat_value(&call.name, written, read, ty, span));
        }
        let Some(id) = self.c_function(call.function, span) else { return Err(Box::new(call)) };
        let is_system = self.program()[id].is_system;
        let made = self.invoke(id, call);
        let is_scalar = made.ty.is_scalar() && self.type_for(result).is_scalar();
        Ok(if is_system && is_scalar { self.converted(made, result) } else { made })
    }

    fn source_function(&mut self, call: Call<'t>) -> Attempt<'t> {
        if self.in_library() && !self.shared.cxx.habits.catches && only_throws(call.function) {
            return Ok(self.library_call("abort", Vec::new(), call.span));
        }
        let class = call.function.parent().map(Cursor::ty);
        let mut types =
            call.function.ty().parameters().into_iter().map(CxxType::referred).chain(class);
        let is_closed = types.any(|it| self.model(it) == Some(Model::Sealed))
            || class.and_then(|it| self.model(it)).is_some_and(|it| it != Model::Array);
        match (!is_closed).then(|| self.function_from_source(call.function, call.span)).flatten() {
            Some(id) => Ok(self.invoke(id, call)),
            None => Err(Box::new(call)),
        }
    }

    pub(super) fn special_by_model(
        &mut self,
        model: Model,
        which: Special,
        ty: CxxType<'t>,
        place: Expr,
        source: Option<Expr>,
    ) -> Expr {
        let (span, label) = (place.span(), ty.class().map_or(String::new(), label_of));
        match (model, source) {
            (Model::Sealed, None) => self.flat_call(&label, vec![place], Vec::new(), span),
            (Model::Sealed, Some(source)) if !self.is_flat_but_for(ty, true) => {
                self.unknown_special(ty, place, Some(source))
            }
            (Model::Sealed, Some(source)) if which.moves() => {
                self.flat_call(&label, vec![place, source], Vec::new(), span)
            }
            (Model::Sealed, Some(source)) => {
                self.flat_call(&label, vec![place], vec![source], span)
            }
            (_, None) => {
                let zero = self.zero(&place.ty, span);
                self.store(place, zero)
            }
            (Model::Vector, Some(source)) if !which.moves() => {
                self.copy_vector(ty, place, source, which.assigns())
            }
            (_, Some(source)) => self.take_over(ty, which, place, source),
        }
    }
}

/// Whether a function without a result has one statement, which throws.
fn only_throws(function: Cursor) -> bool {
    let body = function.definition().and_then(super::functions::body_of).map(Cursor::children);
    function.ty().result().kind() == TypeKind::Void
        && matches!(body.as_deref(), Some([only]) if only.bare().kind() == Kind::Throw)
}

/// What a message calls a function or a class.
pub fn label_of(declaration: Cursor) -> String {
    let scopes = scopes_of(declaration).into_iter().filter(|it| !it.starts_with('_'));
    let own = (declaration.kind() != Kind::Constructor).then(|| declaration.name());
    scopes.chain(own).join("::").replace("::basic_", "::")
}
