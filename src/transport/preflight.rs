//! What a roster entry asks to be done, as the login user, before the real work.

use russh::keys::PublicKey;

use super::connection::Connection;
use super::login::Login;
use super::remote::{Remote, excerpt};
use super::{Failure, bootstrap, shell, windows};
use crate::error::{OrFail, error};
use crate::tree::read_text;

const AUTHORISE: &str = r#"
    umask 077
    cd && mkdir -p .ssh && touch .ssh/authorized_keys || exit
    grep -v '^#' .ssh/authorized_keys | grep -qF -- "$1" && exit
    [ -z "$(tail -c 1 .ssh/authorized_keys)" ] || echo >>.ssh/authorized_keys
    printf '%s brine\n' "$1" >>.ssh/authorized_keys || exit
    if command -v restorecon >/dev/null; then restorecon -F .ssh .ssh/authorized_keys; fi
    exit 0
"#;

const RUN_INPUT: &str = r#"
    script=$(mktemp) || exit
    trap 'rm -f "$script"' EXIT
    cat >"$script" && [ "$(wc -c <"$script")" -eq "$1" ] && shift && /bin/sh "$script" "$@"
"#;

pub(super) async fn deploy_key(
    connection: &Connection,
    login: &Login,
    key: PublicKey,
) -> Result<(), Failure> {
    require_unix(connection, login, "--key-deploy", "add the key to the host yourself").await?;
    let line = PublicKey::from(key.key_data().clone()).to_openssh().or_fail(|| "cannot write out the key")?;
    run(connection, "deploying the key", shell::run_script(AUTHORISE, [line.trim()]), "").await
}

pub(super) async fn run_scripts(connection: &Connection, login: &Login) -> Result<(), Failure> {
    if let Some(command) = &login.pre_hook {
        run(connection, "ssh_pre_hook", command.clone(), "").await?;
    }
    let Some(pre_flight) = &login.pre_flight else { return Ok(()) };
    require_unix(connection, login, "`ssh_pre_flight`", "use `ssh_pre_hook`, or a state").await?;
    if !pre_flight.always {
        let probe = bootstrap::command_line(login, &connection.user, "probe", &login.launch);
        if Remote::start(connection, probe).await?.finish(&[]).await?.code == 0 {
            return Ok(());
        }
    }
    let script = read_text(&pre_flight.script).map_err(|error| error.during("ssh_pre_flight"))?;
    let script = script.replace("\r\n", "\n");
    let size = script.len().to_string();
    let arguments = std::iter::once(&size).chain(&pre_flight.arguments).map(String::as_str);
    run(connection, "ssh_pre_flight", shell::run_script(RUN_INPUT, arguments), &script).await
}

async fn require_unix(connection: &Connection, login: &Login, what: &str, hint: &str) -> Result<(), Failure> {
    if windows::is_windows(connection, login).await? {
        return Err(error!("{what} needs /bin/sh, which Windows lacks").hint(hint).into());
    }
    Ok(())
}

async fn run(connection: &Connection, what: &str, command: String, input: &str) -> Result<(), Failure> {
    let output = Remote::start(connection, command).await?.finish(input.as_bytes()).await?;
    if output.code == 0 {
        return Ok(());
    }
    let said = excerpt(format!("{}\n{}", output.stdout, output.stderr).as_bytes());
    Err(error!("{what} failed with exit code {}: {said}", output.code).into())
}
