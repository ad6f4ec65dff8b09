//! Compiles the launchers.

use kernelbind_build::Build;

fn main() {
    Build::new()
        .host_file("src/cub.cu")
        .host_file("src/calls.cu")
        .host_file("src/scale.cu")
        .file_flag("src/calls.cu", "--extended-lambda")
        .define("FACTOR", "2")
        .strict(true)
        .compile();
    // One call to another library makes a whole set's launchers foreign work.
    Build::new()
        .host_file("src/foreign.cu")
        .strict(true)
        .compile();
}
