//! A create that pulumi-gcp was interrupted in. It leaves the operation's name in state, and nothing of the object.

use super::{Error, Run};
use crate::google::{self, Condition, Service};

impl Run {
    /// Waits for that create, if there is one, since until it ends a 404 does not mean that the object is gone.
    /// Returns whether it found the name taken, in which case the object of that name is someone else's.
    pub(super) async fn inherited_create_lost_its_name(&self) -> Result<bool, Error> {
        let operation = self.state.outputs.get("operation").as_str().filter(|name| !name.is_empty());
        let Some(operation) = operation.filter(|_| self.object().is_null()) else { return Ok(false) };
        let outcome = match self.address().scope.service() {
            Service::Compute => self.api().finish_named(self.address(), operation).await,
            Service::Container => self.follow(operation).await,
        };
        match outcome {
            Ok(()) | Err(google::Error::OperationLost(_)) => Ok(false),
            Err(error) if error.ended_operation() => Ok(error.is(Condition::AlreadyExists)),
            Err(error) => Err(error.into()),
        }
    }
}
