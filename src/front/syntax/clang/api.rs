//! The functions of libclang that are used, loaded when the first C++ file is read.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_longlong, c_uint, c_ulong, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::install;

pub type Handle = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawCursor {
    pub kind: c_int,
    extra: c_int,
    data: [*const c_void; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawType {
    pub kind: c_int,
    data: [*const c_void; 2],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawString(*const c_void, c_uint);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location([*const c_void; 2], c_uint);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SourceRange([*const c_void; 2], c_uint, c_uint);

#[repr(C)]
pub struct UnsavedFile {
    pub name: *const c_char,
    pub contents: *const c_char,
    pub length: c_ulong,
}

type ChildVisitor = extern "C" fn(RawCursor, RawCursor, Handle) -> c_int;
type OperatorKind = extern "C" fn(RawCursor) -> c_int;
type FieldVisitor = extern "C" fn(RawCursor, Handle) -> c_int;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            /// These two tell an operator's kind, from libclang 17 on.
            pub unary_kind: Option<OperatorKind>,
            pub binary_kind: Option<OperatorKind>,
            pub path: PathBuf,
            _library: libloading::Library,
        }

        impl Api {
            /// `None` if the file is no libclang, or one that is too old to have every function.
            fn open(path: &Path) -> Option<Api> {
                // SAFETY: the signatures are those of libclang's stable C interface.
                unsafe {
                    let library = libloading::Library::new(path).ok()?;
                    Some(Api {
                        $($name: *library.get(concat!("clang_", stringify!($name)).as_bytes()).ok()?,)*
                        unary_kind: library.get(b"clang_getCursorUnaryOperatorKind").ok().map(|it| *it),
                        binary_kind: library.get(b"clang_getCursorBinaryOperatorKind").ok().map(|it| *it),
                        path: path.to_owned(),
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    createIndex(c_int, c_int) -> Handle;
    disposeIndex(Handle);
    parseTranslationUnit(
        Handle, *const c_char, *const *const c_char, c_int, *const UnsavedFile, c_uint, c_uint
    ) -> Handle;
    disposeTranslationUnit(Handle);
    getTranslationUnitCursor(Handle) -> RawCursor;
    getNumDiagnostics(Handle) -> c_uint;
    getDiagnostic(Handle, c_uint) -> Handle;
    getChildDiagnostics(Handle) -> Handle;
    getNumDiagnosticsInSet(Handle) -> c_uint;
    getDiagnosticInSet(Handle, c_uint) -> Handle;
    getDiagnosticSeverity(Handle) -> c_int;
    getDiagnosticSpelling(Handle) -> RawString;
    getDiagnosticLocation(Handle) -> Location;
    disposeDiagnostic(Handle);
    getCString(RawString) -> *const c_char;
    disposeString(RawString);
    getFile(Handle, *const c_char) -> Handle;
    getFileName(Handle) -> RawString;
    getFileContents(Handle, Handle, *mut usize) -> *const c_char;
    getExpansionLocation(Location, *mut Handle, *mut c_uint, *mut c_uint, *mut c_uint);
    getRangeStart(SourceRange) -> Location;
    getRangeEnd(SourceRange) -> Location;
    equalRanges(SourceRange, SourceRange) -> c_uint;
    visitChildren(RawCursor, ChildVisitor, Handle) -> c_uint;
    equalCursors(RawCursor, RawCursor) -> c_uint;
    hashCursor(RawCursor) -> c_uint;
    getCursorLocation(RawCursor) -> Location;
    getCursorExtent(RawCursor) -> SourceRange;
    getCursorSpelling(RawCursor) -> RawString;
    getCursorUSR(RawCursor) -> RawString;
    Cursor_getMangling(RawCursor) -> RawString;
    getCursorType(RawCursor) -> RawType;
    getCursorReferenced(RawCursor) -> RawCursor;
    getCursorDefinition(RawCursor) -> RawCursor;
    getCanonicalCursor(RawCursor) -> RawCursor;
    getCursorSemanticParent(RawCursor) -> RawCursor;
    getSpecializedCursorTemplate(RawCursor) -> RawCursor;
    getOverriddenCursors(RawCursor, *mut *mut RawCursor, *mut c_uint);
    disposeOverriddenCursors(*mut RawCursor);
    isVirtualBase(RawCursor) -> c_uint;
    getCursorLinkage(RawCursor) -> c_int;
    getCursorTLSKind(RawCursor) -> c_int;
    getCXXAccessSpecifier(RawCursor) -> c_int;
    getEnumDeclIntegerType(RawCursor) -> RawType;
    Cursor_getTranslationUnit(RawCursor) -> Handle;
    Cursor_getNumArguments(RawCursor) -> c_int;
    Cursor_getArgument(RawCursor, c_uint) -> RawCursor;
    Cursor_getVarDeclInitializer(RawCursor) -> RawCursor;
    Cursor_hasVarDeclGlobalStorage(RawCursor) -> c_int;
    Cursor_getOffsetOfField(RawCursor) -> c_longlong;
    Cursor_isBitField(RawCursor) -> c_uint;
    Cursor_isDynamicCall(RawCursor) -> c_int;
    Cursor_isFunctionInlined(RawCursor) -> c_uint;
    Cursor_isAnonymous(RawCursor) -> c_uint;
    Cursor_getNumTemplateArguments(RawCursor) -> c_int;
    Cursor_getTemplateArgumentKind(RawCursor, c_uint) -> c_int;
    Cursor_getTemplateArgumentType(RawCursor, c_uint) -> RawType;
    Cursor_getTemplateArgumentValue(RawCursor, c_uint) -> c_longlong;
    Cursor_Evaluate(RawCursor) -> Handle;
    EvalResult_getKind(Handle) -> c_int;
    EvalResult_isUnsignedInt(Handle) -> c_uint;
    EvalResult_getAsUnsigned(Handle) -> u64;
    EvalResult_getAsLongLong(Handle) -> c_longlong;
    EvalResult_getAsDouble(Handle) -> f64;
    EvalResult_dispose(Handle);
    CXXMethod_isStatic(RawCursor) -> c_uint;
    CXXMethod_isConst(RawCursor) -> c_uint;
    CXXMethod_isVirtual(RawCursor) -> c_uint;
    CXXMethod_isPureVirtual(RawCursor) -> c_uint;
    CXXMethod_isDefaulted(RawCursor) -> c_uint;
    CXXMethod_isDeleted(RawCursor) -> c_uint;
    CXXMethod_isCopyAssignmentOperator(RawCursor) -> c_uint;
    CXXMethod_isMoveAssignmentOperator(RawCursor) -> c_uint;
    CXXConstructor_isDefaultConstructor(RawCursor) -> c_uint;
    CXXConstructor_isCopyConstructor(RawCursor) -> c_uint;
    CXXConstructor_isMoveConstructor(RawCursor) -> c_uint;
    getCanonicalType(RawType) -> RawType;
    getUnqualifiedType(RawType) -> RawType;
    getTypeSpelling(RawType) -> RawString;
    getTypeDeclaration(RawType) -> RawCursor;
    getPointeeType(RawType) -> RawType;
    getElementType(RawType) -> RawType;
    getArraySize(RawType) -> c_longlong;
    getResultType(RawType) -> RawType;
    getNumArgTypes(RawType) -> c_int;
    getArgType(RawType, c_uint) -> RawType;
    equalTypes(RawType, RawType) -> c_uint;
    isFunctionTypeVariadic(RawType) -> c_uint;
    isConstQualifiedType(RawType) -> c_uint;
    isVolatileQualifiedType(RawType) -> c_uint;
    isPODType(RawType) -> c_uint;
    Type_getSizeOf(RawType) -> c_longlong;
    Type_getAlignOf(RawType) -> c_longlong;
    Type_getNumTemplateArguments(RawType) -> c_int;
    Type_getTemplateArgumentAsType(RawType, c_uint) -> RawType;
    Type_visitFields(RawType, FieldVisitor, Handle) -> c_uint;
}

static API: OnceLock<Option<Api>> = OnceLock::new();

pub fn load() -> Option<&'static Api> {
    API.get_or_init(|| install::candidates().iter().find_map(|path| Api::open(path))).as_ref()
}

/// For code that holds something which the library has made.
pub fn loaded() -> &'static Api {
    load().expect("libclang has parsed a unit")
}

/// Calls a function of the library. Every handle that it is given borrows from a live unit.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        unsafe { ($crate::front::syntax::clang::api::loaded().$name)($($argument),*) }
    };
}
pub(super) use call;

impl RawString {
    pub fn take(self) -> String {
        let bytes = call!(getCString(self));
        // SAFETY: the text ends in a zero, and lives until it is disposed of.
        let text = (!bytes.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(bytes) });
        let text = text.map(|it| it.to_string_lossy().into_owned()).unwrap_or_default();
        call!(disposeString(self));
        text
    }
}

impl Location {
    /// The file, the line and the byte. In a macro, those of its call.
    pub fn resolve(self) -> (Handle, u32, u32) {
        let (mut file, mut line, mut offset) = (std::ptr::null_mut(), 0, 0);
        call!(getExpansionLocation(self, &mut file, &mut line, std::ptr::null_mut(), &mut offset));
        (file, line, offset)
    }
}
