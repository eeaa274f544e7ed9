//! The reserved words of C, with GNU's spellings.

use super::ast::StorageClass;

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
    pub fn of(text: &[u8]) -> Option<Word> {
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
            b"inline" | b"__inline" | b"__inline__" | b"restrict" | b"__restrict"
            | b"__restrict__" | b"_Noreturn" | b"__extension__" => Word::Ignored,
            b"__attribute__" | b"__attribute" | b"__declspec" | b"_Alignas" => Word::Attribute,
            b"struct" | b"union" | b"enum" => Word::Tag,
            b"typeof" | b"__typeof" | b"__typeof__" => Word::TypeOf,
            b"__auto_type" => Word::Deduced,
            b"if" | b"else" | b"for" | b"while" | b"do" | b"switch" | b"case" | b"default"
            | b"goto" | b"break" | b"continue" | b"return" | b"_Static_assert" => Word::Control,
            b"sizeof" | b"_Alignof" | b"__alignof" | b"__alignof__" | b"_Generic" => Word::Operator,
            b"asm" | b"__asm" | b"__asm__" => Word::Asm,
            b"__label__" => Word::Refused("a local label"),
            b"__real__" | b"__imag__" | b"__real" | b"__imag" => {
                Word::Refused("complex arithmetic")
            }
            _ => return None,
        })
    }

    pub fn is_specifier(self) -> bool {
        !matches!(self, Word::Control | Word::Operator | Word::Asm | Word::Refused(_))
    }
}

/// The operators that may follow an operand.
pub fn infix(text: &[u8]) -> Option<&'static str> {
    const SYMBOLS: [&str; 31] = [
        "=", "+", "*", "-", "<", ",", "/", "==", "+=", ">", "<=", ">=", "!=", "&&", "||", "%", "&",
        "|", "^", "<<", ">>", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "?",
    ];
    SYMBOLS.into_iter().find(|symbol| symbol.as_bytes() == text)
}

pub fn prefix(text: &[u8]) -> Option<&'static str> {
    ["-", "*", "&", "!", "++", "--", "~", "+"].into_iter().find(|symbol| symbol.as_bytes() == text)
}

pub fn is_assignment(symbol: &str) -> bool {
    symbol.ends_with('=') && !matches!(symbol, "==" | "!=" | "<=" | ">=")
}
