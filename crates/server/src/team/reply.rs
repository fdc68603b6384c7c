//! Answers and refusals as HTTP.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use swytchcode_kernel::{Category, Error};

/// What a handler comes to.
pub type Reply = Result<Response, Refusal>;

/// An error, and the status that it is sent with.
pub struct Refusal(pub StatusCode, pub Error);

pub fn json(value: &impl Serialize) -> Reply {
    Ok(json_text(serde_json::to_string(value).map_err(Error::internal)?))
}

pub fn json_text(json: String) -> Response {
    ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], json).into_response()
}

impl Refusal {
    pub fn new(status: StatusCode, category: Category, cause: impl Into<String>, next_step: &str) -> Self {
        Self(status, Error::new(category, cause, next_step))
    }

    /// For what was not begun, and may be asked for again.
    pub fn for_now(status: StatusCode, category: Category, cause: impl Into<String>) -> Self {
        Self(status, Error::new(category, cause, "Nothing was sent. Try again in a moment.").retryable(true))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.category() {
            Category::Validation => StatusCode::BAD_REQUEST,
            Category::NotFound => StatusCode::NOT_FOUND,
            Category::PolicyDenied | Category::PolicyError | Category::DefinitionChanged => StatusCode::FORBIDDEN,
            Category::ApprovalRequired => StatusCode::PRECONDITION_REQUIRED,
            Category::RateLimit => StatusCode::TOO_MANY_REQUESTS,
            // 401 speaks of the server's own token. And clients repeat a 5xx, which would repeat a write in doubt.
            Category::Auth | Category::TenantNotConnected | Category::OutcomeUnknown | Category::Provider => {
                StatusCode::FAILED_DEPENDENCY
            }
            Category::Network => StatusCode::BAD_GATEWAY,
            Category::Config | Category::BaseUrlNotSet | Category::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        let mut response = (status, json_text(serde_json::json!(error.report()).to_string())).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
