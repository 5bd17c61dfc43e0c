//! The checks that can stop a visit: the rate of unknown codes, a link's password, and a link's
//! maximum number of visits.

mod misses;
mod passwords;
mod visits;

pub(crate) use misses::MissCharge;
pub(crate) use passwords::{PasswordChecker, read_password};
pub(crate) use visits::VisitLimits;
