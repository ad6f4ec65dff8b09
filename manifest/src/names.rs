//! Names of C++ items, as their users write them.

/// `name` without the inline namespaces that CUB and Thrust name after their version and the
/// architectures, such as `CUB_300001_SM_750::`.
pub fn without_abi_tags(name: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut result = String::new();
    for piece in name.split_inclusive("::") {
        let path = piece.strip_suffix("::").unwrap_or("");
        let before = path.trim_end_matches(is_word);
        result += if is_abi_tag(&path[before.len()..]) {
            before
        } else {
            piece
        };
    }
    result
}

/// A name without its namespaces, template arguments and parameters.
pub fn stem(name: &str) -> &str {
    let path = name.split(['<', '(']).next().unwrap_or(name);
    path.rsplit("::").next().unwrap_or(path)
}

fn is_abi_tag(namespace: &str) -> bool {
    let mut rests = ["CUB_", "THRUST_", "_V_"]
        .into_iter()
        .filter_map(|start| namespace.strip_prefix(start));
    rests.any(|rest| {
        let mut parts = rest.split('_');
        parts.all(|part| part == "SM" || part == "NS" || part.parse::<u32>().is_ok())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_versioned_namespaces_are_removed() {
        let name =
            "cub::CUB_300001_SM_750_900::k<thrust::THRUST_200301_520_NS::plus, CUB_tools::T>";
        assert_eq!(
            super::without_abi_tags(name),
            "cub::k<thrust::plus, CUB_tools::T>"
        );
    }
}
