//! OG301 to OG399: why a loop stays on the CPU, and warnings about those that move.

codes! {}
