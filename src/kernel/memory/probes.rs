//! Sizes and bounds from declarations and clauses, evaluated along with the loop.

use crate::analysis::poly::Poly;
use crate::analysis::symbolic::{Root, Trace};
use crate::ir::{Expr, ExprKind, Item, Node, StmtKind, Type, VarId};
use crate::kernel::nest::Nest;
use crate::kernel::roles::{Role, Roles};

/// Where in `Trace::probes` each answer will be.
#[derive(Default)]
pub struct Probes {
    pub exprs: Vec<Expr>,
    sizes: Vec<(VarId, usize)>,
    sections: Vec<Section>,
    guards: Vec<usize>,
}

struct Section {
    base: Expr,
    is_annotation: bool,
    start: Option<usize>,
    length: Option<usize>,
    element: usize,
}

impl Probes {
    pub fn new(nest: &Nest, roles: &Roles) -> Probes {
        let mut probes = Probes::default();
        for (&var, _) in
            roles.vars.iter().filter(|(_, each)| matches!(each.role, Role::Memory | Role::Private))
        {
            let at = probes.size_of(nest, &nest.program[var].ty);
            probes.sizes.push((var, at));
        }
        roles.sections.iter().for_each(|(item, _)| probes.section(nest, item, false));
        let body = nest.program[nest.site.function]
            .definition
            .iter()
            .map(|definition| Node::Stmt(&definition.body));
        body.for_each(|body| {
            body.each_stmt(|stmt| {
                if let (StmtKind::Extents(items, _), true) =
                    (&stmt.kind, stmt.span().contains(nest.site.stmt.span()))
                {
                    items.iter().for_each(|item| probes.section(nest, item, true));
                }
            })
        });
        let guards = nest.site.form.iter().flat_map(|form| &form.get().guards);
        probes.guards = guards.map(|guard| probes.add(guard.clone())).collect();
        probes
    }

    pub fn guards<'t>(&self, trace: &'t Trace) -> impl Iterator<Item = &'t Poly> {
        self.guards.iter().map(|at| &trace.probes[*at])
    }

    pub fn size(&self, trace: &Trace, var: VarId) -> Option<Poly> {
        self.sizes.iter().find(|(other, _)| *other == var).map(|(_, at)| trace.probes[*at].clone())
    }

    /// The offset and size of all that may be used through `root`, if a declaration or an
    /// annotation says.
    pub fn extent(&self, trace: &Trace, root: &Root) -> Option<(Poly, Poly)> {
        let names = |section: &&Section| match root {
            Root::Pointer(var) => section.base.as_var() == Some(*var),
            Root::Loaded { from, .. } => (trace.accesses.iter()).any(|load| {
                load.address == **from && crate::analysis::idioms::same(load.expr, &section.base)
            }),
            Root::Object(_)
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => false,
        };
        let annotated = self.sections.iter().filter(|section| section.is_annotation).find(names);
        match root {
            Root::Object(var) => Some((Poly::default(), self.size(trace, *var)?)),
            Root::Pointer(_)
            | Root::Loaded { .. }
            | Root::Literal
            | Root::Allocated(_)
            | Root::Carried(_)
            | Root::Unknown => self.bytes(trace, annotated?),
        }
    }

    /// The offset and size of the part of `var` that a `reduction` clause names.
    pub fn reduced(&self, trace: &Trace, var: VarId) -> Option<(Poly, Poly)> {
        let mut sections = self.sections.iter().filter(|section| !section.is_annotation);
        self.bytes(trace, sections.find(|section| section.base.as_var() == Some(var))?)
    }

    fn bytes(&self, trace: &Trace, section: &Section) -> Option<(Poly, Poly)> {
        let scaled = |at: usize| &trace.probes[at] * &trace.probes[section.element];
        let offset = section.start.map(scaled).unwrap_or_default();
        let rest = || {
            Some(&self.size(trace, section.base.as_var()?)? - &offset)
                .filter(|_| section.base.ty.is_array())
        };
        let bytes = section.length.map(scaled).or_else(rest)?;
        Some((offset, bytes))
    }

    /// Later sections only narrow the first, so that is taken whole.
    fn section(&mut self, nest: &Nest, item: &Item, is_annotation: bool) {
        let Some(element) = item.base.ty.element() else { return };
        let element = self.size_of(nest, element);
        let mut add = |expr: &Expr| self.add(expr.clone());
        let first = item.sections.first();
        let start = first.and_then(|first| first.start.as_ref()).map(&mut add);
        let length = first.and_then(|first| first.length.as_ref()).map(&mut add);
        self.sections.push(Section {
            base: item.base.clone(),
            is_annotation,
            start,
            length,
            element,
        });
    }

    fn size_of(&mut self, nest: &Nest, ty: &Type) -> usize {
        let at = nest.outer();
        self.add(Expr {
            id: at.id,
            kind: ExprKind::SizeOf(ty.clone()),
            ty: Type::SIZE,
            extent: at.extent,
        })
    }

    fn add(&mut self, expr: Expr) -> usize {
        self.exprs.push(expr);
        self.exprs.len() - 1
    }
}
