//! Commands and scripts, in cmd and in PowerShell.

use serde_json::{Value, json};

use super::{apply, assert_refused};
use crate::harness::WindowsHost;

/// "Привет", and a line break.
const CP866: &[u8] = b"\x8f\xe0\xa8\xa2\xa5\xe2\r\n";
const CP1251: &[u8] = b"\xcf\xf0\xe8\xe2\xe5\xf2\r\n";

#[track_caller]
fn assert_printed(results: &Value, id: &str, code: u32, text: &str) {
    let changes = &results[id]["changes"];
    assert_eq!(
        (&changes["retcode"], &changes["stdout"]),
        (&json!(code), &json!(text)),
        "{id}: {:#}",
        results[id]
    );
}

const IN_CMD: &str = r#"
files: {file.recurse: [name: 'C:\brine-commands\Папка', source: salt://files]}
quotes: {cmd.run: [name: 'echo Привет "a & b" ä& exit 3']}
crash: {cmd.run: [name: exit -1073741819]}
excused: {cmd.run: [name: exit 3010, success_retcodes: [3010]]}
setting: {cmd.run: [name: 'echo %имя%& cd', env: {ИМЯ: Мир}, cwd: 'C:/brine-commands/Папка']}
oem: {cmd.run: [name: 'TYPE 866.txt', cwd: 'C:\brine-commands\Папка']}
told: {cmd.run: [name: 'TYPE 866.txt', cwd: 'C:\brine-commands\Папка', windows_codepage: 866]}
ansi: {cmd.run: [name: 'TYPE 1251.txt', cwd: 'C:\brine-commands\Папка', output_encoding: cp1251]}
direct: {cmd.run: [name: 'cmd /c echo C:\a\b "c d"', python_shell: False]}
fed: {cmd.run: [name: 'find "two"', stdin: "one\r\ntwo\r\n"]}
slow: {cmd.run: [name: 'echo begun& ping -n 600 127.0.0.1 >nul', timeout: 1]}
guarded: {cmd.run: [name: exit 1, unless: 'if not exist C:\brine-commands exit 1']}
batch: {cmd.script: [source: salt://script.cmd, args: '"два слова" C:\a\b']}
unknown: {cmd.script: [source: salt://files/866.txt]}
bash: {cmd.run: [name: cd, shell: reg]}
"#;

#[test]
fn cmd_keeps_quotes_statuses_and_cyrillic() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[("salt/script.cmd", "\u{feff}@echo off\necho Да: %~1, %2\nexit /b 7\n")]);
    tree.write("salt/files/866.txt", CP866);
    tree.write("salt/files/1251.txt", CP1251);
    // Each passes a file's bytes on as they are.
    let results = apply(
        &tree,
        "win1",
        &IN_CMD.replace("TYPE", if WindowsHost::is_real() { "type" } else { "bytes <" }),
    );
    assert_printed(&results, "quotes", 3, r#"Привет "a & b" ä"#);
    assert_printed(&results, "crash", 0xC000_0005, "");
    assert_printed(&results, "excused", 0, "");
    assert_printed(&results, "setting", 0, "Мир\r\nC:\\brine-commands\\Папка");
    assert_printed(&results, "told", 0, "Привет");
    assert_printed(&results, "ansi", 0, "Привет");
    // A real host need not be Russian.
    if !WindowsHost::is_real() {
        assert_printed(&results, "oem", 0, "Привет");
    }
    assert_printed(&results, "direct", 0, r#"C:\a\b "c d""#);
    assert_printed(&results, "fed", 0, "two");
    assert_refused(&results, "slow", "timed out");
    assert_eq!(results["guarded"]["result"], true);
    assert_printed(&results, "batch", 7, r"Да: два слова, C:\a\b");
    assert_refused(&results, "unknown", "cannot tell what runs this script");
    assert_refused(&results, "bash", "set `shell` to cmd, powershell or pwsh");
}

const IN_POWERSHELL: &str = r#"
{% set objects = salt['cmd.powershell']('[ordered]@{ имя = "Мир"; n = 1, 2 }', shell='SHELL') %}
line:
  cmd.run:
    - shell: SHELL
    - name: |
        $words = "{{ objects['имя'] }} `"ä`""
        "$words {{ objects.n | sum }}"
        exit 3
first: {cmd.run: [name: 'param($a = "given") $a', shell: SHELL]}
script: {cmd.script: [source: salt://script.ps1, shell: SHELL, args: -Name 'два слова']}
"#;

const SCRIPT: &str = "param($Name)\nif ($Name -ceq 'два слова') { 'same'; exit 5 }\n";

#[test]
fn powershell_runs_lines_scripts_and_pipelines() {
    let windows = WindowsHost::with_options(&["--with-pwsh"]);
    let tree = windows.tree(&[("salt/script.ps1", SCRIPT)]);
    // Wine has no Windows PowerShell.
    for shell in ["pwsh"].into_iter().chain(WindowsHost::is_real().then_some("powershell")) {
        let results = apply(&tree, "win1", &IN_POWERSHELL.replace("SHELL", shell));
        assert_printed(&results, "line", 3, r#"Мир "ä" 3"#);
        assert_printed(&results, "first", 0, "given");
        assert_printed(&results, "script", 5, "same");
    }
}

const STORED: &str = r#"
program: {file.managed: [name: 'C:\brine-new\brine-hello.cmd', contents: '@echo hello', makedirs: True]}
path: {reg.present: [name: 'HKCU\Environment', vname: Path, vdata: 'C:\brine-new']}
variable: {reg.present: [name: 'HKCU\Environment', vname: BRINE_NEW, vdata: '%SystemDrive%\x', vtype: REG_EXPAND_SZ]}
found: {cmd.run: [name: 'echo %BRINE_NEW%& brine-hello']}
system: {cmd.run: [name: 'echo Привет %GIVEN%& find "b"& exit 4', runas: SYSTEM, env: {GIVEN: a}, stdin: "b\r\n"]}
script: {cmd.script: [source: salt://script.cmd, runas: 'NT AUTHORITY\System']}
slow: {cmd.run: [name: 'ping -n 600 127.0.0.1', runas: SYSTEM, timeout: 1]}
nobody: {cmd.run: [name: cd, runas: brine-nobody, password: x]}
"#;

#[test]
fn commands_get_what_an_installer_stored_and_run_as_system() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[("salt/script.cmd", "@echo scripted")]);
    let results = apply(&tree, "win1", STORED);
    assert_printed(&results, "found", 0, "C:\\x\r\nhello");
    assert_printed(&results, "system", 4, "Привет a\r\nb");
    assert_printed(&results, "script", 0, "scripted");
    assert_refused(&results, "slow", "timed out");
    assert_refused(&results, "nobody", "there is no user 'brine-nobody'");
    let services = windows.cmd(r"reg query HKLM\SYSTEM\CurrentControlSet\Services").succeeds();
    assert!(!services.to_string().contains(r"\brine-"), "{services}");
}
