//! `ldmatrix`, `stmatrix`, `movmatrix`, `wmma.load` and `wmma.store`.

use super::{
    BYTES, Case, WMMA, bytes_of, list, load_registers, share, store_registers, wmma_share,
};

pub fn add(cases: &mut Vec<Case>) {
    for count in [1, 2, 4] {
        for transpose in ["", ".trans"] {
            for space in [".shared", ".shared::cta", ""] {
                add_rows(cases, count, &format!("x{count}{transpose}{space}"));
            }
        }
    }
    let opcode = "movmatrix.sync.aligned.m8n8.trans.b16";
    let body = format!(
        "{}{opcode} d0, r0;\n{}",
        load_registers(1),
        store_registers(1)
    );
    cases.push(case(opcode.into(), body));

    for (shape @ [m, n, k], factors, sums) in WMMA {
        for ty in factors {
            add_wmma(cases, "load.a", shape, [m, k], ty, wmma_share(m * k, ty));
            add_wmma(cases, "load.b", shape, [k, n], ty, wmma_share(k * n, ty));
        }
        for ty in sums {
            add_wmma(cases, "load.c", shape, [m, n], ty, share(m * n, ty));
            add_wmma(cases, "store.d", shape, [m, n], ty, share(m * n, ty));
        }
    }
}

fn case(name: String, body: String) -> Case {
    Case {
        name,
        body,
        types: None,
    }
}

/// Copies between the tile in shared memory and the operands or the results, with a barrier on both sides.
fn copy(from: &str, to: &str) -> String {
    let place = |name| match name {
        "tile" => "cvta.shared.u64 at, tile; mad.wide.u32 at, lane, 16, at;".to_owned(),
        _ => format!("mad.wide.u32 at, lane, 16, {name};"),
    };
    let mut text = "bar.sync 0;\n".to_owned();
    for offset in (0..BYTES).step_by(32 * 16) {
        let registers = list('r', 28..32);
        text += &format!("{} ld.v4.b32 {registers}, [at+{offset}];\n", place(from));
        text += &format!("{} st.v4.b32 [at+{offset}], {registers};\n", place(to));
    }
    text + "bar.sync 0;\n"
}

/// The lanes name rows that are out of order and apart.
fn add_rows(cases: &mut Vec<Case>, count: usize, modifiers: &str) {
    let start = if modifiers.contains("shared") {
        "mov"
    } else {
        "cvta.shared"
    };
    let fill = copy("in", "tile");
    let point = format!(
        "{start}.u64 at, tile; mul.lo.u32 t, lane, 7; and.b32 t, t, 31; mad.wide.u32 at, t, 48, at;\n"
    );

    let opcode = format!("ldmatrix.sync.aligned.m8n8.{modifiers}.b16");
    let (registers, finish) = (list('d', 0..count), store_registers(count));
    let body = format!("{fill}{point}{opcode} {registers}, [at+16];\n{finish}");
    cases.push(case(opcode, body));

    let opcode = format!("stmatrix.sync.aligned.m8n8.{modifiers}.b16");
    let (load, registers) = (load_registers(count), list('r', 0..count));
    let finish = copy("tile", "out");
    let body = format!("{fill}{load}{point}{opcode} [at+16], {registers};\n{finish}");
    cases.push(case(opcode, body));
}

/// Each state space comes with another way to give the stride: none, a literal, and a register.
fn add_wmma(
    cases: &mut Vec<Case>,
    action: &str,
    [m, n, k]: [usize; 3],
    [rows, columns]: [usize; 2],
    ty: &str,
    count: usize,
) {
    let is_store = action == "store.d";
    let global = if is_store { "out" } else { "in" };
    for (layout, length) in [("row", columns), ("col", rows)] {
        // Rows stay 32-byte aligned, with a gap between them.
        let padded = (length + 1).next_multiple_of(32 / bytes_of(ty));
        for (space, point, stride) in [
            (".global", format!("mov.u64 at, {global};"), String::new()),
            (".shared", "mov.u64 at, tile;".into(), format!(", {padded}")),
            (
                "",
                format!("mov.u64 at, {global}; mov.u32 t, {padded};"),
                ", t".into(),
            ),
        ] {
            let opcode = format!("wmma.{action}.sync.aligned.{layout}.m{m}n{n}k{k}{space}.{ty}");
            let mut body = String::new();
            if space == ".shared" {
                body += &copy("in", "tile");
            }
            if is_store {
                let registers = list('r', 0..count);
                body += &load_registers(count);
                body += &format!("{point} {opcode} [at+32], {registers}{stride};\n");
                if space == ".shared" {
                    body += &copy("tile", "out");
                }
            } else {
                let registers = list('d', 0..count);
                body += &format!("{point} {opcode} {registers}, [at+32]{stride};\n");
                body += &store_registers(count);
            }
            cases.push(case(opcode, body));
        }
    }
}
