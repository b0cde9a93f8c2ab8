//! Tells what a simple command does from its program and arguments.

use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::{Words, file_name};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Check(Checks),
    /// It only shows something, so a failure in its output is not its own.
    View,
    /// It may change the code.
    Edit,
    /// It shows checks that ran elsewhere.
    Remote,
    Other,
}

const VIEWERS: Words = Words(
    "cat head tail grep egrep rg ag sed awk cut sort uniq wc tr tee less nl ls find fd tree stat \
     file echo printf cd pushd popd pwd diff jq yq which type command test [ [[ true sleep date \
     export set source . for done fi } exit wait ps du curl wget column mkdir chmod get-content \
     select-string select-object",
);
const EDITORS: Words = Words("mv cp rm patch apply_patch applypatch touch ln rsync");
const GIT_EDITS: Words = Words(
    "stash checkout switch restore reset revert merge rebase pull cherry-pick apply am clean mv rm",
);
/// These run the command that follows their own arguments.
const LAUNCHERS: Words = Words(
    "time timeout gtimeout env sudo nice nohup stdbuf xargs exec xvfb-run npx bunx pnpx uvx pipx \
     poetry pipenv conda micromamba bundle coverage nyc c8 cross-env dotenv direnv nix devbox \
     docker podman docker-compose rtk corepack rustup xcrun doppler",
);
const OTHER_PROGRAMS: Words = Words("git gh sed cat grep ls cmake tox nox pre-commit");
const INTERPRETERS: Words = Words("python py node tsx ts-node ruby php perl sh bash zsh pwsh");
/// Their first argument names what they do.
const TOOLCHAINS: Words = Words(
    "cargo cross go dotnet swift mix dart flutter zig deno stack cabal lein dune bazel bazelisk \
     meson rails artisan manage.py django-admin django playwright cypress vite next nuxt astro ng \
     hugo forge terraform buf sbt rebar3 crystal pip pip3 gem apt apt-get brew",
);
/// Their first argument names a task of the project, or a program.
const SCRIPT_RUNNERS: Words =
    Words("npm pnpm yarn bun uv pdm hatch pixi rye poe composer mise nx lerna moon vp");
/// Each of their arguments names a task.
const TASK_RUNNERS: Words =
    Words("make gmake just task rake turbo gradle gradlew mvn mvnw ant xcodebuild");
/// The word after one of these is no task.
const FLAGS_WITH_VALUE: Words = Words(
    "-C -c -f -F -p -w -x -pl --filter --prefix --cwd --dir --directory --project --workspace \
     workspace --with --group --extra --package --python --manifest-path --tests -scheme",
);
const GOES_ON: Words = Words("run run-script run-many exec x dlx task tool -- pip");
const INSTALLS: Words = Words("install i ci add get sync require restore deps.get");

pub fn purpose(words: &[String]) -> Purpose {
    let Some((program, arguments)) = words.split_first() else { return Purpose::View };
    let name = program_name(program);
    let name = name.as_str();
    let has = |flags: &'static str| arguments.iter().any(|word| Words(flags).has(word));
    let check = |checks: Option<Checks>| checks.map_or(Purpose::Other, Purpose::Check);
    match name {
        _ if has("--help --version --list --collect-only --listTests --dry-run") => Purpose::View,
        "git" => git(arguments),
        "gh" | "glab" if has("create comment edit") => Purpose::View,
        "gh" | "glab"
            if has("run ci") || arguments.iter().any(|it| it.to_lowercase().contains("check")) =>
        {
            Purpose::Remote
        }
        "gh" | "glab" => Purpose::View,
        "sed" | "perl" if arguments.iter().any(|word| is_in_place(word)) => Purpose::Edit,
        "ruff" | "biome" if has("format") => Purpose::Check(Checks::FORMAT),
        "tsc" if !has("--noEmit") => Purpose::Check(Checks::COMPILE),
        "cargo" if has("--no-run") => Purpose::Check(Checks::BUILD),
        "cmake" => check(has("--build").then_some(Checks::BUILD)),
        "tox" | "nox" => check(tasks(arguments).or(Some(Checks::TEST))),
        "pre-commit" | "prek" => Purpose::Check(Checks::STYLE),
        "poetry" | "bundle" | "pipenv" if operands(arguments).take(1).any(|w| INSTALLS.has(w)) => {
            Purpose::Check(Checks::INSTALL)
        }
        "docker" | "podman" if has("build") && !has("run exec") => Purpose::Check(Checks::BUILD),
        _ if VIEWERS.has(name) => Purpose::View,
        _ if EDITORS.has(name) && operands(arguments).all(is_scratch) => Purpose::View,
        _ if EDITORS.has(name) => Purpose::Edit,
        _ if LAUNCHERS.has(name) => launched(arguments),
        "node" if has("--run") => script(arguments),
        _ if INTERPRETERS.has(name) && has("--test") => Purpose::Check(Checks::TEST),
        _ if INTERPRETERS.has(name) && has("-c -e -p -") => Purpose::Other,
        _ if INTERPRETERS.has(name) => from_first_operand(arguments),
        _ if TOOLCHAINS.has(name) => check(subcommand(name, arguments)),
        _ if SCRIPT_RUNNERS.has(name) => script(arguments),
        _ if TASK_RUNNERS.has(name) => check(task_runner(name, arguments)),
        _ => check(Checks::of_program(name).or_else(|| script_file(program))),
    }
}

fn program_name(program: &str) -> String {
    let name = file_name(program).to_lowercase();
    let name = name.split('@').next().unwrap_or_default();
    let bare = [".exe", ".cmd", ".bat", ".js"].iter().find_map(|end| name.strip_suffix(end));
    if name.starts_with("python") { "python" } else { bare.unwrap_or(name) }.into()
}

fn is_in_place(flag: &str) -> bool {
    ["-i", "-pi", "-0pi", "-Ei", "--in-place"].iter().any(|start| flag.starts_with(start))
}

/// Whether a file is no part of the code: a log, or one that lies loose in a temporary folder.
pub fn is_scratch(path: &str) -> bool {
    let is_loose = path.strip_prefix("/tmp/").is_some_and(|name| !name.contains('/'));
    is_loose || path.starts_with('$') || [".log", ".out"].iter().any(|end| path.ends_with(end))
}

/// The indices of the arguments that are neither flags nor their values.
fn operand_indices(arguments: &[String]) -> impl Iterator<Item = usize> {
    (0..arguments.len()).filter(|&index| {
        let word = &arguments[index];
        let is_value = index > 0 && FLAGS_WITH_VALUE.has(&arguments[index - 1]);
        !(is_value || word.starts_with(['-', '+']) || word.contains('=') || word == "workspace")
    })
}

fn operands(arguments: &[String]) -> impl Iterator<Item = &str> {
    operand_indices(arguments).map(|index| arguments[index].as_str())
}

fn from_first_operand(arguments: &[String]) -> Purpose {
    operand_indices(arguments).next().map_or(Purpose::Other, |first| purpose(&arguments[first..]))
}

fn git(arguments: &[String]) -> Purpose {
    let has = |flags: &'static str| arguments.iter().any(|word| Words(flags).has(word));
    match operands(arguments).next().unwrap_or_default() {
        "commit" => Purpose::Check(Checks::COMMIT),
        "push" if !has("--delete -d") => Purpose::Check(Checks::PUSH),
        "checkout" | "switch" if has("-b -c") => Purpose::View,
        "stash" if has("list show") => Purpose::View,
        verb if GIT_EDITS.has(verb) => Purpose::Edit,
        _ => Purpose::View,
    }
}

/// A launcher's own arguments are too many to know, so the first word that is a program counts.
fn launched(arguments: &[String]) -> Purpose {
    let is_program = |index: &usize| {
        let name = program_name(&arguments[*index]);
        let lists = [INTERPRETERS, TOOLCHAINS, SCRIPT_RUNNERS, TASK_RUNNERS, OTHER_PROGRAMS];
        lists.iter().any(|names| names.has(&name))
            || Checks::of_program(&name).is_some()
            || script_file(&arguments[*index]).is_some()
    };
    let start = operand_indices(arguments).find(is_program);
    start.map_or(Purpose::Other, |index| purpose(&arguments[index..]))
}

fn subcommand(program: &str, arguments: &[String]) -> Option<Checks> {
    match (program, operands(arguments).find(|word| !Words("tool task pub").has(word))?) {
        ("zig", "build") if arguments.iter().any(|word| word == "test") => Some(Checks::TEST),
        ("cargo", "check") | ("deno", "check") => Some(Checks::COMPILE),
        ("cargo", "t" | "llvm-cov" | "tarpaulin") | ("cypress", "run") => Some(Checks::TEST),
        ("cargo" | "go", "install") => Some(Checks::BUILD | Checks::INSTALL),
        (_, verb) if INSTALLS.has(verb) => Some(Checks::INSTALL),
        (_, verb) if verb.contains(['/', '.']) => None,
        (_, verb) => Checks::of_task(verb),
    }
}

fn script(arguments: &[String]) -> Purpose {
    let first = operand_indices(arguments).find(|index| !GOES_ON.has(&arguments[*index]));
    let Some(first) = first else { return Purpose::Other };
    let name = arguments[first].as_str();
    let is_task = arguments[..first].iter().any(|word| word == "run");
    match purpose(&arguments[first..]) {
        _ if INSTALLS.has(name) && !is_task => Purpose::Check(Checks::INSTALL),
        _ if name == "t" => Purpose::Check(Checks::TEST),
        purpose if name.contains(['/', '.']) => purpose,
        Purpose::Check(checks) => Purpose::Check(checks),
        _ => Checks::of_task(name).map_or(Purpose::Other, Purpose::Check),
    }
}

fn tasks(arguments: &[String]) -> Option<Checks> {
    let named: Checks = operands(arguments).filter_map(Checks::of_task).collect();
    (!named.is_empty()).then_some(named)
}

fn task_runner(program: &str, arguments: &[String]) -> Option<Checks> {
    let has = |goals: &'static str| operands(arguments).any(|word| Words(goals).has(word));
    let skips_tests = arguments.iter().any(|word| word == "-x" || word.contains("skipTests"));
    let is_jvm = program.starts_with("mvn") || program.starts_with("gradle");
    match program {
        _ if is_jvm && has("build package install verify") && skips_tests => Some(Checks::BUILD),
        _ if is_jvm && has("build package install verify") => Some(Checks::BUILD | Checks::TEST),
        _ if has("check") && program != "turbo" => Some(Checks::CODE),
        "rake" if operands(arguments).next().is_none() => Some(Checks::TEST),
        _ if has("all") || operands(arguments).all(|word| word.parse::<u32>().is_ok()) => {
            tasks(arguments).or(Some(Checks::BUILD))
        }
        _ => tasks(arguments),
    }
}

/// A file of the project, which is known by its name alone.
fn script_file(path: &str) -> Option<Checks> {
    let is_file = path.contains('/')
        || [".sh", ".py", ".js", ".mjs", ".ts", ".rb"].iter().any(|end| path.ends_with(end));
    // `validate.py` or `check-links.sh` may check anything.
    let is_specific = |checks: &Checks| checks.each().count() == 1;
    let name = file_name(path);
    let is_general = Words("check.sh ci.sh verify.sh check ci verify").has(name);
    let named =
        if is_general { Some(Checks::CODE) } else { Checks::of_task(name).filter(is_specific) };
    named.filter(|_| is_file)
}
