//! The web app, driven over HTTP without a browser. `make test-browser` covers its script and layout.

mod guards;
mod links;
mod repeated_forms;
mod sign_ins;
