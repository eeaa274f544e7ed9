//! The preprocessor's state, and the loop that turns a unit's text into tokens.

use std::path::PathBuf;
use std::rc::Rc;

use super::ambient::Ambient;
use super::assumptions::Outside;
use super::conditional::Conditional;
use super::constants::Constants;
use super::definition::{Author, DYNAMIC_MACROS, Definition, Dynamic};
use super::expand::{Expander, Probe, Purpose};
use super::include::{Frame, Includes, Provider};
use super::lexer::{Lexeme, lex};
use super::limits::{MAX_DIAGNOSTICS, MAX_TOKENS};
use super::macros::Macros;
use super::outcomes::Outcome;
use super::packages::Packages;
use super::reliance::{Basis, Reliance};
use super::search::Chain;
use super::symbol::{Symbol, Symbols};
use super::{Flags, Loader, MacroFlag, Token, Unit, system};
use crate::diagnostic::codes::preprocess as codes;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::front::toolchain::{Compiler, QUERIES};
use crate::source::{FileId, Language, SourceMap, Span};

/// An `Err` ends the unit.
pub type Step<T = ()> = Result<T, Box<Diagnostic>>;

pub struct Preprocessor<'a> {
    pub flags: &'a Flags,
    pub compiler: &'a Compiler,
    pub chain: Chain,
    pub sources: &'a SourceMap,
    pub loader: &'a dyn Loader,
    pub unit: Unit,
    pub symbols: Symbols,
    pub macros: Macros,
    /// The text being read, and those that included it.
    pub frame: Frame,
    pub includers: Vec<Frame>,
    pub includes: Includes,
    pub packages: Packages,
    pub conditionals: Vec<Conditional>,
    pub expander: Expander,
    pub constants: Constants,
    pub reliance: Reliance,
    pub outside: Outside,
    pub ambient: Ambient,
    pub outcomes: Vec<Outcome>,
    /// A file of `-include` or `-imacros` is being read, or one that it includes.
    pub is_in_forced_file: bool,
    /// The directive or outermost macro name being worked on.
    pub place: Span,
    /// Grows whenever code, a pragma or an `#include` is passed, active or not.
    pub code_passed: usize,
    /// The same, without the hints to the compiler and the includes of headers that are not the user's.
    pub effects_passed: usize,
}

impl<'a> Preprocessor<'a> {
    pub fn new(
        file: FileId,
        language: Language,
        flags: &'a Flags,
        compiler: &'a Compiler,
        sources: &'a SourceMap,
        loader: &'a dyn Loader,
    ) -> Self {
        Preprocessor {
            flags,
            compiler,
            chain: Chain::new(flags, compiler),
            sources,
            loader,
            unit: Unit::empty(file, language, compiler.semantics.clone()),
            symbols: Symbols::extending(Some(system::symbols())),
            macros: Macros::default(),
            frame: Frame::new(Default::default(), Provider::System, 0),
            includers: Vec::new(),
            includes: Includes::default(),
            packages: Packages::default(),
            conditionals: Vec::new(),
            expander: Expander::default(),
            constants: Constants::default(),
            reliance: Reliance::default(),
            outside: Outside::default(),
            ambient: Ambient::default(),
            outcomes: Vec::new(),
            is_in_forced_file: false,
            place: Span { file, start: 0, end: 0 },
            code_passed: 0,
            effects_passed: 0,
        }
    }

    /// Fails with a package that is too large to read.
    pub fn run(mut self) -> Result<Unit, PathBuf> {
        match self.read_unit() {
            Ok(()) => {
                self.finish_constants();
                self.finish_assumptions();
            }
            Err(error) => {
                self.unit.diagnostics.push(*error);
                self.unit.constant_uses.clear();
            }
        }
        self.unit.follow_own_options();
        self.unit.comments.sort_unstable();
        self.unit.comments.dedup();
        self.packages.too_large.map_or(Ok(self.unit), Err)
    }

    fn read_unit(&mut self) -> Step {
        let queries = QUERIES.into_iter().filter(|name| self.compiler.has_query(name));
        let queries = queries.map(|name| (name, Dynamic::Query)).collect::<Vec<_>>();
        for (name, dynamic) in DYNAMIC_MACROS.into_iter().chain(queries) {
            let author = if dynamic.is_query() { Author::Compiler } else { Author::User };
            let definition = Definition { dynamic: Some(dynamic), author, ..Definition::default() };
            let name = self.symbols.intern(name.as_bytes());
            self.macros.set(name, Some(Rc::new(definition)), Basis::default());
        }
        self.adopt_predefined();
        self.frame = Frame::new(system::predefined(), Provider::System, 0);
        self.read_text()?;
        for flag in &self.flags.macros {
            self.read_flag(&directive_for(flag))?;
        }
        self.read_forced_files()?;
        self.record_flags();
        self.frame = self.open_file(self.unit.file, None, false)?;
        self.read_text()
    }

    fn read_forced_files(&mut self) -> Step {
        let flags = self.flags;
        self.is_in_forced_file = true;
        for path in &flags.macro_files {
            self.read_flag(&format!("#include \"{}\"", path.display()))?;
        }
        self.unit.tokens.clear();
        self.unit.pragmas.clear();
        self.unit.constant_uses.clear();
        for path in &flags.forced_includes {
            self.read_flag(&format!("#include \"{}\"", path.display()))?;
        }
        self.is_in_forced_file = false;
        Ok(())
    }

    fn read_flag(&mut self, line: &str) -> Step {
        let lexed = lex(line.as_bytes(), self.unit.language, &mut self.symbols);
        self.adopt_new_names();
        self.place = Span { file: self.unit.file, start: 0, end: 0 };
        self.frame = Frame::new(lexed.into(), Provider::Flag, 0);
        self.read_text()
    }

    /// Reads the present frame to its end, with all that it includes.
    fn read_text(&mut self) -> Step {
        loop {
            while let Some(lexeme) = self.next_in_frame()? {
                self.pass_code();
                self.place = self.span(&lexeme, &lexeme);
                let first = self.unit.tokens.len();
                if lexeme.symbol == Symbol::PRAGMA || self.macros.get(lexeme.symbol).is_some() {
                    self.expand_site(lexeme)?;
                } else {
                    self.unit.tokens.push(lexeme.token(self.place, &mut self.symbols));
                }
                // Forced files come before the declarations that edits would need.
                if self.frame.is_library() || self.is_in_forced_file {
                    for token in &mut self.unit.tokens[first..] {
                        (token.opens_site, token.closes_site) = (false, false);
                    }
                }
                if self.unit.tokens.len() > MAX_TOKENS {
                    return self.past_limit("tokens in a unit", MAX_TOKENS);
                }
            }
            self.close_frame()?;
            match self.includers.pop() {
                Some(includer) => self.frame = includer,
                None => return Ok(()),
            }
        }
    }

    /// The next lexeme of code in the present frame, after obeying the directives before it.
    pub fn next_in_frame(&mut self) -> Step<Option<Lexeme>> {
        while let Some(&lexeme) = self.frame.peek() {
            if !lexeme.starts_directive() {
                self.frame.next += 1;
                return Ok(Some(lexeme));
            }
            self.obey_directive()?;
        }
        Ok(None)
    }

    /// Expands an outermost macro call and adds what it makes to the unit.
    fn expand_site(&mut self, first: Lexeme) -> Step {
        let (first_token, first_pragma) = (self.unit.tokens.len(), self.unit.pragmas.len());
        let (mut made, mut next) = (Vec::new(), Some(first));
        self.expander.call_work = 0;
        self.expander.purpose =
            if self.frame.is_library() { Purpose::Probe(Probe::default()) } else { Purpose::Code };
        while let Some(lexeme) = next {
            match self.expand(lexeme)? {
                Some(kept) if kept.symbol == Symbol::PRAGMA => {
                    self.pragma_operator(first_token + made.len())?;
                }
                kept => made.extend(kept),
            }
            next = self.next_from_macros();
        }
        let site = self.span(&first, &self.frame.lexed.lexemes[self.frame.next - 1]);
        self.take_pragma_line(&first, &mut made, first_token)?;
        self.record_constants(&made)?;
        self.unit.tokens.extend(tokens_of_site(&made, site, &mut self.symbols));
        self.place_pragmas(first_token, first_pragma, site);
        Ok(())
    }

    /// Gives the pragmas that a macro call made their site, and settles what opens and closes it.
    fn place_pragmas(&mut self, first_token: usize, first_pragma: usize, site: Span) {
        let end = self.unit.tokens.len();
        let tokens = &mut self.unit.tokens[first_token..];
        let pragmas = &mut self.unit.pragmas[first_pragma..];
        let count = pragmas.len();
        for (index, pragma) in pragmas.iter_mut().enumerate() {
            pragma.site = site;
            pragma.opens_site = index == 0 && pragma.before == first_token;
            pragma.closes_site = index + 1 == count && pragma.before == end;
            for token in &mut pragma.tokens {
                (token.site, token.opens_site, token.closes_site) = (site, false, false);
            }
            if let Some(token) = tokens.first_mut() {
                token.opens_site &= !pragma.opens_site;
            }
            if let Some(token) = tokens.last_mut() {
                token.closes_site &= !pragma.closes_site;
            }
        }
    }

    /// The bytes from one lexeme of the present frame to another; built-in text has none.
    pub fn span(&self, first: &Lexeme, last: &Lexeme) -> Span {
        match self.frame.file() {
            Some(file) => first.span(file).to(last.span(file)),
            None => self.place,
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        let found = &mut self.unit.diagnostics;
        let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
        let has_room = found.len() < MAX_DIAGNOSTICS
            || (is_error(&diagnostic) && !found.last().is_some_and(is_error));
        if has_room && !found.contains(&diagnostic) {
            found.push(diagnostic);
        }
    }

    pub fn fail<T>(&self, code: &'static Code, message: impl Into<String>) -> Step<T> {
        Err(Box::new(Diagnostic::error(code, self.place, message)))
    }

    pub fn past_limit<T>(&self, what: &str, limit: usize) -> Step<T> {
        self.fail(&codes::PAST_LIMIT, format!("there are more than {limit} {what}"))
    }
}

/// The tokens of all that one site expands to.
pub fn tokens_of_site(
    made: &[Lexeme],
    site: Span,
    symbols: &mut Symbols,
) -> impl Iterator<Item = Token> {
    made.iter().enumerate().map(move |(index, lexeme)| Token {
        opens_site: index == 0,
        closes_site: index + 1 == made.len(),
        ..lexeme.token(site, symbols)
    })
}

/// Like gcc, this reads a flag only up to its first line break.
fn directive_for(flag: &MacroFlag) -> String {
    let line = match flag {
        MacroFlag::Define(text) => {
            let (name, body) = text.split_once('=').unwrap_or((text, "1"));
            format!("#define {name} {body}")
        }
        MacroFlag::Undefine(name) => format!("#undef {name}"),
    };
    line.chars().take_while(|&letter| letter != '\n' && letter != '\r').collect()
}
