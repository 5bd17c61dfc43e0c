//! Users, API keys, and what each of them may do.

mod access;
mod child_keys;
mod user_removal;
mod users_and_keys;
