//! The product as its users meet it, with the real models, SQL and Qdrant. One binary, because linking is slow.

#![cfg(test)]

mod answerers;
mod bad_input;
mod console;
mod crash;
mod golden;
mod harness;
mod http;
mod lifecycle;
mod programs;
mod released;
mod report;
mod review;
mod stand_in;
mod story;
