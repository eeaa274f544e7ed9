//! Prints the calls that keep the host's data current.

use itertools::Itertools;

use super::insert::Inserter;
use super::{Purpose, instance, poly};
use crate::analysis::library::Mode;
use crate::analysis::poly::{Atom, Poly};
use crate::back::{HostAccess, Movement, Part};
use crate::ir::{Hidden, Instance, Program, Type, VarId};
use crate::source::{SourceMap, Span};
use crate::transfer::{Action, Anchor, Call, HostPlan, Path, Pointer, Site, Step, Tracked};

/// Inserts the calls of `plan`, and describes them for reports.
pub fn insert(plan: &HostPlan, program: &Program, inserter: &mut Inserter) -> Vec<Movement> {
    let mut movements = Vec::new();
    // A place must stay one, so its wrapper goes inside any other.
    for site in plan.sites.iter().sorted_by_key(|site| matches!(site.anchor, Anchor::Place(_))) {
        let printer = Printer { program, site };
        printer.insert(inserter, own_instance(site, plan, program));
        movements
            .extend(site.calls.iter().filter_map(|it| printer.movement(it, inserter.sources())));
    }
    let sources = inserter.sources();
    movements.extend(plan.messages.iter().filter_map(|call| {
        let Action::Itself(mode) = call.action else { return None };
        Some(movement(
            call,
            mode,
            (sources.text(call.cause), "just the message".into()),
            None,
            sources,
        ))
    }));
    for globals in &plan.globals {
        let lines = globals.objects.iter().map(|it| format!("    {};\n", tracking(program, *it)));
        let text = format!("OMP2GPU_AT_START({})\n{{\n{}}}", globals.function, lines.format(""));
        inserter.at_end_of(globals.file, text);
    }
    movements
}

/// The instance of a template to which a site's calls must be confined, unless all make the same.
fn own_instance<'p>(site: &Site, plan: &HostPlan, program: &'p Program) -> Option<&'p Instance> {
    let own = program[site.function].instance.as_ref()?;
    let is_here = |other: &&Site| other.anchor.coincides_with(site.anchor);
    let mut texts = vec![Vec::new(); own.count];
    for site in plan.sites.iter().filter(is_here) {
        let ordinal = program[site.function].instance.as_ref().map_or(0, |it| it.ordinal);
        let calls = site.calls.iter().filter(|call| !is_declaration(call));
        let calls = calls.map(|call| Printer { program, site }.parts(call));
        texts.get_mut(ordinal)?.extend(calls);
    }
    let are_same = texts.iter().map(|calls| calls.iter().unique().collect_vec()).all_equal();
    (!are_same).then_some(own)
}

/// These are the same for all instances, and harmless in one that does not need them.
fn is_declaration(call: &Call) -> bool {
    matches!(
        call.action,
        Action::Track(_)
            | Action::EntryPoint
            | Action::Itself(_)
            | Action::UnseenAtEndOf(_)
            | Action::UnseenAtReturn
    )
}

fn tracking(program: &Program, Tracked { var, is_resident }: Tracked) -> String {
    let verb = if is_resident { "TRACK" } else { "KNOW" };
    let storage = if program[var].storage.is_automatic() { "LOCAL" } else { "STATIC" };
    format!("OMP2GPU_{verb}_{storage}({})", program[var].name)
}

fn verb(mode: Mode) -> &'static str {
    match mode {
        Mode::Read => "reads",
        Mode::Write => "writes",
        Mode::Overwrite => "overwrites",
    }
}

struct Printer<'a, 'p> {
    program: &'a Program,
    site: &'a Site<'p>,
}

impl Printer<'_, '_> {
    fn insert(&self, inserter: &mut Inserter, only: Option<&Instance>) {
        let Site { function, anchor, calls, .. } = self.site;
        only.inspect(|own| instance::prepare(own, inserter));
        let only = |call| only.filter(|_| !is_declaration(call));
        let statements = calls.iter().map(|call| {
            let own = only(call).map(|it| format!("if constexpr ({}) ", instance::test(it)));
            let (test, text) = self.parts(call);
            let test = test.map(|test| format!("if ({test}) "));
            format!("{}{}{text};", own.unwrap_or_default(), test.unwrap_or_default())
        });
        let expression = || {
            let each = calls.iter().map(|call| {
                let text = match self.parts(call) {
                    (None, text) => text,
                    (Some(test), text) => format!("({test} ? {text} : (void)0)"),
                };
                let confined = |own| instance::only_in(own, &format!("{text}, 0"));
                only(call).map(|own| format!("(void){}", confined(own))).unwrap_or(text)
            });
            each.format(", ").to_string()
        };
        let (opening, closing) = match anchor {
            Anchor::Before(stmt) => {
                return statements
                    .for_each(|it| inserter.before(stmt, *function, it, Purpose::Transfer));
            }
            Anchor::After(stmt) => {
                return statements
                    .for_each(|it| inserter.after(stmt, *function, it, Purpose::Transfer));
            }
            Anchor::Ahead(_) => (format!("({}, ", expression()), ")".to_owned()),
            Anchor::Behind(call) if call.ty == Type::Void => {
                ("(".to_owned(), format!(", {})", expression()))
            }
            Anchor::Behind(_) if calls.len() > 1 => {
                ("OMP2GPU_THEN(".to_owned(), format!(", ({}))", expression()))
            }
            Anchor::Behind(_) => ("OMP2GPU_THEN(".to_owned(), format!(", {})", expression())),
            Anchor::Place(_) | Anchor::Pointer(_) => (format!("{}(", expression()), ")".to_owned()),
            Anchor::Callee(_) if calls[0].action == Action::ItsBytes => {
                ("omp2gpu_host_".to_owned(), String::new())
            }
            Anchor::Callee(_) => ("omp2gpu_".to_owned(), String::new()),
        };
        inserter.surround(anchor.span(), (opening, closing), Purpose::Transfer);
    }

    /// The condition and the call. A number that C cannot hold makes it a call for all memory.
    fn parts(&self, call: &Call) -> (Option<String>, String) {
        let tests: Option<Vec<String>> = call.guards.iter().map(|it| self.positive(it)).collect();
        match tests.zip(self.action(&call.action)) {
            Some((tests, text)) => ((!tests.is_empty()).then(|| tests.join(" && ")), text),
            None => (None, "omp2gpu_host_writes_anything()".to_owned()),
        }
    }

    fn action(&self, action: &Action) -> Option<String> {
        Some(match action {
            Action::Range { mode, first, count, dims } => {
                let numbers = dims.iter().flat_map(|(count, pitch)| [count, pitch]);
                let numbers = [count].into_iter().chain(numbers).map(|it| self.poly(it));
                let numbers = numbers.collect::<Option<Vec<_>>>()?.join(", ");
                let shape = ["", "_2d", "_3d"].get(dims.len())?;
                format!("omp2gpu_host_{}{shape}({}, {numbers})", verb(*mode), self.pointer(first)?)
            }
            Action::Allocation { mode, pointer, may_be_shifted } => {
                let reach = if *may_be_shifted { "near" } else { "all" };
                format!("omp2gpu_host_{}_{reach}({})", verb(*mode), self.pointer(pointer)?)
            }
            Action::Object(mode, var) => {
                format!("omp2gpu_host_{}_object({})", verb(*mode), self.program[*var].name)
            }
            Action::Anything(mode) => format!("omp2gpu_host_{}_anything()", verb(*mode)),
            Action::Assumes(need) => {
                let (added, subtracted) = need.partition(|_, factor| factor > 0);
                let (more, less) = (self.signed(&added)?, self.signed(&-&subtracted)?);
                format!("omp2gpu_host_assumes({less} <= {more})")
            }
            Action::Itself(Mode::Read) => "OMP2GPU_READING".to_owned(),
            Action::Itself(_) => "OMP2GPU_WRITING".to_owned(),
            Action::ItsAllocation(Mode::Read) => "OMP2GPU_READING_ALL".to_owned(),
            Action::ItsAllocation(_) => "OMP2GPU_WRITING_ALL".to_owned(),
            Action::ItsBytes | Action::FollowsData => String::new(),
            Action::ThreadBegins(all) => format!("omp2gpu_thread_begins({})", u8::from(*all)),
            Action::ExpectThreads => "omp2gpu_expect_threads()".to_owned(),
            Action::Unseen => "omp2gpu_call_unseen()".to_owned(),
            Action::UnseenAtEndOf(var) => {
                format!("OMP2GPU_UNSEEN_AT_END_OF({})", self.program[*var].name)
            }
            Action::UnseenAtReturn => "OMP2GPU_UNSEEN_AT_RETURN".to_owned(),
            Action::Hold => "OMP2GPU_HOLD".to_owned(),
            Action::Held => "omp2gpu_host_writes_held()".to_owned(),
            Action::Stream => "OMP2GPU_STREAM".to_owned(),
            Action::CloseAtExit => "omp2gpu_close_at_exit()".to_owned(),
            Action::Resume => "omp2gpu_resume()".to_owned(),
            Action::Wait => "omp2gpu_wait()".to_owned(),
            Action::EntryPoint => "OMP2GPU_ENTRY_POINT".to_owned(),
            Action::Track(tracked) => tracking(self.program, *tracked),
        })
    }

    fn pointer(&self, pointer: &Pointer) -> Option<String> {
        let (Pointer::To(path) | Pointer::Bytes(path, _)) = pointer;
        let address = match path.steps.split_last() {
            Some((Step::Index(index), steps)) if index.is_zero() => self.place(path.var, steps)?,
            _ if path.ty.is_array() => self.place(path.var, &path.steps)?,
            // Compilers warn of a negative subscript of a row.
            Some((Step::Index(index), steps @ [.., Step::Index(_)]))
                if index.as_constant().is_some_and(|it| it < 0) =>
            {
                format!("({} - {})", self.place(path.var, steps)?, self.poly(&-index)?)
            }
            // What a call yields has no address.
            Some((Step::Member(name), _)) if name.ends_with(')') => return None,
            _ => format!("&{}", self.place(path.var, &path.steps)?),
        };
        Some(match pointer {
            Pointer::To(_) => address,
            Pointer::Bytes(_, offset) if offset.is_zero() => format!("(const char *){address}"),
            Pointer::Bytes(_, offset) => {
                format!("(const char *){address} + ({})", self.poly(offset)?)
            }
        })
    }

    fn place(&self, var: VarId, mut steps: &[Step]) -> Option<String> {
        let mut text = super::call::value(self.program, var);
        match steps {
            _ if !self.program[var].is_reference => {}
            [Step::Index(index), rest @ ..] if index.is_zero() => {
                (text, steps) = (self.program[var].name.to_string(), rest);
            }
            _ => text = format!("({text})"),
        }
        loop {
            let (piece, rest) = match steps {
                [] => return Some(text),
                [Step::Index(index), Step::Member(name), rest @ ..] if index.is_zero() => {
                    (format!("->{name}"), rest)
                }
                [Step::Index(index), rest @ ..] => (format!("[{}]", self.poly(index)?), rest),
                [Step::Member(name), rest @ ..] => (format!(".{name}"), rest),
            };
            text += &piece;
            steps = rest;
        }
    }

    /// `poly > 0`, with what is subtracted on the right.
    fn positive(&self, poly: &Poly) -> Option<String> {
        let (added, subtracted) = poly.partition(|_, factor| factor > 0);
        Some(format!("{} > {}", self.signed(&added)?, self.signed(&-&subtracted)?))
    }

    fn poly(&self, poly: &Poly) -> Option<String> {
        match poly.as_atom().and_then(|atom| self.atom(atom)) {
            Some((name, _)) => Some(name),
            None => self.signed(poly),
        }
    }

    /// Unsigned values are converted, so that no difference wraps.
    fn signed(&self, poly: &Poly) -> Option<String> {
        poly::print(poly, &|atom| {
            let (name, is_unsigned) = self.atom(atom)?;
            Some(if is_unsigned { format!("(long){name}") } else { name })
        })
    }

    /// Its spelling, and whether it may be unsigned.
    fn atom(&self, atom: &Atom) -> Option<(String, bool)> {
        let is_unsigned = |ty: &Type| matches!(ty, Type::Int(int) if !int.signed && int.bytes >= 4);
        match atom {
            Atom::Var(var) => Some(match self.program[*var].hidden {
                Some(Hidden::Length { .. }) => {
                    (format!("({})", super::call::value(self.program, *var)), true)
                }
                _ => (self.program[*var].name.to_string(), is_unsigned(&self.program[*var].ty)),
            }),
            Atom::Constant(id, _) => Some((self.program[*id].name.to_string(), false)),
            Atom::Load(from, _) => {
                let Path { var, steps, ty } = self.site.loads.get(from)?;
                Some((self.place(*var, steps)?, is_unsigned(ty)))
            }
            _ => None,
        }
    }

    fn movement(&self, call: &Call, sources: &SourceMap) -> Option<Movement> {
        let (mode, array, part) = match &call.action {
            Action::Range { mode, first, count, dims } => {
                let (Pointer::To(path) | Pointer::Bytes(path, _)) = first;
                let unit = if matches!(first, Pointer::To(_)) { "element" } else { "byte" };
                let plural = if count.as_constant() == Some(1) { "" } else { "s" };
                let named = dims.iter().zip(["rows", "planes"]).rev();
                let named =
                    named.map(|(dim, name)| Some(format!("{} {name} of ", self.poly(&dim.0)?)));
                let rows: String = named.collect::<Option<_>>()?;
                let part = format!(
                    "{rows}{} {unit}{plural} from {}",
                    self.poly(count)?,
                    self.pointer(first)?
                );
                (*mode, self.array_name(path)?, part)
            }
            Action::Allocation {
                mode,
                pointer: Pointer::To(path) | Pointer::Bytes(path, _),
                ..
            } => (*mode, self.array_name(path)?, "the whole allocation".to_owned()),
            Action::Object(mode, var) => {
                (*mode, self.program[*var].name.to_string(), "all of it".to_owned())
            }
            Action::Itself(mode) => (*mode, sources.text(call.cause), "just this".to_owned()),
            Action::ItsAllocation(mode) => {
                (*mode, sources.text(self.site.anchor.span()), "the whole allocation".to_owned())
            }
            Action::ItsBytes => {
                (Mode::Write, sources.text(call.cause), "just its bytes".to_owned())
            }
            Action::Anything(mode) => {
                (*mode, "all data".to_owned(), "memory that cannot be named here".to_owned())
            }
            Action::Held => (
                Mode::Write,
                "held arrays".to_owned(),
                "the arrays that the library holds".to_owned(),
            ),
            Action::Unseen | Action::UnseenAtEndOf(_) | Action::UnseenAtReturn => (
                Mode::Write,
                "all data".to_owned(),
                "any memory, in code outside the input".to_owned(),
            ),
            Action::Assumes(_)
            | Action::Hold
            | Action::FollowsData
            | Action::ThreadBegins(_)
            | Action::ExpectThreads
            | Action::Stream
            | Action::CloseAtExit
            | Action::Resume
            | Action::Wait
            | Action::EntryPoint
            | Action::Track(_) => return None,
        };
        Some(movement(call, mode, (array, part), Some(self.site.anchor), sources))
    }

    fn array_name(&self, path: &Path) -> Option<String> {
        let named = path.steps.iter().rposition(|step| matches!(step, Step::Member(_)));
        let own = || Some(self.program[path.var].name.to_string());
        named.map_or_else(own, |at| self.place(path.var, &path.steps[..=at]))
    }
}

fn movement(
    call: &Call,
    mode: Mode,
    (array, part): (String, String),
    anchor: Option<Anchor>,
    sources: &SourceMap,
) -> Movement {
    let reason = call.launch.map(|launch| why(mode, launch, sources)).unwrap_or_default();
    let detail = format!("the host {} {part}{reason}", verb(mode));
    let (reads, writes) = (mode != Mode::Overwrite, mode != Mode::Read);
    let host = Some(HostAccess {
        anchor: anchor.map_or(call.cause, Anchor::span),
        is_before_loop: matches!(anchor, Some(Anchor::Before(stmt)) if stmt.is_loop()),
        objects: call.objects.clone(),
        part: size_of(&call.action),
    });
    Movement { span: call.cause, array, reads, writes, detail, host }
}

fn size_of(action: &Action) -> Part {
    let is_few = |count: &Poly| count.as_constant().is_some_and(|count| count <= 512);
    match action {
        Action::Range { count, dims, .. } if dims.is_empty() && is_few(count) => Part::Elements,
        Action::Itself(_) => Part::Elements,
        Action::Range { .. } | Action::ItsBytes => Part::Range,
        Action::Anything(_) => Part::Everything,
        Action::Unseen | Action::UnseenAtEndOf(_) => Part::Unseen,
        _ => Part::Allocation,
    }
}

fn why(mode: Mode, launch: Span, sources: &SourceMap) -> String {
    let file = sources.file(launch.file);
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let does = if mode == Mode::Read { "writes" } else { "uses" };
    format!("; the loop at {name}:{} {does} it on the device", sources.line(launch))
}
