//! The bounds that keep time, memory and stack in check on any input.

pub const MAX_FILE_BYTES: usize = 32 << 20;
/// Tokens in one file, and in a unit after expansion.
pub const MAX_TOKENS: usize = 4_000_000;
/// Tokens that one unit may read from files or copy for macros, in all.
pub const MAX_UNIT_WORK: usize = 16_000_000;
/// Tokens that one outermost macro call may copy. Long ones count as several.
pub const MAX_CALL_WORK: usize = 2_000_000;
/// Macros being expanded within one another, or within one another's arguments.
pub const MAX_MACRO_DEPTH: usize = 256;
pub const MAX_MACRO_PARAMETERS: usize = 1024;
pub const MAX_INCLUDE_DEPTH: usize = 200;
/// `#include` lines obeyed in one unit.
pub const MAX_INCLUDES: usize = 50_000;
/// Nested conditionals, and nested operators in one condition.
pub const MAX_CONDITIONAL_DEPTH: usize = 256;
/// Warnings and notes kept for one unit.
pub const MAX_DIAGNOSTICS: usize = 1000;
/// Templates that one unit reads from one folder of headers, among the inputs and outside them.
pub const MAX_INPUT_TEMPLATES: usize = 2000;
pub const MAX_OUTSIDE_TEMPLATES: usize = 500;
