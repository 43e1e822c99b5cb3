//! Functions, with their attributes and annotations.

use super::inexpressible;
use super::writer::{Locals, Writer, linkage, put};
use crate::Result;
use crate::ffi::llvm::{Attributes, Function, Opcode, Place, Value};
use crate::text::integer;

/// The attributes that mean the same in LLVM 7. Leaving out any other only loses a hint.
const FUNCTION_ATTRIBUTES: [&str; 11] = [
    "alwaysinline",
    "cold",
    "convergent",
    "inlinehint",
    "minsize",
    "noduplicate",
    "noinline",
    "noreturn",
    "nounwind",
    "optnone",
    "optsize",
];
const PARAMETER_ATTRIBUTES: [&str; 5] = ["noalias", "nonnull", "readonly", "signext", "zeroext"];

/// Each kernel attribute of LLVM 22, and the annotations that hold its numbers.
const ANNOTATIONS: [(&str, &[&str]); 6] = [
    ("nvvm.maxntid", &["maxntidx", "maxntidy", "maxntidz"]),
    ("nvvm.reqntid", &["reqntidx", "reqntidy", "reqntidz"]),
    ("nvvm.cluster_dim", &["cluster_dim_x", "cluster_dim_y", "cluster_dim_z"]),
    ("nvvm.minctasm", &["minctasm"]),
    ("nvvm.maxnreg", &["maxnreg"]),
    ("nvvm.maxclusterrank", &["cluster_max_blocks"]),
];

impl<'c> Writer<'c> {
    pub(super) fn function(&mut self, function: Function<'c>) -> Result<()> {
        self.name_locals(function);
        let (name, own) = (function.name(), function.attributes());
        // The parser knows an intrinsic's attributes better than we do.
        let attributes = Some(own).filter(|_| !name.starts_with("llvm."));
        let mut parameters = self.parameter_types(function.value_type(), own, &name)?;
        for (index, parameter) in parameters.iter_mut().enumerate() {
            let marks = attributes
                .map(|own| self.parameter_attributes(own.at(Place::Parameter(index))))
                .transpose()?;
            *parameter = format!("{parameter} {}%a{index}", marks.unwrap_or_default());
        }
        let (result, rest) =
            self.result_and_ellipsis(function.value_type(), parameters.is_empty())?;
        let extension = attributes
            .map(|own| self.parameter_attributes(own.at(Place::Result)))
            .transpose()?
            .unwrap_or_default();
        let marks = attributes.map(function_attributes).unwrap_or_default();
        let head = format!(
            "{}{extension}{result} {}({}{rest}){marks}",
            linkage(*function),
            self.symbol(*function),
            parameters.join(", ")
        );
        self.annotate_function(function)?;
        if function.is_declaration() {
            put!(self.text, "declare {head}");
            return Ok(());
        }

        let subprogram =
            function.subprogram().map(|subprogram| self.node(subprogram)).transpose()?;
        put!(
            self.text,
            "define {head}{} {{",
            subprogram.map(|node| format!(" !dbg {node}")).unwrap_or_default()
        );
        for (number, block) in function.blocks().enumerate() {
            put!(self.text, "b{number}:");
            if number == 0 {
                function
                    .parameters()
                    .into_iter()
                    .try_for_each(|parameter| self.cast_for_phis(parameter))?;
            }
            block.instructions().try_for_each(|instruction| self.instruction(instruction))?;
        }
        put!(self.text, "}}");
        Ok(())
    }

    fn name_locals(&mut self, function: Function<'c>) {
        let mut locals =
            Locals { blocks: function.blocks().zip(0..).collect(), ..Locals::default() };
        for (index, parameter) in function.parameters().into_iter().enumerate() {
            locals.values.insert(parameter, format!("%a{index}"));
            locals.by_value.extend(
                function
                    .attributes()
                    .at(Place::Parameter(index))
                    .ty("byval")
                    .map(|ty| (parameter, ty)),
            );
        }
        // Numbers are cheaper than names for libNVVM to parse and to inline.
        for (number, instruction) in
            function.instructions().filter(|instruction| instruction.ty().is_sized()).enumerate()
        {
            locals.values.insert(instruction.value(), format!("%{number}"));
            if instruction.opcode() == Opcode::LLVMPHI && instruction.ty().address_space().is_some()
            {
                locals.merged.extend(instruction.operands());
            }
        }
        self.locals = locals;
    }

    /// The name under which a `phi` finds a pointer as an `i8*`, if it is defined as something else.
    pub(super) fn name_for_phis(&mut self, value: Value<'c>) -> Result<Option<String>> {
        let needs_cast =
            self.locals.merged.contains(&value) && self.type_of(value)? != self.ty(value.ty())?;
        Ok(self
            .locals
            .values
            .get(&value)
            .filter(|_| needs_cast)
            .map(|name| name.replacen('%', "%m", 1)))
    }

    pub(super) fn cast_for_phis(&mut self, value: Value<'c>) -> Result<()> {
        if let Some(name) = self.name_for_phis(value)? {
            let (own, reference, plain) =
                (self.type_of(value)?, self.reference(value)?, self.ty(value.ty())?);
            put!(self.text, "{name} = bitcast {own} {reference} to {plain}");
        }
        Ok(())
    }

    /// Each attribute is followed by a space.
    pub(super) fn parameter_attributes(&mut self, attributes: Attributes<'c>) -> Result<String> {
        if attributes.is_empty() {
            return Ok(String::new());
        }
        let mut text: String = PARAMETER_ATTRIBUTES
            .iter()
            .filter(|name| attributes.has(name))
            .map(|name| format!("{name} "))
            .collect();
        match attributes.ty("byval") {
            Some(_) if self.typed_pointers => text.push_str("byval "),
            Some(ty) => text.push_str(&format!("byval({}) ", self.ty(ty)?)),
            None => {}
        }
        text.extend(attributes.number("align").map(|alignment| format!("align {alignment} ")));
        Ok(text)
    }

    fn annotate_function(&mut self, function: Function<'c>) -> Result<()> {
        let attributes = function.attributes();
        if attributes.text("nvvm.blocksareclusters").is_some() {
            return Err(inexpressible("the attribute `nvvm.blocksareclusters`"));
        }
        let mut properties =
            Vec::from_iter(function.is_kernel().then(|| "!\"kernel\", i32 1".to_owned()));
        for (attribute, keys) in ANNOTATIONS {
            let numbers = attributes.text(attribute).unwrap_or_default();
            for (key, number) in keys.iter().zip(numbers.split_terminator(',')) {
                let number = integer(number.trim())
                    .and_then(|number| u32::try_from(number).ok())
                    .ok_or_else(|| {
                    inexpressible(format_args!("\"{attribute}\"=\"{numbers}\""))
                })?;
                properties.push(format!("!\"{key}\", i32 {number}"));
            }
        }
        // Annotations count the result as 0, and parameters from 1.
        let places = [Place::Result]
            .into_iter()
            .chain((0..function.parameters().len()).map(Place::Parameter));
        let mut grid_constants = Vec::new();
        for (position, own) in
            places.map(|place| attributes.at(place)).enumerate().filter(|(_, own)| !own.is_empty())
        {
            grid_constants
                .extend(own.text("nvvm.grid_constant").map(|_| format!("i32 {position}")));
            properties.extend(own.number("alignstack").map(|alignment| {
                format!("!\"align\", i32 {}", (position as u64) << 16 | alignment)
            }));
        }
        if !grid_constants.is_empty() {
            properties.push(format!(
                "!\"grid_constant\", !{}",
                self.add_node(format!("!{{{}}}", grid_constants.join(", ")))
            ));
        }
        properties.into_iter().try_for_each(|property| self.annotate(function.value(), &property))
    }
}

/// Each attribute follows a space.
pub(super) fn function_attributes(attributes: Attributes<'_>) -> String {
    if attributes.is_empty() {
        return String::new();
    }
    FUNCTION_ATTRIBUTES
        .iter()
        .filter(|name| attributes.has(name))
        .map(|name| format!(" {name}"))
        .collect()
}
