//! The part of an error that a client can act on.

use prost::Message;
use tonic::Status;
use tonic::metadata::MetadataValue;

use super::ErrorDetail;
use super::error_detail::Kind;

const HEADER: &str = "agents-error-bin";

pub fn with_detail(mut status: Status, kind: Kind) -> Status {
    let bytes = ErrorDetail { kind: Some(kind) }.encode_to_vec();
    status.metadata_mut().insert_bin(HEADER, MetadataValue::from_bytes(&bytes));
    status
}

/// `None` if the error has no detail, or one that this version does not know.
pub fn detail_of(status: &Status) -> Option<Kind> {
    let bytes = status.metadata().get_bin(HEADER)?.to_bytes().ok()?;
    ErrorDetail::decode(bytes).ok()?.kind
}
