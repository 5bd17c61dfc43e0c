//! The error for text that names no variant of an enum.

use strum::VariantNames;

/// A word that is none of the names allowed in its place. Its message lists those names.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be one of: {}", .0.join(", "))]
pub struct UnknownName(&'static [&'static str]);

impl UnknownName {
    /// Makes the error for the enum `T`, in the form that strum's `parse_err_fn` takes.
    pub fn of<T: VariantNames>(_text: &str) -> Self {
        Self(T::VARIANTS)
    }
}
