//! What an operation does to a cluster.

use serde_json::Value;

use super::amendment::Amendment;
use super::pool::Change;

pub enum Job {
    Found(Value),
    Amend(Amendment),
    Dissolve,
    AddPool(Value),
    ChangePool(String, Change),
    RemovePool(String),
    /// An operation that is bound to fail.
    Nothing,
}

impl Job {
    pub fn operation_type(&self) -> &'static str {
        match self {
            Self::Found(_) => "CREATE_CLUSTER",
            Self::Amend(amendment) => amendment.operation_type,
            Self::Dissolve => "DELETE_CLUSTER",
            Self::AddPool(_) => "CREATE_NODE_POOL",
            Self::ChangePool(_, change) => change.operation_type,
            Self::RemovePool(_) => "DELETE_NODE_POOL",
            Self::Nothing => "TYPE_UNSPECIFIED",
        }
    }

    pub fn target(&self, cluster: &str) -> String {
        format!("clusters/{cluster}{}", self.pool().map(|pool| format!("/nodePools/{pool}")).unwrap_or_default())
    }

    fn pool(&self) -> Option<&str> {
        match self {
            Self::AddPool(document) => document["name"].as_str(),
            Self::ChangePool(name, _) | Self::RemovePool(name) => Some(name),
            _ => None,
        }
    }

    pub fn concerns(&self, pool: &str) -> bool {
        match self {
            Self::Found(_) | Self::Dissolve => true,
            Self::Amend(amendment) => amendment.recreates_nodes || amendment.moves_nodes,
            _ => self.pool() == Some(pool),
        }
    }
}
