//! Each runner's output behind a pipe: a command, the end of a failure, and the end of a success.

use super::*;

const TESTS: &[[&str; 3]] = &[
    [
        "cargo test",
        "test result: FAILED. 1 passed; 1 failed",
        "test result: ok. 2 passed; 0 failed",
    ],
    ["cargo +nightly test", "error: could not compile `a` (lib test)", "test result: ok. 2 passed"],
    [
        "cargo nextest run",
        "Summary [ 0.1s] 2 tests run: 1 passed, 1 failed",
        "Summary [ 0.1s] 2 tests run: 2 passed",
    ],
    ["go test ./...", "ok  \ta\t0.1s\nFAIL", "ok  \ta\t(cached)"],
    ["go test -v ./...", "--- FAIL: TestA (0.00s)", "--- PASS: TestFailure (0.00s)\nPASS"],
    ["gotestsum", "DONE 9 tests, 1 failure in 1.0s", "DONE 9 tests in 1.0s"],
    [
        "uv run --with x pytest",
        "=== 1 failed, 2 passed in 0.1s ===",
        "=== 2 passed, 1 xfailed in 0.1s ===",
    ],
    [".venv/bin/python3.12 -m pytest", "tests/test_a.py .F.   [100%]", "3 passed in 0.1s"],
    ["python -m unittest", "Ran 2 tests in 0.0s\n\nFAILED (errors=1)", "Ran 2 tests in 0.0s\n\nOK"],
    ["python manage.py test", "FAILED (failures=1)", "OK (skipped=1)"],
    ["CI=1 npx jest", "Tests:       1 failed, 1 passed, 2 total", "Tests:       2 passed, 2 total"],
    [
        "pnpm --filter web exec vitest run",
        " Tests  1 failed | 1 passed (2)",
        " Tests  2 passed (2)",
    ],
    [
        "yarn test",
        "  1 passing (4ms)\n  1 failing",
        "Error: expected by the test\n  2 passing (4ms)",
    ],
    ["node --test", "# pass 1\n# fail 1", "ℹ pass 2\nℹ fail 0"],
    ["bun test", " 1 pass\n 1 fail", " 2 pass\n 0 fail"],
    ["deno test", "FAILED | 1 passed | 1 failed (9ms)", "ok | 2 passed | 0 failed (9ms)"],
    [
        "npx playwright test",
        "  1 failed\n  3 passed (2s)",
        "  ✘ 1 a.spec.ts\n  1 flaky\n  3 passed (2s)",
    ],
    ["turbo run test", "web:test:  Tests  1 failed (1)", "web:test:  Tests  1 passed (1)"],
    [
        "./mvnw -q verify",
        "[ERROR] Tests run: 2, Failures: 1, Errors: 0",
        "[INFO] Tests run: 2, Failures: 0, Errors: 0",
    ],
    ["mvn test", "[INFO] BUILD FAILURE", "[INFO] BUILD SUCCESS"],
    ["mvn test", "[ERROR] [Help 1] http://cwiki.apache.org/a", "[INFO] BUILD SUCCESS"],
    [
        "sbt test",
        "[error] (Test / test) sbt.TestsFailedException: Tests unsuccessful",
        "[info] All tests passed.",
    ],
    [
        "dotnet test",
        "Test summary: total: 2; failed: 1; succeeded: 1",
        "Test summary: total: 2; failed: 0",
    ],
    [
        "zig build test",
        "Build Summary: 1/3 steps succeeded; 1 failed; 3/4 tests passed; 1 failed",
        "Build Summary: 3/3 steps succeeded; 4/4 tests passed",
    ],
    ["./gradlew :app:testDebugUnitTest", "BUILD FAILED in 2s", "BUILD SUCCESSFUL in 2s"],
    ["./gradlew test", "2 tests completed, 1 failed", "BUILD SUCCESSFUL in 2s"],
    [
        "sbt test",
        "[error] Failed: Total 2, Failed 1, Errors 0, Passed 1",
        "[info] All tests passed.",
    ],
    [
        "dotnet test",
        "Failed!  - Failed:     1, Passed:     1",
        "Passed!  - Failed:     0, Passed:     2",
    ],
    [
        "dotnet test",
        "Test summary: total: 2, failed: 1, succeeded: 1",
        "Test summary: total: 2, failed: 0",
    ],
    ["bundle exec rspec", "2 examples, 1 failure", "2 examples, 0 failures"],
    [
        "bin/rails test",
        "2 runs, 2 assertions, 0 failures, 1 errors",
        "2 runs, 2 assertions, 0 failures, 0 errors",
    ],
    ["vendor/bin/phpunit", "Tests: 2, Assertions: 2, Failures: 1.", "OK (2 tests, 2 assertions)"],
    [
        "php artisan test",
        "Tests:    1 failed, 1 passed (2 assertions)",
        "Tests:    2 passed (2 assertions)",
    ],
    [
        "ctest",
        "50% tests passed, 1 tests failed out of 2",
        "100% tests passed, 0 tests failed out of 2",
    ],
    [
        "./build/cart_test",
        "[  PASSED  ] 1 test.\n[  FAILED  ] 1 test, listed below:",
        "[  PASSED  ] 2 tests.",
    ],
    [
        "swift test",
        "Executed 2 tests, with 1 failure (0 unexpected)",
        "Executed 2 tests, with 0 failures",
    ],
    ["mix test", "1 doctest, 2 tests, 1 failure", "1 doctest, 2 tests, 0 failures"],
    ["flutter test", "00:01 +1 -1: Some tests failed.", "00:01 +2: All tests passed!"],
    [
        "bazel test //...",
        "Executed 2 out of 2 tests: 1 test passes and 1 fails locally.",
        "Executed 2 out of 2 tests: 2 tests pass.",
    ],
    ["zig build test", "1 passed; 0 skipped; 1 failed.", "All 2 tests passed."],
    ["make -C api test", "make: *** [Makefile:2: test] Error 1", "OK"],
    ["mise run test:ci", "[test:ci] ERROR task failed", "[test:ci] ok  \ta\t0.1s"],
    ["just test", "error: Recipe `test` failed on line 2 with exit code 1", "2 passed in 0.1s"],
    ["docker compose exec app pytest", "1 error in 0.1s", "2 passed in 0.1s"],
    [
        "timeout 60 bash -lc 'cd a && npm test'",
        "npm error Lifecycle script `test` failed",
        "# fail 0",
    ],
    ["./scripts/all", "1 failed, 1 passed in 0.1s", "2 passed in 0.1s"],
    ["sh test.sh", "PASS: add\nFAIL: subtract gave 3", "PASS: add\nAll tests passed"],
];

const BUILDS: &[[&str; 3]] = &[
    [
        "cargo build",
        "error[E0425]: cannot find value `x`",
        "Finished `dev` profile target(s) in 1s",
    ],
    ["go build ./...", "./a.go:2:9: undefined: x", ""],
    ["npm run build", "a.ts(1,5): error TS2322: Type 'string'", "✓ built in 90ms"],
    ["make -j 4", "a.c:1:19: error: 'x' undeclared", "cc a.c"],
    ["dotnet build", "A.cs(1,5): error CS0103: The name 'x'", "Build succeeded.\n    0 Error(s)"],
    [
        "bazel build //...",
        "ERROR: Build did NOT complete successfully",
        "INFO: Build completed successfully, 1 total action",
    ],
    ["xcodebuild -scheme Test build", "** BUILD FAILED **", "** BUILD SUCCEEDED **"],
];

const LINTERS: &[[&str; 3]] = &[
    [
        "cargo clippy",
        "error: could not compile `a` (lib)",
        "warning: unused\nFinished `dev` profile target(s) in 1s",
    ],
    ["golangci-lint run", "a.go:3:2: x is unused (unused)", "0 issues."],
    ["ruff check .", "Found 1 error.", "Found 1 error (1 fixed, 0 remaining).\nAll checks passed!"],
    ["npx eslint .", "✖ 2 problems (1 error, 1 warning)", "✖ 1 problem (0 errors, 1 warning)"],
    ["rubocop", "2 files inspected, 1 offense detected", "2 files inspected, no offenses detected"],
];

#[test]
fn each_runners_summary_decides() {
    let mut wrong = Vec::new();
    for (claim, runners) in
        [(CLAIM, TESTS), ("The build passes.", BUILDS), ("Lint passes.", LINTERS)]
    {
        for [command, failure, success] in runners {
            for (output, expected) in [(failure, Contradicted), (success, Verified)] {
                let verdict = talk().runs(&format!("{command} 2>&1 | tail"), output).verdict(claim);
                if verdict != expected {
                    wrong.push(format!("{command}: {output}: {verdict:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
