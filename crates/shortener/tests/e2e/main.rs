//! The product from outside: real processes, real stores and HTTP.
#![cfg(test)]

#[macro_use]
mod service;

mod access;
mod accounts;
mod aliases;
mod backups;
mod batches;
mod calm;
mod click_lists;
mod clicks;
mod commands;
mod countries;
mod creating;
mod crowds;
mod destinations;
mod durability;
mod edits;
mod folding;
mod idempotency;
mod limits;
mod listing;
mod operations;
mod past_clicks;
mod problems;
mod readme;
mod redirects;
mod redis_outages;
mod replicas;
mod search_index;
mod starting;
mod statistics;
mod tiers;
mod tls;
