//! The kinds of cursors and types that are told apart, by their numbers in the C interface.

macro_rules! numbered {
    ($name:ident { $($variant:ident = $($number:pat_param)|+,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)* Other }

        impl $name {
            pub(super) fn of(number: i32) -> Self {
                match number {
                    $($($number)|+ => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

numbered!(Kind {
    UnexposedDecl = 1,
    Class = 2 | 4,
    Union = 3,
    Enum = 5,
    Field = 6,
    Enumerator = 7,
    Function = 8,
    Variable = 9,
    Parameter = 10,
    Typedef = 20 | 36,
    Method = 21 | 26,
    Namespace = 22,
    Linkage = 23,
    Constructor = 24,
    Destructor = 25,
    TemplateParameter = 27..=29,
    FunctionTemplate = 30,
    ClassTemplate = 31,
    PartialSpecialisation = 32,
    TypeName = 43,
    Base = 44,
    TemplateName = 45,
    MemberName = 47,
    LabelName = 48,
    CaptureName = 50,
    Invalid = 70..=73,
    Implicit = 100,
    Name = 101,
    Member = 102,
    Call = 103,
    Number = 106 | 107,
    String = 109,
    Character = 110,
    Parentheses = 111,
    Unary = 112,
    Subscript = 113,
    Binary = 114 | 115,
    Conditional = 116,
    Cast = 117 | 124 | 127 | 128,
    CompoundLiteral = 118,
    List = 119 | 155,
    StatementValue = 121,
    Null = 123 | 131,
    DynamicCast = 125,
    Reinterpretation = 126,
    Constant = 130 | 143 | 153 | 154,
    This = 132,
    Throw = 133,
    New = 134,
    Delete = 135,
    SizeOf = 136,
    Lambda = 144,
    Attributed = 200,
    Label = 201,
    Block = 202,
    Case = 203,
    Default = 204,
    If = 205,
    Switch = 206,
    While = 207,
    Do = 208,
    For = 209,
    Goto = 210,
    Continue = 212,
    Break = 213,
    Return = 214,
    Assembly = 215,
    Catch = 223,
    Try = 224,
    RangeFor = 225,
    Empty = 230,
    Declarations = 231,
    Final = 404,
    Attribute = 400..=403 | 405..=499,
    StaticAssert = 602,
    Friend = 603,
});

numbered!(TypeKind {
    Invalid = 0,
    Void = 2,
    Bool = 3,
    Unsigned = 4..=11,
    Signed = 13 | 14 | 16..=19,
    WideChar = 15,
    UnsignedWide = 12,
    SignedWide = 20,
    Float = 21,
    Double = 22,
    LongDouble = 23,
    Null = 24,
    Complex = 100,
    Pointer = 101,
    Reference = 103 | 104,
    Class = 105,
    Enum = 106,
    Function = 110 | 111,
    Array = 112 | 114 | 115,
});

pub(super) const BINARY: [&str; 34] = [
    "", ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!=",
    "&", "^", "|", "&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=",
    ",",
];

/// A postfix operator has its operand before it.
pub(super) const UNARY: [&str; 14] =
    ["", "x++", "x--", "++", "--", "&", "*", "+", "-", "~", "!", "real", "imag", "extension"];
