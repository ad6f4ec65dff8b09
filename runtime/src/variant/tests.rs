use super::ptx::{Outline, Trigger};

const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

/// What the kernels of these tests can name.
const ITEMS: &str = r#"
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.func (.param .b32 result) outer();
.global .align 4 .u32 counter = 7;
.const .align 4 .b8 weights[2] = {1, 2};
.global .align 1 .b8 $str$1[2] = {65, 0};
.global .align 4 .b8 __cudart_i2opi_f[2] = {3, 4};
.extern .shared .align 16 .b8 tile[];
.func inner() { ld.global.nc.u32 %r, [%a]; }
.func (.param .b32 result) outer() { { call.uni inner, (); } }
.func counts() { red.global.add.u32 [counter+0], 1; }
.visible .entry other() { call counts; }
.file 1 "a{b//c.cu"
"#;

fn variant(body: &str) -> Option<String> {
    let text =
        format!("{HEADER}{ITEMS}.visible .entry k(.param .u64 p) .maxntid 32, 1, 1\n{{{body}}}\n");
    Outline::new(&text).variant("k", Trigger::AtStart)
}

#[test]
fn a_variant_waits_first_and_has_only_what_its_kernel_reaches() {
    let body = " /* } counter */ call.uni (result),\n outer, (); // { other\n mov.u32 %r, tile; ";
    let expected = format!(
        r#".version 8.0
.target sm_90
.address_size 64
.func (.param .b32 result) outer();
.extern .shared .align 16 .b8 tile[];
.func inner() {{ ld.global.u32 %r, [%a]; }}
.func (.param .b32 result) outer() {{ {{ call.uni inner, (); }} }}
.file 1 "a{{b//c.cu"
.visible .entry k(.param .u64 p) .maxntid 32, 1, 1
{{ griddepcontrol.launch_dependents; griddepcontrol.wait;{body}}}
"#
    );
    assert_eq!(variant(body), Some(expected));
}

#[test]
fn every_form_of_non_coherent_load_becomes_an_ordinary_one() {
    for (load, expected) in [
        (
            "ld.global.nc.v4.f32 {a, b, c, d}",
            "ld.global.v4.f32 {a, b, c, d}",
        ),
        ("@%p ld.global.cg.nc.u8 %r", "@%p ld.global.cg.u8 %r"),
        ("ld.global.nc.L2::128B.u32%r", "ld.global.L2::128B.u32%r"),
        (
            "ld.global.L1::no_allocate.nc.b8 nc",
            "ld.global.L1::no_allocate.b8 nc",
        ),
        ("ld.global .nc .u32 %r", "ld.global  .u32 %r"),
    ] {
        let found = variant(&format!("{load}, [%a];")).unwrap();
        assert!(
            found.ends_with(&format!(";{expected}, [%a];}}\n")),
            "{found}"
        );
    }
}

#[test]
fn a_kernel_that_a_second_module_would_change_has_no_variant() {
    for body in [
        "ld.global.u32 %r, [counter];",
        "mov.u64 %a, weights;",
        "call counts;",
        "call inner; mov.u64 %a, inner;",
        "prototype: .callprototype ()_ (); call %a, (), prototype;",
        "griddepcontrol.launch_dependents;",
        "ldu.global.u32 %r, [%a];",
        "tex.1d.v4.f32.s32 {a, b, c, d}, [%a, {%r}];",
    ] {
        assert_eq!(variant(body), None, "{body}");
    }
    let found =
        variant("mov.u64 %a, $str$1; mov.u64 %a, __cudart_i2opi_f; call (r), vprintf, (a, b);")
            .unwrap();
    for item in ["{65, 0};", "{3, 4};", ".extern .func"] {
        assert!(found.contains(item), "{found}");
    }
}

#[test]
fn a_target_is_raised_but_never_lowered() {
    for (target, expected) in [
        ("sm_89", Some("sm_90")),
        ("sm_90a", Some("sm_90a")),
        ("sm_100f", Some("sm_100f")),
        ("sm_120", Some("sm_120")),
        ("sm_90, debug", None),
    ] {
        let text = format!(".target {target}\n.entry k() {{ ret; }}");
        let expected = expected
            .map(|arch| format!(".target {arch}\n.entry k() {{ griddepcontrol.wait; ret; }}\n"));
        assert_eq!(Outline::new(&text).variant("k", Trigger::AtEnd), expected);
    }
}
