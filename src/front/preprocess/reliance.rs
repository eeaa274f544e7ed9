//! Tracks which facts about the command line the unit's code depends on.
//!
//! A *fact* is whether a macro was defined before the first line, or what its body was, or
//! how a test of the compiler's or the system's macros turned out. Each macro
//! has a *basis*: the facts that decided its present state, through the conditionals under which it
//! was defined or its definition was skipped. Code that expands the macro, or that a test of it
//! switches on or off, *relies* on that basis, and the facts relied on become the assumptions.
//!
//! Bases are nodes of one graph of unions, so joining two and relying on one take constant time.

use rustc_hash::FxHashMap;

use super::symbol::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    Definedness(Symbol),
    Body(Symbol),
    /// The test with this number, of macros that are not the user's, turns out as it did.
    Outcome(usize),
}

/// A set of facts; the default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Basis(Option<u32>);

impl Basis {
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Leaf(Fact),
    Union(u32, u32),
}

#[derive(Default)]
pub struct Reliance {
    /// A union comes after both its parts.
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, u32>,
    relied: Vec<bool>,
    /// All its facts but the outcomes are relied on.
    relied_in_part: Vec<bool>,
}

impl Reliance {
    pub fn fact(&mut self, fact: Fact) -> Basis {
        self.add(Node::Leaf(fact))
    }

    pub fn union(&mut self, left: Basis, right: Basis) -> Basis {
        match (left.0, right.0) {
            (Some(left), Some(right)) if left != right => self.add(Node::Union(left, right)),
            (left, right) => Basis(left.or(right)),
        }
    }

    pub fn rely(&mut self, basis: Basis) {
        let (mut next, mut pending) = (basis.0, Vec::new());
        while let Some(number) = next {
            let was_relied = std::mem::replace(&mut self.relied[number as usize], true);
            if let (false, Node::Union(left, right)) = (was_relied, self.nodes[number as usize]) {
                pending.extend([left, right]);
            }
            next = pending.pop();
        }
    }

    /// Relies on the facts about flags alone.
    pub fn rely_on_flags(&mut self, basis: Basis) {
        let mut pending = Vec::from_iter(basis.0.map(|number| number as usize));
        while let Some(number) = pending.pop() {
            match self.nodes[number] {
                _ if std::mem::replace(&mut self.relied_in_part[number], true) => {}
                Node::Union(left, right) => pending.extend([left as usize, right as usize]),
                Node::Leaf(Fact::Outcome(_)) => {}
                Node::Leaf(Fact::Definedness(_) | Fact::Body(_)) => self.relied[number] = true,
            }
        }
    }

    /// Marks each union of relied parts, so that [`Self::is_pinned`] is exact.
    pub fn settle(&mut self) {
        for (number, &node) in self.nodes.iter().enumerate() {
            if let Node::Union(left, right) = node {
                self.relied[number] = self.relied[left as usize] && self.relied[right as usize];
            }
        }
    }

    /// Whether the assumptions fix every fact of the basis.
    pub fn is_pinned(&self, basis: Basis) -> bool {
        basis.0.is_none_or(|number| self.relied[number as usize])
    }

    pub fn relied_facts(&self) -> impl Iterator<Item = Fact> {
        self.nodes.iter().zip(&self.relied).filter_map(|(&node, &relied)| match node {
            Node::Leaf(fact) if relied => Some(fact),
            _ => None,
        })
    }

    fn add(&mut self, node: Node) -> Basis {
        Basis(Some(*self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.relied.push(false);
            self.relied_in_part.push(false);
            self.nodes.len() as u32 - 1
        })))
    }
}
