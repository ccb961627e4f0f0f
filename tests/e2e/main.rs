//! Tests that drive the real binary: processes, sockets and SQLite. They are one program, since
//! each more would have to be linked.

mod access;
mod commands;
mod digests;
mod docs;
mod faults;
mod input;
mod limits;
mod programs;
mod protocol;
mod pvz;
mod recovery;
mod release;
mod slow_steps;
mod steering;
mod store;
mod support;
mod web;
mod width;
