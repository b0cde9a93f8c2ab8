//! Rootless Podman: one named container for each session, from an image that is built on first use.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Mount, Run, output, text};
use crate::base::{Environment, files};
use crate::config::{Image, Network};

const CONTAINERFILE: &str = include_str!("../../assets/Containerfile");
const AS_AGENT: [&str; 6] = [
    "--userns=keep-id:uid=1000,gid=1000",
    "--user=1000:1000",
    "--cap-drop=all",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",
    "--pull=never",
];

fn name(id: &str) -> String {
    format!("agents-{id}")
}

fn tag(image: &Image) -> String {
    let recipe = format!("{CONTAINERFILE}{}{:?}", image.base, image.packages);
    if image.name.is_empty() {
        format!("localhost/agents:{:08x}", crc32fast::hash(recipe.as_bytes()))
    } else {
        image.name.clone()
    }
}

fn has_image(image: &Image, env: &Environment) -> bool {
    output(env.command("podman").args(["image", "exists", "--", &tag(image)])).is_ok()
}

pub fn check(env: &Environment, image: &Image) -> Result<()> {
    output(env.command("podman").arg("--version"))
        .context("Podman is not installed; install the packages `podman` and `uidmap`")?;
    ensure!(
        files::uid() != 0,
        "a Podman sandbox is rootless, so it needs an ordinary user; as root, use bwrap"
    );
    output(env.command("podman").args(["unshare", "true"]))
        .context("rootless Podman cannot start; it needs `uidmap` and your user in /etc/subuid and /etc/subgid")?;
    ensure!(
        image.name.is_empty() || has_image(image, env),
        "Podman has no image `{}`; pull it, or unset sandbox.image.name",
        image.name
    );
    Ok(())
}

fn volumes(mounts: &[Mount]) -> Result<Vec<String>> {
    let volume = |mount: &Mount| {
        let (source, target) = (text(&mount.source), text(&mount.target));
        ensure!(
            !source.contains(':') && !target.contains(':'),
            "Podman cannot mount {source}, as its path has a colon"
        );
        Ok(format!("--volume={source}:{target}:{}", if mount.writable { "rw" } else { "ro" }))
    };
    mounts.iter().map(volume).collect()
}

pub fn confine(
    mounts: &[Mount],
    dir: &Path,
    image: &Image,
    env: &Environment,
) -> Result<Vec<String>> {
    ensure!(has_image(image, env), "there is no Podman image either");
    let words = ["podman", "run", "--rm", "-i", "--network=none", "--entrypoint=", "--env=GIT_*"]
        .into_iter()
        .chain(AS_AGENT)
        .map(String::from);
    Ok(words
        .chain(volumes(mounts)?)
        .chain([format!("--workdir={}", text(dir)), tag(image)])
        .collect())
}

fn build(run: &Run) -> Result<()> {
    // Sessions that start together share one build.
    let lock =
        crate::base::files::private_file(&run.session_dir.with_file_name("../image.lock"), false)?;
    if lock.try_lock().is_err() {
        eprintln!("Waiting for another session to build the sandbox image.");
        lock.lock()?;
    }
    if has_image(&run.image, &Environment::current()) {
        return Ok(());
    }
    eprintln!("Building the sandbox image. This happens once, and takes a few minutes.");
    let context = run.session_dir.join("image");
    std::fs::create_dir_all(&context)?;
    std::fs::write(context.join("Containerfile"), CONTAINERFILE)?;
    let arguments = [
        format!("--build-arg=BASE={}", run.image.base),
        format!("--build-arg=PACKAGES={}", run.image.packages.join(" ")),
    ];
    let built = Command::new("podman")
        .args(["build", "--network=host", "--layers=false", "--tag", &tag(&run.image)])
        .args(arguments)
        .arg(context)
        .stdout(std::io::stderr())
        .status()?;
    ensure!(built.success(), "the sandbox image could not be built; see above");
    Ok(())
}

/// The command that starts the session's container, which is created first if need be.
pub fn command(run: &Run, mounts: &[Mount], init: &[String]) -> Result<Command> {
    let (name, podman) = (name(&run.id), || Command::new("podman"));
    let mut options = volumes(mounts)?;
    options.extend(run.interactive.then(|| "--tty".into()));
    options.extend((run.sandbox.network != Network::Open).then(|| "--network=none".into()));
    // A container's mounts are fixed, so one whose mounts have changed is made anew from its own files.
    let recipe = format!("{:08x}", crc32fast::hash(format!("{options:?}").as_bytes()));
    let existing = output(podman().args([
        "container",
        "inspect",
        "--format={{index .Config.Labels \"agents.recipe\"}}",
        &name,
    ]))
    .ok();
    if existing.as_ref() != Some(&recipe) {
        let mut image = tag(&run.image);
        if existing.is_some() {
            image = format!("localhost/{name}");
            output(podman().args(["commit", "--quiet", &name, &image]))
                .and_then(|_| output(podman().args(["rm", "--force", &name])))?;
        } else if !has_image(&run.image, &Environment::current()) {
            build(run)?;
        }
        let mut create = podman();
        create.args([
            "create",
            "--name",
            &name,
            "--label",
            &format!("agents.recipe={recipe}"),
            "--interactive",
            "--hostname=sandbox",
            "--http-proxy=false",
            "--log-driver=none",
        ]);
        output(
            create
                .args(AS_AGENT)
                .args(options)
                .arg("--entrypoint=")
                .args(["--", &image])
                .args(init),
        )
        .context("Podman cannot create the container")?;
    } else {
        // A reboot leaves it marked as running.
        release(&run.id, false, &Environment::current())?;
    }
    let mut start = podman();
    start.args(["start", "--attach", "--interactive", "--detach-keys=", &name]);
    Ok(start)
}

pub fn release(id: &str, remove: bool, env: &Environment) -> Result<()> {
    let action: &[&str] = if remove { &["rm", "--force"] } else { &["stop"] };
    output(env.command("podman").args(action).args(["--ignore", "--time=0", &name(id)]))
        .context("Podman cannot end the container")?;
    if remove {
        _ = output(env.command("podman").args(["rmi", &format!("localhost/{}", name(id))]));
    }
    Ok(())
}
