//! What Linux tells of sockets, mounts and its own start.

use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use crate::{Mount, User};

// The messages of sock_diag(7), as in <linux/netlink.h> and <linux/inet_diag.h>.
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: u32 = 72;
const NLMSG_ERROR: u16 = 2;
const NLM_F_REQUEST: u16 = 1;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const IPPROTO_TCP: u8 = 6;
const TCP_LISTEN: u8 = 10;
/// Places in a `struct inet_diag_msg`.
const STATE_AT: usize = 1;
const UID_AT: usize = 64;
const INODE_AT: usize = 68;

/// The one id that stands for all users without an id in our user namespace, if there are any.
static UNMAPPED_ID: LazyLock<Option<u32>> = LazyLock::new(|| {
    let map = fs::read_to_string("/proc/self/uid_map").ok()?;
    let id = fs::read_to_string("/proc/sys/kernel/overflowuid").ok()?.trim().parse().ok()?;
    map.split_whitespace().ne(["0", "0", "4294967295"]).then_some(id)
});

/// Who holds the end of a TCP connection that has the address `own`. `None` if no process of this
/// machine does, as before the connection is accepted and after it is closed.
pub fn connection_owner(own: SocketAddr, peer: SocketAddr) -> io::Result<Option<User>> {
    Ok(find_socket(own, peer)?.filter(|found| !found.is_listening).map(|found| found.owner))
}

/// Who would get a TCP connection to this address.
pub fn listener_owner(address: SocketAddr) -> io::Result<Option<User>> {
    Ok(find_socket(address, (address.ip(), 0).into())?.map(|found| found.owner))
}

struct Socket {
    owner: User,
    is_listening: bool,
}

/// Where there is no such connection, the kernel answers with the socket that listens at `own`.
fn find_socket(own: SocketAddr, peer: SocketAddr) -> io::Result<Option<Socket>> {
    let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
    let kernel = net::socket_with(family, SocketType::DGRAM, flags, Some(netlink::SOCK_DIAG))?;
    net::send(&kernel, &request(own, peer), SendFlags::empty())?;
    let mut reply = [0; 1024];
    // The answer is ready by the time that `send` returns.
    let (length, _) = net::recv(&kernel, &mut reply, RecvFlags::DONTWAIT)?;
    let body = reply[..length].get(HEADER_BYTES..).unwrap_or_default();
    let number = |at: usize| {
        let bytes = body.get(at..).and_then(<[u8]>::first_chunk);
        bytes.map(|bytes| u32::from_ne_bytes(*bytes)).ok_or(io::ErrorKind::UnexpectedEof)
    };
    if reply[4..6] == NLMSG_ERROR.to_ne_bytes() {
        let error = io::Error::from_raw_os_error(number(0)?.wrapping_neg().cast_signed());
        let is_absent = Errno::from_io_error(&error) == Some(Errno::NOENT);
        return if is_absent { Ok(None) } else { Err(error) };
    }
    let (id, inode) = (number(UID_AT)?, number(INODE_AT)?);
    let owner = if Some(id) == *UNMAPPED_ID { User::Unmapped } else { User::Id(id) };
    // A socket that no process holds has no inode, and may be reported as root's.
    Ok((inode != 0).then(|| Socket { owner, is_listening: body[STATE_AT] == TCP_LISTEN }))
}

/// A netlink header and a `struct inet_diag_req_v2` that names one socket.
fn request(own: SocketAddr, peer: SocketAddr) -> Vec<u8> {
    let [own_ip, peer_ip] = [own, peer].map(|address| address.ip().to_canonical());
    let family = if own_ip.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let padded = |ip| match ip {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    };
    let (sequence_and_sender, all_states) = ([0; 8], [0xff; 4]);
    let (any_interface, no_cookie) = ([0; 4], [0xff; 8]);
    let fields: [&[u8]; 12] = [
        &REQUEST_BYTES.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_sender,
        &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
        &all_states,
        &own.port().to_be_bytes(),
        &peer.port().to_be_bytes(),
        &padded(own_ip),
        &padded(peer_ip),
        &any_interface,
        &no_cookie,
    ];
    fields.concat()
}

/// The mount that holds this file or folder.
pub fn mount_of(path: &Path) -> Option<Mount> {
    let (table, device) = (fs::read("/proc/self/mountinfo").ok()?, path.metadata().ok()?.dev());
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    find_mount(&String::from_utf8_lossy(&table), &device, &path.canonicalize().ok()?)
}

/// `table` is as in proc_pid_mountinfo(5). Files on Btrfs and overlayfs have devices that it does not
/// list. For those, the innermost mount above the path counts.
fn find_mount(table: &str, device: &str, path: &Path) -> Option<Mount> {
    let candidates = table.lines().filter_map(|line| {
        let (place, system) = line.split_once(" - ")?;
        let (place, mut system): (Vec<_>, _) = (place.split(' ').collect(), system.split(' '));
        let point = place.get(4)?.replace(r"\040", " ");
        let rank = (place[2] == device, path.starts_with(&point).then_some(point.len()));
        let kind = system.next()?.to_owned();
        let options = system.next_back()?.split(',').map(str::to_owned).collect();
        (rank != (false, None)).then_some((rank, Mount { kind, options }))
    });
    candidates.max_by_key(|(rank, _)| *rank).map(|(_, mount)| mount)
}

/// The same for all containers on a machine, until it starts again.
pub fn boot_id() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}

pub fn boot_time() -> Option<SystemTime> {
    let uptime = u64::try_from(rustix::system::sysinfo().uptime).ok()?;
    SystemTime::now().checked_sub(Duration::from_secs(uptime))
}

/// Limits glibc's lookups of host names to `/etc/hosts` and DNS. The host's other modules, such as
/// mDNS, would load a second C library into a static program, and may crash it.
#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
pub fn use_builtin_host_lookup() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // SAFETY: The declaration is that of <nss.h>, and both strings are static and end in a zero.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_has_an_owner_only_while_a_process_holds_it() {
        // The second client has an IPv6 socket, as those of gRPC's C core and of Java do.
        for (bound, dialled) in
            [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
        {
            if dialled.contains(':') && TcpListener::bind("[::1]:0").is_err() {
                eprintln!("skipped {dialled}: this machine has no IPv6");
                continue;
            }
            let (listener, us) = (TcpListener::bind((bound, 0)).unwrap(), Some(User::current()));
            let server = listener.local_addr().unwrap();
            let stream = TcpStream::connect((dialled, server.port())).unwrap();
            assert_eq!(listener_owner(stream.peer_addr().unwrap()).unwrap(), us);
            let (_accepted, client) = listener.accept().unwrap();
            assert_eq!(connection_owner(client, server).unwrap(), us);
            assert_eq!(connection_owner(server, client).unwrap(), us);
            assert_eq!(connection_owner(server, (client.ip(), 1).into()).unwrap(), None);
            drop(stream);
            assert_eq!(connection_owner(client, server).unwrap(), None);
        }
    }

    #[test]
    fn a_mount_is_found_by_its_device_or_else_by_its_place() {
        let table = "29 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
                     30 29 0:49 / /my\\040data rw - autofs systemd-1 rw\n\
                     31 30 0:50 / /my\\040data rw shared:9 - btrfs /dev/sdb rw,ssd\n\
                     32 29 0:51 / /scratch rw - gpfs fs1 rw";
        let find = |device, path: &str| find_mount(table, device, path.as_ref()).unwrap();
        assert_eq!(find("0:51", "/elsewhere").kind, "gpfs");
        assert_eq!(find("0:99", "/scratchy").kind, "ext4");
        let Mount { kind, options } = find("0:99", "/my data/runs");
        assert_eq!((kind.as_str(), options.join(" ").as_str()), ("btrfs", "rw ssd"));
    }
}
