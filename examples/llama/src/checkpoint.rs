//! Weights from safetensors files.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernelbind::{Buffer, Stream, bf16, f16};
use kernelbind_examples::{Config, Weights};
use memmap2::Mmap;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::source::Source;

const WHOLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// Says which file holds each tensor of a sharded checkpoint.
#[derive(Deserialize)]
struct Index {
    weight_map: HashMap<String, String>,
}

/// Uploads the tensors that `config` calls for.
pub fn load(source: &dyn Source, config: Config, stream: &Stream) -> Result<Weights<Buffer<bf16>>> {
    let paths = paths(source)?;
    let files: Vec<Mmap> = paths.iter().map(|path| map(path)).collect::<Result<_>>()?;
    let mut tensors = HashMap::new();
    for (path, file) in paths.iter().zip(&files) {
        let shard = SafeTensors::deserialize(file).with_context(|| {
            if file.starts_with(b"version https://git-lfs") {
                format!(
                    "{} is a Git LFS pointer; run `git lfs pull`",
                    path.display()
                )
            } else {
                format!("{} is damaged or incomplete", path.display())
            }
        })?;
        tensors.extend(shard.tensors());
    }

    let past_the_last = format!("model.layers.{}.", config.layers);
    ensure!(
        !tensors.keys().any(|name| name.starts_with(&past_the_last)),
        "the checkpoint has more layers than the {} in config.json",
        config.layers
    );
    Weights::try_new(config, |wanted| {
        let name = wanted.name;
        let tensor = tensors
            .get(name)
            .with_context(|| format!("the checkpoint has no tensor `{name}`"))?;
        ensure!(
            tensor.shape() == wanted.shape,
            "tensor `{name}` has the shape {:?}, but config.json calls for {:?}",
            tensor.shape(),
            wanted.shape
        );
        let elements = elements(tensor).with_context(|| format!("cannot use tensor `{name}`"))?;
        stream
            .upload(&elements)
            .with_context(|| format!("cannot upload tensor `{name}`"))
    })
}

/// The one file of weights, or else the shards that the index lists.
fn paths(source: &dyn Source) -> Result<Vec<PathBuf>> {
    let whole = source.find(WHOLE);
    if let Ok(Some(path)) = whole {
        return Ok(vec![path]);
    }
    // Without a network the search above fails, and a sharded model may still be in the cache.
    let Some(index) = source.find(INDEX)? else {
        whole?;
        bail!("the model has neither {WHOLE} nor {INDEX}; other formats are not supported");
    };
    let read = || -> Result<Index> { Ok(serde_json::from_slice(&fs::read(&index)?)?) };
    let index = read().with_context(|| format!("cannot read {}", index.display()))?;
    let shards: BTreeSet<String> = index.weight_map.into_values().collect();
    let get = |shard: &String| {
        ensure!(
            Path::new(shard).file_name() == Some(shard.as_ref()),
            "{INDEX} lists `{shard}`, which is not a plain file name"
        );
        source.get(shard)
    };
    shards.iter().map(get).collect()
}

fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: the file must not change while it is mapped, which lasts only for the load. The hub's
    // cache never rewrites a file, and a folder's owner must not either.
    let mapped = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
    mapped.with_context(|| format!("cannot read {}", path.display()))
}

/// Other floats are rounded to the nearest `bf16`.
fn elements(tensor: &TensorView<'_>) -> Result<Vec<bf16>> {
    fn convert<const N: usize>(bytes: &[u8], element: impl Fn([u8; N]) -> bf16) -> Vec<bf16> {
        bytes.as_chunks().0.iter().copied().map(element).collect()
    }
    let bytes = tensor.data();
    let elements = match tensor.dtype() {
        Dtype::BF16 => convert(bytes, bf16::from_le_bytes),
        Dtype::F16 => convert(bytes, |x| bf16::from_f32(f16::from_le_bytes(x).to_f32())),
        Dtype::F32 => convert(bytes, |x| bf16::from_f32(f32::from_le_bytes(x))),
        other => bail!("its type is {other}, but only BF16, F16 and F32 are supported"),
    };
    ensure!(
        elements.iter().all(|element| element.is_finite()),
        "it holds a NaN or an infinity"
    );
    Ok(elements)
}
