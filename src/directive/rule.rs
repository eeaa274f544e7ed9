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
    MapForLastprivate,
    MapForReduction,
    ImpliedByLinear,
}
