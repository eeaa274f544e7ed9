//! The members of `std::vector` and `std::array`, and the iterators of those.
//!
//! Reading members become loads of the two pointers. Those that change the length become calls
//! which, like `realloc`, give old or fresh memory, and which may use all of the old.

use itertools::Itertools;

use super::calls::{Attempt, Call};
use super::library::{Model, is_standard, label_of};
use super::objects::Source;
use super::pointers::is_shared;
use super::special::Special;
use crate::front::sema::expr::binary_op;
use crate::front::sema::{Typer, unwritten};
use crate::front::syntax::clang::{Cursor, CxxType, Kind};
use crate::ir::*;

const FIRST: usize = 0;
const END: usize = 1;
const CHARACTERS: &str = "__omp2gpu_characters";
const LENGTH: &str = "__omp2gpu_length";

/// What becomes of the elements when a vector changes.
#[derive(Default)]
struct Change<'t> {
    is_new: bool,
    /// It may make elements by their default constructor.
    adds_defaults: bool,
    /// The values and objects that it reads, each with its type.
    given: Vec<(Expr, CxxType<'t>)>,
    /// The constructor of an element to which those are passed.
    emplaces: Option<Cursor<'t>>,
}

impl<'t> Typer<'_, 't> {
    pub(super) fn container_function(&mut self, mut call: Call<'t>) -> Attempt<'t> {
        let class = call.function.parent().map(Cursor::ty).filter(|_| call.object.is_some());
        let first = call.function.ty().parameters().first().map(|it| it.referred());
        let is_free = call.object.is_none() && is_standard(call.function);
        match (class.and_then(|it| self.model(it)), class, call.object.take()) {
            (None, Some(ty), Some(object)) if call.name == "operator[]" && self.holds_bits(ty) => {
                Ok(self.bit(object, call))
            }
            (Some(Model::Iterator), _, Some(object)) => self.iterator_operation(call, object),
            (Some(Model::Vector | Model::Array), Some(ty), Some(object)) => {
                self.container_member(call, ty, object)
            }
            _ if is_free
                && call.name.starts_with("operator")
                && call.args.iter().any(|it| it.ty.is_pointer())
                && call
                    .function
                    .ty()
                    .parameters()
                    .iter()
                    .any(|it| self.model(it.referred()) == Some(Model::Iterator)) =>
            {
                let left = call.args.remove(0);
                self.iterator_operation(call, left)
            }
            _ if is_free
                && call.name == "swap"
                && call.args.len() == 2
                && first.is_some_and(|it| self.swaps_bytes(it, &call.args)) =>
            {
                let mut temporaries = Vec::new();
                let mut both = self
                    .in_argument_order(call.args, |typer, it| typer.pinned(it, &mut temporaries));
                let (second, first) = (both.remove(1), both.remove(0));
                Ok(self.swapped_after(temporaries, first, second))
            }
            (.., object) => Err(Box::new(Call { object, ..call })),
        }
    }

    /// Whether it is libstdc++'s `vector<bool>`, which begins with a pointer to its words.
    fn holds_bits(&self, ty: CxxType<'t>) -> bool {
        ty.spelling() == "std::vector<bool>" && ty.size() == Some(40)
    }

    /// An element of such a vector, or the word and the mask that refer to it.
    fn bit(&mut self, object: Expr, mut call: Call<'t>) -> Expr {
        let (implied, mut temporaries) = (unwritten(call.span), Vec::new());
        let index = self.repeatable(call.args.remove(0), &mut temporaries);
        let (address, again) = (self.reference_to(object), self.again(&index));
        let words = self.target_as(address, Type::SIZE.pointer_to());
        let [each, all, one] =
            [64, 64, 1].map(|it| self.node(ExprKind::Int(it), Type::SIZE, implied));
        let (word, place) = (
            self.binary(BinaryOp::Div, index, each, implied),
            self.binary(BinaryOp::Rem, again, all, implied),
        );
        let (word, mask) = (
            self.binary(BinaryOp::Add, words, word, implied),
            self.binary(BinaryOp::Shl, one, place, implied),
        );
        let value = match self.type_for(call.function.ty().result()) {
            Type::Bool => {
                let word = self.deref(word, implied);
                let bit = self.binary(BinaryOp::BitAnd, word, mask, implied);
                self.convert(bit, &Type::Bool)
            }
            reference => self.compound(vec![word, mask], reference, call.span),
        };
        self.with_temporaries(temporaries, value)
    }

    fn swaps_bytes(&mut self, ty: CxxType<'t>, objects: &[Expr]) -> bool {
        let is_plain = ty.length().is_none()
            && !objects.iter().any(|it| self.may_share_padding(ty, it))
            && self.is_trivial(ty, Special::Move)
            && self.is_trivial(ty, Special::MoveAssign)
            && self.is_trivial(ty, Special::Destroy);
        is_plain || matches!(self.model(ty), Some(Model::Vector | Model::Pointer))
    }

    fn iterator_operation(&mut self, mut call: Call<'t>, left: Expr) -> Attempt<'t> {
        let (implied, symbol) = (unwritten(call.span), call.name.trim_start_matches("operator"));
        Ok(match (symbol, call.args.pop()) {
            ("*", None) => self.deref(left, implied),
            ("->", None) => self.as_value(left),
            ("base", None) => left,
            ("[]", Some(index)) => self.index_of(left, index, implied),
            ("++" | "--", postfix) => {
                let target = self.as_place(left);
                self.stepped(
                    target,
                    if symbol == "++" { 1 } else { -1 },
                    postfix.is_some(),
                    implied,
                )
            }
            ("+=" | "-=" | "=", Some(value)) => {
                let target = self.as_place(left);
                self.assign(symbol, target, value, implied)
            }
            ("+" | "-" | "==" | "!=" | "<" | ">" | "<=" | ">=", Some(right)) => {
                self.binary(binary_op(symbol), left, right, implied)
            }
            (_, last) => {
                call.args.extend(last);
                let mut object = Some(left);
                call.args.splice(..0, object.take_if(|_| !call.function.has_object()));
                return Err(Box::new(Call { object, ..call }));
            }
        })
    }

    fn container_member(
        &mut self,
        mut call: Call<'t>,
        ty: CxxType<'t>,
        object: Expr,
    ) -> Attempt<'t> {
        let (implied, object) = (unwritten(call.span), self.as_place(object));
        let is_vector = self.model(ty) == Some(Model::Vector);
        Ok(match (&*call.name, call.args.len()) {
            ("operator[]", 1) => self.subscripted(object, call.args.remove(0), implied),
            ("at", 1) => self.checked_element(object, call.args.remove(0)),
            (
                "data" | "begin" | "cbegin" | "end" | "cend" | "front" | "back" | "size" | "empty",
                0,
            ) => self.container_query(&call.name, object),
            ("capacity" | "max_size", 0) => self.flat_value(
                &label_of(call.function),
                Vec::new(),
                vec![object],
                Type::SIZE,
                call.span,
            ),
            ("swap", 1) if is_vector => self.swapped(object, call.args.remove(0)),
            _ if is_vector && !call.function.is_const_method() && self.can_follow(&call, ty) => {
                self.vector_change(call, ty, object)
            }
            _ => return Err(Box::new(Call { object: Some(object), ..call })),
        })
    }

    pub(super) fn subscripted(&mut self, object: Expr, index: Expr, extent: Extent) -> Expr {
        // The subscript is the same number before its conversion to `size_t`.
        let index = match index.kind {
            ExprKind::Cast { value, written: false } if value.ty.is_integer() => *value,
            _ => index,
        };
        let first = self.first_element(object);
        self.index_of(first, index, extent)
    }

    pub(super) fn first_element(&mut self, object: Expr) -> Expr {
        if let Some(first) = self.ask_string(CHARACTERS, &object) {
            return first;
        }
        let held = if object.ty.is_array() { object } else { self.field_of(object, FIRST) };
        self.decay(held)
    }

    /// The number of elements of an array or a container that may be repeated.
    pub(super) fn length_of(&mut self, object: &Expr) -> Expr {
        if let Some(length) = self.ask_string(LENGTH, object) {
            return length;
        }
        let implied = unwritten(object.span());
        let held = match &object.ty {
            Type::Record(id) => self.program()[*id].fields.first().map_or(&object.ty, |it| &it.ty),
            other => other,
        };
        if let &Type::Array(_, Length::Fixed { value, .. }) = held {
            return self.node(ExprKind::Int(value.into()), Type::SIZE, implied);
        }
        let [end, first] = [END, FIRST].map(|which| self.field_again(object, which));
        let count = self.binary(BinaryOp::Sub, end, first, implied);
        self.convert(count, &Type::SIZE)
    }

    pub(super) fn checked_element(&mut self, object: Expr, index: Expr) -> Expr {
        let (implied, mut temporaries) = (unwritten(object.span()), Vec::new());
        let (object, index) =
            (self.repeatable(object, &mut temporaries), self.repeatable(index, &mut temporaries));
        let (tested, count) = (self.again(&index), self.length_of(&object));
        let fits = self.binary(BinaryOp::Lt, tested, count, implied);
        let check = if self.shared.cxx.habits.catches {
            let throw =
                StmtKind::Opaque(Box::new(Opaque { jumps: true, ..Opaque::new(THROW, false) }));
            let (test, then) =
                (self.unary("!", fits, implied), self.implied_stmt(throw, implied.span));
            StmtKind::If { test, then: Box::new(then), otherwise: None }
        } else {
            let args = vec![fits, self.string(b"index < size()".into(), implied)];
            StmtKind::Expr(self.library_call("__omp2gpu_assert", args, implied.span))
        };
        let first = self.first_element(object);
        let element = self.index_of(first, index, implied);
        let kinds =
            vec![StmtKind::Decl(temporaries), check, StmtKind::Expr(self.reference_to(element))];
        let address = self.block_of(kinds, implied.span);
        self.deref(address, implied)
    }

    pub(super) fn container_query(&mut self, name: &str, mut object: Expr) -> Expr {
        let (implied, mut temporaries) = (unwritten(object.span()), Vec::new());
        let is_vector =
            matches!(object.ty, Type::Record(id) if self.program()[id].fields.len() > END);
        if matches!(name, "size" | "empty") {
            object = self.repeatable(object, &mut temporaries);
            let count = self.length_of(&object);
            let answer = if name == "empty" { self.unary("!", count, implied) } else { count };
            return self.with_temporaries(temporaries, answer);
        }
        let pointer = match name {
            "end" | "cend" | "back" if is_vector => self.field_of(object, END),
            "end" | "cend" | "back" => {
                let (count, first) = (self.length_of(&object), self.first_element(object));
                self.binary(BinaryOp::Add, first, count, implied)
            }
            _ => self.first_element(object),
        };
        if matches!(name, "front" | "back") {
            let index = self.integer(-i128::from(name == "back"), implied.span);
            return self.index_of(pointer, index, implied);
        }
        self.as_value(pointer)
    }

    /// Whether a member does nothing but make, copy and end elements.
    fn can_follow(&mut self, call: &Call<'t>, ty: CxxType<'t>) -> bool {
        const MEMBERS: [&str; 12] = [
            "resize",
            "reserve",
            "assign",
            "push_back",
            "emplace_back",
            "pop_back",
            "clear",
            "insert",
            "erase",
            "shrink_to_fit",
            "operator=",
            "vector",
        ];
        let arguments = ty.type_arguments();
        let emplaces = call.name.starts_with("emplace");
        let is_known = |it: &CxxType<'t>| {
            let held = self.elements_in(it.referred()).unwrap_or(it.referred());
            emplaces
                || it.referred().is_like(arguments[0])
                || held.is_like(arguments[0])
                || self.is_flat(held)
                || it.referred().is_like(arguments[1])
        };
        MEMBERS.contains(&&*call.name)
            && call.function.ty().parameters().iter().all(is_known)
            && arguments[1].class().is_some_and(|it| self.is_library(it))
    }

    /// What a pointer, an iterator, a vector or a list leads to.
    fn elements_in(&self, ty: CxxType<'t>) -> Option<CxxType<'t>> {
        let first = ty.type_arguments().first().copied();
        match self.model(ty) {
            Some(Model::Iterator) => first?.element(),
            Some(Model::Vector) => first,
            _ if ty.class().is_some_and(|it| it.name() == "initializer_list") => first,
            _ => ty.element(),
        }
    }

    fn vector_change(&mut self, call: Call<'t>, ty: CxxType<'t>, object: Expr) -> Expr {
        if let Some(spliced) = self.spliced(&call, ty, &object) {
            return spliced;
        }
        let (function, element) = (call.function, ty.type_arguments()[0]);
        let types = function.ty().parameters().into_iter().map(CxxType::referred);
        let given = call
            .args
            .into_iter()
            .zip(types)
            .filter(|it| !it.1.is_like(ty.type_arguments()[1]))
            .collect_vec();
        let is_new = function.kind() == Kind::Constructor;
        let emplaces = (call.name == "emplace_back")
            .then(|| self.constructor_called_by(function, element))
            .flatten();
        let adds_defaults =
            (is_new || call.name == "resize") && given.len() == 1 && given[0].0.ty.is_integer();
        let mut temporaries = Vec::new();
        let object = self.repeatable(object, &mut temporaries);
        let (result, again) = (function.ty().result(), self.again(&object));
        let change = Change { is_new, adds_defaults, given, emplaces };
        let changed = self.regrown(&label_of(function), ty, object, change, &mut temporaries);
        if !result.is_reference() && self.type_for(result) == Type::Void {
            return self.with_temporaries(temporaries, changed);
        }
        if result.referred().is_like(ty) {
            return self.yielding(temporaries, changed, again);
        }
        let some = self.some_element(&again);
        let place = self.yielding(temporaries, changed, some);
        if result.is_reference() { place } else { self.reference_to(place) }
    }

    pub(super) fn copy_vector(
        &mut self,
        ty: CxxType<'t>,
        place: Expr,
        source: Expr,
        assigns: bool,
    ) -> Expr {
        if !ty.type_arguments()[1].class().is_some_and(|it| self.is_library(it)) {
            return self.unknown_special(ty, place, Some(source));
        }
        if self.is_plain_value(ty.type_arguments()[0]) {
            return self.spliced_copy(ty.type_arguments()[0], place, source, !assigns);
        }
        let mut temporaries = Vec::new();
        let place = self.repeatable(place, &mut temporaries);
        let change = Change { is_new: !assigns, given: vec![(source, ty)], ..Change::default() };
        let changed = self.regrown("std::vector", ty, place, change, &mut temporaries);
        self.with_temporaries(temporaries, changed)
    }

    fn some_element(&mut self, object: &Expr) -> Expr {
        let first = self.field_again(object, FIRST);
        let (ty, span) = (first.ty.element().cloned().unwrap_or(Type::Void), first.span());
        let within = self.library_call("__omp2gpu_within", vec![first], span);
        self.target_as(within, ty)
    }

    fn regrown(
        &mut self,
        label: &str,
        ty: CxxType<'t>,
        object: Expr,
        mut change: Change<'t>,
        temporaries: &mut Vec<Declared>,
    ) -> Expr {
        let (span, element) = (object.span(), ty.type_arguments()[0]);
        let is_plain =
            self.is_plain_element(element) && change.emplaces.is_none_or(|it| self.is_library(it));
        let mut read = Vec::new();
        for (given, given_type) in &mut change.given {
            let is_used_again =
                !is_plain && (!given.ty.is_arithmetic() || change.emplaces.is_some());
            let mut value = given.clone();
            if is_used_again {
                *given = self.repeatable(value, temporaries);
                value = self.again(given);
            }
            read.push(match self.model(*given_type) {
                _ if given_type.is_like(element) && value.ty.is_pointer() => {
                    self.convert(value, &Type::Bool)
                }
                Some(Model::Vector) => self.field_of(value, FIRST),
                _ => value,
            });
        }
        // An element that is assigned to may keep its memory.
        let held = self.type_for(element);
        let is_owner = matches!(held, Type::Record(id) if self.owns_memory(id));
        let written = (is_owner && !change.is_new).then(|| self.memory_owned_by(&held, span));
        let mut steps = vec![self.flat_call(label, written.into_iter().collect(), read, span)];
        let [old, first, start, end] =
            [FIRST, FIRST, FIRST, END].map(|which| self.field_again(&object, which));
        let memory = match change.is_new {
            true => {
                let null = self.integer(0, span);
                self.library_call("__omp2gpu_fill", vec![null], span)
            }
            false => self.library_call("__omp2gpu_regrow", vec![old], span),
        };
        let within = self.library_call("__omp2gpu_within", vec![start], span);
        steps.extend([self.store(first, memory), self.store(end, within)]);
        if !is_plain {
            let made = self.made_elements(element, &object, change);
            let made = self.steps(made, span);
            steps.push(self.maybe(label, made));
        }
        self.steps(steps, span)
    }

    /// Whether making and copying it runs none of the user's code and stores no pointer of theirs.
    fn is_plain_element(&mut self, ty: CxxType<'t>) -> bool {
        let lowered = self.type_for(ty);
        let all = [Special::Default, Special::Copy, Special::Assign, Special::Destroy];
        self.is_flat(ty)
            || all.into_iter().all(|it| self.is_trivial(ty, it))
                && !self.program().holds_pointer(&lowered)
    }

    /// What a change does to the elements, shown on one that stands for all.
    fn made_elements(
        &mut self,
        element: CxxType<'t>,
        object: &Expr,
        change: Change<'t>,
    ) -> Vec<Expr> {
        let mut steps = Vec::new();
        if let Some(constructor) = change.emplaces {
            let (place, args) =
                (self.some_element(object), change.given.into_iter().map(|it| it.0).collect());
            steps.push(self.forwarded(place, element, constructor, args));
        } else {
            for (given, ty) in change.given {
                let source = match self.elements_in(ty).filter(|it| it.is_like(element)) {
                    _ if ty.is_like(element) => given,
                    Some(_) if given.ty.is_pointer() => self.deref(given, unwritten(object.span())),
                    Some(_) => self.some_element(&given),
                    None => continue,
                };
                let place = self.some_element(object);
                let which = if self.can_copy(element) { Special::Copy } else { Special::Move };
                steps.push(self.special(which, element, place, Some(source)));
            }
        }
        if change.adds_defaults && !self.starts_blank(element) {
            let place = self.some_element(object);
            steps.push(self.build(place, element, Source::Default(false)));
        }
        // Elements move when the vector grows, by whichever of their functions the unit has.
        let methods = element
            .class()
            .filter(|&it| !change.is_new && !self.is_library(it))
            .map(|it| self.methods(it));
        for &method in methods.iter().flat_map(|it| it.iter()).filter(|it| !it.is_defaulted()) {
            if Special::of(method)
                .is_some_and(|it| !matches!(it, Special::Default | Special::Destroy))
            {
                let (place, source) = (self.some_element(object), self.some_element(object));
                steps.push(self.call_with(method, Some(place), vec![source], object.span()));
            }
        }
        steps
    }

    /// Whether an object that is given no value needs at most zeros.
    pub(super) fn starts_blank(&mut self, ty: CxxType<'t>) -> bool {
        self.is_trivial(ty, Special::Default)
            || matches!(self.model(ty.innermost()), Some(Model::Vector | Model::Pointer))
    }

    /// Constructs an object from the arguments that a function of the library passes on.
    pub(super) fn forwarded(
        &mut self,
        place: Expr,
        ty: CxxType<'t>,
        constructor: Cursor<'t>,
        args: Vec<Expr>,
    ) -> Expr {
        let span = place.span();
        let args =
            args.into_iter().zip(constructor.ty().parameters()).map(|(arg, parameter)| {
                match (arg.ty == self.type_for(parameter.referred()), parameter.referred().class())
                {
                    (true, _) if !parameter.is_reference() => self.copy_of(arg, parameter),
                    (false, Some(_)) if !matches!(arg.ty, Type::Record(_)) => {
                        self.constructed_from(parameter.referred(), vec![arg], span)
                    }
                    _ => arg,
                }
            });
        let args = args.collect();
        let args = self.with_defaults(constructor, args);
        let source = self.source_from(ty, constructor, args, Vec::new());
        self.build(place, ty, source)
    }

    /// Gives an object the pointers of another, which a move then clears. A kernel counts no
    /// owners: it can store a pointer only in an object of its own, which soon ends.
    pub(super) fn take_over(
        &mut self,
        ty: CxxType<'t>,
        which: Special,
        place: Expr,
        source: Expr,
    ) -> Expr {
        let (span, mut temporaries, mut steps) = (place.span(), Vec::new(), Vec::new());
        let source = self.repeatable(source, &mut temporaries);
        let (place, again) = (self.repeatable(place, &mut temporaries), self.again(&source));
        if !is_shared(ty) {
            steps.push(self.on_host(&ty.class().map_or(String::new(), label_of), Vec::new(), span));
        }
        if which.assigns() && self.model(ty) == Some(Model::Vector) {
            let old = self.field_again(&place, FIRST);
            steps.push(self.library_call("__omp2gpu_release", vec![old], span));
        }
        if is_shared(ty) {
            let pointer = self.field_of(source, FIRST);
            let pointer = self.held(pointer, &mut temporaries);
            steps.extend(self.set_pointer(place, pointer));
        } else {
            steps.push(self.store(place, source));
        }
        if which.moves() {
            let zero = self.zero(&again.ty, span);
            steps.push(self.store(again, zero));
        }
        let all = self.steps(steps, span);
        self.with_temporaries(temporaries, all)
    }

    pub(super) fn swapped(&mut self, a: Expr, b: Expr) -> Expr {
        self.swapped_after(Vec::new(), a, b)
    }

    fn swapped_after(&mut self, mut temporaries: Vec<Declared>, a: Expr, b: Expr) -> Expr {
        let span = a.span();
        let (a, b) = (self.as_place(a), self.as_place(b));
        let (a, b) = (self.pinned(a, &mut temporaries), self.pinned(b, &mut temporaries));
        let (old, other) = (self.again(&a), self.again(&b));
        let old = self.held(old, &mut temporaries);
        let (first, second) = (self.store(a, other), self.store(b, old));
        self.block_of(
            vec![
                StmtKind::Decl(temporaries),
                StmtKind::Expr(first),
                StmtKind::Expr(second),
                StmtKind::Empty,
            ],
            span,
        )
    }
}
