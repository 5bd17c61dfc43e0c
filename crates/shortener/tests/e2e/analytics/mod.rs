//! How clicks are counted, aggregated and reported.

mod aggregation;
mod click_lists;
mod clicks;
mod statistics;
