//! Compiles the generated parser for OpenMP directives.

fn main() {
    // The runtime is embedded as a folder, whose new files cargo would not notice.
    println!("cargo::rerun-if-changed=runtime");
    let sources = "grammars/openmp/src";
    cc::Build::new().include(sources).file(format!("{sources}/parser.c")).compile("openmp_grammar");
    println!("cargo::rerun-if-changed={sources}");
}
