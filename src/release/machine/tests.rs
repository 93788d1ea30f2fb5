//! The machine, one look at a time.
