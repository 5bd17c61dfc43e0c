//! The adapters that speak other shorteners' APIs.

mod kutt;
mod shlink;
mod yourls;
