//! The guard's vocabulary: its policy, the receipt that each request leaves, and the record of an action.

mod policy;
mod receipt;

pub use policy::{Allowed, Effect, Exception, GuardPolicy, LowTrust, Purpose};
pub use receipt::{Action, ActionState, Boundary, Details, Locator, Objection, Receipt, Risk, Route, Rule, Ruling};
