//! Reads `printf` formats.

use super::Mode;

/// The arguments, counted from 0 after the format, through which `printf` uses memory.
/// `None` if the format numbers its arguments or is malformed.
pub fn printed_strings(format: &[u8]) -> Option<Vec<(usize, Mode)>> {
    let mut found = Vec::new();
    let mut next = 0;
    let mut bytes = format.iter();
    while bytes.any(|&byte| byte == b'%') {
        let conversion = loop {
            match bytes.next()? {
                b'*' => next += 1,
                byte if b"-+ #'.0123456789hlLqjzt".contains(byte) => {}
                byte => break byte,
            }
        };
        match conversion {
            b'%' | b'm' => continue,
            b's' | b'S' => found.push((next, Mode::Read)),
            b'n' => found.push((next, Mode::Write)),
            byte if b"diouxXeEfFgGaAcCp".contains(byte) => {}
            _ => return None,
        }
        next += 1;
    }
    Some(found)
}
