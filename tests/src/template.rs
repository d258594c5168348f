//! Text with holes, which stands for each text that filling them gives.
//!
//! | Hole | Stands for |
//! |---|---|
//! | `$(a\|b)` | Each alternative, which may have holes of its own |
//! | `$name(a\|b)` | The same, and each later `$name` repeats the choice |
//! | `$op`, `$opA`, `$opB`... | Each member of a named set, such as `op` or `cmp`; equal names repeat the choice |

use fastrand::Rng;

const SETS: [(&str, &str); 10] = [
    (
        "op",
        "add|add nuw|add nsw|sub|sub nuw|sub nsw|mul|mul nuw|mul nsw|udiv|udiv exact|sdiv|sdiv exact|urem|srem|\
            shl|shl nuw|shl nsw|lshr|lshr exact|ashr|ashr exact|and|or|or disjoint|xor",
    ),
    ("plain", "add|sub|mul|udiv|sdiv|urem|srem|shl|lshr|ashr|and|or|xor"),
    ("cmp", "eq|ne|ugt|uge|ult|ule|sgt|sge|slt|sle"),
    ("strict", "eq|ne|ugt|ult|sgt|slt"),
    ("fcmp", "false|oeq|ogt|oge|olt|ole|one|ord|uno|ueq|ugt|uge|ult|ule|une|true"),
    ("real", "0.0|-0.0|1.0|-4.0|200.5|0x7FF0000000000000|0xFFF0000000000000|0x7FF8000000000000"),
    ("i1", "0|1"),
    ("i2", "0|1|2|3"),
    ("i3", "0|1|2|3|4|5|6|7"),
    ("i4", "0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15"),
];

/// The alternatives of the list that `text` starts inside, and what follows the list.
fn alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for (position, character) in text.char_indices() {
        match (character, depth) {
            ('|' | ')', 0) => {
                found.push(&text[start..position]);
                start = position + 1;
                if character == ')' {
                    return (found, &text[start..]);
                }
            }
            ('(', _) => depth += 1,
            (')', _) => depth -= 1,
            _ => {}
        }
    }
    panic!("a list is not closed: {text}")
}

/// Adds to `filled` each way to fill the holes of `template` with the options that `narrow` leaves. `chosen` holds the names
/// that have a value already.
fn expand(template: &str, chosen: &[(&str, &str)], narrow: &mut dyn FnMut(&mut Vec<&str>), filled: &mut Vec<String>) {
    let Some((before, hole)) = template.split_once('$') else { return filled.push(template.to_owned()) };
    let (name, rest) = hole.split_at(hole.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(hole.len()));
    let (mut options, after) = match (chosen.iter().find(|(known, _)| *known == name), rest.strip_prefix('(')) {
        (Some(&(_, value)), _) if !name.is_empty() => (vec![value], rest),
        (_, Some(list)) => alternatives(list),
        _ => {
            let set = SETS.iter().find(|(set, _)| *set == name.trim_end_matches(char::is_uppercase));
            (set.expect("a known set").1.split('|').collect(), rest)
        }
    };
    narrow(&mut options);
    for option in options {
        expand(&[before, option, after].concat(), &[chosen, &[(name, option)]].concat(), narrow, filled);
    }
}

/// Every way to fill the holes of `template`.
pub fn all(template: &str) -> Vec<String> {
    let mut filled = Vec::new();
    expand(template, &[], &mut |_| {}, &mut filled);
    filled
}

/// One way, at random.
pub fn sample(template: &str, rng: &mut Rng) -> String {
    let mut filled = Vec::new();
    expand(template, &[], &mut |options| *options = vec![options[rng.usize(..options.len())]], &mut filled);
    filled.concat()
}
