//! OG401 to OG499: data transfers.

codes! {}
