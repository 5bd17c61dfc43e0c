//! Work that runs beside the requests. This crate depends on no other crate of the product.
//!
//! [`supervise`] keeps a background loop running, and [`BlockingQueue`] runs slow CPU work away from
//! the threads that serve requests.

mod blocking_queue;
mod supervisor;

pub use blocking_queue::{BlockingQueue, Busy};
pub use supervisor::{AbortOnDrop, register_metrics, supervise};
