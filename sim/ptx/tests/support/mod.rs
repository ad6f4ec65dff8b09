//! Global memory for tests and benchmarks, and a short way to launch a kernel on it.

#![allow(dead_code, reason = "each test uses a different part")]

use std::process::Command;

use kernelbind_sim_ptx::{Fault, Launch, Memory, Module};

/// Allocations that lie far apart and are checked to the byte.
#[derive(Default)]
pub struct Heap {
    allocations: Vec<Vec<u8>>,
    pub printed: String,
    pub calls: usize,
}

/// The address and size of an access that no allocation holds.
#[derive(Debug, PartialEq)]
pub struct Outside(pub u64, pub usize);

const BASE: u64 = 0x7000_0000_0000;

impl Heap {
    pub fn bytes(&mut self, bytes: Vec<u8>) -> u64 {
        self.allocations.push(bytes);
        BASE + ((self.allocations.len() as u64 - 1) << 32)
    }

    pub fn words(&mut self, words: impl IntoIterator<Item = u32>) -> u64 {
        self.bytes(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    pub fn zeros(&mut self, words: usize) -> u64 {
        self.bytes(vec![0; words * 4])
    }

    pub fn read(&self, address: u64) -> &[u8] {
        &self.allocations[((address - BASE) >> 32) as usize]
    }

    pub fn read_words(&self, address: u64) -> Vec<u32> {
        self.read(address)
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u32::from_le_bytes(bytes))
            .collect()
    }

    fn find(&mut self, address: u64, size: usize) -> Result<&mut [u8], Outside> {
        self.calls += 1;
        let offset = address as u32 as usize;
        let allocation = self
            .allocations
            .get_mut((address.wrapping_sub(BASE) >> 32) as usize);
        allocation
            .and_then(|bytes| bytes.get_mut(offset..offset + size))
            .ok_or(Outside(address, size))
    }

    /// Allocates a module's variables and gives their addresses.
    pub fn variables(&mut self, module: &Module) -> Vec<u64> {
        let first = self.allocations.len();
        let variables: Vec<_> = module
            .variables()
            .iter()
            .map(|_| self.bytes(Vec::new()))
            .collect();
        for (index, variable) in module.variables().iter().enumerate() {
            self.allocations[first + index] = variable.image(&variables);
        }
        variables
    }

    /// Allocates the module's variables, packs one value for each parameter, and runs a kernel.
    pub fn run(
        &mut self,
        module: &Module,
        name: &str,
        shape: Launch<'_>,
        arguments: &[u64],
    ) -> Result<u64, Fault<Outside>> {
        let variables = self.variables(module);
        let kernel = module.kernel(name).unwrap();
        assert_eq!(kernel.params().len(), arguments.len());
        let mut params = vec![0; kernel.param_bytes()];
        for (place, value) in kernel.params().iter().zip(arguments) {
            params[place.offset..][..place.size]
                .copy_from_slice(&value.to_le_bytes()[..place.size]);
        }
        kernel.run(
            &Launch {
                params: &params,
                variables: &variables,
                ..shape
            },
            self,
        )
    }
}

impl Memory for Heap {
    type Error = Outside;

    fn load(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Outside> {
        self.find(address, bytes.len())
            .map(|found| bytes.copy_from_slice(found))
    }

    fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), Outside> {
        self.find(address, bytes.len())
            .map(|found| found.copy_from_slice(bytes))
    }

    fn print(&mut self, text: &[u8]) {
        self.printed += std::str::from_utf8(text).unwrap();
    }
}

/// A one-dimensional launch.
pub fn shape(blocks: u32, threads: u32) -> Launch<'static> {
    Launch {
        grid: [blocks, 1, 1],
        block: [threads, 1, 1],
        ..Launch::default()
    }
}

/// Compiles a file of this package to PTX.
pub fn compile(file: &str, flags: &[&str]) -> String {
    compile_for("compute_80", file, flags)
}

pub fn compile_for(architecture: &str, file: &str, flags: &[&str]) -> String {
    let nvcc = kernelbind_build::find_nvcc().unwrap_or_else(|error| panic!("{error}"));
    let output = Command::new(nvcc)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["-ptx", "-arch", architecture, "-std=c++17", "-o", "-", file])
        .args(flags)
        .output()
        .expect("nvcc should start");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// What the text of a `gpu.txt` records for each case. It must list exactly the cases `names`, in their order.
pub fn records<'a>(text: &str, names: impl Iterator<Item = &'a String>) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.split_once('\t'));
    let (recorded_names, records): (Vec<&str>, Vec<&str>) = lines.unzip();
    assert!(
        names.eq(recorded_names),
        "the cases have changed: record them again"
    );
    records
}

/// `failures` describe the cases whose results are not the GPU's.
#[track_caller]
pub fn assert_none_differ(failures: &[String]) {
    assert!(
        failures.is_empty(),
        "{} cases differ from the GPU:\n{}",
        failures.len(),
        failures.join("\n")
    );
}
