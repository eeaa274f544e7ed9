//! Fuses loops that follow one another.
//!
//! For a sequence of statements, `gather` and `calls` bring its loops into one block, `buffers` takes
//! away their temporary allocations, and `scalars` finds a place for the code between them.

mod buffers;
mod calls;
mod gather;
mod scalars;

use itertools::Itertools;

use super::interchange::bring_out;
use super::shape::{body_at, depth, flatten, outermost, size};
use super::{Context, Pass, Rewritten, Unproven, require};
use crate::analysis::canonical::Canonical;
use crate::analysis::effects::declared_in;
use crate::analysis::sites::Site;
use crate::analysis::steps::Exit;
use crate::ir::*;

/// For the nests that a sweep runs for each plane. Their points can then run by wavefronts.
pub const PASS: Pass = Pass { name: "fuse", run };

/// A larger nest needs so many registers that fewer threads run.
const LARGEST_FUSED_NEST: usize = 1200;

/// Statements as one loop.
#[derive(Clone)]
pub struct Fusion<'p> {
    /// It has a form.
    pub site: Site<'p>,
    /// The worksharing constructs that it stands for, in the order in which they run.
    pub members: Vec<NodeId>,
    /// The functions whose code it holds.
    pub callees: Vec<FunctionId>,
}

/// What follows the statements.
#[derive(Clone, Copy)]
pub enum Ending<'p> {
    /// The host would wait for their results, which only sums are worth.
    Plain,
    /// Their results stay on the device.
    InTimeLoop,
    /// So does the outcome of this test, which their kernel is to make.
    Tests(Exit<'p>),
}

impl<'p> Context<'_, 'p> {
    /// For a site that is a block of the `stmts`.
    pub fn fuse(&self, stmts: &[Stmt], ending: Ending) -> Option<Fusion<'p>> {
        let fusion = of_statements(self, stmts, ending);
        self.log.note(self.site.pragma(), || match &fusion {
            Ok(it) => format!(
                "after fuse:\n{}",
                it.site.code().map_or(String::new(), |it| self.program.text_of(it))
            ),
            Err(Unproven(reason)) => {
                format!("no fuse of {} statements, since {reason}", stmts.len())
            }
        });
        fusion.ok()
    }
}

fn of_statements<'p>(
    cx: &Context<'_, 'p>,
    stmts: &[Stmt],
    ending: Ending,
) -> Result<Fusion<'p>, Unproven> {
    let mut gathered = gather::gather(cx, stmts, ending)?;
    let counter = gathered.counter.ok_or(Unproven("they hold no worksharing loop"))?;
    let buffers = buffers::take(cx, &mut gathered);
    scalars::propagate_copies(cx, &mut gathered);
    let (code, scalars) = scalars::separate(cx, &gathered)?;
    let is_awaited = matches!(ending, Ending::Plain) && scalars.totals.is_empty();
    require(!is_awaited || scalars.results.is_empty(), "a scalar outlives the loops")?;
    require(depth(&code) == 1 || size(&code) <= LARGEST_FUSED_NEST, "the loops are too large")?;
    let site = with_reductions(cx, &gathered.totals);
    let cx = Context::new(cx.facts, &site, cx.log);
    let form = Form {
        privatised: gathered.privatised,
        scalars,
        history: vec![PASS.name],
        ..Form::of(code)
    };
    let mut form = bring_out(&cx, &form, 0, &cx.program[counter].name)?;
    buffers.iter().try_for_each(|it| buffers::contract(&cx, it, &mut form.code))?;
    flatten(cx.build, &mut form.code);
    let form = cx.program.validate(form, site.stmt).map_err(Unproven)?;
    Ok(Fusion { site: site.with_form(form), members: gathered.members, callees: gathered.callees })
}

fn with_reductions<'p>(cx: &Context<'_, 'p>, totals: &[(VarId, ReductionOp)]) -> Site<'p> {
    let clause = |(total, op): &(VarId, ReductionOp)| {
        let items = vec![Item { base: cx.build.var(*total), sections: Vec::new() }];
        Clause::Reduction { op: op.clone(), items, inscan: false }
    };
    let with_clauses = |mut construct: Construct| {
        construct
            .leaves
            .last_mut()
            .into_iter()
            .for_each(|it| it.clauses.extend(totals.iter().map(clause)));
        cx.program.keep_construct(construct)
    };
    Site { construct: cx.site.construct.cloned().map(with_clauses), ..cx.site.clone() }
}

impl<'p> Fusion<'p> {
    pub fn scalars(&self) -> &'p Scalars {
        self.site.scalars()
    }

    /// The variables from outside that it names.
    pub fn inputs(&self) -> Vec<VarId> {
        let mut inputs = Vec::new();
        for code in self.site.code().into_iter().chain(&self.scalars().epilogue).map(Node::Stmt) {
            let declared = declared_in(code);
            code.each_expr(|it| inputs.extend(it.as_var().filter(|it| !declared.contains(it))));
        }
        inputs.into_iter().unique().collect()
    }

    pub fn with_scalars(&self, program: &'p Program, scalars: Scalars) -> Option<Fusion<'p>> {
        let form =
            program.validate(Form { scalars, ..self.site.form?.get().clone() }, self.site.stmt);
        Some(Fusion { site: self.site.with_form(form.ok()?), ..self.clone() })
    }
}

const MOST_LOOPS: usize = 3;

fn run(cx: &Context, form: &Form) -> Rewritten {
    let plane = body_at(&form.code, 1).ok_or(Unproven("the loop does not count"))?;
    let nests = outermost(plane, Stmt::is_loop);
    require(
        nests.iter().all(|nest| plane.as_list().iter().any(|it| it.id == nest.id)),
        "a nest stands under a test",
    )?;
    let names = nests.iter().map(|nest| counters(cx, nest)).collect_vec();
    let common = (0..MOST_LOOPS - 1)
        .map_while(|at| names.iter().map(|it| it.get(at)).all_equal_value().ok()?);
    let mut fused = form.clone();
    for (at, name) in common.enumerate() {
        fused = bring_out(cx, &fused, at + 1, name)?;
    }
    require(fused.depth > 1, "the nests have no loop in common")?;
    Ok(Form { order: Order::Wavefront, ..fused })
}

/// The counters of a nest, as far down as each loop holds just one other.
fn counters<'p>(cx: &Context<'_, 'p>, nest: &Stmt) -> Vec<&'p str> {
    let inner = |outer: &Canonical<'_>| outermost(outer.body, Stmt::is_loop).len();
    let mut names = Vec::new();
    let mut next = Canonical::of(nest);
    while let Some(form) = next {
        names.push(&*cx.program[form.var].name);
        next = form.body.as_list().iter().find_map(Canonical::of).filter(|_| inner(&form) == 1);
    }
    names
}
