//! Sends math intrinsics and libm names to libdevice or to ROCm's OCML.

use crate::ffi::llvm::{Builder, Call, Function, Module, Op, Opcode, Shape, Type, Value};
use crate::ir::{instructions, lanewise};
use crate::{Result, Vendor};

/// libm's names for `double`, by signature. In one, `f` is the floating-point type, `i` is `int`,
/// `l` is `long long`, `p` is a pointer and `v` is `void`. The result comes first.
#[rustfmt::skip]
const LIBM: &[(&str, &[&str])] = &[
    ("ff", &[
        "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "erf", "erfc",
        "exp", "exp10", "exp2", "expm1", "fabs", "floor", "j0", "j1", "lgamma", "log", "log10", "log1p",
        "log2", "logb", "nearbyint", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma",
        "trunc", "y0", "y1",
    ]),
    ("fff", &["atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "nextafter", "pow", "remainder"]),
    ("ffff", &["fma"]),
    ("ffi", &["ldexp", "scalbn"]),
    ("if", &["ilogb"]),
];

/// OCML lacks these, or takes its pointers in private memory.
const LIBDEVICE_ONLY: &[(&str, &[&str])] = &[
    ("lf", &["llrint", "llround"]),
    ("ffp", &["frexp", "modf"]),
    ("fffp", &["remquo"]),
    ("vfpp", &["sincos"]),
];

pub fn call_vendor_library(module: &Module<'_>, vendor: Vendor) -> Result<()> {
    let library = Library { module, vendor };
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let name = function.name();
        match name.strip_prefix("llvm.").and_then(|name| name.split('.').next()) {
            Some(intrinsic) => library.replace_intrinsic(function, intrinsic)?,
            None => library.replace_libm(function, &name),
        }
    }
    // Both back ends compute `frem` from a rounded quotient, which is wrong for large ones.
    for instruction in instructions(module)
        .into_iter()
        .filter(|instruction| instruction.opcode() == Opcode::LLVMFRem)
    {
        if let Op::Binary(_, left, right) = instruction.op() {
            instruction.replace(Some(library.call(
                &module.build_before(instruction),
                "fmod",
                instruction.ty(),
                &[left, right],
            )?));
        }
    }
    Ok(())
}

struct Library<'m, 'c> {
    module: &'m Module<'c>,
    vendor: Vendor,
}

impl<'c> Library<'_, 'c> {
    /// The symbol of a function, free to be declared.
    fn symbol(&self, function: &str, double: bool) -> String {
        let symbol = match self.vendor {
            Vendor::Nvidia => format!("__nv_{function}{}", if double { "" } else { "f" }),
            Vendor::Amd => format!("__ocml_{function}_{}", if double { "f64" } else { "f32" }),
        };
        // clang links its own copy, which may hold the very intrinsic that is being replaced.
        if let Some(copy) = self.module.function(&symbol).filter(|copy| copy.linkage().is_local()) {
            copy.set_name(&format!("{symbol}$copy"));
        }
        symbol
    }

    fn replace_libm(&self, function: Function<'c>, name: &str) {
        let extra = if self.vendor == Vendor::Nvidia { LIBDEVICE_ONLY } else { &[] };
        for (base, double) in [(Some(name), true), (name.strip_suffix('f'), false)] {
            let Some(base) = base else { continue };
            let signature = LIBM
                .iter()
                .chain(extra)
                .find(|(_, names)| names.contains(&base))
                .map(|(signature, _)| *signature);
            if signature.is_some() && signature == spell(function.value_type(), double).as_deref() {
                self.module
                    .declare(&self.symbol(base, double), function.value_type())
                    .inspect(|new| _ = function.replace_uses(new.value()));
                return function.erase_if_unused();
            }
        }
    }

    fn replace_intrinsic(&self, function: Function<'c>, intrinsic: &str) -> Result<()> {
        let nvidia = self.vendor == Vendor::Nvidia;
        for call in function.calls() {
            let arguments = call.arguments();
            let Some(shape) = arguments.first().map(|first| first.ty().scalar().shape()) else {
                continue;
            };
            let name = match intrinsic {
                _ if !matches!(
                    shape,
                    Shape::Half | Shape::BFloat | Shape::Float | Shape::Double
                ) =>
                {
                    continue;
                }
                "sin" | "cos" if shape == Shape::Float && wants_hardware(call) => continue,
                "tanh" if nvidia && shape == Shape::Float && wants_hardware(call) => continue,
                "sin" | "cos" | "sincos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh"
                | "cosh" | "tanh" | "pow" => intrinsic,
                "exp" | "exp2" | "exp10" | "log" | "log2" | "log10"
                    if nvidia || shape == Shape::Double =>
                {
                    intrinsic
                }
                // libNVVM rounds halves to even.
                "round" | "ldexp" if nvidia => intrinsic,
                "lround" | "llround" if nvidia => "llround",
                "lrint" | "llrint" if nvidia => "llrint",
                "powi" if nvidia => "powi",
                "powi" => "pown",
                _ => continue,
            };
            let builder = self.module.build_before(*call);
            let result = match name {
                "sincos" => {
                    let part = |name| self.call(&builder, name, arguments[0].ty(), &arguments);
                    builder.insert(
                        builder.insert(call.ty().poison(), 0, part("sin")?),
                        1,
                        part("cos")?,
                    )
                }
                _ => self.call(&builder, name, call.ty(), &arguments)?,
            };
            call.replace(Some(result));
        }
        Ok(())
    }

    /// Calls a library function on scalars or vectors. Narrow types are computed as `float`.
    fn call(
        &self,
        builder: &Builder<'_, 'c>,
        function: &str,
        result: Type<'c>,
        operands: &[Value<'c>],
    ) -> Result<Value<'c>> {
        let (context, input) = (builder.context, operands[0].ty().scalar());
        let double = input.shape() == Shape::Double;
        let (symbol, real) =
            (self.symbol(function, double), if double { input } else { context.float() });
        lanewise(builder, result, operands, |lane| {
            let widen = |operand: &Value<'c>| match operand.ty().shape() {
                Shape::Int(..32) => builder.cast(Opcode::LLVMSExt, *operand, context.int(32)),
                Shape::Int(_) => builder.convert(*operand, context.int(32)),
                _ => builder.convert(*operand, real),
            };
            let returned = if matches!(result.scalar().shape(), Shape::Int(_)) {
                context.int(64)
            } else {
                real
            };
            let call =
                builder.call(&symbol, returned, &lane.iter().map(widen).collect::<Vec<_>>())?;
            Ok(builder.convert(call.value(), result.scalar()))
        })
    }
}

/// Whether a call asks for the GPU's own approximation, as the vendors' fast functions do.
fn wants_hardware(call: Call<'_>) -> bool {
    call.flags().any(|flag| flag == "afn") || call.parent().name().starts_with("__ocml_")
}

/// A function type in the letters of [`LIBM`].
fn spell(signature: Type<'_>, double: bool) -> Option<String> {
    let Shape::Function { result, variadic: false } = signature.shape() else { return None };
    let letter = |ty: Type<'_>| match ty.shape() {
        Shape::Double if double => Some('f'),
        Shape::Float if !double => Some('f'),
        Shape::Int(32) => Some('i'),
        Shape::Int(64) => Some('l'),
        Shape::Pointer(0) => Some('p'),
        Shape::Void => Some('v'),
        _ => None,
    };
    [result].into_iter().chain(signature.members()).map(letter).collect()
}
