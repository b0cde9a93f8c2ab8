//! Opens a pull request with the user's own `gh` or `glab`, which has their login.

use anyhow::{Context, Result, bail};

use super::fork::{Fork, Summary};
use super::start::without_remote;
use super::storage::Storage;
use super::{Git, Worktree, push};
use crate::base::text::{one_line, printable};

const MAX_TITLE_CHARS: usize = 250;
const MAX_BODY_CHARS: usize = 20_000;
const MAX_QUOTED_CHARS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Forge {
    GitHub,
    GitLab,
}

impl Forge {
    fn program(self) -> &'static str {
        match self {
            Forge::GitHub => "gh",
            Forge::GitLab => "glab",
        }
    }

    /// By the remote's host, else by which program is installed, or logged in there.
    fn of(main: &Git, host: &str) -> Result<Forge> {
        let has = |forge: Forge| main.env().find_program(forge.program(), &main.dir).is_some();
        let forge = if host.contains("github") {
            Forge::GitHub
        } else if host.contains("gitlab") {
            Forge::GitLab
        } else {
            let login = ["auth", "status", &format!("--hostname={host}")].map(String::from);
            match (has(Forge::GitHub), has(Forge::GitLab)) {
                (false, false) => bail!("a pull request needs `gh` or `glab`; install one"),
                (true, true) if main.run_tool("gh", &login)?.status.success() => Forge::GitHub,
                (_, true) => Forge::GitLab,
                (true, false) => Forge::GitHub,
            }
        };
        if !has(forge) {
            bail!("a pull request on {host} needs `{}`; install it", forge.program());
        }
        Ok(forge)
    }
}

/// The host and the `owner/name` in a remote's address. A folder has neither.
fn parse_remote(address: &str) -> Option<(String, String)> {
    let (authority, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => address.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?.to_lowercase();
    let path = path.trim_matches('/').trim_end_matches(".git");
    (!host.is_empty()).then(|| (host, path.into()))
}

/// All that is known before the branch is pushed.
pub struct PullRequest {
    forge: Forge,
    branch: String,
    /// Without one, the forge takes its default branch.
    base: Option<String>,
    /// The `owner/name` that gets the branch, where the request may go to another repository.
    fork: Option<String>,
    summary: Summary,
}

impl PullRequest {
    /// `commit` is from [`Worktree::collect`].
    pub fn plan(worktree: &Worktree, main: &Git, commit: &str) -> Result<PullRequest> {
        worktree.require_trusted(main)?;
        let remote = push::choose_remote(&Storage::of(main)?)?;
        let address = main.run(&["remote", "get-url", "--push", "--", &remote])?;
        let (host, path) = parse_remote(&address).unwrap_or_default();
        let has_others = main.run(&["remote"])?.lines().count() > 1;

        // The upstream comes last. It has the name that the branch has on the forge.
        let mut target = None;
        let mut base = None;
        for reference in &worktree.from {
            base = reference.strip_prefix("refs/heads/").or(without_remote(reference)).or(base);
            // The user's own commits that are not pushed yet say nothing of this work.
            target = target.or(main.commit(reference)?);
        }
        let target = target.map_or_else(|| main.head(), Ok)?;
        Ok(PullRequest {
            forge: Forge::of(main, &host)?,
            branch: worktree.branch.clone(),
            base: base.filter(|base| *base != worktree.branch).map(String::from),
            fork: (has_others && path.contains('/')).then_some(path),
            summary: Fork::of(main, commit, &target)?.summary(&worktree.branch)?,
        })
    }

    /// Neither program pushes or asks anything when it is given all of these.
    fn arguments(&self) -> Vec<String> {
        let PullRequest { branch, base, fork, summary, .. } = self;
        let title = printable(&summary.title, MAX_TITLE_CHARS);
        let body: String = summary.body.chars().take(MAX_BODY_CHARS).collect();
        let mut args = Vec::new();
        match self.forge {
            Forge::GitHub => {
                let owner = fork.as_ref().and_then(|path| path.split('/').next());
                let head = owner.map_or(branch.clone(), |owner| format!("{owner}:{branch}"));
                args.extend(["pr", "create", "--head", &head].map(String::from));
                args.extend(base.iter().flat_map(|base| ["--base".into(), base.clone()]));
                args.extend([format!("--title={title}"), format!("--body={body}")]);
            }
            Forge::GitLab => {
                args.extend(["mr", "create", "--yes", "--source-branch", branch].map(String::from));
                args.extend(base.iter().flat_map(|base| ["--target-branch".into(), base.clone()]));
                args.extend(fork.iter().map(|path| format!("--head={path}")));
                // A dash would open an editor, and an empty one may count as not given.
                let body = if ["", "-"].contains(&body.as_str()) { " " } else { &body };
                args.extend([format!("--title={title}"), format!("--description={body}")]);
            }
        }
        args
    }

    /// After the push. Returns what was done.
    pub fn open(&self, main: &Git) -> Result<String> {
        let program = self.forge.program();
        let finished = main.run_tool(program, &self.arguments())?;
        // `glab` wraps and pads its errors.
        let one_line = |bytes: &[u8]| one_line(&String::from_utf8_lossy(bytes));
        let output = one_line(&finished.stdout);
        let errors = one_line(&finished.stderr);
        let link = |text: &str| {
            let is_link = |word: &&str| word.starts_with("https://") || word.starts_with("http://");
            text.split_whitespace().rfind(is_link).map(String::from)
        };
        if finished.status.success() {
            return Ok(format!("opened {}", link(&output).unwrap_or("a pull request".into())));
        }
        if errors.contains("request") && errors.contains("already exists") {
            // The link in the words of `glab` is that of the API.
            let link = link(&errors).filter(|_| self.forge == Forge::GitHub);
            return Ok(format!("updated {}", link.unwrap_or("its open pull request".into())));
        }
        let said = [errors, output].into_iter().find(|text| !text.is_empty());
        let said = said.with_context(|| format!("{program} failed ({})", finished.status))?;
        bail!("{program}: {}", printable(&said, MAX_QUOTED_CHARS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_its_host_and_path_but_never_its_password() {
        let addresses = [
            "git@GitHub.com:pat/shop.git",
            "https://pat:secret@github.com/pat/shop/",
            "ssh://git@github.com:22/pat/shop.git",
        ];
        for address in addresses {
            assert_eq!(parse_remote(address), Some(("github.com".into(), "pat/shop".into())));
        }
        for folder in ["../remote", "/srv/a:b", "file:///srv/git", ""] {
            assert_eq!(parse_remote(folder), None);
        }
    }
}
