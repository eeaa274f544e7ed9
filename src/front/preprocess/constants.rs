//! Finds the macros that stand for constants, and which of them a build may change.
//!
//! While code is expanded, each lexeme points to the innermost object-like expansion that made it,
//! and each expansion to the one around it. When an outermost call is done, a run of lexemes from
//! one expansion that reads as arithmetic is a use of a constant, and its basis is not relied on
//! yet. The end of the unit decides: a constant that later stages cannot fetch there by name is
//! relied on after all, and one whose basis the assumptions leave open is tunable.

use std::mem;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::condition::precedence;
use super::definition::{Author, Definition, closing_parenthesis};
use super::driver::{Preprocessor, Step};
use super::expand::Purpose;
use super::lexer::Lexeme;
use super::reliance::Basis;
use super::symbol::{Symbol, Symbols};
use super::{ConstantMacro, ConstantUse, TokenKind};

/// An index into the expansions of the present outermost call.
pub type Origin = Option<u32>;

/// Longer expansions are treated as code, which bounds the time spent on nested ones.
const MAX_CONSTANT_TOKENS: usize = 256;
/// How many macros a skipped definition may lead through and still be known as a constant.
const MAX_LOOKUPS: usize = 32;

#[derive(Default)]
pub struct Constants {
    expansions: Vec<Expansion>,
    found: Vec<Constant>,
    numbers: FxHashMap<(*const Definition, Basis, Vec<Symbol>), usize>,
}

struct Expansion {
    name: Symbol,
    definition: Rc<Definition>,
    outer: Origin,
    depth: usize,
    own_basis: Basis,
    /// With the bases of the expansions within it.
    whole_basis: Basis,
    may_be_code: bool,
    /// Some of it was pasted, quoted or made into a call, so its name cannot stand for it.
    is_spoiled: bool,
    is_used: bool,
}

struct Constant {
    name: Symbol,
    definition: Rc<Definition>,
    spelling: Vec<Symbol>,
    basis: Basis,
    first_used_at: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// It means the same wherever an operand may stand.
    Operand,
    /// It has an infix operator outside all parentheses.
    Open,
}

impl Constants {
    /// For when the facts are dropped that the bases are made of.
    pub fn forget_bases(&mut self) {
        self.found.iter_mut().for_each(|constant| constant.basis = Basis::default());
        self.numbers.clear();
    }
}

impl Preprocessor<'_> {
    /// The origin for the body of an object-like macro.
    pub fn begin_expansion(
        &mut self,
        name: Lexeme,
        definition: &Rc<Definition>,
        basis: Basis,
    ) -> Origin {
        if !matches!(self.expander.purpose, Purpose::Code) {
            self.depend_on(name.symbol, basis);
            return None;
        }
        let expansions = &mut self.constants.expansions;
        expansions.push(Expansion {
            name: name.symbol,
            definition: Rc::clone(definition),
            outer: name.origin,
            depth: name.origin.map_or(0, |outer| expansions[outer as usize].depth + 1),
            own_basis: basis,
            whole_basis: basis,
            may_be_code: self.macros.entry(name.symbol).may_be_code,
            is_spoiled: false,
            is_used: false,
        });
        Some(expansions.len() as u32 - 1)
    }

    /// The origin for the body of a function-like macro.
    pub fn origin_of_call(&mut self, name: Lexeme, parentheses: [Lexeme; 2]) -> Origin {
        if parentheses.iter().all(|parenthesis| parenthesis.origin == name.origin) {
            return name.origin;
        }
        for lexeme in [name, parentheses[0], parentheses[1]] {
            self.spoil(lexeme.origin, None);
        }
        None
    }

    /// Spoils `origin` and the expansions around it, up to but without `spared`.
    pub fn spoil(&mut self, mut origin: Origin, spared: Origin) {
        while let Some(index) = origin.filter(|_| origin != spared) {
            let expansion = &mut self.constants.expansions[index as usize];
            expansion.is_spoiled = true;
            origin = expansion.outer;
        }
    }

    /// Records the constants in what an outermost call made, before that is added to the unit.
    pub fn record_constants(&mut self, made: &[Lexeme]) -> Step {
        let mut expansions = mem::take(&mut self.constants.expansions);
        for index in (0..expansions.len()).rev() {
            if let Expansion { outer: Some(outer), whole_basis, .. } = expansions[index] {
                let outer = &mut expansions[outer as usize].whole_basis;
                *outer = self.reliance.union(*outer, whole_basis);
            }
        }
        for (index, run) in runs_by_expansion(made, &expansions) {
            self.charge_unit(run.len().min(MAX_CONSTANT_TOKENS))?;
            self.record_run(&mut expansions[index], made, run);
        }
        for expansion in expansions.drain(..).filter(|expansion| !expansion.is_used) {
            if !self.is_dropped_constant(&expansion) {
                self.reliance.rely(expansion.own_basis);
            }
        }
        self.constants.expansions = expansions;
        Ok(())
    }

    fn record_run(&mut self, expansion: &mut Expansion, made: &[Lexeme], run: Range<usize>) {
        expansion.is_used = true;
        let lexemes = &made[run.clone()];
        let shape = shape(lexemes, &self.symbols, &mut |_| false).filter(|_| !expansion.is_spoiled);
        if shape != Some(Shape::Operand) || expansion.may_be_code {
            self.reliance.rely(expansion.own_basis);
        }
        if shape.is_some() {
            let first = self.unit.tokens.len();
            let constant = self.number_constant(expansion, lexemes);
            let tokens = first + run.start..first + run.end;
            self.unit.constant_uses.push(ConstantUse { tokens, constant });
        }
    }

    fn number_constant(&mut self, expansion: &Expansion, lexemes: &[Lexeme]) -> usize {
        let Constants { found, numbers, .. } = &mut self.constants;
        let spelling = lexemes.iter().map(|lexeme| lexeme.symbol).collect();
        let key = (Rc::as_ptr(&expansion.definition), expansion.whole_basis, spelling);
        *numbers.entry(key).or_insert_with_key(|(_, basis, spelling)| {
            found.push(Constant {
                name: expansion.name,
                definition: Rc::clone(&expansion.definition),
                spelling: spelling.clone(),
                basis: *basis,
                first_used_at: self.macros.clock,
            });
            found.len() - 1
        })
    }

    /// A macro that discards a constant argument would discard any other constant as well.
    fn is_dropped_constant(&self, expansion: &Expansion) -> bool {
        let is_constant = |body: Vec<Lexeme>| shape(&body, &self.symbols, &mut |_| false).is_some();
        !expansion.is_spoiled
            && !expansion.may_be_code
            && expansion.definition.body.len() <= MAX_CONSTANT_TOKENS
            && expansion.definition.plain_body().is_some_and(is_constant)
    }

    /// Whether what follows the name in a skipped `#define` would make it a constant operand.
    pub fn defines_constant(&self, rest: &[Lexeme]) -> bool {
        let has_parameters = rest.first().is_some_and(|first| !first.after_space);
        !has_parameters && self.is_constant_operand(rest, &mut { MAX_LOOKUPS })
    }

    fn is_constant_operand(&self, body: &[Lexeme], lookups_left: &mut usize) -> bool {
        let is_constant = &mut |name| {
            *lookups_left = lookups_left.saturating_sub(1);
            let entry = self.macros.get(name).filter(|entry| !entry.may_be_code);
            let definition = entry.and_then(|entry| entry.definition.as_ref());
            let definition = definition.filter(|found| found.body.len() <= MAX_CONSTANT_TOKENS);
            let body = definition.and_then(|definition| definition.plain_body());
            *lookups_left > 0
                && body.is_some_and(|body| self.is_constant_operand(&body, lookups_left))
        };
        shape(body, &self.symbols, is_constant) == Some(Shape::Operand)
    }

    pub fn finish_constants(&mut self) {
        let found = mem::take(&mut self.constants.found);
        let lasting = found.iter().map(|constant| self.check_lasting(constant)).collect::<Vec<_>>();
        self.reliance.settle();
        for (constant, lasts) in found.iter().zip(lasting) {
            self.unit.constants.push(ConstantMacro {
                name: self.symbols.name(constant.name).into(),
                definition: constant.definition.span,
                is_system: !matches!(constant.definition.author, Author::User | Author::Library),
                tunable: !self.reliance.is_pinned(constant.basis),
                lasts,
            });
        }
    }

    /// Whether the constant's name still gives its tokens. Unless that holds whatever the flags
    /// are, this relies on the present ones.
    fn check_lasting(&mut self, constant: &Constant) -> bool {
        self.expander.call_work = 0;
        let name = Lexeme::new(constant.name, TokenKind::Identifier);
        let (now, probe) = self.probe(|this| this.expand_list(&[name]));
        let spelling = constant.spelling.iter().copied();
        let lasts = now.is_ok_and(|now| now.iter().map(|lexeme| lexeme.symbol).eq(spelling));
        if !lasts {
            self.reliance.rely(constant.basis);
        } else if probe.changed_at > constant.first_used_at {
            self.reliance.rely(constant.basis);
            self.reliance.rely(probe.basis);
        }
        lasts
    }
}

/// The unbroken runs of lexemes that each expansion made, by first lexeme, outer before inner.
fn runs_by_expansion(made: &[Lexeme], expansions: &[Expansion]) -> Vec<(usize, Range<usize>)> {
    let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
    // The runs that the last lexeme belonged to, by depth.
    let (mut open, mut entered) = (Vec::<usize>::new(), Vec::new());
    for (at, mut origin) in made.iter().map(|lexeme| lexeme.origin).chain([None]).enumerate() {
        while let Some(index) = origin.map(|index| index as usize)
            && open.get(expansions[index].depth).is_none_or(|&run| runs[run].0 != index)
        {
            entered.push(index);
            origin = expansions[index].outer;
        }
        for run in open.drain(origin.map_or(0, |index| expansions[index as usize].depth + 1)..) {
            runs[run].1.end = at;
        }
        while let Some(index) = entered.pop() {
            open.push(runs.len());
            runs.push((index, at..at));
        }
    }
    runs
}

/// `None` unless the lexemes are one expression of literals, operators, casts and accepted names.
fn shape(
    mut rest: &[Lexeme],
    symbols: &Symbols,
    accepts_name: &mut dyn FnMut(Symbol) -> bool,
) -> Option<Shape> {
    let (mut shape, mut depth, mut wants_operand) = (Shape::Operand, 0_usize, true);
    if rest.len() > MAX_CONSTANT_TOKENS {
        return None;
    }
    while let [first, after @ ..] = rest {
        let mut length = 1;
        match (wants_operand, symbols.text(first.symbol)) {
            (true, b"(") => match type_in_parentheses(rest, symbols) {
                Some(cast) => length = cast,
                None => depth += 1,
            },
            (true, b"+" | b"-" | b"~" | b"!") => {}
            (true, b"sizeof") => {
                (length, wants_operand) = (1 + type_in_parentheses(after, symbols)?, false);
            }
            (true, _) if is_literal(first) || accepts_name(first.symbol) => wants_operand = false,
            (false, b")") => depth = depth.checked_sub(1)?,
            (false, text) if text == b":" || (text != b"," && precedence(text).is_some()) => {
                wants_operand = true;
                shape = if depth == 0 { Shape::Open } else { shape };
            }
            _ => return None,
        }
        rest = &rest[length..];
    }
    (depth == 0 && !wants_operand).then_some(shape)
}

fn is_literal(lexeme: &Lexeme) -> bool {
    matches!(lexeme.kind, TokenKind::Number | TokenKind::Character)
}

/// The length of an arithmetic type in parentheses at the start.
fn type_in_parentheses(lexemes: &[Lexeme], symbols: &Symbols) -> Option<usize> {
    let close = closing_parenthesis(lexemes).filter(|&close| close > 1)?;
    let is_type_word = |word: &Lexeme| TYPE_WORDS.contains(&&*symbols.name(word.symbol));
    lexemes[1..close].iter().all(is_type_word).then_some(close + 1)
}

const TYPE_WORDS: [&str; 19] = [
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "size_t",
    "ssize_t",
    "ptrdiff_t",
    "int8_t",
    "int16_t",
    "int32_t",
    "int64_t",
    "uint8_t",
    "uint16_t",
    "uint32_t",
    "uint64_t",
];
