//! OG151 to OG199: parsing, typing and linking.

codes! {}
