//! OG101 to OG149: the preprocessor.

codes! {}
