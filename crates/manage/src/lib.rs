//! What owners and operators do with links and accounts, and who may do it. The HTTP API, the web app
//! and the commands are thin skins on this.
//!
//! Requests arrive as plain text and are parsed here, so that every skin refuses the same things
//! in the same words.

mod accounts;
mod bans;
mod blocklist;
mod caller;
mod change;
mod chores;
mod error;
mod files;
mod folding;
mod hashing;
mod links;
mod mending;
mod paging;
mod retention;
mod server_settings;
mod settings;
mod submissions;
mod sweeper;

pub use accounts::{
    Accounts, AdminKeys, Authenticator, ChildKeys, INVITATION_DAYS, IssuedKey, KeyRequest,
    Revocation, SHORTEST_PASSWORD, SIGN_IN_DAYS, UserChanges,
};
pub use blocklist::{BlocklistFile, UnreadableBlocklist};
pub use caller::{Caller, Credential, Member};
pub use change::Change;
pub use error::{Error, Reason, Refusal, Result};
pub use files::{ExportFormat, FileOptions, write_csv};
pub use folding::Folder;
pub use links::{
    BATCH_LIMIT, Changes, Created, DryRun, Export, ExportRequest, Fate, Import, ImportRequest,
    ImportSummary, LARGEST_WINDOW, LinkAddress, LinkRequest, Links, ListRequest, OptionRequest,
    RowOutcome, RuleRequest, StatisticsRange, TagAddress, TakedownRequest,
};
pub use mending::Mender;
pub use paging::Paging;
pub use retention::Retention;
pub use server_settings::record_server_settings;
pub use settings::{ClickSettings, LinkSettings};
pub use submissions::{Earlier, Submissions};
pub use sweeper::{Progress, Sweeper};

/// The time, as precisely as the stores keep it, so that a reply equals what is read back later.
fn now() -> jiff::Timestamp {
    let micros = jiff::Timestamp::now().as_microsecond();
    jiff::Timestamp::from_microsecond(micros).expect("truncation stays in range")
}
