#![allow(unsafe_code)]

use crate::{Context, Type, handle::*};
use mlir_sys::*;

handle!(
    /// An attribute.
    Attr(MlirAttribute),
    mlirAttributePrint
);

handle!(
    /// A place in the user's source.
    Location(MlirLocation),
    mlirLocationPrint
);

impl Context {
    /// For spellings that we wrote ourselves.
    pub fn parse_attr(self, text: &str) -> Attr {
        unsafe { Attr::from_raw(mlirAttributeParseGet(self.0, string_ref(text))) }
            .unwrap_or_else(|| panic!("{text} is an attribute"))
    }

    pub fn unit_attr(self) -> Attr {
        Attr(unsafe { mlirUnitAttrGet(self.0) })
    }

    pub fn int_attr(self, bits: u32, value: i64) -> Attr {
        Attr::from_bits(self.int_type(bits), value as u128)
    }

    pub fn string_attr(self, text: &str) -> Attr {
        Attr(unsafe { mlirStringAttrGet(self.0, string_ref(text)) })
    }

    pub fn symbol_attr(self, name: &str) -> Attr {
        Attr(unsafe { mlirFlatSymbolRefAttrGet(self.0, string_ref(name)) })
    }

    pub fn array_attr(self, items: &[Attr]) -> Attr {
        Attr(unsafe { mlirArrayAttrGet(self.0, items.len() as isize, items.as_ptr().cast()) })
    }

    pub fn i32_array_attr(self, items: &[i32]) -> Attr {
        Attr(unsafe { mlirDenseI32ArrayGet(self.0, items.len() as isize, items.as_ptr()) })
    }

    pub fn i64_array_attr(self, items: &[i64]) -> Attr {
        Attr(unsafe { mlirDenseI64ArrayGet(self.0, items.len() as isize, items.as_ptr()) })
    }

    pub fn file_location(self, file: &str, line: u32, column: u32) -> Location {
        Location(unsafe { mlirLocationFileLineColGet(self.0, string_ref(file), line, column) })
    }
}

impl Attr {
    pub(crate) fn raw_or_null(attr: Option<Attr>) -> MlirAttribute {
        attr.map_or_else(|| unsafe { mlirAttributeGetNull() }, Attr::to_raw)
    }

    pub fn of_type(ty: Type) -> Attr {
        Attr(unsafe { mlirTypeAttrGet(ty.0) })
    }

    /// An integer or float with the low bits of `bits`, or a vector of them.
    pub fn from_bits(ty: Type, bits: u128) -> Attr {
        let words = [bits as u64, (bits >> 64) as u64];
        Attr(unsafe { atomicsAttributeFromBits(ty.element().0, words.as_ptr()) }).splat(ty)
    }

    /// The nearest float to `value`, or a vector of them.
    pub fn from_f64(ty: Type, value: f64) -> Attr {
        Attr(unsafe { mlirFloatAttrDoubleGet(ty.context().0, ty.element().0, value) }).splat(ty)
    }

    fn splat(self, ty: Type) -> Attr {
        match ty.is_vector() {
            true => Attr(unsafe { mlirDenseElementsAttrSplatGet(ty.0, self.0) }),
            false => self,
        }
    }

    /// The one element of a splat, and any other attribute itself.
    pub fn splat_element(self) -> Attr {
        unsafe {
            match mlirAttributeIsADenseElements(self.0) && mlirDenseElementsAttrIsSplat(self.0) {
                true => Attr(mlirDenseElementsAttrGetSplatValue(self.0)),
                false => self,
            }
        }
    }

    /// The zero-extended bits of an integer or float.
    pub fn as_bits(self) -> Option<u128> {
        let mut words = [0; 2];
        unsafe { atomicsAttributeBits(self.0, words.as_mut_ptr()) }
            .then(|| u128::from(words[1]) << 64 | u128::from(words[0]))
    }

    /// An integer as one of type `ty`, extended as upstream's export to LLVM does. Any other
    /// attribute stays as it is.
    pub(crate) fn resized(self, ty: Type) -> Option<Attr> {
        let own = Type(unsafe { mlirAttributeGetType(self.0) });
        if !unsafe { mlirAttributeIsAInteger(self.0) } || own == ty || ty.int_width().is_none() {
            return Some(self);
        }
        let (width, is_unsigned) = match own.is_index() {
            true => (64, false),
            false => unsafe {
                (
                    mlirIntegerTypeGetWidth(own.0),
                    mlirIntegerTypeIsUnsigned(own.0),
                )
            },
        };
        let bits = self.as_bits().filter(|_| ty.int_width() <= Some(128))?;
        let bits = match is_unsigned || width <= 1 {
            true => bits,
            false => ((bits << (128 - width)) as i128 >> (128 - width)) as u128,
        };
        Some(Attr::from_bits(ty, bits))
    }

    /// An integer that is not negative, or one of 64 bits.
    pub fn as_int(self) -> Option<i64> {
        let bits = unsafe { mlirAttributeIsAInteger(self.0) }.then(|| self.as_bits())??;
        u64::try_from(bits).ok().map(|bits| bits as i64)
    }

    pub fn as_f64(self) -> Option<f64> {
        unsafe { mlirAttributeIsAFloat(self.0).then(|| mlirFloatAttrGetValueDouble(self.0)) }
    }

    pub fn as_string(self) -> Option<String> {
        unsafe {
            mlirAttributeIsAString(self.0).then(|| text(mlirStringAttrGetValue(self.0)).into())
        }
    }

    pub fn as_symbol(self) -> Option<String> {
        unsafe {
            mlirAttributeIsAFlatSymbolRef(self.0)
                .then(|| text(mlirFlatSymbolRefAttrGetValue(self.0)).into())
        }
    }

    /// The words of one of upstream's enumerations or sets of flags, such as `#llvm.linkage<weak>`.
    pub fn keywords(self) -> Vec<String> {
        let text = self.to_string();
        let inside = text.split_once('<').map_or("", |(_, rest)| rest);
        let words = inside
            .split([',', ' ', '>'])
            .filter(|word| !word.is_empty());
        words.map(String::from).collect()
    }

    pub fn as_type(self) -> Option<Type> {
        unsafe { mlirAttributeIsAType(self.0).then(|| Type(mlirTypeAttrGetValue(self.0))) }
    }

    /// Dense elements, lengthened to fill a flat memref.
    pub fn padded(self, memref: Type) -> Option<Attr> {
        assert!(memref.is_memref());
        unsafe { Attr::from_raw(atomicsPadElements(self.0, memref.0)) }
    }

    /// An entry of a dictionary.
    pub fn entry(self, name: &str) -> Option<Attr> {
        unsafe {
            mlirAttributeIsADictionary(self.0).then(|| {
                Attr::from_raw(mlirDictionaryAttrGetElementByName(self.0, string_ref(name)))
            })?
        }
    }

    pub fn with_entry(self, name: &str, value: Attr) -> Attr {
        Attr(unsafe { atomicsWithEntry(self.0, string_ref(name), value.0) })
    }

    /// The items of an array; none for any other attribute.
    pub fn items(self) -> Vec<Attr> {
        unsafe {
            if !mlirAttributeIsAArray(self.0) {
                return Vec::new();
            }
            (0..mlirArrayAttrGetNumElements(self.0))
                .map(|i| Attr(mlirArrayAttrGetElement(self.0, i)))
                .collect()
        }
    }

    /// The elements of a dense 1-D vector; none for any other attribute.
    pub fn elements(self) -> Vec<Attr> {
        unsafe {
            if !mlirAttributeIsADenseElements(self.0)
                || mlirShapedTypeGetRank(mlirAttributeGetType(self.0)) != 1
            {
                return Vec::new();
            }
            (0..mlirElementsAttrGetNumElements(self.0) as u64)
                .map(|mut i| Attr(mlirElementsAttrGetValue(self.0, 1, &raw mut i)))
                .collect()
        }
    }

    /// The elements of a dense attribute of any rank, in row-major order; none for any other.
    pub fn flat_elements(self) -> Vec<Attr> {
        unsafe {
            if !mlirAttributeIsADenseElements(self.0) {
                return Vec::new();
            }
            let ty = mlirAttributeGetType(self.0);
            let rank = mlirShapedTypeGetRank(ty) as isize;
            let element = |mut rest: u64| {
                let mut position = vec![0; rank as usize];
                for axis in (0..rank).rev() {
                    let size = mlirShapedTypeGetDimSize(ty, axis) as u64;
                    (position[axis as usize], rest) = (rest % size, rest / size);
                }
                Attr(mlirElementsAttrGetValue(
                    self.0,
                    rank,
                    position.as_mut_ptr(),
                ))
            };
            let count = mlirElementsAttrGetNumElements(self.0) as u64;
            (0..count).map(element).collect()
        }
    }

    /// The items of a dense `i32` or `i64` array; none for any other attribute.
    pub fn ints(self) -> Vec<i64> {
        unsafe {
            let indices = || 0..mlirDenseArrayGetNumElements(self.0);
            if mlirAttributeIsADenseI32Array(self.0) {
                (indices().map(|i| mlirDenseI32ArrayGetElement(self.0, i).into())).collect()
            } else if mlirAttributeIsADenseI64Array(self.0) {
                (indices().map(|i| mlirDenseI64ArrayGetElement(self.0, i))).collect()
            } else {
                Vec::new()
            }
        }
    }
}

impl Location {
    pub fn of(location: melior::ir::Location) -> Self {
        Self(location.to_raw())
    }

    pub fn context(self) -> Context {
        Context(unsafe { mlirLocationGetContext(self.0) })
    }

    /// The first file, line and column in it.
    pub fn position(self) -> Option<(String, u32, u32)> {
        unsafe {
            let file = atomicsFileLocation(self.0);
            mlirLocationIsAFileLineColRange(file).then(|| {
                let name = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(file));
                let line = mlirLocationFileLineColRangeGetStartLine(file);
                let column = mlirLocationFileLineColRangeGetStartColumn(file);
                (text(name).into(), line as u32, column as u32)
            })
        }
    }

    pub fn emit_error(self, message: &str) {
        unsafe { atomicsEmitError(self.0, string_ref(message)) }
    }

    pub fn emit_warning(self, message: &str) {
        unsafe { atomicsEmitWarning(self.0, string_ref(message)) }
    }
}
