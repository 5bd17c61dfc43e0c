//! The result of a lookup, and the layer that gave it.

use std::sync::Arc;

use shortener_core::Target;

/// The result of looking up one code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Lookup {
    Found(Arc<Target>),
    /// There is certainly no such link.
    NotFound,
    /// No layer could say whether the link exists.
    Unavailable,
}

/// The layer that answered a lookup, which is the `layer` label of `shortener_lookups_total`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layer {
    Memory,
    Redis,
    Replica,
    Primary,
    /// A copy that may be out of date, used because the primary did not answer.
    Stale,
    /// No layer answered.
    None,
}

impl Layer {
    /// The metric's label values, in the order of the variants.
    pub const LABELS: [&str; 6] = ["memory", "redis", "replica", "primary", "stale", "none"];
}

/// The result of a lookup, with the layer that gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Answer {
    pub lookup: Lookup,
    pub layer: Layer,
}

impl Answer {
    pub const NOT_FOUND: Self = Self { lookup: Lookup::NotFound, layer: Layer::Primary };
    pub const UNAVAILABLE: Self = Self { lookup: Lookup::Unavailable, layer: Layer::None };

    pub fn found(target: Target, layer: Layer) -> Self {
        Self { lookup: Lookup::Found(target.into()), layer }
    }

    pub fn link(&self) -> Option<&Target> {
        if let Lookup::Found(target) = &self.lookup { Some(target) } else { None }
    }

    /// Whether this is only the best that could be had, because the primary did not answer.
    pub fn is_fallback(&self) -> bool {
        matches!(self.layer, Layer::Stale | Layer::None)
    }
}
