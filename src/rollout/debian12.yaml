# What a host is taken to be when nothing else is known of it.
os: Debian
os_family: Debian
osfullname: Debian GNU/Linux
osfinger: Debian-12
oscodename: bookworm
osrelease: '12'
osmajorrelease: 12
osrelease_info: [12]
osarch: amd64
lsb_distrib_id: Debian GNU/Linux
lsb_distrib_codename: bookworm
lsb_distrib_release: '12'
lsb_distrib_description: Debian GNU/Linux 12 (bookworm)
kernel: Linux
kernelrelease: 6.1.0
kernelversion: '#1 SMP'
cpuarch: x86_64
cpu_model: Generic CPU
cpu_flags: []
num_cpus: 2
mem_total: 4096
swap_total: 0
virtual: kvm
init: systemd
systemd: {version: '252', features: ''}
machine_id: '00000000000000000000000000000000'
username: root
groupname: root
uid: 0
gid: 0
shell: /bin/sh
path: /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
locale_info: {defaultlanguage: en_US, defaultencoding: UTF-8, detectedencoding: utf-8, timezone: UTC}
pythonexecutable: /usr/bin/python3
pythonversion: [3, 11, 2, final, 0]
fqdns: []
fqdn_ip4: [192.0.2.1]
fqdn_ip6: []
ipv4: [127.0.0.1, 192.0.2.1]
ipv6: ['::1']
ip_interfaces: {lo: [127.0.0.1, '::1'], eth0: [192.0.2.1]}
ip4_interfaces: {lo: [127.0.0.1], eth0: [192.0.2.1]}
ip6_interfaces: {lo: ['::1'], eth0: []}
hwaddr_interfaces: {lo: '00:00:00:00:00:00', eth0: '02:00:00:00:00:01'}
dns: {nameservers: [], ip4_nameservers: [], ip6_nameservers: [], search: [], domain: '', options: [], sortlist: []}
