//! Picks a backend, by feature flag or by name.

use std::sync::Arc;

use extsort_core::io::IoBackend;
use extsort_core::{Error, Result};

use crate::Pread;

/// The backend that the feature flags choose.
pub fn default_backend() -> Arc<dyn IoBackend> {
    Arc::new(Pread::new())
}

/// The backend called `name`, in any letter case. One that cannot run here is an error.
pub fn backend_named(name: &str) -> Result<Arc<dyn IoBackend>> {
    match name.to_ascii_lowercase().as_str() {
        "pread" => Ok(Arc::new(Pread::new())),
        name @ ("bypass" | "glommio") => Err(Error::backend_unavailable(
            name,
            format!("it is not in this build; build with `--features {name}`"),
        )),
        _ => Err(Error::InvalidOption(format!(
            "unknown backend {name:?}: choose pread, bypass or glommio"
        ))),
    }
}
