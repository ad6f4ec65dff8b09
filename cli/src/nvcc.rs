//! Finds nvcc, or installs one: from NVIDIA's wheels, or before CUDA 13 from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use kernelbind_build::{find_nvcc, install_folder};

use crate::pip::{self, works};
use crate::release::Release;
use crate::staging::Staging;

/// The oldest release that the builder supports.
const OLDEST: Release = Release::new(12, 4);
/// What is installed unless the driver is older.
const USUAL: Release = Release::new(13, 0);

/// The nvcc that builds will use, which is installed if there is none. Progress goes to standard error.
pub fn find_or_install() -> Result<PathBuf> {
    match find_nvcc() {
        Ok(nvcc) => Ok(nvcc),
        // Installing would not help, since builds use `NVCC` and nothing else.
        Err(error) if env::var_os("NVCC").is_some_and(|nvcc| !nvcc.is_empty()) => bail!(error),
        Err(_) => install(suited_to(Release::of_driver())),
    }
}

/// An nvcc of the release `wanted`, or with `None` one whose code this machine's driver can run.
pub fn choose(wanted: Option<&str>) -> Result<PathBuf> {
    let release = if let Some(text) = wanted {
        let release = Release::parse(text).filter(|release| *release >= OLDEST);
        release.with_context(|| {
            format!("`{text}` is not a supported release; write one such as 12.8, from {OLDEST} on")
        })?
    } else {
        let found = find_or_install()?;
        // A driver runs the cubins of every release with its own major number.
        let driver = Release::of_driver();
        match driver {
            Some(driver) if driver.major < Release::of_nvcc(&found)?.major => {
                eprintln!(
                    "{} is too new for this driver, which has CUDA {driver}",
                    found.display()
                );
            }
            _ => return Ok(found),
        }
        suited_to(driver)
    };

    let found = find_nvcc().ok();
    let mut candidates = found.iter().cloned().chain(installed(&folder()?));
    let known = candidates.find(|nvcc| Release::of_nvcc(nvcc).is_ok_and(|it| it == release));
    let nvcc = match known {
        Some(nvcc) => nvcc,
        None => install(release)?,
    };
    if find_nvcc().ok().as_ref() != Some(&nvcc) {
        eprintln!(
            "builds do not find this nvcc first; set NVCC={}",
            nvcc.display()
        );
    }
    Ok(nvcc)
}

fn suited_to(driver: Option<Release>) -> Release {
    let Some(driver) = driver else { return USUAL };
    if driver < OLDEST {
        eprintln!(
            "this driver has CUDA {driver}, and cannot compile the PTX of nvcc {OLDEST}; \
             name your GPU's architecture with `.arch(..)` or KERNELBIND_ARCH"
        );
    }
    driver.clamp(OLDEST, USUAL)
}

fn folder() -> Result<PathBuf> {
    install_folder().context("there is no home folder to install nvcc in; set KERNELBIND_HOME")
}

/// The nvcc in a folder that wheels or conda's packages were unpacked into.
fn installed(folder: &Path) -> Option<PathBuf> {
    let name = format!("nvcc{}", env::consts::EXE_SUFFIX);
    let roots = [folder.join("nvidia").join("cu13"), folder.into()];
    let mut places = roots.into_iter().map(|root| root.join("bin").join(&name));
    places.find(|nvcc| nvcc.is_file())
}

/// Installs `release` in place of what was installed before.
fn install(release: Release) -> Result<PathBuf> {
    let folder = folder()?;
    let staging = Staging::beside(&folder)?;
    eprintln!("installing nvcc {release} into {}", folder.display());
    let unpacked = staging.path().join("cuda");
    // NVIDIA's wheels hold no nvcc before CUDA 13.
    let outcome = if release.major >= 13 {
        let wheels = format!("cuda-toolkit[nvcc,cccl,cudart,crt,nvvm]=={release}.*");
        pip::install(&wheels, &[], &unpacked)
    } else {
        conda_install(release, &unpacked)
    };
    outcome.with_context(|| {
        format!("cannot install nvcc {release}; install NVIDIA's CUDA toolkit instead, or set NVCC")
    })?;

    // Another process may have installed the same release meanwhile, and be using it.
    let is_wanted = |nvcc: &PathBuf| Release::of_nvcc(nvcc).is_ok_and(|it| it == release);
    if installed(&folder).filter(is_wanted).is_none() {
        staging
            .finish(&unpacked)
            .with_context(|| format!("cannot move nvcc into {}", folder.display()))?;
    }
    installed(&folder).with_context(|| format!("the packages of CUDA {release} hold no nvcc"))
}

fn conda_install(release: Release, prefix: &Path) -> Result<()> {
    let mut clients = ["micromamba", "mamba", "conda"].into_iter();
    let client = clients.find(|client| works(Command::new(client).arg("--version")));
    let client = client.context(
        "nvcc 12 comes from conda-forge, which needs micromamba, mamba or conda on PATH",
    )?;
    let platform = match (env::consts::OS, env::consts::ARCH) {
        ("linux", "x86_64") => "linux-64",
        ("linux", "aarch64") => "linux-aarch64",
        _ => bail!("nvcc 12 can be installed only on Linux"),
    };
    let status = Command::new(client)
        .args(["create", "--quiet", "--yes", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .arg(format!("cuda-version={release}"))
        .args(["cuda-nvcc-tools", "cuda-nvvm-impl"])
        .args(
            ["cuda-nvcc-dev", "cuda-cudart-dev", "cuda-cccl"]
                .map(|name| format!("{name}_{platform}")),
        )
        .stdout(io::stderr())
        .status()?;
    ensure!(
        status.success(),
        "{client} could not install CUDA {release}"
    );
    Ok(())
}
