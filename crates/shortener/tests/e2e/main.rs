//! The product from outside: real processes, real stores and HTTP.
#![cfg(test)]

#[macro_use]
mod support;

mod accounts;
mod analytics;
mod compat;
mod links;
mod moderation;
mod operations;
mod redirects;
mod storage;
mod transfer;
mod web_app;
