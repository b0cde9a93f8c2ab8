//! What a client can tell from a failed call, and what it says to the user. It acts on an error's
//! code and detail, never on its wording.

use prost::Message;
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use super::error_detail::Kind;
use super::{ErrorDetail, ServerInfo};

const DETAIL_HEADER: &str = "agents-error-bin";
const UPGRADE_ADVICE: &str = "`agents server upgrade` replaces it while sessions run on";

pub fn with_detail(mut status: Status, kind: Kind) -> Status {
    let bytes = ErrorDetail { kind: Some(kind) }.encode_to_vec();
    status.metadata_mut().insert_bin(DETAIL_HEADER, MetadataValue::from_bytes(&bytes));
    status
}

/// `None` if the error has no detail, or one that this version does not know.
pub fn detail_of(status: &Status) -> Option<Kind> {
    let bytes = status.metadata().get_bin(DETAIL_HEADER)?.to_bytes().ok()?;
    ErrorDetail::decode(bytes).ok()?.kind
}

/// Whether a call failed because the server went away, and not because it refused.
pub fn is_link_failure(status: &Status) -> bool {
    std::error::Error::source(status).is_some()
        || matches!(status.code(), Code::Unavailable | Code::Cancelled)
}

/// A status that the server itself sent has no source, unlike one for a broken link.
pub fn was_declined_by_leaving_server(status: &Status) -> bool {
    status.code() == Code::Unavailable && std::error::Error::source(status).is_none()
}

/// A failed call in words for the user.
pub fn explain_failure(status: &Status) -> String {
    if was_declined_by_leaving_server(status) {
        "the server is leaving; try again".into()
    } else if is_link_failure(status) {
        "the link to the server was lost; try again".into()
    } else if status.code() == Code::Unimplemented {
        format!("the server is too old for this; {UPGRADE_ADVICE}")
    } else {
        status.message().into()
    }
}

impl ServerInfo {
    /// What to tell the user if the server is not the program that they have installed.
    pub fn upgrade_notice(&self) -> Option<String> {
        let problem = if self.version != crate::VERSION {
            format!("the server is version {} and this is {}", self.version, crate::VERSION)
        } else if self.outdated {
            "another build was installed since the server started".into()
        } else {
            return None;
        };
        Some(format!("{problem}; {UPGRADE_ADVICE}"))
    }
}
