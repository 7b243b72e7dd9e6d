# Stands in for the cmdlets of Windows that brine calls, from Microsoft's reference. Each takes only the real one's
# parameters. What they keep is a file for each thing in C:\stand-in.
$null = [IO.Directory]::CreateDirectory('C:\stand-in')
function Read-Kept($Name, $Default) { if ([IO.File]::Exists("C:\stand-in\$Name")) { [IO.File]::ReadAllText("C:\stand-in\$Name") } else { $Default } }
function Write-Kept($Name, $Value) { [IO.File]::WriteAllText("C:\stand-in\$Name", $Value) }

function Get-WindowsFeature {
    foreach ($name in 'Web-Server', 'Web-Ftp', 'Web-Mgmt', 'XPS-Viewer') {
        $parts = if ($name -eq 'Web-Server') { 'Web-Ftp', 'Web-Mgmt' } else { @() }
        $state = Read-Kept $name $(if ($name -eq 'XPS-Viewer') { 'Installed' } else { 'Available' })
        [pscustomobject]@{ Name = $name; DisplayName = "Роль $name"; InstallState = $state; SubFeatures = $parts }
    }
}
function Install-WindowsFeature([Parameter(Mandatory)][string[]]$Name, [switch]$IncludeManagementTools, $Source) {
    $Name | ForEach-Object { Write-Kept $_ Installed }
    [pscustomobject]@{ Success = $true; RestartNeeded = 'No' }
}
function Uninstall-WindowsFeature([Parameter(Mandatory)][string[]]$Name, [switch]$IncludeManagementTools, [switch]$Remove) {
    $Name | ForEach-Object { Write-Kept $_ UninstallPending }
    [pscustomobject]@{ Success = $true; RestartNeeded = 'Yes' }
}

function Get-WindowsOptionalFeature([Parameter(Mandatory)][switch]$Online) {
    [pscustomobject]@{ FeatureName = 'NetFx3'; State = Read-Kept NetFx3 Disabled }
    [pscustomobject]@{ FeatureName = 'SMB1Protocol'; State = Read-Kept SMB1Protocol Enabled }
}
function Enable-WindowsOptionalFeature([Parameter(Mandatory)][switch]$Online, $FeatureName, [switch]$All, [Parameter(Mandatory)][switch]$NoRestart) {
    Write-Kept $FeatureName EnablePending
    [pscustomobject]@{ RestartNeeded = $true }
}
function Disable-WindowsOptionalFeature([Parameter(Mandatory)][switch]$Online, $FeatureName, [Parameter(Mandatory)][switch]$NoRestart) { Write-Kept $FeatureName Disabled }
function Get-WindowsCapability([Parameter(Mandatory)][switch]$Online) {
    [pscustomobject]@{ Name = 'Rsat.Dns~~~~0.0.1.0'; State = Read-Kept 'Rsat.Dns~~~~0.0.1.0' NotPresent }
    [pscustomobject]@{ Name = 'Fax~~~~0.0.1.0'; State = Read-Kept 'Fax~~~~0.0.1.0' Installed }
}
function Add-WindowsCapability([Parameter(Mandatory)][switch]$Online, $Name) { Write-Kept $Name Installed }
function Remove-WindowsCapability([Parameter(Mandatory)][switch]$Online, $Name) { Write-Kept $Name NotPresent }
function Get-WindowsPackage([Parameter(Mandatory)][switch]$Online, $PackagePath) {
    if ($PackagePath) { return [pscustomobject]@{ PackageName = 'New~1'; PackageState = Read-Kept 'New~1' NotPresent } }
    'Old~1', 'Package_for_KB123~1', 'Package_for_KB1234~1' | ForEach-Object { [pscustomobject]@{ PackageName = $_; PackageState = Read-Kept $_ Installed } }
}
function Add-WindowsPackage([Parameter(Mandatory)][switch]$Online, $PackagePath, [Parameter(Mandatory)][switch]$NoRestart) { Write-Kept 'New~1' Installed }
function Remove-WindowsPackage([Parameter(Mandatory)][switch]$Online, $PackageName, [Parameter(Mandatory)][switch]$NoRestart) { Write-Kept $PackageName UninstallPending }

class Updates {
    [Collections.ArrayList]$Items = @()
    [object]$Updates
    [bool]$ForceQuiet
    [int]Add($update) { return $this.Items.Add($update) }
    [object]CreateUpdateSearcher() { return $this }
    [object]CreateUpdateDownloader() { return [Updates]::new() }
    [object]CreateUpdateInstaller() { return [Updates]::new() }
    [object]Download() { return @{ ResultCode = 2 } }
    [object]Install() { return $this.Become('yes') }
    [object]Uninstall() { return $this.Become('no') }
    [object]Become($state) {
        $this.Updates.Items | ForEach-Object { Write-Kept "KB$($_.KBArticleIDs)" $state }
        return @{ ResultCode = 2; RebootRequired = $false }
    }
    [object]Search($criteria) {
        $security = @{ Name = 'Обновления безопасности'; CategoryID = '0fa1201d-4330-4fa8-8ae9-b877473b6441' }
        return @{ Updates = 1, 2, 3, 12 | ForEach-Object { [pscustomobject]@{
            Identity = @{ UpdateID = "id-$_" }; Title = "Обновление KB$_"; KBArticleIDs = @("$_"); Type = 1; EulaAccepted = $true
            IsInstalled = (Read-Kept "KB$_" $(if ($_ -eq 2) { 'yes' })) -eq 'yes'; Categories = @(if ($_ -eq 3) { $security })
        } } }
    }
}
function New-Object([Parameter(Mandatory)][ValidateSet('Microsoft.Update.Session', 'Microsoft.Update.UpdateColl')]$ComObject) { [Updates]::new() }

function Get-ScheduledTask {
    [IO.Directory]::GetFiles('C:\stand-in', '*.task') | ForEach-Object { [pscustomobject]@{ TaskName = [IO.Path]::GetFileNameWithoutExtension($_); TaskPath = '\' } }
}
function Export-ScheduledTask([Parameter(ValueFromPipeline)]$InputObject) { process { Read-Kept "$($InputObject.TaskName).task" } }
function Unregister-ScheduledTask([Parameter(ValueFromPipeline)]$InputObject, [switch]$Confirm) { process { [IO.File]::Delete("C:\stand-in\$($InputObject.TaskName).task") } }
function Register-ScheduledTask([Parameter(Mandatory)]$TaskName, [ValidateSet('\')]$TaskPath, [xml]$Xml, [switch]$Force) { Write-Kept "$TaskName.task" $Xml.OuterXml }

function Get-NetFirewallProfile {
    'Domain', 'Private', 'Public' | ForEach-Object { [pscustomobject]@{ Name = $_; Enabled = Read-Kept $_ $($_ -eq 'Domain') } }
}
function Set-NetFirewallProfile([Parameter(Mandatory)][string[]]$Name, [ValidateSet('True', 'False')][string]$Enabled) { $Name | ForEach-Object { Write-Kept $_ $Enabled } }
function Get-NetFirewallRule { Read-Kept rule '[]' | ConvertFrom-Json | ForEach-Object { $_ } }
filter Get-NetFirewallPortFilter { $_ }
filter Get-NetFirewallAddressFilter { $_ }
function New-NetFirewallRule([Parameter(Mandatory)]$DisplayName, [ValidateSet('Inbound', 'Outbound')]$Direction, $Action, $Protocol, $Enabled, [string[]]$RemoteAddress, [string[]]$LocalPort) {
    Write-Kept rule (@{
        Name = '{1}'; DisplayName = $DisplayName; Direction = $Direction; Action = $Action; Protocol = $Protocol.ToUpper()
        Enabled = $Enabled; RemoteAddress = $RemoteAddress -replace '/8$', '/255.0.0.0'; LocalPort = $LocalPort
    } | ConvertTo-Json)
}

function Get-NetAdapter { [pscustomobject]@{ Name = 'Сеть'; InterfaceGuid = '{7}'; ifIndex = 7 } }
function Set-DnsClientServerAddress([Parameter(Mandatory)][uint32]$InterfaceIndex, [string[]]$ServerAddresses, [switch]$ResetServerAddresses) {
    $key = "HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\Tcpip\Parameters\Interfaces\{$InterfaceIndex}"
    [Microsoft.Win32.Registry]::SetValue($key, 'NameServer', $ServerAddresses -join ',')
}

function Get-CimInstance([ValidateSet('Win32_ComputerSystem')]$ClassName) {
    $name = Read-Kept membership WORKGROUP
    [pscustomobject]@{ Domain = $name; PartOfDomain = $name.Contains('.') }
}
function Invoke-CimMethod([Parameter(ValueFromPipeline)]$InputObject, [ValidateSet('JoinDomainOrWorkgroup')]$MethodName, $Arguments) {
    if ($Arguments.FJoinOptions -and "$($Arguments.UserName) $($Arguments.Password)" -cne 'ann@corp.example па"роль$1') { return @{ ReturnValue = 1326 } }
    Write-Kept membership $Arguments.Name
    @{ ReturnValue = 0 }
}
