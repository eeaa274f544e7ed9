//! OG001 to OG099: files and settings.

codes! {}
