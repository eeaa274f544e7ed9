//! The reserved words of C, with GNU's spellings, and those of C++.

use super::ast::StorageClass;
use crate::source::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// A word of an arithmetic type, or `void`.
    Basic,
    /// A word that makes a type which is not modelled.
    Exotic,
    Class(StorageClass),
    ThreadLocal,
    Const,
    Volatile,
    /// A specifier without meaning here, such as `inline` or `restrict`.
    Ignored,
    Attribute,
    Tag,
    TypeOf,
    Deduced,
    /// Begins or continues a statement.
    Control,
    /// An operator, or a built-in that is read like a call.
    Operator,
    Asm,
    /// Begins something that is not read, as this phrase says.
    Refused(&'static str),
}

impl Word {
    pub fn of(text: &[u8], language: Language) -> Option<Word> {
        let own = if language == Language::Cxx { cxx_word(text) } else { None };
        own.or_else(|| c_word(text))
    }

    pub fn is_specifier(self) -> bool {
        !matches!(self, Word::Control | Word::Operator | Word::Asm | Word::Refused(_))
    }
}

fn c_word(text: &[u8]) -> Option<Word> {
    Some(match text {
        b"void" | b"char" | b"short" | b"int" | b"long" | b"float" | b"double" | b"signed"
        | b"__signed" | b"__signed__" | b"unsigned" | b"_Bool" => Word::Basic,
        b"_Complex" | b"__complex__" | b"_Imaginary" | b"__int128" | b"__int128_t"
        | b"__uint128_t" | b"__float128" | b"_Float16" | b"_Float32" | b"_Float64"
        | b"_Float128" => Word::Exotic,
        b"typedef" => Word::Class(StorageClass::Typedef),
        b"extern" => Word::Class(StorageClass::Extern),
        b"static" => Word::Class(StorageClass::Static),
        b"register" => Word::Class(StorageClass::Register),
        b"auto" => Word::Class(StorageClass::None),
        b"_Thread_local" | b"__thread" => Word::ThreadLocal,
        b"const" | b"__const" | b"__const__" => Word::Const,
        b"volatile" | b"__volatile" | b"__volatile__" | b"_Atomic" => Word::Volatile,
        b"inline" | b"__inline" | b"__inline__" | b"restrict" | b"__restrict" | b"__restrict__"
        | b"_Noreturn" | b"__extension__" => Word::Ignored,
        b"__attribute__" | b"__attribute" | b"__declspec" | b"_Alignas" => Word::Attribute,
        b"struct" | b"union" | b"enum" => Word::Tag,
        b"typeof" | b"__typeof" | b"__typeof__" => Word::TypeOf,
        b"__auto_type" => Word::Deduced,
        b"if" | b"else" | b"for" | b"while" | b"do" | b"switch" | b"case" | b"default"
        | b"goto" | b"break" | b"continue" | b"return" | b"_Static_assert" => Word::Control,
        b"sizeof" | b"_Alignof" | b"__alignof" | b"__alignof__" | b"_Generic" => Word::Operator,
        b"asm" | b"__asm" | b"__asm__" => Word::Asm,
        b"__label__" => Word::Refused("a local label"),
        b"__real__" | b"__imag__" | b"__real" | b"__imag" => Word::Refused("complex arithmetic"),
        _ => return None,
    })
}

fn cxx_word(text: &[u8]) -> Option<Word> {
    Some(match text {
        b"bool" => Word::Basic,
        b"thread_local" => Word::ThreadLocal,
        b"constexpr" => Word::Const,
        b"typename" | b"explicit" | b"friend" => Word::Ignored,
        b"decltype" => Word::Exotic,
        b"alignas" => Word::Attribute,
        b"class" => Word::Tag,
        b"auto" => Word::Deduced,
        b"using" | b"static_assert" => Word::Control,
        b"alignof" | b"new" | b"delete" | b"static_cast" | b"reinterpret_cast" | b"const_cast" => {
            Word::Operator
        }
        b"template" => Word::Refused("a template"),
        b"namespace" => Word::Refused("a namespace"),
        b"operator" => Word::Refused("an overloaded operator"),
        b"try" | b"catch" | b"throw" => Word::Refused("exceptions"),
        b"typeid" | b"dynamic_cast" => Word::Refused("a query of a C++ type"),
        b"this" | b"virtual" | b"mutable" | b"public" | b"private" | b"protected" => {
            Word::Refused("this part of a C++ class")
        }
        _ => return None,
    })
}

/// The operators that may follow an operand, with C++'s words for them.
pub fn infix(text: &[u8]) -> Option<&'static str> {
    const SYMBOLS: [&str; 31] = [
        "=", "+", "*", "-", "<", ",", "/", "==", "+=", ">", "<=", ">=", "!=", "&&", "||", "%", "&",
        "|", "^", "<<", ">>", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "?",
    ];
    match text {
        b"and" => Some("&&"),
        b"or" => Some("||"),
        b"xor" => Some("^"),
        b"not_eq" => Some("!="),
        _ => SYMBOLS.into_iter().find(|symbol| symbol.as_bytes() == text),
    }
}

pub fn prefix(text: &[u8]) -> Option<&'static str> {
    ["-", "*", "&", "!", "++", "--", "~", "+"].into_iter().find(|symbol| symbol.as_bytes() == text)
}

pub fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=")
}
