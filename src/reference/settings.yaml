# What each setting means, for docs/reference/settings.md. Defaults that tree/defaults.yaml has are left out.
Configuration:
  default_include: Files that are read after the main one. The first default is for `master`, the second for `minion`.
  include: More files or wildcards, read after those.
  root_dir: What `cachedir`, `pki_dir` and `extension_modules` are under, unless they are set to absolute paths.
  cachedir: If it is set, copies of git remotes are kept there instead of in `~/.cache/brine`.
  vault: The Vault server, and how to log in to it.
  id: This machine's id, for `brine call` and orchestrations. By default, its full name.
  minion_id_lowercase: Put that name in lower case.
  minion_id_remove_domain: Take this domain off it, or with `True` any.
  append_domain: Add this domain to the id of `brine call`.
  grains: More grains, for `brine call`.
  ssh_grains: More grains for every host.
  ssh_minion_opts: Settings as each host's templates see them. Its `grains` are added to every host's.
  enable_fqdns_grains: With `False`, the `fqdns` grain is not looked up.
  master: If the configuration names one, the link `salt-call` refuses to run without `--local`.
  file_client: With `local` in the configuration, the link `salt-call` needs no `--local`.
  master_type: Nor does it with `disable`.
The tree:
  file_roots: The folders of each environment. `./salt` is the default where brine finds it.
  fileserver_backend: "`roots`, `gitfs` or both, in the order to search them."
  fileserver_followsymlinks: Follow links in the roots.
  fileserver_ignoresymlinks: Leave links out of listings.
  file_ignore_glob: Hide the files that match these wildcards.
  file_ignore_regex: Hide the files that match these regular expressions.
  saltenv: The only environment of states to use.
  environment: Salt's old name for `saltenv`.
  state_top: The top file's name.
  state_top_saltenv: The only environment whose top file is read.
  top_file_merging_strategy: "How the top files of several environments combine: `merge`, `merge_all` or `same`."
  default_top: With `same`, the environment whose top file serves those that have none.
  env_order: The order of environments.
  hash_type: The digest of `cp.hash_file`.
  module_dirs: More folders that hold Python modules.
  python_libraries: "`site-packages` folders on the controller, from which a tree [borrows](../python.md#borrowing-from-salt) what brine lacks."
  extension_modules: If it is set, one more such folder.
  states_dirs: Folders that hold Python states. `grains_dirs`, `utils_dirs` and `pillar_dirs` hold those kinds.
Git:
  gitfs_remotes: Repositories of states. Each [option of a remote](../configuration.md), with `gitfs_` in front, applies to all.
  gitfs_base: The branch, tag or commit that is the environment `base`.
  gitfs_root: The folder of each repository that is served.
  gitfs_mountpoint: Where it appears under `salt://`.
  winrepo_source_dir: The folder of the [package definitions for Windows](../windows.md#packages).
  winrepo_remotes_ng: Repositories of such definitions, each as `URL` or `BRANCH URL`. They appear in that folder.
  winrepo_branch: The branch of such a repository that names none.
  git_pillar_base: The branch that is the pillar environment `base`.
  git_pillar_branch: The branch of a pillar remote that names none.
  git_pillar_env: The environment that pillar remotes serve.
  git_pillar_root: The folder of each that holds pillar.
  git_pillar_includes: With `False`, one pillar remote cannot include the files of another.
  offline: As `--offline`.
Rendering:
  renderer: The pipeline of a file without a `#!` line.
  jinja_env: Jinja's options, such as `trim_blocks`, for templates.
  jinja_sls_env: The same for SLS files.
  jinja_trim_blocks: Drop the line break after each tag.
  jinja_lstrip_blocks: Drop the spaces before each tag.
  allow_undefined: Let an undefined name render as nothing.
  gpg_keydir: The keyring of the `gpg` renderer.
Pillar:
  pillar_roots: The folders of each environment. `./pillar` is the default where brine finds it.
  pillarenv: The only environment of pillar to use.
  pillarenv_from_saltenv: Take that from `saltenv`.
  pillar: Pillar that every host starts with.
  pillar_opts: Put the configuration in pillar, under `master`.
  pillar_source_merging_strategy: How sources [combine](../pillar.md).
  pillar_merge_lists: Join lists instead of replacing them.
  pillar_includes_override_sls: Let an included file win over the one that includes it.
  pillar_raise_on_missing: Make `pillar.get` of a missing key, with no default, an error.
  ext_pillar: External sources, in order.
  ext_pillar_first: Read those before the files.
  exclude_ext_pillar: Kinds of source to skip.
  decrypt_pillar: Keys to decrypt once pillar is compiled.
  decrypt_pillar_default: The renderer for a key that names none.
  decrypt_pillar_delimiter: What separates nested keys there.
Runs:
  test: Make every run a dry run, unless it is given `test=False`. In a host's grains, pillar or `minion_opts`, it holds for that host.
  failhard: Stop a host at its first failed state.
  state_aggregate: With `True` or `[pkg]`, [package states share a transaction](../packages.md#several-package-states).
  disabled_requisites: Kinds of requisite to ignore.
  max_passes: As `--max-passes`; 5 by default.
  ssh_max_procs: As `--max-procs`; 25 by default.
  persist: As `--persist`.
  allow_missing: As `--allow-missing`.
  mine_functions: What `mine.get` may ask of every host.
  journal: With `False`, hosts keep no journal, and runs cannot be rolled back.
  journal_keep: How many runs' journals a host keeps; 20 by default.
  job_cache: With `False`, the controller [keeps no results](../operating.md#finding-a-run-again).
  job_cache_megabytes: How much it keeps; 100 by default.
  keep_jobs_seconds: For how long; 30 days by default, and with 0 for as long as there is room.
  keep_jobs: The same in hours.
  file_recv: Let a state call `cp.push`.
  file_recv_max_size: How many megabytes such a call may bring; 100 by default.
  raw_shell: As `--raw`.
  retry_failed: As `--retry-failed`.
  detailed_exitcode: As `--detailed-exitcode`.
  global_state_conditions: Not supported, and an error when set.
  state_max_parallel: Not supported, and an error when set.
Checks and tests:
  check_allow: The names of [warnings](../checking.md#warnings) that `brine check` leaves out.
  check_answers: As `--answers`.
  check_strict: As `--strict`.
  saltcheck_test_location: The folder of an SLS's tests; `saltcheck-tests` by default.
  saltcheck_output_details: Have each test tell its call and its comparison.
For one host, from `minion`, `ssh_minion_opts`, the roster's `minion_opts`, grains or pillar:
  hosts.file: The file that `host` states and `hosts.*` edit.
  aliases.file: The file that `alias` states and `aliases.*` edit.
  backup_mode: The `backup` of `file.managed`, `file.recurse` and `file.serialize`.
  obfuscate_templates: With `True`, those three states and `file.manage_file` act as with `show_changes` off.
  venv_bin: The `venv_bin` of `virtualenv.managed`.
  rsync.delete: The `delete` of `rsync.synchronized`; likewise `force`, `update`, `passwordfile`, `exclude` and `excludefrom`.
  cmd_blacklist_glob: Wildcards for commands that `cmd.*` on a command line may not run. Over SSH, `master` counts and pillar does not.
  cmd_whitelist_glob: If it is set, the only ones that it may run.
Without a master:
  reactor: The reaction files for each tag of event.
  events_file: As `--events`.
  publisher_acl: Which users may call what, and on which hosts.
  publisher_acl_blacklist: Users and functions that are refused.
  user: Who, besides root, is not bound by `publisher_acl`.
Hosts:
  roster: As `--roster`.
  roster_file: As `--roster-file`.
  roster_dir: The folder of the `dir` roster; `roster.d` by default.
  roster_domain: A domain for the hosts of the `dir` roster.
  roster_defaults: Roster keys for every host that does not set them.
  roster_private_addresses: Prefer a cloud machine's private address.
  nodegroups: Named targets, for `-N` and top files.
  ssh_list_nodegroups: The same, and looked at first.
  inline_hosts: As `--host`.
  inline_grains: As `--set-grain`.
  ssh_update_roster: As `--update-roster`.
  ssh_known_hosts_file: The file of the `sshknownhosts` roster.
  ssh_scan_ports: As `--scan-ports`.
  ssh_scan_timeout: As `--scan-timeout`.
  terraform_command: The program that reads a remote Terraform state.
  openstack_cloud: The cloud of `clouds.yaml` to list.
SSH:
  ssh_user: As `--user`.
  ssh_port: The port of a host that names none.
  ssh_timeout: How many seconds a login may take.
  ssh_priv: As `--priv`.
  ssh_priv_text: The private key itself, as in `BRINE_SSH_KEY`.
  ssh_priv_passwd: As `--priv-passwd`.
  ssh_use_home_key: Log in with `~/.ssh/id_rsa`, if no key is named.
  pki_dir: Its `ssh/salt-ssh.rsa` is offered, if no key is named.
  ssh_passwd: As `--passwd`.
  ssh_askpass: As `--askpass`.
  ssh_identities_only: As `--identities-only`.
  ssh_key_deploy: As `--key-deploy`.
  ssh_sudo: As `--sudo`.
  ssh_become: "`sudo`, `doas` or `su`: what [changes the user](../ssh.md#becoming-root)."
  ssh_transport: With `openssh`, hosts are reached [through your own `ssh`](../ssh.md#through-your-own-ssh).
  ssh_sudo_user: Whom sudo changes to; root by default.
  ssh_sudo_passwd: The password for sudo, as in `BRINE_SUDO_PASSWD`.
  accept_new_host_keys: As `--accept-new-host-keys`.
  ignore_host_keys: As `--ignore-host-keys`.
  no_host_keys: As `--no-host-keys`.
  known_hosts_file: The file of known host keys.
  ssh_config_file: OpenSSH's configuration, for logins and the `sshconfig` roster.
  ssh_options: As `--ssh-option`.
  ssh_remote_port_forwards: As `--remote-port-forwards`.
  ssh_keepalive: With `False`, as `--disable-keepalive`.
  ssh_keepalive_interval: As `--keepalive-interval`.
  ssh_keepalive_count_max: As `--keepalive-count-max`.
  ssh_wait: As `--wait-ssh`, in seconds.
  ssh_run_pre_flight: As `--pre-flight`.
  ssh_wipe: As `--wipe`.
  rand_thin_dir: The same.
Output:
  output: As `--out`.
  output_indent: As `--out-indent`.
  output_file: As `--out-file`.
  output_file_append: As `--out-file-append`.
  report_file: As `--report`.
  junit_file: As `--junit`.
  html_file: As `--html`.
  stream: As `--stream`.
  static: As `--static`.
  state_output: As `--state-output`.
  state_output_exclude: With `filter`, the results to leave out, from `True`, `None` and `False`.
  state_output_terse: The results that then get one line.
  state_verbose: As `--state-verbose`.
  show_profile: As `--profile`.
  state_output_diff: Leave out the states that had nothing to do.
  color: With `False`, as `--no-color`.
  no_color: As `--no-color`.
  force_color: As `--force-color`.
  secret_keys: Wildcards for the keys whose values are masked, in place of [brine's own words](../security.md#what-is-secret).
  show_secrets: As `--show-secrets`.
  log_level: As `--log-level`.
  ssh_log_file: As `--log-file`.
  log_level_logfile: As `--log-file-level`.
