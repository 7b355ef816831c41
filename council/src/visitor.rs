//! Who is asking: a random cookie, and the address behind it.

use std::net::IpAddr;

use http::{HeaderMap, header};
use uuid::{Builder, Uuid};

use crate::fault::Fault;
use crate::platform::Platform;

const COOKIE: &str = "woo_vid";
/// The counters last a day, so the cookie has no reason to last much longer.
const COOKIE_SECONDS: u32 = 2 * 24 * 60 * 60;

pub(crate) struct Visitor {
    pub id: Uuid,
    pub network: String,
}

impl Visitor {
    pub fn identify(platform: &impl Platform, headers: &HeaderMap) -> Result<Self, Fault> {
        let mut cookies = headers.get_all(header::COOKIE).iter();
        let id = match cookies.find_map(|cookies| id_in(cookies.as_bytes())) {
            Some(id) => id,
            None => Builder::from_random_bytes(platform.random()?).into_uuid(),
        };
        // Cloudflare overwrites this header, where X-Forwarded-For is the client's to forge.
        let address = headers.get("cf-connecting-ip");
        let network = network(address.and_then(|value| value.to_str().ok()));
        Ok(Self { id, network })
    }

    pub fn cookie(&self) -> String {
        let id = self.id;
        format!("{COOKIE}={id}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; Secure; SameSite=Lax")
    }
}

/// Works on bytes, because a neighbouring cookie need not be text.
fn id_in(cookies: &[u8]) -> Option<Uuid> {
    cookies.split(|&byte| byte == b';').find_map(|cookie| {
        let value = cookie.trim_ascii().strip_prefix(COOKIE.as_bytes())?;
        let value = value.strip_prefix(b"=").filter(|value| value.len() == 36)?;
        Uuid::try_parse_ascii(value).ok()
    })
}

/// One subscriber holds a whole IPv6 /64, so that counts as one address.
fn network(address: Option<&str>) -> String {
    let address = address.and_then(|text| text.parse::<IpAddr>().ok());
    match address.map(|address| address.to_canonical()) {
        Some(IpAddr::V4(address)) => address.to_string(),
        Some(IpAddr::V6(address)) => format!("{:016x}/64", address.to_bits() >> 64),
        None => "unknown".into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_ipv6_subnet_is_one_address() {
        let of = |text| network(Some(text));
        assert_eq!(of("2001:db8:0:1::1"), of("2001:db8:0:1:ffff::2"));
        assert_ne!(of("2001:db8:0:1::1"), of("2001:db8:0:2::1"));
        assert_eq!(of("::ffff:192.0.2.1"), of("192.0.2.1"));
        assert_ne!(of("::ffff:192.0.2.1"), of("::ffff:192.0.2.2"));
    }

    proptest! {
        #[test]
        fn the_cookie_is_found_among_any_others(before: Vec<u8>, after: Vec<u8>, id: u128) {
            let id = Uuid::from_u128(id);
            let ours = format!("; woo_vid=stale; woo_vid={id} ;");
            prop_assert_eq!(id_in(&[before, ours.into_bytes(), after].concat()), Some(id));
        }

        #[test]
        fn a_lookalike_is_not_the_cookie(extra in "[a-z0-9_=-]{1,4}", place in 0..3, id: u128) {
            let id = Uuid::from_u128(id);
            let cookie = match place {
                0 => format!("{extra}woo_vid={id}"),
                1 => format!("woo_vid{extra}={id}"),
                _ => format!("woo_vid={id}{extra}"),
            };
            prop_assert_eq!(id_in(cookie.as_bytes()), None);
        }
    }
}
