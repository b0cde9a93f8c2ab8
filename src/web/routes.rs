//! The three things that can be asked for: a file, a token for a code, and the WebSocket.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use serde::Deserialize;
use serde_json::{Value, json};

use super::listen::Place;
use super::protocol::{Code, Failure};
use super::{Gateway, connection, guard};
use crate::api;

const MAX_BODY: usize = 1 << 10;
const MAX_MESSAGE: usize = 256 << 10;
const READ_BUFFER: usize = 4 << 10;

#[derive(Deserialize)]
struct Redemption {
    code: String,
    #[serde(default)]
    name: String,
}

pub fn router(gateway: Arc<Gateway>) -> Router {
    Router::new()
        .route("/redeem", post(redeem))
        .route("/ws", get(upgrade))
        .fallback(get(file))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .layer(middleware::from_fn_with_state(gateway.clone(), guard::guard))
        .with_state(gateway)
}

async fn file(State(gateway): State<Arc<Gateway>>, uri: Uri, headers: HeaderMap) -> Response {
    gateway.files.reply(uri.path(), &headers)
}

async fn redeem(State(gateway): State<Arc<Gateway>>, Json(wanted): Json<Redemption>) -> Response {
    let (status, body) = match trade(&gateway, wanted).await {
        Ok(body) => (StatusCode::OK, body),
        Err(failure) => {
            let status = match failure.code {
                Code::NoAccess => StatusCode::FORBIDDEN,
                Code::Limit => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::SERVICE_UNAVAILABLE,
            };
            (status, failure.to_json())
        }
    };
    (status, [(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}

async fn trade(gateway: &Gateway, Redemption { code, name }: Redemption) -> Result<Value, Failure> {
    let mut client = api::client_at(&gateway.socket).await.map_err(|_| Failure::server_away())?;
    let redeemed = client.redeem_code(api::RedeemRequest { code, name }).await?.into_inner();
    Ok(json!({ "token": redeemed.token, "grant": redeemed.grant.map(|grant| grant.to_json()) }))
}

async fn upgrade(
    State(gateway): State<Arc<Gateway>>,
    Extension(place): Extension<Place>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .max_message_size(MAX_MESSAGE)
        .max_frame_size(MAX_MESSAGE)
        .read_buffer_size(READ_BUFFER)
        .write_buffer_size(0)
        .on_upgrade(async move |socket| {
            let _place = place;
            connection::serve(gateway, socket).await;
        })
}
