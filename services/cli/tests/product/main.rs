//! The product as its users meet it, with the real models, SQL and Qdrant. One binary, because linking is slow.

#![cfg(test)]

mod actions;
mod answerers;
mod backup;
mod bad_input;
mod browser;
mod changes;
mod collection;
mod conflicts;
mod console;
mod console_flows;
mod crash;
mod files;
mod forms;
mod golden;
mod golden_history;
mod guard;
mod harness;
mod http;
mod index;
mod jobs;
mod judge;
mod labels;
mod lifecycle;
mod llm;
mod messages;
mod mirror;
mod mirror_model;
mod pinned;
mod programs;
mod pull_request;
mod reading;
mod released;
mod report;
mod resolution;
mod review;
mod scan;
mod services;
mod stand_in;
mod story;
mod support;
mod surveys;
mod trust;
mod undo;
mod visitor;
