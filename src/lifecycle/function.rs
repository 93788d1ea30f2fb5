//! What a function declares.

use async_trait::async_trait;

use super::{Context, Failure};
use crate::property::Table;
use crate::value::Value;

pub struct Signature {
    pub token: &'static str,
    pub description: &'static str,
    pub arguments: Table,
    pub result: Table,
}

#[async_trait]
pub trait Function: Send + Sync {
    fn signature(&self) -> &Signature;

    /// `arguments` have passed the signature's table.
    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure>;
}
