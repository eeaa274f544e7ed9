//! OG201 to OG299: OpenMP directives.

codes! {
    UNKNOWN_DIRECTIVE "OG201" "unknown directive":
        "The words after `#pragma omp` name no C or C++ directive of OpenMP 5.2 or 6.0."
        => "Correct the name of the directive.";
}
