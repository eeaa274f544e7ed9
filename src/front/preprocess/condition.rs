//! Evaluates an `#if` expression in 64 bits, once its names have been replaced.

use super::limits::MAX_CONDITIONAL_DEPTH;

#[derive(Debug, thiserror::Error)]
pub enum BadCondition {
    #[error("the condition ends too early")]
    Unfinished,
    #[error("`{0}` is out of place in this condition")]
    Unexpected(String),
    #[error("the condition divides by zero")]
    DivisionByZero,
    #[error("the condition nests more than {MAX_CONDITIONAL_DEPTH} deep")]
    TooDeep,
}

type Evaluated = Result<Value, BadCondition>;

pub fn evaluate(terms: &[&[u8]]) -> Result<bool, BadCondition> {
    let mut parser = Parser { terms, depth: 0 };
    let value = parser.expression(COMMA, true)?;
    parser.terms.first().map_or(Ok(value.is_true()), |extra| Err(unexpected(extra)))
}

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn signed(value: impl Into<i64>) -> Self {
        Value { bits: value.into() as u64, is_unsigned: false }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn number(self, as_unsigned: bool) -> i128 {
        if as_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }
}

const COMMA: u8 = 1;
const CHOICE: u8 = 2;
const UNARY: u8 = 13;

/// How tightly an infix operator binds.
pub fn precedence(operator: &[u8]) -> Option<u8> {
    Some(match operator {
        b"," => COMMA,
        b"?" => CHOICE,
        b"||" => 3,
        b"&&" => 4,
        b"|" => 5,
        b"^" => 6,
        b"&" => 7,
        b"==" | b"!=" => 8,
        b"<" | b">" | b"<=" | b">=" => 9,
        b"<<" | b">>" => 10,
        b"+" | b"-" => 11,
        b"*" | b"/" | b"%" => 12,
        _ => return None,
    })
}

struct Parser<'a> {
    terms: &'a [&'a [u8]],
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Reads operators that bind at least as tightly as `weakest`. An operand that short-circuiting
    /// passes over is not `live`, and may divide by zero.
    fn expression(&mut self, weakest: u8, live: bool) -> Evaluated {
        self.depth += 1;
        if self.depth > MAX_CONDITIONAL_DEPTH {
            return Err(BadCondition::TooDeep);
        }
        let mut left = self.operand(live)?;
        while let Some(strength) = self.terms.first().and_then(|next| precedence(next))
            && strength >= weakest
        {
            left = match self.next()? {
                b"?" => self.choice(left.is_true(), live)?,
                operator => {
                    let is_decided = operator == if left.is_true() { b"||" } else { b"&&" };
                    let right = self.expression(strength + 1, live && !is_decided)?;
                    let value = apply(operator, left, right).or((!live).then_some(left));
                    value.ok_or(BadCondition::DivisionByZero)?
                }
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn choice(&mut self, holds: bool, live: bool) -> Evaluated {
        let yes = self.expression(COMMA, live && holds)?;
        self.expect(b":")?;
        let no = self.expression(CHOICE, live && !holds)?;
        let bits = if holds { yes.bits } else { no.bits };
        Ok(Value { bits, is_unsigned: yes.is_unsigned || no.is_unsigned })
    }

    fn operand(&mut self, live: bool) -> Evaluated {
        match self.next()? {
            b"(" => {
                let value = self.expression(COMMA, live)?;
                self.expect(b")").map(|()| value)
            }
            [operator @ (b'+' | b'-' | b'~' | b'!')] => {
                let value = self.expression(UNARY, live)?;
                Ok(match operator {
                    b'-' => Value { bits: value.bits.wrapping_neg(), ..value },
                    b'~' => Value { bits: !value.bits, ..value },
                    b'!' => Value::signed(!value.is_true()),
                    _ => value,
                })
            }
            term => integer(term).or_else(|| character(term)).ok_or_else(|| unexpected(term)),
        }
    }

    fn next(&mut self) -> Result<&'a [u8], BadCondition> {
        self.terms.split_off_first().copied().ok_or(BadCondition::Unfinished)
    }

    fn expect(&mut self, wanted: &[u8]) -> Result<(), BadCondition> {
        let found = self.next()?;
        if found == wanted { Ok(()) } else { Err(unexpected(found)) }
    }
}

fn unexpected(term: &[u8]) -> BadCondition {
    BadCondition::Unexpected(String::from_utf8_lossy(term).into_owned())
}

/// `None` is a division by zero.
fn apply(operator: &[u8], left: Value, right: Value) -> Option<Value> {
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let (a, b) = (left.number(is_unsigned), right.number(is_unsigned));
    let number = |value: i128| Value { bits: value as u64, is_unsigned };
    Some(match operator {
        b"||" => Value::signed(a != 0 || b != 0),
        b"&&" => Value::signed(a != 0 && b != 0),
        b"==" => Value::signed(a == b),
        b"!=" => Value::signed(a != b),
        b"<" => Value::signed(a < b),
        b">" => Value::signed(a > b),
        b"<=" => Value::signed(a <= b),
        b">=" => Value::signed(a >= b),
        b"<<" => shift_left(left, right.number(right.is_unsigned)),
        b">>" => shift_left(left, -right.number(right.is_unsigned)),
        b"|" => number(a | b),
        b"^" => number(a ^ b),
        b"&" => number(a & b),
        b"+" => number(a + b),
        b"-" => number(a - b),
        b"*" => number(a.wrapping_mul(b)),
        b"/" => number(a.checked_div(b)?),
        b"%" => number(a.checked_rem(b)?),
        _ => right,
    })
}

/// A negative count shifts the other way, as in gcc.
fn shift_left(value: Value, count: i128) -> Value {
    let (number, count) = (value.number(value.is_unsigned), count.clamp(-64, 64));
    let shifted = if count < 0 { number >> -count } else { number << count };
    Value { bits: shifted as u64, ..value }
}

fn integer(term: &[u8]) -> Option<Value> {
    let suffix = term.iter().rev().take_while(|byte| b"uUlL".contains(byte)).count();
    let (number, suffix) = term.split_at(term.len() - suffix);
    let (radix, digits) = match number {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, number),
        [b'1'..=b'9', ..] => (10, number),
        _ => return None,
    };
    let bits = value_of_digits(digits, radix)?;
    let has_u = suffix.iter().any(|byte| byte.eq_ignore_ascii_case(&b'u'));
    Some(Value { bits, is_unsigned: has_u || i64::try_from(bits).is_err() })
}

fn value_of_digits(digits: &[u8], radix: u32) -> Option<u64> {
    digits.iter().filter(|&&digit| digit != b'\'').try_fold(0_u64, |value, &digit| {
        let digit = char::from(digit).to_digit(radix)?;
        Some(value.wrapping_mul(radix.into()).wrapping_add(digit.into()))
    })
}

fn character(term: &[u8]) -> Option<Value> {
    let (prefix, quoted) = term.split_at(term.iter().position(|&byte| byte == b'\'')?);
    let mut rest = quoted[1..].strip_suffix(b"'")?;
    let mut codes = Vec::new();
    while !rest.is_empty() {
        codes.push(character_code(&mut rest)?);
    }
    Some(match (prefix, codes.as_slice()) {
        (_, []) => return None,
        (b"" | b"u8", &[code]) => Value::signed(code as i8),
        (b"", _) => Value::signed(codes.iter().fold(0, |all, code| all << 8 | code & 0xFF) as i32),
        (b"L", &[.., code]) => Value::signed(code as i32),
        (_, &[.., bits]) => Value { bits, is_unsigned: true },
    })
}

fn character_code(rest: &mut &[u8]) -> Option<u64> {
    let (radix, start, most) = match **rest {
        [b'\\', b'0'..=b'7', ..] => (8, 1, 3),
        [b'\\', b'x' | b'u' | b'U', ..] => (16, 2, usize::MAX),
        [b'\\', letter, ..] => {
            *rest = &rest[2..];
            let control = b"abtnvfr".iter().position(|&known| known == letter);
            let other = if letter == b'e' { 27 } else { letter.into() };
            return Some(control.map_or(other, |index| 7 + index as u64));
        }
        _ => return rest.split_off_first().map(|&byte| byte.into()),
    };
    let digits = rest[start..].iter().take(most);
    let end = start + digits.take_while(|&&digit| char::from(digit).is_digit(radix)).count();
    let code = value_of_digits(&rest[start..end], radix);
    *rest = &rest[end..];
    code
}
