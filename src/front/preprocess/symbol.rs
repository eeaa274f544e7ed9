//! Spellings as small numbers, so that tokens are cheap to copy and macros are found by index.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);

impl Symbol {
    pub const OPEN: Symbol = Symbol(0);
    pub const CLOSE: Symbol = Symbol(1);
    pub const COMMA: Symbol = Symbol(2);
    pub const ELLIPSIS: Symbol = Symbol(3);
    pub const VA_ARGS: Symbol = Symbol(4);
    pub const VA_OPT: Symbol = Symbol(5);
    pub const DEFINED: Symbol = Symbol(6);
    pub const PRAGMA: Symbol = Symbol(7);

    pub fn at(index: usize) -> Symbol {
        Symbol(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_hash(self) -> bool {
        matches!(self.0, 8 | 9)
    }

    pub fn is_paste(self) -> bool {
        matches!(self.0, 10 | 11)
    }
}

/// The spellings of the symbols that [`Symbol`] knows by number.
const KNOWN: [&str; 12] = [
    "(",
    ")",
    ",",
    "...",
    "__VA_ARGS__",
    "__VA_OPT__",
    "defined",
    "_Pragma",
    "#",
    "%:",
    "##",
    "%:%:",
];

#[derive(Debug)]
pub struct Symbols {
    /// The spellings of the system headers, which all units share.
    base: Option<&'static Symbols>,
    numbers: FxHashMap<Arc<[u8]>, Symbol>,
    texts: Vec<Arc<[u8]>>,
    /// This table's own copies, so that threads do not contend for reference counts.
    published: Vec<Option<Arc<[u8]>>>,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut symbols = Symbols::extending(None);
        for text in KNOWN {
            symbols.intern(text.as_bytes());
        }
        symbols
    }
}

impl Symbols {
    pub fn extending(base: Option<&'static Symbols>) -> Self {
        Symbols { base, numbers: FxHashMap::default(), texts: Vec::new(), published: Vec::new() }
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        let shared = self.base.and_then(|base| base.numbers.get(text));
        if let Some(&symbol) = shared.or_else(|| self.numbers.get(text)) {
            return symbol;
        }
        let symbol = Symbol::at(self.len());
        let text: Arc<[u8]> = text.into();
        self.numbers.insert(Arc::clone(&text), symbol);
        self.texts.push(text);
        symbol
    }

    /// Whether the unit's own texts have had this spelling.
    pub fn has(&self, text: &[u8]) -> bool {
        self.numbers.contains_key(text)
    }

    pub fn len(&self) -> usize {
        self.base_len() + self.texts.len()
    }

    pub fn text(&self, symbol: Symbol) -> &[u8] {
        match self.base {
            Some(base) if symbol.index() < base.texts.len() => base.text(symbol),
            _ => &self.texts[symbol.index() - self.base_len()],
        }
    }

    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.text(symbol))
    }

    /// The spelling as later stages see it: a digraph becomes what it stands for.
    pub fn publish(&mut self, symbol: Symbol) -> Arc<[u8]> {
        if let Some(Some(text)) = self.published.get(symbol.index()) {
            return Arc::clone(text);
        }
        let text: Arc<[u8]> = without_digraph(self.text(symbol)).into();
        if self.published.len() <= symbol.index() {
            self.published.resize(symbol.index() + 1, None);
        }
        Arc::clone(self.published[symbol.index()].insert(text))
    }

    fn base_len(&self) -> usize {
        self.base.map_or(0, |base| base.texts.len())
    }
}

fn without_digraph(text: &[u8]) -> &[u8] {
    match text {
        b"<:" => b"[",
        b":>" => b"]",
        b"<%" => b"{",
        b"%>" => b"}",
        b"%:" => b"#",
        b"%:%:" => b"##",
        _ => text,
    }
}
