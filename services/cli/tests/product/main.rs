//! The product as its users meet it, with the real models, SQL and Qdrant. One binary, because linking is slow.

#![cfg(test)]

mod answerers;
mod bad_input;
mod crash;
mod golden;
mod harness;
mod http;
mod lifecycle;
mod released;
mod review;
mod story;
