#![allow(unsafe_code)]

use crate::{Attr, Context, handle::*};
use crate::{Float, Scalar, Shape, ValueType};
use melior::ir::TypeLike;
use mlir_sys::*;

handle!(
    /// A type.
    Type(MlirType),
    mlirTypePrint
);

impl Context {
    /// For spellings that we wrote ourselves.
    pub fn parse_type(self, text: &str) -> Type {
        unsafe { Type::from_raw(mlirTypeParseGet(self.0, string_ref(text))) }
            .unwrap_or_else(|| panic!("{text} is a type"))
    }

    pub fn int_type(self, bits: u32) -> Type {
        Type(unsafe { mlirIntegerTypeGet(self.0, bits) })
    }

    pub fn index_type(self) -> Type {
        Type(unsafe { mlirIndexTypeGet(self.0) })
    }

    pub fn pointer_type(self, space: u32) -> Type {
        Type(unsafe { mlirLLVMPointerTypeGet(self.0, space) })
    }

    pub fn float_type(self, float: Float) -> Type {
        match float {
            Float::F32 => Type(unsafe { mlirF32TypeGet(self.0) }),
            _ => self.parse_type(float.into()),
        }
    }

    pub fn struct_type(self, fields: &[Type]) -> Type {
        let (count, fields) = (fields.len() as isize, fields.as_ptr().cast());
        Type(unsafe { mlirLLVMStructTypeLiteralGet(self.0, count, fields, false) })
    }

    pub fn function_type(self, inputs: &[Type], results: &[Type]) -> Type {
        let (inputs, input_count) = (inputs.as_ptr().cast(), inputs.len() as isize);
        let (results, result_count) = (results.as_ptr().cast(), results.len() as isize);
        Type(unsafe { mlirFunctionTypeGet(self.0, input_count, inputs, result_count, results) })
    }

    /// The type of an `llvm.func`; no result is `void`.
    pub fn llvm_function_type(self, inputs: &[Type], result: Option<Type>) -> Type {
        let (inputs, count) = (inputs.as_ptr().cast(), inputs.len() as isize);
        let result = result.map_or_else(|| unsafe { mlirLLVMVoidTypeGet(self.0) }, |ty| ty.0);
        Type(unsafe { mlirLLVMFunctionTypeGet(result, count, inputs, false) })
    }

    pub fn value_type(self, ty: ValueType) -> Type {
        let element = match ty.element {
            Scalar::Int(bits) => self.int_type(bits),
            Scalar::Float(float) => self.float_type(float),
            Scalar::Index { .. } => self.index_type(),
            Scalar::Pointer { space, .. } => self.pointer_type(space),
        };
        match ty.shape {
            Shape::Scalar => element,
            Shape::Vector(lanes) => element.vector(lanes),
            Shape::Complex => Type(unsafe { mlirComplexTypeGet(element.0) }),
        }
    }
}

impl Type {
    pub fn of(ty: melior::ir::Type) -> Self {
        Self(ty.to_raw())
    }

    pub fn context(self) -> Context {
        Context(unsafe { mlirTypeGetContext(self.0) })
    }

    /// Indices and pointers come out 64 bits wide.
    pub fn value_type(self) -> Result<ValueType, String> {
        match self.int_width() {
            Some(bits @ 1..) => Ok(ValueType::int(bits)),
            _ => self.to_string().parse(),
        }
    }

    /// The width of a signless integer.
    pub fn int_width(self) -> Option<u32> {
        unsafe {
            (mlirTypeIsAInteger(self.0) && mlirIntegerTypeIsSignless(self.0))
                .then(|| mlirIntegerTypeGetWidth(self.0))
        }
    }

    pub fn float_width(self) -> Option<u32> {
        unsafe { mlirTypeIsAFloat(self.0).then(|| mlirFloatTypeGetWidth(self.0)) }
    }

    pub fn float(self) -> Option<Float> {
        self.float_width()?;
        self.to_string().parse().ok()
    }

    pub fn is_index(self) -> bool {
        unsafe { mlirTypeIsAIndex(self.0) }
    }

    pub fn is_vector(self) -> bool {
        unsafe { mlirTypeIsAVector(self.0) }
    }

    pub fn is_memref(self) -> bool {
        unsafe { mlirTypeIsAMemRef(self.0) }
    }

    /// The address space of an `!llvm.ptr`.
    pub fn pointer_space(self) -> Option<u32> {
        unsafe {
            mlirTypeIsALLVMPointerType(self.0).then(|| mlirLLVMPointerTypeGetAddressSpace(self.0))
        }
    }

    /// The element of a vector or memref, and any other type itself.
    pub fn element(self) -> Type {
        match self.is_vector() || self.is_memref() {
            true => Type(unsafe { mlirShapedTypeGetElementType(self.0) }),
            false => self,
        }
    }

    /// The sizes of a vector or memref, `None` where dynamic.
    pub fn shape(self) -> Vec<Option<i64>> {
        if !self.is_vector() && !self.is_memref() {
            return Vec::new();
        }
        (0..unsafe { mlirShapedTypeGetRank(self.0) })
            .map(|i| known(unsafe { mlirShapedTypeGetDimSize(self.0, i as isize) }))
            .collect()
    }

    /// The number of elements of a memref with a static shape.
    pub fn element_count(self) -> Option<u64> {
        let mut sizes = self.is_memref().then(|| self.shape())?.into_iter();
        sizes.try_fold(1u64, |all, size| all.checked_mul(size?.try_into().ok()?))
    }

    pub fn vector(self, lanes: u32) -> Type {
        Type(unsafe { mlirVectorTypeGet(1, &i64::from(lanes), self.0) })
    }

    /// A scalar or vector like this one, of another element.
    pub fn with_element(self, element: Type) -> Type {
        if !self.is_vector() {
            return element;
        }
        let shape: Vec<i64> = self.shape().into_iter().flatten().collect();
        Type(unsafe { mlirVectorTypeGet(shape.len() as isize, shape.as_ptr(), element.0) })
    }

    /// The fields of an LLVM struct; none for any other type.
    pub fn fields(self) -> Vec<Type> {
        unsafe {
            if !mlirTypeIsALLVMStructType(self.0) || mlirLLVMStructTypeIsOpaque(self.0) {
                return Vec::new();
            }
            (0..mlirLLVMStructTypeGetNumElementTypes(self.0))
                .map(|i| Type(mlirLLVMStructTypeGetElementType(self.0, i)))
                .collect()
        }
    }

    /// In bytes, for a type of the llvm dialect, by the data layout at an op.
    pub fn size_and_alignment(self, at: crate::Op) -> (i64, i64) {
        let mut out = [0; 2];
        unsafe { atomicsSizeAndAlignment(self.0, at.0, out.as_mut_ptr()) };
        out.into()
    }

    pub fn array(self, count: u32) -> Type {
        Type(unsafe { mlirLLVMArrayTypeGet(self.0, count) })
    }

    /// A memref of this element, with the identity layout.
    pub fn memref(self, shape: &[i64], space: Option<Attr>) -> Type {
        let (rank, space) = (shape.len() as isize, Attr::raw_or_null(space));
        Type(unsafe { mlirMemRefTypeContiguousGet(self.0, rank, shape.as_ptr(), space) })
    }

    pub fn memory_space(self) -> Option<Attr> {
        assert!(self.is_memref());
        unsafe { Attr::from_raw(mlirMemRefTypeGetMemorySpace(self.0)) }
    }

    pub fn with_memory_space(self, space: Option<Attr>) -> Type {
        assert!(self.is_memref());
        let dynamic = unsafe { mlirShapedTypeGetDynamicSize() };
        let shape: Vec<i64> = self.shape().iter().map(|s| s.unwrap_or(dynamic)).collect();
        let (rank, space) = (shape.len() as isize, Attr::raw_or_null(space));
        let layout = unsafe { mlirMemRefTypeGetLayout(self.0) };
        Type(unsafe { mlirMemRefTypeGet(self.element().0, rank, shape.as_ptr(), layout, space) })
    }

    /// The strides and offset of a strided memref, `None` where dynamic.
    pub fn strides_and_offset(self) -> Option<(Vec<Option<i64>>, Option<i64>)> {
        let mut values = vec![0; self.shape().len() + 1];
        if !self.is_memref() || !unsafe { atomicsStridesAndOffset(self.0, values.as_mut_ptr()) } {
            return None;
        }
        let offset = known(values.pop()?);
        Some((values.into_iter().map(known).collect(), offset))
    }

    /// The inputs and results of a builtin or an LLVM function type.
    pub fn signature(self) -> Option<(Vec<Type>, Vec<Type>)> {
        unsafe {
            if !mlirTypeIsAFunction(self.0) && self.to_string().starts_with("!llvm.func<") {
                let inputs = 0..mlirLLVMFunctionTypeGetNumInputs(self.0);
                let inputs = inputs.map(|i| Type(mlirLLVMFunctionTypeGetInput(self.0, i)));
                let result = Type(mlirLLVMFunctionTypeGetReturnType(self.0));
                let is_void = result == Type(mlirLLVMVoidTypeGet(self.context().0));
                return Some((
                    inputs.collect(),
                    Vec::from_iter((!is_void).then_some(result)),
                ));
            }
            mlirTypeIsAFunction(self.0).then(|| {
                let inputs = 0..mlirFunctionTypeGetNumInputs(self.0);
                let results = 0..mlirFunctionTypeGetNumResults(self.0);
                (
                    (inputs.map(|i| Type(mlirFunctionTypeGetInput(self.0, i)))).collect(),
                    (results.map(|i| Type(mlirFunctionTypeGetResult(self.0, i)))).collect(),
                )
            })
        }
    }
}

fn known(size: i64) -> Option<i64> {
    (!unsafe { mlirShapedTypeIsDynamicSize(size) }).then_some(size)
}
