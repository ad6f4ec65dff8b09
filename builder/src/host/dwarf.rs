//! Reads an object's debug information into a tree of the declarations outside functions.

use std::collections::BTreeMap;
use std::error::Error;

use gimli::{AttributeValue, DwAt, DwAte, DwTag, EndianSlice, LittleEndian, Reader as _};
use object::{File, Object, ObjectSection, RelocationMap};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Reader<'a> = gimli::RelocateReader<EndianSlice<'a, LittleEndian>, &'a Relocations>;

/// A node's offset in the debug information.
pub type Id = usize;

/// A namespace, a type, a function, or a part of one.
pub struct Node {
    pub tag: DwTag,
    pub parent: Option<Id>,
    pub children: Vec<Id>,
    pub name: Option<String>,
    /// The type that it has, returns or refers to. `None` is `void`.
    pub ty: Option<Id>,
    /// The declaration that it completes.
    pub specification: Option<Id>,
    pub encoding: Option<DwAte>,
    numbers: Vec<(DwAt, i128)>,
    attributes: Vec<DwAt>,
}

impl Node {
    pub fn has(&self, attribute: DwAt) -> bool {
        self.attributes.contains(&attribute)
    }

    pub fn number(&self, attribute: DwAt) -> Option<i128> {
        let found = self.numbers.iter().find(|(name, _)| *name == attribute);
        found.map(|&(_, value)| value)
    }

    pub fn size(&self, attribute: DwAt) -> Option<usize> {
        self.number(attribute)?.try_into().ok()
    }
}

pub type Tree = BTreeMap<Id, Node>;

/// In an object that is not linked yet, each reference to a string is a relocation.
#[derive(Debug, Default)]
struct Relocations(RelocationMap);

impl gimli::Relocate for &Relocations {
    fn relocate_address(&self, offset: usize, value: u64) -> gimli::Result<u64> {
        Ok(self.0.relocate(offset as u64, value))
    }

    fn relocate_offset(&self, offset: usize, value: usize) -> gimli::Result<usize> {
        Ok(self.0.relocate(offset as u64, value as u64) as usize)
    }
}

pub fn read(object: &File<'_>) -> Result<Tree> {
    let sections = gimli::DwarfSections::load(|id| -> Result<(&[u8], Relocations)> {
        let Some(section) = object.section_by_name(id.name()) else {
            return Ok(Default::default());
        };
        // The relocations that cannot be applied are for the locations of variables, which are not read.
        let mut relocations = Relocations::default();
        for (offset, relocation) in section.relocations() {
            let _ = relocations.0.add(object, offset, relocation);
        }
        Ok((section.data()?, relocations))
    })?;
    let dwarf = sections.borrow(|(bytes, relocations)| {
        Reader::new(EndianSlice::new(bytes, LittleEndian), relocations)
    });
    let mut tree = Tree::new();
    if let Some(header) = dwarf.units().next()? {
        let unit = dwarf.unit(header)?;
        let mut entries = unit.entries_tree(None)?;
        add(unit.unit_ref(&dwarf), entries.root()?, None, &mut tree)?;
    }
    Ok(tree)
}

fn add<'a>(
    unit: gimli::UnitRef<'_, Reader<'a>>,
    subtree: gimli::EntriesTreeNode<'_, '_, Reader<'a>>,
    parent: Option<Id>,
    tree: &mut Tree,
) -> Result<Id> {
    let entry = subtree.entry();
    let id = entry.offset().0;
    let mut node = Node {
        tag: entry.tag(),
        parent,
        children: Vec::new(),
        name: None,
        ty: None,
        specification: None,
        encoding: None,
        numbers: Vec::new(),
        attributes: Vec::new(),
    };
    for attribute in entry.attrs() {
        let name = attribute.name();
        node.attributes.push(name);
        match (name, attribute.value()) {
            (gimli::DW_AT_name, text) => {
                node.name = Some(unit.attr_string(text)?.to_string_lossy()?.into());
            }
            (gimli::DW_AT_type, AttributeValue::UnitRef(to)) => node.ty = Some(to.0),
            (gimli::DW_AT_specification, AttributeValue::UnitRef(to)) => {
                node.specification = Some(to.0);
            }
            (_, AttributeValue::Encoding(encoding)) => node.encoding = Some(encoding),
            (_, AttributeValue::Sdata(value)) => node.numbers.push((name, value.into())),
            _ => {
                let value = attribute.raw_value().udata_value();
                node.numbers.extend(value.map(|value| (name, value.into())));
            }
        }
    }
    let mut children = subtree.children();
    while let Some(child) = children.next()? {
        let is_in_body = node.tag == gimli::DW_TAG_subprogram
            && ![
                gimli::DW_TAG_formal_parameter,
                gimli::DW_TAG_unspecified_parameters,
            ]
            .contains(&child.entry().tag());
        if !is_in_body {
            node.children.push(add(unit, child, Some(id), tree)?);
        }
    }
    tree.insert(id, node);
    Ok(id)
}
