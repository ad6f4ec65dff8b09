//! The architecture that a kernel is declared to need.

use syn::LitStr;

/// A name such as `sm_80` or `sm_90a`.
#[derive(Clone)]
pub struct Arch(pub String);

impl Arch {
    pub fn new(name: &LitStr) -> syn::Result<Self> {
        match number(&name.value()) {
            Some(_) => Ok(Self(name.value())),
            None => Err(syn::Error::new_spanned(
                name,
                "write an architecture as nvcc does, such as \"sm_80\"",
            )),
        }
    }

    /// Whether code built for `built` should have the kernel. What `sm_90a` adds, no other has.
    pub fn is_met_by(&self, built: &str) -> bool {
        if self.0.ends_with(['a', 'f']) {
            built == self.0
        } else {
            number(built) >= number(&self.0)
        }
    }

    /// Whether code built for `built` has all the instructions of this architecture. Those of
    /// `sm_100f` are also in `sm_100a` and in the later members of its family.
    pub fn admits(&self, built: &str) -> bool {
        let family = |name| number(name).map(|number| number / 10);
        let is_in_family = self.0.ends_with('f')
            && built.ends_with(['a', 'f'])
            && family(built) == family(&self.0)
            && number(built) >= number(&self.0);
        is_in_family || self.is_met_by(built)
    }
}

fn number(name: &str) -> Option<u32> {
    let name = name.strip_prefix("sm_")?;
    name.strip_suffix(['a', 'f']).unwrap_or(name).parse().ok()
}
