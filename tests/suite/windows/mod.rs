//! Windows hosts: under Wine, or the real one that `$BRINE_WINDOWS_ROSTER` names.

mod administration;
mod commands;
mod controller;
mod packages;
mod services;
mod starting;

use serde_json::{Value, json};

use crate::harness::{Fleet, Kind, Outcome, Tree, WindowsHost};

/// Applies `salt/main.sls`, and gives each state's result by its id.
fn apply(tree: &Tree, host: &str, sls: &str) -> Value {
    tree.write("salt/main.sls", sls);
    let ran = tree.brine(&["--out=json", host, "state.apply", "main"]);
    let results = ran.json()[host].take();
    let results = results.as_object().unwrap_or_else(|| panic!("no states ran: {ran}"));
    results.values().map(|state| (state["__id__"].as_str().unwrap().to_owned(), state.clone())).collect()
}

/// Runs one of the scripts that build stand-ins into a folder.
fn make(script: &str, folder: &std::path::Path) {
    let script = format!("{}/tests/stand-ins/{script}", env!("CARGO_MANIFEST_DIR"));
    Outcome::of(std::process::Command::new(script).arg(folder)).succeeds();
}

#[track_caller]
fn assert_refused(results: &Value, id: &str, reason: &str) {
    let state = &results[id];
    assert!(
        state["result"] == false && state["comment"].as_str().unwrap().contains(reason),
        "{id}: {state:#}"
    );
}

const MIXED: &str = r"
{% set windows = grains['os_family'] == 'Windows' %}
{% set file = 'C:/brine-mixed/Мои файлы/привет.txt' if windows else '/srv/Мои файлы/привет.txt' %}
приветствие:
  file.managed:
    - name: {{ file }}
    - contents: Здравствуй, {{ grains['kernel'] }}
    - makedirs: True
читатель:
  cmd.run:
    - name: {{ 'type' if windows else 'cat' }} привет.txt
    - cwd: {{ file.rsplit('/', 1)[0] }}
    - onchanges: [приветствие]
роль: {grains.present: [value: склад]}
{% if windows %}
HKCU\Software\Смешанный:
  reg.present: [vname: имя, vdata: значение]
{% endif %}
";

#[test]
fn one_tree_configures_linux_and_windows_from_one_roster() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[("salt/top.sls", "base: {'*': [site]}"), ("salt/site.sls", MIXED)]);
    // Beside a real Windows there is no room for a throw-away Linux.
    let fleet = Fleet::new(usize::from(!WindowsHost::is_real()), Kind::Plain);
    tree.write("roster", windows.roster() + &fleet.roster());

    let first = tree.brine(&["*", "state.apply"]).succeeds().says("Здравствуй, Windows");
    let first = first.says(&format!("{} changed", fleet.hosts.len() + 1));
    fleet.hosts.iter().fold(first, |first: Outcome, _| first.says("Здравствуй, Linux"));
    tree.brine(&["*", "state.apply"]).succeeds().says(" 0 changed");
    windows.cmd(r#"if not exist "C:\brine-mixed\Мои файлы\привет.txt" exit 1"#).succeeds();
    windows.cmd(r"reg query HKCU\Software\Смешанный /v имя").succeeds();

    let foreign = r"
        job: {cron.present: [name: /bin/true]}
        table: {module.run: [cron.list_tab: [root]]}
        masked: {test.nop: [umask: '077']}
        grouped: {cmd.run: [name: cd, group: users]}
        another: {cmd.run: [name: cd, runas: nobody]}
        key: {reg.present: [name: 'HKCU\Software\Foreign']}
        kept: {environ.setenv: [value: a, permanent: True]}";
    let results = apply(&tree, "win1", foreign);
    assert_refused(&results, "job", "cron.present is not available on Windows");
    assert_refused(&results, "table", "cron.list_tab is not available on Windows");
    assert_refused(&results, "masked", "`umask` has no meaning on Windows");
    assert_refused(&results, "grouped", "`group` has no meaning on Windows");
    assert_refused(&results, "another", "needs a password to run a command as another user");
    for linux in &fleet.hosts {
        let results = apply(&tree, &linux.name, foreign);
        assert_refused(&results, "key", "reg.present has no meaning outside Windows");
        assert_refused(&results, "kept", "`permanent` has no meaning outside Windows");
    }
}

const QUESTIONS: &str = r"
{% set key = 'Software\\Вопросы' %}
{% do salt['reg.set_value']('HKCU', key ~ '\\ниже', 'число', -1, 'REG_DWORD') %}
{% do salt['reg.set_value']('HKCU', key, 'список', ['а', 'б'], 'REG_MULTI_SZ') %}
{% do salt['win_path.add']('C:/Вопросы/') %}
{% set answers = {
    'number': salt['reg.read_value']('HKCU', key ~ '\\ниже', 'ЧИСЛО').vdata,
    'values': salt['reg.list_values']('HKCU', key) | map(attribute='vdata') | list,
    'keys': salt['reg.list_keys']('HKCU', key),
    'default': salt['reg.read_value']('HKCU', key).vdata,
    'missing': salt['reg.read_value']('HKCU', key, 'нет').success,
    'deleted': salt['reg.delete_key_recursive']('HKCU', key).Deleted,
    'left': salt['reg.key_exists']('HKCU', key),
    'in_path': 'C:\\Вопросы' in salt['win_path.get_path']() and 'C:\\Вопросы' in salt['environ.get']('path'),
    'removed': salt['win_path.remove']('c:\\вопросы') and not salt['win_path.exists']('C:\\Вопросы'),
} %}
answers: {test.configurable_test_state: [changes: False, comment: {{ answers | json | yaml_encode }}]}
top: {reg.key_absent: [name: 'HKLM\SOFTWARE\', test: True]}
";

#[test]
fn templates_read_grains_and_the_registry() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[]);
    let grains = tree.brine(&["--out=json", "win1", "grains.items"]).succeeds().json()["win1"].take();
    let text = |name: &str| grains[name].as_str().unwrap_or_else(|| panic!("no {name} in {grains:#}"));
    assert_eq!(
        ["os", "os_family", "kernel", "cpuarch"].map(text),
        ["Windows", "Windows", "Windows", "AMD64"]
    );
    assert!(text("osfullname").starts_with("Microsoft Windows Server 20"));
    assert_eq!(text("osrelease"), format!("{}Server", grains["osrelease_info"][0]));
    assert_eq!(text("osfinger"), format!("Windows-{}", text("osrelease")));
    assert!(grains["mem_total"].as_u64() > Some(256) && text("fqdn").starts_with(text("host")));
    assert!(grains["ipv4"].as_array().unwrap().contains(&json!("127.0.0.1")));
    let told = windows.cmd("ver & echo [%NUMBER_OF_PROCESSORS% %COMPUTERNAME%]").says(text("kernelrelease"));
    told.says(&format!("[{} {}]", grains["num_cpus"], text("host").to_uppercase()));

    let results = apply(&tree, "win1", QUESTIONS);
    assert_refused(&results, "top", "too near the top of the registry");
    let answers: Value = serde_json::from_str(results["answers"]["comment"].as_str().unwrap()).unwrap();
    let key = r"HKEY_CURRENT_USER\Software\Вопросы";
    let expected = json!({
        "number": u32::MAX, "values": [["а", "б"]], "keys": ["ниже"], "default": "(value not set)", "missing": false,
        "deleted": [format!(r"{key}\ниже"), key], "left": false, "in_path": true, "removed": true,
    });
    assert_eq!(answers, expected);
}

#[test]
fn a_rollback_puts_files_and_registry_values_back() {
    let windows = WindowsHost::start();
    let tree = windows.tree(&[]);
    let sls = |text| {
        format!(
            r"file: {{file.managed: [name: 'C:\brine-откат.txt', contents: {text}]}}
value: {{reg.present: [name: 'HKCU\Software\Откат', vname: имя, vdata: {text}]}}"
        )
    };
    for text in ["before", "after"] {
        assert_eq!(apply(&tree, "win1", &sls(text))["value"]["result"], true);
    }
    tree.brine(&["win1", "state.rollback"]).succeeds();
    windows.cmd(r"type C:\brine-откат.txt").says("before");
    windows.cmd(r"reg query HKCU\Software\Откат").says("before");
}
