//! The table of a module's types, in which every pointer names what it points to.

use super::bitstream::{Bitstream, Block, characters};
use indexmap::IndexSet;
use mlir_atomics_llvm::module::{LlvmType, TypeShape};
use std::{collections::HashMap, ops::Index};

/// A position in the table.
pub type TypeId = u64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Half,
    BFloat,
    Float,
    Integer(u32),
    Pointer {
        pointee: TypeId,
        space: u32,
    },
    Array(u64, TypeId),
    Vector(u32, TypeId),
    Struct {
        name: Option<String>,
        fields: Vec<TypeId>,
        is_packed: bool,
    },
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Value,
    Memory,
}

/// A type always comes after its parts.
#[derive(Default)]
pub struct Types {
    table: IndexSet<Type>,
    translated: HashMap<(LlvmType, Form), TypeId>,
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.table[id as usize]
    }
}

impl Types {
    pub fn add(&mut self, ty: Type) -> TypeId {
        self.table.insert_full(ty).0 as TypeId
    }

    /// The type of a value. Each pointer in it points to bytes.
    pub fn of(&mut self, ty: LlvmType) -> Result<TypeId, String> {
        self.translate(ty, Form::Value)
    }

    /// The same with `i8` for `i1`, as a pointer to `i1` is reported to crash Apple's compiler.
    pub fn in_memory(&mut self, ty: LlvmType) -> Result<TypeId, String> {
        self.translate(ty, Form::Memory)
    }

    fn translate(&mut self, ty: LlvmType, form: Form) -> Result<TypeId, String> {
        if let Some(&id) = self.translated.get(&(ty, form)) {
            return Ok(id);
        }
        let written = match ty.shape() {
            TypeShape::Void => Type::Void,
            TypeShape::Half => Type::Half,
            TypeShape::BFloat => Type::BFloat,
            TypeShape::Float => Type::Float,
            TypeShape::Integer { bits: 1 } if form == Form::Memory => Type::Integer(8),
            TypeShape::Integer { bits: bits @ ..=64 } => Type::Integer(bits),
            TypeShape::Pointer { space } => Type::Pointer {
                pointee: self.add(Type::Integer(8)),
                space,
            },
            TypeShape::Array { length, element } => {
                Type::Array(length, self.translate(element, form)?)
            }
            // The lanes of a vector of `i1` are packed, so bytes cannot stand for them.
            TypeShape::Vector { lanes, element } => Type::Vector(lanes, self.of(element)?),
            TypeShape::Struct {
                name,
                fields,
                is_packed,
            } => Type::Struct {
                name,
                fields: (fields.into_iter())
                    .map(|field| self.translate(field, form))
                    .collect::<Result<_, _>>()?,
                is_packed,
            },
            TypeShape::Integer { .. } | TypeShape::Other => {
                return Err(format!(
                    "a metallib cannot hold the type {ty}: \
                     use integers of up to 64 bits and floats of up to 32"
                ));
            }
        };
        let id = self.add(written);
        self.translated.insert((ty, form), id);
        Ok(id)
    }

    /// `pointer`, or a vector of pointers, with another pointee.
    pub fn pointing_to(&mut self, pointee: TypeId, pointer: TypeId) -> TypeId {
        match self[pointer] {
            Type::Pointer { space, .. } => self.add(Type::Pointer { pointee, space }),
            Type::Vector(lanes, element) => {
                let element = self.pointing_to(pointee, element);
                self.add(Type::Vector(lanes, element))
            }
            _ => pointer,
        }
    }

    /// The type at `index` of an array, a vector or a struct.
    pub fn part(&self, whole: TypeId, index: usize) -> Result<TypeId, String> {
        let part = match &self[whole] {
            Type::Array(_, element) | Type::Vector(_, element) => Some(element),
            Type::Struct { fields, .. } => fields.get(index),
            _ => None,
        };
        (part.copied()).ok_or_else(|| "an index names no part of its type".into())
    }

    pub fn write(&self, stream: &mut Bitstream) {
        const COUNT: u64 = 1;
        const VOID: u64 = 2;
        const FLOAT: u64 = 3;
        const INTEGER: u64 = 7;
        const POINTER: u64 = 8;
        const HALF: u64 = 10;
        const ARRAY: u64 = 11;
        const VECTOR: u64 = 12;
        const LITERAL_STRUCT: u64 = 18;
        const STRUCT_NAME: u64 = 19;
        const NAMED_STRUCT: u64 = 20;
        const FUNCTION: u64 = 21;
        const BFLOAT: u64 = 23;
        stream.block(Block::Types, |stream| {
            stream.record(COUNT, [self.table.len() as u64]);
            for ty in &self.table {
                match *ty {
                    Type::Void => stream.record(VOID, []),
                    Type::Half => stream.record(HALF, []),
                    Type::BFloat => stream.record(BFLOAT, []),
                    Type::Float => stream.record(FLOAT, []),
                    Type::Integer(bits) => stream.record(INTEGER, [bits.into()]),
                    Type::Pointer { pointee, space } => {
                        stream.record(POINTER, [pointee, space.into()]);
                    }
                    Type::Array(length, element) => stream.record(ARRAY, [length, element]),
                    Type::Vector(lanes, element) => stream.record(VECTOR, [lanes.into(), element]),
                    Type::Struct {
                        ref name,
                        ref fields,
                        is_packed,
                    } => {
                        let mut code = LITERAL_STRUCT;
                        if let Some(name) = name {
                            stream.record(STRUCT_NAME, characters(name));
                            code = NAMED_STRUCT;
                        }
                        stream.record(code, [&[is_packed.into()], &fields[..]].concat());
                    }
                    Type::Function {
                        result,
                        ref parameters,
                    } => {
                        let is_variadic = 0;
                        stream.record(FUNCTION, [&[is_variadic, result], &parameters[..]].concat());
                    }
                }
            }
        });
    }
}
