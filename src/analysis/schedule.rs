//! How a construct divides its iterations among threads, as far as a program can rely on that.

use super::sites::{Arrival, Site};
use crate::ir::{Clause, Construct, Expr, LeafKind, Program, ScheduleKind};

#[derive(Clone, Copy, Debug)]
pub enum Schedule<'p> {
    /// Any iteration may run beside any other, however many threads there are.
    Concurrent,
    /// Each thread's iterations follow from its number: one block, or chunks in turn.
    Static {
        chunk: Option<&'p Expr>,
    },
    /// Any thread may take any chunk, and one may take all.
    Dynamic {
        chunk: Option<&'p Expr>,
    },
    Runtime,
    /// Each thread has bounds of its own, or there is only one thread.
    ByHand,
    /// It is fixed, in a way that is not followed.
    Unknown,
}

impl<'p> Schedule<'p> {
    pub fn of(site: &Site<'p>) -> Schedule<'p> {
        let Some(construct) = site.construct.filter(|_| site.arrival() != Arrival::Chunked) else {
            return Schedule::ByHand;
        };
        let has = |name| construct.other_clause(name).is_some();
        let has_chunks = construct.other_clause("dist_schedule").is_some_and(|it| !it.is_empty());
        let written = Schedule::written(construct);
        if has("order") || construct.has(LeafKind::Loop) {
            Schedule::Concurrent
        } else if has_chunks || ["grainsize", "num_tasks", "final"].into_iter().any(has) {
            Schedule::Unknown
        } else if construct.has(LeafKind::Taskloop) {
            Schedule::Dynamic { chunk: None }
        } else if construct.has(LeafKind::Distribute) || !construct.has(LeafKind::For) {
            // The teams' blocks are not specified, and the chunks start from those.
            let chunk = written.and_then(Schedule::chunk);
            chunk.map_or(Schedule::Concurrent, |_| Schedule::Unknown)
        } else {
            // gcc and clang agree on this default.
            written.unwrap_or(Schedule::Static { chunk: None })
        }
    }

    fn written(construct: &'p Construct) -> Option<Schedule<'p>> {
        construct.clauses().find_map(|clause| {
            let Clause::Schedule { kind, chunk } = clause else { return None };
            Some(match kind {
                ScheduleKind::Static => Schedule::Static { chunk: chunk.as_ref() },
                ScheduleKind::Dynamic => Schedule::Dynamic { chunk: chunk.as_ref() },
                ScheduleKind::Runtime => Schedule::Runtime,
                ScheduleKind::Rounded => Schedule::Unknown,
            })
        })
    }

    pub fn chunk(self) -> Option<&'p Expr> {
        match self {
            Schedule::Static { chunk } | Schedule::Dynamic { chunk } => chunk,
            Schedule::Concurrent | Schedule::Runtime | Schedule::ByHand | Schedule::Unknown => None,
        }
    }

    /// The size of its chunks, unless that is surely 1.
    pub fn long_chunk(self, program: &Program) -> Option<&'p Expr> {
        self.chunk().filter(|it| program.is_tunable(it) || program.constant_int(it) != Some(1))
    }
}
