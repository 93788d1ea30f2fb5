//! Whatever fails, state tells the truth and the next `up` converges.

mod catalogue;
mod matrix;
mod throttling;
mod unconfirmed;
