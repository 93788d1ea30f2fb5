//! What the calls of one run tell each other, where the engine tells them nothing.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::runtime::lock;

/// One value of each type, for as long as the provider keeps its configuration.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>>);

impl Memory {
    pub fn of<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let stored = lock(&self.0).entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        stored.downcast().unwrap_or_default()
    }
}

/// The ids of the objects that this preview has so far found a change to. Google still has them as they were.
#[derive(Default)]
pub struct PlannedChanges(pub Mutex<HashSet<String>>);
