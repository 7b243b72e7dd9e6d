//! A host in a container of Docker's or Podman's.

use super::{Engine, INIT, Order, Recipe, output_of, words};
use crate::error::{OrFail, Result, error};
use crate::system::owed::digest;

/// Most formulas start a service, and few images have an init.
const ADD_SYSTEMD: &str = "if [ -x /lib/systemd/systemd ] || [ -x /usr/lib/systemd/systemd ]; then :; \
    elif command -v apt-get; then apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        systemd-sysv dbus ca-certificates curl gnupg iproute2 procps python3 sudo; \
    elif command -v dnf; then dnf install -y systemd iproute procps-ng python3 sudo; \
    elif command -v zypper; then zypper -n install systemd iproute2 procps python3 sudo; fi";

/// Enough for systemd to boot and for a firewall, and less than `--privileged`, which would lay the machine open.
const FOR_DOCKER: [&str; 5] = [
    "--cgroupns=private",
    "--cap-add=SYS_ADMIN",
    "--security-opt=apparmor=unconfined",
    "--tmpfs=/run:exec",
    "--env=container=docker",
];

pub(super) fn recipe(order: &Order) -> Result<Recipe> {
    let (program, image) = (order.engine.program(), prepared_image(order)?);
    let name = format!("brine-test-{}-{:08x}", order.hostname, fastrand::u32(..));
    let mut start = words([
        program,
        "run",
        "--detach",
        "--name",
        &name,
        "--hostname",
        order.hostname,
        "--cap-add=NET_ADMIN",
    ]);
    start.extend(if order.engine == Engine::Podman {
        words(["--systemd=always"])
    } else {
        words(FOR_DOCKER)
    });
    start.extend(words(["--user=0", "--entrypoint=/bin/sh", &image, "-c", INIT]));
    Ok(Recipe {
        start,
        enter: words([program, "exec", "-i", &name]),
        remove: words([program, "rm", "--force", "--volumes", &name]),
    })
}

/// The engine keeps it for the next test.
fn prepared_image(order: &Order) -> Result<String> {
    let (program, system) = (order.engine.program(), order.system);
    let base = system.image.as_deref().filter(|image| !image.contains(char::is_whitespace));
    let base =
        base.ok_or_else(|| error!("'{}' has no image", system.name).hint("give its driver an `image`"))?;
    let commands = [ADD_SYSTEMD].into_iter().chain(system.commands.iter().map(String::as_str));
    let steps = commands.map(|line| format!("RUN {}\n", serde_json::json!(["/bin/sh", "-c", line])));
    let text = format!("FROM {base}\nUSER 0\n{}", String::from_iter(steps));
    let tag = format!("localhost/brine-test:{}", digest(&[&text]));
    if output_of(&[program, "image", "inspect", &tag]).is_err() {
        (order.tell)(&format!("preparing the image {base}, once"));
        let folder = tempfile::tempdir().or_fail(|| "cannot make a temporary folder")?;
        std::fs::write(folder.path().join("Dockerfile"), text).or_fail(|| "cannot write a Dockerfile")?;
        output_of(&[program, "build", "--force-rm", "--tag", &tag, &folder.path().display().to_string()])
            .map_err(|cause| cause.hint(format!("check that `{program} pull {base}` works")))?;
    }
    Ok(tag)
}
