//! The text that clang reads: the unit's tokens, with `#include` lines for the headers that the
//! preprocessor leaves to the compiler.
//!
//! So each of clang's positions is one of our tokens, in macros too. The expressions in a directive
//! are put into a *probe* in its place, which has no effect and lets clang type them.

use std::ops::Range;

use itertools::Itertools;

use crate::front::directive::{
    self, Association, DeclareReduction, Directive, Item, Section, Subject,
};
use crate::front::preprocess::{Pragma, Token, TokenKind, Unit};
use crate::front::syntax::system;

/// The name of the class that holds the probe of a `declare reduction`, less its number.
pub const REDUCTION_PROBE: &str = "__omp2gpu_probe_";

const PRELUDE: &str = r#"extern "C" {
void __omp2gpu_assert(bool, const char *);
}

"#;

/// The names of integers of 128 bits, and those of the library's that compute with them.
const WIDE_INTEGERS: [&str; 6] =
    ["__int128", "__int128_t", "__uint128_t", "uniform_int_distribution", "shuffle", "sample"];

#[derive(Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// The first byte of each token that is copied, and whose token it is.
    tokens: Vec<(u32, Source)>,
    /// The bytes of each probe, and its pragma.
    probes: Vec<(Range<u32>, usize)>,
}

/// A token of the unit, or of one of its pragmas.
#[derive(Clone, Copy)]
pub struct Source {
    pub pragma: Option<u32>,
    pub token: u32,
}

impl Text {
    pub fn new(unit: &Unit) -> Text {
        let mut text = Text::default();
        text.write(PRELUDE);
        // Much code counts on the library's headers to leak this name, as most versions do.
        if !unit.foreign_headers.is_empty() {
            text.write("typedef __SIZE_TYPE__ size_t;\n");
        }
        let names = |any: &[&str]| {
            unit.tokens.iter().any(|it| any.iter().any(|name| *it.text == *name.as_bytes()))
        };
        let sort = if names(&["sort"]) { include_str!("sort.hpp") } else { "" };
        text.write(sort);
        if unit.system_headers.iter().any(|it| &**it == "mpi.h") {
            text.write(&mpi_declarations(unit));
        }
        let mut headers = unit.foreign_headers.iter().peekable();
        let mut pragmas = unit.pragmas.iter().enumerate().peekable();
        let (mut resumes, mut depth) = (0, 0);
        for at in 0..=unit.tokens.len() {
            while let Some(header) = headers.next_if(|it| it.before <= at) {
                let is_outermost = depth == 0;
                text.write(&format!(
                    "\n{}\n{}",
                    header.lines,
                    if is_outermost { sort } else { "" }
                ));
            }
            while let Some((index, pragma)) = pragmas.next_if(|it| it.1.before <= at) {
                text.pragma(index, pragma, unit.tokens.get(at));
            }
            let token = unit.tokens.get(at).map_or(&b""[..], |it| &it.text);
            depth += i32::from(token == b"{") - i32::from(token == b"}");
            if let Some((name, close)) = variable_length_cast(&unit.tokens, at) {
                text.copy(&unit.tokens, at..at + 1, None);
                text.write(&format!("__typeof__({})", name.text.escape_ascii()));
                resumes = close;
            } else if at >= resumes && at < unit.tokens.len() {
                text.copy(&unit.tokens, at..at + 1, None);
            }
        }
        if unit.system_headers.iter().any(|it| matches!(&**it, "complex" | "complex.h")) {
            text.write(include_str!("complex.hpp"));
        }
        if names(&WIDE_INTEGERS) {
            text.write(include_str!("int128.hpp"));
        }
        text.write("\n");
        text
    }

    /// The first and the last of the tokens in some bytes, if both are of one list.
    pub fn tokens_in(&self, bytes: Range<u32>) -> Option<(Source, Source)> {
        let [first, end] =
            [bytes.start, bytes.end].map(|at| self.tokens.partition_point(|it| it.0 < at));
        let (first, last) = (self.tokens.get(first..end)?.first()?, self.tokens[end - 1]);
        (first.0 == bytes.start && first.1.pragma == last.1.pragma).then_some((first.1, last.1))
    }

    /// The token at or before a byte.
    pub fn token_near(&self, byte: u32) -> Option<Source> {
        let count = self.tokens.partition_point(|it| it.0 <= byte);
        self.tokens.get(count.saturating_sub(1)).map(|it| it.1)
    }

    /// The pragma whose probe holds a byte.
    pub fn probe_at(&self, byte: u32) -> Option<usize> {
        let (bytes, pragma) =
            self.probes.get(self.probes.partition_point(|it| it.0.end <= byte))?;
        bytes.contains(&byte).then_some(*pragma)
    }

    fn write(&mut self, text: &str) {
        self.bytes.extend(text.bytes());
    }

    fn copy(&mut self, tokens: &[Token], which: Range<usize>, pragma: Option<usize>) {
        for at in which {
            let source = Source { pragma: pragma.map(|it| it as u32), token: at as u32 };
            self.tokens.push((self.bytes.len() as u32, source));
            self.bytes.extend(&*tokens[at].text);
            match &*tokens[at].text {
                b";" | b"{" | b"}" => self.write("\n"),
                _ if tokens.get(at + 1).is_some_and(|next| are_one(&tokens[at], next)) => {}
                _ => self.write(" "),
            }
        }
    }

    fn pragma(&mut self, index: usize, pragma: &Pragma, next: Option<&Token>) {
        if pragma.tokens.first().is_some_and(|it| *it.text == *b"pack") {
            let words = pragma.tokens.iter().map(|it| String::from_utf8_lossy(&it.text));
            return self.write(&format!("\n#pragma {}\n", words.format(" ")));
        }
        let parsed = directive::is_directive(pragma).then(|| directive::parse(pragma, None).ok());
        let Some(parsed) = parsed.flatten() else { return };
        let start = self.bytes.len() as u32;
        let has_body = matches!(parsed.association, Association::Block | Association::LoopNest)
            && next.is_some_and(|it| *it.text != *b"}");
        match (&parsed.subject, expressions(&parsed)) {
            (Subject::Reduction(declared), _) => self.reduction(index, pragma, declared),
            (_, all) if all.is_empty() => {}
            (_, all) => {
                let is_declarative = parsed.association == Association::Declarative;
                self.write(if is_declarative { "static_assert(sizeof((" } else { "if ((" });
                all.into_iter().for_each(|it| self.discarded(index, pragma, it, ", "));
                self.write(match () {
                    () if is_declarative => "0)), \"\");",
                    () if has_body => "false)) {} else",
                    () => "false)) {}",
                });
            }
        }
        self.probes.push((start..self.bytes.len() as u32, index));
        self.write("\n");
    }

    fn discarded(&mut self, index: usize, pragma: &Pragma, tokens: Range<usize>, end: &str) {
        self.write("(void)(");
        self.copy(&pragma.tokens, tokens, Some(index));
        self.write(&format!("){end}"));
    }

    /// A class for each type, whose one function holds the combiner and the initialiser.
    fn reduction(&mut self, index: usize, pragma: &Pragma, declared: &DeclareReduction) {
        for (ordinal, ty) in declared.types.iter().enumerate() {
            self.write(&format!(
                "struct {REDUCTION_PROBE}{index}_{ordinal} {{ typedef __typeof__("
            ));
            self.copy(&pragma.tokens, ty.clone(), Some(index));
            self.write(
                ") omp_type; void omp(omp_type omp_out, omp_type omp_in, omp_type omp_orig) { ",
            );
            self.discarded(index, pragma, declared.combiner.clone(), "; omp_type ");
            match declared.initializer.clone() {
                Some(tokens) if *pragma.tokens[tokens.start].text == *b"omp_priv" => {
                    self.copy(&pragma.tokens, tokens, Some(index));
                }
                Some(call) => {
                    self.write("omp_priv; ");
                    self.discarded(index, pragma, call, "");
                }
                None => self.write("omp_priv = omp_type()"),
            }
            self.write("; } };");
        }
    }
}

/// For the cast in `T (*name)[n] = (T (*)[n])`, the name and the cast's last token. To gcc the two
/// types are one, and to clang only if it is told so.
fn variable_length_cast(tokens: &[Token], open: usize) -> Option<(&Token, usize)> {
    let text = |at: usize| tokens.get(at).map_or(&b""[..], |it| &it.text);
    (text(open) == b"(" && text(open.wrapping_sub(1)) == b"=").then_some(())?;
    let star = (open + 2..open + 8)
        .find(|&at| [at - 1, at, at + 1, at + 2].map(text) == [b"(", b"*", b")", b"["])?;
    let close = (star + 2..tokens.len()).find(|&at| text(at) == b"]" && text(at + 1) != b"[")? + 1;
    let lengths = &tokens[star + 2..close];
    let name = match text(open - 2) {
        b"]" => {
            let declared = open.checked_sub(lengths.len() + 1)?;
            let are_same = lengths
                .iter()
                .map(|it| &it.text)
                .eq(tokens[declared..open - 1].iter().map(|it| &it.text));
            declared.checked_sub(2).filter(|_| are_same && text(declared - 1) == b")")?
        }
        _ => Some(open - 2)
            .filter(|&it| matches!(text(it.wrapping_sub(1)), b";" | b"{" | b"}" | b")"))?,
    };
    let is_name = |it: &Token| it.kind == TokenKind::Identifier;
    (text(close) == b")" && is_name(&tokens[name]) && lengths.iter().any(is_name))
        .then_some((&tokens[name], close))
}

/// Whether C++ reads as one token what was written together, as in `<=>` and `"text"s`.
fn are_one(first: &Token, next: &Token) -> bool {
    let is_plain =
        |it: &Token| it.site.range().len() == it.text.len() && it.opens_site && it.closes_site;
    is_plain(first)
        && is_plain(next)
        && (first.site.file, first.site.end) == (next.site.file, next.site.start)
        && match first.kind {
            TokenKind::String | TokenKind::Character => next.kind == TokenKind::Identifier,
            _ => matches!((&*first.text, &*next.text), (b"<=", b">") | (b"." | b"->", b"*")),
        }
}

/// The tokens of each expression and list item that is to be typed.
fn expressions(parsed: &Directive) -> Vec<Range<usize>> {
    let is_about_functions = parsed.name.starts_with("declare") || parsed.name.starts_with("begin");
    let of_item = |item: &Item| {
        let bounds = item.sections.iter().flat_map(|section| match section.clone() {
            Section::Element(index) => [Some(index), None],
            Section::Range { start, length, .. } => [start, length],
        });
        bounds.flatten().chain([item.base.clone()]).collect_vec()
    };
    let subject = if let Subject::Items(items) = &parsed.subject { &items[..] } else { &[] };
    let items = subject.iter().chain(parsed.clauses.iter().flat_map(|it| it.items()));
    let values = parsed.clauses.iter().flat_map(|it| it.expressions()).cloned();
    items.flat_map(of_item).chain(values).filter(|_| !is_about_functions).collect()
}

/// The types of the built-in `mpi.h`, and the other names of MPI that the unit uses. Their
/// parameters are left open, since calls are checked against the built-in declarations.
fn mpi_declarations(unit: &Unit) -> String {
    let word = |token: &Token| String::from_utf8_lossy(&token.text).into_owned();
    // A program may give such a name to a constant of its own.
    let is_declared = |it: &&[Token]| {
        it[0].kind == TokenKind::Identifier
            && !matches!(&*it[0].text, b"return" | b"case" | b"else")
            && matches!(&*it[2].text, b"=" | b";")
    };
    let mentions = unit.tokens.windows(3).filter(|it| it[1].text.starts_with(b"MPI_"));
    let own = mentions.clone().filter(is_declared).map(|it| &it[1].text).collect_vec();
    let named = mentions.filter(|it| {
        !own.contains(&&it[1].text)
            && !matches!(&*it[0].text, b"." | b"->")
            && system::meaning(&word(&it[1])) != Some(crate::front::syntax::Meaning::Type)
    });
    let declarations = named.unique_by(|it| &it[1].text).map(|it| match word(&it[1]) {
        name if *it[2].text != *b"(" => format!("extern int {name};"),
        name if name.starts_with("MPI_Wti") => format!("double {name}(...);"),
        name => format!("int {name}(...);"),
    });
    format!(
        "#define OMPI_MPI_H\n#define MPI_INCLUDED\nextern \"C\" {{\ntypedef __SIZE_TYPE__ size_t;\n{}\n{}\n}}\n",
        system::mpi_types(),
        declarations.format("\n")
    )
}
