//! Turns what a failed nvcc printed into an error that names the cause and the remedy.

use crate::error::Problem;
use crate::libraries::LIBRARIES;

pub fn explain(subject: &str, output: String) -> Problem {
    // The preprocessor warns of each NUL, and quotes the whole line every time.
    let mut lines = output.lines();
    if let Some((place, _)) = lines.find_map(|line| line.split_once(": warning: null character")) {
        let file = place.trim_end_matches(|c: char| c == ':' || c.is_ascii_digit());
        return Problem::Nul(file.into());
    }
    Problem::Nvcc {
        subject: subject.into(),
        hint: hint(&output),
        output,
    }
}

fn hint(output: &str) -> String {
    let has = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    if has(&[
        "host compiler",
        "unsupported GNU version",
        "unsupported clang version",
        "unsupported Microsoft",
        "Cannot find compiler",
    ]) {
        return "Set NVCC_CCBIN to a C++ compiler that this nvcc supports.".into();
    }
    let is_in_instance = |line: &str| line.starts_with(".instantiate(") && line.contains("error");
    if output.lines().any(is_in_instance) {
        return "An instance is written as `ns::scale<float, 4>`. If its name is overloaded, add the \
                parameter types: `ns::scale<float, 4>(float*, int)`."
            .into();
    }
    if let Some(header) = output.lines().find_map(missing_header) {
        for library in &LIBRARIES {
            if library
                .headers
                .iter()
                .any(|start| header.starts_with(start))
            {
                return format!(
                    "Run `cargo kernelbind install {}` to get {header}, or add its folder with `.include(..)`.",
                    library.name
                );
            }
        }
    }
    String::new()
}

/// Reads GCC's `fatal error: a.h: No such file or directory` and Clang's `fatal error: 'a.h' file not found`.
fn missing_header(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("fatal error: ")?;
    rest.trim_start_matches('\'').split([':', '\'']).next()
}
