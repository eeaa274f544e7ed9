//! The transfer stage.
