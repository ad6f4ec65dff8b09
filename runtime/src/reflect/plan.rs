//! Matches a parameter's Rust type to the C++ by field name, and finds where each field goes.

use super::compare::{Comparer, Finding};
use super::cpp::{self, Access, Definition, Verdict};
use super::rust::{Declared, Form, ParamsField, Part};
use super::text::Text;
use crate::layout::{Kind, Layout, POINTER_SIZE};

/// One parameter of one kernel.
pub struct Parameter {
    /// Its name in the declaration.
    pub name: &'static str,
    /// How a message names the kernel.
    pub kernel: &'static str,
    pub ty: cpp::Type,
    /// The error for a Rust type that does not match as a whole.
    pub mismatch: &'static str,
    /// Every pointer and tensor map inside it, in order of offset.
    pub verdicts: &'static [Verdict],
    pub vouched_read_only: bool,
    pub comparer: Comparer,
}

/// How to lay a Rust value out as a kernel's parameter.
pub struct Plan<const SLOTS: usize> {
    /// The offsets, in the order in which the value's parts are visited. An array has its stride and
    /// then its element's slots. A `Params` struct has, for each field, the field's offset in the
    /// struct, the number of the field's own slots, and those slots.
    pub slots: [usize; SLOTS],
    /// The number of slices and tensor maps in the value.
    pub accesses: usize,
    /// Whether the kernel follows a pointer that the value gives as plain data.
    pub has_bare_address: bool,
    /// The difference inside a parameter that is `Plain` or `ByValue` as a whole. Inside a `Params`
    /// struct, a difference is an error instead.
    pub finding: Finding,
    error: Text,
}

/// The way from the parameter to one of its fields, for messages.
struct Path<'a> {
    outer: Option<&'a Path<'a>>,
    name: &'static str,
}

/// A C++ value that is being given a Rust one.
#[derive(Clone, Copy)]
struct Target<'a> {
    parameter: &'a Parameter,
    path: &'a Path<'a>,
    /// The two fields, unless it is the parameter itself.
    fields: Option<(&'a ParamsField, &'a cpp::Field)>,
    /// What is left of the field's type once the outer arrays are taken off.
    ty: cpp::Type,
    /// Its distance from the start of the parameter.
    offset: usize,
}

/// Returns `false` from the function unless the step succeeds.
macro_rules! ensure {
    ($step:expr) => {
        if !$step {
            return false;
        }
    };
}

// Each method that returns a `bool` says whether it succeeded, and has written the error if not.
impl<const SLOTS: usize> Plan<SLOTS> {
    pub const fn new(part: &Part, parameter: &Parameter) -> Self {
        let mut plan = Self {
            slots: [0; SLOTS],
            accesses: 0,
            has_bare_address: false,
            finding: Finding::NONE,
            error: Text::EMPTY,
        };
        let path = Path {
            outer: None,
            name: parameter.name,
        };
        let target = Target {
            parameter,
            path: &path,
            fields: None,
            ty: parameter.ty,
            offset: 0,
        };
        plan.part(part, target, 0);
        plan
    }

    /// Why the value cannot be the parameter. The rest of the plan then means nothing.
    pub const fn error(&self) -> Option<&str> {
        match self.error.as_str() {
            text if text.is_empty() => None,
            text => Some(text),
        }
    }

    /// Plans `part`, whose slots start at `slot`.
    const fn part(&mut self, part: &Part, target: Target<'_>, slot: usize) -> bool {
        let is_single = target.ty.dims.is_empty();
        match (part, target.definition()) {
            (Part::Value(declared), _) => self.value(declared, target),
            (Part::Array { element, len }, _) => self.array(element, *len, target, slot),
            (Part::Slice { element, mutable }, _) if is_single && target.ty.is_pointer => {
                let pointee = Layout {
                    indirection: target.ty.layout.indirection - 1,
                    ..target.ty.layout
                };
                if !element.ty.layout.fits_element(pointee) {
                    return self.mismatch(target);
                }
                self.contents(element, target) && self.access(*mutable, "`&mut Slice`", target)
            }
            (Part::TensorMap { mutable }, Some(Definition::TensorMap)) if is_single => {
                self.access(*mutable, "`TensorMapMut`", target)
            }
            (
                Part::Params {
                    fields,
                    zero_omitted,
                },
                Some(Definition::Struct(cpp)),
            ) if is_single => {
                self.fields(fields, cpp, target, slot)
                    && self.no_field_twice(fields, cpp, target)
                    && (*zero_omitted || self.no_field_missing(fields, cpp, target))
            }
            _ => self.mismatch(target),
        }
    }

    const fn value(&mut self, declared: &Declared, target: Target<'_>) -> bool {
        let mut innermost = *declared;
        each!(length in target.ty.dims => {
            match innermost.ty.form {
                Form::Array { element } if innermost.ty.layout.size == *length * element.layout.own_size() => {
                    innermost.ty = *element;
                    innermost.target = if element.layout.indirection == 0 { element.form } else { Form::Whole };
                }
                _ => return self.mismatch(target),
            }
        });
        if !innermost.ty.layout.fits_value(target.ty.layout) {
            return self.mismatch(target);
        }
        each!(verdict in target.verdicts() => {
            self.has_bare_address |= verdict.used;
        });
        self.contents(&innermost, target)
    }

    /// Compares what is inside a value or a slice's elements.
    const fn contents(&mut self, declared: &Declared, target: Target<'_>) -> bool {
        let Some(definition) = target.ty.definition else {
            return true;
        };
        let finding = target.parameter.comparer.compare(declared, definition);
        if target.fields.is_none() {
            self.finding = finding;
        } else if finding.exists() {
            return self.fail("in ", target.path, &[", ", finding.message]);
        }
        true
    }

    const fn array(
        &mut self,
        element: &Part,
        len: usize,
        mut target: Target<'_>,
        slot: usize,
    ) -> bool {
        let has_pointers = !target.verdicts().is_empty();
        match target.ty.dims {
            [length, inner @ ..] if *length == len => target.ty.dims = inner,
            _ => return self.mismatch(target),
        }
        let stride = target.ty.size();
        self.slots[slot] = stride;
        // Every element gets the same slots. Only the verdicts on their pointers can differ.
        let mut left = if has_pointers { len } else { 1 };
        while left > 0 {
            ensure!(self.part(element, target, slot + 1));
            target.offset += stride;
            left -= 1;
        }
        true
    }

    /// Holds a slice or a tensor map against what the kernel does through it.
    const fn access(&mut self, mutable: bool, instead: &str, target: Target<'_>) -> bool {
        let kernel = target.parameter.kernel;
        let mut found = None;
        each!(verdict in target.verdicts() => {
            if verdict.offset == target.offset {
                found = Some(verdict);
            }
        });
        let Some(Verdict { access, place, .. }) = found else {
            return self.fail(
                "the build has no verdict on ",
                target.path,
                &["; give it as a `DevicePtr`"],
            );
        };
        self.accesses += 1;
        let is_vouched = match target.fields {
            Some((field, _)) => field.vouched_read_only,
            None => target.parameter.vouched_read_only,
        };
        match access {
            Access::Written if !mutable => {
                self.error.add(&[kernel]);
                self.fail(
                    " stores through ",
                    target.path,
                    &[place, "; make it a ", instead],
                )
            }
            Access::Unknown if !mutable && !is_vouched => {
                let vouch = match target.fields {
                    Some(_) => "`#[params(unsafe(read_only))]`",
                    None => "`#[unsafe(read_only)]`",
                };
                self.error.add(&[kernel]);
                let reason = [
                    ", which",
                    place,
                    " goes where the build cannot follow; make it a ",
                    instead,
                ];
                self.fail(" may store through ", target.path, &reason);
                self.error
                    .add(&[", or add ", vouch, " if you know that it does not"]);
                false
            }
            _ => true,
        }
    }

    /// Plans each Rust field as the C++ field of the same name.
    const fn fields(
        &mut self,
        fields: &[ParamsField],
        cpp: &cpp::Struct,
        outer: Target<'_>,
        mut slot: usize,
    ) -> bool {
        each!(field in fields => {
            let path = Path {
                outer: Some(outer.path),
                name: field.name,
            };
            let own_slots = field.part.slots();
            self.slots[slot + 1] = own_slots;
            if field.flatten {
                let Part::Params { fields: inner, .. } = field.part else {
                    return self.fail("", &path, &[" is flattened, so its type must derive `Params`"]);
                };
                ensure!(self.fields(inner, cpp, outer, slot + 2));
            } else {
                let Some(theirs) = find(cpp, field.exact_name) else {
                    self.fail("", &path, &[" is no field of `", cpp.name, "`; rename it, or add `#[name = \"..\"]`, to match one of:"]);
                    each!(theirs in cpp.fields => {
                        self.error.add(&[" `", theirs.name, "`"]);
                    });
                    return false;
                };
                self.slots[slot] = theirs.offset;
                let target = Target {
                    parameter: outer.parameter,
                    path: &path,
                    fields: Some((field, theirs)),
                    ty: theirs.ty,
                    offset: outer.offset + theirs.offset,
                };
                ensure!(self.part(&field.part, target, slot + 2));
            }
            slot += 2 + own_slots;
        });
        true
    }

    /// No byte may be given twice, or a number could replace the address of a tracked slice.
    const fn no_field_twice(
        &mut self,
        fields: &[ParamsField],
        cpp: &cpp::Struct,
        target: Target<'_>,
    ) -> bool {
        each!(theirs in cpp.fields => {
            let given = times_given(fields, theirs.exact_name);
            if given > 1 {
                return self.fail("", target.path, &[" gives `", theirs.name, "` twice; keep one"]);
            }
            if given == 1 && let Some(other) = given_in_place_of(fields, cpp, theirs) {
                let names = [" gives both `", theirs.name, "` and `", other.name, "`, which share their bytes; keep one"];
                return self.fail("", target.path, &names);
            }
        });
        true
    }

    const fn no_field_missing(
        &mut self,
        fields: &[ParamsField],
        cpp: &cpp::Struct,
        target: Target<'_>,
    ) -> bool {
        let mut is_complete = true;
        each!(theirs in cpp.fields => {
            let is_empty = matches!(theirs.ty.layout.kind, Kind::Empty) && theirs.ty.layout.indirection == 0;
            if is_empty || times_given(fields, theirs.exact_name) > 0 || given_in_place_of(fields, cpp, theirs).is_some() {
                continue;
            }
            if is_complete {
                is_complete = self.fail("", target.path, &[
                    " lacks fields of `", cpp.name, "`; add `#[params(zero_omitted)]` to its struct, or add:",
                ]);
            }
            self.error.add(&["\n    `", theirs.name, "`, as ", theirs.advice]);
        });
        if is_complete && cpp.partial {
            return self.fail(
                "",
                target.path,
                &[
                    " cannot give all of `",
                    cpp.name,
                    "`, which has bit-fields or other members that the build cannot place; \
                add `#[params(zero_omitted)]` to its struct to have them zero",
                ],
            );
        }
        is_complete
    }

    const fn mismatch(&mut self, target: Target<'_>) -> bool {
        let Some((ours, theirs)) = target.fields else {
            self.error.add(&[target.parameter.mismatch]);
            return false;
        };
        self.fail(
            "",
            target.path,
            &[
                " is declared as `",
                ours.type_text,
                "`, but ",
                target.parameter.kernel,
                " takes `",
                theirs.spelling,
                "`; write ",
                theirs.advice,
            ],
        )
    }

    /// Writes an error that has `path` in it, and returns `false`.
    const fn fail(&mut self, before: &str, path: &Path<'_>, after: &[&str]) -> bool {
        self.error.add(&[before, "`"]);
        path.write(&mut self.error);
        self.error.add(&["`"]);
        self.error.add(after);
        false
    }
}

impl Path<'_> {
    const fn write(&self, text: &mut Text) {
        if let Some(outer) = self.outer {
            outer.write(text);
            text.add(&["."]);
        }
        text.add(&[self.name]);
    }
}

impl Target<'_> {
    /// The definition of the value itself, and not of something that it points to.
    const fn definition(&self) -> Option<&'static Definition> {
        match self.ty.definition {
            Some(index) if self.ty.layout.indirection == 0 => {
                Some(&self.parameter.comparer.definitions[index])
            }
            _ => None,
        }
    }

    /// The verdicts on the pointers that share a byte with it.
    const fn verdicts(&self) -> &'static [Verdict] {
        let all = self.parameter.verdicts;
        let before_end = all
            .split_at(count_before(all, self.offset + self.ty.size()))
            .0;
        before_end
            .split_at(count_before(
                before_end,
                self.offset.saturating_sub(POINTER_SIZE - 1),
            ))
            .1
    }
}

/// How many of `verdicts` start before `offset`, by binary search.
const fn count_before(verdicts: &[Verdict], offset: usize) -> usize {
    let (mut low, mut high) = (0, verdicts.len());
    while low < high {
        let middle = low.midpoint(high);
        if verdicts[middle].offset < offset {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

const fn find(cpp: &cpp::Struct, exact_name: u64) -> Option<&'static cpp::Field> {
    each!(field in cpp.fields => {
        if field.exact_name == exact_name {
            return Some(field);
        }
    });
    None
}

const fn times_given(fields: &[ParamsField], exact_name: u64) -> usize {
    let mut times = 0;
    each!(field in fields => {
        match field.part {
            Part::Params { fields: inner, .. } if field.flatten => times += times_given(inner, exact_name),
            _ if field.exact_name == exact_name => times += 1,
            _ => {}
        }
    });
    times
}

/// Another member of `field`'s union that shares bytes with it, and that the Rust struct gives.
const fn given_in_place_of(
    fields: &[ParamsField],
    cpp: &cpp::Struct,
    field: &cpp::Field,
) -> Option<&'static cpp::Field> {
    if !field.overlaps {
        return None;
    }
    each!(other in cpp.fields => {
        if other.exact_name != field.exact_name
            && other.offset < field.offset + field.ty.size()
            && field.offset < other.offset + other.ty.size()
            && times_given(fields, other.exact_name) > 0
        {
            return Some(other);
        }
    });
    None
}
