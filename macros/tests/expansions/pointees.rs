#[kernel]
unsafe extern "C" {
    #[launch(threads = 1)]
    fn first_row(table: &[DevicePtr<f32>], out: &mut [f32], rows: Pointees);
}
