# The tests that scripts/test runs under Wine, against a real Windows and its own OpenSSH server.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      BRINE_HELPERS: x86_64-pc-windows-gnu
    steps:
      - uses: actions/checkout@v4
      - name: Add the Windows target
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
          scripts/add-targets x86_64-pc-windows-gnu
      - name: Build brine and its test programs
        shell: bash
        run: |
          mkdir built
          cargo test --locked --no-run --test suite --test contract --message-format json |
            jq --raw-output 'select(.executable) | [.executable, "built/" + .target.name] | @tsv' |
            xargs --max-args 2 cp
          cargo build --locked --target x86_64-pc-windows-gnu
          cp target/x86_64-pc-windows-gnu/debug/brine.exe built
          tar -cf tests.tar built scripts tests
      - uses: actions/upload-artifact@v4
        with:
          name: tests
          path: tests.tar

  test:
    needs: build
    runs-on: ${{ matrix.server == 2019 && fromJSON('["self-hosted", "windows-2019"]') || format('windows-{0}', matrix.server) }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # GitHub has no Server 2019. Register a runner with the label windows-2019, and set the variable to true.
        server: ${{ fromJSON(vars.HAS_WINDOWS_2019 == 'true' && '[2019, 2022, 2025]' || '[2022, 2025]') }}
        default-shell: [cmd, powershell, pwsh]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tests
      - name: Start OpenSSH, with an administrator whose name has a space and Cyrillic in it
        shell: pwsh
        env:
          DEFAULT_SHELL: ${{ matrix.default-shell }}
        run: |
          Add-WindowsCapability -Online -Name 'OpenSSH.Server~~~~0.0.1.0'
          Start-Service sshd
          if ($env:DEFAULT_SHELL -ne 'cmd') {
            $shell = (Get-Command $env:DEFAULT_SHELL)[0].Source
            New-ItemProperty HKLM:\SOFTWARE\OpenSSH -Name DefaultShell -Value $shell -Force
          }
          $password = ConvertTo-SecureString "Aa1-$(New-Guid)" -AsPlainText
          New-LocalUser 'иван петров' -Password $password | Add-LocalGroupMember Administrators
          ssh-keygen -q -t ed25519 -N '' -f key
          $keys = "$env:ProgramData\ssh\administrators_authorized_keys"
          Copy-Item key.pub $keys
          icacls $keys /inheritance:r /grant Administrators:F /grant SYSTEM:F
          Set-Content known_hosts "127.0.0.1 $(Get-Content "$env:ProgramData\ssh\ssh_host_ed25519_key.pub")"
      # The test programs are for Linux. WSL 1 shares the machine's loopback address.
      - uses: Vampire/setup-wsl@v5
        with:
          distribution: Ubuntu-24.04
          wsl-version: 1
          additional-packages: gcc-mingw-w64-x86-64-win32 jq wixl
      - name: Run the tests
        shell: wsl-bash {0}
        run: |
          mkdir /work
          tar -xf tests.tar -C /work
          install -m 600 key known_hosts /work
          cp /work/built/brine.exe .
          cd /work
          cat >roster <<END
          win1:
            host: 127.0.0.1
            user: иван петров
            priv: /work/key
            ssh_options: [UserKnownHostsFile=/work/known_hosts]
          END
          export BRINE=/work/built/brine BRINE_WINDOWS_ROSTER=/work/roster
          status=0
          # The skipped tests need a throw-away host, and WSL 1 has no namespaces for one.
          built/suite windows --skip under_wine --skip elsewhere --test-threads 1 || status=1
          built/contract windows --test-threads 1 || status=1
          exit $status
      - name: Use the controller that was built for Windows
        if: ${{ !cancelled() }}
        shell: pwsh
        run: |
          New-Item salt -ItemType Directory
          Set-Content roster 'win1: {host: 127.0.0.1, user: иван петров, priv: key, ssh_options: [UserKnownHostsFile=known_hosts]}'
          Set-Content salt\hello.sls 'C:\brine-hello.txt: {file.managed: [contents: hello]}'
          .\brine.exe win1 state.apply hello
          if ((Get-Content C:\brine-hello.txt) -ne 'hello') { exit 1 }
