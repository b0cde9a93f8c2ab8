//! The kinds of work that a command does and that a claim is about, and the names that they go by.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use super::patterns::Words;

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Checks(u8);

/// Programs that do one kind of check, whatever their arguments.
const PROGRAMS: [(Checks, Words); 5] = [
    (
        Checks::TEST,
        Words(
            "pytest py.test unittest nose2 nosetests doctest behave jest vitest mocha ava tap \
             jasmine karma vscode-test gotestsum ginkgo nextest rspec minitest cucumber phpunit \
             pest paratest behat ctest bats prove busted",
        ),
    ),
    (
        Checks::LINT,
        Words(
            "clippy golangci-lint staticcheck revive ruff flake8 pylint eslint oxlint biome \
             ultracite stylelint markdownlint markdownlint-cli2 shellcheck actionlint hadolint \
             yamllint rubocop standardrb phpcs phpstan psalm swiftlint ktlint detekt checkstyle \
             clang-tidy cppcheck credo luacheck tflint",
        ),
    ),
    (
        Checks::TYPES,
        Words("tsc tsgo vue-tsc svelte-check mypy pyright basedpyright ty pyrefly dialyzer"),
    ),
    (
        Checks::FORMAT,
        Words("rustfmt gofmt gofumpt goimports black isort prettier oxfmt clang-format shfmt"),
    ),
    (
        Checks::BUILD,
        Words(
            "gcc g++ cc c++ clang clang++ rustc javac kotlinc swiftc ghc msbuild ninja webpack \
             rollup esbuild tsup py_compile compileall",
        ),
    ),
];

/// The words in the name of a task or a script.
const TASKS: [(Checks, Words); 5] = [
    (Checks::TEST, Words("test tests spec specs e2e runtests unittests coverage")),
    (Checks::LINT, Words("lint linter linters linting vet analyze")),
    (Checks::TYPES, Words("typecheck typechecks typechecking types type")),
    (Checks::FORMAT, Words("fmt format formatting formatter")),
    (Checks::BUILD, Words("build builds compile compilation assemble")),
];

impl Checks {
    pub const NONE: Checks = Checks(0);
    pub const TEST: Checks = Checks(1);
    pub const BUILD: Checks = Checks(1 << 1);
    pub const LINT: Checks = Checks(1 << 2);
    pub const TYPES: Checks = Checks(1 << 3);
    pub const FORMAT: Checks = Checks(1 << 4);
    pub const COMMIT: Checks = Checks(1 << 5);
    pub const PUSH: Checks = Checks(1 << 6);
    pub const INSTALL: Checks = Checks(1 << 7);

    pub const ALL: Checks = Checks(u8::MAX);
    pub const COMPILE: Checks = Checks::BUILD.and(Checks::TYPES);
    pub const STYLE: Checks = Checks::LINT.and(Checks::FORMAT);
    /// Those that do not run the code.
    pub const STATIC: Checks = Checks::COMPILE.and(Checks::STYLE);
    /// Those whose result an edit can change.
    pub const CODE: Checks = Checks::STATIC.and(Checks::TEST);

    pub const fn and(self, other: Checks) -> Checks {
        Checks(self.0 | other.0)
    }

    pub fn without(self, other: Checks) -> Checks {
        Checks(self.0 & !other.0)
    }

    pub fn is_empty(self) -> bool {
        self == Checks::NONE
    }

    pub fn meets(self, other: Checks) -> bool {
        !(self & other).is_empty()
    }

    pub fn is_within(self, other: Checks) -> bool {
        self & other == self
    }

    pub fn each(self) -> impl Iterator<Item = Checks> {
        (0..u8::BITS).map(|bit| Checks(1 << bit)).filter(move |one| self.meets(*one))
    }

    pub fn of_program(name: &str) -> Option<Checks> {
        PROGRAMS.iter().find(|(_, names)| names.has(name)).map(|(checks, _)| *checks)
    }

    pub fn of_word(word: &str) -> Option<Checks> {
        let task = TASKS.iter().find(|(_, names)| names.has(word));
        task.map(|(checks, _)| *checks).or_else(|| Checks::of_program(word))
    }

    /// That of a task or a script such as `test:ci`, `check-types` or `testDebugUnitTest`.
    pub fn of_task(name: &str) -> Option<Checks> {
        let mut spaced = String::new();
        for c in name.chars() {
            if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
                spaced.push(' ');
            }
            spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        }
        let words = || spaced.split_whitespace();
        // `test:types` checks types, and `test:lint` lints.
        let is_static = |checks: &Checks| checks.meets(Checks::TYPES | Checks::STYLE);
        let named = words().filter_map(Checks::of_word);
        named.clone().find(is_static).or(named.clone().next()).or_else(|| {
            words().find_map(|word| match word {
                "check" | "checks" | "validate" => Some(Checks::STATIC),
                "ci" | "verify" | "precommit" | "preflight" | "qa" => Some(Checks::CODE),
                _ => None,
            })
        })
    }
}

impl BitOr for Checks {
    type Output = Checks;

    fn bitor(self, other: Checks) -> Checks {
        self.and(other)
    }
}

impl BitOrAssign for Checks {
    fn bitor_assign(&mut self, other: Checks) {
        *self = self.and(other);
    }
}

impl BitAnd for Checks {
    type Output = Checks;

    fn bitand(self, other: Checks) -> Checks {
        Checks(self.0 & other.0)
    }
}

impl FromIterator<Checks> for Checks {
    fn from_iter<I: IntoIterator<Item = Checks>>(sets: I) -> Checks {
        sets.into_iter().fold(Checks::NONE, Checks::and)
    }
}
