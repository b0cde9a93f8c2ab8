//! What our HTTP clients have in common: whom they trust, and how long they are asked to wait.

use std::time::Duration;

use anyhow::{Result, bail};
use ureq::http::HeaderMap;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::Url;

/// Reads no certificate for plain HTTP.
pub fn tls_for(url: &Url) -> Result<TlsConfig> {
    let roots = if url.scheme() == "https" { trusted_roots()? } else { RootCerts::WebPki };
    Ok(TlsConfig::builder().root_certs(roots).build())
}

/// The authorities in `SSL_CERT_FILE` and `SSL_CERT_DIR`, else the system's. A system that has
/// none gets those that are built in.
fn trusted_roots() -> Result<RootCerts> {
    let found = rustls_native_certs::load_native_certs();
    if !found.certs.is_empty() {
        return Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into());
    }
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR"] {
        if let Some(path) = std::env::var(name).ok().filter(|path| !path.trim().is_empty()) {
            let cause = found.errors.first().map_or("none is in PEM".into(), ToString::to_string);
            bail!("cannot read a certificate from {path}, which {name} names: {cause}");
        }
    }
    Ok(RootCerts::WebPki)
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// `Retry-After` is in seconds, or a date. `retry-after-ms` is more exact.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        let time = parser.parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some(jiff::Timestamp::now().duration_until(time).as_secs_f64())
    };
    let exact = number("retry-after-ms").map(|millis| millis / 1000.0);
    let seconds = exact.or_else(|| number("retry-after")).or_else(until_date)?;
    Duration::try_from_secs_f64(seconds).ok().filter(|wait| !wait.is_zero())
}

#[cfg(test)]
mod tests {
    use ureq::http::{HeaderName, HeaderValue};

    use super::*;

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |pairs: &[(&'static str, &'static str)]| {
            let header =
                |&(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
            retry_after(&pairs.iter().map(header).collect()).map(|wait| wait.as_millis())
        };
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
        assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]) > Some(1 << 30));
        for useless in ["0", "-1", "NaN", "soon", "Sat, 01 Jan 2000 00:00:00 GMT"] {
            assert_eq!(wait(&[("retry-after", useless)]), None, "{useless}");
        }
    }
}
