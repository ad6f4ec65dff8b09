//! Where a model's files come from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

/// A folder, or a model on Hugging Face.
pub trait Source {
    /// The path of a file that the model may lack.
    fn find(&self, file: &str) -> Result<Option<PathBuf>>;

    /// Says that the model lacks `file`.
    fn lacks(&self, file: &str) -> String;

    /// The path of a file that the model must have.
    fn get(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?.with_context(|| self.lacks(file))
    }
}

struct Folder(PathBuf);

impl Source for Folder {
    fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        Ok(Some(self.0.join(file)).filter(|path| path.exists()))
    }

    fn lacks(&self, file: &str) -> String {
        format!("{} has no {file}", self.0.display())
    }
}

/// Takes `model` as a folder if there is one, and otherwise as `OWNER/NAME` on Hugging Face.
pub fn open(model: &Path) -> Result<Box<dyn Source>> {
    let shown = model.display();
    if model.is_dir() {
        return Ok(Box::new(Folder(model.into())));
    }
    if model.exists() {
        bail!("{shown} is a file; give the folder that holds config.json");
    }
    match model.to_str().and_then(hub_name) {
        #[cfg(feature = "hub")]
        Some((owner, name)) => Ok(Box::new(crate::hub::Hub::new(owner, name)?)),
        #[cfg(not(feature = "hub"))]
        Some(_) => bail!("{shown} is not a folder, and this build lacks the `hub` feature"),
        None => {
            bail!("{shown} is neither a folder nor a name of the form OWNER/NAME on Hugging Face")
        }
    }
}

fn hub_name(model: &str) -> Option<(&str, &str)> {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    model
        .split_once('/')
        .filter(|(owner, name)| is_part(owner) && is_part(name))
}
