//! The one place that declares a property: a row of a table.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use serde_json::Value as Json;

use super::{Form, Format};
use crate::value::Value;

pub type Table = Vec<Property>;

#[derive(Clone)]
pub enum Type {
    Bool,
    Integer(RangeInclusive<i64>),
    Number,
    /// Free text, kept byte for byte.
    Text,
    Choice(&'static [&'static str]),
    Formatted(&'static dyn Format),
    /// A map from text to text.
    Map,
    List(Box<Type>, Order),
    Object(Table),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Significant,
    /// A set. `key` names the member by which an element is recognised after it changes.
    Insignificant {
        key: Option<&'static str>,
    },
}

impl Type {
    /// A whole number that is not negative and fits the API's 32 bits.
    pub const COUNT: Self = Self::Integer(0..=i32::MAX as i64);

    pub fn list(element: Type) -> Self {
        Self::List(Box::new(element), Order::Significant)
    }

    pub fn list_of(members: Table) -> Self {
        Self::list(Self::Object(members))
    }

    pub fn set(element: Type) -> Self {
        Self::List(Box::new(element), Order::Insignificant { key: None })
    }

    pub fn set_by(key: &'static str, members: Table) -> Self {
        Self::List(Box::new(Self::Object(members)), Order::Insignificant { key: Some(key) })
    }

    /// The rows of an object, or of a list's elements.
    pub fn members(&self) -> &[Property] {
        match self {
            Self::Object(members) => members,
            Self::List(element, _) => element.members(),
            _ => &[],
        }
    }

    /// What stands for "nothing" where a value must be given.
    pub(super) fn zero(&self) -> Value {
        match self {
            Self::Bool => false.into(),
            Self::Integer(_) | Self::Number => 0.into(),
            Self::Text | Self::Choice(_) | Self::Formatted(_) => "".into(),
            Self::List(..) => Value::List(Vec::new()),
            Self::Map | Self::Object(_) => Value::Object(Default::default()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Optional,
    Required,
    Output,
}

/// What it means when a program does not set the property.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absence {
    /// Clear it if we applied it; otherwise it is somebody else's.
    ClearsOurs,
    /// Clear it whoever set it.
    Clears,
    KeepsLive,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Replacement {
    Never,
    OnRemoval,
    OnChange,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Traffic {
    Both,
    WriteOnly,
    /// Never sent and never read.
    None,
}

/// Whether a request holds a value that equals the default.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DefaultSent {
    IfGiven,
    Always,
    Never,
}

#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub kind: Type,
    pub description: &'static str,
    pub(super) role: Role,
    pub(super) default: Value,
    pub(super) default_sent: DefaultSent,
    /// What a reply that lacks it means, where that is not the default.
    pub(super) unreported: Value,
    pub(super) computed: bool,
    pub(super) chosen_by_google: bool,
    /// True for the values that stand for "not set".
    pub(super) means_none: Option<fn(&Value) -> bool>,
    /// True for a block in which this required property may be left out.
    pub(super) excused: Option<fn(&Value) -> bool>,
    pub(super) rewrite: Option<fn(Value) -> Value>,
    pub(super) absence: Absence,
    pub(super) replacement: Replacement,
    pub(super) remembered: bool,
    pub(super) remembered_if: Option<&'static str>,
    pub(super) drops_by_member: bool,
    /// True for the keys of a map, or the elements of a set, that Google adds by itself.
    pub(super) added_by_google: Option<fn(&Value) -> bool>,
    /// Those stay although a program that had them drops them.
    pub(super) always_added: bool,
    pub(super) excludes: Vec<&'static str>,
    pub(super) secret: bool,
    pub(super) counts_when_empty: bool,
    pub(super) always_output: bool,
    pub(super) volatile: bool,
    pub(super) traffic: Traffic,
    /// Dotted paths in the API's object. All are written; the first that a reply has is read.
    pub(super) fields: Vec<&'static str>,
    pub(super) form: Form,
    pub(super) reader: Option<fn(&Json) -> Option<Json>>,
}

impl Property {
    /// An optional input that is updated in place, and that the API knows by the same name.
    pub fn new(name: &'static str, kind: Type, description: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            description,
            role: Role::Optional,
            default: Value::Null,
            default_sent: DefaultSent::IfGiven,
            unreported: Value::Null,
            computed: false,
            chosen_by_google: false,
            means_none: None,
            excused: None,
            rewrite: None,
            absence: Absence::ClearsOurs,
            replacement: Replacement::Never,
            remembered: false,
            remembered_if: None,
            drops_by_member: false,
            added_by_google: None,
            always_added: false,
            excludes: Vec::new(),
            secret: false,
            counts_when_empty: false,
            always_output: false,
            volatile: false,
            traffic: Traffic::Both,
            fields: vec![name],
            form: Form::Plain,
            reader: None,
        }
    }

    pub fn of_type(self, kind: Type) -> Self {
        Self { kind, ..self }
    }

    pub fn described(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    pub fn required(self) -> Self {
        Self { role: Role::Required, ..self }
    }

    /// Set by Google alone.
    pub fn output(self) -> Self {
        Self { role: Role::Output, ..self }
    }

    /// An output that any update may change.
    pub fn volatile(self) -> Self {
        Self { volatile: true, ..self.output() }
    }

    /// Outputs always hold it.
    pub fn always(self) -> Self {
        Self { always_output: true, ..self }
    }

    pub fn not_always(self) -> Self {
        Self { always_output: false, ..self }
    }

    /// What Google assumes when it is not sent. That value and nothing are the same to Diff.
    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: value.into(), ..self }
    }

    /// A default of our own, which must therefore be sent.
    pub fn sent_default(self, value: impl Into<Value>) -> Self {
        Self { default_sent: DefaultSent::Always, ..self.default(value) }
    }

    /// What Google assumes of an object that another client made without it, unlike our own default.
    pub fn unreported_means(self, value: impl Into<Value>) -> Self {
        Self { unreported: value.into(), ..self }
    }

    /// Zero is how pulumi-gcp spells "not set", and Google might refuse it.
    pub fn zero_means_unset(self) -> Self {
        Self { default_sent: DefaultSent::Never, ..self.default(0) }
    }

    /// If a program leaves it out, its value is known only once the object exists.
    pub fn computed(self) -> Self {
        Self { computed: true, ..self }
    }

    /// Google may fill it in, so what an import finds here is not held against a program that leaves it out.
    pub fn chosen_by_google(self) -> Self {
        Self { chosen_by_google: true, ..self }
    }

    /// A value that passes `test` is taken as left out.
    pub fn none_if(self, test: fn(&Value) -> bool) -> Self {
        Self { means_none: Some(test), ..self }
    }

    /// As `zero_means_unset`, for a type that has no zero.
    pub fn none_if_zero(self) -> Self {
        self.none_if(|value| value.as_integer() == Some(0) || value.is("0"))
    }

    /// The API's enums have such a value for "not set".
    pub fn none_if_unspecified(self) -> Self {
        self.none_if(|value| value.as_str().is_some_and(|text| text.ends_with("_UNSPECIFIED")))
    }

    /// Required, unless its block passes `test`.
    pub fn required_unless(self, test: fn(&Value) -> bool) -> Self {
        Self { excused: Some(test), ..self.required() }
    }

    /// `rewrite` brings a valid value to what it means, wherever it is compared or sent. Checked inputs keep it as it is.
    pub fn rewritten(self, rewrite: fn(Value) -> Value) -> Self {
        Self { rewrite: Some(rewrite), ..self }
    }

    /// Dropping it from a program leaves the live value.
    pub fn keeps_live(self) -> Self {
        Self { absence: Absence::KeepsLive, ..self }
    }

    /// A block that Google fills too. Dropping it from a program is the same as dropping each member.
    pub fn drops_by_member(self) -> Self {
        Self { drops_by_member: true, ..self.keeps_live() }
    }

    /// Leaving it out is itself a setting, so a value from elsewhere is a difference.
    pub fn absent_means_none(self) -> Self {
        Self { absence: Absence::Clears, ..self }
    }

    /// A block whose mere presence is a setting. Given empty, it holds the defaults of its members.
    pub fn counts_when_empty(self) -> Self {
        Self { counts_when_empty: true, ..self }
    }

    pub fn replaces(self) -> Self {
        Self { replacement: Replacement::OnChange, ..self }
    }

    pub fn replaces_on_removal(self) -> Self {
        Self { replacement: Replacement::OnRemoval, ..self }
    }

    /// Compared with what was last applied, not with what is live.
    pub fn remembered(self) -> Self {
        Self { remembered: true, ..self }
    }

    /// As `remembered`, while the program sets this sibling to true.
    pub fn remembered_if(self, sibling: &'static str) -> Self {
        Self { remembered_if: Some(sibling), ..self }
    }

    /// A map or set to which Google adds the keys or elements that pass `test`. A program need not repeat them.
    pub fn shared_with_google(self, test: fn(&Value) -> bool) -> Self {
        Self { added_by_google: Some(test), ..self }
    }

    /// As `shared_with_google`, where Google would put back an entry that a program drops. Dropping one is no change.
    pub fn always_added_by_google(self, test: fn(&Value) -> bool) -> Self {
        Self { always_added: true, ..self.shared_with_google(test) }
    }

    /// Sent, and never returned.
    pub fn write_only(self) -> Self {
        Self { traffic: Traffic::WriteOnly, ..self.remembered() }
    }

    /// A setting of the provider's own.
    pub fn client_side(self) -> Self {
        self.not_in_body().remembered()
    }

    pub fn not_in_body(self) -> Self {
        Self { traffic: Traffic::None, fields: Vec::new(), ..self }
    }

    /// It has no field of its own: the resource folds it into others, and reads it back out of them.
    pub fn derived(self) -> Self {
        Self { fields: Vec::new(), ..self }
    }

    /// A block whose members the API holds beside the block's siblings.
    pub fn inline(self) -> Self {
        self.at("")
    }

    /// Cannot be set together with these siblings; setting it clears them.
    pub fn excludes(self, siblings: &[&'static str]) -> Self {
        Self { excludes: siblings.to_vec(), ..self }
    }

    pub fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// Its place in the API's object, as a dotted path.
    pub fn at(self, field: &'static str) -> Self {
        Self { fields: vec![field], ..self }
    }

    pub fn also_at(mut self, field: &'static str) -> Self {
        self.fields.push(field);
        self
    }

    pub fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// For an output that is worked out from the API's value, in place of a form. `None` means that value is mistyped.
    pub fn read_with(self, reader: fn(&Json) -> Option<Json>) -> Self {
        Self { reader: Some(reader), ..self }
    }

    pub fn is_input(&self) -> bool {
        self.role != Role::Output
    }

    pub fn is_required(&self) -> bool {
        self.role == Role::Required
    }

    pub fn is_client_side(&self) -> bool {
        self.traffic == Traffic::None && self.remembered
    }

    /// Whether a change to it is sent to the object that exists.
    pub fn is_updatable(&self) -> bool {
        self.is_input() && self.traffic != Traffic::None && self.replacement != Replacement::OnChange
    }

    /// An output that comes from the provider, and not from Google.
    pub fn is_own_output(&self) -> bool {
        !self.is_input() && self.traffic == Traffic::None
    }

    /// The top-level field of the API's object that holds it.
    pub fn root_field(&self) -> Option<&'static str> {
        self.fields.first()?.split('.').next()
    }

    pub(super) fn is_readable(&self) -> bool {
        self.traffic == Traffic::Both
    }

    /// What outputs hold if there is no value.
    pub(super) fn least_output(&self) -> Value {
        if self.always_output { self.kind.zero() } else { Value::Null }
    }

    /// Whether either row declares the two as alternatives.
    pub(super) fn conflicts_with(&self, other: &Property) -> bool {
        self.excludes.contains(&other.name.as_str()) || other.excludes.contains(&self.name.as_str())
    }

    /// The row as it applies beside these `siblings`.
    pub(super) fn beside(&self, siblings: &Value) -> Cow<'_, Self> {
        match self.remembered_if {
            Some(flag) if siblings.get(flag).is_true() => Cow::Owned(self.clone().remembered()),
            _ => Cow::Borrowed(self),
        }
    }

    /// This row's value in `object`, or its default.
    pub(super) fn value_in<'a>(&'a self, object: &'a Value) -> &'a Value {
        object.get(&self.name).or(&self.default)
    }

    /// Whether `value` leaves the choice to Google.
    pub(super) fn is_unset(&self, value: &Value) -> bool {
        value.is_null() || self.default_sent == DefaultSent::Never && *value == self.default
    }

    /// Whether `value` says no more than leaving the property out.
    pub(super) fn is_default(&self, value: &Value) -> bool {
        match &self.kind {
            _ if value.is_null() || *value == self.default => true,
            Type::Object(members) => {
                let says_nothing = members.iter().all(|member| member.is_default(value.get(&member.name)));
                value.is_set() && says_nothing && !self.counts_when_empty
            }
            _ => false,
        }
    }
}

pub(super) fn row<'a>(table: &'a [Property], name: &str) -> Option<&'a Property> {
    table.iter().find(|property| property.name == name)
}
