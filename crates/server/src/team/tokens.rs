//! Who may use the server. Tokens are records in the project's state, and are looked up for every request, so a
//! revocation holds at once in every instance.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use swytchcode_json::sha256_hex;
use swytchcode_kernel::{Category, Env, Error, Kernel, Result, did_you_mean, quoted};
use swytchcode_state::{NEVER, Time, Transaction, now, parse};

/// Tokens by their hash. A token is 256 random bits, so a slow hash would add nothing.
const SPACE: &str = "serve tokens";
const VERSION: u32 = 1;
/// Lets people and secret scanners tell what it is.
const PREFIX: &str = "swy_";
const MAX_NAME_CHARS: usize = 64;
const MAX_SESSIONS: usize = 20;
pub(super) const SESSION_SECONDS: Time = 12 * 3_600;

/// What a token may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// See approvals, the audit log, the tools, the registry and the metrics.
    Read,
    /// Make calls.
    Exec,
    /// See approvals and decide them.
    Approve,
}

/// All that is known of a token. Its secret is not.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Token {
    /// Who holds it. It is the caller or the approver in the audit log.
    pub name: String,
    /// What it may do.
    pub scopes: Vec<Scope>,
    /// The only permissions whose tools it calls or knows of.
    pub grants: Option<Vec<String>>,
    /// The only end user that it acts for or knows of.
    pub tenant: Option<String>,
    /// When it was made.
    pub created_at: Timestamp,
}

/// A stored format: add only what has a default, and raise `v` for whatever narrows a token.
#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    token: Token,
    /// The hash and the end of each browser's session, oldest first. They go when the token does.
    sessions: Vec<(String, Time)>,
}

/// What a request shows to prove who sent it. It holds only hashes.
#[derive(Clone)]
pub(super) struct Proof {
    key: String,
    session: Option<String>,
}

/// The two halves of a session. Neither is of use alone: scripts cannot read the cookie, and other origins, which a
/// browser may send the cookie to or for, cannot read the other half.
pub(super) struct Session {
    pub cookie: String,
    pub csrf: String,
}

/// The tokens of one project.
pub struct Tokens<'a> {
    /// Opens its state.
    pub kernel: &'a Kernel,
    /// Its folder.
    pub project: &'a Path,
    /// Says where its state is.
    pub env: &'a Env,
}

impl Scope {
    /// As the command line spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Exec => "exec",
            Self::Approve => "approve",
        }
    }
}

impl Token {
    /// Refuses what no token may be.
    pub fn new(
        name: String,
        mut scopes: Vec<Scope>,
        grants: Option<Vec<String>>,
        tenant: Option<String>,
    ) -> Result<Self> {
        scopes.sort();
        scopes.dedup();
        let is_plain = |character: char| character.is_alphanumeric() || "._-@+".contains(character);
        let is_blank = |text: &String| text.trim().is_empty();
        let (cause, next_step) = if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_plain)
        {
            (
                "a token's name is 1 to 64 letters, digits and . _ - @ +",
                "Name its holder, such as ada or billing-agent.",
            )
        } else if scopes.is_empty() {
            ("a token needs a scope", "Give --scope read, exec or approve.")
        } else if scopes.contains(&Scope::Exec) && scopes.contains(&Scope::Approve) {
            ("one token cannot both make calls and approve them", "Make one for the agent and one for the person.")
        } else if grants.iter().flatten().chain(&tenant).any(is_blank) {
            ("a grant or the tenant is empty", "Give it a value, or leave it out.")
        } else {
            return Ok(Self { name, scopes, grants, tenant, created_at: Timestamp::now() });
        };
        Err(Error::new(Category::Validation, cause, next_step))
    }

    pub(super) fn is_narrowed(&self) -> bool {
        self.grants.is_some() || self.tenant.is_some()
    }
}

impl Proof {
    pub fn of_token(secret: &str) -> Option<Self> {
        secret.starts_with(PREFIX).then(|| Self { key: sha256_hex(secret), session: None })
    }

    pub fn of_session(cookie: &str, csrf: &str) -> Option<Self> {
        let (key, _) = cookie.split_once('.').filter(|(key, _)| key.len() == 64)?;
        Some(Self { key: key.to_owned(), session: Some(sha256_hex(format!("{cookie} {csrf}"))) })
    }

    pub fn is_session(&self) -> bool {
        self.session.is_some()
    }
}

impl Tokens<'_> {
    /// Stores `token`, and gives its secret, which nothing can tell again.
    pub async fn create(&self, token: Token) -> Result<String> {
        let mut change = self.begin().await?;
        if all(&mut *change).await?.iter().any(|(_, other)| other.name.to_lowercase() == token.name.to_lowercase()) {
            let cause = format!("there is a token named {} already", quoted(&token.name));
            return Err(Error::new(Category::Validation, cause, "Choose another name, or revoke that one first."));
        }
        let secret = format!("{PREFIX}{}", crate::unguessable()?);
        change.write(SPACE, &sha256_hex(&secret), &Stored { v: VERSION, token, sessions: Vec::new() }, NEVER).await?;
        change.commit().await?;
        Ok(secret)
    }

    /// Every token, in the order of their names.
    pub async fn list(&self) -> Result<Vec<Token>> {
        let mut tokens: Vec<_> = all(&mut *self.begin().await?).await?.into_iter().map(|(_, own)| own).collect();
        tokens.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(tokens)
    }

    /// Deletes the token with this name, and its sessions.
    pub async fn revoke(&self, name: &str) -> Result<Token> {
        let mut change = self.begin().await?;
        let tokens = all(&mut *change).await?;
        let Some((key, token)) = tokens.iter().find(|(_, token)| token.name.to_lowercase() == name.to_lowercase())
        else {
            // Not repeated if it is the secret itself, given by mistake.
            let shown = if name.starts_with(PREFIX) { "so".to_owned() } else { quoted(name) };
            let near = did_you_mean(name, tokens.iter().map(|(_, token)| token.name.as_str()));
            let next_step = format!("See the names with `swytchcode serve token list`.{near}");
            return Err(Error::new(Category::NotFound, format!("no token is named {shown}"), next_step));
        };
        change.delete(SPACE, key).await?;
        change.commit().await?;
        Ok(token.clone())
    }

    /// The token that `proof` is of, if it still holds.
    pub(super) async fn find(&self, proof: &Proof) -> Result<Option<Token>> {
        let record = self.kernel.store(self.project, self.env)?.peek(SPACE, &proof.key).await?;
        let stored: Option<Stored> = record.as_deref().map(swytchcode_state::parse).transpose()?;
        let has = |stored: &Stored, own| stored.sessions.iter().any(|(hash, end)| hash == own && *end > now());
        let holds = |stored: &Stored| stored.v == VERSION && proof.session.as_ref().is_none_or(|own| has(stored, own));
        Ok(stored.filter(holds).map(|stored| stored.token))
    }

    pub(super) async fn sign_in(&self, proof: &Proof) -> Result<Session> {
        let session =
            Session { cookie: format!("{}.{}", proof.key, crate::unguessable()?), csrf: crate::unguessable()? };
        let hash = Proof::of_session(&session.cookie, &session.csrf).and_then(|own| own.session);
        self.edit_sessions(proof, |sessions| {
            sessions.extend(hash.map(|hash| (hash, now() + SESSION_SECONDS * 1_000)));
            sessions.drain(..sessions.len().saturating_sub(MAX_SESSIONS));
        })
        .await?;
        Ok(session)
    }

    pub(super) async fn sign_out(&self, proof: &Proof) -> Result<()> {
        self.edit_sessions(proof, |sessions| sessions.retain(|(hash, _)| Some(hash) != proof.session.as_ref())).await
    }

    async fn edit_sessions(&self, proof: &Proof, edit: impl FnOnce(&mut Vec<(String, Time)>)) -> Result<()> {
        let mut change = self.begin().await?;
        // One that was revoked meanwhile must stay so.
        let Some(mut stored) = change.read::<Stored>(SPACE, &proof.key).await? else { return Ok(()) };
        stored.sessions.retain(|(_, end)| *end > now());
        edit(&mut stored.sessions);
        change.write(SPACE, &proof.key, &stored, NEVER).await?;
        Ok(change.commit().await?)
    }

    async fn begin(&self) -> Result<Box<dyn Transaction>> {
        self.kernel.store(self.project, self.env)?.begin(Some(SPACE)).await
    }
}

async fn all(change: &mut (dyn Transaction + 'static)) -> Result<Vec<(String, Token)>> {
    let records = change.list(SPACE).await?;
    records.into_iter().map(|(key, record)| Ok((key, parse::<Stored>(&record)?.token))).collect()
}
