//! The product from outside: real processes, real stores and HTTP.
#![cfg(test)]

#[macro_use]
mod service;
mod browser;

mod access;
mod accounts;
mod aliases;
mod backups;
mod base_path;
mod batches;
mod blocklist;
mod calm;
mod click_lists;
mod clicks;
mod commands;
mod countries;
mod creating;
mod crowds;
mod destinations;
mod domains;
mod durability;
mod edits;
mod folding;
mod idempotency;
mod lifetimes;
mod limits;
mod link_options;
mod listing;
mod operations;
mod passwords;
mod past_clicks;
mod previews;
mod problems;
mod qr_codes;
mod readme;
mod redirects;
mod redis_outages;
mod replicas;
mod rules;
mod search_index;
mod starting;
mod statistics;
mod tags;
mod takedowns;
mod tiers;
mod tls;
mod user_removal;
mod visit_limits;
mod web_guards;
mod web_links;
mod web_sign_ins;
