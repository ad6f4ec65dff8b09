//! Replaces an installed folder by renaming, so that an install that is cut short leaves no part of one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// A scratch folder on the file system of `destination`. It is removed on drop.
pub struct Staging {
    scratch: TempDir,
    destination: PathBuf,
}

impl Staging {
    pub fn beside(destination: &Path) -> Result<Self> {
        let parent = destination.parent().unwrap_or(destination);
        fs::create_dir_all(parent)
            .with_context(|| format!("cannot create {}", parent.display()))?;
        Ok(Self {
            scratch: tempfile::tempdir_in(parent)?,
            destination: destination.into(),
        })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Moves `unpacked`, a folder under [`Self::path`], to the destination in place of what is there.
    pub fn finish(self, unpacked: &Path) -> io::Result<()> {
        // Packages may lack the folder that was expected of them, and the earlier copy is then kept.
        fs::metadata(unpacked)?;
        if self.destination.exists() {
            fs::rename(&self.destination, self.path().join("replaced"))?;
        }
        fs::rename(unpacked, &self.destination)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.collect()
    }

    #[test]
    fn an_earlier_copy_is_replaced_whole_or_kept_whole() {
        let home = tempfile::tempdir().unwrap();
        let destination = home.path().join("library");
        fs::create_dir_all(destination.join("old")).unwrap();

        let staging = Staging::beside(&destination).unwrap();
        let missing = staging.path().join("unpacked");
        assert!(staging.finish(&missing).is_err());
        assert_eq!(names(&destination), ["old"]);

        let staging = Staging::beside(&destination).unwrap();
        let unpacked = staging.path().join("unpacked");
        fs::create_dir_all(unpacked.join("new")).unwrap();
        staging.finish(&unpacked).unwrap();
        assert_eq!(names(&destination), ["new"]);
        assert_eq!(names(home.path()), ["library"]);
    }
}
