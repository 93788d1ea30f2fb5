//! The container runtime's settings.

use crate::property::{Property, Table, Type};
use crate::resources::container::rows::{block, blocks, enabled, feature, filled_in, flag, span, text, texts};

pub fn table() -> Table {
    let secret = vec![text("secretUri", "The version of the secret, as `projects/P/secrets/S/versions/V`.").required()];
    let authority = vec![
        texts("fqdns", "The registries' host names or addresses, each with a port if need be.").required(),
        block("gcpSecretManagerCertificateConfig", "The authority's certificate.", secret).required(),
    ];
    let private = vec![
        enabled(),
        blocks("certificateAuthorityDomainConfigs", "The authorities, and what each is trusted for.", authority)
            .at("certificateAuthorityDomainConfig"),
    ];
    let registry = vec![
        text("server", "The registry's host name, as images spell it.").required(),
        blocks("hosts", "The hosts that serve it, in the order in which they are tried.", host()),
    ];
    let rows = [
        block("privateRegistryAccessConfig", "Trusts registries with certificates of a private authority.", private),
        blocks("registryHosts", "Mirrors and connection settings for registries.", registry),
        feature("writableCgroups", "Lets containers that ask for it write to their cgroups."),
    ];
    // A new pool takes them from its cluster's defaults.
    rows.map(filled_in).into()
}

fn host() -> Table {
    let secret = || vec![text("gcpSecretManagerSecretUri", "The version of the secret that holds it.")];
    let client = vec![block("cert", "The certificate.", secret()).required(), block("key", "Its key.", secret())];
    let header = vec![
        text("key", "Its name.").required(),
        Property::new("values", Type::list(Type::Text), "Its values.").required().at("value"),
    ];
    let capability = Type::Choice(&["HOST_CAPABILITY_PULL", "HOST_CAPABILITY_RESOLVE", "HOST_CAPABILITY_PUSH"]);
    vec![
        text("host", "Its name or address, with a scheme, a port and a path if need be.").required(),
        Property::new("capabilities", Type::set(capability), "What it is used for, such as `HOST_CAPABILITY_PULL`."),
        flag("overridePath", "Takes the path in `host` as the root of the API."),
        span("dialTimeout", "How long a connection may take to open."),
        blocks("headers", "The headers that are sent to it.", header).at("header"),
        blocks("cas", "The certificates of the authorities that it is checked against.", secret()).at("ca"),
        blocks("clients", "The certificates that a node presents to it.", client).at("client"),
    ]
}
