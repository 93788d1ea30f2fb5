//! Compiles `proto/` with protox, so that no `protoc` is needed, and takes the white space out of the schema.

use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["provider.proto", "engine.proto"], ["proto"])?;
    tonic_prost_build::configure().compile_fds(descriptors)?;

    println!("cargo::rerun-if-changed=schema.json");
    // `make schema` needs a build to mend the file, so one that is not JSON goes in as it is. A test reports it.
    let schema = std::fs::read_to_string("schema.json")?;
    let compact = serde_json::from_str::<serde_json::Value>(&schema).map_or(schema, |schema| schema.to_string());
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("schema.json"), compact)?;
    Ok(())
}
