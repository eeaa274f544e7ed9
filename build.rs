//! Compiles the generated parser for OpenMP directives.

fn main() {
    let sources = "grammars/openmp/src";
    cc::Build::new().include(sources).file(format!("{sources}/parser.c")).compile("openmp_grammar");
    println!("cargo::rerun-if-changed={sources}");
}
