//! Downloads from Hugging Face, into the cache that its other clients use.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, RepoTypeModel};
use indicatif::{ProgressBar, ProgressStyle};

use crate::source::Source;

/// One model on the hub.
pub struct Hub(HFRepositorySync<RepoTypeModel>);

impl Hub {
    pub fn new(owner: &str, name: &str) -> Result<Self> {
        Ok(Self(HFClientSync::new()?.model(owner, name)))
    }
}

impl Source for Hub {
    fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_message(file.to_owned());
        let download = self.0.download_file().filename(file);
        let outcome = download.progress(Bar(bar.clone())).send();
        bar.finish_and_clear();

        let name = self.0.repo_path();
        match outcome {
            Err(HFError::EntryNotFound { .. } | HFError::RepoNotFound { .. }) => Ok(None),
            // The hub answers alike for a private model and for one that does not exist.
            Err(HFError::AuthRequired { .. } | HFError::Forbidden { .. }) => bail!(
                "{name} is not a folder, and Hugging Face refuses it: check the name, and for a gated or private model set HF_TOKEN"
            ),
            _ => outcome
                .map(Some)
                .with_context(|| format!("cannot download {file} of {name} from Hugging Face")),
        }
    }

    fn lacks(&self, file: &str) -> String {
        let name = self.0.repo_path();
        format!("{name} is not a folder, and Hugging Face has no {file} under that name")
    }
}

/// Shows one file's download on standard error, if that is a terminal.
struct Bar(ProgressBar);

impl ProgressHandler for Bar {
    fn on_progress(&self, event: &ProgressEvent) {
        let (done, total) = match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) if !files.is_empty() => {
                (files[0].bytes_completed, files[0].total_bytes)
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress {
                bytes_completed,
                total_bytes,
                ..
            }) => (*bytes_completed, *total_bytes),
            _ => return,
        };
        self.0.set_length(total);
        self.0.set_position(done);
    }
}
