//! The schemas for hosted models, and the workflows for CI.

mod schemas;
mod workflows;

use crate::harness::*;
use crate::sandbox::tools;

/// Runs a program of the Python environment that has the validators, and returns its output.
#[track_caller]
fn validator(home: &Home, program: &str, args: &[&str]) -> String {
    let output = home.tool(&format!("{}/validators/bin/{program}", tools())).args(args).finish();
    let printed = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{}", printed.concat());
    printed[0].clone()
}
