//! Constant tables that a pass makes, to look in instead of computing.

use tinsmith_ir::{
    Builder, CastOp, Constant, ConstantKind, Flags, Global, GlobalId, GlobalKind, Linkage, Module, Type, UnnamedAddr,
    Value, Variable,
};

pub struct Table {
    global: GlobalId,
    /// The type of an entry in memory, which may be narrower than the one that it stands for.
    element: Type,
    ty: Type,
}

impl Table {
    /// Adds a table of `entries`, which have one type, to `module`.
    pub fn new(module: &mut Module, name: String, entries: &[Constant]) -> Table {
        let ty = entries[0].ty;
        let fits = |bits: u32| entries.iter().all(|entry| entry.as_int().is_some_and(|number| number >> bits == 0));
        let element = [8, 16].into_iter().find(|&bits| fits(bits)).map_or(ty, Type::int);
        let narrowed = |entry: &Constant| entry.as_int().map_or(entry.clone(), |number| Constant::int(element, number));
        let kind = ConstantKind::Aggregate(entries.iter().map(narrowed).collect());
        let contents = Constant { ty: module.types.array(element, entries.len() as u64), kind };
        let (array, align) = (contents.ty, Some(module.types.abi_align(element)));
        let variable = Variable { initializer: Some(contents), constant: true, ..Variable::default() };
        let global = module.add_global(Global {
            linkage: Linkage::Private,
            unnamed_addr: Some(UnnamedAddr::Global),
            align,
            ..Global::new(name, array, GlobalKind::Variable(variable))
        });
        Table { global, element, ty }
    }

    /// Emits the entry at `index`, which is unsigned and within the table.
    pub fn load(&self, builder: &mut Builder<'_>, index: Value) -> Value {
        let types = &builder.module.types;
        let base = builder.body.global(self.global, Type::PTR);
        let position = builder.resize(CastOp::ZExt, index, types.int_for_pointer(Type::PTR));
        let address = builder.gep(self.element, base, &[position], Flags::INBOUNDS);
        let loaded = builder.load(self.element, address, types.abi_align(self.element));
        builder.resize(CastOp::ZExt, loaded, self.ty)
    }
}
