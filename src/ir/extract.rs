//! Cuts one piece out of a prepared module.

use crate::ffi::llvm::{Context, Global, Linkage, Module};
use crate::outline::Piece;
use crate::{Error, Result};

const ANCHOR: &str = "gpujit.anchor";

/// The piece as a module of its own. Only what its roots reach is read, and the result does not
/// depend on the rest of the module, nor on its order.
pub fn cut<'c>(context: &'c Context, prepared: &[u8], piece: &Piece) -> Result<Module<'c>> {
    let whole = context.parse_lazily(prepared)?;
    let roots = find_all(&whole, &piece.roots)?;
    let linkages: Vec<_> = roots.iter().map(|root| root.linkage()).collect();
    for import in
        find_all(&whole, &piece.imports)?.into_iter().filter_map(|import| import.as_variable())
    {
        import.set_initializer(None);
        import.set_linkage(Linkage::External);
        import.set_protected();
    }
    // LLVM's linker brings a local definition along when something uses it, and reads it only then.
    for global in whole
        .globals()
        .into_iter()
        .filter(|global| !global.is_declaration() && !global.linkage().is_local())
    {
        global.set_linkage(Linkage::Internal);
    }
    whole.add_list(ANCHOR, &roots, Linkage::External);
    let mut module = context.module_like(&whole);
    module.link(whole)?;
    module.variable(ANCHOR).inspect(|anchor| anchor.erase_if_unused());

    let roots = find_all(&module, &piece.roots)?;
    for ((root, linkage), name) in roots.iter().zip(linkages).zip(&piece.roots) {
        root.set_linkage(match linkage {
            Linkage::Internal | Linkage::Private if piece.exports.binary_search(name).is_ok() => {
                Linkage::External
            }
            Linkage::Private => Linkage::Internal,
            Linkage::LinkOnce { odr } => Linkage::Weak { odr },
            other => other,
        });
    }
    // A front end numbers its private symbols across the whole module.
    let private =
        module.globals().into_iter().filter(|global| global.linkage() == Linkage::Private);
    private.enumerate().for_each(|(number, global)| global.set_name(&format!("private${number}")));
    // Link-time optimization drops whatever is not listed here.
    if !roots.is_empty() {
        module.add_list("llvm.used", &roots, Linkage::Appending);
    }
    Ok(module)
}

fn find_all<'c>(module: &Module<'c>, names: &[String]) -> Result<Vec<Global<'c>>> {
    let find = |name: &String| {
        module
            .global(name)
            .ok_or_else(|| Error::crash(format!("the prepared module has no `{name}`")))
    };
    names.iter().map(find).collect()
}
