//! Steps 4 and 5: from arguments to what would be done. Later steps judge that, never how the arguments were spelled.

use std::sync::Arc;

use serde_json::json;
use swytchcode_json::{Json, sha256_hex};

use super::function::{self, Invocation};
use super::request::{self, Request};
use super::trail::Trail;
use super::values::Values;
use super::workflow::{self, Plan};
use super::{Abort, Context, arguments, credential};
use crate::Result;
use crate::secrets::gather_texts;
use crate::tool::{Callable, Tool};

pub(super) enum Action {
    Send(Box<Request>, Arc<Tool>),
    Run(Invocation),
    Perform(Box<Plan>),
}

pub(super) async fn build(
    tool: &Callable,
    context: &Context<'_>,
    trail: &mut Trail<'_>,
    abort: Abort<'_>,
) -> Result<Action> {
    let Context { call, project, .. } = context;
    let layers = arguments::read_layers(tool, call)?;
    if call.options.is_models_own() {
        // First, so that no secret gets into a fault's words or a record's path.
        let mut texts: Vec<&str> = layers.iter().flat_map(|layer| layer.keys().map(String::as_str)).collect();
        layers.iter().flat_map(|layer| layer.values()).for_each(|value| gather_texts(value, &mut texts));
        arguments::refuse_secrets(&texts, tool, context).await?;
    }
    Ok(match tool {
        Callable::Method(tool) => {
            let request = request::build(arguments::check(tool, layers, call)?, project, tool, call)?;
            trail.note_request(&request);
            Action::Send(request, tool.clone())
        }
        Callable::Workflow(own) => {
            Action::Perform(Box::pin(workflow::prepare(own, layers, context, trail)).await?.into())
        }
        Callable::Function(own) => Action::Run(Box::pin(function::prepare(own, layers, context, trail, abort)).await?),
    })
}

impl Action {
    pub fn values(&self) -> &Values {
        match self {
            Self::Send(request, _) => &request.values,
            Self::Run(invocation) => &invocation.values,
            Self::Perform(plan) => &plan.values,
        }
    }

    /// Whether the value of a field with this name must not be shown or stored.
    pub fn hides(&self, name: &str) -> bool {
        match self {
            Self::Send(request, _) => request.secrets.hides(name),
            Self::Run(_) => false,
            Self::Perform(plan) => plan.hides(name),
        }
    }

    /// Whether its caller passed such a value.
    pub fn holds_secret(&self) -> bool {
        self.values().has_field(&|name| self.hides(name))
            || matches!(self, Self::Perform(plan) if plan.has_own_headers())
    }

    /// `{method, url, headers, body}`, with no secret.
    pub fn shown(&self) -> Json {
        match self {
            Self::Send(request, _) => request.shown(),
            Self::Run(invocation) => invocation.shown(),
            Self::Perform(plan) => plan.shown(),
        }
    }

    /// What a dry run answers with.
    pub async fn preview(self, context: &Context<'_>) -> Result<Json> {
        match self {
            Self::Send(request, tool) => Ok(credential::preview(request, &tool, context).await?.shown()),
            other => Ok(other.shown()),
        }
    }

    /// Equal for the same logical action of the same tool, tenant and mode, and for no other.
    pub fn fingerprint(&self, tool: &Callable, context: &Context<'_>) -> Result<String> {
        let action = match self {
            Self::Send(request, tool) => request.fingerprint(tool)?,
            Self::Run(invocation) => invocation.fingerprint(),
            Self::Perform(plan) => plan.fingerprint(),
        };
        Ok(sha256_hex(json!([tool.id(), context.tenant(), context.project.settings.mode, action]).to_string()))
    }
}
