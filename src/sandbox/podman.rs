//! Rootless Podman: one named container for each session, from an image that is built on first use.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::command::{QUICK, SLOW, answer, output, path_argument};
use super::{Mount, Run, requirements};
use crate::base::{Environment, files};
use crate::config::{Image, Network};

const CONTAINERFILE: &str = include_str!("../../assets/Containerfile");
/// Runs as the image's user `agent`, who is mapped to the real user and has no privilege.
const AS_AGENT: [&str; 6] = [
    "--userns=keep-id:uid=1000,gid=1000",
    "--user=1000:1000",
    "--cap-drop=all",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",
    "--pull=never",
];
/// Labels a container with a hash of the options that it was created with.
const RECIPE_LABEL: &str = "agents.recipe";

fn container_name(id: &str) -> String {
    format!("agents-{id}")
}

/// The image that holds a session's own changes, once its container has had to be made anew.
fn saved_image_tag(id: &str) -> String {
    format!("localhost/{}", container_name(id))
}

fn image_tag(image: &Image) -> String {
    if !image.name.is_empty() {
        return image.name.clone();
    }
    let recipe = format!("{CONTAINERFILE}{}{:?}", image.base, image.packages);
    format!("localhost/agents:{:08x}", crc32fast::hash(recipe.as_bytes()))
}

fn has_image(image: &Image, env: &Environment) -> Result<bool> {
    let tag = image_tag(image);
    Ok(answer(env.command("podman").args(["image", "exists", "--", &tag]))?.is_some())
}

pub fn check(env: &Environment, image: &Image) -> Result<()> {
    requirements::try_podman(env)?;
    ensure!(
        image.name.is_empty() || has_image(image, env)?,
        "Podman has no image `{}`; pull it, or unset sandbox.image.name",
        image.name
    );
    Ok(())
}

fn volume(mount: &Mount) -> Result<String> {
    let source = path_argument(&mount.source);
    let target = path_argument(&mount.target);
    ensure!(
        !source.contains(':') && !target.contains(':'),
        "Podman cannot mount {source}, as its path has a colon"
    );
    let access = if mount.writable { "rw" } else { "ro" };
    Ok(format!("--volume={source}:{target}:{access}"))
}

/// The words to put before a command that is to see only `mounts`.
pub fn confine(
    mounts: &[Mount],
    dir: &Path,
    image: &Image,
    env: &Environment,
) -> Result<Vec<String>> {
    ensure!(has_image(image, env)?, "there is no Podman image either");
    let run = ["podman", "run", "--rm", "-i", "--network=none", "--entrypoint=", "--env=GIT_*"];
    let mut words: Vec<String> = run.into_iter().chain(AS_AGENT).map(String::from).collect();
    for mount in mounts {
        words.push(volume(mount)?);
    }
    words.push(format!("--workdir={}", dir.display()));
    words.push(image_tag(image));
    Ok(words)
}

/// The command that starts the session's container, which is created first if need be.
pub fn command(run: &Run, mounts: &[Mount], init: &[String]) -> Result<Command> {
    let env = Environment::current();
    let name = container_name(&run.id);
    let options = container_options(run, mounts)?;
    let format = format!("--format={{{{index .Config.Labels \"{RECIPE_LABEL}\"}}}}");
    match answer(env.command("podman").args(["container", "inspect", &format, &name]))? {
        // A reboot leaves it marked as running.
        Some(existing) if existing == recipe(&options) => stop(&run.id, &env)?,
        // A container's mounts are fixed, so it is made anew from its own files.
        Some(_) => {
            let image = saved_image_tag(&run.id);
            output(env.command("podman").args(["commit", "--quiet", &name, &image]), SLOW)?;
            output(env.command("podman").args(["rm", "--force", &name]), SLOW)?;
            create(&name, &options, &image, init, &env)?;
        }
        None => {
            build_if_missing(run, &env)?;
            create(&name, &options, &image_tag(&run.image), init, &env)?;
        }
    }
    let mut start = env.command("podman");
    start.args(["start", "--attach", "--interactive", "--detach-keys=", &name]);
    Ok(start)
}

fn container_options(run: &Run, mounts: &[Mount]) -> Result<Vec<String>> {
    let mut options = mounts.iter().map(volume).collect::<Result<Vec<_>>>()?;
    if run.interactive {
        options.push("--tty".into());
    }
    if run.sandbox.network != Network::Open {
        options.push("--network=none".into());
    }
    Ok(options)
}

fn recipe(options: &[String]) -> String {
    format!("{:08x}", crc32fast::hash(format!("{options:?}").as_bytes()))
}

fn create(
    name: &str,
    options: &[String],
    image: &str,
    init: &[String],
    env: &Environment,
) -> Result<()> {
    let label = format!("{RECIPE_LABEL}={}", recipe(options));
    let mut create = env.command("podman");
    create
        .args(["create", "--name", name, "--label", &label, "--interactive"])
        .args(["--hostname=sandbox", "--http-proxy=false", "--log-driver=none"])
        .args(AS_AGENT)
        .args(options)
        .args(["--entrypoint=", "--", image])
        .args(init);
    output(&mut create, SLOW).context("Podman cannot create the container")?;
    Ok(())
}

/// The build has no time limit: it is the session's own work, which the user watches and can stop.
fn build_if_missing(run: &Run, env: &Environment) -> Result<()> {
    if has_image(&run.image, env)? {
        return Ok(());
    }
    // Sessions that start together share one build.
    let lock = files::private_file(&run.session_dir.with_file_name("../image.lock"), false)?;
    if lock.try_lock().is_err() {
        eprintln!("Waiting for another session to build the sandbox image.");
        lock.lock()?;
    }
    if has_image(&run.image, env)? {
        return Ok(());
    }
    eprintln!("Building the sandbox image. This happens once, and takes a few minutes.");
    let context = run.session_dir.join("image");
    std::fs::create_dir_all(&context)?;
    std::fs::write(context.join("Containerfile"), CONTAINERFILE)?;
    let status = env
        .command("podman")
        .args(["build", "--network=host", "--layers=false", "--tag", &image_tag(&run.image)])
        .arg(format!("--build-arg=BASE={}", run.image.base))
        .arg(format!("--build-arg=PACKAGES={}", run.image.packages.join(" ")))
        .arg(context)
        .stdout(std::io::stderr())
        .status()?;
    ensure!(status.success(), "the sandbox image could not be built; see above");
    Ok(())
}

pub fn stop(id: &str, env: &Environment) -> Result<()> {
    let name = container_name(id);
    output(env.command("podman").args(["stop", "--ignore", "--time=0", &name]), QUICK)
        .context("Podman cannot end the container")?;
    Ok(())
}

pub fn remove(id: &str, env: &Environment) -> Result<()> {
    let name = container_name(id);
    output(env.command("podman").args(["rm", "--force", "--ignore", "--time=0", &name]), SLOW)
        .context("Podman cannot end the container")?;
    // Most sessions have no image of their own.
    _ = output(env.command("podman").args(["rmi", &saved_image_tag(id)]), QUICK);
    Ok(())
}
