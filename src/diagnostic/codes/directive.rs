//! OG201 to OG299: OpenMP directives.

codes! {}
