//! Picks a backend, by feature flag or by name.

use std::sync::Arc;

use extsort_core::io::IoBackend;
use extsort_core::{Error, Result};

use crate::{Pread, os};

/// Each falls back to the next.
const CHAIN: [&str; 3] = ["glommio", "bypass", "pread"];

/// What a backend does with a file that it cannot serve in its own way.
#[derive(Clone, Debug, PartialEq)]
pub enum Policy {
    /// It was asked for by name, and fails.
    Strict,
    /// It falls back. Holds why the backend itself stands in for another, if it does.
    Lenient(Option<String>),
}

impl Policy {
    pub fn fallback(&self) -> Option<String> {
        match self {
            Self::Strict => None,
            Self::Lenient(reason) => reason.clone(),
        }
    }
}

/// The backend that the feature flags choose: glommio if that is on, else bypass if that is on,
/// else pread. It falls back as [`preferred_backend`] does.
pub fn default_backend() -> Arc<dyn IoBackend> {
    let name = if cfg!(feature = "glommio") {
        "glommio"
    } else if cfg!(feature = "bypass") {
        "bypass"
    } else {
        "pread"
    };
    preferred_backend(name).expect("the name is in the chain")
}

/// The backend called `name`, in any letter case, or the next of glommio, bypass and pread that
/// can run here. A single file may fall back too. The report of a sort says what did, and why.
///
/// Only an unknown name is an error.
pub fn preferred_backend(name: &str) -> Result<Arc<dyn IoBackend>> {
    Ok(first_that_runs(position(name)?))
}

/// The backend called `name`, in any letter case. One that cannot run here, or is not in this
/// build, is an error, and so is a file that it cannot serve.
pub fn backend_named(name: &str) -> Result<Arc<dyn IoBackend>> {
    start(CHAIN[position(name)?], Policy::Strict)
}

fn position(name: &str) -> Result<usize> {
    CHAIN.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::invalid_option(format!("unknown backend {name:?}: choose pread, bypass or glommio"))
    })
}

fn first_that_runs(preferred: usize) -> Arc<dyn IoBackend> {
    let mut reason = None;
    for name in &CHAIN[preferred..] {
        match start(name, Policy::Lenient(reason.clone())) {
            Ok(backend) => return backend,
            Err(error) => reason = reason.or(Some(error.to_string())),
        }
    }
    unreachable!("pread runs anywhere")
}

fn start(name: &str, policy: Policy) -> Result<Arc<dyn IoBackend>> {
    // A sort has its backend before it starts a thread.
    os::fit_heap_to_address_limit();
    match name {
        "pread" => Ok(Arc::new(Pread { fallback: policy.fallback() })),
        #[cfg(feature = "bypass")]
        "bypass" => Ok(Arc::new(crate::Bypass::with_policy(policy)?)),
        #[cfg(all(feature = "glommio", target_os = "linux"))]
        "glommio" => Ok(Arc::new(crate::Glommio::with_policy(policy)?)),
        #[cfg(not(target_os = "linux"))]
        "glommio" => Err(Error::backend_unavailable(name, "it needs Linux; use bypass or pread")),
        _ => {
            let reason = format!("it is not in this build; build with `--features {name}`");
            Err(Error::backend_unavailable(name, reason))
        }
    }
}
