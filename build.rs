//! Compiles the generated parser for OpenMP directives.

fn main() {
    // These are embedded as folders, whose new files cargo would not notice.
    println!("cargo::rerun-if-changed=runtime");
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=models");
    let sources = "grammars/openmp/src";
    cc::Build::new().include(sources).file(format!("{sources}/parser.c")).compile("openmp_grammar");
    println!("cargo::rerun-if-changed={sources}");
}
