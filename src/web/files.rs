//! The page's files, which are inside the binary.

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use flate2::write::GzEncoder;
use include_dir::{Dir, include_dir};

use crate::base::ids::sha256;

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/web");
const INDEX: &str = "index.html";
/// In the index, it stands for [`Files::build`].
const BUILD_MARK: &str = "{{build}}";
const BUILD_DIGITS: usize = 16;
const TYPES: [(&str, &str); 6] = [
    (".html", "text/html; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".svg", "image/svg+xml"),
    (".png", "image/png"),
    (".webmanifest", "application/manifest+json"),
];

struct File {
    media_type: &'static str,
    plain: Bytes,
    gzipped: Bytes,
}

pub struct Files {
    /// Differs whenever any file does. A page that has another loads itself again.
    pub build: String,
    by_path: HashMap<String, File>,
}

impl Files {
    pub fn load() -> Result<Files> {
        let all = Vec::from_iter(PAGE.files().map(|file| file.contents()));
        let build = sha256(&all.concat())[..BUILD_DIGITS].to_owned();
        let mut by_path = HashMap::new();
        for file in PAGE.files() {
            let name = file.path().to_string_lossy();
            // The others serve the type checker.
            let Some((_, media_type)) = TYPES.iter().find(|(end, _)| name.ends_with(end)) else {
                continue;
            };
            let mut path = format!("/{name}");
            let mut plain = Bytes::from_static(file.contents());
            if name == INDEX {
                path = "/".into();
                plain = file.contents_utf8().context(INDEX)?.replace(BUILD_MARK, &build).into();
            }
            let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::default());
            packer.write_all(&plain)?;
            by_path.insert(path, File { media_type, plain, gzipped: packer.finish()?.into() });
        }
        Ok(Files { build, by_path })
    }

    pub fn reply(&self, path: &str, asked: &HeaderMap) -> Response {
        let Some(file) = self.by_path.get(path) else {
            return (StatusCode::NOT_FOUND, "There is no such page.").into_response();
        };
        let tag = format!("W/\"{}\"", self.build);
        let has = |name, part: &str| {
            asked
                .get(name)
                .and_then(|value| value.to_str().ok())
                .is_some_and(|it| it.contains(part))
        };
        let headers = [
            (header::CONTENT_TYPE, file.media_type),
            (header::CACHE_CONTROL, "no-cache"),
            (header::VARY, "accept-encoding"),
            (header::ETAG, &tag),
        ];
        if has(header::IF_NONE_MATCH, &tag) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else if has(header::ACCEPT_ENCODING, "gzip") {
            (headers, [(header::CONTENT_ENCODING, "gzip")], file.gzipped.clone()).into_response()
        } else {
            (headers, file.plain.clone()).into_response()
        }
    }
}
