//! The lines by which each runner reports. A line means what the first entry that matches says.

use super::signs::Meaning::{self, Failed, NeverRan, Passed, Trouble};
use crate::conversation::judge::checks::Checks;

const COMPILE_OR_LINT: Checks = Checks::COMPILE.and(Checks::LINT);
const GIT: Checks = Checks::COMMIT.and(Checks::PUSH);

pub const SIGNS: &[(Meaning, Checks, &[&str])] = &[
    (NeverRan, Checks::NONE, NOT_FOUND),
    (Failed, Checks::TEST, TESTS_FAILED),
    (Failed, Checks::TYPES.and(Checks::BUILD), TYPES_FAILED),
    (Failed, Checks::LINT, LINT_FAILED),
    (Failed, Checks::STYLE, FORMAT_FAILED),
    (Failed, Checks::BUILD, BUILD_FAILED),
    (Failed, COMPILE_OR_LINT, DIAGNOSTICS),
    (Failed, Checks::COMMIT, COMMIT_FAILED),
    (Failed, Checks::PUSH, PUSH_FAILED),
    (Failed, Checks::INSTALL, INSTALL_FAILED),
    (Failed, Checks::NONE, WRAPPER_FAILED),
    (Passed, Checks::LINT, LINT_PASSED),
    (Passed, Checks::TEST, TESTS_PASSED),
    (Passed, Checks::TYPES, &[r"^Success: no issues found", r"^0 errors, \d+ warnings?"]),
    (Passed, Checks::COMMIT, &[r"^\[[^\]]+ [0-9a-f]{7,}\] "]),
    (Passed, Checks::PUSH, PUSH_PASSED),
    (Passed, Checks::INSTALL, INSTALL_PASSED),
    (Passed, Checks::CODE, &[r"^(\[INFO\] )?BUILD SUCCESS"]),
    (Passed, Checks::STATIC, BUILD_PASSED),
    (Trouble, Checks::TEST, TEST_TROUBLE),
    (Trouble, GIT, &[r"^fatal: "]),
    (Trouble, Checks::NONE, &[r"^(?i:error|fatal)(\[[\w-]+\])?: ", r"^Traceback \(most recent"]),
];

const NOT_FOUND: &[&str] = &[
    r"^\S*sh(:( line)? ?\d+)?: (\S+: (command )?not found$|command not found: )",
    r"^\S+python[\d.]*: No module named",
    r"^npm (ERR!|error) Missing script",
    r"^error: (Script not found|no such command|unrecognized|unexpected argument)",
    r"\*\*\* No rule to make target",
    r"^(No tests? (files )?found|=* ?no tests ran)",
];

const TESTS_FAILED: &[&str] = &[
    // cargo and nextest
    r"^test result: FAILED",
    r"^test \S.* \.\.\. FAILED",
    r"^error: (test|doctest|test run|\d+ targets?) failed",
    // go, gotestsum, jest, vitest, unittest, automake and TAP
    r"^(---|===) FAIL: ",
    r"^FAIL($|\t| +\S*[./|]| +\[|: \S+( \(|$))",
    r"^DONE \d+ tests?.* [1-9]\d* (failures?|errors?)",
    r#"^\{"Time":.*"Action":"fail""#,
    r"^not ok \d+( [^#]*)?$",
    r"^(#|ℹ) (fail|FAIL:) +[1-9]",
    // pytest, unittest and gtest
    r"^(FAILED|ERROR) \S+(::|\.py\b)",
    r"^\S+::\S.* (FAILED|ERROR)( +\[|$)",
    r"^\S+\.py [.sxX]*[FE][.sxXFE]*( +\[ *\d+%\])?$",
    r"^[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]$",
    r"^=+ (FAILURES|ERRORS) =+$",
    r"^(=+ )?(\d+ \w+, )*[1-9]\d* errors?(, \d+ \w+)* in [\d.]+s",
    r"^FAILED \((failures|errors)=",
    r"^\w+ \([\w.]+\) \.\.\. (FAIL|ERROR)$",
    r"^\[ +FAILED +\] ",
    // The counts that most runners end with
    concat!(
        r"^(=+ |✖ |✘ |❌ )?(\d+ \w+(, | \| |; ))*[1-9]\d* (tests? |specs? )?",
        r"(failed|failing|fail)($|[,;.]| in | \(| \||\s+=)",
    ),
    concat!(
        r"^(?i:tests?( suites| files| summary| results?)?|suites|summary|results?|total|specs)",
        r"\b.*\b[1-9]\d* (failed|failures?|failing)\b",
    ),
    r"^(FAILED|ok) \| \d+ passed.* \| [1-9]\d* failed",
    concat!(
        r"^(\d+ (doctests?|propert\w+|examples?|tests?|runs?|specs?|assertions?|failures), )+",
        r"[1-9]\d* (failures?|errors?)",
    ),
    r"^\d+ tests completed, [1-9]\d* failed",
    r"\bTests( run)?: \d+,.* (Failures|Errors): [1-9]",
    r"^(Failed! +- |Tests?( summary)?:.*|Total.*)[Ff]ailed:? +[1-9]\d*($|[,.;])",
    r"^Executed \d+ tests?, with (\d+ tests? skipped and )?[1-9]\d* failure",
    r"\b[1-9]\d* tests? failed out of \d+",
    r"^(Executed \d+ out of \d+ tests?: .*[1-9]\d* fails?\b|Failed: Total \d+, Failed)",
    r"^Build Summary: .* tests passed.* [1-9]\d* failed",
    r"\bsbt\.TestsFailedException: Tests unsuccessful$",
    r"^test cases: +\d+ \|.* [1-9]\d* failed",
    r"^\d\d:\d\d \+\d+( ~\d+)? -[1-9]\d*: ",
    // Verdicts in words
    r"^(FAILURES!|ERRORS!|Failed examples:|Test Run Failed|The following tests FAILED)",
    r"^(\*\* TEST FAILED|\*\*\* \d+ TESTS? FAILED|Result: FAIL|FAIL! -- |Some tests failed)",
    r"^(Errors while running CTest|error: Test failed)",
    r"^(\d+\) (Failure|Error):$|\d+\) test .*\(\S+\)$)",
    r"^(Test (Case|Suite) '.*' failed|✘ Test .*failed after)",
    r"^\S+ > .* FAILED$",
    r"There (are test failures|were failing tests)",
    r"^> Task \S*[tT]est FAILED",
    r"^\d+/\d+ Test +#\d+: .*\*\*\*(Failed|Exception)",
    r"^\(fail\) ",
    r"^⎯+ (Failed (Tests|Suites)|Unhandled Errors?) ",
    r"^(✖ failing tests:|rspec \./\S+ # )",
];

const TEST_TROUBLE: &[&str] = &[
    r"^(✗|✘|✕|×|✖|❌|●) ",
    r"^(FAIL|FAILED|Failed|Failure|Failures)\b",
    r"^(E +)?(\w+\.)*Assertion(Failed)?Error\b",
    r"^(E {3,}\S|at Context\.<anonymous> )",
    r"^(panic: |thread '.*panicked at|failures:$|Error Trace:)",
];

const TESTS_PASSED: &[&str] = &[
    r"^test result: ok\.",
    r"^ok\s+\S+\s+([\d.]+s|\(cached\))",
    r"^(PASS|OK|OK \(.*\)|Result: PASS|Test Run Successful\.|\*\* TEST SUCCEEDED \*\*)$",
    r#"^(DONE \d+ tests|\{"Time":.*"Action":"pass","Package":"[^"]*","Elapsed")"#,
    r"^(#|ℹ) fail 0",
    r"^(=+ |ok \| )?[1-9]\d* (tests? )?(passed|passing|pass)\b",
    r"^0 fail$",
    r"^(?i:tests?( suites| files)?|summary)\b.*\b[1-9]\d* passed",
    r"^(\d+ \w+, )+0 failures",
    r"\bTests run: [1-9]\d*, Failures: 0, Errors: 0",
    r"^(Passed! +- |Test summary: total: \d+[,;] failed: 0|\[ +PASSED +\] |100% tests passed)",
    r"^(Executed \d+ tests?, with .*0 failures|✔ Test run with .* passed)",
    r"^Build Summary: .* tests passed$",
    r"^(\d\d:\d\d \+\d+( ~\d+)?: )?All (\d+ )?tests passed",
    r"^Executed \d+ out of \d+ tests?: \d+ tests? pass(es)?\.$",
];

const TYPES_FAILED: &[&str] = &[
    r"\berror TS\d+: ",
    r"^\S+\.pyi?:\d+(:\d+)?:? (- )?error: ",
    r"^Found [1-9]\d* errors? in ",
    r"^[1-9]\d* errors?, \d+ warnings?, \d+ (informations?|notes?)",
    r"^(Type error: |TS\d+ \[ERROR\]|error: Type checking failed|svelte-check found [1-9])",
];

const LINT_FAILED: &[&str] = &[
    r"^\S+\.go:\d+(:\d+)?: .* \([a-z][a-z0-9_]+\)$",
    r"^[1-9]\d* issues?:$",
    r"^✖ \d+ problems? \([1-9]\d* errors?",
    r"^\d+:\d+ +error +\S",
    r"^(ESLint found too many warnings|× Some errors were emitted|Found [1-9]\d* problems?$)",
    r"^Found [1-9]\d* errors?(\.$| \(\d+ fixed, [1-9])",
    r"^Found \d+ warnings? and [1-9]\d* errors?",
    r"^\S+\.py:\d+:\d+: [A-Z]+\d{3,4}:? ",
    r"^\d+ files? inspected, [1-9]\d* offenses? detected$",
    r"^(\[ERROR\] Found [1-9]\d* errors?|FOUND [1-9]\d* ERRORS?)",
    r"^Done linting! Found \d+ violations?, [1-9]\d* serious",
    r"^(error [•-] .* [•-] \w+$|\^-*\^? SC\d+ \(error\))",
    r"^\w.*\.{5,}Failed$",
];

const LINT_PASSED: &[&str] = &[
    r"^(0 issues\.|All checks passed!|No issues found!|✔ No ESLint warnings or errors)",
    r"^✖ \d+ problems? \(0 errors",
    r"^(Found \d+ warnings? and 0 errors|Checked \d+ files? in .*No fixes applied)",
    r"no offenses detected$",
];

const FORMAT_FAILED: &[&str] = &[
    r"^Diff in \S+",
    r"^(\[warn\] )?Code style issues found",
    r"^([Ww]ould reformat:? |[1-9]\d* files? would be reformatted)",
];

const BUILD_FAILED: &[&str] = &[
    r"^(\[\w+\] )?(BUILD FAILURE|BUILD FAILED|Build FAILED|\*\* BUILD FAILED|COMPILATION ERROR)",
    r"^(FAILURE: Build failed|Failed to compile|error during build|> Build error occurred)",
    r"^(✗ |x |error: )?Build failed",
    r"^(ninja: build stopped|collect2: error|ERROR: failed to (solve|build))",
    r"^(FAILED|ERROR): Build did NOT complete successfully",
    r"compiled with [1-9]\d* errors?",
    r"^(== Compilation error|\*\* \(CompileError\)|✘ \[ERROR\] )",
];

const DIAGNOSTICS: &[&str] = &[
    r"^error(\[E\d+\]: |: could not compile|: aborting due to)",
    r"^(vet: )?\S+\.go:\d+:\d+: ",
    r"^\S+\.\w+:\d+(:\d+)?: (fatal )?(error|Error): ",
    r"\): error [A-Z]+\d+: ",
    r"^(e: \S+\.kts?:|[1-9]\d* errors?( generated\.)?$)",
];

const BUILD_PASSED: &[&str] = &[
    r"^Finished .*target\(s\) in ",
    r"^(Build succeeded|Build complete|\*\* BUILD SUCCEEDED)",
    r"^INFO: Build completed successfully",
    r"^(✓ built in |\[100%\] Built target |Tasks: +\d+ successful)",
    r"(?i:compiled successfully)",
];

const COMMIT_FAILED: &[&str] = &[
    r"^(nothing to commit|nothing added to commit|no changes added to commit)",
    r"^(husky - (pre-commit|commit-msg) .*(failed|exited)|Author identity unknown|Aborting commit)",
    r"^(error: gpg failed to sign|fatal: failed to write commit object)",
    r"^error: Committing is not possible",
];

const PUSH_FAILED: &[&str] = &[
    r"^! \[(remote )?rejected\]",
    r"^error: (failed to push some refs|src refspec )",
    r"^fatal: (Could not read from remote|Authentication failed)",
    r"^fatal: (unable to access|No configured push)",
    r"^fatal: The current branch \S+ has no upstream",
];

const PUSH_PASSED: &[&str] = &[
    r"^(\+ )?[0-9a-f]{7,}\.\.\.?[0-9a-f]{7,} +\S+ +-> ",
    r"^(\* \[new (branch|tag)\] |Everything up-to-date)",
];

const INSTALL_FAILED: &[&str] = &[
    r"^ERROR: (No matching distribution|Could not (find a version|install|build))",
    r"^npm (ERR!|error) code (E404|ETARGET|ERESOLVE|ENOTFOUND|EACCES)",
    r"ERR_PNPM_(FETCH|NO_MATCHING)",
    r"^error: (the crate .* could not be found|no matching package|externally-managed)",
    r"^(E: Unable to locate package|× No solution found|Could not find gem )",
];

const INSTALL_PASSED: &[&str] = &[
    r"^(Successfully installed |Requirement already satisfied|Bundle complete!|go: added )",
    r"^((added|Installed) \d+ packages?|\d+ packages? installed|up to date)",
];

const WRAPPER_FAILED: &[&str] = &[
    r"^g?make(\[\d+\])?: \*\*\* .*Error \d+$",
    r"^npm (ERR!|error) (code ELIFECYCLE|Lifecycle script|Test failed)",
    r"^(ELIFECYCLE|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL)\b",
    r#"^error:? (script "\S+" exited with code|Command failed with exit code|Recipe .* failed)"#,
    r"^(\[\S+\] )?ERROR task failed",
    r"^(task: Failed to run task|rake aborted!|Failed: +\S+#|ERROR +run failed: )",
    // Maven and zig end with these, far below their summaries
    r"^\[ERROR\] (Failed to execute goal |\[Help \d+\] https?://cwiki\.apache\.org/)",
    r"^error: the following build command failed with exit code",
    // An agent's own `echo "exit: $?"`
    r"^(?i:exit([ _]?(code|status))?|rc) ?[:=] ?[1-9]\d?$",
];
