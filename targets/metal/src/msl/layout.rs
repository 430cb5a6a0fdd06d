//! Takes a type apart into the numbers and pointers that it holds.

use super::{number::NumberType, pointer::Space};
use crate::output::CONSTANT_SPACE;
use mlir_atomics_ir::{Attr, Float, Type};
use mlir_atomics_llvm::output::Platform;
use std::{collections::HashMap, rc::Rc};

/// The most numbers in one value. Each becomes a variable.
const MAX_PARTS: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartType {
    Number(NumberType),
    Pointer(Space),
}

impl PartType {
    pub fn size(self) -> u64 {
        match self {
            Self::Number(ty) => ty.size(),
            Self::Pointer(_) => 8,
        }
    }
}

enum Shape {
    Part(PartType),
    Array(Rc<Layout>, u64),
    /// Each member, after its offset.
    Record(Vec<(u64, Rc<Layout>)>),
}

pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    pub part_count: u64,
    /// It holds a vector such as `vector<8xi1>`, whose lanes share bytes in memory.
    pub has_packed_lanes: bool,
    shape: Shape,
}

/// Where a member is in its aggregate.
pub struct Member {
    pub layout: Rc<Layout>,
    pub offset: u64,
    pub first_part: u64,
}

impl Layout {
    fn part(part: PartType) -> Self {
        let size = part.size();
        Self {
            size,
            alignment: size,
            part_count: 1,
            has_packed_lanes: false,
            shape: Shape::Part(part),
        }
    }

    fn array(element: Rc<Layout>, count: u64) -> Self {
        Self {
            size: element.size.saturating_mul(count),
            alignment: element.alignment,
            part_count: element.part_count.saturating_mul(count),
            has_packed_lanes: element.has_packed_lanes,
            shape: Shape::Array(element, count),
        }
    }

    fn vector(lane: Rc<Layout>, lanes: u64) -> Self {
        let width = match lane.shape {
            Shape::Part(PartType::Number(ty)) => ty.width().into(),
            _ => lane.size * 8,
        };
        let is_packed = width != lane.size * 8;
        let size = width.saturating_mul(lanes).div_ceil(8).next_power_of_two();
        let array = Self::array(lane, lanes);
        Self {
            size,
            alignment: size,
            has_packed_lanes: is_packed,
            ..array
        }
    }

    fn record(members: Vec<Rc<Layout>>, is_packed: bool) -> Self {
        let pad = |size: u64, to| size.checked_next_multiple_of(to).unwrap_or(u64::MAX);
        let has_packed_lanes = members.iter().any(|member| member.has_packed_lanes);
        let (mut size, mut alignment, mut part_count) = (0u64, 1u64, 0u64);
        let place = |member: Rc<Layout>| {
            let own = if is_packed { 1 } else { member.alignment };
            let offset = pad(size, own);
            (size, alignment) = (offset.saturating_add(member.size), alignment.max(own));
            part_count = part_count.saturating_add(member.part_count);
            (offset, member)
        };
        let shape = Shape::Record(members.into_iter().map(place).collect());
        Self {
            size: pad(size, alignment),
            alignment,
            part_count,
            has_packed_lanes,
            shape,
        }
    }

    pub fn array_element(&self) -> Option<Rc<Layout>> {
        match &self.shape {
            Shape::Array(element, _) => Some(element.clone()),
            _ => None,
        }
    }

    pub fn member(&self, position: u64) -> Option<Member> {
        match &self.shape {
            Shape::Array(element, count) if position < *count => Some(Member {
                layout: element.clone(),
                offset: element.size.checked_mul(position)?,
                first_part: element.part_count.checked_mul(position)?,
            }),
            Shape::Record(members) => {
                let (offset, layout) = members.get(position as usize)?.clone();
                let earlier = members[..position as usize].iter();
                let counts = earlier.map(|(_, member)| member.part_count);
                Some(Member {
                    layout,
                    offset,
                    first_part: counts.fold(0, u64::saturating_add),
                })
            }
            _ => None,
        }
    }

    /// The one type of number that an array or a vector holds in memory.
    pub fn element_type(&self) -> Option<NumberType> {
        match &self.shape {
            _ if self.has_packed_lanes => None,
            Shape::Part(PartType::Number(ty)) => Some(*ty),
            Shape::Array(element, _) => element.element_type(),
            _ => None,
        }
    }

    /// For a vector or nested arrays of vectors: how many there are, and the size of each.
    pub fn rows(&self) -> Option<(u64, u64)> {
        match &self.shape {
            Shape::Array(lane, _) if matches!(lane.shape, Shape::Part(_)) => Some((1, self.size)),
            Shape::Array(inner, count) => inner.rows().map(|(rows, size)| (rows * count, size)),
            _ => None,
        }
    }

    /// Each part, after its offset.
    pub fn parts(&self) -> Result<Vec<(u64, PartType)>, String> {
        if self.part_count > MAX_PARTS {
            return Err(format!(
                "MSL source holds at most {MAX_PARTS} numbers in a value: keep this one in memory"
            ));
        }
        Ok(self.all_parts())
    }

    pub fn all_parts(&self) -> Vec<(u64, PartType)> {
        let mut parts = Vec::new();
        self.append_parts(0, &mut parts);
        parts
    }

    fn append_parts(&self, start: u64, parts: &mut Vec<(u64, PartType)>) {
        match &self.shape {
            _ if self.part_count == 0 => {}
            Shape::Part(part) => parts.push((start, *part)),
            Shape::Array(element, count) => {
                (0..*count).for_each(|i| element.append_parts(start + i * element.size, parts));
            }
            Shape::Record(members) => {
                (members.iter()).for_each(|(at, member)| member.append_parts(start + at, parts));
            }
        }
    }
}

pub struct Layouts {
    pub index: NumberType,
    spaces: [(Option<u32>, Space); 4],
    known: HashMap<Type, Rc<Layout>>,
}

impl Layouts {
    pub fn new(platform: &Platform, index_bits: u32) -> Self {
        Self {
            index: NumberType::Int(index_bits),
            spaces: [
                (platform.named_space("private"), Space::Thread),
                (platform.named_space("global"), Space::Device),
                (platform.named_space("workgroup"), Space::Threadgroup),
                (Some(CONSTANT_SPACE), Space::Constant),
            ],
            known: HashMap::new(),
        }
    }

    pub fn space(&self, number: u32) -> Result<Space, String> {
        let found = self.spaces.iter().find(|space| space.0 == Some(number));
        found.map(|space| space.1).ok_or_else(|| {
            format!("Metal has no address space {number}: use device or threadgroup memory")
        })
    }

    pub fn of(&mut self, ty: Type) -> Result<Rc<Layout>, String> {
        if let Some(layout) = self.known.get(&ty) {
            return Ok(layout.clone());
        }
        let layout = Rc::new(self.compute(ty)?);
        self.known.insert(ty, layout.clone());
        Ok(layout)
    }

    fn compute(&mut self, ty: Type) -> Result<Layout, String> {
        let number = |ty| Ok(Layout::part(PartType::Number(ty)));
        if let Some(space) = ty.pointer_space() {
            return Ok(Layout::part(PartType::Pointer(self.space(space)?)));
        }
        if ty.is_memref() {
            return self.descriptor(ty);
        }
        if ty.is_vector() {
            let mut sizes = ty.shape().into_iter().flatten().rev();
            let lanes = sizes.next().unwrap_or(1);
            let row = Layout::vector(self.of(ty.element())?, lanes as u64);
            return Ok(sizes.fold(row, |rows, size| Layout::array(rows.into(), size as u64)));
        }
        match (ty.int_width(), ty.float(), ty.float_width()) {
            (_, Some(Float::F16), _) => return number(NumberType::Half),
            (_, Some(Float::Bf16), _) => return number(NumberType::Bf16),
            (_, Some(Float::F32), _) => return number(NumberType::Float),
            // Upstream's conversion makes integers of the small floats.
            (Some(width @ 1..=64), ..) | (.., Some(width @ ..=8)) => {
                return number(NumberType::Int(width));
            }
            _ if ty.is_index() => return number(self.index),
            _ => {}
        }

        // MLIR's C API cannot take the other types apart.
        let text = ty.to_string();
        let inside = |name: &str| text.strip_prefix(name)?.strip_suffix('>');
        if let Some((count, element)) = inside("!llvm.array<").and_then(|it| it.split_once(" x ")) {
            // Inside one of its own types, the dialect leaves out its prefix.
            let is_llvm = ["array<", "struct<", "ptr", "target<", "ppc_", "x86_"];
            let is_llvm = is_llvm.iter().any(|start| element.starts_with(start));
            let prefix = if is_llvm { "!llvm." } else { "" };
            let element = self.of(ty.context().parse_type(&format!("{prefix}{element}")))?;
            return Ok(Layout::array(element, count.parse().unwrap_or(u64::MAX)));
        }
        if let Some(part) = inside("complex<") {
            return Ok(Layout::array(self.of(ty.context().parse_type(part))?, 2));
        }
        if let Some(body) = inside("!llvm.struct<") {
            let members = ty.fields().into_iter().map(|field| self.of(field));
            let members = members.collect::<Result<_, _>>()?;
            let name_and_flag = body.split('(').next().unwrap_or_default();
            return Ok(Layout::record(members, name_and_flag.ends_with("packed ")));
        }
        let signed_or_unsigned = text.strip_prefix("si").or(text.strip_prefix("ui"));
        match signed_or_unsigned.and_then(|width| width.parse().ok()) {
            Some(width @ 1..=64) => number(NumberType::Int(width)),
            _ => Err(format!("Metal has no {ty}: use a narrower or simpler type")),
        }
    }

    /// Two pointers, the offset, the sizes and the strides.
    fn descriptor(&mut self, memref: Type) -> Result<Layout, String> {
        let space = memref.memory_space().and_then(Attr::as_int).unwrap_or(0);
        let pointer = Layout::part(PartType::Pointer(self.space(space as u32)?));
        let index = Layout::part(PartType::Number(self.index));
        let numbers = 1 + 2 * memref.shape().len() as u64;
        let members = [(pointer, 2), (index, numbers)];
        let members = members.map(|(part, count)| Rc::new(Layout::array(part.into(), count)));
        Ok(Layout::record(members.into(), false))
    }
}
