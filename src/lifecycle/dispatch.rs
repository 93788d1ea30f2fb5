//! The calls that the engine makes for a resource. Most resources answer them with the functions of this module.

use std::time::Duration;

use async_trait::async_trait;

use super::{Checked, Context, Difference, Existing, Failure, Found, Naming, Resource, Saved};
use crate::value::{Pattern, Value};

/// Only a resource that has no object at Google implements it by itself.
#[async_trait]
pub trait Lifecycle: Send + Sync {
    /// Unless the program sets `customTimeouts`. `inputs` are null for a delete.
    fn time_limit(&self, inputs: &Value) -> Duration;

    fn check(&self, context: &Context, olds: Value, news: Value, naming: &Naming) -> Checked;

    async fn diff(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Difference, Failure>;

    async fn preview_create(&self, context: &Context, inputs: Value) -> Result<Value, Failure>;

    async fn create(&self, context: &Context, inputs: Value) -> Result<Saved, Failure>;

    async fn read(&self, context: &Context, existing: Existing) -> Result<Option<Found>, Failure>;

    async fn preview_update(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Value, Failure>;

    async fn update(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Saved, Failure>;

    async fn delete(&self, context: &Context, existing: Existing) -> Result<(), Failure>;
}

#[async_trait]
impl Lifecycle for &'static dyn Resource {
    fn time_limit(&self, inputs: &Value) -> Duration {
        super::time_limits(*self, inputs).step
    }

    fn check(&self, context: &Context, olds: Value, news: Value, naming: &Naming) -> Checked {
        super::check(context, *self, olds, news, naming)
    }

    async fn diff(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Difference, Failure> {
        super::diff(context, *self, existing, news, ignored).await
    }

    async fn preview_create(&self, context: &Context, inputs: Value) -> Result<Value, Failure> {
        Ok(super::preview_create(context, *self, inputs).await)
    }

    async fn create(&self, context: &Context, inputs: Value) -> Result<Saved, Failure> {
        super::create(context, *self, inputs).await
    }

    async fn read(&self, context: &Context, existing: Existing) -> Result<Option<Found>, Failure> {
        super::read(context, *self, existing).await
    }

    async fn preview_update(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Value, Failure> {
        super::preview_update(context, *self, existing, news, ignored).await
    }

    async fn update(
        &self,
        context: &Context,
        existing: Existing,
        news: Value,
        ignored: &[Pattern],
    ) -> Result<Saved, Failure> {
        super::update(context, *self, existing, news, ignored).await
    }

    async fn delete(&self, context: &Context, existing: Existing) -> Result<(), Failure> {
        super::delete(context, *self, existing).await
    }
}
