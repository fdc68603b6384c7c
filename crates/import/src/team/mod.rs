//! A team's `swytchcode serve` as a registry. A [`Server`] is made only here, from a login or from the two variables, so
//! a token never meets a URL that came from anywhere else.

mod bundle;
mod finding;
mod logins;
mod server;

use swytchcode_credentials::Secret;
use swytchcode_kernel::{Category, Env, Error, Result, is_secure};
use url::Url;

pub(crate) use self::bundle::{Shared, is_source};
use self::logins::Logins;
pub use self::server::{Identity, Server};

const URL_VARIABLE: &str = "SWYTCHCODE_URL";
const TOKEN_VARIABLE: &str = "SWYTCHCODE_TOKEN";

/// The servers that a user has tokens for. Nothing is read until one is asked for.
#[derive(Clone, Copy)]
pub struct Teams<'a> {
    /// Has the variables, and says where logins are stored.
    pub env: &'a Env,
}

/// Where a server is: an HTTPS or loopback URL, which may have a path.
#[derive(Debug, Clone)]
pub struct Address(Url);

impl Address {
    /// The text is left out of errors, since it may be a token that was pasted in the wrong place.
    pub fn parse(text: &str) -> Result<Self> {
        let cause = match Url::parse(text.trim()) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() || url.query().is_some() => {
                "the server's URL has a user, a password or a query"
            }
            Ok(mut url) if is_secure(&url) => {
                url.set_fragment(None);
                return Ok(Self(url));
            }
            _ => "the server's URL is not an https:// or loopback URL, so no token is sent to it",
        };
        Err(Error::new(Category::Validation, cause, "Write it as https://swy.example.com or http://127.0.0.1:7433."))
    }

    fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

impl Teams<'_> {
    /// The server in use: that of `SWYTCHCODE_URL`, or else that of the last login.
    pub fn current(self) -> Result<Option<Server>> {
        let Some(address) = self.named_address()? else { return self.stored(Logins::read(self.env)?.last()) };
        let unknown = || {
            let next_step = format!("Set {TOKEN_VARIABLE} too, or run `swytchcode login {address}`.");
            Error::new(
                Category::Auth,
                format!("{URL_VARIABLE} names {address}, for which there is no token"),
                next_step,
            )
        };
        self.at(&address)?.ok_or_else(unknown).map(Some)
    }

    /// The server with the origin of `wanted`, at the address that the user gave for it.
    pub(crate) fn at(self, wanted: &Address) -> Result<Option<Server>> {
        let named = self.named_address()?.filter(|named| named.origin() == wanted.origin());
        match named.zip(self.env.first(&[TOKEN_VARIABLE])?) {
            Some((address, token)) => Server::new(address, &token.into(), TOKEN_VARIABLE, self.env).map(Some),
            None => self.stored(Logins::read(self.env)?.at(wanted)),
        }
    }

    /// Stores `token` if the server takes it, and makes that server the one in use.
    pub fn login(self, address: Address, token: &Secret) -> Result<Identity> {
        let identity = Server::new(address.clone(), token, "login", self.env)?.whoami()?;
        if !identity.scopes.iter().any(|scope| scope == "read") {
            return Err(server::lacks_scope(&address));
        }
        Logins::change(self.env, |logins| logins.add(&address, token.expose().trim().into())).map(|()| identity)
    }

    /// Forgets the token for `address`, or for the server in use. It gives that server, if it had one.
    pub fn logout(self, address: Option<Address>) -> Result<Option<String>> {
        let logins = Logins::read(self.env)?;
        let address = if address.is_some() { address } else { self.named_address()? };
        let Some(login) = address.map_or_else(|| logins.last(), |address| logins.at(&address)) else { return Ok(None) };
        let address = Address::parse(&login.url)?;
        Logins::change(self.env, |logins| logins.remove(&address)).map(|()| Some(address.to_string()))
    }

    /// The server of `SWYTCHCODE_URL`, which is used whatever was logged in to last.
    pub fn named_address(self) -> Result<Option<Address>> {
        let of_variable = |fault: Error| {
            Error::new(Category::Config, format!("{URL_VARIABLE}: {fault}"), &fault.report().suggested_action)
        };
        self.env.first(&[URL_VARIABLE])?.map(|text| Address::parse(text).map_err(of_variable)).transpose()
    }

    fn stored(self, login: Option<&logins::Login>) -> Result<Option<Server>> {
        login.map(|login| Server::new(Address::parse(&login.url)?, &login.token, "login", self.env)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_alone() {
        for text in ["http://swy.example.com", "http://localhost.example.com", "swy.example.com"] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
        assert_eq!(
            Address::parse(" HTTPS://Swy.Example.com:443/a/#b").unwrap().to_string(),
            "https://swy.example.com/a"
        );
        assert_eq!(Address::parse("http://[::1]:7433").unwrap().origin(), "http://[::1]:7433");
    }
}
