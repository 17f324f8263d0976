//! `tensorkem list`.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};
use tensorkem::AnyScheme;

use crate::arguments::List;

pub fn run(arguments: &List) -> Result<()> {
    let (schemes, mut out) = (arguments.engine.schemes()?, io::stdout().lock());
    if arguments.json {
        return Ok(writeln!(out, "{:#}", schemes.into_iter().map(to_json).collect::<Value>())?);
    }
    let mut row = |[scheme, public, secret, ciphertext, shared, standing, methods]: [&dyn std::fmt::Display; 7]| {
        writeln!(out, "{scheme:<20} {public:>10} {secret:>11} {ciphertext:>11} {shared:>14}  {standing:<14} {methods}")
    };
    row([&"scheme", &"public key", &"secret key", &"ciphertext", &"shared secret", &"standing", &"methods"])?;
    for scheme in schemes {
        let (sizes, standing, methods) = (scheme.sizes(), scheme.standing(), methods(scheme).join(", "));
        row([
            &scheme,
            &sizes.public_key,
            &sizes.secret_key,
            &sizes.ciphertext,
            &sizes.shared_secret,
            &standing,
            &methods,
        ])?;
    }
    Ok(writeln!(out, "\nSizes are in bytes. An experimental set is compatible with nothing else.")?)
}

fn methods(scheme: AnyScheme) -> Vec<String> {
    scheme.methods().iter().map(ToString::to_string).collect()
}

fn to_json(scheme: AnyScheme) -> Value {
    let sizes = scheme.sizes();
    json!({
        "scheme": scheme.name(),
        "standing": scheme.standing().to_string(),
        "methods": methods(scheme),
        "sizes": {
            "public_key": sizes.public_key,
            "secret_key": sizes.secret_key,
            "ciphertext": sizes.ciphertext,
            "shared_secret": sizes.shared_secret,
            "keygen_coins": sizes.keygen_coins,
            "encaps_coins": sizes.encaps_coins,
        },
    })
}
