//! Why a clause stands on a leaf. The rules are those of OpenMP 5.2 section 17.2.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Rule {
    OnlyLeaf,
    Named,
    EveryLeaf,
    Innermost,
    Outermost,
    WholeConstruct,
    Privatizing,
    Firstprivate,
    Reduction,
    SharedForFirstprivate,
    SharedForLastprivate,
    SharedForReduction,
    SharedForLinear,
    MapForLastprivate,
    MapForReduction,
    MapForInReduction,
    ImpliedByLinear,
}

impl Rule {
    pub fn reason(self) -> &'static str {
        match self {
            Self::OnlyLeaf => "the only leaf that permits it",
            Self::Named => "its modifier names this leaf",
            Self::EveryLeaf => "goes to every leaf that permits it",
            Self::Innermost => "goes to the innermost leaf that permits it",
            Self::Outermost => "goes to the outermost leaf that permits it",
            Self::WholeConstruct => "applies once, to the whole construct",
            Self::Privatizing => "goes to every leaf that makes a private copy of the item",
            Self::Firstprivate => "this leaf makes copies that start from the item's value",
            Self::Reduction => "this leaf makes copies and combines them",
            Self::SharedForFirstprivate => "implied: an inner leaf copies the firstprivate item",
            Self::SharedForLastprivate => "implied: an inner leaf stores the item's last value",
            Self::SharedForReduction => "implied: an inner leaf reduces into the item",
            Self::SharedForLinear => "implied: an inner leaf reads and stores the linear item",
            Self::MapForLastprivate => "implied: the item's last value must reach the host",
            Self::MapForReduction => "implied: the reduction's result must reach the host",
            Self::MapForInReduction => "implied: the task's share of the reduction is on the host",
            Self::ImpliedByLinear => "implied: the item is linear on the innermost leaf",
        }
    }
}
