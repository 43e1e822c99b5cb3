//! Checks the caller's values against IR types, and makes constants from bytes.

use crate::Value;
use crate::ffi::llvm::{DataLayout, Shape, Type, Value as IrValue};
use crate::value::{Data, spells_infinity};

/// The bytes that `value` has in memory as a `ty`.
pub fn bytes_for(layout: &DataLayout, ty: Type<'_>, value: &Value) -> Result<Vec<u8>, String> {
    let size = layout.stored_size(ty) as usize;
    let (is_integer, is_real) =
        (matches!(ty.shape(), Shape::Int(2..) | Shape::Pointer(_)), ty.real(0.0).is_some());
    let mismatch = |what: String| {
        Err(format!("it has the type `{ty}`, of {size} bytes, and the value is {what}"))
    };
    match &value.0 {
        Data::Bool(on) if matches!(ty.shape(), Shape::Int(1 | 8)) => Ok(vec![u8::from(*on)]),
        Data::Bool(_) => mismatch("a bool".to_owned()),
        Data::Integer(bytes) if is_integer && bytes.len() == size => Ok(bytes.clone()),
        Data::Integer(bytes) => mismatch(format!("an integer of {} bits", 8 * bytes.len())),
        Data::Real(bytes) if is_real && bytes.len() == size => Ok(bytes.clone()),
        Data::Real(bytes) => mismatch(format!("an f{}", 8 * bytes.len())),
        Data::Bytes(bytes) if bytes.len() == size || bytes.len() as u64 == layout.size(ty) => {
            Ok(bytes.clone())
        }
        Data::Bytes(bytes) => mismatch(format!("{} bytes", bytes.len())),
        Data::Text(text) => {
            number(ty, text, size).map_or_else(|| mismatch(format!("`{text}`")), Ok)
        }
    }
}

fn number(ty: Type<'_>, text: &str, size: usize) -> Option<Vec<u8>> {
    let bits = match ty.shape() {
        Shape::Int(bits @ ..=128) => bits,
        Shape::Pointer(_) => 8 * size as u32,
        _ => return real(ty, text, size),
    };
    // IR's integers have no sign, so a value may fit as signed or as unsigned.
    let value = match (text.strip_prefix("0x"), text.starts_with('-')) {
        (_, true) => text
            .parse::<i128>()
            .ok()
            .filter(|value| value.leading_ones() > 128 - bits || *value == 0)?
            as u128,
        (digits, _) => {
            u128::from_str_radix(digits.unwrap_or(text), if digits.is_some() { 16 } else { 10 })
                .ok()
                .filter(|value| value.leading_zeros() >= 128 - bits)?
        }
    };
    Some(value.to_le_bytes().get(..size)?.to_vec())
}

fn real(ty: Type<'_>, text: &str, size: usize) -> Option<Vec<u8>> {
    let value: f64 = match ty.shape() {
        // Parsing a `double` would round twice.
        Shape::Float => text.parse::<f32>().ok()?.into(),
        _ => text.parse().ok()?,
    };
    let (bits, infinity) = (ty.real(value)?.as_bits()?, ty.real(f64::INFINITY.copysign(value))?);
    let fits = Some(bits) != infinity.as_bits() || spells_infinity(text);
    bits.to_le_bytes().get(..size).filter(|_| fits).map(<[u8]>::to_vec)
}

/// What a load of `ty` gives from the start of `bytes`. Padding is not read.
pub fn constant<'c>(
    layout: &DataLayout,
    ty: Type<'c>,
    bytes: &[u8],
) -> Result<IrValue<'c>, String> {
    let part =
        |ty, offset: u64| constant(layout, ty, bytes.get(offset as usize..).unwrap_or_default());
    let value = match ty.shape() {
        Shape::Struct { .. } => {
            let fields = ty
                .members()
                .into_iter()
                .zip(layout.offsets(ty))
                .map(|(field, offset)| part(field, offset));
            ty.aggregate(&fields.collect::<Result<Vec<_>, _>>()?)
        }
        Shape::Array(..) if layout.size(ty) == 0 => Some(ty.zero()),
        Shape::Array(element, count) => ty.aggregate(
            &(0..count)
                .map(|index| part(element, index * layout.size(element)))
                .collect::<Result<Vec<_>, _>>()?,
        ),
        // The lanes of a vector are packed, so only whole bytes can be taken one by one.
        Shape::Vector(element, lanes) if element.bits().is_none_or(|bits| bits % 8 == 0) => {
            let lanes =
                (0..u64::from(lanes)).map(|lane| part(element, lane * layout.stored_size(element)));
            ty.aggregate(&lanes.collect::<Result<Vec<_>, _>>()?)
        }
        _ => bytes
            .get(..layout.stored_size(ty) as usize)
            .and_then(|bytes| ty.scalar_from_bytes(bytes)),
    };
    value.ok_or_else(|| format!("a `{ty}` cannot be made from these bytes"))
}
