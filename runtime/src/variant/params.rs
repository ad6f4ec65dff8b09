//! The sizes of a kernel's parameters, which a batch needs to copy them. The driver can tell them only
//! from CUDA 12.4 on, so they are read from the kernel's header in the PTX.

/// The sizes that `.entry name(.param .u64 a, .param .align 4 .b8 b[12])` declares, where `text` starts
/// at or before the name.
pub fn sizes(text: &str) -> Option<Box<[u32]>> {
    let header = text.split(['{', ';']).next()?;
    let Some((_, rest)) = header.split_once('(') else {
        return Some(Box::default());
    };
    let (list, _) = rest.split_once(')')?;
    if list.trim().is_empty() {
        return Some(Box::default());
    }
    list.split(',').map(size).collect()
}

fn size(declaration: &str) -> Option<u32> {
    let (words, count) = match declaration.split_once('[') {
        Some((words, count)) => (words, count.split(']').next()?.trim().parse().ok()?),
        None => (declaration, 1u32),
    };
    let bits = words.split_whitespace().find_map(|word| {
        let bits = word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?;
        bits.parse::<u32>().ok()
    })?;
    (bits / 8).checked_mul(count)
}

#[cfg(test)]
mod tests {
    use super::sizes;

    #[test]
    fn each_form_of_parameter_has_its_size() {
        let text = ".visible .entry k(\n\t.param .u64 .ptr .align 1 k_param_0,\n\t.param .u8 k_param_1,\n\t\
            .param .align 64 .b8 k_param_2[128],\n\t.param .f32 k_param_3\n)\n.maxntid 1, 1, 1\n{ call f, (x); }";
        assert_eq!(sizes(text).unwrap()[..], [8, 1, 128, 4]);
        assert!(sizes(".entry k()\n{").unwrap().is_empty());
        assert!(sizes(".entry k\n{ call f, (x); }").unwrap().is_empty());
        assert_eq!(sizes(".entry k(.param .texref t) {"), None);
    }
}
