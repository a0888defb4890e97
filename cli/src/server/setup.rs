//! What `aura dev` prints when it is ready: how to connect each client.

use crate::home::SignIn;
use aura_core::keyring::Secret;
use serde_json::json;
use std::path::Path;

pub fn instructions(
    signed_in: &SignIn,
    password: &Secret,
    app: Option<&Path>,
    data: &Path,
    is_saved: bool,
) -> String {
    let SignIn {
        url,
        tenant,
        email,
        token,
        ..
    } = signed_in;
    let mcp = format!("{url}/mcp");
    let token = token.expose();
    let password = password.expose();
    let data = data.display();
    let headers = json!({ "Authorization": format!("Bearer {token}") });
    let program = std::env::current_exe().unwrap_or_else(|_| "aura".into());
    let bridge = json!({
        "command": program,
        "args": ["mcp", "serve"],
        "env": { "AURA_API_URL": url, "AURA_TOKEN": token },
    });
    let desktop = json!({ "mcpServers": { "aura": bridge } });
    let cursor = json!({ "mcpServers": { "aura": { "url": mcp, "headers": headers } } });
    let code = json!({ "servers": { "aura": { "type": "http", "url": mcp, "headers": headers } } });
    let app = match app {
        Some(app) => format!("{}, applied whenever you save", app.display()),
        None => "the built-in CRM; `aura init` starts your own".into(),
    };
    let cli = if is_saved {
        "The CLI is signed in. Try `aura tools` and `aura audit`.".to_owned()
    } else {
        format!(
            "The CLI is signed in elsewhere. To use it here:\n  aura login --url {url} --tenant {tenant} --user {email}"
        )
    };
    format!(
        "Claude Code:
  claude mcp add --transport http aura {mcp} --header \"Authorization: Bearer {token}\"

Claude Desktop, in claude_desktop_config.json:
  {desktop}

Cursor, in ~/.cursor/mcp.json:
  {cursor}

VS Code, in the file that \"MCP: Open User Configuration\" opens:
  {code}

Aura is serving {mcp}
  Console   {url}/console
  App       {app}
  Data      {data}
  Tenant    {tenant}
  Admin     {email}
  Password  {password}  (for the console and approvals; keep it from agents)

Connect a client with one of the settings above, or give it just the URL and sign in.
{cli}"
    )
}
