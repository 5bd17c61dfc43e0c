//! What a User-Agent says of a visitor.

mod bots;
mod software;
mod visits;

#[cfg(test)]
mod tests;

pub use software::{Browser, Device, Os, Software};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    /// Any program that no person is looking at, and any client that does not say what it is.
    Bot,
    Person(Software),
}

impl Agent {
    /// As much of a User-Agent as is read.
    pub fn readable(user_agent: &[u8]) -> &[u8] {
        &user_agent[..user_agent.len().min(512)]
    }

    /// This can cost more than a whole redirect, so callers remember the result.
    pub fn read(user_agent: &[u8]) -> Self {
        let text = String::from_utf8_lossy(Self::readable(user_agent));
        if bots::is_bot(&text) { Self::Bot } else { Self::Person(Software::read(&text)) }
    }
}
