//! `getRegistryRepository` and `getRegistryImage`, which build addresses at `gcr.io` and make no call.

use async_trait::async_trait;

use crate::lifecycle::{Context, Error, Failure, Function, PROJECT, Signature};
use crate::property::{Property, Shaped, Table, Type};
use crate::value::Value;

static PART: Shaped = Shaped::new(r"\S+", "text without spaces");

/// A resource of pulumi-gcp's that every call refuses. It is in the schema, or a language host would refuse it first,
/// and without the reason.
pub struct WithdrawnRegistry;

impl WithdrawnRegistry {
    pub const TOKEN: &str = "mig:container/registry:Registry";
    pub const REASON: &str = "Container Registry was shut down in March 2025. Use Artifact Registry, which also serves \
                              gcr.io addresses: pulumi-gcp has it as artifactregistry.Repository";

    pub fn table() -> Table {
        let unused = |name| Property::new(name, Type::Text, "Not used.");
        vec![unused("project").always(), unused("location"), unused("bucketSelfLink").output().always()]
    }
}

pub struct RegistryAddress {
    signature: Signature,
    /// The result's name for the address.
    output: &'static str,
}

impl RegistryAddress {
    pub fn of_repository() -> Self {
        let token = "mig:container/getRegistryRepository:getRegistryRepository";
        let description = "Builds the address of a project's images at `gcr.io`. It does not look whether any exist.";
        Self::new(token, description, "repositoryUrl", Vec::new())
    }

    pub fn of_image() -> Self {
        let token = "mig:container/getRegistryImage:getRegistryImage";
        let description = "Builds the address of an image at `gcr.io`. It does not look whether the image exists.";
        let arguments = vec![
            part("name", "The image's name.").required(),
            part("tag", "Its tag, such as `v2`."),
            part("digest", "Its digest, such as `sha256:…`. It counts only without a tag."),
        ];
        Self::new(token, description, "imageUrl", arguments)
    }

    fn new(token: &'static str, description: &'static str, output: &'static str, mut arguments: Table) -> Self {
        let project = Property::new("project", Type::Formatted(&PROJECT), "The project; by default the provider's.");
        let region = "What comes before `.gcr.io`: `us`, `eu` or `asia`. The provider's region does not count.";
        arguments.push(part("region", region));
        let address = |name| Property::new(name, Type::Text, "The address.").output().always();
        let result = [arguments.clone(), vec![project.clone().always(), address(output), address("id")]].concat();
        arguments.push(project);
        Self { signature: Signature { token, description, arguments, result }, output }
    }
}

fn part(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Formatted(&PART), description)
}

/// The colon of a project in a domain, as in `example.com:shop`, becomes a slash.
fn address(project: &str, arguments: &Value) -> String {
    let text = |name| arguments.get(name).as_str();
    let region = text("region").map(|region| format!("{region}."));
    let image = text("name").map(|name| format!("/{name}"));
    let version = text("tag").map(|tag| format!(":{tag}")).or(text("digest").map(|digest| format!("@{digest}")));
    let repository = format!("gcr.io/{}", project.replace(':', "/"));
    [region, Some(repository), image, version].into_iter().flatten().collect()
}

#[async_trait]
impl Function for RegistryAddress {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let project = arguments.get("project").or(context.defaults.get("project")).as_str();
        let project = project.ok_or_else(|| Failure::new("build the address".into(), Error::Unplaced("project")))?;
        let address = address(project, arguments);
        let mut result = arguments.clone();
        result.set("project", project);
        result.set(self.output, address.as_str());
        result.set("id", address);
        Ok(result)
    }
}
