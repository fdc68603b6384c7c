//! Requests to an authorization server.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder};
use swytchcode_credentials::oauth::{Endpoint, Form};

use super::secure_url;
use crate::{Downloads, Env, Kernel, Result};

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 1 << 20;

struct ServerUrl {
    host: String,
    blank: RequestBuilder,
}

impl Kernel {
    /// Refuses a URL that is neither HTTPS nor on this machine.
    pub(crate) fn oauth_endpoint(&self, url: &str, env: &Env) -> Result<Box<dyn Endpoint>> {
        let url = secure_url("a URL of the authorization server", url)?;
        let blank = self.clients.errand(Method::GET, &url, env)?.header(ACCEPT, "application/json").timeout(TIMEOUT);
        Ok(Box::new(ServerUrl { host: url.authority().to_owned(), blank }))
    }
}

impl ServerUrl {
    async fn exchange(&self, form: Option<Form>) -> Result<(u16, Vec<u8>), String> {
        let mut builder = self.blank.try_clone().ok_or("the request cannot be built")?;
        let method = form.as_ref().map_or(Method::GET, |form| form.method.clone());
        if let Some(Form { content_type, authorization, body, .. }) = form {
            builder = builder.header(CONTENT_TYPE, content_type).body(body);
            builder = authorization.into_iter().fold(builder, |builder, value| builder.header(AUTHORIZATION, value));
        }
        let (client, request) = builder.build_split();
        let mut request = request.map_err(Downloads::cause_of)?;
        *request.method_mut() = method;
        let mut reply = client.execute(request).await.map_err(Downloads::cause_of)?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(Downloads::cause_of)? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(format!("its reply is larger than the limit of {} MiB", MAX_REPLY_BYTES >> 20));
            }
        }
        Ok((reply.status().as_u16(), body))
    }
}

impl Endpoint for ServerUrl {
    fn host(&self) -> &str {
        &self.host
    }

    fn send(&self, form: Option<Form>) -> BoxFuture<'_, Result<(u16, Vec<u8>), String>> {
        self.exchange(form).boxed()
    }
}
