//! What an export does about secrets.

use super::{CLAUDE, prompt, search};
use crate::harness::*;

#[test]
fn every_kind_of_secret_is_found_and_ordinary_text_is_left_alone() {
    let random = |len: usize| "aB3dE5gH7jK9mN2pQ4sT6vW8yZ1cF0xR".repeat(3)[..len].to_owned();
    let secrets = [
        ("aws_access_key_id", format!("AKIA{}", random(16).to_uppercase())),
        ("aws_secret_access_key", format!("aws_secret_access_key = {}", random(40))),
        ("gcp_service_account", format!("\"private_key_id\": \"{}\"", "ab12".repeat(10))),
        ("azure_storage_key", format!("AccountKey={}==", random(86))),
        ("openai_api_key", format!("sk-proj-{}", random(40))),
        ("anthropic_api_key", format!("sk-ant-api03-{}", random(40))),
        ("github_token", format!("ghp_{}", random(36))),
        ("github_fine_grained", format!("github_pat_{}", random(60))),
        ("stripe_secret_key", format!("sk_live_{}", random(24))),
        ("slack_token", format!("xoxb-{}", random(24))),
        ("slack_webhook", format!("https://hooks.slack.com/services/T0/B0/{}", random(24))),
        ("sendgrid_api_key", format!("SG.{}.{}", random(22), random(43))),
        ("twilio_api_key", format!("SK{}", "ab12".repeat(8))),
        (
            "private_key_pem",
            format!(
                "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
                random(64)
            ),
        ),
        ("database_url", format!("postgres://me:{}@db/x", random(9))),
        ("generic_password_assignment", format!("password = \"{}\"", random(9))),
        ("bearer_token", format!("Authorization: Bearer {}", random(30))),
        ("base64_high_entropy", format!("signing_key: {}", random(44))),
        ("jwt_token", format!("eyJ{0}.eyJ{0}.{0}", random(20))),
    ];
    let health = [
        ("ssn", "078-05-1120"),
        ("mrn", "MRN: 1234567"),
        ("dob", "DOB: 1970-01-02"),
        ("npi_dea_license", "NPI 1234567890"),
        ("health_plan_id", "member id: X12345678"),
        ("patient_name", "Patient: Test Person"),
        ("patient_phone", "patient phone: 555-010-0100"),
        ("fax_number", "fax: 555-010-0101"),
        ("vin", "VIN: 1HGCM82633A004352"),
        ("device_id", "implant serial: AB12345"),
        ("biometric_id", "fingerprint id: 998877"),
        ("phi_url", "https://example.com/patients/123"),
        ("medical_email", "patient email: t@example.com"),
        ("medical_age_90_plus", "a 93-year-old"),
    ];
    let ordinary = [
        "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        r#"key = "629d7abe-a6d5-4691-8383-78b7d1da383d""#,
        "let password = read_password(prompt)?;",
        "token: Option<String>",
        r#"secret = os.environ["SECRET"]"#,
        "password=$DB_PASSWORD",
        "postgres://user:${PASS}@db/x",
        "task-runner-configuration-for-the-build",
    ]
    .join("\n");
    let home = Home::new();
    home.write(
        CLAUDE,
        secrets
            .iter()
            .map(|(_, text)| text.as_str())
            .chain(health.map(|(_, text)| text))
            .chain([ordinary.as_str()])
            .map(prompt)
            .collect::<String>(),
    );
    let export = |settings: &str, code| {
        home.write("state/config.toml", format!("capture.outside = true\n{settings}"));
        let errors = home
            .exits(code, &["export", search(&home, "")[0]["id"].as_str().unwrap(), "-o", "out.md"]);
        (errors, home.file("project/out.md"))
    };
    let (errors, text) = export("secrets.mode = 'block'", 1);
    assert_has(&errors, "github_token in message 7");
    assert_eq!(text, "");

    let (errors, text) = export("secrets.mode = 'warn'", 0);
    assert_has(&errors, "left it in");
    assert_has(&text, &secrets[6].1);
    assert!(!errors.contains("ssn"), "{errors}");

    let (errors, text) = export("secrets.health = true", 0);
    for (index, kind) in
        secrets.iter().map(|(kind, _)| kind).chain(health.iter().map(|(kind, _)| kind)).enumerate()
    {
        assert_has(&errors, &format!("{kind} in message {},", index + 1));
    }
    assert!(!text.to_lowercase().contains("ab3de5"), "{text}");
    assert!(!errors.contains("message 34"), "{errors}");
    for line in ordinary.lines() {
        assert_has(&text, line);
    }
}
