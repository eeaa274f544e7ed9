//! The members and the bases of a class, which for an instance of a template must be inferred.

use std::rc::Rc;

use itertools::Itertools;

use crate::front::sema::Typer;
use crate::front::syntax::clang::{Cursor, Kind, Lineage, TemplateArgument, TypeKind};

impl<'t> Typer<'_, 't> {
    /// The member functions of a class. Of an instance, only those that the unit uses.
    pub(super) fn methods(&mut self, class: Cursor<'t>) -> Rc<[Cursor<'t>]> {
        let instantiated = self.parsed().survey().instantiated.get(&class.canonical());
        let list = || {
            let written = class.children().into_iter().filter(|it| it.is_function());
            let all = written.chain(instantiated.into_iter().flatten().copied());
            all.filter(|it| !it.is_deleted()).unique_by(|it| it.canonical()).collect()
        };
        Rc::clone(self.unit.cxx.methods.entry(class).or_insert_with(list))
    }

    /// The direct bases in their order. `None` stands for one that is virtual or not known.
    pub(super) fn bases(&mut self, class: Cursor<'t>) -> Vec<Option<Cursor<'t>>> {
        let written =
            declarations(class).into_iter().filter(|it| it.kind() == Kind::Base).collect_vec();
        let base = |specifier: &Cursor<'t>| match specifier.ty().class() {
            _ if specifier.is_virtual_base() => None,
            Some(known) => Some(known),
            None => self.dependent_base(class, *specifier, written.len()),
        };
        written.iter().map(base).collect()
    }

    fn dependent_base(
        &mut self,
        class: Cursor<'t>,
        specifier: Cursor<'t>,
        count: usize,
    ) -> Option<Cursor<'t>> {
        let wanted = substituted(&specifier.ty().spelling(), class);
        let is_wanted = |it: &Cursor| Some(it.ty().spelling()) == wanted;
        let mut arguments = class.ty().type_arguments().into_iter().filter_map(|it| it.class());
        if let Some(argument) = arguments.find(is_wanted) {
            return Some(argument);
        }
        let lineage = self.lineage();
        let template = specifier.ty().declaration().filter(|it| it.kind() == Kind::ClassTemplate);
        let is_instance = |it: &Cursor| template.is_none_or(|of| it.name() == of.name());
        let ancestors = ancestors(&lineage, class);
        let is_nearest = |it: &&Cursor<'t>| {
            ancestors.iter().all(|other| !self::ancestors(&lineage, *other).contains(it))
        };
        let mut alike =
            lineage.instances.iter().copied().filter(|it| template.is_some() && is_instance(it));
        alike.find(is_wanted).or_else(|| {
            let nearest =
                ancestors.iter().filter(|it| is_instance(it)).filter(is_nearest).exactly_one().ok();
            nearest.copied().filter(|_| template.is_some() || count == 1)
        })
    }

    fn lineage(&mut self) -> Rc<Lineage<'t>> {
        let survey = self.parsed().survey();
        Rc::clone(self.unit.cxx.lineage.get_or_insert_with(|| Rc::new(survey.lineage())))
    }
}

fn ancestors<'t>(lineage: &Lineage<'t>, class: Cursor<'t>) -> Vec<Cursor<'t>> {
    let (mut all, mut next) = (vec![class], 0);
    while let Some(derived) = all.get(next) {
        let known = lineage.ancestors.get(derived).into_iter().flatten();
        all.extend(known.filter(|it| !all.contains(it)).copied().collect_vec());
        next += 1;
    }
    all.split_off(1)
}

/// What the class declares or, for an instance, its template.
pub fn declarations(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    let own = class.children();
    let is_member = |it: &Cursor| it.is_function() || matches!(it.kind(), Kind::Field | Kind::Base);
    match template_of(class) {
        Some(template) if !own.iter().any(is_member) && !is_specialisation(class) => {
            template.children()
        }
        _ => own,
    }
}

fn is_specialisation(class: Cursor) -> bool {
    let words = class.text()[1].iter().filter(|byte| !byte.is_ascii_whitespace());
    words.take(10).eq(b"template<>")
}

/// The written definition from which something was instantiated.
pub fn template_of(instance: Cursor<'_>) -> Option<Cursor<'_>> {
    let mut patterns = std::iter::successors(instance.pattern(), |it| it.pattern()).take(4);
    patterns.find_map(Cursor::definition)
}

/// The spelling of a dependent type with the arguments of an instance put in.
fn substituted(spelling: &str, instance: Cursor) -> Option<String> {
    let template = template_of(instance).filter(|it| it.kind() == Kind::ClassTemplate)?;
    let parameters =
        template.children().into_iter().filter(|it| it.kind() == Kind::TemplateParameter);
    let values =
        parameters.zip(instance.template_arguments()).filter_map(|(parameter, it)| match it {
            TemplateArgument::Type(ty) => {
                let is_const = ty.is_const() && ty.kind() != TypeKind::Pointer;
                Some((
                    parameter.ty().spelling(),
                    format!("{}{}", if is_const { "const " } else { "" }, ty.spelling()),
                ))
            }
            TemplateArgument::Int(value) => Some((parameter.name(), value.to_string())),
            TemplateArgument::Other => None,
        });
    let values = values.collect_vec();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let words =
        spelling.as_bytes().chunk_by(|a, b| in_word(a) && in_word(b)).map(String::from_utf8_lossy);
    let value = |word: &str| values.iter().find(|it| it.0 == word).map(|it| it.1.clone());
    Some(words.map(|word| value(&word).unwrap_or(word.into_owned())).collect())
}
