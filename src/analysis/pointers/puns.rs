//! Which memory the program uses as more than one type. Only there do types say nothing of aliasing.

use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::set::{Object, ObjectSet, Part};
use crate::ir::{Program, Type};

/// A cast between pointers, with the objects that pass through it.
pub(super) struct Cast {
    /// The types pointed to on both sides, other than `void` and bytes.
    pub views: Vec<Type>,
    pub objects: ObjectSet,
}

#[derive(Default)]
pub struct Puns {
    casts: Vec<Cast>,
    /// For the pairs of types that have been asked about, the casts that join them.
    joining: Mutex<Vec<([Type; 2], Indices)>>,
}

type Indices = Arc<[usize]>;

impl Puns {
    pub(super) fn new(casts: Vec<Cast>, single: impl Fn(Part) -> ObjectSet) -> Self {
        let mut views: FxHashMap<Part, Vec<&Type>> = FxHashMap::default();
        for cast in &casts {
            // All unseen memory is one object, which a `void *` would give every type.
            for part in cast.objects.parts().filter(|part| part.0 != Object::Unknown) {
                let known = views.entry(part).or_default();
                known.extend(cast.views.iter().filter(|it| !known.contains(it)).collect_vec());
            }
        }
        let punned = views.into_iter().filter(|(_, views)| views.len() > 1);
        let mut punned = punned
            .map(|(part, views)| Cast {
                views: views.into_iter().cloned().collect(),
                objects: single(part),
            })
            .collect_vec();
        let is_direct = |it: &Cast| it.views.len() > 1 && it.objects.contains(Object::Unknown);
        punned.extend(casts.into_iter().filter(is_direct));
        Puns { casts: punned, joining: Mutex::default() }
    }

    /// Whether a store and a load, each a type and its objects, may meet in memory that has both types.
    pub fn may_meet(&self, program: &Program, sides: [(&Type, &ObjectSet); 2]) -> bool {
        let joining = self.joining(program, sides.map(|side| side.0));
        joining
            .iter()
            .any(|&at| sides.iter().all(|side| side.1.may_overlap(&self.casts[at].objects)))
    }

    fn joining(&self, program: &Program, types: [&Type; 2]) -> Indices {
        let mut known = self.joining.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, found)) = known.iter().find(|(pair, _)| pair.each_ref() == types) {
            return Arc::clone(found);
        }
        let mut views = Vec::new();
        for view in self.casts.iter().flat_map(|cast| &cast.views) {
            views.extend((!views.contains(&view)).then_some(view));
        }
        let holders = types.map(|ty| -> Vec<&Type> {
            views.iter().copied().filter(|view| holds(program, view, ty)).collect()
        });
        let joins = |Cast { views, .. }: &Cast| {
            let holders = &holders;
            let holding =
                |side: usize| views.iter().positions(move |it| holders[side].contains(&it));
            holding(0).any(|first| holding(1).any(|second| first != second))
        };
        let found: Indices = self.casts.iter().positions(joins).collect();
        known.push((types.map(Type::clone), Arc::clone(&found)));
        found
    }
}

/// The type as which a pointer shows its target, unless that may be any type.
pub(super) fn view(pointer: &Type) -> Option<Type> {
    match pointer.element()?.innermost() {
        Type::Void | Type::Function(_) | Type::Array(..) => None,
        Type::Int(int) if int.bytes == 1 => None,
        Type::Int(int) => Some(Type::Int(crate::ir::IntType { signed: true, ..*int })),
        Type::Pointer(_) => Some(Type::Void.pointer_to()),
        other @ (Type::Bool | Type::Float(_) | Type::Record(_) | Type::Unknown(_)) => {
            Some(other.clone())
        }
    }
}

fn holds(program: &Program, outer: &Type, part: &Type) -> bool {
    let plain = |ty: &Type| view(&ty.clone().pointer_to());
    matches!(outer, Type::Unknown(_))
        || plain(outer) == plain(part)
        || matches!(outer.innermost(), Type::Record(id)
            if program[*id].fields.iter().any(|field| holds(program, &field.ty, part)))
}
