//! Collects the classes and functions that loops reach, and puts their text in order.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;

use super::names::{Names, is_provided};
use super::tokens::{Files, Tokens};
use crate::analysis::sites::Site;
use crate::ir::{Expr, ExprKind, FunctionId, Node, Program, RecordId, Stmt, Type, VarId};
use crate::kernel::in_place::verbatim::Binding;
use crate::kernel::ir::Ty;
use crate::source::{FileId, Span};

#[derive(Clone)]
pub struct Closure<'a, 'p> {
    pub program: &'p Program,
    pub(super) files: &'a Files<'a>,
    /// The macros that the kernels' file defines.
    pub(super) constants: &'a BTreeSet<String>,
    /// What stands before each function for the device.
    mark: &'static str,
    pub(super) functions: BTreeSet<FunctionId>,
    pub(super) records: BTreeSet<RecordId>,
    /// The body of each loop, with its variables from outside.
    pub(super) loops: Vec<(&'p Stmt, Vec<VarId>)>,
}

/// A declaration of a namespace, as a range of tokens.
type Item = (FileId, usize, usize);

/// Text that is ready to be copied.
struct Copy {
    text: String,
    /// The tokens that it has.
    tokens: Vec<Range<usize>>,
}

impl<'a, 'p> Closure<'a, 'p> {
    pub fn new(
        program: &'p Program,
        files: &'a Files<'a>,
        constants: &'a BTreeSet<String>,
        mark: &'static str,
    ) -> Self {
        let (functions, records, loops) = Default::default();
        Closure { program, files, constants, mark, functions, records, loops }
    }

    /// Gives the text of a loop's body. `None` also if it calls nothing that would be copied.
    pub fn add_loop(
        &mut self,
        body: &'p Stmt,
        site: &Site,
        variables: &[(VarId, Binding)],
    ) -> Option<String> {
        (body.extent.opens && body.extent.closes && self.reach(Node::Stmt(body))?).then_some(())?;
        let mut known = variables.iter().map(|(var, _)| *var).collect_vec();
        known.extend(crate::analysis::effects::declared_in(Node::Stmt(site.stmt)));
        self.loops.push((body, known));
        let file = self.files.of(body.span().file);
        let tokens = Some(file.within(body.span())).filter(|it| !it.is_empty())?;
        let is_block =
            file.text(tokens.start) == "{" && file.partner(tokens.start) == tokens.end - 1;
        Some(if is_block {
            file.between(tokens.start, tokens.end - 1)
        } else {
            file.source(&tokens, None)
        })
    }

    /// The type by which a kernel's parameter names a class.
    pub fn add_record(&mut self, id: RecordId) -> Option<Ty> {
        self.reach_type(&Type::Record(id));
        let record = &self.program[id];
        let spelling = record.spelling.as_deref()?;
        let name = ["struct ", "class ", "union "]
            .iter()
            .fold(spelling, |name, tag| name.trim_start_matches(tag));
        // The copy is in none of the user's namespaces.
        let name = &name[name.split('<').next()?.rfind("::").map_or(0, |at| at + 2)..];
        let is_plain = |word: &str| {
            ["", "int", "float", "double", "unsigned", "long"].contains(&word)
                || word.parse::<u64>().is_ok()
        };
        let mut words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        (words.next() == record.name.as_deref() && words.all(is_plain))
            .then(|| Ty::Record { name: name.into(), is_union: record.is_union })
    }

    /// Adds what `code` calls. Returns whether that is any function of the user's.
    fn reach(&mut self, code: Node<'p>) -> Option<bool> {
        let (mut callees, mut is_understood) = (Vec::new(), true);
        code.each_expr(|expr| {
            self.reach_type(&expr.ty);
            callees.extend(expr.as_call().map(|(callee, _)| callee));
            is_understood &= !matches!(expr.kind, ExprKind::Opaque(..))
                && (expr.as_call().is_some() || !matches!(expr.kind, ExprKind::Call(..)));
        });
        callees.retain(|callee| !is_provided(&self.program[*callee]));
        for &callee in &callees {
            let definition = self.program[callee].definition.as_ref()?;
            let is_written = definition.extent.opens && definition.extent.closes;
            if !is_written {
                self.is_implicit(callee).then_some(())?;
                self.reach(Node::Stmt(&definition.body))?;
            } else if self.functions.insert(callee) {
                definition
                    .params
                    .iter()
                    .for_each(|param| self.reach_type(&self.program[*param].ty));
                self.reach(Node::Stmt(&definition.body))?;
            }
        }
        is_understood.then_some(!callees.is_empty())
    }

    /// Whether the compiler writes it, as a constructor or an assignment that calls only their like.
    fn is_implicit(&self, id: FunctionId) -> bool {
        let is_special = |id: FunctionId| {
            let mut names = self.program[id].shown().rsplit("::");
            let (own, class) = (names.next().unwrap_or_default(), names.next());
            own == "operator=" || own.split('<').next() == class || self.is_implicit(id)
        };
        let calls_others =
            |expr: &Expr| expr.as_call().is_some_and(|(callee, _)| !is_special(callee));
        let function = &self.program[id];
        function.qualified.is_none()
            && function.definition.as_ref().is_some_and(|definition| {
                definition.extent.span.range().is_empty()
                    && !Node::Stmt(&definition.body).any_expr(calls_others)
            })
    }

    fn reach_type(&mut self, ty: &Type) {
        match (ty, ty.element()) {
            // A kernel has only its elements.
            (Type::Record(id), _) if self.program[*id].is_vector() => {
                self.reach_type(&self.program[*id].fields[0].ty)
            }
            (Type::Record(id), _) if self.records.insert(*id) => {
                self.program[*id].fields.iter().for_each(|field| self.reach_type(&field.ty));
            }
            (_, Some(element)) => self.reach_type(element),
            _ => {}
        }
    }

    /// All that the loops need, each after what it needs itself. `None` if some of it cannot be copied.
    pub fn text(&self) -> Option<Vec<String>> {
        let classes: BTreeMap<_, _> = self
            .records
            .iter()
            .map(|&id| Some((id, self.item(self.program[id].span)?)))
            .collect::<Option<_>>()?;
        let functions: BTreeMap<_, _> = self
            .functions
            .iter()
            .map(|&id| Some((id, self.item(self.extent(id)?)?)))
            .collect::<Option<_>>()?;
        let mut copies = BTreeMap::new();
        for &item in classes.values() {
            copies.insert(item, self.class(item)?);
        }
        for &item in functions.values().filter(|item| !classes.values().contains(item)) {
            copies.insert(item, self.function(item)?);
        }
        let parts = copies
            .iter()
            .flat_map(|(item, copy)| copy.tokens.iter().map(|it| (item.0, it.clone())));
        let mut text = Names::new(self).check(&parts.collect_vec())?;
        let mut order = Order {
            closure: self,
            classes: &classes,
            functions: &functions,
            copies: &copies,
            done: Vec::new(),
            open: Vec::new(),
        };
        copies.keys().try_for_each(|item| order.visit(*item))?;
        text.extend(order.done.iter().map(|item| copies[item].text.clone()));
        text.extend(self.records.iter().filter_map(|&id| self.size_guard(id)));
        Some(text)
    }

    fn size_guard(&self, id: RecordId) -> Option<String> {
        let Ty::Record { name, .. } = self.clone().add_record(id)? else { return None };
        Some(format!(
            "static_assert(sizeof({name}) == {}, \"as on the host\");",
            self.program[id].layout?.size
        ))
    }

    pub(super) fn extent(&self, function: FunctionId) -> Option<Span> {
        self.program[function].definition.as_ref().map(|definition| definition.extent.span)
    }

    /// The text of the declaration that defines a function, which for a method is its class.
    pub(super) fn home(&self, function: FunctionId) -> Option<Span> {
        let (file, start, end) = self.item(self.extent(function)?)?;
        Some(self.files.of(file).span(&(start..end)))
    }

    fn item(&self, span: Span) -> Option<Item> {
        let file = self.files.of(span.file);
        let tokens = file.declaration_around(file.within(span).next_back()?)?;
        Some((span.file, tokens.start, tokens.end))
    }

    /// Whether a function that is reached has its body among these tokens.
    fn defines_reached(&self, file: &Tokens, tokens: &Range<usize>) -> bool {
        let span = file.span(tokens);
        self.functions
            .iter()
            .filter_map(|id| self.extent(*id))
            .any(|it| it.file == span.file && span.contains(it))
    }

    fn function(&self, (id, start, end): Item) -> Option<Copy> {
        let (file, tokens) = (self.files.of(id), start..end);
        let is_class =
            |at| matches!(file.text(at), "struct" | "class" | "union" | "typedef" | "extern");
        let head = file.after_template_heads(&tokens);
        let last = end - 1 - usize::from(file.text(end - 1) == ";");
        // A lambda lies in another function, which is not reached.
        let is_whole = |function: &FunctionId| {
            let own = self.extent(*function).filter(|it| it.file == id).map(|it| file.within(it));
            own.is_none_or(|own| {
                !tokens.contains(&own.start) || own.end == last + 1 && own.start <= head + 2
            })
        };
        (!is_class(head) && file.text(last) == "}" && self.functions.iter().all(is_whole))
            .then_some(())?;
        let text =
            file.comments_above(start) + &file.source(&(start..last + 1), Some((head, self.mark)));
        Some(Copy { text, tokens: vec![tokens] })
    }

    /// A class without the methods that no kernel calls.
    fn class(&self, (id, start, end): Item) -> Option<Copy> {
        let file = self.files.of(id);
        let tag = file.after_template_heads(&(start..end));
        let (open, close) = (tag + 2, end - 2);
        // That rules out bases, specialisations, attributes and declared variables.
        let is_plain =
            matches!(file.text(tag), "struct" | "class" | "union") && file.text(open) == "{";
        (is_plain && file.partner(open) == close).then_some(())?;
        let head = start..open + 1;
        let mut copy = Copy {
            text: file.comments_above(start) + &file.source(&head, None),
            tokens: vec![head],
        };
        for member in file.declarations(open + 1..close) {
            let Some(mark) = self.member(&file, &member, file.text(tag + 1))? else { continue };
            let head = file.after_template_heads(&member);
            let text =
                file.comments_above(member.start) + &file.source(&member, Some((head, mark)));
            let indent = if text.ends_with(':') { "" } else { "    " };
            copy.text.extend(text.lines().map(|line| format!("\n{indent}{line}")));
            copy.tokens.push(member);
        }
        copy.text += "\n};";
        Some(copy)
    }

    /// What goes before a member that stays in its class. The outer `None` rules out the class.
    fn member(
        &self,
        file: &Tokens,
        member: &Range<usize>,
        class: &str,
    ) -> Option<Option<&'static str>> {
        let head = file.after_template_heads(member);
        let words = file.outermost(head..member.end).collect_vec();
        let position = |word: &str| words.iter().position(|at| file.text(*at) == word);
        let is_operator = position("operator").is_some();
        if ["~", "virtual", "#", "struct", "class", "union", "enum"]
            .iter()
            .any(|it| position(it).is_some_and(|at| !is_operator || at == 0))
        {
            return None;
        }
        let Some(open) =
            position("(").filter(|open| is_operator || position("=").is_none_or(|it| it > *open))
        else {
            let is_needed =
                position("static").is_none() && position("friend").is_none() && words.len() > 1;
            return Some(is_needed.then_some(""));
        };
        if matches!(file.before(member.end, 2), "default" | "delete") {
            return Some(Some(""));
        }
        let has_body = words.iter().any(|at| file.text(*at) == "{");
        let name_start = position("operator").unwrap_or(open.checked_sub(1)?);
        let name = words[name_start..open].iter().map(|at| file.text(*at)).join("");
        let is_defined_elsewhere = |id: &FunctionId| {
            let own = self.program[*id].shown().replace(' ', "");
            let is_inside = self
                .extent(*id)
                .and_then(|it| self.item(it))
                .is_some_and(|it| (it.1..it.2).contains(&member.start));
            let is_its = if position("friend").is_some() {
                own.rsplit("::").next() == Some(&name)
            } else {
                own.contains(&format!("{class}::{name}"))
            };
            is_its && !is_inside
        };
        let is_reached = if has_body {
            self.defines_reached(file, member)
        } else {
            self.functions.iter().any(is_defined_elsewhere)
        };
        Some(is_reached.then_some(self.mark))
    }
}

/// A depth-first walk, which fails where two items need one another.
struct Order<'o, 'a, 'p> {
    closure: &'o Closure<'a, 'p>,
    classes: &'o BTreeMap<RecordId, Item>,
    functions: &'o BTreeMap<FunctionId, Item>,
    copies: &'o BTreeMap<Item, Copy>,
    done: Vec<Item>,
    open: Vec<Item>,
}

impl Order<'_, '_, '_> {
    fn visit(&mut self, item: Item) -> Option<()> {
        if !self.done.contains(&item) {
            (!self.open.contains(&item)).then_some(())?;
            self.open.push(item);
            self.needs(item)
                .into_iter()
                .filter(|it| *it != item)
                .try_for_each(|it| self.visit(it))?;
            self.done.push(item);
        }
        Some(())
    }

    fn needs(&self, item: Item) -> Vec<Item> {
        let (program, file) = (self.closure.program, self.closure.files.of(item.0));
        let words: BTreeSet<_> =
            self.copies[&item].tokens.iter().cloned().flatten().map(|at| file.text(at)).collect();
        let named = self
            .classes
            .iter()
            .filter(|(id, _)| program[**id].name.as_deref().is_some_and(|it| words.contains(it)));
        let mut needs = named.map(|(_, item)| *item).collect_vec();
        let own = self.functions.iter().filter(|(_, own)| **own == item);
        for definition in own.filter_map(|(id, _)| program[*id].definition.as_ref()) {
            Node::Stmt(&definition.body).each_expr(|expr| {
                let callee = expr
                    .as_call()
                    .and_then(|(callee, _)| Some((callee, self.functions.get(&callee)?)));
                // A method is declared in its class, wherever it is defined.
                let is_declared = |id: FunctionId| self.is_method_of(id, item);
                needs.extend(callee.filter(|(id, _)| !is_declared(*id)).map(|(_, item)| *item));
            });
        }
        needs
    }

    fn is_method_of(&self, function: FunctionId, item: Item) -> bool {
        let program = self.closure.program;
        let scope = program[function].shown().rsplit("::").nth(1);
        self.classes.iter().any(|(id, own)| {
            *own == item && scope.is_some() && program[*id].name.as_deref() == scope
        })
    }
}
