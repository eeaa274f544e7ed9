//! Numbers, characters and strings.

use std::sync::Arc;

use crate::front::sema::Typer;
use crate::front::syntax::ast::Spelling;
use crate::ir::*;

impl Typer<'_, '_> {
    pub(in crate::front::sema) fn number(&mut self, spelling: &[u8], extent: Extent) -> Expr {
        let text = String::from_utf8_lossy(spelling).replace('\'', "");
        if !self.is_cxx() && text.contains(['i', 'I', 'j', 'J']) {
            let real = self.number(text.replace(['i', 'I', 'j', 'J'], "").as_bytes(), extent);
            let what = format!("the number `{text}`");
            return self.imaginary(real).unwrap_or_else(|| self.opaque(what, Vec::new(), extent));
        }
        let int = integer(&text).map(|(value, ty)| (ExprKind::Int(value), Type::Int(ty)));
        let is_single = self.semantics().single_precision_constants;
        match int.or_else(|| float(&text, is_single)) {
            Some((kind, Type::LONG_DOUBLE)) => {
                let ty = self.long_double();
                self.node(kind, ty, extent)
            }
            Some((kind, ty)) => self.node(kind, ty, extent),
            None => self.opaque(format!("the number `{text}`"), Vec::new(), extent),
        }
    }

    pub(in crate::front::sema) fn character(&mut self, spelling: &[u8], extent: Extent) -> Expr {
        let (value, ty) = match (spelling.first(), unescape(spelling).as_deref()) {
            (Some(b'\''), Some(&[only])) => {
                let plain = IntType { bytes: 1, signed: self.semantics().char_is_signed };
                (plain.wrap(only.into()), Type::INT)
            }
            (Some(b'\''), Some(several @ [_, ..])) => {
                let joined = several.iter().fold(0, |all: i128, &byte| all << 8 | i128::from(byte));
                (IntType::INT.wrap(joined), Type::INT)
            }
            (Some(b'L'), Some(&[ascii @ ..128])) => (ascii.into(), Type::INT),
            _ => return self.opaque("a wide character", Vec::new(), extent),
        };
        self.node(ExprKind::Int(value), ty, extent)
    }

    pub(in crate::front::sema) fn strings(&mut self, parts: &[Spelling], extent: Extent) -> Expr {
        let narrow = |part: &Spelling| {
            let part = part.strip_prefix(b"u8").unwrap_or(part);
            unescape(part).filter(|_| part.starts_with(b"\""))
        };
        match parts.iter().map(narrow).collect::<Option<Vec<_>>>() {
            Some(parts) => self.string(parts.concat(), extent),
            None => self.opaque("a wide or raw string", Vec::new(), extent),
        }
    }

    pub(in crate::front::sema) fn string(&mut self, mut bytes: Vec<u8>, extent: Extent) -> Expr {
        bytes.push(0);
        let length = Length::Fixed { value: bytes.len() as u64, spelled: None };
        self.node(
            ExprKind::String(bytes.into()),
            Type::Array(Arc::new(self.char_type()), length),
            extent,
        )
    }
}

/// The value of an integer literal, perhaps with a minus sign.
pub fn signed_integer(spelling: &[u8]) -> Option<i64> {
    let text = std::str::from_utf8(spelling).ok()?;
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    i64::try_from(sign * integer(digits)?.0).ok()
}

fn integer(text: &str) -> Option<(i128, IntType)> {
    let text = text.to_ascii_lowercase();
    let number = text.trim_end_matches(['u', 'l']);
    let (radix, digits) = match number.as_bytes() {
        [b'0', b'x', ..] => (16, &number[2..]),
        [b'0', b'b', ..] => (2, &number[2..]),
        [b'0', _, ..] => (8, &number[1..]),
        _ => (10, number),
    };
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let [is_unsigned, is_long] = ['u', 'l'].map(|suffix| text[number.len()..].contains(suffix));
    let is_allowed = |ty: &IntType| {
        let has_right_sign = if ty.signed { !is_unsigned } else { is_unsigned || radix != 10 };
        has_right_sign && (ty.bytes == 8 || !is_long) && ty.wrap(value) == value
    };
    let mut types =
        [4, 8].into_iter().flat_map(|bytes| [true, false].map(|signed| IntType { bytes, signed }));
    Some((value, types.find(is_allowed)?))
}

fn float(text: &str, is_single: bool) -> Option<(ExprKind, Type)> {
    let (digits, ty) = match text.as_bytes().last()?.to_ascii_lowercase() {
        b'f' => (&text[..text.len() - 1], FloatType::Float),
        b'l' => (&text[..text.len() - 1], FloatType::LongDouble),
        _ if is_single => (text, FloatType::Float),
        _ => (text, FloatType::Double),
    };
    let value = match (digits.to_ascii_lowercase().strip_prefix("0x"), ty) {
        (Some(hex), FloatType::Float) => f64::from(hex_float(hex)? as f32),
        (Some(hex), _) => hex_float(hex)?,
        (None, _) if !digits.contains(['.', 'e', 'E']) => return None,
        (None, FloatType::Float) => digits.parse::<f32>().ok()?.into(),
        (None, _) => digits.parse().ok()?,
    };
    Some((ExprKind::Float { value, digits: digits.into() }, Type::Float(ty)))
}

fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.clamp(-2000, 2000) - 4 * fraction.len() as i32;
    // In two steps, because the power alone may be out of range.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// The bytes between a literal's quotes.
fn unescape(spelling: &[u8]) -> Option<Vec<u8>> {
    let open = spelling.iter().position(|byte| matches!(byte, b'"' | b'\''))?;
    let mut rest = spelling.get(open + 1..spelling.len() - 1)?;
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        match *rest.first()? {
            b'0'..=b'7' => bytes.push(take_digits(&mut rest, 8, 3)? as u8),
            _ => escape(*rest.split_off_first()?, &mut rest, &mut bytes)?,
        }
    }
    Some(bytes)
}

fn escape(letter: u8, rest: &mut &[u8], bytes: &mut Vec<u8>) -> Option<()> {
    match letter {
        b'x' => bytes.push(u8::try_from(take_digits(rest, 16, usize::MAX)?).ok()?),
        b'u' | b'U' => {
            let code = take_digits(rest, 16, if letter == b'u' { 4 } else { 8 })?;
            bytes.extend(char::from_u32(code)?.to_string().bytes());
        }
        _ => {
            let control = b"abefnrtv".iter().position(|&known| known == letter);
            bytes.push(control.map_or(letter, |index| b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
        }
    }
    Some(())
}

fn take_digits(rest: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let count =
        rest.iter().take(most).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    u32::from_str_radix(std::str::from_utf8(rest.split_off(..count)?).ok()?, radix).ok()
}
