//! Lists what a unit defines, and what the C interface does not tell of the instances of templates.
//!
//! An instance of a class has no children there. Its member functions are found among the unit's
//! instantiated functions, and its bases by the conversions that are made to them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::text::REDUCTION_PROBE;
use super::{Cursor, CxxType, Kind, TypeKind};

#[derive(Default)]
pub struct Survey<'t> {
    /// The functions that the user defines, with each instance, but for lambdas and local classes.
    pub functions: Vec<Cursor<'t>>,
    /// The user's variables outside functions, in their order.
    pub variables: Vec<Cursor<'t>>,
    pub classes: Vec<Cursor<'t>>,
    /// The global typedefs of C libraries.
    pub library_typedefs: Vec<Cursor<'t>>,
    /// Those of the directives outside functions.
    pub probes: Vec<Cursor<'t>>,
    /// The instantiated functions, by their class or namespace.
    pub instantiated: FxHashMap<Cursor<'t>, Vec<Cursor<'t>>>,
    seen: FxHashSet<Cursor<'t>>,
}

/// What the code shows of the instances of class templates.
#[derive(Default)]
pub struct Lineage<'t> {
    /// Some of each class's direct and indirect bases.
    pub ancestors: FxHashMap<Cursor<'t>, Vec<Cursor<'t>>>,
    /// Every instance that some expression has as its type.
    pub instances: FxHashSet<Cursor<'t>>,
}

/// Whose text a declaration is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    CLibrary,
    Library,
}

impl<'t> Survey<'t> {
    pub(super) fn new(root: Cursor<'t>, author: &dyn Fn(Cursor<'t>) -> Author) -> Self {
        let mut survey = Survey::default();
        for item in root.children() {
            if item.is_function() && item.pattern().is_some() && !survey.seen.contains(&item) {
                let parent = item.parent().unwrap_or(root);
                survey.instantiated.entry(parent.canonical()).or_default().push(item);
            }
            survey.note(item, author);
        }
        survey
    }

    fn note(&mut self, item: Cursor<'t>, author: &dyn Fn(Cursor<'t>) -> Author) {
        let (kind, by) = (item.kind(), author(item));
        let is_pattern =
            |it: Cursor| matches!(it.kind(), Kind::ClassTemplate | Kind::PartialSpecialisation);
        if !self.seen.insert(item) || by == Author::Library || item.parents().any(is_pattern) {
            return;
        }
        match kind {
            Kind::Namespace | Kind::Linkage | Kind::Friend => {}
            Kind::Typedef if by == Author::CLibrary => return self.library_typedefs.push(item),
            _ if by == Author::CLibrary => return,
            Kind::Class if item.name().starts_with(REDUCTION_PROBE) => {
                return self.probes.push(item);
            }
            Kind::Class | Kind::Union if item.is_definition() => self.classes.push(item),
            Kind::StaticAssert => return self.probes.push(item),
            Kind::Variable => return self.variables.push(item),
            _ if item.is_function() && item.is_definition() => {
                let is_local = item.parents().any(Cursor::is_function);
                return self.functions.extend((!is_local && !item.is_deleted()).then_some(item));
            }
            _ => return,
        }
        item.children().into_iter().for_each(|child| self.note(child, author));
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = (String, bool)> {
        let is_weak =
            |it: Cursor| it.is_inline() && it.pattern().is_none() || is_inline_variable(it);
        let defined = self.functions.iter().chain(&self.variables).filter(|it| it.is_definition());
        defined
            .filter(move |it| it.is_external() && !is_weak(**it))
            .map(|it| (it.symbol(), it.pattern().is_some()))
    }

    /// The external symbols that the user's code needs from other units.
    pub(super) fn needs(&self) -> Vec<String> {
        let mut used = FxHashSet::default();
        for code in self.functions.iter().chain(&self.variables) {
            code.walk(|part, _| {
                if matches!(part.kind(), Kind::Name | Kind::Member | Kind::Call) {
                    used.extend(part.referenced());
                }
                true
            });
        }
        let made =
            used.iter().filter(|it| it.kind() == Kind::Constructor).filter_map(|it| it.parent());
        let members = made.unique().flat_map(Cursor::children);
        let unnamed =
            members.filter(|it| it.kind() == Kind::Destructor || it.is_virtual()).collect_vec();
        let needed = used.into_iter().chain(unnamed).filter(|it| it.is_external());
        needed.filter(|it| it.definition().is_none()).map(Cursor::symbol).collect()
    }

    pub fn lineage(&self) -> Lineage<'t> {
        let mut lineage = Lineage::default();
        let library = self.instantiated.values().flatten();
        for &code in self.functions.iter().chain(&self.variables).chain(library).unique() {
            let own = code.parent().filter(|it| it.is_class());
            lineage.instances.extend(own);
            code.overridden().into_iter().for_each(|it| lineage.note(own, it.parent()));
            let mut follows_type = false;
            code.walk(|part, parent| {
                match (part.kind(), parent.kind()) {
                    // The initialiser of a base, unless it delegates.
                    (Kind::Call, Kind::Constructor) if follows_type => {
                        lineage.note(own, part.ty().class());
                    }
                    (Kind::Member, _) if part.operands().is_empty() => {
                        lineage.note(own, part.referenced().and_then(Cursor::parent));
                    }
                    (_, Kind::Implicit)
                        if part.is_expression() && parent.implied_operand().is_some() =>
                    {
                        let (from, to) = (part.ty(), parent.ty());
                        if from.kind() == to.kind() {
                            lineage.note(class_behind(from), class_behind(to));
                        }
                    }
                    _ => {}
                }
                if parent.kind() == Kind::Constructor {
                    follows_type = part.kind() != Kind::MemberName;
                }
                true
            });
        }
        lineage
    }
}

impl<'t> Lineage<'t> {
    fn note(&mut self, derived: Option<Cursor<'t>>, base: Option<Cursor<'t>>) {
        let Some((derived, base)) = derived.zip(base) else { return };
        self.instances.extend([derived, base]);
        let known = self.ancestors.entry(derived).or_default();
        if derived != base && base.is_class() && !base.is_anonymous() && !known.contains(&base) {
            known.push(base);
        }
    }
}

fn class_behind(ty: CxxType<'_>) -> Option<Cursor<'_>> {
    if ty.kind() == TypeKind::Pointer { ty.element()?.class() } else { ty.class() }
}

/// Whether each unit that includes a variable's definition defines it.
pub fn is_inline_variable(variable: Cursor) -> bool {
    let words = variable.text()[1].split(|byte| byte.is_ascii_whitespace());
    let is_member = variable.parent().is_some_and(Cursor::is_class);
    let mut specifiers = words.take_while(|word| *word != b"=");
    variable.kind() == Kind::Variable
        && specifiers.any(|word| word == b"inline" || is_member && word == b"constexpr")
}
