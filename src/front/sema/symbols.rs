//! Gives functions and variables with linkage their one identity in the program.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::Binding;
use super::types::{Qualified, compatible};
use super::{Origin, Shared, Typer};
use crate::ir::*;
use crate::source::Span;

#[derive(Default)]
pub struct Symbols {
    /// By name and defining unit.
    pub functions: FxHashMap<(Name, Option<UnitId>), FunctionId>,
    pub vars: FxHashMap<(Name, Option<UnitId>), VarId>,
    /// The functions whose definition has been met.
    pub defined: FxHashSet<FunctionId>,
    /// All the definitions of each function that has several.
    pub overloads: FxHashMap<FunctionId, Vec<FunctionId>>,
}

impl Shared<'_> {
    pub(super) fn executables(&self) -> Vec<Executable> {
        let executable = |units: &Vec<UnitId>| {
            let main = *self.symbols.functions.get(&("main".into(), Some(units[0])))?;
            Some(Executable { main, units: units.clone() })
        };
        self.links.executables.iter().filter_map(executable).collect()
    }
}

impl Typer<'_, '_> {
    pub(super) fn var_mut(&mut self, var: VarId) -> &mut Var {
        &mut self.shared.program.vars[var.0 as usize]
    }

    pub(super) fn function_mut(&mut self, function: FunctionId) -> &mut Function {
        &mut self.shared.program.functions[function.0 as usize]
    }

    pub(super) fn new_var(
        &mut self,
        name: Name,
        declared: &Qualified,
        storage: Storage,
        span: Span,
    ) -> VarId {
        let is_system = matches!(self.origin, Origin::System(_));

        let is_volatile = declared.is_volatile || self.shared.records.is_volatile(&declared.ty);
        self.shared.program.vars.push(Var {
            name,
            ty: declared.ty.clone(),
            storage,
            span,
            unit: (storage != Storage::Extern).then_some(self.unit.id),
            is_system,
            is_const: declared.is_const,
            is_volatile,
            is_register: declared.is_reference,
            register_keyword: None,
            is_reference: declared.is_reference,
            is_iterator: false,
            is_constructed: false,
            ends_unseen: declared.ty.has_cleanup(),
            is_thread_local: false,
            init: None,
            hidden: None,
        });
        VarId(self.program().vars.len() as u32 - 1)
    }

    /// The storage of an automatic variable declared here.
    pub(super) fn local_storage(&self) -> Storage {
        self.function.map_or(Storage::Placeholder, Storage::Local)
    }

    pub(super) fn new_function(
        &mut self,
        name: &Name,
        signature: Arc<Signature>,
        span: Span,
    ) -> FunctionId {
        let is_system = matches!(self.origin, Origin::System(_));
        let is_from_library = self.unit.tree.unit.library_headers.contains(&span.file);
        self.shared.program.functions.push(Function {
            is_from_library,
            ..Function::declared(name.clone(), signature, is_system, span)
        });
        FunctionId(self.program().functions.len() as u32 - 1)
    }

    /// The variable that a file-scope or `extern` declaration means.
    pub(super) fn linked_var(
        &mut self,
        name: &Name,
        declared: &Qualified,
        is_static: bool,
        span: Span,
    ) -> VarId {
        if let Some(&Binding::Var(earlier)) = self.unit.scopes[0].names.get(name) {
            return earlier;
        }

        if is_static || matches!(self.origin, Origin::System(_)) {
            let storage = if is_static { Storage::FileStatic } else { Storage::Extern };
            return self.new_var(name.clone(), declared, storage, span);
        }
        if let Some(Binding::Var(system)) = self.unless_defined(name, span) {
            return system;
        }
        let key = (name.clone(), self.shared.links.definer(name, self.unit.id));
        let fits =
            |var: &VarId| key.1.is_some() || compatible(&self.program()[*var].ty, &declared.ty);
        if let Some(known) = self.shared.symbols.vars.get(&key).copied().filter(fits) {
            return known;
        }
        let var = self.new_var(name.clone(), declared, Storage::Extern, span);
        self.var_mut(var).unit = key.1;
        self.shared.symbols.vars.insert(key, var);
        var
    }

    /// The function that a declaration means.
    pub(super) fn linked_function(
        &mut self,
        name: &Name,
        signature: &Arc<Signature>,
        is_static: bool,
        span: Span,
    ) -> FunctionId {
        let function = match self.unit.scopes[0].names.get(name) {
            Some(&Binding::Function(earlier)) => earlier,
            _ if is_static || matches!(self.origin, Origin::System(_)) => {
                let function = self.new_function(name, signature.clone(), span);
                self.function_mut(function).is_static = is_static;
                function
            }
            _ => self.external_function(name, signature, span),
        };
        let known = &self.program()[function];
        if known.signature.params.is_none() && !known.is_system && signature.params.is_some() {
            self.function_mut(function).signature = signature.clone();
        }
        function
    }

    pub(super) fn external_function(
        &mut self,
        name: &Name,
        signature: &Arc<Signature>,
        span: Span,
    ) -> FunctionId {
        let count = |signature: &Signature| signature.params.as_ref().map(Vec::len);
        if let Some(Binding::Function(system)) = self.unless_defined(name, span) {
            let real = count(&self.program()[system].signature);
            if count(signature).zip(real).is_none_or(|(declared, real)| declared == real) {
                return system;
            }
        }
        let key = (name.clone(), self.shared.links.definer(name, self.unit.id));
        let fits = |it: &FunctionId| key.1.is_some() || self.program()[*it].signature == *signature;
        if let Some(known) = self.shared.symbols.functions.get(&key).copied().filter(fits) {
            return known;
        }
        let function = self.new_function(name, signature.clone(), span);
        self.shared.symbols.functions.insert(key, function);
        function
    }

    /// The function of a symbol that this unit defines, whether or not others do too.
    pub(super) fn defined_function(
        &mut self,
        symbol: &Name,
        signature: &Arc<Signature>,
        span: Span,
    ) -> FunctionId {
        let key = (symbol.clone(), Some(self.unit.id));
        let known = self.shared.symbols.functions.get(&key).copied();
        let function = known.unwrap_or_else(|| self.new_function(symbol, signature.clone(), span));
        self.shared.symbols.functions.insert(key, function);
        function
    }

    /// The system's meaning of a name that the input does not define.
    fn unless_defined(&mut self, name: &str, span: Span) -> Option<Binding> {
        let is_defined = self.shared.links.is_defined_for(name, self.unit.id);
        if is_defined { None } else { self.import(name, span) }
    }

    /// The function that a name without a declaration means, if the input defines it.
    pub(super) fn defined_elsewhere(&self, name: &Name) -> Option<FunctionId> {
        let definer = self.shared.links.definer(name, self.unit.id)?;
        self.shared.symbols.functions.get(&(name.clone(), Some(definer))).copied()
    }

    pub(super) fn new_overload(
        &mut self,
        sibling: FunctionId,
        signature: &Arc<Signature>,
        span: Span,
    ) -> FunctionId {
        let name = self.program()[sibling].name.clone();
        let function = self.new_function(&name, signature.clone(), span);
        let mut all = self.overloads(sibling);
        all.push(function);
        self.shared.symbols.overloads.extend(all.iter().map(|&member| (member, all.clone())));
        function
    }

    /// The functions that share this one's name, itself included.
    pub(super) fn overloads(&self, function: FunctionId) -> Vec<FunctionId> {
        self.shared.symbols.overloads.get(&function).cloned().unwrap_or_else(|| vec![function])
    }
}
