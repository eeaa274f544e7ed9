//! What the owner of an output reads. After a change, review the difference, and accept it by
//! running with `INSTA_UPDATE=always`.

use crate::scratch::Scratch;

const JACOBI: &str = include_str!("../../corpus/bench/jacobi2d.c");
const CONJUGATE_GRADIENTS: &str = include_str!("../../corpus/bench/cg.c");
const HISTOGRAM: &str = include_str!("../../corpus/bench/histogram.c");

fn converted(source: &str, target: &str, files: &[&str]) -> String {
    let scratch = Scratch::with(&[("a.c", source)]);
    scratch.ok(&format!("convert a.c --to {target} -o out"));
    files.iter().map(|file| scratch.read(&format!("out/{file}"))).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_stencil_with_a_reduction_for_cuda() {
    insta::assert_snapshot!(converted(JACOBI, "cuda", &["a_kernels.cu", "a_launch.c"]));
}

#[test]
fn a_histogram_for_opencl() {
    insta::assert_snapshot!(converted(HISTOGRAM, "opencl", &["a_kernels.cl"]));
}

#[test]
fn a_sparse_solver_under_offload_directives() {
    insta::assert_snapshot!(converted(CONJUGATE_GRADIENTS, "omp-offload", &["a.c"]));
}
