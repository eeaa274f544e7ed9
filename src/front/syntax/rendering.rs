//! The text that tree-sitter reads, and the way back from its bytes to tokens.

use std::cell::RefCell;
use std::ops::Range;

#[derive(Debug, Default)]
pub struct Rendering {
    text: Vec<u8>,
    /// For each byte, the token that it stands for.
    owners: Vec<u32>,
}

thread_local! {
    static PARSER: RefCell<tree_sitter::Parser> = RefCell::new(tree_sitter::Parser::new());
}

impl Rendering {
    /// Appends text for the tokens `first..=last`; it needs two bytes if they differ.
    pub fn push(&mut self, text: &str, first: usize, last: usize) {
        self.text.extend_from_slice(text.as_bytes());
        self.owners.resize(self.text.len() - 1, first as u32);
        self.text.push(b' ');
        self.owners.extend([last as u32; 2]);
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.owners.truncate(length);
    }

    /// The tokens that some bytes stand for.
    pub fn tokens(&self, bytes: Range<usize>) -> Range<usize> {
        let owner = |byte: usize| self.owners.get(byte).map_or(0, |&token| token as usize);
        let first = owner(bytes.start);
        first..owner(bytes.end.saturating_sub(1)).max(first) + 1
    }

    /// `None` if the text has a syntax error.
    pub fn parse(&self) -> Option<tree_sitter::Tree> {
        parse(&self.text)
    }

    /// Whether the text from byte `start` on is a valid statement.
    pub fn ends_in_statement(&self, start: usize) -> bool {
        parse(&[b"int x(){", &self.text[start..], b"}"].concat()).is_some()
    }
}

fn parse(text: &[u8]) -> Option<tree_sitter::Tree> {
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.set_language(&tree_sitter_c::LANGUAGE.into()).ok()?;
        parser.parse(text, None)
    })?;
    (!tree.root_node().has_error()).then_some(tree)
}
