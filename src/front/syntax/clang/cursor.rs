//! Safe views of clang's declarations, statements, expressions and types.

#![allow(unsafe_code)]

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Range;

use super::api::{Handle, RawCursor, RawType, call};
use super::kinds::{BINARY, Kind, TypeKind, UNARY};

#[derive(Clone, Copy)]
pub struct Cursor<'t>(pub(super) RawCursor, PhantomData<&'t ()>);

/// A type without typedef names.
#[derive(Clone, Copy)]
pub struct CxxType<'t>(RawType, PhantomData<&'t ()>);

#[derive(Clone, Copy)]
pub enum Value {
    Int(i128),
    Float(f64),
}

#[derive(Clone, Copy)]
pub enum TemplateArgument<'t> {
    Type(CxxType<'t>),
    Int(i128),
    Other,
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        call!(equalCursors(self.0, other.0)) != 0
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(call!(hashCursor(self.0)));
    }
}

macro_rules! tests {
    ($($name:ident = $function:ident,)*) => {$(
        pub fn $name(self) -> bool {
            call!($function(self.0)) != 0
        }
    )*};
}

type Visit<'v, 't> = &'v mut dyn FnMut(Cursor<'t>, Cursor<'t>) -> bool;

impl<'t> Cursor<'t> {
    pub(super) fn new(raw: RawCursor) -> Self {
        Cursor(raw, PhantomData)
    }

    fn valid(raw: RawCursor) -> Option<Self> {
        Some(Cursor::new(raw)).filter(|it| it.kind() != Kind::Invalid)
    }

    tests! {
        is_virtual_base = isVirtualBase,
        is_thread_local = getCursorTLSKind,
        is_bit_field = Cursor_isBitField,
        is_virtual_call = Cursor_isDynamicCall,
        is_inline = Cursor_isFunctionInlined,
        is_anonymous = Cursor_isAnonymous,
        is_static_method = CXXMethod_isStatic,
        is_const_method = CXXMethod_isConst,
        is_virtual = CXXMethod_isVirtual,
        is_pure_virtual = CXXMethod_isPureVirtual,
        is_defaulted = CXXMethod_isDefaulted,
        is_deleted = CXXMethod_isDeleted,
        is_copy_assignment = CXXMethod_isCopyAssignmentOperator,
        is_move_assignment = CXXMethod_isMoveAssignmentOperator,
        is_default_constructor = CXXConstructor_isDefaultConstructor,
        is_copy_constructor = CXXConstructor_isCopyConstructor,
        is_move_constructor = CXXConstructor_isMoveConstructor,
    }

    pub fn kind(self) -> Kind {
        Kind::of(self.0.kind)
    }

    pub fn is_expression(self) -> bool {
        matches!(self.0.kind, 100..200 | 280)
    }

    pub fn is_code(self) -> bool {
        matches!(self.0.kind, 100..350)
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Method | Kind::Constructor | Kind::Destructor)
    }

    pub fn is_class(self) -> bool {
        matches!(self.kind(), Kind::Class | Kind::Union)
    }

    /// Whether it is a function that takes `this`.
    pub fn has_object(self) -> bool {
        self.is_function() && self.kind() != Kind::Function && !self.is_static_method()
    }

    pub fn has_static_storage(self) -> bool {
        call!(Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    pub fn is_external(self) -> bool {
        call!(getCursorLinkage(self.0)) == 4
    }

    pub fn is_public(self) -> bool {
        call!(getCXXAccessSpecifier(self.0)) <= 1
    }

    pub fn name(self) -> String {
        call!(getCursorSpelling(self.0)).take()
    }

    /// What identifies it in all units. For what C can name too, that name.
    pub fn symbol(self) -> String {
        let symbol = call!(getCursorUSR(self.0)).take();
        let plain = symbol.strip_prefix("c:@F@").or(symbol.strip_prefix("c:@"));
        match plain {
            Some(name) if name.starts_with("main#") => "main".into(),
            Some(name) if !name.contains(['#', '@']) => name.into(),
            // clang gives all the lambdas of a function one symbol.
            _ if symbol.contains("@Sa") => {
                let owners =
                    std::iter::once(self).chain(self.parents().take_while(|it| it.is_class()));
                let arguments =
                    owners.flat_map(Self::template_arguments).filter_map(|it| match it {
                        TemplateArgument::Type(ty) => Some(ty),
                        _ => None,
                    });
                arguments.chain([self.ty()]).fold(symbol, |all, ty| all + &ty.spelling())
            }
            _ => self.mangled().unwrap_or(symbol),
        }
    }

    /// The linker's name for a plain function. Up to version 18, clang's own symbol changes with a
    /// `const` or `restrict` on a parameter, in which a definition may differ from its declaration.
    fn mangled(self) -> Option<String> {
        (self.is_function() && self.is_external() && self.pattern().is_none()).then_some(())?;
        Some(call!(Cursor_getMangling(self.0)).take()).filter(|it| !it.is_empty())
    }

    /// An array or a function here may be a pointer that a parameter's type has decayed to.
    pub fn ty(self) -> CxxType<'t> {
        CxxType::new(call!(getCursorType(self.0)))
    }

    /// The type with its typedef names.
    pub fn written_type(self) -> String {
        let ty = call!(getCursorType(self.0));
        call!(getTypeSpelling(ty)).take()
    }

    pub fn referenced(self) -> Option<Self> {
        Self::valid(call!(getCursorReferenced(self.0)))
    }

    pub fn definition(self) -> Option<Self> {
        Self::valid(call!(getCursorDefinition(self.0)))
    }

    /// libclang's own answer is no for each variable after the first of one statement.
    pub fn is_definition(self) -> bool {
        self.definition() == Some(self)
    }

    /// The same cursor for all declarations of one thing.
    pub fn canonical(self) -> Self {
        Cursor::new(call!(getCanonicalCursor(self.0)))
    }

    pub fn parent(self) -> Option<Self> {
        Self::valid(call!(getCursorSemanticParent(self.0)))
    }

    /// The scopes around it, innermost first.
    pub fn parents(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |it| it.parent())
    }

    /// The template, or the member of one, of which this is an instance or a specialisation.
    pub fn pattern(self) -> Option<Self> {
        Self::valid(call!(getSpecializedCursorTemplate(self.0)))
    }

    pub fn initializer(self) -> Option<Self> {
        Self::valid(call!(Cursor_getVarDeclInitializer(self.0)))
    }

    /// The parameters of a function or the arguments of a call.
    pub fn arguments(self) -> Vec<Self> {
        let count = call!(Cursor_getNumArguments(self.0)).max(0) as u32;
        (0..count).map(|at| Cursor::new(call!(Cursor_getArgument(self.0, at)))).collect()
    }

    pub fn template_arguments(self) -> Vec<TemplateArgument<'t>> {
        // The library answers for a member function only if it passes for a plain one.
        let mut raw = self.0;
        raw.kind = if self.is_function() { 8 } else { raw.kind };
        let count = call!(Cursor_getNumTemplateArguments(raw)).max(0) as u32;
        let each = (0..count).map(|at| match call!(Cursor_getTemplateArgumentKind(raw, at)) {
            1 => {
                TemplateArgument::Type(CxxType::new(call!(Cursor_getTemplateArgumentType(raw, at))))
            }
            4 => TemplateArgument::Int(call!(Cursor_getTemplateArgumentValue(raw, at)).into()),
            _ => TemplateArgument::Other,
        });
        each.collect()
    }

    /// The virtual functions that this one overrides directly.
    pub fn overridden(self) -> Vec<Self> {
        let (mut list, mut count) = (std::ptr::null_mut(), 0);
        call!(getOverriddenCursors(self.0, &mut list, &mut count));
        // SAFETY: the list has `count` elements.
        let all = (0..count as usize).map(|at| Cursor::new(unsafe { *list.add(at) })).collect();
        call!(disposeOverriddenCursors(list));
        all
    }

    /// In bytes.
    pub fn field_offset(self) -> Option<u64> {
        Some(u64::try_from(call!(Cursor_getOffsetOfField(self.0))).ok()? / 8)
    }

    /// Empty if it cannot be told.
    pub fn operator(self) -> &'static str {
        let api = super::api::loaded();
        let (kind, all) = match self.kind() {
            Kind::Unary => (api.unary_kind, &UNARY[..]),
            _ => (api.binary_kind, &BINARY[..]),
        };
        let found = match kind {
            Some(kind) => all.get(kind(self.0) as usize),
            None => self.written_operator().and_then(|text| all.iter().find(|it| **it == text)),
        };
        found.copied().unwrap_or_default()
    }

    /// The text beside the operands. A library's macro hides it.
    fn written_operator(self) -> Option<String> {
        let ([before, own, _], operands) = (self.text(), self.operands());
        let [left, right] = [operands.first()?, operands.last()?].map(|it| it.bytes().1);
        let part = |from: u32, to: u32| {
            let [from, to] = [from, to].map(|it| (it as usize).checked_sub(before.len()));
            Some(String::from_utf8_lossy(own.get(from?..to?)?.trim_ascii()).replace("__", ""))
        };
        let whole = self.bytes().1;
        match operands.len() {
            1 if whole.start < left.start => part(whole.start, left.start),
            1 => part(left.end, whole.end).map(|it| format!("x{it}")),
            _ => part(left.end, right.start),
        }
    }

    /// Folds an expression, and passes over its side effects.
    pub fn value(self) -> Option<Value> {
        let result = Some(call!(Cursor_Evaluate(self.0))).filter(|it| !it.is_null())?;
        let value = match call!(EvalResult_getKind(result)) {
            1 if call!(EvalResult_isUnsignedInt(result)) != 0 => {
                Some(Value::Int(call!(EvalResult_getAsUnsigned(result)).into()))
            }
            1 => Some(Value::Int(call!(EvalResult_getAsLongLong(result)).into())),
            2 => Some(Value::Float(call!(EvalResult_getAsDouble(result)))),
            _ => None,
        };
        call!(EvalResult_dispose(result));
        value
    }

    /// Calls `visit` with each child and its parent, and goes below wherever that returns true.
    pub fn walk(self, mut visit: impl FnMut(Self, Self) -> bool) {
        extern "C" fn each(cursor: RawCursor, parent: RawCursor, visit: Handle) -> i32 {
            // SAFETY: it is the pointer that `walk` passes.
            let visit = unsafe { &mut *visit.cast::<Visit>() };
            1 + i32::from(visit(Cursor::new(cursor), Cursor::new(parent)))
        }
        let mut visit: Visit<'_, 't> = &mut visit;
        call!(visitChildren(self.0, each, (&raw mut visit).cast()));
    }

    pub fn children(self) -> Vec<Self> {
        let mut children = Vec::new();
        self.walk(|child, _| {
            children.push(child);
            false
        });
        children
    }

    /// The children that are expressions.
    pub fn operands(self) -> Vec<Self> {
        self.children().into_iter().filter(|it| it.is_expression()).collect()
    }

    /// The operand of a node that the source does not show, such as an implicit conversion.
    pub fn implied_operand(self) -> Option<Self> {
        if self.kind() != Kind::Implicit {
            return None;
        }
        let [only] = self.operands()[..] else { return None };
        let (outer, inner) = (call!(getCursorExtent(self.0)), call!(getCursorExtent(only.0)));
        (call!(equalRanges(outer, inner)) != 0).then_some(only)
    }

    /// What stands inside any parentheses and implicit nodes.
    pub fn bare(self) -> Self {
        let inner = match self.kind() {
            Kind::Parentheses => self.operands().pop(),
            _ => self.implied_operand(),
        };
        inner.map_or(self, Self::bare)
    }

    /// The file and the byte of its name.
    pub(super) fn position(self) -> (Handle, u32) {
        let (file, _, offset) = call!(getCursorLocation(self.0)).resolve();
        (file, offset)
    }

    pub(super) fn bytes(self) -> (Handle, Range<u32>) {
        let extent = call!(getCursorExtent(self.0));
        let (file, _, start) = call!(getRangeStart(extent)).resolve();
        (file, start..call!(getRangeEnd(extent)).resolve().2)
    }

    /// Whether it has no text, as a default argument has not.
    pub fn is_unwritten(self) -> bool {
        self.bytes().0.is_null()
    }

    pub fn is_declared_at(self, other: Self) -> bool {
        self.position() == other.position()
    }

    /// The text before it, its own, and the text after it.
    pub fn text(self) -> [&'t [u8]; 3] {
        let ((file, bytes), mut length) = (self.bytes(), 0);
        if file.is_null() {
            return [&[]; 3];
        }
        let unit = call!(Cursor_getTranslationUnit(self.0));
        let start = call!(getFileContents(unit, file, &mut length));
        if start.is_null() || bytes.start > bytes.end || bytes.end as usize > length {
            return [&[]; 3];
        }
        // SAFETY: the unit owns these bytes.
        let all: &[u8] = unsafe { std::slice::from_raw_parts(start.cast(), length) };
        let (first, end) = (bytes.start as usize, bytes.end as usize);
        [&all[..first], &all[first..end], &all[end..]]
    }

    /// The last byte before it and the first after it that are not blank.
    pub fn neighbours(self) -> (Option<u8>, Option<u8>) {
        let [before, _, after] = self.text();
        (before.trim_ascii_end().last().copied(), after.trim_ascii_start().first().copied())
    }
}

impl<'t> CxxType<'t> {
    fn new(raw: RawType) -> Self {
        CxxType(call!(getCanonicalType(raw)), PhantomData)
    }

    fn valid(raw: RawType) -> Option<Self> {
        Some(CxxType::new(raw)).filter(|it| it.kind() != TypeKind::Invalid)
    }

    tests! {
        is_const = isConstQualifiedType,
        is_volatile = isVolatileQualifiedType,
        is_variadic = isFunctionTypeVariadic,
        is_plain_data = isPODType,
    }

    pub fn kind(self) -> TypeKind {
        TypeKind::of(self.0.kind)
    }

    pub fn is_reference(self) -> bool {
        self.kind() == TypeKind::Reference
    }

    pub fn is_rvalue_reference(self) -> bool {
        self.0.kind == 104
    }

    pub fn is_variable_length(self) -> bool {
        self.0.kind == 115
    }

    fn unqualified(self) -> RawType {
        if self.kind() == TypeKind::Invalid { self.0 } else { call!(getUnqualifiedType(self.0)) }
    }

    /// Whether they are the same but for `const` and `volatile`.
    pub fn is_like(self, other: Self) -> bool {
        let (own, other) = (self.unqualified(), other.unqualified());
        call!(equalTypes(own, other)) != 0
    }

    /// Without `const` and `volatile`.
    pub fn spelling(self) -> String {
        let plain = self.unqualified();
        call!(getTypeSpelling(plain)).take()
    }

    /// What a pointer or a reference leads to, or what an array or a complex number is made of.
    pub fn element(self) -> Option<Self> {
        match self.kind() {
            TypeKind::Pointer | TypeKind::Reference => Self::valid(call!(getPointeeType(self.0))),
            _ => Self::valid(call!(getElementType(self.0))),
        }
    }

    pub fn referred(self) -> Self {
        self.element().filter(|_| self.is_reference()).unwrap_or(self)
    }

    /// The element of an array of any rank; any other type itself.
    pub fn innermost(self) -> Self {
        self.element().filter(|_| self.kind() == TypeKind::Array).map_or(self, Self::innermost)
    }

    pub fn length(self) -> Option<u64> {
        call!(getArraySize(self.0)).try_into().ok()
    }

    pub fn size(self) -> Option<u64> {
        call!(Type_getSizeOf(self.0)).try_into().ok()
    }

    pub fn align(self) -> Option<u64> {
        call!(Type_getAlignOf(self.0)).try_into().ok()
    }

    /// That of a class, an enumeration, or a template with dependent arguments.
    pub fn declaration(self) -> Option<Cursor<'t>> {
        Cursor::valid(call!(getTypeDeclaration(self.0))).map(|it| it.definition().unwrap_or(it))
    }

    pub fn class(self) -> Option<Cursor<'t>> {
        if self.kind() == TypeKind::Class { self.declaration() } else { None }
    }

    /// The integer type of an enumeration.
    pub fn underlying(self) -> Option<Self> {
        let declaration = self.declaration()?;
        Self::valid(call!(getEnumDeclIntegerType(declaration.0)))
    }

    pub fn result(self) -> Self {
        CxxType::new(call!(getResultType(self.0)))
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = call!(getNumArgTypes(self.0)).max(0) as u32;
        (0..count).map(|at| CxxType::new(call!(getArgType(self.0, at)))).collect()
    }

    /// The template arguments that are types, with packs spread out.
    pub fn type_arguments(self) -> Vec<Self> {
        let count = call!(Type_getNumTemplateArguments(self.0)).max(0) as u32;
        let each = (0..count).map(|at| call!(Type_getTemplateArgumentAsType(self.0, at)));
        each.filter_map(Self::valid).collect()
    }

    pub fn fields(self) -> Vec<Cursor<'t>> {
        extern "C" fn each(field: RawCursor, fields: Handle) -> i32 {
            // SAFETY: it is the pointer that `fields` passes.
            unsafe { &mut *fields.cast::<Vec<Cursor>>() }.push(Cursor::new(field));
            1
        }
        let mut fields: Vec<Cursor> = Vec::new();
        call!(Type_visitFields(self.0, each, (&raw mut fields).cast()));
        fields
    }
}
