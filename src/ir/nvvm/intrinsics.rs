//! Which intrinsics libNVVM has, and what to put in place of the others.

use super::legalize::Verdict;
use crate::ffi::llvm::{Builder, Call, Module, Opcode, Predicate, Shape, Type, Value};
use crate::ir::lanewise;
use crate::{Options, Result};

pub fn judge<'c>(module: &Module<'c>, call: Call<'c>, options: &Options) -> Result<Verdict<'c>> {
    // An `llvm.` name that LLVM 22 does not know is one of libNVVM's own.
    let Some(function) = call.function().filter(|function| function.is_known_intrinsic()) else {
        return Ok(Verdict::Keep);
    };
    let (name, builder) = (function.name(), module.build_before(*call));
    let name = name.strip_prefix("llvm.").unwrap_or(&name);
    match name.strip_prefix("nvvm.") {
        Some(name) => nvvm(&builder, call, name),
        None => generic(&builder, call, name, options),
    }
}

/// How NVVM's arithmetic intrinsics end for a type.
pub fn suffix(ty: Type<'_>, options: &Options) -> Option<&'static str> {
    match ty.shape() {
        Shape::Float => Some(if options.flush_to_zero { "ftz.f" } else { "f" }),
        Shape::Double => Some("d"),
        _ => None,
    }
}

fn nvvm<'c>(builder: &Builder<'_, 'c>, call: Call<'c>, name: &str) -> Result<Verdict<'c>> {
    let arguments = call.arguments();
    let (old_name, arguments) = match name {
        "fabs.f32" | "fabs.ftz.f32" | "ex2.approx.f32" | "ex2.approx.ftz.f32" => {
            (name.trim_end_matches("32"), &arguments[..])
        }
        "fabs.f64" => ("fabs.d", &arguments[..]),
        "barrier.cta.sync.aligned.all" if arguments[0].as_bits() == Some(0) => {
            ("barrier0", &[][..])
        }
        _ => return Ok(if is_shared_with_libnvvm(name) { Verdict::Keep } else { Verdict::Borrow }),
    };
    Ok(Verdict::Replace(Some(
        builder.call(&format!("llvm.nvvm.{old_name}"), call.ty(), arguments)?.value(),
    )))
}

/// The NVVM intrinsics that are the same in LLVM 22 and in every libNVVM, and that its optimizer
/// gains from understanding.
fn is_shared_with_libnvvm(name: &str) -> bool {
    let parts: Vec<&str> = name.split('.').filter(|part| *part != "ftz").collect();
    matches!(
        parts[..],
        ["read", "ptx", "sreg", "tid" | "ntid" | "ctaid" | "nctaid", "x" | "y" | "z"]
            | ["read", "ptx", "sreg", "warpsize"]
            | [
                "add" | "mul" | "div" | "fma" | "sqrt" | "rcp",
                "rn" | "rz" | "rm" | "rp",
                "f" | "d"
            ]
            | ["div" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2", "approx", "f"]
            | ["rcp", "approx", "d"]
            | ["floor" | "ceil" | "trunc" | "round" | "saturate" | "fmin" | "fmax", "f" | "d"]
            | [
                "d2f" | "d2i" | "d2ui" | "d2ll" | "d2ull" | "f2i" | "f2ui" | "f2ll" | "f2ull",
                "rn" | "rz" | "rm" | "rp"
            ]
            | [
                "i2d" | "ui2d" | "ll2d" | "ull2d" | "i2f" | "ui2f" | "ll2f" | "ull2f",
                "rn" | "rz" | "rm" | "rp"
            ]
            | ["d2i", "hi" | "lo"]
            | ["lohi", "i2d"]
            | ["mulhi", "i" | "ui" | "ll" | "ull"]
            | ["prmt"]
            | ["membar", "cta" | "gl" | "sys"]
            | ["bar", "warp", "sync"]
            | ["shfl", "sync", _, "i32" | "f32"]
            | ["isspacep", "const" | "global" | "local" | "shared"]
    )
}

fn generic<'c>(
    builder: &Builder<'_, 'c>,
    call: Call<'c>,
    name: &str,
    options: &Options,
) -> Result<Verdict<'c>> {
    let arguments = call.arguments();
    let operand = arguments.first().map(|first| first.ty());
    let shape = operand.map_or(Shape::Void, |ty| ty.scalar().shape());
    let replace = |value| Ok(Verdict::Replace(Some(value)));
    let choose = |predicate, left, right| {
        builder.select(builder.compare(predicate, left, right), left, right)
    };
    let real = |base: &str| match suffix(call.ty().scalar(), options) {
        Some(suffix) => {
            let scalar = |lane: &[_]| {
                Ok(builder
                    .call(&format!("llvm.nvvm.{base}.{suffix}"), call.ty().scalar(), lane)?
                    .value())
            };
            replace(lanewise(builder, call.ty(), &arguments, scalar)?)
        }
        None => Ok(Verdict::Borrow),
    };
    let parts: Vec<&str> = name.split('.').collect();
    match (&parts[..], &arguments[..], shape) {
        // `-prec-sqrt` reaches only libdevice.
        (["sqrt", _], _, Shape::Float) if !options.precise_sqrt => real("sqrt.approx"),
        (["assume"], ..) if !call.has_bundles() => Ok(Verdict::Keep),
        // Hints, which promise something and do nothing.
        (
            [
                "assume" | "lifetime" | "invariant" | "sideeffect" | "donothing" | "prefetch"
                | "pseudoprobe" | "fake" | "var",
                ..,
            ]
            | ["experimental", "noalias", ..],
            ..,
        ) => Ok(Verdict::Replace(None)),
        (["launder" | "strip" | "annotation", ..] | ["ptr", "annotation", ..], [value, ..], _) => {
            replace(*value)
        }
        (["memcpy" | "memset", "inline", rest @ ..], ..) => replace(
            builder
                .call(&format!("llvm.{}.{}", parts[0], rest.join(".")), call.ty(), &arguments)?
                .value(),
        ),
        (["trap"] | ["memcpy" | "memmove", _, _, _] | ["memset", _, _], ..)
        | (["sqrt" | "fma" | "fmuladd", _], _, Shape::Float | Shape::Double)
        | (["fma", _], _, Shape::Half)
        | (["ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap", _], _, Shape::Int(16 | 32 | 64))
        // At 64 bits, libNVVM rotates by the whole amount and not by its remainder.
        | (["fshl" | "fshr", _], _, Shape::Int(32))
        | ([_, "with", "overflow", "i16" | "i32" | "i64"], ..) => Ok(Verdict::Keep),
        (["smax", _], [left, right], _) => replace(choose(Predicate::LLVMIntSGT, *left, *right)),
        (["smin", _], [left, right], _) => replace(choose(Predicate::LLVMIntSLT, *left, *right)),
        (["umax", _], [left, right], _) => replace(choose(Predicate::LLVMIntUGT, *left, *right)),
        (["umin", _], [left, right], _) => replace(choose(Predicate::LLVMIntULT, *left, *right)),
        (["abs", _], [value, _], _) => {
            let negative = builder.compare(Predicate::LLVMIntSLT, *value, value.ty().zero());
            replace(builder.select(negative, builder.negate(*value), *value))
        }
        (["usub", "sat", _], [left, right], _) => replace(builder.binary(
            Opcode::LLVMSub,
            choose(Predicate::LLVMIntUGT, *left, *right),
            *right,
        )),
        // LLVM's own form can have a `neg.s16`, which nothing could respell in LTO-IR.
        ([base @ ("sadd" | "ssub"), "sat", _], _, Shape::Int(bits @ ..32)) => {
            let (opcode, wide) = (if *base == "sadd" { Opcode::LLVMAdd } else { Opcode::LLVMSub }, builder.context.int(32));
            let [least, most] = [-1 << (bits - 1), (1 << (bits - 1)) - 1].map(|end: i64| builder.context.constant(32, end as u64));
            replace(lanewise(builder, call.ty(), &arguments, |lane| {
                let [left, right] = [lane[0], lane[1]].map(|value| builder.cast(Opcode::LLVMSExt, value, wide));
                let exact = builder.binary(opcode, left, right);
                let clamped = choose(Predicate::LLVMIntSLT, choose(Predicate::LLVMIntSGT, exact, least), most);
                Ok(builder.convert(clamped, call.ty().scalar()))
            })?)
        }
        ([base @ ("floor" | "ceil" | "trunc" | "fabs"), _], ..) => real(base),
        // NVVM's `round` is to the nearest even.
        (["rint" | "nearbyint" | "roundeven", _], ..) => real("round"),
        (["minnum", _], ..) => real("fmin"),
        (["maxnum", _], ..) => real("fmax"),
        (["copysign", _], _, Shape::Half | Shape::BFloat | Shape::Float | Shape::Double) => {
            replace(lanewise(builder, call.ty(), &arguments, |lane| {
                Ok(copy_sign(builder, lane[0], lane[1]))
            })?)
        }
        _ => Ok(Verdict::Borrow),
    }
}

fn copy_sign<'c>(builder: &Builder<'_, 'c>, magnitude: Value<'c>, sign: Value<'c>) -> Value<'c> {
    let (context, bits) = (builder.context, magnitude.ty().bits().unwrap_or(64));
    let masked = |value, mask| {
        builder.binary(
            Opcode::LLVMAnd,
            builder.reinterpret(value, context.int(bits)),
            context.constant(bits, mask),
        )
    };
    let sign_bit = 1 << (bits - 1);
    builder.reinterpret(
        builder.binary(Opcode::LLVMOr, masked(magnitude, !sign_bit), masked(sign, sign_bit)),
        magnitude.ty(),
    )
}
