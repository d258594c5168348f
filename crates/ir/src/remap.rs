//! Moves parts of one module into another, by translating every id that they hold.

use crate::{
    Attachment, Attribute, AttributeSet, Constant, ConstantExpr, ConstantKind, GlobalId, Metadata, MetadataId,
    MetadataKind, MetadataNode, Type,
};

/// What each id of the old module is in the new one. See also [`Body::remap`](crate::Body::remap).
pub trait Remap {
    /// The new form of a type.
    fn ty(&mut self, ty: Type) -> Type;
    /// `None` for a global that is left behind, whose address becomes poison.
    fn global(&mut self, id: GlobalId) -> Option<GlobalId>;
    /// The new id of a metadata node.
    fn metadata_id(&mut self, id: MetadataId) -> MetadataId;
    /// The new number of an attachment's name.
    fn metadata_kind(&mut self, kind: MetadataKind) -> MetadataKind;

    /// Translates `constant` in place.
    fn constant(&mut self, constant: &mut Constant) {
        constant.ty = self.ty(constant.ty);
        match &mut constant.kind {
            ConstantKind::Global(id) | ConstantKind::BlockAddress { function: id, .. } => match self.global(*id) {
                Some(new) => *id = new,
                None => constant.kind = ConstantKind::Poison,
            },
            ConstantKind::Aggregate(members) => members.iter_mut().for_each(|member| self.constant(member)),
            ConstantKind::Metadata(metadata) => self.metadata(metadata),
            ConstantKind::Expr(expr) => match &mut **expr {
                ConstantExpr::Binary { lhs, rhs, .. } => [lhs, rhs].into_iter().for_each(|side| self.constant(side)),
                ConstantExpr::Cast { value, .. } => self.constant(value),
                ConstantExpr::Gep { source, base, indices, .. } => {
                    *source = self.ty(*source);
                    indices.iter_mut().chain([base]).for_each(|operand| self.constant(operand));
                }
            },
            _ => {}
        }
    }

    /// Translates `metadata` in place.
    fn metadata(&mut self, metadata: &mut Metadata) {
        match metadata {
            Metadata::Node(id) => *id = self.metadata_id(*id),
            Metadata::Inline(node) => self.node(node),
            Metadata::Constant(constant) => self.constant(constant),
            _ => {}
        }
    }

    /// Translates `node` in place.
    fn node(&mut self, node: &mut MetadataNode) {
        node.operands.iter_mut().for_each(|operand| self.metadata(operand));
    }

    /// Translates `attachment` in place.
    fn attachment(&mut self, attachment: &mut Attachment) {
        *attachment = Attachment { kind: self.metadata_kind(attachment.kind), node: self.metadata_id(attachment.node) };
    }

    /// Translates `set` in place.
    fn attributes(&mut self, set: &mut AttributeSet) {
        for index in 0..set.valued().len() {
            if let Attribute::Type(attr, ty) = set.valued()[index] {
                set.set(Attribute::Type(attr, self.ty(ty)));
            }
        }
    }
}
