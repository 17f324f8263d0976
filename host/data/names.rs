//! Reading the names of back ends and methods as people write them.

use std::str::FromStr;

use super::backend::Backend;
use super::error::{Error, Result};
use super::method::Method;

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::Auto, Self::Cuda, Self::Cpu, Self::Emulator].into_iter();
        all.find(|backend| backend.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::UnknownBackend(name.into()))
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = |method: &Self| plain_name(method.name()) == plain_name(name);
        Self::all().chain([Self::Auto]).find(named).ok_or_else(|| Error::UnknownMethod(name.into()))
    }
}

/// What is left of a name without its letter case and its separators.
pub(crate) fn plain_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}
