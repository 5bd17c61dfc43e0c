//! A link as the redirect tier sees it. This is what the caches hold.

use serde::{Deserialize, Serialize};

use crate::{Destination, LinkId, Options, Status, UserId, Version};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub version: Version,
    pub id: LinkId,
    pub owner: Option<UserId>,
    pub is_alias: bool,
    pub state: TargetState,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TargetState {
    Active(Destination),
    /// Boxed, so that a plain link takes no room for them.
    WithOptions(Destination, Box<Options>),
    Gone(Gone),
}

/// Why a link leads nowhere any more. The last two are judged at each visit, and never cached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gone {
    Disabled,
    Blocked,
    Deleted,
    Expired,
    UsedUp,
}

impl TargetState {
    pub fn new(status: Status, url: Destination, options: Option<Options>) -> Self {
        match (status, options) {
            (Status::Active, None) => Self::Active(url),
            (Status::Active, Some(options)) => Self::WithOptions(url, options.into()),
            (Status::Disabled, _) => Self::Gone(Gone::Disabled),
            (Status::Blocked, _) => Self::Gone(Gone::Blocked),
        }
    }

    /// About how many bytes it holds besides its own.
    pub fn size(&self) -> usize {
        match self {
            Self::Active(url) => url.as_str().len(),
            Self::WithOptions(url, options) => {
                let rules: usize = options.rules.iter().map(crate::Rule::size).sum();
                url.as_str().len() + 2 * size_of::<Options>() + rules
            }
            Self::Gone(_) => 0,
        }
    }
}
