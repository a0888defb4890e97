//! Writes apps of any size for the benchmarks to serve.

use anyhow::Result;
use serde_json::{Value as Json, json};
use std::path::Path;

pub const CRM: &str = "examples/crm";
pub const CRM_FILES: [&str; 2] = ["crm.yaml", "customer.query.json"];
/// Three commands, `get` and `list`.
pub const TOOLS_PER_MODEL: usize = 5;

pub fn write_crm(folder: &Path) -> Result<()> {
    for file in CRM_FILES {
        std::fs::copy(Path::new(CRM).join(file), folder.join(file))?;
    }
    Ok(())
}

/// The CRM, and as many more models as it takes to pass `tools`.
pub fn write_large_app(folder: &Path, tools: usize) -> Result<()> {
    write_crm(folder)?;
    for n in 0..tools / TOOLS_PER_MODEL {
        std::fs::write(
            folder.join(format!("item{n}.json")),
            item_definitions(n).to_string(),
        )?;
    }
    Ok(())
}

fn item_definitions(n: usize) -> Json {
    let model = json!({
        "code": format!("item{n}"),
        "read_permission": format!("app.item{n}.read"),
        "fields": [
            { "code": "name", "type": "string", "required": true, "searchable": true },
            { "code": "state", "type": "enum", "values": ["new", "used", "gone"], "indexed": true },
            { "code": "price", "type": "decimal", "scale": 2 },
            { "code": "due_on", "type": "date" },
        ],
    });
    let inputs = ["name", "state", "price", "due_on"];
    let commands = [
        item_command(n, "create", &inputs),
        item_command(n, "update", &inputs),
        item_command(n, "delete", &[]),
    ];
    json!({ "models": [model], "commands": commands })
}

fn item_command(n: usize, verb: &str, inputs: &[&str]) -> Json {
    json!({
        "code": format!("item{n}.{verb}"),
        "model_code": format!("item{n}"),
        "agent_hint": format!("{verb} an item of kind {n}."),
        "execution_config": { "type": verb, "permissions": [format!("app.item{n}.write")], "input_fields": inputs },
    })
}
