//! State that the calls of one `pulumi` run share, because the engine passes nothing from one call to the next.

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::runtime::lock;

/// One value of each type, for as long as the provider keeps its configuration.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>>);

impl Memory {
    /// The first call for a type makes its default.
    pub fn of<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let stored = lock(&self.0).entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default())).clone();
        stored.downcast().unwrap_or_default()
    }

    /// For a value that has no default, such as the client of another cloud.
    pub fn insert<T: Send + Sync + 'static>(&self, value: T) {
        lock(&self.0).insert(TypeId::of::<T>(), Arc::new(value));
    }

    pub fn get<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        lock(&self.0).get(&TypeId::of::<T>())?.clone().downcast().ok()
    }
}

/// The ids of the objects that this preview has so far found a change to. Google still has them as they were.
#[derive(Default)]
pub struct PlannedChanges(pub Mutex<HashSet<String>>);
