# What a host is taken to be when nothing else is known of it. Each later system lists how it differs from the first,
# with `~` for a grain that it lacks.
debian-12:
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
  ip4_gw: 192.0.2.254
  ip6_gw: false
  ip_gw: true
  manufacturer: QEMU
  productname: Standard PC
  serialnumber: ''
  uuid: 00000000-0000-0000-0000-000000000000
  biosversion: '1.0'
  disks: [vda]
  ssds: []
  num_gpus: 0
  gpus: []
  efi: false
  efi-secure-boot: false
  transactional: false
  kernelparams: []
debian-13:
  osfinger: Debian-13
  oscodename: trixie
  osrelease: '13'
  osmajorrelease: 13
  osrelease_info: [13]
  lsb_distrib_codename: trixie
  lsb_distrib_release: '13'
  lsb_distrib_description: Debian GNU/Linux 13 (trixie)
  kernelrelease: 6.12.0
  systemd: {version: '257', features: ''}
  pythonversion: [3, 13, 5, final, 0]
ubuntu-24.04:
  os: Ubuntu
  osfullname: Ubuntu
  osfinger: Ubuntu-24.04
  oscodename: noble
  osrelease: '24.04'
  osmajorrelease: 24
  osrelease_info: [24, 4]
  lsb_distrib_id: Ubuntu
  lsb_distrib_codename: noble
  lsb_distrib_release: '24.04'
  lsb_distrib_description: Ubuntu 24.04 LTS
  kernelrelease: 6.8.0
  systemd: {version: '255', features: ''}
  pythonversion: [3, 12, 3, final, 0]
rocky-9:
  os: Rocky
  os_family: RedHat
  osfullname: Rocky Linux
  osfinger: Rocky Linux-9
  oscodename: Blue Onyx
  osrelease: '9.6'
  osmajorrelease: 9
  osrelease_info: [9, 6]
  osarch: x86_64
  lsb_distrib_id: Rocky Linux
  lsb_distrib_codename: Blue Onyx
  lsb_distrib_release: '9.6'
  lsb_distrib_description: ~
  kernelrelease: 5.14.0
  selinux: {enabled: true, enforced: Enforcing}
  pythonversion: [3, 9, 21, final, 0]
suse-15:
  os: SUSE
  os_family: Suse
  osfullname: Leap
  osfinger: Leap-15
  oscodename: openSUSE Leap 15.6
  osrelease: '15.6'
  osmajorrelease: 15
  osrelease_info: [15, 6]
  osarch: x86_64
  lsb_distrib_id: openSUSE Leap
  lsb_distrib_codename: openSUSE Leap 15.6
  lsb_distrib_release: '15.6'
  lsb_distrib_description: ~
  kernelrelease: 6.4.0
  systemd: {version: '254', features: ''}
  pythonversion: [3, 6, 15, final, 0]
alpine:
  os: Alpine
  os_family: Alpine
  osfullname: Alpine Linux
  osfinger: Alpine Linux-3
  oscodename: Alpine Linux v3.22
  osrelease: 3.22.0
  osmajorrelease: 3
  osrelease_info: [3, 22, 0]
  osarch: x86_64
  lsb_distrib_id: Alpine Linux
  lsb_distrib_codename: Alpine Linux v3.22
  lsb_distrib_release: 3.22.0
  lsb_distrib_description: ~
  kernelrelease: 6.12.0
  init: unknown
  systemd: ~
  pythonversion: [3, 12, 11, final, 0]
windows-2022:
  os: Windows
  os_family: Windows
  osfullname: Microsoft Windows Server 2022 Standard
  osfinger: Windows-2022Server
  osrelease: 2022Server
  osrelease_info: [2022, 0]
  osversion: 10.0.20348
  osservicepack: ''
  osmanufacturer: Microsoft Corporation
  kernel: Windows
  kernelrelease: 10.0.20348
  kernelversion: 10.0.20348
  cpuarch: AMD64
  init: Windows
  username: Administrator
  shell: C:\Windows\system32\cmd.exe
  path: C:\Windows\system32;C:\Windows
  pythonexecutable: C:\Windows\py.exe
  timezone: (UTC) Coordinated Universal Time
  windowsdomain: WORKGROUP
  windowsdomaintype: Workgroup
  ip_interfaces: {Ethernet: [192.0.2.1]}
  ip4_interfaces: {Ethernet: [192.0.2.1]}
  ip6_interfaces: {Ethernet: []}
  hwaddr_interfaces: {Ethernet: '02:00:00:00:00:01'}
  oscodename: ~
  osmajorrelease: ~
  osarch: ~
  lsb_distrib_id: ~
  lsb_distrib_codename: ~
  lsb_distrib_release: ~
  lsb_distrib_description: ~
  cpu_flags: ~
  systemd: ~
  machine_id: ~
  groupname: ~
  uid: ~
  gid: ~
  kernelparams: ~
