//! The simulator as its clients see it.

mod balancers;
mod collections;
mod command;
mod container;
mod control;
mod faults;
mod groups;
mod in_process;
mod instances;
mod operations;
mod rehearsal;
mod rules;
mod support;
mod supporting;
mod templates;
mod yandex;
