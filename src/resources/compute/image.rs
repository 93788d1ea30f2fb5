//! `getImage`.

use async_trait::async_trait;

use super::self_link_row;
use crate::google::{Address, COMPUTE, Scope};
use crate::lifecycle::{Context, Error, Failure, Function, NAME, PROJECT, Signature, search, search_rows};
use crate::property::{Property, Table, Type, decode};
use crate::value::{MAX_EXACT_INTEGER, Value};

pub struct GetImage(Signature);

impl GetImage {
    pub fn new() -> Self {
        let project = "The project that holds it, such as `debian-cloud`. Without one, the provider's is taken.";
        let mut arguments = vec![
            Property::new("name", Type::Formatted(&NAME), "The image's name.").excludes(&["family", "filter"]),
            Property::new("family", Type::Formatted(&NAME), "A family, whose newest usable image is taken.")
                .excludes(&["filter"]),
            Property::new("project", Type::Formatted(&PROJECT), project),
        ];
        arguments.extend(search_rows());
        Self(Signature {
            token: "mig:compute/getImage:getImage",
            description: "Finds a disk image by its name, its family or a filter.",
            arguments,
            result: [image(), search_rows()].concat(),
        })
    }

    async fn find(context: &Context, arguments: &Value) -> Result<Value, Error> {
        let project = arguments.get("project").or(context.defaults.get("project"));
        let project = project.as_str().ok_or(Error::Unplaced("project"))?;
        let images = Address {
            service: &COMPUTE,
            project: project.into(),
            scope: Scope::Global,
            collection: "images".into(),
            name: String::new(),
        };
        let at = async |path: String| context.api.find(&path).await?.ok_or(Error::NotFound);
        let reply = match (arguments.get("name").as_str(), arguments.get("family").as_str()) {
            (Some(name), _) => at(format!("{images}{name}")).await?,
            (_, Some(family)) => at(format!("{images}family/{family}")).await?,
            _ if arguments.get("filter").is_set() => search(&context.api, &images, arguments).await?,
            _ => return Err(Error::missing("name", &["family", "filter"])),
        };
        let mut result = decode(&image(), &reply, &images.place())?;
        result.set("id", format!("{images}{}", result.get("name").as_str().unwrap_or_default()));
        result.set("project", project);
        for row in &search_rows() {
            result.set(&row.name, arguments.get(&row.name).clone());
        }
        Ok(result)
    }
}

#[async_trait]
impl Function for GetImage {
    fn signature(&self) -> &Signature {
        &self.0
    }

    async fn call(&self, context: &Context, arguments: &Value) -> Result<Value, Failure> {
        let sought = arguments.get("name").or(arguments.get("family")).as_str();
        let action = sought.map_or("look up the image".into(), |name| format!("look up image {name}"));
        Self::find(context, arguments).await.map_err(|cause| Failure::new(action, cause))
    }
}

fn image() -> Table {
    let text = |name, description| Property::new(name, Type::Text, description);
    let amount = |name, description| Property::new(name, Type::Integer(0..=MAX_EXACT_INTEGER), description);
    let rows = [
        text("id", "Its path from `projects/` on.").derived(),
        text("name", "Its name."),
        text("project", "The project that holds it.").derived(),
        text("family", "The family that it belongs to, if any."),
        text("description", "What its publisher says of it."),
        text("status", "`READY` once it can be used; otherwise `PENDING`, `FAILED` or `DELETING`."),
        text("creationTimestamp", "When it was made, in RFC 3339."),
        text("imageId", "The number by which Google knows it.").at("id"),
        self_link_row(),
        amount("archiveSizeBytes", "Its size as a compressed archive."),
        amount("diskSizeGb", "The smallest disk, in GiB, that it fits on."),
        Property::new("labels", Type::Map, "Its labels."),
        text("labelFingerprint", "A hash of its labels."),
        Property::new("licenses", Type::list(Type::Text), "Links to the licences that come with it."),
        text("sourceDisk", "The disk that it was made from, if any."),
        text("sourceDiskId", "That disk's number."),
        text("sourceImageId", "The number of the image that it was made from, if any."),
        text("imageEncryptionKeySha256", "A hash of the customer's key that encrypts it.")
            .at("imageEncryptionKey.sha256"),
        text("sourceDiskEncryptionKeySha256", "A hash of the customer's key that encrypted its source disk.")
            .at("sourceDiskEncryptionKey.sha256"),
    ];
    rows.map(|row| row.output().always()).into()
}
