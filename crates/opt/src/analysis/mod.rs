//! Facts about the IR that several passes need. Nothing here changes a body.

pub mod address;
pub mod alias;
pub mod bits;
pub mod condition;
pub mod effects;
pub mod facts;
pub mod fold;
pub mod linkage;
pub mod non_null;
pub mod operands;
pub mod order;
pub mod poison;
pub mod range;
pub mod scopes;
pub mod settled;
pub mod size;
mod tbaa;
pub mod timeline;
