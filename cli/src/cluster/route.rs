//! Which of its host's addresses a worker uses: unless told otherwise, the one through which it reaches the master.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket},
    time::Duration,
};

use minidfs_client::address::Address;
use minidfs_protocol::{Context, Result};

use super::plan::DEFAULT_HTTP_PORT;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(500);

pub struct Route {
    pub master_url: String,
    pub bind: IpAddr,
    pub advertised: IpAddr,
    /// The master and our address towards it, if either of the two above was taken from that.
    followed: Option<(SocketAddr, IpAddr)>,
}

impl Route {
    pub fn find(master_url: &str, bind: Option<IpAddr>, advertise: Option<IpAddr>) -> Result<Self> {
        let master = Address::of_url(master_url)?;
        let master = format!("{}:{}", master.host, master.port.unwrap_or(DEFAULT_HTTP_PORT));
        let master_url = format!("http://{master}");
        if let Some(bind) = bind
            && let Some(advertised) = advertise.or(Some(bind).filter(|bind| !bind.is_unspecified()))
        {
            return Ok(Self { master_url, bind, advertised, followed: None });
        }
        let look_up = || {
            let far = master.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
            io::Result::Ok((far, own_address_towards(far)?))
        };
        let (far, own) = look_up().context(|| format!("cannot find the master {master}"))?;
        let advertised = advertise.unwrap_or_else(|| if bind.is_some() { outward_address(own) } else { own });
        Ok(Self { master_url, bind: bind.unwrap_or(own), advertised, followed: Some((far, own)) })
    }

    /// Waits until the master is reached through another address. Having no route at all is not a change.
    pub async fn await_change(&self) -> IpAddr {
        let Some((master, own)) = self.followed.filter(|(_, own)| !own.is_loopback()) else {
            return std::future::pending().await;
        };
        loop {
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
            if let Some(new) = own_address_towards(master).ok().filter(|now| *now != own) {
                return new;
            }
        }
    }
}

/// Connecting a UDP socket sends nothing, but makes the system choose a route.
fn own_address_towards(far: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr = if far.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(far)?;
    Ok(socket.local_addr()?.ip())
}

/// A worker beside its master reaches it by loopback, which is no address to give to other hosts.
fn outward_address(towards_master: IpAddr) -> IpAddr {
    let interfaces = nix::ifaddrs::getifaddrs().into_iter().flatten();
    let own = interfaces.filter_map(|interface| Some(IpAddr::from(interface.address?.as_sockaddr_in()?.ip())));
    [towards_master].into_iter().chain(own).find(|address| !address.is_loopback()).unwrap_or(towards_master)
}
