//! Accounts for every name in the code that is to be copied.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;

use super::closure::Closure;
use super::tokens::Tokens;
use crate::analysis::effects::declared_in;
use crate::back::text::scalar_type;
use crate::front::preprocess::TokenKind;
use crate::ir::{Expr, ExprKind, FloatType, Function, Node, Stmt, Type, VarId};
use crate::kernel::ir::{Ty, prelude};
use crate::kernel::math;
use crate::source::{FileId, Span};

const KEYWORDS: &str = "auto bool break case char class const constexpr continue default do double else
    explicit false float for friend if inline int long noexcept nullptr operator private protected public
    return short signed size_t static_cast struct switch template this true typedef typename union unsigned
    using void while";

/// `runtime/devices/cuda/primitives.h` has these for the device.
const TEMPLATES: [&str; 3] = ["min", "max", "abs"];

/// Whether kernels have a function of the C++ library without a copy of it.
pub fn is_provided(function: &Function) -> bool {
    let name = function.shown().trim_start_matches("__builtin_");
    match name.strip_prefix("std::") {
        Some(name) => TEMPLATES.contains(&name) || math::find(name).is_some(),
        None => function.is_system && (math::find(name).is_some() || name == "abs"),
    }
}

/// Whether the IR's type of a number picks the same overloads as the user's does.
pub fn has_own_spelling(ty: &Type) -> bool {
    spelled(ty).is_some()
}

fn spelled(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Int(int) if int.bytes > 1 => Some(scalar_type(&Ty::Int(*int))),
        Type::Float(FloatType::Float) => Some("float"),
        Type::Float(FloatType::Double) => Some("double"),
        _ => None,
    }
}

pub struct Names<'c, 'a, 'p> {
    closure: &'c Closure<'a, 'p>,
    /// Those that the copied code declares itself.
    declared: BTreeSet<&'p str>,
    /// Each variable and member, by the place of its name.
    types: Vec<(Span, &'p Type)>,
    /// Where the loops use their variables from outside, and where any code uses a constant.
    uses: BTreeSet<Span>,
    /// The library's functions that are called with arguments of just their parameters' types.
    exact_calls: BTreeSet<String>,
    inexact_calls: BTreeSet<String>,
    are_uses_plain: bool,
}

impl<'c, 'a, 'p> Names<'c, 'a, 'p> {
    pub fn new(closure: &'c Closure<'a, 'p>) -> Self {
        let (declared, types, uses, exact_calls, inexact_calls) = Default::default();
        let mut names = Names {
            closure,
            declared,
            types,
            uses,
            exact_calls,
            inexact_calls,
            are_uses_plain: true,
        };
        let program = closure.program;
        for function in closure.functions.iter().map(|id| &program[*id]) {
            names.declared.extend(function.shown().rsplit("::").next());
            if let Some(definition) = &function.definition {
                definition.params.iter().for_each(|param| names.declare(*param));
                names.scan(&definition.body, definition.extent.span, &[]);
            }
        }
        for record in closure.records.iter().map(|id| &program[*id]) {
            names.declared.extend(
                record
                    .fields
                    .iter()
                    .filter_map(|it| it.name.as_deref())
                    .chain(record.name.as_deref()),
            );
        }
        closure.loops.iter().for_each(|(body, outer)| names.scan(body, body.span(), outer));
        names
    }

    fn declare(&mut self, var: VarId) {
        let declared = &self.closure.program[var];
        self.declared.insert(&declared.name);
        self.types.push((declared.span, &declared.ty));
    }

    fn scan(&mut self, code: &'p Stmt, text: Span, outer: &[VarId]) {
        let program = self.closure.program;
        declared_in(Node::Stmt(code)).into_iter().for_each(|var| self.declare(var));
        self.types.extend(outer.iter().map(|var| (program[*var].span, &program[*var].ty)));
        Node::Stmt(code).each_expr(|expr| match (&expr.kind, expr.as_call()) {
            (ExprKind::Var(var), _) if outer.contains(var) => {
                // A kernel has only the address of the first element of an array or a vector.
                let file = self.closure.files.of(expr.span().file);
                let is_subscripted = file.text(file.within(expr.span()).end) == "[";
                let ty = &program[*var].ty;
                let is_vector = matches!(ty.element().unwrap_or(ty), Type::Record(id) if program[*id].is_vector());
                self.are_uses_plain &= is_subscripted || !(ty.is_array() || is_vector);
                self.uses.insert(expr.span());
            }
            (ExprKind::Named(id, _), _)
                if !program[*id].tunable
                    && self.closure.constants.contains(&*program[*id].name) =>
            {
                self.uses.insert(expr.span());
            }
            (_, Some((callee, arguments))) if is_provided(&program[callee]) => {
                self.note_library_call(&program[callee], arguments)
            }
            // A default argument may stand in a declaration that is not copied.
            (_, Some((callee, arguments))) => {
                let home = self.closure.home(callee).unwrap_or(text);
                let is_given = |it: &Expr| {
                    it.span().range().is_empty()
                        || text.contains(it.span())
                        || home.contains(it.span())
                };
                self.are_uses_plain &= arguments.iter().all(is_given);
            }
            _ => {}
        });
    }

    /// The device's headers have overloads that the host's may lack.
    fn note_library_call(&mut self, function: &Function, arguments: &[Expr]) {
        let name = function.shown().trim_start_matches("__builtin_").trim_start_matches("std::");
        let is_exact = arguments.iter().all(|it| it.ty == it.without_implicit_casts().ty);
        let names =
            [name].into_iter().chain(math::find(name).map(|(double, _)| double)).map(String::from);
        if is_exact { &mut self.exact_calls } else { &mut self.inexact_calls }.extend(names);
    }

    /// Gives the `typedef`s that the `parts` and the loops need, if they need nothing else.
    pub fn check(&self, parts: &[(FileId, Range<usize>)]) -> Option<Vec<String>> {
        let (files, program) = (self.closure.files, self.closure.program);
        (self.are_uses_plain && self.are_unambiguous()).then_some(())?;
        let local: BTreeSet<String> = parts
            .iter()
            .flat_map(|(file, tokens)| introduced(&files.of(*file), tokens.clone()))
            .collect();
        let loops = self.closure.loops.iter().map(|(body, _)| body.span());
        let parts = parts
            .iter()
            .cloned()
            .chain(loops.map(|it| (it.file, files.of(it.file).within(it))))
            .collect_vec();
        let mut aliases = BTreeMap::new();
        for (file, tokens) in parts.iter().map(|(file, tokens)| (files.of(*file), tokens)) {
            for at in tokens.clone() {
                let (token, word) = (&file.all[at], file.text(at));
                let is_macro = || {
                    self.closure.constants.contains(word)
                        || program.units.iter().any(|it| it.object_macros.contains(word))
                };
                match token.kind {
                    TokenKind::Identifier if prelude::defines(word) => return None,
                    TokenKind::Identifier if self.uses.contains(&token.span) => {}
                    TokenKind::Identifier if is_macro() => return None,
                    TokenKind::Identifier
                        if self.is_library(&file, at)? || is_keyword(&file, at, tokens) => {}
                    TokenKind::Identifier
                        if self.declared.contains(word) || local.contains(word) => {}
                    TokenKind::Identifier => _ = aliases.insert(word.to_owned(), self.alias(word)?),
                    TokenKind::Number | TokenKind::Character => {}
                    TokenKind::Punctuator if word != "#" && !opens_lambda(&file, at) => {}
                    _ => return None,
                }
            }
        }
        Some(aliases.into_iter().map(|(name, ty)| format!("typedef {ty} {name};")).collect())
    }

    /// `None` for a name of the library that the device may lack, or take for another function.
    fn is_library(&self, file: &Tokens, at: usize) -> Option<bool> {
        let word = file.text(at);
        let is_qualified = at >= 2 && follows_scope(file, at) == Some("std");
        if word == "std" || is_qualified && word == "size_t" {
            return Some(true);
        }
        let is_exact = self.exact_calls.contains(word) && !self.inexact_calls.contains(word);
        match (is_qualified, TEMPLATES.contains(&word)) {
            (true, true) => (!self.inexact_calls.contains(word)
                && file.text(at + 1) == "("
                && file.text(at + 2) != "{")
                .then_some(true),
            (true, false) => is_exact.then_some(true),
            (false, true) => (!self.exact_calls.contains(word)
                && !self.inexact_calls.contains(word)
                || self.declared.contains(word))
            .then_some(false),
            (false, false) => (is_exact || !self.inexact_calls.contains(word)).then_some(is_exact),
        }
    }

    /// All copies share one scope, so two things of one name must have shared theirs.
    fn are_unambiguous(&self) -> bool {
        let program = self.closure.program;
        let classes =
            self.closure.records.iter().map(|id| (program[*id].name.clone(), program[*id].span));
        let functions = self.closure.functions.iter().filter_map(|&id| {
            let (scope, name) =
                program[id].shown().rsplit_once("::").unwrap_or(("", program[id].shown()));
            let is_method =
                classes.clone().any(|(class, _)| class.as_deref() == scope.rsplit("::").next());
            let file = self.closure.extent(id)?.file;
            (!is_method)
                .then_some((name, (scope, Some(file).filter(|_| !name.starts_with("operator")))))
        });
        functions.into_group_map().values().all(|homes| homes.iter().all_equal())
            && classes.into_group_map().values().all(|places| places.iter().all_equal())
    }

    /// The number type that `word` stands for, as the variables that are declared with it show.
    fn alias(&self, word: &str) -> Option<&'static str> {
        let witnesses = self.types.iter().filter_map(|(span, ty)| {
            let file = self.closure.files.of(span.file);
            let earlier = (0..file.within(*span).start).rev().map(|at| file.text(at));
            let specifier = earlier.take(4).find(|it| !matches!(*it, "*" | "&" | "const"))?;
            (specifier == word)
                .then(|| std::iter::successors(Some(*ty), |ty| ty.element()).last())?
                .map(|base| {
                    // The alias may be the pointer or the array itself.
                    let is_direct = base == *ty
                        || matches!(file.before(file.within(*span).start, 1), "*" | "&");
                    spelled(base).filter(|_| is_direct && ty.element().is_none_or(|it| it == base))
                })
        });
        witnesses.collect_vec().into_iter().all_equal_value().ok()?
    }
}

/// The name before the `::` that `at` follows. The lexer may have made two tokens of that.
fn follows_scope(file: &Tokens, at: usize) -> Option<&str> {
    match (file.before(at, 2), file.before(at, 1)) {
        (name, "::") => Some(name),
        (":", ":") => Some(file.before(at, 3)),
        _ => None,
    }
}

fn is_keyword(file: &Tokens, at: usize, part: &Range<usize>) -> bool {
    match (file.before(at, 1), file.text(at)) {
        // The IR does not show all branches of the one, nor tell the other from `long`.
        ("if", "constexpr") | ("long", "long" | "double") | ("using", "namespace") => false,
        ("=", "delete") => true,
        (_, "static") => at <= file.after_template_heads(part) + 1 && file.text(part.start) != "{",
        (_, word) => KEYWORDS.split_whitespace().any(|it| it == word),
    }
}

fn opens_lambda(file: &Tokens, at: usize) -> bool {
    let follows_value = at > 0
        && (file.all[at - 1].kind != TokenKind::Punctuator
            || matches!(file.before(at, 1), ")" | "]"));
    file.text(at) == "[" && (!follows_value || matches!(file.before(at, 1), "return" | "auto"))
}

/// The names that the IR does not keep: those of a template's parameters, of aliases, and of the
/// parameters in a declaration without a body.
fn introduced(file: &Tokens, tokens: Range<usize>) -> Vec<String> {
    let head = file.after_template_heads(&tokens);
    let is_declaration = file.text(tokens.end - 1) == ";";
    let is_new = |at: &usize| {
        let follows_type = file.all[at - 1].kind == TokenKind::Identifier
            && file.before(*at, 1) != "const"
            || matches!(file.before(*at, 1), "*" | "&" | ">");
        let ends_name = matches!(file.text(at + 1), "," | ">" | ")" | "=");
        file.before(*at, 1) == "using" && file.text(at + 1) == "="
            || file.text(head) == "typedef" && at + 2 == tokens.end
            || follows_type
                && ends_name
                && (*at < head || is_declaration && is_parameter(file, *at, head))
    };
    (tokens.start + 1..tokens.end).filter(is_new).map(|at| file.text(at).to_owned()).collect()
}

/// Whether `at` lies in the brackets of a method's declaration, and not in a member's value.
fn is_parameter(file: &Tokens, at: usize, head: usize) -> bool {
    let words = file.outermost(head..at).map(|it| file.text(it)).collect_vec();
    words.last() == Some(&"(") && (!words.contains(&"=") || words.contains(&"operator"))
}
