//! Top-level entities, parsed in an order in which everything is defined before it is used.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tinsmith_ir::{
    Comdat, ComdatSelection, Global, GlobalId, GlobalKind, MAX_NESTING, Module, Position, Type, Variable,
};

use super::lexer::{self, Kind, Token};
use super::outline::{Entity, EntityKind, find_tokens, outline};
use super::parser::Parser;
use super::{Input, Result};
use crate::limits::nesting;

pub fn parse(input: &mut Input) -> Result<Module> {
    let outline = outline(input)?;
    let mut reader = ModuleReader { module: Module::new(&input.file), input };
    let of_kind = |kind| outline.entities.iter().filter(move |entity| entity.kind == kind);
    let globals =
        || outline.entities.iter().filter(|entity| matches!(entity.kind, EntityKind::Variable | EntityKind::Function));

    reader.number_metadata(outline.metadata)?;
    of_kind(EntityKind::Property).try_for_each(|entity| reader.property(entity))?;
    of_kind(EntityKind::Comdat).try_for_each(|entity| reader.comdat(entity))?;
    reader.named_types(&of_kind(EntityKind::Type).collect::<Vec<_>>())?;
    of_kind(EntityKind::AttributeGroup).try_for_each(|entity| reader.attribute_group(entity))?;
    let ids = globals().map(|entity| reader.name_global(entity)).collect::<Result<Vec<_>>>()?;
    reader.number_labels(&outline.without_globals);
    globals().zip(ids).try_for_each(|(entity, id)| reader.define_global(entity, id))?;
    reader.check_labels()?;
    reader.declare_missing_intrinsics(&outline.without_globals);
    of_kind(EntityKind::NamedMetadata).try_for_each(|entity| reader.named_metadata(entity))?;
    Ok(reader.module)
}

struct ModuleReader<'a> {
    input: &'a mut Input,
    module: Module,
}

impl ModuleReader<'_> {
    /// Parses the whole of `entity` with `parse`.
    fn read<T>(&self, entity: &Entity, parse: impl FnOnce(&mut Parser<'_>) -> Result<T>) -> Result<T> {
        let mut parser = Parser::new(self.input, &self.module, entity.start);
        let result = parse(&mut parser)?;
        if parser.token.start == entity.end { Ok(result) } else { Err(parser.expected("top-level entity")) }
    }

    fn name(&self, entity: &Entity) -> Result<Box<str>> {
        Ok(Parser::new(self.input, &self.module, entity.start).name_of(entity.name)?.into())
    }

    fn redefinition(&self, name: Token) -> tinsmith_ir::Diagnostic {
        self.input.error(name.start, format!("redefinition of '{}'", name.text(&self.input.text)))
    }

    fn number_metadata(&mut self, mut metadata: Vec<(u32, u32)>) -> Result<()> {
        metadata.sort_unstable();
        if let Some([_, (_, offset)]) = metadata.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(self.redefinition(lexer::next(self.input.text.as_bytes(), *offset)));
        }
        self.module.reserve_metadata(metadata.len());
        self.input.names.metadata = metadata;
        Ok(())
    }

    fn property(&mut self, entity: &Entity) -> Result<()> {
        let (key, value) = self.read(entity, |parser| {
            if parser.word() != "source_filename" {
                parser.advance();
            }
            let key = parser.take();
            if key.text(parser.text) != "asm" {
                return parser.expect(Kind::Equals).and_then(|()| Ok((key, parser.string()?)));
            } else if parser.at(Kind::LeftParen) {
                // LLVM 23 names the processor here, and gives each line a string.
                parser.skip_parentheses()?;
            }
            let mut lines = parser.string()?;
            while parser.at(Kind::String) {
                lines.extend(["\n", &parser.string()?]);
            }
            Ok((key, lines))
        })?;
        match key.text(&self.input.text) {
            "source_filename" => self.module.source_filename = Some(value),
            "triple" => self.module.triple = value,
            "asm" => self.module.assembly.extend([&value, "\n"]),
            "datalayout" => {
                let layout = value.parse().map_err(|error| self.input.error(key.start, format!("{error}")))?;
                self.module.types.set_data_layout(layout);
            }
            _ => return Err(self.input.error(key.start, "unknown module property")),
        }
        Ok(())
    }

    fn comdat(&mut self, entity: &Entity) -> Result<()> {
        let selection = self.read(entity, |parser| {
            parser.skip_assignment()?;
            parser.expect_word("comdat")?;
            parser.keyword("a selection kind", ComdatSelection::from_keyword)
        })?;
        let name = self.name(entity)?;
        let id = self.module.comdats.push(Comdat { name: name.to_string(), selection });
        self.input.names.comdats.insert(name, id).map_or(Ok(()), |_| Err(self.redefinition(entity.name)))
    }

    /// Structs are named first, since they may be used before they are defined. Other names are plain aliases.
    fn named_types(&mut self, entities: &[&Entity]) -> Result<()> {
        let mut structs = Vec::new();
        for entity in entities {
            let mut parser = Parser::new(self.input, &self.module, entity.start);
            parser.skip_assignment()?;
            parser.expect_word("type")?;
            let is_struct = parser.at_struct() || parser.word() == "opaque";
            let name = self.name(entity)?;
            let ty = is_struct.then(|| self.module.types.named_struct(&name));
            structs.push(ty);
            if ty.is_some_and(|ty| self.input.names.types.insert(name, ty).is_some()) {
                return Err(self.redefinition(entity.name));
            }
        }
        let mut depths = FxHashMap::default();
        let mut defined = Vec::new();
        for (entity, named) in entities.iter().zip(structs) {
            let ty = self.read(entity, |parser| {
                parser.skip_assignment()?;
                parser.advance();
                let Some(ty) = named else { return parser.any_type() };
                if !parser.eat_word("opaque") {
                    let (fields, packed) = parser.struct_fields()?;
                    parser.module.types.define_struct(ty, &fields, packed);
                }
                Ok(ty)
            })?;
            let name = self.name(entity)?;
            if named.is_none() && self.input.names.types.insert(name, ty).is_some() {
                return Err(self.redefinition(entity.name));
            }
            defined.push((entity.start, ty));
        }
        match defined.iter().find(|(_, ty)| nesting(&self.module.types, *ty, MAX_NESTING, &mut depths).is_none()) {
            Some(&(start, _)) => Err(self
                .input
                .error(start, format!("the type contains itself or nests deeper than the limit of {MAX_NESTING}"))),
            None => Ok(()),
        }
    }

    fn attribute_group(&mut self, entity: &Entity) -> Result<()> {
        let (number, set) = self.read(entity, |parser| {
            parser.advance();
            let number = parser.token.number;
            [Kind::AttributeGroup, Kind::Equals, Kind::LeftBrace]
                .into_iter()
                .try_for_each(|kind| parser.expect(kind))?;
            let set = parser.function_attributes()?;
            if parser.eat(Kind::RightBrace) { Ok((number, set)) } else { Err(parser.expected("an attribute or '}'")) }
        })?;
        self.input.names.attribute_groups.entry(number).or_default().merge(&set);
        Ok(())
    }

    /// Adds a placeholder, so that initialisers can refer to any global.
    fn name_global(&mut self, entity: &Entity) -> Result<GlobalId> {
        let name = match entity.name.kind {
            Kind::Global => self.name(entity)?,
            Kind::NumberedGlobal => "".into(),
            _ => return Err(self.input.error(entity.start, "expected a function name")),
        };
        let taken = self.module.find(&name).is_some();
        let id = self.module.add_global(Global::new(name, Type::VOID, GlobalKind::Variable(Variable::default())));
        let numbered = entity.name.kind == Kind::NumberedGlobal;
        if taken || numbered && self.input.names.numbered_globals.insert(entity.name.number, id).is_some() {
            return Err(self.redefinition(entity.name));
        }
        Ok(id)
    }

    /// A body must know which of its blocks have their address taken, even by bodies that are not read yet.
    fn number_labels(&mut self, without_globals: &Range<usize>) {
        let text = self.input.text.as_bytes();
        for keyword in find_tokens(text, without_globals, "blockaddress", |token| token.kind == Kind::Word) {
            let mut parser = Parser::new(self.input, &self.module, keyword.end);
            let [_, function, _, block] = std::array::from_fn(|_| parser.take());
            if let (Some(function), Kind::Local | Kind::NumberedLocal) = (parser.find_global(function), block.kind) {
                let names = &mut self.input.names;
                names.label_numbers.entry((function, block.text(&self.input.text).into())).or_insert_with(|| {
                    let labels = names.labels.entry(function).or_default();
                    labels.push(block);
                    labels.len() as u32 - 1
                });
            }
        }
    }

    fn check_labels(&self) -> Result<()> {
        let is_defined = |id: GlobalId| self.module[id].as_function().is_some() && !self.module[id].is_declaration();
        let stray =
            self.input.names.labels.iter().filter(|(id, _)| !is_defined(**id)).map(|(_, labels)| labels[0].start);
        stray.min().map_or(Ok(()), |offset| Err(self.input.error(offset, "a blockaddress needs a defined function")))
    }

    /// Intrinsics may be called without a declaration. Each call has its own type, so any type will do here.
    fn declare_missing_intrinsics(&mut self, without_globals: &Range<usize>) {
        let text = &self.input.text;
        let missing = find_tokens(text.as_bytes(), without_globals, "@llvm.", |token| {
            self.module.find(&token.text(text)[1..]).is_none()
        });
        for token in missing {
            self.module.declare_function(&token.text(text)[1..], self.module.types.function(Type::VOID, &[], true));
        }
    }

    fn define_global(&mut self, entity: &Entity, id: GlobalId) -> Result<()> {
        let mut global =
            Global::new(self.module[id].name.clone(), Type::VOID, GlobalKind::Variable(Variable::default()));
        global.position = Position(entity.name.start);
        let body = self.read(entity, |parser| match entity.kind {
            EntityKind::Function => parser.function_header(entity, &mut global),
            _ => parser.variable_or_alias(&mut global).map(|()| None),
        })?;
        self.input.names.bodies.extend(body);
        self.module[id] = global;
        Ok(())
    }

    fn named_metadata(&mut self, entity: &Entity) -> Result<()> {
        let mut nodes = Vec::new();
        self.read(entity, |parser| {
            parser.skip_assignment()?;
            parser.expect(Kind::Exclaim)?;
            parser.expect(Kind::LeftBrace)?;
            parser.list(Kind::RightBrace, |parser| parser.metadata_id().map(|id| nodes.push(id)))
        })?;
        self.module.named_metadata.push((self.name(entity)?.into(), nodes));
        Ok(())
    }
}
