//! Decides, from the syntax alone, whose definition an external name means in each unit.

use std::path::PathBuf;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::front::syntax::ast::{Declaration, Item, StorageClass};
use crate::front::syntax::{Tree, system};
use crate::ir::UnitId;
use crate::source::SourceMap;

pub struct Links<'t> {
    trees: &'t [Tree],
    folders: Vec<PathBuf>,
    definers: FxHashMap<&'t str, Vec<Definer>>,
    statics: Vec<FxHashSet<&'t str>>,
    mains: FxHashSet<UnitId>,
    /// Each executable's units, that of its `main` first.
    pub executables: Vec<Vec<UnitId>>,
    /// The unit whose definition a tentative one gives way to.
    merged: FxHashMap<(&'t str, UnitId), UnitId>,
}

#[derive(Clone, Copy)]
struct Definer {
    unit: UnitId,
    is_tentative: bool,
}

impl<'t> Links<'t> {
    pub fn new(trees: &'t [Tree], sources: &SourceMap) -> Self {
        let folder = |tree: &Tree| sources.file(tree.unit.file).path.with_file_name("");
        let mut links = Links {
            trees,
            folders: trees.iter().map(folder).collect(),
            definers: FxHashMap::default(),
            statics: vec![FxHashSet::default(); trees.len()],
            mains: FxHashSet::default(),
            executables: Vec::new(),
            merged: FxHashMap::default(),
        };
        links.units().for_each(|unit| links.collect(unit));
        links.mains = links.definers_of("main").map(|definer| definer.unit).collect();
        links.executables = links.mains.iter().sorted().map(|&it| links.closure(it)).collect();
        links.merge_tentative();
        links
    }

    /// The unit that defines the external `name` for `unit`, if exactly one does.
    pub fn definer(&self, name: &str, unit: UnitId) -> Option<UnitId> {
        let found = self.nearest_definer(name, unit)?;
        Some(self.merged.get(&(name, found)).copied().unwrap_or(found))
    }

    /// Whether a unit that could be linked with `unit` defines `name`.
    pub fn is_defined_for(&self, name: &str, unit: UnitId) -> bool {
        self.candidates(name, unit).next().is_some()
    }

    fn units(&self) -> impl Iterator<Item = UnitId> + use<> {
        (0..self.trees.len() as u32).map(UnitId)
    }

    fn collect(&mut self, unit: UnitId) {
        let tree = &self.trees[unit.0 as usize];
        for (symbol, is_instance) in tree.cxx.iter().flat_map(|it| &it.symbols) {
            self.add(symbol, StorageClass::None, Definer { unit, is_tentative: *is_instance });
        }
        for item in &tree.items {
            match item {
                Item::Function(function) => {
                    let name = function.declarator.name.as_deref().unwrap_or_default();
                    self.add(
                        name,
                        function.specifiers.class,
                        Definer { unit, is_tentative: false },
                    );
                }
                Item::Declaration(declaration) => {
                    self.collect_declared(declaration, unit);
                }
                _ => {}
            }
        }
    }

    fn collect_declared(&mut self, declaration: &'t Declaration, unit: UnitId) {
        let class = declaration.specifiers.class;
        for declarator in &declaration.declarators {
            let Some(name) = declarator.name.as_deref() else { continue };
            let has_value = declarator.init.is_some();
            let is_object = declarator.parameters().is_none() && class != StorageClass::Extern;
            if class == StorageClass::Static
                || class != StorageClass::Typedef && (has_value || is_object)
            {
                let is_tentative = !has_value;
                self.add(name, class, Definer { unit, is_tentative });
            }
        }
    }

    fn add(&mut self, name: &'t str, class: StorageClass, definer: Definer) {
        let statics = &mut self.statics[definer.unit.0 as usize];
        if class == StorageClass::Static || statics.contains(name) {
            statics.insert(name);
            return;
        }
        let definers = self.definers.entry(name).or_default();
        match definers.last_mut().filter(|last| last.unit == definer.unit) {
            Some(last) => last.is_tentative &= definer.is_tentative,
            None => definers.push(definer),
        }
    }

    fn definers_of(&self, name: &str) -> impl Iterator<Item = Definer> {
        self.definers.get(name).into_iter().flatten().copied()
    }

    fn own_definition(&self, name: &str, unit: UnitId) -> Option<Definer> {
        let definers = self.definers.get(name)?;
        definers.binary_search_by_key(&unit, |it| it.unit).ok().map(|index| definers[index])
    }

    fn candidates(&self, name: &str, unit: UnitId) -> impl Iterator<Item = Definer> {
        let is_main = self.mains.contains(&unit);
        // Among several programs, one's own `random` must not replace libc's for the others.
        let must_be_near = self.mains.len() > 1 && system::find(name).is_some();
        self.definers_of(name).filter(move |definer| {
            let is_foreign = is_main && self.mains.contains(&definer.unit)
                || must_be_near && self.distance(unit, definer.unit) != (0, 0);
            definer.unit == unit || !is_foreign
        })
    }

    fn nearest_definer(&self, name: &str, unit: UnitId) -> Option<UnitId> {
        if let Some(own) = self.own_definition(name, unit) {
            return Some(own.unit);
        }
        let nearest = self.candidates(name, unit).min_set_by_key(|it| self.distance(unit, it.unit));
        match nearest.iter().filter(|definer| !definer.is_tentative).at_most_one() {
            Ok(Some(only)) => Some(only.unit),
            Ok(None) if self.mains.len() <= 1 || self.may_link(&nearest) => {
                Some(nearest.first()?.unit)
            }
            _ => None,
        }
    }

    fn may_link(&self, definers: &[Definer]) -> bool {
        definers.iter().filter(|definer| self.mains.contains(&definer.unit)).count() <= 1
    }

    /// How many folders up, then down, lead from one unit to another.
    fn distance(&self, from: UnitId, to: UnitId) -> (usize, usize) {
        let [from, to] = [from, to].map(|unit| self.folders[unit.0 as usize].components());
        let common = from.clone().zip(to.clone()).take_while(|(a, b)| a == b).count();
        (from.count() - common, to.count() - common)
    }

    fn closure(&self, main: UnitId) -> Vec<UnitId> {
        let mut units = vec![main];
        if self.mains.len() == 1 {
            units.extend(self.units().filter(|&unit| unit != main));
            return units;
        }
        let mut seen = FxHashSet::from_iter([main]);
        let mut next = 0;
        while let Some(&unit) = units.get(next) {
            let index = unit.0 as usize;
            let names = self.trees[index].mentions.iter();
            let external = names.filter(|&name| !self.statics[index].contains(&**name));
            let needed = external.filter_map(|name| self.nearest_definer(name, unit));
            units.extend(needed.filter(|it| !self.mains.contains(it) && seen.insert(*it)));
            next += 1;
        }
        units[1..].sort();
        units
    }

    /// Makes the tentative definitions of a name in one executable mean one variable.
    fn merge_tentative(&mut self) {
        let library = [self.units().collect_vec()];
        let groups = if self.mains.is_empty() { &library[..] } else { &self.executables };
        let mut merged: FxHashMap<(&str, UnitId), UnitId> = FxHashMap::default();
        for group in groups.iter().filter(|group| group.len() > 1) {
            let members: FxHashSet<UnitId> = group.iter().copied().collect();
            for (&name, definers) in self.definers.iter().filter(|(_, all)| all.len() > 1) {
                let linked = definers.iter().filter(|it| members.contains(&it.unit)).collect_vec();
                let root = |unit| merged.get(&(name, unit)).copied();
                let earlier = linked.iter().find_map(|it| root(it.unit));
                let strong = linked.iter().find(|it| !it.is_tentative).map(|it| it.unit);
                let Some(owner) = strong.or(earlier).or(linked.first().map(|it| it.unit)) else {
                    continue;
                };
                for definer in linked.iter().filter(|it| it.is_tentative) {
                    merged.insert((name, definer.unit), owner);
                }
            }
        }
        self.merged = merged;
    }
}
