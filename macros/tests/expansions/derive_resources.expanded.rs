#[automatically_derived]
impl ::kernelbind::Resources for State {
    fn lend<'loans>(&'loans self, loans: &mut ::kernelbind::Loans<'loans>) {
        match self {
            Self { weights: field0, .. } => {
                <Buffer<f32> as ::kernelbind::Resources>::lend(field0, loans);
            }
        }
    }
    fn lend_mut<'loans>(&'loans mut self, loans: &mut ::kernelbind::Loans<'loans>) {
        match self {
            Self { weights: field0, .. } => {
                <Buffer<f32> as ::kernelbind::Resources>::lend_mut(field0, loans);
            }
        }
    }
}
