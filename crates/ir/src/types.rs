//! Types, and the table that interns the compound ones.
//!
//! A [`Type`] carries its kind in its top bits, and scalars carry everything else too, so most questions need no
//! table. Worker threads intern through `&Types`; the index a compound type gets therefore depends on timing, and
//! must never be ordered by or written out.

use std::sync::{OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use crate::DataLayout;
use crate::layout::CompoundLayout;

const TAG_SHIFT: u32 = 28;
const PAYLOAD_MASK: u32 = (1 << TAG_SHIFT) - 1;

const TAG_MARKER: u32 = 0;
const TAG_INT: u32 = 1;
const TAG_FLOAT: u32 = 2;
const TAG_POINTER: u32 = 3;
const TAG_VECTOR: u32 = 4;
const TAG_ARRAY: u32 = 5;
const TAG_STRUCT: u32 = 6;
const TAG_FUNCTION: u32 = 7;
const TAG_TARGET: u32 = 8;

keyword_enum! {
    /// A floating-point format.
    pub enum FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Float = "float",
        Double = "double",
        X86Fp80 = "x86_fp80",
        Fp128 = "fp128",
        PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The width of the format.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// A type. Two types of one module are the same exactly when they are `==`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    /// `void`
    pub const VOID: Type = Type::new(TAG_MARKER, 0);
    /// `label`
    pub const LABEL: Type = Type::new(TAG_MARKER, 1);
    /// `metadata`
    pub const METADATA: Type = Type::new(TAG_MARKER, 2);
    /// `token`
    pub const TOKEN: Type = Type::new(TAG_MARKER, 3);
    /// `i1`
    pub const I1: Type = Type::int(1);
    /// `i8`
    pub const I8: Type = Type::int(8);
    /// `i16`
    pub const I16: Type = Type::int(16);
    /// `i32`
    pub const I32: Type = Type::int(32);
    /// `i64`
    pub const I64: Type = Type::int(64);
    /// `half`
    pub const HALF: Type = Type::float(FloatKind::Half);
    /// `float`
    pub const FLOAT: Type = Type::float(FloatKind::Float);
    /// `double`
    pub const DOUBLE: Type = Type::float(FloatKind::Double);
    /// `ptr`, in address space 0.
    pub const PTR: Type = Type::pointer(0);
    /// The width of the widest integer type.
    pub const MAX_INT_BITS: u32 = 1 << 23;
    /// The length of the longest vector type.
    pub const MAX_VECTOR_LEN: u32 = 1 << 16;

    const fn new(tag: u32, payload: u32) -> Type {
        debug_assert!(payload <= PAYLOAD_MASK);
        Type(tag << TAG_SHIFT | payload)
    }

    const fn tag(self) -> u32 {
        self.0 >> TAG_SHIFT
    }

    const fn payload(self) -> u32 {
        self.0 & PAYLOAD_MASK
    }

    /// The integer type of this width.
    pub const fn int(bits: u32) -> Type {
        Type::new(TAG_INT, bits)
    }

    /// The floating-point type of this format.
    pub const fn float(kind: FloatKind) -> Type {
        Type::new(TAG_FLOAT, kind as u32)
    }

    /// The pointer type of this address space.
    pub const fn pointer(address_space: u32) -> Type {
        Type::new(TAG_POINTER, address_space)
    }

    /// The width, if this is an integer.
    pub const fn int_bits(self) -> Option<u32> {
        if self.is_int() { Some(self.payload()) } else { None }
    }

    /// The format, if this is a floating-point type.
    pub const fn float_kind(self) -> Option<FloatKind> {
        if self.is_float() { Some(FloatKind::ALL[self.payload() as usize]) } else { None }
    }

    /// The address space, if this is a pointer.
    pub const fn address_space(self) -> Option<u32> {
        if self.is_pointer() { Some(self.payload()) } else { None }
    }

    /// Whether this is `void`.
    pub const fn is_void(self) -> bool {
        self.0 == Type::VOID.0
    }

    /// Whether this is a scalar integer.
    pub const fn is_int(self) -> bool {
        self.tag() == TAG_INT
    }

    /// Whether this is a scalar floating-point type.
    pub const fn is_float(self) -> bool {
        self.tag() == TAG_FLOAT
    }

    /// Whether this is a scalar pointer.
    pub const fn is_pointer(self) -> bool {
        self.tag() == TAG_POINTER
    }

    /// Whether this is an integer, a floating-point type or a pointer.
    pub const fn is_scalar(self) -> bool {
        matches!(self.tag(), TAG_INT | TAG_FLOAT | TAG_POINTER)
    }

    /// Whether this is a vector.
    pub const fn is_vector(self) -> bool {
        self.tag() == TAG_VECTOR
    }

    /// Whether this is an array.
    pub const fn is_array(self) -> bool {
        self.tag() == TAG_ARRAY
    }

    /// Whether this is a struct.
    pub const fn is_struct(self) -> bool {
        self.tag() == TAG_STRUCT
    }

    /// Whether this is an array or a struct.
    pub const fn is_aggregate(self) -> bool {
        self.is_array() || self.is_struct()
    }

    /// Whether this is a function type.
    pub const fn is_function(self) -> bool {
        self.tag() == TAG_FUNCTION
    }
}

/// The fields of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    /// The field types, in order.
    pub fields: Box<[Type]>,
    /// Whether fields are laid out without padding.
    pub packed: bool,
}

/// The type of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The result, or `void`.
    pub result: Type,
    /// The fixed parameters.
    pub params: Box<[Type]>,
    /// Whether more arguments may follow.
    pub variadic: bool,
}

/// A target extension type, `target("name", types..., integers...)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetType {
    /// The name that the target knows it by.
    pub name: String,
    /// The type parameters.
    pub types: Vec<Type>,
    /// The integer parameters.
    pub integers: Vec<u32>,
}

/// A type, decoded for matching.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of each variant go by their names")]
pub enum TypeView<'a> {
    /// `void`
    Void,
    /// `label`
    Label,
    /// `metadata`
    Metadata,
    /// `token`
    Token,
    /// An integer of this width.
    Int(u32),
    /// A floating-point type.
    Float(FloatKind),
    /// A pointer into this address space.
    Pointer(u32),
    /// `<len x element>`
    Vector { element: Type, len: u32, scalable: bool },
    /// `[len x element]`
    Array { element: Type, len: u64 },
    /// A struct, named or not.
    Struct { fields: &'a [Type], packed: bool },
    /// A named struct that has no fields defined.
    Opaque,
    /// The type of a function.
    Function(&'a Signature),
    /// `target("name", ...)`
    Target(&'a TargetType),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Vector { element: Type, len: u32, scalable: bool },
    Array { element: Type, len: u64 },
    Struct(StructBody),
    Function(Signature),
    Target(TargetType),
    Named(Box<str>),
}

#[derive(Clone, Debug)]
struct Entry {
    shape: Shape,
    /// Set after creation because named structs may be used before they are defined.
    named_body: OnceLock<StructBody>,
    layout: OnceLock<CompoundLayout>,
}

/// A module's compound types, and the data layout that gives all types their sizes.
#[derive(Debug, Default)]
pub struct Types {
    entries: boxcar::Vec<Entry>,
    interned: RwLock<FxHashMap<Shape, Type>>,
    data_layout: DataLayout,
}

impl Clone for Types {
    fn clone(&self) -> Self {
        let interned = self.interned.read().unwrap_or_else(PoisonError::into_inner);
        Types {
            entries: self.entries.clone(),
            interned: RwLock::new(interned.clone()),
            data_layout: self.data_layout.clone(),
        }
    }
}

impl Types {
    fn intern(&self, tag: u32, shape: Shape) -> Type {
        if let Some(&ty) = self.interned.read().unwrap_or_else(PoisonError::into_inner).get(&shape) {
            return ty;
        }
        let mut interned = self.interned.write().unwrap_or_else(PoisonError::into_inner);
        *interned.entry(shape).or_insert_with_key(|shape| {
            let entry = Entry { shape: shape.clone(), named_body: OnceLock::new(), layout: OnceLock::new() };
            Type::new(tag, self.entries.push(entry) as u32)
        })
    }

    fn entry(&self, ty: Type) -> &Entry {
        debug_assert!(ty.tag() >= TAG_VECTOR);
        &self.entries[ty.payload() as usize]
    }

    pub(crate) fn layout_cache(&self, ty: Type) -> &OnceLock<CompoundLayout> {
        &self.entry(ty).layout
    }

    /// The rules that sizes and alignments follow.
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// Replaces the data layout.
    pub fn set_data_layout(&mut self, data_layout: DataLayout) {
        self.data_layout = data_layout;
        for index in 0..self.entries.count() {
            if let Some(entry) = self.entries.get_mut(index) {
                entry.layout.take();
            }
        }
    }

    /// `<len x element>`
    pub fn vector(&self, element: Type, len: u32) -> Type {
        self.intern(TAG_VECTOR, Shape::Vector { element, len, scalable: false })
    }

    /// `<vscale x len x element>`
    pub fn scalable_vector(&self, element: Type, len: u32) -> Type {
        self.intern(TAG_VECTOR, Shape::Vector { element, len, scalable: true })
    }

    /// `[len x element]`
    pub fn array(&self, element: Type, len: u64) -> Type {
        self.intern(TAG_ARRAY, Shape::Array { element, len })
    }

    /// A struct without a name.
    pub fn structure(&self, fields: &[Type], packed: bool) -> Type {
        self.intern(TAG_STRUCT, Shape::Struct(StructBody { fields: fields.into(), packed }))
    }

    /// A function type.
    pub fn function(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        self.intern(TAG_FUNCTION, Shape::Function(Signature { result, params: params.into(), variadic }))
    }

    /// A target extension type.
    pub fn target(&self, target: TargetType) -> Type {
        self.intern(TAG_TARGET, Shape::Target(target))
    }

    /// The struct with this name, which is opaque until [`define_struct`](Self::define_struct).
    pub fn named_struct(&self, name: &str) -> Type {
        self.intern(TAG_STRUCT, Shape::Named(name.into()))
    }

    /// Gives a named struct its fields, which must not contain it. Returns false if it already had some.
    pub fn define_struct(&self, ty: Type, fields: &[Type], packed: bool) -> bool {
        self.entry(ty).named_body.set(StructBody { fields: fields.into(), packed }).is_ok()
    }

    /// The name, if `ty` is a named struct.
    pub fn struct_name(&self, ty: Type) -> Option<&str> {
        match ty.is_struct().then(|| &self.entry(ty).shape) {
            Some(Shape::Named(name)) => Some(name),
            _ => None,
        }
    }

    /// Every named struct, sorted by name.
    pub fn named_structs(&self) -> Vec<(&str, Type)> {
        let all = self.entries.iter().filter_map(|(index, entry)| match &entry.shape {
            Shape::Named(name) => Some((&**name, Type::new(TAG_STRUCT, index as u32))),
            _ => None,
        });
        let mut all: Vec<_> = all.collect();
        all.sort_unstable_by_key(|&(name, _)| name);
        all
    }

    /// Decodes `ty`.
    #[inline]
    pub fn view(&self, ty: Type) -> TypeView<'_> {
        match ty.tag() {
            TAG_MARKER => [TypeView::Void, TypeView::Label, TypeView::Metadata, TypeView::Token][ty.payload() as usize],
            TAG_INT => TypeView::Int(ty.payload()),
            TAG_FLOAT => TypeView::Float(FloatKind::ALL[ty.payload() as usize]),
            TAG_POINTER => TypeView::Pointer(ty.payload()),
            _ => self.view_compound(ty),
        }
    }

    fn view_compound(&self, ty: Type) -> TypeView<'_> {
        let entry = self.entry(ty);
        match &entry.shape {
            &Shape::Vector { element, len, scalable } => TypeView::Vector { element, len, scalable },
            &Shape::Array { element, len } => TypeView::Array { element, len },
            Shape::Struct(body) => TypeView::Struct { fields: &body.fields, packed: body.packed },
            Shape::Function(signature) => TypeView::Function(signature),
            Shape::Target(target) => TypeView::Target(target),
            Shape::Named(_) => match entry.named_body.get() {
                Some(body) => TypeView::Struct { fields: &body.fields, packed: body.packed },
                None => TypeView::Opaque,
            },
        }
    }

    /// The signature of a function type.
    ///
    /// # Panics
    /// If `ty` is not a function type.
    pub fn signature(&self, ty: Type) -> &Signature {
        match self.view(ty) {
            TypeView::Function(signature) => signature,
            other => panic!("{other:?} is not a function type"),
        }
    }

    /// The element type and length, if `ty` is a vector.
    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<(Type, u32)> {
        match ty.is_vector().then(|| self.view_compound(ty)) {
            Some(TypeView::Vector { element, len, .. }) => Some((element, len)),
            _ => None,
        }
    }

    /// The element type of a vector; any other type itself.
    #[inline]
    pub fn scalar_of(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |(element, _)| element)
    }

    /// A vector of `scalar` as long as `shape` if that is a vector, and otherwise `scalar`.
    #[inline]
    pub fn with_scalar(&self, shape: Type, scalar: Type) -> Type {
        match shape.is_vector().then(|| self.view_compound(shape)) {
            Some(TypeView::Vector { len, scalable, .. }) => {
                self.intern(TAG_VECTOR, Shape::Vector { element: scalar, len, scalable })
            }
            _ => scalar,
        }
    }

    /// The type of a `getelementptr` on `base`: a vector of pointers if the base or any index is a vector.
    #[inline]
    pub fn gep_result(&self, base: Type, mut indices: impl Iterator<Item = Type>) -> Type {
        match indices.find(|index| index.is_vector()) {
            Some(shape) if base.is_pointer() => self.with_scalar(shape, base),
            _ => base,
        }
    }

    /// The number of fields or elements of a struct, array or vector; 0 for other types.
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.view(ty) {
            TypeView::Vector { len, .. } => len.into(),
            TypeView::Array { len, .. } => len,
            TypeView::Struct { fields, .. } => fields.len() as u64,
            _ => 0,
        }
    }

    /// The type of field or element `index`. Only struct indices are checked against the length.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.view(ty) {
            TypeView::Vector { element, .. } | TypeView::Array { element, .. } => Some(element),
            TypeView::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The type that the index path of an `extractvalue` or `insertvalue` leads to, if the path is valid.
    pub fn member_at(&self, ty: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(ty, |ty, &index| {
            (ty.is_aggregate() && u64::from(index) < self.member_count(ty)).then(|| self.member(ty, index.into()))?
        })
    }
}
