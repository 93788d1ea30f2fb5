//! Traffic that others recorded from Google. The folder is not part of the project, so these tests are ignored unless
//! `make test` is given `MIG_RECORDINGS`, and for load balancers and clusters `MIG_MORE_RECORDINGS`.

mod balancers;
mod clusters;
mod files;
mod node_pools;
mod reading;
mod replay;
