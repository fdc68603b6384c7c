use std::process::ExitCode;

use serde_json::json;
use swytchcode_kernel::Result;
use swytchcode_server::team::tokens::{Scope, Token, Tokens};

use super::joined;
use crate::commands::one_of;
use crate::console::Console;
use crate::host::block_on;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a token, and print it this once
    #[command(after_help = "Examples:
  swytchcode serve token create ada --scope read,approve
  swytchcode serve token create support-agent --scope exec --grant 'stripe:read' --tenant acme")]
    Create {
        /// Who holds it. The audit log names callers and approvers by it
        name: String,

        /// What it may do. No token has both exec and approve
        #[arg(long, required = true, value_delimiter = ',', value_parser = one_of::<Scope, 3>(["read", "exec", "approve"]))]
        scope: Vec<Scope>,

        /// Let it call and see only the tools with this permission; * stands for any text
        #[arg(long, value_name = "PERMISSION")]
        grant: Vec<String>,

        /// Let it act for and see only this end user
        #[arg(long, value_name = "ID")]
        tenant: Option<String>,
    },
    /// List the tokens, without their secrets
    #[command(after_help = "Example:\n  swytchcode serve token list")]
    List,
    /// End a token and its sessions, at once in every instance
    #[command(after_help = "Example:\n  swytchcode serve token revoke ada")]
    Revoke {
        /// Its name
        name: String,
    },
}

pub fn run(action: Action, tokens: &Tokens<'_>, console: Console) -> Result<ExitCode> {
    match action {
        Action::Create { name, scope, grant, tenant } => {
            let token = Token::new(name, scope, Some(grant).filter(|grants| !grants.is_empty()), tenant)?;
            let (secret, mut shown) = (block_on(tokens.create(token.clone()))?, json!(token));
            shown.as_object_mut().into_iter().for_each(|members| _ = members.insert("token".to_owned(), json!(secret)));
            if !console.errors_are_json() {
                console.note(&format!(
                    "This is the token of {}. It is stored hashed, and is not shown again.",
                    token.name
                ));
            }
            console.outcome(&shown, &secret)
        }
        Action::List => {
            let all = block_on(tokens.list())?;
            if console.json || all.is_empty() {
                return console.outcome(&all, "There is no token. Make one with `swytchcode serve token create`.");
            }
            let row = |Token { name, scopes, grants, tenant, created_at }| {
                let grants = grants.map_or_else(|| "all".to_owned(), |grants: Vec<String>| grants.join(", "));
                [name, joined(&scopes, ", "), grants, tenant.unwrap_or_default(), format!("{created_at:.0}")]
            };
            console.table(["NAME", "SCOPES", "GRANTS", "TENANT", "CREATED"], all.into_iter().map(row))?;
            Ok(ExitCode::SUCCESS)
        }
        Action::Revoke { name } => {
            let token = block_on(tokens.revoke(&name))?;
            console.outcome(&token, &format!("Revoked the token of {}.", token.name))
        }
    }
}
