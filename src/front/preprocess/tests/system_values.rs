//! Checks the built-in headers against the real ones.

use std::fmt::Write;
use std::process::Command;

use itertools::Itertools;

use super::{codes, preprocess_c, preprocess_files, spelled};
use crate::front::preprocess::system;

#[test]
fn every_header_can_be_read_in_both_languages() {
    for (header, file) in system::header_names().cartesian_product(["main.c", "main.cc"]) {
        let (unit, _) = preprocess_files(&[(file, format!("#include <{header}>"))], "");
        assert_eq!((codes(&unit), unit.tokens.len()), (vec![], 0), "{header}");
    }
}

/// gcc compiles an assertion that each constant has our type and our value.
#[test]
fn constants_equal_those_of_glibc() {
    let texts = [include_str!("../system/c.h")];
    let lines = || texts.iter().flat_map(|text| text.lines());
    let headers =
        lines().filter_map(|line| line.strip_prefix("#pragma header ")?.split(' ').next());
    let headers = headers.filter(|header| !header.starts_with("bits/"));
    let mut program = headers.map(|header| format!("#include <{header}>\n")).join("");
    let names = lines().filter_map(|line| line.strip_prefix("#define ")?.split(' ').next());
    let unit =
        preprocess_c(&(program.clone() + &names.filter(|name| !name.contains('(')).join(";")), "");
    assert!(unit.constant_uses.len() > 100);
    for found in &unit.constant_uses {
        let (name, ours) =
            (&unit.constants[found.constant].name, spelled(&unit.tokens[found.tokens.clone()]));
        let same_type = format!("__builtin_types_compatible_p(typeof({name} + 0), typeof({ours}))");
        writeln!(program, "_Static_assert({same_type} && {name} == {ours}, \"{name}\");").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("values.c");
    std::fs::write(&path, program).unwrap();
    let output = Command::new("gcc")
        .args(["-fsyntax-only", "-D_GNU_SOURCE"])
        .arg(path)
        .output()
        .expect("gcc is needed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
