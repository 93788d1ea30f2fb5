//! Everything in `proto/` is declared in the same way in the `pulumi` package.

use std::collections::BTreeMap;
use std::path::Path;

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorProto};

use crate::packages;

/// What each message, field, enum value and method is, by its full name.
#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl Declarations {
    fn of(files: impl IntoIterator<Item = FileDescriptorProto>) -> Self {
        let mut all = Self::default();
        for file in files {
            all.add_types(file.package(), &file.message_type, &file.enum_type);
            for service in &file.service {
                for method in &service.method {
                    let streams = (method.client_streaming(), method.server_streaming());
                    let signature = format!("{} to {}, streams {streams:?}", method.input_type(), method.output_type());
                    all.0.insert(format!("{}.{}.{}", file.package(), service.name(), method.name()), signature);
                }
            }
        }
        all
    }

    fn add_types(&mut self, scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto]) {
        for choice in enums {
            for value in &choice.value {
                self.0.insert(format!("{scope}.{}.{}", choice.name(), value.name()), value.number().to_string());
            }
        }
        for message in messages {
            let name = format!("{scope}.{}", message.name());
            for field in &message.field {
                let oneof = field.oneof_index.map(|index| message.oneof_decl[index as usize].name());
                let (label, kind, number) = (field.label(), field.r#type(), field.number());
                let declaration = format!("{label:?} {kind:?} {} = {number}, oneof {oneof:?}", field.type_name());
                self.0.insert(format!("{name}.{}", field.name()), declaration);
            }
            self.add_types(&name, &message.nested_type, &message.enum_type);
            self.0.insert(name, "message".into());
        }
    }

    fn departures_from(&self, reference: &Self) -> Vec<String> {
        let departing = self.0.iter().filter(|(name, ours)| reference.0.get(*name) != Some(ours));
        departing
            .map(|(name, ours)| format!("{name}: ours is {ours:?}, Pulumi's {:?}", reference.0.get(name)))
            .collect()
    }
}

fn pulumis() -> Declarations {
    let files: Vec<Vec<u8>> = packages::read("pulumi", "descriptors.py", &[]);
    Declarations::of(files.iter().map(|bytes| FileDescriptorProto::decode(&**bytes).unwrap()))
}

fn compile(folder: &Path) -> Declarations {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let compiled = protox::compile(files, [folder]).unwrap().file;
    Declarations::of(compiled.into_iter().filter(|file| file.package() != "google.protobuf"))
}

#[test]
fn every_message_field_and_method_is_pulumis() {
    let ours = compile(&Path::new(env!("CARGO_MANIFEST_DIR")).join("proto"));
    assert!(ours.0.contains_key("pulumirpc.ResourceProvider.Create"));
    assert_eq!(ours.departures_from(&pulumis()), [""; 0]);
}

#[test]
fn a_wrong_declaration_is_found() {
    let (folder, pulumis) = (tempfile::tempdir().unwrap(), pulumis());
    for (right, wrong, named) in [
        ("ephemeral = 5", "ephemeral = 4", "LogRequest.ephemeral"),
        ("string urn", "bytes urn", "LogRequest.urn"),
        ("string urn", "repeated string urn", "LogRequest.urn"),
        ("string urn", "string address", "LogRequest.address"),
        ("ERROR = 3", "ERROR = 4", "LogSeverity.ERROR"),
        ("Log(LogRequest)", "Log(stream LogRequest)", "Engine.Log"),
        ("rpc Log(", "rpc Write(", "Engine.Write"),
    ] {
        let text = include_str!("../../proto/engine.proto").replace(right, wrong);
        std::fs::write(folder.path().join("engine.proto"), text).unwrap();
        let found = compile(folder.path()).departures_from(&pulumis);
        assert!(matches!(&found[..], [only] if only.contains(named)), "{wrong}: {found:?}");
    }
}
