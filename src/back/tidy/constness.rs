//! Makes a pointer one to `const` if its function only ever reads through it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::walk::{self, Node};
use crate::ir::BinaryOp;
use crate::kernel::ir::{Decl, Expr, Function, Init, Record, Space, Stmt, Ty, prelude};

/// For each function so far, which of its parameters point to `const`.
pub type Signatures = FxHashMap<String, Vec<bool>>;

/// What becomes of a pointer's value.
#[derive(Clone, Copy)]
enum Use<'a> {
    Read,
    /// It is copied into this variable.
    Into(&'a str),
    /// It is written through, or goes out of sight.
    Other,
}

struct Uses<'a> {
    records: &'a [Record],
    signatures: &'a Signatures,
    /// `None` for a name that is declared with several types.
    types: FxHashMap<&'a str, Option<&'a Ty>>,
    mentioned: FxHashSet<&'a str>,
    mutable: FxHashSet<&'a str>,
    /// Each variable that is copied, with the one that it is copied into.
    copies: Vec<(&'a str, &'a str)>,
}

pub fn infer(function: &mut Function, records: &[Record], signatures: &mut Signatures) {
    let names = read_only(function, records, signatures);
    let qualify = |name: &String, ty: &mut Ty| {
        if let (true, Ty::Pointer(target, _)) = (names.contains(name), ty) {
            **target = Ty::Const(target.clone());
        }
    };
    function.params.iter_mut().for_each(|param| qualify(&param.name, &mut param.ty));
    function.body.iter_mut().for_each(|stmt| each_declaration(stmt, &qualify));
    let signature = function.params.iter().map(|param| names.contains(&param.name));
    signatures.insert(function.name.clone(), signature.collect());
}

fn each_declaration(stmt: &mut Stmt, change: &dyn Fn(&String, &mut Ty)) {
    match stmt {
        Stmt::Decl(Decl { name, ty, .. }) => change(name, ty),
        Stmt::For { init: Some(init), .. } => each_declaration(init, change),
        _ => {}
    }
    walk::bodies(stmt).into_iter().flatten().for_each(|inner| each_declaration(inner, change));
}

fn read_only(
    function: &Function,
    records: &[Record],
    signatures: &Signatures,
) -> FxHashSet<String> {
    let (types, mentioned, mutable, copies) = Default::default();
    let mut uses = Uses { records, signatures, types, mentioned, mutable, copies };
    function.params.iter().for_each(|param| uses.declare(&param.name, &param.ty));
    walk::each_in(&function.body, &mut |node| {
        if let Node::Stmt(Stmt::Decl(decl)) = node {
            uses.declare(&decl.name, &decl.ty);
        }
    });
    function.body.iter().for_each(|stmt| uses.stmt(stmt));
    // A macro may use a name that the code does not show.
    let is_candidate = |uses: &Uses, name: &str| {
        let is_plain = |ty: &&Ty| matches!(ty, Ty::Pointer(target, space) if *space != Space::Constant && !matches!(**target, Ty::Volatile(_)));
        uses.type_of(name).is_some_and(|ty| is_plain(&ty))
            && uses.mentioned.contains(name)
            && !uses.mutable.contains(name)
    };
    while let Some(&(from, _)) = uses
        .copies
        .iter()
        .find(|(from, into)| is_candidate(&uses, from) && !is_candidate(&uses, into))
    {
        uses.mutable.insert(from);
    }
    let names = uses.types.keys().filter(|name| is_candidate(&uses, name));
    names.map(|name| (*name).to_owned()).collect()
}

impl<'a> Uses<'a> {
    fn declare(&mut self, name: &'a str, ty: &'a Ty) {
        let known = self.types.entry(name).or_insert(Some(ty));
        *known = known.filter(|known| *known == ty);
    }

    fn type_of(&self, name: &str) -> Option<&'a Ty> {
        *self.types.get(name)?
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        let how = match stmt {
            Stmt::Decl(Decl { name, init: Some(Init::Value(_)), .. }) => Use::Into(name),
            Stmt::Decl(_) | Stmt::Return(_) => Use::Other,
            _ => Use::Read,
        };
        for child in Node::Stmt(stmt).children() {
            match child {
                Node::Stmt(inner) => self.stmt(inner),
                Node::Expr(expr) => self.value(expr, how),
            }
        }
    }

    fn value(&mut self, expr: &'a Expr, how: Use<'a>) {
        match expr {
            Expr::Name(name) => {
                self.mentioned.insert(name);
                match how {
                    Use::Read => {}
                    Use::Into(other) => self.copies.push((name, other)),
                    Use::Other => drop(self.mutable.insert(name)),
                }
            }
            Expr::Index(..) | Expr::Deref(_) | Expr::Member(..) => {
                // An array stands for its address.
                let may_be_array = self.ty(expr).is_none_or(|ty| matches!(ty, Ty::Array(..)));
                self.place(expr, if may_be_array { how } else { Use::Read });
            }
            Expr::AddressOf(place) if matches!(**place, Expr::Name(_)) => {
                self.value(place, Use::Other)
            }
            Expr::AddressOf(place) => self.place(place, how),
            Expr::Assign(_, target, value) => {
                self.change(target, how);
                let into =
                    if let Expr::Name(name) = &**target { Use::Into(name) } else { Use::Other };
                self.value(value, into);
            }
            Expr::Step { target, .. } => self.change(target, how),
            Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..)
            | Expr::Conditional(..)
            | Expr::Comma(..) => {
                self.operands(expr, how);
            }
            Expr::Binary(..) | Expr::Unary(..) => self.operands(expr, Use::Read),
            Expr::Call(function, _) if function == prelude::PREFETCH => {
                self.operands(expr, Use::Read)
            }
            Expr::Call(function, args) => {
                let signature = self.signatures.get(function).map_or(&[][..], Vec::as_slice);
                for (at, arg) in args.iter().enumerate() {
                    self.value(
                        arg,
                        if signature.get(at) == Some(&true) { Use::Read } else { Use::Other },
                    );
                }
            }
            Expr::Block(_) => Node::Expr(expr).each(&mut |node| {
                if let Node::Expr(Expr::Name(name)) | Node::Stmt(Stmt::Decl(Decl { name, .. })) =
                    node
                {
                    self.mutable.insert(name);
                }
            }),
            _ => self.operands(expr, Use::Other),
        }
    }

    fn operands(&mut self, expr: &'a Expr, how: Use<'a>) {
        for child in Node::Expr(expr).children() {
            if let Node::Expr(operand) = child {
                self.value(operand, how);
            }
        }
    }

    /// The target of an assignment, whose new value is used as `how`.
    fn change(&mut self, target: &'a Expr, how: Use<'a>) {
        match target {
            Expr::Name(_) => self.value(target, how),
            _ => self.place(target, Use::Other),
        }
    }

    /// `how` concerns the pointer behind which the place lies.
    fn place(&mut self, place: &'a Expr, how: Use<'a>) {
        match place {
            Expr::Index(base, index) => {
                self.value(base, how);
                self.value(index, how);
            }
            Expr::Deref(pointer) => self.value(pointer, how),
            Expr::Member(whole, _) => self.place(whole, how),
            other => self.value(other, how),
        }
    }

    fn ty(&self, expr: &Expr) -> Option<&'a Ty> {
        match expr {
            Expr::Name(name) => self.type_of(name),
            Expr::Index(base, _) | Expr::Deref(base) => match self.ty(base)? {
                Ty::Pointer(element, _) | Ty::Array(element, _) => Some(element),
                _ => None,
            },
            Expr::Member(whole, field) => {
                let ty = self.ty(whole)?;
                let record = self.records.iter().find(|record| record.ty == *ty)?;
                record.fields.iter().find(|(name, _)| name == field).map(|(_, ty)| ty)
            }
            Expr::Binary(BinaryOp::Add | BinaryOp::Sub, pointer, _) => self.ty(pointer),
            _ => None,
        }
    }
}
