use super::testing::{preprocess_files, spelled};

#[test]
fn expands_user_and_system_macros() {
    let text = "#include <stdlib.h>\n#define SQ(x) ((x)*(x))\nSQ(RAND_MAX)";
    let (unit, _) = preprocess_files(&[("a.c", text)], "");
    assert_eq!(unit.diagnostics, []);
    assert_eq!(spelled(&unit.tokens), "( ( 2147483647 ) * ( 2147483647 ) )");
}
