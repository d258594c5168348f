//! The parts of the syntax that need no module: names, strings and types.

use std::fmt::Write;

use crate::{Type, TypeView, Types};

fn append(out: &mut String, arguments: std::fmt::Arguments<'_>) {
    out.write_fmt(arguments).expect("a string accepts writes");
}

pub fn write_string(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(byte.into()),
            _ => append(out, format_args!("\\{byte:02X}")),
        }
    }
    out.push('"');
}

/// Writes a name, quoted if it would otherwise read as something else.
pub fn write_name(out: &mut String, name: &str) {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_'));
    match plain && name.starts_with(|first: char| !first.is_ascii_digit()) {
        true => out.push_str(name),
        false => write_string(out, name.as_bytes()),
    }
}

fn write_list(out: &mut String, types: &Types, list: &[Type]) {
    for (index, &ty) in list.iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        write_type(out, types, ty);
    }
}

pub fn write_type(out: &mut String, types: &Types, ty: Type) {
    match types.struct_name(ty) {
        Some(name) => {
            out.push('%');
            write_name(out, name);
        }
        None => write_structure(out, types, ty),
    }
}

/// Writes what `ty` is made of, even if it has a name.
pub fn write_structure(out: &mut String, types: &Types, ty: Type) {
    match types.view(ty) {
        TypeView::Void => out.push_str("void"),
        TypeView::Label => out.push_str("label"),
        TypeView::Metadata => out.push_str("metadata"),
        TypeView::Token => out.push_str("token"),
        TypeView::Opaque => out.push_str("opaque"),
        TypeView::Int(bits) => out.extend(["i", itoa::Buffer::new().format(bits)]),
        TypeView::Float(kind) => out.push_str(kind.keyword()),
        TypeView::Pointer(0) => out.push_str("ptr"),
        TypeView::Pointer(space) => append(out, format_args!("ptr addrspace({space})")),
        TypeView::Vector { element, len, scalable } => {
            append(out, format_args!("<{}{len} x ", if scalable { "vscale x " } else { "" }));
            write_type(out, types, element);
            out.push('>');
        }
        TypeView::Array { element, len } => {
            append(out, format_args!("[{len} x "));
            write_type(out, types, element);
            out.push(']');
        }
        TypeView::Struct { fields, packed } => {
            let padding = if fields.is_empty() { "" } else { " " };
            out.extend([if packed { "<{" } else { "{" }, padding]);
            write_list(out, types, fields);
            out.extend([padding, if packed { "}>" } else { "}" }]);
        }
        TypeView::Function(signature) => {
            write_type(out, types, signature.result);
            out.push_str(" (");
            write_list(out, types, &signature.params);
            out.push_str(close_parameters(signature));
        }
        TypeView::Target(target) => {
            out.push_str("target(");
            write_string(out, target.name.as_bytes());
            out.push_str(if target.types.is_empty() { "" } else { ", " });
            write_list(out, types, &target.types);
            target.integers.iter().for_each(|integer| append(out, format_args!(", {integer}")));
            out.push(')');
        }
    }
}

/// What follows the last fixed parameter.
pub fn close_parameters(signature: &crate::Signature) -> &'static str {
    match (signature.variadic, signature.params.is_empty()) {
        (false, _) => ")",
        (true, true) => "...)",
        (true, false) => ", ...)",
    }
}
