//! HTTP clients, kept so that their connections are reused.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::USER_AGENT;
use reqwest::{Certificate, Client, ClientBuilder, Method, NoProxy, Proxy, RequestBuilder};
use url::Url;

use super::wire::root_cause;
use crate::blocking::without_stalling;
use crate::call::request::is_loopback;
use crate::{Category, Env, Error, Result};

const MAX_CLIENTS: usize = 32;
const ERRAND_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What a call's environment says about reaching a host.
pub(super) struct Route<'a> {
    connect_timeout: Duration,
    proxy: Option<&'a str>,
    no_proxy: Option<&'a str>,
    only_roots: Option<&'a str>,
    extra_roots: Option<&'a str>,
}

impl<'a> Route<'a> {
    pub fn new(env: &'a Env, connect_timeout: Duration) -> Result<Self> {
        let proxy = env.first(&["https_proxy", "HTTPS_PROXY"])?;
        Ok(Self {
            connect_timeout,
            proxy,
            no_proxy: if proxy.is_some() { env.first(&["no_proxy", "NO_PROXY"])? } else { None },
            only_roots: env.first(&["SSL_CERT_FILE"])?,
            extra_roots: env.first(&["NODE_EXTRA_CA_CERTS"])?,
        })
    }

    fn settings(&self, url: &Url) -> Settings {
        let proxy = self.proxy.filter(|_| !is_loopback(url));
        let roots = || Roots { only: self.only_roots.map(str::to_owned), extra: self.extra_roots.map(str::to_owned) };
        Settings {
            connect_timeout: self.connect_timeout,
            proxy: proxy.map(|proxy| (proxy.to_owned(), self.no_proxy.unwrap_or_default().to_owned())),
            tls: (url.scheme() == "https").then(roots),
        }
    }
}

/// What makes one client differ from another.
#[derive(PartialEq, Eq)]
struct Settings {
    connect_timeout: Duration,
    /// The proxy, and the hosts that go around it.
    proxy: Option<(String, String)>,
    /// `None` for plain HTTP: loading the system's roots takes longer than the rest of a call.
    tls: Option<Roots>,
}

#[derive(PartialEq, Eq)]
struct Roots {
    only: Option<String>,
    extra: Option<String>,
}

#[derive(Default)]
pub(crate) struct Clients(Mutex<Vec<(Settings, Client)>>);

impl Clients {
    /// A request that is no tool's call, through the same proxies and CAs. It follows no redirect.
    pub(crate) fn errand(&self, method: Method, url: &Url, env: &Env) -> Result<RequestBuilder> {
        let client = self.for_url(url, &Route::new(env, ERRAND_CONNECT_TIMEOUT)?)?;
        Ok(client.request(method, url.clone()).header(USER_AGENT, crate::call::request::USER_AGENT))
    }

    /// For errands that need a client of their own.
    pub(crate) fn unbuilt(url: &Url, env: &Env) -> Result<ClientBuilder> {
        builder(&Route::new(env, ERRAND_CONNECT_TIMEOUT)?.settings(url))
    }

    pub(super) fn for_url(&self, url: &Url, route: &Route<'_>) -> Result<Client> {
        let settings = route.settings(url);
        let known = |clients: &[(Settings, Client)]| {
            clients.iter().find(|(own, _)| *own == settings).map(|(_, client)| client.clone())
        };
        if let Some(client) = known(&self.0.lock()) {
            return Ok(client);
        }
        let built = without_stalling(|| build(&settings))?;
        let mut clients = self.0.lock();
        if let Some(client) = known(&clients) {
            return Ok(client);
        }
        if clients.len() == MAX_CLIENTS {
            clients.remove(0);
        }
        clients.push((settings, built.clone()));
        Ok(built)
    }
}

fn builder(settings: &Settings) -> Result<ClientBuilder> {
    let mut builder = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .referer(false)
        .no_proxy()
        .connect_timeout(settings.connect_timeout)
        .http2_adaptive_window(true);
    if let Some((proxy, exceptions)) = &settings.proxy {
        let invalid = |_| Error::new(Category::Config, "HTTPS_PROXY is not a valid URL", "Set it to http://HOST:PORT.");
        builder = builder.proxy(Proxy::https(proxy).map_err(invalid)?.no_proxy(NoProxy::from_string(exceptions)));
    }
    Ok(match &settings.tls {
        None => builder.tls_certs_only([]),
        Some(Roots { only: None, extra }) => builder.tls_certs_merge(certificates(extra)?),
        Some(Roots { only, extra }) => builder.tls_certs_only([certificates(only)?, certificates(extra)?].concat()),
    })
}

fn build(settings: &Settings) -> Result<Client> {
    builder(settings)?.build().map_err(|error| {
        let next_step = "Install the system's CA certificates, or set SSL_CERT_FILE to a PEM file of them.";
        Error::new(Category::Config, format!("cannot set up TLS: {}", root_cause(error)), next_step)
    })
}

fn certificates(path: &Option<String>) -> Result<Vec<Certificate>> {
    let Some(path) = path else { return Ok(Vec::new()) };
    let invalid = |cause: String| {
        let next_step = "Point SSL_CERT_FILE and NODE_EXTRA_CA_CERTS at PEM files, or unset them.";
        Error::new(Category::Config, format!("cannot read certificates from {path}: {cause}"), next_step)
    };
    let pem = std::fs::read(path).map_err(|cause| invalid(cause.to_string()))?;
    Certificate::from_pem_bundle(&pem).map_err(|error| invalid(root_cause(error)))
}
