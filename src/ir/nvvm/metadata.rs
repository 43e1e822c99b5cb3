//! Metadata: hints, line tables and annotations.

use super::inexpressible;
use super::writer::{Writer, put, quoted};
use crate::Result;
use crate::ffi::llvm::{Instruction, Metadata, Module, Node, Opcode, Value};

impl<'c> Writer<'c> {
    /// The hints that mean the same in LLVM 7, and the source position.
    ///
    /// Alias scopes are left out: they are only right together with an intrinsic that it lacks.
    pub(super) fn attachments(&mut self, instruction: Instruction<'c>) -> Result<String> {
        let hints: &[&str] = match instruction.opcode() {
            Opcode::LLVMLoad => &["dbg", "tbaa", "range", "invariant.load"],
            Opcode::LLVMStore => &["dbg", "tbaa"],
            _ => &["dbg"],
        };
        let mut text = String::new();
        for name in hints {
            if let Some(node) = instruction.metadata(name) {
                text += &format!(", !{name} {}", self.node(node)?);
            }
        }
        if instruction.opcode() == Opcode::LLVMBr
            && let Some(properties) = instruction.metadata("llvm.loop")
        {
            text += &format!(", !llvm.loop {}", self.unroll_hints(properties)?);
        }
        Ok(text)
    }

    fn unroll_hints(&mut self, properties: Metadata<'c>) -> Result<String> {
        self.define(properties, |writer, number| {
            let mut text = format!("distinct !{{!{number}");
            for property in properties.items().into_iter().skip(1).flatten() {
                let items = property.items();
                let name = items.first().and_then(|name| (*name)?.as_text()).unwrap_or_default();
                if name.starts_with(b"llvm.loop.unroll.")
                    && !name.starts_with(b"llvm.loop.unroll.followup")
                {
                    text += &format!(", {}", writer.node(property)?);
                }
            }
            Ok(text + "}")
        })
    }

    pub(super) fn add_node(&mut self, definition: String) -> usize {
        self.node_definitions.push(definition);
        self.node_definitions.len() - 1
    }

    /// Numbers a node before it is spelled, because nodes can refer to themselves.
    fn define(
        &mut self,
        metadata: Metadata<'c>,
        spell: impl FnOnce(&mut Self, usize) -> Result<String>,
    ) -> Result<String> {
        if let Some(number) = self.nodes.get(&metadata) {
            return Ok(format!("!{number}"));
        }
        let number = self.add_node(String::new());
        self.nodes.insert(metadata, number);
        self.node_definitions[number] = spell(self, number)?;
        Ok(format!("!{number}"))
    }

    fn optional_node(&mut self, metadata: Option<Metadata<'c>>) -> Result<String> {
        metadata.map_or_else(|| Ok("null".to_owned()), |metadata| self.node(metadata))
    }

    pub(super) fn node(&mut self, metadata: Metadata<'c>) -> Result<String> {
        if let Some(number) = self.nodes.get(&metadata) {
            return Ok(format!("!{number}"));
        }
        match metadata.node() {
            Node::Text(text) => Ok(format!("!{}", quoted(&text))),
            Node::Value(value) => {
                Ok(format!("{} {}", self.type_of(value)?, self.reference(value)?))
            }
            node => self.define(metadata, |writer, _| writer.definition(node)),
        }
    }

    fn definition(&mut self, node: Node<'c>) -> Result<String> {
        let string = |text: Option<Metadata<'c>>| {
            quoted(&text.and_then(Metadata::as_text).unwrap_or_default())
        };
        Ok(match node {
            Node::Tuple(items) => format!(
                "!{{{}}}",
                items
                    .into_iter()
                    .map(|item| self.optional_node(item))
                    .collect::<Result<Vec<_>>>()?
                    .join(", ")
            ),
            Node::Location { line, column, scope, inlined_at } => {
                let (scope, inlined_at) =
                    (self.optional_node(scope)?, self.optional_node(inlined_at)?);
                format!(
                    "!DILocation(line: {line}, column: {column}, scope: {scope}, inlinedAt: {inlined_at})"
                )
            }
            Node::File { name, directory } => {
                format!("!DIFile(filename: {}, directory: {})", quoted(&name), quoted(&directory))
            }
            Node::Scope { file, parent } => {
                format!(
                    "!DILexicalBlockFile(scope: {}, file: {}, discriminator: 0)",
                    self.optional_node(parent)?,
                    self.optional_node(file)?
                )
            }
            Node::Subprogram { name, linkage_name, file, line } => {
                let (file, names) = (
                    self.optional_node(file)?,
                    format!(
                        "name: {}, linkageName: {}",
                        string(name),
                        string(linkage_name.or(name))
                    ),
                );
                let unit = self.compile_unit(&file);
                format!(
                    "distinct !DISubprogram({names}, scope: {file}, file: {file}, line: {line}, scopeLine: {line}, \
                     type: !DISubroutineType(types: !{{}}), isDefinition: true, isOptimized: true, unit: !{unit})"
                )
            }
            _ => return Err(inexpressible("this kind of metadata")),
        })
    }

    /// libNVVM takes one compile unit. This emission kind is how it is asked for lines alone.
    fn compile_unit(&mut self, file: &str) -> usize {
        let unit = self.compile_unit.unwrap_or_else(|| {
            self.add_node(format!("distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: {file}, isOptimized: true, emissionKind: DebugDirectivesOnly)"))
        });
        *self.compile_unit.insert(unit)
    }

    pub(super) fn annotate(&mut self, symbol: Value<'c>, property: &str) -> Result<()> {
        let definition =
            format!("!{{{} {}, {property}}}", self.type_of(symbol)?, self.reference(symbol)?);
        let number = self.add_node(definition);
        self.annotations.push(number);
        Ok(())
    }

    pub(super) fn named_metadata(&mut self, module: &Module<'c>) -> Result<()> {
        // LLVM has turned most annotations into attributes. `managed`, `texture` and `surface`
        // remain, with a null in place of each symbol that is in another piece.
        for items in module.named_metadata(c"nvvm.annotations").into_iter().map(Metadata::items) {
            if let Some((Some(symbol), property)) =
                items.split_first().map(|(first, rest)| (first.and_then(Metadata::as_value), rest))
            {
                let property = property
                    .iter()
                    .map(|item| self.optional_node(*item))
                    .collect::<Result<Vec<_>>>()?;
                self.annotate(symbol, &property.join(", "))?;
            }
        }
        let annotations: Vec<_> =
            self.annotations.iter().map(|number| format!("!{number}")).collect();
        put!(self.text, "!nvvm.annotations = !{{{}}}", annotations.join(", "));
        let version = self.add_node("!{i32 2, i32 0, i32 3, i32 1}".to_owned());
        put!(self.text, "!nvvmir.version = !{{!{version}}}");
        if let Some(unit) = self.compile_unit {
            let flag = self.add_node("!{i32 2, !\"Debug Info Version\", i32 3}".to_owned());
            put!(self.text, "!llvm.dbg.cu = !{{!{unit}}}\n!llvm.module.flags = !{{!{flag}}}");
        }
        for (number, definition) in self.node_definitions.iter().enumerate() {
            put!(self.text, "!{number} = {definition}");
        }
        Ok(())
    }
}
