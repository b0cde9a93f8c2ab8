//! The direction of imports between the folders of `src/`.

use std::path::Path;

use regex::Regex;

/// A folder imports only from the rows below its own.
const ROWS: [&[&str]; 13] = [
    &["cli"],
    FRONT_ENDS,
    &["server"],
    &["api"],
    &["engine"],
    &["team"],
    &["agent"],
    &["conversation"],
    &["repo"],
    &["sandbox", "terminal", "keeper"],
    &["config"],
    &["platform"],
    &["base"],
];
const FRONT_ENDS: &[&str] = &["ui", "mcp", "web", "chat"];
const FRONT_ENDS_MAY_USE: [&str; 5] = ["api", "terminal", "config", "platform", "base"];
const API_MAY_USE: [&str; 4] = ["terminal", "config", "platform", "base"];

/// The files directly in `src/`.
const CRATE_ROOTS: [&str; 2] = ["lib.rs", "main.rs"];
/// Stands for a glob or an alias of the crate's root, behind which any folder could be used.
const WHOLE_CRATE: &str = "*";

fn row_of(folder: &str) -> Option<usize> {
    ROWS.iter().position(|row| row.contains(&folder))
}

fn may_import(from: &str, to: &str) -> bool {
    if from == to {
        true
    } else if FRONT_ENDS.contains(&from) {
        FRONT_ENDS_MAY_USE.contains(&to)
    } else if from == "api" {
        API_MAY_USE.contains(&to)
    } else {
        matches!((row_of(from), row_of(to)), (Some(from), Some(to)) if from < to)
    }
}

/// What is wrong with one file, whose path is relative to `src/`.
fn violations(path: &str, source: &str) -> Vec<String> {
    let Some((folder, _)) = path.split_once('/') else {
        let is_root = CRATE_ROOTS.contains(&path);
        return if is_root { Vec::new() } else { vec![format!("{path} is in no folder")] };
    };
    if row_of(folder).is_none() {
        return vec![format!("{path}: the table has no row for {folder}")];
    }
    let tokens = tokens(source);
    let mut found = Vec::new();
    for name in names_at_crate_root(&tokens, module_depth(path)) {
        // Any folder may use the constants of `lib.rs`.
        let is_constant = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        if !is_constant && !may_import(folder, name) {
            found.push(format!("{path}: {folder} may not import {name}"));
        }
    }
    if folder == "engine" && tokens.iter().any(|token| token.starts_with("tonic")) {
        found.push(format!("{path}: engine may not import tonic"));
    }
    found
}

/// How many `super`s lead from a file to the crate's root.
fn module_depth(path: &str) -> usize {
    path.trim_end_matches("/mod.rs").split('/').count()
}

/// Words, `::` and single marks, without comments and literals.
fn tokens(source: &str) -> Vec<&str> {
    static TOKEN: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        let kinds = [
            r"//[^\n]*",
            r"/\*.*?\*/",
            r##"[bc]?r#*""##,
            r#""(?:\\.|[^"\\])*""#,
            r"'(?:\\.[^']*|[^'\\])'",
            r"\w+|::|\S",
        ];
        Regex::new(&format!("(?s){}", kinds.join("|"))).unwrap()
    });
    let mut found = Vec::new();
    let mut rest = source;
    while let Some(token) = TOKEN.find(rest) {
        rest = &rest[token.end()..];
        let token = token.as_str();
        if token.starts_with(['b', 'c', 'r']) && token.ends_with('"') {
            let end = format!("\"{}", "#".repeat(token.matches('#').count()));
            rest = rest.split_once(&end).expect("the end of a raw string").1;
        } else if token.starts_with("\"crate::") || token.starts_with("\"super::") {
            // Serde's attributes hold their paths in strings.
            found.extend(tokens(token.trim_matches('"')));
        } else if !token.starts_with(['"', '\'', '/']) {
            found.push(token);
        }
    }
    found
}

/// The first name after the crate's root, for every path that leads through the root.
fn names_at_crate_root<'a>(tokens: &[&'a str], file_depth: usize) -> Vec<&'a str> {
    let mut names = Vec::new();
    // For each open brace, whether it began an inline module.
    let mut braces: Vec<bool> = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        match tokens[at..] {
            ["pub", "(", _, ")", ..] => at += 4,
            ["mod", _, "{", ..] => {
                braces.push(true);
                at += 3;
            }
            ["{", ..] => {
                braces.push(false);
                at += 1;
            }
            ["}", ..] => {
                braces.pop();
                at += 1;
            }
            ["crate" | "super", "::" | "as", ..] => {
                let inline_modules = braces.iter().filter(|is_module| **is_module).count();
                at += follow_path(&tokens[at..], file_depth + inline_modules, &mut names);
            }
            _ => at += 1,
        }
    }
    names
}

/// Follows the path or group that `tokens` begin with, from a module `depth` below the root.
/// Returns how many tokens it has read.
fn follow_path<'a>(tokens: &[&'a str], depth: usize, names: &mut Vec<&'a str>) -> usize {
    match *tokens {
        [step @ ("crate" | "super" | "self"), next, ..] => {
            let depth = match step {
                "crate" => 0,
                "super" => depth.saturating_sub(1),
                _ => depth,
            };
            if next == "::" {
                return 2 + follow_path(&tokens[2..], depth, names);
            }
            if depth == 0 {
                names.push(WHOLE_CRATE);
            }
            1
        }
        ["{", ..] => follow_group(tokens, depth, names),
        [name, ..] if depth == 0 => {
            names.push(name);
            1
        }
        _ => 0,
    }
}

fn follow_group<'a>(tokens: &[&'a str], depth: usize, names: &mut Vec<&'a str>) -> usize {
    let mut open_braces = 0;
    for (at, &token) in tokens.iter().enumerate() {
        match token {
            "{" => open_braces += 1,
            "}" => open_braces -= 1,
            _ => {}
        }
        if open_braces == 0 {
            return at + 1;
        }
        if open_braces == 1 && matches!(token, "{" | ",") && tokens[at + 1] != "}" {
            follow_path(&tokens[at + 1..], depth, names);
        }
    }
    tokens.len()
}

#[test]
fn every_folder_imports_only_from_below() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&src).sort_by_file_name() {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|extension| extension == "rs") {
            let path = file.strip_prefix(&src).unwrap().to_str().unwrap();
            found.extend(violations(path, &std::fs::read_to_string(&file).unwrap()));
        }
    }
    found.dedup();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn no_pair_of_folders_may_import_upwards_or_sideways() {
    let folders = ROWS.concat();
    for from in &folders {
        for to in folders.iter().filter(|to| *to != from && row_of(to) <= row_of(from)) {
            let found = violations(&format!("{from}/a.rs"), &format!("use crate::{to}::Thing;"));
            assert_eq!(found, [format!("{from}/a.rs: {from} may not import {to}")]);
        }
    }
}

#[test]
fn each_kind_of_wrong_import_is_caught() {
    let cases = [
        ("repo/a.rs", "fn f() { let x = g(crate::engine::run()); }", "engine"),
        ("repo/a.rs", "macro_rules! m { () => { $crate::engine::run() } }", "engine"),
        ("repo/a.rs", r#"#[serde(with = "crate::engine::ids")] struct A;"#, "engine"),
        ("repo/a.rs", "use crate::{base, engine};", "engine"),
        ("repo/a.rs", "use crate::{\n  base::{clock, text},\n  engine::Thing,\n};", "engine"),
        ("repo/mod.rs", "use super::engine;", "engine"),
        ("repo/a.rs", "use super::super::engine;", "engine"),
        ("repo/a.rs", "use self::super::super::{base, engine};", "engine"),
        ("repo/a.rs", "use super::{git, super::engine};", "engine"),
        ("repo/b/a.rs", "fn f() { super::super::super::engine::run() }", "engine"),
        ("repo/mod.rs", "mod tests { use super::super::engine; }", "engine"),
        ("repo/mod.rs", "mod tests { fn f() {} } use super::engine;", "engine"),
        ("repo/a.rs", r#"const A: (char, &str) = ('"', r"\"); use crate::engine;"#, "engine"),
        ("repo/a.rs", r#"fn f<'a>(_: &'a str) -> crate::engine::A<'a> { "//" }"#, "engine"),
        ("repo/a.rs", "use crate::*;", WHOLE_CRATE),
        ("repo/a.rs", "use crate as root;", WHOLE_CRATE),
        ("repo/a.rs", "use crate::{self as root};", WHOLE_CRATE),
        ("repo/mod.rs", "use super::*;", WHOLE_CRATE),
        ("repo/a.rs", "use crate::unlisted;", "unlisted"),
        ("ui/a.rs", "use crate::engine;", "engine"),
        ("mcp/a.rs", "use crate::keeper;", "keeper"),
        ("api/a.rs", "use crate::repo;", "repo"),
        ("api/a.rs", "use crate::sandbox;", "sandbox"),
        ("engine/a.rs", "use crate::api::Session;", "api"),
        ("engine/a.rs", "fn f() -> tonic::Status {}", "tonic"),
    ];
    for (path, source, name) in cases {
        let (folder, _) = path.split_once('/').unwrap();
        let expected = format!("{path}: {folder} may not import {name}");
        assert_eq!(violations(path, source), [expected], "{source}");
    }
    assert_eq!(violations("new/mod.rs", ""), ["new/mod.rs: the table has no row for new"]);
    assert_eq!(violations("loose.rs", ""), ["loose.rs is in no folder"]);
}

#[test]
fn what_is_no_wrong_import_passes() {
    let cases = [
        ("cli/mod.rs", "use crate::{api, server, ui::Start, VERSION};"),
        ("ui/a.rs", "use crate::{api, base, config, platform, terminal, ui};"),
        ("server/a.rs", "use crate::{api, engine}; use tonic::Status;"),
        ("repo/a.rs", "use super::engine; use super::super::base;"),
        ("repo/mod.rs", "pub(super) fn f() {} pub(crate) mod tests { use super::*; }"),
        ("repo/a.rs", "// crate::engine\n/* crate::engine */ const A: &str = \"a crate::engine\";"),
        ("repo/a.rs", r##"const A: &str = r#"a " crate::engine"#;"##),
        ("engine/a.rs", "/// Unlike tonic's.\nstruct A;"),
    ];
    for (path, source) in cases {
        assert_eq!(violations(path, source), [""; 0], "{source}");
    }
}
