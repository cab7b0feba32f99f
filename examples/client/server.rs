//! Reaching the server, over TCP or TLS.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::Result;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<S: AsyncRead + AsyncWrite + Unpin> Stream for S {}

#[derive(Clone)]
pub(crate) struct Server {
    host: String,
    port: u16,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Server {
    pub(crate) fn new(host: &str, port: Option<u16>, cafile: Option<&Path>) -> Result<Self> {
        let tls = match cafile {
            Some(path) => Some((
                trusting(path).map_err(|error| format!("--cafile {}: {error}", path.display()))?,
                ServerName::try_from(host.to_owned())?,
            )),
            None => None,
        };
        let port = port.unwrap_or(if tls.is_some() { 8883 } else { 1883 });
        Ok(Self { host: host.into(), port, tls })
    }

    pub(crate) async fn connect(self) -> io::Result<Box<dyn Stream>> {
        let Self { host, port, tls } = self;
        let connect = async {
            let tcp = TcpStream::connect((host.as_str(), port)).await?;
            tcp.set_nodelay(true)?;
            io::Result::<Box<dyn Stream>>::Ok(match tls {
                Some((connector, name)) => Box::new(connector.connect(name, tcp).await?),
                None => Box::new(tcp),
            })
        };
        let stream = tokio::time::timeout(TIMEOUT, connect).await;
        stream.unwrap_or(Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot connect to {host} port {port}: {error}"))
        })
    }
}

fn trusting(cafile: &Path) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(cafile)? {
        roots.add(certificate?)?;
    }
    if roots.is_empty() {
        return Err("there is no PEM certificate in it".into());
    }
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is quick to build")]
    let config = ClientConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
