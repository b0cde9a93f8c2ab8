//! What secrets and health data look like, each as its kind and a regular expression.

/// Where a pattern has a group, only that is the secret. The more particular kinds come first.
pub const SECRETS: [(&str, &str); 19] = [
    (
        "private_key_pem",
        concat!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----",
            r"(?:(?s:.){0,8000}?-----END [A-Z ]*-----|[\sA-Za-z0-9+/=\\]*)",
        ),
    ),
    ("gcp_service_account", r#""private_key_id"\s*:\s*"([0-9a-f]{40})"|\b(AIza[0-9A-Za-z_-]{35})"#),
    ("aws_access_key_id", r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    (
        "aws_secret_access_key",
        concat!(
            r"(?i)(?:aws[a-z_ .-]{0,12}secret|secret[_ -]?access[_ -]?key)[a-z_]{0,12}",
            r#"["']?\s*[=:]\s*["']?([A-Za-z0-9/+]{40})"#,
        ),
    ),
    ("azure_storage_key", r"(?i)AccountKey=([A-Za-z0-9+/]{40,}={0,2})"),
    ("anthropic_api_key", r"\bsk-ant-[A-Za-z0-9_-]{20,}"),
    ("openai_api_key", r"\bsk-(?:(?:proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{20,})"),
    ("github_token", r"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    ("github_fine_grained", r"\bgithub_pat_[A-Za-z0-9_]{22,}"),
    ("stripe_secret_key", r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("slack_token", r"\bxox[abprs]-[A-Za-z0-9-]{10,}"),
    ("slack_webhook", r"https://hooks\.slack\.com/[a-z]+/[A-Za-z0-9/_-]{20,}"),
    ("sendgrid_api_key", r"\bSG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}"),
    ("twilio_api_key", r"\bSK[0-9a-fA-F]{32}\b"),
    ("jwt_token", r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"),
    ("database_url", r"\b[a-z][a-z0-9+]{1,20}://[^\s:/@]*:([^\s/@$<{*][^\s/]{2,})@"),
    ("bearer_token", r"(?i)\bbearer\s+([A-Za-z0-9._~+/-]{20,}=*)"),
    (
        "generic_password_assignment",
        concat!(
            r#"(?im)(?:password|passwd|secret|api_?key|token)["']?\s*(?::=|=>|[=:])\s*"#,
            r#"["']([^\s"'$<{\[][^\s"']{5,})["']"#,
            r"|(?:password|passwd|secret|secret_key|api_key|token)(?:=|: )",
            r#"([^\s"'$<{\[(][^\s"'(\[<;,]{5,})(?:\s|$)"#,
        ),
    ),
    (
        "base64_high_entropy",
        concat!(
            r#"(?i)(?:key|secret|token|credential|auth)[a-z_]{0,12}["']?\s*[=:]\s*["']?"#,
            r"([A-Za-z0-9+/_-]{32,}={0,2})",
        ),
    ),
];

pub const HEALTH: [(&str, &str); 14] = [
    ("ssn", r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b"),
    ("mrn", r"(?i)\b(?:mrn|medical record (?:number|no\.?|#))[\s:=#]+([a-z]{0,3}-?[0-9]{5,12})"),
    (
        "dob",
        r"(?i)\b(?:dob|date of birth|birth ?date)[\s:=]+([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4})",
    ),
    (
        "npi_dea_license",
        r"(?i)\b(?:npi|dea|medical licen[sc]e)(?: number)?[\s:=#]+([a-z]{0,2}[0-9]{6,10})",
    ),
    (
        "health_plan_id",
        concat!(
            r"(?i)\b(?:health plan|member|policy|insurance|beneficiary)[ _](?:id|number)[\s:=#]+",
            r"([a-z]{0,4}-?[0-9][a-z0-9-]{5,})",
        ),
    ),
    (
        "patient_name",
        r#"(?i:\bpatient(?:[ _]name)?)"?\s*[:=]\s*"?([A-Z][a-z]+(?: [A-Z][a-z.]*){1,2})"#,
    ),
    (
        "patient_phone",
        r"(?i)\bpatient[^\n]{0,30}?(?:phone|tel|mobile)[\s:=#]+([+(0-9][0-9 ().-]{7,}[0-9])",
    ),
    ("fax_number", r"(?i)\bfax(?: number)?[\s:=#]+([+(0-9][0-9 ().-]{7,}[0-9])"),
    ("vin", r"(?i:\bvin)[\s:=#]+([A-HJ-NPR-Z0-9]{17})\b"),
    (
        "device_id",
        concat!(
            r"(?i)\b(?:udi|(?:device|implant|pacemaker)[ _](?:id|serial)(?: number)?)[\s:=#]+",
            r"([a-z-]{0,6}[0-9][a-z0-9-]{4,})",
        ),
    ),
    (
        "biometric_id",
        concat!(
            r"(?i)\b(?:biometric|fingerprint|retina|iris|voiceprint)",
            r"[ _](?:id|scan|template)[\s:=#]+",
            r"([a-z-]{0,6}[0-9][a-z0-9-]{4,})",
        ),
    ),
    ("phi_url", r"(?i)https?://[^\s]*\b(?:patients?|mrn)[/=][a-z-]{0,4}[0-9][^\s]*"),
    ("medical_email", r"(?i)\bpatient[^\n]{0,30}?\b([a-z0-9._+-]+@[a-z0-9.-]+\.[a-z]{2,})"),
    (
        "medical_age_90_plus",
        concat!(
            r"(?i)\b(?:patient[^\n]{0,30}?\baged?[\s:=]+(9[0-9]|1[01][0-9])\b",
            r"|(9[0-9]|1[01][0-9])[ -]years?[ -]old)",
        ),
    ),
];
