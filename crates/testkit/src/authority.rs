//! A certificate authority that lasts for one test.

use std::fs;
use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A certificate authority with a fresh root certificate, which issues servers' certificates for
/// tests of TLS.
#[derive(Debug)]
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: TempDir,
}

/// A server's certificate and key, as PEM.
#[derive(Debug)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Default for Authority {
    fn default() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test authority");
        let issuer = CertifiedIssuer::self_signed(params, new_key()).expect("a root certificate");
        let authority = Self { issuer, folder: TempDir::new().expect("a temporary folder") };
        fs::write(authority.root_file(), authority.issuer.pem()).expect("a certificate file");
        authority
    }
}

impl Authority {
    /// The PEM file of the root certificate, for a client to trust.
    pub fn root_file(&self) -> PathBuf {
        self.folder.path().join("root.pem")
    }

    pub fn issue(&self, host: &str) -> Identity {
        let key = new_key();
        let certificate = CertificateParams::new([host.to_owned()])
            .and_then(|params| params.signed_by(&key, &self.issuer))
            .expect("a server certificate");
        Identity { certificate: certificate.pem(), key: key.serialize_pem() }
    }
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("a key pair")
}
