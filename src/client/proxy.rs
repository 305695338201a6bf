//! Chooses and uses a site's proxy as curl does.
//!
//! ureq tunnels every request with CONNECT, which sites allow only to port 443. So a plain request
//! is handed to the proxy whole instead.

use base64::prelude::{BASE64_STANDARD, Engine};
use ipnet::IpNet;
use std::net::IpAddr;
use ureq::{
    Agent, Error, Proxy, ProxyProtocol,
    config::{Config, ConfigBuilder},
    http::Uri,
    typestate::AgentScope,
    unversioned::{
        resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver},
        transport::{
            Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
        },
    },
};

/// The proxy for a server, by the variables that `variable` gives.
pub fn choose(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let host = server
        .host()?
        .trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_lowercase();
    let either = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    // A proxy has another loopback.
    let is_local = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    if is_local || either("no_proxy").is_some_and(|list| is_exempt(&host, &list)) {
        return None;
    }
    // A web server sets HTTP_PROXY from a request's header, so only the lower case counts.
    let own = match server.scheme_str() {
        Some("https") => either("https_proxy"),
        _ => variable("http_proxy"),
    };
    own.or_else(|| either("all_proxy"))
}

fn is_exempt(host: &str, list: &str) -> bool {
    let address = host.parse::<IpAddr>().ok();
    let covers = |entry: &str| match address {
        Some(address) => {
            entry.parse().is_ok_and(|net: IpNet| net.contains(&address))
                || entry.parse() == Ok(address)
        }
        None => {
            let domain = entry.trim_matches('.').to_lowercase();
            host == domain || host.ends_with(&format!(".{domain}"))
        }
    };
    list == "*"
        || list
            .split([',', ' ', '\t'])
            .filter(|it| !it.is_empty())
            .any(covers)
}

pub fn agent(config: ConfigBuilder<AgentScope>, server: &Uri, proxy: Option<Proxy>) -> Agent {
    let is_plain =
        |it: &&Proxy| it.protocol() == ProxyProtocol::Http && server.scheme_str() == Some("http");
    let Some(proxy) = proxy.as_ref().filter(is_plain) else {
        return config.proxy(proxy).build().into();
    };
    let header = proxy.username().map(|name| {
        let pair = format!("{name}:{}", proxy.password().unwrap_or_default());
        format!(
            "Proxy-Authorization: Basic {}\r\n",
            BASE64_STANDARD.encode(pair)
        )
    });
    let connector = DefaultConnector::new().chain(Forwarding(header.unwrap_or_default()));
    // With one request a connection, the first line of each is a request's.
    let config = config
        .proxy(None)
        .max_idle_connections(0)
        .max_idle_connections_per_host(0);
    Agent::with_parts(config.build(), connector, ToProxy(proxy.uri().clone()))
}

#[derive(Debug)]
struct ToProxy(Uri);

impl Resolver for ToProxy {
    fn resolve(
        &self,
        _: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        DefaultResolver::default().resolve(&self.0, config, timeout)
    }
}

/// With the header that the proxy wants, if any.
#[derive(Debug)]
struct Forwarding(String);

#[derive(Debug)]
struct Forwarded {
    inner: Box<dyn Transport>,
    /// The server's address and the header, until they have been sent.
    additions: Option<(String, String)>,
}

impl Connector<Box<dyn Transport>> for Forwarding {
    type Out = Forwarded;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<Box<dyn Transport>>,
    ) -> Result<Option<Forwarded>, Error> {
        let authority = details.uri.authority().map_or("", |it| it.as_str());
        let host = authority.rsplit('@').next().unwrap_or_default();
        let additions = Some((format!("http://{host}"), self.0.clone()));
        Ok(chained.map(|inner| Forwarded { inner, additions }))
    }
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some((origin, header)) = self.additions.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let head = self.buffers().output()[..amount].to_vec();
        let after = |byte| {
            head.iter()
                .position(|it| *it == byte)
                .map_or(0, |at| at + 1)
        };
        let (path, headers) = (after(b' '), after(b'\n').max(after(b' ')));
        let parts = [
            &head[..path],
            origin.as_bytes(),
            &head[path..headers],
            header.as_bytes(),
            &head[headers..],
        ];
        let room = self.buffers().output().len();
        for piece in parts.concat().chunks(room) {
            self.buffers().output()[..piece.len()].copy_from_slice(piece);
            self.inner.transmit_output(piece.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_proxy_is_that_of_the_scheme_unless_the_host_is_exempt() {
        let chosen = |url: &str, settings: &str| {
            let variable = |name: &str| {
                let mut pairs = settings.split(';').filter_map(|it| it.split_once('='));
                pairs
                    .find(|(key, _)| *key == name)
                    .map(|(_, value)| value.to_owned())
            };
            super::choose(&url.parse().unwrap(), variable)
        };
        let both = "http_proxy=a;HTTPS_PROXY=b";
        assert_eq!(chosen("http://x.site.test", both).as_deref(), Some("a"));
        assert_eq!(chosen("https://x.site.test", both).as_deref(), Some("b"));
        assert_eq!(
            chosen("http://x.site.test", "https_proxy=b;HTTP_PROXY=c"),
            None
        );
        assert_eq!(
            chosen("http://x.site.test", "ALL_PROXY=d").as_deref(),
            Some("d")
        );
        let exempting = format!("{both};no_proxy=other.test, Site.Test,10.2.0.0/16 fd00::/8");
        for host in [
            "x.site.test",
            "site.test.:8421",
            "10.2.3.4",
            "[fd00::1]",
            "127.0.0.1",
        ] {
            assert_eq!(
                chosen(&format!("http://{host}"), &exempting),
                None,
                "{host}"
            );
        }
        for host in ["mysite.test", "10.3.0.1"] {
            assert!(
                chosen(&format!("http://{host}"), &exempting).is_some(),
                "{host}"
            );
        }
        assert_eq!(chosen("https://x", &format!("{both};NO_PROXY=*")), None);
    }
}
