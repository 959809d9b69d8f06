//! Errors of the HTTP layer itself. A command that ran and failed is not one.

use axum::{
    Json,
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Query, Request},
    http::{StatusCode, header::WWW_AUTHENTICATE, request::Parts},
    response::{IntoResponse, Response},
};
use chaperone_approvals::DeskError;
use chaperone_audit::AuditError;
use serde::{Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

use crate::failure::{Exit, Failure};

#[derive(Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    /// Stable, for programs.
    code: &'static str,
    /// What went wrong, and what to do.
    detail: String,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, detail: impl ToString) -> Self {
        Self { status, code, detail: detail.to_string() }
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", detail)
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_request", detail)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(self)).into_response()
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        let status = match (failure.code, failure.exit) {
            ("too_many_sessions", _) => StatusCode::TOO_MANY_REQUESTS,
            ("not_found", _) => StatusCode::NOT_FOUND,
            ("profile_in_use" | "no_display", _) => StatusCode::CONFLICT,
            (_, Exit::BadCommand) => StatusCode::UNPROCESSABLE_ENTITY,
            (_, Exit::Refused) => StatusCode::FORBIDDEN,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, failure.code, failure)
    }
}

impl From<AuditError> for ApiError {
    fn from(error: AuditError) -> Self {
        Failure::from(error).into()
    }
}

impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        AuditError::from(error).into()
    }
}

impl From<askama::Error> for ApiError {
    fn from(error: askama::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error)
    }
}

impl From<DeskError> for ApiError {
    fn from(error: DeskError) -> Self {
        match error {
            DeskError::NotFound => Self::new(StatusCode::NOT_FOUND, "not_found", error),
            DeskError::Settled(_) => Self::new(StatusCode::CONFLICT, "already_settled", error),
            DeskError::NotRememberable => Self::invalid(error),
            _ => Failure::from(error).into(),
        }
    }
}

/// A JSON object, whatever its content type says. No body at all, or `null`, reads as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync + Send> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let bytes = read_body(request).await?;
        let json = match bytes.trim_ascii() {
            [] | b"null" => b"{}",
            object @ [b'{', ..] => object,
            _ => return Err(ApiError::invalid("the body must be a JSON object")),
        };
        Json::from_bytes(json)
            .map(|Json(value)| Self(value))
            .map_err(|rejection| ApiError::invalid(rejection.body_text()))
    }
}

pub async fn read_body(request: Request) -> Result<Bytes, ApiError> {
    Bytes::from_request(request, &()).await.map_err(|rejection| {
        ApiError::new(rejection.status(), "unreadable_body", "the body is cut short, or over the limit of 4 MiB")
    })
}

/// The query string, refused in the same way as a body.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(value)| Self(value))
            .map_err(|rejection| ApiError::invalid(rejection.body_text()))
    }
}
