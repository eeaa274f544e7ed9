//! An upper bound on what something may be or do.

/// What has not been worked out is anything, so that forgetting a case costs speed, not results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum May<T> {
    #[default]
    Anything,
    Only(T),
}
