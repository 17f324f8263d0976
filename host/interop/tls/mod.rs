#![doc = include_str!("../../../docs/tls.md")]

mod acceptor;
mod alert;
mod client_hello;
mod exchange;
mod group;
mod groups;
mod ready;
#[cfg(feature = "tokio")]
mod tokio_acceptor;

pub use self::acceptor::{Acceptor, Hello};
pub use self::alert::Alert;
pub use self::groups::Groups;
#[cfg(feature = "tokio")]
pub use self::tokio_acceptor::TlsAcceptor;
