//! The coordinator: it holds the populations, hands episodes to workers, and keeps the store.
//!
//! [`search`], [`dispatch`] and the [`engine`] that joins them are pure. The [`service`] gives them
//! a clock and a [`store`], and [`api`] and [`web`] put it on the network.

pub mod access;
pub mod api;
pub mod dispatch;
pub mod engine;
mod error;
pub mod export;
pub mod service;
pub mod status;
pub mod store;
pub mod web;

pub use error::Error;
pub use service::Coordinator;
