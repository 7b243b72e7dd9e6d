//! Interfaces, routes and names, as Windows tells them.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::{iter, mem, ptr, slice};

use ipnet::IpNet;
use windows_sys::Win32::Foundation::{ERROR_BUFFER_OVERFLOW, ERROR_NO_DATA};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    FreeMibTable, GAA_FLAG_SKIP_ANYCAST, GAA_FLAG_SKIP_MULTICAST, GetAdaptersAddresses, GetIpForwardTable2,
    IP_ADAPTER_ADDRESSES_LH, MIB_IPFORWARD_ROW2,
};
use windows_sys::Win32::NetworkManagement::Ndis::IfOperStatusUp;
use windows_sys::Win32::Networking::WinSock::{
    AF_INET, AF_INET6, AF_UNSPEC, GetNameInfoW, NI_NAMEREQD, SOCKADDR, SOCKADDR_IN, SOCKADDR_IN6,
    SOCKADDR_INET,
};
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsDomain, ComputerNameDnsFullyQualified};

use super::{Address, Family, Interface, Route};
use crate::error::{OrFail, Result};
use crate::system::Reader;
use crate::system::machine::win32::{status, text, text_at, windows_folder};
use crate::system::machine::windows::computer_name;

struct Adapter {
    id: u64,
    interface: Interface,
    name_servers: Vec<IpAddr>,
}

/// # Safety
/// `socket` is null, or points at a whole address of its family.
unsafe fn ip(socket: *const SOCKADDR) -> Option<IpAddr> {
    // SAFETY: the family says which form it has.
    unsafe {
        match socket.as_ref()?.sa_family {
            AF_INET => Some((*socket.cast::<SOCKADDR_IN>()).sin_addr.S_un.S_addr.to_ne_bytes().into()),
            AF_INET6 => Some((*socket.cast::<SOCKADDR_IN6>()).sin6_addr.u.Byte.into()),
            _ => None,
        }
    }
}

/// # Safety
/// Each link is null or points at an item, which lives for `'a`.
unsafe fn chain<'a, T: 'a>(first: *const T, next: fn(&T) -> *mut T) -> impl Iterator<Item = &'a T> {
    // SAFETY: as the caller promises.
    iter::successors(unsafe { first.as_ref() }, move |item| unsafe { next(item).as_ref() })
}

/// Only those that are up, as in Salt.
fn adapters() -> Result<Vec<Adapter>> {
    let (mut buffer, mut size) = (Vec::<u64>::new(), 16 << 10);
    let code = loop {
        buffer.resize((size as usize).div_ceil(size_of::<u64>()), 0);
        let (flags, start) = (GAA_FLAG_SKIP_ANYCAST | GAA_FLAG_SKIP_MULTICAST, buffer.as_mut_ptr().cast());
        // SAFETY: the buffer has this size, and is aligned for the list.
        match unsafe { GetAdaptersAddresses(AF_UNSPEC.into(), flags, ptr::null(), start, &mut size) } {
            ERROR_BUFFER_OVERFLOW => {}
            ERROR_NO_DATA => return Ok(Vec::new()),
            code => break code,
        }
    };
    status(code).or_fail(|| "cannot list the network interfaces")?;
    // SAFETY: the call has filled the buffer with lists that point only into it.
    unsafe {
        let all = chain(buffer.as_ptr().cast::<IP_ADAPTER_ADDRESSES_LH>(), |adapter| adapter.Next);
        let described = all.filter(|adapter| adapter.OperStatus == IfOperStatusUp).map(|adapter| {
            let name = text_at(adapter.Description);
            let addresses = chain(adapter.FirstUnicastAddress, |own| own.Next).filter_map(|own| {
                let net = IpNet::new(ip(own.Address.lpSockaddr)?, own.OnLinkPrefixLength).ok()?;
                let broadcast = Some(net.broadcast()).filter(IpAddr::is_ipv4);
                Some(Address { net, broadcast, label: name.clone(), secondary: false })
            });
            let hardware = adapter.PhysicalAddress.iter().take(adapter.PhysicalAddressLength as usize);
            let hardware: Vec<_> = hardware.map(|byte| format!("{byte:02X}")).collect();
            let servers = chain(adapter.FirstDnsServerAddress, |server| server.Next);
            Adapter {
                id: adapter.Luid.Value,
                interface: Interface {
                    addresses: addresses.collect(),
                    hardware_address: Some(hardware.join(":")),
                    up: true,
                    name,
                },
                name_servers: servers.filter_map(|server| ip(server.Address.lpSockaddr)).collect(),
            }
        });
        Ok(described.collect())
    }
}

impl Reader {
    pub fn interfaces(&self) -> Result<Vec<Interface>> {
        Ok(adapters()?.into_iter().map(|adapter| adapter.interface).collect())
    }

    /// IPv4 first.
    pub fn routes(&self) -> Vec<Route> {
        let (adapters, mut table) = (adapters().unwrap_or_default(), ptr::null_mut());
        // SAFETY: the call makes a table with as many rows as it says, which is freed after its last use.
        unsafe {
            if GetIpForwardTable2(AF_UNSPEC, &mut table) != 0 {
                return Vec::new();
            }
            let first = (&raw const (*table).Table).cast::<MIB_IPFORWARD_ROW2>();
            let routes =
                slice::from_raw_parts(first, (*table).NumEntries as usize).iter().filter_map(|row| {
                    let prefix = &row.DestinationPrefix;
                    let adapter = adapters.iter().find(|adapter| adapter.id == row.InterfaceLuid.Value)?;
                    Some(Route {
                        destination: IpNet::new(ip((&raw const prefix.Prefix).cast())?, prefix.PrefixLength)
                            .ok()?,
                        gateway: ip((&raw const row.NextHop).cast())
                            .filter(|gateway| !gateway.is_unspecified()),
                        interface: adapter.interface.name.clone(),
                    })
                });
            let mut routes: Vec<_> = routes.collect();
            FreeMibTable(table.cast());
            routes.sort_by_key(|route| route.destination.addr().is_ipv6());
            routes
        }
    }

    pub fn hosts_text(&self) -> String {
        let bytes = std::fs::read(windows_folder().join(r"System32\drivers\etc\hosts")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().to_owned()
    }

    /// The resolver's settings, as resolv.conf would have them.
    pub fn resolver_settings(&self) -> Option<String> {
        let servers = adapters().ok()?.into_iter().flat_map(|adapter| adapter.name_servers);
        let servers: String = servers.map(|server| format!("nameserver {server}\n")).collect();
        Some(format!("{servers}domain {}", computer_name(ComputerNameDnsDomain).unwrap_or_default()))
    }

    pub(super) fn look_up_name(&self, name: &str) -> Result<Option<String>> {
        let is_own = name.eq_ignore_ascii_case(&self.kernel().hostname);
        Ok(is_own.then(|| computer_name(ComputerNameDnsFullyQualified)).flatten())
    }

    pub(super) fn look_up_addresses(&self, name: &str, _: Family) -> Result<Vec<IpAddr>> {
        Ok((name, 0).to_socket_addrs().into_iter().flatten().map(|socket: SocketAddr| socket.ip()).collect())
    }

    pub(super) fn look_up_names(&self, address: IpAddr) -> Result<Vec<String>> {
        // The standard library starts Winsock at its first look-up.
        let _ = ("localhost", 0).to_socket_addrs();
        let mut name = [0; 1025];
        // SAFETY: all zeroes is a valid address, and the lengths are those of the two buffers.
        let code = unsafe {
            let mut socket: SOCKADDR_INET = mem::zeroed();
            match address {
                IpAddr::V4(four) => socket.Ipv4.sin_addr.S_un.S_addr = u32::from_ne_bytes(four.octets()),
                IpAddr::V6(six) => socket.Ipv6.sin6_addr.u.Byte = six.octets(),
            }
            socket.si_family = if address.is_ipv4() { AF_INET } else { AF_INET6 };
            let (socket, size) = ((&raw const socket).cast(), size_of::<SOCKADDR_INET>() as i32);
            GetNameInfoW(
                socket,
                size,
                name.as_mut_ptr(),
                name.len() as u32,
                ptr::null_mut(),
                0,
                NI_NAMEREQD as i32,
            )
        };
        Ok((code == 0).then(|| text(&name)).into_iter().collect())
    }
}
