//! Sets up logging. Logs go to standard error, one event per line.

use std::io::{self, IsTerminal};

use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::request_id::REQUEST_SPAN;
use crate::timings::TimingLayer;

/// The flags that choose the log's format and level.
#[derive(Debug, clap::Args)]
pub struct LogSettings {
    /// `text` or `json`. By default, text on a terminal
    #[arg(long, env = "SHORTENER_LOG_FORMAT", value_name = "FORMAT", hide_possible_values = true)]
    log_format: Option<LogFormat>,

    /// The least important events to log: `error`, `warn`, `info` or `debug`
    #[arg(long, env = "SHORTENER_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogSettings {
    /// The settings for a one-off command, which prints its own output and so logs only warnings
    /// and errors.
    pub fn warnings_as_text() -> Self {
        Self { log_format: Some(LogFormat::Text), log_level: Level::WARN }
    }
}

/// Installs the global logger and the panic hook. Call it once, at the start of the process.
pub fn init_logs(settings: &LogSettings) {
    let is_terminal = io::stderr().is_terminal();
    let lines = fmt::layer().with_writer(io::stderr).with_target(false);
    let lines = match settings.log_format {
        Some(LogFormat::Text) => lines.with_ansi(is_terminal).boxed(),
        None if is_terminal => lines.boxed(),
        _ => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    // `actix_http` is silenced because any client can make it log an error by sending a malformed
    // request.
    let filter = Targets::new()
        .with_default(settings.log_level)
        .with_target("actix_server", Level::WARN)
        .with_target("actix_http", LevelFilter::OFF);
    // A line shows only the span of its request, which has the id. The spans inside that one are for timing.
    let lines = lines.with_filter(filter_fn(|item| item.is_event() || item.name() == REQUEST_SPAN));
    tracing_subscriber::registry().with(lines).with(TimingLayer).with(filter).init();
    crate::panics::log_panics();
}
