//! Metadata nodes and attachments.

use tinsmith_ir::{Attachment, Field, Metadata, MetadataId, MetadataNode};

use super::Result;
use super::lexer::Kind;
use super::outline::classify;
use super::parser::Parser;

impl Parser<'_> {
    /// `!12 = ...`
    pub fn metadata_definition(&mut self) -> Result<MetadataNode> {
        self.advance();
        self.expect(Kind::Equals)?;
        let node = self.metadata_node()?;
        if self.at(Kind::End) || classify(self.input, self.token).is_some() {
            Ok(node)
        } else {
            Err(self.expected("top-level entity"))
        }
    }

    /// `!kind !12`
    #[inline]
    pub fn attachment(&mut self) -> Result<Attachment> {
        let name = self.token.text(self.text);
        self.expect(Kind::MetadataName)?;
        Ok(Attachment { kind: self.module.metadata_kind(&name[1..]), node: self.metadata_id()? })
    }

    /// `!12`, or a node written in place, which is added to the module.
    #[inline]
    pub fn metadata_id(&mut self) -> Result<MetadataId> {
        if !self.at(Kind::NumberedMetadata) {
            return Ok(self.module.add_metadata(self.metadata_node()?));
        }
        let token = self.take();
        self.input.names.metadata_id(token.number).ok_or_else(|| self.undefined("metadata", token))
    }

    /// An operand of a tuple or of a call.
    pub fn metadata(&mut self) -> Result<Metadata> {
        Ok(match self.token.kind {
            Kind::NumberedMetadata => Metadata::Node(self.metadata_id()?),
            Kind::Exclaim if self.peek().kind == Kind::String => {
                self.advance();
                Metadata::String(self.bytes()?)
            }
            Kind::Exclaim | Kind::MetadataName => Metadata::Inline(Box::new(self.metadata_node()?)),
            Kind::Word if self.word() == "distinct" => Metadata::Node(self.metadata_id()?),
            Kind::Word if self.word() == "null" => {
                self.advance();
                Metadata::Null
            }
            _ => Metadata::Constant(self.typed_constant()?),
        })
    }

    fn metadata_node(&mut self) -> Result<MetadataNode> {
        let mut node = MetadataNode { distinct: self.eat_word("distinct"), ..MetadataNode::default() };
        self.nested(|parser| {
            if parser.eat(Kind::Exclaim) {
                return parser.tuple_operands(&mut node.operands);
            }
            if !parser.token.text(parser.text).starts_with("!DI") && parser.token.text(parser.text) != "!GenericDINode"
            {
                return Err(parser.expected("a metadata node"));
            }
            node.kind = parser.take().text(parser.text)[1..].into();
            parser.expect(Kind::LeftParen)?;
            let named = parser.at(Kind::Label);
            parser.list(Kind::RightParen, |parser| {
                if !named {
                    return parser.debug_field().map(|value| node.operands.push(value));
                } else if !parser.at(Kind::Label) {
                    return Err(parser.expected("a field name"));
                }
                let label = parser.take();
                let (name, value) = (Field::from_keyword(&parser.name_of(label)?), parser.debug_field()?);
                if let Some(name) = name {
                    node.add_field(name, value);
                }
                Ok(())
            })
        })?;
        Ok(node)
    }

    fn tuple_operands(&mut self, operands: &mut Vec<Metadata>) -> Result<()> {
        self.expect(Kind::LeftBrace)?;
        self.list(Kind::RightBrace, |parser| parser.metadata().map(|operand| operands.push(operand)))
    }

    fn debug_field(&mut self) -> Result<Metadata> {
        let start = self.token;
        let spelled = start.text(self.text);
        let is_word = matches!(self.word(), "true" | "false") || self.word().starts_with(char::is_uppercase);
        match start.kind {
            Kind::String => Ok(Metadata::String(self.bytes()?)),
            Kind::Integer | Kind::Number if self.peek().kind != Kind::Bar => {
                let magnitude = spelled.trim_start_matches('-').parse().map_err(|_| self.expected("an integer"))?;
                self.advance();
                Ok(Metadata::number(magnitude, spelled.starts_with('-')))
            }
            Kind::Integer | Kind::Word if is_word || self.at(Kind::Integer) => {
                let mut end = self.take().end;
                while self.eat(Kind::Bar) {
                    end = if self.at(Kind::Word) || self.at(Kind::Integer) {
                        self.take().end
                    } else {
                        return Err(self.expected("a flag"));
                    };
                }
                Ok(Metadata::Words(self.text[start.start as usize..end as usize].into()))
            }
            Kind::LeftBrace => {
                let mut operands = Vec::new();
                self.tuple_operands(&mut operands)?;
                Ok(Metadata::Inline(Box::new(MetadataNode::tuple(operands))))
            }
            _ => self.metadata(),
        }
    }
}
