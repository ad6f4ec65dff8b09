#[kernel]
unsafe extern "C" {
    #[launch(threads = job.n, block = block)]
    pub safe fn run(job: Job<'_>, #[launch_only] block: u32);
}
