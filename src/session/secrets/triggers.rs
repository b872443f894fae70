//! Finds the literals at which a rule may apply.
//!
//! It looks up every three bytes in a small table. Unlike an automaton, that is ready in
//! microseconds, which labels need, and no lookup waits for the one before.

use std::sync::LazyLock;

use super::forms::{FORMS, Form};
use super::named::{NAMES, Name};
use super::shapes::{SHAPES, Shape};

const SLOT_BITS: u32 = 15;

#[derive(Clone, Copy)]
pub enum Trigger {
    Shape(&'static Shape),
    Name(Name),
    Form(Form),
}

struct Table {
    /// Zero, or one more than the position of a bucket.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    buckets: Vec<Vec<(&'static [u8], Trigger)>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let shapes =
        SHAPES.iter().flat_map(|shape| shape.prefixes().map(move |it| (it, Trigger::Shape(shape))));
    let names = NAMES.iter().map(|&(word, name)| (word, Trigger::Name(name)));
    let forms = FORMS.iter().map(|&(word, form)| (word, Trigger::Form(form)));
    let mut table = Table { slots: Box::new([0; 1 << SLOT_BITS]), buckets: Vec::new() };
    for (literal, trigger) in shapes.chain(names).chain(forms) {
        let literal = literal.as_bytes();
        // A literal of two bytes may be followed by any other.
        for third in literal.get(2).map_or(b' '..=b'~', |&byte| byte..=byte) {
            let slot = &mut table.slots[slot_of([literal[0], literal[1], third, 0])];
            if *slot == 0 {
                table.buckets.push(Vec::new());
                *slot = table.buckets.len() as u16;
            }
            let bucket = &mut table.buckets[usize::from(*slot) - 1];
            if bucket.last().is_none_or(|(last, _)| !std::ptr::eq(*last, literal)) {
                bucket.push((literal, trigger));
            }
        }
    }
    table
});

/// By the first three bytes, in either case.
#[inline(always)]
fn slot_of(bytes: [u8; 4]) -> usize {
    let folded = (u32::from_le_bytes(bytes) | 0x2020_2020) << 8;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}

/// Gives the start and the end of each literal, in order. Only a shape's heeds case.
pub fn each(bytes: &[u8], mut visit: impl FnMut(usize, usize, Trigger)) {
    let Table { slots, buckets } = &*TABLE;
    for (start, &window) in bytes.array_windows::<4>().enumerate() {
        let slot = slots[slot_of(window)];
        if slot == 0 {
            continue;
        }
        for &(literal, trigger) in &buckets[usize::from(slot) - 1] {
            let end = start + literal.len();
            let is_there = bytes.get(start..end).is_some_and(|found| match trigger {
                Trigger::Shape(_) => found == literal,
                Trigger::Name(_) | Trigger::Form(_) => found.eq_ignore_ascii_case(literal),
            });
            if is_there {
                visit(start, end, trigger);
            }
        }
    }
}
