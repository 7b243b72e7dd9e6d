# What a freshly installed host might answer, in the form of `--answers`. The first entry that fits counts.
# Here alone, `grain:NAME` stands for that grain.
file.file_exists: {/etc/passwd: true, /etc/group: true, /etc/hosts: true, /etc/fstab: true, /etc/os-release: true, '*': false}
file.directory_exists: {/etc: true, /usr: true, /var: true, /tmp: true, /root: true, /home: true, '*': false}
'file.is_*, file.contains*, file.search, file.path_exists_glob, file.check_hash': {'*': false}
'*.exists, *.*_exists, *.has_*, *.is_*, *.check_*, *.status, *.enabled, *.available, *.masked, network.in_subnet': {'*': false}
'service.missing, service.disabled': {'*': true}
'cmd.retcode, cmd.script_retcode': {'*': 1}
# It reads as a number, a version, a word and JSON.
'cmd.run, cmd.shell, cmd.run_stdout, cmd.exec_code, cmd.powershell, file.read': {'*': '0'}
cmd.run_stderr: {'*': ''}
'cmd.run_all, cmd.script, file.grep': {'*': {pid: 1, retcode: 0, stdout: '0', stderr: ''}}
'cmd.which, cmd.which_bin': {'*': ~}
'pkg.version, environ.get, environ.item, file.get_mode, file.get_user, file.get_group, hosts.get_ip, sysctl.get': {'*': ''}
'pkg.latest_version, pkg.available_version, *.version': {'*': '1.0.0'}
'pkg.version_cmp, pkg_resource.version_compare': {'*': 0}
'pkg.upgrade_available, pkg.refresh_db': {'*': false}
user.info:
  root: {name: root, uid: 0, gid: 0, groups: [root], home: /root, shell: /bin/bash, fullname: root}
  '*': {}
group.info: {root: {name: root, gid: 0, members: []}, '*': {}}
'file.user_to_uid, file.group_to_gid': {root: 0, '*': ''}
user.list_users: {'*': [root]}
'pkg.list_*, pkg.info_installed, pip.list, mount.active, mount.fstab, mount.swaps, shadow.info, file.stats, environ.items, disk.*, sysctl.show': {'*': {}}
'file.find, file.readdir, user.list_groups, *.getent, service.get_*, kmod.lsmod, kmod.mod_list, network.routes, network.default_route': {'*': []}
'network.ip_addrs, network.ipaddrs, dig.A, dig.a, dnsutil.A': {'*': 'grain:fqdn_ip4'}
'network.ip_addrs6, network.ipaddrs6, dig.AAAA, dig.aaaa, dnsutil.AAAA': {'*': ['2001:db8::1']}
'network.subnets, network.ip_networks': {'*': [192.0.2.0/24]}
network.interface_ip: {'*': 192.0.2.1}
network.interface: {'*': &address [{address: 192.0.2.1, netmask: 255.255.255.0, broadcast: 192.0.2.255, label: eth0}]}
network.interfaces: {'*': {eth0: {up: true, hwaddr: &hardware '02:00:00:00:00:01', inet: *address}}}
'network.hw_addr, network.hwaddr': {'*': *hardware}
'network.get_hostname, system.get_hostname, system.get_computer_name': {'*': 'grain:nodename'}
network.get_fqdn: {'*': 'grain:fqdn'}
status.nproc: {'*': 'grain:num_cpus'}
timezone.get_zone: {'*': UTC}
selinux.getenforce: {'*': Disabled}
'system.get_pending_reboot, win_wua.get_needs_reboot': {'*': false}
reg.read_value: {'*': {success: false, vdata: ~}}
temp.dir: {'*': /tmp/tmpdir}
temp.file: {'*': /tmp/tmpfile}
test.ping: {'*': true}
