//! Chooses the architectures.

use std::env;

use crate::cargo::Audience;
use crate::error::Problem;
use crate::nvcc::Nvcc;

/// The oldest architecture that every supported nvcc knows. Its PTX runs on all later GPUs.
pub const PORTABLE: &str = "sm_75";

/// Those that `KERNELBIND_ARCH` names, or else `added`: in the form `sm_90a`, oldest first, without repeats.
pub fn named(added: &[String], nvcc: &Nvcc, audience: Audience) -> Result<Vec<String>, Problem> {
    audience.watch_variable("KERNELBIND_ARCH");
    let list = env::var("KERNELBIND_ARCH").unwrap_or_default();
    let mut names: Vec<&str> = list
        .split([',', ';', ' '])
        .filter(|arch| !arch.is_empty())
        .collect();
    if names.is_empty() {
        names.extend(added.iter().map(String::as_str));
    }
    let mut archs = Vec::new();
    for arch in names {
        let name = arch
            .trim_start_matches("sm_")
            .trim_start_matches("compute_")
            .replace('.', "");
        let number = name
            .strip_suffix(['a', 'f'])
            .unwrap_or(&name)
            .parse::<u32>();
        archs.push((
            number.map_err(|_| nvcc.unknown_arch(arch))?,
            format!("sm_{name}"),
        ));
    }
    archs.sort();
    archs.dedup();
    Ok(archs.into_iter().map(|(_, name)| name).collect())
}

/// `archs` as nvcc writes them in `__CUDA_ARCH_LIST__`: `750,900`.
pub fn list(archs: &[String]) -> String {
    let digits = |arch: &String| arch.replace(|c: char| !c.is_ascii_digit(), "") + "0";
    let mut numbers: Vec<String> = archs.iter().map(digits).collect();
    numbers.dedup();
    numbers.join(",")
}
