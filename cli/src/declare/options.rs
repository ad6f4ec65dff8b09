//! Turns the command line into the build that it describes.

use std::ffi::OsString;

use anyhow::{Result, anyhow};
use kernelbind_build::Build;
use lexopt::prelude::*;

/// The command's help.
pub const USAGE: &str = "\
usage: cargo kernelbind declare [OPTION...] FILE... [-- NVCC-FLAG...]

Prints a `#[kernel]` block for each file. Give the options that build.rs does.

  --host FILE                 add a file as `.host_file` does, and print its launchers
                              in place of its kernels
  -I, --include DIR           search a folder for headers
  -D, --define NAME[=VALUE]   define a preprocessor macro
  --arch ARCH[,ARCH...]       compile for these architectures; sm_75 by default
  --instantiate INSTANCE      add an instance of a template, such as 'scale<float, 4>',
                              to the file before this option, or else to the first";

/// `None` asks for help.
pub fn parse(arguments: &[OsString]) -> Result<Option<Build>> {
    read(arguments).map_err(|error| anyhow!("{error}\n\n{USAGE}"))
}

fn read(arguments: &[OsString]) -> Result<Option<Build>, lexopt::Error> {
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let mut parser = lexopt::Parser::from_args(parts.next().unwrap_or_default());
    let (mut build, mut files, mut instances) = (Build::new(), Vec::new(), Vec::new());
    while let Some(argument) = parser.next()? {
        match argument {
            Value(file) => {
                build.file(&file);
                files.push(file);
            }
            Long("host") => {
                let file = parser.value()?;
                build.host_file(&file);
                files.push(file);
            }
            Short('I') | Long("include") => _ = build.include(parser.value()?),
            Short('D') | Long("define") => {
                let text = parser.value()?.string()?;
                let (name, value) = text.split_once('=').unzip();
                build.define(name.unwrap_or(&text), value);
            }
            Long("arch") => {
                for arch in parser.value()?.string()?.split(',') {
                    build.arch(arch);
                }
            }
            Long("instantiate") => {
                instances.push((files.len().saturating_sub(1), parser.value()?.string()?));
            }
            Short('h') | Long("help") => return Ok(None),
            _ => {
                let error = argument.unexpected();
                return Err(format!("{error}; nvcc's own options go after `--`").into());
            }
        }
    }
    if files.is_empty() {
        return Err("name at least one source file".into());
    }
    for (file, instance) in instances {
        build.instantiate(&files[file], &instance);
    }
    for flag in parts.next().unwrap_or_default() {
        build.flag(&flag.clone().string()?);
    }
    build.cubins(false);
    Ok(Some(build))
}
