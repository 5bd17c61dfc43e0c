//! How the service uses SQLite, PostgreSQL and Redis, and what it does when one of them fails.

mod change_feed;
mod citus;
mod durability;

mod grouping;
mod installations;
mod redis_outages;
mod released_data;
mod replicas;
mod sqlite_files;
mod tiers;
mod tls;
