//! The team's registry: the bundles that this project has installed.

use serde_json::{Map, Value, json};
use swytchcode_import::EXAMPLES;
use swytchcode_json::sha256_hex;
use swytchcode_kernel::manage::{Integration, Subject};
use swytchcode_kernel::{Category, Error, Result, WORKFLOWS, WREKENFILE, quoted};

use super::shareable;
use crate::team::Shared;
use crate::team::guard::{Asked, count_of};
use crate::team::reply::{Reply, json};
use crate::team::sight::Sight;

/// Whatever else lies in a bundle's folder stays on the server.
const FILES: [&str; 3] = [WREKENFILE, EXAMPLES, WORKFLOWS];
const DEFAULT_HITS: usize = 5;
const MAX_HITS: usize = 1_000;

pub async fn integrations(Asked { shared, .. }: Asked) -> Reply {
    let listing = shared.slowly(|shared| {
        let outlined = shared.kernel.list(&shared.settings.project, &shared.settings.env, Subject::Methods, "")?.rows;
        let row = |own: &Integration| {
            let id = own.id.to_string();
            let methods = match outlined.iter().filter(|method| method.integration.as_ref() == Some(&id)).count() {
                // A version that is not the pinned one has no outline. Only these are worth parsing.
                0 => own.read_bundle().ok().flatten().map_or(0, |bundle| bundle.methods.len()),
                count => count,
            };
            Ok(json!({"integration": id, "methods": methods, "sha256": own.read_file(WREKENFILE)?.map(sha256_hex)}))
        };
        installed(shared)?.iter().map(row).collect::<Result<Value>>()
    });
    json(&listing.await?)
}

pub async fn bundle(Asked { shared, named, .. }: Asked) -> Reply {
    let reading = shared.slowly(move |shared| {
        // The name only picks among what is installed, and never becomes a path.
        let own = installed(shared)?.into_iter().find(|own| own.id.to_string().to_lowercase() == named.to_lowercase());
        let own = own.ok_or_else(|| {
            let cause = format!("this server has no bundle {}", quoted(&named));
            Error::new(Category::NotFound, cause, "See what it has at /v1/registry/integrations.")
        })?;
        let mut files = Map::new();
        for name in FILES {
            files.extend(own.read_file(name)?.map(|text| (name.to_owned(), text.into())));
        }
        Ok(json!({"integration": own.id.to_string(), "manifest": shareable::manifest(&own.manifest), "files": files}))
    });
    json(&reading.await?)
}

pub async fn discover(asked: Asked) -> Reply {
    let [text, top] = asked.query(["q", "top"])?;
    let (top, Asked { shared, token, .. }) = (count_of("top", &top, DEFAULT_HITS, MAX_HITS)?, asked);
    let searching = shared.slowly(move |shared| {
        let sight = Sight::of(&token, shared)?;
        let mut found = shared.kernel.discover(&shared.settings.project, &shared.settings.env, &text.join(" "), top)?;
        // Bundles are for every reader. What the project has listed of them, and its own workflows, are not.
        found.capabilities.retain(|hit| hit.kind == "method" || !hit.enabled || sight.sees_tool(&hit.canonical_id));
        found.capabilities.iter_mut().for_each(|hit| hit.enabled &= sight.sees_tool(&hit.canonical_id));
        Ok(found)
    });
    json(&searching.await?)
}

fn installed(Shared { kernel, settings, .. }: &Shared) -> Result<Vec<Integration>> {
    let all = kernel.inventory(&settings.project, &settings.env)?.integrations;
    Ok(all.into_iter().filter(|own| own.is_installed).collect())
}
