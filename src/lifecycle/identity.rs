//! Name, project and location: their rows, and how they and ids become an address.

use super::{Definition, Error, Resource};
use crate::google::{Address, Location, Reach, is_safe_segment, last_segment};
use crate::property::{Format, Property, Shaped, Table, Type};
use crate::value::Value;

pub static NAME: Shaped = Shaped::new(
    "[a-z]([-a-z0-9]{0,61}[a-z0-9])?",
    "1 to 63 lower-case letters, digits and hyphens that start with a letter and do not end in a hyphen, such as web-1",
);
pub static PROJECT: Shaped = Shaped::new("[a-z0-9][-a-z0-9.:]*", "a project's id or number, such as my-project");
pub static ZONE: Location = Location::zone();
pub static REGION: Location = Location::region();
pub static LOCATION: Shaped = Shaped::new(
    "[a-z][a-z0-9]*(-[a-z]+)+[0-9]+(-[a-z][a-z0-9]*)?",
    "a zone or a region, such as us-central1-a or us-central1",
);

/// The key of the provider's configuration that stands in for a placing input.
pub(super) fn setting_for(input: &str) -> &str {
    if input == "location" { "zone" } else { input }
}

/// The rows that say which object a resource is.
pub fn identity_rows(reach: Reach) -> Table {
    let name = "The object's name at Google. Without one, it is made from the resource's name and a random suffix.";
    let project = "The project that holds it. A new resource without one takes the provider's.";
    let mut rows = vec![
        Property::new("name", Type::Formatted(&NAME), name),
        Property::new("project", Type::Formatted(&PROJECT), project).not_in_body(),
    ];
    rows.extend(location_row(reach));
    rows = rows.into_iter().map(|row| row.replaces().keeps_live().always()).collect();

    let unique_id = "The number by which Google tells it from earlier objects of the same name, as exact text.";
    rows.push(Property::new("uniqueId", Type::Text, unique_id).at("id").output().always());
    rows
}

/// The row that a definition's `collection` refers to.
pub fn parent_row(name: &'static str, description: &'static str) -> Property {
    Property::new(name, Type::Formatted(&NAME), description).required().replaces().not_in_body()
}

pub(super) fn location_row(reach: Reach) -> Option<Property> {
    let (format, description): (&dyn Format, _) = match reach {
        Reach::Located => (&LOCATION, "The zone or region that it is in. Without one, the provider's zone is taken."),
        Reach::Zonal => (&ZONE, "The zone that it is in. Without one, the provider's is taken."),
        _ => (&REGION, "The region that it is in. Without one, the provider's is taken."),
    };
    Some(Property::new(reach.property()?, Type::Formatted(format), description).not_in_body())
}

/// The inputs, of those that the provider's configuration can stand in for, that a new object needs.
pub(super) fn placing(resource: &dyn Resource, inputs: &Value) -> impl Iterator<Item = &'static str> + use<> {
    let own: Vec<_> = resource.definition().placing().collect();
    own.into_iter().chain(resource.mapping().also_placed_by(inputs))
}

impl Definition {
    /// The inputs that the provider's configuration can stand in for.
    pub(super) fn placing(&self) -> impl Iterator<Item = &'static str> {
        ["project"].into_iter().chain(self.reach.property())
    }

    /// Whether the id shows this top-level input.
    pub(super) fn is_identity(&self, property: &str) -> bool {
        ["name", "namePrefix", "project", "region", "zone", "location"].contains(&property)
            || self.parent_property() == Some(property)
    }

    /// The input that names the object to which this one belongs.
    pub fn parent_property(&self) -> Option<&'static str> {
        self.collection.split(['{', '}']).nth(1)
    }

    fn collection_in(&self, parent: &str) -> String {
        self.collection.replace(&format!("{{{}}}", self.parent_property().unwrap_or_default()), parent)
    }

    /// The address that the identity properties of `given` spell out, completed from `defaults`.
    pub(super) fn address(&self, given: &Value, defaults: &Value) -> Result<Address, Error> {
        let collection = self.collection_at(given, defaults)?;
        Ok(Address { name: given.get("name").as_str().ok_or_else(|| self.bad_id())?.to_owned(), ..collection })
    }

    /// The same without a name: where such objects are listed.
    pub fn collection_at(&self, given: &Value, defaults: &Value) -> Result<Address, Error> {
        let part = |key| given.get(key).or(defaults.get(key)).as_str().map(last_segment).ok_or(Error::Unplaced(key));
        let scope = self.reach.at(self.reach.property().map(part).transpose()?.unwrap_or_default());
        let collection = self.collection_in(self.parent_property().map(part).transpose()?.unwrap_or_default());
        let project = part("project")?.to_owned();
        Ok(Address { service: self.service, project, scope, collection, name: String::new() })
    }

    /// Reads an id from state, or one that a user typed to import the object.
    pub fn parse_id(&self, id: &str, defaults: &Value) -> Result<Address, Error> {
        let id = id.trim();
        if let Some(address) = Address::parse(id, defaults.get("project").as_str()) {
            let collection = self.collection_in(address.parent_name().unwrap_or_default());
            let fits = address.service == self.service
                && address.collection == collection
                && address.scope.reach() == self.reach;
            return if fits { Ok(address) } else { Err(self.bad_id()) };
        }
        let parts: Vec<_> = id.split('/').collect();
        let keys = self.short_forms().into_iter().find(|keys| keys.len() == parts.len());
        let keys = keys.filter(|_| parts.iter().all(|part| is_safe_segment(part))).ok_or_else(|| self.bad_id())?;
        self.address(&Value::object(keys.iter().zip(parts).map(|(key, part)| (*key, part.into()))), defaults)
    }

    /// pulumi-gcp's short ids, each as the inputs that its parts stand for.
    fn short_forms(&self) -> Vec<Vec<&'static str>> {
        let own: Vec<_> = self.parent_property().into_iter().chain(["name"]).collect();
        let whole: Vec<_> = self.placing().chain(own.iter().copied()).collect();
        let mut forms: Vec<_> = (0..=whole.len() - own.len()).map(|skipped| whole[skipped..].to_vec()).collect();
        if self.options.short_id_has_project {
            forms[1] = vec!["project", "name"];
        }
        forms
    }

    /// Every form of an import id but the self link.
    pub fn id_forms(&self) -> Vec<String> {
        let scope = self.reach.at(&self.reach.property().unwrap_or_default().to_uppercase());
        let parent = self.options.parent_placeholder;
        let collection = self.collection_in(parent);
        let full = Address { service: self.service, project: "PROJECT".into(), scope, collection, name: "NAME".into() };
        let shown = |key| if Some(key) == self.parent_property() { parent.into() } else { key.to_uppercase() };
        let short = self.short_forms().into_iter().map(|keys| Vec::from_iter(keys.into_iter().map(shown)).join("/"));
        [full.to_string()].into_iter().chain(short).collect()
    }

    fn bad_id(&self) -> Error {
        Error::BadId { forms: self.id_forms().join(", ") }
    }

    /// Makes the identity properties of `outputs` say what the id says.
    pub(super) fn set_identity(&self, outputs: &mut Value, address: &Address) {
        outputs.set("name", address.name.as_str());
        outputs.set("project", address.project.as_str());
        if let Some((key, location)) = self.reach.property().zip(address.scope.location()) {
            outputs.set(key, location);
        }
        if let Some((key, parent)) = self.parent_property().zip(address.parent_name()) {
            outputs.set(key, parent);
        }
    }
}
