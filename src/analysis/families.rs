//! Groups the functions that may end up in one process, so that a tree of many programs costs no
//! more than its programs one by one.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::calls::CallGraph;
use crate::ir::{FunctionId, Program, UnitId};

pub struct Families {
    /// For each function with a definition, an index into `members`.
    family_of: FxHashMap<FunctionId, usize>,
    members: Vec<Vec<FunctionId>>,
    /// The same for each unit.
    of_units: Vec<usize>,
}

impl Families {
    pub fn new(program: &Program, calls: &CallGraph) -> Self {
        let unit_of = |id: FunctionId| Some(program[id].definition.as_ref()?.unit.0 as usize);
        let mut units = Partition((0..program.units.len()).collect());
        // Units that no program needs may be one library.
        let mut is_spare = vec![true; program.units.len()];
        for executable in &program.executables {
            units.join(executable.units.iter().map(|unit| unit.0 as usize));
            executable.units.iter().for_each(|unit| is_spare[unit.0 as usize] = false);
        }
        units.join(is_spare.iter().positions(|&is_spare| is_spare));
        let defined = program.all_functions().filter_map(|(id, _)| Some((id, unit_of(id)?)));
        let defined = defined.collect_vec();
        for &(id, unit) in &defined {
            units.join(calls.callees(id).iter().filter_map(|&it| unit_of(it)).chain([unit]));
        }
        let mut members = vec![Vec::new(); program.units.len()];
        let mut family_of = FxHashMap::default();
        for (id, unit) in defined {
            let family = units.leader(unit);
            members[family].push(id);
            family_of.insert(id, family);
        }
        let of_units = (0..program.units.len()).map(|unit| units.leader(unit)).collect();
        Families { family_of, members, of_units }
    }

    pub fn of_unit(&self, unit: UnitId) -> usize {
        self.of_units[unit.0 as usize]
    }

    /// A number that those of one family share; `None` without a definition.
    pub fn of(&self, function: FunctionId) -> Option<usize> {
        self.family_of.get(&function).copied()
    }

    pub fn relatives(&self, function: FunctionId) -> &[FunctionId] {
        self.of(function).map_or(&[], |family| &self.members[family])
    }
}

/// Disjoint sets, as each element's parent.
struct Partition(Vec<usize>);

impl Partition {
    fn leader(&mut self, mut element: usize) -> usize {
        while self.0[element] != element {
            self.0[element] = self.0[self.0[element]];
            element = self.0[element];
        }
        element
    }

    fn join(&mut self, elements: impl Iterator<Item = usize>) {
        for (one, other) in elements.tuple_windows() {
            let (one, other) = (self.leader(one), self.leader(other));
            self.0[other] = one;
        }
    }
}
